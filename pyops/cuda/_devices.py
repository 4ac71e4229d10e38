"""Which GPUs there are, and which of them `cuda` means."""

from __future__ import annotations

import threading

from pyops._core import _device
from pyops._core._generator import default_generator
from pyops._runtime import _library
from pyops.cuda import _driver

Device = _device.device | str | int | None


class _Thread(threading.local):
    index = 0


current = _Thread()


def index_of(device: Device) -> int:
    named = _device.device("cuda" if device is None else device)
    if named.type != "cuda":
        raise ValueError(f"expected a CUDA device, not {named}")
    return current.index if named.index is None else named.index


def code_of(device: Device) -> int:
    return _device.device("cuda", index_of(device))._code


def is_available() -> bool:
    """Whether there is a GPU, a driver for CUDA 13, and the `cuda` extra."""
    return _driver.device_count() > 0


def device_count() -> int:
    return _driver.device_count()


def current_device() -> int:
    """The index that `cuda` means in this thread."""
    _driver.require()
    return current.index


def set_device(device: Device) -> None:
    _driver.require(index := index_of(device))
    current.index = index


class device:
    """Within `with`, `cuda` means this GPU."""

    __module__ = "pyops.cuda"

    def __init__(self, device: Device) -> None:
        self._index, self._outer = index_of(device), list[int]()

    def __enter__(self) -> None:
        outer = current.index
        set_device(self._index)
        self._outer.append(outer)

    def __exit__(self, *details: object) -> None:
        current.index = self._outer.pop()


def get_device_name(device: Device = None) -> str:
    name: bytes = _driver.call("cuDeviceGetName", 256, _driver.handle(index_of(device)))
    return name.partition(b"\0")[0].decode()


def get_device_capability(device: Device = None) -> tuple[int, int]:
    return _driver.capability(index_of(device))


def synchronize(device: Device = None) -> None:
    """Waits for pyops's work on the GPU, and raises the first failure of a kernel, if any."""
    _library.check(_library.lib.pyops_synchronize(code_of(device)))


def manual_seed(seed: int) -> None:
    """The same as `pyops.manual_seed`, since one default generator serves every device."""
    default_generator.manual_seed(seed)


manual_seed_all = manual_seed
