# Linear systems

- name: _lu_factor
  self: non_differentiable

- name: _lu_solve
  factors: non_differentiable
  B: non_differentiable

- name: _solve
  let: solved = _solve(self, grad, factors, not adjoint)
  self: -(result @ solved.mH) if adjoint else -(solved @ result.mH)
  B: solved

- name: _solve_triangular
  let: solved = _solve_triangular(self.mH, grad, not upper, unitriangular)
  self: |
    whole = -solved @ result.mH
    triu(whole, int(unitriangular)) if upper else tril(whole, -int(unitriangular))
  B: solved

- name: _inverse
  self: -(result.mH @ grad @ result.mH)

- name: _pinv
  self: _pinv_backward(grad, self, result)

# Determinants

- name: _determinant
  self: non_differentiable

- name: _det
  self: grad[..., None, None] * conj(_cofactors(self))

- name: _cofactors
  self: _cofactors_backward(grad, self)

- name: _slogdet
  let: weight = real(grads[1]) + 1j * imag(conj(sign) * grads[0]) if self.is_complex() else grads[1]
  self: weight[..., None, None] * _inverse(self, False).mH

# Decompositions. Those that read one triangle share the gradient equally between both, as is right
# for a matrix that stays Hermitian.

- name: _cholesky
  surrogate: true
  self: _cholesky_backward(grad.mH, result.mH) if upper else _cholesky_backward(grad, result)

- name: _qr
  self: _qr_backward(grads[0], grads[1], Q, R)

- name: _qr_complete
  self: _qr_backward(grads[0], grads[1], Q, R)

- name: _qr_r
  let: basis = _qr(self)[0]
  self: _qr_backward(zeros_like(basis), grads[1], basis, R)

- name: _svd
  self: _svd_backward(grads[0], grads[1], grads[2], U, S, Vh)

- name: _svdvals
  self: non_differentiable

- name: _eigh
  surrogate: true
  self: _eigh_backward(grads[0], grads[1], values, vectors)

- name: _eigvalsh
  self: non_differentiable
