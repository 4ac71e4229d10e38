"""An element's or a row's result does not depend on how many there are, nor on stale memory."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

import pyops
from pyops.testing._arrays import Array, Shape, runtime_dtype
from pyops.testing._cases import Case
from pyops.testing._comparing import difference, rounding_allowances
from pyops.testing._declarations import model
from pyops.testing._findings import Finding, describe, failed, passed
from pyops.testing._inputs import Inputs
from pyops.testing._samples import Sample
from pyops.testing._shapes import has_batch_axis
from pyops.testing._subjects import Subject, as_arrays

# Around the widths of vectors, and of the buffers that stage casts.
_ELEMENT_COUNTS = (0, 1, 3, 8, 15, 17, 33, 65, 513, 1031)
_ROW_COUNTS = (0, 1, 3, 17, 35)
_LAST_SIZES = (1, 2, 3, 7, 9, 17, 33, 70)

Problem = tuple[str, Sample, str]


def _after_filling_memory(
    subject: Subject, sample: Sample, like: list[Array], fill: int
) -> list[Array]:
    """The allocator hands the call the blocks that were freed just before it."""
    arguments = subject.arguments(sample)
    blocks = [pyops.full(r.shape, fill, dtype=runtime_dtype(r.dtype)) for r in like * 8]
    del blocks
    return as_arrays(subject.call(arguments))


def _unwritten(inputs: Inputs, case: Case) -> Iterator[Problem | None]:
    shapes = [(*case.shape[:-1], size) for size in _LAST_SIZES] if case.shape else []
    for sample in filter(None, (inputs.sample(case, shape) for shape in (*shapes, None))):
        like = inputs.subject.run(sample)
        first, second = (_after_filling_memory(inputs.subject, sample, like, n) for n in (0, 7))
        found = difference(second, first)
        summary = "the result depends on what its memory held before, so it is not all written"
        yield (summary, sample, f"{found} as in the call before") if found else None


def _batches(inputs: Inputs, case: Case, shape: Shape, counts: Shape) -> Iterator[Problem | None]:
    subject, total = inputs.subject, counts[-1] + 2
    whole = inputs.sample(case, (total, *shape[1:]))
    if whole is None:
        return
    batched = [
        k for k, form in case.forms.items() if form((0, *shape[1:])) != form((1, *shape[1:]))
    ]
    results, allowances = subject.run(whole), None
    for part in (slice(total - count, total) for count in counts) if batched else ():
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
        if found and not isinstance(inputs.operator.body, model.Pointwise):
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
    if isinstance(operator.body, model.Native):
        yield from _unwritten(inputs, case)
    if case.shape is None:
        return
    if isinstance(operator.body, model.Pointwise):
        yield from _batches(
            inputs, case, (1,) if inputs.sample(case, (2,)) else case.shape, _ELEMENT_COUNTS
        )
        yield from _broadcasts(inputs, case)
    elif has_batch_axis(operator, case.options, case.shape):
        yield from _batches(inputs, case, case.shape, _ROW_COUNTS)


def check_sizes(inputs: Inputs) -> Iterator[Finding]:
    count = 0
    for problem in (p for case in inputs.assorted_cases() for p in _comparisons(inputs, case)):
        count += 1
        if problem:
            summary, sample, found = problem
            yield failed(inputs.operator.position, summary, f"input: {sample}", found)
            return
    if count:
        yield passed(f"{count} comparisons")
