"""A profile, and its two reports."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Literal, NamedTuple, Self

from pyops._profiler import recording
from pyops._profiler.recording import Event, Recorder
from pyops._runtime._files import replacing


class Total(NamedTuple):
    """All the calls of one name, and of one set of shapes if those were recorded."""

    name: str
    shapes: tuple[tuple[int, ...], ...]
    calls: int
    duration: int
    self_duration: int


_ORDERS = {"self": "self_duration", "total": "duration", "calls": "calls"}


def _shown(nanoseconds: float) -> str:
    unit, size = next(
        (pair for pair in (("s", 1e9), ("ms", 1e6)) if nanoseconds >= pair[1]), ("us", 1e3)
    )
    return f"{nanoseconds / size:.2f} {unit}"


def _listed(shapes: tuple[tuple[int, ...], ...]) -> str:
    return ", ".join(str(list(shape)) for shape in shapes)


class profile:
    """Times the operators and backward steps of all threads within a `with` block.

    >>> with pyops.profile() as p:
    ...     y = pyops.ones(3).exp()
    >>> "exp" in p.table()
    True
    """

    __module__ = "pyops"

    def __init__(self, *, record_shapes: bool = False) -> None:
        self._recorder = Recorder(record_shapes)
        self._running = ExitStack()

    def __enter__(self) -> Self:
        self._running.enter_context(recording.recording(self._recorder))
        return self

    def __exit__(self, *exception: object) -> None:
        self._running.close()

    @contextmanager
    def span(self, name: str) -> Iterator[None]:
        """Times a block of your own, under this name."""
        timing = self._recorder.begin()
        try:
            yield
        finally:
            self._recorder.end(timing, str(name), "span")

    def events(self) -> list[Event]:
        """Every call, in the order of their starts."""
        return sorted(self._recorder.events, key=lambda event: (event.start, -event.duration))

    def totals(self, sort_by: Literal["self", "total", "calls"] = "self") -> list[Total]:
        """The rows of the table, greatest first."""
        if sort_by not in _ORDERS:
            raise ValueError(f"sort_by must be one of {', '.join(_ORDERS)}, not {sort_by!r}")
        totals: dict[object, Total] = {}
        ends: dict[object, int] = {}
        for event in self.events():
            key = event.name, event.shapes
            _, _, calls, duration, own = totals.get(key) or Total(*key, 0, 0, 0)
            if event.start >= ends.get((key, event.thread), 0):  # else it is within its namesake
                ends[key, event.thread] = event.start + event.duration
                duration += event.duration
            totals[key] = Total(*key, calls + 1, duration, own + event.self_duration)
        return sorted(totals.values(), key=lambda total: -getattr(total, _ORDERS[sort_by]))

    def table(
        self, sort_by: Literal["self", "total", "calls"] = "self", row_limit: int | None = None
    ) -> str:
        """A row for each operator. Its self time leaves out the operators that it calls."""
        totals = self.totals(sort_by)
        whole = sum(total.self_duration for total in totals) or 1
        rows = [("operator", "calls", "self", "self %", "total", "per call")] + [
            (
                f"{total.name} {_listed(total.shapes)}".rstrip(),
                str(total.calls),
                _shown(total.self_duration),
                f"{total.self_duration / whole:.1%}",
                _shown(total.duration),
                _shown(total.duration / total.calls),
            )
            for total in totals[:row_limit]
        ]
        first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
        return "\n".join(
            "  ".join([name.ljust(first), *map(str.rjust, cells, widths)]) for name, *cells in rows
        )

    def __str__(self) -> str:
        return self.table()

    def export_chrome_trace(self, path: str | os.PathLike[str]) -> None:
        """Writes the events as JSON, for Perfetto or chrome://tracing."""
        events = [
            {
                "name": event.name,
                "cat": event.category,
                "ph": "X",
                "ts": event.start / 1000,
                "dur": event.duration / 1000,
                "pid": os.getpid(),
                "tid": event.thread,
                "args": {"shapes": _listed(event.shapes)} if event.shapes else {},
            }
            for event in self.events()
        ]
        with replacing(path) as draft, open(draft, "w", encoding="utf-8") as file:
            json.dump({"traceEvents": events}, file)
