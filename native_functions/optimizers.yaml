# Optimisers. Their options are numbers, since each flag would double the kernels. `sign` is -1 to
# maximise. Testing `decay` keeps a decay of zero from making NaN of an infinite parameter.

- func: _sgd_step_(Tensor(a!) param, Tensor gradient, float lr, float decay, float sign) -> ()
  pointwise: |
    slope = sign * gradient + (0 if decay == 0 else decay * param)
    param = param - lr * slope

# `lookahead` is the momentum in Nesterov's form, and otherwise zero.
- func: _sgd_momentum_step_(Tensor(a!) param, Tensor(b!) velocity, Tensor gradient, float lr,
    float decay, float sign, float momentum, float dampening, float lookahead) -> ()
  pointwise: |
    slope = sign * gradient + (0 if decay == 0 else decay * param)
    velocity = momentum * velocity + (1 - dampening) * slope
    param = param - lr * (velocity if lookahead == 0 else slope + lookahead * velocity)

# `decay` is added to the gradient, and `shrink` is AdamW's decay, which bypasses the averages.
# The weights are `1 - beta ** step`, which every thread of a GPU would otherwise work out.
- func: _adam_step_(Tensor(a!) param, Tensor(b!) average, Tensor(c!) power, Tensor gradient,
    float weight1, float weight2, float lr, float beta1, float beta2, float eps, float decay,
    float shrink, float sign) -> ()
  pointwise: |
    slope = sign * gradient + (0 if decay == 0 else decay * param)
    average = lerp(average, slope, 1 - beta1)
    power = beta2 * power + (1 - beta2) * slope * slope
    spread = sqrt(power) * (1 / sqrt(weight2)) + eps
    param = param * (1 - lr * shrink) - lr / weight1 * average / spread
  test:
    domain: &adam_domain
      power: (0, inf)
      weight1: one_of(0.1, 0.75)
      weight2: one_of(0.001, 0.5)
      beta1: one_of(0.9, 0.25)
      beta2: one_of(0.999, 0.5)
      eps: one_of(1e-8, 0.125)

- func: _amsgrad_step_(Tensor(a!) param, Tensor(b!) average, Tensor(c!) power, Tensor(d!) peak,
    Tensor gradient, float weight1, float weight2, float lr, float beta1, float beta2, float eps,
    float decay, float shrink, float sign) -> ()
  pointwise: |
    slope = sign * gradient + (0 if decay == 0 else decay * param)
    average = lerp(average, slope, 1 - beta1)
    power = beta2 * power + (1 - beta2) * slope * slope
    peak = maximum(peak, power)
    spread = sqrt(peak) * (1 / sqrt(weight2)) + eps
    param = param * (1 - lr * shrink) - lr / weight1 * average / spread
  test:
    domain: *adam_domain
