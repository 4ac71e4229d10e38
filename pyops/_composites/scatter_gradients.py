"""The gradients of scatters in which several values meet at one place."""

from __future__ import annotations

from collections.abc import Sequence

from pyops._composites.scattering import Places, last_entries, numbered
from pyops._core import _dtype, _geometry, ops
from pyops._tensor import Tensor


def last_writes(size: Sequence[int], index: Tensor, dim: int, span: int, wraps: bool) -> Tensor:
    """Whether each value that is scattered into a tensor of this size stays there."""
    places = Places(index, dim, span, wraps)
    trailing = 0 if span < 0 else len(size) - dim - span
    stays = last_entries(size, places) == numbered(places)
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
    where = Places(index, dim, span, wraps)
    values = values.expand(_geometry.addressed(before._sizes, index._sizes, dim, span))
    counts = ops.ones_like(before, dtype=_dtype.bool)  # whether the old element takes part
    if not include_self:
        ops._scatter_(counts, counts.new_zeros(()), *where)
    if reduce == "sum":
        return ops.where(counts, grad, 0), ops._gather(grad, *where)
    if reduce == "prod":
        own, others = _products_of_others(ops.where(counts, before, 1), values, where)
        return ops.where(counts, grad * own.conj(), 0), ops._gather(grad, *where) * others.conj()
    best = ops._scatter_reduce(before.detach(), values.detach(), *where, reduce, include_self)
    keeps = counts & ((before == best) | before.isnan())
    wins = (values == ops._gather(best, *where)) | values.isnan()
    share = grad / ops._scatter_add(keeps.long(), wins.long(), *where)
    return ops.where(keeps, share, 0), ops.where(wins, ops._gather(share, *where), 0)


def _products_of_others(before: Tensor, values: Tensor, where: Places) -> tuple[Tensor, Tensor]:
    """For each factor. A lone zero stays in the product, which second derivatives need."""
    is_zero = values == 0
    factors, zeros = ops.where(is_zero, 1, values), ops.where(is_zero, values, 0)
    product = ops._scatter_reduce(ops.ones_like(before), factors, *where, "prod", True)
    count = ops._scatter_add(ops.zeros_like(before, dtype=_dtype.int64), is_zero.long(), *where)
    total = ops._scatter_add(ops.zeros_like(before), zeros, *where)

    def of_zeros(count: Tensor, total: Tensor) -> Tensor:
        return ops.where(count == 0, 1, ops.where(count == 1, total, 0))

    rest = of_zeros(ops._gather(count, *where) - is_zero.long(), ops._gather(total, *where) - zeros)
    others = ops._gather(before * product, *where) / factors * rest
    return product * of_zeros(count, total), others
