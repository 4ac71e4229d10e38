"""What a sweep measured, and the file that keeps it."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from statistics import median

from .rows import Row


@dataclass
class Result:
    row: Row
    moved: int = 0  # bytes
    rounds: dict[str, list[float]] = field(default_factory=dict)  # seconds, by library

    def seconds(self, library: str) -> float:
        return median(self.rounds[library])

    def speedup(self, peer: str = "torch") -> float:
        """Pairing within a round cancels load that comes and goes between rounds."""
        return median(b / a for a, b in zip(self.rounds["pyops"], self.rounds[peer], strict=True))


@dataclass
class Sweep:
    setting: str
    bandwidth: float  # bytes that a copy reads and writes in a second
    peak: float
    results: list[Result]
    left_out: dict[str, str]  # the rows that cannot be compared, and why

    def share(self, result: Result, library: str = "pyops") -> float:
        """Of the peak rate for a product, and else of the copy's bandwidth."""
        row, seconds = result.row, result.seconds(library)
        if not row.operations:
            return result.moved / seconds / self.bandwidth
        cost = {"float64": 2, "complex64": 4}.get(row.dtype, 1) * (1 + row.backward)
        return float(cost * eval(row.operations, dict(row.sizes())) / seconds / self.peak)

    def save(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(asdict(self)))

    @staticmethod
    def load(path: Path) -> "Sweep":
        stored = json.loads(path.read_text())
        results = [Result(**each | {"row": Row(**each["row"])}) for each in stored["results"]]
        return Sweep(**stored | {"results": results})
