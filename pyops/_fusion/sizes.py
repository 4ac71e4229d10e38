"""Sizes and offsets as sums of named sizes, so that a kernel serves any others.

Every sum is right for the numbers at hand, and a kernel is described anew for other numbers. So a
relation that holds by chance costs a compilation, and never gives a wrong result.
"""

from __future__ import annotations

import math
from collections.abc import Hashable

Sum = dict[Hashable, int]  # a factor for each size, and for 1 by the empty name
_LARGEST_LITERAL, _MOST_PARTS = 3, 8


def plus(*terms: Sum) -> Sum:
    total: Sum = {}
    for term in terms:
        for name, factor in term.items():
            total[name] = total.get(name, 0) + factor
    return {name: factor for name, factor in total.items() if factor}


def times(term: Sum, scale: int) -> Sum:
    return {name: factor * scale for name, factor in term.items()}


def literal(number: int) -> Sum:
    return {"": number} if number else {}


class Sizes:
    def __init__(self) -> None:
        self.numbers: dict[Hashable, int] = {}
        self._solved: dict[Hashable, Sum] = {}

    def named(self, name: Hashable, number: int) -> Sum:
        self.numbers[name] = number
        return {name: 1}

    def related(self, number: int, length: Sum, count: int) -> Sum | None:
        """An offset that is small, or is a few times a `length` of `count`, as a chunk's is."""
        if count > 1 and number and not number % count and abs(number) <= _MOST_PARTS * count:
            return times(length, number // count)
        return literal(number) if abs(number) <= _LARGEST_LITERAL else None

    def offset(self, number: int, length: Sum, count: int) -> Sum:
        if (found := self.related(number, length, count)) is not None:
            return found
        return times(self.named(abs(number), abs(number)), 1 if number > 0 else -1)

    def resolved(self, term: Sum) -> Sum:
        while not self._solved.keys().isdisjoint(term):
            term = plus(*(times(self._solved.get(n, {n: 1}), k) for n, k in term.items()))
        return term

    def equate(self, first: Sum, second: Sum) -> None:
        """Replaces the largest size that the others give, if there is one."""
        gap = self.resolved(plus(first, times(second, -1)))
        divisor = math.gcd(*gap.values())
        units = [name for name, factor in gap.items() if name != "" and abs(factor) == divisor]
        if units:
            name = max(units, key=self.numbers.__getitem__)
            own = gap.pop(name)
            self._solved[name] = {other: factor // -own for other, factor in gap.items()}
