"""Typed expressions, as a graph in which equal expressions are one node."""

from __future__ import annotations

from collections.abc import Callable, Container, Hashable, Iterable, Sequence
from typing import Any, Literal, NamedTuple

from .._dtypes import DType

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
    "assertion",
    "fold",
    "row_call",
    "scan",
    "shift",
]
# The operations that read their arguments along the whole row.
ACROSS_ROW = ("fold", "row_call", "scan", "shift")


class Type(NamedTuple):
    """A weak type is a Python number's: it has full precision, and yields to a tensor's dtype."""

    dtype: DType
    weak: bool = False


class Node:
    """One operation. Nodes are interned, so `is` compares expressions.

    `detail` is an input's name, a constant's value, a `Primitive` or a `Callee`. A `gate` has the
    value of its second argument, and passes a gradient on only where its first is true. An
    `assertion` has that value too, and raises `detail` where its first is false. A node is
    `uniform` if it is the same for every element, and `varies` if it can differ within a row. A
    `row_call` calls a reduction or a row-wise operator. See folds.py and scans.py for the rest.
    """

    __slots__ = ("args", "detail", "op", "type", "uniform", "varies")
    op: Op
    type: Type
    args: tuple[Node, ...]
    detail: Any
    uniform: bool
    varies: bool

    @property
    def dtype(self) -> DType:
        return self.type.dtype

    def with_args(self, args: tuple[Node, ...]) -> Node:
        return self if args == self.args else make(self.op, self.type, args, self.detail)


_interned: dict[Hashable, Node] = {}


def make(
    op: Op,
    type_: Type,
    args: tuple[Node, ...] = (),
    detail: Any = None,
    uniform: bool = True,
    varies: bool = False,
) -> Node:
    """`uniform` and `varies` describe an input. Other nodes take theirs from their arguments."""
    # repr tells -0.0 from 0.0, and makes NaN equal to itself.
    key = (op, type_, args, repr(detail) if op == "constant" else detail, uniform, varies)
    node = _interned.get(key)
    if node is None:
        node = Node()
        node.op, node.type, node.args, node.detail = op, type_, args, detail
        if op in ACROSS_ROW:
            node.uniform, node.varies = False, detail.varies
        else:
            node.uniform = uniform and all(arg.uniform for arg in args)
            node.varies = varies or any(arg.varies for arg in args)
        node = _interned.setdefault(key, node)
    return node


def element(name: str, dtype: DType, varies: bool = True) -> Node:
    """An input that differs from element to element, or only from row to row."""
    return make("input", Type(dtype), detail=name, uniform=False, varies=varies)


def scalar(name: str, dtype: DType) -> Node:
    return make("input", Type(dtype, weak=True), detail=name)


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


def scalar_inputs(roots: Iterable[Node]) -> list[Node]:
    return [node for node in walk(roots) if node.op == "input" and node.uniform]


def input_names(roots: Iterable[Node]) -> frozenset[str]:
    return frozenset(node.detail for node in walk(roots) if node.op == "input")
