"""What a call of an operator is in a formula."""

from __future__ import annotations

import importlib
import keyword
from dataclasses import replace
from typing import Any

import pyops
from pyops import _dtype, _geometry
from pyops._calls.overload import Overload
from pyops._calls.parameters import Parameter
from pyops._fusion.values import Exponent, Row, Unfusable, Value
from pyops._tensor import Tensor

_BUILTIN = importlib.import_module("pyops._generated.operators")._operators
FILLS: dict[str, Any] = {"zeros_like": 0, "ones_like": 1, "full_like": None}
_KINDS = {"scan": "a scan", "view": "a view", "native": "written in C"}
_ROUNDINGS = {
    _dtype.float16: "11, -13, 65504.0",
    _dtype.bfloat16: "8, -125, 3.3895313892515355e38",
    _dtype.float32: "24, -125, 3.4028234663852886e38",
}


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
    return Value(example, requires_grad, None, template, operands, reduced, dropped)


def detached(value: Value) -> Value:
    return replace(_derived(value.example, "detach({})", value), requires_grad=False)


def cast(value: Value, dtype: _dtype.dtype) -> Value:
    """Every float has the kernel's precision, so widening one changes nothing."""
    source, example = value.example.dtype, value.example.to(dtype)
    same_kind = _dtype.FLOATING <= source._kind == dtype._kind
    if dtype is source or (same_kind and dtype.itemsize > source.itemsize):
        return _derived(example, "{}", value)
    if dtype is _dtype.bool:
        return _derived(example, "{} != 0", value)
    if (source, dtype) == (_dtype.bool, _dtype.int64):
        return _derived(example, "{} * 1", value)
    if not dtype.is_floating_point or source.is_complex:
        raise Unfusable(f"it converts {source._name} to {dtype._name}")
    if not source.is_floating_point:
        value = _derived(example, "{} * 1.0", value)
        if source is _dtype.bool or dtype.itemsize > 2:
            return value
    return replace(_derived(example, f"_round_to({{}}, {_ROUNDINGS[dtype]})", value), rounds=True)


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


def _compared(named: dict[str, Any]) -> dict[str, Any]:
    """A number is compared in the tensor's own dtype, which may be narrower than the kernel's."""
    dtypes = {value.example.dtype for value in named.values() if isinstance(value, Value)}
    if len(dtypes) != 1 or not (dtype := dtypes.pop()).is_floating_point:
        return named
    return {
        name: pyops.tensor(value, dtype=_dtype.float64).to(dtype).item()
        if type(value) in (int, float)
        else value
        for name, value in named.items()
    }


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


def _formula_call(overload: Overload, values: list[Any], examples: list[Tensor]) -> list[Value]:
    named = {p.name: value for p, value in zip(overload.parameters, values, strict=True)}
    for parameter in overload.parameters:
        if parameter.kinds == ("ScalarType",) and (dtype := named.pop(parameter.name)):
            named = {k: cast(v, dtype) if isinstance(v, Value) else v for k, v in named.items()}
    row, ndim = (None, 0) if overload.kind == "pointwise" else _row(overload, named)
    if examples[0].dtype is _dtype.bool:
        named = _compared(named)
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


def results_of(overload: Overload, values: list[Any], examples: list[Tensor]) -> list[Value]:
    """`examples` are the results on the meta device."""
    if not _is_builtin(overload):
        raise Unfusable("it belongs to a pack; call it from a formula in that pack's YAML instead")
    if overload.kind in ("pointwise", "reduction", "rowwise"):
        return _formula_call(overload, values, examples)
    if overload.name == "detach":
        return [detached(values[0])]
    if overload.name == "_copy":
        return [cast(values[0], examples[0].dtype)]
    if overload.name in FILLS and not examples[0].requires_grad:
        fill = values[1] if FILLS[overload.name] is None else FILLS[overload.name]
        exact = pyops.full((), fill, dtype=examples[0].dtype).item()
        return [_derived(examples[0], "{}", exact, detached(values[0]))]
    raise Unfusable(f"it is {_KINDS.get(overload.kind, 'neither pointwise nor a reduction')}")
