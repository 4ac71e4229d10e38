# Indexing

- name: _gather
  self: _helpers.scattered(self.shape, grad, index, dim, span, wraps)

- name: _scatter
  self: _scatter(grad, grad.new_zeros(()), index, dim, span, wraps)
  values: |
    stays = _last_writes(grad.shape, index, dim, span, wraps)
    _gather(grad, index, dim, span, wraps) if stays else 0

- name: _scatter_add
  self: grad
  values: _gather(grad, index, dim, span, wraps)

- name: _scatter_reduce
  let: |
    places = index, dim, span, wraps
    both = _scatter_reduce_backward(grad, self, values, *places, reduce, include_self)
  self: both[0]
  values: both[1]
