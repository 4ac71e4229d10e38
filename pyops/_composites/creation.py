"""Making tensors from sizes and numbers."""

from __future__ import annotations

import math
from collections.abc import Sequence

from pyops._core import _device, _dtype, _layout, _settings, ops
from pyops._core._promotion import kind_of
from pyops._runtime import _extension
from pyops._tensor import Tensor


def allocate(
    size: Sequence[int],
    dtype: _dtype.dtype | None,
    device: _device.device | None,
    memory_format: _layout.memory_format | None,
) -> Tensor:
    tensor = _extension.empty(size, dtype, device)
    if memory_format is None or memory_format is _layout.contiguous_format:
        return tensor
    strides = _layout.dense_strides(size, memory_format)
    return _extension.view("empty", tensor, size, strides, 0, tensor.dtype._code)


def allocate_like(
    model: Tensor,
    dtype: _dtype.dtype | None,
    device: _device.device | None,
    memory_format: _layout.memory_format | None,
) -> Tensor:
    if memory_format is None or memory_format is _layout.preserve_format:
        return _extension.empty_like(model, dtype, device)
    return allocate(model._sizes, dtype or model.dtype, device or model.device, memory_format)


def in_dtype(tensor: Tensor, dtype: _dtype.dtype) -> Tensor:
    """As `to`, which takes several times as long to find that there is nothing to do."""
    return tensor if tensor.dtype is dtype else tensor.to(dtype)


def counting(length: int, device: _device.device | None) -> Tensor:
    """As `arange`, for a length that is known to be valid."""
    return ops._arange(0, 1, length, _dtype.int64, device)


def empty(
    size: Sequence[int],
    dtype: _dtype.dtype | None,
    layout: object,
    device: _device.device | None,
    requires_grad: bool,
    memory_format: _layout.memory_format | None,
) -> Tensor:
    tensor = allocate(size, dtype, device, memory_format)
    return tensor.requires_grad_() if requires_grad else tensor


def empty_like(
    model: Tensor,
    dtype: _dtype.dtype | None,
    layout: object,
    device: _device.device | None,
    requires_grad: bool,
    memory_format: _layout.memory_format | None,
) -> Tensor:
    tensor = allocate_like(model, dtype, device, memory_format)
    return tensor.requires_grad_() if requires_grad else tensor


def full_like(
    model: Tensor,
    value: complex,
    dtype: _dtype.dtype | None,
    layout: object,
    device: _device.device | None,
    requires_grad: bool,
    memory_format: _layout.memory_format | None,
) -> Tensor:
    tensor = allocate_like(model, dtype, device, memory_format)
    _extension.copy("full_like", tensor, value, False)
    return tensor.requires_grad_() if requires_grad else tensor


def full(
    size: Sequence[int],
    value: complex,
    dtype: _dtype.dtype | None,
    layout: object,
    device: _device.device | None,
    requires_grad: bool,
) -> Tensor:
    if dtype is None and type(value) is not float:
        dtype = _settings.default_dtype_of_kind(kind_of(value))
    tensor = _extension.empty(size, dtype, device)
    _extension.copy("full", tensor, value, False)
    return tensor.requires_grad_() if requires_grad else tensor


def require_fit(name: str, dtype: _dtype.dtype, *values: complex) -> None:
    """Refuses numbers that the dtype cannot hold."""
    probe = _extension.empty((), dtype, None)
    for value in values:
        _extension.copy(name, probe, value, False)


def as_signed(value: int) -> int:
    """The int64 with the same bits, for a kernel whose arithmetic wraps."""
    return value - (1 << 64) if value >= 1 << 63 else value


def empty_strided(
    size: Sequence[int],
    stride: Sequence[int],
    dtype: _dtype.dtype | None,
    layout: object,
    device: _device.device | None,
    requires_grad: bool,
) -> Tensor:
    if len(size) != len(stride):
        raise RuntimeError(f"there are {len(size)} sizes, but {len(stride)} strides")
    if size and min(size) < 0:
        raise RuntimeError(f"sizes cannot be negative, but are {list(size)}")
    length = offset = 0
    if 0 not in size:
        reaches = [(count - 1) * step for count, step in zip(size, stride, strict=True)]
        length, offset = 1 + sum(map(abs, reaches)), -sum([each for each in reaches if each < 0])
    if length >= 1 << 63:
        raise RuntimeError(f"sizes {list(size)} with strides {list(stride)} span too much memory")
    memory = allocate((length,), dtype, device, None)
    tensor = _extension.view("empty_strided", memory, size, stride, offset, memory.dtype._code)
    return tensor.requires_grad_(requires_grad)


def arange(
    start: float,
    end: float,
    step: float,
    dtype: _dtype.dtype | None,
    layout: object,
    device: _device.device | None,
    requires_grad: bool,
) -> Tensor:
    is_whole = isinstance(start, int) and isinstance(end, int) and isinstance(step, int)
    kind = _dtype.INTEGRAL if is_whole else max(kind_of(start), kind_of(end), kind_of(step))
    if (
        kind == _dtype.COMPLEX
        or not (is_whole or all(map(math.isfinite, (start, end, step))))
        or step == 0
        or (end - start) * step < 0
    ):
        raise RuntimeError(f"cannot step from {start} to {end} by {step}")
    dtype = dtype or _settings.default_dtype_of_kind(kind)
    if dtype._kind < _dtype.FLOATING and step % 1:
        raise ValueError(f"{dtype._name} needs a whole step, not {step}")
    count = -((start - end) // step) if kind == _dtype.INTEGRAL else (end - start) / step
    if not count < 1 << 62:
        raise RuntimeError(f"there are too many steps from {start} to {end} by {step}")
    length = math.ceil(count)
    if dtype._kind < _dtype.FLOATING:
        start, step, kind = int(start), int(step), _dtype.INTEGRAL
    if length and not (dtype is _dtype.int64 and abs(start) + abs(end) < 1 << 62):
        require_fit("arange", dtype, start, start + (length - 1) * step)
    if dtype is _dtype.uint64:
        start, step = as_signed(int(start)), as_signed(int(step))
    exact = _dtype.int64 if kind == _dtype.INTEGRAL else _dtype.float64
    values = ops._arange(start, step, length, dtype if dtype is _dtype.float32 else exact, device)
    return in_dtype(values, dtype).requires_grad_(requires_grad)
