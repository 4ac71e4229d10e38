"""Reductions along a row, once their `map` and `finish` are ordinary nodes."""

from __future__ import annotations

from typing import NamedTuple

from . import algebra, graph
from .graph import Node
from .reductions import state_inputs


class Fold(NamedTuple):
    """A `fold` node's arguments are each element's state, then the scalars that this reads."""

    identity: tuple[Node, ...]
    combine: tuple[Node, ...]
    commutative: bool
    component: int
    varies: bool = False


def row_sum(node: Node) -> Node:
    node = algebra.cast(node, graph.Type(node.dtype))
    total = algebra.apply(
        "add", (*state_inputs("a", (node,)), *state_inputs("b", (node,))), node.dtype
    )
    zero = algebra.cast(algebra.FALSE, node.type)
    return graph.make("fold", node.type, (node,), Fold((zero,), (total,), True, 0))
