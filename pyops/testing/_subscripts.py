"""Finds elements that an indexed operator accepts, for tensors that hold subscripts or bounds.

It starts from a call whose subscripts are all small, and widens one tensor at a time to the largest
of the call's sizes that raises nothing.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from pyops.testing._arrays import Array, Values
from pyops.testing._declarations import Kind
from pyops.testing._samples import Sample
from pyops.testing._steering import Steering

_MAX_STARTS, _MAX_TRIVIAL = 27, 12
_SMALL_LIMITS = (9, 3, 2)  # for arrays whose sizes are literals of the body


def _counting(array: Array) -> Values:
    return np.broadcast_to(np.arange(array.shape[-1]) if array.shape else 0, array.shape)


def _starts(array: Array) -> list[Array]:
    if array.dtype.inexact:
        return [array, array.holding(np.abs(array.wide) % 1)]
    ones = np.ones(array.shape)
    return [array.holding(values) for values in (0 * ones, _counting(array), ones)]


@dataclass(frozen=True)
class Search:
    steering: Steering
    sizes: Sequence[int]  # every one that the call has
    sentinels: Mapping[str, Sequence[int]]  # the numbers that each tensor is tested to equal
    accepts: Callable[[Sample], bool]
    is_trivial: Callable[[Sample], bool]  # whether its results are all zero
    rng: np.random.Generator

    def _limits(self, array: Array) -> list[int]:
        """The values to try as its greatest."""
        sizes = [*self.sizes, *_SMALL_LIMITS]
        most = max(sizes) if array.dtype.inexact else array.dtype.bounds[1]
        return sorted({min(n - k, most) for n in sizes for k in (0, 1) if n > k}, reverse=True)

    def _arrangements(self, key: str, array: Array, low: int, high: int) -> Iterator[Values]:
        """In any order; ascending along the last axis; and strictly so."""
        if array.dtype.inexact:
            yield self.rng.uniform(low, high + 0.9, array.shape)
            return
        values = self.rng.integers(low, high, array.shape or (1,), endpoint=True)
        length = values.shape[-1]
        if length > 1:  # a mistake shows first at the ends
            values[..., self.rng.choice(length, 2, replace=False)] = low, high
        if key not in self.steering.offsets:
            for sentinel in (n for n in self.sentinels[key] if n >= array.dtype.bounds[0]):
                yield np.where(self.rng.random(values.shape) < 0.2, sentinel, values)
            yield values
        ascending = np.sort(values, axis=-1)
        yield ascending
        if (room := high - low - (length - 1)) >= 0:
            yield low + (ascending - low) * room // max(high - low, 1) + np.arange(length)

    def _wider(self, sample: Sample, key: str) -> Iterator[Sample]:
        """Accepted ones, the widest first."""
        array = sample.tensors[key]

        def holding(values: Values | int) -> Sample:
            values = np.broadcast_to(values, array.shape or (1,)).reshape(array.shape)
            return sample.with_tensors({key: array.holding(values)})

        # Another tensor may still hide most elements from the formula, so a limit is first tried
        # in all of them.
        negative = array.dtype.kind is Kind.INTEGRAL and not array.dtype.unsigned
        negative &= key not in self.steering.bounds and self.accepts(holding(-1))
        for high in self._limits(array):
            if key not in self.steering.offsets and not self.accepts(holding(high)):
                continue
            for low in (-min(high, 3), 0, 1)[not negative :]:
                arrangements = self._arrangements(key, array, min(low, high), high)
                yield from filter(self.accepts, map(holding, arrangements))

    def _widened(self, sample: Sample, key: str) -> Sample:
        """Elements that make every filter fail raise nothing, but they test nothing either."""
        widest = None
        for candidate in itertools.islice(self._wider(sample, key), _MAX_TRIVIAL):
            if not self.is_trivial(candidate):
                return candidate
            widest = widest or candidate
        return widest or sample

    def valid(self, sample: Sample, keys: Sequence[str]) -> Sample:
        """With other elements in those tensors; or as it is, if none were found."""
        # Empty ranges would hide what the others are used for.
        keys = sorted(keys, key=lambda key: key not in self.steering.bounds)
        choices = itertools.product(*(_starts(sample.tensors[key]) for key in keys))
        starts = (sample.with_tensors(dict(zip(keys, each, strict=True))) for each in choices)
        found = next(filter(self.accepts, itertools.islice(starts, _MAX_STARTS)), None)
        if found is None:
            return sample
        for key in keys:
            drawn = sample.tensors[key]
            as_drawn = found.with_tensors({key: drawn})
            if drawn.dtype.inexact and self.accepts(as_drawn):
                found = as_drawn
            elif drawn.values.size:
                found = self._widened(found, key)
        return found
