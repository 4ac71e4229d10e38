"""Each call of `vmap` is a level. The levels that are active belong to the thread."""

from __future__ import annotations

import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import NamedTuple


class Level(NamedTuple):
    epoch: int  # which orders the levels, and tells the tensors that were made before this one
    size: int
    randomness: str


Levels = tuple[Level, ...]  # outermost first


class _Thread(threading.local):
    levels: Levels = ()


_thread = _Thread()


def active_levels() -> Levels:
    return _thread.levels


def merged(first: Levels, second: Iterable[Level]) -> Levels:
    return first if first == second else tuple(sorted({*first, *second}))


@contextmanager
def only_active(levels: Levels) -> Iterator[None]:
    outer, _thread.levels = _thread.levels, levels
    try:
        yield
    finally:
        _thread.levels = outer
