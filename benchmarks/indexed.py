"""Times indexed formulas on PyTorch's tensors, forward and backward in float32, against the other
ways to write them, and prints Markdown tables. The loops are also timed forward alone."""

import argparse
import importlib.util
import json
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from statistics import median

from . import machine, report, turns
from .indexed_calls import ROOT, write_pack
from .indexed_results import Results
from .indexed_rows import CONTESTANTS, IN_BYTES, KEOPS, OURS, ROWS, Row

_WORKER = "benchmarks.indexed_worker"
_LOADS = {
    f"{operator} first load_pack": operator
    for operator in ("gaussian_sum", "capped_attention", "bilinear_sample")
}
_FIRST_LOAD = """
import sys, time, numpy, pyops
from benchmarks.indexed_rows import smallest
inputs = smallest(sys.argv[2]).inputs()
arguments = [pyops.tensor(a) if isinstance(a, numpy.ndarray) else a for a in inputs.arguments]
leaves = [arguments[position].requires_grad_() for position in inputs.differentiated]
start = time.perf_counter()
pyops.autograd.grad(getattr(pyops.load_pack(sys.argv[1]), sys.argv[2])(*arguments).sum(), leaves)
print(time.perf_counter() - start)
"""


def _read_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.indexed", description=__doc__)
    parser.add_argument("patterns", nargs="*", help="regular expressions for 'GROUP: ROW'")
    parser.add_argument("--list", action="store_true", help="print the rows that match, and stop")
    parser.add_argument(
        "--only",
        type=lambda text: text.split(","),
        default=CONTESTANTS,
        help=f"who runs, of {','.join(CONTESTANTS)}; the other peers' figures come from --saved",
    )
    parser.add_argument(
        "--saved",
        type=Path,
        default=ROOT / "build/indexed.json",
        help="the file in which each run keeps the peers' figures and results",
    )
    parser.add_argument("--rounds", type=int, default=1)
    parser.add_argument("--threads", type=int, default=machine.usable_cores())
    options = parser.parse_args()
    if min(options.rounds, options.threads) < 1:
        parser.error("--rounds and --threads must be at least 1")
    if unknown := set(options.only) - set(CONTESTANTS):
        parser.error(f"--only takes {', '.join(CONTESTANTS)}; got {', '.join(sorted(unknown))}")
    try:
        options.pattern = re.compile("|".join(options.patterns))
    except re.error as error:
        parser.error(f"a pattern is no regular expression: {error}")
    return options


def _entrants(row: Row, options: argparse.Namespace) -> list[str]:
    return [name for name in (OURS, *row.peers) if name in options.only]


def _time_round(
    number: int, rows: Sequence[Row], results: Results, options: argparse.Namespace
) -> None:
    """Fresh processes take turns on each row, in an order that rotates."""
    with ExitStack() as stack:
        processes = {
            name: stack.enter_context(closing(turns.Contestant(_WORKER, name, options.threads)))
            for name in dict.fromkeys(name for row in rows for name in _entrants(row, options))
        }
        for turn, row in enumerate(rows, start=number):
            names, entries = _entrants(row, options), results.of(row)
            if not names:
                continue
            print(f"round {number + 1} of {options.rounds}: {row.name}", file=sys.stderr)
            if number == 0:
                for name in names:
                    checked = json.loads(processes[name].ask("check", row.name))
                    entries[name] = checked | {"figures": [], "version": processes[name].version}
                results.compare(row, names)
            first = turn % len(names)
            for name in names[first:] + names[:first]:
                if "error" not in entries[name]:
                    entries[name]["figures"].append(float(processes[name].ask("time", row.name)))
            results.save()


def _measure_memory(row: Row, results: Results, options: argparse.Namespace) -> None:
    names = _entrants(row, options)
    for name in names:
        command = [sys.executable, "-m", _WORKER, name, str(options.threads), row.name]
        environment = turns.environment(options.threads)
        done = subprocess.run(command, cwd=ROOT, env=environment, stdout=subprocess.PIPE)
        if done.returncode:
            results.of(row)[name] = {"error": f"it ended with status {done.returncode}"}
        else:
            answer = json.loads(done.stdout)
            results.of(row)[name] = {"ways": answer["ways"], "figures": [answer["bytes"]]}
    results.compare(row, names)
    results.save()


def _first_load(operator: str) -> float:
    """From an empty cache to a gradient, building every floating dtype."""
    with tempfile.TemporaryDirectory() as folder:
        pack = write_pack(operator, Path(folder) / "pack")
        environment = os.environ | {"PYOPS_CACHE_DIR": f"{folder}/cache"}
        command = [sys.executable, "-c", _FIRST_LOAD, str(pack), operator]
        return float(subprocess.check_output(command, cwd=ROOT, env=environment))


def _setting(rows: Sequence[Row], results: Results, options: argparse.Namespace) -> str:
    entries = [item for row in rows for item in results.of(row).items()]
    versions = dict.fromkeys(entry["version"] for _, entry in entries if "version" in entry)
    saved = dict.fromkeys(name for name, _ in entries if name not in options.only)
    lines = [
        f"{'; '.join([machine.describe(), *versions])}.",
        f"Each may use {options.threads} threads. A round keeps each one's fastest batch of calls, "
        f"and a time is the median of {options.rounds}.",
    ]
    if saved:
        lines.append(f"The figures of {', '.join(saved)} are those of an earlier run.")
    return "\n".join([*lines, ""])


def main() -> None:
    options = _read_options()
    rows = [row for row in ROWS.values() if options.pattern.search(f"{row.group}: {row.name}")]
    loads = [name for name in _LOADS if options.pattern.search(f"building: {name}")]
    if not rows and not loads:
        return print("benchmarks.indexed: no work matches; --list shows it", file=sys.stderr)
    if options.list:
        titles = [f"{row.group}: {row.name}" for row in rows]
        return print(*titles, *(f"building: {name}" for name in loads), sep="\n")
    if any(KEOPS in _entrants(row, options) for row in rows) and not importlib.util.find_spec(
        "pykeops"
    ):
        print("pykeops is not installed, so it does not run", file=sys.stderr)
        options.only = [name for name in options.only if name != KEOPS]

    results = Results(options.saved, f"{machine.describe()}, {options.threads} threads")
    for number in range(options.rounds):
        _time_round(number, [row for row in rows if row.group not in IN_BYTES], results, options)
    for row in rows:
        if row.group in IN_BYTES:
            _measure_memory(row, results, options)
    print(_setting(rows, results, options))
    for group in dict.fromkeys(row.group for row in rows):
        print(results.section(group, [row for row in rows if row.group == group]))
    if loads and OURS in options.only:
        times = (median(_first_load(_LOADS[name]) for _ in range(options.rounds)) for name in loads)
        lines = zip(loads, map(report.duration, times), strict=True)
        print(f"### building\n\n{report.table(['work', 'time'], lines)}")
    if errors := results.errors(rows):
        sys.exit("\n".join(errors))


if __name__ == "__main__":
    main()
