"""Gradients that exist, but that no entry gives. Asking for one raises, and never gives zero."""

from __future__ import annotations

import ast
from collections.abc import Iterator, Sequence
from dataclasses import replace

from .._diagnostics import Position
from .bodies import read_formula
from .code import METADATA, Code
from .document import Text
from .model import Derivative, Formula, Native, Operator


def refusal(operator: Operator, name: str, position: Position) -> Formula:
    """The formula of an input that is `not_implemented`."""
    message = f"the derivative of {operator.name}() by `{name}` is not implemented"
    code = f"raise pyops._runtime._errors.MissingDerivativeError({message!r})\n0"
    return read_formula(Text(code, position))


def _refusing(operator: Operator, entry: Derivative) -> Operator:
    """With a refusal for each input that the entry has no formula for."""
    names = [p.name for p in operator.differentiable if p.name not in entry.formulas]
    formulas = entry.formulas | {name: refusal(operator, name, entry.position) for name in names}
    entry = replace(entry, formulas=formulas, missing=entry.missing.union(names))
    return replace(operator, derivative=entry)


def _carriers_of_grad(entry: Derivative) -> set[str]:
    names = {"grad", "grads"}
    for code in entry.codes:
        for statement in code.statements:
            part = Code(code.text, (statement,))
            if part.names_read & names:
                names |= part.assigned
    return names


def _reads_elements(node: ast.AST, names: set[str]) -> bool:
    if isinstance(node, ast.Attribute) and node.attr in METADATA:
        return False
    if isinstance(node, ast.Name):
        return node.id in names
    return any(_reads_elements(child, names) for child in ast.iter_child_nodes(node))


def _given_grad(entry: Derivative, callees: Sequence[Operator]) -> Iterator[tuple[Operator, str]]:
    """The callees that a formula passes its `grad` to, with the name of that argument."""
    names = _carriers_of_grad(entry)
    for call in (node for code in entry.codes for node in code.nodes):
        if not (isinstance(call, ast.Call) and isinstance(call.func, ast.Name)):
            continue
        for callee in (each for each in callees if call.func.id in each.names):
            positional = zip((p.name for p in callee.parameters), call.args, strict=False)
            for name, value in (*positional, *((k.arg, k.value) for k in call.keywords)):
                if name and _reads_elements(value, names):
                    yield callee, name


def _constant_inputs(operator: Operator) -> list[str]:
    entry = operator.derivative
    return [p.name for p in operator.differentiable if entry and p.name not in entry.formulas]


def _lacks_entry(operator: Operator) -> bool:
    is_private_kernel = isinstance(operator.body, Native) and operator.name.startswith("_")
    needs_entry = operator.has_floating_result and operator.differentiable and not operator.mutated
    return bool(is_private_kernel and needs_entry and operator.derivative is None)


def with_refusals(operators: Sequence[Operator]) -> list[Operator]:
    """A private native operator needs no entry. Nor is a backward kernel constant, even if its
    entry says so: that is known by a formula passing `grad` to an input with no gradient."""
    constant = [operator for operator in operators if _constant_inputs(operator)]
    entries = (operator.derivative for operator in operators if operator.derivative and constant)
    backward_kernels = {
        callee
        for entry in entries
        for callee, name in _given_grad(entry, constant)
        if name in _constant_inputs(callee)
    }
    return [
        _refusing(each, each.derivative or Derivative(None, {}, False, each.position))
        if each in backward_kernels or _lacks_entry(each)
        else each
        for each in operators
    ]
