"""What both the generator and the package ask of their process. It is here because the generator
never imports the package, and `import pyops` loads it, so it must stay quick to import."""

from __future__ import annotations

import gc
import os
from collections.abc import Iterator
from contextlib import contextmanager


def usable_cores() -> int:
    """Those of the affinity mask."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def collector_paused() -> Iterator[None]:
    """For work whose many objects all stay alive, so that searching them for garbage is waste."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            if not gc.get_freeze_count():  # what the program has frozen must stay so
                gc.freeze()
                gc.unfreeze()  # into the oldest generation, or the next search would visit them all
            gc.enable()
