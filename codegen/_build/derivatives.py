"""The higher derivatives of indexed operators, each generated when it is first needed."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any, NamedTuple

from .._diagnostics import Report
from .._dtypes import BY_NAME, DType
from .._emit import c_kernels, cuda_programs
from .._front.model import Pack
from .._front.packs import read_callees, read_draft
from .._front.traces import TRACE_FILE, read_trace
from .._ir.cases import Question
from .._ir.programs import Program
from .._plan.indexed import IndexedCase
from .._plan.plans import MAX_SLOTS, Case, Plan, Slot
from .._schedule.pipeline.scheduling import schedule_pipeline
from .sources import Checked

REQUEST_FILE = "derivative.json"
SYMBOL = "derivative"


class Derivative(NamedTuple):
    pack: Pack
    case: IndexedCase
    dtype: DType
    slots: list[Slot]  # the arguments of its kernel
    program: Program

    @property
    def fits_a_kernel(self) -> bool:
        return len(self.slots) + len(self.program.outputs) <= MAX_SLOTS


def derivative(directory: Path, root: Path, request: dict[str, Any]) -> Derivative:
    """`directory` has the YAML of the operator's pack, unless that is built in, at `root`."""
    pack = read_callees(root)
    if (directory / TRACE_FILE).exists():
        pack = read_trace(directory, pack)
    elif not request["is_builtin"]:
        # The pack's C is not here, and the entries that need it are of no concern.
        pack = read_draft(directory, pack, Report()).pack
    operator = next(each for each in pack.operators if each.key == request["operator"])
    answers = {Question(*question): answer for *question, answer in request["answers"]}
    dtype, order = BY_NAME[request["dtype"]].compute, request["order"]
    case = IndexedCase(pack, operator, answers, [dtype])
    inputs = [parameter for parameter in operator.tensors if parameter.name in request["inputs"]]
    slots, _ = case.gradient_slots(len(inputs), order)
    return Derivative(pack, case, dtype, slots, case.gradient(dtype, inputs, order))


def check_request(directory: Path, root: Path) -> Checked:
    found = derivative(directory, root, json.loads((directory / REQUEST_FILE).read_bytes()))
    if not found.fits_a_kernel:
        raise NotImplementedError(f"a kernel has at most {MAX_SLOTS} arguments and results")
    operator = found.case.operator
    kernel = found.case.gradient_kernel(
        SYMBOL, found.slots, {found.dtype: schedule_pipeline(found.program)}
    )
    return Checked(
        Pack(directory, (), found.pack),
        {"operators.py": ""},
        {SYMBOL: c_kernels.operator_source(Plan(operator, Case(SYMBOL, kernel, None)))},
        {SYMBOL: json.dumps(cuda_programs.programs_of(kernel))},
        c_kernels.pipeline_sources(operator, [kernel]),
    )
