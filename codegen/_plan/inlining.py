"""Which kernels inline which operators, as far as the names in their formulas show."""

from __future__ import annotations

from collections.abc import Collection

from .._front.model import Operator, Pack
from .._ir.primitives import PRIMITIVES


def _names_used(operator: Operator) -> set[str]:
    if not (codes := operator.formula_codes):
        return set()
    codes += operator.derivative.codes if operator.derivative else ()
    return {name for code in codes for name in code.names_read}


def callers(pack: Pack, names: Collection[str]) -> set[Operator]:
    """The kernels that inline one of these operators, at any depth."""
    if pack.builtin is None and any(each.operator in names for each in PRIMITIVES.values()):
        return set(pack.operators)  # any symbol or gradient might need it
    by_callee: dict[str, list[Operator]] = {}
    for operator in pack.operators if names else ():
        for name in _names_used(operator):
            by_callee.setdefault(name, []).append(operator)
    found, pending = set[Operator](), list(names)
    while pending:
        for caller in by_callee.pop(pending.pop(), ()):
            found.add(caller)
            pending += caller.names
    return found


def callees_first(pack: Pack) -> list[Operator]:
    """The pack's operators, each after those that it inlines, where no cycle prevents that."""
    own, seen, order = set(pack.operators), set(), []
    stack = [(operator, False) for operator in reversed(pack.operators)]
    while stack:
        operator, is_expanded = stack.pop()
        if is_expanded:
            order.append(operator)
        elif operator in own and operator not in seen:
            seen.add(operator)
            callees = (op for name in sorted(_names_used(operator)) for op in pack.named(name))
            stack += [(operator, True), *((callee, False) for callee in callees)]
    return order
