"""What a formula computes: the arrays that it stores, and the conditions under which it raises."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from .._dtypes import INT64
from . import arrays, graph
from .graph import BATCH, ROW, Axis, Node
from .recurrences import Count, Loops, Recurrence, extents_of, reached


class Fault(NamedTuple):
    """The call raises if `happens` anywhere. Its message may show two numbers, each as `{}`."""

    happens: Node
    error: str  # as in abi.h, such as INDEX_ERROR
    message: str
    shown: tuple[Node, ...] = ()
    is_of_shapes: bool = False  # so it counts even in a call with no items


def length_of(tensor: str, axis: int) -> Node:
    """Of a trailing axis, as the call has it."""
    return graph.scalar(f"_length_{axis}_{tensor}", INT64)


def mode_of(argument: str) -> Node:
    """Which mode of `extend` a `str` argument names, counting from 1, or else 0."""
    return graph.scalar(f"_mode_{argument}", INT64)


class Dims(NamedTuple):
    """A call's `dim` splits the broadcast shape: the dimensions that it names are the row."""

    reduces: bool = False  # it is called as a reduction, whose rows need not be contiguous
    allow_empty: bool = True
    empty_is_all: bool = True  # whether `dim=()` names every dimension, or none


@dataclass(frozen=True)
class Program:
    tensors: tuple[Node, ...]  # that it may read by subscript
    outputs: tuple[Node, ...]  # arrays
    sizes: tuple[tuple[Node, Node], ...]  # each named size, and how the call's shapes give it
    faults: tuple[Fault, ...] = ()
    # For each output, the tensor whose leading dimensions it has, if it is that one's gradient.
    # It is summed over the others.
    models: tuple[Node | None, ...] = ()
    dims: Dims | None = None
    # The parts of a reduction's fold. It runs even if no output reads it, since it may raise.
    state: tuple[Node, ...] = ()
    recurrences: tuple[Recurrence, ...] = ()  # that define the tensors which are not in `tensors`
    counts: tuple[Count, ...] = ()

    @property
    def values(self) -> tuple[Node, ...]:
        """What each output holds, where each has one store."""
        return tuple(arrays.stores_of(output)[0].value for output in self.outputs)

    @property
    def per_row(self) -> tuple[bool, ...]:
        """Whether each output has one value a row, instead of one an element."""
        return tuple(ROW not in arrays.stores_of(output)[0].axes for output in self.outputs)

    @property
    def shapes(self) -> list[Sequence[Node]]:
        return [arrays.sizes_of(each) for each in (*self.tensors, *self.outputs)]

    def mapped(self, change: Callable[[Iterable[Node]], tuple[Node, ...]]) -> Program:
        """With all its values changed alike."""
        roots = [node for fault in self.faults for node in (fault.happens, *fault.shown)]
        roots += [node for each in self.recurrences for node in (each.state, each.definition)]
        roots += [each.value for each in self.counts]
        new = iter(change([*self.outputs, *self.state, *roots]))
        outputs = tuple(next(new) for _ in self.outputs)
        state = tuple(next(new) for _ in self.state)
        faults = tuple(
            fault._replace(happens=next(new), shown=tuple(next(new) for _ in fault.shown))
            for fault in self.faults
        )
        loops = tuple(r._replace(state=next(new), definition=next(new)) for r in self.recurrences)
        counts = tuple(each._replace(value=next(new)) for each in self.counts)
        return replace(
            self, outputs=outputs, faults=faults, state=state, recurrences=loops, counts=counts
        )

    @property
    def definitions(self) -> dict[Node, Node]:
        return {each.state: each.definition for each in self.recurrences} | dict(self.counts)

    def nodes(self) -> list[Node]:
        """All that its outputs and its faults depend on."""
        roots = [node for fault in self.faults for node in (fault.happens, *fault.shown)]
        return reached([*self.outputs, *roots], self.definitions)

    def states_in_extents(self) -> set[Node]:
        """No change to the program reaches an extent, so these must stay as they are."""
        extents = [e for node in self.nodes() for e in extents_of(node)] if self.recurrences else []
        return {each.state for each in self.recurrences}.intersection(graph.walk(extents))

    def pruned(self) -> Program:
        """Without the states and the counts that nothing reads."""
        nodes = set(self.nodes()) if self.recurrences else set()
        return replace(
            self,
            recurrences=tuple(each for each in self.recurrences if each.state in nodes),
            counts=tuple(each for each in self.counts if each.size in nodes),
        )

    def with_loops(self, loops: Loops) -> Program:
        """With those of these states and counts that it reads, and has yet to define."""
        own = self.definitions
        return replace(
            self,
            recurrences=(*self.recurrences, *(r for r in loops.recurrences if r.state not in own)),
            counts=(*self.counts, *(each for each in loops.counts if each.size not in own)),
        ).pruned()


def broadcast_program(
    values: Sequence[Node],
    along: Sequence[Axis],
    dims: Dims | None,
    state: tuple[Node, ...] = (),
) -> Program:
    """One that has no subscripts: each value is stored along BATCH, or along BATCH and ROW."""
    outputs = tuple(
        arrays.tabulated(value, (BATCH, ROW) if axis is ROW else (BATCH,))
        for value, axis in zip(values, along, strict=True)
    )
    return Program((), outputs, (), dims=dims, state=state)
