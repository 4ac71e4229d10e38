"""The registry of back ends. Each serves one type of device."""

from __future__ import annotations

import importlib
import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from pyops._runtime._library import lib
from pyops._runtime._locks import Lock

ENTRY_POINTS = "pyops.backends"


@cache
def programs_in(folder: Path) -> dict[str, dict[str, Any]]:
    programs: dict[str, dict[str, Any]] = json.loads((folder / "cuda_programs.json").read_bytes())
    return programs


@dataclass(frozen=True)
class Program:
    """A generated kernel, in the dtype that it computes in."""

    symbol: str
    dtype: str
    _folder: Path

    @property
    def cuda(self) -> str | list[Any]:
        """Its formulas in CUDA C++, written against the templates of `pyops/cuda/kernel.cuh`.

        An indexed operator's kernel has a list, with the fields of each stage's `StageProgram`.
        """
        found: str | list[Any] = programs_in(self._folder)[self.symbol][self.dtype]
        return found


class Backend:
    """A type of device. This interface is provisional."""

    dlpack_type: int | None = None  # its DLDeviceType, if its tensors can be exchanged
    dlpack_stream: int | None = None  # what another library's `__dlpack__` is told to wait for

    def device_count(self) -> int:
        """How many there are. It must not raise, nor need the hardware to be there."""
        return 1

    def current_index(self) -> int:
        """The device that a name without an index means."""
        return 0

    def open(self, index: int) -> int:
        """The address of a `pyops_backend` that stays alive. It is asked once for each device."""
        raise NotImplementedError(f"{type(self).__name__} has no open()")

    def load_kernel(self, index: int, program: Program | None, request: bytes) -> int:
        """Answers the C side's `runtime->loaded`, with the address of anything."""
        raise NotImplementedError(f"{type(self).__name__} has no load_kernel()")

    def before_export(self, index: int, stream: Any) -> None:
        """Makes the stream that `__dlpack__` was given wait for the device's work."""
        if stream not in (None, -1):
            raise ValueError(f"the tensor's device has no stream, yet {stream!r} was given")

    def _array_interface(self, tensor: Any) -> dict[str, Any]:
        raise AttributeError(f"{type(self).__name__} has no array interface")

    def native_kernel(self, operator: str) -> Callable[..., Any] | None:
        """A function of the operator's arguments, for a native one whose `dispatch` has none."""
        return None

    def add_source(self, operator: str, source: str, names: tuple[str, ...]) -> int:
        """Numbers a file that `dispatch` names, for the C side's `source`. The names of its
        arguments end with those of the outputs."""
        raise NotImplementedError(f"{operator}(): {type(self).__name__} cannot run source files")


class _Single(Backend):
    def __init__(self, address: int, dlpack_type: int | None) -> None:
        self._address, self.dlpack_type = address, dlpack_type

    def open(self, index: int) -> int:
        return self._address


lock = Lock()
_registered: dict[str, Backend | Callable[[], Backend]] = {}


def register(type: str, backend: Backend | Callable[[], Backend]) -> None:
    """Adds a type of device. A callable, such as a class, is called when that is first used."""
    if not isinstance(type, str) or not re.fullmatch(r"[a-z][a-z0-9_]{0,23}", type):
        raise ValueError(f"a type of device is a short name in lower case, not {type!r}")
    if not (isinstance(backend, Backend) or callable(backend)):
        raise TypeError(f"expected a Backend, or a function that makes one, not {backend!r}")
    with lock:
        if type in _registered:
            raise ValueError(f"the type of device {type!r} already has a back end")
        _registered[type] = backend


def _installed() -> dict[str, Callable[[], Backend]]:
    from importlib import metadata  # slow to import

    def maker(point: metadata.EntryPoint) -> Callable[[], Backend]:
        return lambda: point.load()()

    return {point.name: maker(point) for point in metadata.entry_points(group=ENTRY_POINTS)}


def types() -> list[str]:
    """The types of device that have a back end, whether or not there is such a device."""
    return list(dict.fromkeys([*_registered, *sorted(_installed())]))


def is_known(type: str) -> bool:
    with lock:
        if type not in _registered and (maker := _installed().get(type)):
            register(type, maker)
        return type in _registered


def get(type: str) -> Backend:
    """The back end of a type of device."""
    if isinstance(found := _registered.get(type), Backend):
        return found
    with lock:
        if not is_known(type):
            raise RuntimeError(f"there is no back end for {type!r}; pyops has {', '.join(types())}")
        if not isinstance(found := _registered[type], Backend):
            if not isinstance(found := found(), Backend):
                raise TypeError(f"the back end for {type!r} is {found!r}, and not a Backend")
            _registered[type] = found
        return found


def type_in_dlpack(code: int) -> str | None:
    for names in (lambda: ("cpu", "cuda"), types):  # a search for entry points is slow
        if found := next((type for type in names() if get(type).dlpack_type == code), None):
            return found
    return None


register("cpu", _Single(lib.pyops_cpu_backend(), 1))
register("meta", _Single(lib.pyops_meta_backend(), None))
register("cuda", lambda: importlib.import_module("pyops.cuda._backend").BACKEND)
