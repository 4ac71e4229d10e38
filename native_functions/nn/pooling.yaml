# Neural networks: pooling. The backward pass finds the greatest elements again, which costs less
# than keeping their places.

- func: _max_pool(Tensor self, int[] size, int[] kernel, int[] stride, int[] padding,
    int[] dilation) -> Tensor
  variants: function
  dtypes: &dense floating, int64
  native:
    source: kernels/nn/max_pool.c
    shape: (*self._sizes[:2], *size)
    strided: true
    vmap: |
      pooled = _max_pool(self.flatten(0, 1), size, kernel, stride, padding, dilation)
      return pooled.view(*self.shape[:3], *size)
  dispatch:
    cuda: pyops.cuda._natives.pooling.max_pool
  test:
    samples: &pooled_rows
      - random(2, 3, 9), (4,), (3,), (2,), (0,), (1,)
      - random(80, 100, 9), (4,), (3,), (2,), (0,), (1,)
    reference: np.lib.stride_tricks.sliding_window_view(self, 3, -1)[:, :, ::2].max(-1)

- func: _max_pool_places(Tensor self, int[] size, int[] kernel, int[] stride, int[] padding,
    int[] dilation) -> Tensor
  variants: function
  dtypes: *dense
  result_dtype: int64
  native:
    source: kernels/nn/max_pool_places.c
    shape: (*self._sizes[:2], *size)
    strided: true
    vmap: |
      places = _max_pool_places(self.flatten(0, 1), size, kernel, stride, padding, dilation)
      return places.view(*self.shape[:3], *size)
  dispatch:
    cuda: pyops.cuda._natives.pooling.max_pool_places
  test:
    samples: *pooled_rows
    reference: |
      windows = np.lib.stride_tricks.sliding_window_view(self, 3, -1)[:, :, ::2]
      windows.argmax(-1) + 2 * np.arange(4)

# The same for channels that are innermost in memory. Rows and columns each have a count of windows,
# a count of taps, a step, a margin and a gap between taps.
- func: _window_maxima(Tensor self, int I, int J, int A, int B, int down, int across, int top,
    int left, int row_gap, int column_gap) -> Tensor
  variants: function
  dtypes: float32, float64
  shapes: self[H, W, C] -> result[I, J, C]
  # The loops run over a window's padding too, so larger ones go to the C kernel.
  checks: &small_window
    - require: max(A, B) <= 1024
      message: a window is at most 1024 elements a side
  indexed: |
    image = extend(self, -inf)
    result[i, j, c] = max(
        (image[i * down + a * row_gap - top, j * across + b * column_gap - left, c]
         for a in A for b in B), default=-inf)
  test:
    samples:
      - random(2, 5, 7, 3), 2, 3, 3, 3, 2, 2, 0, 0, 1, 1

# A window's gradient goes to its last NaN, or else to the first of its greatest elements.
- func: _window_maxima_backward(Tensor upstream, Tensor self, Tensor best, int A, int B, int down,
    int across, int top, int left, int row_gap, int column_gap) -> Tensor
  variants: function
  dtypes: float32, float64
  shapes: upstream[I, J, C], self[H, W, C], best[I, J, C] -> result[H * W, C]
  checks: *small_window
  indexed: |
    rank[i, j, c] = min((
        (y * W + x).to(int32) if self[y, x, c] == best[i, j, c] else
        (-1 - y * W - x).to(int32) if isnan(self[y, x, c]) else (H * W).to(int32)
        for a in A for b in B
        for y, x in ((i * down + a * row_gap - top, j * across + b * column_gap - left),)
        if 0 <= y < H and 0 <= x < W), default=(H * W).to(int32))
    place[i, j, c] = min(int(max(rank[i, j, c], -1 - rank[i, j, c])), H * W - 1)
    if H * W > 0:
        result[place[i, j, c], c] += upstream[i, j, c]
  test:
    samples:
      - random(2, 2, 3, 3), random(2, 5, 7, 3), random(2, 2, 3, 3), 3, 3, 2, 2, 0, 0, 1, 1

- func: max_pool1d(Tensor self, int|int[] kernel_size, int|int[]? stride=None, int|int[] padding=0,
    int|int[] dilation=1, bool ceil_mode=False, bool return_indices=False) -> Any
  module: nn.functional
  dtypes: &fit_int64 int8, int16, int32, int64, uint8, uint16, uint32, floating
  composite: |
    window = kernel_size, stride, padding, dilation, ceil_mode
    return _helpers.max_pool(self, 1, *window, return_indices)
  test:
    samples:
      - random(2, 2, 7), 3, 2
    reference: &greatest |
      axes = tuple(range(2, self.ndim))
      windows = np.lib.stride_tricks.sliding_window_view(self, [kernel_size] * len(axes), axes)
      windows[:, :, *[slice(None, None, stride)] * len(axes)].max(tuple(range(-len(axes), 0)))
  notes:
    - &pools >-
      `stride` defaults to `kernel_size`. With `ceil_mode`, a last window may overhang the end. The
      input may lack its batch.
  doc: |
    The greatest element of each window over the last dimension. `return_indices` adds
    the row-major place of each in its channel.

- func: max_pool2d(Tensor self, int|int[] kernel_size, int|int[]? stride=None, int|int[] padding=0,
    int|int[] dilation=1, bool ceil_mode=False, bool return_indices=False) -> Any
  module: nn.functional
  dtypes: *fit_int64
  composite: |
    window = kernel_size, stride, padding, dilation, ceil_mode
    return _helpers.max_pool(self, 2, *window, return_indices)
  test:
    samples:
      - random(2, 2, 7, 4), 3, 2
    reference: *greatest
  notes:
    - *pools
  doc: |
    The greatest element of each window over the last 2 dimensions. `return_indices` adds
    the row-major place of each in its channel.

- func: max_pool3d(Tensor self, int|int[] kernel_size, int|int[]? stride=None, int|int[] padding=0,
    int|int[] dilation=1, bool ceil_mode=False, bool return_indices=False) -> Any
  module: nn.functional
  dtypes: *fit_int64
  composite: |
    window = kernel_size, stride, padding, dilation, ceil_mode
    return _helpers.max_pool(self, 3, *window, return_indices)
  test:
    samples:
      - random(2, 2, 7, 4, 3), 3, 2
    reference: *greatest
  notes:
    - *pools
  doc: |
    The greatest element of each window over the last 3 dimensions. `return_indices` adds
    the row-major place of each in its channel.

# resampling_taps.h has the modes.
- func: _resample(Tensor self, int dim, int size, str mode, int[] window, float step, bool corners,
    bool transposed) -> Tensor
  variants: function
  dtypes: float32, float64, int64
  native:
    source: kernels/nn/resample.c
    shape: geometry.replaced(self._sizes, dim, size)
    vmap: return _resample(self, dim + 1, size, mode, window, step, corners, transposed)
  dispatch:
    cuda: pyops.cuda._natives.pooling.resample
  test:
    samples:
      - random(2, 6, 11), 1, 3, "sum", (2, 2, 0), 0.0, False, False
      - random(3, 6), 1, 3, "sum", (2, 2, 0), 0.0, False, False
      - random(2, 3, 11), 1, 6, "sum", (2, 2, 0), 0.0, False, True
      - random(1100, 6, 11), 1, 3, "sum", (2, 2, 0), 0.0, False, False
      - random(2, 3), 1, 6, "sum", (2, 2, 0), 0.0, False, True
    reference: self.repeat(2, 1) if transposed else self[:, ::2] + self[:, 1::2]

- func: avg_pool1d(Tensor self, int|int[] kernel_size, int|int[]? stride=None, int|int[] padding=0,
    bool ceil_mode=False, bool count_include_pad=True) -> Tensor
  module: nn.functional
  dtypes: *dense
  composite: |
    window = kernel_size, stride, padding, ceil_mode
    return _helpers.avg_pool(self, 1, *window, count_include_pad, None)
  test:
    samples:
      - random(2, 2, 7), 3, 2
    reference: &average |
      axes = tuple(range(2, self.ndim))
      windows = np.lib.stride_tricks.sliding_window_view(self, [kernel_size] * len(axes), axes)
      means = windows[:, :, *[slice(None, None, stride)] * len(axes)].mean(tuple(range(-len(axes), 0)))
      np.trunc(means) if self.dtype.kind == "i" else means
  notes: [*pools]
  doc: The mean of each window over the last dimension. Integers are rounded towards zero.

- func: avg_pool2d(Tensor self, int|int[] kernel_size, int|int[]? stride=None, int|int[] padding=0,
    bool ceil_mode=False, bool count_include_pad=True, int? divisor_override=None) -> Tensor
  module: nn.functional
  variants: function, out
  dtypes: *dense
  composite: |
    window = kernel_size, stride, padding, ceil_mode
    return _helpers.avg_pool(self, 2, *window, count_include_pad, divisor_override)
  test:
    samples:
      - random(2, 2, 7, 4), 3, 2
    reference: *average
  notes: [*pools]
  doc: The mean of each window over the last 2 dimensions. Integers are rounded towards zero.

- func: avg_pool3d(Tensor self, int|int[] kernel_size, int|int[]? stride=None, int|int[] padding=0,
    bool ceil_mode=False, bool count_include_pad=True, int? divisor_override=None) -> Tensor
  module: nn.functional
  variants: function, out
  dtypes: *dense
  composite: |
    window = kernel_size, stride, padding, ceil_mode
    return _helpers.avg_pool(self, 3, *window, count_include_pad, divisor_override)
  test:
    samples:
      - random(2, 2, 7, 4, 3), 3, 2
    reference: *average
  notes: [*pools]
  doc: The mean of each window over the last 3 dimensions. Integers are rounded towards zero.

- func: adaptive_avg_pool1d(Tensor self, int|int?[] output_size) -> Tensor
  module: nn.functional
  dtypes: floating
  composite: return _helpers.adaptive_avg_pool(self, 1, output_size)
  test:
    samples:
      - random(2, 2, 7), (3,)
      - random(2, 2, 7), (1,)
    reference: &areas |
      area = lambda n, m: [[i * n // m <= j < -(-(i + 1) * n // m) for j in range(n)] for i in range(m)]
      mean = lambda x, inside: np.tensordot(x, inside / inside.sum(1, keepdims=True), (2, 1))
      result = self
      for size in output_size:
          result = mean(result, np.array(area(result.shape[2], size)))
      result
  doc: |
    The means of `output_size` windows that cover the last dimension evenly. `None` keeps a size.

- func: adaptive_avg_pool2d(Tensor self, int|int?[] output_size) -> Tensor
  module: nn.functional
  dtypes: floating
  composite: return _helpers.adaptive_avg_pool(self, 2, output_size)
  test:
    samples:
      - random(2, 2, 7, 4), (3, 5)
      - random(2, 2, 7, 4), (1, 1)
    reference: *areas
  doc: |
    The means of `output_size` windows that cover the last 2 dimensions evenly. `None` keeps a size.

- func: adaptive_avg_pool3d(Tensor self, int|int?[] output_size) -> Tensor
  module: nn.functional
  dtypes: floating
  composite: return _helpers.adaptive_avg_pool(self, 3, output_size)
  test:
    samples:
      - random(2, 2, 7, 4, 3), (3, 5, 2)
      - random(2, 2, 7, 4, 3), (1, 1, 1)
    reference: *areas
  doc: |
    The means of `output_size` windows that cover the last 3 dimensions evenly. `None` keeps a size.
