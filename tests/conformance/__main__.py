"""Runs the samples of every OpInfo that pyops has an operator for, and counts those that pass."""

import argparse
import multiprocessing
import sys
from collections import Counter
from dataclasses import astuple, replace
from pathlib import Path

import torch
from torch.testing._internal.common_methods_invocations import op_db

from conformance.comparison import Failure, report_on
from conformance.differences import may_differ, named_operators, unused_for
from conformance.translation import counterpart

_MANUAL = Path(__file__).parents[2] / "docs" / "contributing.md"


def run(index):
    torch.set_num_threads(1)
    info = op_db[index]
    report = report_on(info, counterpart(info))
    failures = [
        f for f in report.failures if not may_differ(info, f.aspect, f.dtype, f.sample, f.problem)
    ]
    idle = [Failure("differences.yaml", "", "unused", e["reason"]) for e in unused_for(info)]
    return replace(report, failures=failures + idle)


def main():
    parser = argparse.ArgumentParser(prog="python -m conformance", description=__doc__)
    parser.add_argument(
        "names", nargs="*", help="run only these, and show every failure and omission"
    )
    names = parser.parse_args().names
    chosen = [
        index
        for index, info in enumerate(op_db)
        if counterpart(info) and (not names or {info.name, info.full_name} & set(names))
    ]
    known = {name for index in chosen for name in (op_db[index].name, op_db[index].full_name)}
    if unknown := set(names or named_operators()) - known:
        parser.error(f"the database or pyops has no {', '.join(sorted(unknown))}")
    passed = failed = total = forms = 0
    omitted = Counter()
    with multiprocessing.get_context("fork").Pool() as pool:
        for index, report in zip(chosen, pool.imap(run, chosen), strict=True):
            failures, samples = report.failures, report.samples
            passed += samples > 0 and not failures
            failed, total = failed + bool(failures), total + samples
            forms += report.forms.total()
            if failures:
                print(f"{op_db[index].full_name}: {len(failures)} of {samples} samples fail")
            for failure in failures if names else {f.aspect: f for f in failures[::-1]}.values():
                print(f"  {failure.aspect} ({failure.sample}): {failure.problem}")
            for omission, count in report.omissions.items():
                omitted[omission.reason] += count
                if names:
                    details = ": ".join(filter(None, astuple(omission)))
                    print(f"{op_db[index].full_name}: {count} not compared, as {details}")
    print(
        f"{passed} of the database's {len(op_db)} entries pass. {len(chosen)} were run, on {total} "
        f"samples, with {forms} comparisons of other forms."
    )
    for reason, count in omitted.most_common():
        print(f"{count} comparisons were left out, as {reason}.")
    # An operator that pyops has lost is not run, so only this figure would show it.
    if not names and f"**{passed} of the database's" not in _MANUAL.read_text("utf-8"):
        sys.exit(f"{_MANUAL.name} gives another figure")
    sys.exit(failed > 0)


if __name__ == "__main__":
    main()
