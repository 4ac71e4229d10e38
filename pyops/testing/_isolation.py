"""Keeps an operator that crashes or hangs from ending the whole run."""

from __future__ import annotations

import mmap
import os
import pickle
import signal
import traceback
import warnings
from collections.abc import Callable
from dataclasses import replace

from pyops._core import _device
from pyops.testing._check_device import Target
from pyops.testing._declarations import Check
from pyops.testing._findings import failed
from pyops.testing._running import Report, run_checks
from pyops.testing._samples import Sample
from pyops.testing._subjects import Subject

TIMEOUT_VARIABLE = "PYOPS_TEST_TIMEOUT"
DEFAULT_TIMEOUT = 120  # seconds
_TRAIL_BYTES = 8192


class _Trail:
    """The running check and its latest input, in memory that outlives the process."""

    def __init__(self) -> None:
        self._memory = mmap.mmap(-1, _TRAIL_BYTES)
        self._check = Check.INPUTS
        self._latest: Check | Sample | None = None
        self.note(Check.INPUTS)

    def note(self, event: Check | Sample) -> None:
        if event is not self._latest:
            self._latest = event
            self._check = event if isinstance(event, Check) else self._check
            text = f"{self._check}\0{event if isinstance(event, Sample) else ''}"
            self._memory.seek(0)
            self._memory.write(text.encode()[: _TRAIL_BYTES - 1] + b"\0")

    def read(self) -> tuple[Check, str]:
        check, sample, *_ = self._memory[:].decode(errors="replace").split("\0")
        return Check(check), sample


def _in_child(work: Callable[[], bytes]) -> tuple[bytes, int]:
    """What `work` gives in a forked process, and the exit code of that process."""
    reading, writing = os.pipe()
    with warnings.catch_warnings(action="ignore"):  # the runtime's threads survive a fork
        child = os.fork()
    if not child:
        status = 1
        try:
            with os.fdopen(writing, "wb") as pipe:
                pipe.write(work())
            status = 0
        except Exception:
            traceback.print_exc()
        finally:
            os._exit(status)
    os.close(writing)
    with os.fdopen(reading, "rb") as pipe:
        given = pipe.read()
    return given, os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])


def run_isolated(subject: Subject, timeout: int, target: Target | None = None) -> Report:
    """In a process of its own. A `timeout` of zero seconds is none."""
    trail = _Trail()

    def run() -> bytes:
        signal.signal(signal.SIGALRM, signal.SIG_DFL)  # which also ends a loop in C
        signal.alarm(timeout)
        return pickle.dumps(run_checks(replace(subject, witness=trail.note), target))

    pickled, status = _in_child(run)
    if status == 0 and pickled:
        report: Report = pickle.loads(pickled)
        return report
    if status == -signal.SIGALRM:
        problem = f"the checks did not end within {timeout} s; {TIMEOUT_VARIABLE} sets that limit"
    else:
        cause = signal.strsignal(-status) if status < 0 else f"exit status {status}"
        problem = f"the process crashed in this operator ({cause})"
    check, sample = trail.read()
    details = [f"last input: {sample}"] if sample else []
    return Report(str(subject), [(check, failed(subject.operator.position, problem, *details))])


def why_unusable(device: _device.device) -> str:
    """Asked in a process of its own, because a GPU that was opened is of no use after a fork."""

    def reason() -> bytes:
        try:
            device._resolved()
        except Exception as error:
            return str(error).encode()
        return b""

    return _in_child(reason)[0].decode()
