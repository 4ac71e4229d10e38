"""First and second derivatives agree with finite differences."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from pyops._runtime._errors import MissingDerivativeError
from pyops.testing import _sampling
from pyops.testing._cases import Case
from pyops.testing._declarations import Check, DType, Position, model
from pyops.testing._differences import Comparison, Mismatch, Scrutiny, Verdict
from pyops.testing._domains import Fill
from pyops.testing._findings import (
    Finding,
    counted,
    describe,
    failed,
    not_run,
    passed,
    warning,
)
from pyops.testing._gradients import Function, as_function, grad_key
from pyops.testing._inputs import Inputs
from pyops.testing._kinds import traits
from pyops.testing._reading import called_names, names_called_in, reached
from pyops.testing._samples import Sample
from pyops.testing._shrinking import shrink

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
    scrutiny: Scrutiny = Scrutiny.USUAL,
    precise: bool = False,
) -> tuple[Verdict, Refutation | None]:
    """`precise` moves one element at a time in a small sample, which is slow."""
    function = as_function(inputs, sample)
    if function is None:
        return Verdict(0, 0, None), None
    original, function = function, function.derivative() if order == 2 else function
    comparison = Comparison(function, scrutiny)
    one_by_one = precise and sample.size <= _ONE_BY_ONE
    directions = list(comparison.directions(np.random.default_rng(0), one_by_one))
    verdict = comparison.judge(directions, comparison.modes(every_mode=order == 1))
    if order == 2 and (mismatch := verdict.mismatch) and not np.isfinite(mismatch.claimed):
        # A result of NaN, as of a row that is all masked, may have a gradient but no second one.
        results = original.values(original.point)
        if any(np.isnan(result.values[mismatch.element]).any() for result in results):
            return replace(verdict, mismatch=None), None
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
    for each in () if inputs.operator.hints.hermitian else _own_callees(inputs):
        if each.derivative and each.derivative.surrogate:
            return f"the gradient of `{each.name}` is a surrogate ({each.derivative.position})"
    return None


def _has_constant_input(operator: model.Operator) -> bool:
    entry = operator.derivative
    return entry is not None and len(entry.formulas) < len(operator.differentiable)


def _stopping_reason(inputs: Inputs) -> str | None:
    """Why a derived gradient may differ on purpose. It need not: `logsumexp` detaches its shift."""
    for each in _own_callees(inputs):
        if each.derivative is None and "detach" in called_names(each):
            return f"`{each.name}` calls `detach`"
        if _has_constant_input(each) and each is not inputs.operator:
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
    point = refutation.function.point
    if mismatch.element:  # the other elements have no part in it
        sample = sample.at(mismatch.element)
        point = {key: a.holding(a.values[mismatch.element]) for key, a in point.items()}
        grads = [grad.holding(grad.values[mismatch.element]) for grad in grads]
    if np.iscomplexobj(point[variable].values):
        name = f"the {'imaginary' if np.any(moved.imag) else 'real'} part of {name}"
    if index is None and not refutation.function.elementwise:
        name = f"a random step in {name}"
    if order == 1:
        given = ", ".join(f"{grad_key(k, len(grads))}={grad}" for k, grad in enumerate(grads))
        subject = f"the gradient of `{variable}`"
    else:
        seeds = (f"{k}={a}" for k, a in point.items() if k not in sample.tensors)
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
    scrutiny, finite = refutation.comparison.scrutiny, np.isfinite(refutation.mismatch.claimed)

    def find(candidate: Sample, precise: bool = False) -> Refutation | None:
        found = compare(inputs, order, candidate, scrutiny, precise)[1]
        return found if found and np.isfinite(found.mismatch.claimed) == finite else None

    sample, refutation = shrink(inputs, sample, refutation, find)
    return _explain(inputs, order, sample, find(sample, precise=True) or refutation)


def _second_order_advice(inputs: Inputs) -> Iterator[str]:
    pack, derivative = inputs.subject.pack, inputs.operator.derivative
    for name in names_called_in(derivative.codes if derivative else ()):
        if any(map(_has_constant_input, pack.named(name))):
            yield f"the gradient calls `{name}`, which passes no gradient to an input"
            yield f"if one order is enough, say why under `test: skip: {Check.SECOND_ORDER}`"
            return


def disagreement(
    inputs: Inputs, order: int, sample: Sample, refutation: Refutation, far: bool = False
) -> Finding:
    position, subject, details = smallest_evidence(inputs, order, sample, refutation)
    problem = f"{subject} disagrees with finite differences"
    if reason := _stopping_reason(inputs):
        check = Check.GRADIENT if order == 1 else Check.SECOND_ORDER
        advice = f"{reason}; if this is deliberate, say why under `test: skip: {check}`"
        return replace(warning(position, problem, *details, advice), decisive=True)
    if far and not inputs.operator.derivative:
        advice = "it is derived, so rearrange the formula, or give the gradient an entry"
        return warning(position, f"{subject} is lost to overflow or rounding", *details, advice)
    return failed(
        position, problem, *details, *(_second_order_advice(inputs) if order == 2 else ())
    )


def differentiable_cases(inputs: Inputs) -> Iterator[Case]:
    return (case for dtype in inputs.widest_dtypes if dtype.inexact for case in inputs.cases(dtype))


def _near_one(inputs: Inputs, case: Case, every_shape: bool) -> Iterator[Sample | None]:
    yield _sampling.usual(inputs, case)
    if traits(inputs.operator).elementwise:
        yield _sampling.broadcast(inputs, case)
        return
    if not traits(inputs.operator).python:
        yield _sampling.vectorised(inputs, case, Fill.SMALL)
    if every_shape:
        yield from _sampling.of_every_shape(inputs, case)


def _trials(inputs: Inputs, order: int) -> Iterator[tuple[Sample, Scrutiny, bool]]:
    """Each with whether it is far from one. Those come last, since they may only warn."""
    widest = list(differentiable_cases(inputs))
    # Half types have the kernels of float32, and too few digits for finite differences.
    single = [d for d in inputs.dtypes if d.inexact and d.size >= 4 and order == 1]
    single = [dtype for dtype in single if dtype not in inputs.widest_dtypes]
    for case in (*widest, *(inputs.cases(dtype)[0] for dtype in single)):
        for sample in filter(None, _near_one(inputs, case, order == 1 and case is widest[0])):
            yield sample, Scrutiny.USUAL, False
    if order == 1:
        for case in (*widest, *(case for dtype in single for case in inputs.cases(dtype))):
            precise = case.dtype.size >= 8 or (
                inputs.operator.derivative and case.dtype not in single
            )
            for sample in _sampling.far_from_one(inputs, case):
                yield sample, Scrutiny.USUAL if precise else Scrutiny.OVERFLOW, True


def no_gradient_reason(operator: model.Operator) -> str:
    """Why its entry gives no input a gradient; empty if it does."""
    entry = operator.derivative
    if not entry or entry.formulas.keys() - entry.missing:
        return ""
    if entry.missing:
        return "its derivative is `not_implemented`"
    return "every input is `non_differentiable`"


def _without_gradient(inputs: Inputs) -> bool:
    """Whether the entry gives no input a gradient, although a result is floating."""
    if not no_gradient_reason(inputs.operator):
        return False
    samples = filter(None, map(inputs.sample, differentiable_cases(inputs)))
    return any(r.dtype.inexact for sample in samples for r in inputs.subject.run(sample))


def _check(order: int, inputs: Inputs) -> Iterator[Finding]:
    if _without_gradient(inputs):
        if order == 1:
            yield not_run(no_gradient_reason(inputs.operator))
        return
    confirmed = undecided = 0
    for sample, scrutiny, far in _trials(inputs, order):
        if (reason := surrogate_reason(inputs)) and as_function(inputs, sample):
            yield not_run(reason)
            return
        try:
            verdict, refutation = compare(inputs, order, sample, scrutiny)
        except MissingDerivativeError:
            raise
        except Exception as error:
            entry = inputs.operator.derivative or inputs.operator
            yield failed(
                entry.position, f"the gradient raises {describe(error)}", f"input: {sample}"
            )
            return
        if refutation:
            yield disagreement(inputs, order, sample, refutation, far)
            return
        confirmed += verdict.confirmed if sample.size else 0
        undecided += verdict.undecided
    if confirmed:
        agree = f"{counted(confirmed, 'slope')} agree{'s' * (confirmed == 1)}"
        yield passed(agree + f"; {undecided} cannot be measured" * (undecided > 0))
    elif undecided:
        yield not_run("no sample has a finite, smooth result; give the arguments a `domain`")


check_gradient = partial(_check, 1)
check_second_order = partial(_check, 2)
