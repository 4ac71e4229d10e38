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

# NaN sorts last, so the number of the others is the rank of the first.
- func: _median_rank(Tensor numbers, int length, bool skips_nan) -> Tensor
  variants: function
  dtypes: int64
  pointwise: max(numbers - 1, 0) // 2 if skips_nan or numbers == length else numbers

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
  composite: return _helpers.distinct(self, return_inverse, return_counts, dim, True)
  test:
    samples:
      - random(30)
      - random(30), True, True, True
      - random(9, 3), True, False, True, 0
    reference: np.unique(self, False, return_inverse, return_counts, dim)
    skip: &merges_ties
      vmap: the result's shape depends on the elements, which differ between examples
      meta: the result's shape depends on the elements
      branch points: the size of the result changes at a tie
  doc: |
    The distinct elements, or slices along `dim`, always in order. No NaN equals another.

    On request it also returns where each element went, and how many each result stands for.

    >>> pyops.tensor([3, 1, 3]).unique(return_counts=True)
    (tensor([1, 3]), tensor([1, 2]))

- func: unique_consecutive(Tensor self, bool return_inverse=False, bool return_counts=False,
    int? dim=None) -> Any
  composite: return _helpers.distinct(self, return_inverse, return_counts, dim, False)
  test:
    samples:
      - random(30)
    reference: self[np.append(True, self[1:] != self[:-1])]
    skip: *merges_ties
  doc: Like `unique`, but merges only equal neighbours, and keeps the order.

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
    skip:
      vmap: the result's shape depends on the elements, which differ between examples
      meta: the result's shape depends on the elements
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
