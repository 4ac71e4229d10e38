# Views

- name: view
  self: grad.reshape(self.shape)

- name: view.dtype
  self: non_differentiable

- name: transpose
  self: grad.transpose(dim0, dim1)

- name: t
  self: grad.t()

- name: T
  self: grad.T

- name: permute
  let: order = geometry.wrap_dims(dims, self.ndim)
  self: grad.permute(tuple(map(order.index, range(self.ndim))))

- name: movedim
  self: grad.movedim(destination, source)

- name: expand
  self: grad

- name: squeeze
  self: grad.reshape(self.shape)

- name: unsqueeze
  self: grad.squeeze(dim)

- name: select
  self: geometry.Patch(grad, select, (dim, index))

- name: slice
  self: geometry.Patch(grad, pyops.slice, (dim, start, end, step))

- name: _diagonal
  self: geometry.Patch(grad, diagonal, (shift, dim1, dim2))

- name: unfold
  let: base = empty(self.shape, dtype=grad.dtype, device="meta")
  self: _helpers.view_gradient(grad, base.unfold(dimension, size, step), base)

- name: view_as_real
  let: is_paired = grad.is_contiguous() and grad.storage_offset() % 2 == 0 and not grad._batch
  self: view_as_complex(grad if is_paired else grad.clone(memory_format=pyops.contiguous_format))

- name: view_as_complex
  self: view_as_real(grad)

- name: _restride
  self: _helpers.view_gradient(grad, result._meta(), self._meta())

- name: _unstride
  self: grad.clone().as_strided(self.shape, stride, offset)

- name: _whole
  self: grad

- name: detach
  self: non_differentiable
