"""Puts timers in the place of the operators' implementations, and takes them out again. No
generated code tests for a profiler, so it costs nothing while there is none."""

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

_STAGES = {"run": "", "write": "_", "update": "_"}  # the fields of an overload, and their suffixes
_scopes: list[dict[str, Any]] = []  # of every generated module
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
        self._replaced: list[tuple[dict[str, Any], str, Any, str, Any]] = []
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

    def _timer(self, name: str, function: Callable[..., Any]) -> Callable[..., Any]:
        is_helper = name.startswith("_") and not name.endswith("__")

        def timer(*arguments: Any) -> Any:
            if is_helper and self._open.operators:  # its time is its caller's
                return function(*arguments)
            return self.timed(name, "operator", function, *arguments)

        return timer

    def instrument(self, scope: dict[str, Any]) -> None:
        for key in [
            name.removeprefix("_overload_") for name in scope if name.startswith("_overload_")
        ]:
            overload = scope[f"_overload_{key}"]
            for stage, suffix in _STAGES.items():
                if function := getattr(overload, stage):
                    self._replaced.append((scope, f"_{stage}_{key}", overload, stage, function))
                    scope[f"_{stage}_{key}"] = self._timer(overload.name + suffix, function)
                    setattr(overload, stage, scope[f"_{stage}_{key}"])

    def restore(self) -> None:
        for scope, name, overload, stage, function in self._replaced:
            scope[name] = function
            setattr(overload, stage, function)
        self._replaced.clear()


active: Recorder | None = None


def enrol(scope: dict[str, Any]) -> None:
    with _lock:
        _scopes.append(scope)
        if active:
            active.instrument(scope)


@contextmanager
def recording(recorder: Recorder) -> Iterator[None]:
    global active
    with _lock:
        if active:
            raise RuntimeError("profile(): another profile is running, and it covers all threads")
        active = recorder
    _extension.pause_replays(True)  # which would hide the operators within others
    try:
        with _lock:
            for scope in _scopes:
                recorder.instrument(scope)
        yield
    finally:
        _extension.pause_replays(False)
        with _lock:
            if active is recorder:  # which it is not in a forked child
                active = None
            recorder.restore()


def _stop_in_child() -> None:
    """Nobody would read its events, which would pile up in a data loader's worker."""
    global active
    if active:
        active.restore()
    active = None


os.register_at_fork(after_in_child=_stop_in_child)
