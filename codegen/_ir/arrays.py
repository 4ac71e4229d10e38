"""Arrays: the values that are read by subscript.

A `tensor` is an argument, and an `array` is made by its stores. Neither has axes. The first
dimension of each is the batch, which has size 1 if every item shares the array.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from .._dtypes import INT64
from . import algebra, graph
from .algebra import TRUE
from .folds import fold, identity_of
from .graph import BATCH, Axis, Node, Type

ARRAY_OPS = ("tensor", "array", "store")
ITEMS = algebra.cast(BATCH.extent, Type(INT64))


class Layout(NamedTuple):
    """An array's arguments are its sizes, and then its stores. Each entry is what the combiner
    makes of all that is stored there, or the combiner's identity."""

    rank: int
    combiner: str


class Store(NamedTuple):
    """Stores `value` at `places`, once for each value of their axes at which `guard` holds."""

    guard: Node
    value: Node
    places: tuple[Node, ...]

    @property
    def axes(self) -> frozenset[Axis]:
        return graph.axes_of(self.places)

    @property
    def nodes(self) -> tuple[Node, ...]:
        return (self.guard, self.value, *self.places)

    @staticmethod
    def of(nodes: Sequence[Node]) -> Store:
        return Store(nodes[0], nodes[1], tuple(nodes[2:]))


def store(
    combiner: str, guard: Node, value: Node, places: Sequence[Node], loops: Iterable[Axis] = ()
) -> Store:
    """For every value of all the axes and the `loops`. Those that `places` lack are folded."""
    axes = graph.axes_of(places)
    inner = graph.axes_of([guard, value, *loops]) - axes
    conditions = algebra.conjuncts(guard)
    filter_ = algebra.all_of(each for each in conditions if not each.axes <= axes)
    term = algebra.select(filter_, value, identity_of(combiner, value.dtype)) if inner else value
    outer = algebra.all_of(each for each in conditions if each.axes <= axes)
    return Store(outer, algebra.cast(fold(combiner, term, inner), value.type), tuple(places))


def changed_store(
    combiner: str, old: Store, change: Callable[[Sequence[Node]], Sequence[Node]]
) -> Store:
    """With its nodes changed alike. It still stores once for each value of each axis, even if its
    places no longer show that axis."""
    count = len(old.nodes)
    nodes = change([*old.nodes, *(axis.index for axis in graph.in_order(old.axes))])
    new, loops = Store.of(nodes[:count]), graph.axes_of(nodes[count:])
    return new if loops <= new.axes else store(combiner, *new, loops)


def tensor(name: str, type_: Type, sizes: Sequence[Node]) -> Node:
    return graph.make("tensor", type_, tuple(sizes), name)


def array(
    type_: Type, sizes: Sequence[Node], stores: Iterable[Store], combiner: str = "add"
) -> Node:
    nodes = (
        graph.make("store", type_, each._replace(value=algebra.cast(each.value, type_)).nodes)
        for each in stores
        if not algebra.is_constant(each.guard, False)
    )
    return graph.make("array", type_, (*sizes, *nodes), Layout(len(sizes), combiner))


def sizes_of(node: Node) -> tuple[Node, ...]:
    return node.args if node.op == "tensor" else node.args[: node.detail.rank]


def stores_of(node: Node) -> list[Store]:
    return [Store.of(each.args) for each in node.args[node.detail.rank :]]


def load(source: Node, places: Sequence[Node]) -> Node:
    return graph.make("load", source.type, (source, *places))


def batch_place(has_batch: bool) -> Node:
    return BATCH.index if has_batch else algebra.index(0)


def batch_size(has_batch: bool) -> Node:
    return ITEMS if has_batch else algebra.index(1)


def bound_of(axis: Axis) -> Node:
    """Its greatest extent, in any item of the batch."""
    if axis.extent.uniform:
        return axis.extent
    longest = fold("maximum", axis.extent, axis.extent.axes)
    return algebra.apply("maximum", (longest, algebra.ZERO), INT64)


def places_of(axes: Sequence[Axis]) -> tuple[Node, ...]:
    """The subscripts of an array that has a dimension for each axis."""
    return (batch_place(BATCH in axes), *(axis.index for axis in axes if axis is not BATCH))


def sizes_for(axes: Sequence[Axis]) -> tuple[Node, ...]:
    return (batch_size(BATCH in axes), *(bound_of(axis) for axis in axes if axis is not BATCH))


def tabulated(value: Node, axes: Sequence[Axis]) -> Node:
    """The array of a value, along axes that include its own."""
    return array(value.type, sizes_for(axes), [Store(TRUE, value, places_of(axes))])
