"""Lets a step overwrite the array that it got, and write only the entries that it changes."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from ..._dtypes import INT64
from ..._ir import algebra, arrays, graph
from ..._ir.graph import Axis, Node
from ..._ir.linear import linear
from .model import Buffer, Part, Stage

_MOST_PLACES = 8
_Pins = dict[Axis, Node]  # the subscripts at which a change is made


def _last_reader(buffer: Buffer, steps: Sequence[Stage]) -> Stage | None:
    """The one stage that writes the next entry, if no later one reads the entry before."""
    chain = buffer.recurrence
    writers = [stage for stage in steps if any(write.buffer is buffer for write in stage.writes)]
    if not chain or len(writers) != 1:
        return None
    later = (p for stage in steps[steps.index(writers[0]) + 1 :] for p in stage.reads(buffer))
    return writers[0] if all(p[chain.dim] is chain.written_place for p in later) else None


def _pins_of(condition: Node, axes: Collection[Axis]) -> _Pins:
    tests = (each.args for each in algebra.conjuncts(condition) if algebra.is_primitive(each, "eq"))
    sides = ((graph.axis_of(a), b) for pair in tests for a, b in (pair, pair[::-1]))
    return {
        axis: place
        for axis, place in sides
        if axis and axis in axes and place.dtype is INT64 and place.axes.isdisjoint(axes)
    }


def _changes(term: Node, old: Node, axes: Collection[Axis]) -> Iterator[_Pins]:
    """Wherever none of these holds, the term is the old entry."""
    waiting, seen = [term], {old}
    while waiting:
        if (node := waiting.pop()) in seen:
            continue
        seen.add(node)
        if node.op != "select":
            yield {}
        elif pins := _pins_of(node.args[0], axes):
            yield pins
            waiting.append(node.args[2])
        else:
            waiting += node.args[1:]


def _inside(axis: Axis, place: Node) -> Node:
    """A change that is not made may have any place. The entry next to it is then written again."""
    last = (linear(axis.extent) - 1).node
    return algebra.apply(
        "maximum", (algebra.apply("minimum", (place, last), INT64), algebra.ZERO), INT64
    )


def overwriting(
    buffer: Buffer, loop: Sequence[Stage], split: Collection[Axis]
) -> tuple[Stage, Stage] | None:
    """The stage that writes a chain, and its form if the chain is to have only one entry."""
    chain = buffer.recurrence
    stage = _last_reader(buffer, [each for each in loop if each.part is Part.STEP])
    if not chain or not stage or chain.is_flag or stage.steps[-1].axis is not chain.time:
        return None
    write, *others = stage.writes
    if (
        others
        or stage.reduced
        or stage.guard
        or not write.assigns
        or not write.places[chain.dim + 1 :]
    ):
        return None
    places = (*write.places[: chain.dim], chain.read_place, *write.places[chain.dim + 1 :])
    axes = {a for p in places[chain.dim + 1 :] if (a := graph.axis_of(p)) and a not in split}
    changes = [*_changes(write.term, arrays.load(buffer.node, places), axes - {*stage.extents})]
    pinned = set.intersection(*map(set, changes)) if 0 < len(changes) <= _MOST_PLACES else set()
    own = [dim for dim, place in enumerate(places) if graph.axis_of(place) not in pinned]
    if any(read[dim] is not places[dim] for read in stage.reads(buffer) for dim in own):
        return None
    if not pinned:
        return stage, stage
    moves = ({axis: _inside(axis, pins[axis]) for axis in pinned} for pins in changes)
    moved = dict.fromkeys(graph.reindex([write.term, *write.places], each) for each in moves)
    writes = tuple(replace(write, term=each[0], places=each[1:]) for each in moved)
    return stage, replace(
        stage, axes=tuple(a for a in stage.axes if a not in pinned), writes=writes
    )
