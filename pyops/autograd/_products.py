"""Gradients that are thin matrix products, as that of a weight is at each step of a sequence.

Adding each as it comes would cost a pass over the whole weight. Joined, they are one product.
"""

from __future__ import annotations

from typing import Any, NamedTuple

from pyops._core import ops
from pyops._core._tensor_base import Tensor
from pyops._runtime import _extension
from pyops.autograd import _vmap_sums

_THINNESS, _FEWEST_ELEMENTS, _ENOUGH_DEPTH = 4, 16384, 512


class Product(NamedTuple):
    left: Tensor
    right: Tensor

    def add_to(self, sums: Any, edge: object) -> None:
        sums.add_product(edge, self.left, self.right)


def product_gradient(left: Tensor, right: Tensor) -> Tensor | Product | _vmap_sums.Summable:
    if left.ndim == right.ndim == 2 and not (
        left._batch or right._batch or _extension.grad_enabled()
    ):
        (rows, depth), columns = left._sizes, right._sizes[1]
        if _THINNESS * depth <= min(rows, columns) and rows * columns >= _FEWEST_ELEMENTS:
            return Product(left, right)
    return _vmap_sums.product(left, right)


class Waiting:
    """The products for one node that have not been added to its gradient yet."""

    def __init__(self) -> None:
        self._lefts: list[Tensor] = []
        self._rights: list[Tensor] = []
        self._depth = 0

    def add(self, left: Tensor, right: Tensor) -> bool:
        """Returns whether there are enough. It copies the factors, which a hook might change."""
        self._lefts.append(left.t().clone())
        self._rights.append(right.clone())
        self._depth += len(right)
        return self._depth >= _ENOUGH_DEPTH

    def total(self) -> Tensor:
        return ops._matmul(ops.cat(self._lefts).t(), ops.cat(self._rights))
