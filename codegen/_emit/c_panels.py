"""A light nest whose rows are short, so that finding each would take longer than its work.

The loop around the lanes first runs in a form that calls nothing, for as long as every row is whole
vectors that can be used in place. The plain loop then takes the iterations that are left.
"""

from __future__ import annotations

from .._schedule.pipeline.model import Stage
from .._schedule.pipeline.nests import Loop, Nest, Row
from .c_stages import VectorNest
from .rendering import indented
from .stage_text import Names, StageBlock


class PanelNest(VectorNest):
    def __init__(self, names: Names, stage: Stage, nest: Nest, explain: str) -> None:
        super().__init__(names, stage, nest, explain)
        self._around, self._is_in_place = nest.loops[-2], False

    def _conditions(self, block: StageBlock) -> list[str]:
        nest, buffers = self._nest, self._names.pipeline.buffers
        read = (self._names.array(buffers[load.args[0].detail]) for load in self._stage.loads)
        steps = block.compute(*(row.step for row in (*nest.rows.values(), *nest.targets)))
        tests = [
            *(f"{array}.direct == {array}.span" for array in read),
            *(f"{self._names.array(row.buffer)}.assigns" for row in nest.targets),
            *(f"{step} == 1" for step in steps),
            *(
                f"pyops_has_room(&{self._names.array(row.buffer)}, width, n, "
                f"{str(row.is_whole).lower()})"
                for row in nest.targets
            ),
        ]
        return list(dict.fromkeys(tests))

    def _in_place(self, name: str, row: Row, block: StageBlock) -> str:
        array, (offset,) = self._names.array(row.buffer), block.compute(row.offset)
        block.lines += [
            f"const int64_t {name}_at = pyops_add_i64({array}.origin, {offset});",
            f"if ((uint64_t){name}_at >= PYOPS_STARTS({array}.span, n)) break;",
        ]
        return f"({row.buffer.dtype.c_type} *){array}.data + {name}_at"

    def _fetch(self, name: str, row: Row, block: StageBlock) -> None:
        if not self._is_in_place:
            return super()._fetch(name, row, block)
        place = self._in_place(name := name.lstrip("_"), row, block)
        block.lines.append(f"const {row.buffer.dtype.c_type} *{name} = {place};")

    def _body(self, block: StageBlock) -> None:
        if not self._is_in_place:
            return super()._body(block)
        writes = enumerate(zip(self._nest.values, self._nest.targets, strict=True))
        places = [
            (value, self._in_place(f"target{k}", row, block)) for k, ((value,), row) in writes
        ]
        self._lane_loop(places, block)
        block.lines.append("taken++;")

    def _range(self, loop: Loop, block: StageBlock) -> tuple[str, str]:
        start, stop = super()._range(loop, block)
        if loop is self._around and not self._is_in_place:
            block.lines.append(
                f"{stop} -= taken;" if self._is_reversed(loop) else f"{start} += taken;"
            )
        return start, stop

    def _head(self, loop: Loop, block: StageBlock) -> list[str]:
        if loop.axis is self._axis and self._is_in_place:
            return ["{", *indented([f"const int64_t {self._index} = first_lane;"])]
        return super()._head(loop, block)

    def _loop(self, depth: int, block: StageBlock) -> None:
        if self._nest.loops[depth] is not self._around:
            return super()._loop(depth, block)
        fast, (start, stop) = StageBlock(self._names, block), self._given(self._nest.loops[-1].axis)
        tests = [f"width > 0 && width <= {self._chunk}", *self._conditions(block)]
        fast.element_macro, self._is_in_place = "PYOPS_PLAIN_ELEMENT", True
        super()._loop(depth, fast)
        self._is_in_place = False
        sizes = [
            f"const int64_t first_lane = {start}, width = {stop} - first_lane;",
            f"const int32_t n = (int32_t){self._padded()};",
        ]
        guarded = [f"if ({' && '.join(tests)}) {{", *indented(fast.lines), "}"]
        block.lines += ["int64_t taken = 0;", "{", *indented([*sizes, *guarded]), "}"]
        super()._loop(depth, block)
