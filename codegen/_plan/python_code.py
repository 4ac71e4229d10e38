"""Finds what the derivative formulas that run as Python need."""

from __future__ import annotations

import ast
from collections.abc import Collection

from .._dtypes import ALL
from .._front.code import METADATA, Code
from .._front.model import Derivative, Operator, Pack
from .._ir.lookup import INTRINSICS, resolve

HELPERS = ("pyops", "geometry", "_helpers")


def can_fuse(pack: Pack, operator: Operator) -> bool:
    """Whether its derivative stays within its kind. An unknown function is reported later."""
    assert operator.derivative is not None
    sees_row = operator.body.sees_row
    for node in (node for code in operator.derivative.codes for node in code.nodes):
        if isinstance(node, ast.Attribute):
            return False
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Name):
            name = node.func.id
            if (
                name in pack.names
                and name not in INTRINSICS
                and not resolve(pack, name, None, sees_row)
            ):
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


def shared_statements(derivative: Derivative) -> list[ast.stmt]:
    """Those of `let` that the formulas of several inputs need. A pass runs each of them once."""
    needs = [
        [statement for code in formula.codes for statement in needed_statements(derivative, code)]
        for formula in derivative.formulas.values()
    ]
    every = derivative.let.statements if derivative.let else ()
    return [statement for statement in every if sum(statement in need for need in needs) > 1]


def find_uses(operator: Operator, name: str, values: Collection[str]) -> tuple[set[str], set[str]]:
    """The values whose elements an input's formula reads, and those it only inspects."""
    derivative = operator.derivative
    assert derivative is not None
    single = len(operator.result_names) == 1
    reads: set[str] = set()
    inspects: set[str] = set()
    for dtype in ALL:
        if dtype.inexact and dtype in operator.dtypes:
            derivative.formulas[name].for_dtype(dtype.compute)
    for code in derivative.formulas[name].codes:
        whole = Code(code.text, tuple(needed_statements(derivative, code)))
        inspected = {
            node.value
            for node in whole.nodes
            if isinstance(node, ast.Attribute) and node.attr in METADATA
        }
        for use in whole.reads:
            value = operator.result_names[0] if use.id == "result" and single else use.id
            if value in values:
                (inspects if use in inspected else reads).add(value)
    return reads, inspects
