"""Times neural networks against PyTorch eager, measures their memory, and prints Markdown."""

import json
import subprocess
import sys
from statistics import median
from typing import Any

import numpy as np

from . import report, turns
from .network_worker import INTERLEAVED, WORKS

_WORKER, _LIBRARIES = "benchmarks.network_worker", ("pyops", "torch")
_SPEED = ["work", "pyops", "PyTorch", "speed-up", "range"]
_MEMORY = ["work", "pyops peak", "PyTorch peak", "pyops growth", "PyTorch growth"]


def _alone(library: str, work: str, threads: int) -> Any:
    command = [sys.executable, "-m", _WORKER, library, str(threads), work]
    return json.loads(subprocess.check_output(command, env=turns.environment(threads)))


def _memory_row(work: str, threads: int) -> list[str]:
    ours, theirs = (_alone(library, work, threads) for library in _LIBRARIES)
    if not np.allclose(ours["result"], theirs["result"], 1e-3, 1e-3):
        sys.exit(f"the libraries disagree on '{work}'")
    sizes = [f"{run[key]:.0f} MB" for key in ("peak", "growth") for run in (ours, theirs)]
    return [work, *sizes]


def main() -> None:
    options = turns.read_options("benchmarks.networks", __doc__, [*WORKS, INTERLEAVED])
    memory = [_memory_row(work, options.threads) for work in options.works if work in WORKS]
    entrants = dict.fromkeys(options.works, _LIBRARIES)
    times, setting = turns.compete(_WORKER, entrants, options, checks=False)
    interleaved = times.pop(INTERLEAVED, None)
    speed = [report.duel(work, rounds) for work, rounds in times.items()]
    print(setting, report.table(_SPEED, speed), "", report.table(_MEMORY, memory), sep="\n")
    if interleaved:
        ours, theirs = map(median, interleaved.values())
        print(
            f"\nProducts and pointwise kernels, interleaved, take {ours:.2f} times their sum "
            f"(PyTorch {theirs:.2f})."
        )


if __name__ == "__main__":
    main()
