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
        low = sqrt(acc[0]) * 2.0**-90 if acc[1] == 0 else sqrt(acc[1] + acc[0] * 2.0**-90 * 2.0**-90)
        low if acc[2] == 0 else sqrt(acc[2] + acc[1] * 2.0**-90 * 2.0**-90) * 2.0**90
      float64: |
        low = sqrt(acc[0]) * 2.0**-600 if acc[1] == 0 else sqrt(acc[1] + acc[0] * 2.0**-600 * 2.0**-600)
        low if acc[2] == 0 else sqrt(acc[2] + acc[1] * 2.0**-600 * 2.0**-600) * 2.0**600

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

    The orders `inf` and `-inf` give the greatest and least magnitude, and 0 counts the elements that
    are not zero. No power overflows or underflows unless the norm does. A norm of zero has the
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
  dtypes: &lapack_dtypes float32, float64, complex64, complex128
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
  dtypes: *lapack_dtypes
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
  dtypes: *lapack_dtypes
  composite: return _lu_solve(*(factors or _lu_factor(self)), B, adjoint)
  test:
    samples:
      - random(3, 3), random(2, 3, 2), None, False
      - random(2, 3, 3), random(3, 2), None, True

- func: solve(Tensor A, Tensor B, *, bool left=True) -> Tensor
  module: linalg
  variants: function, out
  dtypes: *lapack_dtypes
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
  dtypes: *lapack_dtypes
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
  dtypes: *lapack_dtypes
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
  dtypes: *lapack_dtypes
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
  dtypes: *lapack_dtypes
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
  dtypes: *lapack_dtypes
  composite: return inv(self)
  test:
    samples: *square_samples
    reference: np.linalg.inv(self)
  doc: The same as `linalg.inv`.

- func: _pinv(Tensor self, Any atol, Any rtol, bool hermitian) -> Tensor
  dtypes: *lapack_dtypes
  composite: pyops._composites.matrices.pinv
  test:
    samples:
      - random(4, 2), None, None, False

- func: _pinv_backward(Tensor grad, Tensor A, Tensor inverse) -> Tensor
  dtypes: *lapack_dtypes
  composite: pyops._composites.matrix_gradients.pinv_backward
  test:
    samples:
      - random(2, 3), random(3, 2), random(2, 3)

- func: pinv(Tensor self, *, Tensor|float? atol=None, Tensor|float? rtol=None,
    bool hermitian=False) -> Tensor
  module: linalg
  variants: function, out
  dtypes: *lapack_dtypes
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
  dtypes: *lapack_dtypes
  composite: return _pinv(self, None, rcond, hermitian)
  test:
    samples:
      - "[[2, 5], [7, 3], [2, 2]], 0.01"
    reference: np.linalg.pinv(self, rcond)

- func: _matrix_rank(Tensor self, Any atol, Any rtol, bool hermitian) -> Tensor
  dtypes: *lapack_dtypes
  composite: pyops._composites.matrices.matrix_rank
  test:
    samples:
      - random(4, 2), None, None, False

- func: matrix_rank(Tensor self, *, Tensor|float? atol=None, Tensor|float? rtol=None,
    bool hermitian=False) -> Tensor
  module: linalg
  variants: function, out
  dtypes: *lapack_dtypes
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
  dtypes: *lapack_dtypes
  composite: return _matrix_rank(self, tol, 0.0, hermitian)
  test:
    samples:
      - random(2, 4, 3), 1.3
    reference: np.linalg.matrix_rank(self, tol)

- func: matrix_power(Tensor self, int n) -> Tensor
  module: linalg
  variants: function, out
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
  dtypes: *lapack_dtypes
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
  dtypes: *lapack_dtypes
  composite: return _determinant(self)[0]
  test:
    samples: *square_samples

- func: _slogdet(Tensor self) -> (Tensor sign, Tensor logarithm)
  dtypes: *lapack_dtypes
  composite: return _determinant(self)[1:]
  test:
    samples: *square_samples

- func: _cofactors(Tensor self) -> Tensor
  dtypes: *lapack_dtypes
  composite: pyops._composites.matrix_gradients.cofactors
  test:
    domain:  # a third derivative of `det` needs distinct singular values
      self: (1, 8)
    samples:
      - "[[5, 2, 3], [2, 6, 4], [3, 2, 7]]"

- func: _cofactors_backward(Tensor grad, Tensor A) -> Tensor
  dtypes: *lapack_dtypes
  composite: pyops._composites.matrix_gradients.cofactors_backward
  test:
    domain:
      A: (1, 8)
    samples:
      - random(3, 3), [[5, 2, 3], [2, 6, 4], [3, 2, 7]]

- func: det(Tensor A) -> Tensor
  module: linalg
  variants: function, out
  dtypes: *lapack_dtypes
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
  dtypes: *lapack_dtypes
  composite: return pyops.linalg.det(self)
  test:
    samples: *square_samples
    reference: np.linalg.det(self)
  doc: The same as `linalg.det`.

- func: slogdet(Tensor A) -> (Tensor sign, Tensor logabsdet)
  module: linalg
  variants: function, out
  dtypes: *lapack_dtypes
  composite: pyops._composites.matrices.slogdet
  test:
    samples: *square_samples
    reference: tuple(np.linalg.slogdet(A))
  doc: |
    The sign of each determinant and the logarithm of its magnitude, which do not overflow.

    A complex sign has the magnitude one. A singular matrix gives 0 and `-inf`.

- func: slogdet(Tensor self) -> (Tensor sign, Tensor logabsdet)
  variants: function, method, out
  dtypes: *lapack_dtypes
  composite: pyops._composites.matrices.slogdet
  test:
    samples: *square_samples
    reference: tuple(np.linalg.slogdet(self))
  doc: The same as `linalg.slogdet`.

# Decompositions. An output of size (0,0) is one that the shared kernel is to leave out.

- func: _cholesky(Tensor self, bool upper=False) -> Tensor
  variants: function
  dtypes: *lapack_dtypes
  native:
    source: kernels/cholesky.c
    core: (n,n)->(n,n)
    strided: true
    blas: true
  test:
    samples:
      - "[[4, 2, -1], [9, 5, 3], [9, 9, 7]], True"
      - *large_batch
    reference: np.linalg.cholesky(self, upper=upper)

- func: _cholesky_backward(Tensor grad, Tensor factor) -> Tensor
  dtypes: *lapack_dtypes
  composite: pyops._composites.matrix_gradients.cholesky_backward
  test:
    samples:
      - random(3, 3), random(3, 3)

- func: cholesky(Tensor self, *, bool upper=False) -> Tensor
  module: linalg
  variants: function, out
  dtypes: *lapack_dtypes
  checks:
    - require: self.ndim > 1 and self.size(-1) == self.size(-2)
      message: expected square matrices in the last two dimensions, not {self.shape}
  composite: return _cholesky(self, upper)
  test:
    samples:
      - "[[4, 9, 9], [2, 5, 9], [-1, 3, 7]]"
      - "[[[2, 1], [0, 3]], [[5, -2], [1, 1]]], upper=True"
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
  dtypes: *lapack_dtypes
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
  dtypes: *lapack_dtypes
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
  dtypes: *lapack_dtypes
  checks: *not_wide
  native:
    <<: *qr
    core: (m,n)->(0,0),(n,n)
  test:
    samples: *tall_samples
    reference: self[..., :0, :0], np.linalg.qr(self, "r")

- func: _qr_backward(Tensor grad_q, Tensor grad_r, Tensor Q, Tensor R) -> Tensor
  dtypes: *lapack_dtypes
  composite: pyops._composites.matrix_gradients.qr_backward
  test:
    samples:
      - random(3, 2), random(2, 2), random(3, 2), random(2, 2)

- func: qr(Tensor A, str mode="reduced") -> (Tensor Q, Tensor R)
  module: linalg
  variants: function, out
  dtypes: *lapack_dtypes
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
    Factorises each matrix as `Q @ R`, where `Q` has orthonormal columns and `R` is upper triangular.

    `Q` has as many columns as the shorter side of `A`. The mode `"complete"` makes it square, and
    `"r"` leaves it empty. The gradient needs those first columns of `A` to be independent, and a
    tall matrix has none in the mode `"complete"`.

    >>> pyops.linalg.qr(pyops.tensor([[3.0], [4.0]])).R
    tensor([[-5.]])

- func: _svd(Tensor self) -> (Tensor U, Tensor S, Tensor Vh)
  variants: function
  dtypes: *lapack_dtypes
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
  dtypes: *lapack_dtypes
  checks: *not_wide
  native:
    <<: *svd
    core: (m,n)->(0,0),(n),(0,0)
  test:
    samples: *tall_samples
    reference: self[..., :0, :0], np.linalg.svdvals(self), self[..., :0, :0]

- func: _svd_backward(Tensor grad_u, Tensor grad_s, Tensor grad_vh, Tensor U, Tensor S,
    Tensor Vh) -> Tensor
  dtypes: *lapack_dtypes
  composite: pyops._composites.matrix_gradients.svd_backward
  test:
    samples:
      - random(3, 2), random(2), random(2, 2), random(3, 2), [3, 1], [[2, -1], [1, 2]]

- func: svd(Tensor A, bool full_matrices=True, *, str? driver=None) -> (Tensor U, Tensor S, Tensor Vh)
  module: linalg
  variants: function, out
  dtypes: *lapack_dtypes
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

    `U` has orthonormal columns, and `Vh` orthonormal rows. With `full_matrices` both are square, and
    the gradient ignores the vectors that this adds. In each of the shorter vectors, or else in each
    row of `Vh`, the largest element is real and positive. The vectors have a gradient only where
    the singular values are distinct. NaN or infinity raises `LinAlgError`.

    >>> U, S, Vh = pyops.linalg.svd(pyops.tensor([[0.0, 2.0], [-3.0, 0.0]]))
    >>> S
    tensor([3., 2.])

- func: svdvals(Tensor A, *, str? driver=None) -> Tensor
  module: linalg
  variants: function, out
  dtypes: *lapack_dtypes
  checks: *no_driver
  composite: pyops._composites.matrices.svdvals
  test:
    samples:
      - random(2, 4, 3)
      - random(2, 5)
    reference: np.linalg.svdvals(A)
  doc: The singular values of each matrix, descending. This is faster than `svd`.

- func: _eigh(Tensor self) -> (Tensor values, Tensor vectors)
  variants: function
  dtypes: *lapack_dtypes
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
    reference: |
      values, V = np.linalg.eigh(self)
      values, V / np.sign(np.take_along_axis(V, abs(V).argmax(-2, keepdims=True), -2))

- func: _eigvalsh(Tensor self) -> (Tensor values, Tensor vectors)
  variants: function
  dtypes: *lapack_dtypes
  native:
    <<: *eigh
    core: (n,n)->(n),(0,0)
  test:
    samples:
      - random(2, 4, 4)
      - random(0, 0)
      - *large_batch
    reference: np.linalg.eigvalsh(self), self[..., :0, :0]

- func: _eigh_backward(Tensor grad_values, Tensor grad_vectors, Tensor values, Tensor V) -> Tensor
  dtypes: *lapack_dtypes
  composite: pyops._composites.matrix_gradients.eigh_backward
  test:
    samples:
      - random(2), random(2, 2), [1, 3], [[2, -1], [1, 2]]

- func: eigh(Tensor self, str UPLO="L") -> (Tensor eigenvalues, Tensor eigenvectors)
  module: linalg
  variants: function, out
  dtypes: *lapack_dtypes
  composite: pyops._composites.matrices.eigh
  test:
    domain:
      self: (1, 8)
    samples:
      - "[[5, 2, 3], [2, 6, 4], [3, 2, 7]]"
      - "[[5, 2, 3], [2, 6, 4], [3, 2, 7]], 'U'"
    skip: &stays_hermitian
      gradient: it is the one for a matrix that stays Hermitian
    reference: |
      values, V = np.linalg.eigh(self, UPLO)
      values, V / np.sign(np.take_along_axis(V, abs(V).argmax(-2, keepdims=True), -2))
  doc: |
    The eigenvalues of each Hermitian matrix, ascending, and its orthonormal eigenvectors as columns.

    Only the lower triangle is read, or the upper for `UPLO="U"`, and the gradient is the one for a
    matrix that stays Hermitian. The largest element of each vector is real and positive. The vectors
    have a gradient only where the eigenvalues are distinct. NaN or infinity raises `LinAlgError`.

    >>> pyops.linalg.eigh(pyops.tensor([[3.0, 0.0], [0.0, -1.0]])).eigenvalues
    tensor([-1.,  3.])

- func: eigvalsh(Tensor self, str UPLO="L") -> Tensor
  module: linalg
  variants: function, out
  dtypes: *lapack_dtypes
  composite: pyops._composites.matrices.eigvalsh
  test:
    samples:
      - random(2, 3, 3)
      - random(4, 4), "U"
    skip: *stays_hermitian
    reference: np.linalg.eigvalsh(self, UPLO)
  doc: The eigenvalues that `eigh` gives. This is faster.
