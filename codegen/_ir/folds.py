"""Reductions along a row, once their `map` and `finish` are ordinary nodes."""

from __future__ import annotations

from typing import NamedTuple

from . import algebra, graph
from .graph import Node
from .reductions import Reducer, state_inputs


class Fold(NamedTuple):
    """A `fold` node's arguments are each element's state, then the scalars that this reads."""

    identity: tuple[Node, ...]
    combine: tuple[Node, ...]
    commutative: bool
    component: int
    varies: bool = False


def sums_only(reducer: Reducer) -> bool:
    pairs = zip(state_inputs("a", reducer.map), state_inputs("b", reducer.map), strict=True)
    return all(
        algebra.is_primitive(combined, "add") and set(combined.args) == set(pair)
        for combined, pair in zip(reducer.combine, pairs, strict=True)
    )


def row_sum(node: Node) -> Node:
    node = algebra.cast(node, graph.Type(node.dtype))
    total = algebra.apply(
        "add", (*state_inputs("a", (node,)), *state_inputs("b", (node,))), node.dtype
    )
    zero = algebra.cast(algebra.FALSE, node.type)
    return graph.make("fold", node.type, (node,), Fold((zero,), (total,), True, 0))
