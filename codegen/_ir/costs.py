"""Rough measures of work and memory, for choosing between storing and computing again."""

from __future__ import annotations

import math
from collections.abc import Container, Iterable, Sequence
from itertools import permutations

from .._dtypes import BOOL, INT64
from . import graph
from .graph import Axis, Node
from .linear import linear, literal, size_name

CHEAP = 6  # in additions. A value that costs no more is computed wherever it is used.
TRIVIAL = 2.5  # the same, for one that a loop along further axes would repeat
SHORT = 4  # a literal extent up to this is unrolled
_GATHER = 8


def is_affine(place: Node) -> bool:
    form = linear(place)
    return all(form.slope(axis) is not None for axis in form.axes)


def is_short(size: Node) -> bool:
    length = literal(size)
    return length is not None and length <= SHORT


def _own_cost(node: Node) -> float:
    if node.bound:
        return math.inf
    if node.op == "load":
        return 1 if all(map(is_affine, node.args[1:])) else _GATHER
    if node.op == "primitive":
        is_free = node.dtype in (BOOL, INT64) and node.detail.cost == 1
        return 0.25 if is_free else node.detail.cost
    if node.op == "cast" and node.args[0].dtype.inexact and not node.dtype.inexact:
        return 3
    return 0.5 if node.op == "select" else 0


def cost_of(root: Node, stored: Container[Node] = ()) -> float:
    """Of a lowered value, when those that are `stored` are read."""
    floor = graph.Where(lambda n: n.bound or n.uniform or n.op == "load" or n in stored)
    nodes = graph.walk(root.args, floor) if root.op != "load" and not root.bound else []
    parts = (1 if n in stored else _own_cost(n) for n in nodes if n.bound or not n.uniform)
    return _own_cost(root) + sum(parts)


def is_part_of(place: Node, axis: Axis) -> bool:
    """Whether it runs over the first of the equal parts that the axis has, as of gates in a row."""
    own = graph.axis_of(place)
    return own is not None and any(
        linear(own.extent) * k == linear(axis.extent) for k in range(2, 9)
    )


def has_sum(root: Node) -> bool:
    """Or any other reduction, outside the arrays that it reads."""
    return any(node.bound for node in graph.walk([root], graph.Where(lambda n: n.op == "array")))


def _grows_with(size: Node, is_declared: bool = False) -> frozenset[Node]:
    """The numbers that a size is in proportion to. A window's reach and padding are left out."""
    inputs = [node for node in graph.walk([size]) if node.op in ("input", "load")]
    return frozenset(
        [node for node in inputs if size_name(node)] or ([] if is_declared else inputs)
    )


def fits_in(
    sizes: Sequence[Node], models: Iterable[Sequence[Node]], is_declared: bool = False
) -> bool:
    """Whether an array is about as large as one of the models, or smaller, for any arguments.

    The sizes of an array that the formula scatters into are `declared`, and count as the caller's.
    """
    dims = [names for size in sizes[1:] if (names := _grows_with(size, is_declared))]
    if len(dims) <= 1:
        return True
    for model in models:
        room = [names for names in map(_grows_with, model[1:]) if names]
        choices = permutations(room, len(dims))
        if any(all(a & b for a, b in zip(dims, chosen, strict=True)) for chosen in choices):
            return True
    return False
