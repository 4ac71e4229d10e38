# Neural networks: resizing, padding and patches

- func: interpolate(Tensor self, int|int[]? size=None, float|float[]? scale_factor=None,
    str mode="nearest", bool? align_corners=None, bool? recompute_scale_factor=None,
    bool antialias=False) -> Tensor
  module: nn.functional
  dtypes: floating, uint8, int64
  composite: pyops._composites.nn.interpolation.interpolate
  test:
    samples:
      - random(1, 2, 3), 6
      - random(1, 2, 4, 3), (3, 5), mode="bilinear", align_corners=True
      - random(2, 1, 5), 7, mode="linear", align_corners=False
    reference: |
      zoom = [1, 1, *np.divide(size, self.shape[2:])]
      options = dict(order=int(mode != "nearest"), mode="nearest", grid_mode=not align_corners)
      scipy.ndimage.zoom(self, zoom, **options)
  doc: |
    Resizes the dimensions after the batch and the channels, to `size` or by `scale_factor`.

    `mode` is `nearest`, `nearest-exact`, `area`, `linear`, `bilinear`, `bicubic` or `trilinear`.
    With `align_corners`, the centres of the corner elements keep their places, instead of their
    outer edges. `antialias` widens the filter when the image shrinks.

# Reflects a place until it lies within `width` of `low`.
- func: _mirrored(Tensor self, float low, Tensor width) -> Tensor
  variants: function
  dtypes: float32, float64
  split_backward: false
  pointwise: |
    folded = fmod(abs(self - low), 2 * width)
    (folded if folded < width else 2 * width - folded) + low
  test:
    domain:
      self: (-9, 9)
      width: (1.5, 4)

# Turns a grid's coordinates into pixels. Like the grid, `sizes` starts with the innermost axis.
# -1 and 1 are the centres of the outermost pixels if `corners` is 1, and their outer edges if 0.
- func: _pixel_places(Tensor self, int[] sizes, str padding_mode, int corners) -> Tensor
  variants: function
  dtypes: float32, float64
  shapes: self[P, len(sizes)] -> result[len(sizes), P]
  indexed: |
    for r in len(sizes):
        low, width, last = (corners - 1) / 2, float(sizes[r] - corners), float(sizes[r] - 1)
        for p in P:
            place = (self[p, r] + 1) * (width / 2) + low
            if padding_mode == "reflection":
                place = _mirrored(place, low, width) if width else place * 0
            if padding_mode != "zeros":
                place = 0 if place <= 0 else last if place >= last else place
            result[r, p] = place
  test:
    domain:
      padding_mode: &padding_modes one_of("zeros", "border", "reflection")
      corners: one_of(0, 1)

# The samplers treat a NaN place as outside the image, so that no pixel gets its gradient.
- func: _sample_nearest(Tensor self, Tensor places) -> Tensor
  variants: function
  dtypes: float32, float64
  shapes: self[C, D, H, W], places[R, P] -> result[C, P]
  indexed: |
    volume, point = extend(self, 0), extend(places, 0)  # a place without z lies in the first plane
    for p in P:
        at = zeros(3, dtype=int64)
        at[r] = -1 if isnan(point[r, p]) else int(round(point[r, p]))
        result[c, p] = volume[c, at[2], at[1], at[0]]

- func: _sample_bilinear(Tensor self, Tensor places) -> Tensor
  variants: function
  dtypes: float32, float64
  shapes: self[C, H, W], places[2, P] -> result[C, P]
  indexed: |
    image = extend(self, 0)
    for p in P:
        x, y = places[0, p], places[1, p]
        j, i = -2 if isnan(x) else int(floor(x)), -2 if isnan(y) else int(floor(y))
        u, v = x - floor(x), y - floor(y)
        top[c] = image[c, i, j] * (1 - u) + image[c, i, j + 1] * u
        low[c] = image[c, i + 1, j] * (1 - u) + image[c, i + 1, j + 1] * u
        result[c, p] = top[c] * (1 - v) + low[c] * v

- func: _sample_trilinear(Tensor self, Tensor places) -> Tensor
  variants: function
  dtypes: float32, float64
  shapes: self[C, D, H, W], places[3, P] -> result[C, P]
  indexed: |
    volume = extend(self, 0)
    for p in P:
        start[r] = -2 if isnan(places[r, p]) else int(floor(places[r, p]))
        part[r] = places[r, p] - floor(places[r, p])
        result[c, p] = sum(
            (part[2] if k else 1 - part[2]) * (part[1] if i else 1 - part[1])
            * (part[0] if j else 1 - part[0]) * volume[c, start[2] + k, start[1] + i, start[0] + j]
            for k in 2 for i in 2 for j in 2)

# The four columns and four rows around each place. Each is brought inside the image on its own.
- func: _cubic_taps(Tensor places, int H, int W, str padding_mode, int corners) -> Tensor
  variants: function
  dtypes: float32, float64
  result_dtype: int64
  shapes: places[2, P] -> result[2, 4, P]
  indexed: |
    for r in 2:
        size = H if r else W
        for k in 4:
            for p in P:
                tap = floor(places[r, p]) + (k - 1)
                if padding_mode == "reflection":
                    tap = _mirrored(tap, (corners - 1) / 2, max(size - corners, 1))
                inside = int(tap) if padding_mode == "zeros" else clamp(int(tap), 0, size - 1)
                result[r, k, p] = -1 if isnan(tap) else inside
  test:
    domain:
      H: one_of(1, 4)
      W: one_of(2, 5)
      padding_mode: *padding_modes
      corners: one_of(0, 1)

- func: _sample_bicubic(Tensor self, Tensor places, Tensor taps) -> Tensor
  variants: function
  dtypes: float32, float64
  arg_dtypes:
    taps: int64
  shapes: self[C, H, W], places[2, P], taps[2, 4, P] -> result[C, P]
  indexed: |
    image = extend(self, 0)
    weight = zeros(2, 4, P)
    for r in 2:
        for q in P:
            t = places[r, q] - floor(places[r, q])
            s = 1 - t
            weight[r, k, q] = (
                -0.75 * t * s * s, (1.25 * t - 2.25) * t * t + 1,
                (1.25 * s - 2.25) * s * s + 1, -0.75 * s * t * t)[k]
    result[c, p] = sum(
        weight[1, a, p] * weight[0, b, p] * image[c, taps[1, a, p], taps[0, b, p]]
        for a in 4 for b in 4)

- func: grid_sample(Tensor self, Tensor grid, str mode="bilinear", str padding_mode="zeros",
    bool? align_corners=None) -> Tensor
  module: nn.functional
  dtypes: floating
  checks:
    - require: mode in ("bilinear", "nearest", "bicubic")
      message: mode must be 'bilinear', 'nearest' or 'bicubic', not {mode!r}
      error: ValueError
    - require: padding_mode in ("zeros", "border", "reflection")
      message: padding_mode must be 'zeros', 'border' or 'reflection', not {padding_mode!r}
      error: ValueError
  composite: pyops._composites.nn.grid_sampling.grid_sample
  test:
    domain:
      grid: (-1.3, 1.3)
    samples:
      - random(1, 1, 4, 5), random(1, 2, 3, 2), align_corners=True
      - random(1, 1, 4, 5), random(1, 2, 3, 2), "bilinear", "reflection", True
    reference: |
      places = np.moveaxis((grid[0, ..., ::-1] + 1) / 2 * (np.array(self.shape[2:]) - 1), -1, 0)
      beyond = "mirror" if padding_mode == "reflection" else "grid-constant"
      scipy.ndimage.map_coordinates(self[0, 0], places, order=1, mode=beyond)[None, None]
  doc: |
    Reads each image at the points of its `grid`, whose coordinates run from -1 to 1, with `x` first.

    `padding_mode` says what lies outside, and `align_corners` is as in `interpolate`.

- func: _pad_constant(Tensor self, int[] pad, Scalar value) -> Tensor
  dtypes: all
  composite: pyops._composites.nn.padding.pad_constant

- func: _pad_images(Tensor self, int top, int left, int A, int B, str mode) -> Tensor
  variants: function
  dtypes: float32, float64
  shapes: self[H, W] -> result[A, B]
  indexed: |
    image = extend(self, mode)
    result[i, j] = image[i - top, j - left]
  test:
    samples:
      - random(2, 3, 4), 1, 2, 5, 8, "reflect"
      - random(3, 70), 0, 3, 4, 75, "replicate"
      - random(2, 2), 2, 1, 5, 4, "circular"
    reference: |
      name = {"replicate": "edge", "circular": "wrap"}.get(mode, mode)
      rows, columns = abs(top) + A, abs(left) + B  # margins that are wide enough
      padded = np.pad(self, [*[(0, 0)] * (self.ndim - 2), (rows, rows), (columns, columns)], name)
      padded[..., rows - top : rows - top + A, columns - left : columns - left + B]

- func: pad(Tensor self, int[] pad, str mode="constant", Scalar? value=None) -> Tensor
  module: nn.functional
  composite: pyops._composites.nn.padding.pad
  test:
    samples:
      - random(3, 4), (1, 2, 0, 1)
      - random(2, 4), (2, 1), "reflect"
      - random(2, 3, 4), (2, 0, 1, 1), "replicate"
      - random(2, 4), (1, 3), "circular"
    reference: |
      margins = [(0, 0)] * (self.ndim - len(pad) // 2) + [*zip(pad[-2::-2], pad[::-2])]
      np.pad(self, margins, {"replicate": "edge", "circular": "wrap"}.get(mode, mode))
  doc: |
    Adds elements before and after each of the last dimensions. `pad` has a pair for each, starting
    with the very last, and a negative number cuts elements off.

    `mode` is `constant`, `reflect`, `replicate` or `circular`.

- func: unfold(Tensor self, int|int[] kernel_size, int|int[] dilation=1, int|int[] padding=0,
    int|int[] stride=1) -> Tensor
  module: nn.functional
  composite: pyops._composites.nn.patches.unfold
  test:
    samples:
      - random(2, 2, 4, 5), (2, 3)
    reference: |
      windows = np.lib.stride_tricks.sliding_window_view(self, kernel_size, (2, 3))
      windows.transpose(0, 1, 4, 5, 2, 3).reshape(2, 12, 9)
  doc: Copies each window of an image to a column, whose rows run over its channels and elements.

- func: fold(Tensor self, int|int[] output_size, int|int[] kernel_size, int|int[] dilation=1,
    int|int[] padding=0, int|int[] stride=1) -> Tensor
  module: nn.functional
  composite: pyops._composites.nn.patches.fold
  test:
    samples:
      - random(2, 4, 2), (1, 3), (1, 2)
    reference: |
      left, right = self[:, ::2], self[:, 1::2]
      np.stack([left[..., 0], left[..., 1] + right[..., 0], right[..., 1]], -1)[:, :, None]
  doc: Adds up columns such as `unfold` gives, each in its window of an image.
