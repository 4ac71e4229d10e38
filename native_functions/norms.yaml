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
