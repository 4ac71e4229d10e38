"""Measurements as Markdown."""

from collections.abc import Iterable, Mapping, Sequence
from statistics import geometric_mean, median

from .rows import ROWS, Row

Rounds = Mapping[str, Sequence[float]]  # each library's seconds per call, one figure a round

_HEADER = ["work", "pyops", "PyTorch", "NumPy", "vs NumPy", "vs PyTorch", "range"]


def table(header: Sequence[str], lines: Iterable[Sequence[str]]) -> str:
    rule = ["---", *["---:"] * (len(header) - 1)]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in [header, rule, *lines])


def duration(seconds: float) -> str:
    for unit, size in (("s", 1.0), ("ms", 1e-3)):
        if seconds >= size * 0.9995:  # what rounds to 1000 belongs to the larger unit
            return f"{seconds / size:.3g} {unit}"
    return f"{seconds / 1e-6:.3g} us"


def _speedups(rounds: Rounds, peer: str) -> list[float]:
    # Pairing within a round cancels load that comes and goes between rounds.
    return [theirs / ours for theirs, ours in zip(rounds[peer], rounds["pyops"], strict=True)]


def _line(row: Row, rounds: Rounds) -> list[str]:
    speedups = _speedups(rounds, "torch")
    return [
        row.name,
        *(duration(median(rounds[library])) for library in ("pyops", "torch", "numpy")),
        f"{median(_speedups(rounds, 'numpy')):.2f}x",
        f"{median(speedups):.2f}x",
        f"{min(speedups):.2f}-{max(speedups):.2f}",
    ]


def _mean_line(measured: Sequence[Rounds]) -> list[str]:
    over_numpy, over_torch = (
        geometric_mean(median(_speedups(rounds, peer)) for rounds in measured)
        for peer in ("numpy", "torch")
    )
    return ["**geometric mean**", "", "", "", f"{over_numpy:.2f}x", f"{over_torch:.2f}x", ""]


def _section(group: str, results: Mapping[Row, Rounds]) -> str:
    rows = [row for row in results if row.group == group]
    lines = [_line(row, results[row]) for row in rows]
    complete = len(rows) == sum(row.group == group for row in ROWS)
    if len(rows) > 1 and complete:
        lines.append(_mean_line([results[row] for row in rows]))
    return f"### {group}\n\n{table(_HEADER, lines)}"


def sections(results: Mapping[Row, Rounds]) -> str:
    groups = dict.fromkeys(row.group for row in results)
    return "\n\n".join(_section(group, results) for group in groups)


def duel(work: str, rounds: dict[str, list[float]]) -> list[str]:
    """A row for two contestants, of which pyops is the first: times, speed-up and range."""
    ratios = [theirs / ours for ours, theirs in zip(*rounds.values(), strict=True)]
    return [
        work,
        *(duration(median(each)) for each in rounds.values()),
        f"{median(ratios):.2f}x",
        f"{min(ratios):.2f}-{max(ratios):.2f}",
    ]
