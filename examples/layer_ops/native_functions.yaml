- func: add_rms_norm(Tensor self, Tensor residual, Tensor weight, float eps=1e-6)
    -> (Tensor normed, Tensor total)
  checks:
    - require: eps > 0
      message: eps must be positive, got {eps}
  rowwise: |
    total = self + residual
    total * rsqrt(mean(total * total) + eps) * weight, total
  doc: Adds the residual, and gives the sum both with and without RMS normalisation.

- func: cross_entropy(Tensor self, Tensor target, int ignore_index=-100) -> Tensor
  arg_dtypes:
    target: integral
  per_row: target
  rowwise: |
    assert target == ignore_index or 0 <= target < count, "a target is not one of the classes"
    0 if target == ignore_index else -sum(log_softmax(self) if index == target else 0)
  test:
    domain:
      target: range(count)
  doc: |
    The loss of each row of logits, against the class in `target`.

    It is zero where the target is `ignore_index`. Any other that is no class raises.

- func: causal_softmax(Tensor self, Tensor position, float scale=1.0) -> Tensor
  arg_dtypes:
    position: integral
  per_row: position
  rowwise: softmax(self * scale if index <= position else -inf)
  test:
    domain:
      position: range(count)
  doc: |
    Attention weights, in which the query at `position` sees no later key.

    For scores of shape `(..., T, T)`, `position` is `arange(T)`.

- func: linear_recurrence(Tensor decay, Tensor drive, int dim=-1) -> Tensor
  scan:
    identity: 1, 0
    map: decay, drive
    combine: a[0] * b[0], a[1] * b[0] + b[1]
    finish: acc[1]
  doc: Computes `h[t] = decay[t] * h[t - 1] + drive[t]` along `dim`, starting from zero.

- func: round_through(Tensor self, float step=1.0) -> Tensor
  checks:
    - require: step > 0
      message: step must be positive, got {step}
  pointwise: round(self / step) * step
  doc: Rounds to a multiple of `step`, and lets the gradient through unchanged.

- func: lambert_w(Tensor self) -> Tensor
  pointwise: |
    w = log1p(self)
    for _ in range(6):
      w = w * (1 + log(self / w)) / (1 + w)
    w if 0 < self < inf else self if self >= 0 else nan
  test:
    domain:
      self: (0, inf)
    reference: scipy.special.lambertw(self).real
  doc: Solves `w * exp(w) = input` for `input >= 0`, by Newton's method on `w + log(w)`.

- func: sparsemax(Tensor self) -> Tensor
  native:
    source: sparsemax.c
    core: (n)->(n)
  dispatch:
    cuda:
      source: sparsemax.cu
      threads: self.numel() // max(self.size(-1), 1)
  test:
    reference: |
      totals = np.cumsum(-np.sort(-self, -1), -1)
      candidates = (totals - 1) / np.arange(1, self.shape[-1] + 1)
      np.maximum(self - candidates.max(-1, keepdims=True, initial=-inf), 0)
  doc: The nearest probability distribution to each row. Unlike softmax, it gives exact zeros.
