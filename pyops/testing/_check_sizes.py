"""An element's or a row's result does not depend on how many there are."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from pyops.testing import _options, _sampling
from pyops.testing._arrays import Shape
from pyops.testing._cases import Case
from pyops.testing._check_inputs import ACCIDENT
from pyops.testing._comparing import difference, rounding_allowances
from pyops.testing._findings import Finding, counted, describe, failed, not_run, passed
from pyops.testing._inputs import Inputs
from pyops.testing._kinds import traits
from pyops.testing._refusals import Cause, cause_of
from pyops.testing._samples import Sample
from pyops.testing._shapes import has_batch_axis

Problem = tuple[str, Sample, str]


def _batches(inputs: Inputs, case: Case, shape: Shape, counts: Shape) -> Iterator[Problem | None]:
    subject, total = inputs.subject, counts[-1] + 2
    whole = inputs.sample(case, (total, *shape[1:]))
    if whole is None:
        return
    batched = [
        k for k, form in case.forms.items() if form((0, *shape[1:])) != form((1, *shape[1:]))
    ]
    results, allowances = subject.run(whole), None
    # An item's random numbers follow from its number, which only the first items keep.
    parts = (slice(0, n) if inputs.operator.draws else slice(total - n, total) for n in counts)
    for part in parts if batched else ():
        sample = whole.with_tensors(
            {k: whole.tensors[k].holding(whole.tensors[k].values[part]) for k in batched}
        )
        summary = (
            f"a batch of {part.stop - part.start} gives other results than it does within {total}"
        )
        try:
            got = subject.run(sample)
        except Exception as error:
            if not inputs.operator.checks:
                yield summary, sample, f"it raises {describe(error)}"
            continue
        want = [result.holding(result.values[part]) for result in results]
        found = difference(got, want)
        if found and not traits(inputs.operator).elementwise:
            allowances = allowances or rounding_allowances(subject.run, whole, results)
            found = difference(got, want, [allowance[part] for allowance in allowances])
        yield (summary, sample, found) if found else None


def _broadcasts(inputs: Inputs, case: Case) -> Iterator[Problem | None]:
    """A tensor that is broadcast acts as its repeated copy does."""
    whole = inputs.sample(case)
    if whole is None or len({array.shape for array in whole.tensors.values()}) != 1:
        return
    for key, array in whole.tensors.items():
        if len(whole.tensors) < 2 or not array.values.size or inputs.parameter(key).mutable:
            continue
        for index in ((0,) * (array.values.ndim - 1), (..., slice(1))) if array.shape else ():
            part = array.holding(array.values[index])
            sample = whole.with_tensors({key: part})
            repeated = whole.with_tensors(
                {key: part.holding(np.broadcast_to(part.values, array.shape))}
            )
            if not inputs.subject.refusal(sample) and not inputs.subject.refusal(repeated):
                found = difference(inputs.subject.run(sample), inputs.subject.run(repeated))
                yield (
                    (f"broadcasting `{key}` differs from repeating it", sample, found)
                    if found
                    else None
                )


def _comparisons(inputs: Inputs, case: Case) -> Iterator[Problem | None]:
    operator = inputs.operator
    if case.shape is None:
        return
    if traits(operator).elementwise:
        shape = (1,) if _sampling.is_elementwise(inputs, case) else case.shape
        yield from _batches(inputs, case, shape, _sampling.ELEMENT_COUNTS)
        yield from _broadcasts(inputs, case)
    elif has_batch_axis(operator, case.options, case.shape):
        yield from _batches(inputs, case, case.shape, _sampling.ROW_COUNTS)


def _other_shapes(inputs: Inputs) -> Iterator[Finding]:
    """Python has no rule of batches to obey, but it should not raise by accident."""
    count = 0
    accidents: dict[Shape, str] = {}
    degenerate: dict[Shape, str] = {}
    for case in inputs.cases(inputs.dtypes[0]):
        fitted = any(_options.is_shape(name, value) for name, value in case.options.items())
        for shape in _sampling.other_shapes(case):
            if (sample := inputs.draw(case, shape)) is None:
                continue
            error = inputs.refusal(sample)
            count += error is None
            if error and not fitted and cause_of(inputs.operator, error) is Cause.INCIDENTAL:
                # Much correct code is not meant for an empty tensor, or for one of a lower rank.
                ordinary = len(shape) == len(case.shape or ()) and all(shape)
                found = accidents if ordinary else degenerate
                found[shape] = f"input: {sample}\n{describe(error)}"
    if accidents:
        shapes, example = ", ".join(map(str, accidents)), next(iter(accidents.values()))
        yield not_run(f"it raises for the shapes {shapes}\n{example}\n{ACCIDENT}")
    elif count or degenerate:
        left_out = f"; it raises for {', '.join(map(str, degenerate))}" * bool(degenerate)
        yield passed(f"{counted(count, 'call')} with other shapes{left_out}")


def check_sizes(inputs: Inputs) -> Iterator[Finding]:
    if traits(inputs.operator).python:
        yield from _other_shapes(inputs)
        return
    count = 0
    for problem in (p for case in inputs.assorted_cases() for p in _comparisons(inputs, case)):
        count += 1
        if problem:
            summary, sample, found = problem
            yield failed(inputs.operator.position, summary, f"input: {sample}", found)
            return
    if count:
        yield passed(counted(count, "comparison"))
