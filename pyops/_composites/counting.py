"""Searching sorted rows, and finding and counting equal elements."""

from __future__ import annotations

import math

import pyops
from pyops import _dtype, _geometry
from pyops._composites.kinds import kind_of, promoted
from pyops._tensor import Tensor


def _in_common_dtype(first: Tensor | complex, second: Tensor | complex) -> tuple[Tensor, Tensor]:
    """A Python integer keeps its value, even if the other's dtype cannot hold it."""
    dtype = pyops.result_type(first, second)
    if dtype._kind <= _dtype.INTEGRAL and dtype is not _dtype.uint64:
        tensors = [pyops.as_tensor(each) for each in (first, second)]
        dtype = promoted(tensors)
    return pyops.as_tensor(first, dtype), pyops.as_tensor(second, dtype)


def searchsorted(
    sequence: Tensor,
    values: Tensor | float,
    out_int32: bool,
    right: bool,
    side: str | None,
    sorter: Tensor | None,
) -> Tensor:
    if sorter is not None:
        if sorter._sizes != sequence._sizes or sorter.dtype not in (_dtype.int32, _dtype.int64):
            raise RuntimeError(f"sorter must be indices of the same shape, not {sorter._summary}")
        sequence = sequence.detach().gather(-1, sorter)
    sequence, found = _in_common_dtype(sequence, values)
    shape = found._sizes
    if sequence.ndim == 1:
        found = found.reshape(-1)
    elif not sequence.ndim or sequence._sizes[:-1] != shape[:-1]:
        raise RuntimeError(
            f"rows of shape {list(sequence._sizes)} cannot be searched for values of shape "
            f"{list(shape)}"
        )
    if out_int32 and sequence._sizes[-1] >= 1 << 31:
        raise RuntimeError("the rows are too long for int32 indices")
    places = pyops._search(sequence, found, right or side == "right").view(shape)
    return places.int() if out_int32 else places


def isin(
    elements: Tensor | float, test_elements: Tensor | float, assume_unique: bool, invert: bool
) -> Tensor:
    values, tests = _in_common_dtype(elements, test_elements)
    if not tests._numel:
        return pyops.full_like(values, invert, dtype=_dtype.bool)
    ordered = tests.detach().reshape(-1).sort()[0]
    nearest = ordered.take(pyops.searchsorted(ordered[:-1], values))
    return nearest != values if invert else nearest == values


def _row_ranks(rows: Tensor) -> Tensor:
    """Integers that are ordered as the rows are. Pairs of columns merge until one is left."""
    columns, count = rows.t(), rows._sizes[0]
    while True:
        ranks = pyops._search(columns.sort()[0], columns, False)
        if len(ranks) == 1:
            return ranks[0]
        pairs = len(ranks) // 2 * 2
        columns = pyops.cat((ranks[:pairs:2] * count + ranks[1:pairs:2], ranks[pairs:]))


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
    is_first = pyops.ones(count, dtype=_dtype.bool)
    is_first[1:] = (items[1:] != items[:-1]).any(tuple(range(1, items.ndim)))
    starts = pyops.argwhere(is_first).squeeze(1)
    results = [items.index_select(0, starts).movedim(0, at).contiguous()]
    if return_inverse:
        inverse = is_first.cumsum(0) - 1
        if order is not None:
            inverse = pyops.empty_like(inverse).scatter_(0, order, inverse)
        results.append(inverse.view(tensor._sizes) if dim is None else inverse)
    if return_counts:
        results.append(starts.diff(append=count))
    return tuple(results) if len(results) > 1 else results[0]


def bincount(tensor: Tensor, weights: Tensor | None, minlength: int) -> Tensor:
    low, high = (end.item() for end in tensor.aminmax()) if tensor._numel else (0, -1)
    if low < 0:
        raise RuntimeError(f"only integers from 0 up can be counted, not {low}")
    if weights is None:
        weights = pyops.ones((), dtype=_dtype.int64)
    elif weights.is_complex():
        raise RuntimeError("the weights must be real")
    dtype = weights.dtype if not weights.ndim or weights.dtype is _dtype.float32 else _dtype.float64
    # A float32 total would stop growing at 2**24 times a weight.
    weights = weights.double() if weights.ndim else weights
    totals = weights.new_zeros(max(high + 1, minlength))
    return pyops._scatter_add_(totals, weights, tensor.long(), 0, 1, False).to(dtype)


def histc(tensor: Tensor, bins: int, low: float, high: float) -> Tensor:
    if max(kind_of(low), kind_of(high)) == _dtype.COMPLEX:
        raise RuntimeError("the range must be real")
    if low == high and tensor._numel:
        low, high = (end.item() for end in tensor.aminmax())
    if low == high:
        low, high = low - 1, high + 1
    if not (math.isfinite(low) and math.isfinite(high) and low < high):
        raise RuntimeError(f"the range from {low} to {high} is not finite and ascending")
    places = pyops._bin_of(tensor.detach().double().reshape(-1), bins, float(low), float(high))
    counts = places.new_zeros(bins + 1)
    return pyops._scatter_add_(counts, counts.new_ones(()), places, 0, 1, False)[:-1].to(
        tensor.dtype
    )


def repeat_interleave(
    tensor: Tensor, repeats: Tensor | int, dim: int | None, output_size: int | None
) -> Tensor:
    if dim is None:
        tensor, dim = tensor.reshape(-1), 0
    at = _geometry.existing_dim(dim, tensor.ndim)
    length = tensor._sizes[at]
    if isinstance(repeats, Tensor):
        if repeats.ndim > 1 or repeats._numel not in (1, length):
            raise RuntimeError(f"expected 1 or {length} counts, not shape {list(repeats._sizes)}")
        sources = pyops.repeat_interleave(repeats.view(-1).expand(length), output_size=output_size)
        return tensor.index_select(at, sources)
    if repeats < 0 or output_size not in (None, length * repeats):
        raise RuntimeError(
            f"{length} elements, {repeats} times each, are not {output_size or 'a size'}"
        )
    spread = tensor.unsqueeze(at + 1).expand(_geometry.replaced(tensor._sizes, at, length, repeats))
    return spread.clone(memory_format=pyops.contiguous_format).flatten(at, at + 1)


def repeated_indices(repeats: Tensor, output_size: int | None) -> Tensor:
    if repeats.is_meta and output_size is not None:
        return repeats.new_empty(output_size)
    if repeats._numel and (least := repeats.amin().item()) < 0:
        raise RuntimeError(f"a count cannot be negative, as {least} is")
    if repeats.sum(dtype=_dtype.float64).item() >= 1 << 62:
        raise RuntimeError("the counts add up to more elements than a tensor can have")
    ends = repeats.cumsum(0)
    total = ends[-1].item() if ends._numel else 0
    if output_size not in (None, total):
        raise RuntimeError(f"the counts add up to {total}, not to {output_size}")
    steps = pyops._scatter_add_(ends.new_zeros(total + 1), ends.new_ones(()), ends, 0, 1, False)
    return steps[:-1].cumsum(0).to(repeats.dtype)
