# Neural networks: distances

- func: cosine_similarity(Tensor x1, Tensor x2, int dim=1, float eps=1e-8) -> Tensor
  module: nn.functional
  dtypes: floating
  checks:
    - require: eps >= 0
      message: eps must not be negative, got {eps}
  composite: |
    dtype = pyops.result_type(x1, x2)
    x1, x2 = [normalize(x.to(dtype._real), 2.0, dim, eps) for x in broadcast_tensors(x1, x2)]
    return (x1 * x2).sum(dim).to(dtype)
  test:
    samples:
      - random(3, 5), random(3, 5)
      - random(2, 1, 4), random(3, 4), -1
    reference: |
      length = lambda x: np.maximum(np.linalg.norm(x, 2, dim), eps)
      (x1 * x2).sum(dim) / length(x1) / length(x2)
  doc: The cosine of the angle between vectors along `dim`. A length counts as at least `eps`.

- func: _above_diagonal(Tensor self) -> Tensor
  variants: function
  dtypes: float32, float64
  shapes: self[N, N] -> result[N * (N - 1) // 2]
  indexed: |
    for i in N:
        for j in range(i + 1, N):
            result[i * (2 * N - i - 3) // 2 + j - 1] += self[i, j]

- func: pdist(Tensor self, float p=2.0) -> Tensor
  module: nn.functional
  dtypes: float32, float64
  checks:
    - require: self.ndim == 2
      message: expected a matrix, not shape {self.shape}
  composite: return _above_diagonal(cdist(self, self, p))
  test:
    samples:
      - random(4, 3),
      - random(5, 2), 1.0
    reference: scipy.spatial.distance.pdist(self, "minkowski", p=p)
  doc: The `p`-norm distance between each row and each later one, as a vector.
