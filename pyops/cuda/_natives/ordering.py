"""A stable merge sort of rows."""

from __future__ import annotations

from pyops._core import _dtype, _geometry
from pyops._tensor import Tensor
from pyops.cuda._natives import kernel
from pyops.cuda._natives.scratch import empty

_TILE_BITS = 11  # as in sort_tiles.cu
_TILE_BLOCK = 512


def sort_rows(rows: Tensor, descending: bool) -> tuple[Tensor, Tensor]:
    """For a matrix that is not empty: its keys in order, and the column that each came from."""
    count, n = rows._sizes
    key_dtype = _dtype.uint64 if rows.itemsize == 8 else _dtype.uint32
    keys, order = empty(rows, rows._sizes, key_dtype), empty(rows, rows._sizes, _dtype.int64)
    bits = min((n - 1).bit_length(), _TILE_BITS)
    runs = count * -(-n >> bits)
    tiles = -(-runs >> (_TILE_BITS - bits))
    kernel("sort_tiles", "_argsort", _TILE_BLOCK)(
        tiles * _TILE_BLOCK, rows=rows, keys=keys, order=order, bits=bits, descending=descending
    )
    if n <= 1 << bits:
        return keys, order
    next_keys, next_order = (empty(rows, rows._sizes, each.dtype) for each in (keys, order))
    for level in range(bits, (n - 1).bit_length()):
        kernel("merge_runs", "_argsort")(
            rows._numel,
            keys=keys,
            order=order,
            merged_keys=next_keys,
            merged_order=next_order,
            run=1 << level,
        )
        keys, order, next_keys, next_order = next_keys, next_order, keys, order
    return keys, order


def argsort(rows: Tensor, descending: bool) -> Tensor:
    if not rows._numel:
        return empty(rows, rows._sizes, _dtype.int64)
    return sort_rows(rows.reshape(-1, rows._sizes[-1]), descending)[1].view(rows._sizes)


def select(rows: Tensor, ranks: Tensor, descending: bool) -> Tensor:
    batch = _geometry.broadcast(rows._sizes[:-1], ranks._sizes[:-1])
    result = empty(rows, (*batch, ranks._sizes[-1]), _dtype.int64)
    if result._numel:
        kernel("select", "_select")(
            result._numel,
            order=argsort(rows, descending).expand((*batch, rows._sizes[-1])),
            ranks=ranks.long().expand(result._sizes),
            result=result,
        )
    return result
