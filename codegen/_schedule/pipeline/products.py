"""Finds the sums that are matrix products, and gives each its two factors as loads."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from functools import reduce
from typing import NamedTuple

from ..._dtypes import FLOAT32, FLOAT64
from ..._ir import algebra, costs, graph
from ..._ir.graph import BATCH, Axis, Node
from ..._ir.linear import Linear, inequalities
from ..._ir.ranges import exists
from .addresses import irregular_axes
from .model import Product
from .unrolling import filter_and_terms, refolded


class _Factor(NamedTuple):
    node: Node
    divides: bool


def _factors(term: Node, found: list[_Factor], axes: frozenset[Axis]) -> None:
    """Takes apart only what has all the axes, so that a factor's own parts stay as written."""
    name = term.detail.name if term.op == "primitive" and term.axes >= axes else None
    if name == "neg":
        _factors(term.args[0], found, axes)
        found.append(_Factor(algebra.cast(algebra.constant(-1), term.type), False))
    elif name in ("mul", "div"):
        _factors(term.args[0], found, axes)
        if name == "mul":
            _factors(term.args[1], found, axes)
        else:
            found.append(_Factor(term.args[1], True))
    else:
        found.append(_Factor(term, False))


def _multiplied(factors: Sequence[_Factor]) -> Node:
    first, *rest = sorted(factors, key=lambda factor: factor.divides)
    one = algebra.cast(algebra.constant(1), first.node.type)

    def step(total: Node, factor: _Factor) -> Node:
        return algebra.apply("div" if factor.divides else "mul", (total, factor.node), FLOAT64)

    return reduce(step, rest, step(one, first))


def _scaled(summed: Node, factors: Sequence[_Factor], passes: Node) -> Node:
    """Applies the factors that all terms share. A sum of no terms is zero, whatever they are."""
    value = _multiplied([_Factor(summed, False), *factors])
    if all(f.node.op == "constant" and 0 < abs(f.node.detail) < math.inf for f in factors):
        return value
    return algebra.select(exists(passes, summed.bound), value, algebra.ZERO)


def is_exact(condition: Node, inner: frozenset[Axis]) -> bool:
    """Whether it leaves a box of the product's axes."""
    if len(own := condition.axes & inner) != 1:
        return not own
    forms = inequalities(condition)
    return bool(forms) and all(form.slope(*own) not in (None, Linear(())) for form in forms)


def _sides(
    factors: Sequence[_Factor], inner: frozenset[Axis], depth: frozenset[Axis]
) -> Iterator[frozenset[Axis]]:
    """The axes of the two factors, if there are two that each lack an axis of the result."""
    sets = list(dict.fromkeys(f.node.axes & inner for f in factors if f.node.axes & depth))
    widest = [each for each in sets if not any(each < other for other in sets)]
    if len(widest) == 2 and depth <= widest[0] & widest[1] and widest[0] | widest[1] == inner:
        yield from widest
    elif len(widest) == 1 and depth in sets and len(factors) == 2 and widest[0] == inner != depth:
        # A matrix times a vector, which the batch may make a matrix too.
        matrix = next(f for f in factors if f.node.axes & inner == inner)
        is_plain = matrix.node.op == "load" and all(map(graph.axis_of, matrix.node.args[1:]))
        if is_plain and not matrix.divides:
            yield from (depth, inner)


def factored(
    fold: Node, stored: Callable[[Node, Node, Sequence[Axis]], Node]
) -> tuple[Node, Node, Product] | None:
    """The same value, the fold in it, and that fold's description. `stored` gives a buffer to a
    factor, given its mask and the axes that should come first."""
    if (
        fold.dtype not in (FLOAT32, FLOAT64)
        or fold.detail.combiner != "add"
        or len(fold.detail.combine) > 1
    ):
        return None
    conditions, (term,) = filter_and_terms(fold)
    domain, depth = fold.axes.union(fold.bound), frozenset(fold.bound)
    outer = graph.axes_of(axis.extent for axis in domain)
    inner = domain - outer - {BATCH}
    factors: list[_Factor] = []
    _factors(term, factors, inner)
    if not depth <= inner or not (sides := list(_sides(factors, inner, depth))):
        return None
    masks = [each for each in conditions if not is_exact(each, inner)]
    if not all(any(each.axes & inner <= side for side in sides) for each in masks):
        return None
    shares = []
    for side in sides:
        own = [f for f in factors if f.node.axes & inner <= side and f.node.axes & depth]
        taken = [each for each in masks if each.axes & inner <= side]
        factors, masks = [f for f in factors if f not in own], [m for m in masks if m not in taken]
        shares.append((_multiplied(own), algebra.all_of(taken)))
    loads, shared = [], outer | (sides[0] & sides[1]) - depth | {BATCH}
    for k, (value, mask) in enumerate(shares):
        other = shares[1 - k][0]
        if value.op == "load" and mask is algebra.TRUE and irregular_axes(value.args[1:]) <= shared:
            outer |= irregular_axes(value.args[1:])
            loads.append(value)
        else:
            places = other.args[1:] if other.op == "load" else ()
            order = [axis for axis in map(graph.axis_of, places) if axis in depth and axis]
            loads.append(stored(value, mask, order))
    term = algebra.apply("mul", tuple(loads), FLOAT64)
    summed = refolded(fold, algebra.all_of(conditions), [term], fold.bound)
    masked = [mask is not algebra.TRUE for _, mask in shares]
    outer |= graph.axes_of(c for c in conditions if BATCH in c.axes and is_exact(c, inner)) & {
        BATCH
    }
    product = Product(graph.in_order(outer), (masked[0], masked[1]))
    return _scaled(summed, factors, algebra.all_of(conditions)), summed, product


def can_store(product: Product, guard: Node, places: Sequence[Node], axes: frozenset[Axis]) -> bool:
    """Whether the routine can write its sums straight to these places."""
    inner = axes.difference(product.outer)
    own = [place.axes & inner for place in places]
    is_regular = irregular_axes(places).isdisjoint(inner) and sum(map(len, own)) == len(inner)
    is_apart = all(len(each) <= 1 for each in own)
    tests = algebra.conjuncts(guard)
    return (
        is_regular
        and is_apart
        and all(
            c.axes.isdisjoint(inner)
            or (BATCH not in c.axes and is_exact(c, inner) and costs.cost_of(c) <= costs.CHEAP)
            for c in tests
        )
    )
