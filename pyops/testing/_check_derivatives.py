"""First and second derivatives agree with finite differences."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from pyops.testing._cases import Case
from pyops.testing._declarations import DType, Position, model
from pyops.testing._differences import Comparison, Mismatch, Verdict
from pyops.testing._domains import Fill
from pyops.testing._findings import Finding, describe, failed, not_run, passed
from pyops.testing._gradients import Function, as_function, grad_key
from pyops.testing._inputs import Inputs
from pyops.testing._reading import called_names, reached
from pyops.testing._samples import Sample
from pyops.testing._shrinking import shrink

_ELEMENTS = 131
_ONE_BY_ONE = 24  # the most elements for which a report names the one at fault


@dataclass(frozen=True)
class Refutation:
    function: Function
    comparison: Comparison
    mismatch: Mismatch


def compare(
    inputs: Inputs,
    order: int,
    sample: Sample,
    at_branch_points: bool = False,
    precise: bool = False,
) -> tuple[Verdict, Refutation | None]:
    """`precise` moves one element at a time in a small sample, which is slow."""
    function = as_function(inputs, sample)
    if function is None:
        return Verdict(0, 0, None), None
    function = function.derivative() if order == 2 else function
    comparison = Comparison(function, at_branch_points)
    one_by_one = precise and sample.size <= _ONE_BY_ONE
    directions = list(comparison.directions(np.random.default_rng(0), one_by_one))
    verdict = comparison.judge(directions, comparison.modes(every_mode=order == 1))
    return verdict, Refutation(function, comparison, verdict.mismatch) if verdict.mismatch else None


def _own_callees(inputs: Inputs) -> list[model.Operator]:
    """The operator, and those of its pack that its gradient is derived through."""
    pack, operator = inputs.subject.pack, inputs.operator
    if operator.derivative:
        return [operator]
    found = reached(pack, operator, lambda op: not op.derivative and op in pack.operators)
    return [each for each in found if each in pack.operators]


def surrogate_reason(inputs: Inputs) -> str | None:
    """Why the gradient is declared not to be the true one, if it is."""
    for each in _own_callees(inputs):
        if each.derivative and each.derivative.surrogate:
            return f"the gradient of `{each.name}` is a surrogate ({each.derivative.position})"
    return None


def stopping_reason(inputs: Inputs) -> str | None:
    """Why a derived gradient may differ on purpose. It need not: `logsumexp` detaches its shift."""
    for each in _own_callees(inputs):
        if each.derivative is None and "detach" in called_names(each):
            return f"`{each.name}` calls `detach`"
        left_out = each.derivative and len(each.derivative.formulas) < len(each.differentiable)
        if left_out and each is not inputs.operator:
            return f"`{each.name}` has an input that is `non_differentiable`"
    return None


def _position(
    inputs: Inputs, refutation: Refutation, order: int, dtype: DType
) -> tuple[Position, list[str]]:
    """The line to blame, and others that may be at fault."""
    operator = inputs.operator
    if operator.derivative is None:
        given = (op for op in _own_callees(inputs) if op.derivative and inputs.subject.pack.builtin)
        return operator.position, [
            f"the gradient is derived through that of `{op.name}`, at {op.derivative.position}"
            for op in given
            if op.derivative
        ]
    formulas = operator.derivative.formulas
    variable = refutation.mismatch.direction.variable if order == 1 else _wrong_formula(refutation)
    formula = formulas.get(variable or "") or next(iter(formulas.values()))
    fitting = (code.text.position for dtypes, code in formula.choices if dtype in dtypes)
    return next(fitting, formula.position), []


def _wrong_formula(refutation: Refutation) -> str | None:
    """The outputs of a second-order function are the gradients of its first variables."""
    whole = refutation.function
    for output, variable in zip(
        range(len(refutation.comparison.grads)), whole.variables, strict=False
    ):
        comparison = Comparison(whole.only(output))
        if comparison.judge([refutation.mismatch.direction], comparison.modes(False)).mismatch:
            return variable
    return None


def _explain(
    inputs: Inputs, order: int, sample: Sample, refutation: Refutation
) -> tuple[Position, str, list[str]]:
    mismatch, grads = refutation.mismatch, refutation.comparison.grads
    variable, moved, index = mismatch.direction
    name = f"{variable}{list(index)}" if index else variable
    if mismatch.element:
        name += str(list(mismatch.element))
    if np.iscomplexobj(refutation.function.point[variable].values):
        name = f"the {'imaginary' if np.any(moved.imag) else 'real'} part of {name}"
    if index is None and not refutation.function.elementwise:
        name = f"a random step in {name}"
    if order == 1:
        given = ", ".join(f"{grad_key(k, len(grads))}={grad}" for k, grad in enumerate(grads))
        subject = f"the gradient of `{variable}`"
    else:
        seeds = (
            f"{k}={a}" for k, a in refutation.function.point.items() if k not in sample.tensors
        )
        given = f"{', '.join(seeds)}, and the gradients weighted by {', '.join(map(str, grads))}"
        subject = f"the second derivative by `{variable}`"
    position, suspects = _position(inputs, refutation, order, sample.dtype)
    evidence = (
        f"for {name}, autograd gives {mismatch.claimed:.7g}{f' {mismatch.mode}'.rstrip()}, "
        f"and finite differences {mismatch.measured:.7g}"
    )
    return position, subject, [f"smallest input: {sample}", f"with {given}", evidence, *suspects]


def smallest_evidence(
    inputs: Inputs, order: int, sample: Sample, refutation: Refutation
) -> tuple[Position, str, list[str]]:
    """The line at fault, the name of the derivative, and the lines that show it."""
    at_branch_points = refutation.comparison.at_branch_points

    def find(candidate: Sample, precise: bool = False) -> Refutation | None:
        return compare(inputs, order, candidate, at_branch_points, precise)[1]

    sample, refutation = shrink(inputs, sample, refutation, find)
    return _explain(inputs, order, sample, find(sample, precise=True) or refutation)


def _failure(inputs: Inputs, order: int, sample: Sample, refutation: Refutation) -> Finding:
    if reason := stopping_reason(inputs):
        return not_run(f"{reason}, and finite differences show that this changes the gradient")
    position, subject, details = smallest_evidence(inputs, order, sample, refutation)
    return failed(position, f"{subject} disagrees with finite differences", *details)


def differentiable_cases(inputs: Inputs, every_precision: bool = False) -> Iterator[Case]:
    """Half types have the kernels of float32, and too few digits for finite differences."""
    for dtype in inputs.dtypes:
        widest = dtype in inputs.widest_dtypes
        if dtype.inexact and (widest or (every_precision and dtype.size >= 4)):
            yield from inputs.cases(dtype) if widest else inputs.cases(dtype)[:1]


def _samples(inputs: Inputs, case: Case) -> Iterator[Sample | None]:
    body = inputs.operator.body
    if not isinstance(body, model.Pointwise):
        yield inputs.sample(case)
        if case.shape and not isinstance(body, model.View | model.Composite):
            yield inputs.sample(case, (*case.shape[:-1], 37), Fill.SMALL)
        return
    yield inputs.sample(case, (_ELEMENTS,)) or inputs.sample(case)
    sample = inputs.sample(case, (3, 2))
    if sample and len(sample.tensors) > 1:
        key, last = list(sample.tensors.items())[-1]
        broadcast = sample.with_tensors(
            {key: last.holding(last.values[:1] if last.shape else last.values)}
        )
        yield None if inputs.subject.refusal(broadcast) else broadcast


def _check(order: int, inputs: Inputs) -> Iterator[Finding]:
    confirmed = undecided = 0
    for case in differentiable_cases(inputs, every_precision=order == 1):
        for sample in filter(None, _samples(inputs, case)):
            if (reason := surrogate_reason(inputs)) and as_function(inputs, sample):
                yield not_run(reason)
                return
            try:
                verdict, refutation = compare(inputs, order, sample)
            except Exception as error:
                entry = inputs.operator.derivative or inputs.operator
                yield failed(
                    entry.position, f"the gradient raises {describe(error)}", f"input: {sample}"
                )
                return
            if refutation:
                yield _failure(inputs, order, sample, refutation)
                return
            confirmed, undecided = confirmed + verdict.confirmed, undecided + verdict.undecided
    if confirmed:
        yield passed(
            f"{confirmed} slopes agree" + f"; {undecided} cannot be measured" * (undecided > 0)
        )
    elif undecided:
        yield not_run("no sample has a finite, smooth result; give the arguments a `domain`")


check_gradient = partial(_check, 1)
check_second_order = partial(_check, 2)
