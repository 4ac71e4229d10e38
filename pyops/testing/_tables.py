"""The arrays of an indexed formula, which are read and written for many lanes at once.

A lane is one combination of an item of the leading axes and the values of the enclosing indices.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from pyops._core._trees import mapped
from pyops.testing._arithmetic import Arithmetic, Number, Type, Varies, held_in
from pyops.testing._arrays import Shape, Values

EXTEND_MODES = ("reflect", "replicate", "circular")
NOWHERE = -1  # the place of a lane that neither reads nor writes


@dataclass(eq=False)
class Table:
    values: Values  # by replica, and then row-major by item and trailing axes
    shape: Shape  # of the trailing axes
    type: Type
    widens: bool = False  # whether its type follows what is stored in it

    @staticmethod
    def full(shape: Shape, items: int, value: Number, widens: bool = False) -> Table:
        """`value` has one lane, or one for each item."""
        replicas, lanes, _ = value.values.shape
        size = math.prod(shape)
        values = value.values[:, 0] if lanes == 1 else np.repeat(value.values[..., 0], size, 1)
        return Table(np.broadcast_to(values, (replicas, items * size)), shape, value.type, widens)

    def __len__(self) -> int:
        return self.shape[0]

    def places(self, item: Values, subscripts: Sequence[Values]) -> Values:
        """By replica and lane. A subscript out of range gives NOWHERE."""
        place, inside = item[None], np.ones((1, 1), bool)
        for subscript, size in zip(subscripts, self.shape, strict=True):
            place = place * size + subscript
            inside = inside & (subscript >= 0) & (subscript < size)
        return np.where(inside, place, NOWHERE)

    def read(self, places: Values) -> Number:
        """The value at NOWHERE is arbitrary."""
        values = np.zeros(places.shape)
        if self.values.size:
            values = self.values[np.arange(len(self.values))[:, None], places]
        values = values.astype(held_in(self.type.dtype))[..., None]
        return Number(values, self.type, Varies.BY_ELEMENT)

    def widen(self, arithmetic: Arithmetic, stored: Type) -> None:
        wider = arithmetic.promoted((self.type, stored)) if self.widens else self.type
        if held_in(wider.dtype) != held_in(self.type.dtype):
            self.values = self.values.astype(held_in(wider.dtype))
        self.type = wider

    def write(self, places: Values, value: Number, replicas: int) -> None:
        """No two lanes of a replica may have the same place."""
        if not self.values.flags.writeable or len(self.values) < replicas:
            self.values = np.broadcast_to(self.values, (replicas, self.values.shape[1])).copy()
        places = np.broadcast_to(places, (replicas, places.shape[1]))
        replica, lane = np.nonzero(places != NOWHERE)
        values = np.broadcast_to(value.values[..., 0], places.shape)
        self.values[replica, places[replica, lane]] = values[replica, lane]


@dataclass(frozen=True)
class Extended:
    """What `extend` gives."""

    table: Table
    mode: Number | str

    @property
    def shape(self) -> Shape:
        return self.table.shape

    def folded(self, subscript: Values, size: int) -> Values:
        """The subscript within the axis that this one stands for, if there is any."""
        if not size or isinstance(self.mode, Number):
            return subscript
        if self.mode == "replicate":
            return np.asarray(np.clip(subscript, 0, size - 1))
        if self.mode == "circular":
            return subscript % size
        period = max(2 * size - 2, 1)
        return np.asarray(np.minimum(subscript % period, period - subscript % period))


def turns(places: Values) -> Iterator[tuple[Values, Values]]:
    """Some lanes, and their places, of which none repeats. Lanes of one place come in order."""
    order = np.argsort(places, axis=1, kind="stable")
    ordered, position = np.take_along_axis(places, order, 1), np.arange(places.shape[1])
    starts = np.diff(ordered, axis=1, prepend=NOWHERE) != 0
    earlier = position - np.maximum.accumulate(np.where(starts, position, 0), axis=1)
    turn = np.empty_like(order)
    np.put_along_axis(turn, order, np.where(ordered == NOWHERE, -1, earlier), 1)
    for each in range(turn.max(initial=-1) + 1):
        lanes = np.flatnonzero((turn == each).any(axis=0))
        yield lanes, np.where(turn[:, lanes] == each, places[:, lanes], NOWHERE)


def in_lanes(value: Any, lanes: Callable[[Values], Values]) -> Any:
    """A formula's value for other lanes, which `lanes` makes from the present ones."""

    def moved(leaf: Any) -> Any:
        if isinstance(leaf, Number) and leaf.values.shape[1] != 1:
            return Number(lanes(leaf.values), leaf.type, leaf.varies)
        return leaf

    return mapped(moved, value)
