"""Holds only the latest steps of what nothing reads later, and lets a loop's only stage run it.

A chain that rolls has two entries, which its steps use in turn, or one that they overwrite. If one
stage is all of the loop, and each of its lanes reads only what it wrote, the chains stay in that
stage until the loop ends.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import reduce
from operator import or_

from ..._dtypes import INT64
from ..._ir import algebra, arrays, graph
from ..._ir.graph import Axis, Node
from ..._ir.programs import Fault
from .in_place import overwriting
from .model import UNFINISHED, Buffer, Group, Part, Role, Stage, Steps

_Loop = tuple[Steps, ...]  # with those around it


def _is_inside(stage: Stage, loop: _Loop) -> bool:
    return stage.steps[: len(loop)] == loop


def _written(stage: Stage, buffer: Buffer) -> list[tuple[Node, ...]]:
    return [write.places for write in stage.writes if write.buffer is buffer]


def _is_lane_local(stage: Stage) -> bool:
    def others(buffer: Buffer, places: Sequence[Node]) -> list[Node]:
        dim = buffer.recurrence.dim if buffer.recurrence else None
        return [place for d, place in enumerate(places) if d != dim]

    return not stage.reduced and all(
        others(write.buffer, places) == others(write.buffer, write.places)
        for write in stage.writes
        for places in stage.reads(write.buffer)
    )


class _Roller:
    def __init__(self, groups: Sequence[Group]) -> None:
        self._groups = groups
        self._stages = list(dict.fromkeys(stage for group in groups for stage in group.stages))
        self._entries: dict[Buffer, dict[int, int]] = {}  # how many it keeps along each dimension
        self._new: dict[Stage, Stage] = {}
        self._tests: dict[_Loop, Stage] = {}
        loops = (s.steps[:depth] for s in self._stages for depth in range(1, len(s.steps) + 1))
        for loop in dict.fromkeys(loops):
            self._plan(loop)

    def _rolling_dimension(self, buffer: Buffer, loop: _Loop) -> int | None:
        time, chain = loop[-1].axis, buffer.recurrence
        is_apart = (
            buffer in g.local or time not in g.split for g in self._groups if buffer in g.targets
        )
        is_plain = (
            buffer.role is Role.TEMPORARY and not buffer.is_flat and not buffer.is_checkpoints
        )
        if not (is_plain and buffer.is_covered and all(is_apart)):
            return None
        inside, written, read = (
            list[Sequence[Node]](),
            list[Sequence[Node]](),
            list[Sequence[Node]](),
        )
        for stage in self._stages:
            (inside if _is_inside(stage, loop) else written).extend(_written(stage, buffer))
            (inside if _is_inside(stage, loop) else read).extend(stage.reads(buffer))
        if chain and chain.is_chain and chain.time is time:
            ends = (
                (chain.read_place, chain.written_place),
                (chain.first_place,),
                (chain.last_place,),
            )
            pairs = zip((inside, written, read), ends, strict=True)
            fits = all(places[chain.dim] in end for accesses, end in pairs for places in accesses)
            return chain.dim if fits else None
        dims = (d for d in range(1, len(buffer.sizes)) if all(p[d] is time.index for p in inside))
        return None if written or read else next(dims, None)

    def _plan(self, loop: _Loop) -> None:
        time, stages = loop[-1].axis, [s for s in self._stages if _is_inside(s, loop)]
        buffers = dict.fromkeys(w.buffer for s in stages for w in s.writes)
        rolled = {b: self._rolling_dimension(b, loop) for b in buffers if not b.is_checkpoints}
        dims = {buffer: dim for buffer, dim in rolled.items() if dim is not None}
        chains = [b for b in rolled if (r := b.recurrence) and r.is_chain and r.time is time]
        steps = [s for s in stages if s.part is Part.STEP or s.steps != loop]
        first = (steps or stages)[0]  # a loop may do nothing but copy its checkpoints
        is_alone = steps == [first] and first.steps == loop and not first.product
        carries = is_alone and _is_lane_local(first) and not first.guard
        carries &= all(w.assigns and w.buffer in dims and w.buffer in chains for w in first.writes)
        carries &= len(first.writes) == len(chains)
        single = {b: found for b in chains if b in dims and (found := self._overwriting(b, loop))}
        self._new |= single.values()
        is_sparse = self._new.get(first, first) is not first
        carries &= not is_sparse
        for buffer, dim in dims.items():
            is_double = buffer in chains and not carries and buffer not in single
            self._entries.setdefault(buffer, {})[dim] = 2 if is_double else 1
        if is_alone:
            is_lane_local = _is_lane_local(first) and not is_sparse
            stage = replace(self._new.get(first, first), is_lane_local=is_lane_local)
            self._new[first] = self._taking_steps(stage, time, carries)
        flag = next((b for b in chains if b.recurrence and b.recurrence.is_flag), None)
        if flag and all(each in dims for each in chains):
            self._tests[loop] = self._test(flag, next(s for s in stages if _written(s, flag)))

    def _overwriting(self, buffer: Buffer, loop: _Loop) -> tuple[Stage, Stage] | None:
        """It must suit every group that runs the loop."""
        groups = [group for group in self._groups if buffer in group.targets]
        split = {axis for group in groups for axis in group.split}
        inside = ([s for s in group.stages if _is_inside(s, loop)] for group in groups)
        found = [overwriting(buffer, stages, split) for stages in inside if stages]
        return found[0] if all(found) else None

    @staticmethod
    def _taking_steps(stage: Stage, time: Axis, carries: bool) -> Stage:
        states = ((w.places, w.buffer.recurrence) for w in stage.writes)
        outer = time.extent.axes.union(
            *(
                graph.axes_of(places[: own.dim])
                for places, own in states
                if own and own.time is time
            )
        )
        before = [axis for axis in stage.axes if axis in outer and axis is not time]
        after = [axis for axis in stage.axes if axis not in outer and axis is not time]
        stage = replace(stage, takes_steps=True)
        if carries:
            return replace(
                stage, axes=(*before, *after), reduced=(time,), in_order=True, carries=True
            )
        return replace(stage, axes=(*before, time, *after))

    @staticmethod
    def _test(flag: Buffer, writer: Stage) -> Stage:
        """Once a step has begun with all flags zero, both entries of each chain are final."""
        assert flag.recurrence is not None
        places = [*_written(writer, flag)[0]]
        places[flag.recurrence.dim] = flag.recurrence.read_place
        fault = Fault(algebra.truth(arrays.load(flag.node, places)), UNFINISHED, "")
        loops = (writer.axes, (), writer.extents, (), frozenset[Node]())
        return Stage(*loops, writes=(), faults=(fault,), steps=writer.steps, part=Part.TEST)

    def _places(self, buffer: Buffer, places: Sequence[Node]) -> tuple[Node, ...]:
        new = [*places]
        for dim, count in self._entries.get(buffer, {}).items():
            parity = algebra.apply("bitwise_and", (places[dim], algebra.index(1)), INT64)
            new[dim] = parity if count == 2 else algebra.index(0)
        return tuple(new)

    def _rolled(self, stage: Stage) -> Stage:
        """A stage that carries its chains reads them from itself, whatever their subscripts."""
        kept = {write.buffer for write in stage.writes if stage.carries}
        buffers = {buffer.node: buffer for buffer in self._entries if buffer not in kept}

        def rule(node: Node, args: tuple[Node, ...]) -> Node:
            if node.op == "load" and args[0] in buffers:
                args = (args[0], *self._places(buffers[args[0]], args[1:]))
            return node.with_args(args)

        stage = stage.mapped(lambda root: graph.rewrite([root], rule)[0])
        writes = (replace(w, places=self._places(w.buffer, w.places)) for w in stage.writes)
        return replace(stage, writes=tuple(writes))

    def _with_tests(self, group: Group) -> Iterator[tuple[Stage, int]]:
        followers = (*group.stages[1:], None)
        for stage, later, serves in zip(group.stages, followers, group.serves, strict=True):
            yield stage, serves
            for depth in range(len(stage.steps), 0, -1):
                loop = stage.steps[:depth]
                if loop in self._tests and not (later and _is_inside(later, loop)):
                    own = zip(group.stages, group.serves, strict=True)
                    yield (
                        self._tests[loop],
                        reduce(or_, (bits for s, bits in own if _is_inside(s, loop))),
                    )

    def _note_spare_checkpoints(self) -> None:
        """If the loop runs only once, each checkpoint can take the place of the one before."""
        for buffer in {b for group in self._groups for b in group.targets if b.is_checkpoints}:
            parts = [
                {s.part for s in group.stages if s.reads(buffer) or _written(s, buffer)}
                for group in self._groups
            ]
            runs = [each for each in parts if Part.ENTRY in each]
            buffer.is_spare = len(runs) == 1 and Part.EXIT in runs[0] and not buffer.is_flat

    def groups(self) -> Iterator[Group]:
        self._note_spare_checkpoints()
        stages = [*self._stages, *self._tests.values()]
        new = {stage: self._rolled(self._new.get(stage, stage)) for stage in stages}
        for buffer, counts in self._entries.items():
            sizes = enumerate(buffer.sizes)
            buffer.sizes = tuple(
                algebra.index(counts[d]) if d in counts else size for d, size in sizes
            )
        for group in self._groups:
            targets = dict(group.targets)
            for buffer in targets.keys() & self._entries.keys():
                target, dims = targets[buffer], self._entries[buffer]
                owners = tuple(None if d in dims else a for d, a in enumerate(target.owners))
                longer = None if target.longer in dims else target.longer
                targets[buffer] = replace(target, owners=owners, longer=longer)
            own, serves = zip(*self._with_tests(group), strict=True)
            yield replace(
                group, stages=tuple(map(new.__getitem__, own)), serves=serves, targets=targets
            )


def with_rolling(groups: Sequence[Group]) -> tuple[Group, ...]:
    has_loops = any(stage.steps for group in groups for stage in group.stages)
    return tuple(_Roller(groups).groups() if has_loops else groups)
