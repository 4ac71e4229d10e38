"""Builds the graph of a traced kernel. Each step is a table, and a view substitutes its indices.

The tracer has checked every shape, so only an index that comes from a tensor can be out of range.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from .._dtypes import BY_NAME, FLOAT32, FLOAT64, INT64, DType
from .._front.model import Sum, Traced, TraceStep
from . import algebra, arrays, graph, linear, tables
from .algebra import TRUE, ZERO
from .evaluate import Scope, Value, forced, number
from .faults import faults_in
from .folds import Along, total
from .graph import BATCH, Axis, Node, Type
from .linear import Linear, within
from .lookup import bind
from .programs import Fault, Program, length_of
from .ranges import simplified
from .tables import MODES, Table, Write, fresh_axes

if TYPE_CHECKING:
    from .calls import Elaborator


def _sum(terms: Sum, axes: Sequence[Axis] = ()) -> Node:
    form = Linear((), terms.get("", 0))
    for name, factor in terms.items():
        if name:
            atom = axes[int(name)].index if name.isdigit() else linear.size(name)
            form += linear.linear(atom) * factor
    return form.node


def _is_half(dtype: DType) -> bool:
    return dtype.compute is not dtype


def _keeps_its_rows(table: Table, places: Sequence[Node]) -> bool:
    """A value such as a softmax binds an axis that it also has, so it is read along all of that."""
    binders = graph.walk([table.body], graph.Where(lambda node: node.op == "array"))
    kept = {
        axis for node in binders if node.bound and node.detail.keeps_axes for axis in node.bound
    }
    for axis, place in zip(table.axes, places, strict=True):
        own = graph.axis_of(place)
        is_whole = own and own.extent is axis.extent and sum(own in p.axes for p in places) == 1
        if axis in kept and not is_whole:
            return False
    return True


class _Builder:
    def __init__(self, elaborator: Elaborator, scope: Scope, row: Along | None = None) -> None:
        self._elaborator, self._scope, self._row = elaborator, scope, row
        self.tables: list[Table] = []
        self._unrounded: list[Node] = []
        self.tensors: list[Node] = []
        self.faults: dict[Fault, None] = {}
        self.shapes: list[Sequence[Node]] = []  # of the tensors and the results

    def _number(self, given: dict[str, Any]) -> Value:
        match given:
            case {"literal": str() | None as static}:
                return static
            case {"literal": literal}:
                return algebra.constant(literal)
            case {"real": real, "imag": imag}:
                parts = (number(self._number(real)), number(self._number(imag)))
                return algebra.apply("complex", parts, FLOAT64)
        return forced(self._scope[given["parameter"]])

    def _read(self, index: int, places: Sequence[Node]) -> Node:
        table = self.tables[index]
        if all(place is axis.index for place, axis in zip(places, table.axes, strict=True)):
            return table.body
        is_inlined = table.is_inlined(places, self._elaborator.lower, self.shapes)
        if is_inlined and _keeps_its_rows(table, places):
            return simplified([table.at(places)])[0]
        return table.stored_at(places)

    def _operands(self, step: TraceStep, axes: Sequence[Axis], first: int = 0) -> list[Node]:
        return [
            self._read(index, [_sum(place, axes) for place in places])
            for index, places in step.reads[first:]
        ]

    def _input(self, step: TraceStep, axes: Sequence[Axis]) -> Node:
        name, has_gradient = step.detail
        node = number(forced(self._scope[name]))
        if self.shapes:
            sizes = (arrays.ITEMS, *(axis.extent for axis in axes))
            self.tensors.append(arrays.tensor(name, node.type, sizes))
            node = arrays.load(self.tensors[-1], arrays.places_of((BATCH, *axes)))
        return node if has_gradient else graph.make("detach", node.type, (node,))

    def _call(self, step: TraceStep, axes: Sequence[Axis]) -> Node:
        key, arguments, output = step.detail
        builtin, operands = self._elaborator.pack.builtin, self._operands(step, axes)
        assert builtin is not None
        operator = next(each for each in builtin.operators if each.key == key)
        keywords = {
            name: operands[given] if isinstance(given, int) else self._number(given)
            for name, given in arguments.items()
        }
        # Size 1 gives no axis, and a row needs one.
        along = tuple(axes[k] for k in step.reduced) or (graph.new_axis(algebra.index(1), axes),)
        row: dict[str, Value] = {"dim": self._row or Along(along), "keepdim": TRUE}
        given = bind(operator, [], keywords, row if operator.has_rows else {})
        result: Node = self._elaborator.call(operator, given)[output]
        if self.shapes and not step.reduced and operator.has_rows and along[0] in result.axes:
            result = Table("", along, result).stored_at([algebra.index(0)])
        lower = self._elaborator.lower
        self.faults |= dict.fromkeys(faults_in(lower([result]), lower(operands)))
        return result

    def _checked(self, step: TraceStep, axes: Sequence[Axis]) -> Node:
        value, holds = self._operands(step, axes)
        self.faults[Fault(algebra.negate(holds), "RUNTIME_ERROR", step.detail)] = None
        return graph.make("assertion", value.type, (holds, value), step.detail)

    def _pieces(self, step: TraceStep, axes: Sequence[Axis]) -> Node:
        """The first operand whose windows hold the place, or else the last."""
        *firsts, chosen = self._operands(step, axes)
        for value, windows in reversed([*zip(firsts, step.detail, strict=True)]):
            inside = []
            for loop, start, length in windows:
                place = algebra.apply("sub", (axes[loop].index, _sum(start)), INT64)
                is_early = algebra.apply("lt", (linear.canonical(place), _sum(length)), INT64)
                inside.append(is_early if step.form == "join" else within(place, _sum(length)))
            chosen = algebra.select(simplified([algebra.all_of(inside)])[0], value, chosen)
        return chosen

    def _wrapped(self, step: TraceStep, axes: Sequence[Axis]) -> Node:
        ((index, places),), mode = step.reads, algebra.index(MODES.index(step.detail))
        wrapped = [
            algebra.apply("_wrap", (_sum(place, axes), size, mode), INT64)
            for place, size in zip(places, self.tables[index].sizes, strict=True)
        ]
        return self._read(index, simplified(wrapped))

    def _subscript(self, index: Node, size: Node, wraps: bool) -> Node:
        place = algebra.cast(index, Type(INT64))
        if wraps:
            from_end = algebra.apply("add", (place, size), INT64)
            place = algebra.select(algebra.apply("lt", (place, ZERO), INT64), from_end, place)
        message = "index {} is out of range for a size of {}"
        for name, edge in (("lt", ZERO), ("ge", size)):
            outside = algebra.apply(name, (place, edge), INT64)
            self.faults[Fault(outside, "INDEX_ERROR", message, (place, size))] = None
        return place

    def _gathered(self, step: TraceStep, axes: Sequence[Axis]) -> Node:
        (table, places), indices = step.reads[0], iter(self._operands(step, axes, first=1))
        subscripts = [
            self._subscript(next(indices), size, step.detail) if at is None else _sum(at, axes)
            for at, size in zip(places, self.tables[table].sizes, strict=True)
        ]
        return self._read(table, subscripts)

    def _scattered(self, step: TraceStep, axes: Sequence[Axis]) -> Node:
        base, index, source = self._operands(step, axes)
        own = tuple(axis for k, axis in enumerate(axes) if k not in step.reduced)
        target = axes[step.detail]
        place = self._subscript(index, target.extent, wraps=False)
        places = tuple(place if axis is target else axis.index for axis in own)
        loops = tuple(axis for axis in axes if axis is not target)
        table = Table.filled("", [axis.extent for axis in own], base, ())
        write = Write("add", TRUE, source, places, loops, len(loops))
        table = tables.written(replace(table, axes=own), [write], ())
        return table.at([axis.index for axis in own])

    def _value(self, step: TraceStep, axes: Sequence[Axis]) -> Node:
        by_form: dict[str, Callable[[TraceStep, Sequence[Axis]], Node]] = {
            "input": self._input,
            "call": self._call,
            "check": self._checked,
            "join": self._pieces,
            "paste": self._pieces,
            "wrap": self._wrapped,
            "gather": self._gathered,
            "scatter": self._scattered,
        }
        if step.form in by_form:
            return by_form[step.form](step, axes)
        operands = self._operands(step, axes)
        match step.form:
            case "fill":
                return number(self._number(step.detail))
            case "index":
                return axes[0].index
            case "product":
                term = algebra.apply("mul", tuple(operands), FLOAT64)
                return total(term, [axes[k] for k in step.reduced])
            case "real" | "imag":
                return algebra.apply(step.form, tuple(operands), FLOAT64)
            case "detach" if not operands[0].uniform:
                return graph.make("detach", operands[0].type, tuple(operands))
        return operands[0]

    def add(self, step: TraceStep) -> None:
        axes, dtype = fresh_axes(map(_sum, step.loops), ()), BY_NAME[step.dtype]
        value = self._value(step, axes)
        self._unrounded.append(value)
        # A half that was only moved is rounded already.
        is_exact = _is_half(dtype) and step.form not in (
            "call",
            "cast",
            "fill",
            "product",
            "scatter",
        )
        body = algebra.converted(value, FLOAT32 if is_exact else dtype)
        self.tables.append(Table("", tuple(axes[k] for k in step.kept), body))

    def output(self, index: int, dtype: str) -> Node:
        """Storing a float32 as a half rounds it anyway."""
        is_rounded_later = _is_half(BY_NAME[dtype]) and self._unrounded[index].dtype is FLOAT32
        is_rounded_later &= self._elaborator.common.real is FLOAT32
        return self._unrounded[index] if is_rounded_later else self.tables[index].body


def traced_values(
    elaborator: Elaborator, body: Traced, scope: Scope, row: Along | None
) -> tuple[Node, ...]:
    """Of a kernel whose tensors broadcast."""
    builder = _Builder(elaborator, scope, row)
    for step in body.steps:
        builder.add(step)
    return tuple(builder.output(k, body.steps[k].dtype) for k in body.outputs)


def traced_program(elaborator: Elaborator, body: Traced, scope: Scope) -> Program:
    builder, sizes = _Builder(elaborator, scope), []
    ends = [step for k, step in enumerate(body.steps) if step.form == "input" or k in body.outputs]
    builder.shapes = [(arrays.ITEMS, *(_sum(step.loops[k]) for k in step.kept)) for step in ends]
    for name, (source, dim, factor, offset) in body.sizes.items():
        given = number(forced(scope[source])) if dim is None else length_of(source, dim)
        multiple = algebra.apply("sub", (given, algebra.index(offset)), INT64)
        size = algebra.apply("floor_divide", (multiple, algebra.index(factor)), INT64)
        sizes.append((linear.size(name), linear.canonical(size if factor != 1 else multiple)))
    for step in body.steps:
        builder.add(step)
    outputs = tuple(
        arrays.tabulated(builder.output(k, body.steps[k].dtype), (BATCH, *builder.tables[k].axes))
        for k in body.outputs
    )
    return Program(tuple(builder.tensors), outputs, tuple(sizes), tuple(builder.faults))
