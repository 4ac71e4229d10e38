# Neural networks: embeddings

- func: _scale_gradient(Tensor self, Tensor factor) -> Tensor
  variants: function
  dtypes: floating, complex
  pointwise: self

- func: embedding(Tensor self, Tensor weight, int? padding_idx=None, float? max_norm=None,
    float norm_type=2.0, bool scale_grad_by_freq=False, bool sparse=False) -> Tensor
  module: nn.functional
  arg_dtypes:
    self: int32, int64
  composite: pyops._composites.nn.embedding.embedding
  test:
    domain: &three_rows
      self: range(3)
    samples:
      - random(2, 4), random(3, 5)
    reference: weight[self]
  doc: |
    The rows of `weight` that the input lists.

    Row `padding_idx` gets no gradient, and `scale_grad_by_freq` divides each row's by its uses. A
    listed row that is longer than `max_norm` is first shortened, in `weight` itself.

# Bag `b` has the entries of `rows` from `start[b]` up to `start[b + 1]`. An entry of -1 is padding.
- func: _sum_bags(Tensor table, Tensor rows, Tensor start, Tensor? factor) -> Tensor
  variants: function
  dtypes: float32, float64
  arg_dtypes: &bags
    rows: int64
    start: int64
  shapes: table[V, F], rows[E], start[B + 1], factor[E] -> result[B, F]
  indexed: |
    padded = extend(table, 0)
    result[b, f] = sum(
        padded[rows[e], f] if factor is None else padded[rows[e], f] * factor[e]
        for e in range(start[b], start[b + 1]))

# The first of equal elements gets the whole gradient, where `max` would share it.
- func: _max_bags(Tensor table, Tensor rows, Tensor start) -> Tensor
  variants: function
  dtypes: float32, float64
  arg_dtypes: *bags
  shapes: table[V, F], rows[E], start[B + 1] -> result[B, F]
  indexed: |
    for b in B:
        for f in F:
            top = max(
                (table[rows[e], f] for e in range(start[b], start[b + 1]) if rows[e] >= 0),
                default=0)
            first = min(
                (e if table[rows[e], f] == top or isnan(table[rows[e], f]) else E
                 for e in range(start[b], start[b + 1]) if rows[e] >= 0),
                default=E)
            result[b, f] = table[rows[first], f] if first < E else 0

- func: embedding_bag(Tensor self, Tensor weight, Tensor? offsets=None, float? max_norm=None,
    float norm_type=2.0, bool scale_grad_by_freq=False, str mode="mean", bool sparse=False,
    Tensor? per_sample_weights=None, bool include_last_offset=False,
    int? padding_idx=None) -> Tensor
  module: nn.functional
  dtypes: floating
  arg_dtypes:
    self: int32, int64
    offsets: int32, int64
  composite: pyops._composites.nn.embedding.embedding_bag
  test:
    domain: *three_rows
    samples:
      - random(2, 4), random(3, 5)
      - random(3, 2), random(3, 5), mode="max"
      - random(5), random(3, 2), [0, 2], mode="sum"
    reference: |
      bags = self if offsets is None else np.split(self, offsets[1:])
      np.stack([getattr(np, mode)(weight[bag], 0) for bag in bags])
  doc: |
    The `sum`, `mean` or `max` of the `embedding` of each bag. An empty bag gives zeros.

    A bag is a row of the input or, if that is a vector, starts at one of `offsets`. Entries that
    equal `padding_idx` are left out.

- func: one_hot(Tensor self, int num_classes=-1) -> Tensor
  module: nn.functional
  dtypes: int64
  composite: pyops._composites.nn.embedding.one_hot
  test:
    domain: *three_rows
    samples:
      - random(2, 4), 5
    reference: np.eye(num_classes, dtype=int)[self]
  doc: |
    Along a new last dimension, a one at each class and zeros elsewhere. By default the greatest
    class is the last.
