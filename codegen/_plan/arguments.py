"""How one case of a kernel sees its operator's arguments."""

from __future__ import annotations

from functools import partial

from .._dtypes import ALL, DType
from .._front.model import Native, Operator, Parameter
from .._ir import algebra, graph
from .._ir.algebra import TypingError
from .._ir.calls import Elaborator, own_dtype, scalar_dtype
from .._ir.cases import Answers, Question, ask
from .._ir.evaluate import Lazy, Scope, TextArgument, Value
from .._ir.folds import ALONG_ROW
from .._ir.graph import BATCH, ROW, Node, Type
from .plans import Role, Slot

_MAX_SPECIALISED = 2


def compute_dtypes(operator: Operator) -> list[DType]:
    return [
        dtype for dtype in ALL if any(declared.compute is dtype for declared in operator.dtypes)
    ]


def number_question(parameter: Parameter) -> Question:
    return Question(parameter.name, "number")


def _role(operator: Operator, parameter: Parameter, answers: Answers) -> Role:
    if operator.has_rows and parameter.name in ("dim", "keepdim"):
        return Role.DIMS if parameter.name == "dim" else Role.KEEPDIM
    if parameter.is_tensor:
        return Role.SCALAR if answers.get(number_question(parameter)) else Role.OPERAND
    roles = {
        "Scalar": Role.SCALAR,
        "int": Role.CONSTANT,
        "float": Role.CONSTANT,
        "ScalarType": Role.DTYPE,
    }
    if isinstance(operator.body, Native):
        roles |= {"bool": Role.CONSTANT, "Device": Role.DEVICE}
    return roles.get(parameter.kinds[0], Role.OPAQUE) if len(parameter.kinds) == 1 else Role.OPAQUE


def slots(operator: Operator, answers: Answers) -> tuple[Slot, ...]:
    return tuple(
        Slot(p.name, _role(operator, p, answers), p.promotes, p.own_dtypes or frozenset())
        for p in operator.parameters
    )


def operand(parameter: Parameter, common: DType, elaborator: Elaborator) -> Node:
    dtype = own_dtype(parameter, elaborator.default_float) if parameter.own_dtypes else common
    return graph.element(parameter.name, dtype, BATCH if parameter.per_row else ROW)


def _is_neutral(value: object) -> bool:
    return isinstance(value, int | float) and value in (0, 1)


def _may_specialise(name: str, answers: Answers) -> bool:
    """Each such argument doubles the kernels, so only the first few that a formula reads do."""
    tested = [q.argument for q in answers if q.test == "equals" and _is_neutral(q.value)]
    return name in tested or len(tested) < _MAX_SPECIALISED


def _value(parameter: Parameter, role: Role, common: DType, elaborator: Elaborator) -> Value:
    answers, name = elaborator.answers, parameter.name
    if parameter.optional and ask(answers, Question(name, "none")):
        return None
    if role is Role.OPERAND:
        return operand(parameter, common, elaborator)
    if parameter.kinds == ("str",):
        return TextArgument(name)
    if parameter.kinds == ("bool",):
        return algebra.constant(ask(answers, Question(name, "true")))
    if role not in (Role.SCALAR, Role.CONSTANT):
        raise TypingError(f"`{name}` is not a number, so a kernel's formula cannot use it")
    dtype, default = scalar_dtype(parameter, common), parameter.default
    # A default of 0 or 1 usually switches a term off, so it gets a kernel without that term.
    if (
        _is_neutral(default)
        and not parameter.is_tensor  # which the binding could not compare with the default
        and _may_specialise(name, answers)
        and ask(answers, Question(name, "equals", default))
    ):
        return algebra.cast(algebra.constant(int(default == 1)), Type(dtype, weak=True))
    return graph.scalar(name, dtype)


def scope(operator: Operator, common: DType, elaborator: Elaborator) -> Scope:
    roles = (slot.role for slot in slots(operator, elaborator.answers))
    names: Scope = {
        parameter.name: Lazy(partial(_value, parameter, role, common, elaborator))
        for parameter, role in zip(operator.parameters, roles, strict=True)
    }
    if "dim" in names and operator.body.sees_row:
        names["dim"] = ALONG_ROW
    return names
