"""The scalar loops of a stage, which its C and its CUDA share."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence

from .._cuda.text import quoted
from .._ir import algebra, arrays, graph
from .._ir.graph import Axis, Node
from .._ir.linear import Linear
from .._ir.programs import Fault
from .._schedule.pipeline.model import FACTOR, UNFINISHED, Buffer, Pipeline, Stage, Write
from .._schedule.pipeline.nests import Limit, Loop, Nest, by_offsets, flag_of, partial
from .c_expressions import Block, load, value_type
from .rendering import indented

COMBINERS = {
    "add": "ADD",
    "maximum": "MAXIMUM",
    "minimum": "MINIMUM",
    "_overlay": "OVERLAY",
    FACTOR: "FACTOR",
}


class Names:
    """Where a pipeline's code finds each thing."""

    def __init__(self, pipeline: Pipeline, scalars: dict[str, str]) -> None:
        self.pipeline = pipeline
        self.arrays = {buffer: k for k, buffer in enumerate(pipeline.buffers.values())}
        self.axes = {axis: k for k, axis in enumerate(pipeline.axes)}
        self.inputs = dict(scalars)
        self.named = [*(size for size, _ in pipeline.sizes), *pipeline.counts]  # the first extents
        self.inputs |= {size.detail: f"extents[{k}]" for k, size in enumerate(self.named)}
        self.inputs |= {axis.name: f"x{k}" for axis, k in self.axes.items()}
        self.inputs |= {f"_last{axis.name}": f"(stop{k} - 1)" for axis, k in self.axes.items()}
        for buffer, k in self.arrays.items():
            self.inputs[buffer.origin.args[0].detail] = f"array{k}.origin"
            for dim in range(len(buffer.sizes)):
                self.inputs[buffer.stride(dim).args[0].detail] = f"array{k}.strides[{dim}]"

    def array(self, buffer: Buffer) -> str:
        return f"array{self.arrays[buffer]}"

    def used_by(self, stage: Stage) -> list[Buffer]:
        """Those that it writes come first. Of the last it may need only the strides."""
        read = [self.pipeline.buffers[load.args[0].detail] for load in stage.loads]
        strided = (self.pipeline.buffers[name] for name in stage.strided)
        return list(dict.fromkeys([*(write.buffer for write in stage.writes), *read, *strided]))


class StageBlock(Block):
    """Its values may read buffers."""

    def __init__(self, names: Names, outer: StageBlock | None = None) -> None:
        super().__init__(outer._inputs if outer else dict(names.inputs), outer)
        self._places = names
        self.element_macro: str = outer.element_macro if outer else "PYOPS_ELEMENT"
        self.small: frozenset[Node] = outer.small if outer else frozenset()  # they fit in 32 bits

    def _define(self, node: Node) -> None:
        if node.op == "tensor":
            self._names[node] = self._places.array(self._places.pipeline.buffers[node.detail])
        elif node.op == "load":
            array, offset = (self._names[arg] for arg in node.args)
            element = load(
                f"{self.element_macro}({node.dtype.suffix}, {array}, {offset})", node.dtype
            )
            self._names[node] = name = f"t{len(self._names)}"
            self.lines.append(f"const {value_type(node.dtype)} {name} = {element};")
        else:
            super()._define(node)

    def compute(self, *roots: Node) -> list[str]:
        return self.values(by_offsets(roots, self._places.pipeline.buffers))

    def bind(self, node: Node, expression: str) -> None:
        self._inputs[node.detail] = expression

    def _cannot_overflow(self, form: Linear) -> bool:
        terms = tuple(t for t in form.terms if t[0] not in self.small or abs(t[1]) >> 16)
        return Linear(terms, form.constant).is_modest

    def wide(self, form: Linear) -> str:
        """Its exact value, which may need more than 64 bits."""
        if self._cannot_overflow(form):
            return self.compute(form.node)[0]
        values = self.compute(*form.atoms)
        terms = (
            f"(pyops_wide){value} * {factor}"
            for value, (_, factor) in zip(values, form.terms, strict=True)
        )
        high, low = divmod(form.constant, 1 << 32)
        constant = (
            f"(pyops_wide){high} * 4294967296 + {low}"
            if abs(form.constant) >> 62
            else f"({form.constant})"
        )
        return " + ".join([*terms, constant])

    def narrow(self, limit: Limit, start: str, stop: str) -> None:
        base, (step,) = self.wide(limit.base), self.compute(limit.step.node)
        if self._cannot_overflow(limit.base) and step in ("1", "(-1)"):
            end, test, bound = (
                (start, "<", f"-{base}") if step == "1" else (stop, ">", f"{base} + 1")
            )
            self.lines.append(f"if ({end} {test} {bound}) {end} = {bound};")
            return
        self.lines.append(f"pyops_narrow(&{start}, &{stop}, {base}, {step});")


def message_format(fault: Fault, number: str) -> str:
    """As a C string, with `number` in the place of each one that it shows."""
    pieces = fault.message.rsplit("{}", len(fault.shown)) if fault.shown else [fault.message]
    return quoted(
        number.join(piece.replace("%", "%%") if "%" in number else piece for piece in pieces)
    )


def loop_head(index: str, start: str, stop: str, is_reversed: bool) -> str:
    if is_reversed:
        return f"for (int64_t {index} = {stop} - 1; {index} >= {start}; {index}--) {{"
    return f"for (int64_t {index} = {start}; {index} < {stop}; {index}++) {{"


class ScalarNest:
    """Prints nested loops, and computes each value in the outermost one that it can."""

    def __init__(self, names: Names, stage: Stage, nest: Nest) -> None:
        self._names, self._stage, self._nest = names, stage, nest
        self._outer = len(stage.axes)  # the loops outside those that reduce

    def _hoistable(self) -> list[Node]:
        nest = self._nest
        offsets = [target.offset for target in nest.targets]
        return [*self._loop_tests(), *(value for each in nest.values for value in each), *offsets]

    def _loop_tests(self) -> list[Node]:
        return [test for loop in self._nest.loops for test in loop.tests]

    def _hoist(self, block: StageBlock, bound: Sequence[Axis]) -> None:
        roots = by_offsets(self._hoistable(), self._names.pipeline.buffers)
        partials = {partial(k, write) for k, write in enumerate(self._stage.writes)}
        waiting: set[Node] = set()
        for node in graph.walk(roots):
            if (
                node in partials
                or not node.axes.issubset(bound)
                or not waiting.isdisjoint(node.args)
            ):
                waiting.add(node)
            elif node.op != "tensor":
                block.values([node])

    def _given(self, axis: Axis) -> tuple[str, str]:
        """The part of an axis that the block has."""
        k = self._names.axes[axis]
        return f"PYOPS_BEGIN({k})", f"PYOPS_END({k})"

    def _range(self, loop: Loop, block: StageBlock) -> tuple[str, str]:
        k = self._names.axes[loop.axis]
        own = self._stage.extents.get(loop.axis)
        is_given = not own or loop.axis in self._stage.times
        start, stop = self._given(loop.axis) if is_given or not own else ("0", *block.compute(own))
        block.lines.append(f"int64_t start{k} = {start}, stop{k} = {stop};")
        if own and is_given:
            (extent,) = block.compute(own)
            block.lines.append(f"if (stop{k} > {extent}) stop{k} = {extent};")
        for limit in loop.limits:
            block.narrow(limit, f"start{k}", f"stop{k}")
        return f"start{k}", f"stop{k}"

    def _head(self, loop: Loop, block: StageBlock) -> list[str]:
        start, stop = self._range(loop, block)
        index = self._names.inputs[loop.axis.name]
        return [loop_head(index, start, stop, self._is_reversed(loop))]

    def _is_reversed(self, loop: Loop) -> bool:
        turns = (each.is_reversed for each in self._stage.steps if each.axis is loop.axis)
        return self._stage.takes_steps and any(turns)

    def _loop(self, depth: int, block: StageBlock) -> None:
        loop = self._nest.loops[depth]
        head = self._head(loop, block)
        inner = StageBlock(self._names, block)
        self._tests(loop.tests, inner, "continue;")
        self._level(depth + 1, inner)
        block.lines += [*head, *indented(inner.lines), "}"]

    @staticmethod
    def _tests(tests: Iterable[Node], block: StageBlock, leave: str) -> None:
        for test in tests:
            (holds,) = block.compute(test)
            block.lines.append(f"if (!{holds}) {leave}")

    def _level(self, depth: int, block: StageBlock) -> None:
        """What stands inside the first `depth` loops."""
        self._hoist(block, [loop.axis for loop in self._nest.loops[:depth]])
        is_reducing = depth == self._outer and bool(self._stage.reduced)
        if is_reducing:
            self._start_partials(block)
        if depth < len(self._nest.loops):
            self._loop(depth, block)
        else:
            self._body(block)
        if is_reducing:
            self._finish_partials(block)

    def _identities(self) -> list[Node]:
        fold, writes = self._stage.fold, self._stage.writes
        starts = fold.identity if fold else [write.buffer.identity for write in writes]
        return [
            algebra.cast(start, graph.Type(w.buffer.dtype))
            for start, w in zip(starts, writes, strict=True)
        ]

    def _start_partials(self, block: StageBlock) -> None:
        writes = self._stage.writes
        held = [arrays.load(write.buffer.node, write.places) for write in writes]
        starts = block.compute(*(held if self._stage.carries else self._identities()))
        for k, (write, start) in enumerate(zip(writes, starts, strict=True)):
            block.lines.append(f"{value_type(write.buffer.dtype)} partial{k} = {start};")
            block.bind(partial(k, write), f"partial{k}")

    def _finish_partials(self, block: StageBlock) -> None:
        for k in range(len(self._stage.writes)):
            self._store(k, f"partial{k}", block)

    def _combiner(self, write: Write) -> str:
        combiner = f"PYOPS_{COMBINERS[write.buffer.combiner]}"
        array = self._names.array(write.buffer)
        return f"{array}.assigns ? PYOPS_ASSIGN : {combiner}" if write.assigns else combiner

    def _store(self, k: int, value: str, block: StageBlock) -> None:
        write, (offset,) = self._stage.writes[k], block.compute(self._nest.targets[k].offset)
        array, suffix = self._names.array(write.buffer), write.buffer.dtype.suffix
        block.lines.append(
            f"PYOPS_STORE({suffix}, {array}, {offset}, {value}, {self._combiner(write)});"
        )

    def _body(self, block: StageBlock) -> None:
        for fault in self._stage.faults:
            raising(fault, block, self._fail)
        values = block.compute(*(value for (value,) in self._nest.values))
        for k, value in enumerate(values):
            if self._stage.reduced:
                block.lines.append(f"partial{k} = {value};")
            else:
                self._store(k, value, block)
        if (flag := flag_of(self._stage)) is not None:
            block.lines.append(f"if (!partial{flag}) break;")

    def _fail(self, fault: Fault, shown: Sequence[str]) -> str:
        return fail_on_host(fault, shown)

    def lines(self, leave: str) -> list[str]:
        block = StageBlock(self._names)
        self._tests(self._nest.tests, block, leave)
        self._level(0, block)
        return block.lines


def fail_on_host(fault: Fault, shown: Sequence[str]) -> str:
    if fault.error == UNFINISHED:
        return "return PYOPS_UNFINISHED;"
    numbers = "".join(f", (long long){each}" for each in shown)
    return (
        f"return frame->api->fail(PYOPS_{fault.error}, {message_format(fault, '%lld')}{numbers});"
    )


def raising(fault: Fault, block: StageBlock, fail: Callable[[Fault, Sequence[str]], str]) -> None:
    happens, *shown = block.compute(fault.happens, *fault.shown)
    block.lines.append(f"if ({happens}) {fail(fault, shown)}")
