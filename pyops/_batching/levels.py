"""Each call of `vmap` is a level. The levels that are active belong to the thread."""

from __future__ import annotations

import itertools
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from pyops._runtime import _extension


class Level(NamedTuple):
    epoch: int  # which orders the levels, and tells the tensors that were made before this one
    size: int
    randomness: str


Levels = tuple[Level, ...]  # outermost first


class _Thread(threading.local):
    levels: Levels = ()
    next_epoch: Callable[[], int] = staticmethod(_extension.next_epoch)


_thread = _Thread()
_running: list[Level] = []  # in any thread, since a mapped function may start others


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


def finished(levels: Iterable[Level]) -> list[Level]:
    return [level for level in levels if level not in _thread.levels and level not in _running]


@contextmanager
def new_level(size: int, randomness: str) -> Iterator[Level]:
    level = Level(_thread.next_epoch(), size, randomness)
    _running.append(level)
    try:
        with only_active((*_thread.levels, level)):
            yield level
    finally:
        _running.remove(level)


@contextmanager
def repeating(epochs: list[int]) -> Iterator[None]:
    """New levels take these epochs, and add theirs beyond them. So code that runs a second time
    makes the levels that it made the first."""
    outer, positions = _thread.next_epoch, itertools.count()

    def next_epoch() -> int:
        if (position := next(positions)) == len(epochs):
            epochs.append(outer())
        return epochs[position]

    _thread.next_epoch = next_epoch
    try:
        yield
    finally:
        _thread.next_epoch = outer


def varying_levels() -> Levels:
    """Those of `vmap` at which each example gets its own numbers."""
    if not (levels := _thread.levels):
        return ()
    if any(level.randomness == "error" for level in levels):
        raise RuntimeError(
            "random numbers under vmap need its randomness to be 'same' or 'different'"
        )
    return tuple([level for level in levels if level.randomness == "different"])
