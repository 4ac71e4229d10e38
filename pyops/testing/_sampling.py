"""Chooses the shapes and the fills that the checks try each case with."""

from __future__ import annotations

import math
from collections.abc import Iterator
from itertools import islice

import numpy as np

from pyops.testing import _indexed_sampling
from pyops.testing._arrays import Shape
from pyops.testing._cases import Case
from pyops.testing._declarations import Kind, model
from pyops.testing._domains import Fill
from pyops.testing._inputs import Inputs
from pyops.testing._kinds import traits
from pyops.testing._samples import Sample

# Sizes are odd, and lie around the widths of vectors and of the buffers that stage casts.
ELEMENT_COUNTS = (0, 1, 3, 8, 15, 17, 33, 65, 513, 1031)
ROW_COUNTS = (0, 1, 3, 17, 35)
_LINE = (131,)
_ROW_LENGTHS = (70, 33, 17, 7, 2, 1)
_VECTORISED_ROW = 37
# C may have a buffer or a block of its own, which is usually of 4096 elements or fewer.
_LONG_ROW, _LONG_ROW_FOR_C = 1031, 4099
_MAX_ELEMENTS = 100_000
_SPLIT_SHAPES = ((67, 31, 33), (257, 263), (70_001,))


def is_elementwise(inputs: Inputs, case: Case) -> bool:
    """Whether a vector of any length will do."""
    return traits(inputs.operator).elementwise and bool(inputs.sample(case, (2,)))


def usual_shape(inputs: Inputs, case: Case) -> Shape | None:
    """None stands for the case's own."""
    return _LINE if is_elementwise(inputs, case) else None


def usual(inputs: Inputs, case: Case, fill: Fill = Fill.ORDINARY) -> Sample | None:
    return inputs.sample(case, usual_shape(inputs, case), fill)


def vectorised(inputs: Inputs, case: Case, fill: Fill = Fill.ORDINARY) -> Sample | None:
    """With a last dimension that reaches both a vector loop and its tail."""
    if case.axes:
        return inputs.sample(case, _indexed_sampling.tiled_shape(case), fill)
    return inputs.sample(case, (*case.shape[:-1], _VECTORISED_ROW), fill) if case.shape else None


def split(inputs: Inputs, case: Case) -> Iterator[Sample]:
    """Large enough to be shared among threads."""
    if case.axes:
        return _indexed_sampling.for_threads(inputs, case)
    return islice(filter(None, (inputs.large_sample(case, shape) for shape in _SPLIT_SHAPES)), 1)


def other_shapes(case: Case) -> list[Shape]:
    """Odd and short rows, the longest first; then empty, 1-D and 0-dim tensors."""
    if not case.shape or not case.forms:
        return []
    if case.axes:
        return _indexed_sampling.other_shapes(case)
    rows = (3,) * (len(case.shape) - 1)
    shapes = [(*rows, length) for length in (*_ROW_LENGTHS, 0)]
    return list(dict.fromkeys([*shapes, (0, *case.shape[1:]), (7,), ()]))


def edge_shapes(case: Case) -> list[Shape]:
    """Those of `other_shapes` that have a size of one or zero, or a lower rank."""
    return _indexed_sampling.edge_shapes(case) if case.axes else other_shapes(case)[-5:]


def long_shapes(inputs: Inputs, case: Case) -> list[Shape]:
    if case.axes:
        return _indexed_sampling.long_shapes(case) if case.dtype.compute is case.dtype else []
    body = inputs.operator.body
    stepwise = isinstance(body, model.Scan) and body.sequential  # too slow to interpret
    if not case.shape or not case.forms or stepwise or case.dtype is not inputs.dtypes[0]:
        return []
    length = _LONG_ROW_FOR_C if traits(inputs.operator).native else _LONG_ROW
    shape = (*[1] * len(case.shape), 3, length)[-len(case.shape) :]
    fits = all(math.prod(form(shape)) <= _MAX_ELEMENTS for form in case.forms.values())
    return [shape] if fits else []


def of_every_shape(inputs: Inputs, case: Case, fill: Fill = Fill.SMALL) -> Iterator[Sample]:
    """Those that the operator accepts, of a long row and the other shapes."""
    yield from filter(None, (inputs.large_sample(case, s, fill) for s in long_shapes(inputs, case)))
    yield from filter(None, (inputs.sample(case, shape, fill) for shape in other_shapes(case)))


def far_from_one(inputs: Inputs, case: Case) -> Iterator[Sample]:
    """Half types and complex numbers are left out, since they overflow too soon."""
    if case.dtype.kind is Kind.FLOATING and case.dtype.size >= 4:
        pointwise = traits(inputs.operator).elementwise
        # Among large elements, the tiny ones of a row have no effect.
        fills = (Fill.WIDE,) if pointwise else (Fill.WIDE, Fill.TINY)
        yield from filter(None, (usual(inputs, case, fill) for fill in fills))


def tied(inputs: Inputs, case: Case) -> Iterator[Sample]:
    """With many equal elements, and then with all of them zero, and all one."""
    yield from filter(None, [usual(inputs, case, Fill.SIMPLE)])
    if not is_elementwise(inputs, case) and (drawn := inputs.sample(case)):
        floating = {key: array for key, array in drawn.tensors.items() if array.dtype.inexact}
        for value in (0, 1):
            same = {k: a.holding(np.full(a.shape, value)) for k, a in floating.items()}
            yield from filter(inputs.is_valid, [drawn.with_tensors(same)])


def broadcast(inputs: Inputs, case: Case) -> Sample | None:
    """For a pointwise operator, with one row of its last tensor."""
    sample = inputs.sample(case, (3, 2)) if len(case.forms) > 1 else None
    if sample is None:
        return None
    key, last = list(sample.tensors.items())[-1]
    sample = sample.with_tensors({key: last.holding(last.values[:1]) if last.shape else last})
    return None if inputs.refusal(sample) else sample


def with_special_values(inputs: Inputs, case: Case) -> Iterator[Sample]:
    """One each of NaN and the infinities. With more, a fold's order decides whether they meet."""
    sample = inputs.draw(case) if case.dtype.kind is Kind.FLOATING else None
    for key, array in sample.tensors.items() if sample else ():
        floating = array.dtype.kind is Kind.FLOATING and key not in inputs.steering.bounds
        if sample and floating and array.values.size:
            for value in (np.nan, np.inf, -np.inf):
                values = array.values.copy()
                values.flat[inputs.rng.integers(values.size)] = value
                changed = sample.with_tensors({key: array.holding(values)})
                yield from filter(inputs.is_valid, [changed])
            return
