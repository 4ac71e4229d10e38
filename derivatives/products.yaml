# Matrix products

- name: _matmul
  self: _matmul_backward(grad, conj(other.transpose(-1, -2)))
  other: _matmul_backward(conj(self.transpose(-1, -2)), grad)
