"""Compares results that should agree."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np

from pyops.testing._arrays import (
    Array,
    Values,
    epsilon,
    identical,
    rounded,
    show_values,
    smallest_normal,
)
from pyops.testing._declarations import DType
from pyops.testing._samples import Sample

Observe = Callable[[Sample], list[Array]]
_JIGGLES = 8
_HEADROOM = 16
_NOISE_ULPS = 128  # far enough to round afresh, and too near for curvature to show


def at_first(mask: Values) -> tuple[int, ...]:
    return tuple(map(int, np.argwhere(mask)[0]))


def result_name(output: int, outputs: int) -> str:
    return f"result {output}" if outputs > 1 else "the result"


def element_name(name: str, index: tuple[int, ...]) -> str:
    return f"element {list(index)} of {name}" if index else name


def show_element(array: Array, index: tuple[int, ...]) -> str:
    return show_values(np.asarray(array.values[index]), array.dtype)


def near_overflow(sizes: Values, dtype: DType) -> Values:
    """Where a sum of that size may overflow on the way, if it is taken in another order."""
    return ~np.isfinite(rounded(np.asarray(sizes * _HEADROOM), dtype.compute.real))


def difference(
    got: Sequence[Array], want: Sequence[Array], allowances: Sequence[Values] | None = None
) -> str | None:
    """The first difference in words, as in "the result is 1.0, not 2.0"."""
    if len(got) != len(want):
        return f"there are {len(got)} results, not {len(want)}"
    results = sum(not array.label for array in got)
    for output, (ours, theirs) in enumerate(zip(got, want, strict=True)):
        name = ours.label or result_name(output, results)
        if ours.shape != theirs.shape:
            return f"{name} has shape {ours.shape}, not {theirs.shape}"
        if ours.dtype is not theirs.dtype:
            return f"{name} has dtype {ours.dtype}, not {theirs.dtype}"
        agree = identical(ours.values, theirs.values)
        if allowances is not None:
            gap = np.abs(ours.wide - theirs.wide) if ours.dtype.inexact else np.inf
            agree |= (gap <= allowances[output]) | np.isinf(allowances[output])
        if not agree.all():
            index = at_first(~agree)
            values = f"{show_element(ours, index)}, not {show_element(theirs, index)}"
            return f"{element_name(name, index)} is {values}"
    return None


def jiggled(array: Array, rng: np.random.Generator, ulps: float = 2) -> Array:
    """With each floating element moved by up to about that many ULP."""
    if not array.dtype.inexact:
        return array
    errors = epsilon(array.dtype) * rng.uniform(-ulps, ulps, array.shape)
    return array.holding(array.wide * (1 + errors))


def _nearby(sample: Sample) -> Iterator[Sample]:
    """Random moves alone could leave some element on its own side of a jump every time."""

    def scaled(ulps: float, array: Array) -> Values:
        return (
            array.wide * (1 + ulps * epsilon(array.dtype)) if array.dtype.inexact else array.values
        )

    yield from (sample.mapped(partial(scaled, ulps)) for ulps in (-2, 2))
    rng = np.random.default_rng(0)
    for _ in range(_JIGGLES):
        yield sample.mapped(lambda array: jiggled(array, rng).values)


def rounding_allowances(
    observe: Observe, sample: Sample, results: Sequence[Array], integers_too: bool = False
) -> list[Values]:
    """How far another order of the same arithmetic may move each result.

    It is measured, as the effect of moving the inputs about as much as rounding would.
    """
    spreads = [np.zeros(result.shape) for result in results]
    for nearby in _nearby(sample):
        try:
            moved = observe(nearby)
        except Exception:
            continue  # it left the operator's domain
        for spread, result, other in zip(spreads, results, moved, strict=False):
            if (result.dtype.inexact or integers_too) and other.shape == result.shape:
                gap = np.abs(other.wide - result.wide) if result.dtype.inexact else np.inf
                gap = np.nan_to_num(gap, nan=np.inf, posinf=np.inf)
                np.maximum(
                    spread, np.where(identical(other.values, result.values), 0, gap), out=spread
                )

    def least(result: Array) -> Values:
        if not result.dtype.inexact:
            return np.zeros(())
        magnitudes = np.nan_to_num(np.abs(result.wide), posinf=0)
        # An element may be a sum of terms that are as large as the others.
        typical = np.median(magnitudes) if magnitudes.size else 0
        roundings = 2 * epsilon(result.dtype) * magnitudes + 16 * epsilon(result.dtype.compute) * (
            magnitudes + typical
        )
        return np.asarray(roundings + smallest_normal(result.dtype.compute))

    return [8 * spread + least(result) for spread, result in zip(spreads, results, strict=True)]


def difference_beyond_rounding(
    got: Sequence[Array], want: Sequence[Array], observe: Observe, sample: Sample
) -> str | None:
    """`want` is what `observe` gives for `sample`."""
    if difference(got, want) is None:
        return None
    return difference(got, want, rounding_allowances(observe, sample, want))


def rounding_noise(observe: Observe, sample: Sample, results: Sequence[Array]) -> list[Values]:
    """The error that each result already has, as its second differences show it.

    Where terms cancel, a result moves in steps of their ULP, and stays put under a smaller move.
    """
    noises = [np.zeros(result.shape) for result in results]

    def moved(ulps: float, seed: int) -> list[Array]:
        def move(array: Array) -> Values:
            if not array.dtype.inexact:
                return array.values
            steps = np.random.default_rng(seed).uniform(-1, 1, array.shape)
            return array.wide * (1 + ulps * epsilon(array.dtype.compute) * steps)

        return observe(sample.mapped(move))

    for seed in range(_JIGGLES):
        try:
            sides = moved(-_NOISE_ULPS, seed), moved(_NOISE_ULPS, seed)
        except Exception:
            continue  # it left the operator's domain
        for noise, result, below, above in zip(noises, results, *sides, strict=False):
            if result.dtype.inexact and below.shape == above.shape == result.shape:
                bend = np.abs(below.wide + above.wide - 2 * result.wide)
                np.maximum(noise, np.nan_to_num(bend, posinf=0), out=noise)
    return noises
