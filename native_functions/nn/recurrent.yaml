# Neural networks: recurrent layers. `given` is the projection of the input, for N sequences.

- func: _tanh_rnn(Tensor given, Tensor weight, Tensor hidden) -> Tensor
  variants: function
  dtypes: floating, complex
  shapes: given[T, N, H], weight[H, H], hidden[N, H] -> result[T, N, H]
  indexed: |
    h[n, k] = hidden[n, k]
    for t in T:
        h[n, k] = tanh(given[t, n, k] + sum(h[n, j] * weight[k, j] for j in H))
        result[t, n, k] = h[n, k]

- func: _relu_rnn(Tensor given, Tensor weight, Tensor hidden) -> Tensor
  variants: function
  shapes: given[T, N, H], weight[H, H], hidden[N, H] -> result[T, N, H]
  indexed: |
    h[n, k] = hidden[n, k]
    for t in T:
        h[n, k] = relu(given[t, n, k] + sum(h[n, j] * weight[k, j] for j in H))
        result[t, n, k] = h[n, k]

- func: _gru(Tensor given, Tensor weight, Tensor bias, Tensor hidden) -> Tensor
  variants: function
  shapes: given[T, N, 3 * H], weight[3 * H, H], bias[3 * H], hidden[N, H] -> result[T, N, H]
  indexed: |
    h[n, k] = hidden[n, k]
    for t in T:
        own[n, g] = bias[g] + sum(h[n, j] * weight[g, j] for j in H)
        new = zeros(N, H)
        new[n, k] = tanh(
            given[t, n, 2 * H + k] + sigmoid(given[t, n, k] + own[n, k]) * own[n, 2 * H + k])
        h[n, k] = new[n, k] + sigmoid(given[t, n, H + k] + own[n, H + k]) * (h[n, k] - new[n, k])
        result[t, n, k] = h[n, k]

- func: _lstm(Tensor given, Tensor weight, Tensor hidden, Tensor cell) -> (Tensor outputs, Tensor c)
  variants: function
  shapes: given[T, N, 4 * H], weight[4 * H, H], hidden[N, H], cell[N, H] -> outputs[T, N, H], c[N, H]
  indexed: |
    h[n, k] = hidden[n, k]
    c[n, k] = cell[n, k]
    for t in T:
        gate[n, g] = given[t, n, g] + sum(h[n, j] * weight[g, j] for j in H)
        c[n, k] = sigmoid(gate[n, H + k]) * c[n, k] + sigmoid(gate[n, k]) * tanh(gate[n, 2 * H + k])
        h[n, k] = sigmoid(gate[n, 3 * H + k]) * tanh(c[n, k])
        outputs[t, n, k] = h[n, k]

- func: _projected_lstm(Tensor given, Tensor weight, Tensor projection, Tensor hidden,
    Tensor cell) -> (Tensor outputs, Tensor c)
  variants: function
  shapes: >-
    given[T, N, 4 * H], weight[4 * H, P], projection[P, H], hidden[N, P], cell[N, H]
    -> outputs[T, N, P], c[N, H]
  indexed: |
    h[n, p] = hidden[n, p]
    c[n, k] = cell[n, k]
    for t in T:
        gate[n, g] = given[t, n, g] + sum(h[n, j] * weight[g, j] for j in P)
        c[n, k] = sigmoid(gate[n, H + k]) * c[n, k] + sigmoid(gate[n, k]) * tanh(gate[n, 2 * H + k])
        h[n, p] = sum(sigmoid(gate[n, 3 * H + k]) * tanh(c[n, k]) * projection[p, k] for k in H)
        outputs[t, n, p] = h[n, p]
