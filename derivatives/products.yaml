# Matrix products

- name: _matmul
  self: _helpers.product_gradient(grad, conj(other.transpose(-1, -2)))
  other: _helpers.product_gradient(conj(self.transpose(-1, -2)), grad)
