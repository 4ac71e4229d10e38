# Neural networks: convolution. The three kernels give each other's gradients. `size` is that of the
# result, and `padding` is what comes before the input.

- func: _convolution(Tensor self, Tensor weight, Tensor? bias, int[] size, int[] stride,
    int[] padding, int[] dilation, int groups, bool transposed) -> Tensor
  variants: function
  dtypes: &dense floating, int64
  native:
    source: kernels/nn/convolution.c
    shape: (self._sizes[0], weight._sizes[1] * groups if transposed else weight._sizes[0], *size)
    strided: true
    vmap: |
      count, images = self.shape[:2]
      channels = weight.size(2) * groups if transposed else weight.size(1)
      window = size, stride, padding, dilation
      if not count:
          return self.new_empty(0, images, channels, *size)
      if not weight.stride(0) and (bias is None or not bias.stride(0)):
          shift = None if bias is None else bias[0]
          batch = _convolution(self.flatten(0, 1), weight[0], shift, *window, groups, transposed)
          return batch.view(count, images, channels, *size)
      grouped = self.transpose(0, 1).flatten(1, 2), weight.flatten(0, 1)  # examples are groups
      shift = None if bias is None else bias.flatten()
      batch = _convolution(*grouped, shift, *window, groups * count, transposed)
      return batch.view(images, count, channels, *size).transpose(0, 1)
  dispatch:
    cuda: pyops.cuda._natives.convolution.convolution
  test:
    samples:
      - random(2, 4, 7), random(6, 2, 3), random(6), (4,), (2,), (1,), (1,), 2, False
      - random(2, 4, 3), random(4, 3, 3), None, (8,), (3,), (1,), (2,), 2, True
      - random(1, 3, 6), random(3, 1, 2), random(3), (6,), (1,), (0,), (1,), 3, False
      - random(1400, 8, 6), random(4, 8, 2), None, (5,), (1,), (0,), (1,), 1, False
    reference: |
      lengths = (self.shape[2], size[0])[:: -1 if transposed else 1]
      i, o, t = np.ogrid[: lengths[0], : lengths[1], : weight.shape[2]]
      reads = i == o * stride[0] + t * dilation[0] - padding[0]
      x = self.reshape(len(self), groups, -1, self.shape[2])
      w = weight.reshape(groups, -1, *weight.shape[1:])
      rule = "ngfo,gfct,iot->ngci" if transposed else "ngci,gfct,iot->ngfo"
      result = np.einsum(rule, x, w, reads).reshape(len(self), -1, *size)
      result if bias is None else result + bias[:, None]

- func: _convolution_weight(Tensor self, Tensor filtered, int[] kernel, int[] stride, int[] padding,
    int[] dilation, int groups) -> Tensor
  variants: function
  dtypes: *dense
  native:
    source: kernels/nn/convolution_weight.c
    shape: (filtered._sizes[1], self._sizes[1] // (groups or 1), *kernel)
    vmap: |
      shape = (len(self), filtered.size(2), self.size(2) // groups, *kernel)
      if not len(self):
          return self.new_empty(shape)
      grouped = [each.transpose(0, 1).flatten(1, 2) for each in (self, filtered)]
      window = kernel, stride, padding, dilation
      return _convolution_weight(*grouped, *window, groups * len(self)).view(shape)
  dispatch:
    cuda: pyops.cuda._natives.convolution.convolution_weight
  test:
    samples:
      - random(2, 4, 7), random(2, 6, 4), (3,), (2,), (1,), (1,), 2
      - random(3, 2, 6), random(3, 2, 4), (2,), (1,), (0,), (2,), 2
      - random(1400, 8, 6), random(1400, 4, 5), (2,), (1,), (0,), (1,), 1
    reference: |
      i, o, t = np.ogrid[: self.shape[2], : filtered.shape[2], : kernel[0]]
      reads = i == o * stride[0] + t * dilation[0] - padding[0]
      x, y = (each.reshape(len(each), groups, -1, each.shape[2]) for each in (self, filtered))
      np.einsum("ngci,ngfo,iot->gfct", x, y, reads).reshape(filtered.shape[1], -1, *kernel)

- func: conv1d(Tensor self, Tensor weight, Tensor? bias=None, int|int[] stride=1,
    int|int[]|str padding=0, int|int[] dilation=1, int groups=1) -> Tensor
  variants: function
  dtypes: integral, floating, complex
  composite: |
    return _helpers.convolve(self, weight, bias, 1, stride, padding, dilation, groups, None)
  test:
    samples:
      - random(2, 2, 5), random(3, 2, 3), random(3), 2, 1
    reference: &correlation |
      x = np.pad(self, [(0, 0)] * 2 + [(padding, padding)] * (self.ndim - 2))
      slide = scipy.signal.correlate
      full = np.array([[slide(image, w.conj(), "valid", "direct")[0] for w in weight] for image in x])
      (full[(..., *[slice(None, None, stride)] * (x.ndim - 2))].T + bias[:, None]).T
  notes:
    - &windows >-
      `stride`, `padding` and `dilation` are one number, or one for each spatial dimension. The input
      may lack its batch. `groups` splits the channels and the filters, and each group of filters
      reads only its own channels.
  doc: |
    Slides filters of shape `[filters, channels / groups, ...]` over 1 dimension, without flipping
    them. `padding` may also be `valid` or `same`.

- func: conv2d(Tensor self, Tensor weight, Tensor? bias=None, int|int[] stride=1,
    int|int[]|str padding=0, int|int[] dilation=1, int groups=1) -> Tensor
  variants: function
  dtypes: integral, floating, complex
  composite: |
    return _helpers.convolve(self, weight, bias, 2, stride, padding, dilation, groups, None)
  test:
    samples:
      - random(2, 2, 5, 4), random(3, 2, 3, 2), random(3), 2, 1
    reference: *correlation
  notes:
    - *windows
  doc: |
    Slides filters of shape `[filters, channels / groups, ...]` over 2 dimensions, without flipping
    them. `padding` may also be `valid` or `same`.

- func: conv3d(Tensor self, Tensor weight, Tensor? bias=None, int|int[] stride=1,
    int|int[]|str padding=0, int|int[] dilation=1, int groups=1) -> Tensor
  variants: function
  dtypes: integral, floating, complex
  composite: |
    return _helpers.convolve(self, weight, bias, 3, stride, padding, dilation, groups, None)
  test:
    samples:
      - random(2, 2, 5, 4, 3), random(3, 2, 3, 2, 2), random(3), 2, 1
    reference: *correlation
  notes:
    - *windows
  doc: |
    Slides filters of shape `[filters, channels / groups, ...]` over 3 dimensions, without flipping
    them. `padding` may also be `valid` or `same`.

- func: conv_transpose1d(Tensor self, Tensor weight, Tensor? bias=None, int|int[] stride=1,
    int|int[] padding=0, int|int[] output_padding=0, int groups=1, int|int[] dilation=1) -> Tensor
  variants: function
  dtypes: integral, floating, complex
  composite: |
    return _helpers.convolve(
        self, weight, bias, 1, stride, padding, dilation, groups, output_padding
    )
  test:
    samples:
      - random(2, 2, 3), random(2, 3, 3), random(3), 2
    reference: &spreading |
      spaced = np.zeros((*self.shape[:2], *(np.array(self.shape[2:]) - 1) * stride + 1), self.dtype)
      spaced[(..., *[slice(None, None, stride)] * (self.ndim - 2))] = self
      spread = lambda image, w: sum(map(scipy.signal.convolve, image, w))
      (np.array([[spread(x, w) for w in weight.swapaxes(0, 1)] for x in spaced]).T + bias[:, None]).T
  notes: [*windows]
  doc: |
    The transpose of `conv1d` with the same weight. `output_padding` lengthens the result at its end.

- func: conv_transpose2d(Tensor self, Tensor weight, Tensor? bias=None, int|int[] stride=1,
    int|int[] padding=0, int|int[] output_padding=0, int groups=1, int|int[] dilation=1) -> Tensor
  variants: function
  dtypes: integral, floating, complex
  composite: |
    return _helpers.convolve(
        self, weight, bias, 2, stride, padding, dilation, groups, output_padding
    )
  test:
    samples:
      - random(2, 2, 3, 2), random(2, 3, 3, 2), random(3), 2
    reference: *spreading
  notes: [*windows]
  doc: |
    The transpose of `conv2d` with the same weight. `output_padding` lengthens the result at its end.

- func: conv_transpose3d(Tensor self, Tensor weight, Tensor? bias=None, int|int[] stride=1,
    int|int[] padding=0, int|int[] output_padding=0, int groups=1, int|int[] dilation=1) -> Tensor
  variants: function
  dtypes: integral, floating, complex
  composite: |
    return _helpers.convolve(
        self, weight, bias, 3, stride, padding, dilation, groups, output_padding
    )
  test:
    samples:
      - random(2, 2, 3, 2, 2), random(2, 3, 3, 2, 1), random(3), 2
    reference: *spreading
  notes: [*windows]
  doc: |
    The transpose of `conv3d` with the same weight. `output_padding` lengthens the result at its end.

- func: temporal_row_conv(Tensor self, Tensor weight, Tensor? bias=None, int stride=1,
    int padding=0, bool feature_first=False) -> Tensor
  module: nn.functional
  dtypes: floating
  checks:
    - require: self.ndim in (2, 3)
      message: expected time and features, with or without a batch, not shape {self.shape}
    - require: weight.ndim == 3 and weight.shape[:2] == (self.size(-2 if feature_first else -1), 1)
      message: the weight must have shape [features, 1, kernel_size], not {weight.shape}
  composite: |
    rows = self if feature_first else self.mT
    filtered = _helpers.convolve(rows, weight, bias, 1, stride, padding, 1, len(weight), None)
    return filtered if feature_first else filtered.mT.contiguous()
  test:
    samples:
      - random(2, 6, 3), random(3, 1, 2), random(3)
      - random(7, 2), random(2, 1, 3), None, 2
    reference: |
      ahead = np.lib.stride_tricks.sliding_window_view(self, weight.shape[2], -2)
      (ahead[..., ::stride, :, :] * weight[:, 0]).sum(-1) + (0 if bias is None else bias)
  doc: |
    The look-ahead convolution over time, in which each feature has a filter of its own.

    `input` is `[batch, time, features]`, or `[batch, features, time]` with `feature_first`, and may
    lack the batch. Step `t` of the result weighs the steps from `t * stride - padding` on.

    >>> steps, filters = pyops.tensor([[1.0], [2.0], [3.0]]), pyops.tensor([[[1.0, 10.0]]])
    >>> pyops.nn.functional.temporal_row_conv(steps, filters)
    tensor([[21.],
            [32.]])
