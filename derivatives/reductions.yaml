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
