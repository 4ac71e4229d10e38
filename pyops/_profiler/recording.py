"""Times the operators, which the extension hands over while a profile runs."""

from __future__ import annotations

import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple

from pyops._core import _trees
from pyops._runtime import _extension
from pyops._runtime._extension import TensorBase
from pyops._runtime._locks import Lock

_lock = Lock()


class Event(NamedTuple):
    """One call. Times are in nanoseconds, and `start` counts from the profile's."""

    name: str
    category: str  # operator, backward or span
    start: int
    duration: int
    self_duration: int  # without the events within it
    thread: int
    shapes: tuple[tuple[int, ...], ...]  # of the tensor arguments, if they were asked for


@dataclass(slots=True, eq=False)
class _Timing:
    """An event that has begun. Spans in tasks or generators may end in any order or thread."""

    stack: list[_Timing]
    thread: int
    start: int
    inner: int = 0  # the time in the events within it


class _Open(threading.local):
    def __init__(self) -> None:
        self.stack: list[_Timing] = []
        self.operators = 0


class Recorder:
    def __init__(self, record_shapes: bool) -> None:
        self.events: list[Event] = []
        self._record_shapes, self._open = record_shapes, _Open()
        self._origin = time.perf_counter_ns()

    def begin(self) -> _Timing:
        stack = self._open.stack
        stack.append(timing := _Timing(stack, threading.get_native_id(), time.perf_counter_ns()))
        return timing

    def end(
        self, timing: _Timing, name: str, category: str, arguments: tuple[Any, ...] = ()
    ) -> None:
        duration, stack = time.perf_counter_ns() - timing.start, timing.stack
        del stack[(depth := stack.index(timing))]
        if depth:
            stack[depth - 1].inner += duration
        tensors = _trees.leaves(arguments) if self._record_shapes else ()
        shapes = tuple([each._sizes for each in tensors if isinstance(each, TensorBase)])
        start, own = timing.start - self._origin, max(0, duration - timing.inner)
        self.events.append(Event(name, category, start, duration, own, timing.thread, shapes))

    def timed(self, name: str, category: str, function: Callable[..., Any], *arguments: Any) -> Any:
        self._open.operators += 1
        timing = self.begin()
        try:
            return function(*arguments)
        finally:
            self.end(timing, name, category, arguments)
            self._open.operators -= 1

    def time_operator(self, name: str, run: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
        is_helper = name.startswith("_") and not name.endswith("__")
        if is_helper and self._open.operators:  # its time is its caller's
            return run(*arguments)
        return self.timed(name, "operator", run, *arguments)


active: Recorder | None = None


def _activate(recorder: Recorder | None) -> None:
    global active
    active = recorder
    _extension.register(timer=recorder.time_operator if recorder else None)


@contextmanager
def recording(recorder: Recorder) -> Iterator[None]:
    with _lock:
        if active:
            raise RuntimeError("profile(): another profile is running, and it covers all threads")
        _activate(recorder)
    try:
        yield
    finally:
        with _lock:
            if active is recorder:  # which it is not in a forked child
                _activate(None)


# Nobody would read a child's events, which would pile up in a data loader's worker.
os.register_at_fork(after_in_child=lambda: _activate(None))
