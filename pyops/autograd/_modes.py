"""Turning recording off and on. The mode belongs to the thread."""

from __future__ import annotations

import functools
import inspect
import threading
from collections.abc import Callable, Generator
from typing import Any, Self, TypeVar, cast

from pyops._runtime import _extension
from pyops.autograd._observers import install, observing, thread

F = TypeVar("F", bound=Callable[..., Any])


def is_grad_enabled() -> bool:
    """Whether operators record their history in this thread."""
    return _extension.grad_enabled()


def call_in_mode(enabled: bool, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    previous = _extension.set_grad_enabled(enabled)
    try:
        return function(*args, **kwargs)
    finally:
        _extension.set_grad_enabled(previous)


def call_unobserved(function: Callable[..., Any], /, *args: Any) -> Any:
    """Neither recorded, nor followed by forward mode."""
    if not thread.observers.duals:
        return call_in_mode(False, function, *args)
    with observing(duals=()):
        return call_in_mode(False, function, *args)


def _resumed_in_mode(mode: _Mode, generator: Generator[Any, Any, Any]) -> Generator[Any, Any, Any]:
    """The mode holds while the generator runs, and not while its consumer does."""
    resume: Callable[[Any], Any] = generator.send
    value = None
    while True:
        try:
            with mode:
                item = resume(value)
        except StopIteration as stop:
            return stop.value
        try:
            resume, value = generator.send, (yield item)
        except BaseException as error:
            resume, value = generator.throw, error


class _Mode:
    """A context manager and a decorator. One instance can be nested, and shared by threads."""

    _enabled: bool
    _previous: dict[int, list[Any]]  # by thread

    def __new__(cls, function: Callable[..., Any] | None = None) -> Self:
        mode = super().__new__(cls)
        mode._previous = {}
        # As in PyTorch, the decorator may be written without its brackets.
        return mode if function is None else cast(Self, mode(function))

    def _set(self) -> Any:
        """Returns what `_restore` needs."""
        return _extension.set_grad_enabled(self._enabled)

    def _restore(self, previous: Any) -> None:
        _extension.set_grad_enabled(previous)

    def __enter__(self) -> None:
        self._previous.setdefault(threading.get_ident(), []).append(self._set())

    def __exit__(self, *exception: object) -> None:
        self._restore(self._previous[threading.get_ident()].pop())

    def __call__(self, function: F) -> F:
        def plain(*args: Any, **kwargs: Any) -> Any:
            with self:
                return function(*args, **kwargs)

        def generator(*args: Any, **kwargs: Any) -> Generator[Any, Any, Any]:
            return (yield from _resumed_in_mode(self, function(*args, **kwargs)))

        wrapper = generator if inspect.isgeneratorfunction(function) else plain
        return cast(F, functools.wraps(function)(wrapper))


class no_grad(_Mode):
    """Stops recording, in a `with` block or a decorated function."""

    _enabled = False


class enable_grad(_Mode):
    """Resumes recording, in a `with` block or a decorated function."""

    _enabled = True


class set_grad_enabled(_Mode):
    """Sets the mode at once. As a `with` block or a decorator, it restores the old one after."""

    def __new__(cls, mode: bool) -> Self:
        if not isinstance(mode, bool):
            raise TypeError(f"set_grad_enabled(): expected a bool, not {type(mode).__name__}")
        return super().__new__(cls)

    def __init__(self, mode: bool) -> None:
        self._enabled = mode
        self._before: bool | None = _extension.set_grad_enabled(mode)

    def _undo_constructor(self) -> None:
        if self._before is not None:
            _extension.set_grad_enabled(self._before)
        self._before = None

    def __enter__(self) -> None:
        self._undo_constructor()
        super().__enter__()

    def __call__(self, function: F) -> F:
        self._undo_constructor()
        return super().__call__(function)


class inference_mode(_Mode):
    """Like `no_grad`, but it also stops forward mode, and `enable_grad` does not undo it.

    What is made under it is an ordinary tensor, which autograd can use later.
    """

    def __new__(cls, mode: bool | Callable[..., Any] = True) -> Self:
        return cast(Self, cls()(mode)) if callable(mode) else super().__new__(cls)

    def __init__(self, mode: bool | Callable[..., Any] = True) -> None:
        self._enabled = not mode

    def _set(self) -> Any:
        return super()._set(), install(thread.observers._replace(is_inference=not self._enabled))

    def _restore(self, previous: Any) -> None:
        super()._restore(previous[0])
        install(thread.observers._replace(is_inference=previous[1].is_inference))


def is_inference_mode_enabled() -> bool:
    """Whether this thread is under `inference_mode`."""
    return thread.observers.is_inference


class set_detect_anomaly:
    """Turns the search for anomalies on or off in this thread, at once or for a `with` block."""

    def __init__(self, mode: bool, check_nan: bool = True) -> None:
        self._before = install(
            thread.observers._replace(traces=mode, checks_nan=mode and check_nan)
        )

    def __enter__(self) -> None:
        pass

    def __exit__(self, *exception: object) -> None:
        set_detect_anomaly(self._before.traces, self._before.checks_nan)


class detect_anomaly(_Mode):
    """Makes a backward pass raise at its first NaN, with the line of the forward call.

    Any other error of the pass gets that line too. The forward pass must also run under it.
    """

    def __new__(cls, check_nan: bool = True) -> Self:
        return super().__new__(cls)

    def __init__(self, check_nan: bool = True) -> None:
        self._checks_nan = check_nan

    def _set(self) -> Any:
        return set_detect_anomaly(True, self._checks_nan)

    def _restore(self, previous: Any) -> None:
        previous.__exit__()


def is_anomaly_enabled() -> bool:
    """Whether this thread is under `detect_anomaly`."""
    return thread.observers.traces
