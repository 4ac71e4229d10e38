"""The loops around a stage that is a matrix product."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from ..._dtypes import INT64
from ..._ir import graph
from ..._ir.graph import Axis, Node
from ..._ir.linear import Linear, inequalities, linear
from .model import Buffer, Stage
from .nests import Limit, Loop, offset_in


class ProductNest(NamedTuple):
    """Loops over the outer axes. Within them, each inner axis has limits, and a step in each of the
    two factors and the result."""

    tests: list[Node]
    loops: list[Loop]
    inner: list[Loop]
    buffers: tuple[Buffer, ...]
    offsets: tuple[Node, ...]  # where the inner axes start
    steps: dict[Axis, tuple[Node, ...]]


def last_of(axis: Axis) -> Node:
    """In a product's limits, an inner axis's index is its first value, and this is its last."""
    return graph.scalar(f"_last{axis.name}", INT64)


def _hull(form: Linear, axis: Axis, inner: Sequence[Axis]) -> Linear | None:
    """The most that the other inner axes can make of the sum."""
    base = form.without(axis)
    for other in (each for each in inner if each is not axis and each in form.axes):
        slope = form.slope(other)
        if slope is None or slope.terms:
            return None
        if slope.constant > 0:
            base = base.without(other) + linear(last_of(other)) * slope.constant
    return base


def product_nest(stage: Stage, buffers: dict[str, Buffer]) -> ProductNest:
    assert stage.product is not None
    (write,) = stage.writes
    loops = [Loop(axis) for axis in stage.axes if axis in stage.product.outer]
    inner = [Loop(axis) for axis in stage.domain if axis not in stage.product.outer]
    axes = [loop.axis for loop in inner]
    tests: list[Node] = []
    for condition in stage.guard:
        own = [loop for loop in inner if loop.axis in condition.axes]
        if not own:
            outer = [loop for loop in loops if loop.axis in condition.axes]
            (outer[-1].tests if outer else tests).append(condition)
        for loop, form in ((loop, form) for loop in own for form in inequalities(condition)):
            slope, base = form.slope(loop.axis), _hull(form, loop.axis, axes)
            is_needed = (
                len(own) > 1 and loop.axis not in stage.reduced and condition not in stage.optional
            )
            if slope not in (None, Linear(())) and slope and base is not None:
                loop.limits.append(Limit(base, slope, only_adding=is_needed))
    accesses = [(buffers[load.args[0].detail], load.args[1:]) for load in write.term.args]
    accesses.append((write.buffer, write.places))
    forms = [(buffer, [*map(linear, places)]) for buffer, places in accesses]
    steps = {
        axis: tuple(
            offset_in(b, [form.slope(axis) or Linear(()) for form in own]) for b, own in forms
        )
        for axis in axes
    }
    offsets = tuple(offset_in(buffer, own) for buffer, own in forms)
    return ProductNest(tests, loops, inner, tuple(buffer for buffer, _ in forms), offsets, steps)
