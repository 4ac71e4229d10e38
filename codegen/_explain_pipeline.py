"""A pipeline's schedule in words, for `pyops explain`."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping

from ._emit.formula_text import formula_lines
from ._ir import graph, linear
from ._ir.graph import BATCH, Axis, Node
from ._schedule.pipeline.addresses import irregular_axes
from ._schedule.pipeline.lanes import vector_nests
from ._schedule.pipeline.model import Buffer, Group, Part, Pipeline, Role, Stage, is_known_ahead

_REDUCTIONS = {"add": "sum", "maximum": "maximum", "minimum": "minimum"}
_PARTS = {
    Part.ENTRY: "a copy of a checkpoint",
    Part.EXIT: "a new checkpoint",
    Part.TEST: "a test of whether the loop can end",
}


def _listed(items: Iterable[str]) -> str:
    return ", ".join(dict.fromkeys(items))


def _size(size: Node) -> str | None:
    """As `shapes` would spell it, unless it is read from a tensor or is long to write."""
    nodes = graph.walk([size])
    if not is_known_ahead(size) or any(node.op == "load" for node in nodes):
        return None
    names = {node.detail: name for node in nodes if (name := linear.size_name(node))}
    *parts, text = formula_lines(size, names)
    return None if parts else text


def _axis_names(pipeline: Pipeline) -> dict[Axis, str]:
    """Each axis goes by its size. Primes tell those of one size apart."""
    names, counts = {BATCH: "batch"}, Counter[str]()
    for axis in pipeline.axes[1:]:
        size = _size(axis.extent) or ("span" if is_known_ahead(axis.extent) else "range")
        names[axis] = (f"({size})" if " " in size else size) + "'" * counts[size]
        counts[size] += 1
    return names


class Schedule:
    """`given` has the names of the buffers that the reader knows."""

    def __init__(self, pipeline: Pipeline, given: Mapping[str, str]) -> None:
        self._nests = vector_nests(pipeline)
        self._pipeline, self._axes = pipeline, _axis_names(pipeline)
        self._names = dict(given)
        for k, buffer in enumerate(pipeline.with_role(Role.SAVED)):
            self._names[buffer.name] = f"saved{k}"
        for k, buffer in enumerate(pipeline.with_role(Role.TEMPORARY, Role.EXTENT)):
            self._names[buffer.name] = f"t{k}"

    def _name(self, buffer: Buffer) -> str:
        return self._names.get(buffer.name, buffer.name.lstrip("_"))

    def _shaped(self, buffers: Iterable[Buffer]) -> str:
        def shaped(buffer: Buffer) -> str:
            sizes = ", ".join(_size(size) or "?" for size in buffer.sizes[1:])
            return self._name(buffer) + (f"[{sizes}]" if sizes else "")

        return _listed(map(shaped, buffers))

    def _along(self, axes: Iterable[Axis]) -> str:
        return _listed(self._axes[axis] for axis in axes)

    def _action(self, stage: Stage) -> str:
        if stage.part is not Part.STEP:
            return _PARTS[stage.part]
        if stage.faults:
            kinds = ("subscripts" if f.error == "INDEX_ERROR" else "values" for f in stage.faults)
            return f"a check of {_listed(kinds)}"
        steps = []
        if stage.product:
            steps.append(f"a matrix product over {self._along(stage.reduced)}")
        elif stage.reduced and not stage.carries:
            kind = "reduction" if stage.fold else _REDUCTIONS[stage.writes[0].buffer.combiner]
            steps.append(f"a {kind} over {self._along(stage.reduced)}")
            steps += ["in order"] if stage.in_order else []
        if any(irregular_axes(write.places) for write in stage.writes):
            steps.append("scattered" if steps else "a scatter")
        return ", ".join(steps) or "elementwise"

    def _stage(self, stage: Stage) -> Iterator[str]:
        buffers = self._pipeline.buffers
        written = _listed(self._name(write.buffer) for write in stage.writes)
        read = _listed(self._name(buffers[load.args[0].detail]) for load in stage.loads)
        flow = (f", to {written}" if written else "") + (f", from {read}" if read else "")
        yield f"stage {self._pipeline.stages.index(stage)}: {self._action(stage)}{flow}"
        lanes = " or ".join({self._axes[n.lanes]: n for n in self._nests[stage] if n.lanes})
        for steps in stage.steps:
            order = "from the last" if steps.is_reversed else "in turn"
            yield f"    one step of {self._axes[steps.axis]} at a time, {order}"
        if stage.carries:
            yield "    a chunk takes all its steps at once, and keeps no earlier state"
        if stage.domain:
            vectors = f"; vectors along {lanes}" if lanes else ""
            yield f"    loops over {self._along(stage.domain)}{vectors}"

    def _group(self, k: int, group: Group) -> Iterator[str]:
        has_batch = any(BATCH in stage.domain for stage in group.stages)
        axes = self._along([BATCH, *group.split] if has_batch else group.split)
        yield f"group {k}, " + (f"in blocks along {axes}:" if axes else "in one block:")
        yield from (f"    {line}" for stage in group.stages for line in self._stage(stage))
        if local := [buffer for buffer in group.targets if buffer in group.local]:
            yield f"    held one block at a time: {self._shaped(local)}"

    def lines(self) -> Iterator[str]:
        pipeline = self._pipeline
        for k, group in enumerate(pipeline.groups):
            yield from self._group(k, group)
        local = {buffer for group in pipeline.groups for buffer in group.local}
        if whole := [each for each in pipeline.with_role(Role.TEMPORARY) if each not in local]:
            yield f"held whole: {self._shaped(whole)}"
        if saved := pipeline.with_role(Role.SAVED):
            yield f"saved for the gradient: {self._shaped(saved)}"
