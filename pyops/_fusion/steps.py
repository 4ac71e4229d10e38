"""What a call of an operator is in a formula."""

from __future__ import annotations

import importlib
import keyword
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from pyops._calls.overload import Overload
from pyops._calls.parameters import Parameter
from pyops._core import _dtype, _geometry, _promotion, ops
from pyops._fusion.values import Exponent, Row, Unfusable, Value
from pyops._tensor import Tensor

_BUILTIN = importlib.import_module("pyops._generated.operators")._operators
FILLS: dict[str, Any] = {"zeros_like": 0, "ones_like": 1, "full_like": None}
KERNELS = ("pointwise", "reduction", "rowwise")  # the kinds that a formula can call
_KINDS = {
    "scan": "a scan",
    "view": "a view",
    "native": "written in C",
    "indexed": "a formula with subscripts",
}
NEGATIVE_POWER = "NumPy raises no integer to a negative integer power"
_HALVES = (_dtype.float16, _dtype.bfloat16)

# Whether a library casts an operand outright to the operator's dtype. pyops reads one for a half
# type as float32, and refuses an integer that would wrap. The operand is a value, or a number.
RoundsOperand = Callable[[Overload, Any], bool]


def _is_builtin(overload: Overload) -> bool:
    """Whether a formula that calls its name gets this very operator."""
    binding = getattr(_BUILTIN, overload.name, None)
    return binding is not None and overload in binding._dispatcher.overloads


def _derived(example: Tensor, template: str, *operands: Any) -> Value:
    values = [operand for operand in operands if isinstance(operand, Value)]
    dropped = any(value.dropped for value in values)
    if dropped and any(value.reduced and not value.dropped for value in values):
        raise Unfusable("it mixes reductions that keep their dimension with ones that drop it")
    is_inexact = example.dtype._kind >= _dtype.FLOATING
    requires_grad = is_inexact and any(value.requires_grad for value in values)
    reduced = any(value.reduced for value in values)
    sources = frozenset[int]().union(*(value.sources for value in values if requires_grad))
    return Value(
        example, requires_grad, None, template, operands, reduced, dropped, sources=sources
    )


def detached(value: Value) -> Value:
    result = _derived(value.example, "detach({})", value)
    return replace(result, requires_grad=False, sources=frozenset())


def cast(value: Value, dtype: _dtype.dtype) -> Value:
    """The entry converts every value to its own dtype, so the step need only name that."""
    source = value.example.dtype
    if source.is_complex and _dtype.BOOL < dtype._kind < _dtype.COMPLEX:
        raise Unfusable(f"it converts {source._name} to {dtype._name}")
    return _derived(value.example.to(dtype), "{}", value)


def integer_exponent(value: Value) -> Value:
    """NumPy refuses a negative one, where pyops gives 0."""
    check = f'assert {{new}} >= 0, "{NEGATIVE_POWER}"'
    return replace(_derived(value.example, "{}", value), check=check)


def constant(number: complex, dtype: _dtype.dtype) -> Value:
    """A 0-dim tensor."""
    return _derived(ops.empty((), dtype=dtype, device="meta"), "{}", number)


def _operand(parameter: Parameter, value: Any, among_floats: bool) -> Any:
    if type(value) is int and among_floats and "Scalar" in parameter.kinds and abs(value) < 1 << 53:
        value = float(value)  # so that 1 and 0.5 share a kernel
    is_exponent = parameter.name == "exponent" and type(value) in (int, float)
    return Exponent(value) if is_exponent else value


def _call_text(overload: Overload, named: dict[str, Any]) -> tuple[str, list[Any]]:
    tensors = (value.example for value in named.values() if isinstance(value, Value))
    among_floats = any(tensor.dtype._kind >= _dtype.FLOATING for tensor in tensors)
    given = {
        p.name + "_" * keyword.iskeyword(p.name): _operand(p, named[p.name], among_floats)
        for p in overload.parameters
        if p.name in named and named[p.name] is not p.default
    }
    return f"{overload.name}({', '.join(f'{name}={{}}' for name in given)})", [*given.values()]


def _promoted(operand: Any, result: Tensor, rounds: bool) -> Any:
    """The operand as the unfused kernel would read it."""
    common = _promotion.computed_in(result)
    if not isinstance(operand, Value):
        if rounds and common in _HALVES and type(operand) in (int, float):
            return ops.tensor(operand, dtype=_dtype.float64).to(common).item()
        return operand
    if (dtype := operand.example.dtype) is common:
        return operand
    is_narrowed = (
        common._kind == _dtype.INTEGRAL and _promotion.promote_types(dtype, common) is not common
    )
    if is_narrowed and not rounds:  # a 0-dim integer, which is compared as it is or else must fit
        if result.dtype is _dtype.bool:
            return operand
        message = f"a 0-dim integer does not fit in {common._name}; cast the other tensor"
        return replace(cast(operand, common), check=f'assert {{new}} == {{old}}, "{message}"')
    return cast(operand, common._real if common in _HALVES and not rounds else common)


def _row(overload: Overload, named: dict[str, Any]) -> tuple[Row, int]:
    """Takes `dim` out of the arguments. Also returns the operands' `ndim`."""
    tensors = [value for value in named.values() if isinstance(value, Value)]
    if any(value.dropped for value in tensors):
        raise Unfusable("it reduces what is already reduced, and a kernel has one row")
    shape = _geometry.broadcast(*(value.example._sizes for value in tensors))
    dims = [d - len(shape) for d in _geometry.row_dims(named.pop("dim", None), len(shape))]
    if "keepdim" in named:
        named["keepdim"] = True  # as it always is within a formula
    return Row(overload.name, tuple(dims), tuple(shape[d] for d in dims)), len(shape)


def _formula_call(
    overload: Overload, values: list[Any], examples: list[Tensor], rounds: RoundsOperand
) -> list[Value]:
    is_chosen = any(isinstance(value, _dtype.dtype) for value in values)
    is_comparison = examples[0].dtype is _dtype.bool
    named = {}
    for position, (parameter, value) in enumerate(zip(overload.parameters, values, strict=True)):
        if position in overload.promoting and value is not None:
            always = is_chosen if isinstance(value, Value) else is_comparison
            value = _promoted(value, examples[0], always or rounds(overload, value))
        if parameter.kinds != ("ScalarType",):
            named[parameter.name] = value
    row, ndim = (None, 0) if overload.kind == "pointwise" else _row(overload, named)
    text, operands = _call_text(overload, named)
    results = [
        _derived(example, text + f"[{index}]" * (len(examples) > 1), *operands)
        for index, example in enumerate(examples)
    ]
    if row is None:
        return results
    # Without its leading dimensions, a tensor still broadcasts as it would with them.
    leads = row.dims == tuple(range(-ndim, len(row.dims) - ndim))
    return [
        replace(value, reduced=True, dropped=value.example.ndim < ndim and not leads, row=row)
        for value in results
    ]


def results_of(
    overload: Overload, values: list[Any], examples: list[Tensor], rounds: RoundsOperand
) -> list[Value]:
    """`examples` are the results on the meta device."""
    if not _is_builtin(overload):
        raise Unfusable("it belongs to a pack; call it from a formula in that pack's YAML instead")
    if overload.draws:
        raise Unfusable("it draws random numbers")
    if overload.kind in KERNELS:
        return _formula_call(overload, values, examples, rounds)
    if overload.name == "detach":
        return [detached(values[0])]
    if overload.name == "_copy":
        return [cast(values[0], examples[0].dtype)]
    if overload.name in FILLS and not examples[0].requires_grad:
        fill = values[1] if FILLS[overload.name] is None else FILLS[overload.name]
        exact = ops.full((), fill, dtype=examples[0].dtype).item()
        return [_derived(examples[0], "{}", exact, detached(values[0]))]
    raise Unfusable(f"it is {_KINDS.get(overload.kind, 'neither pointwise nor a reduction')}")
