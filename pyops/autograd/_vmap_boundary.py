"""Into and out of a level, as steps that autograd can follow."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from pyops._batching.levels import Level, Levels, finished
from pyops._batching.tensors import expose, hide, levels_of
from pyops._core._tensor_base import Tensor
from pyops._runtime import _extension
from pyops.autograd._node import Edges, Node


class _Enter(Node, operator="vmap_input"):
    __slots__ = ()

    def _backward(self, grad: Any, wanted: Edges, create_graph: bool) -> Sequence[Any]:
        assert self._saved is not None
        if not finished(self._saved[:1]):
            raise RuntimeError(
                "under vmap, a gradient cannot go back to the whole batch; differentiate with "
                "respect to the function's own argument, with pyops.func.grad"
            )
        return (leave(grad, *self._saved),)

    def _forward(self, tangents: Sequence[Any], results: Edges) -> Sequence[Any]:
        assert self._saved is not None
        return (enter(tangents[0], *self._saved),)


class _Leave(Node, operator="vmap_output"):
    __slots__ = ()

    def _backward(self, grad: Any, wanted: Edges, create_graph: bool) -> Sequence[Any]:
        assert self._saved is not None
        return (enter(grad, *self._saved),)

    def _forward(self, tangents: Sequence[Any], results: Edges) -> Sequence[Any]:
        assert self._saved is not None
        return (leave(tangents[0], *self._saved),)


def enter(batch: Tensor, level: Level, dim: int) -> Tensor:
    example = hide(batch, level, dim)
    if (edges := _extension.edges(batch)) is not None:
        _extension.record(_Enter, example, edges, level, dim)
    return example


def leave(example: Tensor, level: Level, dim: int) -> Tensor:
    batch = expose(example, level, dim)
    if (edges := _extension.edges(example)) is not None:
        _extension.record(_Leave, batch, edges, level, dim)
    return batch


def surplus(levels: Levels, own: Levels | None) -> list[Level]:
    """Those of `levels` that have finished, and that are not among `own`."""
    return [level for level in finished(levels) if level not in (own or ())]


def settled(gradient: Tensor, own: Levels | None) -> Tensor:
    """Until a `vmap` ends, each example keeps its own gradient. After that, the gradient of a
    tensor that the examples shared is their sum."""
    levels = levels_of((gradient,))
    if not finished((*levels, *(own or ()))):
        return gradient
    for level in surplus(levels, own):
        gradient = leave(gradient, level, 0).sum(0)
    for level in surplus(own or (), levels):
        gradient = enter(leave(gradient, level, 0), level, 0)
    return gradient
