"""What an operator's kind asks of its schema, and which forms that schema allows."""

from __future__ import annotations

from collections.abc import Iterator

from .._diagnostics import SourceError, raise_all
from .._dtypes import BY_NAME
from . import symbols
from .document import Text
from .model import (
    Composite,
    Indexed,
    Native,
    Operator,
    Parameter,
    Pointwise,
    View,
)

# A backward kernel takes the arguments, the outputs, their gradients, and writes one gradient per
# input; the runtime allows 32 in all.
MAX_KERNEL_TENSORS = 12
_KERNEL_SCALARS = {"Scalar", "int", "float", "bool", "str", "ScalarType"}


def _possible_variants(operator: Operator) -> dict[str, str | None]:
    """Each variant, with the reason why the operator cannot have it, if there is one."""
    returns = [str(result.type.members[0].unmarked) for result in operator.schema.returns]
    no_receiver = None if operator.receiver else "it has no tensor `self` or first argument"
    mutates = "it already changes its arguments" if operator.mutated else None
    return {
        "function": None,
        "method": no_receiver,
        "inplace": no_receiver
        or mutates
        or (None if returns == ["Tensor"] else "it must return one tensor"),
        "out": mutates
        or ("a view has no memory of its own" if isinstance(operator.body, View) else None)
        or ("an argument is named `out`" if operator.parameter("out") else None)
        or (None if set(returns) == {"Tensor"} else "it must return only tensors"),
        "property": no_receiver
        or (None if len(operator.parameters) == 1 else "it takes arguments"),
    }


def usual_variants(operator: Operator, builtin: bool) -> frozenset[str]:
    usual = {"function", "method"} if builtin else {"function"}
    if not operator.body.is_python:
        usual.add("out")
    if operator.updates or (isinstance(operator.body, Pointwise) and operator.name[-1] != "_"):
        usual.add("inplace")
    if operator.module or operator.name.startswith("_"):
        usual.discard("method")
    obstacles = _possible_variants(operator)
    return frozenset(variant for variant in usual if not obstacles[variant])


def check_variants(operator: Operator, words: tuple[Text, ...]) -> None:
    obstacles = _possible_variants(operator)
    raise_all(
        word.error(f"`{operator.name}` cannot have the variant `{word.value}`: {obstacle}")
        for word in words
        if (obstacle := obstacles[word.value])
    )


def check_symbol(operator: Operator, symbol: Text) -> None:
    operands = sum(parameter.required for parameter in operator.parameters)
    if not symbols.method_stem(symbol.value, operands):
        raise symbol.error(
            f"`{symbol.value}` does not suit the {operands} required arguments of "
            f"`{operator.name}`; give the others defaults"
        )
    if operator.receiver is not operator.parameters[0]:
        raise symbol.error(
            f"`{symbol.value}` does not suit an operator whose first argument is not its tensor"
        )


def _unfit_for_kernel(operator: Operator, parameter: Parameter) -> str | None:
    body, kinds = operator.body, set(parameter.kinds)
    integers = all(kind.startswith("int") for kind in kinds)
    if body.has_rows and parameter.name == "dim":
        return None if integers else "a reduction's `dim` must be an int, or a list of them"
    if body.has_rows and parameter.name == "keepdim":
        return None if kinds == {"bool"} else "a reduction's `keepdim` must be a bool"
    operand = parameter.is_tensor and kinds <= {"Tensor", "Scalar", "float", "int"}
    scalar = len(kinds) == 1 and kinds <= _KERNEL_SCALARS
    for_native = (integers or kinds == {"Device"}) and isinstance(body, Native)
    if kinds == {"Generator"} and operator.draws:
        return None
    if not (operand or scalar or for_native or (parameter.is_list and isinstance(body, Indexed))):
        return f"a kernel cannot take `{'|'.join(parameter.kinds)}`; a composite can"
    if parameter.mutable and not isinstance(body, Pointwise):
        remedy = "remove the `!`" + ", and see `updates`" * isinstance(body, Native)
        return f"only a pointwise or composite operator can change an argument; {remedy}"
    if parameter.mutable and (parameter.kinds != ("Tensor",) or parameter.optional):
        return "only a plain Tensor can be changed; remove the `!`"
    return None


def _signature_errors(operator: Operator, func: Text) -> Iterator[SourceError]:
    body, returns = operator.body, operator.schema.returns
    arrow = func.value.rindex("->", 0, returns[0].offset if returns else None)
    if any(
        result.type.members[0].unmarked != "Tensor" or len(result.type.members) > 1
        for result in returns
    ):
        yield func.error("only a composite can return something other than tensors", arrow)
    if isinstance(body, View):
        if len(returns) != 1 or operator.tensors != operator.parameters[:1] or not operator.tensors:
            yield func.error("a view takes one tensor, as its first argument, and returns one")
        return
    if (
        isinstance(body, Pointwise)
        and operator.mutated
        and len(returns) not in (0, len(operator.mutated))
    ):
        yield func.error("an operator that changes its arguments returns them all, or ()", arrow)
    if not returns and not operator.mutated:
        yield func.error(
            "the operator returns nothing, and changes no argument; mark one as `Tensor(a!)`", arrow
        )
    if (
        len(operator.parameters) + 2 * len(returns) > 2 * MAX_KERNEL_TENSORS
        or len(operator.tensors) > MAX_KERNEL_TENSORS
    ):
        yield func.error(
            f"a kernel takes at most {MAX_KERNEL_TENSORS} tensors, and {2 * MAX_KERNEL_TENSORS} "
            "arguments less two per output; split it, and join the parts in a composite"
        )
    unfit = {
        p.position: why for p in operator.parameters if (why := _unfit_for_kernel(operator, p))
    }
    yield from (SourceError(position, why) for position, why in unfit.items())
    for name in operator.result_names if isinstance(body, Indexed) else ():
        if parameter := operator.parameter(name):
            yield SourceError(parameter.position, f"`{name}` is also an output; rename one")
    if not operator.tensors and not unfit and not isinstance(body, Native):
        yield func.error("the operator needs a tensor argument, unless it is native or composite")


def _check_update(operator: Operator, func: Text) -> None:
    first = operator.parameters[:1]
    is_plain = first and first[0].kinds == ("Tensor",) and not first[0].optional
    if not is_plain or operator.receiver is not first[0] or _possible_variants(operator)["inplace"]:
        raise func.error("`updates` needs a Tensor as the first argument, no `!`, and one result")
    if isinstance(operator.body, Native) and any(operator.result_dtypes):
        raise func.error("a kernel that `updates` keeps the dtype, so remove `result_dtype`")


def check_signature(operator: Operator, func: Text) -> None:
    if operator.updates:
        _check_update(operator, func)
    if operator.raw_halves and BY_NAME["uint16"] not in operator.dtypes:
        raise func.error("`raw_halves` passes half types as uint16, so `dtypes` must include that")
    if not isinstance(operator.body, Composite):
        raise_all(_signature_errors(operator, func))
