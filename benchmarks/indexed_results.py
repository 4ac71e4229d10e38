"""The measurements of `benchmarks.indexed`: a file that keeps them between runs, and tables."""

import json
from collections.abc import Collection, Sequence
from pathlib import Path
from statistics import geometric_mean, median
from typing import TypedDict

from . import report
from .indexed_rows import (
    CATALOGUE,
    CONTESTANTS,
    FORWARD,
    IN_BYTES,
    LOOPS,
    MEMORY,
    OURS,
    WORKSPACE,
    Row,
)
from .indexed_sketch import Sketch, difference


class Entry(TypedDict, total=False):
    """One contestant's outcome in one row."""

    ways: list[list[Sketch]]
    error: str
    figures: list[float]  # one a round: seconds, or bytes in a row of memory
    version: str


class Results:
    """It starts with the peers' entries of earlier runs in the same setting, and none of ours."""

    def __init__(self, path: Path, setting: str) -> None:
        self._path, self._setting = path, setting
        self._file = json.loads(path.read_text()) if path.exists() else {}
        self._rows: dict[str, dict[str, Entry]] = {
            name: dict(entries) for name, entries in self._file.get(setting, {}).items()
        }

    def of(self, row: Row) -> dict[str, Entry]:
        return self._rows.setdefault(row.name, {})

    def save(self) -> None:
        self._file[self._setting] = {
            name: {peer: entry for peer, entry in entries.items() if peer != OURS}
            for name, entries in self._rows.items()
        }
        self._path.parent.mkdir(parents=True, exist_ok=True)
        self._path.write_text(json.dumps(self._file))

    def compare(self, row: Row, names: Collection[str]) -> None:
        """Gives an error to those of `names` whose results are not those of the first peer."""
        entries = self.of(row)
        sound = [name for name in (*row.peers, OURS) if "ways" in entries.get(name, {})]
        for name in set(sound) & set(names):
            for way in entries[name]["ways"]:
                if found := difference(way, entries[sound[0]]["ways"][0]):
                    entries[name]["error"] = f"against {sound[0]}, {found}"

    def errors(self, rows: Sequence[Row]) -> list[str]:
        return [
            f"{row.name}, {name}: {entry['error']}"
            for row in rows
            for name, entry in self.of(row).items()
            if "error" in entry
        ]

    def _figures(self, row: Row) -> dict[str, float]:
        entries = self.of(row).items()
        return {name: median(entry["figures"]) for name, entry in entries if "error" not in entry}

    def _ratio(self, row: Row) -> float | None:
        """The best peer's figure over ours."""
        figures = self._figures(row)
        ours = figures.pop(OURS, None)
        return min(figures.values()) / ours if ours and figures else None

    def _cell(self, row: Row, name: str) -> str:
        if name not in self.of(row):
            return ""
        figure = self._figures(row).get(name)
        if figure is None:
            return "failed"
        if row.group == WORKSPACE:
            return f"{figure / 2**20:.1f} MiB"
        return f"{figure / 1e6:.0f} MB" if row.group == MEMORY else report.duration(figure)

    def section(self, group: str, rows: Sequence[Row]) -> str:
        names = [name for name in CONTESTANTS if any(name in self.of(row) for row in rows)]
        ratios = [self._ratio(row) for row in rows]
        lines = [
            [row.name, *(self._cell(row, name) for name in names), f"{ratio:.2f}x" if ratio else ""]
            for row, ratio in zip(rows, ratios, strict=True)
        ]
        known = [ratio for ratio in ratios if ratio]
        if group in (CATALOGUE, LOOPS, FORWARD) and len(known) > 1:
            title = f"**geometric mean of {len(known)}**"
            lines.append([title, *[""] * len(names), f"{geometric_mean(known):.2f}x"])
        last = "least peer / ours" if group in IN_BYTES else "vs fastest peer"
        return f"### {group}\n\n{report.table(['work', *names, last], lines)}\n"
