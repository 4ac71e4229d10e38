"""Results and gradients do not depend on the number of threads."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

import pyops
from pyops.testing import _sampling
from pyops.testing._arrays import Array
from pyops.testing._comparing import difference, difference_beyond_rounding
from pyops.testing._findings import Finding, failed, not_run, passed
from pyops.testing._gradients import results_and_gradients
from pyops.testing._inputs import Inputs
from pyops.testing._kinds import traits
from pyops.testing._samples import Sample

_THREADS = (2, 3)
_RACES = 20  # runs of an author's C, since a race shows only when the threads happen to overlap
_SHARED_FROM = 65_536  # the elements from which even the cheapest kernel is split


@contextmanager
def thread_count(threads: int) -> Iterator[None]:
    before = pyops.get_num_threads()
    pyops.set_num_threads(threads)
    try:
        yield
    finally:
        pyops.set_num_threads(before)


def _observe(inputs: Inputs, threads: int, sample: Sample) -> list[Array]:
    with thread_count(threads):
        if sample.dtype is inputs.dtypes[0]:
            return results_and_gradients(inputs, sample)
        return inputs.subject.run(sample)


def _samples(inputs: Inputs) -> Iterator[Sample]:
    # Splitting is the runtime's, and alike for every dtype and case, except along rows, and
    # where an indexed operator broadcasts a tensor.
    along_rows = traits(inputs.operator).rows
    for dtype in inputs.widest_dtypes if traits(inputs.operator).formula else inputs.dtypes[:1]:
        cases = inputs.cases(dtype)
        for number, case in enumerate(cases):
            differs = along_rows or (case.axes and case.options == cases[0].options)
            if case.shape is None:
                yield from filter(None, [inputs.sample(case)])
            elif case.forms and (number == 0 or (differs and dtype is inputs.dtypes[0])):
                yield from _sampling.split(inputs, case)


def check_threads(inputs: Inputs) -> Iterator[Finding]:
    operator, largest = inputs.operator, 0
    if operator.returns_view:
        return
    for sample in _samples(inputs):
        alone = partial(_observe, inputs, 1)
        want = alone(sample)
        largest = max([largest, sample.size, *(result.values.size for result in want)])
        for threads in _THREADS * (_RACES if traits(operator).native else 1):
            got = _observe(inputs, threads, sample)
            if traits(operator).formula:
                found = difference(got, want)
            else:  # BLAS, or the author's own C, may split a sum by the number of threads
                found = difference_beyond_rounding(got, want, alone, sample)
            if found:
                summary = f"{threads} threads give another result than one"
                yield failed(operator.position, summary, f"input: {sample}", found)
                return
    if largest >= _SHARED_FROM:
        yield passed(f"1, 2 and 3 threads on up to {largest} elements")
    elif not traits(operator).composite:  # whose callees are checked on their own
        yield not_run(f"threads need a sample of {_SHARED_FROM} elements; add one to `samples`")
