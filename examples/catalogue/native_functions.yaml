# Elements and rows

- func: rms_norm(Tensor self, Tensor weight, float eps=1e-6) -> Tensor
  rowwise: self * rsqrt(mean(self * self) + eps) * weight
  doc: Scales each row to a root mean square of one, and then by `weight`.

- func: swiglu(Tensor self, Tensor gate) -> Tensor
  pointwise: self * silu(gate)
  doc: Scales `input` by the SiLU of `gate`.

- func: cross_entropy(Tensor self, Tensor target, float smoothing=0.1, float z_loss=1e-4,
    float cap=30.0) -> Tensor
  arg_dtypes:
    target: integral
  per_row: target
  rowwise: |
    assert 0 <= target < count, "a target is not one of the classes"
    logit = cap * tanh(self / cap)
    total = logsumexp(logit)
    wanted = (1 - smoothing) * sum(logit if index == target else 0) + smoothing * mean(logit)
    total - wanted + z_loss * total * total
  test:
    domain:
      target: range(count)
  doc: |
    The loss of each row of logits, with label smoothing.

    The logits are first squashed into `(-cap, cap)`. `z_loss` penalises the square of their
    `logsumexp`.

# Indices and reductions

- func: rope(Tensor self, Tensor cosine, Tensor sine) -> Tensor
  shapes: self[T, 2 * H], cosine[T, H], sine[T, H] -> result[T, 2 * H]
  indexed: |
    result[t, d] = self[t, d] * cosine[t, d % H] + sine[t, d % H] * (
        -self[t, d + H] if d < H else self[t, d - H])
  doc: The rotary embedding. It rotates the channels `d` and `d + H` of each position together.

- func: linear_cross_entropy(Tensor self, Tensor weight, Tensor target) -> Tensor
  arg_dtypes:
    target: integral
  shapes: self[N, D], weight[V, D], target[N] -> result[N]
  indexed: |
    logit[n, v] = sum(self[n, d] * weight[v, d] for d in D)
    result[n] = logsumexp(logit[n, v] for v in V) - logit[n, target[n]]
  doc: The cross entropy of each row of `input @ weight.T`.

- func: causal_attention(Tensor q, Tensor k, Tensor v) -> Tensor
  shapes: q[I, D], k[J, D], v[J, E] -> result[I, E]
  indexed: |
    score[i, j] = sum(q[i, d] * k[j, d] for d in D) / sqrt(D)
    total[i] = logsumexp(score[i, j] for j in J if j <= i)
    result[i, e] = sum(exp(score[i, j] - total[i]) * v[j, e] for j in J if j <= i)
  doc: Attention in which no query sees a later key.

- func: capped_attention(Tensor q, Tensor k, Tensor v, Tensor slope, float cap) -> Tensor
  shapes: q[I, D], k[J, D], v[J, E] -> result[I, E]
  indexed: |
    raw[i, j] = sum(q[i, d] * k[j, d] for d in D) / sqrt(D)
    score[i, j] = cap * tanh(raw[i, j] / cap) - slope * (i - j)
    total[i] = logsumexp(score[i, j] for j in J if j <= i)
    result[i, e] = sum(exp(score[i, j] - total[i]) * v[j, e] for j in J if j <= i)
  doc: |
    Causal attention whose scores are squashed into `(-cap, cap)`, and fall with distance.

    `slope` has no trailing axes, so with a shape of `(heads,)` each head has its own.

- func: window_attention(Tensor q, Tensor k, Tensor v, int window) -> Tensor
  checks:
    - require: window > 0
      message: window must be positive, got {window}
  shapes: q[T, D], k[T, D], v[T, E] -> result[T, E]
  indexed: |
    score[i, j] = sum(q[i, d] * k[j, d] for d in D) / sqrt(D)
    total[i] = logsumexp(score[i, j] for j in T if i - window < j <= i)
    result[i, e] = sum(exp(score[i, j] - total[i]) * v[j, e] for j in T if i - window < j <= i)
  doc: Attention in which a query sees the last `window` keys, its own included.

- func: gaussian_sum(Tensor x, Tensor y, Tensor weight, float sigma) -> Tensor
  shapes: x[I, D], y[J, D], weight[J, E] -> result[I, E]
  indexed: |
    far[i, j] = sum((x[i, d] - y[j, d]) ** 2 for d in D)
    result[i, e] = sum(exp(-far[i, j] / (2 * sigma**2)) * weight[j, e] for j in J)
  doc: At each point of `x`, the weighted sum of Gaussians that are centred on the points of `y`.

- func: chamfer_distance(Tensor x, Tensor y) -> Tensor
  shapes: x[I, D], y[J, D] -> result
  indexed: |
    far[i, j] = sum((x[i, d] - y[j, d]) ** 2 for d in D)
    to_y[i] = min(far[i, j] for j in J)
    to_x[j] = min(far[i, j] for i in I)
    result = mean(to_y[i] for i in I) + mean(to_x[j] for j in J)
  doc: The mean squared distance to the nearest point of the other cloud, summed over both clouds.

- func: project_gaussians(Tensor centre, Tensor quaternion, Tensor scale, Tensor camera,
    float focal) -> (Tensor pixel, Tensor covariance, Tensor depth)
  shapes: centre[3], quaternion[4], scale[3], camera[3, 4] -> pixel[2], covariance[2, 2], depth
  indexed: |
    w = quaternion[0]
    length = sum(quaternion[a] ** 2 for a in 4)
    rotation, jacobian = zeros(3, 3), zeros(2, 3)
    rotation[a, b] = 2 / length * (quaternion[a + 1] * quaternion[b + 1] + (
        w * w - length / 2 if a == b else
        w * quaternion[4 - a - b] * (1 if (a - b) % 3 == 1 else -1)))
    seen[a] = sum(camera[a, b] * centre[b] for b in 3) + camera[a, 3]
    depth = seen[2]
    pixel[a] = focal * seen[a] / depth
    jacobian[a, b] = (focal * camera[a, b] - pixel[a] * camera[2, b]) / depth
    axes[a, c] = sum(jacobian[a, b] * rotation[b, c] for b in 3) * scale[c]
    covariance[a, b] = sum(axes[a, c] * axes[b, c] for c in 3)
  doc: |
    The image of a 3-D Gaussian in a pinhole camera, to first order.

    `quaternion` is `(w, x, y, z)`, of any length. `camera` maps the world to the camera's frame.

- func: spherical_harmonics(Tensor direction, Tensor coefficient) -> Tensor
  shapes: direction[3], coefficient[9, C] -> result[C]
  indexed: |
    unit[a] = direction[a] * rsqrt(sum(direction[b] ** 2 for b in 3))
    x, y, z = unit[0], unit[1], unit[2]
    result[c] = (
        coefficient[0, c]
        + sqrt(3) * (y * coefficient[1, c] + z * coefficient[2, c] + x * coefficient[3, c])
        + sqrt(15) * (x * y * coefficient[4, c] + y * z * coefficient[5, c]
                      + x * z * coefficient[7, c] + (x * x - y * y) / 2 * coefficient[8, c])
        + sqrt(5) * (3 * z * z - 1) / 2 * coefficient[6, c]
    ) / sqrt(4 * pi)
  doc: A colour that depends on the direction, as a series of real harmonics up to degree 2.

# Boundaries

- func: causal_conv1d(Tensor self, Tensor weight, Tensor bias) -> Tensor
  shapes: self[C, T], weight[C, K], bias[C] -> result[C, T]
  indexed: |
    past = extend(self, 0)
    result[c, t] = silu(bias[c] + sum(weight[c, k] * past[c, t + k - (K - 1)] for k in K))
  doc: Filters each channel's last `K` steps, and applies SiLU.

- func: laplacian(Tensor self, str mode="reflect") -> Tensor
  shapes: self[H, W] -> result[H, W]
  indexed: |
    u = extend(self, mode)
    result[i, j] = u[i - 1, j] + u[i + 1, j] + u[i, j - 1] + u[i, j + 1] - 4 * u[i, j]
  doc: The five-point Laplacian. `mode` is `"reflect"`, `"replicate"` or `"circular"`.

- func: correlation(Tensor first, Tensor second, int radius) -> Tensor
  shapes: first[C, H, W], second[C, H, W] -> result[2 * radius + 1, 2 * radius + 1, H, W]
  indexed: |
    moved = extend(second, 0)
    result[a, b, i, j] = sum(
        first[c, i, j] * moved[c, i + a - radius, j + b - radius] for c in C)
  doc: The cost volume of optical flow, which compares two images at every shift up to `radius`.

- func: upfirdn2d(Tensor self, Tensor kernel, int up=1, int down=1, int padding=0) -> Tensor
  checks:
    - require: up > 0 and down > 0
      message: up and down must be positive, got {up} and {down}
  shapes: self[H, W], kernel[A, B] ->
    result[(H * up + 2 * padding - A) // down + 1, (W * up + 2 * padding - B) // down + 1]
  indexed: |
    image = extend(self, 0)
    result[i, j] = sum(
        kernel[A - 1 - a, B - 1 - b]
        * image[(i * down + a - padding) // up, (j * down + b - padding) // up]
        for a in A if (i * down + a - padding) % up == 0
        for b in B if (j * down + b - padding) % up == 0)
  doc: Puts `up - 1` zeros after each pixel, pads, convolves, and keeps every `down`th pixel.

- func: gaussian_filter(Tensor self, float sigma, int radius, str mode="reflect") -> Tensor
  checks:
    - require: sigma > 0 and radius >= 0
      message: sigma must be positive and radius not negative, got {sigma} and {radius}
  shapes: self[H, W] -> result[H, W]
  indexed: |
    taps = 2 * radius + 1
    bell, across = zeros(taps), zeros(H, W)
    bell[k] = exp(-((k - radius) / sigma) ** 2 / 2)
    weight[k] = bell[k] / sum(bell[n] for n in taps)
    image = extend(self, mode)
    across[i, j] = sum(weight[k] * image[i, j + k - radius] for k in taps)
    blurred = extend(across, mode)
    result[i, j] = sum(weight[k] * blurred[i + k - radius, j] for k in taps)
  doc: Blurs the rows and then the columns, with a Gaussian that is cut off after `radius`.

- func: maximum_filter(Tensor self, int radius) -> Tensor
  checks:
    - require: radius >= 0
      message: radius must not be negative, got {radius}
  shapes: self[H, W] -> result[H, W]
  indexed: |
    image = extend(self, -inf)
    result[i, j] = max(
        image[i + a, j + b]
        for a in range(-radius, radius + 1) for b in range(-radius, radius + 1))
  doc: The largest element of the square around each pixel.

- func: moving_mean(Tensor self, int window) -> Tensor
  checks:
    - require: window > 0
      message: window must be positive, got {window}
  shapes: self[T] -> result[T]
  indexed: result[t] = mean(self[t - k] for k in window if k <= t)
  doc: The mean of the last `window` elements, or of all so far where there are fewer.

- func: moving_var(Tensor self, int window) -> Tensor
  checks:
    - require: window > 0
      message: window must be positive, got {window}
  shapes: self[T] -> result[T]
  indexed: |
    centre = zeros(T)
    centre[t] = mean(self[t - k] for k in window if k <= t)
    result[t] = mean((self[t - k] - centre[t]) ** 2 for k in window if k <= t)
  doc: The variance of the windows of `moving_mean`, without Bessel's correction.

# Gathers and scatters

- func: int4_linear(Tensor self, Tensor packed, Tensor scale, int group) -> Tensor
  arg_dtypes:
    packed: uint8
  checks:
    - require: group > 0
      message: group must be positive, got {group}
  shapes: self[N, 2 * K], packed[M, K], scale[M, (2 * K + group - 1) // group] -> result[N, M]
  indexed: |
    weight = zeros(M, 2 * K)
    weight[m, k] = ((int(packed[m, k // 2]) >> 4 * (k % 2) & 15) - 8) * scale[m, k // group]
    result[n, m] = sum(self[n, k] * weight[m, k] for k in 2 * K)
  doc: |
    `input @ weight.T`, for weights of four bits.

    A byte holds two, the first in its low half, each with 8 added. Every `group` of them along a
    row shares a scale.

- func: bilinear_sample(Tensor self, Tensor points) -> Tensor
  shapes: self[C, H, W], points[P, 2] -> result[C, P]
  indexed: |
    image = extend(self, 0)
    for p in P:
        x, y = points[p, 0], points[p, 1]
        j, i = int(floor(x)), int(floor(y))
        top[c] = lerp(image[c, i, j], image[c, i, j + 1], x - j)
        low[c] = lerp(image[c, i + 1, j], image[c, i + 1, j + 1], x - j)
        result[c, p] = lerp(top[c], low[c], y - i)
  doc: Interpolates an image at points `(x, y)`, in pixels. It is zero outside.

- func: deform_conv2d(Tensor self, Tensor offset, Tensor weight) -> Tensor
  shapes: self[C, H, W], offset[A, B, 2, H, W], weight[O, C, A, B] -> result[O, H, W]
  indexed: |
    image = extend(self, 0)
    patch = zeros(C, A, B, H, W)
    for a in A:
        for b in B:
            for i in H:
                for j in W:
                    y = i + a - A // 2 + offset[a, b, 0, i, j]
                    x = j + b - B // 2 + offset[a, b, 1, i, j]
                    u, v = int(floor(y)), int(floor(x))
                    top[c] = lerp(image[c, u, v], image[c, u, v + 1], x - v)
                    low[c] = lerp(image[c, u + 1, v], image[c, u + 1, v + 1], x - v)
                    patch[c, a, b, i, j] = lerp(top[c], low[c], y - u)
    result[o, h, w] = sum(
        weight[o, c, a, b] * patch[c, a, b, h, w] for c in C for a in A for b in B)
  doc: A convolution that keeps the image's size, and moves each tap by its `offset`, `(dy, dx)`.

- func: deform_attention(Tensor value, Tensor level, Tensor points, Tensor weight) -> Tensor
  arg_dtypes:
    level: integral
  shapes: value[S, D], level[L, 3], points[Q, L, P, 2], weight[Q, L, P] -> result[Q, D]
  indexed: |
    for q in Q:
        for l in L:
            start, height, width = level[l, 0], level[l, 1], level[l, 2]
            for p in P:
                x, y = points[q, l, p, 0] * width - 0.5, points[q, l, p, 1] * height - 0.5
                j, i = int(floor(x)), int(floor(y))
                result[q, d] += weight[q, l, p] * sum(
                    (y - i if a else i + 1 - y) * (x - j if b else j + 1 - x)
                    * value[start + (i + a) * width + j + b, d]
                    for a in 2 for b in 2 if 0 <= i + a < height and 0 <= j + b < width)
  doc: |
    For each query, a weighted sum of bilinear samples from images of several sizes.

    `value` holds the images' pixels in turn, and a row of `level` is an image's first pixel, height
    and width. A point is `(x, y)`, with the image from 0 to 1. Heads are a leading axis.

- func: scatter_sum(Tensor self, Tensor group, int groups) -> Tensor
  arg_dtypes:
    group: integral
  shapes: self[E, F], group[E] -> result[groups, F]
  indexed: result[group[e], f] += self[e, f]
  doc: The sum of the rows of each group.

- func: scatter_mean(Tensor self, Tensor group, int groups) -> Tensor
  arg_dtypes:
    group: integral
  shapes: self[E, F], group[E] -> result[groups, F]
  indexed: |
    total, hits = zeros(groups, F), zeros(groups, dtype=int64)
    total[group[e], f] += self[e, f]
    hits[group[e]] += 1
    result[s, f] = total[s, f] / max(hits[s], 1)
  doc: The mean of the rows of each group, or zero if it has none.

- func: scatter_max(Tensor self, Tensor group, int groups) -> Tensor
  arg_dtypes:
    group: integral
  shapes: self[E, F], group[E] -> result[groups, F]
  indexed: |
    result[s, f] = -inf
    for e in E:
        result[group[e], f] = max(result[group[e], f], self[e, f])
  doc: The maximum of the rows of each group, or `-inf` if it has none.

- func: scatter_softmax(Tensor self, Tensor group, int groups) -> Tensor
  arg_dtypes:
    group: integral
  shapes: self[E, F], group[E] -> result[E, F]
  indexed: |
    top, total = full((groups, F), -inf), zeros(groups, F)
    for n in E:
        top[group[n], f] = max(top[group[n], f], detach(self[n, f]))
    share[e, f] = exp(self[e, f] - top[group[e], f])
    total[group[e], f] += share[e, f]
    result[e, f] = share[e, f] / total[group[e], f]
  doc: The softmax over the rows of each group, as in attention over a graph's edges.

- func: hash_encoding(Tensor points, Tensor table, int[] resolutions) -> Tensor
  shapes: points[P, 3], table[len(resolutions), T, F] -> result[P, len(resolutions), F]
  indexed: |
    for p in P:
        for l in len(resolutions):
            cells = resolutions[l]
            x, y, z = points[p, 0] * cells, points[p, 1] * cells, points[p, 2] * cells
            i, j, k = int(floor(x)), int(floor(y)), int(floor(z))
            result[p, l, f] = sum(
                (x - i if a else i + 1 - x) * (y - j if b else j + 1 - y)
                * (z - k if c else k + 1 - z)
                * table[l, ((i + a) ^ (j + b) * 2654435761 ^ (k + c) * 805459861) % T, f]
                for a in 2 for b in 2 for c in 2)
  doc: Interpolates features at 3-D points, from grids whose corners are hashed into `table`.

- func: clebsch_gordan(Tensor x, Tensor y, Tensor path, Tensor coefficient, int components)
    -> Tensor
  arg_dtypes:
    path: integral
  shapes: x[I, U], y[J], path[P, 3], coefficient[P] -> result[components, U]
  indexed: result[path[p, 2], u] += coefficient[p] * x[path[p, 0], u] * y[path[p, 1]]
  doc: |
    The tensor product of an equivariant network, for `U` channels of `x`.

    Each coefficient that is not zero has a row of `path`: its component of `x`, of `y`, and of the
    result.

# Ranges read from tensors

- func: paged_attention(Tensor q, Tensor keys, Tensor values, Tensor pages, Tensor length)
    -> Tensor
  arg_dtypes:
    pages: integral
    length: integral
  shapes: q[B, H, D], keys[P, H, S, D], values[P, H, S, E], pages[B, M], length[B]
    -> result[B, H, E]
  indexed: |
    score = zeros(B, H, M * S)
    score[b, h, t] = sum(
        q[b, h, d] * keys[pages[b, t // S], h, t % S, d] for d in D
    ) / sqrt(D) if t < length[b] else 0
    total[b, h] = logsumexp(score[b, h, t] for t in length[b])
    result[b, h, e] = sum(
        exp(score[b, h, t] - total[b, h]) * values[pages[b, t // S], h, t % S, e]
        for t in length[b])
  doc: |
    Attention of one query a sequence, over a cache in pages of `S` positions.

    Sequence `b` has `length[b]` positions, in the pages `pages[b]`. Entries past its end are not
    read.

- func: expert_linear(Tensor self, Tensor weight, Tensor start) -> Tensor
  arg_dtypes:
    start: integral
  shapes: self[N, D], weight[X, D, E], start[X + 1] -> result[N, E]
  indexed: |
    for x in X:
        for n in range(start[x], start[x + 1]):
            result[n, e] += sum(self[n, d] * weight[x, d, e] for d in D)
  doc: Multiplies the rows from `start[x]` up to `start[x + 1]` by the matrix of expert `x`.

- func: roi_align(Tensor self, Tensor boxes, int bins) -> Tensor
  checks:
    - require: bins > 0
      message: bins must be positive, got {bins}
  shapes: self[C, H, W], boxes[R, 4] -> result[R, C, bins, bins]
  indexed: |
    image = extend(self, "replicate")
    for r in R:
        width, height = (boxes[r, 2] - boxes[r, 0]) / bins, (boxes[r, 3] - boxes[r, 1]) / bins
        across, down = max(int(ceil(width)), 1), max(int(ceil(height)), 1)
        for i in bins:
            for j in bins:
                for a in down:
                    for b in across:
                        y = boxes[r, 1] + (i + (a + 0.5) / down) * height - 0.5
                        x = boxes[r, 0] + (j + (b + 0.5) / across) * width - 0.5
                        u, v = int(floor(y)), int(floor(x))
                        top[c] = lerp(image[c, u, v], image[c, u, v + 1], x - v)
                        low[c] = lerp(image[c, u + 1, v], image[c, u + 1, v + 1], x - v)
                        result[r, c, i, j] += lerp(top[c], low[c], y - u) / (down * across)
  test:
    domain:
      boxes: (0, 6)  # the time grows with a box's area
  doc: |
    Averages each box `(left, top, right, bottom)` over `bins` x `bins` cells.

    A cell has about one bilinear sample for each pixel that it covers. The image's edge is
    repeated outside it.

- func: segment_sum(Tensor self, Tensor start) -> Tensor
  arg_dtypes:
    start: integral
  shapes: self[E, F], start[S + 1] -> result[S, F]
  indexed: result[s, f] = sum(self[e, f] for e in range(start[s], start[s + 1]))
  doc: The sum of the rows from `start[s]` up to `start[s + 1]`.

- func: segment_max(Tensor self, Tensor start) -> Tensor
  arg_dtypes:
    start: integral
  shapes: self[E, F], start[S + 1] -> result[S, F]
  indexed: |
    result[s, f] = (
        max(self[e, f] for e in range(start[s], start[s + 1]))
        if start[s] < start[s + 1] else -inf)
  doc: The maximum of the rows from `start[s]` up to `start[s + 1]`, or `-inf` if there are none.

- func: sparse_matmul(Tensor value, Tensor column, Tensor start, Tensor dense) -> Tensor
  arg_dtypes:
    column: integral
    start: integral
  shapes: value[E], column[E], start[R + 1], dense[K, F] -> result[R, F]
  indexed: |
    result[r, f] = sum(value[e] * dense[column[e], f] for e in range(start[r], start[r + 1]))
  doc: Multiplies a matrix in compressed sparse row form by a dense one.

# Loops with state

- func: selective_scan(Tensor x, Tensor dt, Tensor a, Tensor b, Tensor c, Tensor skip)
    -> (Tensor y, Tensor state)
  shapes: x[T, D], dt[T, D], a[D, N], b[T, N], c[T, N], skip[D] -> y[T, D], state[D, N]
  indexed: |
    for t in T:
        step[d] = softplus(dt[t, d])
        state[d, n] = exp(step[d] * a[d, n]) * state[d, n] + step[d] * b[t, n] * x[t, d]
        y[t, d] = sum(state[d, n] * c[t, n] for n in N) + skip[d] * x[t, d]
  doc: Mamba's recurrence, and its last state. The length of a step is the softplus of `dt`.

- func: state_space_duality(Tensor x, Tensor dt, Tensor a, Tensor b, Tensor c, Tensor skip)
    -> (Tensor y, Tensor state)
  shapes: x[T, D], dt[T], b[T, N], c[T, N] -> y[T, D], state[N, D]
  indexed: |
    for t in T:
        step = softplus(dt[t])
        state[n, d] = exp(step * a) * state[n, d] + step * b[t, n] * x[t, d]
        y[t, d] = sum(c[t, n] * state[n, d] for n in N) + skip * x[t, d]
  doc: |
    One head of Mamba 2, as a recurrence, and its last state.

    Heads are a leading axis. Each has one number in `a` and one in `skip`.

- func: gated_delta(Tensor q, Tensor k, Tensor v, Tensor decay, Tensor beta) -> Tensor
  shapes: q[T, D], k[T, D], v[T, E], decay[T], beta[T] -> result[T, E]
  indexed: |
    state = zeros(D, E)
    for t in T:
        state[d, e] = exp(decay[t]) * state[d, e]
        error[e] = beta[t] * (v[t, e] - sum(k[t, d] * state[d, e] for d in D))
        state[d, e] += k[t, d] * error[e]
        result[t, e] = sum(q[t, d] * state[d, e] for d in D)
  doc: |
    Linear attention by the gated delta rule.

    Each step scales the memory by `exp(decay)`, and moves what it holds for the key towards the
    value, at the rate `beta`.

- func: farthest_points(Tensor self, int count) -> Tensor
  result_dtype: int64
  shapes: self[N, D] -> result[count]
  indexed: |
    near, last = full((N,), inf), 0
    for k in count:
        result[k] = last
        near[n] = min(near[n], sum((self[n, d] - self[last, d]) ** 2 for d in D))
        last = argmax(near[n] for n in N)
  doc: The indices of `count` points, from point 0 on, each the farthest from those before it.

- func: lfilter(Tensor self, Tensor b, Tensor a) -> Tensor
  shapes: self[T], b[M], a[N] -> result[T]
  indexed: |
    gain[m] = b[m] / a[0]
    feedback[n] = a[n] / a[0]
    for t in T:
        drive = sum(gain[m] * self[t - m] for m in M if m <= t)
        result[t] = drive - sum(feedback[n] * result[t - n] for n in range(1, N) if n <= t)
  doc: The recursive filter whose transfer function has the numerator `b` and the denominator `a`.

- func: soft_dtw(Tensor x, Tensor y, float gamma) -> Tensor
  shapes: x[N, D], y[M, D] -> result
  indexed: |
    cost = full((N + 1, M + 1), inf)
    cost[0, 0] = 0
    for i in N:
        for j in M:
            ways = cost[i, j], cost[i, j + 1], cost[i + 1, j]
            best = -gamma * logsumexp(-way / gamma for way in ways)
            cost[i + 1, j + 1] = best + sum((x[i, d] - y[j, d]) ** 2 for d in D)
    result = cost[N, M]
  doc: The cost of aligning two series by dynamic time warping, with a minimum softened by `gamma`.

- func: ray_weights(Tensor density, Tensor length, Tensor start) -> (Tensor weight, Tensor left)
  arg_dtypes:
    start: integral
  shapes: density[E], length[E], start[R + 1] -> weight[E], left[R]
  indexed: |
    for r in R:
        through = 1.0
        for e in range(start[r], start[r + 1]):
            alpha = -expm1(-density[e] * length[e])
            weight[e] += through * alpha
            through *= 1 - alpha
        left[r] = exp(-sum(density[k] * length[k] for k in range(start[r], start[r + 1])))
  doc: |
    The share of its ray's light that each sample of a volume stops, and the share that is left.

    Ray `r` has the samples from `start[r]` up to `start[r + 1]`, the nearest first.

- func: ctc_loss(Tensor self, Tensor target, Tensor frames, Tensor labels) -> Tensor
  arg_dtypes:
    target: integral
    frames: integral
    labels: integral
  shapes: self[T, C], target[S] -> result
  indexed: |
    assert 0 <= frames <= T and 0 <= labels <= S, "a length is out of range"
    symbol, score = zeros(2 * S + 1, dtype=int64), full((2 * S + 1,), -inf)
    symbol[s] = int(target[s // 2]) if s % 2 == 1 and s < 2 * labels else 0
    score[0] = 0
    for t in T:
        if t < frames:
            before = extend(score, -inf)
            score[s] = self[t, symbol[s]] + logsumexp(way for way in (
                score[s], before[s - 1],
                score[s - 2] if s >= 2 and symbol[s] != symbol[s - 2] else -inf))
    result = -logsumexp(score[2 * labels - k] for k in 2 if k <= 2 * labels)
  doc: |
    The loss of connectionist temporal classification, from log-probabilities. Class 0 is the blank.

    Only the first `frames` rows of `input` count, and the first `labels` entries of `target`.

# `while` and `break`

- func: composite_gaussians(Tensor pixel, Tensor centre, Tensor conic, Tensor opacity,
    Tensor colour) -> (Tensor image, Tensor left)
  shapes: pixel[P, 2], centre[G, 2], conic[G, 3], opacity[G], colour[G, C] -> image[P, C], left[P]
  indexed: |
    for p in P:
        through = 1.0
        for g in G:
            x, y = pixel[p, 0] - centre[g, 0], pixel[p, 1] - centre[g, 1]
            far = conic[g, 0] * x * x + 2 * conic[g, 1] * x * y + conic[g, 2] * y * y
            alpha = opacity[g] * exp(-far / 2)
            image[p, c] += through * alpha * colour[g, c]
            through *= 1 - alpha
            if through < 1e-4:
                break
        left[p] = through
  doc: |
    Blends 2-D Gaussians, the nearest first, until a pixel is opaque. Also gives the light left.

    A row of `conic` is `(xx, xy, yy)` of an inverse covariance. Tiles are a leading axis.

- func: lambert_w(Tensor self) -> Tensor
  max_steps: 16
  pointwise: |
    square = 2 + 2 * exp(1) * self
    w = log1p(self) if self > -0.25 else sqrt(square) - square / 3 - 1
    miss = inf
    while abs(miss) > 1e-6 * abs(w) * (w + 2) and w > -1:
        miss = w - self * exp(-w)
        w -= miss / (w + 1 - (w + 2) * miss / (2 * w + 2))
    w
  test:
    domain:
      self: (-0.36, inf)
  doc: The solution of `w * exp(w) == input` that is at least -1, by Halley's method.

# Random numbers

- func: dropout_add_norm(Tensor self, Tensor residual, Tensor weight, float p)
    -> (Tensor normed, Tensor summed)
  rowwise: |
    h = residual + (self / (1 - p) if rand() >= p else 0)
    h * rsqrt(mean(h * h) + 1e-6) * weight, h
  test:
    domain:
      p: (0, 1)
  doc: Drops each element with probability `p` and adds `residual`. Gives the RMS norm, and the sum.
