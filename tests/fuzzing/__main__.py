"""A long run. A trial depends only on the seed, its target and its number, so it repeats."""

import argparse
import multiprocessing
import os
import sys
from collections import Counter

import pyops
from fuzzing import calls, parsers, subscripts

OPERATORS = {str(each): each for each in pyops.testing.list_operators(pyops)}
INDEXED = {f"indexed.{name}": name for name in subscripts.NAMES}
TARGETS = [*parsers.PARSERS, *INDEXED, *OPERATORS]


def run(job):
    name, seed, numbers = job
    if name in parsers.PARSERS:
        return name, *parsers.fuzz(name, seed, numbers)
    if name in INDEXED:
        return name, *subscripts.fuzz(INDEXED[name], seed, numbers)
    return name, *calls.fuzz(OPERATORS[name], seed, numbers)


def main():
    parser = argparse.ArgumentParser("python -m fuzzing", description=__doc__)
    parser.add_argument(
        "targets", nargs="*", help=f"operators, or {', '.join([*parsers.PARSERS, *INDEXED])}"
    )
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--trials", type=int, default=1400, help="for each target")
    parser.add_argument("--first", type=int, default=0, help="the number of the first trial")
    given = parser.parse_args()
    if unknown := set(given.targets) - set(TARGETS):
        parser.error(f"there is no target {', '.join(sorted(unknown))}")
    numbers = range(given.first, given.first + given.trials)
    jobs = [(name, given.seed, numbers) for name in given.targets or TARGETS]
    if any(name in INDEXED for name, _, _ in jobs):
        subscripts.operators()  # built once, before the workers fork
    counts = Counter()
    with multiprocessing.get_context("fork").Pool(len(os.sched_getaffinity(0))) as pool:
        for name, count, failures in pool.imap_unordered(run, jobs):
            counts["texts" if name in parsers.PARSERS else "calls"] += count
            counts["failures"] += len(failures)
            for failure in failures:
                print(f"{name}: {failure}", flush=True)
    print(", ".join(f"{counts[key]:,} {key}" for key in ("calls", "texts", "failures")))
    return bool(counts["failures"])


sys.exit(main())
