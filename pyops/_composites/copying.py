"""Copying elements, to new tensors and into existing ones."""

from __future__ import annotations

from pyops._composites.creation import allocate_like
from pyops._core import _device, _dtype, _layout, ops
from pyops._runtime import _errors, _extension
from pyops._tensor import Tensor
from pyops.autograd import _writes


def _warn_of_lost_parts(source: Tensor, dtype: _dtype.dtype) -> None:
    if source.dtype.is_complex and _dtype.BOOL < dtype._kind < _dtype.COMPLEX:
        _errors.warn_caller(f"a cast to {dtype._name} discards the imaginary parts")


def copy(
    source: Tensor,
    dtype: _dtype.dtype | None,
    device: _device.device | None,
    memory_format: _layout.memory_format | None,
) -> Tensor:
    result = allocate_like(source, dtype, device, memory_format)
    if dtype:
        _warn_of_lost_parts(source, dtype)
    _extension.copy("_copy", result, source, False)
    return result


def copy_(target: Tensor, source: Tensor | complex, non_blocking: bool) -> Tensor:
    if isinstance(source, Tensor):
        _warn_of_lost_parts(source, target.dtype)
    _writes.assign("copy_", target, source)
    return target


def narrowed(value: Tensor, dtype: _dtype.dtype) -> Tensor:
    """A 0-dim integer in the integer dtype, which must hold it. Any other tensor is left alone."""
    if (
        value.dtype is dtype
        or value.ndim
        or not value.dtype._kind == dtype._kind == _dtype.INTEGRAL
    ):
        return value
    # A cast would wrap. A kernel checks its operands, on any device and under `vmap`.
    return (ops.zeros(1, dtype=dtype, device=value.device) + value).squeeze(0)


def as_elements_of(value: Tensor | complex, model: Tensor) -> Tensor:
    if not isinstance(value, Tensor):
        return ops.full((), value, dtype=model.dtype, device=model.device)
    return narrowed(value, model.dtype).to(model.dtype)


def fill_(target: Tensor, value: Tensor | complex) -> Tensor:
    if isinstance(value, Tensor):
        value = narrowed(value, target.dtype)
    _writes.assign("fill_", target, value, may_overlap_itself=True)
    return target
