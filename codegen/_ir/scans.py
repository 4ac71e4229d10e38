"""Scans along a row, and their gradients."""

from __future__ import annotations

from collections.abc import Sequence
from graphlib import CycleError, TopologicalSorter
from typing import NamedTuple

from .._dtypes import INT64, Kind
from .._front.model import Scan
from . import algebra, graph
from .algebra import ZERO, TypingError
from .calls import Elaborator
from .differentiate import differentiate
from .folds import state_inputs
from .graph import ROW, Axis, Node, Type
from .guards import dependents
from .reductions import COUNT, INDEX, Reducer

_NOT_HOLOMORPHIC = ("conj", "real", "imag", "abs", "sgn")


class Running(NamedTuple):
    """A `scan` node's arguments are each element's state, then the scalars that this reads."""

    identity: tuple[Node, ...]  # empty if the first state is the first element's own
    combine: tuple[Node, ...]
    component: int
    reverse: bool
    sequential: bool
    axes: tuple[Axis, ...] = (ROW,)
    keeps_axes: bool = True


class Shift(NamedTuple):
    """A `shift` node gives each element the one before it, and the first its second argument."""

    reverse: bool
    axes: tuple[Axis, ...] = (ROW,)
    keeps_axes: bool = True


def _scan(
    states: Sequence[Node],
    identity: tuple[Node, ...],
    combine: tuple[Node, ...],
    reverse: bool,
    sequential: bool,
) -> list[Node]:
    scalars = graph.scalar_inputs(identity + combine)
    return [
        graph.make(
            "scan",
            state.type,
            (*states, *scalars),
            Running(identity, combine, k, reverse, sequential),
        )
        for k, state in enumerate(states)
    ]


def _shift(node: Node, first: Node, reverse: bool) -> Node:
    return graph.make("shift", node.type, (node, algebra.cast(first, node.type)), Shift(reverse))


def _finish(reducer: Reducer, body: Scan) -> tuple[Node, ...]:
    """In a scan, `count` is the number of elements so far."""
    count = ("sub", (COUNT, INDEX)) if body.reverse else ("add", (INDEX, algebra.constant(1)))
    return graph.substitute(
        reducer.outputs, {COUNT: algebra.cast(algebra.apply(*count, INT64), Type(INT64, weak=True))}
    )


def scan_outputs(elaborator: Elaborator, reducer: Reducer, body: Scan) -> tuple[Node, ...]:
    identity, combine = elaborator.lower(reducer.identity), elaborator.lower(reducer.combine)
    states = _scan(reducer.map, identity, combine, body.reverse, body.sequential)
    return graph.substitute(
        _finish(reducer, body), dict(zip(state_inputs("acc", reducer.map), states, strict=True))
    )


def _recurrence(decay: Node, drive: Node, reverse: bool, sequential: bool) -> Node:
    """h[t] = decay[t] * h[t - 1] + drive[t]. It is the only scan that a gradient holds."""
    states = (drive,) if algebra.is_constant(decay, 1) else (decay, drive)
    a, b = state_inputs("a", states), state_inputs("b", states)
    scaled = (
        [algebra.apply("mul", (earlier, b[0]), drive.dtype) for earlier in a]
        if len(a) > 1
        else list(a)
    )
    combine = (*scaled[:-1], algebra.apply("add", (scaled[-1], b[-1]), drive.dtype))
    return _scan(states, (), combine, reverse, sequential)[-1]


def _order(elaborator: Elaborator, reducer: Reducer, a: tuple[Node, ...]) -> dict[int, list[int]]:
    """For each floating part of the state, the other parts that read it. Those come first."""
    for node in graph.walk(elaborator.lower(reducer.combine)):
        on_complex = node.op == "primitive" and node.args[0].dtype.kind is Kind.COMPLEX
        if on_complex and node.detail.name in _NOT_HOLOMORPHIC:
            raise TypingError(f"its `combine` applies `{node.detail.name}` to a complex number")
    parts = [k for k, part in enumerate(a) if part.dtype.inexact]
    readers = {
        j: [
            k for k in parts if k != j and reducer.combine[k] in dependents(reducer.combine, [a[j]])
        ]
        for j in parts
    }
    try:
        return {j: readers[j] for j in TopologicalSorter(readers).static_order()}
    except CycleError:
        raise TypingError("parts of its state depend on each other in a cycle") from None


def differentiate_scan(
    elaborator: Elaborator,
    reducer: Reducer,
    body: Scan,
    acc: Sequence[Node],
    grads: Sequence[Node],
    inputs: Sequence[Node],
    guards: Sequence[Node],
) -> tuple[Node, ...]:
    """`acc` has the running states. Their gradients are a linear recurrence, the other way."""
    a, b, totals = (state_inputs(state, reducer.map) for state in ("a", "b", "acc"))
    before = (
        _shift(state, first, body.reverse)
        for state, first in zip(acc, reducer.identity, strict=True)
    )
    actual = dict(zip(a + b + totals, (*before, *reducer.map, *acc), strict=True))

    def pulled_back(
        outputs: Sequence[Node],
        seeds: Sequence[Node],
        to: Sequence[Node],
        where: Sequence[Node] = (),
    ) -> tuple[Node, ...]:
        return graph.substitute(differentiate(elaborator, outputs, seeds, to, where), actual)

    def from_next(node: Node) -> Node:
        return _shift(node, ZERO, not body.reverse)

    adjoints = list(pulled_back(_finish(reducer, body), grads, totals, guards))
    for j, readers in _order(elaborator, reducer, a).items():
        for k in readers:
            (passed,) = pulled_back([reducer.combine[k]], [adjoints[k]], [a[j]])
            if not algebra.is_constant(passed, 0):
                adjoints[j] = algebra.apply("add", (adjoints[j], from_next(passed)), passed.dtype)
        (slope,) = pulled_back([reducer.combine[j]], [algebra.constant(1)], [a[j]])
        if not algebra.is_constant(adjoints[j], 0) and not algebra.is_constant(slope, 0):
            decay = slope if slope.uniform else from_next(slope)
            adjoints[j] = _recurrence(decay, adjoints[j], not body.reverse, body.sequential)
    return differentiate(elaborator, reducer.map, pulled_back(reducer.combine, adjoints, b), inputs)
