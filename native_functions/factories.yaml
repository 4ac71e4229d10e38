# Making tensors

- func: tensor(Any data, *, ScalarType? dtype=None, Device? device=None,
    bool requires_grad=False) -> Tensor
  composite: pyops._composites.data.tensor
  doc: Copies a number, nested sequences, an array or a tensor into a new tensor with no history.
  test:
    samples:
      - random(2, 3)
      - data=[[1, 0], [0, 1]], dtype=dtype
    reference: np.array(data)

- func: as_tensor(Any data, ScalarType? dtype=None, Device? device=None) -> Tensor
  composite: pyops._composites.data.as_tensor
  doc: Like `tensor`, but shares the memory of an array or a tensor if it can, and keeps history.
  test:
    samples:
      - random(2, 3)
      - np.eye(3), dtype
    reference: np.array(data)

- func: from_numpy(Any ndarray) -> Tensor
  composite: pyops._composites.data.from_numpy
  doc: A tensor that shares the memory of an array.
  test:
    samples:
      - np.arange(12.0).reshape(3, 4).T
    reference: ndarray

- func: empty(int[] size, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None,
    bool requires_grad=False, MemoryFormat? memory_format=None) -> Tensor
  variants: function, out
  composite: pyops._composites.creation.empty
  doc: A tensor whose elements are whatever its memory held.
  test:
    skip:
      variants: &unspecified its elements are unspecified
      threads: *unspecified
      device: *unspecified

- func: full(int[] size, Scalar fill_value, *, ScalarType? dtype=None, Layout? layout=None,
    Device? device=None, bool requires_grad=False) -> Tensor
  variants: function, out
  composite: pyops._composites.creation.full
  doc: A tensor of `fill_value`, whose kind decides the dtype unless one is given.

- func: zeros(int[] size, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None,
    bool requires_grad=False) -> Tensor
  variants: function, out
  composite: return full(size, 0.0, dtype=dtype, device=device, requires_grad=requires_grad)
  doc: A tensor of zeros.

- func: ones(int[] size, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None,
    bool requires_grad=False) -> Tensor
  variants: function, out
  composite: return full(size, 1.0, dtype=dtype, device=device, requires_grad=requires_grad)
  doc: A tensor of ones.

- func: empty_like(Tensor self, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None,
    bool requires_grad=False, MemoryFormat? memory_format=None) -> Tensor
  variants: function
  composite: pyops._composites.creation.empty_like
  doc: Like `empty`, with the shape, dtype, device and order of dimensions of `input`.
  test:
    skip:
      variants: *unspecified
      layouts: *unspecified
      threads: *unspecified
      gradient: *unspecified
      vmap: *unspecified
      device: *unspecified

- func: full_like(Tensor self, Scalar fill_value, *, ScalarType? dtype=None, Layout? layout=None,
    Device? device=None, bool requires_grad=False, MemoryFormat? memory_format=None) -> Tensor
  variants: function
  composite: pyops._composites.creation.full_like
  doc: Like `empty_like`, filled with `fill_value`.

- func: zeros_like(Tensor self, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None,
    bool requires_grad=False, MemoryFormat? memory_format=None) -> Tensor
  variants: function
  composite: |
    return full_like(
        self, 0, dtype=dtype, device=device, requires_grad=requires_grad,
        memory_format=memory_format,
    )
  doc: Like `empty_like`, filled with zeros.

- func: ones_like(Tensor self, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None,
    bool requires_grad=False, MemoryFormat? memory_format=None) -> Tensor
  variants: function
  composite: |
    return full_like(
        self, 1, dtype=dtype, device=device, requires_grad=requires_grad,
        memory_format=memory_format,
    )
  doc: Like `empty_like`, filled with ones.

- func: arange(Scalar end, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None,
    bool requires_grad=False) -> Tensor
  variants: function, out
  composite: return arange(0, end, dtype=dtype, device=device, requires_grad=requires_grad)
  doc: The numbers from `start`, or zero, up to but without `end`, `step` apart.

- func: arange.start(Scalar start, Scalar end, Scalar step=1, *, ScalarType? dtype=None,
    Layout? layout=None, Device? device=None, bool requires_grad=False) -> Tensor
  variants: function, out
  composite: pyops._composites.creation.arange

- func: _arange(Scalar start, Scalar step, int length, ScalarType dtype,
    Device? device=None) -> Tensor
  variants: function
  dtypes: int64, float32, float64
  native:
    source: kernels/arange.c
    shape: (length,)
  dispatch:
    cuda: kernels/cuda/arange.cu
  test:
    samples:
      - 3, -2, 9, dtype
      - -5, 3, 70_000, dtype
    reference: start + step * np.arange(length)

- func: scalar_tensor(Scalar s, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None,
    bool requires_grad=False) -> Tensor
  composite: |
    chosen = dtype or pyops.get_default_dtype()
    return full((), s, dtype=chosen, device=device, requires_grad=requires_grad)
  test:
    samples:
      - 3
      - 1, dtype=dtype
    reference: np.array(s)
  doc: A 0-dim tensor. It has the default floating dtype unless one is given, whatever `s` is.

- func: empty_strided(int[] size, int[] stride, *, ScalarType? dtype=None, Layout? layout=None,
    Device? device=None, bool requires_grad=False) -> Tensor
  composite: pyops._composites.creation.empty_strided
  test:
    samples:
      - (0, 3), (1, 2), dtype=dtype
    reference: np.empty(size)
  doc: |
    Like `empty`, with these strides and just enough memory for them. They may be negative.

    >>> pyops.empty_strided((2, 3), (1, 2)).stride()
    (1, 2)

- func: new_empty(Tensor self, int[] size, *, ScalarType? dtype=None, Layout? layout=None,
    Device? device=None, bool requires_grad=False) -> Tensor
  variants: method
  composite: |
    dtype, device = dtype or self.dtype, device or self.device
    return empty(size, dtype=dtype, device=device, requires_grad=requires_grad)
  test:
    samples:
      - random(2), (3, 0)
    reference: np.empty(size)
  doc: Like `empty`, with this tensor's dtype and device unless others are given.

- func: new_empty_strided(Tensor self, int[] size, int[] stride, *, ScalarType? dtype=None,
    Layout? layout=None, Device? device=None, bool requires_grad=False) -> Tensor
  variants: method
  composite: |
    dtype, device = dtype or self.dtype, device or self.device
    return empty_strided(size, stride, dtype=dtype, device=device, requires_grad=requires_grad)
  test:
    samples:
      - random(2), (3, 0), (1, 3)
    reference: np.empty(size)
  doc: Like `empty_strided`, with this tensor's dtype and device unless others are given.

- func: new_full(Tensor self, int[] size, Scalar fill_value, *, ScalarType? dtype=None,
    Layout? layout=None, Device? device=None, bool requires_grad=False) -> Tensor
  variants: method
  composite: |
    dtype, device = dtype or self.dtype, device or self.device
    return full(size, fill_value, dtype=dtype, device=device, requires_grad=requires_grad)
  test:
    samples:
      - random(2), (3, 4), 1
    reference: np.full(size, fill_value)
  doc: |
    Like `full`, with this tensor's dtype and device unless others are given.

    >>> pyops.tensor([1, 2]).new_full((3,), 7)
    tensor([7, 7, 7])

- func: new_zeros(Tensor self, int[] size, *, ScalarType? dtype=None, Layout? layout=None,
    Device? device=None, bool requires_grad=False) -> Tensor
  variants: method
  composite: return self.new_full(size, 0, dtype=dtype, device=device, requires_grad=requires_grad)
  test:
    samples:
      - random(2), (3, 4)
    reference: np.zeros(size)
  doc: |
    Like `zeros`, with this tensor's dtype and device unless others are given.

    >>> pyops.tensor([True]).new_zeros(2)
    tensor([False, False])

- func: new_ones(Tensor self, int[] size, *, ScalarType? dtype=None, Layout? layout=None,
    Device? device=None, bool requires_grad=False) -> Tensor
  variants: method
  composite: return self.new_full(size, 1, dtype=dtype, device=device, requires_grad=requires_grad)
  test:
    samples:
      - random(2), (3, 4)
    reference: np.ones(size)
  doc: Like `ones`, with this tensor's dtype and device unless others are given.

- func: new_tensor(Tensor self, Any data, *, ScalarType? dtype=None, Layout? layout=None,
    Device? device=None, bool requires_grad=False) -> Tensor
  variants: method
  composite: |
    dtype, device = dtype or self.dtype, device or self.device
    return tensor(data, dtype=dtype, device=device, requires_grad=requires_grad)
  test:
    samples:
      - random(2), np.eye(3)
    reference: np.array(data)
  doc: Like `tensor`, with this tensor's dtype and device unless others are given.

- func: eye(int n, int? m=None, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None,
    bool requires_grad=False) -> Tensor
  variants: function, out
  checks:
    - require: n >= 0 and (m is None or m >= 0)
      message: a matrix cannot have a negative size, but n is {n} and m is {m}
  composite: |
    columns = n if m is None else m
    result = zeros((n, columns), dtype=dtype, device=device)
    result.as_strided((min(n, columns),), (columns + 1,)).fill_(1)
    return result.requires_grad_(requires_grad)
  test:
    samples:
      - 3
      - 2, 5, dtype=dtype
      - 5, 2, dtype=dtype
      - 0, 2
    reference: np.eye(n, m)
  doc: |
    A matrix of `n` rows and `m` columns, or a square one, with ones on the diagonal.

    >>> pyops.eye(2, 3)
    tensor([[1., 0., 0.],
            [0., 1., 0.]])

- func: linspace(Tensor|Scalar start, Tensor|Scalar end, int steps, *, ScalarType? dtype=None,
    Layout? layout=None, Device? device=None, bool requires_grad=False) -> Tensor
  variants: function, out
  composite: pyops._composites.ranges.linspace
  test:
    samples:
      - -3, 9, 5, dtype=dtype
      - 0.25, -7.5, 70_001
      - 2, 5, 1, dtype=dtype
      - 2, 5, 0
    reference: np.linspace(start, end, steps)
  doc: |
    `steps` evenly spaced numbers from `start` to `end`, both included.

    For an integer dtype, the ends and then each number are rounded towards zero.

    >>> pyops.linspace(0, 1, 5)
    tensor([0.0000, 0.2500, 0.5000, 0.7500, 1.0000])

- func: _linspace(Scalar start, Scalar end, int steps, ScalarType dtype,
    Device? device=None) -> Tensor
  variants: function
  dtypes: int64, uint64, float32, float64
  native:
    source: kernels/linspace.c
    shape: (steps,)
  dispatch:
    cuda: kernels/cuda/linspace.cu
  test:
    samples:
      - 11, 3, 5, dtype
      - 1, 140_001, 70_001, dtype
    reference: np.linspace(start, end, steps)

- func: logspace(Tensor|Scalar start, Tensor|Scalar end, int steps, float base=10.0, *,
    ScalarType? dtype=None, Layout? layout=None, Device? device=None,
    bool requires_grad=False) -> Tensor
  variants: function, out
  composite: pyops._composites.ranges.logspace
  test:
    samples:
      - 0, 6, 4, 2.0, dtype=dtype
      - -2.5, 3, 12
    reference: np.logspace(start, end, steps, base=base)
  doc: |
    Raises `base` to each number of `linspace(start, end, steps)`.

    For an integer dtype, the ends and then each power are rounded towards zero.

    >>> pyops.logspace(0, 3, 4, base=2)
    tensor([1., 2., 4., 8.])

- func: hann_window(int window_length, bool periodic=True, *, ScalarType? dtype=None,
    Layout? layout=None, Device? device=None, bool requires_grad=False) -> Tensor
  dtypes: floating
  composite: |
    window = _cosine_window(window_length, periodic, 0.5, 0.5, dtype, device)
    return window.requires_grad_(requires_grad)
  test:
    samples:
      - 8, dtype=dtype
      - 7, False
      - 1
    reference: scipy.signal.windows.hann(window_length, sym=not periodic)
  doc: |
    The Hann window, `sin(pi * n / period) ** 2`.

    The period is `window_length`, which suits `stft`, or one less if `periodic` is false, which
    makes the window symmetric.

    >>> pyops.hann_window(4)
    tensor([0.0000, 0.5000, 1.0000, 0.5000])

- func: hamming_window(int window_length, bool periodic=True, float alpha=0.54, float beta=0.46, *,
    ScalarType? dtype=None, Layout? layout=None, Device? device=None,
    bool requires_grad=False) -> Tensor
  dtypes: floating
  composite: |
    window = _cosine_window(window_length, periodic, alpha, beta, dtype, device)
    return window.requires_grad_(requires_grad)
  test:
    samples:
      - 8, dtype=dtype
      - 7, False, 0.6, 0.3
      - 1
    reference: scipy.signal.windows.general_cosine(window_length, (alpha, beta), not periodic)
  doc: The Hamming window, `alpha - beta * cos(2 * pi * n / period)`. See `hann_window`.

- func: _cosine_window(int length, bool periodic, float alpha, float beta, ScalarType? dtype,
    Device? device) -> Tensor
  dtypes: floating
  checks:
    - require: length >= 0
      message: a window cannot have a negative length, such as {length}
  composite: |
    if length < 2:
        return ones(length, dtype=dtype, device=device)
    period = length if periodic else length - 1
    steps = arange(period // 2 + 1, dtype=pyops.float64, device=device)
    rising = _raised_cosine(steps, period, alpha, beta).to(dtype or pyops.get_default_dtype())
    return cat((rising, rising[period + 1 - length : period + 1 - len(rising)].flip(0)))
  test:
    samples:
      - 6, True, 0.5, 0.25, dtype, None

- func: _raised_cosine(Tensor step, float period, float alpha, float beta) -> Tensor
  variants: function
  dtypes: float64
  pointwise: |
    sine = sin(step * (pi / period))  # which keeps the digits of the small values
    alpha - beta + 2 * beta * sine * sine
