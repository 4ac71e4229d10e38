"""Splits an axis into phases where a filter keeps one index in every few, as upsampling does.

With `j = step * q + phase`, a test of `(j + a) % step` is the same for every q, and the quotient
moves evenly with q. A loop along q then skips whole rows, and needs no gather.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from ..._dtypes import INT64
from ..._ir import algebra, arrays, graph
from ..._ir.arrays import Store
from ..._ir.graph import BATCH, Axis, Node
from ..._ir.linear import Linear, linear, literal, size_names
from ..._ir.ranges import proves, simplified
from .model import is_known_ahead

_ARRAYS = graph.Where(lambda node: node.op == "array")
_LANES = 64


def _integer(name: str, *args: Node) -> Node:
    return algebra.cast(algebra.apply(name, args, INT64), graph.Type(INT64))


class _Split(NamedTuple):
    axis: Axis
    divisor: Node
    step: Node  # the divisor's size, and at least 1
    along: Axis
    phase: Axis

    @property
    def place(self) -> Node:
        return linear(
            _integer("add", _integer("mul", self.step, self.along.index), self.phase.index)
        ).node

    def _in_steps(self, slope: Linear) -> Node | None:
        """The slope over the step, if that divides it."""
        if length := literal(self.step):
            terms = tuple([(atom, factor // length) for atom, factor in slope.terms])
            each = Linear(terms, slope.constant // length).node
        else:
            (each,) = graph.substitute([slope.node], {self.step: algebra.index(1)})
        return each if linear(_integer("mul", each, self.step)) == slope else None

    def _simpler(self, node: Node, args: tuple[Node, ...]) -> Node:
        node = node.with_args(args)
        if not _divides(node) or linear(node.args[1]) != linear(self.divisor):
            return node
        dividend = linear(node.args[0])
        slope = dividend.slope(self.along)
        if not slope or not (each := self._in_steps(slope)):
            return node
        rest = _integer(node.detail.name, dividend.without(self.along).node, self.divisor)
        if node.detail.name == "remainder":
            return algebra.cast(rest, node.type)
        if not proves(linear(self.divisor)):
            is_negative = algebra.apply("lt", (self.divisor, algebra.ZERO), INT64)
            each = _integer(
                "mul", each, algebra.select(is_negative, algebra.index(-1), algebra.index(1))
            )
        moved = linear(_integer("mul", each, self.along.index)) + linear(rest)
        return algebra.cast(moved.node, node.type)

    def applied(self, nodes: Sequence[Node]) -> tuple[Node, ...]:
        """The nodes in terms of the new axes, after the test that those stay within the old."""
        moved = graph.reindex(nodes, {self.axis: self.place})
        inside = algebra.apply("lt", (self.place, self.axis.extent), INT64)
        return inside, *simplified(graph.rewrite(moved, self._simpler, _ARRAYS))


def _divides(node: Node) -> bool:
    is_division = any(algebra.is_primitive(node, name) for name in ("floor_divide", "remainder"))
    return is_division and node.dtype is INT64 and is_known_ahead(node.args[1])


def _find(
    roots: Sequence[Node], axes: Collection[Axis], written: Iterable[tuple[Node, Node]] = ()
) -> _Split | None:
    """Only an array's last subscript counts, as no other is likely to run in vector lanes."""
    nodes = graph.walk(roots, _ARRAYS)
    loads = ((n.args[-1], arrays.sizes_of(n.args[0])[-1]) for n in nodes if n.op == "load")
    sides = (side for n in nodes if algebra.is_primitive(n, "eq") for side in n.args)
    tested = {side.args for side in sides if algebra.is_primitive(side, "remainder")}
    outer = graph.axes_of(a.extent for n in nodes for a in n.axes.union(n.bound))
    for place, size in [*written, *loads]:
        for atom in (a for a in linear(place).atoms if _divides(a) and a.args in tested):
            dividend, divisor = linear(atom.args[0]), linear(atom.args[1])
            for axis in graph.in_order(dividend.axes.intersection(axes) - outer - {BATCH}):
                is_long = size_names(size) and size_names(size) <= size_names(axis.extent)
                if is_long and is_known_ahead(axis.extent) and dividend.slope(axis):
                    return _split(axis, divisor, {a for n in nodes for a in n.axes.union(n.bound)})
    return None


def _split(axis: Axis, divisor: Linear, taken: set[Axis]) -> _Split:
    size = divisor.node if proves(divisor) else _integer("abs", divisor.node)
    (step,) = simplified([_integer("maximum", size, algebra.index(1))])
    last = _integer("floor_divide", (linear(axis.extent) - 1).node, step)
    along = graph.new_axis((linear(last) + 1).node, taken)
    phase = graph.new_axis(_integer("minimum", step, axis.extent), {*taken, along})
    return _Split(axis, divisor.node, step, along, phase)


def store_in_phases(
    combiner: str, store: Store, sizes: Sequence[Node], times: frozenset[Axis]
) -> Store:
    """Not in a loop with state, whose rows are too short to be cut up."""
    split = _find(store.nodes, store.axes, [(store.places[-1], sizes[-1])])
    if not split or store.axes & times:
        return store

    def change(nodes: Sequence[Node]) -> list[Node]:
        inside, guard, *rest = split.applied(nodes)
        return [algebra.both(inside, guard), *rest]

    return arrays.changed_store(combiner, store, change)


def in_lanes(
    passes: Node, terms: Sequence[Node], axis: Axis
) -> tuple[Node, Sequence[Node], Axis, Axis]:
    """The filter and terms of a fold along two new axes: of the vectors, and of their lanes."""
    nodes = graph.walk([passes, *terms, axis.index], _ARRAYS)
    split = _split(axis, Linear((), _LANES), {a for n in nodes for a in n.axes.union(n.bound)})
    inside, passes, *terms = split.applied([passes, *terms])
    return algebra.both(inside, passes), terms, split.along, split.phase


def terms_in_phases(
    passes: Node, terms: Sequence[Node], axes: Sequence[Axis]
) -> tuple[Node, Sequence[Node], Sequence[Axis]]:
    """The same for the filter, terms and axes of a fold whose order is free."""
    if not (split := _find([passes, *terms], axes)):
        return passes, terms, axes
    inside, passes, *terms = split.applied([passes, *terms])
    others = (axis for axis in axes if axis is not split.axis)
    return algebra.both(inside, passes), terms, (*others, split.along, split.phase)
