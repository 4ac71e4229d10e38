# Neural networks: norms

# A factor that brings the square of any number, summed over a row, within range.
- func: _shrinkage(Tensor self) -> Tensor
  variants: function
  dtypes: floating, complex
  pointwise:
    float32, complex64: 2.0 ** -80
    float64, complex128: 2.0 ** -600

- func: _moments(Tensor self, int[1] dim) -> (Tensor gap, Tensor centre, Tensor variance)
  variants: function
  rowwise: |
    rough = self - mean(self)
    gap = rough - mean(rough)  # the mean's rounding error, which a constant row would magnify
    gap, mean(self) + mean(rough), mean(gap * gap)

# A row whose variance overflows is measured again, shrunk. `scale` is 1 / sqrt(variance + eps).
- func: _standard_scores(Tensor self, float eps,
    int[1] dim) -> (Tensor scores, Tensor centre, Tensor variance, Tensor scale)
  variants: function
  rowwise: |
    usual, shrinkage = _moments(self), _shrinkage(self)
    fits = usual[2] < inf
    unit = 1 if fits else shrinkage
    gap, centre, variance = usual if fits else _moments(self * shrinkage)
    eps_unit = 1 if variance == 0 else unit  # a shrunk `eps` may be zero too
    steepness = rsqrt(variance + eps * eps_unit * eps_unit)
    gap * steepness, centre / unit, variance / unit / unit, steepness * eps_unit
  test:
    domain: &positive_eps
      eps: one_of(0.01, 0.5)

- func: _standardized(Tensor self, float eps, int[1] dim) -> Tensor
  variants: function
  rowwise: _standard_scores(self, eps)[0]
  test:
    domain: *positive_eps

- func: _layer_norm(Tensor self, Tensor? weight, Tensor? bias, float eps, int[1] dim) -> Tensor
  variants: function
  split_backward: false
  rowwise: |
    unit = _standardized(self, eps)
    scaled = unit if weight is None else unit * weight
    scaled if bias is None else scaled + bias
  test:
    domain: *positive_eps

- func: layer_norm(Tensor self, int|int[] normalized_shape, Tensor? weight=None, Tensor? bias=None,
    float eps=1e-5) -> Tensor
  variants: function
  dtypes: floating
  composite: pyops._composites.nn.normalization.layer_norm
  test:
    samples:
      - random(3, 5), (5,), random(5), random(5)
      - random(2, 3, 4), (3, 4), random(3, 4), random(3, 4)
    reference: |
      along = dict(axis=tuple(range(-len(normalized_shape), 0)), keepdims=True)
      (self - self.mean(**along)) / np.sqrt(self.var(**along) + eps) * weight + bias
  doc: |
    Gives the last dimensions, whose sizes are `normalized_shape`, a mean of zero and a variance of
    one. Then it multiplies by `weight` and adds `bias`.

- func: group_norm(Tensor self, int num_groups, Tensor? weight=None, Tensor? bias=None,
    float eps=1e-5) -> Tensor
  variants: function
  dtypes: floating
  composite: pyops._composites.nn.normalization.group_norm
  test:
    samples:
      - random(2, 6, 3), 2, random(6), random(6)
    reference: |
      rows = self.reshape(len(self), num_groups, -1)
      unit = (rows - rows.mean(-1, keepdims=True)) / np.sqrt(rows.var(-1, keepdims=True) + eps)
      unit.reshape(self.shape) * weight[:, None] + bias[:, None]
  doc: A `layer_norm` of each group of an example's channels, with a weight and a bias for each channel.

- func: _rms_norm(Tensor self, Tensor? weight, float eps, int[1] dim) -> Tensor
  variants: function
  dtypes: floating, complex
  split_backward: false
  rowwise: |
    square, shrinkage = mean(self * self), _shrinkage(self)
    shrunk = self * shrinkage
    rescaled = rsqrt(mean(shrunk * shrunk) + eps * shrinkage * shrinkage)
    unit = self * rsqrt(square + eps) if isfinite(square) else shrunk * rescaled
    unit if weight is None else unit * weight
  test:
    domain: *positive_eps

- func: rms_norm(Tensor self, int|int[] normalized_shape, Tensor? weight=None,
    float? eps=None) -> Tensor
  variants: function
  dtypes: floating, complex
  composite: pyops._composites.nn.normalization.rms_norm
  test:
    samples:
      - random(3, 5), (5,), random(5), 0.01
    reference: self / np.sqrt((self * self).mean(-1, keepdims=True) + eps) * weight
  doc: |
    Divides the last dimensions by their root mean square, and multiplies by `weight`. `eps` defaults
    to the precision of the dtype that it computes in.

- func: _batch_norm(Tensor self, Tensor weight, Tensor bias, float eps,
    int[1] dim) -> (Tensor normed, Tensor centre, Tensor variance, Tensor scale)
  variants: function
  per_row: weight, bias
  split_backward: false
  rowwise: |
    scores, centre, variance, scale = _standard_scores(self, eps)
    scores * weight + bias, centre, variance, scale
  test:
    domain: *positive_eps

- func: _fixed_batch_norm(Tensor self, Tensor centre, Tensor variance, Tensor weight, Tensor bias,
    float eps, int[1] dim) -> Tensor
  variants: function
  per_row: centre, variance, weight, bias
  split_backward: false
  rowwise: (self - centre) * (rsqrt(variance + eps) * weight) + bias
  test:
    domain:
      variance: (0, inf)
      eps: one_of(0.01, 0.5)

- func: _track_statistics_(Tensor(a!) running_mean, Tensor(b!) running_var, Tensor centre,
    Tensor variance, float momentum, float correction) -> ()
  pointwise: |
    running_mean = running_mean * (1 - momentum) + centre * momentum
    running_var = running_var * (1 - momentum) + variance * (correction * momentum)

- func: batch_norm(Tensor self, Tensor? running_mean, Tensor? running_var, Tensor? weight=None,
    Tensor? bias=None, bool training=False, float momentum=0.1, float eps=1e-5) -> Tensor
  module: nn.functional
  dtypes: floating
  composite: pyops._composites.nn.normalization.batch_norm
  test:
    domain:
      running_var: (0.5, 4)
    samples:
      - random(4, 3, 2), None, None, random(3), random(3), True
      - random(4, 3, 2), random(3), random(3), random(3), random(3)
    reference: |
      seen = (self.mean((0, 2)), self.var((0, 2))) if training else (running_mean, running_var)
      unit = (self - seen[0][:, None]) / np.sqrt(seen[1][:, None] + eps)
      unit * weight[:, None] + bias[:, None]
  doc: |
    Standardises each channel, which is the second dimension, and applies its weight and bias.

    In training it uses the batch's own mean and variance, and moves the running ones towards those
    by `momentum`, in place. Otherwise it uses the running ones.

- func: normalize(Tensor self, float p=2.0, int|int[]? dim=1, float eps=1e-12) -> Tensor
  module: nn.functional
  variants: function, out
  dtypes: floating, complex
  composite: |
    wide = None if self.is_complex() else self.dtype._real  # a half may hold neither divisor
    length = pyops.linalg.vector_norm(self, p, dim, True, dtype=wide)
    return (self / length.clamp_min(eps)).to(self.dtype)
  test:
    samples:
      - random(3, 5),
      - random(4, 3), 1.0, 0
    reference: self / np.maximum(np.linalg.norm(self, p, dim, True), eps)
  doc: Divides by the `p`-norm along `dim`, or by `eps` where that is greater.
