"""The sets of values that arguments are drawn from."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import Enum
from typing import Any

import numpy as np

from pyops.testing._arrays import Shape, Values, numpy_type, rounded
from pyops.testing._declarations import DType, Kind, dtypes, model
from pyops.testing._findings import HintError
from pyops.testing._subjects import hint_scope


class Fill(Enum):
    ORDINARY = "magnitudes near one, and near the formula's thresholds"
    SMALL = "magnitudes whose long products neither overflow nor vanish at once"
    WIDE = "many orders of magnitude, evenly, and near the thresholds"
    TINY = "magnitudes far below one"
    HALVES = "small multiples of one half, on which arithmetic is exact and rounding is tied"
    SIMPLE = "zeros, ones and thresholds, with many ties"
    EXTREME = "those, and the dtype's limits, infinities and NaN"


_MAGNITUDES = {
    Fill.ORDINARY: (0.05, 4.0),
    Fill.SMALL: (0.5, 1.5),
    Fill.WIDE: (1e-6, 1e3),
    Fill.TINY: (1e-6, 1e-3),
}


@dataclass(frozen=True)
class Region:
    """An interval, or some listed values. A complex number's real part lies in it."""

    low: float = -math.inf
    high: float = math.inf
    closed: bool = True
    whole: bool = False
    listed: tuple[Any, ...] = ()
    besides: tuple[int, ...] = ()  # whole numbers that also belong, such as an index to ignore

    def contains(self, values: Values) -> Values:
        if self.listed:
            return np.isin(values, np.array(self.listed).astype(values.dtype))
        if self == Region():
            return np.ones(values.shape, bool)
        x = values.real.astype(np.float64)
        inside = (self.low <= x) & (x <= self.high)
        inside &= self.closed | ((x != self.low) & (x != self.high))
        return np.asarray(
            inside & ((x == np.floor(x)) | (not self.whole)) | np.isin(x, self.besides)
        )

    @property
    def is_empty(self) -> bool:
        return self.low > self.high or (self.low == self.high and not self.closed)

    def _integers(self, dtype: DType) -> tuple[int, int]:
        low, high = dtype.bounds if not dtype.inexact else (-(2**24), 2**24)
        if self.low > -math.inf:
            low = max(low, math.ceil(self.low) if self.closed else math.floor(self.low) + 1)
        if self.high < math.inf:
            high = min(high, math.floor(self.high) if self.closed else math.ceil(self.high) - 1)
        return low, high

    def _draw_integers(
        self, count: int, dtype: DType, fill: Fill, marks: Sequence[float], rng: np.random.Generator
    ) -> Any:
        low, high = self._integers(dtype)
        kind = np.uint64 if dtype is dtypes.UINT64 else np.int64
        if low > high:
            return np.zeros(0, kind)
        bounded = math.isfinite(self.high - self.low)
        evenly = fill is Fill.WIDE or (bounded and fill in (Fill.ORDINARY, Fill.TINY))
        if evenly or dtype.kind is Kind.BOOL:
            return rng.integers(low, high, count, kind, endpoint=True)
        centre = min(max(0, low), high)
        near = {Fill.SIMPLE: 2, Fill.EXTREME: 2, Fill.SMALL: 3}.get(fill, 9)
        pool = [*range(max(centre - near, low), min(centre + near, high) + 1)]
        if fill in (Fill.SIMPLE, Fill.EXTREME):
            whole = (sign * int(mark) for mark in marks if mark % 1 == 0 for sign in (1, -1))
            pool += [n for n in whole if low <= n <= high]
        if fill is Fill.EXTREME:
            pool += [n for n in (low, low + 1, high - 1, high, 8 * dtype.size) if low <= n <= high]
        elif fill is not Fill.SIMPLE and not bounded:
            pool = [n for n in pool if n] or pool  # which could divide by zero
        return rng.choice(np.array(pool, kind), count)

    def _spread(self, signed: Values, rng: np.random.Generator) -> Values:
        """Places each number at that distance from zero, or else from an end of the region."""
        magnitudes: Values = np.abs(signed)
        if math.isfinite(self.low) and math.isfinite(self.high):
            between = rng.uniform(0.04, 0.96, magnitudes.shape)
            # Tiny magnitudes approach the ends, where a function tends to be hardest.
            near_end = np.where(signed > 0, magnitudes, 1 - magnitudes)
            fraction = np.where(magnitudes < 0.04, near_end, between)
            return np.asarray(self.low * (1 - fraction) + self.high * fraction)
        if math.isfinite(self.low):
            return self.low + magnitudes * max(1, abs(self.low) / 8)
        if math.isfinite(self.high):
            return self.high - magnitudes * max(1, abs(self.high) / 8)
        return signed

    def _draw_reals(
        self, count: int, dtype: DType, fill: Fill, marks: Sequence[float], rng: np.random.Generator
    ) -> Values:
        if fill in (Fill.SIMPLE, Fill.EXTREME):
            pool = [0.0, 1.0, *marks]
            if fill is Fill.EXTREME:
                limits = np.finfo(numpy_type(dtype))
                pool += [0.5, 1.5, 2.0, 3.0, 100.0, 1e4, 1e10, math.inf, math.nan]
                pool += map(float, (limits.smallest_subnormal, limits.tiny, limits.max * 0.99))
            ends = [end for end in (self.low, self.high) if math.isfinite(end)]
            return rng.choice(np.array([*pool, *(-value for value in pool), *ends]), count)
        if fill is Fill.HALVES:
            return rng.permutation(np.resize(np.arange(-5, 6) / 2, count))
        low, high = _MAGNITUDES[fill]
        if fill is Fill.WIDE:
            # Random magnitudes would often miss the largest, with one sign or the other.
            ladder = np.repeat(np.geomspace(high, low, count // 2 + 1), 2)[:count]
            signed = ladder * rng.uniform(0.9, 1, count) * np.resize([1, -1], count)
        else:
            magnitudes = np.exp(rng.uniform(math.log(low), math.log(high), count))
            signed = magnitudes * rng.choice([-1.0, 1.0], count)
        values = self._spread(signed, rng)
        nearest, furthest = (1e-3, 100) if fill is Fill.ORDINARY else (1e-12, 1e12)
        marks = [mark for mark in marks if nearest <= mark <= furthest]
        if marks and fill in (Fill.ORDINARY, Fill.WIDE):
            around = rng.choice(marks, count) * rng.uniform(0.5, 2, count)
            around *= rng.choice([-1.0, 1.0], count)
            replaced = (rng.random(count) < 0.25) & (np.arange(count) >= 2) & self.contains(around)
            values = np.where(replaced, around, values)
        return rng.permutation(values)

    def draw(
        self,
        shape: Shape,
        dtype: DType,
        fill: Fill,
        marks: Sequence[float],
        rng: np.random.Generator,
    ) -> Values | None:
        """None if the dtype has no value in the region. `marks` are thresholds' magnitudes."""
        count = math.prod(shape)
        if not count:
            return np.zeros(shape, numpy_type(dtype))
        # A prime period is enough for a large tensor. Some values may fall outside a region.
        drawn = min(count, 4099) + 16 * (self != Region())
        if self.listed:
            values = rng.choice(np.array(self.listed), drawn)
        elif self.whole or not dtype.inexact:
            values = self._draw_integers(drawn, dtype, fill, marks, rng)
            for number in self.besides:
                if dtype.bounds[0] <= number <= dtype.bounds[1]:
                    values[rng.random(values.size) < 0.2] = number
        elif dtype.kind is Kind.COMPLEX:
            # C and NumPy each have their own rules for infinite parts.
            fill = Fill.SIMPLE if fill is Fill.EXTREME else fill
            imaginary = Region()._draw_reals(drawn, dtype.real, fill, (), rng)
            values = self._draw_reals(drawn, dtype.real, fill, marks, rng) + 1j * imaginary
        else:
            values = self._draw_reals(drawn, dtype, fill, marks, rng)
        values = rounded(values, dtype)
        values = values[self.contains(values)][:4099]
        if not values.size:
            ordinary = fill is Fill.ORDINARY
            return None if ordinary else self.draw(shape, dtype, Fill.ORDINARY, marks, rng)
        return np.resize(values, shape)


def evaluate_domain(domain: model.Domain, names: Mapping[str, Any]) -> Region:
    try:
        terms = [eval(term, {**hint_scope(), **names}) for term in domain.terms]
        if domain.form == "one_of":
            return Region(listed=tuple(terms))
        if domain.form == "range":
            values = range(*terms)
            return Region(values.start, values.stop - 1, whole=True)
        low, high = map(float, terms)
    except Exception as error:
        raise HintError(domain.position, f"cannot evaluate this domain: {error}") from None
    return Region(low, high, closed=domain.form == "closed")
