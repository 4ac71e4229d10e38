# Neural networks: linear layers

- func: _linear(Tensor self, Tensor weight, Tensor? bias) -> Tensor
  variants: function
  dtypes: floating, int64
  native:
    source: kernels/nn/linear.c
    shape: (*self._sizes[:-1], *weight._sizes[:1])
    strided: true
    vmap: |
      if len(self) and not weight.stride(0) and (bias is None or not bias.stride(0)):
          return _linear(self, weight[0], None if bias is None else bias[0])
      rows = self.unsqueeze(1).flatten(1, -2)
      product = _matmul(rows, weight.mT)
      product = product if bias is None else product + bias.unsqueeze(1)
      return product.view(*self.shape[:-1], weight.size(1))
  dispatch:
    cuda: pyops.cuda._natives.products.linear
  test: &linear_tests
    samples:
      - random(5, 3), random(4, 3), random(4)
      - random(2, 7, 20), random(3, 20), None
      - random(17), random(5, 17), random(5)
      - random(1700, 40), random(9, 40), random(9)
    reference: self @ weight.T + (0 if bias is None else bias)

- func: linear(Tensor self, Tensor weight, Tensor? bias=None) -> Tensor
  module: nn.functional
  variants: function, out
  dtypes: integral, floating, complex
  composite: pyops._composites.nn.linear.linear
  test: *linear_tests
  doc: Computes `input @ weight.T + bias`, in one kernel.

- func: bilinear(Tensor input1, Tensor input2, Tensor weight, Tensor? bias=None) -> Tensor
  module: nn.functional
  dtypes: integral, floating
  composite: pyops._composites.nn.linear.bilinear
  test:
    samples:
      - random(2, 3), random(2, 4), random(5, 3, 4), random(5)
      - random(3), random(2), random(2, 3, 2)
    reference: |
      np.einsum("...i,kij,...j->...k", input1, weight, input2) + (0 if bias is None else bias)
  doc: For each matrix `w` of `weight`, computes `input1 @ w @ input2`, and adds `bias`.
