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
    - require: rounding_mode is None or _helpers.are_real_numbers(self, other)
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
  checks: &some_tensor_in_power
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
  checks: *some_tensor
  pointwise: 0 if self == 0 and not isnan(other) else self * log(other)
  test:
    reference: scipy.special.xlogy(self, other)
  doc: |
    Computes `input * log(other)`, but gives zero where `input` is zero and `other` is not NaN.

    >>> pyops.xlogy(pyops.tensor([0.0, 2.0]), pyops.tensor([0.0, 3.0]))
    tensor([0.0000, 2.1972])

- func: float_power(Tensor|Scalar self, Tensor|Scalar exponent) -> Tensor
  variants: function, method, out
  checks: *some_tensor_in_power
  composite: |
    wide = pyops.complex128 if pyops.result_type(self, exponent).is_complex else pyops.float64
    power = exponent.to(wide) if pyops.is_tensor(exponent) else exponent
    return as_tensor(self, wide) ** power
  test: &positive_bases
    domain:
      self: (0, inf)
    reference: np.float_power(self, exponent)
  doc: Like `pow`, but computes in, and returns, float64 or complex128.

- func: float_power_(Tensor(a!) self, Tensor|Scalar exponent) -> Tensor(a!)
  variants: method
  dtypes: float64, complex128
  composite: return self.pow_(exponent)
  test: *positive_bases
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
  checks:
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
    skip:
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
    dtype = self.dtype
    filler = _helpers.as_elements_of(value, self) if is_tensor else full((), value, dtype=dtype)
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
        (not (pyops.is_tensor(real) and pyops.is_tensor(imag) and real.ndim and imag.ndim)
         or real.dtype is imag.dtype)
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
  composite: return conj_physical(self) if self.dtype.is_complex else self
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
