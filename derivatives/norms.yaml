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
