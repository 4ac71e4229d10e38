"""How the time and the memory of pyops's library operators grow at ten times the size."""

import argparse
import multiprocessing
from dataclasses import replace
from pathlib import Path

from . import machine, report, turns, worker
from .rows import LIBRARY, ROWS, Row

FACTOR = 10


def resident_bytes(field: str) -> int:
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) * 1024 for line in lines if line.startswith(field))


def _measure(row: Row) -> tuple[float, int]:
    """Seconds per call, and the most memory that the first call added. It needs a fresh process."""
    import pyops

    code, namespace = worker.prepare(pyops, row)
    Path("/proc/self/clear_refs").write_text("5")  # forgets the peak so far
    before = resident_bytes("VmRSS")
    eval(code, namespace)
    added = resident_bytes("VmHWM") - before
    return turns.seconds_per_call(code, namespace), added


def main() -> None:
    argparse.ArgumentParser(prog="python -m benchmarks.growth", description=__doc__).parse_args()
    lines = []
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        for row in (row for row in ROWS if row.group == LIBRARY):
            larger = replace(row, shape=(FACTOR * row.shape[0], *row.shape[1:]))
            (time, memory), (longer, more) = (pool.apply(_measure, (r,)) for r in (row, larger))
            sizes = (f"{each / 2**20:.0f} MiB" for each in (memory, more))
            durations = map(report.duration, (time, longer))
            lines.append([row.name, *durations, f"{longer / time:.1f}x", *sizes])
    print(f"{machine.describe()}.\n")
    print(
        report.table(["work", "time", f"at {FACTOR}x", "growth", "memory", f"at {FACTOR}x"], lines)
    )


if __name__ == "__main__":
    main()
