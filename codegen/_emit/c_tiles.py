"""A nest that keeps the partial results of a chunk in registers.

A call would spill them, so these loops read only rows that can be used in place. At the first that
cannot, the chunk starts again in the plain loops, which give the same bits.
"""

from __future__ import annotations

from itertools import chain

from .._dtypes import DType
from .._ir.graph import Node
from .._ir.linear import size_name
from .._schedule.pipeline.model import Stage
from .._schedule.pipeline.nests import Nest, Row
from .c_stages import WIDEST_VECTOR, VectorNest
from .rendering import indented
from .stage_text import Names, StageBlock

_GIVE_UP = "goto plain;"


class TiledNest(VectorNest):
    def __init__(self, names: Names, stage: Stage, nest: Nest, explain: str) -> None:
        super().__init__(names, stage, nest, explain)
        self._tile, self._is_in_registers = nest.tile, False
        # A vector of narrower elements would have more lanes than a tile has.
        self._narrowest = max(self._narrowest, WIDEST_VECTOR // self._tile)

    def _buffer(self, name: str, dtype: DType) -> str:
        super()._buffer(name, dtype)
        # A stray subnormal after the last lane would slow the loop.
        self._declared.append(
            f"for (int i = 0; i < {self._tile}; i++) {name}[i] = ({dtype.c_type}){{0}};"
        )
        return name

    def _most_lanes(self) -> str:
        return f"(has_tiles ? {self._tile} : {self._chunk})"

    def _padded(self) -> str:
        return f"(has_tiles && width > {self._tile // 4} ? {self._tile} : {super()._padded()})"

    def _level(self, depth: int, block: StageBlock) -> None:
        if not depth:
            block.lines.append(f"const bool has_tiles = {' && '.join(self._conditions(block))};")
        super()._level(depth, block)

    def _conditions(self, block: StageBlock) -> list[str]:
        """What the tiles need that is the same for all of them."""
        buffers, reduced = self._names.pipeline.buffers, self._stage.reduced
        inner = (load for load in self._stage.loads if not load.axes.isdisjoint(reduced))
        read = dict.fromkeys(self._names.array(buffers[load.args[0].detail]) for load in inner)
        rows = [row for row in self._nest.rows.values() if not row.axes.isdisjoint(reduced)]
        steps = block.compute(*(row.scale if row.wrap else row.step for row in rows))
        return [
            "true",
            *(f"{array}.direct == {array}.span" for array in read),
            *(f"{step} == 1" for step in dict.fromkeys(steps)),
            *(f"{shift} == (int32_t){shift}" for shift in block.compute(*self._shifts())),
        ]

    def _fetch(self, name: str, row: Row, block: StageBlock) -> None:
        if not self._is_in_registers:
            return super()._fetch(name, row, block)
        name, array = name.lstrip("_"), self._names.array(row.buffer)
        (offset,), tests = block.compute(row.offset), []
        if row.wrap:
            start, slope, size, _ = block.compute(*row.wrap)
            tests = [f"{slope} == 1", f"pyops_holds((uint64_t){size}, {start}, width)"]
            offset = f"pyops_add_i64({offset}, {start})"
        tests.append(f"(uint64_t){name}_at < PYOPS_STARTS({array}.span, n)")
        pointer = f"const {row.buffer.dtype.c_type} *"
        block.lines += [
            f"const int64_t {name}_at = pyops_add_i64({array}.origin, {offset});",
            f"if (!({' && '.join(tests)})) {_GIVE_UP}",
            f"{pointer}{name} = ({pointer}){array}.data + {name}_at;",
        ]

    def _shifts(self) -> list[Node]:
        """The arguments in its bounds. While they are small, no bound needs 128 bits."""
        nest = self._nest
        limits = chain(*nest.intervals.values(), *(loop.limits for loop in nest.loops))
        atoms = (atom for each in limits for atom in each.base.atoms)
        return list(dict.fromkeys(a for a in atoms if a.uniform and not size_name(a)))

    def _in_registers(self, depth: int, outer: StageBlock) -> list[str]:
        block, each = StageBlock(self._names, outer), "PYOPS_UNROLLED for (int i = 0; i < n; i++)"
        block.element_macro, block.small = "PYOPS_PLAIN_ELEMENT", frozenset(self._shifts())
        block.lines.append(f"enum {{ n = {self._tile} }};")
        types = [write.buffer.dtype.c_type for write in self._stage.writes]
        for k, type_ in enumerate(types):
            block.lines.append(f"{type_} *const kept{k} = partial{k}, partial{k}[n];")
        self._is_in_registers, self._pragmas = True, "PYOPS_UNROLLED "
        super()._loop(depth, block)
        self._is_in_registers, self._pragmas = False, ""
        return [*block.lines, *(f"{each} kept{k}[i] = partial{k}[i];" for k in range(len(types)))]

    def _loop(self, depth: int, block: StageBlock) -> None:
        if depth != self._outer:
            return super()._loop(depth, block)
        plain = StageBlock(self._names, block)
        super()._loop(depth, plain)
        block.lines += [
            f"if (has_tiles && n == {self._tile}) {{",
            *indented(self._in_registers(depth, block)),
            "} else {",
            *indented(["plain: PYOPS_MAYBE_UNUSED;", *plain.lines]),
            "}",
        ]
