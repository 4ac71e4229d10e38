"""Arithmetic on sizes and strides. Views, composites and checks in YAML see it as `geometry`."""

from __future__ import annotations

import math
import mmap
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from pyops._core._layout import dense_strides
from pyops._core._tensor_base import Tensor
from pyops._runtime._errors import BadIndexError, NoDataError as NoDataError, OutOfMemoryError

_MANY_VIEWS, _VIEW_BYTES = 1 << 16, 400


class Patch(NamedTuple):
    """A gradient that is `values` within `view(gradient, *arguments)`, and zero elsewhere."""

    values: Tensor
    view: Callable[..., Tensor]
    arguments: tuple[Any, ...]


def parts(starts: range) -> range:
    """For making a view of each. Too many fail now, and not once they have filled the memory."""
    try:
        if len(starts) > _MANY_VIEWS:
            mmap.mmap(-1, len(starts) * _VIEW_BYTES, mmap.MAP_PRIVATE).close()
    except (OSError, OverflowError):
        raise OutOfMemoryError(f"there is no memory for {len(starts)} views") from None
    return starts


def wrap_dim(dim: int, ndim: int) -> int:
    """A dimension counted from the front. A 0-dim tensor is taken to have one."""
    count = ndim or 1
    if not -count <= dim < count:
        raise BadIndexError(f"dimension {dim} is out of range: expected {-count} to {count - 1}")
    return dim % count


def existing_dim(dim: int, ndim: int) -> int:
    if not ndim:
        raise BadIndexError("a 0-dim tensor has no dimension to index")
    return wrap_dim(dim, ndim)


def wrap_dims(dims: Sequence[int], ndim: int) -> list[int]:
    wrapped = [wrap_dim(dim, ndim) for dim in dims]
    if len(set(wrapped)) < len(wrapped):
        raise RuntimeError(f"{list(dims)} names a dimension twice")
    return wrapped


def row_dims(dim: int | Sequence[int] | None, ndim: int) -> Sequence[int]:
    """What a `dim` argument names, in order. None, or an empty list, is every dimension."""
    dims = (dim,) if isinstance(dim, int) else dim
    return sorted(wrap_dims(dims, ndim)) if dims and ndim else range(ndim)


def wrap_index(index: int, dim: int, size: int) -> int:
    if not -size <= index < size:
        raise BadIndexError(f"index {index} is out of range for dimension {dim} of size {size}")
    return index % size


def replaced(shape: Sequence[int], dim: int, *sizes: int) -> tuple[int, ...]:
    """The shape with these sizes in the place of dimension `dim`."""
    at = wrap_dim(dim, len(shape))
    return (*shape[:at], *sizes, *shape[at + 1 :])


def addressed(shape: Sequence[int], index: Sequence[int], dim: int, span: int) -> tuple[int, ...]:
    """The shape of what an index picks. It addresses `span` dimensions from `dim` as one, and takes
    the others whole; or, if `span` is -1, it addresses `dim` and has a place for every element."""
    return tuple(index) if span < 0 else (*shape[:dim], *index, *shape[dim + span :])


def has_strides(tensor: Tensor, strides: Sequence[int]) -> bool:
    """Ignores the strides that are never stepped along."""
    triples = zip(tensor._sizes, tensor._strides, strides, strict=True)
    return not tensor._numel or all(size == 1 or a == b for size, a, b in triples)


def same_elements(a: Tensor, b: Tensor) -> bool:
    place = ("_storage_id", "_offset") if a._batch or b._batch else ("_address",)
    names = (*place, "_sizes", "_strides", "dtype", "device")
    return all(getattr(a, name) == getattr(b, name) for name in names)


def broadcast(*shapes: Sequence[int]) -> tuple[int, ...]:
    distinct = {tuple(shape) for shape in shapes if shape}
    if len(distinct) <= 1:
        return distinct.pop() if distinct else ()
    result = [1] * max(map(len, shapes))
    for shape in shapes:
        for dim, size in enumerate(shape, len(result) - len(shape)):
            if result[dim] == 1:
                result[dim] = size
            elif size not in (1, result[dim]):
                shown = " and ".join(str(list(shape)) for shape in shapes)
                raise RuntimeError(f"shapes {shown} cannot be broadcast together")
    return tuple(result)


def expanded(
    sizes: Sequence[int], strides: Sequence[int], shape: Sequence[int]
) -> tuple[list[int], list[int]]:
    """The sizes and strides after broadcasting to `shape`, in which -1 keeps a size."""
    added = len(shape) - len(sizes)
    new_sizes, new_strides = list(shape), [0] * len(shape)
    fits = added >= 0
    for dim in range(added, len(shape)) if fits else ():
        size = sizes[dim - added]
        if shape[dim] in (-1, size):
            new_sizes[dim], new_strides[dim] = size, strides[dim - added]
        elif size != 1:
            fits = False
    if not fits or min(new_sizes, default=0) < 0:
        raise RuntimeError(f"shape {list(sizes)} cannot be expanded to {list(shape)}")
    return new_sizes, new_strides


def infer_shape(shape: Sequence[int], numel: int) -> list[int]:
    """Replaces a -1 by the size that makes the shape hold `numel` elements."""
    sizes = list(shape)
    if sizes.count(-1) == 1 and (known := -math.prod(sizes)) > 0:
        sizes[sizes.index(-1)] = numel // known
    if math.prod(sizes) != numel or min(sizes, default=0) < 0:
        problem = "is ambiguous for" if -1 in sizes and not numel else "cannot hold exactly"
        raise RuntimeError(f"shape {list(shape)} {problem} {numel} elements")
    return sizes


def reshaped_strides(tensor: Tensor, shape: Sequence[int]) -> list[int] | None:
    """The strides that give the same elements that shape, or None if only a copy can."""
    if tensor._contiguous:
        return dense_strides(shape)
    # Runs of evenly spaced elements, outermost first. No new dimension may straddle two.
    runs: list[tuple[int, int]] = []
    for size, stride in zip(tensor._sizes, tensor._strides, strict=True):
        if runs and runs[-1][1] == size * stride:
            runs[-1] = (runs[-1][0] * size, stride)
        elif size != 1:
            runs.append((size, stride))
    strides = []
    left, stride = runs.pop()
    for size in reversed(shape):
        if left == 1 and runs:
            left, stride = runs.pop()
        if left % size:
            return None
        strides.append(stride)
        left, stride = left // size, stride * size
    return strides[::-1]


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
