"""Order between pyops's work, which is all on the legacy default stream, and another library's."""

from __future__ import annotations

from collections import defaultdict
from typing import Any

from pyops._core import _device
from pyops._runtime import _library
from pyops.cuda import _driver
from pyops.cuda._devices import index_of

LEGACY = 1  # in DLPack, in the CUDA array interface and to the driver, for which 0 is the same

# By device, the other streams that have been handed memory. Some may no longer exist.
_borrowers: defaultdict[int, set[int]] = defaultdict(set)


def _flag(name: str) -> int:
    return int(getattr(_driver.bindings("driver").CUevent_flags, f"CU_EVENT_{name}"))


def _order(index: int, earlier: int | None, later: int) -> None:
    """None stands for every stream. The host does not wait."""
    with _driver.entered(index):
        event = _driver.call("cuEventCreate", _flag("DISABLE_TIMING"))
        try:
            if earlier is None:
                _driver.call("cuCtxRecordEvent", _driver.context(index), event)
            else:
                _driver.call("cuEventRecord", event, earlier)
            _driver.call("cuStreamWaitEvent", later, event, 0)
        finally:
            _driver.call("cuEventDestroy", event)


def follow(device: _device.device, stream: int) -> None:
    """pyops's later work waits for what is on the stream now. It may also reuse the memory of a
    result that was dropped while yet another stream was to read it, and then waits for all."""
    index = device._index or 0
    if _borrowers[index] - {stream}:
        _order(index, None, LEGACY)
    elif stream > LEGACY:
        _order(index, stream, LEGACY)


def hand_over(device: _device.device, stream: int) -> None:
    """The stream's later work waits for pyops's. The other library would never learn that a kernel
    has failed, so if one can have, this waits for it and raises."""
    _library.check(_library.lib.pyops_cuda_settle(device._code))
    if stream > LEGACY:
        index = device._index or 0
        _borrowers[index].add(stream)
        _order(index, LEGACY, stream)


class Event:
    """A point in pyops's work on the current GPU."""

    __module__ = "pyops.cuda"
    _handle: Any = None

    def __init__(self, enable_timing: bool = False) -> None:
        self._has_timing, self._index = enable_timing, 0

    def _call(self, function: str, *arguments: Any) -> Any:
        with _driver.entered(self._index):
            return _driver.call(function, *arguments)

    def record(self) -> None:
        if self._handle is None:
            self._index = index_of(None)
            flag = _flag("DEFAULT" if self._has_timing else "DISABLE_TIMING")
            self._handle = self._call("cuEventCreate", flag)
        self._call("cuEventRecord", self._handle, LEGACY)

    def synchronize(self) -> None:
        if self._handle is not None:
            self._call("cuEventSynchronize", self._handle)

    def elapsed_time(self, end_event: Event) -> float:
        """In milliseconds. It waits for both."""
        both = (self, end_event)
        if not all(event._has_timing and event._handle is not None for event in both):
            raise RuntimeError("elapsed_time(): record both events, made with enable_timing=True")
        for event in both:
            event.synchronize()
        return float(self._call("cuEventElapsedTime", self._handle, end_event._handle))

    def __del__(self, call: Any = _driver.call_quietly) -> None:
        if self._handle is not None:
            call("cuEventDestroy", self._handle)
