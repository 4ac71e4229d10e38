"""Times function transforms against `torch.func`, and prints a Markdown table."""

from . import report, turns
from .transform_worker import WORKS

_HEADER = ["work", "pyops", "PyTorch", "speed-up", "range"]


def main() -> None:
    options = turns.read_options("benchmarks.transforms", __doc__, list(WORKS))
    entrants = dict.fromkeys(WORKS, ("pyops", "torch"))
    times, setting = turns.compete("benchmarks.transform_worker", entrants, options)
    lines = [report.duel(work, rounds) for work, rounds in times.items()]
    print(setting, report.table(_HEADER, lines), sep="\n")


if __name__ == "__main__":
    main()
