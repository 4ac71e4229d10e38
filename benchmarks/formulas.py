"""Times operators that an author wrote, as a pack and through `fuse`, against the other ways to
write them, and prints a Markdown table."""

from . import report, turns
from .formula_worker import GATED, GATED_FORWARD, RMS_SCALE, SOFTMAX

# The work, how pyops does it, and the peer.
COMPARISONS = [
    *(
        (work, ours, peer)
        for work in (GATED, RMS_SCALE)
        for ours in ("pack", "fuse")
        for peer in ("PyTorch eager", "torch.compile", "JAX")
    ),
    *(
        (GATED, ours, "PyTorch eager")
        for ours in ("pack on PyTorch tensors", "fuse on PyTorch tensors", "pack as torch.ops")
    ),
    *(
        (GATED_FORWARD, ours, peer)
        for ours in ("pack on arrays", "fuse on arrays")
        for peer in ("numexpr", "Numba")
    ),
    (GATED_FORWARD, "pack on arrays", "Numba on one thread"),
    (SOFTMAX, "built in", "PyTorch eager"),
]
_HEADER = ["work", "as", "time", "peer", "its time", "speed-up", "range"]


def _line(times: turns.Times, work: str, ours: str, peer: str) -> list[str]:
    _, mine, theirs, *ratios = report.duel(work, {name: times[work][name] for name in (ours, peer)})
    return [work, ours, mine, peer, theirs, *ratios]


def main() -> None:
    entrants: dict[str, list[str]] = {}
    for work, *names in COMPARISONS:
        entrants[work] = list(dict.fromkeys([*entrants.get(work, ()), *names]))
    options = turns.read_options("benchmarks.formulas", __doc__, list(entrants))
    times, setting = turns.compete("benchmarks.formula_worker", entrants, options)
    print(setting)
    print(report.table(_HEADER, [_line(times, *c) for c in COMPARISONS if c[0] in times]))


if __name__ == "__main__":
    main()
