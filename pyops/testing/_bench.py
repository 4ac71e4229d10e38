"""Times an operator and its gradient beside a plain copy of as many bytes."""

from __future__ import annotations

import time
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

import pyops
from pyops._tensor import Tensor
from pyops.testing._arrays import Shape
from pyops.testing._declarations import BuildError, DType, dtypes
from pyops.testing._domains import Fill
from pyops.testing._findings import HintError
from pyops.testing._gradients import as_function
from pyops.testing._inputs import Inputs
from pyops.testing._samples import Sample, assemble
from pyops.testing._subjects import Subject, leaves

# Within the first-level cache, the last-level one, and main memory, roughly.
_SHAPES = ((64, 64), (1024, 1024), (4096, 4096))
_SECONDS = 0.25
_BATCH_SECONDS = 0.002
_ROW = "{:<22} {:>11} {:>9} {:>11} {:>9} {:>11}"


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
    backward = _backward_seconds(inputs, sample, tensors)
    shape = max((t.shape for t in tensors.values() or results), key=lambda s: s.numel(), default=())
    label = " x ".join(map(str, shape)) or "()"
    return _ROW.format(label, _duration(forward), *speeds, _duration(backward) if backward else "-")


def _samples(inputs: Inputs, shapes: Sequence[Shape] | None, dtype: DType) -> Iterator[Sample]:
    cases = inputs.cases(dtype)
    # Along the last dimension, if there is a choice, as most programs run.
    usual = min(cases, key=lambda case: case.options.get("dim", -1) not in (-1, (-1,)))
    resized: Iterable[Sample | None] = ()
    if usual.shape and usual.forms:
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
            options = (f"{name}={value!r}" for name, value in sample.options.items())
            yield f"\n{subject}({', '.join([*sample.tensors, *options])}) in {dtype}"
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
