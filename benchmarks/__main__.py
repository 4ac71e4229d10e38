"""Times pyops, PyTorch and NumPy on the same work, and prints Markdown tables.

Each library lives in its own process, since thread pools that share one slow each other down.
Every round starts fresh processes, which take turns on each row, in an order that rotates.
"""

import argparse
import os
import subprocess
import sys
import time
from contextlib import ExitStack, closing
from pathlib import Path

from . import machine, report
from .rows import ROWS, Row

LIBRARIES = ("pyops", "torch", "numpy")
SETTLE_SECONDS = 0.01  # lets the previous library's threads stop spinning


class Worker:
    def __init__(self, library: str, threads: int) -> None:
        limits = {f"{pool}_NUM_THREADS": str(threads) for pool in ("OMP", "MKL", "OPENBLAS")}
        self._library = library
        self._process = subprocess.Popen(
            [sys.executable, "-m", "benchmarks.worker", library, str(threads)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            cwd=Path(__file__).parent.parent,
            env={**os.environ, **limits},
        )
        self.version = self._answer()

    def ask(self, request: str, row: Row) -> str:
        print(request, ROWS.index(row), file=self._process.stdin, flush=True)
        return self._answer()

    def close(self) -> None:
        self._process.communicate()

    def _answer(self) -> str:
        assert self._process.stdout is not None
        line: str = self._process.stdout.readline()
        if not line:
            sys.exit(f"the {self._library} process failed; its error is above")
        return line.strip()


def run_round(
    number: int, results: dict[Row, dict[str, list[float]]], threads: int
) -> dict[str, str]:
    """Adds one time per row and library to `results`, and returns the libraries' versions."""
    with ExitStack() as stack:
        workers = {name: stack.enter_context(closing(Worker(name, threads))) for name in LIBRARIES}
        for turn, (row, times) in enumerate(results.items(), start=number):
            first = turn % len(LIBRARIES)
            for name in LIBRARIES[first:] + LIBRARIES[:first]:
                if number == 0 and name != "numpy" and workers[name].ask("check", row) != "True":
                    sys.exit(f"{name} disagrees with NumPy on '{row.name}'")
                time.sleep(SETTLE_SECONDS)
                times[name].append(float(workers[name].ask("time", row)))
        return {name: worker.version for name, worker in workers.items()}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", help="time only rows whose name contains one of these")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--threads", type=int, default=machine.usable_cores())
    options = parser.parse_args()
    if min(options.rounds, options.threads) < 1:
        parser.error("--rounds and --threads must be at least 1")
    rows = [row for row in ROWS if any(name in row.name for name in options.names or [""])]
    if not rows:
        parser.error(f"no row matches; the rows are: {'; '.join(row.name for row in ROWS)}")

    results: dict[Row, dict[str, list[float]]] = {
        row: {name: [] for name in LIBRARIES} for row in rows
    }
    for number in range(options.rounds):
        print(f"round {number + 1} of {options.rounds}", file=sys.stderr)
        versions = run_round(number, results, options.threads)

    libraries = ", ".join(f"{name} {version}" for name, version in versions.items())
    print(
        f"{machine.describe()}; {libraries}.\n"
        f"Each library may use {options.threads} threads; NumPy runs these operators on one.\n"
        "A round keeps each library's fastest batch of calls. Times and speed-ups are medians\n"
        f"over {options.rounds} rounds; range is the lowest and highest speed-up over PyTorch.\n"
    )
    print(report.sections(results))


if __name__ == "__main__":
    main()
