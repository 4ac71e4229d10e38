"""A given count of evenly spaced numbers."""

from __future__ import annotations

from typing import Any

from pyops._batching.tensors import every_example, levels_of
from pyops._composites.creation import allocate, in_dtype, require_fit
from pyops._core import _device, _dtype, _settings, ops
from pyops._core._promotion import kind_of
from pyops._runtime import _extension
from pyops._tensor import Tensor


def _checked_dtype(start: Any, end: Any, steps: int, dtype: _dtype.dtype | None) -> _dtype.dtype:
    if steps < 0:
        raise RuntimeError(f"the number of steps cannot be negative, but is {steps}")
    for bound in (start, end):
        if isinstance(bound, Tensor) and bound.ndim:
            raise RuntimeError(f"an end must be a number or a 0-dim tensor, not {bound._summary}")
    kind = max(_dtype.FLOATING, kind_of(start), kind_of(end))
    dtype = dtype or _settings.default_dtype_of_kind(kind)
    if dtype is _dtype.bool:
        raise RuntimeError("bools cannot be evenly spaced")
    if kind == _dtype.COMPLEX and not dtype.is_complex:
        raise RuntimeError(f"complex ends need a complex dtype, not {dtype._name}")
    return dtype


def _spaced(
    start: Any, end: Any, steps: int, dtype: _dtype.dtype, device: _device.device | None
) -> Tensor:
    tensors = [bound for bound in (start, end) if isinstance(bound, Tensor)]
    if any(bound.is_meta for bound in tensors):
        device = _device.META
    device = device or next((bound.device for bound in tensors if not bound.is_cpu), None)
    is_inexact = dtype._kind >= _dtype.FLOATING
    if levels_of(tensors) or (is_inexact and _extension.edges(start, end) is not None):
        if is_inexact:
            first, last = (ops.as_tensor(bound, dtype) for bound in (start, end))
            return ops.lerp(first, last, _spaced(0, 1, steps, dtype, device))
        first, last = (ops.as_tensor(bound).long().double() for bound in (start, end))
        return _spaced(first, last, steps, _dtype.float64, device).to(dtype)
    if device == _device.META:
        return allocate((steps,), dtype, device, None)
    start, end = (bound.item() if isinstance(bound, Tensor) else bound for bound in (start, end))
    if dtype.is_complex:
        real = ops._linspace(float(start.real), float(end.real), steps, dtype._real, device)
        imag = ops._linspace(float(start.imag), float(end.imag), steps, dtype._real, device)
        return ops.complex(real, imag)
    if dtype.is_floating_point:
        return in_dtype(ops._linspace(float(start), float(end), steps, dtype._real, device), dtype)
    require_fit("linspace", dtype, start, end)
    widest = _dtype.int64 if dtype.is_signed else _dtype.uint64
    return ops._linspace(int(start), int(end), steps, widest, device).to(dtype)


def linspace(
    start: Tensor | complex,
    end: Tensor | complex,
    steps: int,
    dtype: _dtype.dtype | None,
    layout: object,
    device: _device.device | None,
    requires_grad: bool,
) -> Tensor:
    result = _spaced(start, end, steps, _checked_dtype(start, end, steps, dtype), device)
    return result.requires_grad_() if requires_grad else result


def logspace(
    start: Tensor | complex,
    end: Tensor | complex,
    steps: int,
    base: float,
    dtype: _dtype.dtype | None,
    layout: object,
    device: _device.device | None,
    requires_grad: bool,
) -> Tensor:
    dtype = _checked_dtype(start, end, steps, dtype)
    if dtype._kind < _dtype.FLOATING:
        start, end = (
            ops.as_tensor(bound, _dtype.float64).trunc().detach() for bound in (start, end)
        )
    # The power magnifies the exponent's rounding error, so that is always a double.
    wide = _dtype.complex128 if dtype.is_complex else _dtype.float64
    powers = ops.pow(base, _spaced(start, end, steps, wide, device))
    if dtype._kind < _dtype.FLOATING and steps and not powers.is_meta:
        require_fit("logspace", dtype, *(end.item() for end in every_example(powers).aminmax()))
    result = powers.to(dtype)
    return result.requires_grad_() if requires_grad else result
