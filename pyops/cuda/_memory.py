"""The caching allocator's figures, in bytes."""

from __future__ import annotations

from pyops._runtime import _library
from pyops.cuda import _driver
from pyops.cuda._devices import Device, code_of, index_of


def _figures(device: Device, resets_peaks: bool = False) -> list[int]:
    figures = _library.ffi.new("int64_t[4]")
    _library.lib.pyops_cuda_memory(code_of(device), figures, resets_peaks)
    return list(figures)


def memory_allocated(device: Device = None) -> int:
    """What tensors hold."""
    return _figures(device)[0]


def memory_reserved(device: Device = None) -> int:
    """What tensors and the cache hold together."""
    return _figures(device)[1]


def max_memory_allocated(device: Device = None) -> int:
    return _figures(device)[2]


def max_memory_reserved(device: Device = None) -> int:
    return _figures(device)[3]


def reset_peak_memory_stats(device: Device = None) -> None:
    _figures(device, resets_peaks=True)


def mem_get_info(device: Device = None) -> tuple[int, int]:
    """The free and the total memory, as the driver sees them."""
    with _driver.entered(index_of(device)):
        free, total = _driver.call("cuMemGetInfo")
    return free, total
