# Arithmetic

- name: add
  self: grad
  other: grad * conj(alpha)

- name: sub
  self: grad
  other: -grad * conj(alpha)

- name: mul
  self: grad * conj(other)
  other: grad * conj(self)

- name: div
  self: grad / conj(other) if rounding_mode is None else 0
  other: -grad * conj(self / other / other) if rounding_mode is None else 0

- name: floor_divide
  self: 0
  other: 0

- name: remainder
  self: grad
  other: -grad * (self // other)

- name: fmod
  self: grad
  other: -grad * trunc(self / other)

# x ** 0 is flat in x, and 0 ** y in y, although both general slopes are NaN there.
- name: pow
  self: |
    slope = exponent * self ** (exponent - 1)
    0 if exponent == 0 and (is_scalar(exponent) or isnan(slope)) else grad * conj(slope)
  exponent: 0 if self == 0 and real(exponent) >= 0 else grad * conj(result * log(self))

- name: neg
  self: -grad

- name: abs
  self: grad * sgn(self)

- name: sign
  self: 0

- name: sgn
  self:
    floating: 0
    complex: 0 if self == 0 else -1j * result * (imag(conj(grad) * result) / abs(self))

- name: reciprocal
  self: -grad * conj(result * result)

- name: lerp
  self: grad * conj(1 - weight)
  end: grad * conj(weight)
  weight: grad * conj(end - self)

# Elementary functions

- name: sqrt
  self: grad / conj(2 * result)

# The cube alone would leave the range long before the gradient does.
- name: rsqrt
  self: grad * conj(result) * conj(result) * conj(-0.5 * result)

- name: exp
  self: grad * conj(result)

- name: exp2
  self: grad * conj(result) * log(2)

# `result + 1` would be zero long before the slope is.
- name: expm1
  self: grad * conj(exp(self))

- name: log
  self: grad / conj(self)

- name: log2
  self: grad / conj(self) / log(2)

- name: log10
  self: grad / conj(self) / log(10)

- name: log1p
  self: grad / conj(1 + self)

- name: sin
  self: grad * conj(cos(self))

- name: cos
  self: -grad * conj(sin(self))

- name: tan
  self: grad * conj(1 + result * result)

- name: tanh
  self: grad * conj((1 - result) * (1 + result))

- name: sigmoid
  self: grad * conj(result * (1 - result))

- name: erf
  self: grad * (2 / sqrt(pi)) * exp(-self * self)

# Inverse trigonometric and hyperbolic functions

- name: asin
  self: grad * conj(_arcsine_slope(self))

- name: acos
  self: -grad * conj(_arcsine_slope(self))

- name: atan
  self: grad / conj(1 + self * self)

# Dividing twice keeps the squared length from overflowing.
- name: atan2
  let: |
    length = hypot(self, other)
    is_flat = length == 0 or abs(self) + abs(other) == inf
  self: 0 if is_flat else grad * (other / length / length)
  other: 0 if is_flat else -grad * (self / length / length)

- name: sinh
  self: grad * conj(cosh(self))

- name: cosh
  self: grad * conj(sinh(self))

- name: asinh
  self:
    floating: grad / (abs(self) if abs(self) > 1e9 else sqrt(1 + self * self))
    complex: grad * conj(_arcsine_slope(complex(-imag(self), real(self))))

- name: acosh
  self: grad * conj(rsqrt(self - 1) * rsqrt(self - -1))

- name: atanh
  self: grad / conj((1 - self) * (1 + self))

- name: hypot
  self: 0 if result == 0 else grad * (self / result)
  other: 0 if result == 0 else grad * (other / result)

# Special functions

- name: sinc
  self: grad * conj(_sinc_slope(self))

- name: erfc
  self: grad * (-2 / sqrt(pi)) * exp(-self * self)

- name: erfinv
  self: grad * (sqrt(pi) / 2) * exp(result * result)

- name: lgamma
  self: grad * digamma(self)

- name: digamma
  self: grad * polygamma(1, self)

- name: polygamma
  self: grad * polygamma(n + 1, self)

- name: logit
  let: |
    lowest = 0 if eps is None else eps
    outside = nan if eps is None else 0
  self: outside if self < lowest or self > 1 - lowest else grad / (self * (1 - self))

# Equal infinities share the gradient, as other equal arguments do.
- name: logaddexp
  let: lead = 0 if self == other and isinf(self) else self - other
  self: grad * conj(sigmoid(lead))
  other: grad * conj(sigmoid(-lead))

- name: logaddexp2
  let: lead = 0 if self == other and isinf(self) else (self - other) * log(2)
  self: grad * sigmoid(lead)
  other: grad * sigmoid(-lead)

# Where `self` is zero, the result is zero for every `other`.
- name: xlogy
  self: 0 if self == 0 and other <= 0 else xlogy(grad, other)
  other: 0 if self == 0 and other == 0 else grad * self / other

# Signs, steps and neighbours

- name: copysign
  self: grad * sign(self) * sign(result)
  other: 0

- name: _next_after
  self: grad
  other: 0

# Complex numbers in polar form

- name: angle
  self:
    floating: 0
    complex: 0 if self == 0 else grad * 1j / conj(self)

# Rounding, and the parts of a number

- name: floor
  self: 0

- name: ceil
  self: 0

- name: trunc
  self: 0

- name: round
  self: 0

- name: frac
  self: grad

- name: frexp
  self: ldexp(grads[0], -exponent)

- name: ldexp
  self:
    floating: ldexp(grad, other)
    complex: grad * conj(exp2(other))
  other: grad * conj(result) * log(2)

# Choosing between values

- name: maximum
  self: 0 if self < other else grad / 2 if self == other else grad
  other: 0 if self > other else grad / 2 if self == other else grad

- name: minimum
  self: 0 if self > other else grad / 2 if self == other else grad
  other: 0 if self < other else grad / 2 if self == other else grad

# Between equal bounds the result is flat in `self`, even where that equals them too.
- name: clamp
  let: pinned = min is not None and max is not None and min == self == max
  self: grad if (min is None or self >= min) and (max is None or self <= max) and not pinned else 0
  min: grad if self < min and (max is None or min <= max) else 0
  max: grad if self > max or pinned or (min is not None and min > max) else 0

# Where it is chosen, `result` is zero. Unlike a literal, it keeps a second derivative in the graph.
- name: relu
  self: result if result <= 0 else grad

# Complex numbers. The gradient of a real input is the real part of its formula.

- name: complex
  real: grad
  imag: _imaginary_part(grad)

- name: conj_physical
  self: conj(grad)

- name: real
  self: grad

- name: imag
  self: complex(0, grad)
