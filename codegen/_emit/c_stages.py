"""The C function of each nest of a stage."""

from __future__ import annotations

from collections.abc import Sequence

from .._dtypes import FLOAT32, FLOAT64, DType
from .._ir import algebra, graph
from .._ir.graph import Node
from .._schedule.elementwise import elementwise
from .._schedule.pipeline.model import Role, Stage, Write
from .._schedule.pipeline.nests import (
    LANE,
    WIDTH,
    Limit,
    Loop,
    Nest,
    Row,
    flag_of,
    interval_ends,
    partial,
)
from .._schedule.pipeline.product_nests import ProductNest
from .c_expressions import load
from .c_pointwise import loop_statements
from .c_signature import Signature
from .rendering import indented
from .stage_text import COMBINERS, Names, ScalarNest, StageBlock

_FAILED = "a lane fails"

_FLOATS = (FLOAT32, FLOAT64)  # for which lanes.h has routines
_FLOAT_OF_SIZE = {dtype.size: dtype for dtype in _FLOATS}
_MOST_INLINE_PUTS = 4  # more would slow the compiler, and gain little beside such a stage's work

WIDEST_VECTOR = 64  # in bytes


def _call(function: str, *arguments: object) -> str:
    return f"{function}({', '.join(map(str, arguments))})"


def _rows(dtype: DType) -> str:
    return f"frame->rows[PYOPS_{dtype.name.upper()}]"


def _combiner_of(write: Write) -> str:
    return f"PYOPS_{COMBINERS[write.buffer.combiner]}"


def function(name: str, names: Names, stages: Sequence[Stage], lines: list[str]) -> str:
    start = [
        *(
            f"const pyops_access {names.array(b)} = frame->arrays[{names.arrays[b]}];"
            for b in dict.fromkeys(b for stage in stages for b in names.used_by(stage))
        ),
        "const int64_t *extents = frame->extents;",
        "const pyops_scalar *scalars = frame->scalars;",
    ]
    body = indented([*start, *lines, "return PYOPS_OK;"])
    return "\n".join([f"static int {name}(const pyops_frame *frame) {{", *body, "}"])


class VectorNest(ScalarNest):
    """`explain` names the function that finds what fails, once any lane has."""

    def __init__(self, names: Names, stage: Stage, nest: Nest, explain: str) -> None:
        super().__init__(names, stage, nest)
        self._explain, self._axis = explain, nest.lanes
        assert nest.lanes is not None
        self._index = names.inputs[nest.lanes.name]
        self._is_horizontal = nest.lanes in stage.reduced
        values = [value for each in nest.values for value in each]
        self._computed = list(dict.fromkeys(v for v in values if v.detail not in nest.rows))
        nodes = graph.walk([*self._computed, *filter(None, [nest.fails])])
        sizes = (
            n.dtype.size for n in nodes if n.axes and (n.dtype.name != "bool" or n.op == "input")
        )
        self._narrowest = min([4, *sizes, *(v.dtype.size for v in self._computed)])
        self._chunk = nest.chunk
        self._declared: list[str] = []
        self._pragmas = ""

    def _buffer(self, name: str, dtype: DType) -> str:
        # The routines that fill a row pad it to a whole vector.
        length = max(self._chunk, WIDEST_VECTOR // dtype.size)
        self._declared.append(f"_Alignas(64) {dtype.c_type} {name}[{length}];")
        return name

    def _most_lanes(self) -> str:
        return str(self._chunk)

    def _padded(self) -> str:
        return f"PYOPS_PADDED(width, {self._narrowest})"

    def _hoistable(self) -> list[Node]:
        rows = (*self._nest.rows.values(), *self._nest.targets)
        return [
            *self._loop_tests(),
            *self._nest.scalars.values(),
            *(n for r in rows for n in (r.offset, r.step, r.scale)),
        ]

    def _head(self, loop: Loop, block: StageBlock) -> list[str]:
        if loop.axis is not self._axis:
            return super()._head(loop, block)
        (start, stop), index, chunk = self._range(loop, block), self._index, self._most_lanes()
        width = f"width = {stop} - {index} < {chunk} ? {stop} - {index} : {chunk};"
        padded = f"const int32_t n = (int32_t){self._padded()};"
        return [
            f"for (int64_t {index} = {start}, width; {index} < {stop}; {index} += width) {{",
            *indented([width, padded]),
        ]

    def _access(self, row: Row) -> str:
        return f"&frame->arrays[{self._names.arrays[row.buffer]}]"

    def _where(self, row: Row, block: StageBlock) -> str:
        offset, step, scale = block.compute(row.offset, row.step, row.scale)
        origin = f"pyops_add_i64({self._names.array(row.buffer)}.origin, {offset})"
        picks = row.picks.lstrip("_") if row.picks else "NULL"
        return f"&(pyops_lanes_at){{{origin}, {step}, {scale}, {picks}}}"

    @staticmethod
    def _wrapping(row: Row, block: StageBlock) -> str:
        assert row.wrap is not None
        return f"(pyops_wrapping){{{', '.join(block.compute(*row.wrap))}}}"

    def _fetch(self, name: str, row: Row, block: StageBlock) -> None:
        name, dtype = name.lstrip("_"), row.buffer.dtype
        start = f"{self._buffer(f'{name}_copy', dtype)}, {self._access(row)}"
        offset, step, scale = block.compute(row.offset, row.step, row.scale)
        array, sizes = self._names.array(row.buffer), f"width, n, {dtype.size}"
        if row.picks:
            call = f"{_rows(dtype)}->gather({start}, {self._where(row, block)}, width)"
        elif row.wrap:
            place = (f"&{array}", offset, scale, self._wrapping(row, block))
            call = _call("pyops_wrapped_row", _rows(dtype), start, *place, sizes)
        else:
            call = f"pyops_row({_rows(dtype)}, {start}, &{array}, {offset}, {step}, {sizes})"
        block.lines.append(f"const {dtype.c_type} *{name} = {call};")

    def _interval(self, name: str, limits: list[Limit], block: StageBlock) -> None:
        start, stop = (end.detail.lstrip("_") for end in interval_ends(name))
        block.lines.append(f"int64_t {start} = {self._index}, {stop} = {self._index} + width;")
        for limit in limits:
            block.narrow(limit, start, stop)
        block.lines.append(
            f"if ({start} >= {stop}) {start} = {self._index} + width, {stop} = {self._index};"
        )

    def _hoist(self, block: StageBlock, bound: list[graph.Axis]) -> None:  # type: ignore[override]
        nest = self._nest
        if len(bound) == len(nest.loops) and not self._stage.reduced:
            self._skip_others_rows(block)
        super()._hoist(block, bound)
        if self._axis not in bound:
            return

        def is_due(axes: frozenset[graph.Axis]) -> bool:
            return axes.issubset(bound) and (bound[-1] is self._axis or bound[-1] in axes)

        for name, limits in nest.intervals.items():
            if is_due(
                graph.axes_of(
                    atom for each in limits for atom in (*each.base.atoms, *each.step.atoms)
                )
            ):
                self._interval(name, limits, block)
        for row in nest.moving_rows:
            if row.ahead and is_due(row.axes):
                self._prefetch(row, row.ahead, block)
        for name, row in nest.rows.items():
            if is_due(row.axes):
                self._fetch(name, row, block)

    def _prefetch(self, row: Row, ahead: Node, outer: StageBlock) -> None:
        block, array = StageBlock(self._names, outer), self._names.array(row.buffer)
        block.element_macro, size = "PYOPS_PLAIN_ELEMENT", row.buffer.dtype.size
        call = _call("pyops_prefetch", f"&{array}", *block.compute(ahead), "width", size)
        head = f"if (PYOPS_IS_FAR({array}, width, {size})) {{"
        outer.lines += [head, *indented([*block.lines, f"{call};"]), "}"]

    def _skip_others_rows(self, block: StageBlock) -> None:
        """Of a scatter, each task may write only a part, and a masked row goes nowhere."""
        writes, targets = self._stage.writes, self._nest.targets
        if not writes or any(
            w.assigns or t.picks or t.wrap for w, t in zip(writes, targets, strict=True)
        ):
            return
        tests = (
            _call(
                "pyops_reaches",
                f"&{self._names.array(t.buffer)}",
                *block.compute(t.offset, t.step),
                "width",
            )
            for t in targets
        )
        block.lines.append(f"if (!({' || '.join(tests)})) continue;")

    def _start_partials(self, block: StageBlock) -> None:
        starts = block.compute(*self._identities())
        for k, (write, start) in enumerate(zip(self._stage.writes, starts, strict=True)):
            if self._is_horizontal and (dtype := write.buffer.dtype) in _FLOATS:
                totals = f"pyops_identities_{dtype.suffix}({_combiner_of(write)})"
                block.lines.append(f"pyops_vector_{dtype.suffix} partial{k} = {totals};")
            elif self._is_horizontal:
                block.lines.append(f"{write.buffer.dtype.c_type} partial{k} = {start};")
            else:
                row = self._place(k, self._buffer(f"sums{k}", write.buffer.dtype), block)
                block.lines.append(f"{write.buffer.dtype.c_type} *partial{k} = {row};")

    def _loop(self, depth: int, block: StageBlock) -> None:
        if depth == self._outer and not self._is_horizontal:
            for k, start in enumerate(block.compute(*self._identities())):
                each = f"{self._pragmas}for (int32_t i = 0; i < n; i++)"
                block.lines.append(f"{each} partial{k}[i] = {start};")
        super()._loop(depth, block)

    def _finish_partials(self, block: StageBlock) -> None:
        for k, write in enumerate(self._stage.writes):
            if self._is_horizontal and (dtype := write.buffer.dtype) in _FLOATS:
                total = _call(f"pyops_total_{dtype.suffix}", f"partial{k}", _combiner_of(write))
                self._store(k, total, block)
            elif self._is_horizontal:
                self._store(k, f"partial{k}", block)
            else:
                self._put(k, f"partial{k}", block, f"partial{k} == sums{k}")

    def _place(self, k: int, spare: str, block: StageBlock) -> str:
        """Where a write's lanes are computed: in its buffer if possible, or else in `spare`."""
        write, row = self._stage.writes[k], self._nest.targets[k]
        if not write.assigns or self._is_horizontal or row.picks or row.wrap:
            return spare
        place = (f"&{self._names.array(row.buffer)}", *block.compute(row.offset, row.step))
        sizes = ("width, n", row.buffer.dtype.size, str(row.is_whole).lower())
        return _call("pyops_target", spare, *place, *sizes)

    def _put(self, k: int, values: str, block: StageBlock, *conditions: str) -> None:
        write, row = self._stage.writes[k], self._nest.targets[k]
        routines, ending = _rows(row.buffer.dtype), f"{values}, width, {self._combiner(write)}"
        if row.picks:
            call = f"scatter({self._access(row)}, {self._where(row, block)}, {ending})"
        elif row.wrap:
            place = (self._where(row, block), f"&{self._wrapping(row, block)}")
            call = _call("put_wrapped", self._access(row), *place, ending)
        else:
            offset, step = block.compute(row.offset, row.step)
            start = f"pyops_add_i64({self._names.array(row.buffer)}.origin, {offset})"
            call = _call("put", self._access(row), start, step, ending)
            conditions += self._unless_put_inline(write, row, f"{offset}, {step}, {values}")
        test = f"if ({' && '.join(conditions)}) " if conditions else ""
        block.lines.append(f"{test}{routines}->{call};")

    def _unless_put_inline(self, write: Write, row: Row, arguments: str) -> tuple[str, ...]:
        """Any element of a float's size can be assigned as one."""
        dtype, array = row.buffer.dtype, self._names.array(row.buffer)
        is_float = dtype in _FLOATS
        is_rare = row.dim < 0 or len(self._stage.writes) > _MOST_INLINE_PUTS
        if is_rare or dtype.size not in _FLOAT_OF_SIZE or not (is_float or write.assigns):
            return ()
        assigns = f"{array}.assigns" if write.assigns else "false"
        put = f"pyops_put_{_FLOAT_OF_SIZE[dtype.size].suffix}(&{array}, {arguments}, width"
        if is_float:
            return (f"!{put}, {assigns}, {_combiner_of(write)})",)
        return (f"!({assigns} && {put}, true, PYOPS_ASSIGN))",)

    def _absorb(self, k: int, rows: Sequence[str], block: StageBlock) -> None:
        """Combines a row, or the product of two, into a write's partial result."""
        write = self._stage.writes[k]
        dtype, combiner = write.buffer.dtype, _combiner_of(write)
        if dtype in _FLOATS:
            factors = (rows[1], "width", "true") if rows[1:] else ("NULL", "width", "false")
            call = _call(
                f"pyops_absorbed_{dtype.suffix}", f"partial{k}", rows[0], *factors, combiner
            )
            block.lines.append(f"partial{k} = {call};")
        else:
            block.lines.append(
                f"{_rows(dtype)}->reduce(&partial{k}, {rows[0]}, width, {combiner});"
            )

    def _lane_loop(self, targets: Sequence[tuple[Node, str]], block: StageBlock) -> None:
        nest, inputs = self._nest, {LANE.detail: "(int32_t)i", WIDTH.detail: "(int32_t)width"}
        inputs |= dict(zip(nest.scalars, block.compute(*nest.scalars.values()), strict=True))
        inputs |= {
            name: load(f"{name.lstrip('_')}[i]", row.buffer.dtype)
            for name, row in nest.rows.items()
        }
        for end in (end.detail for name in nest.intervals for end in interval_ends(name)):
            inputs[end] = f"(int32_t)({end.lstrip('_')} - {self._index})"
        for k, write in enumerate(self._stage.writes):
            inputs[partial(k, write).detail] = load(f"partial{k}[i]", write.buffer.dtype)
        inputs = {
            name: f"shared_{name.lstrip('_')}" if name in nest.scalars else text
            for name, text in inputs.items()
        }
        shared = (
            f"const __typeof__({text}) {inputs[name]} = {text};"
            for name, text in zip(nest.scalars, block.compute(*nest.scalars.values()), strict=True)
        )
        outputs = tuple(node for node, _ in targets)
        if nest.fails:
            outputs = (
                graph.make("assertion", LANE.type, (algebra.negate(nest.fails), LANE), _FAILED),
            )
            targets = [(outputs[0], self._buffer("unused", LANE.dtype))]
        signature = Signature(
            (),
            (),
            self._names.inputs | inputs,
            graph.Where(lambda n: n.op != "assertion"),
            (_FAILED,),
        )
        pointers = (
            f"{node.dtype.c_type} *out{k} = {name};" for k, (node, name) in enumerate(targets)
        )
        loops = loop_statements(
            signature, elementwise(outputs, max_loops=1), "int32_t", self._pragmas
        )
        ending = [f"if (faults) return {self._explain}(frame);"] if nest.fails else []
        block.lines += [
            *shared,
            "{",
            *indented([*pointers, "int faults = 0;", *loops, *ending]),
            "}",
        ]

    def _body(self, block: StageBlock) -> None:
        nest = self._nest
        if self._stage.reduced and not self._is_horizontal:
            self._lane_loop([(v, f"partial{k}") for k, (v,) in enumerate(nest.values)], block)
            return
        rows = {
            value: self._buffer(f"values{k}", value.dtype) for k, value in enumerate(self._computed)
        }
        direct = {}
        for k, (value, *_) in enumerate(nest.values):
            if value in rows and value not in direct:
                target = self._place(k, rows[value], block)
                if target != rows[value]:
                    block.lines.append(f"{value.dtype.c_type} *target{k} = {target};")
                    direct[value] = k
        places = {
            value: f"target{direct[value]}" if value in direct else name
            for value, name in rows.items()
        }
        if places or nest.fails:
            self._lane_loop([*places.items()], block)
        for k, values in enumerate(nest.values):
            given = [places.get(value) or value.detail.lstrip("_") for value in values]
            if self._is_horizontal:
                self._absorb(k, given, block)
            elif direct.get(values[0]) == k:
                self._put(k, given[0], block, f"{given[0]} == {rows[values[0]]}")
            else:
                self._put(k, given[0], block)

    def lines(self, leave: str) -> list[str]:
        body = super().lines(leave)
        return [*self._declared, *body]


class CarryingNest(VectorNest):
    """It takes a chunk through all the steps of a loop, whose states stay in the first cache."""

    def _start_partials(self, block: StageBlock) -> None:
        for k, (write, row) in enumerate(zip(self._stage.writes, self._nest.targets, strict=True)):
            self._fetch(f"first{k}", row, block)
            own, zero = (
                self._buffer(f"partial{k}", row.buffer.dtype),
                f"({write.buffer.dtype.c_type}){{0}}",
            )
            each = "for (int32_t i = 0; i < n; i++)"
            block.lines.append(f"{each} {own}[i] = i < (int32_t)width ? first{k}[i] : {zero};")

    def _loop(self, depth: int, block: StageBlock) -> None:
        ScalarNest._loop(self, depth, block)

    def _body(self, block: StageBlock) -> None:
        super()._body(block)
        if (flag := flag_of(self._stage)) is not None:
            block.lines += [
                "int32_t goes_on = 0;",
                f"for (int32_t i = 0; i < n; i++) goes_on |= partial{flag}[i];",
                "if (!goes_on) break;",
            ]

    def _finish_partials(self, block: StageBlock) -> None:
        for k in range(len(self._stage.writes)):
            self._put(k, f"partial{k}", block)


class ProductLoops(ScalarNest):
    def __init__(self, names: Names, stage: Stage, product: ProductNest) -> None:
        super().__init__(names, stage, Nest(None, product.tests, product.loops))
        self._product, self._outer = product, -1

    def _body(self, block: StageBlock) -> None:
        product, stage = self._product, self._stage
        assert stage.product is not None
        (write,) = stage.writes
        assigns = f"{self._names.array(write.buffer)}.assigns" if write.assigns else "false"
        numbers = [self._names.axes[loop.axis] for loop in product.inner]
        for loop in product.inner:
            self._range(Loop(loop.axis), block)
        for loop, k in zip(product.inner, numbers, strict=True):
            for limit in loop.limits:
                inner = StageBlock(self._names, block)
                inner.narrow(limit, f"start{k}", f"stop{k}")
                starts = (f"const int64_t x{n} = start{n};" for n in numbers)
                head = f"if (!{assigns}) {{" if limit.only_adding else "{"
                block.lines += [head, *indented([*starts, *inner.lines]), "}"]
        block.lines += [f"const int64_t x{k} = start{k};" for k in numbers]
        axes = [
            f"{{stop{k} - start{k}, {{{', '.join(block.compute(*product.steps[loop.axis]))}}}}}"
            for loop, k in zip(product.inner, numbers, strict=True)
        ]
        marks = zip(
            (*stage.product.masked, stage.in_order),
            ("FIRST_IS_MASKED", "SECOND_IS_MASKED", "PRODUCT_IN_ORDER"),
            strict=True,
        )
        fixed = (
            bool(stage.steps) and buffer.role is Role.ARGUMENT and load.axes.isdisjoint(stage.times)
            for buffer, load in zip(product.buffers, write.term.args, strict=False)
        )
        flags = [
            *(
                f"PYOPS_{name}_IS_FIXED"
                for has, name in zip(fixed, ("FIRST", "SECOND"), strict=True)
                if has
            ),
            f"({assigns} ? PYOPS_PRODUCT_ASSIGNS : 0)",
            *(f"PYOPS_{name}" for has, name in marks if has),
        ]
        arrays = ", ".join(
            f"&frame->arrays[{self._names.arrays[each]}]" for each in product.buffers
        )
        offsets = ", ".join(block.compute(*product.offsets))
        block.lines += [
            f"pyops_product_axis axes[] = {{{', '.join(axes)}}};",
            f"const pyops_access *arrays[] = {{{arrays}}};",
            f"const int status = {_rows(write.buffer.dtype)}->product(frame->api, arrays, "
            f"(const int64_t[]){{{offsets}}}, axes, {len(axes)}, {' | '.join(flags)}, "
            "frame->packed);",
            "if (status) return status;",
        ]
