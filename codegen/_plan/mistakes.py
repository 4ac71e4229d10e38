"""Finds the mistakes that need no types, among them those that would build and fail when run."""

from __future__ import annotations

import ast
from collections.abc import Collection, Iterable, Iterator
from itertools import pairwise

from .._diagnostics import Report, SourceError, suggestion_or_list
from .._front.code import Code
from .._front.model import (
    Composite,
    Derivative,
    Native,
    Operator,
    Pack,
    Reduction,
    Rowwise,
    View,
)
from .._ir.evaluate import CONSTANTS
from .._ir.lookup import INTRINSICS
from . import formula_names
from .python_calls import OperatorScope
from .python_code import HELPERS, can_fuse

_DIM_SPELLINGS = {"axis": "dim", "axes": "dim", "dims": "dim", "keepdims": "keepdim"}
_VIEW_STATE = ("sizes", "strides", "offset", "new_dtype")


def _hidden(
    operator: Operator, codes: Iterable[Code], special: Collection[str], where: str
) -> Iterator[SourceError]:
    for code in codes:
        for name in code.reads:
            parameter = operator.parameter(name.id)
            if parameter and name.id in special:
                message = (
                    f"the argument `{name.id}` hides the special name `{name.id}` of "
                    f"{where}; rename it"
                )
                yield SourceError(parameter.position, message)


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


def _element_tests(operator: Operator, condition: Code) -> Iterator[SourceError]:
    tensors = {p.variable for p in operator.tensors if not p.takes_numbers}
    for operand in (operand for node in condition.nodes for operand in _operands(node)):
        if isinstance(operand, ast.Name) and operand.id in tensors:
            yield condition.error(
                operand,
                f"a check can test the shape and dtype of `{operand.id}`, but not its elements; "
                "a composite can",
            )


def _view_errors(operator: Operator, body: Code) -> Iterator[SourceError]:
    for parameter in operator.parameters:
        if parameter.name in _VIEW_STATE:
            yield SourceError(
                parameter.position,
                f"the argument `{parameter.name}` hides a special name of views; rename it",
            )
    used = {*_VIEW_STATE, *body.names_read}
    for node in body.nodes:
        if isinstance(node, ast.Name) and node.id not in used and not node.id.startswith("_"):
            yield body.error(
                node,
                f"`{node.id}` is assigned but never used{suggestion_or_list(node.id, _VIEW_STATE)}",
            )


def _missing_dims(pack: Pack, derivative: Derivative) -> Iterator[SourceError]:
    """Once a row-wise derivative runs as Python, `sum(x)` would add up every row."""
    for code in derivative.codes:
        for node in code.nodes:
            if not isinstance(node, ast.Call) or not isinstance(node.func, ast.Name):
                continue
            for callee in pack.named(node.func.id)[:1]:
                given = [p.name for p in callee.parameters[: len(node.args)]] + [
                    k.arg for k in node.keywords
                ]
                if callee.has_rows and "dim" not in given:
                    yield code.error(
                        node,
                        "this entry is not row-wise throughout, so it runs as Python, where "
                        f"`{callee.name}` needs its `dim` and `keepdim=True`",
                    )


def _python_codes(operator: Operator) -> Iterator[Code]:
    body = operator.body
    yield from (check.require for check in operator.checks)
    if isinstance(body, View) or (isinstance(body, Composite) and not body.reference):
        yield body.body
    elif isinstance(body, Native):
        yield from filter(None, (body.shape, body.vmap))
    for _, kernel in operator.dispatch:
        if isinstance(kernel, Composite) and not kernel.reference:
            yield kernel.body


def _misspelt_dims(operator: Operator) -> Iterator[SourceError]:
    """Under NumPy's name, such an argument would be accepted and then ignored."""
    body = operator.body
    if not body.has_rows:
        return
    read = {name for code in operator.formula_codes for name in code.names_read}
    for parameter in operator.parameters:
        name, meant = parameter.name, _DIM_SPELLINGS.get(parameter.name)
        if meant and name not in read and not operator.parameter(meant):
            yield SourceError(parameter.position, f"`{name}` has no effect; name it `{meant}`")


def _stray_lines(code: Code) -> Iterator[SourceError]:
    """A line that starts with a sign is a statement of its own, and not the rest of the last."""
    for before, line in pairwise(code.statements):
        first = line.value if isinstance(line, ast.Expr) else None
        while isinstance(first, ast.BinOp):
            first = first.left
        if not isinstance(first, ast.UnaryOp) or not isinstance(first.op, ast.UAdd | ast.USub):
            continue
        if (first.lineno, first.col_offset) != (line.lineno, line.col_offset):  # in brackets
            continue
        assigned, read = Code(code.text, (before,)).assigned, Code(code.text, (line,)).names_read
        is_result = line is code.statements[-1] and not isinstance(before, ast.Return)
        if isinstance(first.op, ast.UAdd) or not is_result or (assigned and not assigned & read):
            yield code.error(
                line, "this does not continue the line above; put the whole expression in brackets"
            )


def _body_errors(operator: Operator) -> Iterator[SourceError]:
    body = operator.body
    yield from _misspelt_dims(operator)
    for code in (*operator.formula_codes, *_python_codes(operator)):
        yield from _stray_lines(code)
    for check in operator.checks:
        yield from _element_tests(operator, check.require)
    if isinstance(body, View):
        yield from _view_errors(operator, body.body)
    elif isinstance(body, Reduction):
        for formula, special in (
            (body.combine, ("a", "b")),
            (body.map, ("index",)),
            (body.finish, ("acc", "count")),
        ):
            yield from _hidden(operator, formula.codes if formula else (), special, "reductions")
    elif isinstance(body, Rowwise):
        yield from _hidden(operator, body.formula.codes, ("index", "count"), "row-wise formulas")


def _derivative_errors(pack: Pack, operator: Operator) -> Iterator[SourceError]:
    body, derivative = operator.body, operator.derivative
    assert derivative is not None
    for code in derivative.codes:
        yield from _stray_lines(code)
        for node in (node for node in code.nodes if isinstance(node, ast.Assert)):
            yield code.error(node, "a derivative cannot `assert`; put that in the operator")
    if isinstance(body, Composite) and operator.returns_view:
        yield SourceError(
            derivative.position,
            f"`{operator.name}` returns a view, so its gradient must come from its body; remove "
            "this entry, or declare it as a `view`",
        )
    if body.sees_row and not can_fuse(pack, operator):
        yield from _missing_dims(pack, derivative)
    special_names = {"grad", "grads", "result", *operator.result_names}
    if body.has_rows:
        special_names |= {"index", "count"}
    yield from _hidden(operator, derivative.codes, special_names, "derivatives")


class Inspector:
    """`doubtful` names the entries that have mistakes, any use of which is let pass."""

    def __init__(
        self, pack: Pack, scope: OperatorScope, doubtful: Collection[str], report: Report
    ) -> None:
        self._pack, self._scope, self._doubtful, self._report = pack, scope, doubtful, report
        self._globals = pack.names.union(HELPERS, doubtful)

    def _add(self, errors: Iterable[SourceError]) -> None:
        for error in errors:
            self._report.add(error)

    def check_body(self, operator: Operator) -> None:
        """Everything in its entry of native_functions.yaml."""
        body, arguments = operator.body, [parameter.variable for parameter in operator.parameters]
        for code in _python_codes(operator):
            is_view = isinstance(body, View) and code is body.body
            values = [*arguments, *(_VIEW_STATE if is_view else ())]
            self._report.attempt(code.check_names, self._globals.union(values))
            self._add(self._scope.errors(operator, code, values))
        for _, kernel in operator.dispatch:
            if not isinstance(kernel, Composite) and kernel.threads:
                values = [*arguments, *operator.result_names]
                self._report.attempt(kernel.threads.check_names, self._globals.union(values))
        formula_names.check_body(self._pack, operator, self._doubtful, self._report)
        self._add(_body_errors(operator))

    def check_derivative(self, operator: Operator) -> None:
        if (derivative := operator.derivative) is None:
            return
        self._add(_derivative_errors(self._pack, operator))
        if (
            operator.body.has_implicit_axes
            and can_fuse(self._pack, operator)
            and all(code.names_read.isdisjoint(self._doubtful) for code in derivative.codes)
        ):
            formula_names.check_fused_derivative(self._pack, operator, self._report)
            return
        values = formula_names.derivative_scope(operator)
        known = self._globals.union(values, CONSTANTS, INTRINSICS)
        shared = derivative.let.assigned if derivative.let else ()
        for code in derivative.codes:
            self._report.attempt(code.check_names, known)
            self._add(self._scope.errors(operator, code, values, shared))
            if code is not derivative.let:
                self._report.attempt(code.require_result)
