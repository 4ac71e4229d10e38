"""What the ranges of the indices, and the conditions that hold, imply about integers.

Proofs are by Fourier-Motzkin elimination. A failed proof costs only speed.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Sequence
from functools import cache

from .._dtypes import BOOL, INT64
from . import algebra, graph
from .algebra import FALSE, TRUE
from .folds import how_many
from .graph import Axis, Node
from .linear import Linear, at_least_zero, canonical, inequalities, linear, literal, size_name

Facts = frozenset[Linear]  # each is at least zero
NO_FACTS = Facts()
_MOST_FACTS = 120
_QUOTIENTS = (0, 1, -1, 2, 3)  # that are tried for `//` and `%`


def facts_of(conditions: Iterable[Node]) -> Facts:
    parts = (part for condition in conditions for part in algebra.conjuncts(condition))
    return Facts(form for part in parts for form in inequalities(part))


@cache
def _known_of(atom: Node) -> tuple[Linear, ...]:
    own = Linear(((atom, 1),))
    if axis := graph.axis_of(atom):
        return own, linear(axis.extent) - own - 1
    if size_name(atom):
        return (own,)
    if atom.op != "primitive" or atom.args[0].dtype is not INT64:
        return ()
    args = [linear(arg) for arg in atom.args]
    match atom.detail.name:
        case "remainder" if proves(args[1]):
            return own, args[1] - own - 1
        case "_wrap":
            return own, args[1] - own - 1
        case "bitwise_and" if proves(args[1]):
            return own, args[1] - own
        case "floor_divide" if not args[1].terms and args[1].constant > 0:
            rest = args[0] - own * args[1].constant
            return rest, args[1] - rest - 1
        case "maximum":
            return own - args[0], own - args[1]
        case "minimum":
            return args[0] - own, args[1] - own, *([own] if all(map(proves, args)) else [])
        case "mul" | "floor_divide" if all(map(proves, args)):
            return (own,)
    return ()


def _with_ranges(facts: Iterable[Linear]) -> Iterator[Linear]:
    waiting, seen = list(facts), set()
    while waiting:
        yield (fact := waiting.pop())
        for atom in fact.atoms:
            if atom not in seen:
                seen.add(atom)
                waiting += _known_of(atom)


def _tightened(fact: Linear) -> Linear:
    divisor = math.gcd(*(factor for _, factor in fact.terms)) or 1
    terms = tuple([(atom, factor // divisor) for atom, factor in fact.terms])
    return Linear(terms, fact.constant // divisor)


@cache
def is_impossible(given: Facts) -> bool:
    facts = set(map(_tightened, _with_ranges(given)))
    while not any(fact.constant < 0 for fact in facts if not fact.terms):
        sides: dict[Node, tuple[list[tuple[Linear, int]], list[tuple[Linear, int]]]] = {}
        for fact in facts:
            for atom, factor in fact.terms:
                sides.setdefault(atom, ([], []))[factor < 0].append((fact, abs(factor)))
        if not sides or len(facts) > _MOST_FACTS:
            return False
        atom = min(sides, key=lambda a: (len(sides[a][0]) * len(sides[a][1]), graph.fingerprint(a)))
        lower, upper = sides[atom]
        facts -= {fact for fact, _ in lower + upper}
        facts |= {_tightened(a * n + b * m) for a, m in lower for b, n in upper}
    return True


def proves(form: Linear, facts: Facts = NO_FACTS) -> bool:
    """Whether it is at least zero."""
    return is_impossible(facts | {-form - 1})


def decided(condition: Node, facts: Facts) -> Node:
    """TRUE or FALSE if a comparison must be so, or else the comparison."""
    negated = not inequalities(condition)
    forms = inequalities(algebra.negate(condition) if negated else condition)
    if forms and all(proves(form, facts) for form in forms):
        return FALSE if negated else TRUE
    if forms and is_impossible(facts.union(forms)):
        return TRUE if negated else FALSE
    return condition


def _quotient(dividend: Linear, divisor: Linear, facts: Facts) -> int | None:
    if not dividend.terms and not divisor.terms:
        return dividend.constant // divisor.constant if divisor.constant else None
    for quotient in _QUOTIENTS:
        rest = dividend - divisor * quotient
        if proves(rest, facts) and proves(divisor - rest - 1, facts):
            return quotient
    return None


def _simpler_integer(node: Node, facts: Facts) -> Node:
    a, b = linear(node.args[0]), linear(node.args[min(1, len(node.args) - 1)])
    name = node.detail.name
    if name in ("floor_divide", "remainder", "_wrap"):
        quotient = _quotient(a, b, facts)
        if quotient == 0 or (quotient is not None and name != "_wrap"):
            return (Linear((), quotient) if name == "floor_divide" else a - b * quotient).node
    elif name in ("minimum", "maximum"):
        for low, high in ((a, b), (b, a)):
            if proves(high - low, facts):
                return (low if name == "minimum" else high).node
    elif not a.terms and not b.terms and node.detail.fold and name != "pow":
        return Linear((), node.detail.fold(*(a.constant, b.constant)[: len(node.args)])).node
    elif name in ("bitwise_left_shift", "bitwise_right_shift") and not a.terms + b.terms:
        shift = b.constant
        if 0 <= shift < 64:
            return Linear((), a.constant << shift if "left" in name else a.constant >> shift).node
    return canonical(node) if literal(node) is not None else node


def _simpler(node: Node, args: tuple[Node, ...], facts: Facts) -> Node:
    if node.op == "select":
        return algebra.cast(algebra.select(args[0], args[1], args[2]), node.type)
    if node.op == "cast" and args[0].op == "constant" and node.dtype.kind >= args[0].dtype.kind:
        is_safe = node.dtype is INT64 is args[0].dtype or node.dtype.inexact
        return algebra.cast(args[0], node.type) if is_safe else node.with_args(args)
    if node.op == "load":
        return node.with_args((args[0], *map(canonical, args[1:])))
    node = node.with_args(args)
    if node.op != "primitive":
        return node
    if node.dtype is INT64:
        return algebra.cast(_simpler_integer(node, facts), node.type)
    if args[0].dtype is BOOL and node.detail.name in ("bitwise_and", "bitwise_or", "bitwise_not"):
        if len(args) == 1:
            return algebra.cast(algebra.negate(args[0]), node.type)
        join = algebra.both if node.detail.name == "bitwise_and" else algebra.either
        return algebra.cast(join(args[0], args[1]), node.type)
    return algebra.cast(decided(node, facts), node.type) if node.dtype is BOOL else node


_NOT_SIMPLIFIED = graph.Where(lambda node: node.bound or node.op in ("tensor", "array"))


def simplified(roots: Sequence[Node], facts: Facts = NO_FACTS) -> tuple[Node, ...]:
    """The same values wherever the facts hold. The stores of arrays stay as they are."""
    new: dict[Node, Node] = {}
    for node in graph.walk(roots, _NOT_SIMPLIFIED):
        if node.bound:
            new[node] = _simplified_binder(node, Facts(f for f in facts if f.axes <= node.axes))
        elif node in _NOT_SIMPLIFIED:
            new[node] = node
        else:
            # A value must not come to depend on a fact about axes that it lacks, as it is shared.
            own = Facts(f for f in facts if f.axes <= node.axes) if facts else facts
            new[node] = _simpler(node, tuple([new[arg] for arg in node.args]), own)
    return tuple(new[root] for root in roots)


@cache
def _simplified_binder(node: Node, facts: Facts) -> Node:
    return node.with_args(simplified(node.args, facts))


def _held_in_range(form: Linear) -> Linear | None:
    """A sum with the same sign that cannot overflow, if it has at most one unbounded term."""
    wild = Linear(tuple([term for term in form.terms if not Linear((term,)).is_modest]))
    if not (form - wild).is_modest or len(wild.terms) > 1 or wild.axes:
        return None
    if not wild.terms:
        return form
    ((atom, factor),) = wild.terms
    return form - wild + linear(clamped(atom, 1 << 56)) * factor if abs(factor) == 1 else None


def clamped(node: Node, limit: int) -> Node:
    low = algebra.apply("maximum", (node, algebra.index(-limit)), INT64)
    return algebra.apply("minimum", (low, algebra.index(limit)), INT64)


def _eliminated(conditions: Sequence[Node], axis: Axis) -> list[Node] | None:
    """Conditions without the axis, if these only bound it."""
    index = linear(axis.index)
    lower, upper = [index], [linear(axis.extent) - index - 1]
    for condition in (each for each in conditions if axis in each.axes):
        if not (forms := inequalities(condition)):
            return None
        for form in map(_held_in_range, forms):
            if not form or form.slope(axis) not in (Linear((), 1), Linear((), -1)):
                return None
            (lower if form.slope(axis) == Linear((), 1) else upper).append(form)
    others = [each for each in conditions if axis not in each.axes]
    return others + [at_least_zero(a + b) for a in lower for b in upper]


def exists(condition: Node, axes: Iterable[Axis]) -> Node:
    """Whether it holds for any value of the axes."""
    conditions, left = list(algebra.conjuncts(condition)), list(graph.in_order(axes))
    while left and (fewer := _eliminated(conditions, left[-1])) is not None:
        conditions, left = fewer, left[:-1]
    inner = algebra.all_of(each for each in conditions if not each.axes.isdisjoint(left))
    found = algebra.truth(how_many(inner, left)) if left else TRUE
    outer = (decided(each, NO_FACTS) for each in conditions if each.axes.isdisjoint(left))
    return algebra.both(algebra.all_of(outer), found)
