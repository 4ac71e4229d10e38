"""Reads one entry of derivatives.yaml."""

from __future__ import annotations

import ast
import re
from collections.abc import Sequence

from .._diagnostics import Position, SourceError, suggestion
from . import document
from .bodies import read_formula
from .code import parse_code
from .document import Mapping, Text, Value
from .model import Derivative, Operator
from .operators import read_schema

_KEYS = ("name", "module", "let", "surrogate")
_NO_GRADIENT = "non_differentiable"


def _find(entry: Mapping, operators: Sequence[Operator]) -> Operator:
    text = document.text(entry.require("name"))
    module = document.text(entry.values["module"]).value if "module" in entry.values else ""
    schema = read_schema(text) if "(" in text.value else None
    name = schema.full_name if schema else text.value.strip()
    here = [operator for operator in operators if operator.module == module]
    found = [operator for operator in here if operator.schema.full_name == name]
    found = found or [operator for operator in here if operator.name == name]
    if not found:
        elsewhere = [op for op in operators if name in (*op.names, op.schema.full_name)]
        hint = suggestion(name, [operator.schema.full_name for operator in here])
        if elsewhere:
            where = f" with `module: {elsewhere[0].module}`" if elsewhere[0].module else ""
            hint = f"; did you mean `{elsewhere[0].schema.full_name}`{where}?"
        raise text.error(f"there is no operator `{name}` to differentiate{hint}")
    if len(found) > 1:
        overloads = ", ".join(operator.schema.full_name for operator in found)
        raise text.error(f"`{name}` has several overloads; name one of {overloads}")
    if schema and schema != found[0].schema:
        raise text.error(f"this is not the declared schema, which is {found[0].schema}")
    return found[0]


def _is_non_differentiable(value: Value) -> bool:
    word = value.value.strip() if isinstance(value, Text) else ""
    if word != _NO_GRADIENT and re.fullmatch(r"no[nt]?[-_ ]?diff\w*ble", word, re.IGNORECASE):
        raise SourceError(value.position, f"unknown value `{word}`; did you mean `{_NO_GRADIENT}`?")
    return word == _NO_GRADIENT


def _check_operator(operator: Operator, position: Position) -> None:
    """A node has one edge for each tensor argument, and is the history of each result."""
    returns = {
        member.unmarked for result in operator.schema.returns for member in result.type.members
    }
    kinds = {kind for parameter in operator.parameters for kind in parameter.kinds}
    if operator.mutated:
        problem = "changes its arguments, so it can have no derivative"
    elif any(kind.startswith("Tensor") and kind != "Tensor" for kind in kinds):
        problem = "takes a list of tensors, so its derivative can only follow from its body"
    elif returns != {"Tensor"}:
        problem = "can have a derivative here if it returns only tensors, in no list"
    else:
        return
    raise SourceError(position, f"`{operator.name}` {problem}")


def read_derivative(value: Value, operators: Sequence[Operator]) -> tuple[Operator, Derivative]:
    entry = document.mapping(value, "an operator's `name` and a formula per input")
    operator = _find(entry, operators)
    _check_operator(operator, entry.position)
    entry.allow([*_KEYS, *(p.name for p in operator.tensors)], "key or tensor argument")
    missing = [p.name for p in operator.differentiable if p.name not in entry.values]
    if missing:
        raise SourceError(
            entry.position,
            f"the derivative of `{operator.name}` does not cover `{missing[0]}`; "
            "give it a formula, or `non_differentiable`",
        )
    formulas = {}
    for parameter in operator.tensors:
        given = entry.values.get(parameter.name)
        if given is None or _is_non_differentiable(given):
            continue
        if parameter not in operator.differentiable:
            raise SourceError(
                given.position, f"`{parameter.name}` is never floating, so it has no gradient"
            )
        formulas[parameter.name] = read_formula(given)
    let = parse_code(document.text(entry.values["let"])) if "let" in entry.values else None
    if let and isinstance(let.statements[-1], ast.Expr):
        raise let.error(let.statements[-1], "`let` holds only assignments")
    return operator, Derivative(let, formulas, entry.flag("surrogate"), entry.position)
