"""A nest that keeps the partial results of a chunk in registers.

A call would spill them, so these loops read only rows that can be used in place. At the first that
cannot, the chunk starts again in the plain loops, which give the same bits.
"""

from __future__ import annotations

from itertools import chain

from .._ir.graph import Node
from .._ir.linear import size_name
from .._schedule.pipeline.model import Stage
from .._schedule.pipeline.nests import Nest, Row
from .c_stages import VectorNest
from .rendering import indented
from .stage_text import Names, StageBlock

_GIVE_UP = "goto plain;"


class TiledNest(VectorNest):
    def __init__(self, names: Names, stage: Stage, nest: Nest, explain: str) -> None:
        super().__init__(names, stage, nest, explain)
        self._chunk, self._is_in_registers = nest.tile, False
        self._initialiser = " = {0}"  # a stray subnormal after the last lane would slow the loop

    def _padded(self) -> str:
        return f"(width > {self._chunk // 4} ? {self._chunk} : {super()._padded()})"

    def _fetch(self, name: str, row: Row, block: StageBlock) -> None:
        if not self._is_in_registers:
            return super()._fetch(name, row, block)
        name, array = name.lstrip("_"), self._names.array(row.buffer)
        offset, step, scale = block.compute(row.offset, row.step, row.scale)
        tests = []
        if row.wrap:
            start, slope, size, _ = block.compute(*row.wrap)
            tests = [f"{slope} == 1", f"pyops_holds((uint64_t){size}, {start}, width)"]
            offset, step = f"pyops_add_i64({offset}, pyops_mul_i64({start}, {scale}))", scale
        tests += [f"{step} == 1", f"pyops_holds({array}.span, {name}_at, n)"]
        pointer = f"const {row.buffer.dtype.c_type} *"
        block.lines += [
            f"const int64_t {name}_at = pyops_add_i64({array}.origin, {offset});",
            f"if (!({' && '.join(tests)})) {_GIVE_UP}",
            f"{pointer}{name} = ({pointer}){array}.data + {name}_at;",
        ]

    def _body(self, block: StageBlock) -> None:
        start = len(block.lines)
        super()._body(block)
        if self._is_in_registers:
            marked = ("PYOPS_INDEPENDENT", "PYOPS_INDEPENDENT PYOPS_UNROLLED")
            block.lines[start:] = [line.replace(*marked) for line in block.lines[start:]]

    def _shifts(self) -> list[Node]:
        """The arguments in its bounds. While they are small, no bound needs 128 bits."""
        nest = self._nest
        limits = chain(*nest.intervals.values(), *(loop.limits for loop in nest.loops))
        atoms = (atom for each in limits for atom in each.base.atoms)
        return list(dict.fromkeys(a for a in atoms if a.uniform and not size_name(a)))

    def _in_registers(self, depth: int, outer: StageBlock) -> list[str]:
        block, each = StageBlock(self._names, outer), "PYOPS_UNROLLED for (int i = 0; i < n; i++)"
        block.element_macro, block.small = "PYOPS_PLAIN_ELEMENT", frozenset(self._shifts())
        block.lines.append(f"enum {{ n = {self._chunk} }};")
        types = [write.buffer.dtype.c_type for write in self._stage.writes]
        for k, type_ in enumerate(types):
            block.lines.append(f"{type_} *const kept{k} = partial{k}, partial{k}[n];")
            block.lines.append(f"{each} partial{k}[i] = kept{k}[i];")
        self._is_in_registers = True
        super()._loop(depth, block)
        self._is_in_registers = False
        return [*block.lines, *(f"{each} kept{k}[i] = partial{k}[i];" for k in range(len(types)))]

    def _loop(self, depth: int, block: StageBlock) -> None:
        if depth != self._outer:
            return super()._loop(depth, block)
        buffers = self._names.pipeline.buffers
        inner = (
            load for load in self._stage.loads if not load.axes.isdisjoint(self._stage.reduced)
        )
        read = dict.fromkeys(self._names.array(buffers[load.args[0].detail]) for load in inner)
        tests = [f"n == {self._chunk}", *(f"{array}.direct == {array}.span" for array in read)]
        tests += [f"{shift} == (int32_t){shift}" for shift in block.compute(*self._shifts())]
        plain = StageBlock(self._names, block)
        super()._loop(depth, plain)
        block.lines += [
            f"if ({' && '.join(tests)}) {{",
            *indented(self._in_registers(depth, block)),
            "} else {",
            *indented(["plain: PYOPS_MAYBE_UNUSED;", *plain.lines]),
            "}",
        ]
