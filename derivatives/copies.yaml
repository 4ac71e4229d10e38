# Copies

- name: _copy
  self: grad

- name: flip
  self: flip(grad, dims)

- name: roll
  self: roll(grad, tuple(-shift for shift in shifts), dims)

- name: _pad_constant
  self: _pad_constant(grad, tuple(-margin for margin in pad), 0)

- name: stack
  tensors: unbind(grad, dim)

- name: cat
  tensors: _cat_backward(grad, tensors, dim)
