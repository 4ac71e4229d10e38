"""The program of an operator whose formulas see one element, or one row, at a time."""

from __future__ import annotations

from dataclasses import dataclass

from .._dtypes import DType
from .._front.model import Operator, Pack, Reduction, Scan
from .._ir.arrays import sizes_of
from .._ir.calls import Elaborator
from .._ir.cases import Answers
from .._ir.evaluate import Scope
from .._ir.folds import ALONG_ROW
from .._ir.graph import BATCH, ROW, Type, element
from .._ir.programs import Dims, Program, broadcast_program
from .._ir.reductions import Reducer
from .._ir.scans import scan_outputs
from . import arguments


@dataclass(frozen=True)
class Forward:
    """One case of an operator in one dtype, before its calls are inlined."""

    elaborator: Elaborator
    common: DType
    scope: Scope
    program: Program
    steps: Reducer | None = None  # of a reduction or a scan
    results_are_states: bool = False  # of a scan, exactly, so that its gradient can read them
    may_select: bool = True  # if not, its values only stand in for those of a pipeline

    def lowered(self) -> Program:
        return self.program.mapped(self.elaborator.lower)

    def lowered_steps(self) -> Reducer | None:
        if (steps := self.steps) is None:
            return None
        parts = (steps.identity, steps.map, steps.combine, steps.outputs)
        identity, map_, combine, outputs = map(self.elaborator.lower, parts)
        return Reducer(identity, map_, combine, outputs, steps.commutative)


def _program_of_steps(elaborator: Elaborator, body: Reduction, steps: Reducer) -> Program:
    if isinstance(body, Scan):
        values = scan_outputs(elaborator, steps, body)
        return broadcast_program(values, [ROW] * len(values), Dims())
    state = steps.joint_fold(elaborator, ALONG_ROW)
    dims = Dims(reduces=True, allow_empty=body.allow_empty, empty_is_all=body.empty_dim_is_all)
    return broadcast_program(steps.finished(state), [BATCH] * len(steps.outputs), dims, state)


def elaborate(pack: Pack, operator: Operator, answers: Answers, common: DType) -> Forward:
    """It raises `NeedsLoops` if the formula is one for a pipeline."""
    is_fold = isinstance(operator.body, Reduction)
    elaborator = Elaborator(pack, answers, common, "unroll" if is_fold else "raise")
    scope = arguments.scope(operator, common, elaborator)
    if isinstance(body := operator.body, Reduction):
        steps = elaborator.typer(operator, common, scope, ALONG_ROW).reducer()
        return Forward(elaborator, common, scope, _program_of_steps(elaborator, body, steps), steps)
    row = ALONG_ROW if body.sees_row else None
    values = elaborator.body(operator, dict(scope), Type(common), row)
    along = [BATCH if row and ROW not in value.axes else ROW for value in values]
    program = broadcast_program(values, along, Dims() if row else None)
    return Forward(elaborator, common, scope, program)


def with_results_of(
    pipeline: Program, pack: Pack, operator: Operator, answers: Answers, common: DType
) -> Forward:
    """For a derivative's entry, which needs only the dtypes and the axes of the results."""
    elaborator = Elaborator(pack, answers, common)
    dims = Dims() if operator.has_rows else None
    along = [BATCH if dims and len(sizes_of(each)) == 1 else ROW for each in pipeline.outputs]
    pairs = enumerate(zip(pipeline.outputs, along, strict=True))
    values = [element(f"_output{k}", each.dtype, axis) for k, (each, axis) in pairs]
    scope = arguments.scope(operator, common, elaborator)
    return Forward(
        elaborator, common, scope, broadcast_program(values, along, dims), may_select=False
    )
