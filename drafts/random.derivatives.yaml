# Random numbers. A sample passes no gradient to its distribution's parameters.

- name: _spread_noise
  surrogate: true
  noise: non_differentiable
  mean: 0
  std: 0

- name: _falls_under
  noise: 0
  chance: 0
