"""`rand()` and `randn()` in NumPy, numbered as docs/ir.md says."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np

from pyops._core._generator import draw
from pyops.testing._arithmetic import Arithmetic, Number, Type, Varies, held_in, literal
from pyops.testing._arrays import Values
from pyops.testing._declarations import DType, dtypes
from pyops.testing._subjects import with_fixed_seed

_ROTATIONS = (13, 15, 26, 6, 17, 29, 16, 24)
_ROUNDS, _PARITY, _SPREAD = 13, 0x1BD11BDA, 0x9E3779B97F4A7C15
_WORD = 0xFFFFFFFF


def threefry(key: int, counter: Values) -> tuple[Values, Values]:
    """Threefry-2x32. Each of the two uint64 arguments has its first word in its low half."""
    keys = [key & _WORD, key >> 32]
    keys.append(keys[0] ^ keys[1] ^ _PARITY)
    first, second = (counter + keys[0]) & _WORD, ((counter >> 32) + keys[1]) & _WORD
    for done in range(1, _ROUNDS + 1):
        bits = _ROTATIONS[(done - 1) % len(_ROTATIONS)]
        first = (first + second) & _WORD
        second = ((second << bits | second >> 32 - bits) & _WORD) ^ first
        if done % 4 == 0:
            injection = done // 4
            first = (first + keys[injection % 3]) & _WORD
            second = (second + keys[(injection + 1) % 3] + injection) & _WORD
    return first, second


def _counter(indices: Sequence[Values]) -> Values:
    unsigned = (each.astype(np.uint64) for each in indices)
    return reduce(lambda so_far, index: so_far * _SPREAD + index, unsigned)


def _uniform(words: Sequence[Values], dtype: DType) -> Number:
    values = (words[0] % 2**24) / 2**24
    if dtype is dtypes.FLOAT64:
        values += (words[1] % 2**29) / 2**53
    return Number(values.astype(held_in(dtype)), Type(dtype), Varies.BY_ELEMENT)


@dataclass(frozen=True)
class Draws:
    seed: int
    stream: int

    @staticmethod
    def of_a_check() -> Draws:
        """Those of every call that a `Subject` makes."""
        return Draws(*(each % 2**64 for each in with_fixed_seed(lambda _: draw(None), {})))

    def _words(self, key_number: int, counter: Values) -> tuple[Values, Values]:
        named = _counter([np.array([each], np.uint64) for each in (self.stream, key_number)])
        low, high = threefry(self.seed, named)
        return threefry(high.item() << 32 | low.item(), counter)

    def uniform(self, site: int, indices: Sequence[Values], dtype: DType) -> Number:
        """`site` counts the draws in the formula's text. The first index is the item's."""
        return _uniform(self._words(2 * site, _counter(indices)), dtype)

    def normal(
        self, arithmetic: Arithmetic, site: int, indices: Sequence[Values], dtype: DType
    ) -> Number:
        apply, counter = arithmetic.apply, _counter(indices)
        words = self._words(2 * site, counter)
        others = words[1:] if dtype is dtypes.FLOAT32 else self._words(2 * site + 1, counter)
        logarithm = apply("log", apply("sub", literal(1), _uniform(words, dtype)))
        radius = apply("sqrt", apply("mul", logarithm, literal(-2)))
        angle = apply("mul", _uniform(others, dtype), literal(2 * math.pi))
        return apply("mul", radius, apply("cos", angle))
