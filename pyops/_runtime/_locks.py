"""Locking that survives a fork. A child has none of its parent's other threads, so a lock that one
of them held would never be released."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable
from typing import Any, Generic, TypeVar

T = TypeVar("T")


class Lock:
    """A re-entrant lock for the life of the process, which a forked child finds free."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        os.register_at_fork(after_in_child=self._renew)

    def _renew(self) -> None:
        if self._lock.acquire(blocking=False):  # it is free, or held by the thread that forked
            self._lock.release()
        else:
            self._lock = threading.RLock()

    def __enter__(self) -> None:
        self._lock.acquire()

    def __exit__(self, *details: object) -> None:
        self._lock.release()


_SHARED = [Lock() for _ in range(61)]  # a prime, as addresses are multiples of a power of two


def lock_of(guarded: object) -> Lock:
    """Objects share a few locks, so a thread must not take that of a second while it holds one."""
    return _SHARED[id(guarded) % len(_SHARED)]


class cached_property(Generic[T]):
    """In Python 3.11, that of `functools` holds one lock for all instances while it computes."""

    def __init__(self, compute: Callable[[Any], T]) -> None:
        self._compute = compute

    def __get__(self, instance: Any, owner: type | None = None) -> T:
        if instance is None:
            return self  # type: ignore[return-value]
        value: T = vars(instance).setdefault(self._compute.__name__, self._compute(instance))
        return value
