"""Plans a walk over the elements of a table that an index picks, beside a tensor of as many values.
The arguments and their checks are those of csrc/kernels/index/addressing.h."""

from __future__ import annotations

import math
from functools import lru_cache
from typing import Any, NamedTuple

from pyops._core import _dtype
from pyops._runtime import _extension
from pyops._tensor import Tensor
from pyops.cuda._natives.spaces import Axis, merged, packed

_MOST_DIMS = 64
_WORDS = {1: _dtype.uint8, 2: _dtype.uint16, 4: _dtype.uint32, 8: _dtype.uint64}

_Shape = tuple[tuple[int, ...], tuple[int, ...]]  # sizes and strides


class Plan(NamedTuple):
    """An axis has strides in the table, the index and the values, and among the entries' numbers
    and places."""

    axes: tuple[int, ...]
    picked: int
    entry_axes: tuple[int, ...]  # without those along which one entry picks a whole slice
    entries: int
    parts: tuple[int, ...]  # the dimensions that are addressed as one
    limit: int
    places: int
    can_conflict: bool  # whether different values can go to one place
    width: int  # the neighbouring elements that the plan takes as one


def _picked_axes(table: _Shape, index: _Shape, values: _Shape, dim: int, span: int) -> list[Axis]:
    rank, index_rank = len(table[0]), len(index[0])
    used, ndim = (min(rank, 1), rank) if span < 0 else (span, rank - span + index_rank)
    fits = 0 <= dim <= rank - used and len(values[0]) <= ndim <= _MOST_DIMS
    if not fits or (span < 0 and index_rank != ndim):
        raise RuntimeError("the dimensions of the index do not fit")
    if span < 0:
        steps = [0 if d == dim else stride for d, stride in enumerate(table[1])]
        axes = list(zip(index[0], steps, index[1], strict=True))
    else:
        axes = [(size, stride, 0) for size, stride in zip(*table, strict=True)]
        axes[dim : dim + span] = [(size, 0, stride) for size, stride in zip(*index, strict=True)]
    picked: list[Axis] = []
    for d in reversed(range(ndim)):
        size, own = axes[d][0], d - ndim + len(values[0])
        repeats = own < 0 or values[0][own] == 1
        is_too_long = span < 0 and d != dim and size > table[0][d]
        if is_too_long or not (repeats or values[0][own] == size):
            raise RuntimeError(f"the shapes do not fit in dimension {d}")
        picked.append((*axes[d], 0 if repeats else values[1][own]))
    return merged(picked)


def _widened(
    axes: list[Axis], parts: list[Axis], widest: int
) -> tuple[list[Axis], list[Axis], int]:
    """Contiguous slices move faster in wider words."""
    if not axes or not axes[0][0] or axes[0][1:] != (1, 0, 1):
        return axes, parts, 1
    strides = [stride for axis in axes[1:] for stride in axis[1::2]] + [part[1] for part in parts]
    width = math.gcd(widest, axes[0][0], *strides)
    outer = [(size, t // width, i, v // width) for size, t, i, v in axes[1:]]
    parts = [(size, stride // width) for size, stride in parts]
    return [(axes[0][0] // width, 1, 0, 1), *outer], parts, width


@lru_cache(maxsize=1024)
def _plan(table: _Shape, index: _Shape, values: _Shape, dim: int, span: int, widest: int) -> Plan:
    axes = _picked_axes(table, index, values, dim, span)
    if math.prod(axis[0] for axis in axes) >> 62:
        raise RuntimeError("the index picks too much")
    addressed = list(zip(*table, strict=True))[dim : dim + (1 if span < 0 else span)]
    axes, parts, width = _widened(axes, merged(reversed(addressed)), widest)
    limit = places = math.prod(size for size, _ in parts)
    entries = 1
    numbered: list[Axis] = []
    for size, in_table, in_index, in_values in axes:
        has_entries, has_places = bool(in_index or not in_table), bool(in_index and in_table)
        numbered.append(
            (size, in_table, in_index, in_values, entries * has_entries, places * has_places)
        )
        entries *= size if has_entries else 1
        places *= size if has_places else 1
    return Plan(
        axes=packed(numbered, 5),
        picked=math.prod(axis[0] for axis in axes),
        entry_axes=packed([axis for axis in numbered if axis[4]], 5),
        entries=entries,
        parts=packed(parts, 1),
        limit=limit,
        places=places,
        can_conflict=any(in_values and not in_table for _, in_table, _, in_values in axes),
        width=width,
    )


def start_of(tensor: Tensor, dtype: _dtype.dtype | None = None) -> Tensor:
    """Its first element as a vector, so that a kernel is not compiled for its rank."""
    dtype = dtype or tensor.dtype
    offset = tensor._offset * tensor.itemsize // dtype.itemsize
    return _extension.view("_start_of", tensor, (min(tensor._numel, 1),), (1,), offset, dtype._code)


class Addressing:
    """A kernel that `moves` elements gets them as unsigned words, whatever their dtype."""

    def __init__(
        self,
        table: Tensor,
        values: Tensor,
        index: Tensor,
        dim: int,
        span: int,
        wraps: bool,
        *,
        moves: bool,
    ) -> None:
        size, word = table.itemsize, 0
        if moves:
            starts = [start for t in (table, values) for start in (t._pointer, t._offset * size)]
            word = math.gcd(max(_WORDS), *starts)
        shapes = [(tensor._sizes, tensor._strides) for tensor in (table, index, values)]
        self.plan = _plan(*shapes, dim, span, max(word // size, 1))
        # A complex element can be wider than any word, or less aligned than its own.
        dtype = _WORDS[size * self.plan.width] if word >= size else None
        self.tensors = {"table": start_of(table, dtype), "values": start_of(values, dtype)}
        self.index: dict[str, Any] = {
            "index": start_of(index, _dtype.int32),
            "is_long": index.dtype is _dtype.int64,
            "parts": self.plan.parts,
            "limit": self.plan.limit,
            "dim": dim,
            "wraps": wraps,
        }
