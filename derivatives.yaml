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

- name: rsqrt
  self: grad * conj(-0.5 * result * result * result)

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

# Rounding, and the parts of a number

- name: floor
  self: 0

- name: ceil
  self: 0

- name: trunc
  self: 0

- name: round
  self: 0

- name: frexp
  self: ldexp(grads[0], -exponent)

- name: _round_to
  surrogate: true
  self: grad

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
  self: _matmul(grad, conj(other.transpose(-1, -2)))
  other: _matmul(conj(self.transpose(-1, -2)), grad)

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
  self: view_as_complex(grad.clone(memory_format=pyops.contiguous_format))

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
  let: blank = zeros(self.shape, dtype=grad.dtype, device=grad.device)
  self: _scatter_add_(blank, grad, index, dim, span, wraps)

- name: _scatter
  self: _scatter(grad, grad.new_zeros(()), index, dim, span, wraps)
  values: |
    stays = _last_writes(grad.shape, index, dim, span, wraps)
    _gather(grad, index, dim, span, wraps) if stays else 0

- name: _scatter_add
  self: grad
  values: _gather(grad, index, dim, span, wraps)

- name: _scatter_reduce
  let: both = _scatter_reduce_backward(grad, self, values, index, dim, span, wraps, reduce, include_self)
  self: both[0]
  values: both[1]

# Copies

- name: _copy
  self: grad

- name: cat
  tensors: _cat_backward(grad, tensors, dim)
