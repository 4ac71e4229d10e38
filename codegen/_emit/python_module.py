"""The one generated Python module of a pack."""

from __future__ import annotations

from .._diagnostics import Report
from .._plan.bindings import Binding
from .._plan.plans import PackPlan
from .python_bindings import binding_source, dispatcher_source
from .python_operators import implementation_source
from .rendering import origin, render


def module_source(plan: PackPlan, bindings: list[Binding], report: Report) -> str:
    operators = []
    for each in plan.with_helpers:
        with report.collecting():
            operators.append((origin(each.operator), implementation_source(plan.pack, each)))
    namespaces: dict[str, list[str]] = {}
    for binding in bindings:
        namespaces.setdefault(binding.owner, []).append(binding_source(binding))
    return render(
        "operators.py",
        is_builtin=plan.pack.builtin is None,
        operators=operators,
        dispatchers=[dispatcher_source(binding) for binding in bindings],
        namespaces=namespaces,
    )
