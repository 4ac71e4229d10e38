"""Runs every check on one operator."""

from __future__ import annotations

import textwrap
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

import pyops
from pyops._runtime._errors import MissingDerivativeError
from pyops.testing._check_branch_points import check_branch_points
from pyops.testing._check_derivatives import check_gradient, check_second_order
from pyops.testing._check_device import Target, check_device
from pyops.testing._check_formula import check_formula
from pyops.testing._check_forward_mode import check_forward_mode
from pyops.testing._check_identity import check_identity
from pyops.testing._check_inputs import check_inputs
from pyops.testing._check_layouts import check_layouts
from pyops.testing._check_memory import check_memory
from pyops.testing._check_meta import check_meta
from pyops.testing._check_reference import check_reference
from pyops.testing._check_sizes import check_sizes
from pyops.testing._check_threads import check_threads
from pyops.testing._check_variants import check_variants
from pyops.testing._check_vmap import check_vmap
from pyops.testing._declarations import Check
from pyops.testing._findings import Finding, HintError, Status, describe, failed, not_run
from pyops.testing._inputs import Inputs
from pyops.testing._subjects import Subject

_Run = Callable[[Inputs], Iterator[Finding]]
# What runs each check, and the one whose failure would make its own meaningless.
_CHECKS: dict[Check, tuple[_Run, Check | None]] = {
    Check.INPUTS: (check_inputs, None),
    Check.MEMORY: (check_memory, Check.INPUTS),
    Check.IDENTITY: (check_identity, Check.INPUTS),
    Check.SIZES: (check_sizes, Check.MEMORY),
    Check.VARIANTS: (check_variants, Check.SIZES),
    Check.LAYOUTS: (check_layouts, Check.SIZES),
    Check.THREADS: (check_threads, Check.SIZES),
    Check.FORMULA: (check_formula, Check.INPUTS),
    Check.REFERENCE: (check_reference, Check.MEMORY),
    Check.GRADIENT: (check_gradient, Check.MEMORY),
    Check.SECOND_ORDER: (check_second_order, Check.GRADIENT),
    Check.BRANCH_POINTS: (check_branch_points, Check.SECOND_ORDER),
    Check.FORWARD_MODE: (check_forward_mode, Check.GRADIENT),
    Check.VMAP: (check_vmap, Check.SIZES),
    Check.META: (check_meta, Check.SIZES),
}


@dataclass(frozen=True)
class Report:
    operator: str
    findings: list[tuple[Check, Finding]]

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


def _findings(check: Check, run: _Run, inputs: Inputs) -> list[Finding]:
    operator, skipped = inputs.operator, inputs.operator.hints.skipped
    of_gradient = check in (Check.SECOND_ORDER, Check.BRANCH_POINTS)
    if reason := skipped.get(check) or (of_gradient and skipped.get(Check.GRADIENT)):
        return [not_run(f"its entry skips this: {reason}")]
    inputs.subject.witness(check)
    inputs.reseed(check)
    try:
        return list(run(inputs))
    except MissingDerivativeError as error:
        return [not_run(str(error))]
    except HintError as error:
        return [failed(error.position, str(error))]
    except Exception as error:
        return [failed(operator.position, f"the check was stopped by {describe(error)}")]


def run_checks(subject: Subject, target: Target | None = None) -> Report:
    checks = _CHECKS
    if target:
        on_device = partial(check_device, target=target), Check.INPUTS
        checks = {Check.INPUTS: _CHECKS[Check.INPUTS], Check.DEVICE: on_device}
    inputs = Inputs(subject)
    findings: list[tuple[Check, Finding]] = []
    causes: dict[Check | None, Check] = {}  # for each that failed or was left out, the one to blame
    # Samples overflow and leave domains on purpose.
    with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"), pyops.enable_grad():
        for check, (run, needed) in checks.items():
            if cause := causes.get(needed):
                causes[check] = cause
                if cause not in (Check.INPUTS, Check.MEMORY):
                    findings.append((check, not_run(f"`{cause}` must pass first")))
                continue
            found = _findings(check, run, inputs)
            findings += [(check, finding) for finding in found]
            if any(finding.decisive for finding in found):
                causes[check] = check
    return Report(str(subject), findings)
