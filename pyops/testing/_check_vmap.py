"""`vmap` gives what a loop over the examples does, for results, gradients and tangents."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial

import numpy as np

import pyops
from pyops._runtime import _errors
from pyops._tensor import Tensor
from pyops.testing._arrays import Array
from pyops.testing._cases import Case
from pyops.testing._comparing import difference_beyond_rounding
from pyops.testing._declarations import Check
from pyops.testing._findings import Finding, counted, describe, failed, not_run, passed, warning
from pyops.testing._gradients import Tensors
from pyops.testing._inputs import Inputs
from pyops.testing._samples import Sample
from pyops.testing._subjects import as_arrays
from pyops.testing._transformed import (
    Program,
    modest_cases,
    program_of,
    pulled,
    pushed,
    variables_of,
)

_EXAMPLES = 3
Dims = Mapping[str, int]  # where each tensor that is mapped over has its examples
Mapper = Callable[[Program, Dims], Program]


def _vmapped(program: Program, dims: Dims) -> Program:
    def run(tensors: Tensors) -> list[Tensor]:
        in_dims = ({key: dims.get(key) for key in tensors},)
        return list(pyops.vmap(program, in_dims, randomness="same")(dict(tensors)))

    return run


def _looped(program: Program, dims: Dims) -> Program:
    def run(tensors: Tensors) -> list[Tensor]:
        rows = (
            program(
                {k: t.select(dims[k], i).clone() if k in dims else t for k, t in tensors.items()}
            )
            for i in range(_EXAMPLES)
        )
        return [pyops.stack(column) for column in zip(*rows, strict=True)]

    return run


def _forms(
    program: Program, dims: Dims, variables: Sequence[str]
) -> dict[str, Callable[[Mapper], Program]]:
    forms: dict[str, Callable[[Mapper], Program]] = {"vmap(f)": lambda each: each(program, dims)}
    if variables:
        forms["vmap(vjp(f))"] = lambda each: each(pulled(program, variables), dims)
        forms["vjp(vmap(f))"] = lambda each: pulled(each(program, dims), variables)
        forms["vmap(jvp(f))"] = lambda each: each(pushed(program, variables), dims)
    return forms


def _batch(examples: Sequence[Sample], dims: Dims) -> Sample:
    first = examples[0]
    return first.with_tensors(
        {
            key: first.tensors[key].holding(
                np.stack([e.tensors[key].values for e in examples], dim)
            )
            for key, dim in dims.items()
        }
    )


def _trials(
    inputs: Inputs, case: Case, shape: tuple[int, ...] | None, is_thorough: bool
) -> Iterator[tuple[str, Callable[[Mapper], Program], Sample]]:
    examples = list(filter(None, (inputs.sample(case, shape) for _ in range(_EXAMPLES))))
    if len(examples) < _EXAMPLES or not (keys := list(examples[0].tensors)):
        return
    program = program_of(inputs, examples[0].options)
    variables = variables_of(inputs, examples[0]) if case.dtype in inputs.widest_dtypes else ()
    last = 0 if Check.LAYOUTS in inputs.operator.hints.skipped else -1
    patterns = [dict.fromkeys(keys, 0), *([{key: last} for key in keys] if is_thorough else ())]
    for dims in patterns:
        for name, form in _forms(program, dims, variables).items():
            yield f"{name} over {dims}", form, _batch(examples, dims)
    if is_thorough and len(keys) > 1:
        outer, inner = {keys[0]: 0}, dict.fromkeys(keys[1:], 0)
        batch = _batch(examples, patterns[0])
        yield (
            f"vmap(vmap(f)) over {outer} and {inner}",
            lambda each: each(each(program, inner), outer),
            batch,
        )


def _observe(program: Program, sample: Sample) -> list[Array]:
    return as_arrays(program(sample.to_tensors()))


def _all_trials(inputs: Inputs) -> Iterator[tuple[str, Callable[[Mapper], Program], Sample]]:
    for dtype in inputs.dtypes:
        is_first = dtype is inputs.dtypes[0]
        cases = modest_cases(inputs.cases(dtype))
        for case in cases if is_first else cases[:1]:
            yield from _trials(inputs, case, None, is_first)
        for shape in ((), (0, 2)) if is_first else ():
            yield from _trials(inputs, cases[0], shape, False)


def check_vmap(inputs: Inputs) -> Iterator[Finding]:
    position, count, loops = inputs.operator.position, 0, set()
    for name, form, batch in _all_trials(inputs):
        observe = partial(_observe, form(_looped))
        try:
            want = observe(batch)
        except Exception:
            continue  # these examples do not suit the tensors that they share
        try:
            with warnings.catch_warnings(record=True) as caught:
                warnings.simplefilter("always")
                got = _observe(form(_vmapped), batch)
        except Exception as error:
            if isinstance(error, _errors.PerExampleError):
                yield not_run("it reads the elements of a tensor, which differ between examples")
            else:
                yield failed(position, f"{name} raises {describe(error)}", f"batch: {batch}")
            return
        if found := difference_beyond_rounding(got, want, observe, batch):
            yield failed(position, f"{name} differs from a loop", f"batch: {batch}", found)
            return
        loops |= {str(w.message) for w in caught if w.category is _errors.VmapLoopWarning}
        count += bool(want)
    if loops and inputs.subject.pack.builtin is None:
        yield warning(position, "; ".join(sorted(loops)))
    elif count:
        yield passed("; ".join([f"{counted(count, 'call')} as by a loop", *sorted(loops)]))
