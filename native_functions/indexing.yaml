# Indexing. csrc/kernels/index/addressing.h explains `dim`, `span` and `wraps`.

- func: _gather(Tensor self, Tensor index, int dim, int span, bool wraps) -> Tensor
  variants: function
  dtypes: all
  arg_dtypes: &indices
    index: int32, int64
  raw_halves: true
  native:
    source: kernels/index/gather.c
    shape: geometry.addressed(self._sizes, index._sizes, dim, span)
    strided: true
    vmap: |
      table, _, places, at = _helpers.batched_places(self, None, index, dim, span, wraps)
      return _gather(table, *places).movedim(at, 0)
  dispatch:
    cuda: pyops.cuda._natives.indexing.gather
  test:
    domain: &three_places
      index: range(3)
    samples:
      - random(4, 3, 5), random(2, 6), 1, 1, False
      - random(4, 3), random(3, 7), 1, -1, False
      - random(2, 2, 5), random(7), 0, 2, False
      - random(3, 300), random(300), 0, 1, False
    reference: |
      merged = self.reshape(*self.shape[:dim], -1, *self.shape[dim + abs(span) :])
      merged.take(index, dim) if span > 0 else np.take_along_axis(self[:3], index, dim)

# The same places of every row. It is faster than `_gather` where they come in runs.
- func: _picked(Tensor self, Tensor place) -> Tensor
  variants: function
  dtypes: float32, float64
  arg_dtypes:
    place: int64
  shapes: self[N], place[M] -> result[M]
  indexed: result[m] = self[place[m]]

- func: _scatter(Tensor self, Tensor values, Tensor index, int dim, int span, bool wraps) -> Tensor
  variants: function, inplace
  dtypes: all
  arg_dtypes: *indices
  updates: true
  raw_halves: true
  native:
    source: kernels/index/scatter.c
    strided: true
    vmap: |
      table, values, places, _ = _helpers.batched_places(self, values, index, dim, span, wraps)
      return _scatter_(table, values, *places)
  dispatch:
    cuda: pyops.cuda._natives.indexing.scatter
  test:
    domain: *three_places
    samples: &scattered_rows
      - random(3, 5), random(4, 5), random(4), 0, 1, False
      - random(3, 5), random(5), random(2), 0, 1, False
      - random(3, 30_000), random(3, 30_000), random(3), 0, 1, False
    reference: |
      result = self.copy()
      result[index] = values
      result

- func: _scatter_add(Tensor self, Tensor values, Tensor index, int dim, int span,
    bool wraps) -> Tensor
  variants: function, inplace
  dtypes: all
  arg_dtypes: *indices
  updates: true
  native:
    source: kernels/index/scatter_add.c
    strided: true
    vmap: |
      table, values, places, _ = _helpers.batched_places(self, values, index, dim, span, wraps)
      return _scatter_add_(table, values, *places)
  dispatch:
    cuda: pyops.cuda._natives.indexing.scatter_add
  test:
    domain: *three_places
    samples: *scattered_rows
    reference: |
      result = self.copy()
      np.add.at(result, index, np.broadcast_to(values, result[index].shape))
      result

- func: _scatter_reduce(Tensor self, Tensor values, Tensor index, int dim, int span, bool wraps,
    str reduce, bool include_self) -> Tensor
  variants: function, inplace
  dtypes: all
  arg_dtypes: *indices
  updates: true
  native:
    source: kernels/index/scatter_reduce.c
    strided: true
    vmap: |
      table, values, places, _ = _helpers.batched_places(self, values, index, dim, span, wraps)
      return _scatter_reduce_(table, values, *places, reduce, include_self)
  dispatch:
    cuda: pyops.cuda._natives.indexing.scatter_reduce
  test:
    domain: *three_places
    samples:
      - random(4, 5), random(4, 5), random(4), 0, 1, False, "prod", True
      - random(4, 5), random(4, 5), random(4), 0, 1, False, "prod", False
      - random(4, 20_000), random(4, 20_000), random(4), 0, 1, False, "sum", False
    reference: |
      result, combine = self.copy(), {"sum": np.add, "prod": np.multiply}[reduce]
      if not include_self:
          result[index] = combine.identity
      combine.at(result, index, values)
      result

- func: _scatter_reduce_backward(Tensor grad, Tensor self, Tensor values, Tensor index, int dim,
    int span, bool wraps, str reduce, bool include_self) -> (Tensor, Tensor)
  dtypes: floating, complex
  arg_dtypes: *indices
  composite: pyops._composites.scatter_gradients.reduction_gradients
  test:
    domain: *three_places
    samples:
      - random(4), random(4), random(5), random(5), 0, 1, False, "sum", False

- func: _last_writes(int[] size, Tensor index, int dim, int span, bool wraps) -> Tensor
  arg_dtypes: *indices
  composite: pyops._composites.scatter_gradients.last_writes
  test:
    domain: *three_places
    samples:
      - (3,), random(7), 0, 1, False
    reference: np.array([entry not in index[i + 1 :] for i, entry in enumerate(index)])

# A step towards a row-major position. It gives -1 once an index is out of range.
- func: _ravel_step(Tensor|Scalar outer, Tensor index, int size) -> Tensor
  variants: function
  dtypes: int64
  pointwise: |
    place = index + size if index < 0 else index
    outer * size + place if outer >= 0 and 0 <= place < size else -1

- func: _positions(Tensor self, int length) -> Tensor
  variants: function
  dtypes: bool
  result_dtype: int64
  native:
    source: kernels/index/positions.c
    shape: (length, self.ndim)
  dispatch:
    cuda: pyops.cuda._natives.indexing.positions
  test:
    samples:
      - pyops.arange(12).view(3, 4) % 3 == 0, 4
      - pyops.arange(100_000) % 2 == 0, 50_000
    reference: np.argwhere(self)
    skip:
      vmap: its length is a count of one example's elements

- func: __getitem__(Tensor(a) self, Any index) -> Tensor(a)
  variants: method
  composite: pyops._composites.indexing.getitem
  doc: |
    The view that integers, slices, `None` and `...` select, or a copy of what tensors or lists of
    integers or bools pick.
  test:
    samples:
      - random(3, 4, 5), (1, ..., slice(None, None, -2))
      - random(3, 4), (None, slice(1, 3))
      - random(3, 4, 5), ([[0], [-1]], slice(1, 3), [4, 4, 0])
      - random(3, 4), (..., [True, False, True, True])
    reference: self[index]

- func: __setitem__(Tensor(a!) self, Any index, Any value) -> ()
  variants: method
  composite: pyops._composites.indexing.setitem
  doc: Copies a tensor or a number to the elements that `index` selects or picks.
  test:
    samples:
      - random(3, 4), (..., slice(1, 3)), random(2)
      - random(3, 4), -1, 1
      - random(3, 2, 4), ([2, 0], ..., [1, -1]), random(2)
    reference: |
      self[index] = value
      self

- func: gather(Tensor self, int dim, Tensor index, *, bool sparse_grad=False) -> Tensor
  variants: function, method, out
  casts_out: false
  arg_dtypes: *indices
  checks:
    - require: not sparse_grad
      message: there are no sparse tensors, so sparse_grad must be False
  composite: pyops._composites.scattering.gather
  test:
    domain: *three_places
    samples:
      - random(3, 4), 0, random(5, 4)
      - random(2, 3), -1, random(2, 2)
    reference: np.take_along_axis(self, index, dim)
  doc: |
    For each entry of `index`, the element at its place, but at that entry along `dim`.

    >>> pyops.tensor([[1, 2], [3, 4]]).gather(1, pyops.tensor([[1], [0]]))
    tensor([[2],
            [3]])

- func: take_along_dim(Tensor self, Tensor indices, int? dim=None) -> Tensor
  variants: function, method, out
  arg_dtypes:
    indices: int32, int64
  checks:
    - require: dim is None or self.ndim == indices.ndim
      message: shapes {self.shape} and {indices.shape} must have equally many dimensions
  composite: |
    if dim is None or not self.ndim:
        return take(self, indices.reshape(-1) if dim is None else indices)
    at = geometry.wrap_dim(dim, self.ndim)
    shape = geometry.broadcast(*[geometry.kept_shape(t._sizes, (at,)) for t in (self, indices)])
    shape = geometry.replaced(shape, at, -1)
    return _gather(self.expand(shape), indices.expand(shape), at, -1, True)
  test:
    domain:
      indices: range(-3, 3)
    samples:
      - random(3, 4), random(5, 1), 0
      - random(2, 3), random(4)
    reference: np.take_along_axis(self, indices, dim)
  doc: Like `gather`, but the other dimensions broadcast, and an index may be negative.

- func: take(Tensor self, Tensor index) -> Tensor
  variants: function, method, out
  casts_out: false
  arg_dtypes: *indices
  composite: return _gather(self, index, 0, self.ndim, True)
  test:
    domain:
      index: range(-6, 6)
    samples:
      - random(2, 3), random(4, 2)
    reference: self.take(index)
  doc: The elements at these row-major positions, in the shape of `index`.

- func: index_select(Tensor self, int dim, Tensor index) -> Tensor
  variants: function, method, out
  casts_out: false
  arg_dtypes: *indices
  checks:
    - &is_vector
      require: index.ndim <= 1
      message: the index must be a vector, not of shape {index.shape}
      error: IndexError
    - require: self.ndim or index.numel() == 1
      message: a 0-dim tensor takes one index
  composite: |
    at = geometry.wrap_dim(dim, self.ndim)
    if not (self.ndim and index.ndim):
        index = index.view([1] if self.ndim else [])
    return _gather(self, index, at, min(self.ndim, 1), False)
  test:
    domain: *three_places
    samples:
      - random(2, 3, 4), 1, random(5)
    reference: self.take(index, dim)
  doc: The slices along `dim` that `index` lists.

- func: masked_select(Tensor self, Tensor mask) -> Tensor
  variants: function, method, out
  casts_out: false
  arg_dtypes: &mask
    mask: bool
  composite: |
    if self._sizes != mask._sizes:
        self, mask = broadcast_tensors((self, mask))
    return take(self, argwhere(mask.reshape(-1)).squeeze(1))
  test:
    samples:
      - random(3, 4), random(4)
      - random(3), random(2, 1)
    reference: np.extract(*np.broadcast_arrays(mask, self))
    skip: &shape_from_elements
      vmap: the result's shape depends on the elements, which differ between examples
      meta: the result's shape depends on the elements
  doc: A vector of the elements at which `mask` is true. The two broadcast.

- func: masked_scatter(Tensor self, Tensor mask, Tensor source) -> Tensor
  arg_dtypes: *mask
  composite: |
    shape = geometry.broadcast(self._sizes, mask._sizes)
    result = self.expand(shape).clone(memory_format=pyops.contiguous_format)
    return result.masked_scatter_(mask, source)
  test: &masked_scatter
    samples:
      - random(3, 4), random(4), random(2, 7)
    reference: |
      result = self.copy()
      np.place(result, np.broadcast_to(mask, self.shape), source)
      result
  doc: Replaces the elements at which `mask` is true by the first ones of `source`, in order.

- func: masked_scatter_(Tensor(a!) self, Tensor mask, Tensor source) -> Tensor(a!)
  variants: method
  arg_dtypes: *mask
  checks:
    - require: source.dtype is self.dtype
      message: source must have dtype {self.dtype}, not {source.dtype}
  composite: pyops._composites.indexing.masked_scatter_
  test: *masked_scatter
  doc: The in-place form of `masked_scatter`.

- func: scatter(Tensor self, int dim, Tensor index, Tensor src, *, str? reduce=None) -> Tensor
  variants: function, method, inplace, out
  arg_dtypes: *indices
  checks: &old_reductions
    - require: reduce in (None, "add", "multiply")
      message: reduce must be 'add' or 'multiply', not {reduce!r}
  updates: true
  composite: pyops._composites.scattering.scatter
  test:
    domain: *three_places
    samples:
      - random(3, 4), 0, random(2, 4), random(2, 4)
    reference: |
      result = self.copy()
      np.put_along_axis(result, index, src, dim)
      result
  notes:
    - &scatter_order |
      Values for one place arrive in their own order, at any thread count. An index that is out
      of range raises, and nothing is written.
  doc: |
    Writes a number, or the elements of `src`, to the places from which `gather` would read them.

    Of several for one place the last stays, and has the gradient. With `reduce`, all are added or
    multiplied into it.

- func: scatter.value(Tensor self, int dim, Tensor index, Scalar value, *,
    str? reduce=None) -> Tensor
  variants: function, method, inplace, out
  arg_dtypes: *indices
  checks: *old_reductions
  updates: true
  composite: pyops._composites.scattering.scatter
  test:
    domain: *three_places
    samples:
      - random(3, 4), 0, random(2, 4), 1
    reference: |
      result = self.copy()
      np.put_along_axis(result, index, value, dim)
      result

- func: scatter_add(Tensor self, int dim, Tensor index, Tensor src) -> Tensor
  variants: function, method, inplace, out
  arg_dtypes: *indices
  updates: true
  composite: return self.scatter_reduce_(dim, index, src, "sum")
  test:
    domain: *three_places
    samples:
      - random(3, 4), 0, random(5, 4), random(5, 4)
    reference: |
      result = self.copy()
      np.add.at(result, (index, np.arange(4)), src)
      result
  notes: [*scatter_order]
  doc: |
    Adds the elements of `src` to the places from which `gather` would read them.

    >>> pyops.zeros(2).scatter_add(0, pyops.tensor([1, 0, 1]), pyops.ones(3))
    tensor([1., 2.])

- func: scatter_reduce(Tensor self, int dim, Tensor index, Tensor src, str reduce, *,
    bool include_self=True) -> Tensor
  variants: function, method, inplace, out
  arg_dtypes: *indices
  checks:
    - require: reduce in ("sum", "prod", "mean", "amax", "amin")
      message: reduce must be 'sum', 'prod', 'mean', 'amax' or 'amin', not {reduce!r}
    - require: reduce[0] != "a" or not self.is_complex()
      message: complex numbers have no order, so they have no {reduce}
    - require: reduce != "mean" or self.dtype is not pyops.bool
      message: bools have no mean
  updates: true
  composite: pyops._composites.scattering.scatter_reduce
  test:
    domain: *three_places
    samples:
      - random(4), 0, random(7), random(7), "prod"
      - random(4), 0, random(7), random(7), "amax"
      - random(4), 0, random(7), random(7), "amin", include_self=False
      - random(4), 0, random(7), random(7), "mean", include_self=False
    reference: |
      groups = [np.append(self[i : i + include_self], src[index == i]) for i in range(4)]
      is_floored = reduce == "mean" and self.dtype.kind in "iu"
      combine = (lambda x: sum(x) // len(x)) if is_floored else getattr(np, reduce)
      np.array([combine(group) if len(group) else old for old, group in zip(self, groups)])
  notes: [*scatter_order]
  doc: |
    Like `scatter_add`, with `"sum"`, `"prod"`, `"mean"`, `"amax"` or `"amin"`.

    Without `include_self`, a place that receives something forgets its old element.

- func: index_add(Tensor self, int dim, Tensor index, Tensor source, *, Scalar alpha=1) -> Tensor
  variants: function, method, inplace, out
  arg_dtypes: *indices
  updates: true
  composite: pyops._composites.scattering.index_add
  test:
    domain: *three_places
    samples:
      - random(2, 3), 1, random(5), random(2, 5)
    reference: |
      result = self.copy()
      np.add.at(result.T, index, source.T)
      result
  notes: [*scatter_order]
  doc: Adds the slices of `source` along `dim`, scaled by `alpha`, to those that `index` lists.

- func: index_copy(Tensor self, int dim, Tensor index, Tensor source) -> Tensor
  variants: function, method, inplace, out
  arg_dtypes: *indices
  updates: true
  composite: return _scatter_(self, source, *_helpers.slices(self, dim, index, source), False)
  test:
    domain: *three_places
    samples:
      - random(2, 3), 1, random(2), random(2, 2)
    reference: |
      result = self.copy()
      result[:, index] = source
      result
  doc: Replaces the slices along `dim` that `index` lists by those of `source`.

- func: index_fill(Tensor self, int dim, Tensor index, Tensor|Scalar value) -> Tensor
  arg_dtypes: *indices
  checks:
    - *is_vector
    - require: not pyops.is_tensor(value) or value.ndim == 0
      message: value must be a number or a 0-dim tensor, not of shape {value.shape}
  updates: true
  composite: |
    at = geometry.wrap_dim(dim, self.ndim)
    return _scatter_(self, _helpers.as_elements_of(value, self), index, at, min(self.ndim, 1), True)
  test:
    domain:
      index: range(-3, 3)
    samples:
      - random(2, 3), 1, random(2), 1
      - random(2, 3), -1, random(4), random()
    reference: |
      result = self.copy()
      result[:, index] = value
      result
  doc: Sets the slices along `dim` that `index` lists to `value`.

- func: index_put(Tensor self, Tensor?[] indices, Tensor values, bool accumulate=False) -> Tensor
  checks:
    - require: values.dtype is self.dtype
      message: values must have dtype {self.dtype}, not {values.dtype}
  updates: true
  composite: pyops._composites.indexing.index_put
  test:
    samples:
      - random(3, 4), [pyops.tensor([0, 2, 0]), pyops.tensor([1, -1, 1])], random(3), True
    reference: |
      result = self.copy()
      np.add.at(result, tuple(indices), values)
      result
  notes: [*scatter_order]
  doc: Like `input[indices] = values`. With `accumulate` it adds, once for each repeated index.

- func: argwhere(Tensor self) -> Tensor
  composite: |
    if self.is_meta:
        problem = "the result's shape depends on elements, which a meta tensor lacks"
        raise geometry.NoDataError(problem)
    mask = self if self.dtype is pyops.bool else self.detach().bool()
    return _positions(mask, count_nonzero(mask).item())
  test:
    reference: np.argwhere(self)
    skip: *shape_from_elements
  doc: The coordinates of each element that is not zero, one a row.

- func: nonzero(Tensor self, *, bool as_tuple=False) -> Tensor
  variants: function, method, out
  composite: return unbind(argwhere(atleast_1d(self)), 1) if as_tuple else argwhere(self)
  test:
    domain:
      as_tuple: one_of(False)
    reference: np.argwhere(self)
    skip: *shape_from_elements
  doc: |
    The coordinates of each element that is not zero, one a row, or as a vector for each dimension.

    >>> pyops.tensor([0, 3, 5]).nonzero()
    tensor([[1],
            [2]])

- func: repeat_interleave(Tensor self, Tensor|int repeats, int? dim=None, *,
    int? output_size=None) -> Tensor
  arg_dtypes: &counts
    repeats: int32, int64
  composite: pyops._composites.repeating.repeat_interleave
  test:
    domain: &few_times
      repeats: range(3)
    samples:
      - random(2, 3), 2
      - random(2, 3), [2, 0, 3], -1, output_size=5
    reference: np.repeat(self, repeats, dim)
  doc: |
    Repeats each slice along `dim`, or each element, in its place: equally often, or by its own
    count.

    Given only counts, it repeats their indices.

- func: repeat_interleave.indices(Tensor repeats, *, int? output_size=None) -> Tensor
  variants: function
  arg_dtypes: *counts
  checks:
    - require: repeats.ndim == 1
      message: expected a vector of counts, not shape {repeats.shape}
  composite: pyops._composites.repeating.repeated_indices
  test:
    domain: *few_times
    samples:
      - "[1, 0, 2, 2, 0, 0, 1], output_size=6"
    reference: np.repeat(np.arange(7), repeats)
