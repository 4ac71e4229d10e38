"""Shares out work in Python among forked processes."""

from __future__ import annotations

import os
import pickle
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import BinaryIO, TypeVar

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")
_LEAST_SHARE = 48  # items; fewer do not repay a fork


def usable_cores() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return cores or 1


def _may_fork() -> bool:
    """Another thread might hold a lock that the child would wait for."""
    with suppress(OSError):
        return len(os.listdir("/proc/self/task")) == 1
    return False


def _forked(
    work: Callable[[Sequence[_Item]], object], share: Sequence[_Item]
) -> tuple[int, BinaryIO]:
    reader, writer = os.pipe()
    if child := os.fork():
        os.close(writer)
        return child, os.fdopen(reader, "rb")
    try:
        os.close(reader)
        with os.fdopen(writer, "wb") as pipe:
            pipe.write(pickle.dumps(work(share)))
    finally:
        os._exit(0)


def on_every_core(
    work: Callable[[Sequence[_Item]], _Result], items: Sequence[_Item]
) -> list[_Result] | None:
    """The result for each share of the items. None leaves the work to the caller: there is too
    little, or a share failed, which is best reported by one process."""
    count = min(usable_cores(), len(items) // _LEAST_SHARE)
    if count < 2 or not _may_fork():
        return None
    children = []
    try:
        for k in range(1, count):
            children.append(_forked(work, items[k::count]))
        return [work(items[::count]), *(pickle.load(pipe) for _, pipe in children)]
    except Exception:
        return None
    finally:
        for _, pipe in children:
            pipe.close()
        for child, _ in reversed(children):  # a later child holds the earlier ones' pipes open
            os.waitpid(child, 0)
