"""Times an operator and its gradient beside a plain copy of as many bytes."""

from __future__ import annotations

import time
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np

import pyops
from pyops._core._trees import leaves
from pyops._tensor import Tensor
from pyops.testing import _indexed_sampling
from pyops.testing._arrays import Shape, runtime_dtype
from pyops.testing._cases import Case
from pyops.testing._declarations import BuildError, DType, dtypes
from pyops.testing._domains import Fill
from pyops.testing._findings import HintError
from pyops.testing._gradients import as_function
from pyops.testing._inputs import Inputs
from pyops.testing._kinds import traits
from pyops.testing._named_sizes import Sizes, size_arguments
from pyops.testing._samples import Sample, assemble
from pyops.testing._subjects import Subject
from pyops.testing._work import Work, estimate

# Within the first-level cache, the last-level one, and main memory, roughly.
_SHAPES = ((64, 64), (1024, 1024), (4096, 4096))
# An indexed operator's sizes grow together, until it has that many elements or operations.
_ELEMENTS_AND_OPERATIONS = ((2**12, 1e5), (2**20, 3e7), (2**23, 1e9))
_PRODUCT_SIZE = 768
_SECONDS = 0.25
_BATCH_SECONDS = 0.002
_ROW = "{:<22} {:>11} {:>9} {:>11} {:>9} {:>11}"
_INDEXED_ROW = "{:<34} {:>11} {:>9} {:>9} {:>18} {:>11}"


def _seconds(work: Callable[[], object]) -> float:
    """The best of several batches, since interference only ever adds time."""

    def batch(calls: int) -> float:
        start = time.perf_counter()
        for _ in range(calls):
            work()
        return (time.perf_counter() - start) / calls

    work()  # fills the allocator's cache
    best, deadline = batch(1), time.perf_counter() + _SECONDS
    while time.perf_counter() + best < deadline:
        best = min(best, batch(max(1, int(_BATCH_SECONDS / best))))
    return best


def _duration(seconds: float) -> str:
    scale, unit = next(
        ((s, u) for s, u in ((1e-6, "us"), (1e-3, "ms")) if seconds < 999 * s), (1, "s")
    )
    return f"{seconds / scale:.3g} {unit}"


def _tensors(values: Any) -> list[Tensor]:
    return [leaf for leaf in leaves(values) if isinstance(leaf, Tensor)]


def _backward_seconds(inputs: Inputs, sample: Sample, tensors: dict[str, Tensor]) -> float | None:
    if (function := as_function(inputs, sample)) is None:
        return None
    variables = [tensors[key].requires_grad_() for key in function.variables]
    outputs = [output for output in function.compute(tensors) if output.requires_grad]
    if not outputs:
        return None
    grads = [pyops.ones_like(output) for output in outputs]
    return _seconds(lambda: pyops.autograd.grad(outputs, variables, grads, True, allow_unused=True))


@cache
def _operations_a_second(dtype: DType) -> float:
    """Those of a matrix product, which is the most arithmetic that any kernel gets done."""
    matrix = pyops.ones(_PRODUCT_SIZE, _PRODUCT_SIZE, dtype=runtime_dtype(dtype))
    return 2.0 * _PRODUCT_SIZE**3 / _seconds(lambda: matrix @ matrix)


def _share_of_peak(inputs: Inputs, sample: Sample, seconds: float, copy: float) -> list[str]:
    """The rate of arithmetic, and the least time that it or the memory allows, as a share."""
    work = estimate(inputs.subject, sample)
    if not work or not work.operations:
        return ["-", f"{copy / seconds:.0%} of memory"]
    dtype = sample.dtype.compute.real if sample.dtype.inexact else dtypes.FLOAT32
    least, limit = max(
        (copy, "memory"), (work.operations / _operations_a_second(dtype), "arithmetic")
    )
    return [f"{work.operations / seconds / 1e9:.3g}", f"{least / seconds:.0%} of {limit}"]


def _named_sizes(inputs: Inputs, sample: Sample) -> str:
    call = Sizes.of_sample(inputs.operator, sample)
    leading = np.broadcast_shapes(*(call.leading(k, a.shape) for k, a in sample.tensors.items()))
    arguments = {p.name: sample.options[p.name] for p, _ in size_arguments(inputs.operator)}
    named = " ".join(f"{name}={size}" for name, size in (call.named | arguments).items())
    return " x ".join([*map(str, leading), *filter(None, [named])]) or "()"


def _row(inputs: Inputs, sample: Sample) -> str:
    # The allocator's own memory is aligned, and has huge pages, as a program's tensors would.
    tensors = {key: array.to_tensor().clone() for key, array in sample.tensors.items()}
    arguments = assemble(sample.options, tensors)
    results = _tensors(inputs.subject.call(arguments))
    moved = sum(tensor.nbytes for tensor in (*tensors.values(), *results))
    forward = _seconds(inputs.subject.prepared(arguments))
    speeds = ["-"] * 3
    if moved and not inputs.operator.returns_view:
        source = pyops.ones(max(moved // 8, 1), dtype=pyops.float32)
        copy = _seconds(source.clone)
        speeds = [
            f"{moved / forward / 1e9:.3g}",
            f"{2 * source.nbytes / copy / 1e9:.3g}",
            f"{copy / forward:.0%}",
        ]
        if traits(inputs.operator).indexed:
            speeds[1:] = _share_of_peak(inputs, sample, forward, copy)
    backward = _backward_seconds(inputs, sample, tensors)
    figures = _duration(forward), *speeds, _duration(backward) if backward else "-"
    if traits(inputs.operator).indexed:
        return _INDEXED_ROW.format(_named_sizes(inputs, sample), *figures)
    shape = max((t.shape for t in tensors.values() or results), key=lambda s: s.numel(), default=())
    return _ROW.format(" x ".join(map(str, shape)) or "()", *figures)


def _grown(inputs: Inputs, case: Case, most: tuple[int, float]) -> Sample | None:
    def enough(elements: int, work: Work) -> bool:
        return elements >= most[0] or max(work.operations, work.accesses) >= most[1]

    return _indexed_sampling.grown(inputs, case, partial(_indexed_sampling.uniform, case), enough)


def _samples(inputs: Inputs, shapes: Sequence[Shape] | None, dtype: DType) -> Iterator[Sample]:
    cases = inputs.cases(dtype)
    # Along the last dimension, if there is a choice, as most programs run.
    usual = min(cases, key=lambda case: case.options.get("dim", -1) not in (-1, (-1,)))
    resized: Iterable[Sample | None] = ()
    if usual.axes and not shapes:
        resized = (_grown(inputs, usual, most) for most in _ELEMENTS_AND_OPERATIONS)
    elif usual.shape and usual.forms:
        resized = (inputs.large_sample(usual, shape, Fill.SMALL) for shape in shapes or _SHAPES)
    elif usual.shape and isinstance(usual.options.get("size"), tuple):  # a factory
        sized = (replace(usual, options={**usual.options, "size": s}) for s in shapes or _SHAPES)
        resized = map(inputs.sample, sized)
    count = 0
    for sample in filter(None, resized):  # one at a time, as they are large
        count += 1
        yield sample
    if shapes and count < len(shapes):
        raise BuildError(f"`{inputs.subject}` cannot be run at every shape that was asked for")
    if not count:
        given = [case for case in cases if case.shape is None] or [usual]
        yield from filter(None, map(inputs.sample, given))


def _section(
    subject: Subject, shapes: Sequence[Shape] | None, dtype: DType | None
) -> Iterator[str]:
    inputs = Inputs(subject)
    if not inputs.dtypes:
        raise BuildError(f"no call of `{subject}` was accepted; `pyops test {subject}` says why")
    dtype = dtype or (dtypes.FLOAT32 if dtypes.FLOAT32 in inputs.dtypes else inputs.dtypes[0])
    if dtype not in inputs.dtypes:
        raise BuildError(f"`{subject}` takes {', '.join(map(str, inputs.dtypes))}, not {dtype}")
    for number, sample in enumerate(_samples(inputs, shapes, dtype)):
        if not number:
            indexed = traits(subject.operator).indexed
            sizes = {p.name for p, _ in size_arguments(subject.operator)} if indexed else ()
            options = (k if k in sizes else f"{k}={v!r}" for k, v in sample.options.items())
            yield f"\n{subject}({', '.join([*sample.tensors, *options])}) in {dtype}"
            if indexed:
                yield _INDEXED_ROW.format("sizes", "time", "GB/s", "GFLOP/s", "of peak", "backward")
            else:
                yield _ROW.format("shape", "time", "GB/s", "copy GB/s", "of copy", "backward")
        yield _row(inputs, sample)


def table(
    subjects: Sequence[Subject], shapes: Sequence[Shape] | None, dtype: DType | None
) -> Iterator[str]:
    """The lines, each as soon as it is measured."""
    yield f"{pyops.get_num_threads()} threads, {pyops.get_cpu_level()}"
    with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
        for subject in subjects:
            try:
                yield from _section(subject, shapes, dtype)
            except HintError as error:
                raise BuildError(f"{error.position}: {error}") from None
            except MemoryError as error:
                raise BuildError(
                    f"`{subject}` does not fit in memory at this shape: {error}"
                ) from None
