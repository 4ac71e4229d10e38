"""The ranks of the job, and what keeps one from waiting for ever for another."""

from __future__ import annotations

import atexit
import fcntl
import hashlib
import importlib
import importlib.util
import itertools
import os
import stat
import sys
import termios
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from types import TracebackType
from typing import Any, NoReturn

import numpy as np

from pyops._core import _settings
from pyops._runtime import _resources

_LEAVING = "leaving"
_PATIENCE = 5  # seconds, for the launcher to read a failed rank's output


class Group:
    def __init__(self, mpi: Any) -> None:
        self.mpi = mpi
        self.communicator = mpi.COMM_WORLD.Dup()  # so that the program's own messages stay apart
        self.rank: int = self.communicator.Get_rank()
        self.size: int = self.communicator.Get_size()
        self.process = os.getpid()
        self.models = itertools.count(1)  # numbers them alike on every rank
        self._departure = ""

    def agree(self, call: str, details: Sequence[str] = ()) -> None:
        """Raises on every rank unless all are in the same call. MPI would hang, or mix up bytes.

        The others are committed once it returns, so whatever can fail must come before it.
        """
        if self._departure:
            raise RuntimeError(f"{call} cannot run: {self._departure}")
        digests = np.empty((self.size, 16), np.uint8)
        own = hashlib.blake2b(repr([call, *details]).encode(), digest_size=16).digest()
        self.communicator.Allgather(np.frombuffer(own, np.uint8), digests)
        if (digests == digests[0]).all():
            return
        calls, their_details = zip(*self.communicator.allgather((call, details)), strict=True)
        if _LEAVING in calls:
            self._departure = f"rank {calls.index(_LEAVING)} has left the job"
            raise RuntimeError(f"{call} cannot run: {self._departure}")
        if len(set(calls)) == 1:
            rows = itertools.zip_longest(*their_details, fillvalue="nothing")
            first = next(row for row in rows if len(set(row)) > 1)
            calls = tuple(f"{call} with {detail}" for detail in first)
        own_call = calls[self.rank]
        other = next(rank for rank, each in enumerate(calls) if each != own_call)
        raise RuntimeError(
            f"rank {self.rank} calls {own_call}, but rank {other} calls {calls[other]}"
        )

    def leave(self) -> None:
        with suppress(RuntimeError):  # the ranks that wait for this one raise too
            self.agree(_LEAVING)


_group: Group | None = None


def current(name: str) -> Group:
    if _group is None:
        raise RuntimeError(f"{name}(): call pyops.distributed.init_process_group() first")
    if _group.process != os.getpid():
        raise RuntimeError(f"{name}(): a forked child is no rank of the job")
    return _group


def _is_unread(descriptor: int) -> bool:
    is_pipe = stat.S_ISFIFO(os.fstat(descriptor).st_mode)
    return is_pipe and any(fcntl.ioctl(descriptor, termios.FIONREAD, bytes(4)))


def _abort(group: Group) -> NoReturn:
    """The launcher drops whatever it has not yet read, which would be the traceback."""
    deadline = time.monotonic() + _PATIENCE
    for stream in (sys.stdout, sys.stderr):
        with suppress(Exception):
            stream.flush()
            while _is_unread(stream.fileno()) and time.monotonic() < deadline:
                time.sleep(0.01)
    group.mpi.COMM_WORLD.Abort(1)
    os._exit(1)


def _end_job_on_exception(group: Group) -> None:
    report, report_in_thread = sys.excepthook, threading.excepthook

    def is_shared() -> bool:
        return _group is group and group.size > 1 and group.process == os.getpid()

    def in_main(kind: type[BaseException], error: BaseException, at: TracebackType | None) -> None:
        try:
            report(kind, error, at)
        finally:
            if is_shared():
                _abort(group)

    def in_thread(failure: threading.ExceptHookArgs) -> None:
        try:
            report_in_thread(failure)
        finally:
            if is_shared() and failure.exc_type is not SystemExit:
                _abort(group)

    sys.excepthook, threading.excepthook = in_main, in_thread


def _share_cores(group: Group) -> None:
    """Ranks that may run on the same cores divide them, unless a count was chosen."""
    cores = os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else {0}
    machine = group.communicator.Split_type(group.mpi.COMM_TYPE_SHARED)
    rivals = sum(bool(cores & theirs) for theirs in machine.allgather(cores))
    machine.Free()
    threads = _settings.get_num_threads()
    if rivals > 1 and not _resources.asked_threads() and threads == _resources.default_threads():
        _settings.set_num_threads(max(1, threads // rivals))


def is_available() -> bool:
    """Whether mpi4py is installed."""
    return importlib.util.find_spec("mpi4py") is not None


def is_initialized() -> bool:
    """Whether `init_process_group` has run, and `destroy_process_group` has not since."""
    return _group is not None


def init_process_group(backend: str = "mpi") -> None:
    """Joins the ranks that `mpiexec` started. Without it, this process is the only rank.

    From now on, an exception that nothing catches ends every rank.
    """
    global _group
    if backend != "mpi":
        raise ValueError(f"init_process_group(): the only back end is 'mpi', not {backend!r}")
    if _group is not None:
        raise RuntimeError("init_process_group(): it has already been called")
    try:
        mpi = importlib.import_module("mpi4py.MPI")
    except (ImportError, RuntimeError) as error:  # the latter if mpi4py finds no MPI library
        raise ImportError(
            f"pyops.distributed needs mpi4py and an MPI library, as in the `mpi` extra: {error}"
        ) from error
    _group = Group(mpi)
    _end_job_on_exception(_group)
    _share_cores(_group)


def destroy_process_group() -> None:
    """Leaves the job. A rank that waits for this one in a collective raises."""
    global _group
    group, _group = current("destroy_process_group"), None
    if not group.mpi.Is_finalized():
        group.leave()


@atexit.register
def _leave_at_exit() -> None:
    if _group is not None and _group.process == os.getpid():
        destroy_process_group()


def get_rank() -> int:
    """This process's number, from zero."""
    return current("get_rank").rank


def get_world_size() -> int:
    """The number of ranks."""
    return current("get_world_size").size
