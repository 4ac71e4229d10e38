"""Picks a program's schedule by its pattern."""

from __future__ import annotations

from .._dtypes import DType
from .._ir.programs import Program
from .elementwise import Elementwise, elementwise
from .folding import Folding, folding
from .pipeline.model import Pipeline
from .pipeline.scheduling import schedule_pipeline
from .rows import Rows, rows

# Each has `outputs`, which give the results their dtypes, and `roots`, under which lies every
# value that it reads.
Schedule = Elementwise | Folding | Rows | Pipeline


def schedule(program: Program, common: DType) -> Schedule:
    """The program is lowered, and `common` is the dtype that it computes in."""
    if program.tensors:
        return schedule_pipeline(program)
    if program.dims is None:
        return elementwise(program.values)
    if program.dims.reduces:
        return folding(program)
    return rows(program, common)
