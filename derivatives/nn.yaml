# Neural networks

- name: gelu
  module: nn.functional
  let: |
    square = min(self * self, 1e4)  # where the slope has long been flat
    exact = 0.5 * erfc(self * -0.5 ** 0.5) + self * exp(-0.5 * square) * (2 * pi) ** -0.5
    share = sigmoid((8 / pi) ** 0.5 * self * (1 + 0.044715 * square))
    fitted = share + self * (share * (1 - share) * (8 / pi) ** 0.5 * (1 + 3 * 0.044715 * square))
  self: grad * (fitted if approximate == "tanh" else exact)

- name: logsigmoid
  module: nn.functional
  self: grad * sigmoid(-self)

- name: _linear
  let: rows = grad if grad.ndim == 2 else grad.reshape(grad.shape[:-1].numel(), grad.size(-1))
  self: _linear(grad, weight.t(), None)
  weight: |
    inputs = self if self.ndim == 2 else self.reshape(len(rows), self.size(-1))
    _helpers.product_gradient(rows.t(), inputs)
  bias: rows.sum(0)

- name: _convolution
  let: window = stride, padding, dilation, groups
  self: _convolution(grad, weight, None, self.shape[2:], *window, not transposed)
  weight: |
    wide, narrow = (grad, self) if transposed else (self, grad)
    _convolution_weight(wide, narrow, weight.shape[2:], *window)
  bias: grad.sum((0, *range(2, grad.ndim)))

- name: _convolution_weight
  let: window = stride, padding, dilation, groups
  self: _convolution(filtered, grad, None, self.shape[2:], *window, True)
  filtered: _convolution(self, grad, None, filtered.shape[2:], *window, False)

- name: _max_pool
  self: |
    places = _max_pool_places(self, size, kernel, stride, padding, dilation).flatten(2)
    blank = grad.new_zeros(*self.shape[:2], self.shape[2:].numel())
    blank.scatter_add_(2, places, grad.flatten(2)).view(self.shape)

- name: _window_maxima
  self: |
    window = A, B, down, across, top, left, row_gap, column_gap
    _window_maxima_backward(grad, self, result, *window).view(self.shape)

- name: _resample
  self: _resample(grad, dim, self.size(dim), mode, window, step, corners, not transposed)

- name: _standardized
  self: (grad - mean(grad) - result * mean(grad * result)) * _standard_scores(self, eps)[3]

# The saved statistics spare two passes.
- name: _batch_norm
  let: |
    scores = (self * 0.5 - centre * 0.5) * (2 * scale)  # the whole gap might overflow
    tilt = -(grads[3] * scale + sum(grads[0] * scores) * weight) * scale
    stretch = 2 * grads[2] / scale
    lift = grads[1] - sum(grads[0]) * (scale * weight)
  self: grads[0] * (scale * weight) + scores * ((tilt + stretch) / count) + lift / count
  weight: grads[0] * scores
  bias: grads[0]

- name: _scale_gradient
  surrogate: true
  self: 0 if factor == 0 else grad * factor
  factor: non_differentiable

# A mask that needs a gradient does not reach these two kernels.
- name: _attention
  let: found = _attention_backward(grad, query, key, value, mask, is_causal, scale)
  query: found[0]
  key: found[1]
  value: found[2]
  mask: non_differentiable

- name: _attention_backward
  let: |
    weights = _attention_weights(query, key, mask, 0 if is_causal else None, scale)
    pulls = matmul(upstream, value.mT).masked_fill(weights == 0, 0)
    excess = pulls - sum(weights * pulls, -1, True)
    pushes = (matmul(grads[0], key.mT) + matmul(query, grads[1].mT)) * scale
    pushes = pushes.masked_fill(weights == 0, 0)
    surplus = pushes - sum(weights * pushes, -1, True)
    by_weights = matmul(upstream, grads[2].mT) + surplus * excess
    by_scores = weights * (by_weights - sum(weights * by_weights, -1, True))
  upstream: matmul(weights * surplus, value) + matmul(weights, grads[2])
  query: (matmul(weights * excess, grads[1]) + matmul(by_scores, key)) * scale
  key: (matmul((weights * excess).mT, grads[0]) + matmul(by_scores.mT, query)) * scale
  value: matmul((weights * surplus).mT, upstream)
  mask: non_differentiable

# The gradient of a weight that is masked may be anything.
- name: _masked_softmax
  let: counted = 0 if result == 0 else grad
  self: result * (counted - sum(counted * result))

# At 0 and 1 the slope is PyTorch's large but finite one. Beside them it stays within float32.
- name: _binary_cross_entropy
  let: spread = self * (1 - self)
  self: grad * (self - target) / (1e-12 if spread == 0 else max(spread, 2.0 ** -126))
  target: grad * (max(log1p(-self), -100) - max(log(self), -100))

- name: _cross_entropy
  self: 0 if target == ignore_index else grad * (softmax(self) - (1 if index == target else 0))

- name: _logit_cross_entropy
  let: weight = 1 if pos_weight is None else pos_weight
  self: grad * ((1 - target) * sigmoid(self) - target * weight * sigmoid(-self))
  target: grad * (-self if pos_weight is None else logsigmoid(-self) - weight * logsigmoid(self))
  pos_weight: -grad * target * logsigmoid(self)
