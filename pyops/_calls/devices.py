"""Tells the extension which kernels `dispatch`, or a back end, gives an operator on a device, and
has a back end compile what is launched for the first time."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from pyops._core import _device, _dtype
from pyops._core._kernels import DEVICE, DTYPE, described
from pyops._runtime import _backends, _errors, _extension


class DeviceSource(NamedTuple):
    text: str
    names: tuple[str, ...]  # of the arguments, and then of the outputs
    threads: Callable[..., int] | None


class _OwnKernel(NamedTuple):
    """As device_kernels.c reads it. Either there is a function, or a back end's source."""

    device: _device.device
    function: Callable[..., Any] | None
    source: int | None = None
    threads: Callable[..., int] | None = None


ORIGINS: dict[int, tuple[str, Path]] = {}  # each kernel's symbol and build, by its address
_own: dict[tuple[int, str], Callable[..., Any] | DeviceSource] = {}


def with_kernel(kernel: Any, device_type: str, own: Callable[..., Any] | DeviceSource) -> None:
    _own[kernel.__self__, device_type] = own


def no_kernel(device: _device.device) -> _errors.MissingKernelError:
    """The message gets the operator's name on its way out."""
    return _errors.MissingKernelError(
        f"there is no kernel for {device}; move the tensors with to()"
    )


@cache
def _own_kernel(address: int, code: int) -> _OwnKernel | None:
    kernel, device = described(address), _device.BY_CODE[code]
    backend, own = _backends.get(device._type), _own.get((address, device._type))
    if isinstance(own, DeviceSource):
        unpassed = {i for i, role in enumerate(kernel.roles) if role in (DTYPE, DEVICE)}
        names = tuple(name for i, name in enumerate(own.names) if i not in unpassed)
        source = backend.add_source(kernel.name, own.text, names)
        return _OwnKernel(device, None, source, own.threads)
    if own is None and kernel.is_native:
        own = backend.native_kernel(kernel.name)
    return None if own is None else _OwnKernel(device, own)


def _load_kernel(code: int, address: int, common: int, request: bytes) -> int:
    device, dtype, program = _device.BY_CODE[code], _dtype.BY_CODE[common], None
    if address:
        symbol, folder = ORIGINS[address]
        is_half = dtype in (_dtype.float16, _dtype.bfloat16)
        program = _backends.Program(symbol, "float32" if is_half else dtype._name, folder)
    return _backends.get(device._type).load_kernel(device._index or 0, program, request)


_extension.register(own_kernel=_own_kernel, load_kernel=_load_kernel)
