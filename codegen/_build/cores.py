"""Shares out work in Python among forked processes."""

from __future__ import annotations

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from typing import Any, TypeVar

from .._process import usable_cores

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")
_LEAST_SHARE = 48  # items; fewer do not repay a fork
_work: Callable[[int], object]  # in a worker


def _may_fork() -> bool:
    """Another thread might hold a lock that the child would wait for."""
    with suppress(OSError):
        return len(os.listdir("/proc/self/task")) == 1
    return False


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _start_worker(work: Callable[[int], object]) -> None:
    """The work comes through the fork, because it cannot be pickled."""
    global _work
    _work = work
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # the parent reports it
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _run_share(number: int) -> Any:
    return _work(number)


def on_every_core(
    work: Callable[[Sequence[_Item]], _Result], items: Sequence[_Item]
) -> list[_Result] | None:
    """The result for each share of the items. None leaves the work to the caller: there is too
    little, or a share failed, which is best reported by one process."""
    count = min(usable_cores(), len(items) // _LEAST_SHARE)
    if count < 2 or not _may_fork():
        return None

    def share(number: int) -> _Result:
        return work(items[number::count])

    context = multiprocessing.get_context("fork")
    try:
        with ProcessPoolExecutor(count - 1, context, _start_worker, (share,)) as pool:
            others = pool.map(_run_share, range(1, count))
            return [share(0), *others]
    except Exception:
        return None
