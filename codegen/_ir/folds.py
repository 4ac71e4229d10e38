"""Reductions along axes, once their `map` and `finish` are ordinary nodes."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from .._dtypes import INT64, DType
from . import algebra, graph
from .algebra import TRUE, TypingError
from .graph import ROW, Axis, Node, Type
from .primitives import PRIMITIVES

_WEAK_INTEGER = Type(INT64, weak=True)


def state_name(state: str, component: int) -> str:
    return f"_{state}{component}"


def state_inputs(state: str, types: tuple[Node, ...]) -> tuple[Node, ...]:
    return tuple(graph.element(state_name(state, k), node.dtype) for k, node in enumerate(types))


class Fold(NamedTuple):
    """A `fold` node's arguments are each term's state, then the scalars that this reads."""

    identity: tuple[Node, ...]
    combine: tuple[Node, ...]
    commutative: bool
    component: int
    axes: tuple[Axis, ...]
    guarded: bool = False  # a last argument says whether the row needs it; see rare_folds.py
    keeps_axes: bool = False
    # The parts that an operator merges. Its own derivative must win over that of its formula.
    called: tuple[int, ...] = ()

    @property
    def combiner(self) -> str | None:
        """The primitive that merges this part of the state, if it needs no other part."""
        if self.component in self.called:
            return None
        merged = self.combine[self.component]
        pair = {state_inputs(side, self.combine)[self.component] for side in "ab"}
        return merged.detail.name if merged.op == "primitive" and set(merged.args) == pair else None


def identity_of(combiner: str, dtype: DType) -> Node:
    value: int | float | None = PRIMITIVES[combiner].identity
    if value is None:
        low, high = (-math.inf, math.inf) if dtype.inexact else dtype.bounds
        value = low if combiner == "maximum" else high
    return algebra.cast(algebra.constant(value), Type(dtype))


def fold(combiner: str, term: Node, axes: Iterable[Axis]) -> Node:
    """The terms, combined by a primitive."""
    if not (axes := tuple(axes)):
        return term
    term = algebra.cast(term, Type(term.dtype))
    (a,), (b,) = state_inputs("a", (term,)), state_inputs("b", (term,))
    combine = algebra.apply(combiner, (a, b), term.dtype)
    detail = Fold((identity_of(combiner, term.dtype),), (combine,), True, 0, graph.in_order(axes))
    return graph.make("fold", term.type, (term,), detail)


def parts_of(node: Node) -> list[Node]:
    """Each part of a fold's state."""
    return [
        graph.make("fold", part.type, node.args, node.detail._replace(component=k))
        for k, part in enumerate(node.detail.combine)
    ]


def total(term: Node, axes: Iterable[Axis]) -> Node:
    return fold("add", term, axes)


def how_many(condition: Node, axes: Iterable[Axis]) -> Node:
    return total(algebra.select(condition, algebra.index(1), algebra.ZERO), axes)


@dataclass(frozen=True)
class Along:
    """The value of `dim` in a formula: the axes of a row or a generator, and which terms count."""

    axes: tuple[Axis, ...]
    passes: Node = TRUE

    @property
    def _is_box(self) -> bool:
        return all(axis.extent.axes.isdisjoint(self.axes) for axis in self.axes)

    def count(self) -> Node:
        if self.axes == (ROW,):
            return ROW.extent
        if self.passes is not TRUE or not self._is_box:
            return algebra.cast(how_many(self.passes, self.axes), _WEAK_INTEGER)
        count = algebra.index(1)
        for axis in self.axes:
            length = algebra.apply("maximum", (axis.extent, algebra.ZERO), INT64)
            count = algebra.apply("mul", (count, length), INT64)
        return algebra.cast(count, _WEAK_INTEGER)

    def position(self) -> Node:
        """Row-major among the terms."""
        if self.passes is not TRUE or not self._is_box:
            raise TypingError(
                "it needs each term's position, which a filter hides; in place of the filter, "
                "choose a term that cannot win, as in `x[j] if condition else -inf`"
            )
        place = self.axes[0].index
        for axis in self.axes[1:]:
            scaled = algebra.apply("mul", (place, axis.extent), INT64)
            place = algebra.apply("add", (scaled, axis.index), INT64)
        return place


ALONG_ROW = Along((ROW,))
