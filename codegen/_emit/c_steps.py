"""A loop with state as one scalar function, for steps that are too small to repay a call each."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import groupby

from .._ir import graph
from .._ir.graph import Axis, Node
from .._ir.programs import Fault
from .._schedule.pipeline.model import UNFINISHED, Part, Stage, Steps
from .._schedule.pipeline.nests import partial, scalar_nest
from .c_expressions import value_type
from .rendering import indented
from .stage_text import Names, ScalarNest, StageBlock, loop_head

_POLLED = 0xFFFF  # the bits of a step's number that are all set when Ctrl-C is looked for


def loops_of(stages: Sequence[Stage], depth: int) -> Iterator[tuple[Steps | None, list[Stage]]]:
    """Each run of stages, with the loop that they share at that depth, if any."""
    for steps, run in groupby(stages, lambda stage: stage.steps[depth : depth + 1]):
        yield steps[0] if steps else None, [*run]


def part_in(stage: Stage, depth: int) -> Part:
    """In the loop at that depth, of which an inner loop is a step."""
    return stage.part if len(stage.steps) == depth + 1 else Part.STEP


class _SteppedNest(ScalarNest):
    def _given(self, axis: Axis) -> tuple[str, str]:
        step = f"step{self._names.axes[axis]}"
        return (step, f"{step} + 1") if axis in self._stage.times else super()._given(axis)

    def _fail(self, fault: Fault, shown: Sequence[str]) -> str:
        return "goes_on = true;" if fault.error == UNFINISHED else super()._fail(fault, shown)


class HostNest(ScalarNest):
    """If its innermost loop takes steps, each hands its states to the next in variables. Through
    memory they would take several times as long."""

    def __init__(self, names: Names, stage: Stage) -> None:
        nest = scalar_nest(stage, names.pipeline.buffers)
        self._handed = dict(_handed_on(stage))
        own = {load: partial(k, stage.writes[k]) for k, load in self._handed.items()}
        nest.values = [graph.substitute(each, own) for each in nest.values]
        super().__init__(names, stage, nest)

    def _loop(self, depth: int, block: StageBlock) -> None:
        if self._handed and depth == len(self._nest.loops) - 1:
            block.lines.append("bool is_first = true;")
            for k, load in self._handed.items():
                block.lines.append(f"{value_type(load.dtype)} partial{k} = {{0}};")
                block.bind(partial(k, self._stage.writes[k]), f"partial{k}")
        super()._loop(depth, block)

    def _body(self, block: StageBlock) -> None:
        if not self._handed:
            return super()._body(block)
        first = StageBlock(self._names, block)
        for k, load in self._handed.items():
            first.lines.append(f"partial{k} = {first.compute(load)[0]};")
        block.lines += ["if (is_first) {", *indented([*first.lines, "is_first = false;"]), "}"]
        super()._body(block)
        values = block.compute(*(self._nest.values[k][0] for k in self._handed))
        block.lines += [f"partial{k} = {v};" for k, v in zip(self._handed, values, strict=True)]


def _handed_on(stage: Stage) -> Iterator[tuple[int, Node]]:
    """Each write of a chain that the next step reads back, with that load."""
    if not stage.is_lane_local or stage.carries or stage.guard:
        return
    time = stage.steps[-1].axis
    for k, write in enumerate(stage.writes if stage.axes[-1] is time else ()):
        chain = write.buffer.recurrence
        loads = [load for load in stage.loads if load.args[0] is write.buffer.node]
        is_alone = sum(each.buffer is write.buffer for each in stage.writes) == 1
        if chain and chain.is_chain and chain.time is time and write.assigns and is_alone:
            yield from ((k, load) for load in loads if len(loads) == 1)


def _in_turn(names: Names, stages: Sequence[Stage], depth: int) -> list[str]:
    lines = []
    for steps, run in loops_of(stages, depth):
        if steps:
            k = names.axes[steps.axis]
            head = loop_head(f"step{k}", f"PYOPS_BEGIN({k})", f"PYOPS_END({k})", steps.is_reversed)
            poll = f"if ((step{k} & {_POLLED}) == {_POLLED}) PYOPS_POLL();"
            lines += [head, *indented([poll, *_in_turn(names, run, depth + 1)]), "}"]
            continue
        for stage in run:
            nest = _SteppedNest(names, stage, scalar_nest(stage, names.pipeline.buffers))
            own = ["do {", *indented(nest.lines("break;")), "} while (0);"]
            is_test = stage.part is Part.TEST
            lines += ["bool goes_on = false;", *own, "if (!goes_on) break;"] if is_test else own
    return lines


def scalar_steps(names: Names, stages: Sequence[Stage]) -> list[str]:
    """Of an outermost loop. The runtime copies its checkpoints."""
    own = [stage for stage in stages if part_in(stage, 0) in (Part.STEP, Part.TEST)]
    if own and own[0].takes_steps and len(own[0].steps) == 1:
        return HostNest(names, own[0]).lines("return PYOPS_OK;")
    return _in_turn(names, own, 0)
