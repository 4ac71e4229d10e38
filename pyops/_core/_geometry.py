"""Arithmetic on sizes and strides. Views, composites and checks in YAML see it as `geometry`.

For those that come from the runtime, pyops/_runtime/_extension.pyi has the signatures, and
csrc/include/pyops/rules.h what they do.
"""

from __future__ import annotations

import mmap
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from pyops._core._layout import dense_strides as dense_strides
from pyops._core._tensor_base import Tensor
from pyops._runtime._errors import (
    BadIndexError as BadIndexError,
    NoDataError as NoDataError,
    OutOfMemoryError,
)
from pyops._runtime._extension import (
    addressed as addressed,
    broadcast as broadcast,
    existing_dim as existing_dim,
    expanded as expanded,
    infer_shape as infer_shape,
    kept_shape as kept_shape,
    reshaped_strides as reshaped_strides,
    wrap_dim as wrap_dim,
    wrap_dims as wrap_dims,
    wrap_index as wrap_index,
)

_MANY_VIEWS, _VIEW_BYTES = 1 << 16, 400


class Patch(NamedTuple):
    """A gradient that is `values` within `view(gradient, *arguments)`, and zero elsewhere."""

    values: Tensor
    view: Callable[..., Tensor]
    arguments: tuple[Any, ...]

    def add_to(self, sums: Any, edge: object) -> None:
        sums.add_within(edge, *self)


def parts(starts: range) -> range:
    """For making a view of each. Too many fail now, and not once they have filled the memory."""
    try:
        if len(starts) > _MANY_VIEWS:
            mmap.mmap(-1, len(starts) * _VIEW_BYTES, mmap.MAP_PRIVATE).close()
    except (OSError, OverflowError):
        raise OutOfMemoryError(f"there is no memory for {len(starts)} views") from None
    return starts


def row_dims(dim: int | Sequence[int] | None, ndim: int) -> Sequence[int]:
    """What a `dim` argument names, in order. None, or an empty list, is every dimension."""
    dims = (dim,) if isinstance(dim, int) else dim
    return sorted(wrap_dims(dims, ndim)) if dims and ndim else range(ndim)


def replaced(shape: Sequence[int], dim: int, *sizes: int) -> tuple[int, ...]:
    """The shape with these sizes in the place of dimension `dim`."""
    at = wrap_dim(dim, len(shape))
    return (*shape[:at], *sizes, *shape[at + 1 :])


def has_strides(tensor: Tensor, strides: Sequence[int]) -> bool:
    """Ignores the strides that are never stepped along."""
    triples = zip(tensor._sizes, tensor._strides, strides, strict=True)
    return not tensor._numel or all(size == 1 or a == b for size, a, b in triples)


def same_elements(a: Tensor, b: Tensor) -> bool:
    place = ("_storage_id", "_offset") if a._batch or b._batch else ("_address",)
    names = (*place, "_sizes", "_strides", "dtype", "device")
    return all(getattr(a, name) == getattr(b, name) for name in names)


def reinterpreted(tensor: Tensor, itemsize: int) -> tuple[list[int], list[int], int]:
    """The sizes, strides and offset of the same bytes, read as elements of another width."""
    sizes, strides, old = [*tensor._sizes], [*tensor._strides], tensor.itemsize
    if itemsize == old:
        return sizes, strides, tensor._offset
    if not sizes or strides[-1] != 1:
        raise RuntimeError("another element size needs a last dimension whose stride is 1")
    lengths = [length * old for length in (*strides[:-1], sizes[-1], tensor._offset)]
    if any(length % itemsize for length in lengths):
        raise RuntimeError(
            "the last size, the other strides and the offset must be multiples of "
            f"{itemsize // old}"
        )
    *strides, sizes[-1], offset = (length // itemsize for length in lengths)
    return sizes, [*strides, 1], offset


def extent(tensor: Tensor) -> tuple[int, int]:
    """The range of its storage that a tensor lies in, in bytes."""
    first = last = tensor._offset
    for size, stride in zip(tensor._sizes, tensor._strides, strict=True) if tensor._numel else ():
        first += min(0, (size - 1) * stride)
        last += max(0, (size - 1) * stride)
    return first * tensor.itemsize, (last + bool(tensor._numel)) * tensor.itemsize
