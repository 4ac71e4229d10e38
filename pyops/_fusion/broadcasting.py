"""Fits values to a pointwise or a row-wise kernel, whose loops are the fastest: one shape that all
the tensors broadcast to, and one row."""

from __future__ import annotations

import math
from collections.abc import Collection, Sequence
from typing import Any

from pyops._fusion.dimensions import Dim, Dimensions, long_reads, whole_loop
from pyops._fusion.kernels import Arrangement, Description, Kernel
from pyops._fusion.values import Value

_FORMS = ("call", "cast", "detach", "check", "fill", "real", "imag", "view")
# What the runtime's limits on a kernel and its backward kernel leave for its arguments.
_FORWARD_SLOTS, _BACKWARD_SLOTS = 23, 27
_LONGEST_ROW = _MOST_STRIDED = 1 << 16  # elements, beyond which blocks and threads are needed


def _has_rows(value: Value) -> bool:
    return value.form == "call" and value.detail.has_rows


class Broadcast:
    """`shape` is that of the largest input."""

    def __init__(self, inputs: Sequence[Value], values: Sequence[Value]) -> None:
        self._inputs, self._values = inputs, values
        self._classes = Dimensions(values).classes
        self._largest = max(inputs, key=lambda value: value.example._numel)
        self._shape = self._largest.sizes
        self._dims = {each: d for d, each in self._own(self._largest, self._shape).items()}
        self._whole = set(self._dims.values())
        self._reductions = [value for value in values if _has_rows(value)]
        self._row: set[int] | None = None

    def _own(self, value: Value, sizes: Sequence[int]) -> dict[int, Dim]:
        return {d: self._classes.find((value, d)) for d, size in enumerate(sizes) if size > 1}

    def _spanned(self, value: Value, sizes: Sequence[int] | None = None) -> list[int]:
        """The dimension of `shape` for each long one of the value."""
        own = self._own(value, value.sizes if sizes is None else sizes)
        return [self._dims.get(each, -1) for each in own.values()]

    @staticmethod
    def of(inputs: Sequence[Value], values: Sequence[Value]) -> Broadcast | None:
        for value in values:
            reads = long_reads(value)
            if value.form not in _FORMS or any(
                whole_loop(value, at, n) is None for *_, n, at in reads
            ):
                return None
        found = Broadcast(inputs, values)
        return found if found._fits() else None

    def _fits(self) -> bool:
        spans = [self._spanned(value, value.loops) for value in self._values]
        spans += map(self._spanned, self._inputs)
        if any(-1 in span or len(set(span)) < len(span) for span in spans):
            return False
        rows = {
            frozenset(self._spanned(v, [n if k in v.reduced else 1 for k, n in enumerate(v.loops)]))
            for v in self._reductions
            if set(self._spanned(v, v.loops)) == self._whole
        }
        if len(rows) != 1:
            return not rows
        self._row = set(*rows)
        example, length = self._largest.example, math.prod(self._shape[d] for d in self._row)
        innermost = min(self._whole, key=lambda d: abs(example._strides[d]) or math.inf, default=0)
        is_strided = bool(self._row) and innermost not in self._row
        return length <= _LONGEST_ROW and not (is_strided and example._numel > _MOST_STRIDED)

    def misfits(self, outputs: Sequence[Value]) -> list[Value]:
        """What is smaller than the kernel's shape, and would be computed again for each element."""
        row, found = self._row, []
        for value in self._values:
            span = set(self._spanned(value, value.loops))
            is_per_row = row is not None and row.isdisjoint(span) and not _has_rows(value)
            if value in outputs:
                is_per_row = is_per_row and span | (row or set()) == self._whole
            if (
                span != self._whole
                and not is_per_row
                and (value.form == "call" or value in outputs)
            ):
                found.append(value)
        return found

    def kernel(self, outputs: Sequence[Value], given: Collection[Any], shares: bool) -> Kernel:
        kind = "pointwise" if self._row is None else "rowwise"
        description = Description(kind, self._inputs, self._values, outputs, given, shares)
        shape, row = self._shape, sorted(self._row or ())
        if self._row == set():  # it has size 1
            shape, row = (*shape, 1), [len(shape)]
        for value in self._inputs:
            span, dims = self._spanned(value), range(len(shape))
            if self._row and self._row.isdisjoint(span):
                description.per_row.add(value)
            sizes = [
                shape[d] if d in span else 1
                for d in dims
                if d not in row or value not in description.per_row
            ]
            while value is not self._largest and len(sizes) > len(value.sizes) and sizes[0] == 1:
                del sizes[0]
            order = sorted(range(len(span)), key=span.__getitem__)
            description.before.append(Arrangement.of([shape[d] for d in span], order, sizes))
        for value in (*self._inputs, *self._values):
            description.add(value, [()] * len(value.operands))
        for value in outputs:
            span = self._spanned(value)
            order = [sorted(span).index(d) for d in span]
            long = [shape[d] for d in sorted(span)]
            description.after.append(Arrangement.of(long, order, value.sizes))
            description.results.append(description.positions[value])
        if self._row is not None:
            description.others |= {"dim": ("int[]", tuple(row)), "keepdim": ("bool", True)}
        slots = min(_FORWARD_SLOTS, _BACKWARD_SLOTS - len(outputs) - 2 * description.gradient_count)
        return description.finish(slots - 2 * len(outputs) - len(self._inputs))
