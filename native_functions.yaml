# Every operator. docs/declaring-operators.md describes the keys, and derivatives.yaml has the
# gradients that are not derived from a formula.
#
# Inside an operator's own formula, its name means the scalar primitive of that name.

# Arithmetic

- func: add(Tensor|Scalar self, Tensor|Scalar other, *, Scalar alpha=1) -> Tensor
  operator: "+"
  dtypes: all
  arg_dtypes:
    alpha: common
  pointwise: self + alpha * other
  doc: Adds `other`, scaled by `alpha`, to `input`.

- func: sub(Tensor|Scalar self, Tensor|Scalar other, *, Scalar alpha=1) -> Tensor
  aliases: subtract
  operator: "-"
  dtypes: integral, floating, complex
  arg_dtypes:
    alpha: common
  pointwise: self - alpha * other
  doc: Subtracts `other`, scaled by `alpha`, from `input`.

- func: rsub(Tensor self, Tensor|Scalar other, *, Scalar alpha=1) -> Tensor
  variants: function
  dtypes: integral, floating, complex
  composite: return sub(other, self, alpha=alpha)
  doc: Subtracts `input`, scaled by `alpha`, from `other`.

- func: mul(Tensor|Scalar self, Tensor|Scalar other) -> Tensor
  aliases: multiply
  operator: "*"
  dtypes: all
  pointwise: self * other
  doc: Multiplies element by element.

- func: div(Tensor|Scalar self, Tensor|Scalar other, *, str? rounding_mode=None) -> Tensor
  aliases: divide
  operator: "/"
  dtypes: all
  checks:
    - require: rounding_mode is None or rounding_mode in ("trunc", "floor")
      message: rounding_mode must be None, 'trunc' or 'floor', not {rounding_mode!r}
    - require: rounding_mode is None or _are_real_numbers(self, other)
      message: a quotient of complex numbers, or of two bools, cannot be rounded
  pointwise:
    bool, complex: self / other
    integral: |
      (self // other if rounding_mode == "floor" else
       (self - fmod(self, other)) // other if rounding_mode == "trunc" else
       self / other)
    floating: |
      (self // other if rounding_mode == "floor" else
       trunc(self / other) if rounding_mode == "trunc" else
       self / other)
  doc: |
    Divides `input` by `other`.

    Without a `rounding_mode`, integers give the default floating dtype. `"trunc"` rounds towards
    zero and `"floor"` downwards, and both keep integers integral.

- func: _are_real_numbers(Tensor|Scalar self, Tensor|Scalar other) -> bool
  composite: pyops._composites.kinds.are_real_numbers

- func: true_divide(Tensor|Scalar self, Tensor|Scalar other) -> Tensor
  variants: function, method, inplace, out
  dtypes: all
  composite: return div(self, other)
  doc: Divides without rounding. Integers give the default floating dtype.

- func: floor_divide(Tensor|Scalar self, Tensor|Scalar other) -> Tensor
  operator: "//"
  dtypes: integral, floating
  pointwise: self // other
  doc: The quotient, rounded downwards, as Python's `//` gives it.

- func: remainder(Tensor|Scalar self, Tensor|Scalar other) -> Tensor
  operator: "%"
  dtypes: integral, floating
  checks: &some_tensor
    - require: pyops.is_tensor(self) or pyops.is_tensor(other)
      message: at least one argument must be a tensor
      error: TypeError
  pointwise: self % other
  doc: The remainder of `floor_divide`, which has the sign of `other`.

- func: fmod(Tensor self, Tensor|Scalar other) -> Tensor
  dtypes: integral, floating
  pointwise: fmod(self, other)
  doc: The remainder of a division that rounds towards zero, which has the sign of `input`.

- func: divmod(Tensor|Scalar self, Tensor|Scalar other) -> (Tensor quotient, Tensor remainder)
  operator: divmod
  dtypes: integral, floating
  pointwise: self // other, self % other
  doc: Computes `floor_divide` and `remainder` in one pass.

- func: pow(Tensor|Scalar self, Tensor|Scalar exponent) -> Tensor
  operator: "**"
  dtypes: integral, floating, complex
  checks:
    - require: pyops.is_tensor(self) or pyops.is_tensor(exponent)
      message: at least one argument must be a tensor
      error: TypeError
  pointwise:
    integral: pow(self, exponent)
    floating, complex: |
      power = pow(self, exponent)
      shortcut = (self * self if exponent == 2 else
                  self if exponent == 1 else
                  self * self * self if exponent == 3 else
                  sqrt(self) if exponent == 0.5 else
                  rsqrt(self) if exponent == -0.5 else
                  1 / self if exponent == -1 else
                  power)
      shortcut if is_scalar(exponent) else power
  doc: Raises `input` to `exponent`. A negative power of an integer is rounded towards zero.

- func: neg(Tensor self) -> Tensor
  aliases: negative
  operator: "-"
  dtypes: integral, floating, complex
  pointwise: -self
  doc: Changes the sign of each element.

- func: positive(Tensor(a) self) -> Tensor(a)
  operator: "+"
  dtypes: integral, floating, complex
  composite: return self
  doc: Returns `input` itself.

- func: abs(Tensor self) -> Tensor
  aliases: absolute
  operator: abs
  dtypes: integral, floating, complex
  pointwise: abs(self)
  doc: The magnitude of each element, which is real for complex input.

- func: sign(Tensor self) -> Tensor
  dtypes: bool, integral, floating
  pointwise:
    bool: self
    # Setting every bit gives -1 without a literal that unsigned dtypes cannot hold.
    integral: min(self, 1) if self >= 0 else self | ~self
    floating: 1 if self > 0 else -1 if self < 0 else abs(self)
  doc: Gives -1, 0 or 1 by the sign of each element, and NaN for NaN.

- func: sgn(Tensor self) -> Tensor
  dtypes: all
  pointwise:
    bool, integral, floating: sign(self)
    complex: sgn(self)
  doc: Like `sign`. A complex number gives its direction, `z / abs(z)`, and zero gives zero.

- func: reciprocal(Tensor self) -> Tensor
  dtypes: floating, complex
  promote: float
  pointwise: 1 / self
  doc: Divides one by each element.

- func: square(Tensor self) -> Tensor
  dtypes: all
  pointwise:
    bool: 1 if self else 0
    integral, floating, complex: self * self
  doc: Multiplies each element by itself. Bools give int64.

- func: lerp(Tensor self, Tensor end, Tensor|Scalar weight) -> Tensor
  dtypes: floating, complex
  pointwise: |
    gap = end - self
    self + weight * gap if abs(weight) < 0.5 else end - gap * (1 - weight)
  doc: Interpolates linearly from `input` to `end`. Weights of 0 and 1 give those exactly.

- func: addcmul(Tensor self, Tensor tensor1, Tensor tensor2, *, Scalar value=1) -> Tensor
  dtypes: integral, floating, complex
  arg_dtypes:
    value: common
  pointwise: self + value * tensor1 * tensor2
  doc: Computes `input + value * tensor1 * tensor2` in one pass.

- func: addcdiv(Tensor self, Tensor tensor1, Tensor tensor2, *, Scalar value=1) -> Tensor
  dtypes: floating, complex
  arg_dtypes:
    value: common
  pointwise: self + value * tensor1 / tensor2
  doc: Computes `input + value * tensor1 / tensor2` in one pass.

# Elementary functions. docs/accuracy.md has the error of each.

- func: sqrt(Tensor self) -> Tensor
  dtypes: floating, complex
  promote: float
  pointwise: sqrt(self)
  doc: The square root.

- func: rsqrt(Tensor self) -> Tensor
  dtypes: floating, complex
  promote: float
  pointwise: rsqrt(self)
  doc: One over the square root.

- func: exp(Tensor self) -> Tensor
  dtypes: floating, complex
  promote: float
  pointwise: exp(self)
  doc: Raises e to each element.

- func: exp2(Tensor self) -> Tensor
  dtypes: floating, complex
  promote: float
  pointwise: exp2(self)
  doc: Raises 2 to each element.

- func: expm1(Tensor self) -> Tensor
  dtypes: floating, complex
  promote: float
  pointwise: expm1(self)
  doc: Computes `exp(input) - 1`, without losing precision near zero.

- func: log(Tensor self) -> Tensor
  dtypes: floating, complex
  promote: float
  pointwise: log(self)
  doc: The natural logarithm.

- func: log2(Tensor self) -> Tensor
  dtypes: floating, complex
  promote: float
  pointwise: log2(self)
  doc: The logarithm to base 2.

- func: log10(Tensor self) -> Tensor
  dtypes: floating, complex
  promote: float
  pointwise: log10(self)
  doc: The logarithm to base 10.

- func: log1p(Tensor self) -> Tensor
  dtypes: floating, complex
  promote: float
  pointwise: log1p(self)
  doc: Computes `log(1 + input)`, without losing precision near zero.

- func: sin(Tensor self) -> Tensor
  dtypes: floating, complex
  promote: float
  pointwise: sin(self)
  doc: The sine of angles in radians.

- func: cos(Tensor self) -> Tensor
  dtypes: floating, complex
  promote: float
  pointwise: cos(self)
  doc: The cosine of angles in radians.

- func: tan(Tensor self) -> Tensor
  dtypes: floating, complex
  promote: float
  pointwise: tan(self)
  doc: The tangent of angles in radians.

- func: deg2rad(Tensor self) -> Tensor
  promote: float
  pointwise: self * (pi / 180)
  test:
    reference: np.deg2rad(self)
  doc: Converts degrees to radians.

- func: rad2deg(Tensor self) -> Tensor
  promote: float
  pointwise: self * (180 / pi)
  test:
    reference: np.rad2deg(self)
  doc: Converts radians to degrees.

- func: tanh(Tensor self) -> Tensor
  dtypes: floating, complex
  promote: float
  pointwise: tanh(self)
  doc: The hyperbolic tangent.

- func: sigmoid(Tensor self) -> Tensor
  dtypes: floating, complex
  promote: float
  pointwise: sigmoid(self)
  doc: The logistic function, `1 / (1 + exp(-input))`.

- func: erf(Tensor self) -> Tensor
  promote: float
  pointwise: erf(self)
  doc: The error function.

# Rounding, and the parts of a number

- func: floor(Tensor self) -> Tensor
  dtypes: integral, floating
  pointwise:
    integral: self
    floating: floor(self)
  doc: Rounds downwards to a whole number.

- func: ceil(Tensor self) -> Tensor
  dtypes: integral, floating
  pointwise:
    integral: self
    floating: ceil(self)
  doc: Rounds upwards to a whole number.

- func: trunc(Tensor self) -> Tensor
  dtypes: integral, floating
  pointwise:
    integral: self
    floating: trunc(self)
  doc: Rounds towards zero to a whole number.

- func: round(Tensor self, *, int decimals=0) -> Tensor
  dtypes: integral, floating
  checks:
    - require: decimals >= 0 or self.is_floating_point()
      message: integers cannot be rounded to {decimals} decimals
  pointwise:
    integral: self
    floating: |
      scale = 10.0 ** abs(decimals)
      rounded = round(self * scale) / scale if decimals > 0 else round(self / scale) * scale
      beyond_range = self if decimals > 0 or isinf(self) else self * 0
      round(self) if decimals == 0 else rounded if isfinite(rounded) else beyond_range
  doc: Rounds to `decimals` places after the point. A tie goes to the even neighbour.

- func: frac(Tensor self) -> Tensor
  pointwise: self - trunc(self)
  doc: The part after the point, with the sign of `input`.

- func: frexp(Tensor self) -> (Tensor mantissa, Tensor exponent)
  pointwise: _mantissa(self), _exponent(self)
  doc: Splits into `mantissa * 2 ** exponent`, with a mantissa of magnitude in [0.5, 1) or zero.

- func: ldexp(Tensor self, Tensor other) -> Tensor
  dtypes: floating, complex
  promote: float
  pointwise:
    floating: |
      whole = trunc(other) if isfinite(other) else 0
      _scalbn(self * exp2(other - whole), whole)
    complex: self * exp2(other)
  doc: Computes `input * 2 ** other`. It is exact for real input and whole exponents.

# Rounds as a cast to a narrower float would, whose smallest normal number has the exponent `lowest`.
- func: _round_to(Tensor self, int digits, int lowest, float largest) -> Tensor
  variants: function
  pointwise: |
    shift = digits - max(_exponent(self), lowest)
    rounded = _scalbn(round(_scalbn(self, shift)), -shift)
    self * inf if abs(rounded) > largest else rounded
  test:
    domain:
      digits: one_of(8)
      lowest: one_of(-13)
      largest: one_of(65504.0)

# Choosing between values

- func: where(Tensor condition, Tensor|Scalar self, Tensor|Scalar other) -> Tensor
  variants: function, method, out
  dtypes: all
  arg_dtypes:
    condition: bool
  pointwise: self if condition else other
  doc: Takes `input` where `condition` is true, and `other` elsewhere.

- func: where.indices(Tensor condition) -> Tensor[]
  variants: function
  composite: return unbind(argwhere(atleast_1d(condition)), 1)
  test:
    reference: np.nonzero(np.atleast_1d(condition))
  doc: Given only `condition`, it is `nonzero(condition, as_tuple=True)`.

- func: maximum(Tensor self, Tensor other) -> Tensor
  variants: function, method, out
  dtypes: bool, integral, floating
  pointwise: maximum(self, other)
  doc: The greater of each pair, or NaN if either is NaN.

- func: minimum(Tensor self, Tensor other) -> Tensor
  variants: function, method, out
  dtypes: bool, integral, floating
  pointwise: minimum(self, other)
  doc: The lesser of each pair, or NaN if either is NaN.

- func: fmax(Tensor self, Tensor other) -> Tensor
  variants: function, method, out
  dtypes: bool, integral, floating
  pointwise: self if self >= other or isnan(other) else other
  test:
    reference: np.fmax(self, other)
  doc: The greater of each pair. NaN loses to a number.

- func: fmin(Tensor self, Tensor other) -> Tensor
  variants: function, method, out
  dtypes: bool, integral, floating
  pointwise: self if self <= other or isnan(other) else other
  test:
    reference: np.fmin(self, other)
  doc: The lesser of each pair. NaN loses to a number.

- func: clamp(Tensor self, Tensor|Scalar? min=None, Tensor|Scalar? max=None) -> Tensor
  aliases: clip
  dtypes: integral, floating
  checks:
    - require: min is not None or max is not None
      message: at least one of min and max must be given
  pointwise: |
    raised = self if min is None else maximum(self, min)
    raised if max is None else minimum(raised, max)
  doc: Limits each element to the range from `min` to `max`. Where those cross, `max` wins.

- func: clamp_min(Tensor self, Tensor|Scalar min) -> Tensor
  dtypes: bool, integral, floating
  pointwise:
    bool: self or min
    integral, floating: clamp(self, min=min)
  test:
    reference: np.maximum(self, min)
  doc: Raises the elements that are under `min` to it.

- func: clamp_max(Tensor self, Tensor|Scalar max) -> Tensor
  dtypes: bool, integral, floating
  pointwise:
    bool: self and max
    integral, floating: clamp(self, max=max)
  test:
    reference: np.minimum(self, max)
  doc: Lowers the elements that are over `max` to it.

- func: masked_fill(Tensor self, Tensor mask, Tensor|Scalar value) -> Tensor
  variants: function, method, inplace
  checks:
    - require: not pyops.is_tensor(value) or value.ndim == 0
      message: value must be a number or a 0-dim tensor, not of shape {value.shape}
    - require: mask.dtype is pyops.bool
      message: mask must have dtype bool, not {mask.dtype}
    - require: self.is_complex() or not (pyops.is_tensor(value) and value.is_complex())
      message: a complex value cannot fill a tensor of {self.dtype}
  composite: |
    filler = value.to(self.dtype) if pyops.is_tensor(value) else full((), value, dtype=self.dtype)
    return where(mask, filler, self)
  test:
    samples:
      - random(2, 3), pyops.tensor([True, False, True]), 1
      - random(3), pyops.tensor([[True], [False]]), random()
    reference: np.where(mask, value, self)
  doc: Replaces the elements at which `mask` is true by `value`.

- func: relu(Tensor self) -> Tensor
  dtypes: integral, floating
  pointwise: 0 if self <= 0 else self
  doc: Replaces negative elements by zero.

# Complex numbers

- func: complex(Tensor|Scalar real, Tensor|Scalar imag) -> Tensor
  variants: function, out
  checks:
    - require: not (getattr(real, "ndim", 0) and getattr(imag, "ndim", 0)) or real.dtype is imag.dtype
      message: the dtypes must be equal, not {real.dtype} and {imag.dtype}
  pointwise: complex(real, imag)
  casts_out: false
  doc: Joins real and imaginary parts.

- func: conj_physical(Tensor self) -> Tensor
  dtypes: all
  pointwise: conj(self)
  doc: The complex conjugate, always in new memory.

- func: conj(Tensor self) -> Tensor
  dtypes: all
  composite: return conj_physical(self) if self.is_complex() else self
  doc: The complex conjugate, in new memory. A real tensor is returned as it is.

- func: real(Tensor(a) self) -> Tensor(a)
  variants: function, property
  dtypes: all
  view: |
    if self.is_complex():
        strides, offset = [2 * step for step in strides], 2 * offset
        new_dtype = self.dtype.to_real()
  doc: A view of the real parts.

- func: imag(Tensor(a) self) -> Tensor(a)
  variants: function, property
  dtypes: complex
  view: |
    strides, offset = [2 * step for step in strides], 2 * offset + 1
    new_dtype = self.dtype.to_real()
  doc: A view of the imaginary parts.

# For the derivative of `complex`, whose argument `imag` hides the function of that name.
- func: _imaginary_part(Tensor self) -> Tensor
  variants: function
  dtypes: complex
  pointwise: imag(self)

# Comparisons and logic

- func: eq(Tensor self, Tensor|Scalar other) -> Tensor
  operator: "=="
  dtypes: all
  pointwise: self == other
  doc: Whether each element equals `other`.

- func: ne(Tensor self, Tensor|Scalar other) -> Tensor
  aliases: not_equal
  operator: "!="
  dtypes: all
  pointwise: self != other
  doc: Whether each element differs from `other`.

- func: gt(Tensor self, Tensor|Scalar other) -> Tensor
  aliases: greater
  operator: ">"
  dtypes: bool, integral, floating
  pointwise: self > other
  doc: Whether each element is greater than `other`.

- func: ge(Tensor self, Tensor|Scalar other) -> Tensor
  aliases: greater_equal
  operator: ">="
  dtypes: bool, integral, floating
  pointwise: self >= other
  doc: Whether each element is at least `other`.

- func: lt(Tensor self, Tensor|Scalar other) -> Tensor
  aliases: less
  operator: "<"
  dtypes: bool, integral, floating
  pointwise: self < other
  doc: Whether each element is less than `other`.

- func: le(Tensor self, Tensor|Scalar other) -> Tensor
  aliases: less_equal
  operator: "<="
  dtypes: bool, integral, floating
  pointwise: self <= other
  doc: Whether each element is at most `other`.

- func: isnan(Tensor self) -> Tensor
  variants: function, method, out
  dtypes: all
  pointwise: self != self
  doc: Whether each element, or either part of a complex one, is NaN.

- func: isinf(Tensor self) -> Tensor
  variants: function, method, out
  dtypes: all
  pointwise:
    bool, integral: False
    floating: abs(self) == inf
    complex: abs(real(self)) == inf or abs(imag(self)) == inf
  doc: Whether each element, or either part of a complex one, is infinite.

- func: isfinite(Tensor self) -> Tensor
  variants: function, method, out
  dtypes: all
  pointwise:
    bool, integral: True
    floating: abs(self) < inf
    complex: abs(real(self)) < inf and abs(imag(self)) < inf
  doc: Whether each element is neither infinite nor NaN.

- func: isposinf(Tensor self) -> Tensor
  variants: function, method, out
  dtypes: bool, integral, floating
  pointwise:
    bool, integral: False
    floating: self == inf
  test:
    reference: self == inf
  doc: Whether each element is positive infinity.

- func: isneginf(Tensor self) -> Tensor
  variants: function, method, out
  dtypes: bool, integral, floating
  pointwise:
    bool, integral: False
    floating: self == -inf
  test:
    reference: self == -inf
  doc: Whether each element is negative infinity.

- func: isreal(Tensor self) -> Tensor
  variants: function, method
  dtypes: all
  pointwise:
    bool, integral, floating: True
    complex: imag(self) == 0
  test:
    reference: np.isreal(self)
  doc: Whether each element has no imaginary part.

- func: logical_and(Tensor self, Tensor other) -> Tensor
  dtypes: all
  pointwise: self and other
  doc: Whether both elements are nonzero.

- func: logical_or(Tensor self, Tensor other) -> Tensor
  dtypes: all
  pointwise: self or other
  doc: Whether either element is nonzero.

- func: logical_xor(Tensor self, Tensor other) -> Tensor
  dtypes: all
  pointwise: (not self) != (not other)
  doc: Whether exactly one of the elements is nonzero.

- func: logical_not(Tensor self) -> Tensor
  dtypes: all
  pointwise: not self
  doc: Whether each element is zero.

- func: bitwise_and(Tensor|Scalar self, Tensor|Scalar other) -> Tensor
  operator: "&"
  dtypes: bool, integral
  checks: *some_tensor
  pointwise: self & other
  doc: The bits that are set in both.

- func: bitwise_or(Tensor|Scalar self, Tensor|Scalar other) -> Tensor
  operator: "|"
  dtypes: bool, integral
  checks: *some_tensor
  pointwise: self | other
  doc: The bits that are set in either.

- func: bitwise_xor(Tensor|Scalar self, Tensor|Scalar other) -> Tensor
  operator: "^"
  dtypes: bool, integral
  checks: *some_tensor
  pointwise: self ^ other
  doc: The bits that are set in exactly one.

- func: bitwise_left_shift(Tensor|Scalar self, Tensor|Scalar other) -> Tensor
  operator: "<<"
  dtypes: integral
  checks: *some_tensor
  pointwise: self << other
  doc: Shifts bits to the left. A count that is negative, or at least the width, gives zero.

- func: bitwise_right_shift(Tensor|Scalar self, Tensor|Scalar other) -> Tensor
  operator: ">>"
  dtypes: integral
  checks: *some_tensor
  pointwise: self >> other
  doc: Shifts bits to the right, keeping the sign. A count that is negative shifts them all out.

- func: bitwise_not(Tensor self) -> Tensor
  operator: "~"
  dtypes: bool, integral
  pointwise: ~self
  doc: Inverts every bit of an integer, and the truth of a bool.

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

- func: nansum(Tensor self, int[1]? dim=None, bool keepdim=False, *, ScalarType? dtype=None) -> Tensor
  dtypes: all
  promote: int64
  reduction:
    identity: False
    map: False if isnan(self) else self
    combine: a + b
  test:
    reference: np.nansum(self, dim or None, keepdims=keepdim)
  doc: Adds up the elements that are not NaN along `dim`, or all of them.

- func: nanmean(Tensor self, int[1]? dim=None, bool keepdim=False, *, ScalarType? dtype=None) -> Tensor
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
  composite: return self.shape == other.shape and eq(self, other).all().item()
  test:
    reference: np.array_equal(self, other)
  doc: Whether the shapes and all the elements are equal.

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
    identity: True  # a one that widens no dtype
    combine: a * b
  doc: Multiplies the elements along `dim`, or all of them. Narrow integers give int64.

# Unlike `prod(self) / self`, this is right at zeros.
- func: _product_of_others(Tensor self, int? dim) -> Tensor
  composite: |
    if dim is None or not self.ndim:
        return _product_of_others(self.reshape(-1), 0).view(self.shape)
    one, backwards = ones((), dtype=self.dtype), pyops.slice(self, dim, step=-1)
    before, after = (cumprod(_shift(row, one, dim, False), dim) for row in (self, backwards))
    return before * pyops.slice(after, dim, step=-1)

# Scans

- func: cumsum(Tensor self, int dim, *, ScalarType? dtype=None) -> Tensor
  variants: function, method, inplace, out
  dtypes: integral, floating, complex
  promote: int64
  scan:
    identity: 0
    combine: a + b
  doc: The running sum along `dim`. Narrow integers give int64.

- func: cumprod(Tensor self, int dim, *, ScalarType? dtype=None) -> Tensor
  variants: function, method, inplace, out
  dtypes: integral, floating, complex
  promote: int64
  scan:
    identity: 1
    combine: a * b
    sequential: true  # the product of a stretch can overflow where no running product does
  doc: The running product along `dim`. Narrow integers give int64.

- func: logcumsumexp(Tensor self, int dim) -> Tensor
  variants: function, method, out
  dtypes: floating, complex
  composite: return (_complex_logcumsumexp if self.is_complex() else _real_logcumsumexp)(self, dim)
  doc: |
    Computes `log(cumsum(exp(input)))` along `dim`, without overflow.

    The imaginary part of a complex result is not reduced to the range from `-pi` to `pi`.

- func: _real_logcumsumexp(Tensor self, int dim) -> Tensor
  variants: function
  scan:
    identity: -inf
    combine: |
      high, low = (a, b) if a > b else (b, a)
      high if isinf(high) and high == low else high + log1p(exp(low - high))

# Comparing real parts leaves its gradient to an entry, which the real one is faster without.
- func: _complex_logcumsumexp(Tensor self, int dim) -> Tensor
  variants: function
  dtypes: complex
  scan:
    identity: -inf
    combine: logaddexp(a, b)
    sequential: true  # another order would pick other branches of the logarithm

- func: cummax(Tensor self, int dim) -> (Tensor values, Tensor indices)
  variants: function, method, out
  casts_out: false
  dtypes: bool, integral, floating
  composite: |
    indices = _running_extreme(self, dim, True)
    return gather(self, dim, indices), indices
  test:
    samples: &running
      - random(3, 70), 1
      - random(40, 3), -2
    reference: |
      values = np.maximum.accumulate(self, dim)
      values, np.maximum.accumulate(np.indices(self.shape)[dim] * (self == values), dim)
  doc: The running greatest element along `dim`, and its latest index. NaN wins.

- func: cummin(Tensor self, int dim) -> (Tensor values, Tensor indices)
  variants: function, method, out
  casts_out: false
  dtypes: bool, integral, floating
  composite: |
    indices = _running_extreme(self, dim, False)
    return gather(self, dim, indices), indices
  test:
    samples: *running
    reference: |
      values = np.minimum.accumulate(self, dim)
      values, np.maximum.accumulate(np.indices(self.shape)[dim] * (self == values), dim)
  doc: The running least element along `dim`, and its latest index. NaN wins.

- func: _running_extreme(Tensor self, int dim, bool greatest) -> Tensor
  variants: function
  dtypes: bool, integral, floating
  scan:
    identity: -inf if greatest else inf, -1
    map: self, index
    combine: |
      holds = b[0] >= a[0] if greatest else b[0] <= a[0]
      b if b[1] >= 0 and (holds or isnan(b[0])) else a
    finish: acc[1]
    sequential: true

- func: diff(Tensor self, int n=1, int dim=-1, Tensor|Scalar? prepend=None,
    Tensor|Scalar? append=None) -> Tensor
  variants: function, method, out
  checks:
    - require: self.ndim > 0
      message: a 0-dim tensor has no neighbouring elements
    - require: n >= 0
      message: n cannot be negative, as {n} is
  composite: pyops._composites.statistics.diff
  test:
    samples:
      - random(3, 6), 2
      - random(4, 3), 1, 0, True, random(2, 3)
      - random(3), 5
    reference: |
      ends = {"prepend": prepend, "append": append}
      np.diff(self, n, dim, **{name: end for name, end in ends.items() if end is not None})
  doc: |
    The difference of neighbours along `dim`, taken `n` times. For bools it is whether they differ.

    `prepend` and `append` are joined on first. A number there stands for one whole slice.

    >>> pyops.tensor([1, 4, 9]).diff(prepend=0)
    tensor([1, 3, 5])

- func: trapezoid(Tensor y, Tensor? x=None, *, Scalar? dx=None, int dim=-1) -> Tensor
  variants: function
  aliases: trapz
  dtypes: integral, floating, complex
  checks:
    - require: x is None or dx is None
      message: give the points x or their spacing dx, not both
  composite: pyops._composites.statistics.trapezoid
  test:
    samples:
      - random(3, 6), dx=0.5
      - random(4, 3), random(4), dim=0
      - random(4, 3), random(4, 3)
    reference: np.trapezoid(y * 1.0, None if x is None else x * 1.0, dx, dim)
  doc: Integrates along `dim` by the trapezoid rule, over the points `x` or with the spacing `dx`, or 1.

# A scan's gradient is made of the next three when it is recorded.
- func: _recurrence(Tensor decay, Tensor drive, int dim) -> Tensor
  variants: function
  dtypes: floating, complex
  scan: &recurrence
    identity: 1, 0
    map: decay, drive
    combine: a[0] * b[0], a[1] * b[0] + b[1]
    finish: acc[1]
    sequential: true

- func: _reverse_recurrence(Tensor decay, Tensor drive, int dim) -> Tensor
  variants: function
  dtypes: floating, complex
  scan:
    <<: *recurrence
    reverse: true

- func: _shift(Tensor self, Tensor first, int dim, bool reverse) -> Tensor
  composite: |
    filled = first.expand(self.shape)
    if not self.ndim:
        return filled
    source, target = ((1, None), (None, -1)) if reverse else ((None, -1), (1, None))
    return slice_scatter(filled, pyops.slice(self, dim, *source), dim, *target)

# Row-wise operators. Subtracting the greatest element keeps `exp` in range.

- func: softmax(Tensor self, int dim, ScalarType? dtype=None) -> Tensor
  rowwise: |
    weight = exp(self - amax(self))
    weight * (1 / sum(weight))
  doc: Exponentiates the elements, and scales them so that they add up to one along `dim`.

- func: log_softmax(Tensor self, int dim, ScalarType? dtype=None) -> Tensor
  rowwise: |
    shifted = self - amax(self)
    shifted - log(sum(exp(shifted)))
  doc: The logarithm of `softmax`, which stays finite where that would round to zero.

- func: logsumexp(Tensor self, int[1] dim, bool keepdim=False) -> Tensor
  dtypes: floating, complex
  promote: float
  rowwise: |
    top = detach(amax(real(self)))
    shift = top if isfinite(top) else 0
    log(sum(exp(self - shift))) + shift
  doc: Computes `log(sum(exp(input)))` along `dim`, without overflow. That of no elements is `-inf`.

- func: var(Tensor self, int[1]? dim=None, *, float? correction=None, bool keepdim=False) -> Tensor
  variants: function, method, out
  dtypes: floating, complex
  composite: return _var(self, dim, keepdim, 1.0 if correction is None else correction)
  test:
    domain:
      correction: one_of(None, 0.0, 0.5)
    reference: np.var(self, dim or None, ddof=1 if correction is None else correction, keepdims=keepdim)
  doc: |
    The variance along `dim`, or of all elements.

    The sum of squares is divided by their number less `correction`, which is 1 by default.
    `unbiased=False` makes it 0.

- func: var.unbiased(Tensor self, bool unbiased) -> Tensor
  dtypes: floating, complex
  composite: return _var(self, None, False, float(unbiased))
  test:
    reference: np.var(self, ddof=int(unbiased))

- func: var.dim(Tensor self, int[1]? dim, bool unbiased, bool keepdim=False) -> Tensor
  variants: function, method, out
  dtypes: floating, complex
  composite: return _var(self, dim, keepdim, float(unbiased))
  test:
    reference: np.var(self, dim or None, ddof=int(unbiased), keepdims=keepdim)

- func: _var(Tensor self, int[1]? dim, bool keepdim, float correction) -> Tensor
  variants: function
  dtypes: floating, complex
  rowwise: |
    rough = self - mean(self)
    gap = rough - detach(mean(rough))  # the mean's rounding error, which a constant row would show
    sum(real(gap * conj(gap))) / max(count - correction, 0)

- func: std(Tensor self, int[1]? dim=None, *, float? correction=None, bool keepdim=False) -> Tensor
  variants: function, method, out
  dtypes: floating, complex
  composite: return _std(self, dim, keepdim, 1.0 if correction is None else correction)
  test:
    domain:
      correction: one_of(None, 0.0, 0.5)
    reference: np.std(self, dim or None, ddof=1 if correction is None else correction, keepdims=keepdim)
  doc: |
    The standard deviation along `dim`, or of all elements.

    The sum of squares is divided by their number less `correction`, which is 1 by default.
    `unbiased=False` makes it 0.

- func: std.unbiased(Tensor self, bool unbiased) -> Tensor
  dtypes: floating, complex
  composite: return _std(self, None, False, float(unbiased))
  test:
    reference: np.std(self, ddof=int(unbiased))

- func: std.dim(Tensor self, int[1]? dim, bool unbiased, bool keepdim=False) -> Tensor
  variants: function, method, out
  dtypes: floating, complex
  composite: return _std(self, dim, keepdim, float(unbiased))
  test:
    reference: np.std(self, dim or None, ddof=int(unbiased), keepdims=keepdim)

- func: _std(Tensor self, int[1]? dim, bool keepdim, float correction) -> Tensor
  variants: function
  dtypes: floating, complex
  rowwise: |
    rough = self - mean(self)
    gap = rough - detach(mean(rough))
    top = detach(amax(max(abs(real(gap)), abs(imag(gap)))))
    unit = top if 0 < top < inf else 1  # which keeps the squares in range
    scaled = gap / unit
    variance = sum(real(scaled * conj(scaled))) / max(count - correction, 0)
    0 if variance == 0 else sqrt(variance) * unit  # a constant row has a zero gradient

- func: var_mean(Tensor self, int[1]? dim=None, *, float? correction=None,
    bool keepdim=False) -> (Tensor, Tensor)
  variants: function
  dtypes: floating, complex
  composite: return var(self, dim, correction=correction, keepdim=keepdim), mean(self, dim, keepdim)
  test:
    domain: &default_correction
      correction: one_of(None)
    reference: np.var(self, dim or None, ddof=1, keepdims=keepdim), np.mean(self, dim or None, keepdims=keepdim)
  doc: Both `var` and `mean`.

- func: var_mean.unbiased(Tensor self, bool unbiased) -> (Tensor, Tensor)
  variants: function
  dtypes: floating, complex
  composite: return var(self, unbiased), mean(self)
  test:
    reference: np.var(self, ddof=int(unbiased)), np.mean(self)

- func: var_mean.dim(Tensor self, int[1]? dim, bool unbiased, bool keepdim=False) -> (Tensor, Tensor)
  variants: function
  dtypes: floating, complex
  composite: return var(self, dim, unbiased, keepdim), mean(self, dim, keepdim)

- func: std_mean(Tensor self, int[1]? dim=None, *, float? correction=None,
    bool keepdim=False) -> (Tensor, Tensor)
  variants: function
  dtypes: floating, complex
  composite: return std(self, dim, correction=correction, keepdim=keepdim), mean(self, dim, keepdim)
  test:
    domain: *default_correction
    reference: np.std(self, dim or None, ddof=1, keepdims=keepdim), np.mean(self, dim or None, keepdims=keepdim)
  doc: Both `std` and `mean`.

- func: std_mean.unbiased(Tensor self, bool unbiased) -> (Tensor, Tensor)
  variants: function
  dtypes: floating, complex
  composite: return std(self, unbiased), mean(self)
  test:
    reference: np.std(self, ddof=int(unbiased)), np.mean(self)

- func: std_mean.dim(Tensor self, int[1]? dim, bool unbiased, bool keepdim=False) -> (Tensor, Tensor)
  variants: function
  dtypes: floating, complex
  composite: return std(self, dim, unbiased, keepdim), mean(self, dim, keepdim)

- func: cov(Tensor self, *, int correction=1, Tensor? fweights=None, Tensor? aweights=None) -> Tensor
  dtypes: integral, floating, complex
  checks: &observations
    - require: self.ndim <= 2
      message: expected at most 2 dimensions, not {self.ndim}
  composite: pyops._composites.statistics.cov
  test:
    samples:
      - random(3, 7)
      - random(2, 3), correction=0, fweights=pyops.tensor([1, 3, 2])
    reference: np.cov(self, ddof=correction, fweights=fweights)
  doc: |
    The covariance of each pair of rows. A column is one observation.

    `fweights` says how often each was made, and `aweights` how much it counts.

- func: corrcoef(Tensor self) -> Tensor
  dtypes: integral, floating, complex
  checks: *observations
  composite: pyops._composites.statistics.corrcoef
  test:
    samples:
      - random(3, 7)
    reference: np.corrcoef(self)
  doc: Pearson's correlation of each pair of rows.

# Matrix products

- func: _matmul(Tensor self, Tensor other) -> Tensor
  variants: function
  dtypes: integral, floating, complex
  native:
    source: kernels/matmul.c
    core: (n,k),(k,m)->(n,m)
    strided: true
    blas: true
  test:
    reference: self @ other

- func: mm(Tensor self, Tensor mat2) -> Tensor
  variants: function, method, out
  dtypes: integral, floating, complex
  checks:
    - require: self.ndim == mat2.ndim == 2
      message: expected two matrices, not {self.ndim} and {mat2.ndim} dimensions
  composite: return matmul(self, mat2)
  test:
    samples:
      - random(3, 4), random(4, 5)
      - random(3, 0), random(0, 2)
      - random(4, 4), random(4, 4)
  doc: The product of two matrices.

- func: matmul(Tensor self, Tensor other) -> Tensor
  variants: function, method, out
  operator: "@"
  dtypes: integral, floating, complex
  checks:
    - require: self.dtype is other.dtype
      message: the dtypes must be equal, not {self.dtype} and {other.dtype}
    - require: self.ndim and other.ndim and self.size(-1) == other.size(-min(2, other.ndim))
      message: shapes {self.shape} and {other.shape} cannot be multiplied
  composite: |
    if other.ndim == 1:
        return matmul(self, other.unsqueeze(1)).squeeze(-1)
    if self.ndim == 1:
        return _matmul(self.unsqueeze(0), other).squeeze(-2)
    if self.ndim > 2 and other.ndim == 2:  # one tall product beats many short ones
        return _matmul(self.flatten(0, -2), other).view(*self.shape[:-1], other.size(1))
    return _matmul(self, other)
  doc: |
    The matrix product over the last two dimensions. Those before them broadcast.

    A vector is a row on the left and a column on the right, and that dimension is then dropped.

# Views

- func: view(Tensor(a) self, int[] size) -> Tensor(a)
  variants: method
  dtypes: all
  view: |
    sizes = geometry.infer_shape(size, self.numel())
    strides = geometry.reshaped_strides(self, sizes)
    if strides is None:
        raise RuntimeError(f"strides {self.stride()} cannot give shape {sizes}; use reshape()")
  doc: The same elements in another shape, without a copy. One size may be -1.

- func: view.dtype(Tensor(a) self, ScalarType dtype) -> Tensor(a)
  variants: method
  dtypes: all
  view: |
    sizes, strides, offset = geometry.reinterpreted(self, dtype.itemsize)
    new_dtype = dtype
  doc: Given a dtype, reads the same bytes as that dtype, outside autograd.

- func: reshape(Tensor(a) self, int[] shape) -> Tensor(a)
  dtypes: all
  composite: |
    if not self.is_contiguous():
        sizes = geometry.infer_shape(shape, self.numel())
        self = self.contiguous() if geometry.reshaped_strides(self, sizes) is None else self
    return self.view(shape)
  doc: Like `view`, but copies the elements if their strides require it.

- func: flatten(Tensor(a) self, int start_dim=0, int end_dim=-1) -> Tensor(a)
  dtypes: all
  composite: |
    first, last = geometry.wrap_dim(start_dim, self.ndim), geometry.wrap_dim(end_dim, self.ndim)
    if first > last:
        raise RuntimeError(f"start_dim {start_dim} comes after end_dim {end_dim}")
    shape = self.shape
    return self.reshape(*shape[:first], shape[first : last + 1].numel(), *shape[last + 1 :])
  doc: Merges the dimensions from `start_dim` to `end_dim` into one, copying only if it must.

- func: unflatten(Tensor(a) self, int dim, int[] sizes) -> Tensor(a)
  checks:
    - require: len(sizes) > 0
      message: sizes must not be empty
  composite: |
    at = geometry.existing_dim(dim, self.ndim)
    parts = geometry.infer_shape(sizes, self.shape[at])
    return self.view((*self.shape[:at], *parts, *self.shape[at + 1 :]))
  test:
    samples:
      - random(2, 6), 1, (3, -1)
      - random(4, 3), -2, (2, 2)
    reference: |
      at = dim % self.ndim
      self.reshape(*self.shape[:at], *sizes, *self.shape[at + 1 :])
  doc: A view in which `dim` is split into dimensions of these sizes. One of them may be -1.

- func: ravel(Tensor(a) self) -> Tensor(a)
  composite: return self.contiguous().view(-1)
  test:
    reference: self.ravel()
  doc: The elements as one contiguous vector, which is a copy unless they already are one.

- func: view_as(Tensor(a) self, Tensor other) -> Tensor(a)
  variants: method
  composite: return self.view(other.shape)
  test:
    samples:
      - random(6), random(2, 3)
    reference: self.reshape(other.shape)
  doc: The same as `view(other.shape)`.

- func: reshape_as(Tensor(a) self, Tensor other) -> Tensor(a)
  variants: method
  composite: return self.reshape(other.shape)
  test:
    samples:
      - random(3, 2), random(2, 3)
    reference: self.reshape(other.shape)
  doc: The same as `reshape(other.shape)`.

- func: transpose(Tensor(a) self, int dim0, int dim1) -> Tensor(a)
  aliases: swapdims
  variants: function, method, inplace
  dtypes: all
  view: |
    i, j = geometry.wrap_dim(dim0, self.ndim), geometry.wrap_dim(dim1, self.ndim)
    if i != j:
        sizes[i], sizes[j], strides[i], strides[j] = sizes[j], sizes[i], strides[j], strides[i]
  doc: A view with two dimensions exchanged.

- func: swapaxes(Tensor(a) self, int axis0, int axis1) -> Tensor(a)
  variants: function, method, inplace
  dtypes: all
  composite: return self.transpose(axis0, axis1)
  doc: The same as `transpose`, under NumPy's names.

- func: t(Tensor(a) self) -> Tensor(a)
  variants: function, method, inplace
  dtypes: all
  checks:
    - require: self.ndim <= 2
      message: expected at most 2 dimensions, not {self.ndim}
  view: sizes, strides = sizes[::-1], strides[::-1]
  doc: The transpose of a matrix, as a view. A vector or a 0-dim tensor keeps its shape.

- func: T(Tensor(a) self) -> Tensor(a)
  variants: property
  dtypes: all
  view: sizes, strides = sizes[::-1], strides[::-1]
  doc: A view with the dimensions in reverse order.

- func: mT(Tensor(a) self) -> Tensor(a)
  variants: property
  checks:
    - require: self.ndim != 1
      message: a vector has no matrices to transpose
  composite: return self.transpose(-2, -1) if self.ndim else self
  test:
    reference: self.swapaxes(-2, -1) if self.ndim else self
  doc: A view with the last two dimensions exchanged.

- func: mH(Tensor(a) self) -> Tensor(a)
  variants: property
  checks:
    - require: self.ndim != 1
      message: a vector has no matrices to transpose
  composite: return self.mT.conj()
  test:
    reference: np.conj(self.swapaxes(-2, -1) if self.ndim else self)
  doc: The conjugate of `mT`.

- func: movedim(Tensor(a) self, int[1] source, int[1] destination) -> Tensor(a)
  aliases: moveaxis
  checks:
    - require: len(source) == len(destination)
      message: source {source} and destination {destination} must be equally long
  composite: |
    moved, places = (geometry.wrap_dims(dims, self.ndim) for dims in (source, destination))
    order = [d for d in range(self.ndim) if d not in moved]
    for place, d in sorted(zip(places, moved)):
        order.insert(place, d)
    return self.permute(order[: self.ndim])
  test:
    samples:
      - random(2, 3, 4), (0,), (-1,)
      - random(2, 3, 4), (2, 0), (1, 2)
    reference: np.moveaxis(self, source, destination)
  doc: A view with the dimensions `source` at `destination`, and the others in their old order.

- func: permute(Tensor(a) self, int[] dims) -> Tensor(a)
  dtypes: all
  checks:
    - require: len(dims) == self.ndim
      message: "{dims} is not an order of {self.ndim} dimensions"
  view: |
    order = geometry.wrap_dims(dims, self.ndim)
    sizes, strides = [sizes[d] for d in order], [strides[d] for d in order]
  doc: A view whose dimension `i` is dimension `dims[i]` of `input`.

- func: expand(Tensor(a) self, int[] size) -> Tensor(a)
  variants: method
  dtypes: all
  view: sizes, strides = geometry.expanded(sizes, strides, size)
  doc: A view that repeats dimensions of size one, and may add more in front. -1 keeps a size.

- func: expand_as(Tensor(a) self, Tensor other) -> Tensor(a)
  variants: method
  composite: return self.expand(other.shape)
  test:
    samples:
      - random(3, 1), random(2, 3, 4)
    reference: np.broadcast_to(self, other.shape)
  doc: The same as `expand(other.shape)`.

- func: broadcast_to(Tensor(a) self, int[] size) -> Tensor(a)
  dtypes: all
  composite: return self.expand(size)
  doc: The same as `expand`, under NumPy's name.

- func: squeeze(Tensor(a) self, int[1]? dim=None) -> Tensor(a)
  variants: function, method, inplace
  dtypes: all
  view: |
    chosen = range(self.ndim) if dim is None else geometry.wrap_dims(dim, self.ndim)
    kept = [d for d in range(self.ndim) if sizes[d] != 1 or d not in chosen]
    sizes, strides = [sizes[d] for d in kept], [strides[d] for d in kept]
  doc: A view without the dimensions of size one among `dim`, or without any.

- func: unsqueeze(Tensor(a) self, int dim) -> Tensor(a)
  variants: function, method, inplace
  dtypes: all
  view: |
    at = geometry.wrap_dim(dim, self.ndim + 1)
    strides.insert(at, sizes[at] * strides[at] if at < self.ndim else 1)
    sizes.insert(at, 1)
  doc: A view with a new dimension of size one at `dim`.

- func: select(Tensor(a) self, int dim, int index) -> Tensor(a)
  dtypes: all
  view: |
    at = geometry.existing_dim(dim, self.ndim)
    offset += geometry.wrap_index(index, at, sizes.pop(at)) * strides.pop(at)
  doc: The view at one `index` along `dim`, without that dimension.

- func: slice(Tensor(a) self, int dim=0, int? start=None, int? end=None, int step=1) -> Tensor(a)
  variants: function
  dtypes: all
  view: |
    at = geometry.existing_dim(dim, self.ndim)
    picked = range(sizes[at])[start:end:step]
    offset += picked.start * strides[at]
    sizes[at] = len(picked)
    strides[at] *= step if abs(step) < 2**31 or len(picked) > 1 else 1
  test: &nonzero_step
    domain:
      step: one_of(1, 2, -1, -2)
  doc: The view of `start:end:step` along `dim`. The step may be negative.

- func: narrow(Tensor(a) self, int dim, int|Tensor start, int length) -> Tensor(a)
  arg_dtypes:
    start: integral
  checks:
    - require: not pyops.is_tensor(start) or start.ndim == 0
      message: start must be one integer, not of shape {start.shape}
    - require: self.ndim > 0
      message: a 0-dim tensor has no dimension to narrow
  composite: |
    size, start = self.shape[geometry.wrap_dim(dim, self.ndim)], int(start)
    first = start + size * (start < 0)
    if not 0 <= first <= size:
        raise geometry.BadIndexError(f"start {start} is out of range for size {size}")
    if not 0 <= length <= size - first:
        raise RuntimeError(f"{length} elements from {start} do not fit in size {size}")
    return pyops.slice(self, dim, first, first + length)
  test:
    samples:
      - random(3, 5), 1, 1, 3
      - random(4, 2), -2, -3, 2
    reference: self.take(range(start, start + length), dim)
  doc: The view of `length` elements from `start` along `dim`.

- func: diagonal(Tensor(a) self, int offset=0, int dim1=0, int dim2=1) -> Tensor(a)
  composite: return _diagonal(self, offset, dim1, dim2)
  test:
    samples: &diagonals
      - random(3, 4)
      - random(3, 4, 2), -1, 1, 0
      - random(2, 3, 5), 2, -2, -1
      - random(2, 3), 7
    reference: np.diagonal(self, offset, dim1, dim2)
  doc: |
    A view of the diagonal of `dim1` and `dim2`, as the last dimension.

    A positive `offset` is above the main diagonal.

- func: _diagonal(Tensor(a) self, int shift=0, int dim1=0, int dim2=1) -> Tensor(a)
  view: |
    i, j = geometry.wrap_dims((dim1, dim2), self.ndim)
    row, column = max(-shift, 0), max(shift, 0)
    length = max(0, min(sizes[i] - row, sizes[j] - column))
    offset += (row * strides[i] + column * strides[j]) * (length > 0)
    kept = [d for d in range(self.ndim) if d not in (i, j)]
    sizes = [*(sizes[d] for d in kept), length]
    strides = [*(strides[d] for d in kept), strides[i] + strides[j]]
  test:
    samples: *diagonals

- func: unfold(Tensor(a) self, int dimension, int size, int step) -> Tensor(a)
  variants: method
  checks:
    - require: step > 0
      message: step must be positive, not {step}
  view: |
    at = geometry.wrap_dim(dimension, self.ndim)
    length, stride = (sizes[at], strides[at]) if sizes else (1, 1)
    if not 0 <= size <= length:
        raise RuntimeError(f"a window of size {size} does not fit in {length} elements")
    if sizes:
        sizes[at], strides[at] = (length - size) // step + 1, stride * min(step, length + 1)
    sizes, strides = [*sizes, size], [*strides, stride]
  test:
    samples:
      - random(7), 0, 3, 2
      - random(5, 3), -2, 2, 1
    reference: |
      windows = np.lib.stride_tricks.sliding_window_view(self, size, dimension)
      windows.take(range(0, self.shape[dimension] - size + 1, step), dimension % self.ndim)
  doc: A view of windows of `size` elements, `step` apart. Each lies along a new last dimension.

- func: view_as_real(Tensor(a) self) -> Tensor(a)
  variants: function
  dtypes: complex
  view: |
    sizes, strides, offset = [*sizes, 2], [*(2 * step for step in strides), 1], 2 * offset
    new_dtype = self.dtype.to_real()
  test:
    reference: np.stack((self.real, self.imag), -1)
  doc: A view with the real and imaginary parts along a new last dimension.

- func: view_as_complex(Tensor(a) self) -> Tensor(a)
  variants: function
  dtypes: float32, float64
  checks:
    - require: self.shape[-1:] == (2,)
      message: the last dimension must have size 2, and the shape is {self.shape}
  view: |
    steps = [step * (size > 1) for size, step in zip(sizes, strides)]
    if self.numel() and (steps[-1] != 1 or any(step % 2 for step in (*steps[:-1], offset))):
        raise RuntimeError("the last stride must be 1, and the other strides and the offset even")
    sizes, strides, offset = sizes[:-1], [step // 2 for step in strides[:-1]], offset // 2
    new_dtype = self.dtype._complex
  test:
    samples:
      - random(3, 2)
      - random(2)
    reference: self[..., 0] + 1j * self[..., 1]
    skip:
      layouts: the two parts of a number must be neighbours in memory
  doc: A view that reads pairs along the last dimension as complex numbers.

- func: atleast_1d(Tensor(a)[] tensors) -> Tensor(a)|Tensor(a)[]
  composite: return _atleast(tensors, 1)
  test:
    samples: &ranks
      - "[random()]"
      - "[random(3), random(2, 3), random(1, 2, 3, 2), random()]"
    reference: np.atleast_1d(*tensors)
  doc: Views with at least one dimension. One tensor gives one, and several give a tuple.

- func: atleast_2d(Tensor(a)[] tensors) -> Tensor(a)|Tensor(a)[]
  composite: return _atleast(tensors, 2)
  test:
    samples: *ranks
    reference: np.atleast_2d(*tensors)
  doc: Views with at least two dimensions. A vector becomes a row.

- func: atleast_3d(Tensor(a)[] tensors) -> Tensor(a)|Tensor(a)[]
  composite: return _atleast(tensors, 3)
  test:
    samples: *ranks
    reference: np.atleast_3d(*tensors)
  doc: Views with at least three dimensions. Shape `(n,)` becomes `(1, n, 1)`, and `(m, n)` `(m, n, 1)`.

- func: _atleast(Tensor(a)[] tensors, int ndim) -> Tensor(a)|Tensor(a)[]
  composite: |
    views = []
    for tensor in tensors:
        while tensor.ndim < ndim:
            tensor = tensor.unsqueeze(0 if tensor.ndim < 2 else -1)
        views.append(tensor)
    return views[0] if len(views) == 1 else tuple(views)
  test:
    samples:
      - "[random(2), random()], 2"

- func: broadcast_tensors(Tensor(a)[] tensors) -> Tensor(a)[]
  composite: |
    shape = geometry.broadcast(*(tensor.shape for tensor in tensors))
    return tuple(tensor.expand(shape) for tensor in tensors)
  test:
    samples:
      - "[random(3, 1), random(4), random()]"
    reference: np.broadcast_arrays(*tensors)
  doc: Views of the tensors, all expanded to their common shape.

- func: meshgrid(Tensor(a)[] tensors, *, str? indexing=None) -> Tensor(a)[]
  checks:
    - require: indexing in (None, "ij", "xy")
      message: indexing must be 'ij' or 'xy', not {indexing!r}
    - require: len({tensor.dtype for tensor in tensors}) == 1
      message: expected one or more tensors, all of one dtype
    - require: all(tensor.ndim <= 1 for tensor in tensors)
      message: expected vectors or 0-dim tensors
  composite: |
    dims = list(range(len(tensors)))
    if indexing == "xy":
        dims[:2] = dims[1::-1]
    ones = [1] * len(dims)
    return broadcast_tensors([t.view(geometry.replaced(ones, d, t.numel())) for t, d in zip(tensors, dims)])
  test:
    samples:
      - "[random(3), random(4), random(2)]"
      - tensors=[random(3), random(4), random(2)], indexing="xy"
    reference: np.meshgrid(*tensors, indexing=indexing or "ij")
  doc: |
    Views that repeat each vector along the dimensions of the others.

    `indexing="xy"` exchanges the first two dimensions.

- func: as_strided(Tensor(a) self, int[] size, int[] stride, int? storage_offset=None) -> Tensor(a)
  variants: function, method, inplace
  dtypes: all
  composite: pyops._composites.strides.as_strided
  doc: A view of the storage with any sizes, strides and offset that stay within it.
  test:
    samples:
      - random(3, 4), (2, 3), (4, 1), 1
      - random(7), (3, 3), (2, 1)
    skip: &addresses_memory
      layouts: it addresses the storage, whatever the input's own strides

- func: _restride(Tensor(a) self, int[] size, int[] stride, int start, ScalarType dtype) -> Tensor(a)
  view: sizes, strides, offset, new_dtype = size, stride, start, dtype
  test:
    samples:
      - random(3, 4), (2, 3), (1, 2), 1, dtype
    skip: *addresses_memory

- func: _restride_backward(Tensor grad, Tensor view, Tensor base) -> Tensor
  composite: pyops.autograd._views.view_gradient
  test:
    skip:
      layouts: the layouts of `view` and `base` are all that it reads of them

- func: _unstride(Tensor self, int[] stride, int offset, int length) -> Tensor
  variants: function
  dtypes: floating, complex
  native:
    source: kernels/unstride.c
    shape: (length,)
  test:
    samples:
      - random(3, 4), (2, 1), 1, 10
      - random(300, 300), (1, 1), 0, 599
    reference: |
      sums = np.zeros(length, self.dtype)
      np.add.at(sums, offset + np.tensordot(stride, np.indices(self.shape), 1), self)
      sums

- func: _whole(Tensor(a) self) -> Tensor(a)
  view: pass

- func: detach(Tensor(a) self) -> Tensor(a)
  variants: function, method, inplace
  dtypes: all
  view: pass
  doc: The same memory, without the history. Autograd still notices writes to it.

# Splitting into views

- func: split_with_sizes(Tensor(a) self, int[] split_sizes, int dim=0) -> Tensor(a)[]
  checks:
    - &has_dimensions
      require: self.ndim > 0
      message: a 0-dim tensor has no dimension to split
    - require: min(split_sizes, default=0) >= 0 and sum(split_sizes) == self.size(dim)
      message: dimension {dim} of {self.shape} cannot be split into sizes {split_sizes}
  composite: |
    parts, start = [], 0
    for size in split_sizes:
        parts.append(pyops.slice(self, dim, start, start + size))
        start += size
    return tuple(parts)
  test:
    samples:
      - random(2, 6), (1, 0, 5), -1
    reference: tuple(np.split(self, np.cumsum(split_sizes)[:-1], dim))
  doc: Consecutive views of these sizes along `dim`, which must add up to its size.

- func: split(Tensor(a) self, int|int[] split_size_or_sections, int dim=0) -> Tensor(a)[]
  checks:
    - *has_dimensions
  composite: |
    if not isinstance(split_size_or_sections, int):
        return split_with_sizes(self, split_size_or_sections, dim)
    size, length = split_size_or_sections, self.size(dim)
    if size < min(length, 1):
        raise RuntimeError(f"{length} elements cannot be split into parts of size {size}")
    return tuple(pyops.slice(self, dim, at, at + size) for at in range(0, length or 1, size or 1))
  test:
    samples:
      - random(7, 2), 3
      - random(2, 4), 2, -1
    reference: |
      size = split_size_or_sections
      tuple(np.split(self, range(size, self.shape[dim], size), dim))
  doc: |
    Consecutive views along `dim`, of one size or of a list of sizes. The last may be shorter.

    >>> pyops.arange(5).split(2)
    (tensor([0, 1]), tensor([2, 3]), tensor([4]))

- func: chunk(Tensor(a) self, int chunks, int dim=0) -> Tensor(a)[]
  checks:
    - *has_dimensions
    - require: chunks > 0
      message: chunks must be positive, not {chunks}
  composite: |
    length = self.size(dim)
    return split(self, -(-length // chunks) if length else [0] * chunks, dim)
  test:
    samples:
      - random(7, 2), 3
      - random(2, 6), 4, 1
    reference: |
      size = math.ceil(self.shape[dim] / chunks)
      tuple(np.split(self, range(size, self.shape[dim], size), dim))
  doc: At most `chunks` views of one size along `dim`. The last may be shorter.

- func: tensor_split(Tensor(a) self, int|int[]|Tensor indices_or_sections, int dim=0) -> Tensor(a)[]
  checks:
    - *has_dimensions
  composite: pyops._composites.joining.tensor_split
  test:
    samples:
      - random(7, 2), 3
      - random(2, 6), (1, 4, 3, 9), 1
    reference: tuple(np.array_split(self, indices_or_sections, dim))
  doc: Views along `dim`, either so many whose sizes differ by at most one, or those between indices.

- func: unbind(Tensor(a) self, int dim=0) -> Tensor(a)[]
  composite: return tuple(select(self, dim, index) for index in range(self.size(dim)))
  test:
    reference: tuple(np.moveaxis(self, dim, 0))
  doc: The view at each index along `dim`.

# Joining and rearranging

- func: cat(Tensor[] tensors, int dim=0) -> Tensor
  variants: function, out
  aliases: concat, concatenate
  checks:
    - require: len(tensors) > 0
      message: expected at least one tensor
      error: ValueError
  composite: pyops._composites.joining.cat
  test:
    samples:
      - "[random(2, 3), random(1, 3), random(0, 3)]"
      - "[random(2, 3), random(2, 1)], -1"
      - "[random(300, 200), random(300, 77)], 1"
    reference: np.concatenate(tensors, dim)
  doc: |
    Joins tensors along `dim`, in their promoted dtype. One of shape `(0,)` is skipped.

    >>> pyops.cat([pyops.zeros(2), pyops.ones(1)])
    tensor([0., 0., 1.])

- func: _cat_backward(Tensor grad, Tensor[] tensors, int dim) -> Tensor[]
  composite: |
    sizes = [t.size(dim) if t.ndim == grad.ndim else 0 for t in tensors]
    parts = split_with_sizes(grad, sizes, dim if grad.shape != (0,) else 0)
    return tuple(part if t.ndim == grad.ndim else part.reshape(0) for t, part in zip(tensors, parts))
  test:
    samples:
      - random(2, 3), [random(2, 2), random(0), random(2, 1)], 1

- func: stack(Tensor[] tensors, int dim=0) -> Tensor
  variants: function, out
  checks:
    - &has_tensors
      require: len(tensors) > 0
      message: expected at least one tensor
  composite: |
    if others := [tensor.shape for tensor in tensors if tensor.shape != tensors[0].shape]:
        raise RuntimeError(f"shapes {list(tensors[0].shape)} and {list(others[0])} are not equal")
    return cat([tensor.unsqueeze(dim) for tensor in tensors], dim)
  test:
    samples:
      - "[random(2, 3), random(2, 3)], -1"
      - "[random(), random(), random()]"
    reference: np.stack(tensors, dim)
  doc: Joins tensors of one shape along a new dimension.

- func: hstack(Tensor[] tensors) -> Tensor
  variants: function, out
  checks:
    - *has_tensors
  composite: return cat([atleast_1d(tensor) for tensor in tensors], int(tensors[0].ndim > 1))
  test:
    samples: &stackable
      - "[random(3), random(3)]"
      - "[random(2, 3), random(2, 3), random(2, 3)]"
      - "[random(), random()]"
    reference: np.hstack(tensors)
  doc: Joins vectors end to end, and anything larger along dimension 1.

- func: vstack(Tensor[] tensors) -> Tensor
  variants: function, out
  aliases: row_stack
  checks:
    - *has_tensors
  composite: return cat([atleast_2d(tensor) for tensor in tensors])
  test:
    samples: *stackable
    reference: np.vstack(tensors)
  doc: Joins along dimension 0, after `atleast_2d`.

- func: dstack(Tensor[] tensors) -> Tensor
  variants: function, out
  checks:
    - *has_tensors
  composite: return cat([atleast_3d(tensor) for tensor in tensors], 2)
  test:
    samples: *stackable
    reference: np.dstack(tensors)
  doc: Joins along dimension 2, after `atleast_3d`.

- func: column_stack(Tensor[] tensors) -> Tensor
  variants: function, out
  checks:
    - *has_tensors
  composite: return cat([t if t.ndim > 1 else t.view(t.numel(), 1) for t in tensors], 1)
  test:
    samples: *stackable
    reference: np.column_stack(tensors)
  doc: Joins along dimension 1, taking each vector as a column.

- func: block_diag(Tensor[] tensors) -> Tensor
  checks:
    - require: all(tensor.ndim <= 2 for tensor in tensors)
      message: a block has at most 2 dimensions
  composite: pyops._composites.joining.block_diag
  test:
    samples:
      - "[random(2, 3), random(2), random(), random(0, 2), random(3, 1)]"
    reference: scipy.linalg.block_diag(*tensors)
  doc: A matrix with these blocks along its diagonal, and zeros elsewhere. A vector is one row.

- func: repeat(Tensor self, int[] repeats) -> Tensor
  variants: method
  checks:
    - require: len(repeats) >= self.ndim and min(repeats, default=0) >= 0
      message: shape {self.shape} needs a count of 0 or more for each dimension, not {repeats}
  composite: |
    sizes = (1,) * (len(repeats) - self.ndim) + self.shape
    pairs = [(1, size) for size in sizes], zip(repeats, sizes)
    before, after = ([size for pair in side for size in pair] for side in pairs)
    copies = self.view(before).expand(after).clone(memory_format=pyops.contiguous_format)
    return copies.view([count * size for count, size in zip(repeats, sizes)])
  test:
    samples:
      - random(2, 3), (2, 1, 3)
      - random(3), (0,)
    reference: np.tile(self, repeats)
  doc: Copies of the whole tensor, so many along each dimension. More counts add dimensions in front.

- func: tile(Tensor self, int[] dims) -> Tensor
  composite: return self.repeat((1,) * (self.ndim - len(dims)) + tuple(dims))
  test:
    samples:
      - random(2, 3), (2,)
      - random(3), (2, 2)
    reference: np.tile(self, dims)
  doc: Like `repeat`, but too few counts are padded with ones in front.

- func: flip(Tensor self, int[] dims) -> Tensor
  composite: |
    for dim in geometry.wrap_dims(dims, self.ndim)[: self.ndim]:
        self = pyops.slice(self, dim, step=-1)
    return self.clone()
  test:
    samples:
      - random(2, 3, 4), (0, -1)
      - random(3), ()
    reference: np.flip(self, dims)
  doc: A copy with the order reversed along `dims`. A slice with a negative step does so as a view.

- func: roll(Tensor self, int[1] shifts, int[1] dims=[]) -> Tensor
  checks:
    - require: len(shifts) == (len(dims) or 1)
      message: shifts {shifts} and dims {dims} must be equally long
  composite: |
    if not dims:
        return roll(self.reshape(-1), shifts, 0).view(self.shape)
    for shift, dim in zip(shifts, dims):
        cut = -shift % (self.size(dim) or 1)
        self = cat((pyops.slice(self, dim, cut), pyops.slice(self, dim, 0, cut)), dim)
    return self
  test:
    samples:
      - random(3, 4), (5,)
      - random(3, 4), (1, -6), (0, -1)
    reference: np.roll(self, shifts, dims or None)
  doc: Shifts elements along `dims`, or in row-major order. Those that leave one end enter the other.

- func: rot90(Tensor self, int k=1, int[] dims=[0, 1]) -> Tensor
  checks:
    - require: len(dims) == 2 <= self.ndim and all(-self.ndim <= d < self.ndim for d in dims)
      message: "{dims} are not two dimensions of shape {self.shape}"
  composite: |
    first, second = geometry.wrap_dims(dims, self.ndim)
    turned = flip(self, ((), (second,), (first, second), (first,))[k % 4])
    return turned.transpose(first, second) if k % 2 else turned
  test:
    samples:
      - random(2, 3)
      - random(2, 3, 4), -1, (2, 0)
      - random(2, 3), 6
    reference: np.rot90(self, k, dims)
  doc: Turns `k` times by a right angle, from the first of `dims` towards the second.

- func: tril(Tensor self, int diagonal=0) -> Tensor
  variants: function, method, inplace, out
  checks:
    - &has_matrices
      require: self.ndim >= 2
      message: expected at least 2 dimensions, not {self.ndim}
  composite: return where(_offsets_of(self) <= diagonal, self, False)
  test:
    reference: np.tril(self, diagonal)
  doc: Zeroes what is above a diagonal of the last two dimensions. 1 is the one above the main.

- func: triu(Tensor self, int diagonal=0) -> Tensor
  variants: function, method, inplace, out
  checks:
    - *has_matrices
  composite: return where(_offsets_of(self) >= diagonal, self, False)
  test:
    reference: np.triu(self, diagonal)
  doc: Zeroes what is below a diagonal of the last two dimensions. 1 is the one above the main.

# Column less row, as a view of one vector.
- func: _offsets_of(Tensor self) -> Tensor
  checks:
    - *has_matrices
  composite: |
    rows, columns = self.shape[-2:]
    return arange(-rows, columns, device=self.device).as_strided((rows, columns), (-1, 1), rows)

- func: diag(Tensor self, int diagonal=0) -> Tensor
  variants: function, method, out
  checks:
    - require: self.ndim in (1, 2)
      message: expected a vector or a matrix, not {self.ndim} dimensions
  composite: return diag_embed(self, diagonal) if self.ndim == 1 else self.diagonal(diagonal).clone()
  test:
    reference: np.diag(self, diagonal)
  doc: The matrix with a vector on a diagonal, or a copy of that diagonal of a matrix.

- func: diag_embed(Tensor self, int offset=0, int dim1=-2, int dim2=-1) -> Tensor
  composite: |
    *shape, length = self.shape or (self.size(0),)
    for dim in sorted(geometry.wrap_dims((dim1, dim2), self.ndim + 1)):
        shape.insert(dim, length + abs(offset))
    result = zeros(shape, dtype=self.dtype, device=self.device)
    result.diagonal(offset, dim1, dim2).copy_(self)
    return result
  test:
    samples:
      - random(2, 3)
      - random(2, 3), -1, 2, 0
    reference: |
      matrices = np.apply_along_axis(np.diag, -1, self, offset)
      np.moveaxis(matrices, (-2, -1), (dim1, dim2))
  doc: Matrices over `dim1` and `dim2`, which have the last dimension of `input` on a diagonal.

- func: sum_to_size(Tensor(a) self, int[] size) -> Tensor(a)
  variants: method
  checks:
    - require: len(size) <= self.ndim and all(a in (1, b) for a, b in zip(size[::-1], self.shape[::-1]))
      message: "{size} cannot be broadcast to shape {self.shape}"
  composite: |
    added = self.ndim - len(size)
    dims = [d for d in range(self.ndim) if d < added or size[d - added] != self.size(d)]
    return self.sum(dims, True).view(size) if dims or not size else self
  test:
    samples:
      - random(2, 3, 4), (3, 1)
    reference: self.sum((0, 2)).reshape(size)
  doc: Adds up the dimensions along which `size` would have been broadcast to the tensor's shape.

- func: resize_(Tensor(a!) self, int[] size, *, MemoryFormat? memory_format=None) -> Tensor(a!)
  variants: method
  composite: pyops._composites.strides.resize_
  test:
    samples:
      - random(2, 3), (2, 2)
    reference: self.ravel()[:4].reshape(size)
    skip:
      <<: *addresses_memory
      gradient: it refuses a tensor that requires grad
  doc: |
    Makes the tensor dense in this shape, starting at its first element's place in the storage.

    If that is too short, the tensor moves to a longer copy, whose new elements are not initialised.

# Indexing. csrc/kernels/index/addressing.h explains `dim`, `span` and `wraps`.

- func: _gather(Tensor self, Tensor index, int dim, int span, bool wraps) -> Tensor
  variants: function
  dtypes: all
  arg_dtypes: &indices
    index: int32, int64
  raw_halves: true
  native:
    source: kernels/index/gather.c
    shape: geometry.addressed(self._sizes, index._sizes, dim, span)
    strided: true
  test:
    domain: &three_places
      index: range(3)
    samples:
      - random(4, 3, 5), random(2, 6), 1, 1, False
      - random(4, 3), random(3, 7), 1, -1, False
      - random(2, 2, 5), random(7), 0, 2, False
      - random(3, 300), random(300), 0, 1, False
    reference: |
      merged = self.reshape(*self.shape[:dim], -1, *self.shape[dim + abs(span) :])
      merged.take(index, dim) if span > 0 else np.take_along_axis(self[:3], index, dim)

- func: _scatter(Tensor self, Tensor values, Tensor index, int dim, int span, bool wraps) -> Tensor
  variants: function, inplace
  dtypes: all
  arg_dtypes: *indices
  updates: true
  raw_halves: true
  native:
    source: kernels/index/scatter.c
    shape: self.shape
    strided: true
  test:
    domain: *three_places
    samples: &scattered_rows
      - random(3, 5), random(4, 5), random(4), 0, 1, False
      - random(3, 5), random(5), random(2), 0, 1, False
      - random(3, 30_000), random(3, 30_000), random(3), 0, 1, False
    reference: |
      result = self.copy()
      result[index] = values
      result

- func: _scatter_add(Tensor self, Tensor values, Tensor index, int dim, int span,
    bool wraps) -> Tensor
  variants: function, inplace
  dtypes: all
  arg_dtypes: *indices
  updates: true
  native:
    source: kernels/index/scatter_add.c
    shape: self.shape
    strided: true
  test:
    domain: *three_places
    samples: *scattered_rows
    reference: |
      result = self.copy()
      np.add.at(result, index, np.broadcast_to(values, result[index].shape))
      result

- func: _scatter_reduce(Tensor self, Tensor values, Tensor index, int dim, int span, bool wraps,
    str reduce, bool include_self) -> Tensor
  variants: function, inplace
  dtypes: all
  arg_dtypes: *indices
  updates: true
  native:
    source: kernels/index/scatter_reduce.c
    shape: self.shape
    strided: true
  test:
    domain: *three_places
    samples:
      - random(4, 5), random(4, 5), random(4), 0, 1, False, "prod", True
      - random(4, 5), random(4, 5), random(4), 0, 1, False, "prod", False
      - random(4, 20_000), random(4, 20_000), random(4), 0, 1, False, "sum", False
    reference: |
      result, combine = self.copy(), {"sum": np.add, "prod": np.multiply}[reduce]
      if not include_self:
          result[index] = combine.identity
      combine.at(result, index, values)
      result

- func: _scatter_reduce_backward(Tensor grad, Tensor self, Tensor values, Tensor index, int dim,
    int span, bool wraps, str reduce, bool include_self) -> (Tensor, Tensor)
  dtypes: floating, complex
  arg_dtypes: *indices
  composite: pyops._composites.scattering.reduction_gradients
  test:
    domain: *three_places
    samples:
      - random(4), random(4), random(5), random(5), 0, 1, False, "sum", False

- func: _last_writes(int[] size, Tensor index, int dim, int span, bool wraps) -> Tensor
  arg_dtypes: *indices
  composite: pyops._composites.scattering.last_writes
  test:
    domain: *three_places
    samples:
      - (3,), random(7), 0, 1, False
    reference: np.array([entry not in index[i + 1 :] for i, entry in enumerate(index)])

# A step towards a row-major position. It gives -1 once an index is out of range.
- func: _ravel_step(Tensor|Scalar outer, Tensor index, int size) -> Tensor
  variants: function
  dtypes: int64
  pointwise: |
    place = index + size if index < 0 else index
    outer * size + place if outer >= 0 and 0 <= place < size else -1

- func: _positions(Tensor self, int length) -> Tensor
  variants: function
  dtypes: bool
  result_dtype: int64
  native:
    source: kernels/index/positions.c
    shape: (length, self.ndim)
  test:
    samples:
      - pyops.arange(12).view(3, 4) % 3 == 0, 4
      - pyops.arange(100_000) % 2 == 0, 50_000
    reference: np.argwhere(self)

- func: _as_elements_of(Tensor|Scalar value, Tensor model) -> Tensor
  composite: |
    if pyops.is_tensor(value):
        return value.to(model.dtype)
    return full((), value, dtype=model.dtype, device=model.device)

- func: __getitem__(Tensor(a) self, Any index) -> Tensor(a)
  variants: method
  composite: pyops._composites.indexing.getitem
  doc: |
    The view that integers, slices, `None` and `...` select, or a copy of what tensors or lists of
    integers or bools pick.
  test:
    samples:
      - random(3, 4, 5), (1, ..., slice(None, None, -2))
      - random(3, 4), (None, slice(1, 3))
      - random(3, 4, 5), ([[0], [-1]], slice(1, 3), [4, 4, 0])
      - random(3, 4), (..., [True, False, True, True])
    reference: self[index]

- func: __setitem__(Tensor(a!) self, Any index, Any value) -> ()
  variants: method
  composite: pyops._composites.indexing.setitem
  doc: Copies a tensor or a number to the elements that `index` selects or picks.
  test:
    samples:
      - random(3, 4), (..., slice(1, 3)), random(2)
      - random(3, 4), -1, 1
      - random(3, 2, 4), ([2, 0], ..., [1, -1]), random(2)
    reference: |
      self[index] = value
      self

- func: gather(Tensor self, int dim, Tensor index, *, bool sparse_grad=False) -> Tensor
  variants: function, method, out
  casts_out: false
  arg_dtypes: *indices
  checks:
    - require: not sparse_grad
      message: there are no sparse tensors, so sparse_grad must be False
  composite: pyops._composites.scattering.gather
  test:
    domain: *three_places
    samples:
      - random(3, 4), 0, random(5, 4)
      - random(2, 3), -1, random(2, 2)
    reference: np.take_along_axis(self, index, dim)
  doc: |
    For each entry of `index`, the element at its place, but at that entry along `dim`.

    >>> pyops.tensor([[1, 2], [3, 4]]).gather(1, pyops.tensor([[1], [0]]))
    tensor([[2],
            [3]])

- func: take_along_dim(Tensor self, Tensor indices, int? dim=None) -> Tensor
  variants: function, method, out
  arg_dtypes:
    indices: int32, int64
  checks:
    - require: dim is None or self.ndim == indices.ndim
      message: shapes {self.shape} and {indices.shape} must have equally many dimensions
  composite: |
    if dim is None or not self.ndim:
        return take(self, indices.reshape(-1) if dim is None else indices)
    at = geometry.wrap_dim(dim, self.ndim)
    shape = geometry.broadcast(*(geometry.replaced(t.shape, at, 1) for t in (self, indices)))
    self, indices = (t.expand(geometry.replaced(shape, at, -1)) for t in (self, indices))
    return _gather(self, indices, at, -1, True)
  test:
    domain:
      indices: range(-3, 3)
    samples:
      - random(3, 4), random(5, 1), 0
      - random(2, 3), random(4)
    reference: np.take_along_axis(self, indices, dim)
  doc: Like `gather`, but the other dimensions broadcast, and an index may be negative.

- func: take(Tensor self, Tensor index) -> Tensor
  variants: function, method, out
  casts_out: false
  arg_dtypes: *indices
  composite: return _gather(self, index, 0, self.ndim, True)
  test:
    domain:
      index: range(-6, 6)
    samples:
      - random(2, 3), random(4, 2)
    reference: self.take(index)
  doc: The elements at these row-major positions, in the shape of `index`.

- func: index_select(Tensor self, int dim, Tensor index) -> Tensor
  variants: function, method, out
  casts_out: false
  arg_dtypes: *indices
  checks:
    - &is_vector
      require: index.ndim <= 1
      message: the index must be a vector, not of shape {index.shape}
      error: IndexError
    - require: self.ndim or index.numel() == 1
      message: a 0-dim tensor takes one index
  composite: |
    at = geometry.wrap_dim(dim, self.ndim)
    if not (self.ndim and index.ndim):
        index = index.view([1] if self.ndim else [])
    return _gather(self, index, at, min(self.ndim, 1), False)
  test:
    domain: *three_places
    samples:
      - random(2, 3, 4), 1, random(5)
    reference: self.take(index, dim)
  doc: The slices along `dim` that `index` lists.

- func: masked_select(Tensor self, Tensor mask) -> Tensor
  variants: function, method, out
  casts_out: false
  arg_dtypes: &mask
    mask: bool
  composite: |
    if self.shape != mask.shape:
        self, mask = broadcast_tensors((self, mask))
    return take(self, argwhere(mask.reshape(-1)).squeeze(1))
  test:
    samples:
      - random(3, 4), random(4)
      - random(3), random(2, 1)
    reference: np.extract(*np.broadcast_arrays(mask, self))
  doc: A vector of the elements at which `mask` is true. The two broadcast.

- func: masked_scatter(Tensor self, Tensor mask, Tensor source) -> Tensor
  variants: function, method
  arg_dtypes: *mask
  composite: |
    shape = geometry.broadcast(self.shape, mask.shape)
    result = self.expand(shape).clone(memory_format=pyops.contiguous_format)
    return result.masked_scatter_(mask, source)
  test: &masked_scatter
    samples:
      - random(3, 4), random(4), random(2, 7)
    reference: |
      result = self.copy()
      np.place(result, np.broadcast_to(mask, self.shape), source)
      result
  doc: Replaces the elements at which `mask` is true by the first ones of `source`, in order.

- func: masked_scatter_(Tensor(a!) self, Tensor mask, Tensor source) -> Tensor(a!)
  variants: method
  arg_dtypes: *mask
  checks:
    - require: source.dtype is self.dtype
      message: source must have dtype {self.dtype}, not {source.dtype}
  composite: |
    places = argwhere(mask.expand(self.shape).reshape(-1)).squeeze(1)
    if len(places) > source.numel():
        raise RuntimeError(f"the mask has {len(places)} places, and source {source.numel()} values")
    return _scatter_(self, source.reshape(-1)[: len(places)], places, 0, self.ndim, False)
  test: *masked_scatter
  doc: The in-place form of `masked_scatter`.

- func: scatter(Tensor self, int dim, Tensor index, Tensor src, *, str? reduce=None) -> Tensor
  variants: function, method, inplace, out
  arg_dtypes: *indices
  checks: &old_reductions
    - require: reduce in (None, "add", "multiply")
      message: reduce must be 'add' or 'multiply', not {reduce!r}
  updates: true
  composite: pyops._composites.scattering.scatter
  test:
    domain: *three_places
    samples:
      - random(3, 4), 0, random(2, 4), random(2, 4)
    reference: |
      result = self.copy()
      np.put_along_axis(result, index, src, dim)
      result
  notes:
    - &scatter_order |
      Values for one place arrive in their own order, at any thread count. An index that is out
      of range raises, and nothing is written.
  doc: |
    Writes a number, or the elements of `src`, to the places from which `gather` would read them.

    Of several for one place the last stays, and has the gradient. With `reduce`, all are added or
    multiplied into it.

- func: scatter.value(Tensor self, int dim, Tensor index, Scalar value, *, str? reduce=None) -> Tensor
  variants: function, method, inplace, out
  arg_dtypes: *indices
  checks: *old_reductions
  updates: true
  composite: pyops._composites.scattering.scatter
  test:
    domain: *three_places
    samples:
      - random(3, 4), 0, random(2, 4), 1
    reference: |
      result = self.copy()
      np.put_along_axis(result, index, value, dim)
      result

- func: scatter_add(Tensor self, int dim, Tensor index, Tensor src) -> Tensor
  variants: function, method, inplace, out
  arg_dtypes: *indices
  updates: true
  composite: return self.scatter_reduce_(dim, index, src, "sum")
  test:
    domain: *three_places
    samples:
      - random(3, 4), 0, random(5, 4), random(5, 4)
    reference: |
      result = self.copy()
      np.add.at(result, (index, np.arange(4)), src)
      result
  notes: [*scatter_order]
  doc: |
    Adds the elements of `src` to the places from which `gather` would read them.

    >>> pyops.zeros(2).scatter_add(0, pyops.tensor([1, 0, 1]), pyops.ones(3))
    tensor([1., 2.])

- func: scatter_reduce(Tensor self, int dim, Tensor index, Tensor src, str reduce, *,
    bool include_self=True) -> Tensor
  variants: function, method, inplace, out
  arg_dtypes: *indices
  checks:
    - require: reduce in ("sum", "prod", "mean", "amax", "amin")
      message: reduce must be 'sum', 'prod', 'mean', 'amax' or 'amin', not {reduce!r}
    - require: reduce[0] != "a" or not self.is_complex()
      message: complex numbers have no order, so they have no {reduce}
    - require: reduce != "mean" or self.dtype is not pyops.bool
      message: bools have no mean
  updates: true
  composite: pyops._composites.scattering.scatter_reduce
  test:
    domain: *three_places
    samples:
      - random(4), 0, random(7), random(7), "prod"
      - random(4), 0, random(7), random(7), "amax"
      - random(4), 0, random(7), random(7), "amin", include_self=False
      - random(4), 0, random(7), random(7), "mean", include_self=False
    reference: |
      groups = [np.append(self[i : i + include_self], src[index == i]) for i in range(4)]
      is_floored = reduce == "mean" and self.dtype.kind in "iu"
      combine = (lambda x: sum(x) // len(x)) if is_floored else getattr(np, reduce)
      np.array([combine(group) if len(group) else old for old, group in zip(self, groups)])
  notes: [*scatter_order]
  doc: |
    Like `scatter_add`, with `"sum"`, `"prod"`, `"mean"`, `"amax"` or `"amin"`.

    Without `include_self`, a place that receives something forgets its old element.

- func: _slices(Tensor self, int dim, Tensor index, Tensor source) -> (Tensor, int, int)
  arg_dtypes: *indices
  composite: pyops._composites.scattering.slices
  test:
    samples:
      - random(3, 4), 0, random(2), random(2, 4)

- func: index_add(Tensor self, int dim, Tensor index, Tensor source, *, Scalar alpha=1) -> Tensor
  variants: function, method, inplace, out
  arg_dtypes: *indices
  updates: true
  composite: |
    where = _slices(self, dim, index, source)
    scale = _as_elements_of(alpha, self) if self.dtype is pyops.bool else alpha
    return _scatter_add_(self, source if alpha == 1 else source * scale, *where, False)
  test:
    domain: *three_places
    samples:
      - random(2, 3), 1, random(5), random(2, 5)
    reference: |
      result = self.copy()
      np.add.at(result.T, index, source.T)
      result
  notes: [*scatter_order]
  doc: Adds the slices of `source` along `dim`, scaled by `alpha`, to those that `index` lists.

- func: index_copy(Tensor self, int dim, Tensor index, Tensor source) -> Tensor
  variants: function, method, inplace, out
  arg_dtypes: *indices
  updates: true
  composite: return _scatter_(self, source, *_slices(self, dim, index, source), False)
  test:
    domain: *three_places
    samples:
      - random(2, 3), 1, random(2), random(2, 2)
    reference: |
      result = self.copy()
      result[:, index] = source
      result
  doc: Replaces the slices along `dim` that `index` lists by those of `source`.

- func: index_fill(Tensor self, int dim, Tensor index, Tensor|Scalar value) -> Tensor
  variants: function, method, inplace
  arg_dtypes: *indices
  checks:
    - *is_vector
    - require: not pyops.is_tensor(value) or value.ndim == 0
      message: value must be a number or a 0-dim tensor, not of shape {value.shape}
  updates: true
  composite: |
    at = geometry.wrap_dim(dim, self.ndim)
    return _scatter_(self, _as_elements_of(value, self), index, at, min(self.ndim, 1), True)
  test:
    domain:
      index: range(-3, 3)
    samples:
      - random(2, 3), 1, random(2), 1
      - random(2, 3), -1, random(4), random()
    reference: |
      result = self.copy()
      result[:, index] = value
      result
  doc: Sets the slices along `dim` that `index` lists to `value`.

- func: index_put(Tensor self, Tensor?[] indices, Tensor values, bool accumulate=False) -> Tensor
  variants: function, method, inplace
  checks:
    - require: values.dtype is self.dtype
      message: values must have dtype {self.dtype}, not {values.dtype}
  updates: true
  composite: pyops._composites.indexing.index_put
  test:
    samples:
      - random(3, 4), [pyops.tensor([0, 2, 0]), pyops.tensor([1, -1, 1])], random(3), True
    reference: |
      result = self.copy()
      np.add.at(result, tuple(indices), values)
      result
  notes: [*scatter_order]
  doc: Like `input[indices] = values`. With `accumulate` it adds, once for each repeated index.

- func: argwhere(Tensor self) -> Tensor
  checks:
    - require: not self.is_meta
      message: the result's shape depends on elements, which a meta tensor lacks
  composite: |
    mask = self.detach().bool()
    return _positions(mask, count_nonzero(mask).item())
  test:
    reference: np.argwhere(self)
  doc: The coordinates of each element that is not zero, one a row.

- func: nonzero(Tensor self, *, bool as_tuple=False) -> Tensor
  variants: function, method, out
  composite: return unbind(argwhere(atleast_1d(self)), 1) if as_tuple else argwhere(self)
  test:
    domain:
      as_tuple: one_of(False)
    reference: np.argwhere(self)
  doc: |
    The coordinates of each element that is not zero, one a row, or as a vector for each dimension.

    >>> pyops.tensor([0, 3, 5]).nonzero()
    tensor([[1],
            [2]])

- func: repeat_interleave(Tensor self, Tensor|int repeats, int? dim=None, *,
    int? output_size=None) -> Tensor
  arg_dtypes: &counts
    repeats: int32, int64
  composite: pyops._composites.counting.repeat_interleave
  test:
    domain: &few_times
      repeats: range(3)
    samples:
      - random(2, 3), 2
      - random(2, 3), random(3), -1
    reference: np.repeat(self, repeats, dim)
  doc: |
    Repeats each slice along `dim`, or each element, in its place: equally often, or by its own count.

    Given only counts, it repeats their indices.

- func: repeat_interleave.indices(Tensor repeats, *, int? output_size=None) -> Tensor
  variants: function
  arg_dtypes: *counts
  checks:
    - require: repeats.ndim == 1
      message: expected a vector of counts, not shape {repeats.shape}
  composite: pyops._composites.counting.repeated_indices
  test:
    domain: *few_times
    samples:
      - random(7)
    reference: np.repeat(np.arange(7), repeats)

# Order

- func: _argsort(Tensor self, bool descending) -> Tensor
  variants: function
  dtypes: &ordered bool, integral, floating
  result_dtype: int64
  native:
    source: kernels/order/argsort.c
    core: (n)->(n)
  test:
    reference: |
      backwards = self.shape[-1] - 1 - np.argsort(self[..., ::-1], kind="stable")[..., ::-1]
      backwards if descending else np.argsort(self, kind="stable")

- func: _select(Tensor self, Tensor ranks, bool descending) -> Tensor
  variants: function
  dtypes: *ordered
  arg_dtypes:
    ranks: int64
  result_dtype: int64
  native:
    source: kernels/order/select.c
    core: (n),(m)->(m)
  test:
    domain:
      ranks: range(self.shape[-1] // 5)
    samples:
      - random(3, 20), random(3, 4), False
      - random(2, 4000), random(2, 3), False
      - random(70_000), random(5), False
    reference: np.take_along_axis(np.argsort(self, kind="stable"), ranks, -1)

- func: _search(Tensor self, Tensor values, bool right) -> Tensor
  variants: function
  dtypes: *ordered
  result_dtype: int64
  native:
    source: kernels/order/search.c
    core: (n),(m)->(m)
  test:
    samples:
      - "[0, 0, 1, 1, 1], random(70_000), False"
      - "[0, 1], random(19), True"
    reference: np.searchsorted(self, values, "right" if right else "left")

- func: _count_numbers(Tensor self, int dim=-1, bool keepdim=True) -> Tensor
  variants: function
  reduction:
    identity: 0
    map: not isnan(self)
    combine: a + b

- func: sort(Tensor self, int dim=-1, bool descending=False, *,
    bool? stable=None) -> (Tensor values, Tensor indices)
  variants: function, method, out
  casts_out: false
  dtypes: *ordered
  composite: pyops._composites.ranking.sort
  test:
    domain: &ascending
      descending: one_of(False)
    reference: np.sort(self, dim), np.argsort(self, dim, kind="stable")
  notes:
    - &order |
      Equal elements keep their order, and NaN counts as greater than any number.
  doc: |
    The elements in order along `dim`, and where each came from.

    >>> pyops.tensor([3.0, 1.0, 2.0]).sort().indices
    tensor([1, 2, 0])

- func: argsort(Tensor self, int dim=-1, bool descending=False, *, bool? stable=None) -> Tensor
  variants: function, method, out
  dtypes: *ordered
  composite: pyops._composites.ranking.argsort
  test:
    domain: *ascending
    reference: np.argsort(self, dim, kind="stable") if self.ndim else 0
  notes: [*order]
  doc: The indices that `sort` gives.

- func: topk(Tensor self, int k, int dim=-1, bool largest=True,
    bool sorted=True) -> (Tensor values, Tensor indices)
  variants: function, method, out
  casts_out: false
  dtypes: *ordered
  composite: pyops._composites.ranking.topk
  test:
    samples:
      - random(3, 200), 4, -1, False
      - random(5, 3), 5, 0, False
    reference: |
      indices = np.argsort(self, dim, kind="stable").take(range(k), dim)
      np.take_along_axis(self, indices, dim), indices
  notes: [*order]
  doc: |
    The `k` greatest or least elements along `dim`, always in order, and their indices.

    >>> pyops.tensor([3, 9, 1, 7]).topk(2).values
    tensor([9, 7])

- func: kthvalue(Tensor self, int k, int dim=-1, bool keepdim=False) -> (Tensor values, Tensor indices)
  variants: function, method, out
  casts_out: false
  dtypes: *ordered
  composite: pyops._composites.ranking.kthvalue
  test:
    samples:
      - random(3, 50), 20
      - random(5, 3), 1, 0
    reference: np.sort(self, dim).take(k - 1, dim), np.argsort(self, dim, "stable").take(k - 1, dim)
  notes: [*order]
  doc: The `k`-th least element along `dim`, counting from 1, and its index.

- func: median(Tensor self) -> Tensor
  dtypes: *ordered
  composite: return _median_of_all(self, False)
  test: &lower_median
    reference: np.sort(self, None)[(self.size - 1) // 2]
  doc: |
    The lower median of all elements; or along `dim`, with its index. Any NaN makes it NaN.

    Over all elements, ties share the gradient equally.

- func: median.dim(Tensor self, int dim, bool keepdim=False) -> (Tensor values, Tensor indices)
  variants: function, method, out
  dtypes: *ordered
  composite: return _median(self, dim, keepdim, False)
  test: &lower_medians
    reference: |
      middle = (self.shape[dim] - 1) // 2
      both = np.sort(self, dim), np.argsort(self, dim, "stable")
      tuple(part.take([middle] if keepdim else middle, dim) for part in both)

- func: nanmedian(Tensor self) -> Tensor
  dtypes: *ordered
  composite: return _median_of_all(self, True)
  test: *lower_median
  doc: Like `median`, but of the elements that are not NaN. That of none is NaN.

- func: nanmedian.dim(Tensor self, int dim, bool keepdim=False) -> (Tensor values, Tensor indices)
  variants: function, method, out
  dtypes: *ordered
  composite: return _median(self, dim, keepdim, True)
  test: *lower_medians

- func: _median(Tensor self, int dim, bool keepdim, bool skips_nan) -> (Tensor, Tensor)
  dtypes: *ordered
  composite: pyops._composites.ranking.median
  test:
    samples:
      - random(3, 4), 1, False, True

- func: _median_of_all(Tensor self, bool skips_nan) -> Tensor
  dtypes: *ordered
  checks:
    - require: self.numel() or self.is_floating_point()
      message: no integers have no median, and {self.dtype} has no NaN
  composite: |
    if not self.numel():
        return full((), pyops.nan, dtype=self.dtype, device=self.device)
    return _median(self.reshape(-1), 0, False, skips_nan)[0]

- func: mode(Tensor self, int dim=-1, bool keepdim=False) -> (Tensor values, Tensor indices)
  variants: function, method, out
  casts_out: false
  dtypes: *ordered
  composite: pyops._composites.ranking.mode
  test:
    samples:
      - random(30)
    reference: |
      values, counts = np.unique(self, return_counts=True)
      values[counts.argmax()], np.flatnonzero(self == values[counts.argmax()])[-1]
  doc: The least of the most frequent elements along `dim`, and the last index at which it stands.

- func: quantile(Tensor self, Tensor|float q, int? dim=None, bool keepdim=False, *,
    str interpolation="linear") -> Tensor
  variants: function, method, out
  dtypes: floating
  composite: return _quantile(self, q, dim, keepdim, interpolation, False)
  test: &quantiles
    domain:
      q: (0, 1)
    samples:
      - random(3, 8), 0.3
      - random(9, 2), random(3), 0, True
      - random(3, 8), 0.3, -1, interpolation="lower"
      - random(3, 8), 0.3, -1, interpolation="higher"
      - random(3, 8), 0.3, -1, interpolation="midpoint"
      - random(3, 8), 0.4, -1, interpolation="nearest"
    reference: np.quantile(self, q, dim, keepdims=keepdim, method=interpolation)
  doc: |
    The `q`-th quantiles along `dim`, or of all elements. Any NaN makes them NaN.

    A vector `q` gives a new first dimension. Between two elements, `interpolation` is `"linear"`,
    `"lower"`, `"higher"`, `"midpoint"` or `"nearest"`.

    >>> pyops.arange(5.0).quantile(0.375)
    tensor(1.5000)

- func: nanquantile(Tensor self, Tensor|float q, int? dim=None, bool keepdim=False, *,
    str interpolation="linear") -> Tensor
  variants: function, method, out
  dtypes: floating
  composite: return _quantile(self, q, dim, keepdim, interpolation, True)
  test: *quantiles
  doc: Like `quantile`, but of the elements that are not NaN. Those of none are NaN.

- func: _quantile(Tensor self, Tensor|float q, int? dim, bool keepdim, str interpolation,
    bool skips_nan) -> Tensor
  dtypes: floating
  composite: pyops._composites.ranking.quantile
  test:
    samples:
      - random(3, 8), 0.3, 1, False, "linear", False

# Unlike `lerp`, this is right at an infinite end, for a weight that is not 0 or 1.
- func: _interpolate(Tensor low, Tensor high, Tensor|Scalar weight) -> Tensor
  variants: function
  split_backward: false
  pointwise: |
    blend = low if low == high else low * (1 - weight) + high * weight
    lerp(low, high, weight) if isfinite(high - low) else blend

- func: searchsorted(Tensor sorted_sequence, Tensor|Scalar self, *, bool out_int32=False,
    bool right=False, str? side=None, Tensor? sorter=None) -> Tensor
  variants: function, out
  dtypes: *ordered
  checks:
    - require: side in (None, "right") or (side == "left" and not right)
      message: side must be 'left' or 'right', and agree with right={right}; it is {side!r}
  composite: pyops._composites.counting.searchsorted
  test:
    samples:
      - "[0, 0, 1, 1], random(3, 4)"
      - "[0, 1, 1], 1, right=True"
    reference: np.searchsorted(sorted_sequence, self, "right" if right else "left")
  doc: |
    Where each value would enter the last dimension of `sorted_sequence`, to keep it in order.

    It enters before equal elements or, with `right`, after them. `sorter` has the indices that sort
    a sequence which is not in order yet.

- func: bucketize(Tensor|Scalar self, Tensor boundaries, *, bool out_int32=False,
    bool right=False) -> Tensor
  variants: function, out
  dtypes: *ordered
  checks:
    - require: boundaries.ndim == 1
      message: boundaries must be a vector, not of shape {boundaries.shape}
  composite: return searchsorted(boundaries, self, out_int32=out_int32, right=right)
  test:
    samples:
      - random(3, 4), [0, 1]
    reference: np.digitize(self, boundaries, right=True)
  doc: The number of the ascending `boundaries` that are below each element or, with `right`, not above.

- func: isin(Tensor|Scalar elements, Tensor|Scalar test_elements, *, bool assume_unique=False,
    bool invert=False) -> Tensor
  variants: function, out
  dtypes: *ordered
  composite: pyops._composites.counting.isin
  test:
    samples:
      - random(4, 9), random(2, 3)
      - random(30), 1, invert=True
      - random(3), random(0)
    reference: np.isin(elements, test_elements, invert=invert)
  doc: Whether each of `elements` equals one of `test_elements`.

- func: unique(Tensor self, bool sorted=True, bool return_inverse=False, bool return_counts=False,
    int? dim=None) -> Any
  dtypes: *ordered
  composite: return _distinct(self, return_inverse, return_counts, dim, True)
  test:
    samples:
      - random(30)
      - random(30), True, True, True
      - random(9, 3), True, False, True, 0
    reference: np.unique(self, False, return_inverse, return_counts, dim)
  doc: |
    The distinct elements, or slices along `dim`, always in order. No NaN equals another.

    On request it also returns where each element went, and how many each result stands for.

    >>> pyops.tensor([3, 1, 3]).unique(return_counts=True)
    (tensor([1, 3]), tensor([1, 2]))

- func: unique_consecutive(Tensor self, bool return_inverse=False, bool return_counts=False,
    int? dim=None) -> Any
  composite: return _distinct(self, return_inverse, return_counts, dim, False)
  test:
    samples:
      - random(30)
    reference: self[np.append(True, self[1:] != self[:-1])]
  doc: Like `unique`, but merges only equal neighbours, and keeps the order.

- func: _distinct(Tensor self, bool return_inverse, bool return_counts, int? dim, bool sorts) -> Any
  composite: pyops._composites.counting.distinct
  test:
    samples:
      - random(9), True, True, None, False

- func: bincount(Tensor self, Tensor? weights=None, int minlength=0) -> Tensor
  arg_dtypes:
    self: integral
  checks:
    - require: self.ndim == 1 and (weights is None or weights.shape == self.shape)
      message: expected a vector, and weights of the same shape if any
    - require: minlength >= 0
      message: minlength cannot be negative, as {minlength} is
  composite: pyops._composites.counting.bincount
  test:
    domain:
      self: range(6)
    samples:
      - random(20)
      - random(20), random(20), 9
    reference: np.bincount(self, weights, minlength)
  doc: How often each integer from 0 up occurs, or the sum of its weights.

- func: histc(Tensor self, int bins=100, Scalar min=0, Scalar max=0) -> Tensor
  variants: function, method, out
  dtypes: floating
  checks:
    - require: bins > 0
      message: bins must be positive, not {bins}
  composite: pyops._composites.counting.histc
  test:
    samples:
      - random(5, 9), 4, -1, 3
    reference: np.histogram(self, bins, (min, max))[0]
  doc: Counts the elements in equal bins from `min` to `max` or, if those are equal, over their range.

# What is outside the range gets the bin after the last.
- func: _bin_of(Tensor self, int bins, float low, float high) -> Tensor
  variants: function
  dtypes: float64
  result_dtype: int64
  checks:
    - require: low < high and bins > 0
      message: expected an ascending range, and some bins
  pointwise: min(floor((self - low) * bins / (high - low)), bins - 1) if low <= self <= high else bins

# Copies and casts

- func: _copy(Tensor self, ScalarType? dtype, Device? device, MemoryFormat? memory_format) -> Tensor
  composite: pyops._composites.copying.copy

- func: clone(Tensor self, *, MemoryFormat? memory_format=None) -> Tensor
  dtypes: all
  composite: return _copy(self, None, None, memory_format)
  doc: A copy in new memory, with its dimensions in the same order unless `memory_format` says not.

- func: contiguous(Tensor(a) self, *, MemoryFormat memory_format=contiguous_format) -> Tensor(a)
  variants: method
  dtypes: all
  composite: |
    return self if self.is_contiguous(memory_format) else _copy(self, None, None, memory_format)
  doc: The tensor itself if it is dense in that format, and otherwise a copy that is.

- func: to.dtype(Tensor(a) self, ScalarType dtype, bool non_blocking=False, bool copy=False, *,
    MemoryFormat? memory_format=None) -> Tensor(a)
  variants: method
  dtypes: all
  composite: return _convert(self, dtype, None, copy, memory_format)
  doc: |
    Converts to a dtype, a device or a memory format, or to the dtype and device of another tensor.

    The result is the tensor itself if nothing changes and `copy` is false. Floats become integers
    by rounding towards zero.

- func: to.device(Tensor(a) self, Device? device=None, ScalarType? dtype=None,
    bool non_blocking=False, bool copy=False, *, MemoryFormat? memory_format=None) -> Tensor(a)
  variants: method
  dtypes: all
  composite: return _convert(self, dtype, device, copy, memory_format)

- func: to.other(Tensor(a) self, Tensor other, bool non_blocking=False, bool copy=False, *,
    MemoryFormat? memory_format=None) -> Tensor(a)
  variants: method
  dtypes: all
  composite: return _convert(self, other.dtype, other.device, copy, memory_format)

- func: _convert(Tensor(a) self, ScalarType? dtype, Device? device=None, bool copy=False,
    MemoryFormat? memory_format=None) -> Tensor(a)
  composite: |
    same = dtype in (None, self.dtype) and (device is None or device == self.device)
    arranged = memory_format in (None, pyops.preserve_format) or self.is_contiguous(memory_format)
    return self if same and arranged and not copy else _copy(self, dtype, device, memory_format)

- func: type_as(Tensor(a) self, Tensor other) -> Tensor(a)
  variants: method
  composite: return _convert(self, other.dtype, other.device)
  doc: Converts to the dtype and device of `other`.

- func: cpu(Tensor(a) self) -> Tensor(a)
  variants: method
  composite: return self.to("cpu")
  doc: The tensor on the CPU.

- func: bool(Tensor(a) self, *, MemoryFormat? memory_format=None) -> Tensor(a)
  variants: method
  composite: return _convert(self, pyops.bool, memory_format=memory_format)
  doc: Converts to bool.

- func: byte(Tensor(a) self, *, MemoryFormat? memory_format=None) -> Tensor(a)
  variants: method
  composite: return _convert(self, pyops.uint8, memory_format=memory_format)
  doc: Converts to uint8.

- func: char(Tensor(a) self, *, MemoryFormat? memory_format=None) -> Tensor(a)
  variants: method
  composite: return _convert(self, pyops.int8, memory_format=memory_format)
  doc: Converts to int8.

- func: short(Tensor(a) self, *, MemoryFormat? memory_format=None) -> Tensor(a)
  variants: method
  composite: return _convert(self, pyops.int16, memory_format=memory_format)
  doc: Converts to int16.

- func: int(Tensor(a) self, *, MemoryFormat? memory_format=None) -> Tensor(a)
  variants: method
  composite: return _convert(self, pyops.int32, memory_format=memory_format)
  doc: Converts to int32.

- func: long(Tensor(a) self, *, MemoryFormat? memory_format=None) -> Tensor(a)
  variants: method
  composite: return _convert(self, pyops.int64, memory_format=memory_format)
  doc: Converts to int64.

- func: half(Tensor(a) self, *, MemoryFormat? memory_format=None) -> Tensor(a)
  variants: method
  composite: return _convert(self, pyops.float16, memory_format=memory_format)
  doc: Converts to float16.

- func: bfloat16(Tensor(a) self, *, MemoryFormat? memory_format=None) -> Tensor(a)
  variants: method
  composite: return _convert(self, pyops.bfloat16, memory_format=memory_format)
  doc: Converts to bfloat16.

- func: float(Tensor(a) self, *, MemoryFormat? memory_format=None) -> Tensor(a)
  variants: method
  composite: return _convert(self, pyops.float32, memory_format=memory_format)
  doc: Converts to float32.

- func: double(Tensor(a) self, *, MemoryFormat? memory_format=None) -> Tensor(a)
  variants: method
  composite: return _convert(self, pyops.float64, memory_format=memory_format)
  doc: Converts to float64.

- func: cfloat(Tensor(a) self, *, MemoryFormat? memory_format=None) -> Tensor(a)
  variants: method
  composite: return _convert(self, pyops.complex64, memory_format=memory_format)
  doc: Converts to complex64.

- func: cdouble(Tensor(a) self, *, MemoryFormat? memory_format=None) -> Tensor(a)
  variants: method
  composite: return _convert(self, pyops.complex128, memory_format=memory_format)
  doc: Converts to complex128.

- func: copy_(Tensor(a!) self, Tensor|Scalar src, bool non_blocking=False) -> Tensor(a!)
  variants: method
  dtypes: all
  composite: pyops._composites.copying.copy_
  doc: Overwrites the elements with `src`, which is broadcast and cast.

- func: fill_(Tensor(a!) self, Tensor|Scalar value) -> Tensor(a!)
  dtypes: all
  checks:
    - require: not pyops.is_tensor(value) or value.ndim == 0
      message: the value must be a number or a 0-dim tensor, not of shape {value.shape}
  composite: pyops._composites.copying.fill_
  doc: Sets every element to `value`.

- func: zero_(Tensor(a!) self) -> Tensor(a!)
  dtypes: all
  composite: return self.fill_(0)
  doc: Sets every element to zero.

- func: _scatter_into(Tensor self, Tensor(a!) part, Tensor src) -> Tensor
  checks:
    - require: part.shape == src.shape
      message: src must have shape {part.shape}, not {src.shape}
  composite: |
    part.copy_(src)
    return self

- func: select_scatter(Tensor self, Tensor src, int dim, int index) -> Tensor
  dtypes: all
  composite: |
    result = self.clone()
    return _scatter_into(result, result.select(dim, index), src)
  doc: A copy of `input` with `src` in the place that `select` would view.

- func: slice_scatter(Tensor self, Tensor src, int dim=0, int? start=None, int? end=None,
    int step=1) -> Tensor
  variants: function, method, out
  dtypes: all
  composite: |
    result = self.clone()
    return _scatter_into(result, pyops.slice(result, dim, start, end, step), src)
  test: *nonzero_step
  doc: A copy of `input` with `src` in the place that `slice` would view.

- func: diagonal_scatter(Tensor self, Tensor src, int offset=0, int dim1=0, int dim2=1) -> Tensor
  composite: |
    result = self.clone()
    return _scatter_into(result, result.diagonal(offset, dim1, dim2), src)
  test:
    samples:
      - random(3, 4), random(3), 1
    reference: |
      result = self.copy()
      np.fill_diagonal(result[:, offset:], src)
      result
  doc: A copy of `input` with `src` in the place that `diagonal` would view.

- func: as_strided_scatter(Tensor self, Tensor src, int[] size, int[] stride,
    int? storage_offset=None) -> Tensor
  composite: |
    self = self.clone() if self._overlaps_itself() else self
    part = self.as_strided(size, stride, storage_offset)
    length = max(geometry.extent(each)[1] for each in (self, part)) // self.itemsize
    storage = self.as_strided((length,), (1,), 0).clone()
    result = storage.as_strided(self.shape, self.stride(), self.storage_offset())
    return _scatter_into(result, storage.as_strided(size, stride, part.storage_offset()), src)
  test:
    samples:
      - random(3, 4), random(2, 2), (2, 2), (1, 4), 2
    reference: |
      result = self.copy()
      np.put(result, storage_offset + np.tensordot(stride, np.indices(size), 1), src)
      result
    skip: *addresses_memory
  doc: A copy of `input` with `src` in the place that `as_strided` would view.

# Making tensors

- func: tensor(Any data, *, ScalarType? dtype=None, Device? device=None,
    bool requires_grad=False) -> Tensor
  composite: pyops._composites.data.tensor
  doc: Copies a number, nested sequences, an array or a tensor into a new tensor with no history.
  test:
    samples:
      - random(2, 3)
      - data=[[1, 0], [0, 1]], dtype=dtype
    reference: np.array(data)

- func: as_tensor(Any data, ScalarType? dtype=None, Device? device=None) -> Tensor
  composite: pyops._composites.data.as_tensor
  doc: Like `tensor`, but shares the memory of an array or a tensor if it can, and keeps history.
  test:
    samples:
      - random(2, 3)
      - np.eye(3), dtype
    reference: np.array(data)

- func: from_numpy(Any ndarray) -> Tensor
  composite: pyops._composites.data.from_numpy
  doc: A tensor that shares the memory of an array.
  test:
    samples:
      - np.arange(12.0).reshape(3, 4).T
    reference: ndarray

- func: empty(int[] size, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None,
    bool requires_grad=False, MemoryFormat? memory_format=None) -> Tensor
  variants: function, out
  composite: pyops._composites.creation.empty
  doc: A tensor whose elements are whatever its memory held.
  test:
    skip:
      variants: &unspecified its elements are unspecified
      threads: *unspecified

- func: full(int[] size, Scalar fill_value, *, ScalarType? dtype=None, Layout? layout=None,
    Device? device=None, bool requires_grad=False) -> Tensor
  variants: function, out
  composite: pyops._composites.creation.full
  doc: A tensor of `fill_value`, whose kind decides the dtype unless one is given.

- func: zeros(int[] size, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None,
    bool requires_grad=False) -> Tensor
  variants: function, out
  composite: return full(size, 0.0, dtype=dtype, device=device, requires_grad=requires_grad)
  doc: A tensor of zeros.

- func: ones(int[] size, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None,
    bool requires_grad=False) -> Tensor
  variants: function, out
  composite: return full(size, 1.0, dtype=dtype, device=device, requires_grad=requires_grad)
  doc: A tensor of ones.

- func: empty_like(Tensor self, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None,
    bool requires_grad=False, MemoryFormat? memory_format=None) -> Tensor
  variants: function
  composite: pyops._composites.creation.empty_like
  doc: Like `empty`, with the shape, dtype, device and order of dimensions of `input`.
  test:
    skip:
      variants: *unspecified
      layouts: *unspecified
      threads: *unspecified
      gradient: *unspecified

- func: full_like(Tensor self, Scalar fill_value, *, ScalarType? dtype=None, Layout? layout=None,
    Device? device=None, bool requires_grad=False, MemoryFormat? memory_format=None) -> Tensor
  variants: function
  composite: |
    result = empty_like(self, dtype=dtype, device=device, memory_format=memory_format)
    return result.fill_(fill_value).requires_grad_(requires_grad)
  doc: Like `empty_like`, filled with `fill_value`.

- func: zeros_like(Tensor self, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None,
    bool requires_grad=False, MemoryFormat? memory_format=None) -> Tensor
  variants: function
  composite: |
    result = empty_like(self, dtype=dtype, device=device, memory_format=memory_format)
    return result.fill_(0).requires_grad_(requires_grad)
  doc: Like `empty_like`, filled with zeros.

- func: ones_like(Tensor self, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None,
    bool requires_grad=False, MemoryFormat? memory_format=None) -> Tensor
  variants: function
  composite: |
    result = empty_like(self, dtype=dtype, device=device, memory_format=memory_format)
    return result.fill_(1).requires_grad_(requires_grad)
  doc: Like `empty_like`, filled with ones.

- func: arange(Scalar end, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None,
    bool requires_grad=False) -> Tensor
  variants: function, out
  composite: return arange(0, end, dtype=dtype, device=device, requires_grad=requires_grad)
  doc: The numbers from `start`, or zero, up to but without `end`, `step` apart.

- func: arange.start(Scalar start, Scalar end, Scalar step=1, *, ScalarType? dtype=None,
    Layout? layout=None, Device? device=None, bool requires_grad=False) -> Tensor
  variants: function, out
  composite: pyops._composites.creation.arange

- func: _arange(Scalar start, Scalar step, int length, ScalarType dtype) -> Tensor
  variants: function
  dtypes: int64, float32, float64
  native:
    source: kernels/arange.c
    shape: (length,)
  test:
    samples:
      - 3, -2, 9, dtype
      - -5, 3, 70_000, dtype
    reference: start + step * np.arange(length)

# Random numbers

- func: rand(int[] size, *, Generator? generator=None, ScalarType? dtype=None, Layout? layout=None,
    Device? device=None, bool requires_grad=False) -> Tensor
  variants: function, out
  dtypes: floating, complex
  composite: return _sample(size, False, generator, dtype, device).requires_grad_(requires_grad)
  notes:
    - &reproducibility |
      A seed gives the same values at any thread count, though not those that PyTorch gives.
  doc: Samples uniformly from [0, 1).

- func: randn(int[] size, *, Generator? generator=None, ScalarType? dtype=None, Layout? layout=None,
    Device? device=None, bool requires_grad=False) -> Tensor
  variants: function, out
  dtypes: floating, complex
  composite: return _sample(size, True, generator, dtype, device).requires_grad_(requires_grad)
  notes: [*reproducibility]
  doc: Samples the standard normal distribution.

- func: manual_seed(int seed) -> Generator
  composite: return pyops.default_generator.manual_seed(seed)
  doc: Seeds the default generator, and returns it.

- func: _sample(int[] size, bool normal, Any generator, ScalarType? dtype, Device? device) -> Tensor
  composite: pyops._composites.sampling.sample
  test:
    samples:
      - (3, 5), False, None, dtype, None
      - (257, 263), True, None, dtype, None

- func: _random(int[] size, int seed, int stream, int bits, bool normal, ScalarType dtype) -> Tensor
  variants: function
  dtypes: float32, float64
  native:
    source: kernels/random.c
    shape: size
  test:
    samples:
      - (3, 5), 1, 2, 24, False, dtype
      - (257, 263), 3, 4, 24, True, dtype
