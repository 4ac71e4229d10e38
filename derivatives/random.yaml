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
