"""Which transforms each operator supports, as Markdown."""

from __future__ import annotations

from collections.abc import Sequence

from pyops.testing._check_derivatives import no_gradient_reason
from pyops.testing._declarations import Check, model
from pyops.testing._findings import Status
from pyops.testing._kinds import traits
from pyops.testing._running import Report
from pyops.testing._subjects import Subject

_COLUMNS = {
    Check.GRADIENT: "backward",
    Check.SECOND_ORDER: "double backward",
    Check.FORWARD_MODE: "forward mode",
    Check.VMAP: "vmap",
    Check.META: "meta",
}


def _why_absent(check: Check, operator: model.Operator, report: Report) -> str:
    if report.status is Status.FAILED:
        return "an earlier check failed"
    if check in (Check.VMAP, Check.META):
        return "it takes or gives no tensor"
    if operator.mutated and traits(operator).elementwise:
        return "it changes its arguments, and refuses to be recorded"
    return no_gradient_reason(operator) or "it has no floating input with a floating result"


def table(results: Sequence[tuple[Subject, Report]]) -> str:
    notes: dict[str, int] = {}
    lines = [
        f"| operator | {' | '.join(_COLUMNS.values())} |",
        "| --- " * (len(_COLUMNS) + 1) + "|",
    ]
    for subject, report in results:
        cells = []
        for check in _COLUMNS:
            found = [finding for each, finding in report.findings if each is check]
            worst = max(found, key=lambda finding: finding.status, default=None)
            if worst and worst.status is Status.PASSED:
                cells.append("ok")
                continue
            reason = worst.text if worst else _why_absent(check, subject.operator, report)
            reason = reason.partition("\n")[0].removeprefix("its entry skips this: ")
            label = worst.status if worst and worst.status > Status.NOT_RUN else "-"
            cells.append(f"{label!s} ({notes.setdefault(reason, len(notes) + 1)})")
        lines.append(f"| `{subject}` | {' | '.join(cells)} |")
    return "\n".join([*lines, "", *(f"{number}. {reason}" for reason, number in notes.items())])
