# Fourier transforms. The adjoint of one runs the other way, and has the same scale.

- name: _fft_c2c
  let: &same_scale |
    mode = "ortho" if norm == "ortho" else "forward" if norm == "backward" else "backward"
  self: _fft_c2c(grad, dim, mode, not forward)

- name: _fft_r2c
  let: *same_scale
  self: |
    length = self.size(dim[-1])
    _fft_c2r(_scale_mirrored(grad, dim[-1], length, 0.5), dim, length, mode, not forward)

- name: _fft_c2r
  let: *same_scale
  self: _scale_mirrored(_fft_r2c(grad, dim, mode, not forward), dim[-1], length, 2.0)
