"""Pooling over windows of a fixed size, or over as many windows as are asked for."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache
from itertools import chain

from pyops._composites.creation import in_dtype
from pyops._composites.nn.windows import (
    Sizes,
    Spread,
    channels_apart,
    per_dimension,
    require_elements,
    require_rank,
    resampled,
    window_counts,
)
from pyops._core import _dtype, ops
from pyops._tensor import Tensor

_WIDEST_WINDOW = 1024  # that `_window_maxima` takes


@lru_cache(1024)
def _geometry(
    rank: int,
    shape: Sizes,
    kernel: Spread,
    stride: Spread | None,
    padding: Spread,
    dilation: Spread,
    ceil: bool,
) -> tuple[Sizes, Sizes, Sizes, Sizes, Sizes]:
    """The result's size, and the four arguments for each dimension."""
    require_rank(shape, rank)
    require_elements(shape, rank + 1)
    kernel = per_dimension("kernel_size", kernel, rank)
    stride = per_dimension("stride", kernel if stride is None or stride == () else stride, rank)
    padding = per_dimension("padding", padding, rank, 0)
    dilation = per_dimension("dilation", dilation, rank)
    if any(2 * margin > taps for margin, taps in zip(padding, kernel, strict=True)):
        raise RuntimeError(
            f"padding {list(padding)} is more than half of kernel_size {list(kernel)}"
        )
    size = window_counts(shape[-rank:], kernel, stride, padding, dilation, ceil)
    for length, count, step, margin, gap in zip(
        shape[-rank:], size, stride, padding, dilation, strict=True
    ):
        starts = range(-margin, min(count * step - margin, 0), step) if gap > length else ()
        if any(start % gap >= length for start in starts):
            raise RuntimeError(f"with dilation {gap}, a window misses all {length} elements")
    return size, kernel, stride, padding, dilation


def _has_channels_last(images: Tensor) -> bool:
    """And enough of them for a vector, in a dtype and a size that the formula for those takes."""
    _, channels, height, width = images._sizes
    is_taken = images.dtype in (_dtype.float32, _dtype.float64) and height * width < 1 << 31
    return is_taken and images._strides[1] == 1 and channels >= 8 and not images._contiguous


def max_pool(
    input: Tensor,
    rank: int,
    kernel: Spread,
    stride: Spread | None,
    padding: Spread,
    dilation: Spread,
    ceil: bool,
    with_indices: bool,
) -> Tensor | tuple[Tensor, Tensor]:
    geometry = _geometry(rank, input._sizes, kernel, stride, padding, dilation, ceil)
    is_batch = input.ndim == rank + 2
    is_plain = is_batch and rank == 2 and not with_indices and max(geometry[1]) <= _WIDEST_WINDOW
    if is_plain and _has_channels_last(input):
        pooled = ops._window_maxima(input.movedim(1, -1), *chain.from_iterable(geometry))
        return pooled.movedim(-1, 1).contiguous()
    batch = input if is_batch else input.unsqueeze(0)
    if not input.dtype.is_floating_point:
        batch = batch.to(_dtype.int64)
    batch = channels_apart(batch)
    values = ops._max_pool(batch, *geometry)
    if values.dtype is not input.dtype:
        values = values.to(input.dtype)
    if not with_indices:
        return values if is_batch else values.squeeze(0)
    places = ops._max_pool_places(batch, *geometry)
    return (values, places) if is_batch else (values.squeeze(0), places.squeeze(0))


def _over_windows(input: Tensor, mode: str, geometry: Sequence[Sizes]) -> Tensor:
    """The outer dimensions come first, since their passes are vectorised and leave less to do."""
    first = input.ndim - len(geometry[0])
    for dim, (size, *window) in enumerate(zip(*geometry, strict=True), first):
        input = resampled(input, dim, size, mode, tuple(window), 0.0, False)
    return input


def _arranged(pooled: Tensor, rank: int) -> Tensor:
    """PyTorch's averages over three dimensions are contiguous, wherever the channels were."""
    return pooled.contiguous() if rank == 3 else pooled


def avg_pool(
    input: Tensor,
    rank: int,
    kernel: Spread,
    stride: Spread | None,
    padding: Spread,
    ceil: bool,
    counts_padding: bool,
    divisor: int | None,
) -> Tensor:
    geometry = _geometry(rank, input._sizes, kernel, stride, padding, 1, ceil)[:4]
    if divisor == 0:
        raise RuntimeError("divisor_override must not be zero")
    mode = "padded mean" if counts_padding else "mean"
    if input.dtype.is_floating_point:
        pooled = _over_windows(
            in_dtype(input, input.dtype._real), "sum" if divisor else mode, geometry
        )
        return in_dtype(_arranged(pooled / divisor if divisor else pooled, rank), input.dtype)
    ones = ops.ones(input._sizes[-rank:], dtype=_dtype.float64, device=input.device)
    counts = _over_windows(ones, "sum", geometry) / _over_windows(ones, mode, geometry)
    sums = _arranged(_over_windows(input, "sum", geometry), rank)
    return ops.div(sums, divisor or counts.round().to(input.dtype), rounding_mode="trunc")


def adaptive_avg_pool(input: Tensor, rank: int, size: int | Sequence[int | None]) -> Tensor:
    if input.ndim <= rank > 1:  # PyTorch's class for this one mistake
        raise ValueError(f"expected at least {rank + 1} dimensions, not shape {list(input._sizes)}")
    require_rank(input._sizes, rank)
    require_elements(input._sizes, rank)
    wanted = (size,) * rank if isinstance(size, int) else tuple(size)
    if len(wanted) != rank or any(n is not None and n < 0 for n in wanted):
        raise RuntimeError(f"output_size must have {rank} sizes that are not negative, not {size}")
    if wanted == (1,) * rank:
        return input.mean(tuple(range(-rank, 0)), True)
    result = in_dtype(input, input.dtype._real)
    for dim, count in enumerate(wanted, input.ndim - rank):
        count = input._sizes[dim] if count is None else count
        result = resampled(result, dim, count, "area", (), 0.0, False)
    return in_dtype(_arranged(result, rank), input.dtype)
