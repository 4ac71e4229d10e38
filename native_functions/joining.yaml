# Joining and rearranging

- func: cat(Tensor[] tensors, int dim=0) -> Tensor
  variants: function, out
  aliases: concat, concatenate
  checks:
    - require: len(tensors) > 0
      message: expected at least one tensor
      error: ValueError
  composite: pyops._composites.joining.cat
  test:
    samples:
      - "[random(2, 3), random(1, 3), random(0, 3)]"
      - "[random(2, 3), random(2, 1)], -1"
      - "[random(300, 200), random(300, 77)], 1"
    reference: np.concatenate(tensors, dim)
  doc: |
    Joins tensors along `dim`, in their promoted dtype. One of shape `(0,)` is skipped.

    >>> pyops.cat([pyops.zeros(2), pyops.ones(1)])
    tensor([0., 0., 1.])

- func: _cat_backward(Tensor grad, Tensor[] tensors, int dim) -> Tensor[]
  composite: |
    sizes = [t.size(dim) if t.ndim == grad.ndim else 0 for t in tensors]
    parts = split_with_sizes(grad, sizes, dim if grad.shape != (0,) else 0)
    return tuple(p if t.ndim == grad.ndim else p.reshape(0) for t, p in zip(tensors, parts))
  test:
    samples:
      - random(2, 3), [random(2, 2), random(0), random(2, 1)], 1

- func: stack(Tensor[] tensors, int dim=0) -> Tensor
  variants: function, out
  checks:
    - &has_tensors
      require: len(tensors) > 0
      message: expected at least one tensor
  composite: pyops._composites.joining.stack
  test:
    samples:
      - "[random(2, 3), random(2, 3)], -1"
      - "[random(), random(), random()]"
    reference: np.stack(tensors, dim)
  doc: Joins tensors of one shape along a new dimension.

- func: hstack(Tensor[] tensors) -> Tensor
  variants: function, out
  checks:
    - *has_tensors
  composite: |
    if tensors[0].ndim > 1:
        return cat(tensors, 1)
    return cat([t if t.ndim else t.view(1) for t in tensors])
  test:
    samples: &stackable
      - "[random(3), random(3)]"
      - "[random(2, 3), random(2, 3), random(2, 3)]"
      - "[random(), random()]"
    reference: np.hstack(tensors)
  doc: Joins vectors end to end, and anything larger along dimension 1.

- func: vstack(Tensor[] tensors) -> Tensor
  variants: function, out
  aliases: row_stack
  checks:
    - *has_tensors
  composite: return cat([t if t.ndim > 1 else atleast_2d(t) for t in tensors])
  test:
    samples: *stackable
    reference: np.vstack(tensors)
  doc: Joins along dimension 0, after `atleast_2d`.

- func: dstack(Tensor[] tensors) -> Tensor
  variants: function, out
  checks:
    - *has_tensors
  composite: return cat(_atleast(tensors, 3) if len(tensors) > 1 else [atleast_3d(*tensors)], 2)
  test:
    samples: *stackable
    reference: np.dstack(tensors)
  doc: Joins along dimension 2, after `atleast_3d`.

- func: column_stack(Tensor[] tensors) -> Tensor
  variants: function, out
  checks:
    - *has_tensors
  composite: return cat([t if t.ndim > 1 else t.view(t.numel(), 1) for t in tensors], 1)
  test:
    samples: *stackable
    reference: np.column_stack(tensors)
  doc: Joins along dimension 1, taking each vector as a column.

- func: block_diag(Tensor[] tensors) -> Tensor
  checks:
    - require: all(tensor.ndim <= 2 for tensor in tensors)
      message: a block has at most 2 dimensions
  composite: pyops._composites.joining.block_diag
  test:
    samples:
      - "[random(2, 3), random(2), random(), random(0, 2), random(3, 1)]"
    reference: scipy.linalg.block_diag(*tensors)
  doc: A matrix with these blocks along its diagonal, and zeros elsewhere. A vector is one row.

- func: repeat(Tensor self, int[] repeats) -> Tensor
  variants: method
  checks:
    - require: len(repeats) >= self.ndim and min(repeats, default=0) >= 0
      message: shape {self.shape} needs a count of 0 or more for each dimension, not {repeats}
  composite: |
    sizes = (1,) * (len(repeats) - self.ndim) + self.shape
    pairs = [(1, size) for size in sizes], zip(repeats, sizes)
    before, after = ([size for pair in side for size in pair] for side in pairs)
    copies = self.view(before).expand(after).clone(memory_format=pyops.contiguous_format)
    return copies.view([count * size for count, size in zip(repeats, sizes)])
  test:
    samples:
      - random(2, 3), (2, 1, 3)
      - random(3), (0,)
    reference: np.tile(self, repeats)
  doc: |
    Copies of the whole tensor, so many along each dimension. More counts add dimensions in front.

- func: tile(Tensor self, int[] dims) -> Tensor
  aliases: array_api.tile
  composite: return self.repeat((1,) * (self.ndim - len(dims)) + tuple(dims))
  test:
    samples:
      - random(2, 3), (2,)
      - random(3), (2, 2)
    reference: np.tile(self, dims)
  doc: Like `repeat`, but too few counts are padded with ones in front.

- func: flip(Tensor self, int[] dims) -> Tensor
  composite: |
    for dim in geometry.wrap_dims(dims, self.ndim)[: self.ndim]:
        self = pyops.slice(self, dim, None, None, -1)
    return self.clone()
  test:
    samples:
      - random(2, 3, 4), (0, -1)
      - random(3), ()
    reference: np.flip(self, dims)
  doc: A copy with the order reversed along `dims`. A slice with a negative step does so as a view.

- func: roll(Tensor self, int[1] shifts, int[1] dims=[]) -> Tensor
  checks:
    - require: len(shifts) == (len(dims) or 1)
      message: shifts {shifts} and dims {dims} must be equally long
  composite: |
    if not dims:
        return roll(self.reshape(-1), shifts, 0).view(self.shape)
    for shift, dim in zip(shifts, dims):
        cut = -shift % (self._sizes[geometry.existing_dim(dim, self.ndim)] or 1)
        self = cat((pyops.slice(self, dim, cut), pyops.slice(self, dim, 0, cut)), dim)
    return self
  test:
    samples:
      - random(3, 4), (5,)
      - random(3, 4), (1, -6), (0, -1)
    reference: np.roll(self, shifts, dims or None)
  doc: |
    Shifts elements along `dims`, or in row-major order. Those that leave one end enter the other.

- func: rot90(Tensor self, int k=1, int[] dims=[0, 1]) -> Tensor
  checks:
    - require: len(dims) == 2 <= self.ndim and all(-self.ndim <= d < self.ndim for d in dims)
      message: "{dims} are not two dimensions of shape {self.shape}"
  composite: |
    first, second = geometry.wrap_dims(dims, self.ndim)
    flipped = flip(self, ((), (second,), (first, second), (first,))[k % 4])
    return flipped.transpose(first, second) if k % 2 else flipped
  test:
    samples:
      - random(2, 3)
      - random(2, 3, 4), -1, (2, 0)
      - random(2, 3), 6
    reference: np.rot90(self, k, dims)
  doc: Turns `k` times by a right angle, from the first of `dims` towards the second.

- func: tril(Tensor self, int diagonal=0) -> Tensor
  variants: function, method, inplace, out
  checks:
    - &has_matrices
      require: self.ndim >= 2
      message: expected at least 2 dimensions, not {self.ndim}
  composite: return where(_offsets_of(self) <= diagonal, self, False)
  test:
    reference: np.tril(self, diagonal)
  doc: Zeroes what is above a diagonal of the last two dimensions. 1 is the one above the main.

- func: triu(Tensor self, int diagonal=0) -> Tensor
  variants: function, method, inplace, out
  checks:
    - *has_matrices
  composite: return where(_offsets_of(self) >= diagonal, self, False)
  test:
    reference: np.triu(self, diagonal)
  doc: Zeroes what is below a diagonal of the last two dimensions. 1 is the one above the main.

# Column less row, as a view of one vector.
- func: _offsets_of(Tensor self) -> Tensor
  checks:
    - *has_matrices
  composite: |
    rows, columns = self._sizes[-2:]
    steps = _arange(-rows, 1, rows + columns, pyops.int64, self.device)
    return _restride(steps, (rows, columns), (-1, 1), rows, pyops.int64)

- func: diag(Tensor self, int diagonal=0) -> Tensor
  variants: function, method, out
  checks:
    - require: self.ndim in (1, 2)
      message: expected a vector or a matrix, not {self.ndim} dimensions
  composite: |
    return diag_embed(self, diagonal) if self.ndim == 1 else self.diagonal(diagonal).clone()
  test:
    reference: np.diag(self, diagonal)
  doc: The matrix with a vector on a diagonal, or a copy of that diagonal of a matrix.

- func: diag_embed(Tensor self, int offset=0, int dim1=-2, int dim2=-1) -> Tensor
  composite: |
    *shape, length = self.shape or (self.size(0),)
    for dim in sorted(geometry.wrap_dims((dim1, dim2), self.ndim + 1)):
        shape.insert(dim, length + abs(offset))
    result = zeros(shape, dtype=self.dtype, device=self.device)
    result.diagonal(offset, dim1, dim2).copy_(self)
    return result
  test:
    samples:
      - random(2, 3)
      - random(2, 3), -1, 2, 0
    reference: |
      matrices = np.apply_along_axis(np.diag, -1, self, offset)
      np.moveaxis(matrices, (-2, -1), (dim1, dim2))
  doc: Matrices over `dim1` and `dim2`, which have the last dimension of `input` on a diagonal.

- func: sum_to_size(Tensor(a) self, int[] size) -> Tensor(a)
  variants: method
  checks:
    - require: |
        len(size) <= self.ndim and not [
            d for d in range(len(size)) if size[d] not in (1, self.shape[d - len(size)])
        ]
      message: "{size} cannot be broadcast to shape {self.shape}"
  composite: |
    added, shape = self.ndim - len(size), self._sizes
    dims = [d for d in range(self.ndim) if d < added or size[d - added] != shape[d]]
    return self.sum(dims, True).view(size) if dims or not size else self
  test:
    samples:
      - random(2, 3, 4), (3, 1)
    reference: self.sum((0, 2)).reshape(size)
  doc: Adds up the dimensions along which `size` would have been broadcast to the tensor's shape.

- func: resize_(Tensor(a!) self, int[] size, *, MemoryFormat? memory_format=None) -> Tensor(a!)
  variants: method
  composite: pyops._composites.strides.resize_
  test:
    samples:
      - random(2, 3), (2, 2)
    reference: self.ravel()[:4].reshape(size)
    skip:
      layouts: it addresses the storage, whatever the input's own strides
      gradient: it refuses a tensor that requires grad
  doc: |
    Makes the tensor dense in this shape, starting at its first element's place in the storage.

    If that is too short, the tensor moves to a longer copy, whose new elements are not initialised.
    Its views stay with the old memory.
