"""C writes all of its outputs, and neither writes nor reads past the end of a tensor."""

from __future__ import annotations

import ctypes
from collections.abc import Iterator
from functools import partial
from itertools import chain

import numpy as np

import pyops
from pyops._tensor import Tensor
from pyops.testing import _sampling
from pyops.testing._arrays import Array, Values, runtime_dtype
from pyops.testing._cases import Case
from pyops.testing._check_threads import thread_count
from pyops.testing._comparing import difference
from pyops.testing._findings import Finding, counted, failed, passed
from pyops.testing._inputs import Inputs
from pyops.testing._kinds import traits
from pyops.testing._samples import Sample
from pyops.testing._subjects import Subject, as_arrays

_GUARD_BYTES = 32
_CACHED_ABOVE = 512  # bytes. The runtime keeps such a block when it is freed, so it can be read


class _Overrun(Exception):
    pass


def _followed_by(fill: int, values: Values) -> Values:
    memory = np.full(values.size + _GUARD_BYTES, fill, values.dtype)
    memory[: values.size] = values.ravel()
    return memory[: values.size].reshape(values.shape)


def _run(
    subject: Subject, sample: Sample, like: list[Array], stale: int, beyond: int
) -> list[Array]:
    """With `stale` in the outputs' memory, and `beyond` after the inputs.

    The allocator hands the call the blocks that were freed just before it. It rounds their sizes
    up, so an output usually gets one that was a little longer, whose end is then a canary.
    """
    arguments = subject.arguments(sample, partial(_followed_by, beyond))
    blocks = [pyops.full(r.shape, stale, dtype=runtime_dtype(r.dtype)) for r in like * 8]
    sizes = [block.nbytes for block in blocks[: len(like)] if block.nbytes > _CACHED_ABOVE]
    guarded = [pyops.full((size + _GUARD_BYTES,), stale, dtype=pyops.uint8) for size in sizes]
    ends = {block._address: block._address + block.nbytes for block in guarded}
    del blocks
    del guarded
    results = subject.call(arguments)
    for result in (each for each in results if isinstance(each, Tensor)):
        end = result._address + result.nbytes
        has_canary = ends.get(result._address) == end + _GUARD_BYTES
        canary = (ctypes.c_uint8 * _GUARD_BYTES).from_address(end)  # a copy would alarm a sanitiser
        if has_canary and set(canary) != {stale}:
            raise _Overrun(f"the bytes after the result of shape {tuple(result.shape)} change")
    return as_arrays(results)


def _problem(subject: Subject, sample: Sample) -> tuple[str, str] | None:
    run = partial(_run, subject, sample, subject.run(sample))
    try:
        with thread_count(1):  # a race is for another check to name
            first, stale, beyond = run(0, 0), run(7, 0), run(0, 7)
    except _Overrun as error:
        return "it writes past the end of its output", str(error)
    for summary, results in (
        ("the result depends on what its memory held before, so it is not all written", stale),
        ("the result depends on the memory after an input, so it reads past the end", beyond),
    ):
        if found := difference(results, first):
            return summary, f"{found} as in the call before"
    return None


def _samples(inputs: Inputs, case: Case) -> Iterator[Sample | None]:
    """The large come first, since an overrun of a small output corrupts the heap."""
    if case.shape and case.forms and case.dtype is inputs.dtypes[0]:
        yield from _sampling.split(inputs, case)
    yield from chain(_sampling.of_every_shape(inputs, case), [inputs.sample(case)])


def check_memory(inputs: Inputs) -> Iterator[Finding]:
    if not traits(inputs.operator).native:
        return
    count = 0
    for case in inputs.assorted_cases():
        for sample in filter(None, _samples(inputs, case)):
            count += 1
            if found := _problem(inputs.subject, sample):
                yield failed(inputs.operator.position, found[0], f"input: {sample}", found[1])
                return
    yield passed(counted(count, "sample"))
