"""The gradients of a tensor that all examples share, without one copy of it for each."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from pyops._batching.levels import Level, Levels, finished
from pyops._batching.tensors import levels_of
from pyops._core import ops
from pyops._core._tensor_base import Tensor
from pyops.autograd._node import Node
from pyops.autograd._vmap_boundary import leave, surplus


class Summable(NamedTuple):
    """A gradient that is computed once the engine knows which levels to sum it over."""

    levels: Levels
    summed: Callable[[Sequence[Level]], Tensor]

    def add_to(self, sums: Any, edge: Node) -> None:
        sums.add_tensor(edge, self.summed(surplus(self.levels, edge._levels)))


def _folded(tensor: Tensor, level: Level, dim: int) -> Tensor:
    """The examples, one after another along `dim`."""
    return leave(tensor, level, dim).flatten(dim, dim + 1)


def product(left: Tensor, right: Tensor) -> Tensor | Summable:
    """A sum of products is one product with a longer inner dimension."""
    if not (left._batch and right._batch and finished(levels := levels_of((left, right)))):
        return ops._matmul(left, right)

    def summed(levels: Sequence[Level]) -> Tensor:
        a, b = left, right
        for level in levels:
            a, b = _folded(a, level, a.ndim - 1), _folded(b, level, b.ndim - 2)
        return ops._matmul(a, b)

    return Summable(levels, summed)


def scattered(
    size: Sequence[int], values: Tensor, index: Tensor, dim: int, span: int, wraps: bool
) -> Tensor | Summable:
    """A sum of scatters into zeros is one scatter with a longer index."""

    def summed(levels: Sequence[Level]) -> Tensor:
        picked, entries = values, index
        for level in levels:
            if span < 0:
                picked, entries = _folded(picked, level, dim), _folded(entries, level, dim)
            else:
                picked, entries = leave(picked, level, dim), leave(entries, level, 0)
        blank = ops.zeros(size, dtype=values.dtype, device=values.device)
        return ops._scatter_add_(blank, picked, entries, dim, span, wraps)

    return Summable(levels_of((values, index)), summed) if values._batch and size else summed(())
