"""Finds the stages that depend on each other in a cycle, and so must take turns at each step."""

from __future__ import annotations

from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from ..._ir import graph
from ..._ir.algebra import TypingError
from ..._ir.graph import Node
from ..._ir.recurrences import Recurrence, count_of
from .checkpoints import period_of
from .model import Buffer, Stage, Steps, Write, is_known_ahead

Waits = Mapping[Stage, Collection[Stage]]


class _Edge(NamedTuple):
    writer: Stage
    carrier: Recurrence | None  # the state through which it reaches a later step, if it does


def _is_same_step(write: Write, places: Sequence[Node]) -> bool:
    step = write.buffer.step_of(places)
    return step is not None and step is write.buffer.step_of(write.places)


def reads_too_soon(stage: Stage, around: Iterable[Steps]) -> bool:
    """Whether it reads a state that it writes, other than from an earlier step of those loops."""
    times = {each.axis for each in around}
    return any(
        _is_same_step(write, places) or state.time not in times
        for write in stage.writes
        if (state := write.buffer.recurrence)
        for places in stage.reads(write.buffer)
    )


def _edges(stage: Stage, writer: Stage) -> Iterator[_Edge]:
    carriers = [
        None if _is_same_step(write, places) else write.buffer.recurrence
        for write in writer.writes
        for places in stage.reads(write.buffer)
    ]
    yield from (_Edge(writer, carrier) for carrier in dict.fromkeys(carriers or [None]))


def _ties(
    stages: Collection[Stage], with_optional: bool
) -> Iterator[tuple[Recurrence, list[Stage]]]:
    """Stages that are to share a loop although they form no cycle, and a state of that loop.

    All of a loop that can end early must. The steps of like chains may then become one stage.
    """
    alike: dict[Hashable, tuple[Recurrence, list[Stage]]] = {}
    times = {r.time for stage in stages for w in stage.writes if (r := w.buffer.recurrence)}
    for stage in stages:
        for write in (each for each in stage.writes if not each.buffer.is_checkpoints):
            buffer = write.buffer
            if not (chain := buffer.recurrence) or chain.time not in stage.axes:
                continue
            # One that only shares the loop's axis may write the entries in any order.
            is_step = chain.is_chain and buffer.step_of(write.places) is chain.written_place
            if chain.is_flag:
                # What is the same at every step of a loop around it is computed ahead of that.
                loops = times.intersection(stage.axes)
                yield chain, [each for each in stages if loops.issubset(each.axes)]
            elif is_step and with_optional and not stage.reduced:
                alike.setdefault((chain.loop, buffer.sizes), (chain, []))[1].append(stage)
    yield from (each for each in alike.values() if len(each[1]) > 1)


def _early_readers(stages: Collection[Stage]) -> Iterator[tuple[Stage, Stage]]:
    """Each step of an array's chain, with the stages that had best read the array just before it.
    The chain then needs no entries but its latest."""
    writes = [(s, w, chain) for s in stages for w in s.writes if (chain := w.buffer.recurrence)]
    for stage, write, chain in writes:
        is_step = chain.is_chain and write.buffer.step_of(write.places) is chain.written_place
        is_reread = any(
            c.time is chain.time and c.is_reversed != chain.is_reversed for *_, c in writes
        )
        if not is_step or is_reread or not write.places[chain.dim + 1 :]:
            continue
        loops = graph.axes_of(write.places[: chain.dim + 1])
        for reader in (each for each in stages if each is not stage and not each.product):
            steps = {write.buffer.step_of(places) for places in reader.reads(write.buffer)}
            # The readers of an outermost loop's whole state do better on a block of its steps.
            is_wanted = chain.dim > 1 or loops.issuperset(reader.domain)
            if steps == {chain.read_place} and loops.issubset(reader.axes) and is_wanted:
                yield stage, reader


def _steps_of(state: Recurrence, counter: Buffer) -> Steps:
    period = period_of(state.time) if state.has_checkpoints else None
    if is_known_ahead(state.time.extent):
        return Steps(state.time, state.is_reversed, counter.name, count_of(state.time), 0, period)
    size = counter.sizes[state.dim]
    return Steps(state.time, state.is_reversed, counter.name, size, int(state.is_chain), period)


class Sequencer:
    """`loops` has the loops around each stage. Those in one stand together, in a step's order."""

    def __init__(self, waits: Waits) -> None:
        written = (write.buffer for stage in waits for write in stage.writes)
        self._buffers = {buffer.recurrence: buffer for buffer in written if buffer.recurrence}
        for optional, with_readers in ((True, True), (True, False)):
            with suppress(TypingError):
                return self._sequence(waits, optional, with_readers)
        self._sequence(waits, with_optional=False, with_readers=False)

    def _sequence(self, waits: Waits, with_optional: bool, with_readers: bool) -> None:
        self._edges = {
            stage: [edge for writer in writers for edge in _edges(stage, writer)]
            for stage, writers in waits.items()
        }
        for state, stages in _ties(waits, with_optional):
            for stage, other in zip(stages, [*stages[1:], stages[0]], strict=True):
                self._edges[stage].append(_Edge(other, state))
        for stage, reader in _early_readers(waits) if with_readers else ():
            self._edges[stage].append(_Edge(reader, None))
        self._carried: dict[tuple[Steps, ...], frozenset[Recurrence]] = {(): frozenset()}
        self.loops = dict(self._placed([*waits], ())) if self._buffers else dict.fromkeys(waits, ())

    def _writers(self, stage: Stage, around: tuple[Steps, ...]) -> Iterator[Stage]:
        """That it waits for during one step of these loops."""
        return (e.writer for e in self._edges[stage] if e.carrier not in self._carried[around])

    def waits_within(self, around: tuple[Steps, ...]) -> dict[Stage, list[Stage]]:
        inside = {stage: None for stage, own in self.loops.items() if own[: len(around)] == around}
        return {s: [w for w in self._writers(s, around) if w in inside] for s in inside}

    def _cycles(self, stages: Sequence[Stage], around: tuple[Steps, ...]) -> list[list[Stage]]:
        """The strongly connected parts, each after those that it waits for."""
        parts: dict[frozenset[Stage], list[Stage]] = {}
        for stage in stages:
            found = [stage]
            for each in found:
                writers = self._writers(each, around)
                found += dict.fromkeys(w for w in writers if w in stages and w not in found)
            parts.setdefault(frozenset(found), []).append(stage)
        return [parts[key] for key in sorted(parts, key=len)]

    def _placed(
        self, stages: Sequence[Stage], around: tuple[Steps, ...]
    ) -> Iterator[tuple[Stage, tuple[Steps, ...]]]:
        for cycle in self._cycles(stages, around):
            carriers = (
                e.carrier for stage in cycle for e in self._edges[stage] if e.writer in cycle
            )
            states = [c for c in dict.fromkeys(carriers) if c and c not in self._carried[around]]
            if len(cycle) == 1 and not states:
                yield cycle[0], around
                continue
            # The outermost loop is one that all the stages run along.
            whole = [each for each in states if all(each.time in stage.axes for stage in cycle)]
            first = min(whole, key=lambda s: (s.dim, self._buffers[s].is_checkpoints), default=None)
            own = [each for each in states if first and each.time is first.time]
            if not first or len({each.is_reversed for each in own}) > 1:
                raise TypingError(
                    "the size of an array, or the length of a loop with state, depends on the "
                    "state of a loop around it; give it a fixed size, and put its work under `if`"
                )
            inside = (*around, _steps_of(first, self._buffers[first]))
            self._carried[inside] = self._carried[around].union(own)
            placed = self._placed(cycle, inside)
            yield from sorted(placed, key=lambda pair: pair[0].part * (pair[1] == inside))
