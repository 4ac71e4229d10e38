"""What can be told about a lowered formula from the operations in it."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from .._dtypes import BOOL, Kind
from .graph import Node, walk

_COSTLY = 8  # in additions
_MOST_INLINED = 24


def only_selects(outputs: Iterable[Node]) -> bool:
    """Whether it compares its inputs and picks among them, and does no arithmetic."""
    operations = [node for node in walk(outputs) if node.op == "primitive"]
    return bool(operations) and all(
        node.dtype is BOOL or node.detail.selects for node in operations
    )


def has_hard_inputs(node: Node) -> bool:
    """Whether its fast form is wrong for some inputs."""
    return (
        node.op == "primitive" and node.detail.has_hard_inputs and node.dtype.kind is Kind.FLOATING
    )


def too_many_to_inline(nodes: Iterable[Node]) -> list[Node]:
    """Its calls of costly maths, if a compiler would take long over a copy of each."""
    primitives = (node for node in nodes if node.op == "primitive" and node.dtype.inexact)
    costly = [node for node in primitives if node.detail.cost >= _COSTLY]
    return costly if len(costly) > _MOST_INLINED else []


def may_overflow(combine: Sequence[Node]) -> bool:
    """Whether grouping the elements in another way can make a state non-finite."""
    does_arithmetic = any(
        node.op == "primitive" and node.dtype.inexact and not node.detail.selects
        for node in walk(combine)
    )
    return does_arithmetic and any(part.dtype.inexact for part in combine)


def assertions(outputs: Iterable[Node]) -> list[str]:
    """Their messages."""
    return [node.detail for node in walk(outputs) if node.op == "assertion"]
