"""Typed expressions, as a graph in which equal expressions are one node."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Container, Hashable, Iterable, Sequence
from functools import cache, lru_cache
from typing import Any, Literal, NamedTuple

from .._dtypes import INT64, DType

Number = bool | int | float | complex
Op = Literal[
    "input",
    "constant",
    "cast",
    "select",
    "primitive",
    "call",
    "detach",
    "gate",
    "proxy",
    "assertion",
    "fold",
    "scan",
    "shift",
    "tensor",
    "array",
    "store",
    "load",
]
_BINDERS = ("call", "fold", "scan", "shift")  # their details have `axes` and `keeps_axes`


class Type(NamedTuple):
    """A weak type is a Python number's: it has full precision, and yields to a tensor's dtype."""

    dtype: DType
    weak: bool = False


class Node:
    """One operation. Nodes are interned, so `is` compares expressions.

    A node has one value for each combination of its `axes`. It reads its arguments all along its
    `bound` axes, which it then lacks if it reduces them.

    `detail` is an input's name, a constant's value, a `Primitive` or a `Callee`. A `gate` has the
    value of its second argument, and passes a gradient on only where its first is true. An
    `assertion` has that value too, and raises `detail` where its first is false. So has a `proxy`,
    whose gradient goes to its first argument. See folds.py, scans.py and arrays.py for the rest.
    """

    __slots__ = ("args", "axes", "bound", "detail", "op", "type")
    op: Op
    type: Type
    args: tuple[Node, ...]
    detail: Any
    axes: frozenset[Axis]
    bound: tuple[Axis, ...]

    @property
    def dtype(self) -> DType:
        return self.type.dtype

    @property
    def uniform(self) -> bool:
        """Whether it has one value for the whole call."""
        return not self.axes

    def with_args(self, args: tuple[Node, ...]) -> Node:
        return self if args == self.args else make(self.op, self.type, args, self.detail)


class Axis:
    """An index that runs from 0 up to `extent`. Two loops of one extent differ by `ordinal`.

    The extent may depend on other axes, as a segment's length does. Whatever has this axis has
    those too.
    """

    __slots__ = ("axes", "extent", "index", "name", "ordinal")

    def __init__(self, name: str, extent: Node, ordinal: int, outer: frozenset[Axis]) -> None:
        self.name, self.extent, self.ordinal = name, extent, ordinal
        self.axes = outer | {self}
        self.index = make("input", Type(INT64), detail=name, axes=self.axes)

    def __repr__(self) -> str:
        return self.name


_interned: dict[Hashable, Node] = {}
_NO_AXES = frozenset[Axis]()


def make(
    op: Op,
    type_: Type,
    args: tuple[Node, ...] = (),
    detail: Any = None,
    axes: frozenset[Axis] = _NO_AXES,
) -> Node:
    """`axes` are an input's. Other nodes take theirs from their arguments."""
    # repr tells -0.0 from 0.0, and makes NaN equal to itself.
    key = (op, type_, args, repr(detail) if op == "constant" else detail, axes)
    node = _interned.get(key)
    if node is None:
        node = Node()
        node.op, node.type, node.args, node.detail = op, type_, args, detail
        node.bound = detail.axes if op in _BINDERS else ()
        for part in () if op == "array" else (*args, *node.bound):
            axes = axes if part.axes <= axes else part.axes | axes
        node.axes = axes.difference(node.bound) if node.bound and not detail.keeps_axes else axes
        node = _interned.setdefault(key, node)
    return node


def scalar(name: str, dtype: DType) -> Node:
    return make("input", Type(dtype, weak=True), detail=name)


# What a call broadcasts over, and the dimensions that its `dim` names.
BATCH = Axis("_item", scalar("_items", INT64), 0, _NO_AXES)
ROW = Axis("_index", scalar("_count", INT64), 0, BATCH.axes)


def element(name: str, dtype: DType, along: Axis = ROW) -> Node:
    """An input that is read where its axes are, with no subscripts of its own."""
    return make("input", Type(dtype), detail=name, axes=along.axes)


def axis_of(node: Node) -> Axis | None:
    """The axis whose index this is."""
    candidates = node.axes if node.op == "input" else ()
    return next((axis for axis in candidates if axis.index is node), None)


_fingerprints: dict[Node, str] = {}


def fingerprint(root: Node) -> str:
    """The same in every process, so that sorting by it gives repeatable code."""
    for node in walk([root], _fingerprints) if root not in _fingerprints else ():
        if node not in _fingerprints:
            detail = (
                node.detail.name if node.op == "primitive" else None if node.args else node.detail
            )
            parts = (node.op, node.type, detail, node.bound, [*map(_fingerprints.get, node.args)])
            _fingerprints[node] = hashlib.blake2s(repr(parts).encode(), digest_size=6).hexdigest()
    return _fingerprints[root]


@cache
def _axis(extent: Node, ordinal: int) -> Axis:
    return Axis(f"_axis_{fingerprint(extent)}_{ordinal}", extent, ordinal, extent.axes)


def new_axis(extent: Node, taken: Container[Axis], ordinal: int = 0) -> Axis:
    """The first that is not taken. Loops that get the same axis can share their work."""
    while _axis(extent, ordinal) in taken:
        ordinal += 1
    return _axis(extent, ordinal)


def in_order(axes: Iterable[Axis]) -> tuple[Axis, ...]:
    """Each after those that its extent depends on."""
    return tuple(sorted(axes, key=lambda axis: (axis is not BATCH, len(axis.axes), axis.name)))


def axes_of(parts: Iterable[Node | Axis]) -> frozenset[Axis]:
    return _NO_AXES.union(*(part.axes for part in parts))


class Where:
    """The nodes that pass a test, as the `floor` of a walk."""

    def __init__(self, test: Callable[[Node], object]) -> None:
        self._test = test

    def __contains__(self, node: object) -> bool:
        return isinstance(node, Node) and bool(self._test(node))


def walk(roots: Iterable[Node], floor: Container[Node] = ()) -> list[Node]:
    """Every node under the roots, arguments first, but none under those of `floor`.

    Unrolled loops are too deep to recurse on.
    """
    order: dict[Node, None] = {}
    path: list[Node] = []
    unvisited = [iter(roots)]  # the roots, and then the arguments of each node of the path
    while unvisited:
        for node in unvisited[-1]:
            if node in order:
                continue
            if node.args and node not in floor:
                path.append(node)
                unvisited.append(iter(node.args))
                break
            order[node] = None
        else:
            unvisited.pop()
            if path:
                order[path.pop()] = None
    return list(order)


def rewrite(
    roots: Iterable[Node],
    rule: Callable[[Node, tuple[Node, ...]], Node],
    floor: Container[Node] = (),
) -> tuple[Node, ...]:
    """Replaces each node by what `rule` makes of it and of its rewritten arguments.

    The nodes of `floor` stay as they are.
    """
    roots = tuple(roots)
    new: dict[Node, Node] = {}
    for node in walk(roots, floor):
        new[node] = node if node in floor else rule(node, tuple([new[arg] for arg in node.args]))
    return tuple(new[root] for root in roots)


def substitute(roots: Sequence[Node], values: dict[Node, Node]) -> tuple[Node, ...]:
    """Replaces each node that is a key of `values`, together with all that lies under it."""
    new = dict(values)
    for node in walk(roots, values):
        if node not in new:
            new[node] = node.with_args(tuple([new[arg] for arg in node.args]))
    return tuple(new[root] for root in roots)


def reindex(roots: Sequence[Node], places: dict[Axis, Node]) -> tuple[Node, ...]:
    """The values at other places: each axis is replaced by an int64 expression."""
    places = {axis: place for axis, place in places.items() if place is not axis.index}
    if not places:
        return tuple(roots)
    for axis in in_order(axes_of(roots) - places.keys()):
        if not axis.axes.isdisjoint(places):
            places[axis] = _moved(axis, places, axes_of([*roots, *places.values()])).index
    new = _reindexed(frozenset(places.items()))
    floor = Where(lambda node: node in new or node.bound or node.axes.isdisjoint(places))
    for node in walk(roots, floor):
        if node in new or node.axes.isdisjoint(places):
            new.setdefault(node, node)
        elif node.bound:
            own = tuple([(axis, places[axis]) for axis in in_order(node.axes & places.keys())])
            new[node] = _reindexed_binder(node, own)
        else:
            new[node] = node.with_args(tuple([new[arg] for arg in node.args]))
    return tuple(new[root] for root in roots)


@lru_cache(maxsize=64)
def _reindexed(places: frozenset[tuple[Axis, Node]]) -> dict[Node, Node]:
    """What is known so far. Each line of a formula moves an array's body to the same few places."""
    return {axis.index: place for axis, place in places}


def _moved(axis: Axis, places: dict[Axis, Node], taken: Container[Axis]) -> Axis:
    return new_axis(reindex([axis.extent], places)[0], taken, axis.ordinal)


@cache
def _reindexed_binder(node: Node, given: tuple[tuple[Axis, Node], ...]) -> Node:
    """Its own axes are renamed where a new subscript would otherwise be caught by them."""
    places = dict(given)
    taken = set(axes_of(places.get(axis, axis.index) for axis in node.axes))
    bound = []
    for axis in node.bound:
        renamed = axis_of(places[axis]) if axis in places else None
        bound.append(renamed or _moved(axis, places, taken))
        places[axis] = bound[-1].index
        taken.add(bound[-1])
    detail = node.detail._replace(axes=tuple(bound))
    return make(node.op, node.type, reindex(node.args, places), detail)


def scalar_inputs(roots: Iterable[Node]) -> list[Node]:
    return [node for node in walk(roots) if node.op == "input" and node.uniform]


def input_names(roots: Iterable[Node]) -> frozenset[str]:
    return frozenset(node.detail for node in walk(roots) if node.op == "input")
