# Views

- func: view(Tensor(a) self, int[] size) -> Tensor(a)
  variants: method
  dtypes: all
  view: |
    sizes = geometry.infer_shape(size, self.numel())
    strides = geometry.reshaped_strides(self, sizes)
    if strides is None:
        raise RuntimeError(f"strides {self.stride()} cannot give shape {sizes}; use reshape()")
  doc: The same elements in another shape, without a copy. One size may be -1.

- func: view.dtype(Tensor(a) self, ScalarType dtype) -> Tensor(a)
  variants: method
  dtypes: all
  view: |
    sizes, strides, offset = geometry.reinterpreted(self, dtype.itemsize)
    new_dtype = dtype
  doc: Given a dtype, reads the same bytes as that dtype, outside autograd.

- func: reshape(Tensor(a) self, int[] shape) -> Tensor(a)
  dtypes: all
  composite: |
    if not self._contiguous:
        sizes = geometry.infer_shape(shape, self._numel)
        if geometry.reshaped_strides(self, sizes) is None:
            self = _copy(self, None, None, pyops.contiguous_format)
    return self.view(shape)
  doc: Like `view`, but copies the elements if their strides require it.

- func: flatten(Tensor(a) self, int start_dim=0, int end_dim=-1) -> Tensor(a)
  dtypes: all
  composite: |
    if start_dim == 0 and end_dim == -1:
        return self.view(-1) if self._contiguous else self.reshape(-1)
    shape, merged = self._sizes, 1
    first, last = geometry.wrap_dim(start_dim, len(shape)), geometry.wrap_dim(end_dim, len(shape))
    if first > last:
        raise RuntimeError(f"start_dim {start_dim} comes after end_dim {end_dim}")
    for size in shape[first : last + 1]:
        merged *= size
    shape = shape[:first] + (merged,) + shape[last + 1 :]
    return self.view(shape) if self._contiguous else self.reshape(shape)
  doc: Merges the dimensions from `start_dim` to `end_dim` into one, copying only if it must.

- func: unflatten(Tensor(a) self, int dim, int[] sizes) -> Tensor(a)
  checks:
    - require: len(sizes) > 0
      message: sizes must not be empty
  composite: |
    at = geometry.existing_dim(dim, self.ndim)
    shape = self._sizes
    return self.view((*shape[:at], *geometry.infer_shape(sizes, shape[at]), *shape[at + 1 :]))
  test:
    samples:
      - random(2, 6), 1, (3, -1)
      - random(4, 3), -2, (2, 2)
    reference: |
      at = dim % self.ndim
      self.reshape(*self.shape[:at], *sizes, *self.shape[at + 1 :])
  doc: A view in which `dim` is split into dimensions of these sizes. One of them may be -1.

- func: ravel(Tensor(a) self) -> Tensor(a)
  composite: return self.contiguous().view(-1)
  test:
    reference: self.ravel()
  doc: The elements as one contiguous vector, which is a copy unless they already are one.

- func: view_as(Tensor(a) self, Tensor other) -> Tensor(a)
  variants: method
  composite: return self.view(other._sizes)
  test:
    samples:
      - random(6), random(2, 3)
    reference: self.reshape(other.shape)
  doc: The same as `view(other.shape)`.

- func: reshape_as(Tensor(a) self, Tensor other) -> Tensor(a)
  variants: method
  composite: return self.reshape(other._sizes)
  test:
    samples:
      - random(3, 2), random(2, 3)
    reference: self.reshape(other.shape)
  doc: The same as `reshape(other.shape)`.

- func: transpose(Tensor(a) self, int dim0, int dim1) -> Tensor(a)
  aliases: swapdims
  variants: function, method, inplace
  dtypes: all
  view: |
    i, j = geometry.wrap_dim(dim0, self.ndim), geometry.wrap_dim(dim1, self.ndim)
    if i != j:
        sizes[i], sizes[j], strides[i], strides[j] = sizes[j], sizes[i], strides[j], strides[i]
  doc: A view with two dimensions exchanged.

- func: swapaxes(Tensor(a) self, int axis0, int axis1) -> Tensor(a)
  variants: function, method, inplace
  dtypes: all
  composite: return self.transpose(axis0, axis1)
  doc: The same as `transpose`, under NumPy's names.

- func: t(Tensor(a) self) -> Tensor(a)
  variants: function, method, inplace
  dtypes: all
  checks:
    - require: self.ndim <= 2
      message: expected at most 2 dimensions, not {self.ndim}
  view: sizes, strides = sizes[::-1], strides[::-1]
  doc: The transpose of a matrix, as a view. A vector or a 0-dim tensor keeps its shape.

- func: T(Tensor(a) self) -> Tensor(a)
  variants: property
  dtypes: all
  view: sizes, strides = sizes[::-1], strides[::-1]
  doc: A view with the dimensions in reverse order.

- func: mT(Tensor(a) self) -> Tensor(a)
  variants: property
  checks: &no_vector
    - require: self.ndim != 1
      message: a vector has no matrices to transpose
  composite: return self.transpose(-2, -1) if self.ndim else self
  test:
    reference: self.swapaxes(-2, -1) if self.ndim else self
  doc: A view with the last two dimensions exchanged.

- func: H(Tensor(a) self) -> Tensor(a)
  variants: property
  checks:
    - require: self.ndim in (0, 2)
      message: expected a matrix, not shape {self.shape}; mH takes a batch
  composite: return self.mH
  test:
    samples:
      - random(2, 3)
    reference: np.conj(self.T)
  doc: The conjugate transpose of a matrix.

- func: mH(Tensor(a) self) -> Tensor(a)
  variants: property
  checks: *no_vector
  composite: |
    transposed = self.transpose(-2, -1) if self.ndim else self
    return transposed.conj() if self.dtype.is_complex else transposed
  test:
    reference: np.conj(self.swapaxes(-2, -1) if self.ndim else self)
  doc: The conjugate of `mT`.

- func: adjoint(Tensor(a) self) -> Tensor(a)
  composite: return self.mH
  test:
    reference: np.conj(self.swapaxes(-2, -1) if self.ndim else self)
  doc: The same as `mH`.

- func: movedim(Tensor(a) self, int[1] source, int[1] destination) -> Tensor(a)
  aliases: moveaxis, array_api.moveaxis
  checks:
    - require: len(source) == len(destination)
      message: source {source} and destination {destination} must be equally long
  view: |
    moved = geometry.wrap_dims(source, self.ndim)
    places = geometry.wrap_dims(destination, self.ndim)
    others = [d for d in range(self.ndim) if d not in moved]
    order = [
        [moved[k] for k in range(len(moved)) if places[k] == d][0] if d in places else others.pop(0)
        for d in range(self.ndim)
    ]
    sizes, strides = [sizes[d] for d in order], [strides[d] for d in order]
  test:
    samples:
      - random(2, 3, 4), (0,), (-1,)
      - random(2, 3, 4), (2, 0), (1, 2)
    reference: np.moveaxis(self, source, destination)
  doc: A view with the dimensions `source` at `destination`, and the others in their old order.

- func: permute(Tensor(a) self, int[] dims) -> Tensor(a)
  dtypes: all
  checks:
    - require: len(dims) == self.ndim
      message: "{dims} is not an order of {self.ndim} dimensions"
  view: |
    order = geometry.wrap_dims(dims, self.ndim)
    sizes, strides = [sizes[d] for d in order], [strides[d] for d in order]
  doc: A view whose dimension `i` is dimension `dims[i]` of `input`.

- func: expand(Tensor(a) self, int[] size) -> Tensor(a)
  variants: method
  dtypes: all
  view: sizes, strides = geometry.expanded(sizes, strides, size)
  doc: A view that repeats dimensions of size one, and may add more in front. -1 keeps a size.

- func: expand_as(Tensor(a) self, Tensor other) -> Tensor(a)
  variants: method
  composite: return self.expand(other._sizes)
  test:
    samples:
      - random(3, 1), random(2, 3, 4)
    reference: np.broadcast_to(self, other.shape)
  doc: The same as `expand(other.shape)`.

- func: broadcast_to(Tensor(a) self, int[] size) -> Tensor(a)
  dtypes: all
  composite: return self.expand(size)
  doc: The same as `expand`, under NumPy's name.

- func: squeeze(Tensor(a) self, int[1]? dim=None) -> Tensor(a)
  variants: function, method, inplace
  dtypes: all
  view: |
    chosen = range(self.ndim) if dim is None else geometry.wrap_dims(dim, self.ndim)
    kept = [d for d in range(self.ndim) if sizes[d] != 1 or d not in chosen]
    sizes, strides = [sizes[d] for d in kept], [strides[d] for d in kept]
  doc: A view without the dimensions of size one among `dim`, or without any.

- func: unsqueeze(Tensor(a) self, int dim) -> Tensor(a)
  variants: function, method, inplace
  dtypes: all
  view: |
    at = geometry.wrap_dim(dim, self.ndim + 1)
    strides.insert(at, sizes[at] * strides[at] if at < self.ndim else 1)
    sizes.insert(at, 1)
  doc: A view with a new dimension of size one at `dim`.

- func: select(Tensor(a) self, int dim, int index) -> Tensor(a)
  dtypes: all
  view: |
    at = geometry.existing_dim(dim, self.ndim)
    offset += geometry.wrap_index(index, at, sizes.pop(at)) * strides.pop(at)
  doc: The view at one `index` along `dim`, without that dimension.

- func: slice(Tensor(a) self, int dim=0, int? start=None, int? end=None, int step=1) -> Tensor(a)
  variants: function
  dtypes: all
  checks:
    - require: step != 0
      message: slice step cannot be zero
      error: ValueError
  view: |
    at = geometry.existing_dim(dim, self.ndim)
    size = sizes[at]
    least, most = (0, size) if step > 0 else (-1, size - 1)
    first, stop = (least, most) if step > 0 else (most, least)
    if start is not None:
        first = min(max(start + size if start < 0 else start, least), most)
    if end is not None:
        stop = min(max(end + size if end < 0 else end, least), most)
    offset += first * strides[at]
    sizes[at] = max(0, -((first - stop) // step))
    strides[at] *= step if -2147483648 < step < 2147483648 or sizes[at] > 1 else 1
  test:
    domain:
      step: one_of(1, 2, -1, -2)
  doc: The view of `start:end:step` along `dim`. The step may be negative.

- func: narrow(Tensor(a) self, int dim, int|Tensor start, int length) -> Tensor(a)
  arg_dtypes:
    start: integral
  checks:
    - require: not pyops.is_tensor(start) or start.ndim == 0
      message: start must be one integer, not of shape {start.shape}
    - require: self.ndim > 0
      message: a 0-dim tensor has no dimension to narrow
  composite: |
    size = self._sizes[geometry.wrap_dim(dim, self.ndim)]
    if type(start) is not int:
        start = 0 if start.is_meta else int(start)
    first = start + size * (start < 0)
    if not 0 <= first <= size:
        raise geometry.BadIndexError(f"start {start} is out of range for size {size}")
    if not 0 <= length <= size - first:
        raise RuntimeError(f"{length} elements from {start} do not fit in size {size}")
    return pyops.slice(self, dim, first, first + length)
  test:
    samples:
      - random(3, 5), 1, 1, 3
      - random(4, 2), -2, -3, 2
    reference: self.take(range(start, start + length), dim)
  doc: The view of `length` elements from `start` along `dim`.

- func: diagonal(Tensor(a) self, int offset=0, int dim1=0, int dim2=1) -> Tensor(a)
  composite: return _diagonal(self, offset, dim1, dim2)
  test:
    samples: &diagonals
      - random(3, 4)
      - random(3, 4, 2), -1, 1, 0
      - random(2, 3, 5), 2, -2, -1
      - random(2, 3), 7
    reference: np.diagonal(self, offset, dim1, dim2)
  doc: |
    A view of the diagonal of `dim1` and `dim2`, as the last dimension.

    A positive `offset` is above the main diagonal.

- func: _diagonal(Tensor(a) self, int shift=0, int dim1=0, int dim2=1) -> Tensor(a)
  view: |
    i, j = geometry.wrap_dims((dim1, dim2), self.ndim)
    row, column = max(-shift, 0), max(shift, 0)
    length = max(0, min(sizes[i] - row, sizes[j] - column))
    offset += (row * strides[i] + column * strides[j]) * (length > 0)
    kept = [d for d in range(self.ndim) if d not in (i, j)]
    sizes = [*[sizes[d] for d in kept], length]
    strides = [*[strides[d] for d in kept], strides[i] + strides[j]]
  test:
    samples: *diagonals

- func: unfold(Tensor(a) self, int dimension, int size, int step) -> Tensor(a)
  variants: method
  checks:
    - require: step > 0
      message: step must be positive, not {step}
  view: |
    at = geometry.wrap_dim(dimension, self.ndim)
    length, stride = (sizes[at], strides[at]) if sizes else (1, 1)
    if not 0 <= size <= length:
        raise RuntimeError(f"a window of size {size} does not fit in {length} elements")
    if sizes:
        sizes[at], strides[at] = (length - size) // step + 1, stride * min(step, length + 1)
    sizes, strides = [*sizes, size], [*strides, stride]
  test:
    samples:
      - random(7), 0, 3, 2
      - random(5, 3), -2, 2, 1
    reference: |
      windows = np.lib.stride_tricks.sliding_window_view(self, size, dimension)
      windows.take(range(0, self.shape[dimension] - size + 1, step), dimension % self.ndim)
  doc: A view of windows of `size` elements, `step` apart. Each lies along a new last dimension.

- func: view_as_real(Tensor(a) self) -> Tensor(a)
  variants: function
  dtypes: complex
  view: |
    sizes, strides, offset = [*sizes, 2], [*[2 * step for step in strides], 1], 2 * offset
    new_dtype = pyops.float32 if new_dtype is pyops.complex64 else pyops.float64
  test:
    reference: np.stack((self.real, self.imag), -1)
  doc: A view with the real and imaginary parts along a new last dimension.

- func: view_as_complex(Tensor(a) self) -> Tensor(a)
  variants: function
  dtypes: float32, float64
  checks:
    - require: self.shape[-1:] == (2,)
      message: the last dimension must have size 2, and the shape is {self.shape}
  view: |
    odd = [d for d in range(self.ndim - 1) if sizes[d] > 1 and strides[d] % 2]
    if self.numel() and (strides[-1] != 1 or odd or offset % 2):
        raise RuntimeError("the last stride must be 1, and the other strides and the offset even")
    sizes, strides, offset = sizes[:-1], [step // 2 for step in strides[:-1]], offset // 2
    new_dtype = pyops.complex64 if new_dtype is pyops.float32 else pyops.complex128
  test:
    samples:
      - random(3, 2)
      - random(2)
    reference: self[..., 0] + 1j * self[..., 1]
    skip:
      layouts: the two parts of a number must be neighbours in memory
  doc: A view that reads pairs along the last dimension as complex numbers.

- func: atleast_1d(Tensor(a)[] tensors) -> Tensor(a)|Tensor(a)[]
  composite: return _atleast(tensors, 1)
  test:
    samples: &ranks
      - "[random()]"
      - "[random(3), random(2, 3), random(1, 2, 3, 2), random()]"
    reference: np.atleast_1d(*tensors)
  doc: Views with at least one dimension. One tensor gives one, and several give a tuple.

- func: atleast_2d(Tensor(a)[] tensors) -> Tensor(a)|Tensor(a)[]
  composite: return _atleast(tensors, 2)
  test:
    samples: *ranks
    reference: np.atleast_2d(*tensors)
  doc: Views with at least two dimensions. A vector becomes a row.

- func: atleast_3d(Tensor(a)[] tensors) -> Tensor(a)|Tensor(a)[]
  composite: return _atleast(tensors, 3)
  test:
    samples: *ranks
    reference: np.atleast_3d(*tensors)
  doc: |
    Views with at least three dimensions.

    The shape `(n,)` becomes `(1, n, 1)`, and `(m, n)` becomes `(m, n, 1)`.

- func: _atleast(Tensor(a)[] tensors, int ndim) -> Tensor(a)|Tensor(a)[]
  composite: |
    views = []
    for tensor in tensors:
        while tensor.ndim < ndim:
            tensor = tensor.unsqueeze(0 if tensor.ndim < 2 else -1)
        views.append(tensor)
    return views[0] if len(views) == 1 else tuple(views)
  test:
    samples:
      - "[random(2), random()], 2"

- func: broadcast_tensors(Tensor(a)[] tensors) -> Tensor(a)[]
  composite: |
    shape = geometry.broadcast(*[tensor._sizes for tensor in tensors])
    return tuple([tensor.expand(shape) for tensor in tensors])
  test:
    samples:
      - "[random(3, 1), random(4), random()]"
    reference: np.broadcast_arrays(*tensors)
  doc: Views of the tensors, all expanded to their common shape.

- func: meshgrid(Tensor(a)[] tensors, *, str? indexing=None) -> Tensor(a)[]
  checks:
    - require: indexing in (None, "ij", "xy")
      message: indexing must be 'ij' or 'xy', not {indexing!r}
    - require: len({tensor.dtype for tensor in tensors}) == 1
      message: expected one or more tensors, all of one dtype
    - require: all(tensor.ndim <= 1 for tensor in tensors)
      message: expected vectors or 0-dim tensors
  composite: |
    dims = list(range(len(tensors)))
    if indexing == "xy":
        dims[:2] = dims[1::-1]
    ones = [1] * len(dims)
    lines = [t.view(geometry.replaced(ones, d, t.numel())) for t, d in zip(tensors, dims)]
    return broadcast_tensors(lines)
  test:
    samples:
      - "[random(3), random(4), random(2)]"
      - tensors=[random(3), random(4), random(2)], indexing="xy"
    reference: np.meshgrid(*tensors, indexing=indexing or "ij")
  doc: |
    Views that repeat each vector along the dimensions of the others.

    `indexing="xy"` exchanges the first two dimensions.

- func: as_strided(Tensor(a) self, int[] size, int[] stride, int? storage_offset=None) -> Tensor(a)
  variants: function, method, inplace
  dtypes: all
  composite: pyops._composites.strides.as_strided
  doc: A view of the storage with any sizes, strides and offset that stay within it.
  test:
    samples:
      - random(3, 4), (2, 3), (4, 1), 1
      - random(7), (3, 3), (2, 1)
    skip: &addresses_memory
      layouts: it addresses the storage, whatever the input's own strides

- func: _restride(Tensor(a) self, int[] size, int[] stride, int start,
    ScalarType dtype) -> Tensor(a)
  view: sizes, strides, offset, new_dtype = size, stride, start, dtype
  test:
    samples:
      - random(3, 4), (2, 3), (1, 2), 1, dtype
    skip: *addresses_memory

- func: _unstride(Tensor self, int[] stride, int offset, int length) -> Tensor
  variants: function
  dtypes: floating, complex
  native:
    source: kernels/unstride.c
    strided: true
    shape: (length,)
    vmap: |
      sums = _unstride(self, (length, *stride), offset, len(self) * length)
      return sums.view(len(self), length)
  dispatch:
    cuda: pyops.cuda._natives.indexing.unstride
  test:
    samples:
      - random(3, 4), (2, 1), 1, 10
      - random(300, 300), (1, 1), 0, 599
    reference: |
      sums = np.zeros(length, self.dtype)
      np.add.at(sums, offset + np.tensordot(stride, np.indices(self.shape), 1), self)
      sums

- func: _whole(Tensor(a) self) -> Tensor(a)
  view: pass

- func: detach(Tensor(a) self) -> Tensor(a)
  variants: function, method, inplace
  dtypes: all
  view: pass
  doc: The same memory, without the history. Autograd still notices writes to it.

# Splitting into views

- func: split_with_sizes(Tensor(a) self, int[] split_sizes, int dim=0) -> Tensor(a)[]
  checks:
    - &has_dimensions
      require: self.ndim > 0
      message: a 0-dim tensor has no dimension to split
    - require: |
        (sum(split_sizes) == self._sizes[geometry.wrap_dim(dim, self.ndim)]
         and min((0, *split_sizes)) == 0)
      message: dimension {dim} of {self.shape} cannot be split into sizes {split_sizes}
  composite: |
    parts, start = [], 0
    for size in split_sizes:
        parts.append(pyops.slice(self, dim, start, start + size))
        start += size
    return tuple(parts)
  test:
    samples:
      - random(2, 6), (1, 0, 5), -1
    reference: tuple(np.split(self, np.cumsum(split_sizes)[:-1], dim))
  doc: Consecutive views of these sizes along `dim`, which must add up to its size.

- func: split(Tensor(a) self, int|int[] split_size_or_sections, int dim=0) -> Tensor(a)[]
  checks:
    - *has_dimensions
  composite: |
    if not isinstance(split_size_or_sections, int):
        return split_with_sizes(self, split_size_or_sections, dim)
    size, length = split_size_or_sections, self._sizes[geometry.wrap_dim(dim, self.ndim)]
    if size < min(length, 1):
        raise RuntimeError(f"{length} elements cannot be split into parts of size {size}")
    starts = geometry.parts(range(0, length or 1, size or 1))
    return tuple([pyops.slice(self, dim, at, at + size) for at in starts])
  test:
    samples:
      - random(7, 2), 3
      - random(2, 4), 2, -1
    reference: |
      size = split_size_or_sections
      tuple(np.split(self, range(size, self.shape[dim], size), dim))
  doc: |
    Consecutive views along `dim`, of one size or of a list of sizes. The last may be shorter.

    >>> pyops.arange(5).split(2)
    (tensor([0, 1]), tensor([2, 3]), tensor([4]))

- func: chunk(Tensor(a) self, int chunks, int dim=0) -> Tensor(a)[]
  checks:
    - *has_dimensions
    - require: chunks > 0
      message: chunks must be positive, not {chunks}
  composite: |
    length = self._sizes[geometry.wrap_dim(dim, self.ndim)]
    sizes = -(-length // chunks) if length else [0] * len(geometry.parts(range(chunks)))
    return split(self, sizes, dim)
  test:
    samples:
      - random(7, 2), 3
      - random(2, 6), 4, 1
    reference: |
      size = math.ceil(self.shape[dim] / chunks)
      tuple(np.split(self, range(size, self.shape[dim], size), dim))
  doc: At most `chunks` views of one size along `dim`. The last may be shorter.

- func: tensor_split(Tensor(a) self, int|int[]|Tensor indices_or_sections, int dim=0) -> Tensor(a)[]
  checks:
    - *has_dimensions
  composite: pyops._composites.joining.tensor_split
  test:
    samples:
      - random(7, 2), 3
      - random(2, 6), (1, 4, 3, 9), 1
    reference: tuple(np.array_split(self, indices_or_sections, dim))
  doc: |
    Views along `dim`, either so many whose sizes differ by at most one, or those between indices.

- func: unbind(Tensor(a) self, int dim=0) -> Tensor(a)[]
  composite: return tuple([select(self, dim, at) for at in geometry.parts(range(self.size(dim)))])
  test:
    reference: tuple(np.moveaxis(self, dim, 0))
  doc: The view at each index along `dim`.
