"""Times operators that an author wrote, as a pack and through `fuse`, against the other ways to
write them, and prints a Markdown table."""

from statistics import median

from . import report, turns
from .formula_worker import GATED, GATED_FORWARD, RMS_SCALE, SOFTMAX

# The work, how pyops does it, the peer, and the least speed-up, if there is a target.
COMPARISONS: list[tuple[str, str, str, float | None]] = [
    *(
        (work, ours, peer, target)
        for work in (GATED, RMS_SCALE)
        for ours in ("pack", "fuse")
        for peer, target in (("PyTorch eager", 3), ("torch.compile", 1.2), ("JAX", 1.2))
    ),
    (GATED, "pack on PyTorch tensors", "PyTorch eager", 2),
    (GATED, "fuse on PyTorch tensors", "PyTorch eager", 2),
    (GATED, "pack as torch.ops", "PyTorch eager", None),
    *(
        (GATED_FORWARD, ours, peer, 3)
        for ours in ("pack on arrays", "fuse on arrays")
        for peer in ("numexpr", "Numba")
    ),
    (GATED_FORWARD, "pack on arrays", "Numba on one thread", None),
    (SOFTMAX, "built in", "PyTorch eager", 1.3),
]
_HEADER = ["work", "as", "time", "peer", "its time", "speed-up", "range", "target", "met"]


def _line(times: turns.Times, work: str, ours: str, peer: str, target: float | None) -> list[str]:
    mine, theirs = times[work][ours], times[work][peer]
    speedups = [b / a for a, b in zip(mine, theirs, strict=True)]
    return [
        work,
        ours,
        report.duration(median(mine)),
        peer,
        report.duration(median(theirs)),
        f"{median(speedups):.2f}x",
        f"{min(speedups):.2f}-{max(speedups):.2f}",
        *([f"{target:g}x", report.verdict(median(speedups) >= target)] if target else ["", ""]),
    ]


def main() -> None:
    entrants: dict[str, list[str]] = {}
    for work, *names, _ in COMPARISONS:
        entrants[work] = list(dict.fromkeys([*entrants.get(work, ()), *map(str, names)]))
    options = turns.read_options("benchmarks.formulas", __doc__, list(entrants))
    times, setting = turns.compete("benchmarks.formula_worker", entrants, options)
    print(setting)
    print(report.table(_HEADER, [_line(times, *c) for c in COMPARISONS if c[0] in times]))


if __name__ == "__main__":
    main()
