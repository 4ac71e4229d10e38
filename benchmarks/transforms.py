"""Times function transforms against `torch.func`, and prints a Markdown table."""

from statistics import median

from . import report, turns
from .transform_worker import TARGETS, WORKS

_HEADER = ["work", "pyops", "PyTorch", "speed-up", "range", "target", "met"]


def main() -> None:
    options = turns.read_options("benchmarks.transforms", __doc__, list(WORKS))
    entrants = dict.fromkeys(WORKS, ("pyops", "torch"))
    times, setting = turns.compete("benchmarks.transform_worker", entrants, options)
    lines = []
    for work, rounds in times.items():
        ratios = [theirs / ours for ours, theirs in zip(*rounds.values(), strict=True)]
        target = TARGETS.get(work)
        lines.append(
            [
                work,
                *(report.duration(median(each)) for each in rounds.values()),
                f"{median(ratios):.2f}x",
                f"{min(ratios):.2f}-{max(ratios):.2f}",
                *(
                    (f"{target:g}x", report.verdict(median(ratios) >= target))
                    if target
                    else ("", "")
                ),
            ]
        )
    print(setting, report.table(_HEADER, lines), sep="\n")


if __name__ == "__main__":
    main()
