"""The program of a pipeline in one dtype, and those of its gradients."""

from __future__ import annotations

import ast
from collections.abc import Sequence
from dataclasses import replace
from functools import reduce

from .._dtypes import FLOAT64, INT64
from .._front.code import Code
from .._front.model import Indexed, NamedSize, Operator, Parameter, Traced
from .._ir import algebra, arrays, draws, graph, linear
from .._ir.calls import Elaborator
from .._ir.cases import Question, ask
from .._ir.diagonals import with_diagonals
from .._ir.evaluate import Lazy, Scope, Value, forced, number
from .._ir.faults import faults_in
from .._ir.folds import Along
from .._ir.graph import BATCH, Node, Type
from .._ir.indexed import IndexedEvaluator
from .._ir.loop_adjoints import differentiate_loops
from .._ir.programs import Program, length_of, mode_of
from .._ir.reductions import settle
from .._ir.subscripts import mode_size
from .._ir.tables import Table, fresh_axes
from .._ir.traces import traced_program
from . import arguments


def seed_name(order: int, output: int) -> str:
    """Of the gradient that the program of this order is given for an output of the one before."""
    return f"_grad{order}_{output}"


def used_name(order: int) -> str:
    """It has a bit for each of those gradients that is given."""
    return f"_used{order}"


def _table(name: str, source: Node, batch: Node) -> Value:
    axes = fresh_axes(arrays.sizes_of(source)[1:], ())
    entry = arrays.load(source, (batch, *(axis.index for axis in axes)))
    return Table(name, axes, entry, is_argument=True) if axes else entry


def _if_given(elaborator: Elaborator, parameter: Parameter, value: Value) -> Lazy:
    question = Question(parameter.name, "none")
    return Lazy(lambda: None if parameter.optional and ask(elaborator.answers, question) else value)


class _Builder:
    def __init__(self, elaborator: Elaborator, operator: Operator) -> None:
        assert isinstance(operator.body, Indexed)
        self._elaborator, self._operator, self._body = elaborator, operator, operator.body
        self._names = elaborator.functions(operator, defining=True)
        self._scope: Scope = arguments.scope(operator, elaborator.common, elaborator)
        self._tensors: list[Node] = []
        self._sizes: list[tuple[Node, Node]] = []
        self._shapes = IndexedEvaluator(self._body.shapes.code, self._scope, self._names, ())

    def _add_list(self, parameter: Parameter) -> None:
        dtype = INT64 if parameter.kinds[0].startswith("int") else FLOAT64
        length = linear.size(f"len({parameter.name})")
        self._sizes.append((length, length_of(parameter.name, 0)))
        sizes = (algebra.index(1), linear.canonical(length))
        self._tensors.append(arrays.tensor(parameter.name, Type(dtype, weak=True), sizes))
        table = _table(parameter.variable, self._tensors[-1], algebra.index(0))
        self._scope[parameter.name] = _if_given(self._elaborator, parameter, table)

    def _add_size(self, size: NamedSize) -> None:
        self._scope[NamedSize.LENGTH] = length_of(size.tensor.name, size.axis)
        self._sizes.append((linear.size(size.name), self._shapes.size(size.solution)))
        del self._scope[NamedSize.LENGTH]
        self._scope[size.name] = linear.size(size.name)

    def _dimensions(self, sizes: Sequence[ast.expr]) -> tuple[Node, ...]:
        return (arrays.ITEMS, *map(self._shapes.size, sizes))

    def _add_tensor(self, parameter: Parameter) -> None:
        dtype = arguments.operand(parameter, self._elaborator.common, self._elaborator).dtype
        sizes = self._dimensions(self._body.shapes.inputs[parameter.name])
        self._tensors.append(arrays.tensor(parameter.name, Type(dtype), sizes))
        table = _table(parameter.variable, self._tensors[-1], BATCH.index)
        self._scope[parameter.name] = _if_given(self._elaborator, parameter, table)

    def _output(self, code: Code, name: str, sizes: Sequence[Node], scope: Scope) -> Node:
        value = forced(scope[name])
        table = value if isinstance(value, Table) else Table(name, (), number(value))
        if table.sizes != tuple(sizes[1:]):
            message = (
                f"`{name}` ends with another shape than `shapes` gives it; assign to its entries"
            )
            raise code.error(code.statements[-1], message)
        body = settle(table.body, Type(self._elaborator.common), self._elaborator.default_float)
        return arrays.tabulated(body, (BATCH, *table.axes))

    def program(self) -> Program:
        operator, shapes = self._operator, self._body.shapes
        for parameter in (p for p in operator.parameters if p.is_list):
            self._add_list(parameter)
        for parameter in (p for p in operator.parameters if p.kinds == ("str",)):
            self._sizes.append((mode_size(parameter.name), mode_of(parameter.name)))
        for size in shapes.names:
            self._add_size(size)
        for parameter in operator.tensors:
            self._add_tensor(parameter)
        results = dict(
            zip(operator.result_names, map(self._dimensions, shapes.outputs), strict=True)
        )
        scope, code = dict(self._scope), self._body.formula.for_dtype(self._elaborator.common)
        for name, sizes in results.items():
            if not any(getattr(node, "id", None) == name for node in code.nodes):
                raise code.error(code.statements[-1], f"the formula never assigns to `{name}`")
            scope[name] = (
                Table.filled(name, sizes[1:], algebra.ZERO, ()) if sizes[1:] else algebra.ZERO
            )
        models = [*map(arrays.sizes_of, self._tensors), *results.values()]
        evaluator = IndexedEvaluator(code, scope, self._names, models)
        evaluator.run()
        outputs = tuple(self._output(code, *result, scope) for result in results.items())
        faults = (*(f._replace(is_of_shapes=True) for f in self._shapes.faults), *evaluator.faults)
        return Program(tuple(self._tensors), outputs, tuple(self._sizes), faults)


def _without_subscripts(elaborator: Elaborator, operator: Operator) -> Program:
    """That of a pointwise formula, or of a row-wise one whose row is its last dimension."""
    scope, count = arguments.scope(operator, elaborator.common, elaborator), linear.size("count")
    row = (graph.new_axis(linear.canonical(count), ()),) if operator.has_rows else ()
    tensors, lengths = [], [algebra.index(0)]
    for parameter in operator.tensors:
        axes = (BATCH,) if parameter.per_row else (BATCH, *row)
        dtype = arguments.operand(parameter, elaborator.common, elaborator).dtype
        tensors.append(arrays.tensor(parameter.name, Type(dtype), arrays.sizes_for(axes)))
        entry = arrays.load(tensors[-1], arrays.places_of(axes))
        scope[parameter.name] = _if_given(elaborator, parameter, entry)
        lengths += [length_of(parameter.name, 0)] * (len(axes) - 1)
    along = Along(row) if row else None
    scope |= {"dim": along} if row and "dim" in scope else {}
    values = elaborator.body(operator, scope, Type(elaborator.common), along)
    outputs = (arrays.tabulated(v, (BATCH, *v.axes.intersection(row))) for v in values)
    longest = reduce(lambda a, b: algebra.apply("maximum", (a, b), INT64), lengths)
    faults = tuple(faults_in(elaborator.lower(values)))
    return Program(tuple(tensors), tuple(outputs), ((count, longest),) if row else (), faults)


def forward_program(elaborator: Elaborator, operator: Operator) -> Program:
    if operator.body.has_implicit_axes:
        program = _without_subscripts(elaborator, operator)
    elif isinstance(operator.body, Traced):
        scope = arguments.scope(operator, elaborator.common, elaborator)
        program = traced_program(elaborator, operator.body, scope)
    else:
        program = _Builder(elaborator, operator).program()
    tensors = (*program.tensors, *((draws.ITEMS, draws.FIRSTS) if operator.draws else ()))
    program = replace(program, tensors=tensors, models=(None,) * len(program.outputs))
    return with_diagonals(program.with_loops(elaborator.loops))


def gradient_program(
    elaborator: Elaborator, program: Program, inputs: Sequence[str], order: int
) -> Program:
    """Its outputs are the gradients of the named tensors. `order` is 1 for the first derivative."""
    used = graph.scalar(used_name(order), INT64)
    seeds, guards = [], []
    for k, output in enumerate(program.outputs):
        seeds.append(arrays.tensor(seed_name(order, k), output.type, arrays.sizes_of(output)))
        bit = algebra.apply("bitwise_and", (used, algebra.constant(1 << k)), INT64)
        guards.append(algebra.truth(bit) if len(program.outputs) > 1 else algebra.TRUE)
    by_name = {tensor.detail: tensor for tensor in program.tensors}
    models = tuple(by_name[name] for name in inputs)
    gradients, adjoints = differentiate_loops(
        elaborator, program, seeds, models, guards, suffix=f"_grad{order}"
    )
    given = ((*program.tensors, *seeds), gradients, program.sizes, (), models)
    recurrences = (*program.recurrences, *adjoints)
    gradient = Program(*given, recurrences=recurrences, counts=program.counts)
    return gradient.with_loops(elaborator.loops)
