"""The values that see one element or one row: casts, constants, and calls of built-in formulas."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from pyops._calls.overload import Overload
from pyops._core import _device, _dtype, _geometry, _promotion, ops
from pyops._core._limits import iinfo
from pyops._core._trees import flattened
from pyops._fusion import views
from pyops._fusion.values import Formula, Number, Unfusable, Value, derived
from pyops._tensor import Tensor

HALVES = (_dtype.float16, _dtype.bfloat16)
RoundsOperand = Callable[[Any], bool]  # see `Context.rounds_operand`


def detached(value: Value) -> Value:
    return derived("detach", "detach", value.example, Tensor.detach, value, is_alias=True)


def copied(value: Value, example: Tensor) -> Value:
    """In the example's dtype and order of dimensions."""
    dtype = example.dtype
    if value.dtype.is_complex and _dtype.BOOL < dtype._kind < _dtype.COMPLEX:
        raise Unfusable(f"it converts {value.dtype._name} to {dtype._name}")
    return derived("cast", "to", example, lambda tensor: tensor.to(dtype, copy=True), value)


def cast(value: Value, dtype: _dtype.dtype) -> Value:
    return value if value.dtype is dtype else copied(value, value.example.to(dtype))


def part(value: Value, name: Any) -> Value:
    """`real` or `imag`."""
    run = getattr(ops, name)
    return derived(name, name, run(value.example), run, value, is_alias=True)


def filled(example: Tensor, number: complex, device: _device.device) -> Value:
    sizes, dtype = example._sizes, example.dtype
    exact = ops.full((), number, dtype=dtype).item()

    def run() -> Tensor:
        return ops.full(sizes, exact, dtype=dtype, device=device)

    is_zero = repr(exact) in ("0", "0.0", "0j")  # which a sum can start from
    return derived("fill", "full", example, run, detail=Number(exact, is_fixed=is_zero))


def constant(number: complex, dtype: _dtype.dtype, device: _device.device) -> Value:
    return filled(ops.empty((), dtype=dtype, device="meta"), number, device)


def counted(length: int, device: _device.device) -> Value:
    if length == 1:
        return filled(ops.arange(1, device="meta"), 0, device)
    example = ops.arange(length, device="meta")
    return derived("index", "arange", example, lambda: ops.arange(length, device=device))


def checked(value: Value, holds: Value, message: str) -> Value:
    def run(tensor: Tensor, flags: Tensor) -> Tensor:
        if not flags.all():
            raise RuntimeError(message)
        return tensor

    return derived("check", "assert", value.example, run, value, holds, detail=message)


def _promoted(operand: Any, result: Tensor, rounds: bool) -> Any:
    """The operand as the unfused kernel would read it."""
    common = _promotion.computed_in(result)
    if not isinstance(operand, Value):
        if rounds and common in HALVES and type(operand) in (int, float):
            return ops.tensor(operand, dtype=_dtype.float64).to(common).item()
        return operand
    if operand.dtype is common:
        return operand
    is_narrowed = (
        common._kind == _dtype.INTEGRAL
        and _promotion.promote_types(operand.dtype, common) is not common
    )
    if is_narrowed and not rounds:
        raise Unfusable(f"a 0-dim integer may not fit in {common._name}")
    return cast(operand, common._real if common in HALVES and not rounds else common)


def _require_in_range(values: Sequence[Any]) -> None:
    """PyTorch wraps an integer that it compares with a narrower tensor, and the others do not."""
    dtypes = (each.dtype for each in values if isinstance(each, Value))
    for limits in (iinfo(dtype) for dtype in dtypes if dtype._kind == _dtype.INTEGRAL):
        if any(type(each) is int and not limits.min <= each <= limits.max for each in values):
            raise Unfusable("its number is outside the range of its dtype")


def _number(name: str, kinds: Sequence[str], value: Any, among_floats: bool) -> Number:
    if type(value) is int and among_floats and "Scalar" in kinds and abs(value) < 1 << 53:
        value = float(value)  # so that 1 and 0.5 share a kernel
    if not (value is None or isinstance(value, int | float | complex | str)):
        raise Unfusable(f"its `{name}` is no number")
    return Number(value, is_exponent=name == "exponent")


def _runner(overload: Overload, values: Sequence[Any], output: int, example: Tensor) -> Any:
    shapes = [value.sizes if isinstance(value, Value) else None for value in values]
    others = [None if isinstance(value, Value) else value for value in values]
    sizes, dtype = example._sizes, example.dtype

    def run(*tensors: Tensor) -> Tensor:
        given = iter(tensors)
        arguments = [
            other if shape is None else views.reshaped_tensor(next(given), shape)
            for shape, other in zip(shapes, others, strict=True)
        ]
        result = views.reshaped_tensor(flattened([overload.run(*arguments)])[output], sizes)
        return result if result.dtype is dtype else result.to(dtype)

    return run


def _with_ones(sizes: Sequence[int], ndim: int, dims: Sequence[int]) -> tuple[int, ...]:
    """The shape of what has one value a row, with the row's dimensions put back."""
    outer = iter((1,) * (ndim - len(dims) - len(sizes)) + tuple(sizes))
    return tuple(1 if d in dims else next(outer) for d in range(ndim))


def called(
    key: str, overload: Overload, values: list[Any], examples: list[Tensor], rounds: RoundsOperand
) -> list[Value]:
    """`examples` are the results on the meta device."""
    is_chosen = any(isinstance(value, _dtype.dtype) for value in values)
    is_comparison = examples[0].dtype is _dtype.bool
    values = list(values)
    if is_comparison:
        _require_in_range(values)
    for position in overload.promoting:
        if (value := values[position]) is not None:
            always = is_chosen if isinstance(value, Value) else is_comparison
            values[position] = _promoted(value, examples[0], always or rounds(value))
    tensors = {k: value for k, value in enumerate(values) if isinstance(value, Value)}
    named = {parameter.name: values[k] for k, parameter in enumerate(overload.parameters)}
    has_rows, dims = overload.kind != "pointwise", tuple[int, ...]()
    if has_rows:
        ndim = max(len(each.sizes) for k, each in tensors.items() if k not in overload.per_row)
        dims = tuple(sorted(_geometry.row_dims(named["dim"], ndim)))
        if named["dim"] == () or (dims and not ndim):
            raise Unfusable("it runs along no dimension")
        for k in tensors.keys() & overload.per_row:
            tensors[k] = views.reshaped(tensors[k], _with_ones(tensors[k].sizes, ndim, dims))
    loops = tuple(_geometry.broadcast(*(each.sizes for each in tensors.values())))
    among_floats = any(each.dtype._kind >= _dtype.FLOATING for each in tensors.values())
    arguments: dict[str, int | Number] = {}
    for k, parameter in enumerate(overload.parameters):
        is_of_rows = has_rows and parameter.name in ("dim", "keepdim")
        if k in tensors:
            arguments[parameter.name] = [*tensors].index(k)
        elif not (is_of_rows or values[k] is parameter.default or "ScalarType" in parameter.kinds):
            arguments[parameter.name] = _number(
                parameter.name, parameter.kinds, values[k], among_floats
            )
    results = []
    for output, example in enumerate(examples):
        kept = example
        if example.ndim < len(loops):
            kept = example.view(_with_ones(example._sizes, len(loops), dims))
        if kept._numel * math.prod(loops[d] for d in dims) < math.prod(loops):
            raise Unfusable("its results have several shapes")
        run = _runner(overload, values, output, kept)
        detail = Formula(key, arguments, output, has_rows)
        fields = {"loops": loops, "reduced": dims, "detail": detail}
        value = derived("call", overload.name, kept, run, *tensors.values(), **fields)
        is_kept = kept is example
        results.append(
            value if is_kept else replace(views.reshaped(value, example._sizes), example=example)
        )
    return results
