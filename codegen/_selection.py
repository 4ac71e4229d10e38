"""Finds the operators that a command line names."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path

from ._diagnostics import BuildError, suggestion
from ._front.model import Operator, Pack


def qualified_name(operator: Operator) -> str:
    """As in `linalg.norm.matrix`. No other operator of the pack has it."""
    return ".".join(filter(None, (operator.module, operator.schema.full_name)))


def _spellings(operator: Operator) -> set[str]:
    names = {*operator.names, operator.schema.full_name}
    names |= {f"{operator.module}.{name}" for name in names if operator.module}
    return names.union(operator.other_names)


def select_operators(pack: Pack, names: Iterable[str]) -> list[Operator]:
    """A name without an overload, or without a module, selects all that have it."""
    selected: dict[Operator, None] = {}
    for name in names:
        found = [operator for operator in pack.operators if name in _spellings(operator)]
        if not found:
            hint = suggestion(name, {each for op in pack.operators for each in _spellings(op)})
            if pack.builtin and pack.builtin.named(name):
                hint = "; it is built in, so run this outside the pack's folder"
            elif Path(name).is_dir():
                hint = f"; for the pack in that folder, give `--pack {name}`"
            where = f"the pack in {pack.directory}" if pack.builtin else "the built-in library"
            raise BuildError(f"{where} has no operator `{name}`{hint}")
        selected |= dict.fromkeys(found)
    return list(selected)
