"""Finding equal elements, and counting them or those in bins."""

from __future__ import annotations

from pyops._batching.tensors import every_example, holds_anywhere
from pyops._composites.searching import count_below
from pyops._core import _dtype, _geometry, ops
from pyops._core._promotion import kind_of
from pyops._tensor import Tensor


def _row_ranks(rows: Tensor) -> Tensor:
    """Integers that are ordered as the rows are. Pairs of columns merge until one is left."""
    columns, count = rows.t(), rows._sizes[0]
    while True:
        ranks = count_below(columns.sort()[0], columns, False)
        if len(ranks) == 1:
            return ranks[0]
        pairs = len(ranks) // 2 * 2
        columns = ops.cat((ranks[:pairs:2] * count + ranks[1:pairs:2], ranks[pairs:]))


def distinct(
    tensor: Tensor, return_inverse: bool, return_counts: bool, dim: int | None, sorts: bool
) -> Tensor | tuple[Tensor, ...]:
    """Finds the runs of equal elements or slices, after sorting them if asked to."""
    at = 0 if dim is None else _geometry.existing_dim(dim, tensor.ndim)
    items = tensor.reshape(-1) if dim is None else tensor.movedim(at, 0)
    count = len(items)
    if count and not items._numel:
        raise RuntimeError(f"the slices along dimension {dim} have no elements to compare")
    order = None
    if sorts and count:
        order = (items if items.ndim == 1 else _row_ranks(items.detach().flatten(1))).argsort()
        items = items.index_select(0, order)
    is_first = ops.ones(count, dtype=_dtype.bool, device=tensor.device)
    differs = items[1:] != items[:-1]
    is_first[1:] = differs if items.ndim == 1 else differs.flatten(1).any(1)
    starts = ops.argwhere(is_first).squeeze(1)
    results = [items.index_select(0, starts).movedim(0, at).contiguous()]
    if return_inverse:
        inverse = is_first.cumsum(0) - 1
        if order is not None:
            inverse = ops.empty_like(inverse).scatter_(0, order, inverse)
        results.append(inverse.view(tensor._sizes) if dim is None else inverse)
    if return_counts:
        results.append(starts.diff(append=count))
    return tuple(results) if len(results) > 1 else results[0]


def bincount(tensor: Tensor, weights: Tensor | None, minlength: int) -> Tensor:
    low, high = (end.item() for end in tensor.aminmax()) if tensor._numel else (0, -1)
    if low < 0:
        raise RuntimeError(f"only integers from 0 up can be counted, not {low}")
    if weights is None:
        weights = ops.ones((), dtype=_dtype.int64, device=tensor.device)
    elif weights.is_complex():
        raise RuntimeError("the weights must be real")
    dtype = weights.dtype if not weights.ndim or weights.dtype is _dtype.float32 else _dtype.float64
    # A float32 total would stop growing at 2**24 times a weight.
    weights = weights.double() if weights.ndim else weights
    totals = weights.new_zeros(max(high + 1, minlength))
    return ops._scatter_add_(totals, weights, tensor.long(), 0, 1, False).to(dtype)


def _ends_of_bins(values: Tensor, bins: int, low: float, high: float) -> tuple[Tensor, Tensor]:
    """In double precision."""
    first, last = (values.new_full((), float(end), dtype=_dtype.float64) for end in (low, high))
    if low == high:
        if values._numel:
            first, last = (end.double() for end in values.aminmax())
        margin = (first.abs() * (bins * 2.0**-52)).clamp(min=1) * (first == last)
        first, last = first - margin, last + margin
    if holds_anywhere(~(first.isfinite() & last.isfinite() & (first < last))):
        ends = " to ".join(str(every_example(end).tolist()) for end in (first, last))
        raise RuntimeError(f"the range from {ends} is not finite and ascending")
    # A float32 0.7 is less than the double, and yet it belongs to a range that starts at 0.7.
    least, most = (end.to(values.dtype).double() for end in (first, last))
    is_usable = (most - least).isfinite() & (least < most)
    return ops.where(is_usable, least, first), ops.where(is_usable, most, last)


def histc(tensor: Tensor, bins: int, low: float, high: float) -> Tensor:
    if max(kind_of(low), kind_of(high)) == _dtype.COMPLEX:
        raise RuntimeError("the range must be real")
    values = tensor.detach().reshape(-1)
    places = ops._bin_of(values.double(), bins, *_ends_of_bins(values, bins, low, high))
    counts = places.new_zeros(bins + 1)
    ops._scatter_add_(counts, counts.new_ones(()), places, 0, 1, False)
    return counts[:-1].to(tensor.dtype)
