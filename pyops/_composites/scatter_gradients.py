"""The gradients of scatters in which several values meet at one place."""

from __future__ import annotations

from collections.abc import Sequence

import pyops
from pyops import _geometry
from pyops._composites.scattering import Places, last_entries, numbered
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


def _products_of_others(before: Tensor, values: Tensor, where: Places) -> tuple[Tensor, Tensor]:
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
