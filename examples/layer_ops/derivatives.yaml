# The other operators' gradients are derived from their formulas.

- name: round_through
  surrogate: true
  self: grad

# Differentiating the equation is cheaper than differentiating the iterations that solved it.
- name: lambert_w
  self: grad * exp(-result) / (1 + result)

- name: sparsemax
  let: |
    support = result > 0
    shift = sum(grad if support else 0, -1, keepdim=True) / sum(support, -1, keepdim=True)
  self: grad - shift if support else 0
