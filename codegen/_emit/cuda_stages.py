"""The CUDA kernel of each stage of a pipeline. csrc/cuda/stage.c launches it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

from .._cuda.layout import StageLayout, StageProgram
from .._cuda.text import generated_kernel, quoted
from .._ir.graph import Axis
from .._ir.programs import Fault
from .._plan.plans import Kernel
from .._schedule.pipeline.model import UNFINISHED, Pipeline, Stage
from .._schedule.pipeline.nests import Loop, scalar_nest
from .c_maths import with_calls
from .c_pipeline import names_for
from .c_signature import scalar_slots
from .rendering import indented, render
from .stage_text import Names, ScalarNest, StageBlock


def _parallel(stage: Stage) -> list[Axis]:
    """The axes that have a thread for each index."""
    own = stage.steps[-1].axis if stage.takes_steps and stage.is_lane_local else None
    return [axis for axis in stage.axes if axis not in stage.extents and axis is not own]


def _divisible(stage: Stage) -> list[Axis]:
    """The reduced axes that the host may cut among threads."""
    return [axis for axis in stage.reduced if axis in stage.splittable]


def _fastest_first(stage: Stage) -> list[Axis]:
    """Neighbouring threads should read neighbours in the largest array, or else write them."""
    order = [*reversed(_parallel(stage)), *reversed(_divisible(stage))]
    widest = max(stage.loads, key=lambda load: len(load.axes), default=None)
    inner = [axis for axis in _divisible(stage) if widest and axis in widest.args[-1].axes]
    return list(dict.fromkeys([*inner, *order]))


class _ThreadNest(ScalarNest):
    """A thread's loop over a parallel axis has one iteration, or none if a limit excludes it."""

    def _given(self, axis: Axis) -> tuple[str, str]:
        k = self._names.axes[axis]
        return f"frame.axis{k}.begin", f"frame.axis{k}.end"

    def _range(self, loop: Loop, block: StageBlock) -> tuple[str, str]:
        if loop.axis in self._stage.extents:
            return super()._range(loop, block)
        k = self._names.axes[loop.axis]
        start, stop = self._given(loop.axis)
        if loop.axis in _parallel(self._stage):
            start, stop = f"{start} + rank{k}", f"start{k} + 1"
        block.lines.append(f"int64_t start{k} = {start}, stop{k} = {stop};")
        for limit in loop.limits:
            block.narrow(limit, f"start{k}", f"stop{k}")
        return f"start{k}", f"stop{k}"

    def _head(self, loop: Loop, block: StageBlock) -> list[str]:
        if loop.axis not in _divisible(self._stage):
            return super()._head(loop, block)
        start, stop = self._range(loop, block)
        k, index = self._names.axes[loop.axis], self._names.inputs[loop.axis.name]
        step = f"{index} += frame.axis{k}.threads"
        return [f"for (int64_t {index} = {start} + rank{k}; {index} < {stop}; {step}) {{"]

    def _fail(self, fault: Fault, shown: Sequence[str]) -> str:
        if fault.error == UNFINISHED:
            return "return (void)(*given.goes_on = 1);"
        pieces = fault.message.rsplit("{}", len(shown))
        message = quoted("{}".join(piece.replace("{", "{{") for piece in pieces))
        arguments = ["given.reporter", f"PYOPS_{fault.error}", "0", message, *shown]
        return f"return pyops_record({', '.join(arguments)});"


def _program(names: Names, stage: Stage) -> StageProgram:
    def mask(axes: Iterable[Axis]) -> int:
        return sum(1 << names.axes[axis] for axis in axes)

    buffers = names.used_by(stage)
    members = [f"pyops_stage_axis axis{k};" for k in sorted(names.axes[a] for a in stage.domain)]
    for k, buffer in enumerate(buffers):
        parameters = f"PYOPS_{buffer.dtype.name.upper()}, layout::dtype({k}), {len(buffer.sizes)}"
        members.append(f"pyops_stage_array<{parameters}> {names.array(buffer)};")
    numbers = (names.axes[axis] for axis in _fastest_first(stage))
    lines = [
        *(f"const auto &{name} = frame.{name};" for name in map(names.array, buffers)),
        *(f"const int64_t rank{k} = frame.axis{k}.take(thread);" for k in numbers),
        *_ThreadNest(names, stage, scalar_nest(stage, names.pipeline.buffers)).lines("return;"),
    ]
    text = render("stage.cu", members=members, body="\n".join(indented(lines)))
    text = with_calls(stage.roots, text)
    return StageProgram(text, mask(_parallel(stage)), mask(_divisible(stage)), bool(stage.extents))


def stage_programs(kernel: Kernel, pipeline: Pipeline) -> list[StageProgram]:
    names = names_for(kernel, pipeline)
    return [_program(names, stage) for stage in pipeline.stages]


def usual_stages(entry: str, kernel: Kernel, pipeline: Pipeline) -> Iterator[str]:
    """Each stage's kernel, for arguments of the dtypes that it computes in."""
    names = names_for(kernel, pipeline)
    for k, stage in enumerate(pipeline.stages):
        dtypes = tuple(buffer.dtype for buffer in names.used_by(stage))
        layout = StageLayout(k, dtypes, len(scalar_slots(kernel)), len(names.named))
        yield generated_kernel(f"{entry}_stage{k}", layout, _program(names, stage).text)
