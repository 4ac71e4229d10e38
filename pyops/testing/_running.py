"""Runs every check on one operator."""

from __future__ import annotations

import textwrap
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

import pyops
from pyops.testing._check_branch_points import check_branch_points
from pyops.testing._check_derivatives import check_gradient, check_second_order
from pyops.testing._check_formula import check_formula
from pyops.testing._check_inputs import check_inputs
from pyops.testing._check_layouts import check_layouts
from pyops.testing._check_reference import check_reference
from pyops.testing._check_sizes import check_sizes
from pyops.testing._check_threads import check_threads
from pyops.testing._check_variants import check_variants
from pyops.testing._findings import Finding, HintError, Status, describe, failed, not_run
from pyops.testing._inputs import Inputs
from pyops.testing._subjects import Subject


@dataclass(frozen=True)
class Check:
    name: str  # also in the generator's `hints.py`, which validates `skip`
    run: Callable[[Inputs], Iterator[Finding]]
    needs: str = "inputs"  # the check whose failure would make this one's meaningless


CHECKS = (
    Check("inputs", check_inputs),
    Check("sizes", check_sizes),
    Check("variants", check_variants, needs="sizes"),
    Check("layouts", check_layouts, needs="sizes"),
    Check("threads", check_threads, needs="sizes"),
    Check("formula", check_formula),
    Check("reference", check_reference),
    Check("gradient", check_gradient),
    Check("second order", check_second_order, needs="gradient"),
    Check("branch points", check_branch_points, needs="second order"),
)


@dataclass(frozen=True)
class Report:
    operator: str
    findings: list[tuple[str, Finding]]  # each with the name of its check

    @property
    def status(self) -> Status:
        return max(finding.status for _, finding in self.findings)

    def text(self, least: Status = Status.PASSED) -> str:
        """A line for the operator, and the findings that are at least that severe."""
        verdict = "incomplete" if self.status is Status.NOT_RUN else str(self.status)
        figures = [finding.headline for _, finding in self.findings if finding.headline]
        lines = [f"{self.operator}: {', '.join([verdict, *figures])}"]
        for check, finding in self.findings:
            if finding.status >= least:
                head = f"  {check:<14} {finding.status!s:<8} "
                lines.append(head + textwrap.indent(finding.text, " " * len(head)).lstrip())
        return "\n".join(lines)


def _findings(check: Check, inputs: Inputs) -> list[Finding]:
    operator = inputs.operator
    if reason := operator.hints.skipped.get(check.name):
        return [not_run(f"its entry skips this: {reason}")]
    inputs.reseed(check.name)
    try:
        return list(check.run(inputs))
    except HintError as error:
        return [failed(error.position, str(error))]
    except Exception as error:
        return [failed(operator.position, f"the check was stopped by {describe(error)}")]


def run_checks(subject: Subject) -> Report:
    inputs = Inputs(subject)
    findings: list[tuple[str, Finding]] = []
    causes: dict[str, str] = {}  # for each check that failed or was left out, the one that failed
    # Samples overflow and leave domains on purpose.
    with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"), pyops.enable_grad():
        for check in CHECKS:
            if cause := causes.get(check.needs):
                causes[check.name] = cause
                if cause != "inputs":
                    findings.append((check.name, not_run(f"`{cause}` must pass first")))
                continue
            found = _findings(check, inputs)
            findings += [(check.name, finding) for finding in found]
            if any(finding.status is Status.FAILED for finding in found):
                causes[check.name] = check.name
    return Report(str(subject), findings)
