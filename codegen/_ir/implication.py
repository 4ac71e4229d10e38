"""Whether the conditions that are known to hold decide another, by a truth table."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from functools import reduce

from .._dtypes import BOOL
from .graph import Node, walk

_MAX_ATOMS = 12
_CONNECTIVES: dict[str, Callable[..., int]] = {
    "bitwise_not": operator.invert,
    "bitwise_and": operator.and_,
    "bitwise_or": operator.or_,
    "cast": operator.pos,
    "select": lambda condition, yes, no: condition & yes | ~condition & no,
}
# A column is an integer, whose bit r is its value in row r of the table.
_EVERY_ROW = (1 << (1 << _MAX_ATOMS)) - 1
_ATOM_COLUMNS = [_EVERY_ROW // ((1 << (1 << k)) + 1) for k in range(_MAX_ATOMS)]


def _connective(node: Node) -> Callable[..., int] | None:
    if node.dtype is not BOOL or any(arg.dtype is not BOOL for arg in node.args):
        return None
    return _CONNECTIVES.get(node.detail.name if node.op == "primitive" else node.op)


def decided(condition: Node, facts: Sequence[Node]) -> bool | None:
    """Its value wherever all the facts hold, or None if they are not known to fix it."""
    roots = [condition, *facts]
    atoms = {node for node in walk(roots) if not _connective(node)}
    unused, columns = list(_ATOM_COLUMNS), dict[Node, int]()
    for node in walk(roots, atoms):
        if connective := _connective(node):
            columns[node] = connective(*(columns[arg] for arg in node.args))
        elif node.op == "constant":
            columns[node] = _EVERY_ROW if node.detail else 0
        elif unused:
            columns[node] = unused.pop()
        else:
            return None
    possible = reduce(operator.and_, (columns[fact] for fact in facts), _EVERY_ROW)
    holding = possible & columns[condition]
    return None if holding not in (0, possible) else bool(holding)
