# Inverse trigonometric and hyperbolic functions

- name: asin
  self: grad * conj(_arcsine_slope(self))

- name: acos
  self: -grad * conj(_arcsine_slope(self))

- name: atan
  self: grad / conj(1 + self * self)

# Dividing twice keeps the squared length from overflowing.
- name: atan2
  let: length = hypot(self, other)
  self: 0 if length == 0 else grad * (other / length / length)
  other: 0 if length == 0 else -grad * (self / length / length)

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
