"""Where the formula changes branch and the function is smooth, the gradient is still right.

Random samples never land on such a point, but zeros and ties in real data do.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from pyops._runtime._errors import MissingDerivativeError
from pyops.testing import _sampling
from pyops.testing._arrays import Values, identical
from pyops.testing._cases import Case
from pyops.testing._check_derivatives import (
    compare,
    differentiable_cases,
    disagreement,
    smallest_evidence,
    surrogate_reason,
)
from pyops.testing._declarations import Check, Kind
from pyops.testing._differences import Scrutiny
from pyops.testing._domains import Fill
from pyops.testing._findings import Finding, counted, not_run, passed, warning
from pyops.testing._gradients import as_function
from pyops.testing._inputs import Inputs
from pyops.testing._interpreter import TooLarge, UnsupportedFormula
from pyops.testing._kinds import traits
from pyops.testing._oracle import predict
from pyops.testing._samples import Sample

_SECTIONS = 64
_MAX_POINTS = 8
_NEARBY = 0.01  # relative. It is beyond the reach of the steps of finite differences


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


def _points(inputs: Inputs, case: Case) -> Iterator[Sample]:
    yield from _sampling.tied(inputs, case)
    if not _sampling.is_elementwise(inputs, case):
        return
    for line in filter(
        None, (_sampling.usual(inputs, case, f) for f in (Fill.ORDINARY, Fill.WIDE))
    ):
        if len({array.shape for array in line.tensors.values()}) > 1:
            return
        for key, array in line.tensors.items():
            if array.dtype.kind is Kind.FLOATING:
                with suppress(UnsupportedFormula, TooLarge):  # which `formula` reports
                    found = _crossings(inputs, line, key)
                    yield from [found] if found and inputs.is_valid(found) else []


def _neighbours(inputs: Inputs, sample: Sample) -> Iterator[Sample]:
    """One on each side, with no two elements still tied."""
    steps = {
        key: _NEARBY * inputs.rng.uniform(0.5, 1, a.shape) * np.where(a.wide == 0, 1, abs(a.wide))
        for key, a in sample.tensors.items()
        if a.dtype.inexact
    }
    for sign in (1, -1):
        arrays = ((key, sample.tensors[key], sign * step) for key, step in steps.items())
        moved = sample.with_tensors({key: a.holding(a.wide + step) for key, a, step in arrays})
        yield from filter(inputs.is_valid, [moved])


def _finding(inputs: Inputs, order: int, sample: Sample) -> Finding | None:
    refutation = None
    with suppress(MissingDerivativeError):  # which the checks of each order report
        refutation = compare(inputs, order, sample, Scrutiny.BRANCH_POINTS)[1]
    if refutation is None:
        return None
    neighbours = list(_neighbours(inputs, sample))
    for neighbour in neighbours:
        if nearby := compare(inputs, order, neighbour)[1]:
            return disagreement(inputs, order, neighbour, nearby)
    if neighbours and all(compare(inputs, order, n, Scrutiny.BRANCH_POINTS)[1] for n in neighbours):
        return None  # these longer steps span the stairs of a quantiser, here as everywhere
    position, subject, details = smallest_evidence(inputs, order, sample, refutation)
    problem = f"the function is smooth at a branch point, but {subject} is wrong there"
    return warning(position, problem, *details)


def check_branch_points(inputs: Inputs) -> Iterator[Finding]:
    operator = inputs.operator
    if traits(operator).view:
        return
    orders = (1,) if Check.SECOND_ORDER in operator.hints.skipped else (1, 2)
    points, warned = 0, None
    for case in differentiable_cases(inputs):
        trial = case.dtype.kind is Kind.FLOATING and inputs.sample(case)
        if not trial or not as_function(inputs, trial):
            continue
        if reason := surrogate_reason(inputs):
            yield not_run(reason)
            return
        for sample in _points(inputs, case):
            points += sample.size if traits(operator).elementwise else 1
            found = next(filter(None, (_finding(inputs, order, sample) for order in orders)), None)
            if found and found.decisive:
                yield found
                return
            warned = warned or found
        if warned:
            yield warned
            return
    if points:
        yield passed(counted(points, "point"))
