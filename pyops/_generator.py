"""The state of random number generation."""

from __future__ import annotations

import itertools
import operator
import os
from typing import Self


class Generator:
    """A seed and a count of draws. Each draw is one stream of the Philox generator."""

    __module__ = "pyops"

    def __init__(self) -> None:
        self.seed()

    def manual_seed(self, seed: int) -> Self:
        seed = operator.index(seed)
        if not -(1 << 63) <= seed < 1 << 64:
            raise RuntimeError(f"the seed {seed} does not fit in 64 bits")
        self._seed, self._streams = seed % (1 << 64), itertools.count()
        return self

    def seed(self) -> int:
        """Takes a seed from the operating system, and returns it."""
        return self.manual_seed(int.from_bytes(os.urandom(8))).initial_seed()

    def initial_seed(self) -> int:
        return self._seed

    def _draw(self) -> tuple[int, int]:
        """The seed, as the signed integer that kernels take, and an unused stream."""
        return self._seed - (self._seed >> 63 << 64), next(self._streams)


default_generator = Generator()
