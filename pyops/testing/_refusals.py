"""Tells why a call raised: on purpose, by accident, or because the operator is broken."""

from __future__ import annotations

import dis
from enum import Enum

from pyops._runtime import _errors
from pyops.testing._declarations import model
from pyops.testing._kinds import traits

_REFUSALS = (
    _errors.BadIndexError,
    _errors.IntegerDivisionError,
    _errors.NumberOverflowError,
    _errors.UnsupportedDTypeError,
)


class Cause(Enum):
    INTENDED = "the entry's own checks, dtypes or `raise` rule the arguments out"
    INCIDENTAL = "something that it calls raises, which may be a mistake"
    BROKEN = "no arguments could excuse it"


def _raised_by_the_entry(operator: model.Operator, error: Exception) -> bool:
    """By a `raise` statement or by `geometry`, and not in a callee, unless that is private or an
    overload."""
    if (trace := error.__traceback__) is None:
        return False
    while trace.tb_next:
        trace = trace.tb_next
    frame = trace.tb_frame
    is_raise = dis.opname[frame.f_code.co_code[trace.tb_lasti]] == "RAISE_VARARGS"
    callees = vars(error).get("_schemas", [])[:-1]  # the innermost first
    return (
        (is_raise or isinstance(error, _errors.ShapeError))
        and not frame.f_globals.get("__name__", "").startswith("pyops._calls")
        and all(schema.startswith(("_", f"{operator.name}.")) for schema in callees)
    )


def cause_of(operator: model.Operator, error: Exception) -> Cause:
    if isinstance(error, AttributeError | NameError | _errors.StorageBoundsError):
        return Cause.BROKEN
    intended = (
        not traits(operator).python
        or isinstance(error, _REFUSALS)
        or _raised_by_the_entry(operator, error)
    )
    return Cause.INTENDED if intended else Cause.INCIDENTAL
