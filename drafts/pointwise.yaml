# Inverse trigonometric and hyperbolic functions. On a branch cut, the sign of a zero picks the side.

- func: asin(Tensor self) -> Tensor
  aliases: arcsin
  dtypes: floating, complex
  promote: float
  pointwise: asin(self)
  test:
    domain:
      self: "[-1, 1]"
    reference: np.arcsin(self)
  doc: The angle from `-pi / 2` to `pi / 2` that has this sine. A real beyond 1 in size gives NaN.

- func: acos(Tensor self) -> Tensor
  aliases: arccos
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
  aliases: arctan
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
  dtypes: floating, complex
  promote: float
  pointwise: sinh(self)
  test:
    reference: np.sinh(self)
  doc: The hyperbolic sine.

- func: cosh(Tensor self) -> Tensor
  dtypes: floating, complex
  promote: float
  pointwise: cosh(self)
  test:
    reference: np.cosh(self)
  doc: The hyperbolic cosine.

- func: asinh(Tensor self) -> Tensor
  aliases: arcsinh
  dtypes: floating, complex
  promote: float
  pointwise: asinh(self)
  test:
    reference: np.arcsinh(self)
  doc: The inverse of `sinh`.

- func: acosh(Tensor self) -> Tensor
  aliases: arccosh
  dtypes: floating, complex
  promote: float
  pointwise: acosh(self)
  test:
    reference: np.arccosh(self)
  doc: The inverse of `cosh` whose real part is not negative. A real under 1 gives NaN.

- func: atanh(Tensor self) -> Tensor
  aliases: arctanh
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
