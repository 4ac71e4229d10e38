"""The short-time Fourier transform and its inverse."""

from __future__ import annotations

from pyops._batching.tensors import holds_anywhere
from pyops._core import ops
from pyops._runtime._errors import warn_caller
from pyops._tensor import Tensor

_LEAST_ENVELOPE = 1e-11  # below this, the windows leave a sample undetermined


def _zero_padded(signal: Tensor, before: int, after: int) -> Tensor:
    ends = [signal.new_zeros((*signal._sizes[:-1], count)) for count in (before, after)]
    return ops.cat((ends[0], signal, ends[1]), -1)


def _padded(signal: Tensor, count: int, mode: str) -> Tensor:
    if mode == "constant":
        return _zero_padded(signal, count, count)
    length, shape = signal._sizes[-1], (*signal._sizes[:-1], count)
    needed = {"reflect": count + 1, "circular": count, "replicate": 1}.get(mode)
    if needed is None:
        modes = "'constant', 'reflect', 'replicate' or 'circular'"
        raise NotImplementedError(f"pad_mode must be {modes}, not {mode!r}")
    if length < needed:
        raise RuntimeError(f"{mode} padding by {count} needs {needed} samples, not {length}")
    if mode == "reflect":
        before, after = signal[..., 1 : count + 1].flip(-1), signal[..., -count - 1 : -1].flip(-1)
    elif mode == "circular":
        before, after = signal[..., length - count :], signal[..., :count]
    else:
        before, after = signal[..., :1].expand(shape), signal[..., -1:].expand(shape)
    return ops.cat((before, signal, after), -1)


def _framing(
    model: Tensor, n_fft: int, hop_length: int | None, win_length: int | None, window: Tensor | None
) -> tuple[int, int, Tensor]:
    """The hop, the window's own length, and the window in the middle of `n_fft` samples."""
    hop = n_fft // 4 if hop_length is None else hop_length
    length = n_fft if win_length is None else win_length
    if hop < 1 or not 0 < length <= n_fft:
        raise RuntimeError(
            "expected 0 < hop_length and 0 < win_length <= n_fft, not "
            f"hop_length={hop}, win_length={length} and n_fft={n_fft}"
        )
    if window is None:
        window = ops.ones(length, dtype=model.dtype.to_real(), device=model.device)
    if window._sizes != (length,):
        raise RuntimeError(f"the window must have shape [{length}], not {list(window.shape)}")
    spare = n_fft - length
    return hop, length, _zero_padded(window, spare // 2, spare - spare // 2) if spare else window


def stft(
    signal: Tensor,
    n_fft: int,
    hop_length: int | None,
    win_length: int | None,
    window: Tensor | None,
    center: bool,
    pad_mode: str,
    normalized: bool,
    onesided: bool | None,
    return_complex: bool | None,
    align_to_window: bool | None,
) -> Tensor:
    if signal.ndim not in (1, 2):
        raise RuntimeError(f"expected a signal or a batch of them, not shape {list(signal.shape)}")
    hop, win_length, taper = _framing(signal, n_fft, hop_length, win_length, window)
    is_complex = signal.is_complex() or taper.is_complex()
    if return_complex is None and not is_complex:
        raise RuntimeError("a real signal needs return_complex, which is usually True")
    if onesided and is_complex:
        raise RuntimeError("the spectrum of a complex signal or window cannot be onesided")
    if center and align_to_window is not None:
        raise RuntimeError("align_to_window needs center=False")
    if center:
        signal = _padded(signal, n_fft // 2, pad_mode)
    elif align_to_window:
        signal = _padded(signal, (n_fft - win_length) // 2, "constant")
    if signal._sizes[-1] < n_fft:
        raise RuntimeError(f"n_fft is {n_fft}, but there are only {signal._sizes[-1]} samples")
    frames = signal.unfold(-1, n_fft, hop)
    if window is not None or win_length < n_fft:
        frames = frames * taper
    transform = ops.fft.fft if is_complex or onesided is False else ops.fft.rfft
    spectra = transform(frames, norm="ortho" if normalized else None).mT
    return ops.view_as_real(spectra) if return_complex is False else spectra


def _overlapped(frames: Tensor, hop: int) -> Tensor:
    """Adds up frames (batch, count, n_fft), each `hop` samples after the last."""
    batch, count, n_fft = frames._sizes
    length = n_fft + hop * (count - 1)
    return ops._unstride(frames, (length, hop, 1), 0, batch * length).view(batch, length)


def istft(
    spectra: Tensor,
    n_fft: int,
    hop_length: int | None,
    win_length: int | None,
    window: Tensor | None,
    center: bool,
    normalized: bool,
    onesided: bool | None,
    length: int | None,
    return_complex: bool,
) -> Tensor:
    if spectra.ndim not in (2, 3) or not spectra._numel:
        raise RuntimeError(f"expected frequencies by frames, not shape {list(spectra.shape)}")
    hop, win_length, taper = _framing(spectra, n_fft, hop_length, win_length, window)
    if hop > win_length:
        raise RuntimeError(f"hop_length {hop} exceeds win_length {win_length}, which leaves gaps")
    bins, count = spectra._sizes[-2:]
    onesided = bins != n_fft if onesided is None else onesided
    if bins != (expected := n_fft // 2 + 1 if onesided else n_fft):
        raise RuntimeError(f"n_fft={n_fft} needs {expected} frequencies, not {bins}")
    if return_complex and onesided:
        raise RuntimeError(
            "a onesided spectrum gives a real signal, so return_complex must be False"
        )
    if taper.is_complex() and not return_complex:
        raise RuntimeError("a complex window needs return_complex=True")
    if length is not None and length < 0:
        raise RuntimeError(f"length must not be negative, got {length}")

    transform = ops.fft.ifft if return_complex else ops.fft.irfft
    frames = transform(spectra.mT, n_fft, norm="ortho" if normalized else None) * taper
    total = _overlapped(frames.reshape(-1, count, n_fft), hop)
    envelope = _overlapped(taper.square().expand(1, count, n_fft), hop)
    start = n_fft // 2 if center else 0
    end = total._sizes[-1] - start if length is None else start + length
    total, envelope = total[:, start:end], envelope[:, start:end]
    if holds_anywhere(envelope.abs() < _LEAST_ENVELOPE):
        raise RuntimeError("the windows add up to zero at some sample, which cannot be recovered")
    signal = total / envelope
    if missing := end - start - signal._sizes[-1]:
        warn_caller(f"istft(): the signal is padded with {missing} zeros to its length")
        signal = _zero_padded(signal, 0, missing)
    return signal if spectra.ndim == 3 else signal[0]
