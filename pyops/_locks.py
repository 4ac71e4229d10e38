"""Locks that a forked child gets anew, since the thread that held one does not exist there."""

from __future__ import annotations

import os
import threading

_COUNT = 61  # a prime, as addresses are multiples of a power of two
_locks: list[threading.RLock] = []


def _renew() -> None:
    _locks[:] = [threading.RLock() for _ in range(_COUNT)]


def lock_of(guarded: object) -> threading.RLock:
    """Objects share a few locks, so a thread must not take that of a second while it holds one."""
    return _locks[id(guarded) % _COUNT]


_renew()
os.register_at_fork(after_in_child=_renew)
