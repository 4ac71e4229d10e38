"""Max pooling, and the resampling that average pooling and interpolation are made of."""

from __future__ import annotations

import math
from collections.abc import Sequence

from pyops._core import _dtype, _geometry
from pyops._tensor import Tensor
from pyops.cuda._natives import kernel
from pyops.cuda._natives.windows import as_volumes, axes_of, passed

# In the order of resampling_taps.h.
_POOLING = ("sum", "mean", "padded mean")
_PICKING = ("nearest", "nearest-exact")
_REACH = {"linear": 1, "cubic": 2, "smooth linear": 1, "smooth cubic": 2}
_MODES = (*_POOLING, "area", *_PICKING, *_REACH)


def _pool(gives: str, source: Tensor, size: Sequence[int], *window: Sequence[int]) -> Tensor:
    shape = (*source._sizes[:2], *size)
    axes = axes_of(source._sizes, shape, *window)
    result = source.new_empty(shape, dtype=_dtype.int64 if gives == "places" else source.dtype)
    if not result._numel:
        return result
    source, target = as_volumes(source), as_volumes(result)
    reach = math.prod(
        length + axis.padding + count * axis.stride + axis.taps * axis.dilation
        for axis, length, count in zip(axes, source._sizes[2:], target._sizes[2:], strict=True)
    )
    if not source._numel or reach >= 1 << 60:
        raise RuntimeError("the windows do not fit the input")
    if math.prod(axis.taps for axis in axes) >= 1 << 31:
        raise RuntimeError("a window has too many elements")
    kernel("max_pool", "_max_pool")(
        target._numel, source=source, target=target, window=passed(axes), gives=gives
    )
    return result


def max_pool(self: Tensor, size: Sequence[int], *window: Sequence[int]) -> Tensor:
    return _pool("values", self, size, *window)


def max_pool_places(self: Tensor, size: Sequence[int], *window: Sequence[int]) -> Tensor:
    return _pool("places", self, size, *window)


def _is_pooling_window(window: Sequence[int], outputs: int) -> bool:
    if len(window) != 3:
        return False
    taps, stride, padding = window
    return 0 < taps < 1 << 40 and 0 <= padding < 1 << 40 and stride > 0 and stride * outputs < 2**60


def _weights_per_output(mode: str, step: float, inputs: int) -> int:
    """At most. The modes that do not interpolate weigh all of an output's inputs alike."""
    if mode not in _REACH:
        return 1
    blur = max(step, 1) if mode.startswith("smooth") else 1
    return min(math.ceil(2 * _REACH[mode] * blur) + 1, inputs)


def resample(
    self: Tensor,
    dim: int,
    size: int,
    mode: str,
    window: Sequence[int],
    step: float,
    corners: bool,
    transposed: bool,
) -> Tensor:
    length = self._sizes[dim] if self.ndim else 0
    inputs, outputs = (size, length) if transposed else (length, size)
    if (
        mode not in (_MODES if self.is_floating_point() else ("sum", *_PICKING))
        or not (0 <= dim < self.ndim and step >= 0 and step * max(size, outputs) < 2**60)
        or (mode in _POOLING and not _is_pooling_window(window, outputs))
    ):
        raise RuntimeError("the mode, dimension, window or step is out of range")
    shape = _geometry.replaced(self._sizes, dim, size)
    if not self._numel or not size:
        return self.new_zeros(shape)

    taps = self.new_empty((outputs, 2), dtype=_dtype.int64)
    weights = taps.new_empty(
        (outputs, _weights_per_output(mode, step, inputs)), dtype=_dtype.float64
    )
    kernel("resample_taps", "_resample")(
        outputs,
        weights=weights,
        taps=taps,
        inputs=inputs,
        mode=_MODES.index(mode),
        window=window if mode in _POOLING else (1, 1, 0),
        step=float(step),
        corners=corners,
    )
    if mode not in _REACH:
        weights = weights.expand(outputs, inputs)
    readers = None
    if transposed:
        readers = taps.new_empty((inputs, 2))
        kernel("resample_readers", "_resample")(inputs, readers=readers, taps=taps)
    source = self.reshape(math.prod(shape[:dim]), length, -1)
    target = self.new_empty((source._sizes[0], size, source._sizes[2]))
    kernel("resample", "_resample")(
        target._numel, source=source, target=target, taps=taps, weights=weights, readers=readers
    )
    return target.view(shape)
