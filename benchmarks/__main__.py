"""Times pyops, PyTorch and NumPy on the same operators, and prints Markdown tables."""

from . import report, turns
from .rows import ROWS

LIBRARIES = ("pyops", "torch", "numpy")


def main() -> None:
    rows = {row.name: row for row in ROWS}
    options = turns.read_options("benchmarks", __doc__, list(rows))
    times, setting = turns.compete("benchmarks.worker", dict.fromkeys(rows, LIBRARIES), options)
    print(setting)
    print(report.sections({rows[name]: rounds for name, rounds in times.items()}))


if __name__ == "__main__":
    main()
