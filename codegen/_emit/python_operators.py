"""Each operator's implementation: its checks, the call, and the autograd record."""

from __future__ import annotations

import ast
from collections.abc import Callable, Sequence
from functools import partial

from .._dtypes import ALL
from .._front.model import (
    Composite,
    Indexed,
    Native,
    Operator,
    Pack,
    Parameter,
    Pointwise,
    Shapes,
    View,
)
from .._ir.cases import Branch
from .._plan.gradients import result_name
from .._plan.plans import Case, Plan
from .python_nodes import node_class, record_statements
from .python_text import as_tuple, kernel_call, literal, qualified, statements, variables
from .rendering import indented

_TESTS = {
    "none": "{0} is None",
    "true": "{0}",
    "equals": "{0} == {1}",
    "number": "not _isinstance({0}, _Tensor)",
}


def has_named_results(operator: Operator) -> bool:
    returns = operator.schema.returns
    return len(returns) > 1 and all(result.name for result in returns)


def _function(name: str, parameters: str, body: list[str]) -> str:
    return "\n".join([f"def {name}({parameters}):", *indented(body)])


def _checks(pack: Pack, operator: Operator) -> list[str]:
    lines = []
    if operator.body.is_python and len(operator.dtypes) < len(ALL):
        typed = [
            p.variable
            for p in operator.parameters
            if (p.is_tensor and p.promotes) or p.kinds == ("ScalarType",)
        ]
        typed += [f"*{p.variable}" for p in operator.parameters if p.kinds == ("Tensor[]",)]
        allowed = tuple(dtype.name for dtype in ALL if dtype in operator.dtypes)
        lines.append(f"_require_dtypes({operator.name!r}, {allowed}, {', '.join(typed)})")
    for p in operator.tensors if isinstance(operator.body, Composite) else ():
        if p.own_dtypes:
            allowed = tuple(dtype.name for dtype in ALL if dtype in p.own_dtypes)
            lines.append(
                f"_require_own_dtype({operator.name!r}, {p.name!r}, {allowed}, {p.variable})"
            )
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


def _by_case(
    operator: Operator, tree: Branch[Case] | Case, leaf: Callable[[Case], list[str]]
) -> list[str]:
    if not isinstance(tree, Branch):
        return leaf(tree)
    name, test, value = tree.question
    parameter = operator.parameter(name)
    assert parameter is not None
    return [
        f"if {_TESTS[test].format(parameter.variable, repr(value))}:",
        *indented(_by_case(operator, tree.yes, leaf)),
        "else:",
        *indented(_by_case(operator, tree.no, leaf)),
    ]


def _naming_errors(operator: Operator, lines: list[str]) -> list[str]:
    return [
        "try:",
        *indented(lines),
        "except _NAMED_ERRORS as _error:",
        f"    _name_error({operator.name!r}, _error)",
        "    raise",
    ]


def _running_body(
    operator: Operator, call: str, stage: str, written: Sequence[Parameter]
) -> list[str]:
    """`stage` names the function that these lines are part of."""
    *attempt, naming, reraise = _naming_errors(operator, [call])
    if not operator.returns_view and (operator.tensors[1:] or operator.tensor_lists):
        kept = as_tuple(parameter.variable for parameter in written)
        attempt += [
            f"    if _moved := _on_one_device(_error, {kept}, {variables(operator)}):",
            f"        return _{stage}_{operator.key}(*_moved)",
        ]
    return [*attempt, naming, reraise]


def _result(pack: Pack, operator: Operator, case: Case) -> list[str]:
    """Statements that compute `_result`."""
    body, arguments = operator.body, variables(operator)
    if isinstance(body, Composite):
        function = f"_body_{operator.key}"
        if operator.updates:
            function, arguments = "_on_copy", f"{function}, {arguments}"
        if operator.derivative:
            function, arguments = "_untracked", f"{function}, {arguments}"
        return _running_body(
            operator, f"_result = {function}({arguments})", "run", operator.mutated
        )
    if isinstance(body, View):
        base = operator.parameters[0].variable
        lines = _naming_errors(
            operator,
            [f"_result = _view({operator.name!r}, {base}, *_body_{operator.key}({arguments}))"],
        )
        return lines + ([f"_link_view(_result, {base})"] if case.gradient else [])
    if operator.mutated:
        targets = [parameter.variable for parameter in operator.mutated]
        results = as_tuple(targets) if len(targets) > 1 else targets[0]
        return [
            f"_refuse_recording({operator.name!r}, {as_tuple(targets)}, {arguments})",
            kernel_call(operator, case.symbol, *targets),
            f"_result = {results if operator.schema.returns else None}",
        ]
    if not isinstance(body, Native):
        return [f"_result = {kernel_call(operator, case.symbol)}"]
    if operator.updates:
        return [f"_result = _on_untracked_copy(_update_{operator.key}, {arguments})"]
    shapes = []
    if body.shape:
        star = "*" * (len(operator.schema.returns) > 1)
        shapes.append(f"{star}({ast.unparse(qualified(pack, body.shape).result)})")
    return [*_loading_blas(operator), f"_result = {kernel_call(operator, case.symbol, *shapes)}"]


def _loading_blas(operator: Operator) -> list[str]:
    """That imports SciPy, which is slow, and whose threads spin for a while."""
    assert isinstance(operator.body, Native)
    if operator.body.blas != "complex":
        return ["_load_blas()"] * (operator.body.blas == "all")
    return [f"if _any_complex({variables(operator)}):", "    _load_blas()"]


def _drawing(operator: Operator, case: Case) -> list[str]:
    if not case.draws:
        return ["_keys = None, None, 0, 0"] if operator.draws else []
    generator = next((p.variable for p in operator.parameters if p.kinds == ("Generator",)), None)
    ranks = [int(operator.has_rows and not p.per_row) for p in operator.tensors]
    if isinstance(operator.body, Indexed):
        ranks = [len(operator.body.shapes.inputs[p.name]) for p in operator.tensors]
    tensors = ", ".join(p.variable for p in operator.tensors)
    return _naming_errors(operator, [f"_keys = _keyed({generator}, {tuple(ranks)}, {tensors})"])


def _needs_last_row(operator: Operator, case: Case) -> bool:
    return operator.has_rows and bool(case.kernel and case.kernel.is_pipeline)


def _kernel_statements(pack: Pack, operator: Operator, case: Case) -> list[str]:
    """A derived gradient is that of the kernel, whatever is done to its arguments and results."""
    lines = _result(pack, operator, case)
    is_derived = case.gradient and case.gradient.derived
    return _drawing(operator, case) + (
        record_statements(operator, case, lines) if is_derived else lines
    )


def _case_statements(pack: Pack, operator: Operator, case: Case) -> list[str]:
    is_recorded = not case.gradient or case.gradient.derived
    if not _needs_last_row(operator, case):
        lines = _kernel_statements(pack, operator, case)
    else:
        roles = "".join(
            "-" if not p.is_tensor else "s" if p.per_row else "r" if p.promotes else "o"
            for p in operator.parameters
        )
        dim = "dim" if operator.parameter("dim") else "-1"
        keepdim = "keepdim" if operator.parameter("keepdim") else "False"
        given = f"_rows_{case.symbol}, {dim}, {keepdim}, {roles!r}, {variables(operator)}"
        call = f"_along_last({given})" if is_recorded else f"_untracked(_along_last, {given})"
        lines = _naming_errors(operator, [f"_result = {call}"])
    return lines if is_recorded else record_statements(operator, case, lines)


def _broadcast_per_row(operator: Operator) -> list[str]:
    dim = "dim" if operator.parameter("dim") else "-1"
    others = ", ".join(p.variable for p in operator.tensors if not p.per_row)
    lines = [
        f"{p.variable} = _one_per_row({p.name!r}, {p.variable}, {dim}, {others})"
        for p in operator.tensors
        if p.per_row
    ]
    return lines and _naming_errors(operator, lines)


def _python_body(pack: Pack, operator: Operator, body: Composite, name: str) -> str:
    if body.reference:
        return f"{name} = _imported_on_use({body.reference!r}, _globals, {name!r})"
    return _function(name, variables(operator), statements(qualified(pack, body.body).statements))


def _device_kernels(pack: Pack, plan: Plan) -> list[str]:
    operator, parts = plan.operator, []
    for device, kernel in operator.dispatch:
        name = f"_on_{device}_{operator.key}"
        if isinstance(kernel, Composite):
            parts.append(_python_body(pack, operator, kernel, name))
            use = f"lambda *values: {name}(*values)" if kernel.reference else name
        else:
            names = [p.variable for p in operator.parameters]
            names += [each + "_" * (each in names) for each in operator.result_names]
            count = kernel.threads and ast.unparse(qualified(pack, kernel.threads).result)
            threads = count and f"lambda {', '.join(names)}: {count}"
            parts.append(f"{name} = _DeviceSource({kernel.text!r}, {tuple(names)}, {threads})")
            use = name
        uses = (f"_with_kernel(_kernel_{case.symbol}, {device!r}, {use})" for case in plan.cases)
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
        f"new_dtype = {base}.dtype",
        *statements(qualified(pack, body.body).statements),
        "return sizes, strides, offset, new_dtype._code",
    ]
    return [_function(name, variables(operator), lines)]


def _vmap_rule(pack: Pack, plan: Plan) -> list[str]:
    operator, name = plan.operator, f"_vmap_{plan.operator.key}"
    if not isinstance(operator.body, Native) or not operator.body.vmap:
        return []
    body = statements(qualified(pack, operator.body.vmap).statements)
    uses = (f"_with_rule(_kernel_{case.symbol}, {name})" for case in plan.cases)
    return [_function(name, variables(operator), body), "\n".join(uses)]


def _update(pack: Pack, plan: Plan) -> str:
    """Changes the first argument itself."""
    operator = plan.operator
    if isinstance(operator.body, Native):
        # A tensor in the place of the output's shape is the output.
        call = kernel_call(operator, plan.cases[0].symbol, operator.parameters[0].variable)
        lines = [*_loading_blas(operator), call]
    else:
        call = f"_body_{operator.key}({variables(operator)})"
        lines = _running_body(operator, call, "update", operator.parameters[:1])
    return _function(
        f"_update_{operator.key}", variables(operator), [*_checks(pack, operator), *lines]
    )


def _shape_rule(shapes: Shapes) -> tuple[object, ...]:
    """As `Overload.shapes` describes it."""
    return (
        {name: len(sizes) for name, sizes in shapes.inputs.items()},
        tuple((n.name, n.tensor.name, n.axis, ast.unparse(n.solution)) for n in shapes.names),
        tuple(tuple(map(ast.unparse, sizes)) for sizes in shapes.outputs),
    )


def _overload(plan: Plan, writes: bool) -> str:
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
        f"run=_run_{operator.key}",
        *([f"write=_write_{operator.key}"] if writes else []),
        *([f"update=_update_{operator.key}"] if operator.updates else []),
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
    return "\n".join(
        [f"_overload_{operator.key} = _Overload(", *indented(f"{field}," for field in fields), ")"]
    )


def implementation_source(pack: Pack, plan: Plan) -> list[str]:
    """The top-level definitions of one operator."""
    operator, key = plan.operator, plan.operator.key
    forward = {case.symbol for case in plan.cases}
    symbols = (k.symbol for k in plan.kernels if k.symbol in forward or k.shares)
    lookups = [f"_kernel_{symbol} = _kernel({symbol!r})" for symbol in symbols]
    if named := has_named_results(operator):
        lookups.append(f"_tuple_{key} = _result_tuple({operator.name!r}, {operator.result_names})")
    parts = ["\n".join(lookups)] if lookups else []
    parts += [node_class(pack, operator, case).rstrip() for case in plan.cases if case.gradient]
    parts += _author_code(pack, operator) + _vmap_rule(pack, plan) + _device_kernels(pack, plan)

    for case in (case for case in plan.cases if _needs_last_row(operator, case)):
        lines = [*_kernel_statements(pack, operator, case), "return _result"]
        parts.append(_function(f"_rows_{case.symbol}", variables(operator), lines))

    run = _broadcast_per_row(operator)
    run += _by_case(operator, plan.tree, partial(_case_statements, pack, operator))
    ending = f"return _tuple_{key}._make(_result)" if named else "return _result"
    parts.append(
        _function(f"_run_{key}", variables(operator), [*_checks(pack, operator), *run, ending])
    )
    if writes := isinstance(operator.body, Pointwise) and bool(
        operator.variants & {"inplace", "out"} or operator.inplace_flag
    ):
        write = _by_case(
            operator,
            plan.tree,
            lambda case: [
                *_drawing(operator, case),
                kernel_call(operator, case.symbol, "*_outputs"),
            ],
        )
        parts.append(
            _function(
                f"_write_{key}",
                f"{variables(operator)}, *_outputs",
                [*_checks(pack, operator), *write],
            )
        )
    if operator.updates:
        parts.append(_update(pack, plan))
    return [*parts, _overload(plan, writes)]
