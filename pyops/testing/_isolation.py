"""Keeps a crash in a pack's own C from ending the whole run."""

from __future__ import annotations

import os
import pickle
import signal
import traceback
import warnings

from pyops.testing._declarations import model
from pyops.testing._findings import failed
from pyops.testing._running import Report, run_checks
from pyops.testing._subjects import Subject


def _report_and_exit(subject: Subject, descriptor: int) -> None:
    status = 1
    try:
        with os.fdopen(descriptor, "wb") as pipe:
            pickle.dump(run_checks(subject), pipe)
        status = 0
    except Exception:
        traceback.print_exc()
    finally:
        os._exit(status)


def run_isolated(subject: Subject) -> Report:
    """Any operator of a pack that has native kernels may call one, so each gets a process."""
    pack = subject.pack
    if not pack.builtin or not any(isinstance(op.body, model.Native) for op in pack.operators):
        return run_checks(subject)
    reading, writing = os.pipe()
    with warnings.catch_warnings(action="ignore"):  # the runtime's threads survive a fork
        child = os.fork()
    if not child:
        _report_and_exit(subject, writing)
    os.close(writing)
    with os.fdopen(reading, "rb") as pipe:
        pickled = pipe.read()
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    if status == 0 and pickled:
        report: Report = pickle.loads(pickled)
        return report
    cause = signal.strsignal(-status) if status < 0 else f"exit status {status}"
    finding = failed(subject.operator.position, f"the process crashed in this operator ({cause})")
    return Report(str(subject), [("process", finding)])
