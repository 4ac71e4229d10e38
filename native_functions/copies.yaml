# Copies and casts

- func: _copy(Tensor self, ScalarType? dtype, Device? device, MemoryFormat? memory_format) -> Tensor
  composite: pyops._composites.copying.copy

- func: clone(Tensor self, *, MemoryFormat? memory_format=None) -> Tensor
  dtypes: all
  composite: return _copy(self, None, None, memory_format)
  doc: A copy in new memory, with its dimensions in the same order unless `memory_format` says not.

- func: contiguous(Tensor(a) self, *, MemoryFormat memory_format=contiguous_format) -> Tensor(a)
  variants: method
  dtypes: all
  composite: |
    return self if self.is_contiguous(memory_format) else _copy(self, None, None, memory_format)
  doc: The tensor itself if it is dense in that format, and otherwise a copy that is.

- func: to.dtype(Tensor(a) self, ScalarType dtype, bool non_blocking=False, bool copy=False, *,
    MemoryFormat? memory_format=None) -> Tensor(a)
  variants: method
  dtypes: all
  composite: return _convert(self, dtype, None, copy, memory_format)
  doc: |
    Converts to a dtype, a device or a memory format, or to the dtype and device of another tensor.

    The result is the tensor itself if nothing changes and `copy` is false. Floats become integers
    by rounding towards zero.

- func: to.device(Tensor(a) self, Device? device=None, ScalarType? dtype=None,
    bool non_blocking=False, bool copy=False, *, MemoryFormat? memory_format=None) -> Tensor(a)
  variants: method
  dtypes: all
  composite: return _convert(self, dtype, device, copy, memory_format)

- func: to.other(Tensor(a) self, Tensor other, bool non_blocking=False, bool copy=False, *,
    MemoryFormat? memory_format=None) -> Tensor(a)
  variants: method
  dtypes: all
  composite: return _convert(self, other.dtype, other.device, copy, memory_format)

- func: _convert(Tensor(a) self, ScalarType? dtype, Device? device=None, bool copy=False,
    MemoryFormat? memory_format=None) -> Tensor(a)
  composite: |
    changes = copy or (dtype and dtype is not self.dtype)
    if device and not changes:
        changes = device._code != self._device_code
    if memory_format and memory_format is not pyops.preserve_format and not changes:
        changes = not self.is_contiguous(memory_format)
    return _copy(self, dtype, device, memory_format) if changes else self

- func: cpu(Tensor(a) self, MemoryFormat? memory_format=None) -> Tensor(a)
  variants: method
  composite: return _convert(self, None, None if self.is_cpu else "cpu", False, memory_format)
  doc: The tensor itself if it is on the CPU, and otherwise a copy that is.
  test:
    skip:
      meta: a meta tensor has no elements to move
      device: it leaves the device

- func: type_as(Tensor(a) self, Tensor other) -> Tensor(a)
  variants: method
  composite: return _convert(self, other.dtype, other.device)
  doc: Converts to the dtype and device of `other`.

- func: bool(Tensor(a) self, *, MemoryFormat? memory_format=None) -> Tensor(a)
  variants: method
  composite: return _convert(self, pyops.bool, memory_format=memory_format)
  doc: Converts to bool.

- func: byte(Tensor(a) self, *, MemoryFormat? memory_format=None) -> Tensor(a)
  variants: method
  composite: return _convert(self, pyops.uint8, memory_format=memory_format)
  doc: Converts to uint8.

- func: char(Tensor(a) self, *, MemoryFormat? memory_format=None) -> Tensor(a)
  variants: method
  composite: return _convert(self, pyops.int8, memory_format=memory_format)
  doc: Converts to int8.

- func: short(Tensor(a) self, *, MemoryFormat? memory_format=None) -> Tensor(a)
  variants: method
  composite: return _convert(self, pyops.int16, memory_format=memory_format)
  doc: Converts to int16.

- func: int(Tensor(a) self, *, MemoryFormat? memory_format=None) -> Tensor(a)
  variants: method
  composite: return _convert(self, pyops.int32, memory_format=memory_format)
  doc: Converts to int32.

- func: long(Tensor(a) self, *, MemoryFormat? memory_format=None) -> Tensor(a)
  variants: method
  composite: return _convert(self, pyops.int64, memory_format=memory_format)
  doc: Converts to int64.

- func: half(Tensor(a) self, *, MemoryFormat? memory_format=None) -> Tensor(a)
  variants: method
  composite: return _convert(self, pyops.float16, memory_format=memory_format)
  doc: Converts to float16.

- func: bfloat16(Tensor(a) self, *, MemoryFormat? memory_format=None) -> Tensor(a)
  variants: method
  composite: return _convert(self, pyops.bfloat16, memory_format=memory_format)
  doc: Converts to bfloat16.

- func: float(Tensor(a) self, *, MemoryFormat? memory_format=None) -> Tensor(a)
  variants: method
  composite: return _convert(self, pyops.float32, memory_format=memory_format)
  doc: Converts to float32.

- func: double(Tensor(a) self, *, MemoryFormat? memory_format=None) -> Tensor(a)
  variants: method
  composite: return _convert(self, pyops.float64, memory_format=memory_format)
  doc: Converts to float64.

- func: cfloat(Tensor(a) self, *, MemoryFormat? memory_format=None) -> Tensor(a)
  variants: method
  composite: return _convert(self, pyops.complex64, memory_format=memory_format)
  doc: Converts to complex64.

- func: cdouble(Tensor(a) self, *, MemoryFormat? memory_format=None) -> Tensor(a)
  variants: method
  composite: return _convert(self, pyops.complex128, memory_format=memory_format)
  doc: Converts to complex128.

- func: copy_(Tensor(a!) self, Tensor|Scalar src, bool non_blocking=False) -> Tensor(a!)
  variants: method
  dtypes: all
  composite: pyops._composites.copying.copy_
  doc: Overwrites the elements with `src`, which is broadcast and cast.

- func: fill_(Tensor(a!) self, Tensor|Scalar value) -> Tensor(a!)
  dtypes: all
  checks:
    - require: not pyops.is_tensor(value) or value.ndim == 0
      message: the value must be a number or a 0-dim tensor, not of shape {value.shape}
  composite: pyops._composites.copying.fill_
  doc: Sets every element to `value`.

- func: zero_(Tensor(a!) self) -> Tensor(a!)
  dtypes: all
  composite: return self.fill_(0)
  doc: Sets every element to zero.

- func: _scatter_into(Tensor self, Tensor(a!) part, Tensor src) -> Tensor
  checks:
    - require: part.shape == src.shape
      message: src must have shape {part.shape}, not {src.shape}
  composite: |
    part.copy_(src)
    return self

- func: select_scatter(Tensor self, Tensor src, int dim, int index) -> Tensor
  dtypes: all
  composite: |
    result = self.clone()
    return _scatter_into(result, result.select(dim, index), src)
  doc: A copy of `input` with `src` in the place that `select` would view.

- func: slice_scatter(Tensor self, Tensor src, int dim=0, int? start=None, int? end=None,
    int step=1) -> Tensor
  variants: function, method, out
  dtypes: all
  composite: |
    result = self.clone()
    return _scatter_into(result, pyops.slice(result, dim, start, end, step), src)
  test:
    domain:
      step: one_of(1, 2, -1, -2)
  doc: A copy of `input` with `src` in the place that `slice` would view.

- func: diagonal_scatter(Tensor self, Tensor src, int offset=0, int dim1=0, int dim2=1) -> Tensor
  composite: |
    result = self.clone()
    return _scatter_into(result, result.diagonal(offset, dim1, dim2), src)
  test:
    samples:
      - random(3, 4), random(3), 1
    reference: |
      result = self.copy()
      np.fill_diagonal(result[:, offset:], src)
      result
  doc: A copy of `input` with `src` in the place that `diagonal` would view.

- func: as_strided_scatter(Tensor self, Tensor src, int[] size, int[] stride,
    int? storage_offset=None) -> Tensor
  composite: |
    self = self.clone() if self._overlaps_itself() else self
    part = self.as_strided(size, stride, storage_offset)
    length = max(geometry.extent(each)[1] for each in (self, part)) // self.itemsize
    storage = self.as_strided((length,), (1,), 0).clone()
    result = storage.as_strided(self.shape, self.stride(), self.storage_offset())
    return _scatter_into(result, storage.as_strided(size, stride, part.storage_offset()), src)
  test:
    samples:
      - random(3, 4), random(2, 2), (2, 2), (1, 4), 2
    reference: |
      result = self.copy()
      np.put(result, storage_offset + np.tensordot(stride, np.indices(size), 1), src)
      result
    skip:
      layouts: it addresses the storage, whatever the input's own strides
  doc: A copy of `input` with `src` in the place that `as_strided` would view.
