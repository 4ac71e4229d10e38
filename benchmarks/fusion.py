"""Times `fuse` on ordinary functions and models against the faster peer, and prints Markdown."""

from statistics import geometric_mean, median

from . import report, turns
from .fusion_worker import GROUPS

_HEADER = ["work", "fused", "faster peer", "its time", "speed-up", "range"]


def main() -> None:
    entrants = {work: names for works, names in GROUPS.values() for work in works}
    options = turns.read_options("benchmarks.fusion", __doc__, list(entrants), rounds=3)
    times, setting = turns.compete("benchmarks.fusion_worker", entrants, options)
    print(setting)
    for title, (works, (ours, *peers)) in GROUPS.items():
        lines, speedups = [], []
        for work in (work for work in works if work in times):
            rounds = times[work]
            peer = min((median(rounds[name]), name) for name in peers)[1]
            _, mine, theirs, *ratios = report.duel(work, {n: rounds[n] for n in (ours, peer)})
            lines.append([work, mine, peer, theirs, *ratios])
            speedups.append(median(rounds[peer]) / median(rounds[ours]))
        if lines:
            print(f"### {title}\n\n{report.table(_HEADER, lines)}\n")
            print(f"The geometric mean is {geometric_mean(speedups):.2f}x.\n")


if __name__ == "__main__":
    main()
