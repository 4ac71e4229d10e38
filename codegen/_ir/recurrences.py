"""Loops that carry state, as arrays that are defined by their own earlier entries.

A state has an entry for every step, so a loop's body is ordinary values along the loop's axis, and
needs no rule of its own to be differentiated. The schedule decides how much of it is ever held.
"""

from __future__ import annotations

from collections.abc import Container, Iterable, Mapping
from typing import NamedTuple

from .._dtypes import INT64
from . import algebra, arrays, graph
from .graph import Axis, Node
from .linear import canonical, linear, size, size_name, size_names
from .ranges import simplified

_COUNTED = "steps of "  # no name in `shapes` has a space


class Recurrence(NamedTuple):
    """A step reads only entries of `state` that earlier steps have stored in `definition`."""

    state: Node  # a `tensor` that no argument gives
    definition: Node  # an array of the same sizes
    time: Axis
    dim: int  # that counts the steps
    loop: str  # the same for states whose steps can be taken together
    # Whether each step reads one entry along `dim` and writes the next. It then has an entry more
    # than there are steps. Otherwise step t writes entry t, and may read any before it.
    is_chain: bool
    is_reversed: bool = False
    is_flag: bool = False  # once it is zero, no later step changes any chain of its loop
    has_checkpoints: bool = False  # see _schedule/pipeline/checkpoints.py

    @property
    def axes(self) -> frozenset[Axis]:
        """Its time, and those of the loops around it."""
        stores = arrays.stores_of(self.definition)
        return graph.axes_of(p for store in stores for p in store.places[1 : self.dim + 1])

    @property
    def read_place(self) -> Node:
        """Of a chain, as are the three below."""
        return (linear(self.time.index) + self.is_reversed).node

    @property
    def written_place(self) -> Node:
        return (linear(self.time.index) + (not self.is_reversed)).node

    @property
    def first_place(self) -> Node:
        return count_of(self.time) if self.is_reversed else algebra.index(0)

    @property
    def last_place(self) -> Node:
        return algebra.index(0) if self.is_reversed else count_of(self.time)


class Count(NamedTuple):
    """A size that is known only when a loop has run: the most steps that it took for any item."""

    size: Node
    value: Node


class Loops:
    """All the states and counts that the formulas of one kernel have made, used or not."""

    def __init__(self) -> None:
        self.recurrences: list[Recurrence] = []
        self.counts: list[Count] = []
        self._names = 0

    def new_number(self) -> int:
        self._names += 1
        return self._names

    def counted(self, value: Node) -> Node:
        self.counts.append(Count(size(f"{_COUNTED}{self.new_number()}"), value))
        return self.counts[-1].size


def counts_in(root: Node) -> list[Node]:
    names = ((node, size_name(node) or "") for node in size_names(root))
    return sorted((n for n, name in names if name.startswith(_COUNTED)), key=graph.fingerprint)


def count_of(axis: Axis) -> Node:
    return canonical(simplified([algebra.apply("maximum", (axis.extent, algebra.ZERO), INT64)])[0])


def most_steps(axis: Axis) -> Node:
    """In any item of the batch."""
    return count_of(axis) if axis.extent.uniform else arrays.bound_of(axis)


def extents_of(node: Node) -> list[Node]:
    """Of the axes that it binds, or is the index of."""
    return [axis.extent for axis in (*node.bound, graph.axis_of(node)) if axis]


def reached(
    roots: Iterable[Node], definitions: Mapping[Node, Node], floor: Container[Node] = ()
) -> list[Node]:
    """As `graph.walk`, which goes on into extents, and from a state or count to its definition."""
    found: dict[Node, None] = {}
    stop = graph.Where(lambda node: node in found or node in floor)
    while new := [node for node in graph.walk(roots, stop) if node not in found]:
        found |= dict.fromkeys(new)
        entered = [node for node in new if node not in floor]
        roots = [definitions[node] for node in entered if node in definitions]
        roots += [extent for node in entered for extent in extents_of(node)]
    return list(found)
