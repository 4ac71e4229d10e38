"""Times a training step of `transformers`' Mamba with the catalogue's operators and without them,
measures its memory, and prints Markdown."""

import json
import subprocess
import sys
from typing import Any

import numpy as np

from . import report, turns
from .mamba_worker import CONTESTANTS, WORKS

_WORKER = "benchmarks.mamba_worker"
_SPEED = ["work", *CONTESTANTS, "speed-up", "range"]
_MEMORY = ["work", *(f"{name} {key}" for key in ("peak", "growth") for name in CONTESTANTS)]


def _alone(contestant: str, work: str, threads: int) -> Any:
    command = [sys.executable, "-m", _WORKER, contestant, str(threads), work]
    return json.loads(subprocess.check_output(command, env=turns.environment(threads)))


def _memory_row(work: str, threads: int) -> list[str]:
    ours, stock = (_alone(contestant, work, threads) for contestant in CONTESTANTS)
    if not np.allclose(ours["result"], stock["result"], 1e-3, 0):
        sys.exit(f"the models disagree on '{work}'")
    return [
        work,
        *(f"{run[key] / 1e6:.0f} MB" for key in ("peak", "growth") for run in (ours, stock)),
    ]


def main() -> None:
    options = turns.read_options("benchmarks.mamba", __doc__, list(WORKS), rounds=1)
    memory = [_memory_row(work, options.threads) for work in options.works]
    entrants = dict.fromkeys(options.works, CONTESTANTS)
    times, setting = turns.compete(_WORKER, entrants, options, checks=False)
    speed = [report.duel(work, rounds) for work, rounds in times.items()]
    print(setting, report.table(_SPEED, speed), "", report.table(_MEMORY, memory), sep="\n")
    print(
        "\nThe peak is the process's. Growth leaves out what the libraries took before the model."
    )


if __name__ == "__main__":
    main()
