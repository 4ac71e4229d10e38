"""Times pyops beside PyTorch on a GPU, and prints a Markdown table."""

import math
from statistics import median

from . import report, turns
from .gpu_worker import COPY, FORMULAS, WORKS

CONTESTANTS = ("pyops", "PyTorch eager", "torch.compile")
_HEADER = ["work", *CONTESTANTS, "speed-up", "GB/s", "share of a copy"]


def _bandwidth(name: str, seconds: float) -> float:
    work = WORKS[name]
    return work.passes * math.prod(work.shapes[0]) * int(work.dtype[-2:]) / 8 / seconds


def line(times: turns.Times, name: str) -> list[str]:
    ours, *peers = medians = [median(rounds) for rounds in times[name].values()]
    cells = [name, *map(report.duration, medians), *[""] * (len(CONTESTANTS) - len(medians))]
    cells.append(f"{min(peers) / ours:.2f}x")
    if not WORKS[name].passes:
        return [*cells, "", ""]
    share = _bandwidth(name, ours) / _bandwidth(COPY, min(map(median, times[COPY].values())))
    return [*cells, f"{_bandwidth(name, ours) / 1e9:.0f}", f"{share:.0%}"]


def main() -> None:
    options = turns.read_options("benchmarks.gpu", __doc__, list(WORKS))
    options.works = list(dict.fromkeys([COPY, *options.works]))
    entrants = {
        name: CONTESTANTS if work.code in FORMULAS else CONTESTANTS[:2]
        for name, work in WORKS.items()
    }
    times, setting = turns.compete("benchmarks.gpu_worker", entrants, options, on_cpu=False)
    print(setting + "The speed-up is over the faster peer, and the share is of the faster copy.\n")
    print(report.table(_HEADER, [line(times, name) for name in times]))


if __name__ == "__main__":
    main()
