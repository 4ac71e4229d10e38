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
      float32: self.to(float64)
      complex64: self.to(complex128)
      integral, float64, complex128: self
    combine: a * b
    finish:
      float32: acc.to(float32)
      complex64: acc.to(complex64)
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
