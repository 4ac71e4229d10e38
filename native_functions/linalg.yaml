# Linear systems. Each kernel takes one matrix of a batch.

- func: _lu_factor(Tensor self) -> (Tensor factors, Tensor pivots)
  variants: function
  dtypes: &single_or_double float32, float64, complex64, complex128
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
