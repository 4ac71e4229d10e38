"""The schedule of a program that takes one row at a time."""

from __future__ import annotations

from dataclasses import dataclass

from .._dtypes import DType, Kind
from .._ir.graph import BATCH, Node, walk
from .._ir.programs import Program
from .._ir.rare_folds import guard_rare_folds
from .passes import passes_of
from .row_buffers import Buffered, buffered
from .row_registers import InRegisters, in_registers


@dataclass(frozen=True)
class Rows:
    """Its three forms differ in what they store between passes."""

    outputs: tuple[Node, ...]
    per_row: tuple[bool, ...]  # whether each output has one value a row
    single_inputs: frozenset[str]  # those that have one value a row
    sequential: bool  # whether a scan must take the elements one by one
    row: Buffered
    columns: Buffered | None  # for short rows side by side, one to a vector lane
    device: InRegisters

    @property
    def roots(self) -> tuple[Node, ...]:
        return self.outputs


def _columns(program: Program) -> Buffered:
    """Rows that are side by side cannot each skip a fold, so none has a guard."""
    values, per_row = program.values, program.per_row
    return buffered(values, per_row, passes_of(values, per_row), side_by_side=True)


def rows(program: Program, common: DType) -> Rows:
    outputs, per_row = guard_rare_folds(program.values), program.per_row
    passes = passes_of(outputs, per_row)
    inputs = (node for node in walk(outputs) if node.op == "input")
    scans = (task for each in passes for task in each.tasks if task.op == "scan")
    # Other dtypes do not repay the compiler's time for a second function.
    by_columns = common.kind is Kind.FLOATING
    return Rows(
        program.values,
        per_row,
        single_inputs=frozenset(node.detail for node in inputs if node.axes == BATCH.axes),
        sequential=any(task.detail.sequential for task in scans),
        row=buffered(outputs, per_row, passes, side_by_side=False),
        columns=_columns(program) if by_columns else None,
        device=in_registers(outputs, per_row, passes),
    )
