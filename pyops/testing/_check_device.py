"""On another device, results and derivatives are the CPU's, which the other checks vouch for."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from pyops._core import _device, _trees
from pyops._runtime import _errors, _extension
from pyops._tensor import Tensor
from pyops.testing import _sampling
from pyops.testing._arrays import Array, Layout, rounded
from pyops.testing._check_layouts import LAYOUTS
from pyops.testing._comparing import (
    difference,
    jiggled,
    near_overflow,
    rounding_allowances,
    rounding_noise,
)
from pyops.testing._declarations import Check, DType, dtypes
from pyops.testing._findings import Finding, counted, describe, failed, not_run, passed
from pyops.testing._inputs import Inputs
from pyops.testing._kinds import traits
from pyops.testing._named_sizes import Sizes
from pyops.testing._samples import Sample
from pyops.testing._transformed import (
    Program,
    modest_cases,
    program_of,
    pulled,
    variables_of,
    weights_like,
)

_ORDERS = ("results", "gradients", "second derivatives")
_MOST_STEPS = 1100


class Target(NamedTuple):
    device: _device.device
    dtype: DType | None = None  # the only one to try; an operator that lacks it gets its first


def target_of(device: _device.device | str | None, dtype: object = None) -> Target | None:
    """None stands for the CPU's own checks. It does not open the device, so a fork can follow."""
    named = _device.device("cpu" if device is None else device)
    name = str(dtype).removeprefix("pyops.")
    if named == _device.META:
        raise ValueError("the checks of the CPU include the meta device")
    if dtype is not None and (named == _device.CPU or name not in dtypes.BY_NAME):
        raise ValueError(f"the dtype must be one of pyops's, and needs a device, not {dtype!r}")
    return None if named == _device.CPU else Target(named, dtypes.BY_NAME.get(name))


class _Trial(NamedTuple):
    sample: Sample
    orders: int  # how many of _ORDERS
    layout: Layout = np.ndarray.copy


def _moved(value: Any, device: _device.device) -> Any:
    """With its strides, and with what lies between its elements."""
    if not isinstance(value, Tensor):
        return value
    code, length = value.dtype._code, value._storage_bytes // value.itemsize
    whole = _extension.view("to", value, (length,), (1,), 0, code).to(device)
    return _extension.view("to", whole, value._sizes, value._strides, value._offset, code)


def _has_few_steps(inputs: Inputs, sample: Sample) -> bool:
    """Each step of a loop may take launches of its own."""
    operator = inputs.operator
    nodes = (node for code in operator.formula_codes for node in code.nodes)
    if not traits(operator).indexed or not any(isinstance(node, ast.For) for node in nodes):
        return True
    return max(Sizes.of_sample(operator, sample).named.values(), default=0) <= _MOST_STEPS


def _trials(inputs: Inputs, only: DType | None) -> Iterator[_Trial]:
    first = only if only in inputs.dtypes else inputs.dtypes[0]
    cases = inputs.cases(first) if only else list(inputs.assorted_cases())
    for case in modest_cases(cases):
        if sample := _sampling.usual(inputs, case):
            yield _Trial(sample, 3 if case.dtype in (first, *inputs.widest_dtypes) else 2)
    for case in inputs.cases(first)[:1]:
        shapes = _sampling.edge_shapes(case)
        large = filter(partial(_has_few_steps, inputs), _sampling.split(inputs, case))
        others = [*(inputs.sample(case, shape) for shape in shapes), *large]
        # An indexed operator's gradient has loops of its own, which these sizes try as well.
        yield from (_Trial(sample, 2 if case.axes else 1) for sample in others if sample)
        sample = _sampling.vectorised(inputs, case) or inputs.sample(case)
        if sample and Check.LAYOUTS not in inputs.operator.hints.skipped:
            yield from (_Trial(sample, 1, LAYOUTS[name]) for name in ("strided", "reversed"))


def _jiggled_weights(rng: np.random.Generator, results: Sequence[Tensor]) -> list[Tensor]:
    return [jiggled(Array.from_tensor(each), rng).to_tensor() for each in weights_like(results)]


def _program(
    inputs: Inputs,
    options: dict[str, Any],
    variables: Sequence[str],
    order: int,
    weigh: Callable[[Sequence[Tensor]], list[Tensor]] = weights_like,
) -> Program:
    program = program_of(inputs, options)
    for _ in range(order):
        program = pulled(program, variables, weigh)
    return program


def _on_cpu(
    inputs: Inputs,
    trial: _Trial,
    variables: Sequence[str],
    order: int,
    rng: np.random.Generator,
    sample: Sample,
) -> list[Array]:
    """A gradient's rounding also depends on the weights, so a nearby sample gets nearby ones."""
    weigh = weights_like if sample is trial.sample else partial(_jiggled_weights, rng)
    tensors = sample.to_tensors(trial.layout)
    results = _program(inputs, sample.options, variables, order, weigh)(tensors)
    return [Array.from_tensor(result.detach()) for result in results]


def _on_device(
    inputs: Inputs, trial: _Trial, variables: Sequence[str], order: int, device: _device.device
) -> list[Tensor]:
    move = partial(_moved, device=device)
    options = _trees.mapped(move, trial.sample.options)
    options |= {p.name: device for p in inputs.operator.parameters if p.kinds == ("Device",)}
    tensors = _trees.mapped(move, trial.sample.to_tensors(trial.layout))
    return _program(inputs, options, variables, order)(tensors)


def _as_overflowed(got: list[Array], want: list[Array]) -> list[Array]:
    """Once a recurrence has overflowed, the order of its sums decides between inf, NaN and a
    number that is all but infinite."""

    def is_huge(result: Array) -> bool:
        largest = np.abs(result.wide[np.isfinite(result.values)]).max(initial=0)
        return not np.isfinite(rounded(np.asarray(largest**2), result.dtype.compute.real))

    def alike(ours: Array, theirs: Array) -> Array:
        if not theirs.dtype.inexact or ours.shape != theirs.shape:
            return ours
        is_lost = ~(np.isfinite(ours.values) & np.isfinite(theirs.values))
        for each in (ours, theirs):
            is_lost &= near_overflow(np.abs(each.wide), each.dtype)
        return ours.holding(np.where(is_lost, theirs.values, ours.values))

    has_overflowed = any(is_huge(each) for each in want if each.dtype.inexact)
    return list(map(alike, got, want)) if has_overflowed and len(got) == len(want) else got


def _problem(
    inputs: Inputs, trial: _Trial, variables: Sequence[str], order: int, device: _device.device
) -> str | bool:
    """If there is none, whether anything was compared."""
    observe = partial(_on_cpu, inputs, trial, variables, order, np.random.default_rng(0))
    try:
        want = observe(trial.sample)
    except Exception:  # the other checks decide whether it may
        return False
    results = _on_device(inputs, trial, variables, order, device)
    if strays := [each for each in results if each._device_code != device._code]:
        return f"one is {strays[0]._summary}"
    got = [Array.from_tensor(result.detach().cpu()) for result in results]
    got = _as_overflowed(got, want) if traits(inputs.operator).indexed else got
    if found := difference(got, want):
        # Another device adds in another order, and so has errors of its own, as large as the CPU's.
        allowances = rounding_allowances(observe, trial.sample, want)
        if found := difference(got, want, allowances):
            noises = rounding_noise(observe, trial.sample, want)
            found = difference(
                got, want, [a + 2 * n for a, n in zip(allowances, noises, strict=True)]
            )
    return f"{found} as on the CPU" if found else bool(want)


def check_device(inputs: Inputs, target: Target) -> Iterator[Finding]:
    operator, device, counts = inputs.operator, target.device, [0] * len(_ORDERS)
    takes_device = any(p.kinds == ("Device",) for p in operator.parameters)
    for trial in _trials(inputs, target.dtype):
        if not (trial.sample.tensors or takes_device):
            continue
        inputs.subject.witness(trial.sample)
        variables = variables_of(inputs, trial.sample) if trial.orders > 1 else ()
        for order in range(trial.orders if variables else 1):
            subject = f"on {device}, its {_ORDERS[order]}"
            try:
                problem = _problem(inputs, trial, variables, order, device)
            except Exception as error:
                if isinstance(error, _errors.MissingKernelError):
                    advice = "; `dispatch` can give it one" * traits(operator).native
                    yield not_run(f"{subject} need a kernel that is missing{advice}")
                    return
                problem = f"it raises {describe(error)}"
            if isinstance(problem, str):
                yield failed(
                    operator.position, f"{subject} differ", f"input: {trial.sample}", problem
                )
                return
            counts[order] += problem
    if any(counts):
        parts = (
            f"{name} in {counted(n, 'call')}" for name, n in zip(_ORDERS, counts, strict=True) if n
        )
        yield passed(f"on {device} as on the CPU: {', '.join(parts)}")
