"""Indexed operators of the kinds that people write by hand."""

EXAMPLES = """
- func: rope(Tensor self, Tensor cosine, Tensor sine) -> Tensor
  shapes: self[T, 2 * H], cosine[T, H], sine[T, H] -> result[T, 2 * H]
  indexed: |
    result[t, d] = self[t, d] * cosine[t, d % H] + sine[t, d % H] * (
        -self[t, d + H] if d < H else self[t, d - H])

- func: gaussian_sum(Tensor x, Tensor y, Tensor weight, float sigma) -> Tensor
  shapes: x[I, D], y[J, D], weight[J, E] -> result[I, E]
  indexed: |
    far[i, j] = sum((x[i, d] - y[j, d]) ** 2 for d in D)
    result[i, e] = sum(exp(-far[i, j] / (2 * sigma**2)) * weight[j, e] for j in J)

# `slope` has no trailing axes, so with a shape of (heads,) each head has its own.
- func: capped_attention(Tensor q, Tensor k, Tensor v, Tensor slope, float cap) -> Tensor
  shapes: q[I, D], k[J, D], v[J, E] -> result[I, E]
  indexed: |
    raw[i, j] = sum(q[i, d] * k[j, d] for d in D) / sqrt(D)
    score[i, j] = cap * tanh(raw[i, j] / cap) - slope * (i - j)
    total[i] = logsumexp(score[i, j] for j in J if j <= i)
    result[i, e] = sum(exp(score[i, j] - total[i]) * v[j, e] for j in J if j <= i)

- func: linear_cross_entropy(Tensor self, Tensor weight, Tensor target) -> Tensor
  arg_dtypes:
    target: integral
  shapes: self[N, D], weight[V, D], target[N] -> result[N]
  indexed: |
    logit[n, v] = sum(self[n, d] * weight[v, d] for d in D)
    result[n] = logsumexp(logit[n, v] for v in V) - logit[n, target[n]]

- func: causal_conv1d(Tensor self, Tensor weight, Tensor bias) -> Tensor
  shapes: self[C, T], weight[C, K], bias[C] -> result[C, T]
  indexed: |
    past = extend(self, 0)
    result[c, t] = silu(bias[c] + sum(weight[c, k] * past[c, t + k - (K - 1)] for k in K))

- func: laplacian(Tensor self, str mode="reflect") -> Tensor
  shapes: self[H, W] -> result[H, W]
  indexed: |
    u = extend(self, mode)
    result[i, j] = u[i - 1, j] + u[i + 1, j] + u[i, j - 1] + u[i, j + 1] - 4 * u[i, j]

- func: bilinear_sample(Tensor self, Tensor points) -> Tensor
  shapes: self[C, H, W], points[P, 2] -> result[C, P]
  indexed: |
    image = extend(self, 0)
    for p in P:
        x, y = points[p, 0], points[p, 1]
        j, i = int(floor(x)), int(floor(y))
        top[c] = lerp(image[c, i, j], image[c, i, j + 1], x - j)
        low[c] = lerp(image[c, i + 1, j], image[c, i + 1, j + 1], x - j)
        result[c, p] = lerp(top[c], low[c], y - i)

- func: segment_sum(Tensor self, Tensor start) -> Tensor
  arg_dtypes:
    start: integral
  shapes: self[E, F], start[S + 1] -> result[S, F]
  indexed: result[s, f] = sum(self[e, f] for e in range(start[s], start[s + 1]))

- func: scatter_mean(Tensor self, Tensor group, int groups) -> Tensor
  arg_dtypes:
    group: integral
  shapes: self[E, F], group[E] -> result[groups, F]
  indexed: |
    total, hits = zeros(groups, F), zeros(groups, dtype=int64)
    total[group[e], f] += self[e, f]
    hits[group[e]] += 1
    result[s, f] = total[s, f] / max(hits[s], 1)
"""

# Their loops carry state.
RECURRENCES = """
- func: selective_scan(Tensor x, Tensor dt, Tensor a, Tensor b, Tensor c, Tensor skip)
    -> (Tensor y, Tensor state)
  shapes: x[T, D], dt[T, D], a[D, N], b[T, N], c[T, N], skip[D] -> y[T, D], state[D, N]
  indexed: |
    for t in T:
        step[d] = softplus(dt[t, d])
        state[d, n] = exp(step[d] * a[d, n]) * state[d, n] + step[d] * b[t, n] * x[t, d]
        y[t, d] = sum(state[d, n] * c[t, n] for n in N) + skip[d] * x[t, d]

- func: gated_delta(Tensor q, Tensor k, Tensor v, Tensor decay, Tensor beta) -> Tensor
  shapes: q[T, D], k[T, D], v[T, E], decay[T], beta[T] -> result[T, E]
  indexed: |
    state = zeros(D, E)
    for t in T:
        state[d, e] = exp(decay[t]) * state[d, e]
        error[e] = beta[t] * (v[t, e] - sum(k[t, d] * state[d, e] for d in D))
        state[d, e] += k[t, d] * error[e]
        result[t, e] = sum(q[t, d] * state[d, e] for d in D)

- func: lfilter(Tensor self, Tensor b, Tensor a) -> Tensor
  shapes: self[T], b[M], a[N] -> result[T]
  indexed: |
    for t in T:
        drive = sum(b[m] * self[t - m] for m in M if m <= t)
        result[t] = (drive - sum(a[n] * result[t - n] for n in range(1, N) if n <= t)) / a[0]

- func: soft_dtw(Tensor x, Tensor y, float gamma) -> Tensor
  shapes: x[N, D], y[M, D] -> result
  indexed: |
    cost = full((N + 1, M + 1), inf)
    cost[0, 0] = 0
    for i in N:
        for j in M:
            ways = cost[i, j], cost[i, j + 1], cost[i + 1, j]
            best = -gamma * logsumexp(-way / gamma for way in ways)
            cost[i + 1, j + 1] = best + sum((x[i, d] - y[j, d]) ** 2 for d in D)
    result = cost[N, M]
"""

# They have no subscripts.
WHILE_AND_RAND = """
- func: kepler(Tensor self, Tensor eccentricity, float tolerance=1e-6) -> Tensor
  max_steps: 50
  pointwise: |
    angle = self + 0.85 * eccentricity * sign(sin(self))
    while abs(angle - eccentricity * sin(angle) - self) > tolerance:
        angle -= (angle - eccentricity * sin(angle) - self) / (1 - eccentricity * cos(angle))
    angle

- func: dropout_add_norm(Tensor self, Tensor residual, Tensor weight, float p)
    -> (Tensor normed, Tensor summed)
  rowwise: |
    h = residual + (self / (1 - p) if rand() >= p else 0)
    h * rsqrt(mean(h * h) + 1e-6) * weight, h
"""
