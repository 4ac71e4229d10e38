"""The arguments and sizes of sliding windows."""

from __future__ import annotations

from collections.abc import Sequence

from pyops._core import ops
from pyops._tensor import Tensor

Sizes = tuple[int, ...]
Spread = int | Sizes  # one number for all dimensions, or one for each


def per_dimension(name: str, value: Spread, rank: int, least: int = 1) -> Sizes:
    values = (value,) if isinstance(value, int) else value
    if len(values) not in (1, rank):
        raise RuntimeError(f"{name} must have 1 or {rank} numbers, not {list(values)}")
    if min(values) < least:
        raise RuntimeError(f"{name} must be at least {least}, not {value}")
    return values * (rank // len(values))


def require_rank(shape: Sequence[int], rank: int) -> None:
    if len(shape) - rank not in (1, 2):
        raise RuntimeError(
            f"expected an input of {rank + 1} dimensions, or {rank + 2} with a batch, not of shape "
            f"{list(shape)}"
        )


def require_elements(shape: Sequence[int], count: int) -> None:
    if 0 in shape[-count:]:
        raise RuntimeError(f"the last {count} sizes of shape {list(shape)} must not be zero")


def window_counts(
    sizes: Sizes, kernel: Sizes, stride: Sizes, padding: Sizes, dilation: Sizes, ceil: bool = False
) -> Sizes:
    """With `ceil`, a last window may overhang, if it starts before the padding at the end."""
    counts = []
    for size, taps, step, margin, gap in zip(sizes, kernel, stride, padding, dilation, strict=True):
        count = (size + 2 * margin - gap * (taps - 1) - 1 + (step - 1) * ceil) // step + 1
        counts.append(count - (ceil and (count - 1) * step >= size + margin))
    if min(counts) < 1:
        raise RuntimeError(
            f"a window of size {list(kernel)} and dilation {list(dilation)} does not fit in "
            f"{list(sizes)} with padding {list(padding)}"
        )
    return tuple(counts)


def resampled(
    input: Tensor, dim: int, size: int, mode: str, window: Sizes, step: float, corners: bool
) -> Tensor:
    """Channels that are innermost in memory stay there, which needs no copy, and vectorises."""
    if input._contiguous or dim < 2 or not (moved := input.movedim(1, -1))._contiguous:
        return ops._resample(input, dim, size, mode, window, step, corners, False)
    return ops._resample(moved, dim - 1, size, mode, window, step, corners, False).movedim(-1, 1)


def channels_apart(batch: Tensor) -> Tensor:
    """One tiled copy is faster than a kernel that picks each channel out of all the others."""
    return batch.contiguous() if batch.ndim > 2 and batch._strides[1] == 1 else batch
