"""Finds which dimensions of a kernel's values run together.

A reshape disappears once every dimension is split wherever any reshape splits it. The kernel's
tensors are then passed as views with those finer dimensions.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from itertools import pairwise
from typing import Generic, TypeVar

from pyops._fusion.values import Place, Value

T = TypeVar("T", bound=Hashable)
Dim = tuple[Value, int]  # one of a value's loops
Part = tuple[Dim, int]  # counted from the outermost


class Classes(Generic[T]):
    """Union-find."""

    def __init__(self) -> None:
        self._parents: dict[T, T] = {}

    def find(self, item: T) -> T:
        root = item
        while root in self._parents:
            root = self._parents[root]
        while item != root:
            self._parents[item], item = root, self._parents[item]
        return root

    def unite(self, first: T, second: T) -> None:
        first, second = self.find(first), self.find(second)
        if first != second:
            self._parents[second] = first


class Conflict(Exception):
    """A reshape that no splitting does away with."""

    def __init__(self, reshape: Value) -> None:
        self.reshape = reshape


def whole_loop(value: Value, place: Place | None, size: int) -> int | None:
    """The loop that runs right along a dimension of this size, if the place is that."""
    if place is None or place.start or len(place.steps) != 1:
        return None
    loop, step = place.steps[0]
    return loop if step == 1 and value.loops[loop] == size else None


def long_reads(value: Value) -> Iterator[tuple[int, Dim, int, Place | None]]:
    """Each dimension of an operand that is longer than 1: the operand's position, the dimension,
    its size, and where it is read."""
    for position, (operand, read) in enumerate(zip(value.operands, value.reads, strict=False)):
        for dim, (size, place) in enumerate(zip(operand.sizes, read, strict=True)):
            if size > 1:
                yield position, (operand, dim), size, place


def _groups(reshape: Value) -> Iterator[list[list[tuple[Dim, int]]]]:
    """The shortest runs of old and of new dimensions that hold the same elements."""
    sides = [
        [((value, d), size) for d, size in enumerate(value.sizes) if size > 1]
        for value in (reshape.operands[0], reshape)
    ]
    while sides[0]:
        runs: list[list[tuple[Dim, int]]] = [[], []]
        counts = [1, 1]
        while counts[0] == 1 or counts[0] != counts[1]:
            side = int(counts[1] < counts[0])
            runs[side].append(sides[side].pop())
            counts[side] *= runs[side][-1][1]
        yield runs  # each from its innermost


class Dimensions:
    def __init__(self, values: Sequence[Value]) -> None:
        self.classes, self.parts = Classes[Dim](), Classes[Part]()
        self._splits: dict[Dim, set[int]] = defaultdict(set)  # the sizes of its inner parts
        indexed: list[Dim] = []  # which must stay whole
        for value in values:
            for _, dim, size, place in long_reads(value):
                if (loop := whole_loop(value, place, size)) is not None:
                    self.classes.unite(dim, (value, loop))
                else:
                    indexed += [dim, *((value, k) for k, _ in (place.steps if place else ()))]
            if value.form in ("join", "paste"):
                indexed += [(value, window.loop) for each in value.detail for window in each]
            elif value.form in ("index", "scatter"):
                indexed.append((value, value.detail or 0))
        self._whole = set(map(self.classes.find, indexed))
        groups = [(v, runs) for v in values if v.form == "reshape" for runs in _groups(v)]
        while any([self._split(*group) for group in groups]):
            pass
        for _, runs in groups:
            old, new = ([p for dim, n in run[::-1] for p, _ in self.split(dim, n)] for run in runs)
            for pair in zip(old, new, strict=True):
                self.parts.unite(*pair)

    def _split(self, reshape: Value, runs: list[list[tuple[Dim, int]]]) -> bool:
        """Gives each dimension of the runs the splits of the others. True if any is new."""
        spans, marks, is_changed = [], set(), False
        for run in runs:
            inner = 1
            for dim, size in run:
                spans.append((self.classes.find(dim), inner, inner * size))
                marks |= {inner * each for each in (size, *self._splits[spans[-1][0]])}
                inner *= size
        if any(outer % inner for inner, outer in pairwise(sorted(marks))):
            raise Conflict(reshape)
        for dim, low, high in spans:
            if new := {mark // low for mark in marks if low < mark < high} - self._splits[dim]:
                if dim in self._whole:
                    raise Conflict(reshape)
                self._splits[dim] |= new
                is_changed = True
        return is_changed

    def split(self, dim: Dim, size: int) -> list[tuple[Part, int]]:
        """Its parts and their sizes, from the outermost. One of size 1 has none."""
        dim = self.classes.find(dim)
        marks = sorted({size, 1, *self._splits.get(dim, ())}, reverse=True)
        return [
            (self.parts.find((dim, k)), outer // inner)
            for k, (outer, inner) in enumerate(pairwise(marks))
        ]
