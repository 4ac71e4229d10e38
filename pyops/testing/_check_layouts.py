"""Results and gradients do not depend on how the inputs lie in memory."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

import numpy as np

from pyops.testing import _sampling
from pyops.testing._arrays import Array, Layout, Values
from pyops.testing._comparing import difference, difference_beyond_rounding
from pyops.testing._findings import Finding, describe, failed, passed
from pyops.testing._gradients import results_and_gradients
from pyops.testing._inputs import Inputs
from pyops.testing._kinds import traits
from pyops.testing._refusals import Cause, cause_of
from pyops.testing._samples import Sample
from pyops.testing._shrinking import shrink


def _within(values: Values, start: int, step: int) -> Values:
    """Among other values, which a kernel that ignores strides will read instead."""
    if not values.ndim:
        return np.array([values, values])[1, ...]
    padded = np.ones([start + size * step for size in values.shape], values.dtype)
    window = padded[(slice(start, None, step),) * values.ndim]
    window[...] = values
    return window


def _reversed(values: Values) -> Values:
    if not values.size or not values.ndim:
        return values.copy()
    # The room after it keeps a kernel that walks forwards within the allocation.
    memory = np.ones(2 * values.size, values.dtype)
    window = np.flip(memory[: values.size].reshape(values.shape))
    window[...] = values
    return window


def _expanded(values: Values) -> Values:
    """With a zero stride in the first dimension, if the values are equal along it."""
    if not values.ndim or not np.array_equal(values, np.broadcast_to(values[:1], values.shape)):
        return values.copy()
    return np.broadcast_to(values.copy()[:1], values.shape)


LAYOUTS: dict[str, Layout] = {
    "column-major": lambda values: values.copy(order="F"),
    "strided": partial(_within, start=0, step=2),
    "offset": partial(_within, start=1, step=1),
    "reversed": _reversed,
    "expanded": _expanded,
}


def _problem(inputs: Inputs, layout: Layout, sample: Sample) -> str | None:
    subject, kind = inputs.subject, traits(inputs.operator)

    def observe(given: Sample, layout: Layout = np.ndarray.copy) -> list[Array]:
        if given.dtype is inputs.dtypes[0]:
            return results_and_gradients(inputs, given, layout)
        return subject.run(given, layout)

    want = observe(sample)
    try:
        got = observe(sample, layout)
    except Exception as error:
        # A view may need strides that suit it, as `view` does.
        refuses = kind.view and isinstance(error, RuntimeError)
        refuses &= cause_of(inputs.operator, error) is not Cause.BROKEN
        return None if refuses else f"it raises {describe(error)}"
    results = sum(not array.label for array in want)
    exact = kind.elementwise or kind.view
    if exact and (found := difference(got[:results], want[:results])):
        return f"{found} as for contiguous tensors"
    found = difference_beyond_rounding(got, want, observe, sample)
    return found and f"{found} as for contiguous tensors"


def _with_equal_rows(array: Array) -> Values:
    return np.broadcast_to(array.values[:1], array.shape) if array.shape else array.values


def check_layouts(inputs: Inputs) -> Iterator[Finding]:
    count = 0
    for case in inputs.assorted_cases():
        drawn = _sampling.vectorised(inputs, case) or inputs.sample(case)
        for name, layout in LAYOUTS.items() if drawn and drawn.tensors else ():
            assert drawn is not None
            sample = drawn.mapped(_with_equal_rows) if name == "expanded" else drawn
            if name == "expanded" and (inputs.operator.mutated or inputs.subject.refusal(sample)):
                continue
            count += 1
            find = partial(_problem, inputs, layout)
            if problem := find(sample):
                sample, problem = shrink(inputs, sample, problem, find)
                summary = f"{name} tensors give another result"
                yield failed(
                    inputs.operator.position, summary, f"smallest input: {sample}", problem
                )
                return
    if count:
        yield passed(f"{count} calls on {', '.join(LAYOUTS)} tensors")
