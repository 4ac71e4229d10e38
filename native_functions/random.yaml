# Random numbers

- func: rand(int[] size, *, Generator? generator=None, ScalarType? dtype=None, Layout? layout=None,
    Device? device=None, bool requires_grad=False) -> Tensor
  variants: function, out
  dtypes: floating, complex
  composite: |
    return _helpers.sample(size, False, generator, dtype, device).requires_grad_(requires_grad)
  notes:
    - &reproducibility |
      A seed gives the same values at any thread count and in any layout, but not PyTorch's.
  doc: Samples uniformly from [0, 1).

- func: randn(int[] size, *, Generator? generator=None, ScalarType? dtype=None, Layout? layout=None,
    Device? device=None, bool requires_grad=False) -> Tensor
  variants: function, out
  dtypes: floating, complex
  composite: |
    return _helpers.sample(size, True, generator, dtype, device).requires_grad_(requires_grad)
  notes: [*reproducibility]
  doc: Samples the standard normal distribution.

- func: manual_seed(int seed) -> Generator
  composite: return pyops.default_generator.manual_seed(seed)
  doc: Seeds the default generator, and returns it.

- func: _random(int[] size, int seed, int stream, int bits, bool normal, ScalarType dtype,
    Device? device=None) -> Tensor
  variants: function
  dtypes: float32, float64
  native:
    source: kernels/random.c
    shape: size
  dispatch:
    cuda: pyops.cuda._natives.sampling.random
  test:
    samples:
      - (3, 5), 1, 2, 24, False, dtype
      - (257, 263), 3, 4, 24, True, dtype

- func: rand_like(Tensor self, *, Generator? generator=None, ScalarType? dtype=None,
    Layout? layout=None, Device? device=None, bool requires_grad=False,
    MemoryFormat? memory_format=None) -> Tensor
  variants: function
  composite: |
    dtype, device = dtype or self.dtype, device or self.device
    values = rand(self._sizes, generator=generator, dtype=dtype, device=device)
    return _helpers.arranged_like(values, self, memory_format).requires_grad_(requires_grad)
  notes: [*reproducibility]
  doc: Like `rand`, with the shape, dtype, device and order of dimensions of `input`.

- func: randn_like(Tensor self, *, Generator? generator=None, ScalarType? dtype=None,
    Layout? layout=None, Device? device=None, bool requires_grad=False,
    MemoryFormat? memory_format=None) -> Tensor
  variants: function
  composite: |
    dtype, device = dtype or self.dtype, device or self.device
    values = randn(self._sizes, generator=generator, dtype=dtype, device=device)
    return _helpers.arranged_like(values, self, memory_format).requires_grad_(requires_grad)
  notes: [*reproducibility]
  doc: |
    Like `randn`, with the shape, dtype, device and order of dimensions of `input`.

    >>> pyops.randn_like(pyops.zeros(2, 3)).shape
    pyops.Size([2, 3])

- func: uniform_(Tensor(a!) self, float from=0.0, float to=1.0, *,
    Generator? generator=None) -> Tensor(a!)
  variants: method
  dtypes: floating, complex
  composite: pyops._composites.sampling.uniform_
  notes: [*reproducibility]
  doc: |
    Fills the tensor uniformly from `from` up to but without `to`; a complex one in both parts.

    >>> x = pyops.empty(100).uniform_(-2, 2)
    >>> bool((x.abs() <= 2).all())
    True

# NaN is outside any range.
- func: _is_outside(Tensor self, Scalar least, Scalar greatest) -> Tensor
  variants: function
  dtypes: integral, floating
  result_dtype: bool
  pointwise: not least <= self <= greatest

- func: _wrap_around(Tensor self, float start, float end) -> Tensor
  variants: function, inplace
  pointwise: start if self >= end else self

- func: normal(Tensor mean, Tensor|float std=1.0, *, Generator? generator=None) -> Tensor
  variants: function, out
  dtypes: floating
  composite: pyops._composites.sampling.normal
  test: &positive_std
    domain:
      std: (0, inf)
    skip:
      gradient: a sample has no gradient, although it moves with its parameters under a fixed seed
  notes: [*reproducibility]
  doc: |
    Samples normal distributions with these means and standard deviations.

    Either may be a tensor, and they broadcast. Two numbers need a `size`. The gradient is zero;
    for one that follows the sample, write `mean + std * randn_like(std)`.

    >>> pyops.normal(pyops.tensor([1.0, 2.0]), 0.0)
    tensor([1., 2.])

- func: normal.number_mean(float mean, Tensor std, *, Generator? generator=None) -> Tensor
  variants: function, out
  dtypes: floating
  composite: pyops._composites.sampling.normal
  test: *positive_std

- func: normal.size(float mean, float std, int[] size, *, Generator? generator=None,
    ScalarType? dtype=None, Layout? layout=None, Device? device=None,
    bool requires_grad=False) -> Tensor
  variants: function, out
  dtypes: floating, complex
  composite: |
    result = empty(size, dtype=dtype, device=device).normal_(mean, std, generator=generator)
    return result.requires_grad_(requires_grad)
  test:
    samples:
      - 1.5, 0.5, (3, 4), dtype=dtype

- func: _spread_noise(Tensor noise, Tensor|Scalar mean, Tensor|Scalar std) -> Tensor
  variants: function, inplace
  dtypes: floating, complex
  pointwise: mean + std * noise

- func: normal_(Tensor(a!) self, float mean=0.0, float std=1.0, *,
    Generator? generator=None) -> Tensor(a!)
  variants: method
  dtypes: floating, complex
  checks:
    - require: std >= 0
      message: std cannot be negative or NaN, but is {std}
  composite: pyops._composites.sampling.normal_
  notes: [*reproducibility]
  doc: |
    Fills the tensor from a normal distribution.

    Each part of a complex element has this mean, and half of the variance.

- func: exponential_(Tensor(a!) self, float lambd=1.0, *, Generator? generator=None) -> Tensor(a!)
  variants: method
  dtypes: floating
  checks:
    - require: lambd > 0
      message: the rate lambd must be positive, but is {lambd}
  composite: pyops._composites.sampling.exponential_
  notes: [*reproducibility]
  doc: Fills the tensor from the exponential distribution whose mean is `1 / lambd`.

# `least` keeps the result from zero, since its logarithm or reciprocal is often taken.
- func: _waiting_time(Tensor noise, float rate, float least) -> Tensor
  variants: function
  pointwise: log1p(-max(noise, least)) * (-1 / rate)
  test:
    domain:
      noise: (0, 0.9)
      least: one_of(2.0**-24)

- func: bernoulli(Tensor self, *, Generator? generator=None) -> Tensor
  variants: function, method, out
  dtypes: floating
  composite: return _helpers.trials(self, self, generator).to(self.dtype).contiguous()
  test:
    domain:
      self: (0, 1)
  notes: [*reproducibility]
  doc: |
    Gives one with the probability in each element, or with `p`, and otherwise zero.

    >>> pyops.bernoulli(pyops.tensor([0.0, 1.0, 1.0]))
    tensor([0., 1., 1.])

- func: bernoulli.p(Tensor self, float p, *, Generator? generator=None) -> Tensor
  dtypes: bool, integral, floating
  composite: return empty_like(self).bernoulli_(p, generator=generator)
  test:
    domain:
      p: (0, 1)

- func: bernoulli_(Tensor(a!) self, Tensor|float p=0.5, *, Generator? generator=None) -> Tensor(a!)
  variants: method
  dtypes: bool, integral, floating
  composite: return self.copy_(_helpers.trials(self, p, generator))
  test:
    samples:
      - random(3, 4), 0.25
      - random(70_000)
      - random(2, 3), pyops.tensor([0.1, 0.5, 0.9])
  notes: [*reproducibility]
  doc: Sets each element to one with the probability `p`, which is broadcast, and otherwise to zero.

- func: _falls_under(Tensor noise, Tensor|Scalar chance) -> Tensor
  variants: function
  result_dtype: noise
  pointwise: 1.0 if noise < chance else 0.0

- func: randint(int high, int[] size, *, Generator? generator=None, ScalarType? dtype=None,
    Layout? layout=None, Device? device=None, bool requires_grad=False) -> Tensor
  variants: function, out
  composite: |
    values = _helpers.integers(size, 0, high, generator, dtype or pyops.int64, device)
    return values.requires_grad_(requires_grad)
  test:
    samples:
      - 10, (3, 4)
  notes: [*reproducibility]
  doc: |
    Samples integers uniformly from `low`, or zero, up to but without `high`.

    The dtype is int64 unless one is given, which must hold every integer of the range exactly.

    >>> pyops.randint(5, 6, (2,))
    tensor([5, 5])

- func: randint.low(int low, int high, int[] size, *, Generator? generator=None,
    ScalarType? dtype=None, Layout? layout=None, Device? device=None,
    bool requires_grad=False) -> Tensor
  variants: function, out
  composite: |
    values = _helpers.integers(size, low, high, generator, dtype or pyops.int64, device)
    return values.requires_grad_(requires_grad)
  test:
    samples:
      - -3, 10, (257, 263)

- func: randint_like(Tensor self, int high, *, Generator? generator=None, ScalarType? dtype=None,
    Layout? layout=None, Device? device=None, bool requires_grad=False,
    MemoryFormat? memory_format=None) -> Tensor
  variants: function
  composite: |
    dtype, device = dtype or self.dtype, device or self.device
    values = _helpers.integers(self._sizes, 0, high, generator, dtype, device)
    return _helpers.arranged_like(values, self, memory_format).requires_grad_(requires_grad)
  test:
    samples:
      - random(3, 4), 2
  notes: [*reproducibility]
  doc: Like `randint`, with the shape, dtype, device and order of dimensions of `input`.

- func: randint_like.low(Tensor self, int low, int high, *, Generator? generator=None,
    ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool requires_grad=False,
    MemoryFormat? memory_format=None) -> Tensor
  variants: function
  composite: |
    dtype, device = dtype or self.dtype, device or self.device
    values = _helpers.integers(self._sizes, low, high, generator, dtype, device)
    return _helpers.arranged_like(values, self, memory_format).requires_grad_(requires_grad)
  test:
    samples:
      - random(3, 4), 0, 2

- func: random_(Tensor(a!) self, int? to=None, *, Generator? generator=None) -> Tensor(a!)
  variants: method
  dtypes: bool, integral, floating
  composite: return self.random_(0, to, generator=generator)
  test:
    samples:
      - random(3, 4)
      - random(3, 4), 2
  notes: [*reproducibility]
  doc: |
    Fills the tensor with integers from `from`, or zero, up to but without `to`.

    Without `to`, they go as far as the dtype holds every integer.

- func: random_.start(Tensor(a!) self, int from, int? to, *,
    Generator? generator=None) -> Tensor(a!)
  variants: method
  dtypes: bool, integral, floating
  composite: |
    return self.copy_(_helpers.integers(self._sizes, from_, to, generator, self.dtype, self.device))
  test:
    samples:
      - random(3, 4), 1, None
      - random(3, 4), 0, 2

- func: _random_integers(int[] size, int seed, int stream, int low, int last,
    ScalarType dtype, Device? device=None) -> Tensor
  variants: function
  dtypes: int64
  native:
    source: kernels/random_integers.c
    shape: size
  dispatch:
    cuda: kernels/cuda/random_integers.cu
  test:
    samples:
      - (3, 5), 1, 2, -4, 9, dtype
      - (257, 263), 3, 4, 0, 2**62, dtype

- func: randperm(int n, *, Generator? generator=None, ScalarType? dtype=None, Layout? layout=None,
    Device? device=None, bool requires_grad=False) -> Tensor
  variants: function, out
  checks:
    - require: n >= 0
      message: n cannot be negative, but is {n}
  composite: pyops._composites.sampling.randperm
  notes: [*reproducibility]
  doc: |
    The integers under `n` in a random order, as int64 unless a dtype is given.

    >>> sorted(pyops.randperm(4).tolist())
    [0, 1, 2, 3]

- func: _random_permutation(int n, int seed, int stream, ScalarType dtype,
    Device? device=None) -> Tensor
  variants: function
  dtypes: int64
  native:
    source: kernels/random_permutation.c
    shape: (n,)
  dispatch:
    cuda: pyops.cuda._natives.sampling.random_permutation
  test:
    samples:
      - 9, 1, 2, dtype
      - 70_000, 3, 4, dtype
    skip:
      device: a GPU draws another permutation from the same seed

- func: multinomial(Tensor self, int num_samples, bool replacement=False, *,
    Generator? generator=None) -> Tensor
  variants: function, method, out
  dtypes: floating
  casts_out: false
  checks:
    - require: self.ndim in (1, 2)
      message: the weights must have 1 or 2 dimensions, not {self.ndim}
    - require: num_samples > 0
      message: num_samples must be positive, but is {num_samples}
    - require: replacement or num_samples <= self.size(-1)
      message: without replacement, rows of shape {self.shape} cannot give {num_samples} samples
  composite: |
    shape = (*self.shape[:-1], num_samples)
    noise = _helpers.sample(shape, False, generator, pyops.float64, self.device)
    return _weighted_choice(self.detach(), noise, replacement)
  test:
    domain:
      self: (0, inf)
    samples:
      - random(5), 3
      - random(4, 6), 9, True
  notes: [*reproducibility]
  doc: |
    Draws indices from each row, with chances in proportion to its weights.

    Weights must be finite and not negative, and not all zero. Without replacement, the indices
    are in the order of their drawing, and those of zero weights come only after all others.

    >>> pyops.multinomial(pyops.tensor([0.0, 5.0, 0.0]), 2, replacement=True)
    tensor([1, 1])

# The logarithm of a standard gamma sample, which stays in range where the sample would underflow.
# By the rejection method of Marsaglia and Tsang (2000), which rejects under 5% of its attempts.
- func: _draw_log_gamma(Tensor concentration) -> Tensor
  variants: function
  dtypes: float64
  pointwise: |
    if 0 < concentration < inf:
        # A sample for a + 1, times u ** (1 / a), is one for a.
        d = concentration + (2 / 3 if concentration < 1 else -1 / 3)
        draw = log(d) + (log1p(-rand()) / concentration if concentration < 1 else 0)
        while True:
            # The candidate is d * (1 + t) ** 3. One that is not positive fails the comparison.
            normal = randn()
            t = normal * (rsqrt(d) / 3)
            log_cube = 3 * log1p(t)
            if log1p(-rand()) < normal * normal / 2 + d * (log_cube - t * (3 + t * (3 + t))):
                draw += log_cube
                break
    else:
        draw = log(concentration)
    draw
  test:
    domain:
      concentration: (0, inf)

# How fast such a `draw` must move with the concentration to stay at its quantile.
- func: _log_gamma_drift(Tensor concentration, Tensor draw) -> Tensor
  variants: function
  dtypes: float64
  checks:
    - require: concentration.shape == draw.shape
      message: the shapes {concentration.shape} and {draw.shape} differ
  native:
    source: kernels/gamma_drift.c
    shape: draw.shape
    vmap: return _log_gamma_drift(concentration, draw)
  dispatch:
    cuda: kernels/cuda/gamma_drift.cu
  test:
    domain:
      concentration: (0.1, 4)
      draw: (-3, 3)
    samples:
      - random(3, 5), random(3, 5)
      - random(257, 263), random(257, 263)
    reference: |
      x, shift = np.exp(draw), 1e-5
      sides = (concentration + shift, concentration - shift)
      below = [scipy.special.gammainc(a, x) for a in sides]
      above = [scipy.special.gammaincc(a, x) for a in sides]
      loss = np.where(x < concentration, below[1] - below[0], above[0] - above[1])
      loss / (2 * shift) / np.exp(concentration * draw - x - scipy.special.gammaln(concentration))
    tolerance: 1e-7

# The next three keep an impossible outcome from putting NaN into a result or a gradient.
# This is `log(self / total)`. Below `floor`, a gradient that would overflow is `largest`.
- func: _log_chance(Tensor self, Tensor|Scalar total=1, float floor=0, float largest=0) -> Tensor
  variants: function
  pointwise: |
    share = self / total
    unit = total if share < floor else 1  # the share may have underflowed
    -inf if self <= 0 else log(self if share < floor else share) - log(unit)
  test:
    domain:
      total: (0, inf)
      floor: one_of(0.0)  # the tests of the distributions check the limited gradient

- func: _log_complement(Tensor self) -> Tensor
  variants: function
  pointwise: -inf if self >= 1 else log1p(-self)

- func: _weigh_log(Tensor weight, Tensor logarithm) -> Tensor
  variants: function
  split_backward: false
  pointwise: |
    product = weight * logarithm
    (0 if weight == 0 else detach(product)) if isinf(logarithm) else product

- func: _weighted_choice(Tensor self, Tensor noise, bool replacement) -> Tensor
  variants: function
  arg_dtypes:
    noise: float64
  result_dtype: int64
  native:
    source: kernels/weighted_choice.c
    core: (n),(k)->(k)
  dispatch:
    cuda: pyops.cuda._natives.sampling.weighted_choice
  test:
    domain:
      self: (0, inf)
      noise: (0, 1)
    samples:
      - random(2, 11), random(2, 40), True
      - random(300, 257), random(300, 3), True
    reference: |
      bounds = np.cumsum(self, -1) / np.sum(self, -1, keepdims=True)
      np.sum(bounds[:, None] <= noise[..., None], -1)
