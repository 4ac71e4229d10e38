"""Lets contestants take turns. Each lives in a process of its own, since thread pools that share
one slow each other down."""

import argparse
import ctypes.util
import math
import os
import signal
import subprocess
import sys
import timeit
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

from . import machine

BATCH_SECONDS = 0.005
MEASURE_SECONDS = 0.03
_POOLS = ("OMP", "MKL", "OPENBLAS", "NUMEXPR", "NUMBA")
_OURS = ("pyops", "pack", "fuse", "built in")  # how the names of pyops's own contestants start

Times = dict[str, dict[str, list[float]]]  # by work and contestant, one time a round


def seconds_per_call(code: str, namespace: dict[str, Any]) -> float:
    """The time of one call in the fastest batch: a busy machine only ever adds time."""
    # timeit turns the collector off, which would flatter a library that makes Python objects.
    timer = timeit.Timer(code, "import gc; gc.enable()", globals=namespace)
    timer.timeit(1)  # which may compile
    calls = 1
    while (elapsed := timer.timeit(calls)) < BATCH_SECONDS:  # also warms caches and pools
        calls *= 2
    batches = max(math.ceil(MEASURE_SECONDS / elapsed), 3)
    return min(elapsed, *timer.repeat(batches, calls)) / calls


def serve(
    version: str, check: Callable[[str], bool | str] | None, measure: Callable[[str], float]
) -> None:
    """A contestant's side: it answers each line `check WORK` or `time WORK` with one line."""
    print(version, flush=True)
    for line in sys.stdin:
        request, work = line.rstrip("\n").split(" ", 1)
        print(check(work) if check and request == "check" else measure(work), flush=True)


def environment(threads: int) -> dict[str, str]:
    return {**os.environ, **{f"{pool}_NUM_THREADS": str(threads) for pool in _POOLS}}


def _under_tcmalloc() -> dict[str, str]:
    """glibc maps fresh pages for each large result, which would make a peer several times slower
    than its users can have it. tcmalloc keeps them."""
    library = ctypes.util.find_library("tcmalloc_minimal")
    if not library:
        sys.exit("the peers run under tcmalloc; on Debian, install libtcmalloc-minimal4")
    return {"LD_PRELOAD": library, "TCMALLOC_RELEASE_RATE": "0"}


class Contestant:
    def __init__(self, module: str, name: str, threads: int, on_cpu: bool = True) -> None:
        self._name = name
        allocator = _under_tcmalloc() if on_cpu and not name.startswith(_OURS) else {}
        self._process = subprocess.Popen(
            [sys.executable, "-m", module, name, str(threads)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            cwd=Path(__file__).parent.parent,
            env=environment(threads) | allocator,
        )
        self.version = self._answer()

    def ask(self, request: str, work: str) -> str:
        self._process.send_signal(signal.SIGCONT)
        print(request, work, file=self._process.stdin, flush=True)
        return self._answer()

    def close(self) -> None:
        self._process.send_signal(signal.SIGCONT)
        self._process.communicate()

    def _answer(self) -> str:
        assert self._process.stdout is not None
        line: str = self._process.stdout.readline()
        if not line:
            sys.exit(f"the {self._name} process failed; its error is above")
        # Idle threads, of BLAS above all, would go on spinning through the next contestant's turn.
        self._process.send_signal(signal.SIGSTOP)
        return line.strip()


def read_options(
    program: str, description: str | None, works: Sequence[str], rounds: int = 5
) -> argparse.Namespace:
    """`works` becomes those that the command line chose, which may be none."""
    parser = argparse.ArgumentParser(prog=f"python -m {program}", description=description)
    parser.add_argument("names", nargs="*", help="time only work whose name contains one of these")
    parser.add_argument("--rounds", type=int, default=rounds)
    parser.add_argument("--threads", type=int, default=machine.usable_cores())
    options = parser.parse_args()
    if min(options.rounds, options.threads) < 1:
        parser.error("--rounds and --threads must be at least 1")
    options.works = [w for w in works if any(name in w for name in options.names or [""])]
    if not options.works:
        print(f"{program}: no work matches; it has {'; '.join(works)}", file=sys.stderr)
        sys.exit()
    return options


def compete(
    module: str,
    entrants: Mapping[str, Sequence[str]],
    options: argparse.Namespace,
    checks: bool = True,
    on_cpu: bool = True,
) -> tuple[Times, str]:
    """Times each work for its entrants. Also returns a description of the machine and libraries.

    Every round starts fresh processes, which take turns on each work, in an order that rotates.
    """
    times: Times = {work: {name: [] for name in entrants[work]} for work in options.works}
    everyone = dict.fromkeys(name for names in times.values() for name in names)
    for number in range(options.rounds):
        print(f"round {number + 1} of {options.rounds}", file=sys.stderr)
        with ExitStack() as stack:
            processes = {
                name: stack.enter_context(
                    closing(Contestant(module, name, options.threads, on_cpu))
                )
                for name in everyone
            }
            for turn, (work, results) in enumerate(times.items(), start=number):
                names = list(results)
                first = turn % len(names)
                for name in names[first:] + names[:first]:
                    if checks and number == 0 and processes[name].ask("check", work) != "True":
                        sys.exit(f"{name} gives a wrong result for '{work}'")
                    results[name].append(float(processes[name].ask("time", work)))
    versions = ", ".join(dict.fromkeys(process.version for process in processes.values()))
    return times, (
        f"{machine.describe()}; {versions}.\n"
        f"Each may use {options.threads} threads. A round keeps each one's fastest "
        "batch of calls.\n"
        f"Times and speed-ups are medians over {options.rounds} rounds; range is the lowest and "
        "highest speed-up.\n"
    )
