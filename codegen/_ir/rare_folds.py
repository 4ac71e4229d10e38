"""Finds the folds that a row needs only if an earlier fold came out a certain way.

A formula can then redo a row that overflowed, at no cost to the other rows.
"""

from __future__ import annotations

from collections.abc import Sequence

from .algebra import TRUE
from .graph import ROW, Node, Where, make, substitute, walk
from .guards import find_guards

_CHEAP = 4  # in additions. Anything dearer may be shared with a pass that always runs.


def _is_cheap(fold: Node) -> bool:
    return all(
        node.detail.cost <= _CHEAP
        for node in walk(fold.args, Where(lambda earlier: earlier.bound))
        if node.op == "primitive" and ROW in node.axes
    )


def is_guarded(node: Node) -> bool:
    return node.op == "fold" and node.detail.guarded


def guard_rare_folds(outputs: Sequence[Node]) -> tuple[Node, ...]:
    """Gives each such fold its condition, as a last argument."""
    nodes = walk(outputs)
    awaits = {
        condition: {each for each in walk([condition]) if each.bound}
        for condition in {node.args[0] for node in nodes if node.op == "select"}
        if ROW not in condition.axes
    }
    new: dict[Node, Node] = {}
    for node in nodes:
        args, detail = tuple(new[arg] for arg in node.args), node.detail
        if node.op == "fold" and _is_cheap(node):
            known = {c for c, folds in awaits.items() if folds and folds <= new.keys()}
            guard = find_guards(outputs, ignored=set(nodes) - known)[node] if known else TRUE
            if guard is not TRUE:
                args, detail = (*args, *substitute([guard], new)), detail._replace(guarded=True)
        new[node] = make(node.op, node.type, args, detail) if args else node
    return tuple(new[node] for node in outputs)
