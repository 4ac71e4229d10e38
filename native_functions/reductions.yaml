# Reductions

- func: sum(Tensor self, int[1]? dim=None, bool keepdim=False, *, ScalarType? dtype=None) -> Tensor
  dtypes: all
  promote: int64
  reduction:
    identity: False  # a zero that widens no dtype
    combine: a + b
  doc: Adds up the elements along `dim`, or all of them. Narrow integers give int64.

- func: mean(Tensor self, int[1]? dim=None, bool keepdim=False, *, ScalarType? dtype=None) -> Tensor
  dtypes: floating, complex
  reduction:
    identity: 0
    combine: a + b
    finish: acc / count
  doc: The average along `dim`, or of all elements. That of no elements is NaN.

- func: nansum(Tensor self, int[1]? dim=None, bool keepdim=False, *,
    ScalarType? dtype=None) -> Tensor
  dtypes: all
  promote: int64
  reduction:
    identity: False
    map: False if isnan(self) else self
    combine: a + b
  test:
    reference: np.nansum(self, dim or None, keepdims=keepdim)
  doc: Adds up the elements that are not NaN along `dim`, or all of them.

- func: nanmean(Tensor self, int[1]? dim=None, bool keepdim=False, *,
    ScalarType? dtype=None) -> Tensor
  dtypes: floating, complex
  reduction:
    identity: 0, 0
    map: 0 if isnan(self) else self, not isnan(self)
    combine: a[0] + b[0], a[1] + b[1]
    finish: acc[0] / acc[1]
  test:
    reference: np.nanmean(self, dim or None, keepdims=keepdim)
  doc: The mean of the elements that are not NaN along `dim`, or of all. That of none is NaN.

- func: count_nonzero(Tensor self, int[1]? dim=None) -> Tensor
  variants: function, method
  dtypes: all
  reduction:
    identity: 0
    map: self != False
    combine: a + b
  test:
    reference: np.sum(self != 0, dim or None)
  doc: How many elements are not zero along `dim`, or in all.

# Each element has an odd weight of its own. The shift keeps two flipped sign bits from cancelling.
- func: _checksum(Tensor self, int[1]? dim=None) -> Tensor
  variants: function
  dtypes: int8, int16, int32, int64
  promote: int64
  reduction:
    identity: 0
    map: (self ^ (self >> 32)) * (2 * index + 1)
    combine: a + b

- func: amax(Tensor self, int[1]? dim=None, bool keepdim=False) -> Tensor
  dtypes: bool, integral, floating
  reduction:
    identity: -inf
    combine: max(a, b)
    allow_empty: false
  doc: The greatest element along `dim`, or of all. Ties share the gradient equally.

- func: amin(Tensor self, int[1]? dim=None, bool keepdim=False) -> Tensor
  dtypes: bool, integral, floating
  reduction:
    identity: inf
    combine: min(a, b)
    allow_empty: false
  doc: The least element along `dim`, or of all. Ties share the gradient equally.

- func: argmax(Tensor self, int? dim=None, bool keepdim=False) -> Tensor
  dtypes: integral, floating
  reduction: &argmax
    identity: -inf, inf
    map: self, index
    combine: |
      a_holds = a[0] >= b[0] or isnan(a[0])
      b_holds = b[0] >= a[0] or isnan(b[0])
      a if a_holds and (not b_holds or a[1] < b[1]) else b
    finish: acc[1]
    commutative: true
    allow_empty: false
  doc: The index of the first NaN or greatest element along `dim`, or in row-major order.

- func: argmin(Tensor self, int? dim=None, bool keepdim=False) -> Tensor
  dtypes: integral, floating
  reduction: &argmin
    identity: inf, inf
    map: self, index
    combine: |
      a_holds = a[0] <= b[0] or isnan(a[0])
      b_holds = b[0] <= a[0] or isnan(b[0])
      a if a_holds and (not b_holds or a[1] < b[1]) else b
    finish: acc[1]
    commutative: true
    allow_empty: false
  doc: The index of the first NaN or least element along `dim`, or in row-major order.

- func: max(Tensor self) -> Tensor
  variants: function, method, out
  dtypes: bool, integral, floating
  checks:
    - require: self.numel() > 0
      message: a tensor of no elements has no greatest
  composite: return amax(self)
  test:
    reference: np.max(self)
  doc: |
    The greatest element of all; or along `dim`, with its first index; or of two tensors.

    NaN wins. Over all elements, ties share the gradient equally.

# This comes first, as a 0-dim integer tensor would also pass for `dim`.
- func: max.other(Tensor self, Tensor other) -> Tensor
  variants: function, method, out
  dtypes: bool, integral, floating
  composite: return maximum(self, other)
  test:
    reference: np.maximum(self, other)

- func: max.dim(Tensor self, int dim, bool keepdim=False) -> (Tensor values, Tensor indices)
  variants: function, method, out
  dtypes: bool, integral, floating
  composite: return _max_along(self, dim, keepdim)
  test:
    reference: np.max(self, dim, keepdims=keepdim), np.argmax(self, dim, keepdims=keepdim)

- func: _max_along(Tensor self, int dim, bool keepdim=False) -> (Tensor values, Tensor indices)
  variants: function
  dtypes: bool, integral, floating
  reduction:
    <<: *argmax
    finish: acc

- func: min(Tensor self) -> Tensor
  variants: function, method, out
  dtypes: bool, integral, floating
  checks:
    - require: self.numel() > 0
      message: a tensor of no elements has no least
  composite: return amin(self)
  test:
    reference: np.min(self)
  doc: |
    The least element of all; or along `dim`, with its first index; or of two tensors.

    NaN wins. Over all elements, ties share the gradient equally.

- func: min.other(Tensor self, Tensor other) -> Tensor
  variants: function, method, out
  dtypes: bool, integral, floating
  composite: return minimum(self, other)
  test:
    reference: np.minimum(self, other)

- func: min.dim(Tensor self, int dim, bool keepdim=False) -> (Tensor values, Tensor indices)
  variants: function, method, out
  dtypes: bool, integral, floating
  composite: return _min_along(self, dim, keepdim)
  test:
    reference: np.min(self, dim, keepdims=keepdim), np.argmin(self, dim, keepdims=keepdim)

- func: _min_along(Tensor self, int dim, bool keepdim=False) -> (Tensor values, Tensor indices)
  variants: function
  dtypes: bool, integral, floating
  reduction:
    <<: *argmin
    finish: acc

- func: aminmax(Tensor self, *, int? dim=None, bool keepdim=False) -> (Tensor min, Tensor max)
  casts_out: false
  dtypes: bool, integral, floating
  reduction:
    identity: inf, -inf
    map: self, self
    combine: min(a[0], b[0]), max(a[1], b[1])
    commutative: true
    allow_empty: false
  test:
    reference: np.min(self, dim, keepdims=keepdim), np.max(self, dim, keepdims=keepdim)
  doc: Computes `amin` and `amax` in one pass.

- func: trace(Tensor self) -> Tensor
  checks:
    - require: self.ndim == 2
      message: expected a matrix, not {self.ndim} dimensions
  composite: return self.diagonal().sum()
  test:
    reference: np.trace(self)
  doc: The sum of a matrix's diagonal.

- func: equal(Tensor self, Tensor other) -> bool
  composite: return self._sizes == other._sizes and eq(self, other).all().item()
  test:
    reference: np.array_equal(self, other)
    skip: &gives_a_bool
      vmap: one Python bool cannot answer for each example
      meta: a Python bool needs the elements
  doc: Whether the shapes and all the elements are equal.

- func: allclose(Tensor self, Tensor other, float rtol=1e-05, float atol=1e-08,
    bool equal_nan=False) -> bool
  checks:
    - require: self.dtype is other.dtype
      message: the dtypes must be equal, not {self.dtype} and {other.dtype}
    - require: rtol >= 0 and atol >= 0
      message: tolerances cannot be negative, but rtol is {rtol} and atol is {atol}
  composite: return isclose(self, other, rtol, atol, equal_nan).all().item()
  test:
    reference: np.allclose(self, other, rtol, atol, equal_nan)
    skip: *gives_a_bool
  doc: |
    Whether `isclose` holds for every pair.

    >>> pyops.allclose(pyops.tensor([1.0, 100.0]), pyops.tensor([1.0, 100.1]), rtol=0.01)
    True

- func: any(Tensor self, int[1]? dim=None, bool keepdim=False) -> Tensor
  dtypes: all
  reduction:
    identity: False
    map: self != False
    combine: a or b
    empty_dim: nothing
  doc: Whether some element along `dim`, or of all, is nonzero. The result is always bool.

- func: all(Tensor self, int[1]? dim=None, bool keepdim=False) -> Tensor
  dtypes: all
  reduction:
    identity: True
    map: self != False
    combine: a and b
    empty_dim: nothing
  doc: Whether every element along `dim`, or of all, is nonzero. The result is always bool.

- func: prod(Tensor self, int? dim=None, bool keepdim=False, *, ScalarType? dtype=None) -> Tensor
  dtypes: all
  promote: int64
  reduction:
    # A floating state is a mantissa and an exponent, so that no partial product leaves the range.
    identity:
      bool, integral: True  # a one that widens no dtype
      floating, complex: 1, 0
    map:
      bool, integral: self
      floating: _mantissa(self), _exponent(self).to(float64)
      complex: |
        shift = _complex_exponent(self)
        _times_power_of_two(self, -shift), shift.to(float64)
    combine:
      bool, integral: a * b
      floating: |
        product, exponent = a[0] * b[0], a[1] + b[1]
        (product * 2, exponent - 1) if abs(product) < 0.5 else (product, exponent)
      complex: |
        product, exponent = a[0] * b[0], a[1] + b[1]
        shift = _complex_exponent(product)
        _times_power_of_two(product, -shift), exponent + shift
    finish:
      bool, integral: acc
      float32, complex64: _times_power_of_two(acc[0], acc[1].to(float32))
      float64, complex128: _times_power_of_two(acc[0], acc[1])
  doc: Multiplies the elements along `dim`, or all of them. Narrow integers give int64.

- func: _complex_exponent(Tensor self) -> Tensor
  variants: function
  dtypes: complex
  pointwise: _exponent(max(abs(real(self)), abs(imag(self))))

- func: _times_power_of_two(Tensor self, Tensor exponent) -> Tensor
  variants: function
  dtypes: floating, complex
  pointwise:
    floating: _scalbn(self, exponent)
    complex: complex(_scalbn(real(self), real(exponent)), _scalbn(imag(self), real(exponent)))
  test:
    domain:
      exponent: range(-9, 9)

- func: _finite_log2(Tensor self) -> Tensor
  variants: function
  dtypes: floating, complex
  pointwise: log2(abs(self)) if 0 < abs(self) < inf else 0

# Unlike `prod(self) / self`, this is right at zeros. Each factor is scaled by a power of two that
# keeps the running product near one.
- func: _product_of_others(Tensor self, int? dim) -> Tensor
  dtypes: floating, complex
  composite: |
    if dim is None or not self.ndim:
        return _product_of_others(self.reshape(-1), 0).view(self.shape)
    wide = self if self.is_complex() else self.to(self.dtype._real)
    running = pyops.round(cumsum(_finite_log2(wide.detach()), dim))
    shifts = running - _shift(running, zeros((), dtype=running.dtype), dim, False)
    forwards, one = _times_power_of_two(wide, -shifts), ones((), dtype=wide.dtype)
    rows = forwards, pyops.slice(forwards, dim, step=-1)
    before, after = (cumprod(_shift(row, one, dim, False), dim) for row in rows)
    others = before * pyops.slice(after, dim, step=-1)
    return _times_power_of_two(others, shifts.sum(dim, True) - shifts).to(self.dtype)
