"""Turning recording off and on. The mode belongs to the thread."""

from __future__ import annotations

import functools
import inspect
import threading
from collections.abc import Callable, Generator
from typing import Any, Self, TypeVar, cast

from pyops import _gate

F = TypeVar("F", bound=Callable[..., Any])


def is_grad_enabled() -> bool:
    """Whether operators record their history in this thread."""
    return _gate.grad_enabled()


def call_in_mode(enabled: bool, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    previous = _gate.set_grad_enabled(enabled)
    try:
        return function(*args, **kwargs)
    finally:
        _gate.set_grad_enabled(previous)


def _resumed_in_mode(
    enabled: bool, generator: Generator[Any, Any, Any]
) -> Generator[Any, Any, Any]:
    """The mode holds while the generator runs, and not while its consumer does."""
    resume: Callable[[Any], Any] = generator.send
    value = None
    while True:
        try:
            item = call_in_mode(enabled, resume, value)
        except StopIteration as stop:
            return stop.value
        try:
            resume, value = generator.send, (yield item)
        except BaseException as error:
            resume, value = generator.throw, error


class _Mode:
    """A context manager and a decorator. One instance can be nested, and shared by threads."""

    _enabled: bool
    _previous: dict[int, list[bool]]  # by thread

    def __new__(cls, function: Callable[..., Any] | None = None) -> Self:
        mode = super().__new__(cls)
        mode._previous = {}
        # As in PyTorch, the decorator may be written without its brackets.
        return mode if function is None else cast(Self, mode(function))

    def __enter__(self) -> None:
        self._previous.setdefault(threading.get_ident(), []).append(
            _gate.set_grad_enabled(self._enabled)
        )

    def __exit__(self, *exception: object) -> None:
        _gate.set_grad_enabled(self._previous[threading.get_ident()].pop())

    def __call__(self, function: F) -> F:
        def plain(*args: Any, **kwargs: Any) -> Any:
            return call_in_mode(self._enabled, function, *args, **kwargs)

        def generator(*args: Any, **kwargs: Any) -> Generator[Any, Any, Any]:
            return (yield from _resumed_in_mode(self._enabled, function(*args, **kwargs)))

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
        self._before: bool | None = _gate.set_grad_enabled(mode)

    def _undo_constructor(self) -> None:
        if self._before is not None:
            _gate.set_grad_enabled(self._before)
        self._before = None

    def __enter__(self) -> None:
        self._undo_constructor()
        super().__enter__()

    def __call__(self, function: F) -> F:
        self._undo_constructor()
        return super().__call__(function)
