"""Where the formula changes branch and the function is smooth, the gradient is still right.

Random samples never land on such a point, but zeros and ties in real data do.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from pyops.testing._arrays import Values, identical
from pyops.testing._cases import Case
from pyops.testing._check_derivatives import (
    compare,
    differentiable_cases,
    smallest_evidence,
    stopping_reason,
    surrogate_reason,
)
from pyops.testing._declarations import Kind, model
from pyops.testing._domains import Fill
from pyops.testing._findings import Finding, Status, not_run, passed
from pyops.testing._gradients import as_function
from pyops.testing._inputs import Inputs
from pyops.testing._interpreter import UnsupportedFormula
from pyops.testing._oracle import predict
from pyops.testing._samples import Sample

_PAIRS = 48
_SECTIONS = 64
_MAX_POINTS = 8


def _in_order(bits: Values) -> Values:
    """Maps the bits of doubles to integers that have their order, and back."""
    return np.where(bits < 0, np.iinfo(np.int64).min - bits, bits)


def _changes(inputs: Inputs, sample: Sample, key: str, grid: Values) -> Values:
    """Where some decision differs between neighbours, as `key` runs along each row of `grid`."""
    spread = sample.mapped(lambda array: np.repeat(array.values, grid.shape[1]))
    spread = spread.with_tensors({key: sample.tensors[key].holding(grid.ravel())})
    changes = np.zeros((len(grid), grid.shape[1] - 1), bool)
    for decision in predict(inputs.subject, spread, 1).decisions:
        if decision.size == grid.size:
            taken = decision.reshape(grid.shape)
            changes |= ~identical(taken[:, 1:], taken[:, :-1])
    return changes


def _crossings(inputs: Inputs, sample: Sample, key: str) -> Sample | None:
    """The adjacent numbers between which a decision changes, as one argument varies."""
    array = sample.tensors[key]
    ends = np.column_stack([array.wide, np.roll(array.wide, 1)])
    rows = np.flatnonzero(_changes(inputs, sample, key, ends))[:_MAX_POINTS]
    if not rows.size:
        return None
    sample = sample.at(rows)
    low, high = _in_order(np.sort(ends[rows]).view(np.int64)).astype(object).T
    while np.any(high - low > 1):
        grid = (
            low[:, None]
            + (high - low)[:, None] * np.arange(_SECTIONS + 1, dtype=object) // _SECTIONS
        )
        values = _in_order(grid.astype(np.int64)).view(np.float64)
        first = _changes(inputs, sample, key, values).argmax(axis=1)
        low, high = (grid[np.arange(len(grid)), first + side] for side in (0, 1))
    # Only the side that the comparison includes is a point that data can be expected to hit.
    sides = _in_order(np.array([low, high], np.int64)).view(np.float64)
    simpler = [min(pair, key=lambda value: len(repr(float(value)))) for pair in sides.T]
    return sample.with_tensors({key: array.holding(simpler)})


def _points(inputs: Inputs, case: Case) -> Iterator[Sample | None]:
    line = isinstance(inputs.operator.body, model.Pointwise) and inputs.sample(case, (_PAIRS,))
    if line and {array.shape for array in line.tensors.values()} == {(_PAIRS,)}:
        yield inputs.sample(case, (_PAIRS,), Fill.SIMPLE)
        wide = inputs.sample(case, (_PAIRS,), Fill.WIDE)
        for sample in filter(None, (line, wide)):
            for key, array in sample.tensors.items():
                if array.dtype.kind is Kind.FLOATING:
                    with suppress(UnsupportedFormula):  # which the check of the formula reports
                        yield _crossings(inputs, sample, key)
        return
    yield inputs.sample(case, fill=Fill.SIMPLE)
    if drawn := inputs.sample(case):
        floating = {key: array for key, array in drawn.tensors.items() if array.dtype.inexact}
        for value in (0, 1):
            yield drawn.with_tensors(
                {k: a.holding(np.full(a.shape, value)) for k, a in floating.items()}
            )


def _inside(inputs: Inputs, sample: Sample | None) -> bool:
    return (
        sample is not None
        and all(mask.all() for _, mask in inputs.within_domains(sample))
        and inputs.subject.refusal(sample) is None
    )


def check_branch_points(inputs: Inputs) -> Iterator[Finding]:
    if isinstance(inputs.operator.body, model.View):
        return
    points = 0
    for case in differentiable_cases(inputs):
        trial = case.dtype.kind is Kind.FLOATING and inputs.sample(case)
        if not trial or not as_function(inputs, trial):
            continue
        if reason := surrogate_reason(inputs):
            yield not_run(reason)
            return
        for sample in (each for each in _points(inputs, case) if each and _inside(inputs, each)):
            points += sample.size if isinstance(inputs.operator.body, model.Pointwise) else 1
            for order in (1, 2):
                if (refutation := compare(inputs, order, sample, at_branch_points=True)[1]) is None:
                    continue
                if (reason := stopping_reason(inputs)) and compare(inputs, order, trial)[1]:
                    yield not_run(f"{reason}, which changes the gradient everywhere")
                    return
                position, subject, details = smallest_evidence(inputs, order, sample, refutation)
                problem = f"the function is smooth at a branch point, but {subject} is wrong there"
                yield Finding(Status.WARNING, "\n".join([f"{position}: {problem}", *details]))
                return
    if points:
        yield passed(f"{points} points")
