- func: gated(Tensor x, Tensor y) -> Tensor
  pointwise: x * sigmoid(1.702 * x) * y + 0.1 * x

- func: rms_scale(Tensor self, Tensor? weight=None, int dim=-1, float eps=1e-6) -> Tensor
  checks:
    - require: eps > 0
      message: eps must be positive, got {eps}
  rowwise: |
    unit = self * rsqrt(mean(self * self) + eps)
    unit if weight is None else unit * weight
