# Neural networks: noise

- func: _scale_kept(Tensor self, Tensor kept, float scale) -> Tensor
  variants: function
  dtypes: floating, complex
  arg_dtypes:
    kept: bool
  pointwise: self * (scale if kept else 0)

# The 24 bits of a float32 would distort the chance of a rare outcome.
- func: _dropped(Tensor self, float p, float scale) -> Tensor
  variants: function
  dtypes: floating, complex
  pointwise: self * (scale if rand(dtype=float64) >= p else 0)
  test:
    domain:
      p: "[0, 1]"

- func: dropout(Tensor self, float p=0.5, bool training=True, bool inplace=False) -> Tensor
  module: nn.functional
  composite: return _helpers.drop(self, p, training, 0)
  test:
    samples:
      - random(4, 5), 0.25
      - random(4, 5), 0.25, False
  doc: |
    In training, zeroes each element with probability `p`, and scales the others by `1 / (1 - p)`.
    Otherwise it returns `input` itself.

- func: dropout1d(Tensor self, float p=0.5, bool training=True, bool inplace=False) -> Tensor
  module: nn.functional
  dtypes: floating
  checks:
    - require: self.ndim in (2, 3)
      message: expected 2 or 3 dimensions, not {self.ndim}
  composite: return _helpers.drop(self, p, training, 1)
  test:
    samples:
      - random(2, 4, 3), 0.25
  doc: A `dropout` of whole channels, of shape `[batch, channels, length]` or `[channels, length]`.

- func: dropout2d(Tensor self, float p=0.5, bool training=True, bool inplace=False) -> Tensor
  module: nn.functional
  dtypes: floating
  checks:
    - require: self.ndim >= 2
      message: expected a batch and channels, not shape {self.shape}
  composite: return _helpers.drop(self, p, training, self.ndim - 2)
  test:
    samples:
      - random(2, 4, 3, 2), 0.25
  doc: A `dropout` of whole channels, of shape `[batch, channels, ...]`.

- func: dropout3d(Tensor self, float p=0.5, bool training=True, bool inplace=False) -> Tensor
  module: nn.functional
  dtypes: floating
  checks:
    - require: self.ndim >= 1
      message: a 0-dim tensor has no channels
  composite: return _helpers.drop(self, p, training, self.ndim - (2 if self.ndim == 5 else 1))
  test:
    samples:
      - random(2, 4, 2, 2, 2), 0.25
  doc: A `dropout` of whole channels. They are the second of 5 dimensions, or else the first.

- func: _noisy_softmax(Tensor self, Tensor waits, Tensor|Scalar tau, int dim) -> Tensor
  variants: function
  split_backward: false
  rowwise: softmax((self - log(waits)) / tau)
  test:
    domain:
      waits: (0, inf)
      tau: (0.5, 4)

- func: gumbel_softmax(Tensor logits, Tensor|Scalar tau=1.0, bool hard=False, float eps=1e-10,
    int dim=-1) -> Tensor
  module: nn.functional
  dtypes: floating
  checks:
    - require: pyops.is_tensor(tau) or tau > 0
      message: tau must be positive, not {tau}
      error: ValueError
  composite: pyops._composites.nn.softmax.gumbel_softmax
  test:
    samples:
      - random(3, 4), 2.0
  doc: |
    A draw from the categorical distribution of the logits, relaxed at temperature `tau`.

    With `hard`, the draw is exactly one-hot, and has the gradient of the relaxed one. `eps` has no
    effect.
