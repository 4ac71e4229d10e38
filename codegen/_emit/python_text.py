"""Python source for values, and for the author's own code."""

from __future__ import annotations

import ast
import copy
import math
from collections.abc import Iterable

from .._front.code import Code
from .._front.model import Default, Named, Operator, Pack, Required

_PASSED: dict[tuple[str, ...], str] = {
    ("ScalarType",): "{0} and {0}._code",
    ("Device",): "{0} and {0}._token",
    ("Generator",): "None",
}


def literal(value: Default) -> str:
    if isinstance(value, Required):
        return "_MISSING"
    if isinstance(value, Named):
        return f"pyops.{value.name}"
    if isinstance(value, tuple):
        return as_tuple(map(literal, value))
    if isinstance(value, complex):
        return f"_complex({literal(value.real)}, {literal(value.imag)})"
    if isinstance(value, float) and not math.isfinite(value):
        return f"_float('{value}')"
    return repr(value)


def as_tuple(items: Iterable[str]) -> str:
    items = list(items)
    return f"({items[0]},)" if len(items) == 1 else f"({', '.join(items)})"


def variables(operator: Operator) -> str:
    return ", ".join(parameter.variable for parameter in operator.parameters)


def kernel_arguments(operator: Operator) -> str:
    return ", ".join(_PASSED.get(p.kinds, "{0}").format(p.variable) for p in operator.parameters)


def implementation(pack: Pack, operator: Operator) -> str:
    """The function that runs an operator on arguments which are already bound."""
    return f"{'' if pack.owner(operator) is pack else '_builtin.'}_run_{operator.key}"


def qualified(pack: Pack, code: Code) -> Code:
    """Spells out where private operators are, since generated names also start with `_`."""
    private = {name for name in code.names_read if name.startswith("_") and name in pack.names}
    private -= code.assigned
    if not private:
        return code
    changed = Code(code.text, copy.deepcopy(code.statements))
    for name in changed.reads:
        if name.id in private:
            name.id = f"_operators.{name.id}"
    return changed


def statements(syntax: Iterable[ast.stmt]) -> list[str]:
    """One entry per line. Indenting a line never changes a string, as none spans lines."""
    code = [
        s for s in syntax if not (isinstance(s, ast.Expr) and isinstance(s.value, ast.Constant))
    ]
    for node in (node for statement in code for node in ast.walk(statement)):
        if isinstance(
            node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef
        ) and ast.get_docstring(node):
            node.body[0] = ast.Pass()
    return [line for statement in code for line in ast.unparse(statement).split("\n")] or ["pass"]
