# The slope at the solution costs less than the gradient through every step towards it.
- name: lambert_w
  self: grad * exp(-result) / (result + 1)
