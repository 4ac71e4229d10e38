"""Each operator's implementation: its checks, the call, and the autograd record."""

from __future__ import annotations

import ast
from collections.abc import Callable
from typing import get_args

from .._dtypes import ALL
from .._front.model import (
    Composite,
    Indexed,
    Native,
    Operator,
    Pack,
    Pointwise,
    Shapes,
    View,
)
from .._ir.cases import Branch, Test
from .._plan.gradients import result_name
from .._plan.plans import Case, Plan
from .c_rules import own_typed_parameters, rule_symbol, rules_of, typed_parameters
from .python_nodes import node_class, recorded
from .python_text import as_tuple, kernel_arguments, literal, qualified, statements, variables
from .rendering import indented


def has_named_results(operator: Operator) -> bool:
    returns = operator.schema.returns
    return len(returns) > 1 and all(result.name for result in returns)


def _function(name: str, parameters: str, body: list[str]) -> str:
    return "\n".join([f"def {name}({parameters}):", *indented(body)])


def _checks(pack: Pack, operator: Operator) -> list[str]:
    lines = []
    if typed := typed_parameters(operator):
        values = (f"*{p.variable}" if p in operator.tensor_lists else p.variable for p in typed)
        allowed = tuple(dtype.name for dtype in ALL if dtype in operator.dtypes)
        lines.append(f"_require_dtypes({operator.name!r}, {allowed}, {', '.join(values)})")
    for p in own_typed_parameters(operator):
        allowed = tuple(dtype.name for dtype in ALL if dtype in (p.own_dtypes or ()))
        lines.append(f"_require_own_dtype({operator.name!r}, {p.name!r}, {allowed}, {p.variable})")
    for check in operator.checks:
        fields = ", ".join(
            f"{p.name!r}: {p.variable}" for p in operator.parameters if p.name in check.fields
        )
        message = f"{operator.name}(): {check.message}"
        lines += [
            f"if not ({ast.unparse(qualified(pack, check.require).result)}):",
            f"    raise {check.error}({message!r}.format_map({{{fields}}}))",
        ]
    return lines


def _loading_blas(operator: Operator) -> list[str]:
    """That imports SciPy, which is slow, and whose threads spin for a while."""
    assert isinstance(operator.body, Native)
    if operator.body.blas == "complex":
        return [f"if _any_complex({variables(operator)}):", "    _load_blas()"]
    return ["_load_blas()"] if operator.body.blas == "all" else []


def _needs_last_row(operator: Operator, case: Case) -> bool:
    return operator.has_rows and bool(case.kernel and case.kernel.is_pipeline)


class _Steps:
    """Writes the steps of csrc/python/operators.c, each as an expression. The Python functions
    that they call gather in `functions`."""

    def __init__(self, pack: Pack, plan: Plan) -> None:
        self._pack, self._plan, self._operator = pack, plan, plan.operator
        self._variables, self._rules = variables(plan.operator), rules_of(plan.operator)
        self.functions: dict[str, str] = {}

    def _define(self, name: str, body: list[str], takes_more: bool = False) -> str:
        parameters = ", ".join(filter(None, [self._variables, "*_more" if takes_more else ""]))
        self.functions[name] = _function(name, parameters, body)
        return name

    def check(self, takes_outputs: bool) -> str | None:
        lines = _checks(self._pack, self._operator)
        if not lines:
            return None
        return self._compiled(
            "check", self._define(f"_check_{self._operator.key}", lines, takes_outputs)
        )

    def _rule(self, kind: str) -> str | None:
        return f"_rule({rule_symbol(self._operator, kind)!r})" if kind in self._rules else None

    def _compiled(self, kind: str, function: str) -> str:
        return f"_compiled({rule}, {function})" if (rule := self._rule(kind)) else function

    def _by_case(self, tree: Branch[Case] | Case, leaf: Callable[[Case], str]) -> str:
        if not isinstance(tree, Branch):
            return leaf(tree)
        name, test, value = tree.question
        position = [p.name for p in self._operator.parameters].index(name)
        yes, no = (f"{self._by_case(branch, leaf)},".split("\n") for branch in (tree.yes, tree.no))
        question = f"{position}, {get_args(Test).index(test)}, {value!r},  # {name}: {test}"
        return "\n".join(["_choice(", *indented([question, *yes, *no]), ")"])

    def _kernel(self, symbol: str) -> str:
        """It takes the arguments, and then the keys of its random numbers and outputs to fill."""
        arguments = kernel_arguments(self._operator)
        if arguments == self._variables:
            return f"_kernel_{symbol}"
        call = f"return _kernel_{symbol}({arguments}, *_more)"
        takes_more = self._operator.draws or isinstance(self._operator.body, Pointwise)
        return self._define(
            f"_call_{symbol}", [call if takes_more else call.replace(", *_more", "")], takes_more
        )

    def _native(self, case: Case, body: Native) -> str:
        operator = self._operator
        call, before = (
            f"_kernel_{case.symbol}({kernel_arguments(operator)}",
            _loading_blas(operator),
        )
        if body.shape:
            star = "*" if len(operator.schema.returns) > 1 else ""
            lines = [f"return {ast.unparse(qualified(self._pack, body.shape).result)}"]
            rule = self._compiled("shape", self._define(f"_shape_{operator.key}", lines))
            call += f", {star}{self._named(f'_sizes_{operator.key}', rule)}({self._variables})"
        elif not before:
            return self._kernel(case.symbol)
        return self._define(f"_call_{case.symbol}", [*before, f"return {call})"])

    def _mutating(self, case: Case) -> str:
        operator = self._operator
        targets = [parameter.variable for parameter in operator.mutated]
        results = as_tuple(targets) if len(targets) > 1 else targets[0]
        keys = ["*_more"] if operator.draws else []
        lines = [
            f"_refuse_recording({operator.name!r}, {as_tuple(targets)}, {self._variables})",
            f"_kernel_{case.symbol}({', '.join([kernel_arguments(operator), *keys, *targets])})",
            f"return {results if operator.schema.returns else None}",
        ]
        return self._define(f"_call_{case.symbol}", lines, operator.draws)

    def _result(self, case: Case) -> str:
        operator, body, key = self._operator, self._operator.body, self._operator.key
        if isinstance(body, Composite):
            step = f"_partial(_on_copy, _body_{key})" if operator.updates else f"_body_{key}"
            return f"_untracked({step})" if operator.derivative else step
        if isinstance(body, View):
            return f"_view_by({self._rule('view')}, _body_{key}, {case.gradient is not None})"
        if operator.mutated:
            return self._mutating(case)
        if not isinstance(body, Native):
            return self._kernel(case.symbol)
        if operator.updates:
            return f"_partial(_on_untracked_copy, {self.updating()})"
        return self._native(case, body)

    def _drawing(self, case: Case, stage: str, step: str) -> str:
        """Gives `step` the keys of its random numbers."""
        operator = self._operator
        if not operator.draws:
            return step
        keys = "(None, None, 0, 0)"
        if case.draws:
            generators = (p.variable for p in operator.parameters if p.kinds == ("Generator",))
            ranks = [int(operator.has_rows and not p.per_row) for p in operator.tensors]
            if isinstance(operator.body, Indexed):
                ranks = [len(operator.body.shapes.inputs[p.name]) for p in operator.tensors]
            tensors = ", ".join(p.variable for p in operator.tensors)
            keys = f"_keyed({next(generators, None)}, {tuple(ranks)}, {tensors})"
        call = f"{self._named(f'_keyed_{stage}_{case.symbol}', step)}({self._variables}, *{keys}"
        return self._define(f"_draw_{stage}_{case.symbol}", [f"return {call}, *_more)"], True)

    def _named(self, name: str, step: str) -> str:
        """For a step that a function calls, so that it is put together only once."""
        if step.isidentifier():
            return step
        self.functions[name] = f"{name} = {step}"
        return name

    def _along_last(self, case: Case, step: str) -> str:
        operator = self._operator
        roles = "".join(
            "-" if not p.is_tensor else "s" if p.per_row else "r" if p.promotes else "o"
            for p in operator.parameters
        )
        dim = "dim" if operator.parameter("dim") else "-1"
        keepdim = "keepdim" if operator.parameter("keepdim") else "False"
        given = f"{self._named(f'_rows_{case.symbol}', step)}, {dim}, {keepdim}, {roles!r}"
        return self._define(
            f"_along_{case.symbol}", [f"return _along_last({given}, {self._variables})"]
        )

    def _case(self, case: Case) -> str:
        """A derived gradient is the kernel's, whatever is done to its arguments and results."""
        operator, step = self._operator, self._result(case)
        derived = case.gradient and case.gradient.derived
        if derived:
            saving = self._kernel(derived.saving.symbol) if derived.saving else ""
            step = recorded(operator, case, step, saving)
        step = self._drawing(case, "run", step)
        if _needs_last_row(operator, case):
            step = self._along_last(case, step)
            step = f"_untracked({step})" if case.gradient and not derived else step
        return step if derived else recorded(operator, case, step)

    def body(self) -> str:
        operator, step = self._operator, self._by_case(self._plan.tree, self._case)
        dim = "dim" if operator.parameter("dim") else "-1"
        others = ", ".join(p.variable for p in operator.tensors if not p.per_row)
        lines = [
            f"{p.variable} = _one_per_row({p.name!r}, {p.variable}, {dim}, {others})"
            for p in operator.tensors
            if p.per_row
        ]
        if not lines:
            return step
        call = f"return {self._named(f'_cases_{operator.key}', step)}({self._variables})"
        return self._define(f"_per_row_{operator.key}", [*lines, call])

    def writing(self) -> str:
        return self._by_case(
            self._plan.tree, lambda case: self._drawing(case, "write", self._kernel(case.symbol))
        )

    def updating(self) -> str:
        """Changes the first argument itself."""
        operator = self._operator
        if not isinstance(operator.body, Native):
            return f"_body_{operator.key}"
        # A tensor in the place of the output's shape is the output.
        arguments = f"{kernel_arguments(operator)}, {operator.parameters[0].variable}"
        lines = [*_loading_blas(operator), f"_kernel_{self._plan.cases[0].symbol}({arguments})"]
        return self._define(f"_update_{operator.key}", lines)


def _python_body(pack: Pack, operator: Operator, body: Composite, name: str) -> str:
    if body.reference:
        return f"{name} = _imported_on_use({body.reference!r}, _globals)"
    return _function(name, variables(operator), statements(qualified(pack, body.body).statements))


def _device_kernels(pack: Pack, plan: Plan) -> list[str]:
    operator, parts = plan.operator, []
    for device, kernel in operator.dispatch:
        name = f"_on_{device}_{operator.key}"
        if isinstance(kernel, Composite):
            parts.append(_python_body(pack, operator, kernel, name))
        else:
            names = [p.variable for p in operator.parameters]
            names += [each + "_" * (each in names) for each in operator.result_names]
            count = kernel.threads and ast.unparse(qualified(pack, kernel.threads).result)
            threads = count and f"lambda {', '.join(names)}: {count}"
            parts.append(f"{name} = _DeviceSource({kernel.text!r}, {tuple(names)}, {threads})")
        uses = (f"_with_kernel(_kernel_{case.symbol}, {device!r}, {name})" for case in plan.cases)
        parts.append("\n".join(uses))
    return parts


def _author_code(pack: Pack, operator: Operator) -> list[str]:
    body, name = operator.body, f"_body_{operator.key}"
    if isinstance(body, Composite):
        return [_python_body(pack, operator, body, name)]
    if not isinstance(body, View):
        return []
    base = operator.parameters[0].variable
    lines = [
        f"sizes, strides, offset = [*{base}._sizes], [*{base}._strides], {base}._offset",
        f"_base, new_dtype = {base}, {base}.dtype",
        *statements(qualified(pack, body.body).statements),
        f"return _view({operator.name!r}, _base, sizes, strides, offset, new_dtype)",
    ]
    return [_function(name, variables(operator), lines)]


def _vmap_rule(pack: Pack, plan: Plan) -> list[str]:
    operator, name = plan.operator, f"_vmap_{plan.operator.key}"
    if not isinstance(operator.body, Native) or not operator.body.vmap:
        return []
    body = statements(qualified(pack, operator.body.vmap).statements)
    uses = (f"_with_rule(_kernel_{case.symbol}, {name})" for case in plan.cases)
    return [_function(name, variables(operator), body), "\n".join(uses)]


def _shape_rule(shapes: Shapes) -> tuple[object, ...]:
    """As `Overload.shapes` describes it."""
    return (
        {name: len(sizes) for name, sizes in shapes.inputs.items()},
        tuple((n.name, n.tensor.name, n.axis, ast.unparse(n.solution)) for n in shapes.names),
        tuple(tuple(map(ast.unparse, sizes)) for sizes in shapes.outputs),
    )


def _overload(plan: Plan, steps: dict[str, str | None]) -> str:
    operator = plan.operator
    parameters = (
        f"_Parameter({p.name!r}, {p.kinds}, {p.optional}, {p.keyword_only}, {literal(p.default)})"
        for p in operator.parameters
    )
    fields = [
        f"name={operator.name!r}",
        f"schema={str(operator.schema)!r}",
        f"doc={operator.doc!r}",
        f"kind={type(operator.body).__name__.lower()!r}",
        f"is_view={operator.returns_view}",
        f"parameters={as_tuple(parameters)}",
        f"receiver={operator.parameters.index(operator.receiver) if operator.receiver else None}",
        f"outputs={len(operator.schema.returns)}",
        *(f"{name}={step}" for name, step in steps.items() if step),
        *([f"pack=_tuple_{operator.key}._make"] if has_named_results(operator) else []),
    ]
    results = {*operator.result_names, *map(result_name, range(len(operator.schema.returns)))}
    reads = (read for case in plan.cases if case.gradient for read in case.gradient.reads)
    traits = {
        "mutated": tuple(map(operator.parameters.index, operator.mutated)),
        "has_inplace_flag": bool(operator.inplace_flag),
        "exact_out": not operator.casts_out,
        "draws": operator.draws,
        "moves_rows": any(_needs_last_row(operator, case) for case in plan.cases),
        "has_entry": operator.derivative is not None,
        "saves_results": any(results & read for read in reads),
        "per_row": tuple(i for i, p in enumerate(operator.parameters) if p.per_row),
        "promoting": any(case.kernel for case in plan.cases)
        and tuple(i for i, p in enumerate(operator.parameters) if p.promotes),
        "core": isinstance(operator.body, Native)
        and operator.body.core
        and operator.body.core.dims,
        "shapes": isinstance(operator.body, Indexed) and _shape_rule(operator.body.shapes),
        "label": operator.schema.overload,
        "returns_others": any(
            m.unmarked != "Tensor" for r in operator.schema.returns for m in r.type.members
        ),
    }
    fields += [f"{name}={value!r}" for name, value in traits.items() if value]
    lines = indented(line for field in fields for line in f"{field},".split("\n"))
    name = f"_overload_{operator.key}"
    return "\n".join([f"{name} = _Overload(", *lines, ")", f"_run_{operator.key} = {name}.run"])


def implementation_source(pack: Pack, plan: Plan) -> list[str]:
    """The top-level definitions of one operator."""
    operator, key = plan.operator, plan.operator.key
    forward = {case.symbol for case in plan.cases}
    symbols = (k.symbol for k in plan.kernels if k.symbol in forward or k.shares)
    lookups = [f"_kernel_{symbol} = _kernel({symbol!r})" for symbol in symbols]
    if has_named_results(operator):
        lookups.append(f"_tuple_{key} = _result_tuple({operator.name!r}, {operator.result_names})")
    parts = ["\n".join(lookups)] if lookups else []
    parts += [node_class(pack, operator, case).rstrip() for case in plan.cases if case.gradient]
    parts += _author_code(pack, operator) + _vmap_rule(pack, plan) + _device_kernels(pack, plan)

    steps, nodes = _Steps(pack, plan), [f"_node_{c.symbol}" for c in plan.cases if c.gradient]
    writes = isinstance(operator.body, Pointwise) and bool(
        operator.variants & {"inplace", "out"} or operator.inplace_flag
    )
    fields = {
        "check": steps.check(takes_outputs=writes),
        "body": steps.body(),
        "writing": steps.writing() if writes else None,
        "updating": steps.updating() if operator.updates else None,
        "nodes": as_tuple(nodes) if nodes else None,
    }
    return [*parts, *steps.functions.values(), _overload(plan, fields)]
