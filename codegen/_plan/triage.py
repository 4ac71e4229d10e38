"""Finds the mistakes that need no types, and sets aside the operators that they would affect."""

from __future__ import annotations

from dataclasses import replace

from .._diagnostics import Report
from .._front.model import Operator, Pack
from .._front.packs import Draft, without_gradient
from .inlining import callers
from .mistakes import Inspector


def triage(draft: Draft, inspector: Inspector, report: Report) -> tuple[Pack, set[Operator]]:
    """Returns the pack to plan, and its operators whose planning could only mislead."""
    operators, unsound = [], set[Operator]()
    for operator in draft.pack.operators:
        before = report.failures
        inspector.check_body(operator)
        is_sound, before = (
            report.failures == before and operator not in draft.flawed,
            report.failures,
        )
        inspector.check_derivative(operator)
        operators.append(operator if report.failures == before else without_gradient(operator))
        if not is_sound:
            unsound.add(operators[-1])
    pack = replace(draft.pack, operators=tuple(operators))
    names = draft.doubtful.union(*(operator.names for operator in unsound))
    return pack, unsound | callers(pack, names)
