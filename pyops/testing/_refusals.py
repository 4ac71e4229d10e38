"""Tells why a call raised: on purpose, by accident, or because the operator is broken."""

from __future__ import annotations

import dis
import traceback
from enum import Enum
from types import TracebackType

from pyops._runtime._errors import BadIndexError, IntegerDivisionError, NumberOverflowError
from pyops.testing._declarations import model
from pyops.testing._kinds import traits


class Cause(Enum):
    INTENDED = "the entry's own checks, dtypes or `raise` rule the arguments out"
    INCIDENTAL = "something that it calls raises, which may be a mistake"
    BROKEN = "no arguments could excuse it"


def _raised_by_the_entry(operator: model.Operator, trace: TracebackType) -> bool:
    """By a `raise` statement, and not in a callee, unless that is private or an overload."""
    frames = [frame for frame, _ in traceback.walk_tb(trace)]
    while trace.tb_next:
        trace = trace.tb_next
    # The generator names an operator's implementation `_run_NAME`.
    names = [f.f_code.co_name for f in frames if f.f_code.co_name.startswith("_run_")]
    return (
        dis.opname[frames[-1].f_code.co_code[trace.tb_lasti]] == "RAISE_VARARGS"
        and not frames[-1].f_globals.get("__name__", "").startswith("pyops._calls")
        and all(name.startswith(("_run__", f"_run_{operator.name}__")) for name in names[1:])
    )


def cause_of(operator: model.Operator, error: Exception) -> Cause:
    text = str(error)
    if isinstance(error, AttributeError | NameError) or "out of bounds for a storage" in text:
        return Cause.BROKEN
    intended = (
        not traits(operator).python
        or isinstance(error, IntegerDivisionError | NumberOverflowError)
        or "not implemented for" in text
        or (isinstance(error, BadIndexError) and "dimension" in text)  # that the tensor lacks
        or (error.__traceback__ is not None and _raised_by_the_entry(operator, error.__traceback__))
    )
    return Cause.INTENDED if intended else Cause.INCIDENTAL
