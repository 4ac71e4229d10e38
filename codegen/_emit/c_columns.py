"""The C function that makes the passes over rows that are shorter than a vector.

It takes many rows, laid side by side, so that each has a lane of its own. Every element meets
the same operations, in the same order, as it would in a row alone.
"""

from __future__ import annotations

from collections.abc import Sequence

from .._ir.reductions import COUNT, INDEX
from .._schedule.row_buffers import Buffered, Fill, Scanned, Shifted, Total
from .._schedule.rows import Rows
from .c_expressions import Block
from .c_rowwise import RowWriter
from .rendering import indented

_EACH_COLUMN = "for (int64_t column = 0; column < count; column++) {"


def _each_row(*lines: str) -> list[str]:
    return ["PYOPS_INDEPENDENT", "for (int64_t i = 0; i < n; i++) {", *indented(lines), "}"]


def _state(function: str, pointers: Sequence[str], place: str) -> str:
    return f"({function}_state){{{', '.join(f'{pointer}[{place}]' for pointer in pointers)}}}"


def _assign(function: str, pointers: Sequence[str], place: str, state: str) -> list[str]:
    stores = (f"{pointer}[{place}] = next.part{k};" for k, pointer in enumerate(pointers))
    return _each_row(f"const {function}_state next = {state};", *stores)


class ColumnWriter(RowWriter):
    """Its function calls the folds and scans that the row's own, of the same name, has defined."""

    _ELEMENT, _SINGLE = "column * PYOPS_COLUMN + i", "i"

    def __init__(self, rows: RowWriter) -> None:
        super().__init__(rows._name, rows._signature, rows._scalar_count)
        self._functions = rows._functions
        self._reads |= {COUNT.detail: "count", INDEX.detail: "column"}

    def _fill(self, fill: Fill) -> None:
        loop = self._loop(fill, " + column * PYOPS_COLUMN")
        self._lines += [_EACH_COLUMN, *loop, "}"]

    def _store_singles(self, fill: Fill) -> None:
        super()._fill(fill)

    def _total(self, name: str, function: str, step: Total) -> list[str]:
        states = step.folding.steps.map
        totals = [f"{name}_{k}" for k in range(len(states))]
        element = _state(function, self._pointers(step.terms), self._ELEMENT)
        both = f"{function}_combine({_state(function, totals, 'i')}, {element}, scalars, &faults)"
        self._lines += [
            *(f"{s.dtype.c_type} {t}[PYOPS_COLUMN];" for s, t in zip(states, totals, strict=True)),
            *_assign(function, totals, "i", f"{function}_identity(scalars, &faults)"),
            *(_EACH_COLUMN, *indented(_assign(function, totals, "i", both)), "}"),
        ]
        return [f"{total}[i]" for total in totals]

    def _scan(self, step: Scanned) -> None:
        running, function = step.running, self._function(step.running)
        results = self._pointers(step.results)
        element = _state(function, self._pointers(step.terms), self._ELEMENT)
        neighbour = f"{self._ELEMENT} {'+' if running.reverse else '-'} PYOPS_COLUMN"
        first, later = (
            f"{function}_combine({before}, {element}, scalars, &faults)"
            for before in (
                f"{function}_identity(scalars, &faults)",
                _state(function, results, neighbour),
            )
        )
        self._along(
            running.reverse,
            _assign(function, results, self._ELEMENT, first if running.identity else element),
            _assign(function, results, self._ELEMENT, later),
        )

    def _shift(self, step: Shifted) -> None:
        source, target = self._pointers([step.source, step.target])
        block = Block(self._reads)
        (first,) = block.values([step.first])
        neighbour = f"{self._ELEMENT} {'+' if step.reverse else '-'} PYOPS_COLUMN"
        self._along(
            step.reverse,
            [*block.lines, *_each_row(f"{target}[{self._ELEMENT}] = {first};")],
            _each_row(f"{target}[{self._ELEMENT}] = {source}[{neighbour}];"),
        )

    def _along(self, reverse: bool, first: list[str], later: list[str]) -> None:
        step = [
            f"const int64_t column = {'count - 1 - done' if reverse else 'done'};",
            *("if (done == 0) {", *indented(first), "} else {", *indented(later), "}"),
        ]
        self._lines += ["for (int64_t done = 0; done < count; done++) {", *indented(step), "}"]

    def definition(self, rows: Rows, buffered: Buffered) -> str:
        head = (
            f"static int {self._name}_columns(void *const *data, const pyops_scalar *given, "
            "int64_t count, int64_t n) {"
        )
        # A local copy cannot alias the stores.
        copies = "".join(f"given[{k}], " for k in range(self._scalar_count))
        self._lines.append(f"const pyops_scalar scalars[] = {{{copies}{{0}}}};")
        return "\n".join([head, *self._body(rows, buffered, "count * PYOPS_COLUMN"), "}"])
