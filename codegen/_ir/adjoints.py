"""A gradient together with the branches that it comes from.

Outside those branches it is not multiplied by zero but left out, so that an infinite slope in an
untaken branch gives no NaN.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple

from . import algebra, graph
from .algebra import ZERO
from .graph import Node


class Adjoint(NamedTuple):
    guard: tuple[Node, ...]  # where any of these fails it is zero, whatever `value` is there
    value: Node

    def where(self, condition: Node) -> Adjoint:
        return self._replace(guard=tuple(dict.fromkeys(self.guard + algebra.conjuncts(condition))))

    @property
    def everywhere(self) -> Node:
        return algebra.select(algebra.all_of(self.guard), self.value, ZERO)


def _are_opposite(a: Sequence[Node], b: Sequence[Node]) -> bool:
    return any(
        algebra.conjuncts(algebra.negate(one[0])) == tuple(other)
        for one, other in ((a, b), (b, a))
        if len(one) == 1
    )


def _is_plain_sum(node: Node) -> bool:
    """It has no filter, and is no matrix product, as an array that it reads has all its axes."""
    if node.op != "fold" or node.detail.combiner != "add" or node.args[0].op == "select":
        return False
    nodes = graph.walk(node.args, graph.Where(lambda each: each.op == "load"))
    return any(each.op == "load" and each.axes >= node.axes.union(node.bound) for each in nodes)


def _added(a: Node, b: Node) -> Node:
    """Two sums along the same axes become one, which needs only one buffer."""
    is_alike = (a.bound, a.axes, a.type) == (b.bound, b.axes, b.type)
    if is_alike and _is_plain_sum(a) and _is_plain_sum(b):
        return a.with_args((algebra.apply("add", (a.args[0], b.args[0]), a.dtype),))
    return algebra.apply("add", (a, b), a.dtype)


def _sum(a: Adjoint, b: Adjoint) -> Adjoint:
    common = set(a.guard).intersection(b.guard)
    shared = tuple([each for each in a.guard if each in common])
    a, b = (x._replace(guard=tuple([c for c in x.guard if c not in common])) for x in (a, b))
    if _are_opposite(a.guard, b.guard):
        return Adjoint(shared, algebra.select(algebra.all_of(a.guard), a.value, b.value))
    value = _added(a.everywhere, b.everywhere)
    anywhere = algebra.either(algebra.all_of(a.guard), algebra.all_of(b.guard))
    return Adjoint(shared, value).where(anywhere)


def merged(parts: Sequence[Adjoint]) -> Adjoint:
    """Their sum. The two sides of one branch become a choice again, innermost first."""
    by_guard: dict[tuple[Node, ...], Adjoint] = {}
    waiting = list(reversed(parts))
    while waiting:
        part = waiting.pop()
        sibling = (*part.guard[:-1], *map(algebra.negate, part.guard[-1:]))
        if other := by_guard.pop(part.guard, None) or by_guard.pop(sibling, None):
            waiting.append(_sum(other, part))
        else:
            by_guard[part.guard] = part
    return reduce(_sum, sorted(by_guard.values(), key=lambda part: -len(part.guard)))
