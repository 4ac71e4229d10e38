"""Checks the code that runs as Python, and finds what it needs."""

from __future__ import annotations

import ast
from collections.abc import Collection, Iterable

from .._diagnostics import SourceError
from .._dtypes import ALL
from .._front.code import Code
from .._front.model import Composite, Derivative, Native, Operator, Pack, Reduction, View
from .._ir.calls import INTRINSICS, resolve
from .._ir.evaluate import CONSTANTS

# What a tensor can tell without its elements.
_METADATA = frozenset(
    {
        "shape",
        "ndim",
        "dtype",
        "dim",
        "size",
        "numel",
        "stride",
        "storage_offset",
        "is_complex",
        "is_floating_point",
        "_meta",
    }
)
VIEW_STATE = ("sizes", "strides", "offset", "new_dtype")
HELPERS = ("pyops", "geometry")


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


def check_names(pack: Pack, operator: Operator) -> None:
    body = operator.body
    known = {*(parameter.variable for parameter in operator.parameters), *HELPERS, *pack.names}
    for check in operator.checks:
        check.require.check_names(known)
    if isinstance(body, Composite) and not body.reference:
        body.body.check_names(known)
    elif isinstance(body, Native) and body.shape:
        body.shape.check_names(known)
    elif isinstance(body, View):
        for parameter in operator.parameters:
            if parameter.name in VIEW_STATE:
                raise SourceError(
                    parameter.position,
                    f"the argument `{parameter.name}` hides a special name of views; rename it",
                )
        body.body.check_names({*known, *VIEW_STATE})
    elif isinstance(body, Reduction):
        for formula, special in (
            (body.combine, ("a", "b")),
            (body.map, ("index",)),
            (body.finish, ("acc", "count")),
        ):
            _refuse_hidden(operator, formula.codes if formula else (), special, "reductions")
    if operator.derivative:
        special_names = {"grad", "grads", "result", *operator.result_names}
        if isinstance(body, Reduction):
            special_names |= {"index", "count"}
        _refuse_hidden(operator, operator.derivative.codes, special_names, "derivatives")


def is_pointwise(pack: Pack, derivative: Derivative) -> bool:
    """Whether the formulas can be fused. An unknown function counts, and is reported as such."""
    for node in (node for code in derivative.codes for node in code.nodes):
        if isinstance(node, ast.Attribute):
            return False
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Name):
            name = node.func.id
            if name in pack.names and name not in INTRINSICS and not resolve(pack, name):
                return False
    return True


def needed_statements(derivative: Derivative, code: Code) -> list[ast.stmt]:
    """The formula's statements, after those of `let` that it depends on."""
    statements, wanted = list(code.statements), set(code.names_read)
    for statement in reversed(derivative.let.statements if derivative.let else ()):
        part = Code(code.text, (statement,))
        if part.assigned & wanted:
            statements.insert(0, statement)
            wanted |= part.names_read | part.assigned
    return statements


def find_uses(
    pack: Pack, operator: Operator, name: str, values: Collection[str]
) -> tuple[set[str], set[str]]:
    """The values whose elements an input's formula reads, and those it only inspects."""
    derivative = operator.derivative
    assert derivative is not None
    single = len(operator.result_names) == 1
    known = {
        *values,
        "grads",
        *(("grad", "result") if single else ()),
        *HELPERS,
        *CONSTANTS,
        *INTRINSICS,
        *pack.names,
    }
    if derivative.let:
        derivative.let.check_names(known)
        known |= derivative.let.assigned
    reads: set[str] = set()
    inspects: set[str] = set()
    for dtype in ALL:
        if dtype.inexact and dtype in operator.dtypes:
            derivative.formulas[name].for_dtype(dtype.compute)
    for code in derivative.formulas[name].codes:
        code.check_names(known)
        _ = code.result
        whole = Code(code.text, tuple(needed_statements(derivative, code)))
        inspected = {
            node.value
            for node in whole.nodes
            if isinstance(node, ast.Attribute) and node.attr in _METADATA
        }
        for use in whole.reads:
            value = operator.result_names[0] if use.id == "result" and single else use.id
            if value in values:
                (inspects if use in inspected else reads).add(value)
    return reads, inspects
