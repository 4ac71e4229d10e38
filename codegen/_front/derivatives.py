"""Reads one entry of derivatives.yaml."""

from __future__ import annotations

import ast
import re
from collections.abc import Sequence

from .._diagnostics import Position, Report, SourceError, nearest, suggestion
from . import document
from .bodies import read_code, read_formula
from .code import Code
from .document import Mapping, Text, Value
from .keys import DERIVATIVE_KEYS, MISSING, NO_GRADIENT
from .missing_derivatives import refusal
from .model import Derivative, Formula, Operator
from .operators import read_schema

_MISSPELLINGS = {NO_GRADIENT: r"no[nt]?[-_ ]?diff\w*ble", MISSING: r"(no[nt]?|un)[-_ ]?impl\w*ed"}


def find_operator(entry: Mapping, operators: Sequence[Operator]) -> Operator:
    text = document.text(entry.require("name"))
    module = document.text(entry.values["module"]).value.strip() if "module" in entry.values else ""
    schema = read_schema(text) if "(" in text.value else None
    name = schema.full_name if schema else text.value.strip()
    here = [operator for operator in operators if operator.module == module]
    stem = name.partition(".")[0]
    named = [operator for operator in here if operator.schema.name == stem]
    found = [operator for operator in named if operator.schema.full_name == name]
    found = found or (named if name == stem else [])
    if not found:
        elsewhere = [op for op in operators if name in (*op.names, op.schema.full_name)]
        hint = suggestion(name, [operator.schema.full_name for operator in here])
        hint = hint or "; an entry belongs to an operator of its own pack"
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


def _word(value: Value | None) -> str:
    return value.value.strip() if isinstance(value, Text) else ""


def _gradient(value: Value) -> Formula | None:
    if (word := _word(value)) in _MISSPELLINGS:
        return None
    for meant, pattern in _MISSPELLINGS.items():
        if re.fullmatch(pattern, word, re.IGNORECASE):
            raise SourceError(value.position, f"unknown value `{word}`; did you mean `{meant}`?")
    return read_formula(value)


def _let(value: Value) -> Code:
    let = read_code(value)
    if isinstance(let.statements[-1], ast.Expr):
        raise let.error(let.statements[-1], "`let` holds only assignments; give this a name")
    return let


def _check_operator(operator: Operator, position: Position) -> None:
    """A node has an edge for each tensor argument, or for each item of one list."""
    returns = {
        member.unmarked for result in operator.schema.returns for member in result.type.members
    }
    lists = [(p.kinds, p.optional) for p in operator.tensor_lists]
    if operator.mutated:
        problem = "changes its arguments, so it can have no derivative"
    elif lists and (operator.tensors or lists != [(("Tensor[]",), False)]):
        problem = "takes a list of tensors and other tensors, so its derivative follows its body"
    elif returns != {"Tensor"}:
        problem = "can have a derivative here if it returns only tensors, in no list"
    else:
        return
    raise SourceError(position, f"`{operator.name}` {problem}; remove this entry")


def check_syntax(entry: Mapping, report: Report) -> None:
    """All that can be checked of an entry whose operator is unknown."""
    readers = {"let": _let, "surrogate": document.flag}
    for key in entry.keys:
        if key in readers:
            entry.read(key, readers[key], report)
        elif key not in DERIVATIVE_KEYS and nearest(key, DERIVATIVE_KEYS) != "name":
            entry.read(key, _gradient, report)


def read_derivative(
    entry: Mapping, operator: Operator, is_sound: bool, report: Report
) -> Derivative:
    """Reports every mistake, and leaves out the formulas that have one.

    Unless the operator `is_sound`, it is not known which of its arguments can be floating.
    """
    _check_operator(operator, entry.position)
    tensors = operator.tensors + operator.tensor_lists
    differentiable = operator.differentiable + operator.tensor_lists
    known = [*DERIVATIVE_KEYS, *(parameter.name for parameter in tensors)]
    report.attempt(entry.allow, known, "key or tensor argument")
    missing = [f"`{p.name}`" for p in differentiable if not entry.mentions(p.name, known)]
    if missing and is_sound:
        message = (
            f"the derivative of `{operator.name}` does not cover {', '.join(missing)}; "
            f"give {'each' if missing[1:] else 'it'} a formula, or `{NO_GRADIENT}` "
            f"or `{MISSING}`"
        )
        report.add(SourceError(entry.position, message))
    formulas, unwritten = {}, set()
    for parameter in tensors:
        formula = entry.read(parameter.name, _gradient, report)
        if _word(entry.values.get(parameter.name)) == MISSING:
            formula = refusal(operator, parameter.name, entry.values[parameter.name].position)
            unwritten.add(parameter.name)
        if formula and is_sound and parameter not in differentiable:
            message = f"`{parameter.name}` is never floating, so it has no gradient; remove this"
            report.add(SourceError(formula.position, message))
        elif formula:
            formulas[parameter.name] = formula
    let = entry.read("let", _let, report)
    if let is None and entry.mentions("let", known):
        formulas = {}  # whose names might all be those of `let`
    surrogate = entry.read("surrogate", document.flag, report)
    return Derivative(let, formulas, bool(surrogate), entry.position, frozenset(unwritten))
