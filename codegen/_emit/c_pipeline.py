"""The C file of one pipeline: its stages, its shape rule, and the runtime's descriptor."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from functools import reduce
from operator import or_

from .._cuda.text import quoted
from .._dtypes import BOOL, DType
from .._ir import algebra, graph
from .._ir.graph import BATCH, Axis, Node
from .._ir.programs import length_of, mode_of
from .._ir.recurrences import counts_in
from .._plan.plans import Kernel
from .._schedule.pipeline.lanes import vector_nests
from .._schedule.pipeline.model import (
    Buffer,
    Group,
    Part,
    Pipeline,
    Role,
    Stage,
    Target,
    is_known_ahead,
    is_known_at_once,
)
from .._schedule.pipeline.nests import Nest, scalar_nest
from .._schedule.pipeline.product_nests import product_nest
from .._schedule.pipeline.sources import find_sources
from .c_maths import out_of_line
from .c_panels import PanelNest
from .c_signature import scalar_field, scalar_slots
from .c_stages import CarryingNest, ProductLoops, VectorNest, function
from .c_steps import HostNest, loops_of, part_in, scalar_steps
from .c_tiles import TiledNest
from .rendering import indented, render
from .stage_text import COMBINERS, Names, ScalarNest, StageBlock, fail_on_host, raising

_LEAVE = "return PYOPS_OK;"
_HAS_ITEMS = graph.scalar("_has_items", BOOL)


def pipeline_symbol(kernel: Kernel, common: DType) -> str:
    return f"pyops_pipeline_{kernel.shares or kernel.symbol}_{common.suffix}"


def names_for(kernel: Kernel, pipeline: Pipeline) -> Names:
    roots = [
        node
        for stage in pipeline.stages
        for node in (
            *stage.roots,
            *(stage.fold.combine + stage.fold.identity if stage.fold else ()),
        )
    ]
    roots += [size for buffer in pipeline.buffers.values() for size in buffer.sizes]
    roots += [n for fault in pipeline.faults for n in (fault.happens, *fault.shown)]
    roots += [steps.size for stage in pipeline.stages for steps in stage.steps]
    roots += [axis.extent for axis in pipeline.axes] + [value for _, value in pipeline.sizes]
    dtypes = {node.detail: node.dtype for node in graph.scalar_inputs(roots)}
    slots = enumerate(scalar_slots(kernel))
    return Names(
        pipeline, {name: scalar_field(k, dtypes[name]) for k, name in slots if name in dtypes}
    )


def _joined(*fields: object) -> str:
    return ", ".join(map(str, fields))


def _braced(items: Iterable[object]) -> str:
    return f"{{{_joined(*items)}}}"


def _listed(type_: str, items: Iterable[object]) -> str:
    texts = [str(item) for item in items]
    return f"(const {type_}[]){_braced(texts)}" if texts else "NULL"


class _Printer:
    def __init__(self, kernel: Kernel, pipeline: Pipeline) -> None:
        self._kernel, self._pipeline = kernel, pipeline
        self._names, self._sources = names_for(kernel, pipeline), find_sources(pipeline)
        self._positions = {slot.name: k for k, slot in enumerate(kernel.slots)}
        sizes = [size for buffer in pipeline.buffers.values() for size in buffer.sizes[1:]]
        sizes += [axis.extent for axis in pipeline.axes[1:] if is_known_ahead(axis.extent)]
        sizes += [period.length for group in pipeline.groups for period in group.periods]
        loops = [steps for stage in pipeline.stages for steps in stage.steps]
        sizes += [size for steps in loops for size in (steps.size, steps.period) if size]
        self._vectors = vector_nests(pipeline)
        nests = (nest for each in self._vectors.values() for nest in each)
        sizes += [row.slope for nest in nests for row in nest.moving_rows if row.slope]
        sizes += pipeline.measured
        named = self._names.named
        self._extents = {size: k for k, size in enumerate(dict.fromkeys(sizes), len(named))}
        self._extents |= {size: named.index(size) for size in pipeline.counts}
        self.functions: list[str] = []

    def _mask(self, axes: Iterable[Axis]) -> str:
        return hex(sum(1 << self._names.axes[axis] for axis in set(axes)))

    def measure(self) -> str:
        pipeline, block = self._pipeline, StageBlock(self._names)
        block.bind(_HAS_ITEMS, "(PYOPS_END(0) > 0)")
        for buffer in pipeline.with_role(Role.ARGUMENT):
            k = self._names.arrays[buffer]
            for axis in range(len(buffer.sizes) - 1):
                block.bind(length_of(buffer.name, axis), f"lengths[{k}][{axis + 1}]")
            if not buffer.has_batch:
                block.lines.append(f"const pyops_access array{k} = frame->arrays[{k}];")
        for name, position in self._positions.items():
            block.bind(mode_of(name), f"pyops_mode(frame->arguments[{position}])")

        def lowered(*nodes: Node) -> tuple[Node, ...]:
            return graph.rewrite(
                nodes,
                lambda n, args: (
                    pipeline.buffers[n.detail].node if n.op == "tensor" else n.with_args(args)
                ),
            )

        def give(k: int, value: Node) -> None:
            (name,) = block.compute(*lowered(value))
            block.lines.append(f"extents[{k}] = {name};")

        for k, (_, value) in enumerate(pipeline.sizes):
            give(k, value)
        for size, k in self._extents.items():
            if is_known_at_once(size):
                give(k, size)
        for fault in pipeline.faults:
            happens, *shown = lowered(fault.happens, *fault.shown)
            if not fault.is_of_shapes:
                happens = algebra.both(_HAS_ITEMS, happens)
            raising(fault._replace(happens=happens, shown=tuple(shown)), block, fail_on_host)
        return "\n".join(indented(block.lines))

    def derive(self) -> str:
        """The extents that follow from the counts of loops."""
        block = StageBlock(self._names)
        for size, k in self._extents.items():
            if is_known_ahead(size) and (counts := counts_in(size)) and size not in counts:
                tests = (
                    f"{self._names.inputs[each.detail]} == PYOPS_UNMEASURED" for each in counts
                )
                (value,) = block.compute(size)
                block.lines.append(
                    f"extents[{k}] = {' || '.join(tests)} ? PYOPS_UNMEASURED : {value};"
                )
        return "\n".join(indented(block.lines))

    def _nest(self, name: str, stage: Stage, nest: Nest, printer: ScalarNest) -> str:
        """Adds the nest's function, and returns its descriptor."""
        self.functions.append(function(name, self._names, [stage], printer.lines(_LEAVE)))
        # Checkpoints are copied too seldom for their rows to be priced at every step.
        seldom = {each.time for w in stage.writes if (each := w.buffer.recurrence)}
        seldom = seldom if stage.part in (Part.ENTRY, Part.EXIT) else set()
        rows = [
            _braced(
                [
                    self._mask(set(nest.around(row)) - seldom),
                    self._names.arrays[row.buffer],
                    self._extents[row.slope] if row.slope else -1,
                    row.dim,
                ]
            )
            for row in nest.moving_rows
        ]
        work = min(int(nest.work), 60000)
        lanes = self._names.axes[nest.lanes] if nest.lanes else -1
        shared = hex(reduce(or_, (self._sources[buffer] for buffer in nest.shared), 0))
        return _braced([name, _listed("pyops_row_use", rows), shared, len(rows), work, lanes])

    def _nests(self, name: str, stage: Stage) -> Iterator[str]:
        names, buffers = self._names, self._pipeline.buffers
        if stage.product:
            loops = ProductLoops(names, stage, product_nest(stage, buffers))
            yield self._nest(name, stage, Nest(None, [], []), loops)
            return
        vectors = self._vectors[stage]
        if stage.faults or not vectors:
            nest = scalar_nest(stage, buffers)
            scalar = self._nest(name, stage, nest, HostNest(names, stage))
            yield from [] if vectors else [scalar]
        for k, nest in enumerate(vectors):
            kind = CarryingNest if stage.carries else TiledNest if nest.tile else VectorNest
            printer = (PanelNest if nest.is_panel else kind)(names, stage, nest, name)
            yield self._nest(f"{name}_{k}", stage, nest, printer)

    def stage(self, k: int, stage: Stage) -> str:
        nests, arrays = list(self._nests(f"stage{k}", stage)), self._names.used_by(stage)
        written = len({write.buffer for write in stage.writes})
        return _joined(
            _listed("pyops_nest", nests),
            _listed("uint16_t", map(self._names.arrays.get, arrays)),
            self._mask(stage.domain),
            self._mask(stage.reduced),
            hex(self._sources[stage]),
            len(nests),
            len(arrays),
            written,
            int(bool(stage.product)),
            int(bool(stage.faults)),
            int(stage.part is Part.TEST),
        )

    def _write(self, buffer: Buffer, target: Target) -> str:
        flags = (target.is_local, target.is_filled, target.is_first, target.is_scattered)
        owners = _braced(self._names.axes[axis] if axis else -1 for axis in target.owners)
        return _braced(
            [
                self._mask(target.apart),
                self._names.arrays[buffer],
                *map(int, flags),
                target.longer or -1,
                owners,
            ]
        )

    def _loops(self, group: Group, stages: Sequence[Stage], depth: int) -> Iterator[str]:
        """Each is followed by those inside it."""
        for steps, run in loops_of(stages, depth):
            if not steps:
                continue
            name, first = "NULL", group.stages.index(run[0])
            if not depth:
                name = f"steps{len(self.functions)}"
                lines = scalar_steps(self._names, run)
                self.functions.append(function(name, self._names, run, lines))
            parts = [part_in(stage, depth) for stage in run]
            ends = (first + sum(each <= part for each in parts) for part in Part)
            alone = [s for s in run if s.takes_steps and len(s.steps) == depth + 1]
            flags = (steps.is_reversed, bool(alone), any(s.is_lane_local for s in alone))
            period = self._extents[steps.period] if steps.period else -1
            sizes = (self._extents[steps.size], period, steps.extra, self._names.axes[steps.axis])
            yield _braced([name, first, *ends, *sizes, *map(int, flags)])
            yield from self._loops(group, run, depth + 1)

    def group(self, group: Group) -> str:
        loops = list(self._loops(group, group.stages, 0))
        periods = [
            _braced([self._extents[each.length], self._names.axes[each.axis], each.order])
            for each in group.periods
        ]
        return _joined(
            _listed("uint16_t", map(self._pipeline.stages.index, group.stages)),
            _listed("uint32_t", (hex(bits & 0xFFFFFFFF) for bits in group.serves)),
            _listed("pyops_group_write", (self._write(*each) for each in group.targets.items())),
            _listed("pyops_steps", loops),
            _listed("pyops_period", periods),
            self._mask(group.split),
            len(group.stages),
            len(group.targets),
            len(loops),
            len(periods),
        )

    def array(self, buffer: Buffer) -> str:
        pipeline, source = self._pipeline, -1
        if buffer.role is Role.ARGUMENT:
            source = self._positions[buffer.name]
        elif buffer.model:
            source = self._names.arrays[pipeline.buffers[buffer.model]]
        elif buffer.role is Role.EXTENT:
            source = next(self._extents[s] for s, b in pipeline.measured.items() if b is buffer)
        label, *texts = self._kernel.size_names.get(buffer.name, (buffer.name,))
        return _joined(
            quoted(label),
            _listed("char *const", map(quoted, texts)),
            hex(self._sources[buffer]),
            _braced([0, *(self._extents[size] for size in buffer.sizes[1:])]),
            source,
            f"PYOPS_ARRAY_{buffer.role.value}",
            f"PYOPS_{buffer.dtype.name.upper()}",
            f"PYOPS_{COMBINERS[buffer.combiner]}",
            len(buffer.sizes),
            buffer.recurrence.dim if buffer.recurrence and buffer.is_spare else 0,
        )

    def text(self, symbol: str, origin: str) -> str:
        pipeline = self._pipeline
        stages = [self.stage(k, stage) for k, stage in enumerate(pipeline.stages)]
        groups = [*map(self.group, pipeline.groups)]
        return render(
            "pipeline.c",
            origin=origin,
            symbol=symbol,
            out_of_line=out_of_line(stage.roots for stage in pipeline.stages),
            functions=self.functions,
            measure=self.measure(),
            derive=self.derive(),
            stopping=self._mask(s.steps[-1].axis for s in pipeline.stages if s.part is Part.TEST),
            arrays=[*map(self.array, pipeline.buffers.values())],
            stages=stages,
            groups=groups,
            axes=[
                self._extents[a.extent] if a is not BATCH and is_known_ahead(a.extent) else -1
                for a in pipeline.axes
            ],
            argument_count=len(pipeline.with_role(Role.ARGUMENT)),
            extent_count=len(self._names.named) + len(self._extents),
        )


def pipeline_source(kernel: Kernel, common: DType, origin: str) -> str:
    pipeline = kernel.programs[common]
    assert isinstance(pipeline, Pipeline)
    return _Printer(kernel, pipeline).text(pipeline_symbol(kernel, common), origin)
