"""Makes a failing sample as small and simple as it can be while it still fails."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from itertools import chain
from typing import Any, TypeVar

import numpy as np

from pyops.testing._arrays import Array, Values
from pyops.testing._inputs import Inputs
from pyops.testing._kinds import traits
from pyops.testing._named_sizes import Sizes
from pyops.testing._samples import Sample

T = TypeVar("T")
_MAX_TRIALS = 400


def _cuts(size: int) -> Iterator[slice]:
    yield from (slice(None, size // 2), slice(size // 2, None))
    if 2 < size <= 40:
        yield from (slice(None, -1), slice(1, None))


def _shortened(size: int, place: int, cut: slice, array: Array) -> Values:
    """`place` counts dimensions from the right, and zero stands for any."""
    index: list[Any] = [
        cut if length == size and place in (0, len(array.shape) - axis) else slice(None)
        for axis, length in enumerate(array.shape)
    ]
    return np.asarray(array.values[tuple(index)])


def _smaller(sample: Sample) -> Iterator[Sample]:
    """Cuts the dimensions of one size together, or those of one size and place."""
    shapes = [array.shape for array in sample.tensors.values()]
    places = {(size, len(shape) - axis) for shape in shapes for axis, size in enumerate(shape)}
    for size, place in sorted(places | {(size, 0) for size, _ in places}, reverse=True):
        for cut in _cuts(size) if size > 1 else ():
            yield sample.mapped(partial(_shortened, size, place, cut))
    if any(shape[:1] == (1,) for shape in shapes):
        yield sample.mapped(lambda a: a.values[0] if a.shape[:1] == (1,) else a.values)


def _with_smaller_sizes(inputs: Inputs, sample: Sample) -> Iterator[Sample]:
    """Lowers one name of an indexed operator's `shapes`, in every axis that depends on it."""
    if not traits(inputs.operator).indexed:
        return
    shapes = sample.shapes
    sizes = Sizes.of_sample(inputs.operator, sample)
    for name, size in sizes.named.items():
        for lower in (sizes.with_size(name, n) for n in (size // 2, size - 1) if n > 0):
            cuts: dict[str, Any] = {key: (..., *map(slice, lower.trailing(key))) for key in shapes}
            cut = {key: a.holding(a.values[cuts[key]]) for key, a in sample.tensors.items()}
            if any(cut[key].shape != shape for key, shape in shapes.items()):
                yield sample.with_tensors(cut)


def _simpler(array: Array) -> Iterator[Values]:
    """The simplest first."""
    counting = np.arange(1, array.values.size + 1).reshape(array.shape)
    yield from (counting, counting + 1, counting / 2, -counting)
    if array.dtype.inexact:
        # Adding zero drops the sign of a zero.
        yield from (np.round(array.wide, decimals) + 0 for decimals in (0, 1, 2, 4))


def shrink(
    inputs: Inputs, sample: Sample, problem: T, find: Callable[[Sample], T | None]
) -> tuple[Sample, T]:
    """`find` gave `problem` for `sample`. Returns a smaller sample, and what it gave for that."""
    trials, anywhere = 0, not inputs.is_valid(sample)

    def adopt(candidate: Sample) -> bool:
        nonlocal sample, problem, trials
        trials += 1
        # A cut can make the arguments invalid in any way, and then it is simply no use.
        with suppress(Exception):
            valid = trials < _MAX_TRIALS and inputs.is_valid(candidate, anywhere)
            if valid and (found := find(candidate)):
                sample, problem = candidate, found
                return True
        return False

    for key, array in sample.tensors.items():
        if not array.dtype.inexact and array.dtype is not sample.dtype:
            # An index of zero stays valid however short its row is cut.
            adopt(sample.with_tensors({key: array.holding(np.zeros(array.shape))}))
    while any(map(adopt, chain(_with_smaller_sizes(inputs, sample), _smaller(sample)))):
        pass
    for key, array in sample.tensors.items():
        any(adopt(sample.with_tensors({key: array.holding(values)})) for values in _simpler(array))
    return sample, problem
