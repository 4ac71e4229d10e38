"""`pyops explain`: an operator's rules, and the code that is generated for it."""

from __future__ import annotations

import builtins
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import replace

from . import _dtypes
from ._cuda import text as cuda_text
from ._diagnostics import BuildError
from ._dtypes import FLOAT32, DType, Kind
from ._emit import c_kernels, cuda_programs, python_operators
from ._emit.formula_text import formula_lines
from ._explain_pipeline import Schedule
from ._front.model import Composite, DeviceSource, Formula, Native, Operator, Pack
from ._ir.cases import Branch
from ._plan.gradients import grad_name, result_name
from ._plan.indexed_programs import seed_name
from ._plan.planner import plan_operator
from ._plan.plans import Case, Gradient, Kernel, Plan
from ._schedule.pipeline.model import Pipeline, Role

TARGETS = ("c", "cuda", "python")
_QUESTIONS = {
    "none": ("{0} is None", "{0} is not None"),
    "true": ("{0}", "not {0}"),
    "equals": ("{0} == {1!r}", "{0} != {1!r}"),
    "number": ("{0} is a number", "{0} is a tensor"),
}
_PROMOTIONS = {"float": "integers become the default float", "int64": "narrow integers widen"}


def _dtype_names(dtypes: frozenset[DType]) -> str:
    return ", ".join(dtype.name for dtype in _dtypes.ALL if dtype in dtypes)


def _declaration(operator: Operator) -> Iterator[tuple[str, str]]:
    yield "declared", str(operator.position)
    yield "kind", type(operator.body).__name__.lower()
    symbol = [f"the operator {operator.symbol}"] if operator.symbol else []
    yield "variants", ", ".join([*sorted(operator.variants), *symbol])
    if operator.other_names:
        yield "aliases", ", ".join(operator.other_names)
    yield "dtypes", _dtype_names(operator.dtypes)
    if operator.promote:
        yield "promotion", _PROMOTIONS[operator.promote]
    for parameter in operator.tensors:
        if parameter.own_dtypes:
            yield "promotion", f"{parameter.name} stays {_dtype_names(parameter.own_dtypes)}"
    for check in operator.checks:
        yield "requires", check.require.text.value.strip()
    if isinstance(operator.body, Native):
        yield "source", f"csrc/{operator.body.source}"
    for device, kernel in operator.dispatch:
        yield f"on {device}", "Python" if isinstance(kernel, Composite) else f"csrc/{kernel.path}"
    yield "gradient", _gradient_origin(operator)


def _gradient_origin(operator: Operator) -> str:
    if derivative := operator.derivative:
        return f"{'a surrogate, ' * derivative.surrogate}given at {derivative.position}"
    if isinstance(operator.body, Composite):
        return "follows from the operators that the body calls"
    if operator.mutated:
        return "none, as it changes its arguments"
    return "derived from the formula, where the result is floating"


def _cases(tree: Branch[Case] | Case, path: tuple[str, ...] = ()) -> Iterator[tuple[str, Case]]:
    if not isinstance(tree, Branch):
        yield f"when {' and '.join(path)}" if path else "every call", tree
        return
    name, test, value = tree.question
    for branch, wording in zip((tree.yes, tree.no), _QUESTIONS[test], strict=True):
        yield from _cases(branch, (*path, wording.format(name, value)))


def _readable_names(operator: Operator, gradient: Gradient) -> dict[str, str]:
    """What derivatives.yaml would call each value that a backward kernel takes."""
    names = {name: name.lstrip("_") for name in gradient.values}
    several = len(operator.result_names) > 1
    for k, name in enumerate(operator.result_names):
        names |= {grad_name(k): f"grads[{k}]" if several else "grad", result_name(k): name}
    return names


def _given(formula: Formula) -> list[str]:
    lines = []
    for dtypes, code in formula.choices:
        lines += [f"# {_dtype_names(dtypes)}"] * (len(formula.choices) > 1)
        lines += code.text.value.strip().splitlines()
    return lines


def _rules(operator: Operator, gradient: Gradient) -> Iterator[str]:
    names, derivative = _readable_names(operator, gradient), operator.derivative
    if derivative and derivative.let:
        yield "let"
        yield textwrap.indent(derivative.let.text.value.strip(), "    ")
    tensors = {*(p.name for p in operator.tensors), *operator.result_names}
    for index, parameter in enumerate(gradient.inputs):
        saved = sorted({names.get(name, name) for name in gradient.reads[index]} & tensors)
        if gradient.derived:
            yield f"the gradient of {parameter.name} saves {', '.join(saved) or 'nothing'}"
            continue
        if not gradient.fused:
            how = "runs as Python"
        elif any(index in group for group in gradient.fused.kernels):
            how = "is a fused kernel"
        else:
            how = "needs no kernel"
        yield f"the gradient of {parameter.name} {how}, and saves {', '.join(saved) or 'nothing'}"
        if derivative and parameter.name in derivative.missing:
            lines = ["not_implemented"]
        elif derivative:
            lines = _given(derivative.formulas[parameter.name])
        else:
            assert gradient.fused is not None
            graphs = gradient.fused.graphs
            kind = Kind.FLOATING if Kind.FLOATING in graphs else max(graphs)
            lines = formula_lines(graphs[kind][index], names)
        yield textwrap.indent("\n".join(lines), "    ")


def _schedules(operator: Operator, case: Case, dtype: DType) -> Iterator[str]:
    """Of an indexed operator's kernel, and of its derived gradient's."""
    results, gradient = operator.result_names, case.gradient
    kernels = [("forward", case.kernel, [*results])]
    if gradient and gradient.derived:
        gradients = [f"grad_{parameter.name}" for parameter in gradient.inputs]
        kernels.append(("backward", gradient.derived.kernel, gradients))
    seeds = {seed_name(1, k): f"grad_{name}" for k, name in enumerate(results)}
    for title, kernel, outputs in kernels:
        if kernel and isinstance(pipeline := kernel.programs.get(dtype.compute), Pipeline):
            names = zip((b.name for b in pipeline.with_role(Role.OUTPUT)), outputs, strict=True)
            yield f"the {title} schedule, for {dtype.name}:"
            yield from (f"    {line}" for line in Schedule(pipeline, seeds | dict(names)).lines())


def _summary(plan: Plan, choice: str | None) -> str:
    operator = plan.operator
    lines = [str(operator.schema), *(f"  {k:<10} {v}" for k, v in _declaration(operator))]
    for condition, case in _cases(plan.tree):
        details = [f"the forward kernel is {case.kernel.symbol}"] if case.kernel else []
        details += _rules(operator, case.gradient) if case.gradient else []
        if case.kernel and case.kernel.is_pipeline:
            dtype = _chosen_dtype(operator, None if choice == "all" else choice)
            details += _schedules(operator, case, dtype)
        if details:
            lines += ["", f"  {condition}:", textwrap.indent("\n".join(details), "    ")]
    return "\n".join(lines)


def _only(kernel: Kernel, dtype: DType) -> Kernel:
    programs = {dtype.compute: kernel.programs[dtype.compute]}
    return replace(kernel, programs=programs, dtypes=frozenset({dtype}))


def _chosen_dtype(operator: Operator, choice: str | None) -> DType:
    declared = [dtype for dtype in (FLOAT32, *reversed(_dtypes.ALL)) if dtype in operator.dtypes]
    dtype = _dtypes.BY_NAME[choice] if choice else declared[0]
    if dtype not in declared:
        raise BuildError(
            f"`{operator.name}` has no {dtype.name} kernel; it has {_dtype_names(operator.dtypes)}"
        )
    return dtype


def _c_source(plans: list[Plan], choice: str | None, brief: bool) -> str:
    if choice == "all":
        stages = (c_kernels.pipeline_sources(plan.operator, plan.kernels) for plan in plans)
        files = (text for each in stages for text in each.values())
        return "\n".join([*files, *map(c_kernels.operator_source, plans)])
    dtype = _chosen_dtype(plans[-1].operator, choice)
    kernels = [(plan, k) for plan in plans for k in plan.kernels if dtype in k.dtypes]
    heading = f"The C for {dtype.name}. `--dtype all` shows the whole file."
    if brief:
        kernels = [next(pair for pair in kernels if pair[0] is plans[-1])]
        heading = f"The first kernel, for {dtype.name}. `--target c` shows them all."
    sources: list[str] = []
    for plan, kernel in kernels:
        sources += c_kernels.pipeline_sources(plan.operator, [_only(kernel, dtype)]).values()
        sources.append(c_kernels.kernel_source(plan.operator, _only(kernel, dtype)))
    return "\n".join([f"/* {heading} */\n", *sources])


def _as_comment(text: str) -> str:
    """A backslash at the end of a line would join the next one to it."""
    return "\n".join(f"// {line}".rstrip(" \\") for line in text.splitlines())


def _own_cuda(operator: Operator, kernel: Composite | DeviceSource, dtype: DType) -> str:
    if isinstance(kernel, Composite):
        return _as_comment(f"On CUDA it runs this Python:\n{kernel.body.text.value.strip()}")
    names = [
        p.variable for p in operator.parameters if p.kinds not in (("ScalarType",), ("Device",))
    ]
    names += [each + "_" * (each in names) for each in operator.result_names]
    note = "// Its types and its entry come from the arguments of each call."
    return note + cuda_text.native_template(
        f"kernel_{operator.key}", kernel.text, names, dtype.name
    )


def _cuda_kernels(plans: list[Plan], choice: str | None) -> str:
    operator = plans[-1].operator
    dtype = _chosen_dtype(operator, None if choice == "all" else choice)
    own = dict(operator.dispatch).get("cuda")
    if operator.body.is_python:
        return _as_comment("It has no kernel of its own, and runs wherever what it calls does.")
    if isinstance(operator.body, Native) and own is None:
        return _as_comment("It has no CUDA kernel. `dispatch` can give it one.")
    parts = [_own_cuda(operator, own, dtype)] if own else []
    if not isinstance(operator.body, Native):
        parts += [
            cuda_programs.usual_kernel(kernel, common)
            for kernel in (kernel for plan in plans for kernel in plan.kernels)
            for common in kernel.programs
            if not kernel.shares and (choice == "all" or common is dtype.compute)
        ]
    return "\n".join(parts)


def _with_callees(pack: Pack, operators: Sequence[Operator]) -> list[Operator]:
    """And those that the composites among them call by a bare name, however indirectly."""
    found = list(operators)
    for operator in found:
        if isinstance(operator.body, Composite):
            called = operator.body.body.names_read - {p.variable for p in operator.parameters}
            names = sorted(called - vars(builtins).keys())
            found += [
                callee for name in names for callee in pack.named(name) if callee not in found
            ]
    return list({operator.key: operator for operator in reversed(found)}.values())[::-1]


def explain_cuda(pack: Pack, operators: Sequence[Operator], dtype: str | None) -> str:
    """One source, which NVRTC compiles as it is. Other layouts differ only in `struct layout`."""
    parts = []
    for operator in _with_callees(pack, operators):
        plan = plan_operator(pack.owner(operator), operator)
        suits = (
            operator in operators
            or dtype == "all"
            or _dtypes.BY_NAME.get(dtype or "") in operator.dtypes
        )
        kernels = _cuda_kernels([*plan.helpers, plan], dtype if suits else None)
        parts.append(f"{_as_comment(_summary(plan, dtype if suits else None))}\n{kernels}")
    return "\n".join([cuda_text.prelude(), *parts]).rstrip()


def explain(pack: Pack, operator: Operator, target: str | None, dtype: str | None) -> str:
    """Without a `target`, shows its first kernel or, if it has none, its Python. A pipeline's
    schedule stands in their place."""
    plan = plan_operator(pack, operator)
    plans = [*plan.helpers, plan]
    if target == "c" and not plan.kernels:
        kind = type(operator.body).__name__.lower()
        raise BuildError(f"`{operator.name}` is a {kind}, which has no C; use --target python")
    if target is None and any(kernel.is_pipeline for kernel in plan.kernels):
        return f"{_summary(plan, dtype)}\n\n`--target c`, `cuda` or `python` shows its code."
    if target == "python" or not plan.kernels:
        sources = (python_operators.implementation_source(pack, each) for each in plans)
        code = "\n\n\n".join(part for source in sources for part in source)
    else:
        code = _c_source(plans, dtype, brief=target is None)
    return f"{_summary(plan, dtype)}\n\n{code.rstrip()}"
