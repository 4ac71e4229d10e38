"""A sweep as Markdown."""

from bisect import bisect
from collections.abc import Iterator, Sequence
from itertools import pairwise
from statistics import geometric_mean, median

from ..report import duration, table
from .results import Result, Sweep
from .rows import SIZES

_BANDS, _BAR = (0.5, 0.7, 1, 1.5, 2, 4, 8), 40
_VIEW_SECONDS = 50e-6  # a large row that takes less touches no elements


def groups(results: Sequence[Result]) -> Iterator[tuple[str, list[Result]]]:
    for size in SIZES:
        sized = [each for each in results if each.row.size == size]
        usual = [each for each in sized if each.row.dtype == "float32"]
        parts = {
            "all": sized,
            "forward": [each for each in sized if not each.row.backward],
            "backward": [each for each in sized if each.row.backward],
            "contiguous": [each for each in usual if not each.row.layout],
            **{
                name: [each for each in usual if name in each.row.layout[-1:]]
                for name in ("transposed", "broadcast", "short")
            },
            "other dtypes": [each for each in sized if each.row.dtype != "float32"],
        }
        if size == "inference":  # whose layouts differ as the small ones do
            parts = {"forward": parts["forward"]}
        yield from ((f"{size}, {name}", part) for name, part in parts.items() if part)


def _summary_line(name: str, results: Sequence[Result]) -> list[str]:
    speedups = [each.speedup() for each in results]
    over_numpy = [each.speedup("numpy") for each in results if "numpy" in each.rounds]
    return [
        name,
        str(len(results)),
        f"{geometric_mean(speedups):.2f}x",
        f"{sum(each >= 1 for each in speedups) / len(results):.0%}",
        str(sum(each < 0.7 for each in speedups)),
        f"{geometric_mean(over_numpy):.2f}x on {len(over_numpy)}" if over_numpy else "",
    ]


def _touches_elements(result: Result) -> bool:
    return result.row.size == "large" and result.seconds("pyops") > _VIEW_SECONDS


def _bandwidth(sweep: Sweep) -> str:
    shares = [
        sweep.share(each)
        for each in filter(_touches_elements, sweep.results)
        if not (each.row.operations or each.row.backward)
        and max(sweep.share(each), sweep.share(each, "torch")) >= 0.5
    ]
    text = f"A copy moves {sweep.bandwidth / 1e9:.0f} GB/s, and the peak is {sweep.peak / 1e9:.0f} "
    return f"{text}GFLOP/s." + (
        f" {len(shares)} forward rows are memory-bound. Their median is {median(shares):.0%} of "
        f"the copy's bandwidth, and {sum(s >= 0.8 for s in shares) / len(shares):.0%} reach 80%."
        if shares
        else ""
    )


def summary(sweep: Sweep) -> str:
    header = ["rows", "count", "vs PyTorch", "at 1x or better", "under 0.7x", "vs NumPy"]
    lines = [_summary_line(name, part) for name, part in groups(sweep.results)]
    return f"{sweep.setting}\n\n{table(header, lines)}\n\n{_bandwidth(sweep)}"


def chart(sweep: Sweep) -> str:
    """How many rows have each speed-up, as bars of text."""
    labels = [f"under {_BANDS[0]}x", *(f"{a} to {b}x" for a, b in pairwise(_BANDS))]
    lines = [["vs PyTorch", *labels, f"over {_BANDS[-1]}x"]]
    for size in SIZES:
        bands = [bisect(_BANDS, each.speedup()) for each in sweep.results if each.row.size == size]
        shares = (bands.count(band) / max(len(bands), 1) for band in range(len(_BANDS) + 1))
        bars = (f"{share:4.0%} {'█' * round(_BAR * share)}" for share in shares)
        lines.append([f"{len(bands):,} {size} calls", *bars])
    text = "\n".join(
        "{:12}{:28}{:28}{}".format(*line).rstrip() for line in zip(*lines, strict=True)
    )
    return f"```text\n{text}\n```"


def _line(sweep: Sweep, result: Result) -> list[str]:
    times = (
        duration(result.seconds(name)) if name in result.rounds else ""
        for name in ("pyops", "torch", "numpy")
    )
    ceiling = "peak" if result.row.operations else "copy"
    share = f"{sweep.share(result):.0%} of {ceiling}" if _touches_elements(result) else ""
    return [str(result.row), *times, f"{result.speedup():.2f}x", share]


def rows(sweep: Sweep, count: int | None = None) -> str:
    """The worst first."""
    chosen = sorted(sweep.results, key=Result.speedup)[:count]
    header = ["row", "pyops", "PyTorch", "NumPy", "vs PyTorch", "share"]
    return table(header, (_line(sweep, each) for each in chosen))
