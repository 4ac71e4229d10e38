"""Random tensors. Values are drawn in row-major order, whatever layout they end up in."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import cache, lru_cache
from typing import Any

from pyops._batching.levels import varying_levels
from pyops._batching.tensors import gathered, holds_anywhere
from pyops._composites.creation import allocate, allocate_like, as_signed, in_dtype
from pyops._core import _device, _dtype, _geometry, _layout, _promotion, _settings, ops
from pyops._core._generator import Generator, draw, undrawn_on_meta
from pyops._core._limits import FORMATS, finfo, iinfo
from pyops._runtime import _errors, _extension
from pyops._tensor import Tensor
from pyops.autograd._writes import assign

_META = _device.META._code


def _drawn(
    kernel: Callable[..., Tensor], size: Any, generator: Generator | None, *others: Any
) -> Tensor:
    others = *draw(generator), *others
    if not (levels := varying_levels()):
        return kernel(size, *others)
    return gathered(kernel((*(level.size for level in levels), *size), *others), levels)


def _undrawn(size: Sequence[int], dtype: _dtype.dtype) -> Tensor:
    undrawn_on_meta()
    return allocate(size, dtype, _device.META, None)


def sample(
    size: Sequence[int],
    normal: bool,
    generator: Generator | None,
    dtype: _dtype.dtype | None,
    device: _device.device | None,
) -> Tensor:
    dtype = dtype or _settings.get_default_dtype()
    if device and device._code == _META:
        return _undrawn(size, dtype)
    # A uniform value has no more bits than its dtype, so that none rounds up to 1.
    bits, _ = FORMATS[dtype._real if normal else dtype.to_real()]
    request = generator, bits, normal, dtype._real, device
    if not dtype.is_complex:
        return in_dtype(_drawn(ops._random, size, *request), dtype)
    parts = _drawn(ops._random, (*size, 2), *request)
    if normal:
        parts *= math.sqrt(0.5)
    return _extension.view("sample", parts, size, _layout.dense_strides(size), 0, dtype._code)


def _noise(model: Tensor, normal: bool, generator: Generator | None) -> Tensor:
    """Of the model's shape, in the dtype that it is computed in."""
    dtype = model.dtype if model.is_complex() else model.dtype._real
    return sample(model._sizes, normal, generator, dtype, model.device)


def arranged_like(
    values: Tensor, model: Tensor, memory_format: _layout.memory_format | None
) -> Tensor:
    if memory_format is None and model._contiguous:
        return values
    return allocate_like(model, values.dtype, values.device, memory_format).copy_(values)


# Continuous distributions


@lru_cache(maxsize=64)
def _rounded(value: float, dtype: _dtype.dtype) -> Any:
    return ops.full((), value, dtype=dtype).item()


def uniform_(target: Tensor, low: float, high: float, generator: Generator | None) -> Tensor:
    largest = finfo(target.dtype).max
    if not (-largest <= low <= high <= largest and high - low <= largest):
        raise RuntimeError(f"{low} to {high} is not a range that {target.dtype._name} can hold")
    noise, end = _noise(target, False, generator), _rounded(high, target.dtype.to_real())
    parts = ops.view_as_real(noise) if noise.is_complex() else noise
    parts = ops._spread_noise_(parts, low, high - low)
    parts = in_dtype(parts, target.dtype.to_real())
    # A value that has rounded up to the end of the range starts it instead.
    parts = ops._wrap_around_(parts, low, end)
    assign("uniform_", target, ops.view_as_complex(parts) if noise.is_complex() else parts)
    return target


def normal_(target: Tensor, mean: float, std: float, generator: Generator | None) -> Tensor:
    centre = complex(mean, mean) if target.is_complex() else mean
    assign("normal_", target, ops._spread_noise_(_noise(target, True, generator), centre, std))
    return target


def normal(mean: Tensor | float, std: Tensor | float, generator: Generator | None) -> Tensor:
    tensors = [value for value in (mean, std) if isinstance(value, Tensor)]
    device, dtype = _device.of_operands(tensors), _promotion.result_type(mean, std)
    if isinstance(std, Tensor):
        if holds_anywhere(~(std >= 0)):
            raise RuntimeError("an element of std is negative or NaN")
    elif not std >= 0:
        raise RuntimeError(f"std cannot be negative or NaN, but is {std}")
    shape = _geometry.broadcast(*(tensor._sizes for tensor in tensors))
    noise = sample(shape, True, generator, dtype._real, device)
    return in_dtype(ops._spread_noise(noise, mean, std), dtype)


def exponential_(target: Tensor, rate: float, generator: Generator | None) -> Tensor:
    noise = _noise(target, False, generator)
    assign("exponential_", target, ops._waiting_time(noise, rate, finfo(noise.dtype).eps / 2))
    return target


# Discrete distributions


def trials(model: Tensor, chance: Tensor | float, generator: Generator | None) -> Tensor:
    """Ones and zeros in the model's shape, in a floating dtype."""
    if isinstance(chance, Tensor):
        if not chance.is_floating_point():
            raise RuntimeError(f"probabilities must be floating, not {chance.dtype._name}")
        if holds_anywhere(ops._is_outside(chance, 0, 1)):
            raise RuntimeError("a probability is not between 0 and 1")
        dtype, chance = chance.dtype._real, chance.expand(model._sizes)
    elif not 0 <= chance <= 1:
        raise RuntimeError(f"the probability {chance} is not between 0 and 1")
    else:
        # The 24 bits of a float32 would distort the chance of a rare outcome.
        dtype = _dtype.float32 if min(chance, 1 - chance) > 2**-10 else _dtype.float64
    return ops._falls_under(sample(model._sizes, False, generator, dtype, model.device), chance)


@cache
def _whole_range(dtype: _dtype.dtype) -> tuple[int, int]:
    """The ends of the run of integers that the dtype holds exactly."""
    if dtype.is_complex:
        raise RuntimeError(f"random integers cannot be {dtype._name}")
    if dtype.is_floating_point:
        return -1 << FORMATS[dtype][0], 1 << FORMATS[dtype][0]
    return (0, 1) if dtype is _dtype.bool else (iinfo(dtype).min, iinfo(dtype).max)


def _require_whole_range(first: int, last: int, dtype: _dtype.dtype) -> None:
    least, greatest = _whole_range(dtype)
    if first < least or last > greatest:
        raise _errors.NumberOverflowError(
            f"{dtype._name} holds every integer from {least} to {greatest}, but not from {first} "
            f"to {last}"
        )


def integers(
    size: Sequence[int],
    low: int,
    high: int | None,
    generator: Generator | None,
    dtype: _dtype.dtype,
    device: _device.device | None,
) -> Tensor:
    last = _whole_range(dtype)[1] if high is None else high - 1
    if last < low:
        raise RuntimeError(f"there is no integer from {low} up to but without {last + 1}")
    _require_whole_range(low, last, dtype)
    if device and device._code == _META:
        return _undrawn(size, dtype)
    bounds = as_signed(low), as_signed(last - low)
    return in_dtype(
        _drawn(ops._random_integers, size, generator, *bounds, _dtype.int64, device), dtype
    )


def randperm(
    n: int,
    generator: Generator | None,
    dtype: _dtype.dtype | None,
    layout: object,
    device: _device.device | None,
    requires_grad: bool,
) -> Tensor:
    dtype = dtype or _dtype.int64
    _require_whole_range(0, n - 1, dtype)
    if device and device._code == _META:
        return _undrawn((n,), dtype).requires_grad_(requires_grad)
    if varying_levels():
        order = integers((n,), 0, None, generator, _dtype.int64, device).argsort()
    else:
        order = _drawn(ops._random_permutation, n, generator, _dtype.int64, device)
    return in_dtype(order, dtype).requires_grad_(requires_grad)
