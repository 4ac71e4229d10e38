# Gradients of the operators in native_functions.yaml that do not derive theirs from a formula.
#
# The entries of the scalar primitives (add, mul, exp, ...) are also the rules by which every other
# formula is differentiated. Complex gradients are conjugated, as PyTorch's are.

# Arithmetic

- name: add
  self: grad
  other: grad * conj(alpha)

- name: sub
  self: grad
  other: -grad * conj(alpha)

- name: mul
  self: grad * conj(other)
  other: grad * conj(self)

- name: div
  self: grad / conj(other) if rounding_mode is None else 0
  other: -grad * conj(self / other / other) if rounding_mode is None else 0

- name: floor_divide
  self: 0
  other: 0

- name: remainder
  self: grad
  other: -grad * (self // other)

- name: fmod
  self: grad
  other: -grad * trunc(self / other)

# x ** 0 is flat in x, and 0 ** y in y, although both general slopes are NaN there.
- name: pow
  self: |
    slope = exponent * self ** (exponent - 1)
    0 if exponent == 0 and (is_scalar(exponent) or isnan(slope)) else grad * conj(slope)
  exponent: 0 if self == 0 and real(exponent) >= 0 else grad * conj(result * log(self))

- name: neg
  self: -grad

- name: abs
  self: grad * sgn(self)

- name: sign
  self: 0

- name: sgn
  self:
    floating: 0
    complex: 0 if self == 0 else -1j * result * (imag(conj(grad) * result) / abs(self))

- name: reciprocal
  self: -grad * conj(result * result)

- name: lerp
  self: grad * conj(1 - weight)
  end: grad * conj(weight)
  weight: grad * conj(end - self)

# Elementary functions

- name: sqrt
  self: grad / conj(2 * result)

# The cube alone would leave the range long before the gradient does.
- name: rsqrt
  self: grad * conj(result) * conj(result) * conj(-0.5 * result)

- name: exp
  self: grad * conj(result)

- name: exp2
  self: grad * conj(result) * log(2)

# `result + 1` would be zero long before the slope is.
- name: expm1
  self: grad * conj(exp(self))

- name: log
  self: grad / conj(self)

- name: log2
  self: grad / conj(self) / log(2)

- name: log10
  self: grad / conj(self) / log(10)

- name: log1p
  self: grad / conj(1 + self)

- name: sin
  self: grad * conj(cos(self))

- name: cos
  self: -grad * conj(sin(self))

- name: tan
  self: grad * conj(1 + result * result)

- name: tanh
  self: grad * conj((1 - result) * (1 + result))

- name: sigmoid
  self: grad * conj(result * (1 - result))

- name: erf
  self: grad * (2 / sqrt(pi)) * exp(-self * self)

# Inverse trigonometric and hyperbolic functions

- name: asin
  self: grad * conj(_arcsine_slope(self))

- name: acos
  self: -grad * conj(_arcsine_slope(self))

- name: atan
  self: grad / conj(1 + self * self)

# Dividing twice keeps the squared length from overflowing.
- name: atan2
  let: |
    length = hypot(self, other)
    is_flat = length == 0 or abs(self) + abs(other) == inf
  self: 0 if is_flat else grad * (other / length / length)
  other: 0 if is_flat else -grad * (self / length / length)

- name: sinh
  self: grad * conj(cosh(self))

- name: cosh
  self: grad * conj(sinh(self))

- name: asinh
  self:
    floating: grad / (abs(self) if abs(self) > 1e9 else sqrt(1 + self * self))
    complex: grad * conj(_arcsine_slope(complex(-imag(self), real(self))))

- name: acosh
  self: grad * conj(rsqrt(self - 1) * rsqrt(self - -1))

- name: atanh
  self: grad / conj((1 - self) * (1 + self))

- name: hypot
  self: 0 if result == 0 else grad * (self / result)
  other: 0 if result == 0 else grad * (other / result)

# Special functions

- name: sinc
  self: grad * conj(_sinc_slope(self))

- name: erfc
  self: grad * (-2 / sqrt(pi)) * exp(-self * self)

- name: erfinv
  self: grad * (sqrt(pi) / 2) * exp(result * result)

- name: lgamma
  self: grad * digamma(self)

- name: digamma
  self: grad * polygamma(1, self)

- name: polygamma
  self: grad * polygamma(n + 1, self)

- name: logit
  let: |
    lowest = 0 if eps is None else eps
    outside = nan if eps is None else 0
  self: outside if self < lowest or self > 1 - lowest else grad / (self * (1 - self))

# Equal infinities share the gradient, as other equal arguments do.
- name: logaddexp
  let: lead = 0 if self == other and isinf(self) else self - other
  self: grad * conj(sigmoid(lead))
  other: grad * conj(sigmoid(-lead))

- name: logaddexp2
  let: lead = 0 if self == other and isinf(self) else (self - other) * log(2)
  self: grad * sigmoid(lead)
  other: grad * sigmoid(-lead)

# Where `self` is zero, the result is zero for every `other`.
- name: xlogy
  self: 0 if self == 0 and other <= 0 else xlogy(grad, other)
  other: 0 if self == 0 and other == 0 else grad * self / other

# Signs, steps and neighbours

- name: copysign
  self: grad * sign(self) * sign(result)
  other: 0

- name: _next_after
  self: grad
  other: 0

# Complex numbers in polar form

- name: angle
  self:
    floating: 0
    complex: 0 if self == 0 else grad * 1j / conj(self)

# Rounding, and the parts of a number

- name: floor
  self: 0

- name: ceil
  self: 0

- name: trunc
  self: 0

- name: round
  self: 0

- name: frac
  self: grad

- name: frexp
  self: ldexp(grads[0], -exponent)

- name: ldexp
  self:
    floating: ldexp(grad, other)
    complex: grad * conj(exp2(other))
  other: grad * conj(result) * log(2)

# Choosing between values

- name: maximum
  self: 0 if self < other else grad / 2 if self == other else grad
  other: 0 if self > other else grad / 2 if self == other else grad

- name: minimum
  self: 0 if self > other else grad / 2 if self == other else grad
  other: 0 if self < other else grad / 2 if self == other else grad

# Between equal bounds the result is flat in `self`, even where that equals them too.
- name: clamp
  let: pinned = min is not None and max is not None and min == self == max
  self: grad if (min is None or self >= min) and (max is None or self <= max) and not pinned else 0
  min: grad if self < min and (max is None or min <= max) else 0
  max: grad if self > max or pinned or (min is not None and min > max) else 0

# Where it is chosen, `result` is zero. Unlike a literal, it keeps a second derivative in the graph.
- name: relu
  self: result if result <= 0 else grad

# Complex numbers. The gradient of a real input is the real part of its formula.

- name: complex
  real: grad
  imag: _imaginary_part(grad)

- name: conj_physical
  self: conj(grad)

- name: real
  self: grad

- name: imag
  self: complex(0, grad)

# Reductions

- name: amax
  let: chosen = self == result or isnan(self)
  self: grad / sum(chosen, dim, keepdim=True) if chosen else 0

- name: amin
  let: chosen = self == result or isnan(self)
  self: grad / sum(chosen, dim, keepdim=True) if chosen else 0

- name: _max_along
  self: grads[0] if index == indices else 0

- name: _min_along
  self: grads[0] if index == indices else 0

- name: aminmax
  let: |
    least, greatest = self == min or isnan(self), self == max or isnan(self)
    low = grads[0] / sum(least, dim, keepdim=True) if least else 0
  self: low + (grads[1] / sum(greatest, dim, keepdim=True) if greatest else 0)

- name: _median_of_all
  let: chosen = self == result or (isnan(self) and isnan(result))
  self: grad / sum(chosen) if chosen else 0

- name: _mean_in_range
  self: grad / count

- name: _farthest
  self: non_differentiable
  centre: non_differentiable

- name: _times_power_of_two
  self: _times_power_of_two(grad, exponent)
  exponent: non_differentiable

- name: prod
  self: grad * conj(_product_of_others(self.to(grad.dtype), dim))

# Scans

- name: _complex_logcumsumexp
  let: following = _shift(result, full((), inf, dtype=result.dtype), dim, True)
  self: conj(exp(self - result)) * _reverse_recurrence(conj(exp(result - following)), grad, dim)

# Row-wise operators

- name: softmax
  self: result * (grad - sum(grad * result))

- name: log_softmax
  self: grad - exp(result) * sum(grad)

# Matrix products

- name: _matmul
  self: _matmul_backward(grad, conj(other.transpose(-1, -2)))
  other: _matmul_backward(conj(self.transpose(-1, -2)), grad)

# Products of vectors, matrices and tensors

# Distances between points

- name: _cdist
  x1: _cdist_backward(grad, x1, x2, result, p)
  x2: _cdist_backward(grad.mT, x2, x1, result.mT, p)

# Only a second derivative stores every difference. A slope is sign(gap) (|gap| / distance)^(p - 1).
- name: _cdist_backward
  let: |
    gap = x1.unsqueeze(-2) - x2.unsqueeze(-3)
    length = distance.unsqueeze(-1)
    along = sum(grad.unsqueeze(-2) * _distance_slope(gap, length, p), -1)
    power = p - 1 if 0 < p < inf else 0
    share = 0 if distance == 0 else power * weight / where(distance == 0, 1, distance)
    steepness = 1 if p == 2 or power == 0 else abs(_distance_slope(gap, length, p - 1))
    bend = share.unsqueeze(-1) * steepness * grad.unsqueeze(-2)
  weight: along
  x1: sum(bend, -2)
  x2: -sum(bend, -3)
  distance: -share * along

# Norms. Where one is zero, so is its gradient.

- name: _norm_2
  self: 0 if result == 0 else grad * (self / result)

- name: _norm_0
  self: 0

- name: _norm_max
  let: chosen = abs(self) == result or isnan(self)
  self: grad * sign(self) / sum(chosen, dim, keepdim=True) if chosen else 0

- name: _norm_p
  self: 0 if self == 0 or result == 0 else grad * sign(self) * (abs(self) / result) ** (p - 1)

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
  self: _restride_backward(grad, base.unfold(dimension, size, step), base)

- name: view_as_real
  let: is_paired = grad.is_contiguous() and grad.storage_offset() % 2 == 0 and not grad._batch
  self: view_as_complex(grad if is_paired else grad.clone(memory_format=pyops.contiguous_format))

- name: view_as_complex
  self: view_as_real(grad)

- name: _restride
  self: _restride_backward(grad, result._meta(), self._meta())

- name: _unstride
  self: grad.clone().as_strided(self.shape, stride, offset)

- name: _whole
  self: grad

- name: detach
  self: non_differentiable

# Indexing

- name: _gather
  self: _gather_backward(self.shape, grad, index, dim, span, wraps)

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

# Copies

- name: _copy
  self: grad

- name: flip
  self: flip(grad, dims)

- name: roll
  self: roll(grad, tuple(-shift for shift in shifts), dims)

- name: _pad_constant
  self: _pad_constant(grad, tuple(-margin for margin in pad), 0)

- name: cat
  tensors: _cat_backward(grad, tensors, dim)

# Random numbers. A sample passes no gradient to its distribution's parameters.

- name: _spread_noise
  surrogate: true
  noise: non_differentiable
  mean: 0
  std: 0

# Unlike the others, a gamma sample follows its parameter: it keeps its quantile.
- name: _draw_log_gamma
  surrogate: true
  concentration: grad * _log_gamma_drift(concentration, result)

# By the concentration there is no closed form, so that is a central difference.
- name: _log_gamma_drift
  let: shift = detach(concentration) * 1e-5
  concentration: |
    above = _log_gamma_drift(concentration + shift, draw)
    below = _log_gamma_drift(concentration - shift, draw)
    grad * (above - below) / (2 * shift)
  draw: grad * (digamma(concentration) - draw + result * (exp(draw) - concentration))

- name: _log_chance
  self: |
    exact = grad / self
    overflows = self < floor and abs(exact) > largest and isfinite(grad)
    0 if self <= 0 else sign(grad) * largest if overflows else exact
  total: 0 if self <= 0 else -grad / total

- name: _falls_under
  noise: 0
  chance: 0

# Neural networks

- name: gelu
  module: nn.functional
  let: |
    square = min(self * self, 1e4)  # where the slope has long been flat
    exact = 0.5 * erfc(self * -0.5 ** 0.5) + self * exp(-0.5 * square) * (2 * pi) ** -0.5
    share = sigmoid((8 / pi) ** 0.5 * self * (1 + 0.044715 * square))
    fitted = share + self * (share * (1 - share) * (8 / pi) ** 0.5 * (1 + 3 * 0.044715 * square))
  self: grad * (fitted if approximate == "tanh" else exact)

- name: logsigmoid
  module: nn.functional
  self: grad * sigmoid(-self)

- name: _linear
  let: rows = grad if grad.ndim == 2 else grad.reshape(grad.shape[:-1].numel(), grad.size(-1))
  self: _linear(grad, weight.t(), None)
  weight: |
    inputs = self if self.ndim == 2 else self.reshape(len(rows), self.size(-1))
    _matmul_backward(rows.t(), inputs)
  bias: rows.sum(0)

- name: _convolution
  let: window = stride, padding, dilation, groups
  self: _convolution(grad, weight, None, self.shape[2:], *window, not transposed)
  weight: |
    wide, narrow = (grad, self) if transposed else (self, grad)
    _convolution_weight(wide, narrow, weight.shape[2:], *window)
  bias: grad.sum((0, *range(2, grad.ndim)))

- name: _convolution_weight
  let: window = stride, padding, dilation, groups
  self: _convolution(filtered, grad, None, self.shape[2:], *window, True)
  filtered: _convolution(self, grad, None, filtered.shape[2:], *window, False)

- name: _max_pool
  self: |
    places = _max_pool_places(self, size, kernel, stride, padding, dilation).flatten(2)
    blank = grad.new_zeros(*self.shape[:2], self.shape[2:].numel())
    blank.scatter_add_(2, places, grad.flatten(2)).view(self.shape)

- name: _window_maxima
  self: |
    window = A, B, down, across, top, left, row_gap, column_gap
    _window_maxima_backward(grad, self, result, *window).view(self.shape)

- name: _resample
  self: _resample(grad, dim, self.size(dim), mode, window, step, corners, not transposed)

- name: _standardized
  self: (grad - mean(grad) - result * mean(grad * result)) * _standard_scores(self, eps)[3]

# The saved statistics spare two passes.
- name: _batch_norm
  let: |
    scores = (self * 0.5 - centre * 0.5) * (2 * scale)  # the whole gap might overflow
    tilt = -(grads[3] * scale + sum(grads[0] * scores) * weight) * scale
    stretch = 2 * grads[2] / scale
    lift = grads[1] - sum(grads[0]) * (scale * weight)
  self: grads[0] * (scale * weight) + scores * ((tilt + stretch) / count) + lift / count
  weight: grads[0] * scores
  bias: grads[0]

- name: _scale_gradient
  surrogate: true
  self: 0 if factor == 0 else grad * factor
  factor: non_differentiable

# A mask that needs a gradient does not reach these two kernels.
- name: _attention
  let: found = _attention_backward(grad, query, key, value, mask, is_causal, scale)
  query: found[0]
  key: found[1]
  value: found[2]
  mask: non_differentiable

- name: _attention_backward
  let: |
    weights = _attention_weights(query, key, mask, 0 if is_causal else None, scale)
    pulls = matmul(upstream, value.mT).masked_fill(weights == 0, 0)
    excess = pulls - sum(weights * pulls, -1, True)
    pushes = (matmul(grads[0], key.mT) + matmul(query, grads[1].mT)) * scale
    pushes = pushes.masked_fill(weights == 0, 0)
    surplus = pushes - sum(weights * pushes, -1, True)
    by_weights = matmul(upstream, grads[2].mT) + surplus * excess
    by_scores = weights * (by_weights - sum(weights * by_weights, -1, True))
  upstream: matmul(weights * surplus, value) + matmul(weights, grads[2])
  query: (matmul(weights * excess, grads[1]) + matmul(by_scores, key)) * scale
  key: (matmul((weights * excess).mT, grads[0]) + matmul(by_scores.mT, query)) * scale
  value: matmul((weights * surplus).mT, upstream)
  mask: non_differentiable

# The gradient of a weight that is masked may be anything.
- name: _masked_softmax
  let: counted = 0 if result == 0 else grad
  self: result * (counted - sum(counted * result))

# At 0 and 1 the slope is PyTorch's large but finite one. Beside them it stays within float32.
- name: _binary_cross_entropy
  let: spread = self * (1 - self)
  self: grad * (self - target) / (1e-12 if spread == 0 else max(spread, 2.0 ** -126))
  target: grad * (max(log1p(-self), -100) - max(log(self), -100))

- name: _cross_entropy
  self: 0 if target == ignore_index else grad * (softmax(self) - (1 if index == target else 0))

- name: _logit_cross_entropy
  let: weight = 1 if pos_weight is None else pos_weight
  self: grad * ((1 - target) * sigmoid(self) - target * weight * sigmoid(-self))
  target: grad * (-self if pos_weight is None else logsigmoid(-self) - weight * logsigmoid(self))
  pos_weight: -grad * target * logsigmoid(self)
