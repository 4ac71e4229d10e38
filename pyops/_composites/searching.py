"""Searching sorted rows."""

from __future__ import annotations

from pyops._composites.creation import in_dtype
from pyops._core import _device, _dtype, _promotion, ops
from pyops._core._promotion import promoted
from pyops._tensor import Tensor

_MIXED_SIGNS = [
    {_dtype.uint64, signed} for signed in (_dtype.int8, _dtype.int16, _dtype.int32, _dtype.int64)
]


def _in_common_dtype(first: Tensor | complex, second: Tensor | complex) -> tuple[Tensor, Tensor]:
    """A Python integer keeps its value, even if the other's dtype cannot hold it."""
    if (
        type(first) is type(second) is Tensor
        and first.dtype is second.dtype
        and first.ndim
        and second.ndim
    ):
        return first, second
    dtype = _promotion.result_type(first, second)
    if dtype._kind <= _dtype.INTEGRAL and dtype is not _dtype.uint64:
        tensors = [ops.as_tensor(each) for each in (first, second)]
        dtype = promoted(tensors)
    device = _device.of_operands(each for each in (first, second) if isinstance(each, Tensor))
    return ops.as_tensor(first, dtype, device), ops.as_tensor(second, dtype, device)


def count_below(rows: Tensor, values: Tensor, right: bool) -> Tensor:
    """They have one dtype. Narrow rows are widened only where they are read."""
    if rows.dtype.is_floating_point:
        values = in_dtype(values, rows.dtype._real)
    elif rows.dtype.itemsize < 4 or rows.dtype is _dtype.uint32:
        values = values.long()
    return ops._search(rows, values, int(right), rows._sizes[-1].bit_length())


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
    places = count_below(sequence, found, right or side == "right").view(shape)
    return places.int() if out_int32 else places


def isin(
    elements: Tensor | float, test_elements: Tensor | float, assume_unique: bool, invert: bool
) -> Tensor:
    if {getattr(each, "dtype", None) for each in (elements, test_elements)} in _MIXED_SIGNS:
        assert isinstance(elements, Tensor) and isinstance(test_elements, Tensor)
        # Their common dtype is float64, which would round. Equal bits are equal below 2**63.
        bits = elements.long()
        found = ops.isin(bits, test_elements.long()) & (bits >= 0)
        return ~found if invert else found
    values, tests = _in_common_dtype(elements, test_elements)
    if not tests._numel:
        return ops.full_like(values, invert, dtype=_dtype.bool)
    ordered = tests.detach().reshape(-1).sort()[0]
    nearest = ordered.take(ops.searchsorted(ordered[:-1], values))
    return nearest != values if invert else nearest == values
