# Fourier transforms. The first three call scipy.fft; `dim` is not empty, and counts from the front.

- func: _fft_c2c(Tensor self, int[] dim, str norm, bool forward) -> Tensor
  dtypes: float32, float64, complex64, complex128
  composite: pyops._composites.fourier.complex_to_complex
  test:
    samples:
      - random(3, 4), (1,), "backward", True
      - random(3, 4), (1, 0), "forward", False

- func: _fft_r2c(Tensor self, int[] dim, str norm, bool forward) -> Tensor
  dtypes: float32, float64
  composite: pyops._composites.fourier.real_to_complex
  test:
    samples:
      - random(3, 4), (1,), "backward", True
      - random(3, 4), (1, 0), "ortho", False

- func: _fft_c2r(Tensor self, int[] dim, int length, str norm, bool forward) -> Tensor
  dtypes: complex64, complex128
  composite: pyops._composites.fourier.complex_to_real
  test:
    samples:
      - random(2, 3), (1,), 4, "backward", True
      - random(3, 4), (1, 0), 5, "forward", False

# Scales the elements of half a spectrum that also stand for their mirror images.
- func: _scale_mirrored(Tensor self, int dim, int length, float factor) -> Tensor
  dtypes: complex64, complex128
  composite: |
    weights = ones(self.size(dim), dtype=self.dtype.to_real(), device=self.device)
    weights[1 : (length + 1) // 2] = factor
    return self * weights.view(-1, *[1] * (self.ndim - 1 - dim))
  test:
    samples:
      - random(3, 2), 0, 4, 2.0

- func: _fft_along(Tensor self, int? n, int dim, str? norm, str kind, bool forward) -> Tensor
  dtypes: &any_signal bool, integral, float32, float64, complex
  composite: pyops._composites.fourier.transform_one
  test:
    samples:
      - random(5), 4, 0, None, "neither", True

- func: _fft_over(Tensor self, int[]? s, int[]? dim, str? norm, str kind, bool forward) -> Tensor
  dtypes: *any_signal
  composite: pyops._composites.fourier.transform
  test:
    samples:
      - random(2, 3), None, None, None, "output", True

- func: fft(Tensor self, int? n=None, int dim=-1, str? norm=None) -> Tensor
  module: fft
  variants: function, out
  dtypes: *any_signal
  composite: return _fft_along(self, n, dim, norm, "neither", True)
  test:
    samples: &along
      - random(2, 6)
      - random(4, 2), 9, 0, "ortho"
      - random(7), 4, norm="forward"
    reference: np.fft.fft(self * 1.0, n, dim, norm)
  doc: |
    The discrete Fourier transform along `dim`, which is first cut or padded with zeros to `n`.

    `norm` says which direction is divided by `n`: `"backward"`, the default, or `"forward"`. With
    `"ortho"`, both are divided by its square root.

    >>> pyops.fft.fft(pyops.tensor([1.0, 2.0, 3.0, 4.0])).real
    tensor([10., -2., -2., -2.])

- func: ifft(Tensor self, int? n=None, int dim=-1, str? norm=None) -> Tensor
  module: fft
  variants: function, out
  dtypes: *any_signal
  composite: return _fft_along(self, n, dim, norm, "neither", False)
  test:
    samples: *along
    reference: np.fft.ifft(self * 1.0, n, dim, norm)
  doc: The inverse of `fft` with the same `norm`.

- func: rfft(Tensor self, int? n=None, int dim=-1, str? norm=None) -> Tensor
  module: fft
  variants: function, out
  dtypes: &real_signal bool, integral, float32, float64
  composite: return _fft_along(self, n, dim, norm, "input", True)
  test:
    samples: *along
    reference: np.fft.rfft(self * 1.0, n, dim, norm)
  doc: |
    Like `fft` for a real signal, but gives only the `n // 2 + 1` frequencies from zero upwards.

    The others are their conjugates.

    >>> pyops.fft.rfft(pyops.tensor([0.0, 1.0, 0.0, -1.0])).abs()
    tensor([0., 2., 0.])

- func: irfft(Tensor self, int? n=None, int dim=-1, str? norm=None) -> Tensor
  module: fft
  variants: function, out
  dtypes: *any_signal
  composite: return _fft_along(self, n, dim, norm, "output", False)
  test:
    samples: *along
    reference: np.fft.irfft(self * 1.0, n, dim, norm)
  doc: |
    The inverse of `rfft`: a real signal of `n` points, by default `2 * (input.size(dim) - 1)`.

    A signal of odd length comes back only if `n` is given.

    >>> pyops.fft.irfft(pyops.fft.rfft(pyops.tensor([1.0, 2.0, 3.0, 4.0])))
    tensor([1., 2., 3., 4.])

- func: hfft(Tensor self, int? n=None, int dim=-1, str? norm=None) -> Tensor
  module: fft
  variants: function, out
  dtypes: *any_signal
  composite: return _fft_along(self, n, dim, norm, "output", True)
  test:
    samples: *along
    reference: np.fft.hfft(self * 1.0, n, dim, norm)
  doc: The real spectrum of a Hermitian signal, from its first half. `n` is as for `irfft`.

- func: ihfft(Tensor self, int? n=None, int dim=-1, str? norm=None) -> Tensor
  module: fft
  variants: function, out
  dtypes: *real_signal
  composite: return _fft_along(self, n, dim, norm, "input", False)
  test:
    samples: *along
    reference: np.fft.ihfft(self * 1.0, n, dim, norm)
  doc: The inverse of `hfft`, which gives the first half of the signal that has this spectrum.

- func: fftn(Tensor self, int[1]? s=None, int[1]? dim=None, str? norm=None) -> Tensor
  module: fft
  variants: function, out
  dtypes: *any_signal
  composite: return _fft_over(self, s, dim, norm, "neither", True)
  test:
    samples: &over
      - random(2, 3, 3)
      - random(2, 3, 4), (3, 5), (2, 0), "ortho"
    reference: np.fft.fftn(self * 1.0, s, dim, norm)
  doc: |
    `fft` along each of `dim`, with the lengths `s`, in which -1 keeps a length.

    The default `dim` is the last `len(s)` dimensions, or all.

- func: ifftn(Tensor self, int[1]? s=None, int[1]? dim=None, str? norm=None) -> Tensor
  module: fft
  variants: function, out
  dtypes: *any_signal
  composite: return _fft_over(self, s, dim, norm, "neither", False)
  test:
    samples: *over
    reference: np.fft.ifftn(self * 1.0, s, dim, norm)
  doc: The inverse of `fftn` with the same `norm`.

- func: rfftn(Tensor self, int[1]? s=None, int[1]? dim=None, str? norm=None) -> Tensor
  module: fft
  variants: function, out
  dtypes: *real_signal
  composite: return _fft_over(self, s, dim, norm, "input", True)
  test:
    samples: *over
    reference: np.fft.rfftn(self * 1.0, s, dim, norm)
  doc: Like `fftn` for a real signal, with the last of `dim` halved as by `rfft`.

- func: irfftn(Tensor self, int[1]? s=None, int[1]? dim=None, str? norm=None) -> Tensor
  module: fft
  variants: function, out
  dtypes: *any_signal
  composite: return _fft_over(self, s, dim, norm, "output", False)
  test:
    samples: *over
    reference: np.fft.irfftn(self * 1.0, s, dim, norm)
  doc: The inverse of `rfftn`. Give `s` if the last length is odd.

- func: fft2(Tensor self, int[1]? s=None, int[1] dim=[-2, -1], str? norm=None) -> Tensor
  module: fft
  variants: function, out
  dtypes: *any_signal
  composite: return _fft_over(self, s, dim, norm, "neither", True)
  test:
    samples: &plane
      - random(2, 3, 4)
      - random(3, 4), (2, 5), norm="forward"
    reference: np.fft.fft2(self * 1.0, s, dim, norm)
  doc: |
    `fftn`, by default over the last two dimensions.

- func: ifft2(Tensor self, int[1]? s=None, int[1] dim=[-2, -1], str? norm=None) -> Tensor
  module: fft
  variants: function, out
  dtypes: *any_signal
  composite: return _fft_over(self, s, dim, norm, "neither", False)
  test:
    samples: *plane
    reference: np.fft.ifft2(self * 1.0, s, dim, norm)
  doc: |
    `ifftn`, by default over the last two dimensions.

- func: rfft2(Tensor self, int[1]? s=None, int[1] dim=[-2, -1], str? norm=None) -> Tensor
  module: fft
  variants: function, out
  dtypes: *real_signal
  composite: return _fft_over(self, s, dim, norm, "input", True)
  test:
    samples: *plane
    reference: np.fft.rfft2(self * 1.0, s, dim, norm)
  doc: |
    `rfftn`, by default over the last two dimensions.

- func: irfft2(Tensor self, int[1]? s=None, int[1] dim=[-2, -1], str? norm=None) -> Tensor
  module: fft
  variants: function, out
  dtypes: *any_signal
  composite: return _fft_over(self, s, dim, norm, "output", False)
  test:
    samples: *plane
    reference: np.fft.irfft2(self * 1.0, s, dim, norm)
  doc: |
    `irfftn`, by default over the last two dimensions.

- func: _frequency(Tensor step, float first_negative, float n, float duration) -> Tensor
  variants: function
  dtypes: float64
  pointwise: (step - n if step >= first_negative else step) / duration

- func: _frequencies(int n, float d, bool one_sided, ScalarType? dtype, Device? device) -> Tensor
  dtypes: floating, complex
  composite: pyops._composites.fourier.frequencies
  test:
    samples:
      - 5, 1.0, False, dtype, None

- func: fftfreq(int n, float d=1.0, *, ScalarType? dtype=None, Layout? layout=None,
    Device? device=None, bool requires_grad=False) -> Tensor
  module: fft
  variants: function, out
  aliases: array_api.fft.fftfreq
  dtypes: floating, complex
  composite: return _frequencies(n, d, False, dtype, device).requires_grad_(requires_grad)
  test:
    samples: &frequency_samples
      - 5, dtype=dtype
      - 8, 0.25, dtype=dtype
    reference: np.fft.fftfreq(n, d)
  doc: |
    The frequency of each element of an `fft` of `n` samples that are `d` apart.

    >>> pyops.fft.fftfreq(4, 0.25)
    tensor([ 0.,  1., -2., -1.])

- func: rfftfreq(int n, float d=1.0, *, ScalarType? dtype=None, Layout? layout=None,
    Device? device=None, bool requires_grad=False) -> Tensor
  module: fft
  variants: function, out
  aliases: array_api.fft.rfftfreq
  dtypes: floating, complex
  composite: return _frequencies(n, d, True, dtype, device).requires_grad_(requires_grad)
  test:
    samples: *frequency_samples
    reference: np.fft.rfftfreq(n, d)
  doc: The frequency of each element of an `rfft` of `n` samples that are `d` apart.

- func: _roll_by_half(Tensor self, int[]? dim, bool inverse) -> Tensor
  composite: pyops._composites.fourier.shift
  test:
    samples:
      - random(3, 4), None, False

- func: fftshift(Tensor self, int[1]? dim=None) -> Tensor
  module: fft
  composite: return _roll_by_half(self, dim, False)
  test:
    samples: &shift_samples
      - random(3, 4)
      - random(2, 5), (-1,)
    reference: np.fft.fftshift(self, dim)
  doc: |
    Rolls a spectrum along `dim`, or along all, so that its frequencies ascend.

    >>> pyops.fft.fftshift(pyops.tensor([0, 1, 2, -2, -1]))
    tensor([-2, -1,  0,  1,  2])

- func: ifftshift(Tensor self, int[1]? dim=None) -> Tensor
  module: fft
  composite: return _roll_by_half(self, dim, True)
  test:
    samples: *shift_samples
    reference: np.fft.ifftshift(self, dim)
  doc: The inverse of `fftshift`, from which it differs for odd lengths.

- func: stft(Tensor self, int n_fft, int? hop_length=None, int? win_length=None,
    Tensor? window=None, bool center=True, str pad_mode="reflect", bool normalized=False,
    bool? onesided=None, bool? return_complex=None, bool? align_to_window=None) -> Tensor
  dtypes: float32, float64, complex64, complex128
  composite: pyops._composites.spectrogram.stft
  test:
    samples:
      - random(12), 4, 2, window=random(4), return_complex=True
      - random(2, 11), 5, 3, window=random(5), center=False, normalized=True, return_complex=True
    reference: |
      padded = np.pad(self, n_fft // 2, "reflect") if center else self
      frames = np.lib.stride_tricks.sliding_window_view(padded, n_fft, -1)[..., ::hop_length, :]
      transform = np.fft.fft if np.iscomplexobj(self) else np.fft.rfft
      transform(frames * window, norm="ortho" if normalized else None).mT
  doc: |
    The short-time Fourier transform of a signal, or of each of a batch: frequencies by frames.

    Frames have `n_fft` samples, and start `hop_length` apart, by default a quarter of that. Each is
    multiplied by `window`, which has `win_length` samples and lies in its middle. `center` pads the
    signal by `n_fft // 2` at both ends, as `pad_mode` says; `align_to_window` instead starts the
    first window at the first sample. `normalized` divides by the square root of `n_fft`.

    A real signal gives only the frequencies from zero upwards, unless `onesided` is false, and
    needs `return_complex`. If that is false, the real and imaginary parts form a last dimension.

    >>> spectra = pyops.stft(pyops.ones(64), 16, window=pyops.hann_window(16), return_complex=True)
    >>> tuple(spectra.shape)
    (9, 17)

- func: istft(Tensor self, int n_fft, int? hop_length=None, int? win_length=None,
    Tensor? window=None, bool center=True, bool normalized=False, bool? onesided=None,
    int? length=None, bool return_complex=False) -> Tensor
  dtypes: complex
  arg_dtypes:
    window: floating, complex
  composite: pyops._composites.spectrogram.istft
  test:
    samples:
      - random(3, 5), 4, 2
      - random(2, 6, 3), 6, 2, center=False, return_complex=True
    reference: |
      frames = np.fft.ifft(self, axis=-2) if return_complex else np.fft.irfft(self, n_fft, -2)
      places = np.arange(n_fft)[:, None] + hop_length * np.arange(self.shape[-1])
      covers = places[..., None] == np.arange(places.max() + 1)
      signal = np.tensordot(frames, covers) / covers.sum((0, 1))
      signal[..., n_fft // 2 : -(n_fft // 2)] if center else signal
  doc: |
    The inverse of `stft` with the same arguments, by adding up the overlapping frames.

    The windows must leave no sample out. `length` cuts the signal, or pads it with zeros.
