"""Writing along one dimension at the places that an index gives."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

from pyops._batching.tensors import every_example, is_remote
from pyops._composites.copying import as_elements_of
from pyops._composites.creation import counting
from pyops._core import _dtype, _geometry, _promotion, ops
from pyops._runtime._errors import BadIndexError
from pyops._tensor import Tensor

_OLD_NAMES = {"add": "sum", "multiply": "prod"}
_HALVES = (_dtype.float16, _dtype.bfloat16)  # whose kernels work on a float32 copy of the table
_SPARSE = 16  # a table that is this many times larger than what is picked
_EACH_VALUE = -1  # the span of an index that has an entry for every value


class Places(NamedTuple):
    """An index into `span` dimensions from `dim`, taken as one, in the kernels' order."""

    entries: Tensor
    dim: int
    span: int
    wraps: bool = True


def _as_vector(tensor: Tensor) -> Tensor:
    return tensor if tensor.ndim else tensor.view(1)


def _aligned(table: Tensor, dim: int, index: Tensor) -> tuple[Tensor, int, Tensor]:
    """For an index that has an entry for every value."""
    at = _geometry.wrap_dim(dim, table.ndim)
    if not (table.ndim and index.ndim):
        table, index = _as_vector(table), _as_vector(index)
    if not index._numel:
        return table, at, index.view((0,) * table.ndim).long()
    sizes, limits = index._sizes, table._sizes
    fits = len(sizes) == len(limits)
    for d, size in enumerate(sizes):
        fits = fits and (size <= limits[d] or d == at)
    if not fits:
        raise RuntimeError(
            f"an index of shape {list(sizes)} does not fit in shape {list(limits)}, apart from "
            f"dimension {dim}"
        )
    return table, at, index


def gather(table: Tensor, dim: int, index: Tensor, sparse_grad: bool) -> Tensor:
    table, at, entries = _aligned(table, dim, index)
    result = ops._gather(table, entries, at, _EACH_VALUE, False)
    return result if entries is index else result.view(index._sizes)


def _source_for(table: Tensor, index: Tensor, source: Tensor | complex) -> Tensor:
    if not isinstance(source, Tensor):
        return as_elements_of(source, table)
    if source.dtype is not table.dtype:
        raise RuntimeError(f"src must have dtype {table.dtype._name}, not {source.dtype._name}")
    if not index._numel:
        return source.reshape(-1)[:0].view(index._sizes)
    source = _as_vector(source)
    if source._sizes == index._sizes:
        return source
    if source.ndim != index.ndim or any(map(int.__lt__, source._sizes, index._sizes)):
        raise RuntimeError(
            f"an index of shape {list(index._sizes)} does not fit in src's {list(source._sizes)}"
        )
    return source[tuple(map(slice, index._sizes))]


def scatter(
    tensor: Tensor, dim: int, index: Tensor, source: Tensor | complex, reduce: str | None
) -> Tensor:
    if reduce is not None:
        return scatter_reduce(tensor, dim, index, source, _OLD_NAMES[reduce], True)
    table, at, index = _aligned(tensor, dim, index)
    ops._scatter_(table, _source_for(table, index, source), index, at, _EACH_VALUE, False)
    return tensor


def _on_touched(table: Tensor, places: Places, update: Callable[[Tensor, Places], object]) -> None:
    """For an update that costs a pass over its table. If few elements are picked, it gets a copy of
    those alone, in which the last entry for a place stands for them all."""
    index, dim, span, _ = places
    picked = math.prod(_geometry.addressed(table._sizes, index._sizes, dim, span))
    if not 0 < picked * _SPARSE < table._numel:
        update(table, places)
        return
    touched, last = ops._gather(table, *places), last_entries(table._sizes, places)
    own = Places(last, dim, span if span < 0 else index.ndim, False)
    update(touched, own)
    ops._scatter_(table, ops._gather(touched, *own), *places)


def accumulate(
    table: Tensor, values: Tensor, index: Tensor, dim: int, span: int, wraps: bool
) -> Tensor:
    if table.dtype not in _HALVES:
        return ops._scatter_add_(table, values, index, dim, span, wraps)
    places = Places(index, dim, span, wraps)
    _on_touched(table, places, lambda part, at: ops._scatter_add_(part, values, *at))
    return table


def _average(table: Tensor, places: Places, values: Tensor, include_self: bool) -> None:
    count = ops.zeros_like(table, dtype=_dtype.int64)  # first, as the index may be in the table
    ops._scatter_add_(count, count.new_ones(()), *places)
    count = count + 1 if include_self else count.clamp(min=1)
    is_exact = table.dtype._kind < _dtype.FLOATING
    wide = table.dtype if is_exact else _promotion.promote_types(table.dtype, _dtype.float32)
    total = table.to(wide, copy=True)
    ops._scatter_reduce_(total, values.to(wide), *places, "sum", include_self)
    table.copy_(total // count if is_exact else total / count)


def scatter_reduce(
    tensor: Tensor, dim: int, index: Tensor, src: Tensor | complex, reduce: str, include_self: bool
) -> Tensor:
    table, at, index = _aligned(tensor, dim, index)
    values, places = _source_for(table, index, src), Places(index, at, _EACH_VALUE, False)

    def update(part: Tensor, where: Places) -> None:
        if reduce == "mean":
            _average(part, where, values, include_self)
        elif reduce == "sum" and include_self:
            ops._scatter_add_(part, values, *where)
        else:
            ops._scatter_reduce_(part, values, *where, reduce, include_self)

    if reduce == "mean" or table.dtype in _HALVES:
        _on_touched(table, places, update)
    else:
        update(table, places)
    return tensor


def slices(table: Tensor, dim: int, index: Tensor, source: Tensor) -> tuple[Tensor, int, int]:
    """The index, dim and span with which `source` is written to whole slices of the table."""
    at = _geometry.wrap_dim(dim, table.ndim)
    if index.ndim > 1:
        raise BadIndexError(f"the index must be a vector, not of shape {list(index._sizes)}")
    if source.dtype is not table.dtype:
        raise RuntimeError(f"source must have dtype {table.dtype._name}, not {source.dtype._name}")
    shape = _geometry.replaced(table._sizes, at, index._numel)
    if (source._sizes or (1,)) != shape:
        raise BadIndexError(f"source must have shape {list(shape)}, not {list(source._sizes)}")
    return _as_vector(index), at, min(table.ndim, 1)


def index_add(table: Tensor, dim: int, index: Tensor, source: Tensor, alpha: complex) -> Tensor:
    places = Places(*slices(table, dim, index, source), False)
    scale = as_elements_of(alpha, table) if table.dtype is _dtype.bool else alpha
    return accumulate(table, source if alpha == 1 else source * scale, *places)


def batched_places(
    table: Tensor, values: Tensor | None, index: Tensor, dim: int, span: int, wraps: bool
) -> tuple[Tensor, Tensor | None, Places, int]:
    """For `vmap`: one call for tensors whose first dimension holds the examples. The last item says
    where those are in what the index picks."""
    count, at = len(table), 0
    if span < 0:
        places = Places(index, dim + 1, span, wraps)
    elif count and not index._strides[0]:
        places = Places(index[0], dim + 1, span, wraps)
    else:  # the examples join the dimensions that are addressed
        size = math.prod(table._sizes[dim + 1 : dim + 1 + span])
        require_in_range(index, dim, size, wraps)
        example = ops.arange(count, device=index.device).view(count, *[1] * (index.ndim - 1))
        places = Places(ops._ravel_step(example, index.long(), size), dim, span + 1, False)
        table, at = table.movedim(0, dim), dim
    if values is not None:
        rank = len(
            _geometry.addressed(table._sizes, places.entries._sizes, places.dim, places.span)
        )
        values = values[(slice(None), *[None] * (rank - values.ndim))].movedim(0, at)
    return table, values, places, at


def check_by_kernel(index: Tensor, dim: int, size: int, wraps: bool) -> None:
    """Has a kernel report an index that is out of range, so that nobody waits to read one."""
    entries = every_example(index)
    table = entries.new_empty((), dtype=_dtype.bool).expand(*[1] * dim, size)
    ops._gather(table, entries, dim, 1, wraps)


def require_in_range(index: Tensor, dim: int, size: int, wraps: bool) -> None:
    entries = every_example(index)
    if size and is_remote(entries):
        check_by_kernel(entries, dim, size, wraps)
        return
    for end in entries.aminmax() if entries._numel and not entries.is_meta else ():
        if not -size * wraps <= (found := end.item()) < size:
            raise BadIndexError(f"index {found} is out of range for dimension {dim} of size {size}")


def numbered(places: Places) -> Tensor:
    """The position of each entry among those that can address one element."""
    index = places.entries
    if places.span >= 0 or not index.ndim:
        return counting(index._numel, index.device).view(index._sizes)
    along = counting(index._sizes[places.dim], index.device)
    return along.view(_geometry.replaced((1,) * index.ndim, places.dim, len(along)))


def last_entries(size: Sequence[int], places: Places) -> Tensor:
    """For each entry, the number of the last one for the same place."""
    index, dim, span, _ = places
    if span >= 0:
        size, places = size[dim : dim + span], places._replace(dim=0)
    elif index.ndim:
        size = _geometry.replaced(index._sizes, dim, size[dim])
    order = numbered(places)
    return ops._gather(ops._scatter_(order.new_empty(size), order, *places), *places)
