# Neural networks: activations

- func: relu6(Tensor self, bool inplace=False) -> Tensor
  module: nn.functional
  variants: function
  dtypes: integral, floating
  pointwise: 0 if self <= 0 else 6 if self >= 6 else self
  doc: Clamps the elements between 0 and 6.

- func: hardtanh(Tensor self, Scalar min_val=-1, Scalar max_val=1, bool inplace=False) -> Tensor
  module: nn.functional
  variants: function, inplace
  dtypes: int8, int16, int32, int64, floating
  checks:
    - &not_bool
      require: self.dtype is not pyops.bool
      message: bool is not supported
    - require: min_val <= max_val
      message: min_val {min_val} is greater than max_val {max_val}
      error: ValueError
  pointwise: min_val if self <= min_val else max_val if self >= max_val else self
  doc: Clamps the elements between `min_val` and `max_val`.

- func: threshold(Tensor self, Scalar threshold, Scalar value, bool inplace=False) -> Tensor
  module: nn.functional
  variants: function, inplace
  dtypes: integral, floating
  checks:
    - *not_bool
  pointwise: value if self <= threshold else self
  doc: Replaces the elements that are at most `threshold` by `value`.

- func: leaky_relu(Tensor self, float negative_slope=0.01, bool inplace=False) -> Tensor
  module: nn.functional
  variants: function, inplace
  pointwise: self if self > 0 else self * negative_slope
  doc: Multiplies negative elements by `negative_slope`.

- func: _prelu(Tensor self, Tensor weight) -> Tensor
  variants: function
  pointwise: self if self > 0 else self * weight

- func: prelu(Tensor self, Tensor weight) -> Tensor
  module: nn.functional
  dtypes: floating
  checks:
    - require: self.dtype is weight.dtype
      message: the dtypes must be equal, not {self.dtype} and {weight.dtype}
    - require: weight.ndim <= 1 and (weight.numel() == 1 or weight.shape == self.shape[1:2])
      message: shape {weight.shape} is not one weight, or one for each channel of {self.shape}
  composite: |
    return _prelu(self, weight.view([weight.numel(), *[1] * (self.ndim - 2)][: self.ndim]))
  test:
    samples:
      - random(2, 3, 4), random(3)
      - random(5), random(1)
    reference: np.where(self > 0, self, self * weight.reshape(-1, *[1] * (self.ndim - 2)))
  doc: Multiplies negative elements by `weight`, which is one number, or one for each channel.

- func: elu(Tensor self, float alpha=1.0, bool inplace=False) -> Tensor
  module: nn.functional
  variants: function, inplace
  pointwise: self if self > 0 else alpha * expm1(self)
  doc: Replaces each negative element `x` by `alpha * (exp(x) - 1)`.

- func: selu(Tensor self, bool inplace=False) -> Tensor
  module: nn.functional
  variants: function, inplace
  pointwise: 1.0507009873554805 * (self if self > 0 else 1.6732632423543772 * expm1(self))
  doc: The scaled `elu` that keeps a mean of zero and a variance of one.

- func: gelu(Tensor self, *, str approximate="none") -> Tensor
  module: nn.functional
  variants: function, out
  checks:
    - require: approximate in ("none", "tanh")
      message: approximate must be 'none' or 'tanh', not {approximate!r}
  pointwise: |
    exact = 0.5 * erfc(self * -0.5 ** 0.5)  # unlike 1 + erf, it keeps its digits in the tail
    fitted = sigmoid((8 / pi) ** 0.5 * self * (1 + 0.044715 * self * self))
    self * (fitted if approximate == "tanh" else exact)
  test:
    reference: |
      fitted = scipy.special.expit(2 * math.sqrt(2 / pi) * (self + 0.044715 * self**3))
      self * (fitted if approximate == "tanh" else scipy.special.ndtr(self))
  doc: |
    Multiplies each element by the normal distribution function of it, or by the usual `tanh`
    approximation of that.

- func: silu(Tensor self, bool inplace=False) -> Tensor
  module: nn.functional
  variants: function
  dtypes: floating, complex
  pointwise: self * sigmoid(self)
  doc: Computes `input * sigmoid(input)`, which is also known as swish.

- func: logsigmoid(Tensor self) -> Tensor
  module: nn.functional
  variants: function, out
  pointwise: min(self, 0) - log1p(exp(-abs(self)))
  test:
    reference: scipy.special.log_expit(self)
  doc: The logarithm of `sigmoid`, which stays finite where that would round to zero.

- func: softplus(Tensor self, float beta=1.0, float threshold=20.0) -> Tensor
  module: nn.functional
  variants: function, out
  checks:
    - require: beta != 0
      message: beta must not be zero
  pointwise: self if self * beta > threshold else -logsigmoid(self * -beta) / beta
  doc: |
    Computes `log(1 + exp(beta * input)) / beta`, or `input` itself where `beta * input` exceeds
    `threshold`.

- func: mish(Tensor self, bool inplace=False) -> Tensor
  module: nn.functional
  variants: function
  pointwise: self * tanh(-logsigmoid(-self))
  doc: Computes `input * tanh(softplus(input))`.

- func: hardsigmoid(Tensor self, bool inplace=False) -> Tensor
  module: nn.functional
  variants: function
  pointwise: 0 if self <= -3 else 1 if self >= 3 else (self + 3) / 6
  doc: Rises in a straight line from 0 at -3 to 1 at 3.

- func: hardswish(Tensor self, bool inplace=False) -> Tensor
  module: nn.functional
  variants: function
  pointwise: 0 if self <= -3 else self if self >= 3 else self * (self + 3) / 6
  doc: Computes `input * hardsigmoid(input)`.

- func: sigmoid(Tensor self) -> Tensor
  module: nn.functional
  composite: return pyops.sigmoid(self)
  test:
    reference: 1 / (1 + np.exp(-1.0 * self))
  doc: The same as `pyops.sigmoid`.

- func: tanh(Tensor self) -> Tensor
  module: nn.functional
  composite: return pyops.tanh(self)
  test:
    reference: np.tanh(1.0 * self)
  doc: The same as `pyops.tanh`.

- func: _gated_by_sigmoid(Tensor self, Tensor gate) -> Tensor
  variants: function
  split_backward: false
  pointwise: self * sigmoid(gate)

- func: glu(Tensor self, int dim=-1) -> Tensor
  module: nn.functional
  dtypes: floating
  checks:
    - require: self.ndim and self.size(dim) % 2 == 0
      message: dimension {dim} of shape {self.shape} cannot be halved
  composite: |
    half = self._sizes[dim] // 2
    return _gated_by_sigmoid(pyops.slice(self, dim, 0, half), pyops.slice(self, dim, half))
  test:
    samples:
      - random(3, 8),
      - random(4, 5), 0
    reference: |
      first, second = np.split(self, 2, dim)
      first * scipy.special.expit(second)
  doc: The first half along `dim`, times the `sigmoid` of the second.

- func: softmax(Tensor self, int? dim=None, *, ScalarType? dtype=None) -> Tensor
  module: nn.functional
  composite: |
    return pyops.softmax(self, _helpers.channel_dim(self.ndim) if dim is None else dim, dtype)
  test:
    samples: &along_either
      - random(3, 5), 0
      - random(3, 5), -1
    reference: scipy.special.softmax(self, dim)
  doc: The same as `pyops.softmax`. Leaving `dim` out is deprecated.

- func: log_softmax(Tensor self, int? dim=None, *, ScalarType? dtype=None) -> Tensor
  module: nn.functional
  composite: |
    return pyops.log_softmax(self, _helpers.channel_dim(self.ndim) if dim is None else dim, dtype)
  test:
    samples: *along_either
    reference: scipy.special.log_softmax(self, dim)
  doc: The same as `pyops.log_softmax`. Leaving `dim` out is deprecated.
