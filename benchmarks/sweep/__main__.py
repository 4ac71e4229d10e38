"""Times every operator that PyTorch also has. Prints a summary and the worst rows."""

import argparse
import json
import re
import sys
from collections.abc import Mapping
from contextlib import ExitStack, closing
from dataclasses import astuple
from pathlib import Path

from .. import machine, turns
from . import ceilings, checking, report
from .enrolment import enrol
from .results import Result, Sweep
from .rows import Row
from .running import Outcome, Sampled

LIBRARIES = ("pyops", "torch", "numpy")
Contestants = Mapping[str, turns.Contestant]


def _measure(contestant: turns.Contestant, row: Row) -> Outcome | str:
    answer = json.loads(contestant.ask("time", json.dumps(astuple(row))))
    if isinstance(answer, str):
        return answer
    seconds, moved, results = answer
    return Outcome(seconds, moved, [Sampled(*each) for each in results])


def _take_turns(contestants: Contestants, result: Result, turn: int) -> tuple[str, bool] | None:
    """Adds a round to the result. Otherwise returns why not, and whether pyops is at fault."""
    row = result.row
    if why := checking.why_incomparable(row):
        return why, False
    names = list(result.rounds) or [
        name
        for name in contestants
        if name != "numpy" or not (row.backward or row.dtype == "bfloat16")
    ]
    order = names[turn % len(names) :] + names[: turn % len(names)]
    outcomes = {name: _measure(contestants[name], row) for name in order}
    ours, theirs = outcomes["pyops"], outcomes["torch"]
    if isinstance(theirs, str):
        return theirs, False
    if isinstance(ours, str):
        return ours, True
    if not checking.agree(row, ours.results, theirs.results):
        return "the results differ", True
    result.moved = ours.moved
    # NumPy takes part where its function of the same name gives the same.
    for name, outcome in outcomes.items():
        if not isinstance(outcome, str) and checking.agree(row, outcome.results, theirs.results):
            result.rounds.setdefault(name, []).append(outcome.seconds)
        else:
            result.rounds.pop(name, None)
    return None


def _bandwidth(contestants: Contestants) -> float:
    """Of the faster library's copy, as the median of a few tries."""
    tries = [Result(ceilings.COPY) for _ in range(5)]
    for turn, result in enumerate(tries):
        _take_turns(contestants, result, turn)
    return sorted(each.moved / min(map(each.seconds, each.rounds)) for each in tries)[2]


def _options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.sweep", description=__doc__)
    parser.add_argument("patterns", nargs="*", help="time only rows that match one of these")
    parser.add_argument("--rounds", type=int, default=1)
    parser.add_argument("--threads", type=int, default=machine.usable_cores())
    parser.add_argument("--without-numpy", action="store_true")
    parser.add_argument("--worst", type=int, default=30, help="how many rows to print")
    parser.add_argument("--output", type=Path, default=Path("build/sweep"), help="gets every row")
    return parser.parse_args()


def main() -> int:
    options = _options()
    wanted = re.compile("|".join(options.patterns))
    results = [Result(row) for row in enrol() if wanted.search(str(row))]
    if not results:
        print("benchmarks.sweep: no row matches", file=sys.stderr)
        return 0
    problems: dict[Row, tuple[str, bool]] = {}
    with ExitStack() as stack:
        contestants = {
            name: stack.enter_context(
                closing(turns.Contestant("benchmarks.sweep.worker", name, options.threads))
            )
            for name in LIBRARIES[: 3 - options.without_numpy]
        }
        bandwidth = _bandwidth(contestants)
        for number in range(options.rounds):
            for turn, result in enumerate(results, start=number):
                if problem := _take_turns(contestants, result, turn):
                    problems[result.row] = problem
            results = [result for result in results if result.row not in problems]
    versions = ", ".join(each.version for each in contestants.values())
    sweep = Sweep(
        f"{machine.describe()}; {versions}. {options.threads} threads; rounds: {options.rounds}.",
        bandwidth,
        ceilings.peak_operations(options.threads),
        results,
        {str(row): why for row, (why, is_ours) in problems.items() if not is_ours},
    )
    sweep.save(options.output.with_suffix(".json"))
    options.output.with_suffix(".md").write_text(report.rows(sweep) + "\n")
    print(report.summary(sweep), report.chart(sweep), report.rows(sweep, options.worst), sep="\n\n")
    faults = [f"{row}: {why}" for row, (why, is_ours) in problems.items() if is_ours]
    print(*faults, sep="\n", end="\n" * bool(faults), file=sys.stderr)
    return bool(faults)


if __name__ == "__main__":
    sys.exit(main())
