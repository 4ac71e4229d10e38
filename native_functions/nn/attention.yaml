# Neural networks: attention

- func: _attention(Tensor query, Tensor key, Tensor value, Tensor? mask, bool is_causal,
    float scale) -> Tensor
  variants: function
  dtypes: float32, float64
  native:
    source: kernels/nn/attention.c
    core: (l,e),(s,e),(s,v),(l,s)->(l,v)
    strided: true
    threads: true
  dispatch:
    cuda: pyops.cuda._natives.attention.attention
  test:
    samples:
      - random(2, 3, 4), random(2, 5, 4), random(5, 2), None, False, 0.5
      - random(4, 3), random(4, 3), random(4, 2), random(4, 4), True, 0.25
      - random(260, 3), random(260, 3), random(260, 2), random(260, 260), True, 0.25
    reference: |
      scores = query @ key.mT * scale + (0 if mask is None else mask)
      hidden = np.triu(np.full(scores.shape[-2:], -inf), 1) if is_causal else 0
      scipy.special.softmax(scores + hidden, -1) @ value

- func: _attention_backward(Tensor upstream, Tensor query, Tensor key, Tensor value, Tensor? mask,
    bool is_causal, float scale) -> (Tensor of_query, Tensor of_key, Tensor of_value)
  variants: function
  dtypes: float32, float64
  native:
    source: kernels/nn/attention_backward.c
    core: (l,v),(l,e),(s,e),(s,v),(l,s)->(l,e),(s,e),(s,v)
    strided: true
    threads: true
  dispatch:
    cuda: pyops.cuda._natives.attention.attention_backward
  test:
    samples:
      - random(3, 2), random(3, 4), random(5, 4), random(5, 2), random(3, 5), False, 0.5
      - random(4000, 2), random(4000, 3), random(17, 3), random(17, 2), random(4000, 17), False, 0.5
    reference: |
      weights = scipy.special.softmax(query @ key.T * scale + mask, -1)
      pulls = upstream @ value.T * scale
      slopes = np.einsum("lj,lk,ljk->lj", weights, weights, pulls[..., None] - pulls[:, None])
      slopes @ key, slopes.T @ query, weights.T @ upstream

# A row that is wholly masked gives zeros.
- func: _masked_softmax(Tensor self) -> Tensor
  variants: function
  rowwise: |
    top = amax(self)
    weight = exp(self - top)
    0 if top == -inf else weight * (1 / sum(weight))

# Padding may hold anything, but a NaN or an infinity in it would spoil the weights' gradients.
- func: _finite_padding(Tensor self, Tensor is_padding) -> Tensor
  variants: function
  dtypes: floating
  arg_dtypes:
    is_padding: bool
  pointwise: 0 if is_padding and not isfinite(self) else self

- func: _attention_weights(Tensor query, Tensor key, Tensor? mask, int? causal_from,
    float scale) -> Tensor
  dtypes: floating
  composite: pyops._composites.nn.attention.weights
  test:
    samples:
      - random(3, 4), random(5, 4), random(3, 5), 1, 0.5

# Query i sees the keys up to i + reach. The mask has a row for each query, or one for all.
- func: _dropped_attention(Tensor query, Tensor key, Tensor value, Tensor mask, int reach,
    float scale, float p) -> Tensor
  variants: function
  dtypes: float32, float64
  shapes: query[I, D], key[J, D], value[J, E], mask[M, J] -> result[I, E]
  indexed: |
    bias = extend(mask, "replicate")
    score[i, j] = scale * sum(query[i, d] * key[j, d] for d in D)
    score[i, j] = score[i, j] + bias[i, j] if bias[i, j] != -inf else -inf
    total[i] = logsumexp(score[i, j] for j in J if j <= i + reach)
    weight[i, j] = (
        exp(score[i, j] - total[i]) * (1 / (1 - p))
        if score[i, j] != -inf and rand(dtype=float64) >= p else 0)
    result[i, e] = sum(weight[i, j] * value[j, e] for j in J if j <= i + reach)
  test:
    domain:
      p: "[0, 0.75]"

- func: scaled_dot_product_attention(Tensor query, Tensor key, Tensor value, Tensor? attn_mask=None,
    float dropout_p=0.0, bool is_causal=False, *, float? scale=None,
    bool enable_gqa=False) -> Tensor
  module: nn.functional
  dtypes: floating
  arg_dtypes:
    attn_mask: bool, floating
  composite: pyops._composites.nn.attention.attend
  test:
    samples:
      - random(2, 3, 4), random(2, 5, 4), random(2, 5, 2)
      - random(4, 3), random(4, 3), random(4, 2), is_causal=True
    reference: |
      scores = query @ key.mT / math.sqrt(key.shape[-1])
      hidden = np.triu(np.full(scores.shape[-2:], -inf), 1) if is_causal else 0
      scipy.special.softmax(scores + hidden, -1) @ value
  doc: |
    Computes `softmax(query @ key.mT * scale + attn_mask) @ value`, without holding all the scores.

    `scale` defaults to one over the root of the last size. A bool mask is true where a key counts,
    and with `is_causal` query `i` sees only the keys up to `i`. A query that sees no key gives zeros.
    With `enable_gqa`, each head of `key` and `value` serves several of `query`.
