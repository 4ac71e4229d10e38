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
