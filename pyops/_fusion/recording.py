"""Takes the calls of pyops's operators that have a symbol among their arguments."""

from __future__ import annotations

import importlib
from functools import cache, partial
from typing import Any

from pyops._calls import array_promotion
from pyops._calls.foreign import Call
from pyops._calls.overload import Overload
from pyops._calls.parameters import NUMBERS
from pyops._core import _device, _dtype, _promotion
from pyops._core._trees import flattened, mapped
from pyops._fusion import formulas, rules, subscripts, views
from pyops._fusion.symbols import Context, Symbol
from pyops._fusion.values import Unfusable, Value, derived
from pyops._runtime import _extension
from pyops._tensor import Tensor

_LARGEST_CONSTANT = 4096  # elements, since a step keeps it
_AFFINE_VIEWS = ("transpose", "t", "T", "movedim", "permute", "expand", "squeeze", "unsqueeze",
                 "select", "slice", "_diagonal", "unfold", "_whole")  # fmt: skip
# These keep their own kernels, between the fused ones. The first are built on matrix products.
_PRODUCTS = ("_linear", "conv1d", "conv2d", "conv3d",
             "nn__functional__scaled_dot_product_attention")  # fmt: skip
_WHOLE = (*_PRODUCTS, "nn__functional__cross_entropy", "nn__functional__nll_loss", "prod")
_FORMULAS = ("pointwise", "reduction", "rowwise")


@cache
def _keys() -> dict[Overload, str]:
    """Of the built-in operators. A pack may have others of the same names."""
    names = vars(importlib.import_module("pyops._generated.operators"))
    prefix = "_overload_"
    return {
        each: name.removeprefix(prefix) for name, each in names.items() if name.startswith(prefix)
    }


def _on_meta(value: Any) -> Any:
    if isinstance(value, _device.device):
        return _device.META
    return value.value.example if type(value) is Symbol else value


def _constant(tensor: Tensor, context: Context) -> Value:
    """A tensor that a composite's body has made, or one of NumPy's scalars."""
    example = tensor._meta()
    if tensor._numel == 1:
        return formulas.filled(example, tensor.item(), context.device)
    if tensor._numel > _LARGEST_CONSTANT:
        raise Unfusable("it makes a large tensor of its own")
    return derived("operator", "tensor", example, lambda: tensor)


def _symbols(call: Call, context: Context) -> list[Any]:
    def symbol(value: Any) -> Any:
        if isinstance(value, _device.device) and value._code != context.device._code:
            raise Unfusable(f"it leaves {context.device} for {value}")
        return Symbol(_constant(value, context), context) if type(value) is Tensor else value

    for parameter, value in zip(call.overload.parameters, call.values, strict=True):
        if parameter.name == "requires_grad" and value:
            raise Unfusable("it makes a leaf")
    return list(mapped(symbol, call.values))


def _as_numpy_promotes(call: Call, values: list[Any], context: Context) -> list[Any]:
    """The values of a call with arrays alone, after the casts that it would get unfused."""

    def converted(dtype: _dtype.dtype, value: Any) -> Any:
        if isinstance(value, NUMBERS):
            return Symbol(formulas.constant(value, dtype, context.device), context)
        return (
            Symbol(formulas.cast(value.value, dtype), context) if type(value) is Symbol else value
        )

    casts = array_promotion.casts_for(call.overload, mapped(_on_meta, values), call.passed)
    for position, dtype in casts.items():
        values[position] = mapped(partial(converted, dtype), values[position])
    examples = mapped(_on_meta, values)
    if call.overload.name == "pow" and max(map(_promotion.kind_of, examples)) < _dtype.FLOATING:
        message, exponent = "NumPy raises no integer to a negative power", values[1]
        if type(exponent) is Symbol:
            holds = (values[1] >= 0).value
            values[1] = Symbol(formulas.checked(exponent.value, holds, message), context)
        elif exponent < 0:
            raise Unfusable(message)
    return array_promotion.comparable(call.overload, values, examples)


def _operator(overload: Overload, values: list[Any], examples: list[Tensor]) -> list[Value]:
    positions = [k for k, value in enumerate(values) if type(value) is Symbol]
    others = [None if k in positions else value for k, value in enumerate(values)]
    if len(examples) > 1 or any(type(each) is Symbol for each in flattened(others)):
        raise Unfusable("it has a kernel of its own, and a list of tensors")

    def run(*tensors: Tensor) -> Any:
        arguments = others.copy()
        for k, tensor in zip(positions, tensors, strict=True):
            arguments[k] = tensor
        return overload.run(*arguments)

    operands = (values[k].value for k in positions)
    return [derived("operator", overload.name, examples[0], run, *operands, reads=())]


def _primitive(
    overload: Overload, values: list[Any], expected: Any, context: Context
) -> list[Value]:
    key, examples, was_inside = _keys().get(overload), flattened([expected]), context.in_composite
    if key in rules.RULES:
        context.in_composite = True
        try:
            return [rules.RULES[key](expected, *values)]
        finally:
            context.in_composite = was_inside
    if key in _AFFINE_VIEWS:
        first, *others = values
        return [views.viewed(first.value, overload.name, lambda t: overload.run(t, *others))]
    if key in _PRODUCTS:
        rules.require_fast_product(expected, values[0])
    if key and key not in _WHOLE and overload.kind in _FORMULAS and not overload.moves_rows:

        def rounds(operand: Any) -> bool:
            return not was_inside and context.rounds_operand(overload, operand, context.device)

        operands = [each.value if type(each) is Symbol else each for each in values]
        return formulas.called(key, overload, operands, examples, rounds)
    if key in _WHOLE or overload.kind in (*_FORMULAS, "scan", "indexed"):
        return _operator(overload, values, examples)
    raise Unfusable("it is no formula")


def _record(overload: Overload, values: list[Any], context: Context) -> Any:
    key = _keys().get(overload)
    if key == "__getitem__":
        values[0].is_shared = True
        return _aliased(subscripts.read(values[0].value, values[1]), context)
    if key == "__setitem__":
        values[0].assign(subscripts.written(*values))
        return None
    if overload.mutated or overload.draws:
        raise Unfusable("it draws random numbers" if overload.draws else "it changes its arguments")
    is_open = key not in rules.RULES and key not in _WHOLE and not overload.has_entry
    if overload.kind == "composite" and is_open:
        was_inside, context.in_composite = context.in_composite, True
        try:
            return overload.run(*values)
        finally:
            context.in_composite = was_inside
    expected = overload.run(*mapped(_on_meta, values))
    results = _primitive(overload, values, expected, context)
    if overload.is_view:
        values[0].is_shared = True
    symbols = (
        _aliased(each, context) if overload.is_view else Symbol(each, context) for each in results
    )
    return mapped(lambda _: next(symbols), expected)


def _aliased(value: Value, context: Context) -> Symbol:
    symbol = Symbol(value, context)
    symbol.is_shared = value.is_alias
    return symbol


def take(call: Call) -> Any:
    if call.out is not None or (call.in_place and call.overload.is_view):
        raise Unfusable("it writes to `out`" if call.out is not None else "it changes a layout")
    if not _extension.grad_enabled():
        raise Unfusable("it turns recording off")
    context = next(each.context for each in flattened(call.values) if type(each) is Symbol)
    values = _symbols(call, context)
    target = values[call.overload.receiver or 0]
    if context.promotes_as_numpy and not (context.in_composite or call.in_place):
        values = _as_numpy_promotes(call, values, context)
    result = _record(call.overload, values, context)
    return target.assign(result.value) if call.in_place else result
