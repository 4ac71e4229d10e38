"""Writing along one dimension at the places that an index gives, and the gradients of that."""

from __future__ import annotations

from collections.abc import Sequence

import pyops
from pyops import _geometry
from pyops._errors import BadIndexError
from pyops._tensor import Tensor

_OLD_NAMES = {"add": "sum", "multiply": "prod"}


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
    if len(sizes) != len(limits) or any(sizes[d] > limits[d] for d in range(len(sizes)) if d != at):
        raise RuntimeError(
            f"an index of shape {list(sizes)} does not fit in shape {list(limits)}, apart from "
            f"dimension {dim}"
        )
    return table, at, index


def gather(table: Tensor, dim: int, index: Tensor, sparse_grad: bool) -> Tensor:
    table, at, entries = _aligned(table, dim, index)
    result = pyops._gather(table, entries, at, -1, False)
    return result if entries is index else result.view(index._sizes)


def _source_for(table: Tensor, index: Tensor, source: Tensor | complex) -> Tensor:
    if not isinstance(source, Tensor):
        return pyops._as_elements_of(source, table)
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
    pyops._scatter_(table, _source_for(table, index, source), index, at, -1, False)
    return tensor


def scatter_reduce(
    tensor: Tensor, dim: int, index: Tensor, src: Tensor | complex, reduce: str, include_self: bool
) -> Tensor:
    table, at, index = _aligned(tensor, dim, index)
    values, where = _source_for(table, index, src), (index, at, -1, False)
    if reduce == "mean":  # counted first, as the index may share the table's memory
        count = pyops.zeros_like(table, dtype=pyops.int64)
        pyops._scatter_add_(count, count.new_ones(()), *where)
    if reduce in ("sum", "mean") and include_self:
        pyops._scatter_add_(table, values, *where)
    else:
        pyops._scatter_reduce_(table, values, *where, reduce.replace("mean", "sum"), include_self)
    if reduce == "mean":
        count = count + 1 if include_self else count.clamp(min=1)
        is_exact = not (table.is_floating_point() or table.is_complex())
        table.copy_(
            table // count
            if is_exact
            else table.to(pyops.promote_types(table.dtype, pyops.float32), copy=True) / count
        )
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


def last_writes(size: Sequence[int], index: Tensor, dim: int, span: int, wraps: bool) -> Tensor:
    """Whether each value that is scattered into a tensor of this size stays there."""
    trailing = 0 if span < 0 else len(size) - dim - span
    if span >= 0:
        size, dim = size[dim : dim + span], 0
    order = pyops.arange(index._numel, device=index.device).view(index._sizes)
    writers = pyops._scatter_(order.new_empty(size), order, index, dim, span, wraps)
    stays = pyops._gather(writers, index, dim, span, wraps) == order
    return stays.view(index._sizes + (1,) * trailing)


def reduction_gradients(
    grad: Tensor,
    before: Tensor,
    values: Tensor,
    index: Tensor,
    dim: int,
    span: int,
    wraps: bool,
    reduce: str,
    include_self: bool,
) -> tuple[Tensor, Tensor]:
    where = index, dim, span, wraps
    values = values.expand(_geometry.addressed(before._sizes, index._sizes, dim, span))
    counts = pyops.ones_like(before, dtype=pyops.bool)  # whether the old element takes part
    if not include_self:
        pyops._scatter_(counts, counts.new_zeros(()), *where)
    if reduce == "sum":
        return pyops.where(counts, grad, 0), pyops._gather(grad, *where)
    if reduce == "prod":
        own, others = _products_of_others(pyops.where(counts, before, 1), values, where)
        return pyops.where(counts, grad * own.conj(), 0), pyops._gather(
            grad, *where
        ) * others.conj()
    best = pyops._scatter_reduce(before.detach(), values.detach(), *where, reduce, include_self)
    keeps = counts & ((before == best) | before.isnan())
    wins = (values == pyops._gather(best, *where)) | values.isnan()
    share = grad / pyops._scatter_add(keeps.long(), wins.long(), *where)
    return pyops.where(keeps, share, 0), pyops.where(wins, pyops._gather(share, *where), 0)


def _products_of_others(
    before: Tensor, values: Tensor, where: tuple[Tensor, int, int, bool]
) -> tuple[Tensor, Tensor]:
    """For each factor. A lone zero stays in the product, which second derivatives need."""
    is_zero = values == 0
    factors, zeros = pyops.where(is_zero, 1, values), pyops.where(is_zero, values, 0)
    product = pyops._scatter_reduce(pyops.ones_like(before), factors, *where, "prod", True)
    count = pyops._scatter_add(pyops.zeros_like(before, dtype=pyops.int64), is_zero.long(), *where)
    total = pyops._scatter_add(pyops.zeros_like(before), zeros, *where)

    def of_zeros(count: Tensor, total: Tensor) -> Tensor:
        return pyops.where(count == 0, 1, pyops.where(count == 1, total, 0))

    rest = of_zeros(
        pyops._gather(count, *where) - is_zero.long(), pyops._gather(total, *where) - zeros
    )
    others = pyops._gather(before * product, *where) / factors * rest
    return product * of_zeros(count, total), others
