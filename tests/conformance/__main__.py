"""Runs the samples of every OpInfo that pyops has an operator for, and counts those that pass."""

import argparse
import multiprocessing
import sys
from pathlib import Path

import torch
from torch.testing._internal.common_methods_invocations import op_db

from conformance.comparison import Failure, failures_of
from conformance.differences import may_differ, named_operators, unused_for
from conformance.translation import counterpart

_MANUAL = Path(__file__).parents[2] / "docs" / "contributing.md"


def run(index):
    torch.set_num_threads(1)
    info = op_db[index]
    failures, samples = failures_of(info, counterpart(info))
    failures = [f for f in failures if not may_differ(info, f.aspect, f.dtype, f.sample, f.problem)]
    idle = [Failure("differences.yaml", "", "unused", e["reason"]) for e in unused_for(info)]
    return failures + idle, samples


def main():
    parser = argparse.ArgumentParser(prog="python -m conformance", description=__doc__)
    parser.add_argument("names", nargs="*", help="run only these, and show every failure")
    names = parser.parse_args().names
    chosen = [
        index
        for index, info in enumerate(op_db)
        if counterpart(info) and (not names or {info.name, info.full_name} & set(names))
    ]
    known = {name for index in chosen for name in (op_db[index].name, op_db[index].full_name)}
    if unknown := set(names or named_operators()) - known:
        parser.error(f"the database or pyops has no {', '.join(sorted(unknown))}")
    passed = total = 0
    with multiprocessing.get_context("fork").Pool() as pool:
        for index, (failures, samples) in zip(chosen, pool.imap(run, chosen), strict=True):
            passed, total = passed + (not failures), total + samples
            if failures:
                print(f"{op_db[index].full_name}: {len(failures)} of {samples} samples fail")
            for failure in failures if names else {f.aspect: f for f in failures[::-1]}.values():
                print(f"  {failure.aspect} ({failure.sample}): {failure.problem}")
    print(
        f"{passed} of the database's {len(op_db)} entries pass. {len(chosen)} were run, on {total} "
        "samples."
    )
    # An operator that pyops has lost is not run, so only this figure would show it.
    if not names and f"**{passed} of the database's" not in _MANUAL.read_text("utf-8"):
        sys.exit(f"{_MANUAL.name} gives another figure")
    sys.exit(passed < len(chosen))


if __name__ == "__main__":
    main()
