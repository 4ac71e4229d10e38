"""Reductions along a row, once their `map` and `finish` are ordinary nodes."""

from __future__ import annotations

from typing import NamedTuple

from . import algebra, graph
from .graph import Node


def state_name(state: str, component: int) -> str:
    return f"_{state}{component}"


def state_inputs(state: str, types: tuple[Node, ...]) -> tuple[Node, ...]:
    return tuple(graph.element(state_name(state, k), node.dtype) for k, node in enumerate(types))


class Fold(NamedTuple):
    """A `fold` node's arguments are each element's state, then the scalars that this reads."""

    identity: tuple[Node, ...]
    combine: tuple[Node, ...]
    commutative: bool
    component: int
    guarded: bool = False  # a last argument says whether the row needs it; see rare_folds.py
    varies: bool = False


def row_sum(node: Node) -> Node:
    node = algebra.cast(node, graph.Type(node.dtype))
    total = algebra.apply(
        "add", (*state_inputs("a", (node,)), *state_inputs("b", (node,))), node.dtype
    )
    zero = algebra.cast(algebra.FALSE, node.type)
    return graph.make("fold", node.type, (node,), Fold((zero,), (total,), True, 0))
