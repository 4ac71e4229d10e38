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
  composite: pyops._promotion.are_real_numbers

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
  aliases: negative, array_api.negative
  operator: "-"
  dtypes: integral, floating, complex
  pointwise: -self
  doc: Changes the sign of each element.

- func: positive(Tensor(a) self) -> Tensor(a)
  aliases: array_api.positive
  operator: "+"
  dtypes: integral, floating, complex
  composite: return self
  doc: Returns `input` itself.

- func: abs(Tensor self) -> Tensor
  aliases: absolute, array_api.abs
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
  aliases: array_api.sign
  dtypes: all
  pointwise:
    bool, integral, floating: sign(self)
    complex: sgn(self)
  doc: Like `sign`. A complex number gives its direction, `z / abs(z)`, and zero gives zero.

- func: reciprocal(Tensor self) -> Tensor
  aliases: array_api.reciprocal
  dtypes: floating, complex
  promote: float
  pointwise: 1 / self
  doc: Divides one by each element.

- func: square(Tensor self) -> Tensor
  aliases: array_api.square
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
  aliases: array_api.sqrt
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
  aliases: array_api.exp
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
  aliases: array_api.expm1
  dtypes: floating, complex
  promote: float
  pointwise: expm1(self)
  doc: Computes `exp(input) - 1`, without losing precision near zero.

- func: log(Tensor self) -> Tensor
  aliases: array_api.log
  dtypes: floating, complex
  promote: float
  pointwise: log(self)
  doc: The natural logarithm.

- func: log2(Tensor self) -> Tensor
  aliases: array_api.log2
  dtypes: floating, complex
  promote: float
  pointwise: log2(self)
  doc: The logarithm to base 2.

- func: log10(Tensor self) -> Tensor
  aliases: array_api.log10
  dtypes: floating, complex
  promote: float
  pointwise: log10(self)
  doc: The logarithm to base 10.

- func: log1p(Tensor self) -> Tensor
  aliases: array_api.log1p
  dtypes: floating, complex
  promote: float
  pointwise: log1p(self)
  doc: Computes `log(1 + input)`, without losing precision near zero.

- func: sin(Tensor self) -> Tensor
  aliases: array_api.sin
  dtypes: floating, complex
  promote: float
  pointwise: sin(self)
  doc: The sine of angles in radians.

- func: cos(Tensor self) -> Tensor
  aliases: array_api.cos
  dtypes: floating, complex
  promote: float
  pointwise: cos(self)
  doc: The cosine of angles in radians.

- func: tan(Tensor self) -> Tensor
  aliases: array_api.tan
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
  aliases: array_api.tanh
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

# Inverse trigonometric and hyperbolic functions. On a branch cut, the sign of a zero picks the
# side.

- func: asin(Tensor self) -> Tensor
  aliases: arcsin, array_api.asin
  dtypes: floating, complex
  promote: float
  pointwise: asin(self)
  test:
    domain:
      self: "[-1, 1]"
    reference: np.arcsin(self)
  doc: The angle from `-pi / 2` to `pi / 2` that has this sine. A real beyond 1 in size gives NaN.

- func: acos(Tensor self) -> Tensor
  aliases: arccos, array_api.acos
  dtypes: floating, complex
  promote: float
  pointwise: acos(self)
  test:
    domain:
      self: "[-1, 1]"
    reference: np.arccos(self)
  doc: |
    The angle from 0 to `pi` that has this cosine. A real beyond 1 in size gives NaN.

    >>> pyops.acos(pyops.tensor([1.0, 0.0, -1.0]))
    tensor([0.0000, 1.5708, 3.1416])

# Subtracting keeps an imaginary part of -0, where adding would lose it.
- func: _arcsine_slope(Tensor self) -> Tensor
  variants: function
  dtypes: floating, complex
  pointwise:
    floating: rsqrt((1 - self) * (1 + self))
    complex: rsqrt(-(self - 1)) * rsqrt(self - -1)

- func: atan(Tensor self) -> Tensor
  aliases: arctan, array_api.atan
  dtypes: floating, complex
  promote: float
  pointwise: atan(self)
  test:
    reference: np.arctan(self)
  doc: The angle from `-pi / 2` to `pi / 2` that has this tangent.

- func: atan2(Tensor self, Tensor other) -> Tensor
  aliases: arctan2
  promote: float
  pointwise: atan2(self, other)
  test:
    reference: np.arctan2(self, other)
  doc: |
    The angle from `-pi` to `pi` of the point whose x is `other` and whose y is `input`.

    >>> pyops.atan2(pyops.tensor([1.0, -1.0]), pyops.tensor([0.0, -1.0]))
    tensor([ 1.5708, -2.3562])

- func: sinh(Tensor self) -> Tensor
  aliases: array_api.sinh
  dtypes: floating, complex
  promote: float
  pointwise: sinh(self)
  test:
    reference: np.sinh(self)
  doc: The hyperbolic sine.

- func: cosh(Tensor self) -> Tensor
  aliases: array_api.cosh
  dtypes: floating, complex
  promote: float
  pointwise: cosh(self)
  test:
    reference: np.cosh(self)
  doc: The hyperbolic cosine.

- func: asinh(Tensor self) -> Tensor
  aliases: arcsinh, array_api.asinh
  dtypes: floating, complex
  promote: float
  pointwise: asinh(self)
  test:
    reference: np.arcsinh(self)
  doc: The inverse of `sinh`.

- func: acosh(Tensor self) -> Tensor
  aliases: arccosh, array_api.acosh
  dtypes: floating, complex
  promote: float
  pointwise: acosh(self)
  test:
    reference: np.arccosh(self)
  doc: The inverse of `cosh` whose real part is not negative. A real under 1 gives NaN.

- func: atanh(Tensor self) -> Tensor
  aliases: arctanh, array_api.atanh
  dtypes: floating, complex
  promote: float
  pointwise: atanh(self)
  test:
    reference: np.arctanh(self)
  doc: The inverse of `tanh`. A real beyond 1 in size gives NaN.

- func: hypot(Tensor self, Tensor other) -> Tensor
  pointwise: hypot(self, other)
  test:
    reference: np.hypot(self, other)
  doc: |
    Computes `sqrt(input ** 2 + other ** 2)`, without overflow or underflow on the way.

    >>> pyops.hypot(pyops.tensor([3.0, 5.0]), pyops.tensor([4.0, 12.0]))
    tensor([ 5., 13.])

# Special functions

- func: sinc(Tensor self) -> Tensor
  dtypes: floating, complex
  promote: float
  pointwise:
    floating: sinc(self)
    # The sine of the whole angle would overflow before the quotient does.
    complex: |
      half = (self - 2 * round(real(self) / 2)) * (pi / 2)
      1 if self == 0 else sin(half) / (self * (pi / 2)) * cos(half)
  test:
    reference: np.where((self == np.rint(self.real)) & np.isfinite(self), self == 0, np.sinc(self))
  doc: Computes `sin(pi * input) / (pi * input)`, which is 1 at zero.

- func: _sinc_slope(Tensor self) -> Tensor
  variants: function
  dtypes: floating, complex
  pointwise: |
    squared = square(pi * self)
    series = 1
    for step in range(8):
        k = 8 - step
        series = 1 - series * squared * (1 / (2 * k * (2 * k + 3)))
    cosine = cos(pi * (self - 2 * round(real(self) / 2)))
    series * self * (-pi * pi / 3) if abs(self) < 0.3 else (cosine - sinc(self)) / self
  test:
    domain:
      self: (-25, 25)  # in complex64, the cosine overflows from an imaginary part of 28

- func: erfc(Tensor self) -> Tensor
  promote: float
  pointwise: erfc(self)
  test:
    reference: scipy.special.erfc(self)
  doc: Computes `1 - erf(input)`, without losing precision where that is small.

- func: erfinv(Tensor self) -> Tensor
  promote: float
  pointwise: erfinv(self)
  test:
    reference: scipy.special.erfinv(self)
  doc: The inverse of `erf`. It is infinite at -1 and 1, and NaN beyond them.

- func: lgamma(Tensor self) -> Tensor
  promote: float
  pointwise: lgamma(self)
  test:
    reference: np.where(np.isinf(self), inf, scipy.special.gammaln(self))
  doc: |
    The logarithm of the gamma function's magnitude.

    >>> pyops.lgamma(pyops.tensor([1.0, 4.0, 6.0])).exp().round()
    tensor([  1.,   6., 120.])

- func: digamma(Tensor self) -> Tensor
  promote: float
  pointwise: digamma(self)
  test:
    reference: scipy.special.digamma(self)
  doc: The derivative of `lgamma`. It is infinite at zero, and NaN at the negative integers.

- func: polygamma(int n, Tensor self) -> Tensor
  variants: function, method, inplace, out
  promote: float
  checks:
    - require: n >= 0
      message: n cannot be negative, but is {n}
  pointwise: digamma(self) if n == 0 else _trigamma(self) if n == 1 else _polygamma(n, self)
  test:
    domain:
      n: range(5)
    reference: scipy.special.polygamma(n, self)
  doc: The derivative of `digamma` of order `n`.

- func: logit(Tensor self, float? eps=None) -> Tensor
  promote: float
  pointwise: |
    p = self if eps is None else eps if self < eps else 1 - eps if self > 1 - eps else self
    odds = p / (1 - p)
    # Near one half the result is small, and what rounding takes from the odds would show.
    lost = ((2 * p - 1) - (odds - 1) * (1 - p)) * (4 - 4 * p)
    log(odds) + (lost if abs(p - 0.5) < 0.25 else 0)
  test:
    domain:
      eps: one_of(None, 0.125)
    reference: scipy.special.logit(self if eps is None else np.clip(self, eps, 1 - eps))
  doc: |
    The inverse of `sigmoid`, `log(input / (1 - input))`.

    With `eps`, the input is first limited to the range from `eps` to `1 - eps`.

- func: logaddexp(Tensor self, Tensor other) -> Tensor
  variants: function, method, out
  dtypes: floating, complex
  pointwise:
    floating: |
      gap = 0 if self == other else abs(self - other)  # equal infinities have none
      max(self, other) + log1p(exp(-gap))
    complex: |
      high, low = (self, other) if real(self) >= real(other) else (other, self)
      high if isinf(real(high)) and real(high) == real(low) else high + log1p(exp(low - high))
  test:
    reference: |
      high = np.where(self.real >= other.real, self, other)
      joined = high + np.log(np.exp(self - high) + np.exp(other - high))
      joined if np.iscomplexobj(high) else np.logaddexp(self, other)
  doc: |
    Computes `log(exp(input) + exp(other))`, without overflow.

    >>> pyops.logaddexp(pyops.tensor([0.0, 100.0]), pyops.tensor([0.0, 100.0]))
    tensor([  0.6931, 100.6931])

- func: logaddexp2(Tensor self, Tensor other) -> Tensor
  variants: function, method, out
  pointwise: |
    high, low = (self, other) if self >= other else (other, self)
    high + 1 if high == low else high + log1p(exp2(low - high)) * (1 / log(2))
  test:
    reference: np.logaddexp2(self, other)
  doc: Computes `log2(2 ** input + 2 ** other)`, without overflow.

- func: xlogy(Tensor|Scalar self, Tensor|Scalar other) -> Tensor
  promote: float
  checks:
    - require: pyops.is_tensor(self) or pyops.is_tensor(other)
      message: at least one argument must be a tensor
      error: TypeError
  pointwise: 0 if self == 0 and not isnan(other) else self * log(other)
  test:
    reference: scipy.special.xlogy(self, other)
  doc: |
    Computes `input * log(other)`, but gives zero where `input` is zero and `other` is not NaN.

    >>> pyops.xlogy(pyops.tensor([0.0, 2.0]), pyops.tensor([0.0, 3.0]))
    tensor([0.0000, 2.1972])

- func: float_power(Tensor|Scalar self, Tensor|Scalar exponent) -> Tensor
  variants: function, method, out
  checks:
    - require: pyops.is_tensor(self) or pyops.is_tensor(exponent)
      message: at least one argument must be a tensor
      error: TypeError
  composite: |
    wide = pyops.complex128 if pyops.result_type(self, exponent).is_complex else pyops.float64
    power = exponent.to(wide) if pyops.is_tensor(exponent) else exponent
    return as_tensor(self, wide) ** power
  test:
    domain:
      self: (0, inf)
    reference: np.float_power(self, exponent)
  doc: Like `pow`, but computes in, and returns, float64 or complex128.

- func: float_power_(Tensor(a!) self, Tensor|Scalar exponent) -> Tensor(a!)
  variants: method
  dtypes: float64, complex128
  composite: return self.pow_(exponent)
  test:
    domain:
      self: (0, inf)
    reference: np.float_power(self, exponent)
  doc: The in-place form of `float_power`, for a tensor of float64 or complex128.

# Signs, steps and neighbours

- func: copysign(Tensor self, Tensor|Scalar other) -> Tensor
  promote: float
  pointwise: copysign(self, other)
  test:
    reference: np.copysign(self, other)
  doc: The magnitude of `input` with the sign of `other`, in which zeros and NaN have one too.

- func: signbit(Tensor self) -> Tensor
  variants: function, method, out
  aliases: array_api.signbit
  dtypes: bool, integral, floating
  pointwise:
    bool: False
    integral: self < 0
    floating: copysign(1, self) < 0
  test:
    reference: np.signbit(self)
  doc: Whether each element is negative, as `-0.0` is.

- func: heaviside(Tensor self, Tensor values) -> Tensor
  dtypes: bool, integral, floating
  checks:
    - require: self.dtype is values.dtype
      message: the dtypes must be equal, not {self.dtype} and {values.dtype}
  pointwise: values if self == 0 else self if isnan(self) else self > 0
  test:
    reference: np.heaviside(self, values)
  doc: Gives 0 for a negative element, 1 for a positive one, `values` for zero and NaN for NaN.

- func: nextafter(Tensor self, Tensor other) -> Tensor
  variants: function, method, inplace, out
  checks:
    - require: pyops.result_type(self, other).is_floating_point
      message: expected a floating dtype, not {self.dtype} and {other.dtype}
  composite: |
    info = pyops.finfo(common := pyops.result_type(self, other))
    return _next_after(self.to(common), other.to(common), info.eps, info.tiny, info.max)
  dtypes: floating
  test:
    reference: np.nextafter(self, other)
  doc: |
    The neighbour of `input` in the direction of `other`, among the numbers of their dtype.

    >>> pyops.nextafter(pyops.ones(1), pyops.zeros(1)).item() == 1 - 2**-24
    True

# Kernels see half types as float32, so the format comes as arguments.
- func: _next_after(Tensor self, Tensor other, float eps, float tiny, float largest) -> Tensor
  variants: function
  pointwise: |
    size = abs(self)
    inwards = other * copysign(1, self) < size and size > 0
    # The power of two under the gap that is crossed. Just inside one, the gaps are half as wide.
    inside = max(size * (1 - eps / 2) if inwards else size, tiny)
    gap = inside / (2 * _mantissa(inside)) * eps
    moved = largest if size == inf else size - gap if inwards else size + gap
    signed = copysign(moved, other if self == 0 else self)
    other if self == other or isnan(other) else signed
  test:
    domain:
      eps: one_of(2.0**-52)
      tiny: one_of(2.0**-126)
      largest: one_of(2.0**127)

- func: nan_to_num(Tensor self, float? nan=None, float? posinf=None, float? neginf=None) -> Tensor
  variants: function, method, inplace, out
  composite: |
    if not (self.is_floating_point() or self.is_complex()):
        return self.clone()
    largest = pyops.finfo(self.dtype).max
    high, low = largest if posinf is None else posinf, -largest if neginf is None else neginf
    return _replace_special(self, 0.0 if nan is None else nan, high, low)
  test:
    samples:
      - pyops.tensor([0.5, nan, -1.0]), 2.0, 3.0, -4.0
      - random(3, 4)
    reference: np.nan_to_num(self, nan=nan or 0, posinf=posinf, neginf=neginf)
  doc: |
    Replaces NaN, by default with zero, and infinities, by default with the dtype's limits.

    The parts of a complex number are treated separately.

    >>> pyops.tensor([1.0, pyops.nan, pyops.inf]).nan_to_num(posinf=9.0)
    tensor([1., 0., 9.])

- func: _replace_special(Tensor self, float undefined, float high, float low) -> Tensor
  variants: function
  dtypes: floating, complex
  pointwise:
    floating: undefined if isnan(self) else high if self == inf else low if self == -inf else self
    complex: |
      x, y = real(self), imag(self)
      complex(undefined if isnan(x) else high if x == inf else low if x == -inf else x,
              undefined if isnan(y) else high if y == inf else low if y == -inf else y)

- func: isclose(Tensor self, Tensor other, float rtol=1e-05, float atol=1e-08,
    bool equal_nan=False) -> Tensor
  variants: function, method
  dtypes: all
  checks: &tolerances
    - require: self.dtype is other.dtype
      message: the dtypes must be equal, not {self.dtype} and {other.dtype}
    - require: rtol >= 0 and atol >= 0
      message: tolerances cannot be negative, but rtol is {rtol} and atol is {atol}
  pointwise:
    # Unequal integers are at least one apart, even if they round to the same double.
    bool, integral: |
      x, y = self / 1, other / 1
      self == other or max(abs(x - y), 1) <= atol + rtol * abs(y)
    floating, complex: |
      gap = abs(self - other)
      near = isfinite(gap) and gap <= atol + rtol * abs(other)
      self == other or near or (equal_nan and isnan(self) and isnan(other))
  test:
    reference: np.isclose(self, other, rtol, atol, equal_nan)
  doc: |
    Whether `abs(input - other) <= atol + rtol * abs(other)`, for each pair.

    An infinity is close only to itself, and NaN only to NaN, if `equal_nan` is true.

    >>> pyops.isclose(pyops.tensor([1.0, 2.0]), pyops.tensor([1.000001, 2.1]))
    tensor([ True, False])

# Divisors

- func: gcd(Tensor self, Tensor other) -> Tensor
  dtypes: integral
  pointwise: gcd(self, other)
  test:
    reference: np.gcd(self, other)
  doc: |
    The greatest common divisor. That of two zeros is zero.

    >>> pyops.gcd(pyops.tensor([12, -9, 0]), pyops.tensor([18, 6, 5]))
    tensor([6, 3, 5])

- func: lcm(Tensor self, Tensor other) -> Tensor
  dtypes: integral
  pointwise: |
    divisor = gcd(self, other)
    0 if divisor == 0 else abs(self // divisor * other)
  test:
    reference: np.lcm(self, other)
  doc: The least common multiple, which is zero if either is. It wraps if it does not fit.

# Complex numbers in polar form

- func: angle(Tensor self) -> Tensor
  variants: function, method, out
  dtypes: floating, complex
  promote: float
  pointwise:
    floating: pi if self < 0 else self if isnan(self) else 0
    complex: atan2(imag(self), real(self))
  test:
    reference: np.angle(self if np.iscomplexobj(self) else self + 0)
  doc: The angle of each number from the positive real axis, from `-pi` to `pi`.

- func: polar(Tensor abs, Tensor angle) -> Tensor
  variants: function, out
  dtypes: float32, float64
  checks:
    - require: abs.dtype is angle.dtype
      message: the dtypes must be equal, not {abs.dtype} and {angle.dtype}
  pointwise: complex(abs * cos(angle), abs * sin(angle))
  test:
    reference: abs * np.exp(1j * angle)
  doc: |
    The complex numbers that have these magnitudes and angles.

    >>> pyops.polar(pyops.tensor([2.0]), pyops.tensor([0.0]))
    tensor([2.+0.j])

# Rounding, and the parts of a number

- func: floor(Tensor self) -> Tensor
  aliases: array_api.floor
  dtypes: integral, floating
  pointwise:
    integral: self
    floating: floor(self)
  doc: Rounds downwards to a whole number.

- func: ceil(Tensor self) -> Tensor
  aliases: array_api.ceil
  dtypes: integral, floating
  pointwise:
    integral: self
    floating: ceil(self)
  doc: Rounds upwards to a whole number.

- func: trunc(Tensor self) -> Tensor
  aliases: fix, array_api.trunc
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
    skip: &shape_from_elements
      vmap: the result's shape depends on the elements, which differ between examples
      meta: the result's shape depends on the elements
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
  arg_dtypes:
    mask: bool
  checks:
    - require: not pyops.is_tensor(value) or value.ndim == 0
      message: value must be a number or a 0-dim tensor, not of shape {value.shape}
    - require: self.is_complex() or not (pyops.is_tensor(value) and value.is_complex())
      message: a complex value cannot fill a tensor of {self.dtype}
  composite: |
    is_tensor = pyops.is_tensor(value)
    filler = _as_elements_of(value, self) if is_tensor else full((), value, dtype=self.dtype)
    return where(mask, filler, self).contiguous()
  test:
    samples:
      - random(2, 3), pyops.tensor([True, False, True]), 1
      - random(3), pyops.tensor([[True], [False]]), random()
    reference: np.where(mask, value, self)
  doc: Replaces the elements at which `mask` is true by `value`.

- func: relu(Tensor self, bool inplace=False) -> Tensor
  dtypes: integral, floating
  pointwise: 0 if self <= 0 else self
  doc: Replaces negative elements by zero.

# Complex numbers

- func: complex(Tensor|Scalar real, Tensor|Scalar imag) -> Tensor
  variants: function, out
  checks:
    - require: |
        not (getattr(real, "ndim", 0) and getattr(imag, "ndim", 0)) or real.dtype is imag.dtype
      message: the dtypes must be equal, not {real.dtype} and {imag.dtype}
  pointwise: complex(real, imag)
  casts_out: false
  doc: Joins real and imaginary parts.

- func: conj_physical(Tensor self) -> Tensor
  dtypes: all
  pointwise: conj(self)
  doc: The complex conjugate, always in new memory.

- func: conj(Tensor self) -> Tensor
  aliases: array_api.conj
  dtypes: all
  composite: return conj_physical(self) if self.is_complex() else self
  doc: The complex conjugate, in new memory. A real tensor is returned as it is.

- func: real(Tensor(a) self) -> Tensor(a)
  variants: function, property
  aliases: array_api.real
  dtypes: all
  view: |
    if self.is_complex():
        strides, offset = [2 * step for step in strides], 2 * offset
        new_dtype = self.dtype.to_real()
  doc: A view of the real parts.

- func: imag(Tensor(a) self) -> Tensor(a)
  variants: function, property
  aliases: array_api.imag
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
  aliases: array_api.isnan
  dtypes: all
  pointwise: self != self
  doc: Whether each element, or either part of a complex one, is NaN.

- func: isinf(Tensor self) -> Tensor
  variants: function, method, out
  aliases: array_api.isinf
  dtypes: all
  pointwise:
    bool, integral: False
    floating: abs(self) == inf
    complex: abs(real(self)) == inf or abs(imag(self)) == inf
  doc: Whether each element, or either part of a complex one, is infinite.

- func: isfinite(Tensor self) -> Tensor
  variants: function, method, out
  aliases: array_api.isfinite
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
  aliases: array_api.logical_not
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
  aliases: array_api.bitwise_invert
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
  composite: return self.shape == other.shape and eq(self, other).all().item()
  test:
    reference: np.array_equal(self, other)
    skip: &gives_a_bool
      vmap: one Python bool cannot answer for each example
      meta: a Python bool needs the elements
  doc: Whether the shapes and all the elements are equal.

- func: allclose(Tensor self, Tensor other, float rtol=1e-05, float atol=1e-08,
    bool equal_nan=False) -> bool
  checks: *tolerances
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
      floating: _mantissa(self), _to_float64(_exponent(self))
      complex: |
        shift = _complex_exponent(self)
        _times_power_of_two(self, -shift), _to_float64(shift)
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
      float32, complex64: _times_power_of_two(acc[0], _to_float32(acc[1]))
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
    map:  # in double, a running product can leave the range of its dtype and come back
      float32: _to_float64(self)
      complex64: _to_complex128(self)
      integral, float64, complex128: self
    combine: a * b
    finish:
      float32: _to_float32(acc)
      complex64: _to_complex64(acc)
      integral, float64, complex128: acc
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
  composite: pyops._composites.calculus.diff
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
  composite: pyops._composites.calculus.trapezoid
  test:
    samples:
      - random(3, 6), dx=0.5
      - random(4, 3), random(4), dim=0
      - random(4, 3), random(4, 3)
    reference: np.trapezoid(y * 1.0, None if x is None else x * 1.0, dx, dim)
  doc: |
    Integrates along `dim` by the trapezoid rule, over the points `x` or at the spacing `dx`.

    With neither, the spacing is 1.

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
    filled = first.to(self.device).expand(self.shape)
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
    total = sum(exp(self - shift))
    -inf if top == -inf else log(total) + shift  # a fully masked row has a zero gradient
  doc: Computes `log(sum(exp(input)))` along `dim`, without overflow. That of no elements is `-inf`.

- func: var(Tensor self, int[1]? dim=None, *, float? correction=None, bool keepdim=False) -> Tensor
  variants: function, method, out
  dtypes: floating, complex
  composite: return _var(self, dim, keepdim, 1.0 if correction is None else correction)
  test:
    domain:
      correction: one_of(None, 0.0, 0.5)
    reference: |
      np.var(self, dim or None, ddof=1 if correction is None else correction, keepdims=keepdim)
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
  dtypes: floating, complex
  composite: pyops._composites.statistics.variance

# These two are for rows too long for the cache, which reductions share out among threads.
- func: _farthest(Tensor self, Tensor centre, int[1]? dim, bool keepdim) -> Tensor
  variants: function
  dtypes: &single_or_double float32, float64, complex64, complex128
  reduction:
    identity: 0
    map: max(abs(real(self - centre)), abs(imag(self - centre)))
    combine: max(a, b)
    finish: acc if 0 < acc < inf else 1

- func: _scaled_gaps(Tensor self, Tensor pivot, float scale, int[1]? dim, bool keepdim) -> Tensor
  variants: function
  dtypes: *single_or_double
  reduction:
    identity: 0
    map: (self * 0.5 - pivot * 0.5) * (2 * scale)
    combine: a + b

# The sum of the gaps is the error of `centre` as a mean.
- func: _spread_about(Tensor self, Tensor centre, Tensor? unit, int[1]? dim, bool keepdim,
    float correction) -> Tensor
  variants: function
  dtypes: *single_or_double
  reduction:
    identity: 0, 0
    map: |
      gap = self - centre if unit is None else (self - centre) / real(unit)
      gap, real(gap * conj(gap))
    combine: a[0] + b[0], a[1] + b[1]
    finish: |
      excess = real(acc[0] / count * conj(acc[0]))
      total = acc[1] - excess if excess < inf else acc[1]
      (0 if total < 0 else total) / max(count - correction, 0)

- func: _row_var(Tensor self, int[1]? dim, bool keepdim, float correction) -> Tensor
  variants: function
  dtypes: floating, complex
  rowwise: |
    rough = self - sum(self * (1 / count))  # the plain sum might overflow
    gap = rough - detach(mean(rough))  # the mean's rounding error, which a constant row would show
    sum(real(gap * conj(gap))) / max(count - correction, 0)

- func: std(Tensor self, int[1]? dim=None, *, float? correction=None, bool keepdim=False) -> Tensor
  variants: function, method, out
  dtypes: floating, complex
  composite: return _std(self, dim, keepdim, 1.0 if correction is None else correction)
  test:
    domain:
      correction: one_of(None, 0.0, 0.5)
    reference: |
      np.std(self, dim or None, ddof=1 if correction is None else correction, keepdims=keepdim)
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
  dtypes: floating, complex
  composite: pyops._composites.statistics.deviation

- func: _row_std(Tensor self, int[1]? dim, bool keepdim, float correction) -> Tensor
  variants: function
  dtypes: floating, complex
  rowwise: |
    rough = self - sum(self * (1 / count))  # the plain sum might overflow
    gap = rough - detach(mean(rough))
    top = detach(amax(max(abs(real(gap)), abs(imag(gap)))))
    unit = top if 0 < top < inf else 1  # which keeps the squares in range
    scaled = gap / unit
    variance = sum(real(scaled * conj(scaled))) / max(count - correction, 0)
    0 if variance == 0 else sqrt(variance) * unit  # a constant row has a zero gradient

# It is finite whenever the mean is, though the sum may not be.
- func: _mean_in_range(Tensor self, int[1]? dim=None, bool keepdim=False) -> Tensor
  variants: function
  dtypes: floating, complex
  reduction:
    identity: 0, 0
    map: self, self * 0.5 ** 40
    combine: a[0] + b[0], a[1] + b[1]
    finish: acc[0] / count if isfinite(acc[0]) else acc[1] / count * 2.0 ** 40

- func: var_mean(Tensor self, int[1]? dim=None, *, float? correction=None,
    bool keepdim=False) -> (Tensor, Tensor)
  variants: function
  dtypes: floating, complex
  composite: |
    spread = var(self, dim, correction=correction, keepdim=keepdim)
    return spread, _mean_in_range(self, dim, keepdim)
  test:
    domain: &default_correction
      correction: one_of(None)
    reference: |
      along = dict(axis=dim or None, keepdims=keepdim)
      np.var(self, ddof=1, **along), np.mean(self, **along)
  doc: Both `var` and `mean`.

- func: var_mean.unbiased(Tensor self, bool unbiased) -> (Tensor, Tensor)
  variants: function
  dtypes: floating, complex
  composite: return var(self, unbiased), _mean_in_range(self)
  test:
    reference: np.var(self, ddof=int(unbiased)), np.mean(self)

- func: var_mean.dim(Tensor self, int[1]? dim, bool unbiased, bool keepdim=False) -> (Tensor,
    Tensor)
  variants: function
  dtypes: floating, complex
  composite: return var(self, dim, unbiased, keepdim), _mean_in_range(self, dim, keepdim)

- func: std_mean(Tensor self, int[1]? dim=None, *, float? correction=None,
    bool keepdim=False) -> (Tensor, Tensor)
  variants: function
  dtypes: floating, complex
  composite: |
    spread = std(self, dim, correction=correction, keepdim=keepdim)
    return spread, _mean_in_range(self, dim, keepdim)
  test:
    domain: *default_correction
    reference: |
      along = dict(axis=dim or None, keepdims=keepdim)
      np.std(self, ddof=1, **along), np.mean(self, **along)
  doc: Both `std` and `mean`.

- func: std_mean.unbiased(Tensor self, bool unbiased) -> (Tensor, Tensor)
  variants: function
  dtypes: floating, complex
  composite: return std(self, unbiased), _mean_in_range(self)
  test:
    reference: np.std(self, ddof=int(unbiased)), np.mean(self)

- func: std_mean.dim(Tensor self, int[1]? dim, bool unbiased, bool keepdim=False) -> (Tensor,
    Tensor)
  variants: function
  dtypes: floating, complex
  composite: return std(self, dim, unbiased, keepdim), _mean_in_range(self, dim, keepdim)

- func: cov(Tensor self, *, int correction=1, Tensor? fweights=None,
    Tensor? aweights=None) -> Tensor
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

- func: _matmul_backward(Tensor left, Tensor right) -> Any
  dtypes: floating, complex
  composite: pyops.autograd._products.gradient
  test:
    samples:
      - random(2, 3), random(3, 4)
    skip: &deferred
      vmap: for a batch, it gives the engine a gradient that is yet to be summed

- func: _matmul(Tensor self, Tensor other) -> Tensor
  variants: function
  dtypes: integral, floating, complex
  native:
    source: kernels/matmul.c
    core: (n,k),(k,m)->(n,m)
    strided: true
    blas: complex
    vmap: |
      if self.ndim == 3 and len(self) and not other.stride(0):  # one tall product
          tall = _matmul(self.flatten(0, 1), other.select(0, 0))
          return tall.view(len(self), self.size(1), other.size(2))
      if self.ndim == 3 and len(self) and not self.stride(0) and other.size(2) == 1:
          return _matmul(other.select(2, 0), self.select(0, 0).t()).unsqueeze(2)
      return _matmul(self, other)
  dispatch:
    cuda: pyops.cuda._natives.products.matmul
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

# Products of vectors, matrices and tensors

- func: _dot(Tensor self, Tensor other, int[1] dim) -> Tensor
  variants: function
  dtypes: floating, complex
  split_backward: false
  reduction:
    identity: 0
    map: self * other
    combine: a + b

- func: dot(Tensor self, Tensor tensor) -> Tensor
  variants: function, method, out
  dtypes: integral, floating, complex
  checks:
    - require: self.dtype is tensor.dtype
      message: the dtypes must be equal, not {self.dtype} and {tensor.dtype}
    - require: self.ndim == 1 and self.shape == tensor.shape
      message: expected two equally long vectors, not shapes {self.shape} and {tensor.shape}
  composite: |
    is_integral = not (self.is_floating_point() or self.is_complex())
    return matmul(self, tensor) if is_integral else _dot(self, tensor, (0,))
  test: &two_vectors
    samples:
      - random(37), random(37)
      - random(0), random(0)
    reference: np.dot(self, tensor)
  doc: |
    The sum of the products of two vectors' elements. Neither is conjugated.

    >>> pyops.dot(pyops.tensor([1, 2, 3]), pyops.tensor([4, 0, -1]))
    tensor(1)

- func: vdot(Tensor self, Tensor other) -> Tensor
  variants: function, method, out
  dtypes: integral, floating, complex
  composite: return dot(conj(self), other)
  test:
    <<: *two_vectors
    reference: np.vdot(self, other)
  doc: Like `dot`, with `input` conjugated.

- func: mv(Tensor self, Tensor vec) -> Tensor
  variants: function, method, out
  dtypes: integral, floating, complex
  checks:
    - require: self.ndim == 2 and vec.ndim == 1
      message: expected a matrix and a vector, not {self.ndim} and {vec.ndim} dimensions
  composite: return matmul(self, vec)
  test:
    samples:
      - random(3, 4), random(4)
      - random(9, 11), random(11)
      - random(3, 0), random(0)
    reference: self @ vec
  doc: The product of a matrix and a vector.

- func: bmm(Tensor self, Tensor mat2) -> Tensor
  variants: function, method, out
  dtypes: integral, floating, complex
  checks:
    - require: self.ndim == mat2.ndim == 3 and self.size(0) == mat2.size(0)
      message: expected two equally long batches of matrices, not {self.shape} and {mat2.shape}
  composite: return matmul(self, mat2)
  test:
    samples:
      - random(2, 3, 4), random(2, 4, 7)
      - random(2, 3, 0), random(2, 0, 2)
    reference: self @ mat2
  doc: |
    The products of two batches of matrices, pair by pair. Unlike `matmul`, it does not broadcast.

    >>> pyops.bmm(pyops.ones(10, 3, 4), pyops.ones(10, 4, 5)).size(2)
    5

- func: _add_product(Tensor self, Tensor left, Tensor right, Scalar beta, Scalar alpha) -> Tensor
  dtypes: integral, floating, complex
  composite: pyops._composites.products.add_product
  test:
    samples:
      - random(5), random(3, 4), random(4, 5), 2, 3

- func: addmm(Tensor self, Tensor mat1, Tensor mat2, *, Scalar beta=1, Scalar alpha=1) -> Tensor
  variants: function, method, inplace, out
  dtypes: integral, floating, complex
  checks:
    - require: mat1.ndim == mat2.ndim == 2
      message: expected two matrices, not {mat1.ndim} and {mat2.ndim} dimensions
  composite: return _add_product(self, mat1, mat2, beta, alpha)
  test:
    samples:
      - random(3, 5), random(3, 4), random(4, 5)
      - random(5), random(3, 4), random(4, 5), beta=2, alpha=3
      - random(3, 5), random(3, 4), random(4, 5), beta=0
    reference: beta * self + alpha * (mat1 @ mat2)
  doc: |
    Computes `beta * input + alpha * (mat1 @ mat2)`, where `input` broadcasts to the product.

    A term whose factor is zero is left out, with any NaN in it. For integer tensors, `beta` and
    `alpha` are rounded towards zero.

    >>> pyops.addmm(pyops.tensor([10, 20]), pyops.tensor([[1], [2]]), pyops.tensor([[3, 4]]))
    tensor([[13, 24],
            [16, 28]])

- func: addmv(Tensor self, Tensor mat, Tensor vec, *, Scalar beta=1, Scalar alpha=1) -> Tensor
  variants: function, method, inplace, out
  dtypes: integral, floating, complex
  checks:
    - require: mat.ndim == 2 and vec.ndim == 1
      message: expected a matrix and a vector, not {mat.ndim} and {vec.ndim} dimensions
  composite: return _add_product(self, mat, vec, beta, alpha)
  test:
    samples:
      - random(3), random(3, 4), random(4)
      - random(1), random(3, 4), random(4), beta=2, alpha=3
    reference: beta * self + alpha * (mat @ vec)
  doc: Like `addmm`, for the product of a matrix and a vector.

- func: baddbmm(Tensor self, Tensor batch1, Tensor batch2, *, Scalar beta=1,
    Scalar alpha=1) -> Tensor
  variants: function, method, inplace, out
  dtypes: integral, floating, complex
  checks:
    - require: batch1.ndim == batch2.ndim == 3 and batch1.size(0) == batch2.size(0)
      message: expected two equally long batches of matrices, not {batch1.shape} and {batch2.shape}
  composite: return _add_product(self, batch1, batch2, beta, alpha)
  test:
    samples:
      - random(2, 3, 5), random(2, 3, 4), random(2, 4, 5)
      - random(3, 1), random(2, 3, 4), random(2, 4, 5), beta=2, alpha=3
    reference: beta * self + alpha * (batch1 @ batch2)
  doc: Like `addmm`, for the products of two batches of matrices.

- func: outer(Tensor self, Tensor vec2) -> Tensor
  aliases: ger
  variants: function, method, out
  checks:
    - require: self.ndim == vec2.ndim == 1
      message: expected two vectors, not {self.ndim} and {vec2.ndim} dimensions
  composite: return self.unsqueeze(1) * vec2
  test:
    samples:
      - random(3), random(4)
    reference: np.outer(self, vec2)
  doc: |
    The matrix of the products of each element of one vector with each of another.

    >>> pyops.outer(pyops.tensor([1, 2]), pyops.tensor([1, 10, 100]))
    tensor([[  1,  10, 100],
            [  2,  20, 200]])

- func: inner(Tensor self, Tensor other) -> Tensor
  variants: function, method, out
  dtypes: integral, floating, complex
  checks:
    - require: not self.ndim or not other.ndim or self.size(-1) == other.size(-1)
      message: shapes {self.shape} and {other.shape} must end in the same size
  composite: return tensordot(self, other, (-1, -1)) if self.ndim and other.ndim else self * other
  test:
    samples:
      - random(2, 3, 4), random(5, 4)
      - random(4), random(4)
      - random(), random(3)
    reference: np.inner(self, other)
  doc: Contracts the last dimensions of two tensors. If one is 0-dim, this is their plain product.

- func: tensordot(Tensor a, Tensor b, int|Any dims=2) -> Tensor
  variants: function, out
  dtypes: integral, floating, complex
  checks:
    - require: a.dtype is b.dtype
      message: the dtypes must be equal, not {a.dtype} and {b.dtype}
  composite: pyops._composites.products.tensordot
  test:
    samples:
      - random(2, 3, 4), random(3, 4, 2)
      - random(2, 3), random(2), 0
      - random(2, 3, 4), random(4, 5, 2), ((0, -1), (2, 0))
    reference: np.tensordot(a, b, dims)
  doc: |
    Sums the products of `a` and `b` over pairs of dimensions.

    `dims` is two lists that name those of each, or else a count: the last so many of `a`, and the
    first of `b`. The result has the remaining dimensions of `a`, and then those of `b`.

    >>> pyops.tensordot(pyops.ones(2, 3, 4), pyops.ones(4, 3), ([1, 2], [1, 0]))
    tensor([12., 12.])

- func: kron(Tensor self, Tensor other) -> Tensor
  variants: function, method, out
  composite: pyops._composites.products.kron
  test:
    samples:
      - random(2, 3), random(3, 2)
      - random(3), random(2, 1, 2)
      - random(2, 2, 2), random()
      - random(2, 0), random(3)
    reference: np.kron(self, other)
  doc: |
    The Kronecker product: a block for each element of `input`, which is `other` scaled by it.

    The tensor of lower rank gains leading dimensions of size one.

    >>> pyops.kron(pyops.tensor([1, 10]), pyops.tensor([[1, 2], [3, 4]]))
    tensor([[ 1,  2, 10, 20],
            [ 3,  4, 30, 40]])

- func: einsum(str equation, Tensor[] operands) -> Tensor
  variants: function
  composite: pyops._composites.einsum.einsum
  test:
    samples:
      - '"ij,jk", [random(3, 4), random(4, 2)]'
      - '"...ii->...i", [random(2, 3, 3)]'
      - '"bi,oij,bj->bo", [random(2, 3), random(2, 3, 4), random(2, 4)]'
      - '"...i,...i->...", [random(2, 1, 3), random(4, 3)]'
      - '"i,j->ji", [random(2), random(3)]'
    reference: np.einsum(equation, *operands)
  doc: |
    Sums products of the operands' elements, as an equation in Einstein's notation says.

    The equation has a letter for each dimension of each operand, with commas between operands, and
    then `->` and the letters of the result. Dimensions with one letter go together, and broadcast;
    within one operand, they take its diagonal. What the result lacks is summed. `...` stands for
    any further dimensions. Without `->`, the result has those, and then in alphabetical order the
    letters that occur once.

    Operands are multiplied two at a time, the cheapest pair first.

    >>> a = pyops.tensor([[1, 2], [3, 4]])
    >>> pyops.einsum("ij,jk->ik", a, a)
    tensor([[ 7, 10],
            [15, 22]])
    >>> pyops.einsum("ii", a)
    tensor(5)

- func: einsum.sublist(Any[] arguments) -> Tensor
  variants: function
  composite: pyops._composites.einsum.einsum_of_sublists
  test:
    samples:
      - (pyops.arange(6).view(2, 3), [0, 1], pyops.arange(3), [1], [0]),
    reference: np.einsum(*(np.asarray(x) if pyops.is_tensor(x) else x for x in arguments))
  doc: |
    In place of an equation, each operand may be followed by a list of its labels, which are `...`
    or integers below 52. One more list gives those of the result.

    >>> pyops.einsum(pyops.tensor([[1, 2], [3, 4]]), [0, 1], [1])
    tensor([4, 6])

- func: _cross(Tensor self, Tensor other) -> Tensor
  variants: function
  dtypes: integral, floating, complex
  shapes: self[3, N], other[3, N] -> result[3, N]
  indexed: |
    result[k, n] = (self[(k + 1) % 3, n] * other[(k + 2) % 3, n]
                    - self[(k + 2) % 3, n] * other[(k + 1) % 3, n])
  test:
    reference: np.cross(self, other, axis=-2)

- func: cross(Tensor self, Tensor other, int? dim=None) -> Tensor
  variants: function, method, out
  dtypes: integral, floating, complex
  composite: pyops._composites.products.cross
  test:
    samples:
      - random(2, 3, 3), random(2, 3, 3)
      - random(1, 3), random(3, 3), -1
    reference: np.cross(self, other, axis=self.shape.index(3) if dim is None else dim)
  doc: Like `linalg.cross`, but the default `dim` is the first of size 3.

- func: cross(Tensor self, Tensor other, *, int dim=-1) -> Tensor
  module: linalg
  variants: function, out
  dtypes: integral, floating, complex
  composite: pyops._composites.products.cross
  test:
    samples:
      - random(4, 3), random(1, 3)
      - random(3, 3), random(3, 3), dim=0
    reference: np.cross(self, other, axis=dim)
  doc: |
    The cross products of the 3-vectors along `dim`. The other dimensions broadcast.

    >>> pyops.linalg.cross(pyops.tensor([1, 0, 0]), pyops.tensor([0, 1, 0]))
    tensor([0, 0, 1])

- func: vecdot(Tensor x, Tensor y, *, int dim=-1) -> Tensor
  module: linalg
  variants: function, out
  dtypes: floating, complex
  checks:
    - require: x.dtype is y.dtype
      message: the dtypes must be equal, not {x.dtype} and {y.dtype}
  composite: |
    return vdot(x, y) if x.ndim == y.ndim == 1 and dim in (0, -1) else _dot(conj(x), y, (dim,))
  test:
    samples:
      - random(5), random(5)
      - random(2, 1, 5), random(3, 5)
      - random(4, 3), random(4, 3), dim=0
    reference: np.sum(np.conj(x) * y, dim)
  doc: The dot products along `dim`, with `x` conjugated. The tensors broadcast.

- func: matmul(Tensor self, Tensor other) -> Tensor
  module: linalg
  variants: function, out
  dtypes: integral, floating, complex
  composite: return pyops.matmul(self, other)
  test:
    samples:
      - random(2, 3, 4), random(4, 5)
    reference: self @ other
  doc: The same as `pyops.matmul`.

# Distances between points

- func: _cdist(Tensor x1, Tensor x2, float p) -> Tensor
  variants: function
  dtypes: float32, float64
  native:
    source: kernels/cdist.c
    core: (n,d),(m,d)->(n,m)
  dispatch:
    cuda: kernels/cuda/cdist.cu
  test:
    domain:
      p: one_of(2.0, 1.0, 0.0, inf, 3.0, 1.5)
    reference: np.linalg.norm(x1[..., None, :] - x2[..., None, :, :], p, -1)

- func: _cdist_backward(Tensor weight, Tensor x1, Tensor x2, Tensor distance, float p) -> Tensor
  variants: function
  dtypes: float32, float64
  native:
    source: kernels/cdist_backward.c
    core: (n,m),(n,d),(m,d),(n,m)->(n,d)
    strided: true
  dispatch:
    cuda: kernels/cuda/cdist_backward.cu
  test:
    domain:
      distance: (0.5, 4)
      p: one_of(2.0, 1.0, 3.0)
    reference: |
      gap = x1[..., None, :] - x2[..., None, :, :]
      np.sum(weight[..., None] * np.sign(gap) * (abs(gap) / distance[..., None]) ** (p - 1), -2)

# The derivative of a distance by one coordinate, for second derivatives.
- func: _distance_slope(Tensor gap, Tensor distance, float p) -> Tensor
  dtypes: float32, float64
  composite: |
    if p in (0, 1, pyops.inf):
        return sign(gap) * (pyops.abs(gap) >= distance if p > 1 else p)
    is_flat = distance == 0 if p == 2 else (distance == 0) | (gap == 0)
    ratio = where(is_flat, 1, gap) / where(distance == 0, 1, distance)
    return where(is_flat, 0, ratio if p == 2 else sign(ratio) * pyops.abs(ratio) ** (p - 1))
  test:
    domain:
      distance: (0.5, 4)
      p: one_of(2.0, 1.0, 3.0)

- func: cdist(Tensor x1, Tensor x2, float p=2.0,
    str compute_mode="use_mm_for_euclid_dist_if_necessary") -> Tensor
  variants: function
  dtypes: float32, float64
  checks:
    - require: x1.dtype is x2.dtype
      message: the dtypes must be equal, not {x1.dtype} and {x2.dtype}
    - require: x1.ndim > 1 and x2.ndim > 1 and x1.size(-1) == x2.size(-1)
      message: expected matrices with equally long rows, not shapes {x1.shape} and {x2.shape}
    - require: p >= 0
      message: p must not be negative, got {p}
    - require: |
        compute_mode in ("use_mm_for_euclid_dist_if_necessary", "use_mm_for_euclid_dist",
                         "donot_use_mm_for_euclid_dist")
      message: "{compute_mode!r} is not a compute_mode"
      error: ValueError
  composite: return _cdist(x1, x2, p)
  test:
    samples:
      - random(5, 3), random(4, 3)
      - random(2, 1, 3, 4), random(3, 2, 4), 1.0
      - random(3, 4), random(2, 4), inf
      - random(3, 4), random(2, 4), 2.5, "use_mm_for_euclid_dist"
    reference: np.linalg.norm(x1[..., None, :] - x2[..., None, :, :], p, -1)
  doc: |
    The `p`-norm distance from each row of `x1` to each row of `x2`. Leading dimensions broadcast.

    Whatever `compute_mode` says, it comes from the differences themselves, so that close points
    lose no accuracy. Neither it nor its gradient stores those differences.

    >>> pyops.cdist(pyops.tensor([[0.0, 0.0], [3.0, 0.0]]), pyops.tensor([[3.0, 4.0]]))
    tensor([[5.],
            [4.]])

# Norms

# The squares of large and of small elements are scaled and summed apart, so that none leaves the
# range of the dtype.
- func: _norm_2(Tensor self, int[1]? dim=None, bool keepdim=False) -> Tensor
  variants: function
  reduction:
    identity: 0, 0, 0
    map:
      float32: |
        size = abs(self)
        tiny = (size if size < 2.0**-50 else 0) * 2.0**90
        usual = 0 if size < 2.0**-50 or size > 2.0**40 else size
        huge = (size if size > 2.0**40 else 0) * 2.0**-90
        tiny * tiny, usual * usual, huge * huge
      float64: |
        size = abs(self)
        tiny = (size if size < 2.0**-480 else 0) * 2.0**600
        usual = 0 if size < 2.0**-480 or size > 2.0**480 else size
        huge = (size if size > 2.0**480 else 0) * 2.0**-600
        tiny * tiny, usual * usual, huge * huge
    combine: a[0] + b[0], a[1] + b[1], a[2] + b[2]
    finish:
      float32: |
        shrink = 2.0**-90
        low = sqrt(acc[0]) * shrink if acc[1] == 0 else sqrt(acc[1] + acc[0] * shrink * shrink)
        low if acc[2] == 0 else sqrt(acc[2] + acc[1] * shrink * shrink) * 2.0**90
      float64: |
        shrink = 2.0**-600
        low = sqrt(acc[0]) * shrink if acc[1] == 0 else sqrt(acc[1] + acc[0] * shrink * shrink)
        low if acc[2] == 0 else sqrt(acc[2] + acc[1] * shrink * shrink) * 2.0**600

- func: _norm_1(Tensor self, int[1]? dim=None, bool keepdim=False) -> Tensor
  variants: function
  reduction:
    identity: 0
    map: abs(self)
    combine: a + b

- func: _norm_0(Tensor self, int[1]? dim=None, bool keepdim=False) -> Tensor
  variants: function
  reduction:
    identity: 0
    map: self if self == 0 else 1
    combine: a + b

- func: _norm_max(Tensor self, int[1]? dim=None, bool keepdim=False) -> Tensor
  variants: function
  reduction:
    identity: 0
    map: abs(self)
    combine: max(a, b)

# Dividing by the element that counts most keeps the powers in range.
- func: _norm_p(Tensor self, float p, int[1]? dim=None, bool keepdim=False) -> Tensor
  variants: function
  rowwise: |
    size = abs(self)
    extreme = _norm_max(self) if p > 0 else 1 / _norm_max(1 / size)
    unit = extreme if 0 < extreme < inf else 1
    sum((size / unit) ** p) ** (1 / p) * unit
  test:
    domain:
      p: one_of(3.0, 1.5, 0.5, -1.0, -2.5)

- func: vector_norm(Tensor self, Scalar ord=2, int[1]? dim=None, bool keepdim=False, *,
    ScalarType? dtype=None) -> Tensor
  module: linalg
  variants: function, out
  dtypes: floating, complex
  composite: pyops._composites.norms.vector_norm
  test:
    samples:
      - random(3, 4)
      - random(3, 4), 1, (1,), True
      - random(2, 3, 4), 3, (0, 2)
      - random(3, 4), inf, (0,)
      - random(3, 4), -inf, (0,)
      - random(3, 4), -1.5
      - random(5), 0
    reference: |
      axes = dim or tuple(range(self.ndim))
      rows = np.moveaxis(self, axes, range(len(axes)))
      norms = np.linalg.norm(rows.reshape(-1, *rows.shape[len(axes) :]), ord, 0)
      np.expand_dims(norms, axes) if keepdim else norms
  doc: |
    Computes `sum(abs(input) ** ord) ** (1 / ord)` along `dim`, or over all elements.

    The orders `inf` and `-inf` give the greatest and least magnitude, and 0 counts the elements
    that are not zero. No power overflows or underflows unless the norm does. A norm of zero has the
    gradient zero.

    >>> pyops.linalg.vector_norm(pyops.tensor([[3.0, 4.0], [0.0, -2.0]]), dim=1)
    tensor([5., 2.])

- func: matrix_norm(Tensor self, Scalar|str ord="fro", int[] dim=[-2, -1], bool keepdim=False, *,
    ScalarType? dtype=None) -> Tensor
  module: linalg
  variants: function, out
  dtypes: floating, complex
  composite: pyops._composites.norms.matrix_norm
  test:
    samples:
      - random(3, 4)
      - random(2, 3, 4), "nuc", (0, 2), True
      - random(3, 4), 2
      - random(4, 3), -2
      - random(2, 3, 4), 1, (2, 1)
      - random(3, 4), -inf
    reference: np.linalg.norm(self, ord, dim, keepdim)
    skip:
      branch points: a second derivative through `svdvals` is NaN at a repeated or zero value
  doc: |
    A norm of the matrices whose rows and columns `dim` names.

    `"fro"` is the 2-norm of the elements. `"nuc"` is the sum of the singular values, and 2 the
    greatest. 1 is the greatest sum of a column's magnitudes, and `inf` that of a row's. A negative
    order takes the least instead.

    >>> pyops.linalg.matrix_norm(pyops.tensor([[1.0, -2.0], [3.0, 4.0]]), 1)
    tensor(6.)

- func: norm(Tensor self, Scalar|str? ord=None, int[1]? dim=None, bool keepdim=False, *,
    ScalarType? dtype=None) -> Tensor
  module: linalg
  variants: function, out
  dtypes: floating, complex
  composite: pyops._composites.norms.norm
  test:
    samples:
      - random(2, 3, 4)
      - random(5), 1
      - random(3, 4), 1
      - random(3, 4), 3, (1,), True
      - random(2, 3, 4), "nuc", (0, 1)
    reference: np.linalg.norm(self, ord, dim, keepdim)
  doc: |
    `vector_norm` over one dimension, or `matrix_norm` over two: those of `dim`, or else of `input`.

    With neither `ord` nor `dim`, it is the 2-norm of all the elements, in any shape.

    >>> pyops.linalg.norm(pyops.tensor([3.0, 4.0]))
    tensor(5.)

- func: norm(Tensor self, Scalar|str? p="fro", int[1]? dim=None, bool keepdim=False,
    ScalarType? dtype=None) -> Tensor
  variants: function, method, out
  dtypes: floating, complex
  composite: pyops._composites.norms.flat_norm
  test:
    samples:
      - random(2, 3, 4)
      - random(3, 4), 1
      - random(3, 4), 3, (1,), True
      - random(3, 4), "nuc"
    reference: |
      order = 2 if p == "fro" else p
      total = 0 if p == "nuc" else np.sum(abs(self) ** order, dim, keepdims=keepdim) ** (1 / order)
      np.linalg.norm(self, p) if p == "nuc" else total
  doc: |
    The vector norm of order `p` along `dim`, or over all elements, even those of a matrix.

    `"fro"` is the order 2, and `"nuc"` is the sum of a matrix's singular values.

    >>> pyops.tensor([[1.0, -2.0], [3.0, 4.0]]).norm(1)
    tensor(10.)

- func: dist(Tensor self, Tensor other, Scalar p=2) -> Tensor
  dtypes: floating, complex
  composite: return vector_norm(self - other, p)
  test:
    samples:
      - random(3, 4), random(4)
      - random(3, 4), random(3, 4), 1
      - random(5), random(5), 3.5
    reference: np.linalg.norm(np.ravel(self - other), p)
  doc: The `p`-norm of all the elements of `input - other`.

# Linear systems. Each kernel takes one matrix of a batch.

- func: _lu_factor(Tensor self) -> (Tensor factors, Tensor pivots)
  variants: function
  dtypes: *single_or_double
  result_dtype: self, int32
  native:
    source: kernels/lu_factor.c
    core: (n,n)->(n,n),(n)
    strided: true
    blas: true
  test:
    samples:
      - random(4, 4)
      # Given elements keep a sample clear of ties and of singular matrices.
      - &large_batch np.linspace(1, 1.1, 7300)[:, None, None] * [[5, 2, 3], [2, 6, 4], [3, 2, 7]]
    reference: |
      factors, pivots = np.vectorize(scipy.linalg.lu_factor, signature="(n,n)->(n,n),(n)")(self)
      factors.mT, pivots + 1

- func: _lu_solve(Tensor factors, Tensor pivots, Tensor B, bool adjoint) -> Tensor
  variants: function
  dtypes: *single_or_double
  arg_dtypes:
    pivots: int32
  native:
    source: kernels/lu_solve.c
    core: (n,n),(n),(n,k)->(n,k)
    blas: true
  test:
    domain:
      pivots: range(1, 4)
    samples:
      - random(3, 3), random(3), random(3, 2), False
      - random(3, 3), random(3), random(3, 1), True
      - random(3, 3), random(3), random(3, 22000), False
    reference: scipy.linalg.lu_solve((factors.T, pivots - 1), B, 2 * adjoint)

# `factors` are those of `self`, if they are known. `adjoint` solves with its adjoint instead.
- func: _solve(Tensor self, Tensor B, Any factors, bool adjoint) -> Tensor
  dtypes: *single_or_double
  composite: return _lu_solve(*(factors or _lu_factor(self)), B, adjoint)
  test:
    samples:
      - random(3, 3), random(2, 3, 2), None, False
      - random(2, 3, 3), random(3, 2), None, True

- func: solve(Tensor A, Tensor B, *, bool left=True) -> Tensor
  module: linalg
  variants: function, out
  dtypes: *single_or_double
  composite: pyops._composites.matrices.solve
  test:
    samples:
      - random(3, 3), random(3)
      - random(2, 3, 3), random(3, 2)
      - random(3, 3), random(2, 3), left=False
    reference: np.linalg.solve(A, B) if left else np.linalg.solve(A.T, B.T).T
  doc: |
    Solves `A @ X = B` for `X`, or `X @ A = B` if `left` is false. Leading dimensions broadcast.

    `B` holds vectors if it has one dimension, or the shape of `A` without its last. A singular `A`
    raises `LinAlgError`.

    >>> pyops.linalg.solve(pyops.tensor([[2.0, 1.0], [0.0, 4.0]]), pyops.tensor([4.0, 8.0]))
    tensor([1., 2.])

- func: _solve_triangular(Tensor self, Tensor B, bool upper, bool unitriangular) -> Tensor
  variants: function
  dtypes: *single_or_double
  native:
    source: kernels/solve_triangular.c
    core: (n,n),(n,k)->(n,k)
    strided: true
    blas: true
  test:
    samples:
      - random(3, 3), random(2, 3, 2), False, False
      - random(2, 3, 3), random(3, 1), True, False
      - random(4, 4), random(4, 2), True, True
      - random(3, 3), random(7300, 3, 3), True, False
    domain: &no_zeros
      self: (0.5, 4)
    reference: |
      part = np.triu(self, unitriangular) if upper else np.tril(self, -unitriangular)
      np.linalg.solve(part + unitriangular * np.eye(self.shape[-1]), B)

- func: solve_triangular(Tensor self, Tensor B, *, bool upper, bool left=True,
    bool unitriangular=False) -> Tensor
  module: linalg
  variants: function, out
  dtypes: *single_or_double
  composite: pyops._composites.matrices.solve_triangular
  test:
    samples:
      - random(3, 3), random(3, 2), upper=True
      - random(3, 3), random(2, 3), upper=False, left=False, unitriangular=True
    domain: *no_zeros
    reference: |
      options = dict(lower=not upper, unit_diagonal=unitriangular, trans=int(not left))
      solution = scipy.linalg.solve_triangular(self, B if left else B.T, **options)
      solution if left else solution.T
  doc: |
    Like `solve`, for matrices `B`, reading only the upper or the lower triangle of `input`.

    `unitriangular` takes the diagonal to be ones. A zero on it gives infinities or NaN.

- func: _inverse(Tensor self, bool strict) -> Tensor
  variants: function
  dtypes: *single_or_double
  native:
    source: kernels/inverse.c
    core: (n,n)->(n,n)
    strided: true
    blas: true
  test:
    samples:
      - random(2, 3, 3), True
      - np.linspace(1, 1.1, 7300)[:, None, None] * [[5, 2, 3], [2, 6, 4], [3, 2, 7]], True
    reference: np.linalg.inv(self)

- func: inv(Tensor A) -> Tensor
  module: linalg
  variants: function, out
  aliases: array_api.linalg.inv
  dtypes: *single_or_double
  checks: &square_a
    - require: A.ndim > 1 and A.size(-1) == A.size(-2)
      message: expected square matrices in the last two dimensions, not {A.shape}
  composite: return _inverse(A, True)
  test:
    samples: &square_samples
      - random(3, 3)
      - random(2, 4, 4)
      - random(0, 0)
    reference: np.linalg.inv(A)
  doc: |
    The inverse of each matrix. A singular one raises `LinAlgError`.

    To multiply by an inverse, `solve` is faster and more accurate.

    >>> pyops.linalg.inv(pyops.tensor([[1.0, 2.0], [2.0, 2.0]]))
    tensor([[-1.0000,  1.0000],
            [ 1.0000, -0.5000]])

- func: inverse(Tensor self) -> Tensor
  variants: function, method, out
  dtypes: *single_or_double
  composite: return inv(self)
  test:
    samples: *square_samples
    reference: np.linalg.inv(self)
  doc: The same as `linalg.inv`.

- func: _pinv(Tensor self, Any atol, Any rtol, bool hermitian) -> Tensor
  dtypes: *single_or_double
  composite: pyops._composites.matrices.pinv
  test:
    samples:
      - random(4, 2), None, None, False

- func: _pinv_backward(Tensor grad, Tensor A, Tensor inverse) -> Tensor
  dtypes: *single_or_double
  composite: pyops._composites.matrix_gradients.pinv_backward
  test:
    samples:
      - random(2, 3), random(3, 2), random(2, 3)

- func: pinv(Tensor self, *, Tensor|float? atol=None, Tensor|float? rtol=None,
    bool hermitian=False) -> Tensor
  module: linalg
  variants: function, out
  dtypes: *single_or_double
  composite: return _pinv(self, atol, rtol, hermitian)
  test:
    samples:
      - random(2, 4, 3)
      - "[[2, 7, 2], [5, 3, 2]], rtol=0.01"
      - random(0, 3)
    reference: np.linalg.pinv(self, rtol=rtol)
  doc: |
    The Moore-Penrose pseudoinverse of each matrix.

    Singular values count as zero as they do for `matrix_rank`; `rcond` is another name for `rtol`.
    The gradient assumes that the rank stays the same.

    >>> pyops.linalg.pinv(pyops.tensor([[2.0, 0.0]]))
    tensor([[0.5000],
            [0.0000]])

- func: pinv.rcond(Tensor self, Tensor|float rcond, bool hermitian=False) -> Tensor
  module: linalg
  variants: function, out
  dtypes: *single_or_double
  composite: return _pinv(self, None, rcond, hermitian)
  test:
    samples:
      - "[[2, 5], [7, 3], [2, 2]], 0.01"
    reference: np.linalg.pinv(self, rcond)

- func: _matrix_rank(Tensor self, Any atol, Any rtol, bool hermitian) -> Tensor
  dtypes: *single_or_double
  composite: pyops._composites.matrices.matrix_rank
  test:
    samples:
      - random(4, 2), None, None, False

- func: matrix_rank(Tensor self, *, Tensor|float? atol=None, Tensor|float? rtol=None,
    bool hermitian=False) -> Tensor
  module: linalg
  variants: function, out
  dtypes: *single_or_double
  composite: return _matrix_rank(self, atol, rtol, hermitian)
  test:
    samples:
      - random(2, 4, 3), rtol=0.3
      - random(3, 3), rtol=0.3, hermitian=True
    reference: np.linalg.matrix_rank(self, rtol=rtol, hermitian=hermitian)
  doc: |
    How many singular values of each matrix exceed both `atol` and `rtol` times the greatest.

    The default `rtol` is the dtype's epsilon times the longer side, or zero if `atol` is positive.
    `tol` is an `atol` with no `rtol`. With `hermitian`, only the lower triangle is read.

    >>> pyops.linalg.matrix_rank(pyops.tensor([[1.0, 2.0], [2.0, 4.0]]))
    tensor(1)

- func: matrix_rank.tol(Tensor self, Tensor|float tol, bool hermitian=False) -> Tensor
  module: linalg
  variants: function, out
  dtypes: *single_or_double
  composite: return _matrix_rank(self, tol, 0.0, hermitian)
  test:
    samples:
      - random(2, 4, 3), 1.3
    reference: np.linalg.matrix_rank(self, tol)

- func: matrix_power(Tensor self, int n) -> Tensor
  module: linalg
  variants: function, out
  aliases: array_api.linalg.matrix_power
  dtypes: integral, floating, complex
  composite: pyops._composites.matrices.matrix_power
  test: &matrix_power
    samples:
      - random(2, 3, 3), 0
      - random(3, 3), 1
      - random(2, 2), 3
      - random(2, 2), -2
    reference: np.linalg.matrix_power(self, n)
  doc: |
    Each matrix to the power `n`, by repeated squaring. A negative power is one of the inverse.

    >>> pyops.linalg.matrix_power(pyops.tensor([[1, 1], [1, 0]]), 10)
    tensor([[89, 55],
            [55, 34]])

- func: matrix_power(Tensor self, int n) -> Tensor
  variants: function, method, out
  dtypes: integral, floating, complex
  composite: pyops._composites.matrices.matrix_power
  test: *matrix_power
  doc: The same as `linalg.matrix_power`.

# Determinants

- func: _determinant(Tensor self) -> (Tensor value, Tensor sign, Tensor logarithm)
  variants: function
  dtypes: *single_or_double
  native:
    source: kernels/determinant.c
    core: (n,n)->(),(),()
    strided: true
    blas: true
  test:
    samples:
      - random(2, 4, 4)
      - random(0, 0)
      - *large_batch
    reference: np.linalg.det(self), *np.linalg.slogdet(self)

# The next two have a gradient each, as that of the logarithm is infinite for a singular matrix.
- func: _det(Tensor self) -> Tensor
  dtypes: *single_or_double
  composite: return _determinant(self)[0]
  test:
    samples: *square_samples

- func: _slogdet(Tensor self) -> (Tensor sign, Tensor logarithm)
  dtypes: *single_or_double
  composite: return _determinant(self)[1:]
  test:
    samples: *square_samples

- func: _cofactors(Tensor self) -> Tensor
  dtypes: *single_or_double
  composite: pyops._composites.matrix_gradients.cofactors
  test:
    domain:  # a third derivative of `det` needs distinct singular values
      self: (1, 8)
    samples:
      - "[[5, 2, 3], [2, 6, 4], [3, 2, 7]]"

- func: _cofactors_backward(Tensor grad, Tensor A) -> Tensor
  dtypes: *single_or_double
  composite: pyops._composites.matrix_gradients.cofactors_backward
  test:
    domain:
      A: (1, 8)
    samples:
      - random(3, 3), [[5, 2, 3], [2, 6, 4], [3, 2, 7]]

- func: det(Tensor A) -> Tensor
  module: linalg
  variants: function, out
  aliases: array_api.linalg.det
  dtypes: *single_or_double
  checks: *square_a
  composite: return _det(A)
  test:
    samples: *square_samples
    reference: np.linalg.det(A)
  doc: |
    The determinant of each matrix. Its first two derivatives are right for singular matrices too.

    >>> pyops.linalg.det(pyops.tensor([[1.0, 2.0], [4.0, 4.0]]))
    tensor(-4.)

- func: det(Tensor self) -> Tensor
  dtypes: *single_or_double
  composite: return pyops.linalg.det(self)
  test:
    samples: *square_samples
    reference: np.linalg.det(self)
  doc: The same as `linalg.det`.

- func: slogdet(Tensor A) -> (Tensor sign, Tensor logabsdet)
  module: linalg
  variants: function, out
  aliases: array_api.linalg.slogdet
  dtypes: *single_or_double
  composite: pyops._composites.matrices.slogdet
  test:
    samples: *square_samples
    reference: tuple(np.linalg.slogdet(A))
  doc: |
    The sign of each determinant and the logarithm of its magnitude, which do not overflow.

    A complex sign has the magnitude one. A singular matrix gives 0 and `-inf`.

- func: slogdet(Tensor self) -> (Tensor sign, Tensor logabsdet)
  variants: function, method, out
  dtypes: *single_or_double
  composite: pyops._composites.matrices.slogdet
  test:
    samples: *square_samples
    reference: tuple(np.linalg.slogdet(self))
  doc: The same as `linalg.slogdet`.

# Decompositions. An output of size (0,0) is one that the shared kernel is to leave out.

- func: _cholesky(Tensor self, bool upper=False) -> Tensor
  variants: function
  dtypes: *single_or_double
  native:
    source: kernels/cholesky.c
    core: (n,n)->(n,n)
    strided: true
    blas: true
  test:
    samples:
      - "[[4, 2, -1], [3, 5, 3], [1, 0, 7]], True"
      - *large_batch
    hermitian: self
    reference: np.linalg.cholesky(self, upper=upper)

- func: _cholesky_backward(Tensor grad, Tensor factor) -> Tensor
  dtypes: *single_or_double
  composite: pyops._composites.matrix_gradients.cholesky_backward
  test:
    samples:
      - random(3, 3), random(3, 3)

- func: cholesky(Tensor self, *, bool upper=False) -> Tensor
  module: linalg
  variants: function, out
  aliases: array_api.linalg.cholesky
  dtypes: *single_or_double
  checks:
    - require: self.ndim > 1 and self.size(-1) == self.size(-2)
      message: expected square matrices in the last two dimensions, not {self.shape}
  composite: return _cholesky(self, upper)
  test:
    samples:
      - "[[4, 3, 1], [2, 5, 0], [-1, 3, 7]]"
      - "[[[2, 1], [0, 3]], [[5, -2], [1, 1]]], upper=True"
    hermitian: self
    reference: np.linalg.cholesky(self, upper=upper)
  doc: |
    The lower triangular `L` for which `L @ L.mH` is the matrix; or with `upper`, `L.mH`.

    Only that triangle is read, and the gradient is the one for a matrix that stays Hermitian. One
    that is not positive-definite raises `LinAlgError`.

    >>> pyops.linalg.cholesky(pyops.tensor([[4.0, 2.0], [2.0, 10.0]]))
    tensor([[2., 0.],
            [1., 3.]])

- func: _qr(Tensor self) -> (Tensor Q, Tensor R)
  variants: function
  dtypes: *single_or_double
  checks: &not_wide
    - require: self.ndim > 1 and self.size(-2) >= self.size(-1)
      message: expected matrices that are not wide, not shape {self.shape}
  native: &qr
    source: kernels/qr.c
    core: (m,n)->(m,n),(n,n)
    strided: true
    blas: true
  test:
    samples: &tall_samples
      - random(3, 3)
      - random(2, 4, 2)
      - *large_batch
    reference: tuple(np.linalg.qr(self))

- func: _qr_complete(Tensor self) -> (Tensor Q, Tensor R)
  variants: function
  dtypes: *single_or_double
  checks: *not_wide
  native:
    <<: *qr
    core: (m,n)->(m,m),(m,n)
  test:
    samples:
      - random(2, 3, 3)
      - *large_batch
    reference: tuple(np.linalg.qr(self, "complete"))

- func: _qr_r(Tensor self) -> (Tensor Q, Tensor R)
  variants: function
  dtypes: *single_or_double
  checks: *not_wide
  native:
    <<: *qr
    core: (m,n)->(0,0),(n,n)
  test:
    samples: *tall_samples
    reference: self[..., :0, :0], np.linalg.qr(self, "r")

- func: _qr_backward(Tensor grad_q, Tensor grad_r, Tensor Q, Tensor R) -> Tensor
  dtypes: *single_or_double
  composite: pyops._composites.matrix_gradients.qr_backward
  test:
    samples:
      - random(3, 2), random(2, 2), random(3, 2), random(2, 2)

- func: qr(Tensor A, str mode="reduced") -> (Tensor Q, Tensor R)
  module: linalg
  variants: function, out
  aliases: array_api.linalg.qr
  dtypes: *single_or_double
  composite: pyops._composites.matrices.qr
  test:
    domain:  # which keeps out the matrices of zeros and of ones
      A: (1, 8)
    samples:
      - random(2, 4, 2)
      - "[[2, 7, 2], [5, 3, 2]], 'complete'"
      - random(3, 2), "r"
    reference: (np.empty(0), np.linalg.qr(A, "r")) if mode == "r" else tuple(np.linalg.qr(A, mode))
  doc: |
    Factorises each matrix as `Q @ R`, where `Q` has orthonormal columns and `R` is upper
    triangular.

    `Q` has as many columns as the shorter side of `A`. The mode `"complete"` makes it square, and
    `"r"` leaves it empty. The gradient needs those first columns of `A` to be independent, and a
    tall matrix has none in the mode `"complete"`.

    >>> pyops.linalg.qr(pyops.tensor([[3.0], [4.0]])).R
    tensor([[-5.]])

- func: _svd(Tensor self) -> (Tensor U, Tensor S, Tensor Vh)
  variants: function
  dtypes: *single_or_double
  checks: *not_wide
  native: &svd
    source: kernels/svd.c
    core: (m,n)->(m,n),(n),(n,n)
    strided: true
    blas: true
  test:
    domain:  # equal elements would leave the vectors undetermined
      self: (1, 8)
    samples:
      - "[[2, 5], [7, 3], [2, 2]]"
      - *large_batch
    reference: |
      U, S, Vh = np.linalg.svd(self, full_matrices=False)
      phase = np.sign(np.take_along_axis(Vh, abs(Vh).argmax(-1, keepdims=True), -1))
      U * phase.mT, S, Vh / phase

- func: _svdvals(Tensor self) -> (Tensor U, Tensor S, Tensor Vh)
  variants: function
  dtypes: *single_or_double
  checks: *not_wide
  native:
    <<: *svd
    core: (m,n)->(0,0),(n),(0,0)
  test:
    samples: *tall_samples
    reference: self[..., :0, :0], np.linalg.svdvals(self), self[..., :0, :0]

- func: _svd_backward(Tensor grad_u, Tensor grad_s, Tensor grad_vh, Tensor U, Tensor S,
    Tensor Vh) -> Tensor
  dtypes: *single_or_double
  composite: pyops._composites.matrix_gradients.svd_backward
  test:
    samples:
      - random(3, 2), random(2), random(2, 2), random(3, 2), [3, 1], [[2, -1], [1, 2]]

- func: svd(Tensor A, bool full_matrices=True, *, str? driver=None) -> (Tensor U, Tensor S,
    Tensor Vh)
  module: linalg
  variants: function, out
  aliases: array_api.linalg.svd
  dtypes: *single_or_double
  checks: &no_driver
    - require: driver is None
      message: there is no choice of driver, so it cannot be {driver!r}
  composite: pyops._composites.matrices.svd
  test:
    domain:
      A: (1, 8)
    samples:
      - "[[5, 2, 3], [2, 6, 4], [3, 2, 7]]"
      - "[[2, 5], [7, 3], [2, 2]], False"
      - "[[2, 7, 2], [5, 3, 2]], False"
    reference: |
      U, S, Vh = np.linalg.svd(A, full_matrices)
      is_wide = A.shape[-2] < A.shape[-1]
      short = U.conj().mT if is_wide else Vh
      phase = np.sign(np.take_along_axis(short, abs(short).argmax(-1, keepdims=True), -1))
      U * phase.mT, S, Vh / phase
  doc: |
    Factorises each matrix as `U @ diag_embed(S) @ Vh`, with the singular values `S` descending.

    `U` has orthonormal columns, and `Vh` orthonormal rows. With `full_matrices` both are square,
    and the gradient ignores the vectors that this adds. In each of the shorter vectors, or else in
    each row of `Vh`, the largest element is real and positive. The vectors have a gradient only
    where the singular values are distinct. NaN or infinity raises `LinAlgError`.

    >>> U, S, Vh = pyops.linalg.svd(pyops.tensor([[0.0, 2.0], [-3.0, 0.0]]))
    >>> S
    tensor([3., 2.])

- func: svdvals(Tensor A, *, str? driver=None) -> Tensor
  module: linalg
  variants: function, out
  aliases: array_api.linalg.svdvals
  dtypes: *single_or_double
  checks: *no_driver
  composite: pyops._composites.matrices.svdvals
  test:
    samples:
      - random(2, 4, 3)
      - random(2, 5)
    reference: np.linalg.svdvals(A)
  doc: |
    The singular values of each matrix, descending. This is faster than `svd`.

    Where one is repeated or zero, a second derivative is NaN.

- func: _eigh(Tensor self) -> (Tensor values, Tensor vectors)
  variants: function
  dtypes: *single_or_double
  native: &eigh
    source: kernels/eigh.c
    core: (n,n)->(n),(n,n)
    strided: true
    blas: true
  test:
    domain:  # equal elements would leave the vectors undetermined
      self: (1, 8)
    samples:
      - "[[5, 2, 3], [2, 6, 4], [3, 2, 7]]"
      - *large_batch
    hermitian: self
    reference: |
      values, V = np.linalg.eigh(self)
      values, V / np.sign(np.take_along_axis(V, abs(V).argmax(-2, keepdims=True), -2))

- func: _eigvalsh(Tensor self) -> (Tensor values, Tensor vectors)
  variants: function
  dtypes: *single_or_double
  native:
    <<: *eigh
    core: (n,n)->(n),(0,0)
  test:
    samples:
      - random(2, 4, 4)
      - random(0, 0)
      - *large_batch
    hermitian: self
    reference: np.linalg.eigvalsh(self), self[..., :0, :0]

- func: _eigh_backward(Tensor grad_values, Tensor grad_vectors, Tensor values, Tensor V) -> Tensor
  dtypes: *single_or_double
  composite: pyops._composites.matrix_gradients.eigh_backward
  test:
    samples:
      - random(2), random(2, 2), [1, 3], [[2, -1], [1, 2]]

- func: eigh(Tensor self, str UPLO="L") -> (Tensor eigenvalues, Tensor eigenvectors)
  module: linalg
  variants: function, out
  aliases: array_api.linalg.eigh
  dtypes: *single_or_double
  composite: pyops._composites.matrices.eigh
  test:
    domain:
      self: (1, 8)
    samples:
      - "[[5, 2, 3], [2, 6, 4], [3, 2, 7]]"
      - "[[5, 2, 3], [2, 6, 4], [3, 2, 7]], 'U'"
    hermitian: self
    reference: |
      values, V = np.linalg.eigh(self, UPLO)
      values, V / np.sign(np.take_along_axis(V, abs(V).argmax(-2, keepdims=True), -2))
  doc: |
    The eigenvalues of each Hermitian matrix, ascending, and its orthonormal eigenvectors as
    columns.

    Only the lower triangle is read, or the upper for `UPLO="U"`, and the gradient is the one for a
    matrix that stays Hermitian. The largest element of each vector is real and positive. The
    vectors have a gradient only where the eigenvalues are distinct. NaN or infinity raises
    `LinAlgError`.

    >>> pyops.linalg.eigh(pyops.tensor([[3.0, 0.0], [0.0, -1.0]])).eigenvalues
    tensor([-1.,  3.])

- func: eigvalsh(Tensor self, str UPLO="L") -> Tensor
  module: linalg
  variants: function, out
  aliases: array_api.linalg.eigvalsh
  dtypes: *single_or_double
  composite: pyops._composites.matrices.eigvalsh
  test:
    samples:
      - random(2, 3, 3)
      - random(4, 4), "U"
    hermitian: self
    reference: np.linalg.eigvalsh(self, UPLO)
  doc: The eigenvalues that `eigh` gives. This is faster.

# Fourier transforms. The first three call scipy.fft; `dim` is not empty, and counts from the front.

- func: _fft_c2c(Tensor self, int[] dim, str norm, bool forward) -> Tensor
  dtypes: float32, float64, complex64, complex128
  composite: pyops._composites.fourier.complex_to_complex
  test:
    samples:
      - random(3, 4), (1,), "backward", True
      - random(3, 4), (1, 0), "forward", False

- func: _fft_r2c(Tensor self, int[] dim, str norm, bool forward) -> Tensor
  dtypes: float32, float64
  composite: pyops._composites.fourier.real_to_complex
  test:
    samples:
      - random(3, 4), (1,), "backward", True
      - random(3, 4), (1, 0), "ortho", False

- func: _fft_c2r(Tensor self, int[] dim, int length, str norm, bool forward) -> Tensor
  dtypes: complex64, complex128
  composite: pyops._composites.fourier.complex_to_real
  test:
    samples:
      - random(2, 3), (1,), 4, "backward", True
      - random(3, 4), (1, 0), 5, "forward", False

# Scales the elements of half a spectrum that also stand for their mirror images.
- func: _scale_mirrored(Tensor self, int dim, int length, float factor) -> Tensor
  dtypes: complex64, complex128
  composite: |
    weights = ones(self.size(dim), dtype=self.dtype.to_real(), device=self.device)
    weights[1 : (length + 1) // 2] = factor
    return self * weights.view(-1, *[1] * (self.ndim - 1 - dim))
  test:
    samples:
      - random(3, 2), 0, 4, 2.0

- func: _fft_along(Tensor self, int? n, int dim, str? norm, str kind, bool forward) -> Tensor
  dtypes: &any_signal bool, integral, float32, float64, complex
  composite: pyops._composites.fourier.transform_one
  test:
    samples:
      - random(5), 4, 0, None, "neither", True

- func: _fft_over(Tensor self, int[]? s, int[]? dim, str? norm, str kind, bool forward) -> Tensor
  dtypes: *any_signal
  composite: pyops._composites.fourier.transform
  test:
    samples:
      - random(2, 3), None, None, None, "output", True

- func: fft(Tensor self, int? n=None, int dim=-1, str? norm=None) -> Tensor
  module: fft
  variants: function, out
  dtypes: *any_signal
  composite: return _fft_along(self, n, dim, norm, "neither", True)
  test:
    samples: &along
      - random(2, 6)
      - random(4, 2), 9, 0, "ortho"
      - random(7), 4, norm="forward"
    reference: np.fft.fft(self * 1.0, n, dim, norm)
  doc: |
    The discrete Fourier transform along `dim`, which is first cut or padded with zeros to `n`.

    `norm` says which direction is divided by `n`: `"backward"`, the default, or `"forward"`. With
    `"ortho"`, both are divided by its square root.

    >>> pyops.fft.fft(pyops.tensor([1.0, 2.0, 3.0, 4.0])).real
    tensor([10., -2., -2., -2.])

- func: ifft(Tensor self, int? n=None, int dim=-1, str? norm=None) -> Tensor
  module: fft
  variants: function, out
  dtypes: *any_signal
  composite: return _fft_along(self, n, dim, norm, "neither", False)
  test:
    samples: *along
    reference: np.fft.ifft(self * 1.0, n, dim, norm)
  doc: The inverse of `fft` with the same `norm`.

- func: rfft(Tensor self, int? n=None, int dim=-1, str? norm=None) -> Tensor
  module: fft
  variants: function, out
  dtypes: &real_signal bool, integral, float32, float64
  composite: return _fft_along(self, n, dim, norm, "input", True)
  test:
    samples: *along
    reference: np.fft.rfft(self * 1.0, n, dim, norm)
  doc: |
    Like `fft` for a real signal, but gives only the `n // 2 + 1` frequencies from zero upwards.

    The others are their conjugates.

    >>> pyops.fft.rfft(pyops.tensor([0.0, 1.0, 0.0, -1.0])).abs()
    tensor([0., 2., 0.])

- func: irfft(Tensor self, int? n=None, int dim=-1, str? norm=None) -> Tensor
  module: fft
  variants: function, out
  dtypes: *any_signal
  composite: return _fft_along(self, n, dim, norm, "output", False)
  test:
    samples: *along
    reference: np.fft.irfft(self * 1.0, n, dim, norm)
  doc: |
    The inverse of `rfft`: a real signal of `n` points, by default `2 * (input.size(dim) - 1)`.

    A signal of odd length comes back only if `n` is given.

    >>> pyops.fft.irfft(pyops.fft.rfft(pyops.tensor([1.0, 2.0, 3.0, 4.0])))
    tensor([1., 2., 3., 4.])

- func: hfft(Tensor self, int? n=None, int dim=-1, str? norm=None) -> Tensor
  module: fft
  variants: function, out
  dtypes: *any_signal
  composite: return _fft_along(self, n, dim, norm, "output", True)
  test:
    samples: *along
    reference: np.fft.hfft(self * 1.0, n, dim, norm)
  doc: The real spectrum of a Hermitian signal, from its first half. `n` is as for `irfft`.

- func: ihfft(Tensor self, int? n=None, int dim=-1, str? norm=None) -> Tensor
  module: fft
  variants: function, out
  dtypes: *real_signal
  composite: return _fft_along(self, n, dim, norm, "input", False)
  test:
    samples: *along
    reference: np.fft.ihfft(self * 1.0, n, dim, norm)
  doc: The inverse of `hfft`, which gives the first half of the signal that has this spectrum.

- func: fftn(Tensor self, int[1]? s=None, int[1]? dim=None, str? norm=None) -> Tensor
  module: fft
  variants: function, out
  dtypes: *any_signal
  composite: return _fft_over(self, s, dim, norm, "neither", True)
  test:
    samples: &over
      - random(2, 3, 3)
      - random(2, 3, 4), (3, 5), (2, 0), "ortho"
    reference: np.fft.fftn(self * 1.0, s, dim, norm)
  doc: |
    `fft` along each of `dim`, with the lengths `s`, in which -1 keeps a length.

    The default `dim` is the last `len(s)` dimensions, or all.

- func: ifftn(Tensor self, int[1]? s=None, int[1]? dim=None, str? norm=None) -> Tensor
  module: fft
  variants: function, out
  dtypes: *any_signal
  composite: return _fft_over(self, s, dim, norm, "neither", False)
  test:
    samples: *over
    reference: np.fft.ifftn(self * 1.0, s, dim, norm)
  doc: The inverse of `fftn` with the same `norm`.

- func: rfftn(Tensor self, int[1]? s=None, int[1]? dim=None, str? norm=None) -> Tensor
  module: fft
  variants: function, out
  dtypes: *real_signal
  composite: return _fft_over(self, s, dim, norm, "input", True)
  test:
    samples: *over
    reference: np.fft.rfftn(self * 1.0, s, dim, norm)
  doc: Like `fftn` for a real signal, with the last of `dim` halved as by `rfft`.

- func: irfftn(Tensor self, int[1]? s=None, int[1]? dim=None, str? norm=None) -> Tensor
  module: fft
  variants: function, out
  dtypes: *any_signal
  composite: return _fft_over(self, s, dim, norm, "output", False)
  test:
    samples: *over
    reference: np.fft.irfftn(self * 1.0, s, dim, norm)
  doc: The inverse of `rfftn`. Give `s` if the last length is odd.

- func: fft2(Tensor self, int[1]? s=None, int[1] dim=[-2, -1], str? norm=None) -> Tensor
  module: fft
  variants: function, out
  dtypes: *any_signal
  composite: return _fft_over(self, s, dim, norm, "neither", True)
  test:
    samples: &plane
      - random(2, 3, 4)
      - random(3, 4), (2, 5), norm="forward"
    reference: np.fft.fft2(self * 1.0, s, dim, norm)
  doc: |
    `fftn`, by default over the last two dimensions.

- func: ifft2(Tensor self, int[1]? s=None, int[1] dim=[-2, -1], str? norm=None) -> Tensor
  module: fft
  variants: function, out
  dtypes: *any_signal
  composite: return _fft_over(self, s, dim, norm, "neither", False)
  test:
    samples: *plane
    reference: np.fft.ifft2(self * 1.0, s, dim, norm)
  doc: |
    `ifftn`, by default over the last two dimensions.

- func: rfft2(Tensor self, int[1]? s=None, int[1] dim=[-2, -1], str? norm=None) -> Tensor
  module: fft
  variants: function, out
  dtypes: *real_signal
  composite: return _fft_over(self, s, dim, norm, "input", True)
  test:
    samples: *plane
    reference: np.fft.rfft2(self * 1.0, s, dim, norm)
  doc: |
    `rfftn`, by default over the last two dimensions.

- func: irfft2(Tensor self, int[1]? s=None, int[1] dim=[-2, -1], str? norm=None) -> Tensor
  module: fft
  variants: function, out
  dtypes: *any_signal
  composite: return _fft_over(self, s, dim, norm, "output", False)
  test:
    samples: *plane
    reference: np.fft.irfft2(self * 1.0, s, dim, norm)
  doc: |
    `irfftn`, by default over the last two dimensions.

- func: _frequency(Tensor step, float first_negative, float n, float duration) -> Tensor
  variants: function
  dtypes: float64
  pointwise: (step - n if step >= first_negative else step) / duration

- func: _frequencies(int n, float d, bool one_sided, ScalarType? dtype, Device? device) -> Tensor
  dtypes: floating, complex
  composite: pyops._composites.fourier.frequencies
  test:
    samples:
      - 5, 1.0, False, dtype, None

- func: fftfreq(int n, float d=1.0, *, ScalarType? dtype=None, Layout? layout=None,
    Device? device=None, bool requires_grad=False) -> Tensor
  module: fft
  variants: function, out
  aliases: array_api.fft.fftfreq
  dtypes: floating, complex
  composite: return _frequencies(n, d, False, dtype, device).requires_grad_(requires_grad)
  test:
    samples: &frequency_samples
      - 5, dtype=dtype
      - 8, 0.25, dtype=dtype
    reference: np.fft.fftfreq(n, d)
  doc: |
    The frequency of each element of an `fft` of `n` samples that are `d` apart.

    >>> pyops.fft.fftfreq(4, 0.25)
    tensor([ 0.,  1., -2., -1.])

- func: rfftfreq(int n, float d=1.0, *, ScalarType? dtype=None, Layout? layout=None,
    Device? device=None, bool requires_grad=False) -> Tensor
  module: fft
  variants: function, out
  aliases: array_api.fft.rfftfreq
  dtypes: floating, complex
  composite: return _frequencies(n, d, True, dtype, device).requires_grad_(requires_grad)
  test:
    samples: *frequency_samples
    reference: np.fft.rfftfreq(n, d)
  doc: The frequency of each element of an `rfft` of `n` samples that are `d` apart.

- func: _roll_by_half(Tensor self, int[]? dim, bool inverse) -> Tensor
  composite: pyops._composites.fourier.shift
  test:
    samples:
      - random(3, 4), None, False

- func: fftshift(Tensor self, int[1]? dim=None) -> Tensor
  module: fft
  variants: function
  composite: return _roll_by_half(self, dim, False)
  test:
    samples: &shift_samples
      - random(3, 4)
      - random(2, 5), (-1,)
    reference: np.fft.fftshift(self, dim)
  doc: |
    Rolls a spectrum along `dim`, or along all, so that its frequencies ascend.

    >>> pyops.fft.fftshift(pyops.tensor([0, 1, 2, -2, -1]))
    tensor([-2, -1,  0,  1,  2])

- func: ifftshift(Tensor self, int[1]? dim=None) -> Tensor
  module: fft
  variants: function
  composite: return _roll_by_half(self, dim, True)
  test:
    samples: *shift_samples
    reference: np.fft.ifftshift(self, dim)
  doc: The inverse of `fftshift`, from which it differs for odd lengths.

- func: stft(Tensor self, int n_fft, int? hop_length=None, int? win_length=None,
    Tensor? window=None, bool center=True, str pad_mode="reflect", bool normalized=False,
    bool? onesided=None, bool? return_complex=None, bool? align_to_window=None) -> Tensor
  dtypes: float32, float64, complex64, complex128
  composite: pyops._composites.spectrogram.stft
  test:
    samples:
      - random(12), 4, 2, window=random(4), return_complex=True
      - random(2, 11), 5, 3, window=random(5), center=False, normalized=True, return_complex=True
    reference: |
      padded = np.pad(self, n_fft // 2, "reflect") if center else self
      frames = np.lib.stride_tricks.sliding_window_view(padded, n_fft, -1)[..., ::hop_length, :]
      transform = np.fft.fft if np.iscomplexobj(self) else np.fft.rfft
      transform(frames * window, norm="ortho" if normalized else None).mT
  doc: |
    The short-time Fourier transform of a signal, or of each of a batch: frequencies by frames.

    Frames have `n_fft` samples, and start `hop_length` apart, by default a quarter of that. Each is
    multiplied by `window`, which has `win_length` samples and lies in its middle. `center` pads the
    signal by `n_fft // 2` at both ends, as `pad_mode` says; `align_to_window` instead starts the
    first window at the first sample. `normalized` divides by the square root of `n_fft`.

    A real signal gives only the frequencies from zero upwards, unless `onesided` is false, and
    needs `return_complex`. If that is false, the real and imaginary parts form a last dimension.

    >>> spectra = pyops.stft(pyops.ones(64), 16, window=pyops.hann_window(16), return_complex=True)
    >>> tuple(spectra.shape)
    (9, 17)

- func: istft(Tensor self, int n_fft, int? hop_length=None, int? win_length=None,
    Tensor? window=None, bool center=True, bool normalized=False, bool? onesided=None,
    int? length=None, bool return_complex=False) -> Tensor
  dtypes: complex
  arg_dtypes:
    window: floating, complex
  composite: pyops._composites.spectrogram.istft
  test:
    samples:
      - random(3, 5), 4, 2
      - random(2, 6, 3), 6, 2, center=False, return_complex=True
    reference: |
      frames = np.fft.ifft(self, axis=-2) if return_complex else np.fft.irfft(self, n_fft, -2)
      places = np.arange(n_fft)[:, None] + hop_length * np.arange(self.shape[-1])
      covers = places[..., None] == np.arange(places.max() + 1)
      signal = np.tensordot(frames, covers) / covers.sum((0, 1))
      signal[..., n_fft // 2 : -(n_fft // 2)] if center else signal
  doc: |
    The inverse of `stft` with the same arguments, by adding up the overlapping frames.

    The windows must leave no sample out. `length` cuts the signal, or pads it with zeros.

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

- func: H(Tensor(a) self) -> Tensor(a)
  variants: property
  checks:
    - require: self.ndim in (0, 2)
      message: expected a matrix, not shape {self.shape}; mH takes a batch
  composite: return self.mH
  test:
    samples:
      - random(2, 3)
    reference: np.conj(self.T)
  doc: The conjugate transpose of a matrix.

- func: mH(Tensor(a) self) -> Tensor(a)
  variants: property
  checks:
    - require: self.ndim != 1
      message: a vector has no matrices to transpose
  composite: return self.mT.conj()
  test:
    reference: np.conj(self.swapaxes(-2, -1) if self.ndim else self)
  doc: The conjugate of `mT`.

- func: adjoint(Tensor(a) self) -> Tensor(a)
  composite: return self.mH
  test:
    reference: np.conj(self.swapaxes(-2, -1) if self.ndim else self)
  doc: The same as `mH`.

- func: movedim(Tensor(a) self, int[1] source, int[1] destination) -> Tensor(a)
  aliases: moveaxis, array_api.moveaxis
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
    size = self.shape[geometry.wrap_dim(dim, self.ndim)]
    start = 0 if pyops.is_tensor(start) and start.is_meta else int(start)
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
  doc: |
    Views with at least three dimensions.

    The shape `(n,)` becomes `(1, n, 1)`, and `(m, n)` becomes `(m, n, 1)`.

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
    lines = [t.view(geometry.replaced(ones, d, t.numel())) for t, d in zip(tensors, dims)]
    return broadcast_tensors(lines)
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

- func: _restride(Tensor(a) self, int[] size, int[] stride, int start,
    ScalarType dtype) -> Tensor(a)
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
    strided: true
    shape: (length,)
    vmap: |
      sums = _unstride(self, (length, *stride), offset, len(self) * length)
      return sums.view(len(self), length)
  dispatch:
    cuda: pyops.cuda._natives.indexing.unstride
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
    starts = geometry.parts(range(0, length or 1, size or 1))
    return tuple(pyops.slice(self, dim, at, at + size) for at in starts)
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
    sizes = -(-length // chunks) if length else [0] * len(geometry.parts(range(chunks)))
    return split(self, sizes, dim)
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
  doc: |
    Views along `dim`, either so many whose sizes differ by at most one, or those between indices.

- func: unbind(Tensor(a) self, int dim=0) -> Tensor(a)[]
  composite: return tuple(select(self, dim, at) for at in geometry.parts(range(self.size(dim))))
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
    return tuple(p if t.ndim == grad.ndim else p.reshape(0) for t, p in zip(tensors, parts))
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
  doc: |
    Copies of the whole tensor, so many along each dimension. More counts add dimensions in front.

- func: tile(Tensor self, int[] dims) -> Tensor
  aliases: array_api.tile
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
  doc: |
    Shifts elements along `dims`, or in row-major order. Those that leave one end enter the other.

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
  composite: |
    return diag_embed(self, diagonal) if self.ndim == 1 else self.diagonal(diagonal).clone()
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
    - require: |
        len(size) <= self.ndim and all(a in (1, b) for a, b in zip(size[::-1], self.shape[::-1]))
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
    Its views stay with the old memory.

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
    vmap: |
      table, _, places, at = _batched_places(self, None, index, dim, span, wraps)
      return _gather(table, *places).movedim(at, 0)
  dispatch:
    cuda: pyops.cuda._natives.indexing.gather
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

# The same places of every row. It is faster than `_gather` where they come in runs.
- func: _picked(Tensor self, Tensor place) -> Tensor
  variants: function
  dtypes: float32, float64
  arg_dtypes:
    place: int64
  shapes: self[N], place[M] -> result[M]
  indexed: result[m] = self[place[m]]

- func: _scatter(Tensor self, Tensor values, Tensor index, int dim, int span, bool wraps) -> Tensor
  variants: function, inplace
  dtypes: all
  arg_dtypes: *indices
  updates: true
  raw_halves: true
  native:
    source: kernels/index/scatter.c
    strided: true
    vmap: |
      table, values, places, _ = _batched_places(self, values, index, dim, span, wraps)
      return _scatter_(table, values, *places)
  dispatch:
    cuda: pyops.cuda._natives.indexing.scatter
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
    strided: true
    vmap: |
      table, values, places, _ = _batched_places(self, values, index, dim, span, wraps)
      return _scatter_add_(table, values, *places)
  dispatch:
    cuda: pyops.cuda._natives.indexing.scatter_add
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
    strided: true
    vmap: |
      table, values, places, _ = _batched_places(self, values, index, dim, span, wraps)
      return _scatter_reduce_(table, values, *places, reduce, include_self)
  dispatch:
    cuda: pyops.cuda._natives.indexing.scatter_reduce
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
  composite: pyops._composites.scatter_gradients.reduction_gradients
  test:
    domain: *three_places
    samples:
      - random(4), random(4), random(5), random(5), 0, 1, False, "sum", False

- func: _batched_places(Tensor table, Tensor? values, Tensor index, int dim, int span,
    bool wraps) -> Any
  arg_dtypes: *indices
  composite: pyops._composites.scattering.batched_places
  test:
    domain: *three_places
    samples:
      - random(2, 3, 4), random(2, 4), random(2, 5), 0, 1, False
    skip:
      layouts: an index with a zero stride is one that all examples share

- func: _gather_backward(int[] size, Tensor grad, Tensor index, int dim, int span,
    bool wraps) -> Any
  arg_dtypes: *indices
  composite: pyops._batching.summing.scattered
  test:
    domain: *three_places
    samples:
      - (3, 4), random(2, 4), random(2), 0, 1, False
    skip: *deferred

- func: _last_writes(int[] size, Tensor index, int dim, int span, bool wraps) -> Tensor
  arg_dtypes: *indices
  composite: pyops._composites.scatter_gradients.last_writes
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
  dispatch:
    cuda: pyops.cuda._natives.indexing.positions
  test:
    samples:
      - pyops.arange(12).view(3, 4) % 3 == 0, 4
      - pyops.arange(100_000) % 2 == 0, 50_000
    reference: np.argwhere(self)
    skip:
      vmap: its length is a count of one example's elements

- func: _as_elements_of(Tensor|Scalar value, Tensor model) -> Tensor
  composite: pyops._composites.copying.as_elements_of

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
    skip: *shape_from_elements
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
  composite: pyops._composites.indexing.masked_scatter_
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

- func: scatter.value(Tensor self, int dim, Tensor index, Scalar value, *,
    str? reduce=None) -> Tensor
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
  composite: pyops._composites.scattering.index_add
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
    skip: *shape_from_elements
  doc: The coordinates of each element that is not zero, one a row.

- func: nonzero(Tensor self, *, bool as_tuple=False) -> Tensor
  variants: function, method, out
  composite: return unbind(argwhere(atleast_1d(self)), 1) if as_tuple else argwhere(self)
  test:
    domain:
      as_tuple: one_of(False)
    reference: np.argwhere(self)
    skip: *shape_from_elements
  doc: |
    The coordinates of each element that is not zero, one a row, or as a vector for each dimension.

    >>> pyops.tensor([0, 3, 5]).nonzero()
    tensor([[1],
            [2]])

- func: repeat_interleave(Tensor self, Tensor|int repeats, int? dim=None, *,
    int? output_size=None) -> Tensor
  arg_dtypes: &counts
    repeats: int32, int64
  composite: pyops._composites.repeating.repeat_interleave
  test:
    domain: &few_times
      repeats: range(3)
    samples:
      - random(2, 3), 2
      - random(2, 3), [2, 0, 3], -1, output_size=5
    reference: np.repeat(self, repeats, dim)
  doc: |
    Repeats each slice along `dim`, or each element, in its place: equally often, or by its own
    count.

    Given only counts, it repeats their indices.

- func: repeat_interleave.indices(Tensor repeats, *, int? output_size=None) -> Tensor
  variants: function
  arg_dtypes: *counts
  checks:
    - require: repeats.ndim == 1
      message: expected a vector of counts, not shape {repeats.shape}
  composite: pyops._composites.repeating.repeated_indices
  test:
    domain: *few_times
    samples:
      - "[1, 0, 2, 2, 0, 0, 1], output_size=6"
    reference: np.repeat(np.arange(7), repeats)

# Order

- func: _argsort(Tensor self, bool descending) -> Tensor
  variants: function
  dtypes: &ordered bool, integral, floating
  result_dtype: int64
  native:
    source: kernels/order/argsort.c
    core: (n)->(n)
  dispatch:
    cuda: pyops.cuda._natives.ordering.argsort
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
  dispatch:
    cuda: pyops.cuda._natives.ordering.select
  test:
    domain:
      ranks: range(self.shape[-1] // 5)
    samples:
      - random(3, 20), random(3, 4), False
      - random(2, 4000), random(2, 3), False
      - random(70_000), random(5), False
    reference: np.take_along_axis(np.argsort(self, kind="stable"), ranks, -1)

# For each value, how many elements of a sorted row are less or, with `right`, not greater. NaN is
# the greatest. `levels` is the number of bits in the row's length.
- func: _search(Tensor self, Tensor values, int right, int levels) -> Tensor
  variants: function
  dtypes: int32, int64, uint64, float32, float64
  result_dtype: int64
  shapes: self[N], values[M] -> result[M]
  indexed: |
    row = extend(self, 0)
    for m in M:
        value, below = values[m], 0
        for level in levels:
            left = N >> level
            middle = row[below + (left >> 1)]
            is_less = middle < value or (value != value and middle == middle)
            is_equal = middle == value or (value != value and middle != middle)
            below += left - (left >> 1) if is_less or (right and is_equal) else 0
        result[m] = below
  test:
    samples:
      - "[0, 0, 1, 1, 1], random(70_000), 0, 3"
      - "[0, 1], random(19), 1, 2"
    domain:
      levels: range(4)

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

- func: kthvalue(Tensor self, int k, int dim=-1, bool keepdim=False) -> (Tensor values,
    Tensor indices)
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
      message: the median of no elements is NaN, which {self.dtype} cannot hold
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
  doc: |
    The least of the most frequent elements along `dim`, and the last index at which it stands.

    No NaN equals another.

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
  composite: pyops._composites.searching.searchsorted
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
  doc: |
    How many of the ascending `boundaries` are below each element or, with `right`, not above it.

- func: isin(Tensor|Scalar elements, Tensor|Scalar test_elements, *, bool assume_unique=False,
    bool invert=False) -> Tensor
  variants: function, out
  dtypes: *ordered
  composite: pyops._composites.searching.isin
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
    skip: &merges_ties
      <<: *shape_from_elements
      branch points: the size of the result changes at a tie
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
    skip: *merges_ties
  doc: Like `unique`, but merges only equal neighbours, and keeps the order.

- func: _distinct(Tensor self, bool return_inverse, bool return_counts, int? dim, bool sorts) -> Any
  composite: pyops._composites.counting.distinct
  test:
    samples:
      - random(9), True, True, None, False
    skip: *merges_ties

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
    skip: *shape_from_elements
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
      - random(9), 2
    reference: np.histogram(self, bins, (min, max) if min < max else None)[0]
  doc: |
    Counts the elements in equal bins from `min` to `max` or, if those are equal, over their range.

# What is outside the range gets the bin after the last.
- func: _bin_of(Tensor self, int bins, Tensor low, Tensor high) -> Tensor
  variants: function
  dtypes: float64
  result_dtype: int64
  checks:
    - require: bins > 0
      message: expected some bins
  pointwise: |
    min(floor((self - low) * bins / (high - low)), bins - 1) if low <= self <= high else bins
  test:
    domain:
      low: (-3, -1)
      high: (1, 3)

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
    same = dtype in (None, self.dtype) and (device is None or device._code == self._device_code)
    arranged = memory_format in (None, pyops.preserve_format) or self.is_contiguous(memory_format)
    return self if same and arranged and not copy else _copy(self, dtype, device, memory_format)

- func: cpu(Tensor(a) self, MemoryFormat? memory_format=None) -> Tensor(a)
  variants: method
  composite: return _convert(self, None, pyops.device("cpu"), False, memory_format)
  doc: The tensor itself if it is on the CPU, and otherwise a copy that is.
  test:
    skip:
      meta: a meta tensor has no elements to move
      device: it leaves the device

- func: type_as(Tensor(a) self, Tensor other) -> Tensor(a)
  variants: method
  composite: return _convert(self, other.dtype, other.device)
  doc: Converts to the dtype and device of `other`.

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

# Optimisers. Their options are numbers, since each flag would double the kernels. `sign` is -1 to
# maximise. Testing `decay` keeps a decay of zero from making NaN of an infinite parameter.

- func: _sgd_step_(Tensor(a!) param, Tensor gradient, float lr, float decay, float sign) -> ()
  variants: function
  pointwise: |
    slope = sign * gradient + (0 if decay == 0 else decay * param)
    param = param - lr * slope

# `lookahead` is the momentum in Nesterov's form, and otherwise zero.
- func: _sgd_momentum_step_(Tensor(a!) param, Tensor(b!) velocity, Tensor gradient, float lr,
    float decay, float sign, float momentum, float dampening, float lookahead) -> ()
  variants: function
  pointwise: |
    slope = sign * gradient + (0 if decay == 0 else decay * param)
    velocity = momentum * velocity + (1 - dampening) * slope
    param = param - lr * (velocity if lookahead == 0 else slope + lookahead * velocity)

# `decay` is added to the gradient, and `shrink` is AdamW's decay, which bypasses the averages.
# The weights are `1 - beta ** step`, which every thread of a GPU would otherwise work out.
- func: _adam_step_(Tensor(a!) param, Tensor(b!) average, Tensor(c!) power, Tensor gradient,
    float weight1, float weight2, float lr, float beta1, float beta2, float eps, float decay,
    float shrink, float sign) -> ()
  variants: function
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
  variants: function
  pointwise: |
    slope = sign * gradient + (0 if decay == 0 else decay * param)
    average = lerp(average, slope, 1 - beta1)
    power = beta2 * power + (1 - beta2) * slope * slope
    peak = maximum(peak, power)
    spread = sqrt(peak) * (1 / sqrt(weight2)) + eps
    param = param * (1 - lr * shrink) - lr / weight1 * average / spread
  test:
    domain: *adam_domain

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
      device: *unspecified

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
      vmap: *unspecified
      device: *unspecified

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

- func: _arange(Scalar start, Scalar step, int length, ScalarType dtype,
    Device? device=None) -> Tensor
  variants: function
  dtypes: int64, float32, float64
  native:
    source: kernels/arange.c
    shape: (length,)
  dispatch:
    cuda: kernels/cuda/arange.cu
  test:
    samples:
      - 3, -2, 9, dtype
      - -5, 3, 70_000, dtype
    reference: start + step * np.arange(length)

- func: scalar_tensor(Scalar s, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None,
    bool requires_grad=False) -> Tensor
  composite: |
    chosen = dtype or pyops.get_default_dtype()
    return full((), s, dtype=chosen, device=device, requires_grad=requires_grad)
  test:
    samples:
      - 3
      - 1, dtype=dtype
    reference: np.array(s)
  doc: A 0-dim tensor. It has the default floating dtype unless one is given, whatever `s` is.

- func: empty_strided(int[] size, int[] stride, *, ScalarType? dtype=None, Layout? layout=None,
    Device? device=None, bool requires_grad=False) -> Tensor
  composite: pyops._composites.creation.empty_strided
  test:
    samples:
      - (0, 3), (1, 2), dtype=dtype
    reference: np.empty(size)
  doc: |
    Like `empty`, with these strides and just enough memory for them. They may be negative.

    >>> pyops.empty_strided((2, 3), (1, 2)).stride()
    (1, 2)

- func: new_empty(Tensor self, int[] size, *, ScalarType? dtype=None, Layout? layout=None,
    Device? device=None, bool requires_grad=False) -> Tensor
  variants: method
  composite: |
    dtype, device = dtype or self.dtype, device or self.device
    return empty(size, dtype=dtype, device=device, requires_grad=requires_grad)
  test:
    samples:
      - random(2), (3, 0)
    reference: np.empty(size)
  doc: Like `empty`, with this tensor's dtype and device unless others are given.

- func: new_empty_strided(Tensor self, int[] size, int[] stride, *, ScalarType? dtype=None,
    Layout? layout=None, Device? device=None, bool requires_grad=False) -> Tensor
  variants: method
  composite: |
    dtype, device = dtype or self.dtype, device or self.device
    return empty_strided(size, stride, dtype=dtype, device=device, requires_grad=requires_grad)
  test:
    samples:
      - random(2), (3, 0), (1, 3)
    reference: np.empty(size)
  doc: Like `empty_strided`, with this tensor's dtype and device unless others are given.

- func: new_full(Tensor self, int[] size, Scalar fill_value, *, ScalarType? dtype=None,
    Layout? layout=None, Device? device=None, bool requires_grad=False) -> Tensor
  variants: method
  composite: |
    dtype, device = dtype or self.dtype, device or self.device
    return full(size, fill_value, dtype=dtype, device=device, requires_grad=requires_grad)
  test:
    samples:
      - random(2), (3, 4), 1
    reference: np.full(size, fill_value)
  doc: |
    Like `full`, with this tensor's dtype and device unless others are given.

    >>> pyops.tensor([1, 2]).new_full((3,), 7)
    tensor([7, 7, 7])

- func: new_zeros(Tensor self, int[] size, *, ScalarType? dtype=None, Layout? layout=None,
    Device? device=None, bool requires_grad=False) -> Tensor
  variants: method
  composite: return self.new_full(size, 0, dtype=dtype, device=device, requires_grad=requires_grad)
  test:
    samples:
      - random(2), (3, 4)
    reference: np.zeros(size)
  doc: |
    Like `zeros`, with this tensor's dtype and device unless others are given.

    >>> pyops.tensor([True]).new_zeros(2)
    tensor([False, False])

- func: new_ones(Tensor self, int[] size, *, ScalarType? dtype=None, Layout? layout=None,
    Device? device=None, bool requires_grad=False) -> Tensor
  variants: method
  composite: return self.new_full(size, 1, dtype=dtype, device=device, requires_grad=requires_grad)
  test:
    samples:
      - random(2), (3, 4)
    reference: np.ones(size)
  doc: Like `ones`, with this tensor's dtype and device unless others are given.

- func: new_tensor(Tensor self, Any data, *, ScalarType? dtype=None, Layout? layout=None,
    Device? device=None, bool requires_grad=False) -> Tensor
  variants: method
  composite: |
    dtype, device = dtype or self.dtype, device or self.device
    return tensor(data, dtype=dtype, device=device, requires_grad=requires_grad)
  test:
    samples:
      - random(2), np.eye(3)
    reference: np.array(data)
  doc: Like `tensor`, with this tensor's dtype and device unless others are given.

- func: eye(int n, int? m=None, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None,
    bool requires_grad=False) -> Tensor
  variants: function, out
  checks:
    - require: n >= 0 and (m is None or m >= 0)
      message: a matrix cannot have a negative size, but n is {n} and m is {m}
  composite: |
    columns = n if m is None else m
    result = zeros((n, columns), dtype=dtype, device=device)
    result.as_strided((min(n, columns),), (columns + 1,)).fill_(1)
    return result.requires_grad_(requires_grad)
  test:
    samples:
      - 3
      - 2, 5, dtype=dtype
      - 5, 2, dtype=dtype
      - 0, 2
    reference: np.eye(n, m)
  doc: |
    A matrix of `n` rows and `m` columns, or a square one, with ones on the diagonal.

    >>> pyops.eye(2, 3)
    tensor([[1., 0., 0.],
            [0., 1., 0.]])

- func: linspace(Tensor|Scalar start, Tensor|Scalar end, int steps, *, ScalarType? dtype=None,
    Layout? layout=None, Device? device=None, bool requires_grad=False) -> Tensor
  variants: function, out
  composite: pyops._composites.ranges.linspace
  test:
    samples:
      - -3, 9, 5, dtype=dtype
      - 0.25, -7.5, 70_001
      - 2, 5, 1, dtype=dtype
      - 2, 5, 0
    reference: np.linspace(start, end, steps)
  doc: |
    `steps` evenly spaced numbers from `start` to `end`, both included.

    For an integer dtype, the ends and then each number are rounded towards zero.

    >>> pyops.linspace(0, 1, 5)
    tensor([0.0000, 0.2500, 0.5000, 0.7500, 1.0000])

- func: _linspace(Scalar start, Scalar end, int steps, ScalarType dtype,
    Device? device=None) -> Tensor
  variants: function
  dtypes: int64, uint64, float32, float64
  native:
    source: kernels/linspace.c
    shape: (steps,)
  dispatch:
    cuda: kernels/cuda/linspace.cu
  test:
    samples:
      - 11, 3, 5, dtype
      - 1, 140_001, 70_001, dtype
    reference: np.linspace(start, end, steps)

- func: logspace(Tensor|Scalar start, Tensor|Scalar end, int steps, float base=10.0, *,
    ScalarType? dtype=None, Layout? layout=None, Device? device=None,
    bool requires_grad=False) -> Tensor
  variants: function, out
  composite: pyops._composites.ranges.logspace
  test:
    samples:
      - 0, 6, 4, 2.0, dtype=dtype
      - -2.5, 3, 12
    reference: np.logspace(start, end, steps, base=base)
  doc: |
    Raises `base` to each number of `linspace(start, end, steps)`.

    For an integer dtype, the ends and then each power are rounded towards zero.

    >>> pyops.logspace(0, 3, 4, base=2)
    tensor([1., 2., 4., 8.])

- func: hann_window(int window_length, bool periodic=True, *, ScalarType? dtype=None,
    Layout? layout=None, Device? device=None, bool requires_grad=False) -> Tensor
  dtypes: floating
  composite: |
    window = _cosine_window(window_length, periodic, 0.5, 0.5, dtype, device)
    return window.requires_grad_(requires_grad)
  test:
    samples:
      - 8, dtype=dtype
      - 7, False
      - 1
    reference: scipy.signal.windows.hann(window_length, sym=not periodic)
  doc: |
    The Hann window, `sin(pi * n / period) ** 2`.

    The period is `window_length`, which suits `stft`, or one less if `periodic` is false, which
    makes the window symmetric.

    >>> pyops.hann_window(4)
    tensor([0.0000, 0.5000, 1.0000, 0.5000])

- func: hamming_window(int window_length, bool periodic=True, float alpha=0.54, float beta=0.46, *,
    ScalarType? dtype=None, Layout? layout=None, Device? device=None,
    bool requires_grad=False) -> Tensor
  dtypes: floating
  composite: |
    window = _cosine_window(window_length, periodic, alpha, beta, dtype, device)
    return window.requires_grad_(requires_grad)
  test:
    samples:
      - 8, dtype=dtype
      - 7, False, 0.6, 0.3
      - 1
    reference: scipy.signal.windows.general_cosine(window_length, (alpha, beta), not periodic)
  doc: The Hamming window, `alpha - beta * cos(2 * pi * n / period)`. See `hann_window`.

- func: _cosine_window(int length, bool periodic, float alpha, float beta, ScalarType? dtype,
    Device? device) -> Tensor
  dtypes: floating
  checks:
    - require: length >= 0
      message: a window cannot have a negative length, such as {length}
  composite: |
    if length < 2:
        return ones(length, dtype=dtype, device=device)
    period = length if periodic else length - 1
    steps = arange(period // 2 + 1, dtype=pyops.float64, device=device)
    rising = _raised_cosine(steps, period, alpha, beta).to(dtype or pyops.get_default_dtype())
    return cat((rising, rising[period + 1 - length : period + 1 - len(rising)].flip(0)))
  test:
    samples:
      - 6, True, 0.5, 0.25, dtype, None

- func: _raised_cosine(Tensor step, float period, float alpha, float beta) -> Tensor
  variants: function
  dtypes: float64
  pointwise: |
    sine = sin(step * (pi / period))  # which keeps the digits of the small values
    alpha - beta + 2 * beta * sine * sine

# Random numbers

- func: rand(int[] size, *, Generator? generator=None, ScalarType? dtype=None, Layout? layout=None,
    Device? device=None, bool requires_grad=False) -> Tensor
  variants: function, out
  dtypes: floating, complex
  composite: return _sample(size, False, generator, dtype, device).requires_grad_(requires_grad)
  notes:
    - &reproducibility |
      A seed gives the same values at any thread count and in any layout, but not PyTorch's.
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

- func: _random(int[] size, int seed, int stream, int bits, bool normal, ScalarType dtype,
    Device? device=None) -> Tensor
  variants: function
  dtypes: float32, float64
  native:
    source: kernels/random.c
    shape: size
  dispatch:
    cuda: pyops.cuda._natives.sampling.random
  test:
    samples:
      - (3, 5), 1, 2, 24, False, dtype
      - (257, 263), 3, 4, 24, True, dtype

- func: rand_like(Tensor self, *, Generator? generator=None, ScalarType? dtype=None,
    Layout? layout=None, Device? device=None, bool requires_grad=False,
    MemoryFormat? memory_format=None) -> Tensor
  variants: function
  composite: |
    dtype, device = dtype or self.dtype, device or self.device
    values = rand(self.shape, generator=generator, dtype=dtype, device=device)
    return _arranged_like(values, self, memory_format).requires_grad_(requires_grad)
  notes: [*reproducibility]
  doc: Like `rand`, with the shape, dtype, device and order of dimensions of `input`.

- func: randn_like(Tensor self, *, Generator? generator=None, ScalarType? dtype=None,
    Layout? layout=None, Device? device=None, bool requires_grad=False,
    MemoryFormat? memory_format=None) -> Tensor
  variants: function
  composite: |
    dtype, device = dtype or self.dtype, device or self.device
    values = randn(self.shape, generator=generator, dtype=dtype, device=device)
    return _arranged_like(values, self, memory_format).requires_grad_(requires_grad)
  notes: [*reproducibility]
  doc: |
    Like `randn`, with the shape, dtype, device and order of dimensions of `input`.

    >>> pyops.randn_like(pyops.zeros(2, 3)).shape
    pyops.Size([2, 3])

- func: _arranged_like(Tensor values, Tensor model, MemoryFormat? memory_format) -> Tensor
  composite: pyops._composites.sampling.arranged_like

- func: uniform_(Tensor(a!) self, float from=0.0, float to=1.0, *,
    Generator? generator=None) -> Tensor(a!)
  variants: method
  dtypes: floating, complex
  composite: pyops._composites.sampling.uniform_
  notes: [*reproducibility]
  doc: |
    Fills the tensor uniformly from `from` up to but without `to`; a complex one in both parts.

    >>> x = pyops.empty(100).uniform_(-2, 2)
    >>> bool((x.abs() <= 2).all())
    True

- func: _wrap_around(Tensor self, float start, float end) -> Tensor
  variants: function, inplace
  pointwise: start if self >= end else self

- func: normal(Tensor mean, Tensor|float std=1.0, *, Generator? generator=None) -> Tensor
  variants: function, out
  dtypes: floating
  composite: pyops._composites.sampling.normal
  test: &positive_std
    domain:
      std: (0, inf)
    skip:
      gradient: a sample has no gradient, although it moves with its parameters under a fixed seed
  notes: [*reproducibility]
  doc: |
    Samples normal distributions with these means and standard deviations.

    Either may be a tensor, and they broadcast. Two numbers need a `size`. The gradient is zero;
    for one that follows the sample, write `mean + std * randn_like(std)`.

    >>> pyops.normal(pyops.tensor([1.0, 2.0]), 0.0)
    tensor([1., 2.])

- func: normal.number_mean(float mean, Tensor std, *, Generator? generator=None) -> Tensor
  variants: function, out
  dtypes: floating
  composite: pyops._composites.sampling.normal
  test: *positive_std

- func: normal.size(float mean, float std, int[] size, *, Generator? generator=None,
    ScalarType? dtype=None, Layout? layout=None, Device? device=None,
    bool requires_grad=False) -> Tensor
  variants: function, out
  dtypes: floating, complex
  composite: |
    result = empty(size, dtype=dtype, device=device).normal_(mean, std, generator=generator)
    return result.requires_grad_(requires_grad)
  test:
    samples:
      - 1.5, 0.5, (3, 4), dtype=dtype

- func: _spread_noise(Tensor noise, Tensor|Scalar mean, Tensor|Scalar std) -> Tensor
  variants: function, inplace
  dtypes: floating, complex
  pointwise: mean + std * noise

- func: normal_(Tensor(a!) self, float mean=0.0, float std=1.0, *,
    Generator? generator=None) -> Tensor(a!)
  variants: method
  dtypes: floating, complex
  checks:
    - require: std >= 0
      message: std cannot be negative or NaN, but is {std}
  composite: pyops._composites.sampling.normal_
  notes: [*reproducibility]
  doc: |
    Fills the tensor from a normal distribution.

    Each part of a complex element has this mean, and half of the variance.

- func: exponential_(Tensor(a!) self, float lambd=1.0, *, Generator? generator=None) -> Tensor(a!)
  variants: method
  dtypes: floating
  checks:
    - require: lambd > 0
      message: the rate lambd must be positive, but is {lambd}
  composite: pyops._composites.sampling.exponential_
  notes: [*reproducibility]
  doc: Fills the tensor from the exponential distribution whose mean is `1 / lambd`.

# `least` keeps the result from zero, since its logarithm or reciprocal is often taken.
- func: _waiting_time(Tensor noise, float rate, float least) -> Tensor
  variants: function
  pointwise: log1p(-max(noise, least)) * (-1 / rate)
  test:
    domain:
      noise: (0, 0.9)
      least: one_of(2.0**-24)

- func: bernoulli(Tensor self, *, Generator? generator=None) -> Tensor
  variants: function, method, out
  dtypes: floating
  composite: return _trials(self, self, generator).to(self.dtype).contiguous()
  test:
    domain:
      self: (0, 1)
  notes: [*reproducibility]
  doc: |
    Gives one with the probability in each element, or with `p`, and otherwise zero.

    >>> pyops.bernoulli(pyops.tensor([0.0, 1.0, 1.0]))
    tensor([0., 1., 1.])

- func: bernoulli.p(Tensor self, float p, *, Generator? generator=None) -> Tensor
  dtypes: bool, integral, floating
  composite: return empty_like(self).bernoulli_(p, generator=generator)
  test:
    domain:
      p: (0, 1)

- func: bernoulli_(Tensor(a!) self, Tensor|float p=0.5, *, Generator? generator=None) -> Tensor(a!)
  variants: method
  dtypes: bool, integral, floating
  composite: return self.copy_(_trials(self, p, generator))
  test:
    samples:
      - random(3, 4), 0.25
      - random(70_000)
      - random(2, 3), pyops.tensor([0.1, 0.5, 0.9])
  notes: [*reproducibility]
  doc: Sets each element to one with the probability `p`, which is broadcast, and otherwise to zero.

- func: _trials(Tensor model, Tensor|float chance, Any generator) -> Tensor
  composite: pyops._composites.sampling.trials
  test:
    samples:
      - random(3, 4), 0.25, None

- func: _falls_under(Tensor noise, Tensor|Scalar chance) -> Tensor
  variants: function
  result_dtype: noise
  pointwise: 1.0 if noise < chance else 0.0

- func: randint(int high, int[] size, *, Generator? generator=None, ScalarType? dtype=None,
    Layout? layout=None, Device? device=None, bool requires_grad=False) -> Tensor
  variants: function, out
  composite: |
    values = _integers(size, 0, high, generator, dtype or pyops.int64, device)
    return values.requires_grad_(requires_grad)
  test:
    samples:
      - 10, (3, 4)
  notes: [*reproducibility]
  doc: |
    Samples integers uniformly from `low`, or zero, up to but without `high`.

    The dtype is int64 unless one is given, which must hold every integer of the range exactly.

    >>> pyops.randint(5, 6, (2,))
    tensor([5, 5])

- func: randint.low(int low, int high, int[] size, *, Generator? generator=None,
    ScalarType? dtype=None, Layout? layout=None, Device? device=None,
    bool requires_grad=False) -> Tensor
  variants: function, out
  composite: |
    values = _integers(size, low, high, generator, dtype or pyops.int64, device)
    return values.requires_grad_(requires_grad)
  test:
    samples:
      - -3, 10, (257, 263)

- func: randint_like(Tensor self, int high, *, Generator? generator=None, ScalarType? dtype=None,
    Layout? layout=None, Device? device=None, bool requires_grad=False,
    MemoryFormat? memory_format=None) -> Tensor
  variants: function
  composite: |
    values = _integers(self.shape, 0, high, generator, dtype or self.dtype, device or self.device)
    return _arranged_like(values, self, memory_format).requires_grad_(requires_grad)
  test:
    samples:
      - random(3, 4), 2
  notes: [*reproducibility]
  doc: Like `randint`, with the shape, dtype, device and order of dimensions of `input`.

- func: randint_like.low(Tensor self, int low, int high, *, Generator? generator=None,
    ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool requires_grad=False,
    MemoryFormat? memory_format=None) -> Tensor
  variants: function
  composite: |
    values = _integers(self.shape, low, high, generator, dtype or self.dtype, device or self.device)
    return _arranged_like(values, self, memory_format).requires_grad_(requires_grad)
  test:
    samples:
      - random(3, 4), 0, 2

- func: random_(Tensor(a!) self, int? to=None, *, Generator? generator=None) -> Tensor(a!)
  variants: method
  dtypes: bool, integral, floating
  composite: return self.random_(0, to, generator=generator)
  test:
    samples:
      - random(3, 4)
      - random(3, 4), 2
  notes: [*reproducibility]
  doc: |
    Fills the tensor with integers from `from`, or zero, up to but without `to`.

    Without `to`, they go as far as the dtype holds every integer.

- func: random_.start(Tensor(a!) self, int from, int? to, *,
    Generator? generator=None) -> Tensor(a!)
  variants: method
  dtypes: bool, integral, floating
  composite: return self.copy_(_integers(self.shape, from_, to, generator, self.dtype, self.device))
  test:
    samples:
      - random(3, 4), 1, None
      - random(3, 4), 0, 2

- func: _integers(int[] size, int low, int? high, Any generator, ScalarType dtype,
    Device? device) -> Tensor
  dtypes: bool, integral, floating
  composite: pyops._composites.sampling.integers
  test:
    samples:
      - (3, 4), 0, 2, None, dtype, None

- func: _random_integers(int[] size, int seed, int stream, int low, int last,
    ScalarType dtype, Device? device=None) -> Tensor
  variants: function
  dtypes: int64
  native:
    source: kernels/random_integers.c
    shape: size
  dispatch:
    cuda: kernels/cuda/random_integers.cu
  test:
    samples:
      - (3, 5), 1, 2, -4, 9, dtype
      - (257, 263), 3, 4, 0, 2**62, dtype

- func: randperm(int n, *, Generator? generator=None, ScalarType? dtype=None, Layout? layout=None,
    Device? device=None, bool requires_grad=False) -> Tensor
  variants: function, out
  checks:
    - require: n >= 0
      message: n cannot be negative, but is {n}
  composite: pyops._composites.sampling.randperm
  notes: [*reproducibility]
  doc: |
    The integers under `n` in a random order, as int64 unless a dtype is given.

    >>> sorted(pyops.randperm(4).tolist())
    [0, 1, 2, 3]

- func: _random_permutation(int n, int seed, int stream, ScalarType dtype,
    Device? device=None) -> Tensor
  variants: function
  dtypes: int64
  native:
    source: kernels/random_permutation.c
    shape: (n,)
  dispatch:
    cuda: pyops.cuda._natives.sampling.random_permutation
  test:
    samples:
      - 9, 1, 2, dtype
      - 70_000, 3, 4, dtype
    skip:
      device: a GPU draws another permutation from the same seed

- func: multinomial(Tensor self, int num_samples, bool replacement=False, *,
    Generator? generator=None) -> Tensor
  variants: function, method, out
  dtypes: floating
  casts_out: false
  checks:
    - require: self.ndim in (1, 2)
      message: the weights must have 1 or 2 dimensions, not {self.ndim}
    - require: num_samples > 0
      message: num_samples must be positive, but is {num_samples}
    - require: replacement or num_samples <= self.size(-1)
      message: without replacement, rows of shape {self.shape} cannot give {num_samples} samples
  composite: |
    shape = (*self.shape[:-1], num_samples)
    noise = _sample(shape, False, generator, pyops.float64, self.device)
    return _weighted_choice(self.detach(), noise, replacement)
  test:
    domain:
      self: (0, inf)
    samples:
      - random(5), 3
      - random(4, 6), 9, True
  notes: [*reproducibility]
  doc: |
    Draws indices from each row, with chances in proportion to its weights.

    Weights must be finite and not negative, and not all zero. Without replacement, the indices
    are in the order of their drawing, and those of zero weights come only after all others.

    >>> pyops.multinomial(pyops.tensor([0.0, 5.0, 0.0]), 2, replacement=True)
    tensor([1, 1])

# The logarithm of a standard gamma sample, which stays in range where the sample would underflow.
# By the rejection method of Marsaglia and Tsang (2000), which rejects under 5% of its attempts.
- func: _draw_log_gamma(Tensor concentration) -> Tensor
  variants: function
  dtypes: float64
  pointwise: |
    if 0 < concentration < inf:
        # A sample for a + 1, times u ** (1 / a), is one for a.
        d = concentration + (2 / 3 if concentration < 1 else -1 / 3)
        draw = log(d) + (log1p(-rand()) / concentration if concentration < 1 else 0)
        while True:
            # The candidate is d * (1 + t) ** 3. One that is not positive fails the comparison.
            normal = randn()
            t = normal * (rsqrt(d) / 3)
            log_cube = 3 * log1p(t)
            if log1p(-rand()) < normal * normal / 2 + d * (log_cube - t * (3 + t * (3 + t))):
                draw += log_cube
                break
    else:
        draw = log(concentration)
    draw
  test:
    domain:
      concentration: (0, inf)

# How fast such a `draw` must move with the concentration to stay at its quantile.
- func: _log_gamma_drift(Tensor concentration, Tensor draw) -> Tensor
  variants: function
  dtypes: float64
  checks:
    - require: concentration.shape == draw.shape
      message: the shapes {concentration.shape} and {draw.shape} differ
  native:
    source: kernels/gamma_drift.c
    shape: draw.shape
    vmap: return _log_gamma_drift(concentration, draw)
  dispatch:
    cuda: kernels/cuda/gamma_drift.cu
  test:
    domain:
      concentration: (0.1, 4)
      draw: (-3, 3)
    samples:
      - random(3, 5), random(3, 5)
      - random(257, 263), random(257, 263)
    reference: |
      x, shift = np.exp(draw), 1e-5
      sides = (concentration + shift, concentration - shift)
      below = [scipy.special.gammainc(a, x) for a in sides]
      above = [scipy.special.gammaincc(a, x) for a in sides]
      loss = np.where(x < concentration, below[1] - below[0], above[0] - above[1])
      loss / (2 * shift) / np.exp(concentration * draw - x - scipy.special.gammaln(concentration))
    tolerance: 1e-7

# The next three keep an impossible outcome from putting NaN into a result or a gradient.
# This is `log(self / total)`. Below `floor`, a gradient that would overflow is `largest`.
- func: _log_chance(Tensor self, Tensor|Scalar total=1, float floor=0, float largest=0) -> Tensor
  variants: function
  pointwise: |
    share = self / total
    unit = total if share < floor else 1  # the share may have underflowed
    -inf if self <= 0 else log(self if share < floor else share) - log(unit)
  test:
    domain:
      total: (0, inf)
      floor: one_of(0.0)  # the tests of the distributions check the limited gradient

- func: _log_complement(Tensor self) -> Tensor
  variants: function
  pointwise: -inf if self >= 1 else log1p(-self)

- func: _weigh_log(Tensor weight, Tensor logarithm) -> Tensor
  variants: function
  split_backward: false
  pointwise: |
    product = weight * logarithm
    (0 if weight == 0 else detach(product)) if isinf(logarithm) else product

- func: _weighted_choice(Tensor self, Tensor noise, bool replacement) -> Tensor
  variants: function
  arg_dtypes:
    noise: float64
  result_dtype: int64
  native:
    source: kernels/weighted_choice.c
    core: (n),(k)->(k)
  dispatch:
    cuda: pyops.cuda._natives.sampling.weighted_choice
  test:
    domain:
      self: (0, inf)
      noise: (0, 1)
    samples:
      - random(2, 11), random(2, 40), True
      - random(300, 257), random(300, 3), True
    reference: |
      bounds = np.cumsum(self, -1) / np.sum(self, -1, keepdims=True)
      np.sum(bounds[:, None] <= noise[..., None], -1)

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
  variants: function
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
  variants: function
  composite: return pyops.sigmoid(self)
  test:
    reference: 1 / (1 + np.exp(-1.0 * self))
  doc: The same as `pyops.sigmoid`.

- func: tanh(Tensor self) -> Tensor
  module: nn.functional
  variants: function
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
  variants: function
  dtypes: floating
  checks:
    - require: self.ndim and self.size(dim) % 2 == 0
      message: dimension {dim} of shape {self.shape} cannot be halved
  composite: |
    width = self.size(dim) // 2
    return _gated_by_sigmoid(self.narrow(dim, 0, width), self.narrow(dim, width, width))
  test:
    samples:
      - random(3, 8),
      - random(4, 5), 0
    reference: |
      first, second = np.split(self, 2, dim)
      first * scipy.special.expit(second)
  doc: The first half along `dim`, times the `sigmoid` of the second.

- func: _channel_dim(int ndim) -> int
  composite: pyops._composites.nn.softmax.channel_dim
  test:
    samples:
      - 2,

- func: softmax(Tensor self, int? dim=None, *, ScalarType? dtype=None) -> Tensor
  module: nn.functional
  variants: function
  composite: return pyops.softmax(self, _channel_dim(self.ndim) if dim is None else dim, dtype)
  test:
    samples: &along_either
      - random(3, 5), 0
      - random(3, 5), -1
    reference: scipy.special.softmax(self, dim)
  doc: The same as `pyops.softmax`. Leaving `dim` out is deprecated.

- func: log_softmax(Tensor self, int? dim=None, *, ScalarType? dtype=None) -> Tensor
  module: nn.functional
  variants: function
  composite: return pyops.log_softmax(self, _channel_dim(self.ndim) if dim is None else dim, dtype)
  test:
    samples: *along_either
    reference: scipy.special.log_softmax(self, dim)
  doc: The same as `pyops.log_softmax`. Leaving `dim` out is deprecated.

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

- func: _drop(Tensor self, float p, bool training, int shared) -> Tensor
  composite: pyops._composites.nn.dropout.drop
  test:
    samples:
      - random(3, 4), 0.25, True, 1
      - random(3, 4), 0.25, False, 0

- func: dropout(Tensor self, float p=0.5, bool training=True, bool inplace=False) -> Tensor
  module: nn.functional
  variants: function
  composite: return _drop(self, p, training, 0)
  test:
    samples:
      - random(4, 5), 0.25
      - random(4, 5), 0.25, False
  doc: |
    In training, zeroes each element with probability `p`, and scales the others by `1 / (1 - p)`.
    Otherwise it returns `input` itself.

- func: dropout1d(Tensor self, float p=0.5, bool training=True, bool inplace=False) -> Tensor
  module: nn.functional
  variants: function
  dtypes: floating
  checks:
    - require: self.ndim in (2, 3)
      message: expected 2 or 3 dimensions, not {self.ndim}
  composite: return _drop(self, p, training, 1)
  test:
    samples:
      - random(2, 4, 3), 0.25
  doc: A `dropout` of whole channels, of shape `[batch, channels, length]` or `[channels, length]`.

- func: dropout2d(Tensor self, float p=0.5, bool training=True, bool inplace=False) -> Tensor
  module: nn.functional
  variants: function
  dtypes: floating
  checks:
    - require: self.ndim >= 2
      message: expected a batch and channels, not shape {self.shape}
  composite: return _drop(self, p, training, self.ndim - 2)
  test:
    samples:
      - random(2, 4, 3, 2), 0.25
  doc: A `dropout` of whole channels, of shape `[batch, channels, ...]`.

- func: dropout3d(Tensor self, float p=0.5, bool training=True, bool inplace=False) -> Tensor
  module: nn.functional
  variants: function
  dtypes: floating
  checks:
    - require: self.ndim >= 1
      message: a 0-dim tensor has no channels
  composite: return _drop(self, p, training, self.ndim - (2 if self.ndim == 5 else 1))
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
  variants: function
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

# Neural networks: linear layers

- func: _linear(Tensor self, Tensor weight, Tensor? bias) -> Tensor
  variants: function
  dtypes: &dense floating, int64
  native:
    source: kernels/nn/linear.c
    shape: (*self._sizes[:-1], *weight._sizes[:1])
    strided: true
    vmap: |
      if len(self) and not weight.stride(0) and (bias is None or not bias.stride(0)):
          return _linear(self, weight[0], None if bias is None else bias[0])
      rows = self.unsqueeze(1).flatten(1, -2)
      product = _matmul(rows, weight.mT)
      product = product if bias is None else product + bias.unsqueeze(1)
      return product.view(*self.shape[:-1], weight.size(1))
  dispatch:
    cuda: pyops.cuda._natives.products.linear
  test: &linear_tests
    samples:
      - random(5, 3), random(4, 3), random(4)
      - random(2, 7, 20), random(3, 20), None
      - random(17), random(5, 17), random(5)
      - random(1700, 40), random(9, 40), random(9)
    reference: self @ weight.T + (0 if bias is None else bias)

- func: linear(Tensor self, Tensor weight, Tensor? bias=None) -> Tensor
  module: nn.functional
  variants: function, out
  dtypes: integral, floating, complex
  composite: pyops._composites.nn.linear.linear
  test: *linear_tests
  doc: Computes `input @ weight.T + bias`, in one kernel.

- func: bilinear(Tensor input1, Tensor input2, Tensor weight, Tensor? bias=None) -> Tensor
  module: nn.functional
  variants: function
  dtypes: integral, floating
  composite: pyops._composites.nn.linear.bilinear
  test:
    samples:
      - random(2, 3), random(2, 4), random(5, 3, 4), random(5)
      - random(3), random(2), random(2, 3, 2)
    reference: |
      np.einsum("...i,kij,...j->...k", input1, weight, input2) + (0 if bias is None else bias)
  doc: For each matrix `w` of `weight`, computes `input1 @ w @ input2`, and adds `bias`.

# Neural networks: convolution. The three kernels give each other's gradients. `size` is that of the
# result, and `padding` is what comes before the input.

- func: _convolution(Tensor self, Tensor weight, Tensor? bias, int[] size, int[] stride,
    int[] padding, int[] dilation, int groups, bool transposed) -> Tensor
  variants: function
  dtypes: *dense
  native:
    source: kernels/nn/convolution.c
    shape: (self._sizes[0], weight._sizes[1] * groups if transposed else weight._sizes[0], *size)
    strided: true
    vmap: |
      count, images = self.shape[:2]
      channels = weight.size(2) * groups if transposed else weight.size(1)
      window = size, stride, padding, dilation
      if not count:
          return self.new_empty(0, images, channels, *size)
      if not weight.stride(0) and (bias is None or not bias.stride(0)):
          shift = None if bias is None else bias[0]
          batch = _convolution(self.flatten(0, 1), weight[0], shift, *window, groups, transposed)
          return batch.view(count, images, channels, *size)
      grouped = self.transpose(0, 1).flatten(1, 2), weight.flatten(0, 1)  # examples are groups
      shift = None if bias is None else bias.flatten()
      batch = _convolution(*grouped, shift, *window, groups * count, transposed)
      return batch.view(images, count, channels, *size).transpose(0, 1)
  dispatch:
    cuda: pyops.cuda._natives.convolution.convolution
  test:
    samples:
      - random(2, 4, 7), random(6, 2, 3), random(6), (4,), (2,), (1,), (1,), 2, False
      - random(2, 4, 3), random(4, 3, 3), None, (8,), (3,), (1,), (2,), 2, True
      - random(1, 3, 6), random(3, 1, 2), random(3), (6,), (1,), (0,), (1,), 3, False
      - random(1400, 8, 6), random(4, 8, 2), None, (5,), (1,), (0,), (1,), 1, False
    reference: |
      lengths = (self.shape[2], size[0])[:: -1 if transposed else 1]
      i, o, t = np.ogrid[: lengths[0], : lengths[1], : weight.shape[2]]
      reads = i == o * stride[0] + t * dilation[0] - padding[0]
      x = self.reshape(len(self), groups, -1, self.shape[2])
      w = weight.reshape(groups, -1, *weight.shape[1:])
      rule = "ngfo,gfct,iot->ngci" if transposed else "ngci,gfct,iot->ngfo"
      result = np.einsum(rule, x, w, reads).reshape(len(self), -1, *size)
      result if bias is None else result + bias[:, None]

- func: _convolution_weight(Tensor self, Tensor filtered, int[] kernel, int[] stride, int[] padding,
    int[] dilation, int groups) -> Tensor
  variants: function
  dtypes: *dense
  native:
    source: kernels/nn/convolution_weight.c
    shape: (filtered._sizes[1], self._sizes[1] // (groups or 1), *kernel)
    vmap: |
      shape = (len(self), filtered.size(2), self.size(2) // groups, *kernel)
      if not len(self):
          return self.new_empty(shape)
      grouped = [each.transpose(0, 1).flatten(1, 2) for each in (self, filtered)]
      window = kernel, stride, padding, dilation
      return _convolution_weight(*grouped, *window, groups * len(self)).view(shape)
  dispatch:
    cuda: pyops.cuda._natives.convolution.convolution_weight
  test:
    samples:
      - random(2, 4, 7), random(2, 6, 4), (3,), (2,), (1,), (1,), 2
      - random(3, 2, 6), random(3, 2, 4), (2,), (1,), (0,), (2,), 2
      - random(1400, 8, 6), random(1400, 4, 5), (2,), (1,), (0,), (1,), 1
    reference: |
      i, o, t = np.ogrid[: self.shape[2], : filtered.shape[2], : kernel[0]]
      reads = i == o * stride[0] + t * dilation[0] - padding[0]
      x, y = (each.reshape(len(each), groups, -1, each.shape[2]) for each in (self, filtered))
      np.einsum("ngci,ngfo,iot->gfct", x, y, reads).reshape(filtered.shape[1], -1, *kernel)

- func: _convolve(Tensor self, Tensor weight, Tensor? bias, int rank, Any stride, Any padding,
    Any dilation, int groups, Any output_padding) -> Tensor
  composite: pyops._composites.nn.convolution.convolve
  test:
    samples:
      - random(2, 5), random(3, 2, 2), None, 1, 1, "same", 1, 1, None

- func: conv1d(Tensor self, Tensor weight, Tensor? bias=None, int|int[] stride=1,
    int|int[]|str padding=0, int|int[] dilation=1, int groups=1) -> Tensor
  variants: function
  dtypes: integral, floating, complex
  composite: return _convolve(self, weight, bias, 1, stride, padding, dilation, groups, None)
  test:
    samples:
      - random(2, 2, 5), random(3, 2, 3), random(3), 2, 1
    reference: &correlation |
      x = np.pad(self, [(0, 0)] * 2 + [(padding, padding)] * (self.ndim - 2))
      slide = scipy.signal.correlate
      full = np.array([[slide(image, w.conj(), "valid", "direct")[0] for w in weight] for image in x])
      (full[(..., *[slice(None, None, stride)] * (x.ndim - 2))].T + bias[:, None]).T
  notes:
    - &windows >-
      `stride`, `padding` and `dilation` are one number, or one for each spatial dimension. The input
      may lack its batch. `groups` splits the channels and the filters, and each group of filters
      reads only its own channels.
  doc: |
    Slides filters of shape `[filters, channels / groups, ...]` over 1 dimension, without flipping
    them. `padding` may also be `valid` or `same`.

- func: conv2d(Tensor self, Tensor weight, Tensor? bias=None, int|int[] stride=1,
    int|int[]|str padding=0, int|int[] dilation=1, int groups=1) -> Tensor
  variants: function
  dtypes: integral, floating, complex
  composite: return _convolve(self, weight, bias, 2, stride, padding, dilation, groups, None)
  test:
    samples:
      - random(2, 2, 5, 4), random(3, 2, 3, 2), random(3), 2, 1
    reference: *correlation
  notes:
    - *windows
  doc: |
    Slides filters of shape `[filters, channels / groups, ...]` over 2 dimensions, without flipping
    them. `padding` may also be `valid` or `same`.

- func: conv3d(Tensor self, Tensor weight, Tensor? bias=None, int|int[] stride=1,
    int|int[]|str padding=0, int|int[] dilation=1, int groups=1) -> Tensor
  variants: function
  dtypes: integral, floating, complex
  composite: return _convolve(self, weight, bias, 3, stride, padding, dilation, groups, None)
  test:
    samples:
      - random(2, 2, 5, 4, 3), random(3, 2, 3, 2, 2), random(3), 2, 1
    reference: *correlation
  notes:
    - *windows
  doc: |
    Slides filters of shape `[filters, channels / groups, ...]` over 3 dimensions, without flipping
    them. `padding` may also be `valid` or `same`.

- func: conv_transpose1d(Tensor self, Tensor weight, Tensor? bias=None, int|int[] stride=1,
    int|int[] padding=0, int|int[] output_padding=0, int groups=1, int|int[] dilation=1) -> Tensor
  variants: function
  dtypes: integral, floating, complex
  composite: |
    return _convolve(self, weight, bias, 1, stride, padding, dilation, groups, output_padding)
  test:
    samples:
      - random(2, 2, 3), random(2, 3, 3), random(3), 2
    reference: &spreading |
      spaced = np.zeros((*self.shape[:2], *(np.array(self.shape[2:]) - 1) * stride + 1), self.dtype)
      spaced[(..., *[slice(None, None, stride)] * (self.ndim - 2))] = self
      spread = lambda image, w: sum(map(scipy.signal.convolve, image, w))
      (np.array([[spread(x, w) for w in weight.swapaxes(0, 1)] for x in spaced]).T + bias[:, None]).T
  notes: [*windows]
  doc: |
    The transpose of `conv1d` with the same weight. `output_padding` lengthens the result at its end.

- func: conv_transpose2d(Tensor self, Tensor weight, Tensor? bias=None, int|int[] stride=1,
    int|int[] padding=0, int|int[] output_padding=0, int groups=1, int|int[] dilation=1) -> Tensor
  variants: function
  dtypes: integral, floating, complex
  composite: |
    return _convolve(self, weight, bias, 2, stride, padding, dilation, groups, output_padding)
  test:
    samples:
      - random(2, 2, 3, 2), random(2, 3, 3, 2), random(3), 2
    reference: *spreading
  notes: [*windows]
  doc: |
    The transpose of `conv2d` with the same weight. `output_padding` lengthens the result at its end.

- func: conv_transpose3d(Tensor self, Tensor weight, Tensor? bias=None, int|int[] stride=1,
    int|int[] padding=0, int|int[] output_padding=0, int groups=1, int|int[] dilation=1) -> Tensor
  variants: function
  dtypes: integral, floating, complex
  composite: |
    return _convolve(self, weight, bias, 3, stride, padding, dilation, groups, output_padding)
  test:
    samples:
      - random(2, 2, 3, 2, 2), random(2, 3, 3, 2, 1), random(3), 2
    reference: *spreading
  notes: [*windows]
  doc: |
    The transpose of `conv3d` with the same weight. `output_padding` lengthens the result at its end.

- func: temporal_row_conv(Tensor self, Tensor weight, Tensor? bias=None, int stride=1,
    int padding=0, bool feature_first=False) -> Tensor
  module: nn.functional
  variants: function
  dtypes: floating
  checks:
    - require: self.ndim in (2, 3)
      message: expected time and features, with or without a batch, not shape {self.shape}
    - require: weight.ndim == 3 and weight.shape[:2] == (self.size(-2 if feature_first else -1), 1)
      message: the weight must have shape [features, 1, kernel_size], not {weight.shape}
  composite: |
    rows = self if feature_first else self.mT
    filtered = _convolve(rows, weight, bias, 1, stride, padding, 1, len(weight), None)
    return filtered if feature_first else filtered.mT.contiguous()
  test:
    samples:
      - random(2, 6, 3), random(3, 1, 2), random(3)
      - random(7, 2), random(2, 1, 3), None, 2
    reference: |
      ahead = np.lib.stride_tricks.sliding_window_view(self, weight.shape[2], -2)
      (ahead[..., ::stride, :, :] * weight[:, 0]).sum(-1) + (0 if bias is None else bias)
  doc: |
    The look-ahead convolution over time, in which each feature has a filter of its own.

    `input` is `[batch, time, features]`, or `[batch, features, time]` with `feature_first`, and may
    lack the batch. Step `t` of the result weighs the steps from `t * stride - padding` on.

    >>> steps, filters = pyops.tensor([[1.0], [2.0], [3.0]]), pyops.tensor([[[1.0, 10.0]]])
    >>> pyops.nn.functional.temporal_row_conv(steps, filters)
    tensor([[21.],
            [32.]])

# Neural networks: pooling. The backward pass finds the greatest elements again, which costs less
# than keeping their places.

- func: _max_pool(Tensor self, int[] size, int[] kernel, int[] stride, int[] padding,
    int[] dilation) -> Tensor
  variants: function
  dtypes: *dense
  native:
    source: kernels/nn/max_pool.c
    shape: (*self._sizes[:2], *size)
    strided: true
    vmap: |
      pooled = _max_pool(self.flatten(0, 1), size, kernel, stride, padding, dilation)
      return pooled.view(*self.shape[:3], *size)
  dispatch:
    cuda: pyops.cuda._natives.pooling.max_pool
  test:
    samples: &pooled_rows
      - random(2, 3, 9), (4,), (3,), (2,), (0,), (1,)
      - random(80, 100, 9), (4,), (3,), (2,), (0,), (1,)
    reference: np.lib.stride_tricks.sliding_window_view(self, 3, -1)[:, :, ::2].max(-1)

- func: _max_pool_places(Tensor self, int[] size, int[] kernel, int[] stride, int[] padding,
    int[] dilation) -> Tensor
  variants: function
  dtypes: *dense
  result_dtype: int64
  native:
    source: kernels/nn/max_pool_places.c
    shape: (*self._sizes[:2], *size)
    strided: true
    vmap: |
      places = _max_pool_places(self.flatten(0, 1), size, kernel, stride, padding, dilation)
      return places.view(*self.shape[:3], *size)
  dispatch:
    cuda: pyops.cuda._natives.pooling.max_pool_places
  test:
    samples: *pooled_rows
    reference: |
      windows = np.lib.stride_tricks.sliding_window_view(self, 3, -1)[:, :, ::2]
      windows.argmax(-1) + 2 * np.arange(4)

# The same for channels that are innermost in memory. Rows and columns each have a count of windows,
# a count of taps, a step, a margin and a gap between taps.
- func: _window_maxima(Tensor self, int I, int J, int A, int B, int down, int across, int top,
    int left, int row_gap, int column_gap) -> Tensor
  variants: function
  dtypes: float32, float64
  shapes: self[H, W, C] -> result[I, J, C]
  # The loops run over a window's padding too, so larger ones go to the C kernel.
  checks: &small_window
    - require: max(A, B) <= 1024
      message: a window is at most 1024 elements a side
  indexed: |
    image = extend(self, -inf)
    result[i, j, c] = max(
        (image[i * down + a * row_gap - top, j * across + b * column_gap - left, c]
         for a in A for b in B), default=-inf)
  test:
    samples:
      - random(2, 5, 7, 3), 2, 3, 3, 3, 2, 2, 0, 0, 1, 1

# A window's gradient goes to its last NaN, or else to the first of its greatest elements.
- func: _window_maxima_backward(Tensor upstream, Tensor self, Tensor best, int A, int B, int down,
    int across, int top, int left, int row_gap, int column_gap) -> Tensor
  variants: function
  dtypes: float32, float64
  shapes: upstream[I, J, C], self[H, W, C], best[I, J, C] -> result[H * W, C]
  checks: *small_window
  indexed: |
    rank[i, j, c] = min((
        (y * W + x).to(int32) if self[y, x, c] == best[i, j, c] else
        (-1 - y * W - x).to(int32) if isnan(self[y, x, c]) else (H * W).to(int32)
        for a in A for b in B
        for y, x in ((i * down + a * row_gap - top, j * across + b * column_gap - left),)
        if 0 <= y < H and 0 <= x < W), default=(H * W).to(int32))
    place[i, j, c] = min(int(max(rank[i, j, c], -1 - rank[i, j, c])), H * W - 1)
    if H * W > 0:
        result[place[i, j, c], c] += upstream[i, j, c]
  test:
    samples:
      - random(2, 2, 3, 3), random(2, 5, 7, 3), random(2, 2, 3, 3), 3, 3, 2, 2, 0, 0, 1, 1

- func: _pool_greatest(Tensor self, int rank, Any kernel, Any stride, Any padding, Any dilation,
    bool ceil_mode, bool return_indices) -> Any
  composite: pyops._composites.nn.pooling.max_pool
  dtypes: &fit_int64 int8, int16, int32, int64, uint8, uint16, uint32, floating
  test:
    samples:
      - random(2, 6), 1, 2, None, 0, 1, False, False

- func: max_pool1d(Tensor self, int|int[] kernel_size, int|int[]? stride=None, int|int[] padding=0,
    int|int[] dilation=1, bool ceil_mode=False, bool return_indices=False) -> Any
  module: nn.functional
  variants: function
  dtypes: *fit_int64
  composite: |
    window = kernel_size, stride, padding, dilation, ceil_mode
    return _pool_greatest(self, 1, *window, return_indices)
  test:
    samples:
      - random(2, 2, 7), 3, 2
    reference: &greatest |
      axes = tuple(range(2, self.ndim))
      windows = np.lib.stride_tricks.sliding_window_view(self, [kernel_size] * len(axes), axes)
      windows[:, :, *[slice(None, None, stride)] * len(axes)].max(tuple(range(-len(axes), 0)))
  notes:
    - &pools >-
      `stride` defaults to `kernel_size`. With `ceil_mode`, a last window may overhang the end. The
      input may lack its batch.
  doc: |
    The greatest element of each window over the last dimension. `return_indices` adds
    the row-major place of each in its channel.

- func: max_pool2d(Tensor self, int|int[] kernel_size, int|int[]? stride=None, int|int[] padding=0,
    int|int[] dilation=1, bool ceil_mode=False, bool return_indices=False) -> Any
  module: nn.functional
  variants: function
  dtypes: *fit_int64
  composite: |
    window = kernel_size, stride, padding, dilation, ceil_mode
    return _pool_greatest(self, 2, *window, return_indices)
  test:
    samples:
      - random(2, 2, 7, 4), 3, 2
    reference: *greatest
  notes:
    - *pools
  doc: |
    The greatest element of each window over the last 2 dimensions. `return_indices` adds
    the row-major place of each in its channel.

- func: max_pool3d(Tensor self, int|int[] kernel_size, int|int[]? stride=None, int|int[] padding=0,
    int|int[] dilation=1, bool ceil_mode=False, bool return_indices=False) -> Any
  module: nn.functional
  variants: function
  dtypes: *fit_int64
  composite: |
    window = kernel_size, stride, padding, dilation, ceil_mode
    return _pool_greatest(self, 3, *window, return_indices)
  test:
    samples:
      - random(2, 2, 7, 4, 3), 3, 2
    reference: *greatest
  notes:
    - *pools
  doc: |
    The greatest element of each window over the last 3 dimensions. `return_indices` adds
    the row-major place of each in its channel.

# resampling_taps.h has the modes.
- func: _resample(Tensor self, int dim, int size, str mode, int[] window, float step, bool corners,
    bool transposed) -> Tensor
  variants: function
  dtypes: float32, float64, int64
  native:
    source: kernels/nn/resample.c
    shape: geometry.replaced(self._sizes, dim, size)
    vmap: return _resample(self, dim + 1, size, mode, window, step, corners, transposed)
  dispatch:
    cuda: pyops.cuda._natives.pooling.resample
  test:
    samples:
      - random(2, 6, 11), 1, 3, "sum", (2, 2, 0), 0.0, False, False
      - random(3, 6), 1, 3, "sum", (2, 2, 0), 0.0, False, False
      - random(2, 3, 11), 1, 6, "sum", (2, 2, 0), 0.0, False, True
      - random(1100, 6, 11), 1, 3, "sum", (2, 2, 0), 0.0, False, False
      - random(2, 3), 1, 6, "sum", (2, 2, 0), 0.0, False, True
    reference: self.repeat(2, 1) if transposed else self[:, ::2] + self[:, 1::2]

- func: _pool_mean(Tensor self, int rank, Any kernel, Any stride, Any padding, bool ceil_mode,
    bool count_include_pad, int? divisor_override) -> Tensor
  dtypes: *dense
  composite: pyops._composites.nn.pooling.avg_pool
  test:
    samples:
      - random(2, 6), 1, 2, None, 0, False, True, None

- func: avg_pool1d(Tensor self, int|int[] kernel_size, int|int[]? stride=None, int|int[] padding=0,
    bool ceil_mode=False, bool count_include_pad=True) -> Tensor
  module: nn.functional
  variants: function
  dtypes: *dense
  composite: |
    window = kernel_size, stride, padding, ceil_mode
    return _pool_mean(self, 1, *window, count_include_pad, None)
  test:
    samples:
      - random(2, 2, 7), 3, 2
    reference: &average |
      axes = tuple(range(2, self.ndim))
      windows = np.lib.stride_tricks.sliding_window_view(self, [kernel_size] * len(axes), axes)
      means = windows[:, :, *[slice(None, None, stride)] * len(axes)].mean(tuple(range(-len(axes), 0)))
      np.trunc(means) if self.dtype.kind == "i" else means
  notes: [*pools]
  doc: The mean of each window over the last dimension. Integers are rounded towards zero.

- func: avg_pool2d(Tensor self, int|int[] kernel_size, int|int[]? stride=None, int|int[] padding=0,
    bool ceil_mode=False, bool count_include_pad=True, int? divisor_override=None) -> Tensor
  module: nn.functional
  variants: function, out
  dtypes: *dense
  composite: |
    window = kernel_size, stride, padding, ceil_mode
    return _pool_mean(self, 2, *window, count_include_pad, divisor_override)
  test:
    samples:
      - random(2, 2, 7, 4), 3, 2
    reference: *average
  notes: [*pools]
  doc: The mean of each window over the last 2 dimensions. Integers are rounded towards zero.

- func: avg_pool3d(Tensor self, int|int[] kernel_size, int|int[]? stride=None, int|int[] padding=0,
    bool ceil_mode=False, bool count_include_pad=True, int? divisor_override=None) -> Tensor
  module: nn.functional
  variants: function, out
  dtypes: *dense
  composite: |
    window = kernel_size, stride, padding, ceil_mode
    return _pool_mean(self, 3, *window, count_include_pad, divisor_override)
  test:
    samples:
      - random(2, 2, 7, 4, 3), 3, 2
    reference: *average
  notes: [*pools]
  doc: The mean of each window over the last 3 dimensions. Integers are rounded towards zero.

- func: _pool_areas(Tensor self, int rank, Any output_size) -> Tensor
  dtypes: floating
  composite: pyops._composites.nn.pooling.adaptive_avg_pool
  test:
    samples:
      - random(2, 7), 1, 3

- func: adaptive_avg_pool1d(Tensor self, int|int?[] output_size) -> Tensor
  module: nn.functional
  variants: function
  dtypes: floating
  composite: return _pool_areas(self, 1, output_size)
  test:
    samples:
      - random(2, 2, 7), (3,)
      - random(2, 2, 7), (1,)
    reference: &areas |
      area = lambda n, m: [[i * n // m <= j < -(-(i + 1) * n // m) for j in range(n)] for i in range(m)]
      mean = lambda x, inside: np.tensordot(x, inside / inside.sum(1, keepdims=True), (2, 1))
      result = self
      for size in output_size:
          result = mean(result, np.array(area(result.shape[2], size)))
      result
  doc: |
    The means of `output_size` windows that cover the last dimension evenly. `None` keeps a size.

- func: adaptive_avg_pool2d(Tensor self, int|int?[] output_size) -> Tensor
  module: nn.functional
  variants: function
  dtypes: floating
  composite: return _pool_areas(self, 2, output_size)
  test:
    samples:
      - random(2, 2, 7, 4), (3, 5)
      - random(2, 2, 7, 4), (1, 1)
    reference: *areas
  doc: |
    The means of `output_size` windows that cover the last 2 dimensions evenly. `None` keeps a size.

- func: adaptive_avg_pool3d(Tensor self, int|int?[] output_size) -> Tensor
  module: nn.functional
  variants: function
  dtypes: floating
  composite: return _pool_areas(self, 3, output_size)
  test:
    samples:
      - random(2, 2, 7, 4, 3), (3, 5, 2)
      - random(2, 2, 7, 4, 3), (1, 1, 1)
    reference: *areas
  doc: |
    The means of `output_size` windows that cover the last 3 dimensions evenly. `None` keeps a size.

# Neural networks: resizing, padding and patches

- func: interpolate(Tensor self, int|int[]? size=None, float|float[]? scale_factor=None,
    str mode="nearest", bool? align_corners=None, bool? recompute_scale_factor=None,
    bool antialias=False) -> Tensor
  module: nn.functional
  variants: function
  dtypes: floating, uint8, int64
  composite: pyops._composites.nn.interpolation.interpolate
  test:
    samples:
      - random(1, 2, 3), 6
      - random(1, 2, 4, 3), (3, 5), mode="bilinear", align_corners=True
      - random(2, 1, 5), 7, mode="linear", align_corners=False
    reference: |
      zoom = [1, 1, *np.divide(size, self.shape[2:])]
      options = dict(order=int(mode != "nearest"), mode="nearest", grid_mode=not align_corners)
      scipy.ndimage.zoom(self, zoom, **options)
  doc: |
    Resizes the dimensions after the batch and the channels, to `size` or by `scale_factor`.

    `mode` is `nearest`, `nearest-exact`, `area`, `linear`, `bilinear`, `bicubic` or `trilinear`.
    With `align_corners`, the centres of the corner elements keep their places, instead of their
    outer edges. `antialias` widens the filter when the image shrinks.

# Reflects a place until it lies within `width` of `low`.
- func: _mirrored(Tensor self, float low, Tensor width) -> Tensor
  variants: function
  dtypes: float32, float64
  split_backward: false
  pointwise: |
    folded = fmod(abs(self - low), 2 * width)
    (folded if folded < width else 2 * width - folded) + low
  test:
    domain:
      self: (-9, 9)
      width: (1.5, 4)

# Turns a grid's coordinates into pixels. Like the grid, `sizes` starts with the innermost axis.
# -1 and 1 are the centres of the outermost pixels if `corners` is 1, and their outer edges if 0.
- func: _pixel_places(Tensor self, int[] sizes, str padding_mode, int corners) -> Tensor
  variants: function
  dtypes: float32, float64
  shapes: self[P, len(sizes)] -> result[len(sizes), P]
  indexed: |
    for r in len(sizes):
        low, width, last = (corners - 1) / 2, float(sizes[r] - corners), float(sizes[r] - 1)
        for p in P:
            place = (self[p, r] + 1) * (width / 2) + low
            if padding_mode == "reflection":
                place = _mirrored(place, low, width) if width else place * 0
            if padding_mode != "zeros":
                place = 0 if place <= 0 else last if place >= last else place
            result[r, p] = place
  test:
    domain:
      padding_mode: &padding_modes one_of("zeros", "border", "reflection")
      corners: one_of(0, 1)

# The samplers treat a NaN place as outside the image, so that no pixel gets its gradient.
- func: _sample_nearest(Tensor self, Tensor places) -> Tensor
  variants: function
  dtypes: float32, float64
  shapes: self[C, D, H, W], places[R, P] -> result[C, P]
  indexed: |
    volume, point = extend(self, 0), extend(places, 0)  # a place without z lies in the first plane
    for p in P:
        at = zeros(3, dtype=int64)
        at[r] = -1 if isnan(point[r, p]) else int(round(point[r, p]))
        result[c, p] = volume[c, at[2], at[1], at[0]]

- func: _sample_bilinear(Tensor self, Tensor places) -> Tensor
  variants: function
  dtypes: float32, float64
  shapes: self[C, H, W], places[2, P] -> result[C, P]
  indexed: |
    image = extend(self, 0)
    for p in P:
        x, y = places[0, p], places[1, p]
        j, i = -2 if isnan(x) else int(floor(x)), -2 if isnan(y) else int(floor(y))
        u, v = x - floor(x), y - floor(y)
        top[c] = image[c, i, j] * (1 - u) + image[c, i, j + 1] * u
        low[c] = image[c, i + 1, j] * (1 - u) + image[c, i + 1, j + 1] * u
        result[c, p] = top[c] * (1 - v) + low[c] * v

- func: _sample_trilinear(Tensor self, Tensor places) -> Tensor
  variants: function
  dtypes: float32, float64
  shapes: self[C, D, H, W], places[3, P] -> result[C, P]
  indexed: |
    volume = extend(self, 0)
    for p in P:
        start[r] = -2 if isnan(places[r, p]) else int(floor(places[r, p]))
        part[r] = places[r, p] - floor(places[r, p])
        result[c, p] = sum(
            (part[2] if k else 1 - part[2]) * (part[1] if i else 1 - part[1])
            * (part[0] if j else 1 - part[0]) * volume[c, start[2] + k, start[1] + i, start[0] + j]
            for k in 2 for i in 2 for j in 2)

# The four columns and four rows around each place. Each is brought inside the image on its own.
- func: _cubic_taps(Tensor places, int H, int W, str padding_mode, int corners) -> Tensor
  variants: function
  dtypes: float32, float64
  result_dtype: int64
  shapes: places[2, P] -> result[2, 4, P]
  indexed: |
    for r in 2:
        size = H if r else W
        for k in 4:
            for p in P:
                tap = floor(places[r, p]) + (k - 1)
                if padding_mode == "reflection":
                    tap = _mirrored(tap, (corners - 1) / 2, max(size - corners, 1))
                inside = int(tap) if padding_mode == "zeros" else clamp(int(tap), 0, size - 1)
                result[r, k, p] = -1 if isnan(tap) else inside
  test:
    domain:
      H: one_of(1, 4)
      W: one_of(2, 5)
      padding_mode: *padding_modes
      corners: one_of(0, 1)

- func: _sample_bicubic(Tensor self, Tensor places, Tensor taps) -> Tensor
  variants: function
  dtypes: float32, float64
  arg_dtypes:
    taps: int64
  shapes: self[C, H, W], places[2, P], taps[2, 4, P] -> result[C, P]
  indexed: |
    image = extend(self, 0)
    weight = zeros(2, 4, P)
    for r in 2:
        for q in P:
            t = places[r, q] - floor(places[r, q])
            s = 1 - t
            weight[r, k, q] = (
                -0.75 * t * s * s, (1.25 * t - 2.25) * t * t + 1,
                (1.25 * s - 2.25) * s * s + 1, -0.75 * s * t * t)[k]
    result[c, p] = sum(
        weight[1, a, p] * weight[0, b, p] * image[c, taps[1, a, p], taps[0, b, p]]
        for a in 4 for b in 4)

- func: grid_sample(Tensor self, Tensor grid, str mode="bilinear", str padding_mode="zeros",
    bool? align_corners=None) -> Tensor
  module: nn.functional
  variants: function
  dtypes: floating
  checks:
    - require: mode in ("bilinear", "nearest", "bicubic")
      message: mode must be 'bilinear', 'nearest' or 'bicubic', not {mode!r}
      error: ValueError
    - require: padding_mode in ("zeros", "border", "reflection")
      message: padding_mode must be 'zeros', 'border' or 'reflection', not {padding_mode!r}
      error: ValueError
  composite: pyops._composites.nn.grid_sampling.grid_sample
  test:
    domain:
      grid: (-1.3, 1.3)
    samples:
      - random(1, 1, 4, 5), random(1, 2, 3, 2), align_corners=True
      - random(1, 1, 4, 5), random(1, 2, 3, 2), "bilinear", "reflection", True
    reference: |
      places = np.moveaxis((grid[0, ..., ::-1] + 1) / 2 * (np.array(self.shape[2:]) - 1), -1, 0)
      beyond = "mirror" if padding_mode == "reflection" else "grid-constant"
      scipy.ndimage.map_coordinates(self[0, 0], places, order=1, mode=beyond)[None, None]
  doc: |
    Reads each image at the points of its `grid`, whose coordinates run from -1 to 1, with `x` first.

    `padding_mode` says what lies outside, and `align_corners` is as in `interpolate`.

- func: _pad_constant(Tensor self, int[] pad, Scalar value) -> Tensor
  variants: function
  dtypes: all
  composite: pyops._composites.nn.padding.pad_constant

- func: pad(Tensor self, int[] pad, str mode="constant", Scalar? value=None) -> Tensor
  module: nn.functional
  variants: function
  composite: pyops._composites.nn.padding.pad
  test:
    samples:
      - random(3, 4), (1, 2, 0, 1)
      - random(2, 4), (2, 1), "reflect"
      - random(2, 3, 4), (2, 0, 1, 1), "replicate"
      - random(2, 4), (1, 3), "circular"
    reference: |
      margins = [(0, 0)] * (self.ndim - len(pad) // 2) + [*zip(pad[-2::-2], pad[::-2])]
      np.pad(self, margins, {"replicate": "edge", "circular": "wrap"}.get(mode, mode))
  doc: |
    Adds elements before and after each of the last dimensions. `pad` has a pair for each, starting
    with the very last, and a negative number cuts elements off.

    `mode` is `constant`, `reflect`, `replicate` or `circular`.

- func: unfold(Tensor self, int|int[] kernel_size, int|int[] dilation=1, int|int[] padding=0,
    int|int[] stride=1) -> Tensor
  module: nn.functional
  variants: function
  composite: pyops._composites.nn.patches.unfold
  test:
    samples:
      - random(2, 2, 4, 5), (2, 3)
    reference: |
      windows = np.lib.stride_tricks.sliding_window_view(self, kernel_size, (2, 3))
      windows.transpose(0, 1, 4, 5, 2, 3).reshape(2, 12, 9)
  doc: Copies each window of an image to a column, whose rows run over its channels and elements.

- func: fold(Tensor self, int|int[] output_size, int|int[] kernel_size, int|int[] dilation=1,
    int|int[] padding=0, int|int[] stride=1) -> Tensor
  module: nn.functional
  variants: function
  composite: pyops._composites.nn.patches.fold
  test:
    samples:
      - random(2, 4, 2), (1, 3), (1, 2)
    reference: |
      left, right = self[:, ::2], self[:, 1::2]
      np.stack([left[..., 0], left[..., 1] + right[..., 0], right[..., 1]], -1)[:, :, None]
  doc: Adds up columns such as `unfold` gives, each in its window of an image.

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
  variants: function
  pointwise: |
    running_mean = running_mean * (1 - momentum) + centre * momentum
    running_var = running_var * (1 - momentum) + variance * (correction * momentum)

- func: batch_norm(Tensor self, Tensor? running_mean, Tensor? running_var, Tensor? weight=None,
    Tensor? bias=None, bool training=False, float momentum=0.1, float eps=1e-5) -> Tensor
  module: nn.functional
  variants: function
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

# Neural networks: distances

- func: cosine_similarity(Tensor x1, Tensor x2, int dim=1, float eps=1e-8) -> Tensor
  module: nn.functional
  variants: function
  dtypes: floating
  checks:
    - require: eps >= 0
      message: eps must not be negative, got {eps}
  composite: |
    dtype = pyops.result_type(x1, x2)
    x1, x2 = [normalize(x.to(dtype._real), 2.0, dim, eps) for x in broadcast_tensors(x1, x2)]
    return (x1 * x2).sum(dim).to(dtype)
  test:
    samples:
      - random(3, 5), random(3, 5)
      - random(2, 1, 4), random(3, 4), -1
    reference: |
      length = lambda x: np.maximum(np.linalg.norm(x, 2, dim), eps)
      (x1 * x2).sum(dim) / length(x1) / length(x2)
  doc: The cosine of the angle between vectors along `dim`. A length counts as at least `eps`.

- func: _above_diagonal(Tensor self) -> Tensor
  variants: function
  dtypes: float32, float64
  shapes: self[N, N] -> result[N * (N - 1) // 2]
  indexed: |
    for i in N:
        for j in range(i + 1, N):
            result[i * (2 * N - i - 3) // 2 + j - 1] += self[i, j]

- func: pdist(Tensor self, float p=2.0) -> Tensor
  module: nn.functional
  variants: function
  dtypes: float32, float64
  checks:
    - require: self.ndim == 2
      message: expected a matrix, not shape {self.shape}
  composite: return _above_diagonal(cdist(self, self, p))
  test:
    samples:
      - random(4, 3),
      - random(5, 2), 1.0
    reference: scipy.spatial.distance.pdist(self, "minkowski", p=p)
  doc: The `p`-norm distance between each row and each later one, as a vector.

# Neural networks: embeddings

- func: _scale_gradient(Tensor self, Tensor factor) -> Tensor
  variants: function
  dtypes: floating, complex
  pointwise: self

- func: embedding(Tensor self, Tensor weight, int? padding_idx=None, float? max_norm=None,
    float norm_type=2.0, bool scale_grad_by_freq=False, bool sparse=False) -> Tensor
  module: nn.functional
  variants: function
  arg_dtypes:
    self: int32, int64
  composite: pyops._composites.nn.embedding.embedding
  test:
    domain: &three_rows
      self: range(3)
    samples:
      - random(2, 4), random(3, 5)
    reference: weight[self]
  doc: |
    The rows of `weight` that the input lists.

    Row `padding_idx` gets no gradient, and `scale_grad_by_freq` divides each row's by its uses. A
    listed row that is longer than `max_norm` is first shortened, in `weight` itself.

# Bag `b` has the entries of `rows` from `start[b]` up to `start[b + 1]`. An entry of -1 is padding.
- func: _sum_bags(Tensor table, Tensor rows, Tensor start, Tensor? factor) -> Tensor
  variants: function
  dtypes: float32, float64
  arg_dtypes: &bags
    rows: int64
    start: int64
  shapes: table[V, F], rows[E], start[B + 1], factor[E] -> result[B, F]
  indexed: |
    padded = extend(table, 0)
    result[b, f] = sum(
        padded[rows[e], f] if factor is None else padded[rows[e], f] * factor[e]
        for e in range(start[b], start[b + 1]))

# The first of equal elements gets the whole gradient, where `max` would share it.
- func: _max_bags(Tensor table, Tensor rows, Tensor start) -> Tensor
  variants: function
  dtypes: float32, float64
  arg_dtypes: *bags
  shapes: table[V, F], rows[E], start[B + 1] -> result[B, F]
  indexed: |
    for b in B:
        for f in F:
            top = max(
                (table[rows[e], f] for e in range(start[b], start[b + 1]) if rows[e] >= 0),
                default=0)
            first = min(
                (e if table[rows[e], f] == top or isnan(table[rows[e], f]) else E
                 for e in range(start[b], start[b + 1]) if rows[e] >= 0),
                default=E)
            result[b, f] = table[rows[first], f] if first < E else 0

- func: embedding_bag(Tensor self, Tensor weight, Tensor? offsets=None, float? max_norm=None,
    float norm_type=2.0, bool scale_grad_by_freq=False, str mode="mean", bool sparse=False,
    Tensor? per_sample_weights=None, bool include_last_offset=False,
    int? padding_idx=None) -> Tensor
  module: nn.functional
  variants: function
  dtypes: floating
  arg_dtypes:
    self: int32, int64
    offsets: int32, int64
  composite: pyops._composites.nn.embedding.embedding_bag
  test:
    domain: *three_rows
    samples:
      - random(2, 4), random(3, 5)
      - random(3, 2), random(3, 5), mode="max"
      - random(5), random(3, 2), [0, 2], mode="sum"
    reference: |
      bags = self if offsets is None else np.split(self, offsets[1:])
      np.stack([getattr(np, mode)(weight[bag], 0) for bag in bags])
  doc: |
    The `sum`, `mean` or `max` of the `embedding` of each bag. An empty bag gives zeros.

    A bag is a row of the input or, if that is a vector, starts at one of `offsets`. Entries that
    equal `padding_idx` are left out.

- func: one_hot(Tensor self, int num_classes=-1) -> Tensor
  module: nn.functional
  variants: function
  dtypes: int64
  composite: pyops._composites.nn.embedding.one_hot
  test:
    domain: *three_rows
    samples:
      - random(2, 4), 5
    reference: np.eye(num_classes, dtype=int)[self]
  doc: |
    Along a new last dimension, a one at each class and zeros elsewhere. By default the greatest
    class is the last.

# Neural networks: attention

- func: _attention(Tensor query, Tensor key, Tensor value, Tensor? mask, bool is_causal,
    float scale) -> Tensor
  variants: function
  dtypes: float32, float64
  native:
    source: kernels/nn/attention.c
    core: (l,e),(s,e),(s,v),(l,s)->(l,v)
    strided: true
    threads: true
  dispatch:
    cuda: pyops.cuda._natives.attention.attention
  test:
    samples:
      - random(2, 3, 4), random(2, 5, 4), random(5, 2), None, False, 0.5
      - random(4, 3), random(4, 3), random(4, 2), random(4, 4), True, 0.25
      - random(260, 3), random(260, 3), random(260, 2), random(260, 260), True, 0.25
    reference: |
      scores = query @ key.mT * scale + (0 if mask is None else mask)
      hidden = np.triu(np.full(scores.shape[-2:], -inf), 1) if is_causal else 0
      scipy.special.softmax(scores + hidden, -1) @ value

- func: _attention_backward(Tensor upstream, Tensor query, Tensor key, Tensor value, Tensor? mask,
    bool is_causal, float scale) -> (Tensor of_query, Tensor of_key, Tensor of_value)
  variants: function
  dtypes: float32, float64
  native:
    source: kernels/nn/attention_backward.c
    core: (l,v),(l,e),(s,e),(s,v),(l,s)->(l,e),(s,e),(s,v)
    strided: true
    threads: true
  dispatch:
    cuda: pyops.cuda._natives.attention.attention_backward
  test:
    samples:
      - random(3, 2), random(3, 4), random(5, 4), random(5, 2), random(3, 5), False, 0.5
      - random(4000, 2), random(4000, 3), random(17, 3), random(17, 2), random(4000, 17), False, 0.5
    reference: |
      weights = scipy.special.softmax(query @ key.T * scale + mask, -1)
      pulls = upstream @ value.T * scale
      slopes = np.einsum("lj,lk,ljk->lj", weights, weights, pulls[..., None] - pulls[:, None])
      slopes @ key, slopes.T @ query, weights.T @ upstream

# A row that is wholly masked gives zeros.
- func: _masked_softmax(Tensor self) -> Tensor
  variants: function
  rowwise: |
    top = amax(self)
    weight = exp(self - top)
    0 if top == -inf else weight * (1 / sum(weight))

# Padding may hold anything, but a NaN or an infinity in it would spoil the weights' gradients.
- func: _finite_padding(Tensor self, Tensor is_padding) -> Tensor
  variants: function
  dtypes: floating
  arg_dtypes:
    is_padding: bool
  pointwise: 0 if is_padding and not isfinite(self) else self

- func: _attention_weights(Tensor query, Tensor key, Tensor? mask, int? causal_from,
    float scale) -> Tensor
  dtypes: floating
  composite: pyops._composites.nn.attention.weights
  test:
    samples:
      - random(3, 4), random(5, 4), random(3, 5), 1, 0.5

# Query i sees the keys up to i + reach. The mask has a row for each query, or one for all.
- func: _dropped_attention(Tensor query, Tensor key, Tensor value, Tensor mask, int reach,
    float scale, float p) -> Tensor
  variants: function
  dtypes: float32, float64
  shapes: query[I, D], key[J, D], value[J, E], mask[M, J] -> result[I, E]
  indexed: |
    bias = extend(mask, "replicate")
    score[i, j] = scale * sum(query[i, d] * key[j, d] for d in D)
    score[i, j] = score[i, j] + bias[i, j] if bias[i, j] != -inf else -inf
    total[i] = logsumexp(score[i, j] for j in J if j <= i + reach)
    weight[i, j] = (
        exp(score[i, j] - total[i]) * (1 / (1 - p))
        if score[i, j] != -inf and rand(dtype=float64) >= p else 0)
    result[i, e] = sum(weight[i, j] * value[j, e] for j in J if j <= i + reach)
  test:
    domain:
      p: "[0, 0.75]"

- func: scaled_dot_product_attention(Tensor query, Tensor key, Tensor value, Tensor? attn_mask=None,
    float dropout_p=0.0, bool is_causal=False, *, float? scale=None,
    bool enable_gqa=False) -> Tensor
  module: nn.functional
  variants: function
  dtypes: floating
  arg_dtypes:
    attn_mask: bool, floating
  composite: pyops._composites.nn.attention.attend
  test:
    samples:
      - random(2, 3, 4), random(2, 5, 4), random(2, 5, 2)
      - random(4, 3), random(4, 3), random(4, 2), is_causal=True
    reference: |
      scores = query @ key.mT / math.sqrt(key.shape[-1])
      hidden = np.triu(np.full(scores.shape[-2:], -inf), 1) if is_causal else 0
      scipy.special.softmax(scores + hidden, -1) @ value
  doc: |
    Computes `softmax(query @ key.mT * scale + attn_mask) @ value`, without holding all the scores.

    `scale` defaults to one over the root of the last size. A bool mask is true where a key counts,
    and with `is_causal` query `i` sees only the keys up to `i`. A query that sees no key gives zeros.
    With `enable_gqa`, each head of `key` and `value` serves several of `query`.

# Neural networks: recurrent layers. `given` is the projection of the input, for N sequences.

- func: _tanh_rnn(Tensor given, Tensor weight, Tensor hidden) -> Tensor
  variants: function
  dtypes: floating, complex
  shapes: given[T, N, H], weight[H, H], hidden[N, H] -> result[T, N, H]
  indexed: |
    h[n, k] = hidden[n, k]
    for t in T:
        h[n, k] = tanh(given[t, n, k] + sum(h[n, j] * weight[k, j] for j in H))
        result[t, n, k] = h[n, k]

- func: _relu_rnn(Tensor given, Tensor weight, Tensor hidden) -> Tensor
  variants: function
  shapes: given[T, N, H], weight[H, H], hidden[N, H] -> result[T, N, H]
  indexed: |
    h[n, k] = hidden[n, k]
    for t in T:
        h[n, k] = relu(given[t, n, k] + sum(h[n, j] * weight[k, j] for j in H))
        result[t, n, k] = h[n, k]

- func: _gru(Tensor given, Tensor weight, Tensor bias, Tensor hidden) -> Tensor
  variants: function
  shapes: given[T, N, 3 * H], weight[3 * H, H], bias[3 * H], hidden[N, H] -> result[T, N, H]
  indexed: |
    h[n, k] = hidden[n, k]
    for t in T:
        own[n, g] = bias[g] + sum(h[n, j] * weight[g, j] for j in H)
        new = zeros(N, H)
        new[n, k] = tanh(
            given[t, n, 2 * H + k] + sigmoid(given[t, n, k] + own[n, k]) * own[n, 2 * H + k])
        h[n, k] = new[n, k] + sigmoid(given[t, n, H + k] + own[n, H + k]) * (h[n, k] - new[n, k])
        result[t, n, k] = h[n, k]

- func: _lstm(Tensor given, Tensor weight, Tensor hidden, Tensor cell) -> (Tensor outputs, Tensor c)
  variants: function
  shapes: given[T, N, 4 * H], weight[4 * H, H], hidden[N, H], cell[N, H] -> outputs[T, N, H], c[N, H]
  indexed: |
    h[n, k] = hidden[n, k]
    c[n, k] = cell[n, k]
    for t in T:
        gate[n, g] = given[t, n, g] + sum(h[n, j] * weight[g, j] for j in H)
        c[n, k] = sigmoid(gate[n, H + k]) * c[n, k] + sigmoid(gate[n, k]) * tanh(gate[n, 2 * H + k])
        h[n, k] = sigmoid(gate[n, 3 * H + k]) * tanh(c[n, k])
        outputs[t, n, k] = h[n, k]

- func: _projected_lstm(Tensor given, Tensor weight, Tensor projection, Tensor hidden,
    Tensor cell) -> (Tensor outputs, Tensor c)
  variants: function
  shapes: >-
    given[T, N, 4 * H], weight[4 * H, P], projection[P, H], hidden[N, P], cell[N, H]
    -> outputs[T, N, P], c[N, H]
  indexed: |
    h[n, p] = hidden[n, p]
    c[n, k] = cell[n, k]
    for t in T:
        gate[n, g] = given[t, n, g] + sum(h[n, j] * weight[g, j] for j in P)
        c[n, k] = sigmoid(gate[n, H + k]) * c[n, k] + sigmoid(gate[n, k]) * tanh(gate[n, 2 * H + k])
        h[n, p] = sum(sigmoid(gate[n, 3 * H + k]) * tanh(c[n, k]) * projection[p, k] for k in H)
        outputs[t, n, p] = h[n, p]

# Neural networks: losses. A kernel gives the loss of each element or row, and a composite reduces.

- func: _squared_error(Tensor self, Tensor target) -> Tensor
  variants: function
  pointwise: (self - target) * (self - target)

# A sum of probabilities, by their logarithms. Unlike `logaddexp`, it has slopes where both are zero.
- func: _either(Tensor self, Tensor other) -> Tensor
  variants: function
  split_backward: false
  pointwise: |
    top, gap = (self, other - self) if self >= other else (other, self - other)
    top + log1p(exp(gap)) if top != -inf else top

# `blanks[s]` is for the paths that have said s labels and then a blank, and `said[s]` for those that
# end in label s.
- func: _ctc(Tensor self, Tensor target, Tensor frames, Tensor labels, int blank) -> Tensor
  variants: function
  arg_dtypes:
    target: int64
    frames: int64
    labels: int64
  shapes: self[T, C], target[S] -> result
  indexed: |
    assert 0 <= frames <= T, "an input length is negative, or exceeds the input's"
    assert 0 <= labels <= S, "a target length is negative, or exceeds the target's"
    label = zeros(S + 1, dtype=int64)
    label[s] = target[s] if s < labels else blank
    is_new[s] = label[s] != extend(label, -1)[s - 1]
    blanks, said = full((S + 1,), -inf), full((S + 1,), -inf)
    blanks[0] = 0
    for t in T:
        if t < frames:
            free[s] = _either(blanks[s], said[s - 1] if s > 0 else -inf)
            said[s] = _either(said[s], free[s] if is_new[s] else blanks[s]) + self[t, label[s]]
            blanks[s] = free[s] + self[t, blank]
    total = _either(blanks[labels], said[labels - 1] if labels > 0 else -inf)
    result = -total if total != -inf else inf
  test:
    samples:
      - random(2, 7, 4), [[1, 2, 2], [3, 1, 0]], [7, 5], [3, 2], 0

- func: ctc_loss(Tensor log_probs, Tensor targets, Tensor|int[] input_lengths,
    Tensor|int[] target_lengths, int blank=0, str reduction="mean",
    bool zero_infinity=False) -> Tensor
  module: nn.functional
  variants: function
  composite: pyops._composites.nn.alignment.ctc_loss
  dtypes: floating
  arg_dtypes:
    targets: integral
    input_lengths: integral
    target_lengths: integral
  test:
    samples:
      - random(7, 2, 4), [[1, 2, 2], [3, 1, 0]], [7, 5], [3, 2]
      - random(7, 2, 4), [1, 2, 2, 3, 1], [7, 5], [3, 2], reduction="none"
  doc: |
    Minus the logarithm of the probability that the frames spell the target, by any alignment.

    `log_probs` is `(T, N, C)` or `(T, C)`. `targets` is `(N, S)`, padded, or all of them end to end.
    A target that is too long for its frames has an infinite loss, or zero with `zero_infinity`, and
    no gradient. `mean` first divides each loss by its target's length.

- func: mse_loss(Tensor self, Tensor target, bool? size_average=None, bool? reduce=None,
    str reduction="mean", Tensor? weight=None) -> Tensor
  module: nn.functional
  variants: function
  composite: pyops._composites.nn.losses.mse_loss
  dtypes: floating
  arg_dtypes:
    target: integral, floating
    weight: bool, integral, floating
  test:
    samples: &pairs_to_reduce
      - random(3, 4), random(3, 4)
      - random(5), random(5), reduction="sum"
    reference: getattr(np, reduction)((self - target) ** 2)
  notes:
    - &reductions >-
      `reduction` is `mean`, `sum` or `none`. `size_average` and `reduce` are deprecated ways to say
      the same.
  doc: The squared difference.

- func: _absolute_error(Tensor self, Tensor target) -> Tensor
  variants: function
  dtypes: floating, complex
  pointwise: abs(self - target)

- func: l1_loss(Tensor self, Tensor target, bool? size_average=None, bool? reduce=None,
    str reduction="mean", Tensor? weight=None) -> Tensor
  module: nn.functional
  variants: function
  dtypes: floating, complex
  arg_dtypes:
    target: integral, floating, complex
    weight: bool, integral, floating
  composite: pyops._composites.nn.losses.l1_loss
  test:
    samples: *pairs_to_reduce
    reference: getattr(np, reduction)(abs(self - target))
  notes: [*reductions]
  doc: The absolute difference.

- func: _huber_error(Tensor self, Tensor target, float delta, float scale) -> Tensor
  variants: function
  pointwise: |
    gap = self - target
    0.5 * scale * gap * gap if abs(gap) < delta else delta * scale * (abs(gap) - 0.5 * delta)
  test:
    domain:
      delta: (0, 4)

- func: smooth_l1_loss(Tensor self, Tensor target, bool? size_average=None, bool? reduce=None,
    str reduction="mean", float beta=1.0) -> Tensor
  module: nn.functional
  variants: function
  dtypes: floating
  arg_dtypes:
    target: integral, floating
  checks:
    - require: beta >= 0
      message: beta must not be negative, got {beta}
  composite: pyops._composites.nn.losses.smooth_l1_loss
  test:
    samples: *pairs_to_reduce
    reference: getattr(np, reduction)(scipy.special.huber(beta, self - target) / beta)
  notes: [*reductions]
  doc: The absolute difference less `beta / 2`, which becomes a parabola within `beta` of zero.

- func: huber_loss(Tensor self, Tensor target, str reduction="mean", float delta=1.0,
    Tensor? weight=None) -> Tensor
  module: nn.functional
  variants: function
  dtypes: floating
  arg_dtypes:
    target: integral, floating
    weight: bool, integral, floating
  checks:
    - require: delta > 0
      message: delta must be positive, got {delta}
  composite: pyops._composites.nn.losses.huber_loss
  test:
    samples: *pairs_to_reduce
    reference: getattr(np, reduction)(scipy.special.huber(delta, self - target))
  doc: Half the squared difference, which goes on in a straight line beyond `delta`.

- func: _divergence(Tensor self, Tensor target, bool log_target) -> Tensor
  variants: function
  pointwise: |
    chance = exp(target) if log_target else target
    0 if chance == 0 and not isnan(self) else chance * ((target if log_target else log(target)) - self)
  test:
    domain:
      target: (0, 4)

- func: kl_div(Tensor self, Tensor target, bool? size_average=None, bool? reduce=None,
    str reduction="mean", bool log_target=False) -> Tensor
  module: nn.functional
  variants: function
  dtypes: floating
  arg_dtypes:
    target: integral, floating
  composite: pyops._composites.nn.losses.kl_div
  test:
    domain: &chances
      target: (0, 1)
    samples: *pairs_to_reduce
    reference: getattr(np, reduction)(-scipy.special.entr(target) - target * self)
  notes: [*reductions]
  doc: |
    Computes `target * (log(target) - input)`, where the input is log-probabilities. The reduction
    `batchmean` divides the sum by the first size, and so gives the Kullback-Leibler divergence.

- func: _binary_cross_entropy(Tensor self, Tensor target) -> Tensor
  variants: function
  pointwise: (target - 1) * max(log1p(-self), -100) - target * max(log(self), -100)
  test:
    domain: &two_chances
      self: (0, 1)
      target: (0, 1)

- func: binary_cross_entropy(Tensor self, Tensor target, Tensor? weight=None,
    bool? size_average=None, bool? reduce=None, str reduction="mean") -> Tensor
  module: nn.functional
  variants: function
  dtypes: floating
  arg_dtypes:
    weight: bool, integral, floating
  composite: pyops._composites.nn.losses.binary_cross_entropy
  test:
    domain: *two_chances
    samples: *pairs_to_reduce
    reference: -getattr(np, reduction)(target * np.log(self) + (1 - target) * np.log1p(-self))
  notes: [*reductions]
  doc: |
    Computes `-target * log(input) - (1 - target) * log(1 - input)`. Each logarithm counts as at
    least -100, so that the loss of a certain mistake is finite.

- func: _logit_cross_entropy(Tensor self, Tensor target, Tensor? pos_weight) -> Tensor
  variants: function
  pointwise: |
    yes, no = target if pos_weight is None else target * pos_weight, 1 - target
    wrong = no if self > 0 else yes
    (yes + no) * log1p(exp(-abs(self))) + (0 if wrong == 0 else wrong * abs(self))
  test:
    domain: *chances

- func: binary_cross_entropy_with_logits(Tensor self, Tensor target, Tensor? weight=None,
    bool? size_average=None, bool? reduce=None, str reduction="mean",
    Tensor? pos_weight=None) -> Tensor
  module: nn.functional
  variants: function
  dtypes: floating
  arg_dtypes:
    target: integral, floating
    weight: bool, integral, floating
    pos_weight: bool, integral, floating
  composite: pyops._composites.nn.losses.binary_cross_entropy_with_logits
  test:
    domain: *chances
    samples: *pairs_to_reduce
    reference: getattr(np, reduction)(np.logaddexp(0, self) - target * self)
  notes: [*reductions]
  doc: |
    The `binary_cross_entropy` of `sigmoid(input)`, which is accurate at any magnitude. `pos_weight`
    multiplies the term of `target`.

- func: _count_classes(Tensor self, int classes, int ignore_index) -> (Tensor, Tensor)
  variants: function
  dtypes: int64
  reduction:
    identity: 0, 0
    map: 0 if self == ignore_index else 1, 0 if self == ignore_index or 0 <= self < classes else 1
    combine: a[0] + b[0], a[1] + b[1]

- func: _negated_pick(Tensor self, Tensor target, int ignore_index, int dim) -> Tensor
  variants: function
  arg_dtypes: &classes
    target: int64
  per_row: target
  rowwise: 0 if target == ignore_index else -sum(self if index == target else 0)

- func: nll_loss(Tensor self, Tensor target, Tensor? weight=None, bool? size_average=None,
    int ignore_index=-100, bool? reduce=None, str reduction="mean") -> Tensor
  module: nn.functional
  variants: function
  dtypes: floating
  arg_dtypes:
    target: int32, int64, uint8
  composite: pyops._composites.nn.losses.nll_loss
  test:
    domain:
      target: range(3)
    samples:
      - random(4, 3), pyops.tensor([2, 0, 1, 2])
      - random(1, 3, 2, 2), pyops.tensor([[[0, 2], [1, 1]]]), reduction="sum"
    reference: -getattr(np, reduction)(np.take_along_axis(self, target[:, None], 1))
  notes:
    - &class_targets >-
      The input is `[classes]` or `[batch, classes, ...]`, and the target has its shape without the
      classes. `weight` has a factor for each class. A mean divides by the sum of those factors, and
      leaves out the targets that equal `ignore_index`.
    - *reductions
  doc: The negated log-probability of each target class.

- func: _cross_entropy(Tensor self, Tensor target, int ignore_index, int dim) -> Tensor
  variants: function
  arg_dtypes: *classes
  per_row: target
  rowwise: 0 if target == ignore_index else -sum(log_softmax(self) if index == target else 0)

- func: _soft_cross_entropy(Tensor self, Tensor target, int dim) -> Tensor
  variants: function
  rowwise: |
    surprise = -log_softmax(self)
    sum(0 if target == 0 and surprise == inf else target * surprise)

- func: cross_entropy(Tensor self, Tensor target, Tensor? weight=None, bool? size_average=None,
    int ignore_index=-100, bool? reduce=None, str reduction="mean",
    float label_smoothing=0.0) -> Tensor
  module: nn.functional
  variants: function
  dtypes: floating
  arg_dtypes:
    target: int32, int64, uint8, floating
  checks:
    - require: 0 <= label_smoothing <= 1
      message: label_smoothing {label_smoothing} is not between 0 and 1
  composite: pyops._composites.nn.losses.cross_entropy
  test:
    samples:
      - random(4, 3), random(4, 3)
      - random(2, 3), random(2, 3), reduction="sum", label_smoothing=0.25
    reference: |
      shares = target * (1 - label_smoothing) + label_smoothing / 3
      -getattr(np, reduction)((shares * scipy.special.log_softmax(self, 1)).sum(1))
  notes: [*class_targets, *reductions]
  doc: |
    The `nll_loss` of the `log_softmax`, in one kernel. The target may instead be probabilities, in
    the input's shape. `label_smoothing` spreads that share of it evenly over the classes.

# The Python array API standard, where an alias above will not do: its arguments have other names,
# or it promotes 0-dim arrays like any others.

- func: _promoted(Tensor|Scalar x1, Tensor|Scalar x2) -> (Tensor, Tensor)
  composite: pyops._composites.array_api.promoted
  test:
    samples: &array_pairs
      - random(2, 3), random(3)
      - random(), random(4)
      - 2, random(3)

- func: add(Tensor|Scalar x1, Tensor|Scalar x2) -> Tensor
  module: array_api
  dtypes: integral, floating, complex
  composite: return pyops.add(*_promoted(x1, x2))
  test:
    samples: *array_pairs
    reference: np.add
  doc: The sums.

- func: subtract(Tensor|Scalar x1, Tensor|Scalar x2) -> Tensor
  module: array_api
  dtypes: integral, floating, complex
  composite: return pyops.sub(*_promoted(x1, x2))
  test:
    samples: *array_pairs
    reference: np.subtract
  doc: The differences.

- func: multiply(Tensor|Scalar x1, Tensor|Scalar x2) -> Tensor
  module: array_api
  dtypes: integral, floating, complex
  composite: return pyops.mul(*_promoted(x1, x2))
  test:
    samples: *array_pairs
    reference: np.multiply
  doc: The products.

- func: divide(Tensor|Scalar x1, Tensor|Scalar x2) -> Tensor
  module: array_api
  dtypes: integral, floating, complex
  composite: return pyops.div(*_promoted(x1, x2))
  test:
    domain:
      x2: (1, 9)
    samples: *array_pairs
    reference: np.divide
  doc: The true quotients.

- func: floor_divide(Tensor|Scalar x1, Tensor|Scalar x2) -> Tensor
  module: array_api
  dtypes: integral, floating
  composite: return pyops.floor_divide(*_promoted(x1, x2))
  test:
    domain:
      x2: (1, 9)
    samples: *array_pairs
    reference: np.floor_divide
  doc: The quotients, rounded down.

- func: remainder(Tensor|Scalar x1, Tensor|Scalar x2) -> Tensor
  module: array_api
  dtypes: integral, floating
  composite: return pyops.remainder(*_promoted(x1, x2))
  test:
    domain:
      x2: (1, 9)
    samples: *array_pairs
    reference: np.remainder
  doc: The remainders, which have the sign of `x2`.

- func: pow(Tensor|Scalar x1, Tensor|Scalar x2) -> Tensor
  module: array_api
  dtypes: integral, floating, complex
  composite: return pyops.pow(*_promoted(x1, x2))
  test:
    domain:
      x1: (1, 3)
      x2: (1, 3)
    samples: *array_pairs
    reference: np.pow
  doc: Raises `x1` to the power `x2`.

- func: atan2(Tensor|Scalar x1, Tensor|Scalar x2) -> Tensor
  module: array_api
  dtypes: floating
  composite: return pyops.atan2(*_promoted(x1, x2))
  test:
    samples: *array_pairs
    reference: np.atan2
  doc: The angles of the points `(x2, x1)`.

- func: hypot(Tensor|Scalar x1, Tensor|Scalar x2) -> Tensor
  module: array_api
  dtypes: floating
  composite: return pyops.hypot(*_promoted(x1, x2))
  test:
    samples: *array_pairs
    reference: np.hypot
  doc: The lengths of the vectors `(x1, x2)`.

- func: copysign(Tensor|Scalar x1, Tensor|Scalar x2) -> Tensor
  module: array_api
  dtypes: floating
  composite: return pyops.copysign(*_promoted(x1, x2))
  test:
    samples: *array_pairs
    reference: np.copysign
  doc: The magnitudes of `x1` with the signs of `x2`.

- func: logaddexp(Tensor|Scalar x1, Tensor|Scalar x2) -> Tensor
  module: array_api
  dtypes: floating
  composite: return pyops.logaddexp(*_promoted(x1, x2))
  test:
    samples: *array_pairs
    reference: np.logaddexp
  doc: The logarithms of the sums of the exponentials.

- func: nextafter(Tensor|Scalar x1, Tensor|Scalar x2) -> Tensor
  module: array_api
  dtypes: float32, float64
  composite: return pyops.nextafter(*_promoted(x1, x2))
  test:
    samples: *array_pairs
    reference: np.nextafter
  doc: The neighbours of `x1` in the direction of `x2`.

- func: maximum(Tensor|Scalar x1, Tensor|Scalar x2) -> Tensor
  module: array_api
  dtypes: integral, floating
  composite: return pyops.maximum(*_promoted(x1, x2))
  test:
    samples: *array_pairs
    reference: np.maximum
  doc: The greater of each pair, or NaN.

- func: minimum(Tensor|Scalar x1, Tensor|Scalar x2) -> Tensor
  module: array_api
  dtypes: integral, floating
  composite: return pyops.minimum(*_promoted(x1, x2))
  test:
    samples: *array_pairs
    reference: np.minimum
  doc: The lesser of each pair, or NaN.

- func: equal(Tensor|Scalar x1, Tensor|Scalar x2) -> Tensor
  module: array_api
  composite: return pyops.eq(*_promoted(x1, x2))
  test:
    samples: *array_pairs
    reference: np.equal
  doc: Whether each pair is equal.

- func: not_equal(Tensor|Scalar x1, Tensor|Scalar x2) -> Tensor
  module: array_api
  composite: return pyops.ne(*_promoted(x1, x2))
  test:
    samples: *array_pairs
    reference: np.not_equal
  doc: Whether each pair differs.

- func: greater(Tensor|Scalar x1, Tensor|Scalar x2) -> Tensor
  module: array_api
  dtypes: *ordered
  composite: return pyops.gt(*_promoted(x1, x2))
  test:
    samples: *array_pairs
    reference: np.greater
  doc: Where `x1 > x2`.

- func: greater_equal(Tensor|Scalar x1, Tensor|Scalar x2) -> Tensor
  module: array_api
  dtypes: *ordered
  composite: return pyops.ge(*_promoted(x1, x2))
  test:
    samples: *array_pairs
    reference: np.greater_equal
  doc: Where `x1 >= x2`.

- func: less(Tensor|Scalar x1, Tensor|Scalar x2) -> Tensor
  module: array_api
  dtypes: *ordered
  composite: return pyops.lt(*_promoted(x1, x2))
  test:
    samples: *array_pairs
    reference: np.less
  doc: Where `x1 < x2`.

- func: less_equal(Tensor|Scalar x1, Tensor|Scalar x2) -> Tensor
  module: array_api
  dtypes: *ordered
  composite: return pyops.le(*_promoted(x1, x2))
  test:
    samples: *array_pairs
    reference: np.less_equal
  doc: Where `x1 <= x2`.

- func: bitwise_and(Tensor|Scalar x1, Tensor|Scalar x2) -> Tensor
  module: array_api
  dtypes: bool, integral
  composite: return pyops.bitwise_and(*_promoted(x1, x2))
  test:
    samples: *array_pairs
    reference: np.bitwise_and
  doc: The bits that are set in both.

- func: bitwise_or(Tensor|Scalar x1, Tensor|Scalar x2) -> Tensor
  module: array_api
  dtypes: bool, integral
  composite: return pyops.bitwise_or(*_promoted(x1, x2))
  test:
    samples: *array_pairs
    reference: np.bitwise_or
  doc: The bits that are set in either.

- func: bitwise_xor(Tensor|Scalar x1, Tensor|Scalar x2) -> Tensor
  module: array_api
  dtypes: bool, integral
  composite: return pyops.bitwise_xor(*_promoted(x1, x2))
  test:
    samples: *array_pairs
    reference: np.bitwise_xor
  doc: The bits that are set in exactly one.

- func: bitwise_left_shift(Tensor|Scalar x1, Tensor|Scalar x2) -> Tensor
  module: array_api
  dtypes: integral
  composite: return pyops.bitwise_left_shift(*_promoted(x1, x2))
  test:
    domain:
      x2: range(5)
    samples: *array_pairs
    reference: np.bitwise_left_shift
  doc: Moves the bits of `x1` left by `x2` places.

- func: bitwise_right_shift(Tensor|Scalar x1, Tensor|Scalar x2) -> Tensor
  module: array_api
  dtypes: integral
  composite: return pyops.bitwise_right_shift(*_promoted(x1, x2))
  test:
    domain:
      x2: range(5)
    samples: *array_pairs
    reference: np.bitwise_right_shift
  doc: Moves the bits of `x1` right by `x2` places.

- func: logical_and(Tensor|Scalar x1, Tensor|Scalar x2) -> Tensor
  module: array_api
  composite: return pyops.logical_and(*_promoted(x1, x2))
  test:
    samples: *array_pairs
    reference: np.logical_and
  doc: Where both are true.

- func: logical_or(Tensor|Scalar x1, Tensor|Scalar x2) -> Tensor
  module: array_api
  composite: return pyops.logical_or(*_promoted(x1, x2))
  test:
    samples: *array_pairs
    reference: np.logical_or
  doc: Where either is true.

- func: logical_xor(Tensor|Scalar x1, Tensor|Scalar x2) -> Tensor
  module: array_api
  composite: return pyops.logical_xor(*_promoted(x1, x2))
  test:
    samples: *array_pairs
    reference: np.logical_xor
  doc: Where exactly one is true.

- func: where(Tensor condition, Tensor|Scalar x1, Tensor|Scalar x2) -> Tensor
  module: array_api
  arg_dtypes:
    condition: bool
  composite: return pyops.where(condition, *_promoted(x1, x2))
  test:
    samples:
      - "[True, False, True], random(2, 3), random()"
      - "[True, False], 2, random(2)"
    reference: np.where
  doc: Takes `x1` where the condition holds, and `x2` elsewhere.

- func: clip(Tensor x, Tensor|Scalar? min=None, Tensor|Scalar? max=None) -> Tensor
  module: array_api
  dtypes: integral, floating
  composite: return x.clone() if min is None and max is None else x.clamp(min, max).to(x.dtype)
  test:
    samples:
      - random(2, 3)
      - random(2, 3), 1, 2
      - random(2, 3), max=random(3)
    reference: np.clip
  doc: Holds each element within the bounds, in its own dtype.

- func: round(Tensor x) -> Tensor
  module: array_api
  dtypes: integral, floating, complex
  composite: return pyops.complex(x.real.round(), x.imag.round()) if x.is_complex() else x.round()
  test:
    samples:
      - random(2, 3)
    reference: np.round
  doc: Rounds to whole numbers, and a tie to the even one.

- func: sum(Tensor x, *, int[1]? axis=None, ScalarType? dtype=None, bool keepdims=False) -> Tensor
  module: array_api
  composite: pyops._composites.array_api.total
  test:
    samples: &array_axes
      - random(3, 4)
      - random(2, 3, 4), axis=(0, -1), keepdims=True
      - random(3, 2), axis=()
      - random(3, 4), axis=1
    reference: np.sum(x, axis, keepdims=keepdims)
  doc: The sums along `axis`. Integers widen to 64 bits, and keep their signedness.

- func: prod(Tensor x, *, int[1]? axis=None, ScalarType? dtype=None, bool keepdims=False) -> Tensor
  module: array_api
  composite: pyops._composites.array_api.product
  test:
    samples: *array_axes
    reference: np.prod(x, axis, keepdims=keepdims)
  doc: The products along `axis`. Integers widen to 64 bits, and keep their signedness.

- func: mean(Tensor x, *, int[1]? axis=None, bool keepdims=False) -> Tensor
  module: array_api
  dtypes: floating, complex
  composite: return x[None].mean(0) if axis == () else x.mean(axis, keepdims)
  test:
    samples: *array_axes
    reference: np.mean(x, axis, keepdims=keepdims)
  doc: The means along `axis`.

- func: max(Tensor x, *, int[1]? axis=None, bool keepdims=False) -> Tensor
  module: array_api
  dtypes: *ordered
  composite: return x[None].amax(0) if axis == () else x.amax(axis, keepdims)
  test:
    samples: *array_axes
    reference: np.max(x, axis, keepdims=keepdims)
  doc: The greatest elements along `axis`.

- func: min(Tensor x, *, int[1]? axis=None, bool keepdims=False) -> Tensor
  module: array_api
  dtypes: *ordered
  composite: return x[None].amin(0) if axis == () else x.amin(axis, keepdims)
  test:
    samples: *array_axes
    reference: np.min(x, axis, keepdims=keepdims)
  doc: The least elements along `axis`.

- func: all(Tensor x, *, int[1]? axis=None, bool keepdims=False) -> Tensor
  module: array_api
  composite: return x[None].all(0) if axis == () else x.all(axis, keepdims)
  test:
    samples: *array_axes
    reference: np.all(x, axis, keepdims=keepdims)
  doc: Whether every element along `axis` is true.

- func: any(Tensor x, *, int[1]? axis=None, bool keepdims=False) -> Tensor
  module: array_api
  composite: return x[None].any(0) if axis == () else x.any(axis, keepdims)
  test:
    samples: *array_axes
    reference: np.any(x, axis, keepdims=keepdims)
  doc: Whether some element along `axis` is true.

- func: count_nonzero(Tensor x, *, int[1]? axis=None, bool keepdims=False) -> Tensor
  module: array_api
  composite: return pyops.array_api.sum(x != 0, axis=axis, keepdims=keepdims)
  test:
    samples: *array_axes
    reference: np.count_nonzero(x, axis, keepdims=keepdims)
  doc: How many elements along `axis` are not zero.

- func: var(Tensor x, *, int[1]? axis=None, float correction=0.0, bool keepdims=False) -> Tensor
  module: array_api
  dtypes: floating, complex
  composite: |
    if axis == ():
        x, axis, keepdims = x[None], 0, False
    return x.var(axis, correction=correction, keepdim=keepdims)
  test:
    samples: &array_spreads
      - random(3, 4)
      - random(2, 3, 4), axis=(0, -1), correction=1.0, keepdims=True
    reference: np.var(x, axis, ddof=correction, keepdims=keepdims)
  doc: The variances along `axis`, whose divisor is the count less `correction`.

- func: std(Tensor x, *, int[1]? axis=None, float correction=0.0, bool keepdims=False) -> Tensor
  module: array_api
  dtypes: floating, complex
  composite: |
    if axis == ():
        x, axis, keepdims = x[None], 0, False
    return x.std(axis, correction=correction, keepdim=keepdims)
  test:
    samples: *array_spreads
    reference: np.std(x, axis, ddof=correction, keepdims=keepdims)
  doc: The standard deviations along `axis`, whose divisor is the count less `correction`.

- func: argmax(Tensor x, *, int? axis=None, bool keepdims=False) -> Tensor
  module: array_api
  dtypes: integral, floating
  composite: return x.argmax(axis, keepdims)
  test:
    samples: &array_axis
      - random(3, 4)
      - random(3, 4), axis=0, keepdims=True
    reference: np.argmax(x, axis, keepdims=keepdims)
  doc: The place of the first greatest element along `axis`.

- func: argmin(Tensor x, *, int? axis=None, bool keepdims=False) -> Tensor
  module: array_api
  dtypes: integral, floating
  composite: return x.argmin(axis, keepdims)
  test:
    samples: *array_axis
    reference: np.argmin(x, axis, keepdims=keepdims)
  doc: The place of the first least element along `axis`.

- func: cumulative_sum(Tensor x, *, int? axis=None, ScalarType? dtype=None, bool
    include_initial=False) -> Tensor
  module: array_api
  composite: pyops._composites.array_api.cumulative_sum
  test:
    samples: &array_scans
      - random(4)
      - random(3, 4), axis=-2, include_initial=True
    reference: np.cumulative_sum(x, axis=axis, include_initial=include_initial)
  doc: The running sums along `axis`, which on request start from zero.

- func: cumulative_prod(Tensor x, *, int? axis=None, ScalarType? dtype=None, bool
    include_initial=False) -> Tensor
  module: array_api
  composite: pyops._composites.array_api.cumulative_prod
  test:
    samples: *array_scans
    reference: np.cumulative_prod(x, axis=axis, include_initial=include_initial)
  doc: The running products along `axis`, which on request start from one.

- func: diff(Tensor x, *, int axis=-1, int n=1, Tensor? prepend=None, Tensor? append=None) -> Tensor
  module: array_api
  dtypes: integral, floating, complex
  composite: return x.diff(n, axis, prepend, append)
  test:
    samples:
      - random(3, 4)
      - random(4, 2), axis=0, n=2
    reference: np.diff(x, n, axis)
  doc: The differences of neighbours, taken `n` times.

- func: sort(Tensor x, *, int axis=-1, bool descending=False, bool stable=True) -> Tensor
  module: array_api
  dtypes: *ordered
  composite: return x.sort(axis, descending).values
  test:
    samples: &array_sorts
      - random(3, 4)
      - random(3, 4), axis=0, descending=True
    reference: np.flip(np.sort(x, axis), axis if descending else ())
  doc: The elements in order.

- func: argsort(Tensor x, *, int axis=-1, bool descending=False, bool stable=True) -> Tensor
  module: array_api
  dtypes: *ordered
  composite: return x.argsort(dim=axis, descending=descending)
  test:
    samples: *array_sorts
    reference: np.argsort(-1.0 * x if descending else x, axis, stable=True)
  doc: The places that put the elements in order. It is always stable.

- func: searchsorted(Tensor x1, Tensor|Scalar x2, *, str side="left", Tensor? sorter=None) -> Tensor
  module: array_api
  arg_dtypes:
    sorter: integral
  dtypes: integral, floating
  composite: return pyops.searchsorted(*_promoted(x1, x2), side=side, sorter=sorter)
  test:
    samples:
      - "[1, 2, 2, 4], random(2, 3)"
      - "[1, 2, 2, 4], 2, side='right'"
    reference: np.searchsorted
  doc: Where each of `x2` would go in the ascending vector `x1`.

- func: nonzero(Tensor x) -> Any
  module: array_api
  checks:
    - require: x.ndim > 0
      message: a 0-dim array has no places
      error: ValueError
  composite: return x.nonzero(as_tuple=True)
  test:
    skip: *shape_from_elements
    samples:
      - random(3, 4)
    reference: np.nonzero
  doc: The places of the elements that are not zero, as one vector for each axis.

- func: unique_values(Tensor x) -> Tensor
  module: array_api
  composite: return pyops.array_api.unique_counts(x).values
  test:
    skip: *merges_ties
    samples: &array_sets
      - random(4, 3)
    reference: np.unique(x)
  doc: The distinct elements, in order. No NaN equals another.

- func: unique_counts(Tensor x) -> (Tensor values, Tensor counts)
  module: array_api
  composite: pyops._composites.array_api.unique_counts
  test:
    skip: *merges_ties
    samples: *array_sets
    reference: np.unique_counts
  doc: The distinct elements, and how often each occurs.

- func: unique_inverse(Tensor x) -> (Tensor values, Tensor inverse_indices)
  module: array_api
  composite: pyops._composites.array_api.unique_inverse
  test:
    skip: *merges_ties
    samples: *array_sets
    reference: np.unique_inverse
  doc: The distinct elements, and which of them each element is.

- func: unique_all(Tensor x) -> (Tensor values, Tensor indices, Tensor inverse_indices, Tensor
    counts)
  module: array_api
  composite: pyops._composites.array_api.unique_all
  test:
    skip: *merges_ties
    samples: *array_sets
    reference: np.unique_all
  doc: The distinct elements, where each first occurs, which each element is, and their counts.

- func: take(Tensor x, Tensor indices, *, int? axis=None) -> Tensor
  module: array_api
  arg_dtypes:
    indices: integral
  composite: pyops._composites.array_api.take
  test:
    samples:
      - random(4), [3, -1, 0]
      - random(2, 4), [1, 1, -4], axis=-1
    reference: np.take
  doc: The slices at `indices` along `axis`. A negative index counts from the end.

- func: take_along_axis(Tensor x, Tensor indices, *, int axis=-1) -> Tensor
  module: array_api
  arg_dtypes:
    indices: integral
  composite: pyops._composites.array_api.take_along_axis
  test:
    samples:
      - random(2, 4), [[3, -1, 0], [1, 1, -4]]
      - random(2, 3), [[1, 0, -1]], axis=0
    reference: np.take_along_axis
  doc: The elements at `indices` within each row along `axis`.

- func: broadcast_arrays(Tensor[] arrays) -> Tensor[]
  module: array_api
  composite: return list(pyops.broadcast_tensors(arrays))
  test:
    samples:
      - "[random(2, 1), random(3)]"
    reference: np.broadcast_arrays(*arrays)
  doc: Views of the arrays, all of one shape.

- func: broadcast_to(Tensor(a) x, int[1] shape) -> Tensor(a)
  module: array_api
  composite: return x.expand(shape)
  test:
    samples:
      - random(3, 1), (2, 3, 4)
    reference: np.broadcast_to
  doc: A view that repeats the array to fill `shape`.

- func: concat(Tensor[] arrays, *, int? axis=0) -> Tensor
  module: array_api
  composite: |
    return pyops.cat([x.flatten() for x in arrays]) if axis is None else pyops.cat(arrays, axis)
  test:
    samples:
      - "[random(2, 3), random(1, 3)]"
      - "[random(2, 3), random(2)], axis=None"
    reference: np.concat
  doc: Joins the arrays along `axis`, or flattened.

- func: stack(Tensor[] arrays, *, int axis=0) -> Tensor
  module: array_api
  composite: return pyops.stack(arrays, axis)
  test:
    samples:
      - "[random(2, 3), random(2, 3)], axis=-1"
    reference: np.stack
  doc: Joins the arrays along a new axis.

- func: unstack(Tensor(a) x, *, int axis=0) -> Tensor(a)[]
  module: array_api
  composite: return x.unbind(axis)
  test:
    samples:
      - random(2, 3), axis=-1
    reference: np.unstack(x, axis=axis)
  doc: A view of each slice along `axis`.

- func: expand_dims(Tensor(a) x, int axis=0) -> Tensor(a)
  module: array_api
  composite: return x.unsqueeze(axis)
  test:
    samples:
      - random(2, 3), -1
    reference: np.expand_dims
  doc: A view with a new axis of size one.

- func: squeeze(Tensor(a) x, int[1] axis) -> Tensor(a)
  module: array_api
  checks:
    - require: all(x.size(each) == 1 for each in axis)
      message: in shape {x.shape}, the axes {axis} are not all of size 1
      error: ValueError
  composite: return x.squeeze(axis) if axis else x[...]
  test:
    samples:
      - random(1, 3, 1), (0, -1)
      - random(1, 3), ()
    reference: np.squeeze
  doc: A view without these axes, each of size one.

- func: permute_dims(Tensor(a) x, int[] axes) -> Tensor(a)
  module: array_api
  composite: return x.permute(axes)
  test:
    samples:
      - random(2, 3, 4), (2, 0, 1)
    reference: np.permute_dims
  doc: A view with the axes in this order.

- func: matrix_transpose(Tensor(a) x) -> Tensor(a)
  module: array_api
  aliases: array_api.linalg.matrix_transpose
  composite: return x.transpose(-2, -1)
  test:
    samples:
      - random(2, 3, 4)
    reference: np.matrix_transpose
  doc: A view with the last two axes swapped.

- func: reshape(Tensor(a) x, int[1] shape, *, bool? copy=None) -> Tensor(a)
  module: array_api
  composite: pyops._composites.array_api.reshape
  test:
    samples:
      - random(2, 3), (3, -1)
      - random(2, 3), (6,), copy=True
    reference: np.reshape(x, shape)
  doc: The same elements in another shape. `copy` demands or forbids new memory.

- func: flip(Tensor x, *, int[1]? axis=None) -> Tensor
  module: array_api
  composite: return x.flip(tuple(range(x.ndim)) if axis is None else axis)
  test:
    samples:
      - random(2, 3)
      - random(2, 3), axis=-1
    reference: np.flip
  doc: Reverses these axes, or all.

- func: roll(Tensor x, int[1] shift, *, int[1]? axis=None) -> Tensor
  module: array_api
  composite: |
    if axis == ():
        return x.clone()
    return x.roll(shift * len(axis) if axis and len(shift) == 1 else shift, axis or ())
  test:
    samples:
      - random(2, 3), 2
      - random(2, 3), 1, axis=(0, 1)
    reference: np.roll
  doc: Moves the elements round by `shift` places, along `axis` or flattened.

- func: repeat(Tensor x, Tensor|int repeats, *, int? axis=None) -> Tensor
  module: array_api
  arg_dtypes:
    repeats: integral
  composite: |
    return x.repeat_interleave(repeats if isinstance(repeats, int) else repeats.long(), axis)
  test:
    samples:
      - random(2, 3), 2
      - random(2, 3), 3, axis=0
    reference: np.repeat
  doc: Repeats each element or slice in its place.

- func: meshgrid(Tensor[] arrays, *, str indexing="xy") -> Tensor[]
  module: array_api
  composite: return list(pyops.meshgrid(arrays, indexing=indexing)) if arrays else []
  test:
    samples:
      - "[random(2), random(3)]"
      - "[random(2), random(3)], indexing='ij'"
    reference: np.meshgrid(*arrays, indexing=indexing)
  doc: The coordinates of each point of a grid, as views.

- func: tril(Tensor x, *, int k=0) -> Tensor
  module: array_api
  composite: return x.tril(k)
  test:
    samples:
      - random(2, 3, 4), k=1
    reference: np.tril
  doc: Zeroes what is above diagonal `k`.

- func: triu(Tensor x, *, int k=0) -> Tensor
  module: array_api
  composite: return x.triu(k)
  test:
    samples:
      - random(2, 3, 4), k=1
    reference: np.triu
  doc: Zeroes what is below diagonal `k`.

- func: asarray(Any obj, *, ScalarType? dtype=None, Device? device=None, bool? copy=None) -> Tensor
  module: array_api
  composite: pyops._composites.array_api.asarray
  test:
    samples:
      - "[[1, 2], [3, 4]], dtype=dtype"
    reference: np.asarray(obj)
  doc: |
    An array from numbers, or on the memory of any array or buffer. `copy` demands or forbids new
    memory. A tensor keeps its history.

- func: astype(Tensor x, ScalarType dtype, *, bool copy=True, Device? device=None) -> Tensor
  module: array_api
  composite: return x.to(device, dtype, copy=copy)
  test:
    samples:
      - random(2, 3), dtype
    reference: x
  doc: The array in another dtype.

- func: arange(Scalar start, Scalar? stop=None, Scalar step=1, *, ScalarType? dtype=None, Device?
    device=None) -> Tensor
  module: array_api
  composite: pyops._composites.array_api.arange
  test:
    samples:
      - 5, dtype=dtype
      - 1, 7, 2
      - 3, 1
    reference: np.arange(start, stop, step)
  doc: The numbers from `start` up to but without `stop`.

- func: linspace(Scalar start, Scalar stop, int num, *, ScalarType? dtype=None, Device? device=None,
    bool endpoint=True) -> Tensor
  module: array_api
  checks:
    - require: num >= 0
      message: num cannot be negative, as {num} is
      error: ValueError
  composite: |
    return pyops.linspace(start, stop, num + (not endpoint), dtype=dtype, device=device)[:num]
  test:
    samples:
      - 1, 3, 5
      - 1, 3, 4, endpoint=False
    reference: np.linspace(start, stop, num, endpoint)
  doc: Evenly spaced numbers, `num` of them.

- func: eye(int n_rows, int? n_cols=None, *, int k=0, ScalarType? dtype=None, Device? device=None)
    -> Tensor
  module: array_api
  composite: |
    result = pyops.zeros((n_rows, n_rows if n_cols is None else n_cols), dtype=dtype, device=device)
    result.diagonal(k).fill_(1)
    return result
  test:
    samples:
      - 3
      - 2, 4, k=1, dtype=dtype
    reference: np.eye(n_rows, n_cols, k)
  doc: A matrix with ones on diagonal `k`.

- func: zeros(int[1] shape, *, ScalarType? dtype=None, Device? device=None) -> Tensor
  module: array_api
  composite: return pyops.zeros(shape, dtype=dtype, device=device)
  test:
    samples:
      - (2, 3), dtype=dtype
    reference: np.zeros(shape)
  doc: An array of zeros.

- func: zeros_like(Tensor x, *, ScalarType? dtype=None, Device? device=None) -> Tensor
  module: array_api
  composite: return pyops.zeros_like(x, dtype=dtype, device=device)
  test:
    samples:
      - random(2, 3)
    reference: np.zeros_like(x)
  doc: An array of zeros with the shape, dtype and device of `x`.

- func: ones(int[1] shape, *, ScalarType? dtype=None, Device? device=None) -> Tensor
  module: array_api
  composite: return pyops.ones(shape, dtype=dtype, device=device)
  test:
    samples:
      - (2, 3), dtype=dtype
    reference: np.ones(shape)
  doc: An array of ones.

- func: ones_like(Tensor x, *, ScalarType? dtype=None, Device? device=None) -> Tensor
  module: array_api
  composite: return pyops.ones_like(x, dtype=dtype, device=device)
  test:
    samples:
      - random(2, 3)
    reference: np.ones_like(x)
  doc: An array of ones with the shape, dtype and device of `x`.

- func: full(int[1] shape, Scalar fill_value, *, ScalarType? dtype=None, Device? device=None) ->
    Tensor
  module: array_api
  composite: return pyops.full(shape, fill_value, dtype=dtype, device=device)
  test:
    samples:
      - (2, 3), 1, dtype=dtype
    reference: np.full(shape, fill_value)
  doc: An array of one value.

- func: full_like(Tensor x, Scalar fill_value, *, ScalarType? dtype=None, Device? device=None) ->
    Tensor
  module: array_api
  composite: return pyops.full_like(x, fill_value, dtype=dtype, device=device)
  test:
    samples:
      - random(2, 3), 1
    reference: np.full_like(x, fill_value)
  doc: An array of one value with the shape, dtype and device of `x`.

- func: empty(int[1] shape, *, ScalarType? dtype=None, Device? device=None) -> Tensor
  module: array_api
  composite: return pyops.empty(shape, dtype=dtype, device=device)
  test:
    samples:
      - (2, 0), dtype=dtype
    reference: np.empty(shape)
  doc: An array whose elements are not set.

- func: empty_like(Tensor x, *, ScalarType? dtype=None, Device? device=None) -> Tensor
  module: array_api
  composite: return pyops.empty_like(x, dtype=dtype, device=device)
  test:
    samples:
      - random(2, 0)
    reference: np.empty_like(x)
  doc: An array with the shape, dtype and device of `x`, whose elements are not set.

- func: matmul(Tensor x1, Tensor x2) -> Tensor
  module: array_api
  aliases: array_api.linalg.matmul
  dtypes: integral, floating, complex
  composite: return pyops.matmul(*_promoted(x1, x2))
  test:
    samples:
      - random(2, 3), random(3, 4)
    reference: np.matmul
  doc: The matrix products.

- func: tensordot(Tensor x1, Tensor x2, *, int|Any axes=2) -> Tensor
  module: array_api
  aliases: array_api.linalg.tensordot
  dtypes: integral, floating, complex
  composite: return pyops.tensordot(*_promoted(x1, x2), axes)
  test:
    samples:
      - random(2, 3, 4), random(3, 4)
      - random(2, 3), random(2, 4), axes=((0,), (0,))
    reference: np.tensordot
  doc: Sums the products over pairs of axes.

- func: vecdot(Tensor x1, Tensor x2, *, int axis=-1) -> Tensor
  module: array_api
  aliases: array_api.linalg.vecdot
  dtypes: integral, floating, complex
  composite: pyops._composites.array_api.vecdot
  test:
    samples:
      - random(2, 3), random(3)
      - random(3, 2), random(3, 1), axis=-2
    reference: np.vecdot(x1, x2, axis=axis)
  doc: The dot products along `axis`, with `x1` conjugated.

- func: cross(Tensor x1, Tensor x2, *, int axis=-1) -> Tensor
  module: array_api.linalg
  checks:
    - require: x1.size(axis) == x2.size(axis) == 3
      message: axis {axis} must have size 3, but the shapes are {x1.shape} and {x2.shape}
      error: ValueError
  dtypes: integral, floating, complex
  composite: |
    x1, x2 = _promoted(x1.movedim(axis, -1), x2.movedim(axis, -1))
    return pyops.linalg.cross(*pyops.broadcast_tensors(x1, x2)).movedim(-1, axis)
  test:
    samples:
      - random(2, 3), random(3)
      - random(3, 2), random(3, 1), axis=-2
    reference: np.linalg.cross(x1, x2, axis=axis)
  doc: The cross products along `axis`.

- func: outer(Tensor x1, Tensor x2) -> Tensor
  module: array_api.linalg
  dtypes: integral, floating, complex
  composite: return pyops.outer(x1, x2)
  test:
    samples:
      - random(2), random(3)
    reference: np.outer
  doc: The product of each element of one vector with each of another.

- func: diagonal(Tensor(a) x, *, int offset=0) -> Tensor(a)
  module: array_api.linalg
  composite: return x.diagonal(offset, -2, -1)
  test:
    samples:
      - random(2, 3, 4), offset=1
    reference: np.linalg.diagonal(x, offset=offset)
  doc: A view of one diagonal of each matrix.

- func: trace(Tensor x, *, int offset=0, ScalarType? dtype=None) -> Tensor
  module: array_api.linalg
  dtypes: integral, floating, complex
  composite: return pyops.array_api.sum(x.diagonal(offset, -2, -1), axis=-1, dtype=dtype)
  test:
    samples:
      - random(2, 3, 4), offset=1
    reference: np.linalg.trace(x, offset=offset)
  doc: The sum of one diagonal of each matrix.

- func: solve(Tensor x1, Tensor x2) -> Tensor
  module: array_api.linalg
  dtypes: *single_or_double
  composite: pyops._composites.array_api.solve
  test:
    samples:
      - "[[4, 1], [1, 3]], random(2)"
      - "[[[4, 1], [1, 3]], [[5, 2], [1, 4]]], random(2, 2)"
    reference: np.linalg.solve
  doc: Solves `x1 @ result == x2`. Only an `x2` of one axis is a vector.

- func: pinv(Tensor x, *, Tensor|float? rtol=None) -> Tensor
  module: array_api.linalg
  dtypes: *single_or_double
  composite: return pyops.linalg.pinv(x, rtol=rtol)
  test:
    samples:
      - "[[4, 1], [1, 3], [2, 2]]"
    reference: np.linalg.pinv(x, rtol=rtol)
  doc: |
    The pseudo-inverse of each matrix. A singular value counts if it exceeds `rtol` times the
    largest.

- func: matrix_rank(Tensor x, *, Tensor|float? rtol=None) -> Tensor
  module: array_api.linalg
  dtypes: *single_or_double
  composite: return pyops.linalg.matrix_rank(x, rtol=rtol)
  test:
    samples:
      - "[[4, 1], [1, 3], [2, 2]]"
    reference: np.linalg.matrix_rank(x, rtol=rtol)
  doc: The rank of each matrix. A singular value counts if it exceeds `rtol` times the largest.

- func: matrix_norm(Tensor x, *, bool keepdims=False, Scalar|str ord="fro") -> Tensor
  module: array_api.linalg
  dtypes: *single_or_double
  composite: return pyops.linalg.matrix_norm(x, ord, keepdim=keepdims)
  test:
    samples:
      - random(2, 3, 4)
      - random(3, 4), keepdims=True, ord=1
    reference: np.linalg.matrix_norm(x, keepdims=keepdims, ord=ord)
  doc: The norm of each matrix.

- func: vector_norm(Tensor x, *, int[1]? axis=None, bool keepdims=False, Scalar ord=2) -> Tensor
  module: array_api.linalg
  dtypes: floating, complex
  composite: |
    if axis == ():
        x, axis, keepdims = x[None], 0, False
    return pyops.linalg.vector_norm(x, ord, axis, keepdims)
  test:
    samples:
      - random(3, 4)
      - random(2, 3, 4), axis=(0, -1), keepdims=True, ord=1
    reference: np.linalg.vector_norm(x, axis=axis, keepdims=keepdims, ord=ord)
  doc: The norms along `axis`.

- func: fft(Tensor x, *, int? n=None, int axis=-1, str norm="backward") -> Tensor
  module: array_api.fft
  dtypes: *single_or_double
  composite: return pyops.fft.fft(x, n, axis, norm)
  test:
    samples: &array_signals
      - random(3, 4)
      - random(4, 2), n=5, axis=0, norm='ortho'
    reference: np.fft.fft
  doc: The discrete Fourier transform, along one axis.

- func: ifft(Tensor x, *, int? n=None, int axis=-1, str norm="backward") -> Tensor
  module: array_api.fft
  dtypes: *single_or_double
  composite: return pyops.fft.ifft(x, n, axis, norm)
  test:
    samples: *array_signals
    reference: np.fft.ifft
  doc: The inverse of `fft`, along one axis.

- func: rfft(Tensor x, *, int? n=None, int axis=-1, str norm="backward") -> Tensor
  module: array_api.fft
  dtypes: float32, float64
  composite: return pyops.fft.rfft(x, n, axis, norm)
  test:
    samples: *array_signals
    reference: np.fft.rfft
  doc: Half the spectrum of a real signal, along one axis.

- func: irfft(Tensor x, *, int? n=None, int axis=-1, str norm="backward") -> Tensor
  module: array_api.fft
  dtypes: *single_or_double
  composite: return pyops.fft.irfft(x, n, axis, norm)
  test:
    samples: *array_signals
    reference: np.fft.irfft
  doc: The real signal of half a spectrum, along one axis.

- func: hfft(Tensor x, *, int? n=None, int axis=-1, str norm="backward") -> Tensor
  module: array_api.fft
  dtypes: *single_or_double
  composite: return pyops.fft.hfft(x, n, axis, norm)
  test:
    samples: *array_signals
    reference: np.fft.hfft
  doc: The real spectrum of half a Hermitian signal, along one axis.

- func: ihfft(Tensor x, *, int? n=None, int axis=-1, str norm="backward") -> Tensor
  module: array_api.fft
  dtypes: float32, float64
  composite: return pyops.fft.ihfft(x, n, axis, norm)
  test:
    samples: *array_signals
    reference: np.fft.ihfft
  doc: The inverse of `hfft`, along one axis.

- func: fftn(Tensor x, *, int[]? s=None, int[]? axes=None, str norm="backward") -> Tensor
  module: array_api.fft
  dtypes: *single_or_double
  composite: return pyops.fft.fftn(x, s, axes, norm)
  test:
    samples: &array_fields
      - random(3, 4)
      - random(2, 3, 2), s=(3, 4), axes=(2, 0), norm='forward'
    reference: np.fft.fftn
  doc: The discrete Fourier transform, along several axes.

- func: ifftn(Tensor x, *, int[]? s=None, int[]? axes=None, str norm="backward") -> Tensor
  module: array_api.fft
  dtypes: *single_or_double
  composite: return pyops.fft.ifftn(x, s, axes, norm)
  test:
    samples: *array_fields
    reference: np.fft.ifftn
  doc: The inverse of `fftn`, along several axes.

- func: rfftn(Tensor x, *, int[]? s=None, int[]? axes=None, str norm="backward") -> Tensor
  module: array_api.fft
  dtypes: float32, float64
  composite: return pyops.fft.rfftn(x, s, axes, norm)
  test:
    samples: *array_fields
    reference: np.fft.rfftn
  doc: Half the spectrum of a real signal, along several axes.

- func: irfftn(Tensor x, *, int[]? s=None, int[]? axes=None, str norm="backward") -> Tensor
  module: array_api.fft
  dtypes: *single_or_double
  composite: return pyops.fft.irfftn(x, s, axes, norm)
  test:
    samples: *array_fields
    reference: np.fft.irfftn
  doc: The real signal of half a spectrum, along several axes.

- func: fftshift(Tensor x, *, int[1]? axes=None) -> Tensor
  module: array_api.fft
  composite: return pyops.fft.fftshift(x, axes)
  test:
    samples:
      - random(3, 4)
      - random(2, 5), axes=-1
    reference: np.fft.fftshift
  doc: Rolls a spectrum so that its frequencies ascend.

- func: ifftshift(Tensor x, *, int[1]? axes=None) -> Tensor
  module: array_api.fft
  composite: return pyops.fft.ifftshift(x, axes)
  test:
    samples:
      - random(3, 4)
      - random(2, 5), axes=-1
    reference: np.fft.ifftshift
  doc: The inverse of `fftshift`.
