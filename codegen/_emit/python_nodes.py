"""Autograd node classes, and the statements that record them."""

from __future__ import annotations

from .._dtypes import ALL
from .._front.model import Operator, Pack, Reduction
from .._plan.gradients import grad_name, result_name
from .._plan.plans import Case, DerivedGradient, Gradient
from .._plan.python_code import shared_statements
from .python_formulas import formula_statements
from .python_graphs import graph_statements
from .python_text import as_tuple
from .rendering import indented, render

KEY_COUNT = 4  # the further arguments of a kernel that draws


def _variables(operator: Operator, gradient: Gradient) -> list[str]:
    known = len(operator.parameters)
    return [parameter.variable for parameter in operator.parameters] + list(gradient.values[known:])


def _dispatch(choices: list[tuple[str, list[str]]]) -> list[str]:
    """Each choice's statements under its condition; the last needs none."""
    lines = []
    for condition, body in choices[:-1]:
        lines += [f"if {condition}:", *indented(body)]
    return lines + choices[-1][1]


def _formula(pack: Pack, operator: Operator, gradient: Gradient, index: int) -> list[str]:
    variables = _variables(operator, gradient)
    if gradient.fused:
        inputs = dict(zip(gradient.values, variables, strict=True))
        inputs |= {grad_name(k): f"_grads[{k}]" for k in range(len(operator.result_names))}
        graphs = gradient.fused.graphs.items()
        return _dispatch(
            [
                (
                    f"_dtype._kind == {int(kind)}",
                    graph_statements(pack, operator, kind, roots[index], inputs),
                )
                for kind, roots in graphs
            ]
        )
    assert operator.derivative is not None
    special = {"grads": "_grads"}
    if len(operator.result_names) == 1:
        special |= {"grad": "_grads[0]", "result": operator.result_names[0]}
    read = {name for code in operator.derivative.codes for name in code.names_read}
    lines = [
        f"{name} = {value}"
        for name, value in special.items()
        if name in read and name not in variables
    ]
    choices = operator.derivative.formulas[gradient.inputs[index].name].choices
    return lines + _dispatch(
        [
            (
                f"_dtype._name in {tuple(d.name for d in ALL if d.compute in dtypes)}",
                formula_statements(pack, operator, code, [*variables, *special]),
            )
            for dtypes, code in choices
        ]
    )


def _pipeline_node(
    pack: Pack, operator: Operator, case: Case, derived: DerivedGradient, attributes: dict[str, str]
) -> str:
    answers = [(*question, answer) for question, answer in derived.answers]
    inputs = [parameter.name for parameter in case.gradient.inputs] if case.gradient else []
    source = (
        f"{'_DECLARATIONS' if pack.builtin else None}, {operator.key!r}, {answers!r}, {inputs!r}"
    )
    attributes |= {
        "_argument_count": repr(len(case.kernel.slots if case.kernel else ())),
        "_output_count": repr(len(operator.result_names)),
        "_kernel_of": f"_staticmethod(_higher_orders({source}))",
        "_saving": f"_kernel_{derived.saving.symbol}" if derived.saving else "None",
        "_kernel": f"_kernel({derived.kernel.symbol!r})",
    }
    return render(
        "node.py",
        symbol=case.symbol,
        operator=operator.name,
        bases="_PipelineNode",
        attributes=attributes,
        formulas={},
        formula_names="()",
    )


def node_class(pack: Pack, operator: Operator, case: Case) -> str:
    gradient = case.gradient
    assert gradient is not None
    position = {parameter.name: index for index, parameter in enumerate(operator.parameters)}
    attributes = {
        "_input_positions": repr(tuple(position[parameter.name] for parameter in gradient.inputs))
    }
    if gradient.derived:
        return _pipeline_node(pack, operator, case, gradient.derived, attributes)
    bases = ["_FusedNode" if gradient.fused else "_FormulaNode"]
    if operator.tensor_lists:
        bases = ["_ListNode"]
    if not gradient.fused and operator.derivative and shared_statements(operator.derivative):
        attributes["_shares_values"] = "True"
    if gradient.fused:
        groups = gradient.fused.kernels.items()
        attributes["_kernels"] = (
            "{"
            + ", ".join(f"{group}: _kernel({kernel.symbol!r})" for group, kernel in groups)
            + "}"
        )
        attributes["_computed"] = repr(max(gradient.fused.kernels, key=len, default=()))
        promoted = tuple(position[p.name] for p in operator.parameters if p.promotes)
        if gradient.fused.selects and len(promoted) > 1:
            bases, attributes["_promoted_positions"] = ["_SelectingNode"], repr(promoted)
    if operator.has_rows:
        bases.insert(0, "_RowNode" if operator.along_rows else "_ReductionNode")
        uses_index = any(read & {"index", "_index"} for read in gradient.reads)
        attributes |= {
            "_operand_positions": repr(
                tuple(position[parameter.name] for parameter in operator.tensors)
            ),
            "_dim_position": repr(position.get("dim")),
            "_uses_index": repr(uses_index),
            "_empty_dim_is_all": repr(
                not isinstance(operator.body, Reduction) or operator.body.empty_dim_is_all
            ),
        }
        if per_row := tuple(i for i, p in enumerate(gradient.inputs) if p.per_row):
            attributes["_per_row"] = repr(per_row)
        if gradient.state:
            attributes["_state"] = f"_staticmethod(_run_{gradient.state.operator.key})"
            dtypes = (position[p.name] for p in operator.parameters if p.kinds == ("ScalarType",))
            attributes["_dtype_position"] = repr(next(dtypes, None))
    return render(
        "node.py",
        symbol=case.symbol,
        operator=operator.name,
        bases=", ".join(bases),
        attributes=attributes,
        values=", ".join(_variables(operator, gradient)),
        formulas={
            p.name: indented(_formula(pack, operator, gradient, i))
            for i, p in enumerate(gradient.inputs)
        },
        formula_names=as_tuple(f"_gradient_{case.symbol}_{p.name}" for p in gradient.inputs),
    )


def _saving_rule(operator: Operator, gradient: Gradient, name: str) -> object:
    """As csrc/python/operators.c reads it. A tensor is kept only if a formula that will run reads
    its elements."""
    parameter = operator.parameter(name)
    if parameter in operator.tensor_lists:
        return (), True
    if parameter and not parameter.is_tensor:
        # A kernel takes neither of these as it is, and no fused formula can read one.
        is_unread = parameter.kinds in (("ScalarType",), ("Generator",))
        return ((), False) if (gradient.fused or gradient.derived) and is_unread else True
    readers = tuple(index for index, read in enumerate(gradient.reads) if name in read)
    if readers and len(readers) == len(gradient.reads):
        return True
    return readers, (operator.has_rows and parameter is not None) or name in gradient.inspects


def recorded(operator: Operator, case: Case, compute: str, compute_saving: str = "") -> str:
    """The step that runs `compute`, and gives its results their node."""
    gradient = case.gradient
    if gradient is None:
        return compute
    names = gradient.values[: len(operator.parameters)]
    rules = [_saving_rule(operator, gradient, name) for name in names]
    if gradient.derived:
        rules += [True] * (KEY_COUNT if operator.draws else 0)
    else:
        for k, name in enumerate(operator.result_names):
            rules.append(
                _saving_rule(operator, gradient, result_name(k) if gradient.fused else name)
            )
    inputs = tuple(map(operator.parameters.index, gradient.inputs))
    return (
        f"_recorded({compute}, _node_{case.symbol}, {inputs}, {tuple(rules)}, "
        f"{len(operator.result_names)}, {compute_saving or None})"
    )
