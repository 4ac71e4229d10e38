"""What derivative formulas call when they run as Python, where a value is a tensor or a number."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from pyops._calls.parameters import NUMBERS
from pyops._core import _dtype, _geometry, ops
from pyops._tensor import Tensor


def as_tensor(value: Tensor | complex, dtype: _dtype.dtype) -> Tensor:
    if not isinstance(value, Tensor):
        return ops.full((), value, dtype=dtype)
    return value if value.dtype is dtype else value.to(dtype)


def is_scalar(value: object) -> bool:
    return not isinstance(value, Tensor)


def in_precision(
    dtype: _dtype.dtype, function: Callable[..., Any], *args: Any, **kwargs: Any
) -> Any:
    """As in a kernel, integers that become floats get `dtype`'s precision, not the default."""
    result = function(*args, **kwargs)
    if not isinstance(result, Tensor) or min(result.dtype._kind, dtype._kind) < _dtype.FLOATING:
        return result
    tensors = [arg for arg in (*args, *kwargs.values()) if isinstance(arg, Tensor)]
    if result.dtype._real is dtype._real or any(t.dtype._kind >= _dtype.FLOATING for t in tensors):
        return result
    floats = [index for index, arg in enumerate(args) if isinstance(arg, float | complex)]
    widened = list(args)
    for index in floats or [i for i, arg in enumerate(args) if isinstance(arg, Tensor)][:1]:
        is_complex = isinstance(args[index], complex)
        widened[index] = as_tensor(args[index], dtype._complex if is_complex else dtype._real)
    return function(*widened, **kwargs)


def choose(
    dtype: _dtype.dtype, condition: Any, yes: Callable[[], Any], no: Callable[[], Any]
) -> Any:
    if is_scalar(condition):
        return yes() if condition else no()
    return in_precision(dtype, ops.where, as_tensor(condition, _dtype.bool), yes(), no())


def negation(value: Any) -> Any:
    return not value if is_scalar(value) else value.logical_not()


def _logic(
    operands: tuple[Callable[[], Any], ...], decisive: bool, combine: Callable[..., Tensor]
) -> Any:
    result: Any = not decisive
    for operand in operands:
        value = operand()
        if not is_scalar(value):
            result = as_tensor(value, _dtype.bool) if is_scalar(result) else combine(result, value)
        elif bool(value) is decisive:
            return decisive
    return result


def all_of(*operands: Callable[[], Any]) -> Any:
    return _logic(operands, False, ops.logical_and)


def any_of(*operands: Callable[[], Any]) -> Any:
    return _logic(operands, True, ops.logical_or)


def _exact(value: Any) -> Any:
    kinds = (kind for kind in _dtype.BY_PYTHON_TYPE if isinstance(value, kind))
    return (
        as_tensor(value, _dtype.BY_PYTHON_TYPE[next(kinds)])
        if isinstance(value, NUMBERS)
        else value
    )


def pointwise(dtype: _dtype.dtype, function: Callable[..., Any]) -> Callable[..., Any]:
    """A pointwise operator that computes on numbers alone as a kernel would: in double."""

    def call(*args: Any, **kwargs: Any) -> Any:
        if not all(map(is_scalar, (*args, *kwargs.values()))):
            return in_precision(dtype, function, *args, **kwargs)
        first, *rest = args
        result = function(
            _exact(float(first) if isinstance(first, int) else first), *rest, **kwargs
        )
        return (
            result.item() if isinstance(result, Tensor) else tuple(part.item() for part in result)
        )

    return call


def or_builtin(operator: Callable[..., Any], builtin: Callable[..., Any]) -> Callable[..., Any]:
    """A name that Python also owns, such as `max` or `float`, is Python's unless given a tensor."""

    def call(*args: Any, **kwargs: Any) -> Any:
        function = builtin if all(map(is_scalar, (*args, *kwargs.values()))) else operator
        return function(*args, **kwargs)

    return call


def row_sum(model: Tensor, dim: Any, value: Tensor) -> Tensor:
    """`model` has the shape that the values of a row-wise formula broadcast to."""
    return value.expand(model._sizes).sum(dim, keepdim=True, dtype=value.dtype)


def row_call(
    model: Tensor,
    dim: Any,
    function: Callable[..., Any],
    output: int,
    per_row: tuple[int, ...],
    *args: Any,
) -> Tensor:
    """`per_row` has the positions of the arguments that take one value a row."""
    dims = _geometry.row_dims(dim, model.ndim)
    kept = [1 if d in dims else size for d, size in enumerate(model._sizes)]
    rows = [size for d, size in enumerate(kept) if d not in dims]

    def shaped(position: int, arg: Tensor) -> Tensor:
        return arg.expand(kept).view(rows) if position in per_row else arg.expand(model._sizes)

    results = function(
        *(shaped(i, arg) if isinstance(arg, Tensor) else arg for i, arg in enumerate(args))
    )
    result: Tensor = results if isinstance(results, Tensor) else results[output]
    return result if result.ndim in (0, model.ndim) else result.reshape(kept)


def row_shift(model: Tensor, dim: int, value: Tensor, first: Tensor, reverse: bool) -> Tensor:
    return ops._shift(value.expand(model._sizes), first, dim, reverse)


def row_recurrence(
    model: Tensor, dim: int, decay: Tensor | int, drive: Tensor, reverse: bool
) -> Tensor:
    recurrence = ops._reverse_recurrence if reverse else ops._recurrence
    return recurrence(as_tensor(decay, drive.dtype), drive.expand(model._sizes), dim)
