"""Types the formulas of an operator that compiles to C."""

from __future__ import annotations

from dataclasses import dataclass

from .._dtypes import DType
from .._front.model import Operator, Pack, Reduction, Rowwise, Scan
from .._ir.calls import Elaborator
from .._ir.cases import Answers
from .._ir.evaluate import Scope
from .._ir.folds import ALONG_ROW
from .._ir.graph import ROW, Type
from .._ir.reductions import Reducer
from .._ir.scans import scan_outputs
from . import arguments
from .plans import Loop, Program, Rows


@dataclass(frozen=True)
class Forward:
    """One case of an operator in one dtype, before its calls are inlined."""

    elaborator: Elaborator
    common: DType
    scope: Scope
    program: Loop | Rows | Reducer
    steps: Reducer | None = None  # of a scan
    results_are_states: bool = False  # of a scan, exactly, so that its gradient can read them

    def lowered(self) -> Program:
        lower, program = self.elaborator.lower, self.program
        if isinstance(program, Loop):
            return Loop(lower(program.outputs))
        if isinstance(program, Rows):
            return Rows(lower(program.outputs), program.per_row)
        return self._lowered_steps(program)

    def _lowered_steps(self, steps: Reducer) -> Reducer:
        parts = (steps.identity, steps.map, steps.combine, steps.outputs)
        identity, map_, combine, outputs = map(self.elaborator.lower, parts)
        return Reducer(identity, map_, combine, outputs, steps.commutative)

    def reducer(self) -> Reducer | None:
        """The lowered formulas of a reduction or a scan."""
        steps = self.program if isinstance(self.program, Reducer) else self.steps
        return steps and self._lowered_steps(steps)


def elaborate(pack: Pack, operator: Operator, answers: Answers, common: DType) -> Forward:
    along_rows = isinstance(operator.body, Rowwise)
    elaborator = Elaborator(pack, answers, common)
    scope = arguments.scope(operator, common, elaborator)
    if isinstance(operator.body, Scan):
        steps = elaborator.typer(operator, common, scope, ALONG_ROW).reducer()
        outputs = scan_outputs(elaborator, steps, operator.body)
        return Forward(elaborator, common, scope, Rows(outputs, (False,) * len(outputs)), steps)
    if isinstance(operator.body, Reduction):
        return Forward(
            elaborator,
            common,
            scope,
            elaborator.typer(operator, common, scope, ALONG_ROW).reducer(),
        )
    outputs = elaborator.body(
        operator, dict(scope), Type(common), ALONG_ROW if along_rows else None
    )
    program = (
        Rows(outputs, tuple(ROW not in node.axes for node in outputs))
        if along_rows
        else Loop(outputs)
    )
    return Forward(elaborator, common, scope, program)
