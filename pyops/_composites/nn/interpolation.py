"""Resizing images, one dimension after another."""

from __future__ import annotations

import math
from collections.abc import Sequence

from pyops._composites.creation import in_dtype
from pyops._composites.nn.windows import Sizes, require_elements, resampled
from pyops._core import _dtype
from pyops._tensor import Tensor

# The kernel's name for each mode that interpolates, and its number of spatial dimensions.
_INTERPOLATING = {
    "linear": ("linear", 1),
    "bilinear": ("linear", 2),
    "trilinear": ("linear", 3),
    "bicubic": ("cubic", 2),
}
_PICKING = ("nearest", "nearest-exact")


def _kernel_mode(mode: str, rank: int, align_corners: bool | None, antialias: bool) -> str:
    if mode not in (*_INTERPOLATING, *_PICKING, "area"):
        raise NotImplementedError(f"interpolate(): there is no mode {mode!r}")
    if align_corners is not None and mode not in _INTERPOLATING:
        raise ValueError(f"align_corners has no meaning in mode {mode!r}")
    if antialias and (mode not in ("bilinear", "bicubic") or rank != 2):
        raise ValueError("antialias needs mode 'bilinear' or 'bicubic', and 4 dimensions")
    name, wanted = _INTERPOLATING.get(mode, (mode, min(max(rank, 1), 3)))
    if rank != wanted:
        raise NotImplementedError(
            f"interpolate(): mode {mode!r} takes {wanted + 2} dimensions, not {rank + 2}"
        )
    return f"smooth {name}" if antialias else name


def _one_each(name: str, value: float | Sequence[float], rank: int) -> Sequence[float]:
    values = value if isinstance(value, tuple) else (value,) * rank
    if len(values) != rank:
        raise ValueError(f"{name} must have a number for each of {rank} dimensions, not {value}")
    return values  # type: ignore[return-value]


def _is_even(name: str, sizes: Sizes, wanted: int, dim: int) -> bool:
    """Whether PyTorch goes by the sizes alone, whatever factor they were rounded from."""
    if name == "nearest" and len(sizes) == 2:
        return wanted in (sizes[dim], 2 * sizes[dim])
    return wanted == sizes[dim] and name not in ("cubic", *_PICKING)


def interpolate(
    input: Tensor,
    size: int | Sizes | None,
    scale_factor: float | Sequence[float] | None,
    mode: str,
    align_corners: bool | None,
    recompute_scale_factor: bool | None,
    antialias: bool,
) -> Tensor:
    sizes = input._sizes[2:]
    name = _kernel_mode(mode, input.ndim - 2, align_corners, antialias)
    require_elements(input._sizes, len(sizes) + 1)
    if size is not None and scale_factor is None and not recompute_scale_factor:
        factors, wanted = None, [int(n) for n in _one_each("size", size, len(sizes))]
    elif size is None and scale_factor is not None:
        factors = _one_each("scale_factor", scale_factor, len(sizes))
        if not all(map(math.isfinite, factors)):
            raise ValueError(f"scale_factor must be finite, not {scale_factor}")
        wanted = [math.floor(n * factor) for n, factor in zip(sizes, factors, strict=True)]
    else:
        raise ValueError("give either size, or scale_factor and perhaps recompute_scale_factor")
    if min(wanted) < 1:
        raise RuntimeError(f"the result would have size {wanted}")
    if not (input.dtype.is_floating_point or input.dtype is _dtype.uint8 or mode in _PICKING):
        raise RuntimeError(f"mode {mode!r} does not support {input.dtype._name}")

    if input.ndim == (5 if mode == "area" else 3):  # PyTorch's results are then contiguous
        input = input.contiguous()
    result = in_dtype(input, _dtype.int64 if input.dtype is _dtype.int64 else input.dtype._real)
    # The last dimension's pass is the slowest, so it runs when there are the fewest elements.
    order = range(len(sizes))
    for d in reversed(order) if math.prod(wanted[:-1]) > math.prod(sizes[:-1]) else order:
        if align_corners:
            step = (sizes[d] - 1) / (wanted[d] - 1) if wanted[d] > 1 else 0.0
        elif factors and not recompute_scale_factor and not _is_even(name, sizes, wanted[d], d):
            step = 1 / factors[d]
        else:
            step = sizes[d] / wanted[d]
        result = resampled(result, d + 2, wanted[d], name, (), step, bool(align_corners))
    return in_dtype(
        result.round().clamp(0, 255) if input.dtype is _dtype.uint8 else result, input.dtype
    )
