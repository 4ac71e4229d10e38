"""NVIDIA's driver, through cuda-bindings. The calls that are made per operator are in csrc/cuda."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from typing import Any

from pyops._core import _device
from pyops._runtime import _errors, _library

OLDEST_DRIVER = 13000
_EXTRA = "install pyops with its `cuda` extra, as in pip install '.[cuda]'"
_started_in: list[int] = []  # the process that initialised the driver


class Unavailable(RuntimeError):
    """There is no GPU that pyops can use."""


def bindings(name: str) -> Any:
    try:
        return __import__(f"cuda.bindings.{name}", fromlist=[name])
    except ImportError as error:
        raise Unavailable(f"CUDA is not available: {error}; {_EXTRA}") from None


def empty_cache() -> None:
    """Gives the driver back the blocks that no tensor holds."""
    for code, each in list(_device.BY_CODE.items()):
        if each.type == "cuda":
            _library.check(_library.lib.pyops_cuda_empty_cache(code))


def call(function: str, *arguments: Any) -> Any:
    """Gives the results that follow the status: None, the only one, or a tuple."""
    driver = bindings("driver")
    status, *results = getattr(driver, function)(*arguments)
    if status == driver.CUresult.CUDA_ERROR_OUT_OF_MEMORY:
        empty_cache()  # a module or an event takes memory too, and cannot use cached blocks
        status, *results = getattr(driver, function)(*arguments)
    if status:
        text = (driver.cuGetErrorString(status)[1] or b"no reason").decode()
        is_full = status == driver.CUresult.CUDA_ERROR_OUT_OF_MEMORY
        kind = _errors.OutOfMemoryError if is_full else RuntimeError
        raise kind(f"{function} reports {status.name}: {text}")
    return results[0] if len(results) == 1 else tuple(results) or None


def call_quietly(function: str, *arguments: Any) -> None:
    """For a finaliser, which may run while Python or the driver shuts down."""
    with suppress(Exception):
        call(function, *arguments)


@cache
def _survey() -> tuple[int, str]:
    """The number of devices, and the reason if there is none."""
    try:
        bindings("nvrtc")
        call("cuInit", 0)
        _started_in.append(os.getpid())
        if (version := call("cuDriverGetVersion")) < OLDEST_DRIVER:
            found = f"{version // 1000}.{version % 1000 // 10}"
            return 0, f"CUDA is not available: the driver supports CUDA {found}, and pyops needs 13"
        return call("cuDeviceGetCount"), "CUDA is not available: the driver finds no GPU"
    except Unavailable as error:
        return 0, str(error)
    except (RuntimeError, OSError) as error:
        return 0, f"CUDA is not available: NVIDIA's driver is missing or unusable ({error})"


def _is_forked() -> bool:
    return bool(_started_in) and _started_in[0] != os.getpid()


def device_count() -> int:
    return 0 if _is_forked() else _survey()[0]


def require(index: int = 0) -> None:
    if _is_forked():
        raise Unavailable("CUDA does not survive a fork; start the process with `spawn`")
    count, reason = _survey()
    if not count:
        raise Unavailable(reason)
    if not 0 <= index < count:
        raise RuntimeError(
            f"there is no device 'cuda:{index}'; this machine has {count} of that type"
        )


def handle(index: int) -> Any:
    require(index)
    return call("cuDeviceGet", index)


def attribute(index: int, name: str) -> int:
    which = getattr(bindings("driver").CUdevice_attribute, f"CU_DEVICE_ATTRIBUTE_{name}")
    return int(call("cuDeviceGetAttribute", which, handle(index)))


def capability(index: int) -> tuple[int, int]:
    return attribute(index, "COMPUTE_CAPABILITY_MAJOR"), attribute(
        index, "COMPUTE_CAPABILITY_MINOR"
    )


@cache
def context(index: int) -> Any:
    """The primary one, which PyTorch and CuPy use too."""
    return call("cuDevicePrimaryCtxRetain", handle(index))


@contextmanager
def entered(index: int) -> Iterator[None]:
    call("cuCtxPushCurrent", context(index))
    try:
        yield
    finally:
        call("cuCtxPopCurrent")
