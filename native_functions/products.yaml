# Matrix products

- func: _matmul(Tensor self, Tensor other) -> Tensor
  variants: function
  dtypes: integral, floating, complex
  native:
    source: kernels/matmul.c
    core: (n,k),(k,m)->(n,m)
    strided: true
    blas: complex
    vmap: |
      if self.ndim == 3 and len(self) and not other.stride(0):  # one tall product
          tall = _matmul(self.flatten(0, 1), other.select(0, 0))
          return tall.view(len(self), self.size(1), other.size(2))
      if self.ndim == 3 and len(self) and not self.stride(0) and other.size(2) == 1:
          return _matmul(other.select(2, 0), self.select(0, 0).t()).unsqueeze(2)
      return _matmul(self, other)
  dispatch:
    cuda: pyops.cuda._natives.products.matmul
  test:
    reference: self @ other

- func: mm(Tensor self, Tensor mat2) -> Tensor
  variants: function, method, out
  dtypes: integral, floating, complex
  checks:
    - require: self.ndim == mat2.ndim == 2
      message: expected two matrices, not {self.ndim} and {mat2.ndim} dimensions
  composite: return matmul(self, mat2)
  test:
    samples:
      - random(3, 4), random(4, 5)
      - random(3, 0), random(0, 2)
      - random(4, 4), random(4, 4)
  doc: The product of two matrices.

- func: matmul(Tensor self, Tensor other) -> Tensor
  variants: function, method, out
  operator: "@"
  dtypes: integral, floating, complex
  checks:
    - require: self.dtype is other.dtype
      message: the dtypes must be equal, not {self.dtype} and {other.dtype}
    - require: self.ndim and other.ndim and self.size(-1) == other.size(-min(2, other.ndim))
      message: shapes {self.shape} and {other.shape} cannot be multiplied
  composite: |
    if other.ndim == 1:
        return matmul(self, other.unsqueeze(1)).squeeze(-1)
    if self.ndim == 1:
        return _matmul(self.unsqueeze(0), other).squeeze(-2)
    if self.ndim > 2 and other.ndim == 2:  # one tall product beats many short ones
        return _matmul(self.flatten(0, -2), other).view((*self._sizes[:-1], other._sizes[1]))
    return _matmul(self, other)
  doc: |
    The matrix product over the last two dimensions. Those before them broadcast.

    A vector is a row on the left and a column on the right, and that dimension is then dropped.

# Products of vectors, matrices and tensors

- func: _dot(Tensor self, Tensor other, int[1] dim) -> Tensor
  variants: function
  dtypes: floating, complex
  split_backward: false
  reduction:
    identity: 0
    map: self * other
    combine: a + b

- func: dot(Tensor self, Tensor tensor) -> Tensor
  variants: function, method, out
  dtypes: integral, floating, complex
  checks:
    - require: self.dtype is tensor.dtype
      message: the dtypes must be equal, not {self.dtype} and {tensor.dtype}
    - require: self.ndim == 1 and self.shape == tensor.shape
      message: expected two equally long vectors, not shapes {self.shape} and {tensor.shape}
  composite: |
    is_integral = not (self.dtype.is_floating_point or self.dtype.is_complex)
    return matmul(self, tensor) if is_integral else _dot(self, tensor, (0,))
  test: &two_vectors
    samples:
      - random(37), random(37)
      - random(0), random(0)
    reference: np.dot(self, tensor)
  doc: |
    The sum of the products of two vectors' elements. Neither is conjugated.

    >>> pyops.dot(pyops.tensor([1, 2, 3]), pyops.tensor([4, 0, -1]))
    tensor(1)

- func: vdot(Tensor self, Tensor other) -> Tensor
  variants: function, method, out
  dtypes: integral, floating, complex
  composite: return dot(conj(self), other)
  test:
    <<: *two_vectors
    reference: np.vdot(self, other)
  doc: Like `dot`, with `input` conjugated.

- func: mv(Tensor self, Tensor vec) -> Tensor
  variants: function, method, out
  dtypes: integral, floating, complex
  checks:
    - require: self.ndim == 2 and vec.ndim == 1
      message: expected a matrix and a vector, not {self.ndim} and {vec.ndim} dimensions
  composite: return matmul(self, vec)
  test:
    samples:
      - random(3, 4), random(4)
      - random(9, 11), random(11)
      - random(3, 0), random(0)
    reference: self @ vec
  doc: The product of a matrix and a vector.

- func: bmm(Tensor self, Tensor mat2) -> Tensor
  variants: function, method, out
  dtypes: integral, floating, complex
  checks:
    - require: self.ndim == mat2.ndim == 3 and self.size(0) == mat2.size(0)
      message: expected two equally long batches of matrices, not {self.shape} and {mat2.shape}
  composite: return matmul(self, mat2)
  test:
    samples:
      - random(2, 3, 4), random(2, 4, 7)
      - random(2, 3, 0), random(2, 0, 2)
    reference: self @ mat2
  doc: |
    The products of two batches of matrices, pair by pair. Unlike `matmul`, it does not broadcast.

    >>> pyops.bmm(pyops.ones(10, 3, 4), pyops.ones(10, 4, 5)).size(2)
    5

- func: _add_product(Tensor self, Tensor left, Tensor right, Scalar beta, Scalar alpha) -> Tensor
  dtypes: integral, floating, complex
  composite: pyops._composites.products.add_product
  test:
    samples:
      - random(5), random(3, 4), random(4, 5), 2, 3

- func: addmm(Tensor self, Tensor mat1, Tensor mat2, *, Scalar beta=1, Scalar alpha=1) -> Tensor
  variants: function, method, inplace, out
  dtypes: integral, floating, complex
  checks:
    - require: mat1.ndim == mat2.ndim == 2
      message: expected two matrices, not {mat1.ndim} and {mat2.ndim} dimensions
  composite: return _add_product(self, mat1, mat2, beta, alpha)
  test:
    samples:
      - random(3, 5), random(3, 4), random(4, 5)
      - random(5), random(3, 4), random(4, 5), beta=2, alpha=3
      - random(3, 5), random(3, 4), random(4, 5), beta=0
    reference: beta * self + alpha * (mat1 @ mat2)
  doc: |
    Computes `beta * input + alpha * (mat1 @ mat2)`, where `input` broadcasts to the product.

    A term whose factor is zero is left out, with any NaN in it. For integer tensors, `beta` and
    `alpha` are rounded towards zero.

    >>> pyops.addmm(pyops.tensor([10, 20]), pyops.tensor([[1], [2]]), pyops.tensor([[3, 4]]))
    tensor([[13, 24],
            [16, 28]])

- func: addmv(Tensor self, Tensor mat, Tensor vec, *, Scalar beta=1, Scalar alpha=1) -> Tensor
  variants: function, method, inplace, out
  dtypes: integral, floating, complex
  checks:
    - require: mat.ndim == 2 and vec.ndim == 1
      message: expected a matrix and a vector, not {mat.ndim} and {vec.ndim} dimensions
  composite: return _add_product(self, mat, vec, beta, alpha)
  test:
    samples:
      - random(3), random(3, 4), random(4)
      - random(1), random(3, 4), random(4), beta=2, alpha=3
    reference: beta * self + alpha * (mat @ vec)
  doc: Like `addmm`, for the product of a matrix and a vector.

- func: baddbmm(Tensor self, Tensor batch1, Tensor batch2, *, Scalar beta=1,
    Scalar alpha=1) -> Tensor
  variants: function, method, inplace, out
  dtypes: integral, floating, complex
  checks:
    - require: batch1.ndim == batch2.ndim == 3 and batch1.size(0) == batch2.size(0)
      message: expected two equally long batches of matrices, not {batch1.shape} and {batch2.shape}
  composite: return _add_product(self, batch1, batch2, beta, alpha)
  test:
    samples:
      - random(2, 3, 5), random(2, 3, 4), random(2, 4, 5)
      - random(3, 1), random(2, 3, 4), random(2, 4, 5), beta=2, alpha=3
    reference: beta * self + alpha * (batch1 @ batch2)
  doc: Like `addmm`, for the products of two batches of matrices.

- func: outer(Tensor self, Tensor vec2) -> Tensor
  aliases: ger
  variants: function, method, out
  checks:
    - require: self.ndim == vec2.ndim == 1
      message: expected two vectors, not {self.ndim} and {vec2.ndim} dimensions
  composite: return self.unsqueeze(1) * vec2
  test:
    samples:
      - random(3), random(4)
    reference: np.outer(self, vec2)
  doc: |
    The matrix of the products of each element of one vector with each of another.

    >>> pyops.outer(pyops.tensor([1, 2]), pyops.tensor([1, 10, 100]))
    tensor([[  1,  10, 100],
            [  2,  20, 200]])

- func: inner(Tensor self, Tensor other) -> Tensor
  variants: function, method, out
  dtypes: integral, floating, complex
  checks:
    - require: not self.ndim or not other.ndim or self.size(-1) == other.size(-1)
      message: shapes {self.shape} and {other.shape} must end in the same size
  composite: return tensordot(self, other, (-1, -1)) if self.ndim and other.ndim else self * other
  test:
    samples:
      - random(2, 3, 4), random(5, 4)
      - random(4), random(4)
      - random(), random(3)
    reference: np.inner(self, other)
  doc: Contracts the last dimensions of two tensors. If one is 0-dim, this is their plain product.

- func: tensordot(Tensor a, Tensor b, int|Any dims=2) -> Tensor
  variants: function, out
  dtypes: integral, floating, complex
  checks:
    - require: a.dtype is b.dtype
      message: the dtypes must be equal, not {a.dtype} and {b.dtype}
  composite: pyops._composites.products.tensordot
  test:
    samples:
      - random(2, 3, 4), random(3, 4, 2)
      - random(2, 3), random(2), 0
      - random(2, 3, 4), random(4, 5, 2), ((0, -1), (2, 0))
    reference: np.tensordot(a, b, dims)
  doc: |
    Sums the products of `a` and `b` over pairs of dimensions.

    `dims` is two lists that name those of each, or else a count: the last so many of `a`, and the
    first of `b`. The result has the remaining dimensions of `a`, and then those of `b`.

    >>> pyops.tensordot(pyops.ones(2, 3, 4), pyops.ones(4, 3), ([1, 2], [1, 0]))
    tensor([12., 12.])

- func: kron(Tensor self, Tensor other) -> Tensor
  variants: function, method, out
  composite: pyops._composites.products.kron
  test:
    samples:
      - random(2, 3), random(3, 2)
      - random(3), random(2, 1, 2)
      - random(2, 2, 2), random()
      - random(2, 0), random(3)
    reference: np.kron(self, other)
  doc: |
    The Kronecker product: a block for each element of `input`, which is `other` scaled by it.

    The tensor of lower rank gains leading dimensions of size one.

    >>> pyops.kron(pyops.tensor([1, 10]), pyops.tensor([[1, 2], [3, 4]]))
    tensor([[ 1,  2, 10, 20],
            [ 3,  4, 30, 40]])

- func: einsum(str equation, Tensor[] operands) -> Tensor
  composite: pyops._composites.einsum.einsum
  test:
    samples:
      - '"ij,jk", [random(3, 4), random(4, 2)]'
      - '"...ii->...i", [random(2, 3, 3)]'
      - '"bi,oij,bj->bo", [random(2, 3), random(2, 3, 4), random(2, 4)]'
      - '"...i,...i->...", [random(2, 1, 3), random(4, 3)]'
      - '"i,j->ji", [random(2), random(3)]'
    reference: np.einsum(equation, *operands)
  doc: |
    Sums products of the operands' elements, as an equation in Einstein's notation says.

    The equation has a letter for each dimension of each operand, with commas between operands, and
    then `->` and the letters of the result. Dimensions with one letter go together, and broadcast;
    within one operand, they take its diagonal. What the result lacks is summed. `...` stands for
    any further dimensions. Without `->`, the result has those, and then in alphabetical order the
    letters that occur once.

    Operands are multiplied two at a time, the cheapest pair first.

    >>> a = pyops.tensor([[1, 2], [3, 4]])
    >>> pyops.einsum("ij,jk->ik", a, a)
    tensor([[ 7, 10],
            [15, 22]])
    >>> pyops.einsum("ii", a)
    tensor(5)

- func: einsum.sublist(Any[] arguments) -> Tensor
  composite: pyops._composites.einsum.einsum_of_sublists
  test:
    samples:
      - (pyops.arange(6).view(2, 3), [0, 1], pyops.arange(3), [1], [0]),
    reference: np.einsum(*(np.asarray(x) if pyops.is_tensor(x) else x for x in arguments))
  doc: |
    In place of an equation, each operand may be followed by a list of its labels, which are `...`
    or integers below 52. One more list gives those of the result.

    >>> pyops.einsum(pyops.tensor([[1, 2], [3, 4]]), [0, 1], [1])
    tensor([4, 6])

- func: _cross(Tensor self, Tensor other) -> Tensor
  variants: function
  dtypes: integral, floating, complex
  shapes: self[3, N], other[3, N] -> result[3, N]
  indexed: |
    result[k, n] = (self[(k + 1) % 3, n] * other[(k + 2) % 3, n]
                    - self[(k + 2) % 3, n] * other[(k + 1) % 3, n])
  test:
    reference: np.cross(self, other, axis=-2)

- func: cross(Tensor self, Tensor other, int? dim=None) -> Tensor
  variants: function, method, out
  dtypes: integral, floating, complex
  composite: pyops._composites.products.cross
  test:
    samples:
      - random(2, 3, 3), random(2, 3, 3)
      - random(1, 3), random(3, 3), -1
    reference: np.cross(self, other, axis=self.shape.index(3) if dim is None else dim)
  doc: Like `linalg.cross`, but the default `dim` is the first of size 3.

- func: cross(Tensor self, Tensor other, *, int dim=-1) -> Tensor
  module: linalg
  variants: function, out
  dtypes: integral, floating, complex
  composite: pyops._composites.products.cross
  test:
    samples:
      - random(4, 3), random(1, 3)
      - random(3, 3), random(3, 3), dim=0
    reference: np.cross(self, other, axis=dim)
  doc: |
    The cross products of the 3-vectors along `dim`. The other dimensions broadcast.

    >>> pyops.linalg.cross(pyops.tensor([1, 0, 0]), pyops.tensor([0, 1, 0]))
    tensor([0, 0, 1])

- func: vecdot(Tensor x, Tensor y, *, int dim=-1) -> Tensor
  module: linalg
  variants: function, out
  dtypes: floating, complex
  checks:
    - require: x.dtype is y.dtype
      message: the dtypes must be equal, not {x.dtype} and {y.dtype}
  composite: |
    return vdot(x, y) if x.ndim == y.ndim == 1 and dim in (0, -1) else _dot(conj(x), y, (dim,))
  test:
    samples:
      - random(5), random(5)
      - random(2, 1, 5), random(3, 5)
      - random(4, 3), random(4, 3), dim=0
    reference: np.sum(np.conj(x) * y, dim)
  doc: The dot products along `dim`, with `x` conjugated. The tensors broadcast.

- func: matmul(Tensor self, Tensor other) -> Tensor
  module: linalg
  variants: function, out
  dtypes: integral, floating, complex
  composite: return pyops.matmul(self, other)
  test:
    samples:
      - random(2, 3, 4), random(4, 5)
    reference: self @ other
  doc: The same as `pyops.matmul`.
