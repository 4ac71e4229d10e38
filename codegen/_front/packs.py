"""Loads a folder's YAML files as a pack."""

from __future__ import annotations

import os
from dataclasses import replace
from pathlib import Path

from .._diagnostics import BuildError, Report, SourceError
from .derivatives import read_derivative
from .document import Mapping, Text, Value, read_entries
from .model import Derivative, Operator, Pack
from .operators import read_operator

OPERATORS_FILE = "native_functions.yaml"
DERIVATIVES_FILE = "derivatives.yaml"


def _entries(path: Path, report: Report) -> tuple[Value, ...]:
    misnamed = path.with_suffix(".yml")
    if not path.exists() and misnamed.exists():
        raise BuildError(f"{misnamed}: rename this file to {path.name}")
    if not path.exists() and path.name == DERIVATIVES_FILE:
        return ()
    relative = os.path.relpath(path)
    with report.collecting():
        return read_entries(path, str(path) if relative.startswith("..") else relative)
    return ()


def _operator_name(entry: Value, key: str) -> str:
    """The name that an entry is about, even if the entry is otherwise unreadable."""
    value = entry.values.get(key) if isinstance(entry, Mapping) else None
    return value.value.split("(")[0].split(".")[0].strip() if isinstance(value, Text) else ""


def read_pack(directory: Path, builtin: Pack | None) -> Pack:
    """Raises `BuildError` with the mistakes of every entry."""
    report = Report()
    entries = _entries(directory / OPERATORS_FILE, report)
    rules = _entries(directory / DERIVATIVES_FILE, report)
    report.raise_if_any()

    operators: dict[str, Operator] = {}
    for entry in entries:
        with report.collecting():
            operator = read_operator(entry, directory, builtin is None)
            first = operators.setdefault(operator.key, operator)
            if first is not operator:
                raise SourceError(
                    operator.position,
                    f"`{operator.schema.full_name}` is already declared on line "
                    f"{first.position.line}; "
                    f"an overload needs a name of its own, as in `{operator.name}.other`",
                )

    # A derivative of an entry that has its own error would only add a misleading one.
    broken = {_operator_name(entry, "func") for entry in entries} - {
        op.name for op in operators.values()
    }
    declared = list(operators.values())
    derivatives: dict[Operator, Derivative] = {}
    for rule in rules:
        if _operator_name(rule, "name") in broken:
            continue
        with report.collecting():
            operator, derivative = read_derivative(rule, declared)
            if operator in derivatives:
                line = derivatives[operator].position.line
                raise SourceError(
                    derivative.position,
                    f"`{operator.name}` already has a derivative on line {line}",
                )
            derivatives[operator] = derivative
    report.raise_if_any()
    return Pack(
        directory, tuple(replace(op, derivative=derivatives.get(op)) for op in declared), builtin
    )
