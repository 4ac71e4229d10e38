"""Refuses Python code in YAML that would build, and fail or mislead only when it runs."""

from __future__ import annotations

import ast
from collections.abc import Collection, Iterable, Iterator

from .._diagnostics import SourceError, suggestion
from .._front.code import Code
from .._front.model import Composite, Derivative, Native, Operator, Pack, Reduction, Rowwise, View
from .python_code import HELPERS, can_fuse

_VIEW_STATE = ("sizes", "strides", "offset", "new_dtype")


def _refuse_hidden(
    operator: Operator, codes: Iterable[Code], special: Collection[str], where: str
) -> None:
    for code in codes:
        for name in code.reads:
            parameter = operator.parameter(name.id)
            if parameter and name.id in special:
                message = (
                    f"the argument `{name.id}` hides the special name `{name.id}` of "
                    f"{where}; rename it"
                )
                raise SourceError(parameter.position, message)


def _operands(node: ast.AST) -> list[ast.expr]:
    match node:
        case ast.Compare() if not any(isinstance(op, ast.Is | ast.IsNot) for op in node.ops):
            return [node.left, *node.comparators]
        case ast.BinOp():
            return [node.left, node.right]
        case ast.BoolOp():
            return node.values
        case ast.UnaryOp(operand=operand) | ast.Expr(value=operand):
            return [operand]
    return []


def _refuse_elements(operator: Operator, condition: Code) -> None:
    tensors = {p.variable for p in operator.tensors if not p.takes_numbers}
    for operand in (operand for node in condition.nodes for operand in _operands(node)):
        if isinstance(operand, ast.Name) and operand.id in tensors:
            raise condition.error(
                operand,
                f"a check can test the shape and dtype of `{operand.id}`, but not its elements",
            )


def _check_view(operator: Operator, body: Code) -> None:
    for parameter in operator.parameters:
        if parameter.name in _VIEW_STATE:
            raise SourceError(
                parameter.position,
                f"the argument `{parameter.name}` hides a special name of views; rename it",
            )
    used = {*_VIEW_STATE, *body.names_read}
    for node in body.nodes:
        if isinstance(node, ast.Name) and node.id not in used and not node.id.startswith("_"):
            raise body.error(
                node, f"`{node.id}` is assigned but never used{suggestion(node.id, _VIEW_STATE)}"
            )


def _require_dims(pack: Pack, derivative: Derivative) -> None:
    """Once a row-wise derivative runs as Python, `sum(x)` would add up every row."""
    for code in derivative.codes:
        for node in code.nodes:
            if not isinstance(node, ast.Call) or not isinstance(node.func, ast.Name):
                continue
            for callee in pack.named(node.func.id)[:1]:
                given = [p.name for p in callee.parameters[: len(node.args)]] + [
                    k.arg for k in node.keywords
                ]
                if isinstance(callee.body, Reduction | Rowwise) and "dim" not in given:
                    raise code.error(
                        node,
                        "this entry is not row-wise throughout, so it runs as Python, where "
                        f"`{callee.name}` needs its `dim` and `keepdim=True`",
                    )


def _python_codes(operator: Operator) -> Iterator[Code]:
    body = operator.body
    yield from (check.require for check in operator.checks)
    if isinstance(body, View) or (isinstance(body, Composite) and not body.reference):
        yield body.body
    elif isinstance(body, Native) and body.shape:
        yield body.shape


def check_operator(pack: Pack, operator: Operator) -> None:
    body = operator.body
    known = {*(parameter.variable for parameter in operator.parameters), *HELPERS, *pack.names}
    for code in _python_codes(operator):
        code.check_names(
            {*known, *_VIEW_STATE} if isinstance(body, View) and code is body.body else known
        )
    for check in operator.checks:
        _refuse_elements(operator, check.require)
    if isinstance(body, View):
        _check_view(operator, body.body)
    elif isinstance(body, Reduction):
        for formula, special in (
            (body.combine, ("a", "b")),
            (body.map, ("index",)),
            (body.finish, ("acc", "count")),
        ):
            _refuse_hidden(operator, formula.codes if formula else (), special, "reductions")
    elif isinstance(body, Rowwise):
        _refuse_hidden(operator, body.formula.codes, ("index", "count"), "row-wise formulas")
    if operator.derivative is None:
        return
    if isinstance(body, Composite) and operator.returns_view:
        raise SourceError(
            operator.derivative.position,
            f"`{operator.name}` returns a view, so its gradient must come from its body; remove "
            "this entry, or declare it as a `view`",
        )
    if isinstance(body, Rowwise) and not can_fuse(pack, operator):
        _require_dims(pack, operator.derivative)
    special_names = {"grad", "grads", "result", *operator.result_names}
    if isinstance(body, Reduction | Rowwise):
        special_names |= {"index", "count"}
    _refuse_hidden(operator, operator.derivative.codes, special_names, "derivatives")


def check_attributes(operator: Operator, exported: Collection[str]) -> None:
    """`exported` is every name that `pyops.` can be followed by."""
    for code in (
        *_python_codes(operator),
        *(operator.derivative.codes if operator.derivative else ()),
    ):
        for node in code.nodes:
            match node:
                case ast.Attribute(value=ast.Name(id="pyops"), attr=name) if name not in exported:
                    raise code.error(
                        node, f"there is no `pyops.{name}`{suggestion(name, exported)}"
                    )
