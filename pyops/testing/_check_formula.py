"""The kernel agrees with a high-precision evaluation of its formula."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from pyops.testing._arrays import Array, Values, identical, rounded, smallest_normal, ulp
from pyops.testing._cases import Case
from pyops.testing._comparing import at_first, element_name, show_element
from pyops.testing._declarations import DType, Kind, model
from pyops.testing._domains import Fill
from pyops.testing._findings import Finding, failed, not_run, passed
from pyops.testing._inputs import Inputs
from pyops.testing._interpreter import UnsupportedFormula
from pyops.testing._oracle import Expected, Prediction, predict
from pyops.testing._reading import has_formula
from pyops.testing._samples import Sample
from pyops.testing._shrinking import shrink
from pyops.testing._subjects import Subject

# Few replicas are quick, and may miss how far rounding can reach. Many then confirm a failure.
_FEW, _MANY = 5, 200
_ELEMENTS = 131
_ROW_LENGTHS = (1, 2, 17, 70, 0)
_LONG_ROW = 1031
_NOTABLE_ULPS = 16


def _explained(got: Array, expected: Expected, along_rows: bool) -> Values:
    """Which elements the formula's own roundings can account for."""
    replicas, dtype, values = expected.replicas, expected.dtype, got.values
    agree = identical(replicas, values).any(axis=0)
    if not dtype.inexact:
        between = (replicas.min(axis=0) <= values) & (values <= replicas.max(axis=0))
        return np.asarray(agree | between)
    exact, finite = replicas[0], np.isfinite(replicas)
    agree |= identical(rounded(exact, dtype), values)
    spread = np.where(finite, np.abs(replicas - exact), 0).max(axis=0)
    # In another order, a product can lose more to underflow than any replica does.
    underflow = smallest_normal(dtype.compute) if along_rows else 0
    agree |= np.abs(values - exact) <= 2 * spread + ulp(exact, dtype) + underflow
    perturbed = finite[1:] if len(finite) > 1 else finite
    at_the_edge = perturbed.any(axis=0) & ~finite.all(axis=0)  # of overflow, or of the domain
    if along_rows or dtype.kind is Kind.COMPLEX:
        # The order of a fold, and the rules for complex infinities, decide between inf and NaN.
        arithmetic = len(replicas) > 1 or dtype.kind is Kind.COMPLEX
        agree |= arithmetic & ~np.isfinite(values) & ~perturbed.all(axis=0)
    return np.asarray(agree | at_the_edge)


def _compare(subject: Subject, results: list[Array], prediction: Prediction) -> str | None:
    along_rows = not isinstance(subject.operator.body, model.Pointwise)
    for output, (got, expected) in enumerate(zip(results, prediction.outputs, strict=True)):
        name, exact = element_name(output, len(results), ()), np.asarray(expected.replicas[0])
        if got.shape != exact.shape or got.dtype is not expected.dtype:
            return (
                f"{name} is {got.dtype} of shape {got.shape}, and the formula's "
                f"{expected.dtype} of shape {exact.shape}"
            )
        if not (explained := _explained(got, expected, along_rows)).all():
            index = at_first(~explained)
            return (
                f"{element_name(output, len(results), index)} is {show_element(got, index)}, "
                f"and the formula gives {show_element(got.holding(exact), index)}"
            )
    return None


def _problem(subject: Subject, sample: Sample) -> str | None:
    results = subject.run(sample)
    quick = _compare(subject, results, predict(subject, sample, _FEW))
    return quick and _compare(subject, results, predict(subject, sample, _MANY))


def _ulp_errors(got: Array, expected: Expected) -> Values:
    exact = expected.replicas[0]
    errors = np.abs(got.values - exact) / ulp(exact, got.dtype)
    errors = np.nan_to_num(errors, nan=np.inf, posinf=np.inf)
    return np.where(np.isfinite(rounded(np.abs(exact), got.dtype.real)), errors, 0)


@dataclass(frozen=True)
class _Error:
    ulps: float
    sample: Sample
    index: tuple[int, ...]

    def where(self, pointwise: bool) -> str:
        shapes = {array.shape for array in self.sample.tensors.values()}
        if pointwise and len(shapes) == 1:
            return f"at {self.sample.at(self.index)}"
        return f"on {self.sample.dtype} inputs of shape {max(shapes, key=len, default=())}"


def _with_one_special_value(sample: Sample, inputs: Inputs, value: float) -> Sample:
    """With more, the order of a fold would decide whether they meet."""
    for key, array in sample.tensors.items():
        if array.dtype.kind is Kind.FLOATING and array.values.size:
            values = array.values.copy()
            values.flat[inputs.rng.integers(values.size)] = value
            changed = sample.with_tensors({key: array.holding(values)})
            return changed if all(m.all() for _, m in inputs.within_domains(changed)) else sample
    return sample


def _samples(inputs: Inputs, case: Case, thorough: bool) -> Iterator[tuple[Sample | None, bool]]:
    """Each with whether its error counts, which that at the dtype's limits does not."""
    body = inputs.operator.body
    if isinstance(body, model.Pointwise):
        shape = (_ELEMENTS,) if inputs.sample(case, (2,)) else None
        yield inputs.draw(case, shape), True
        yield inputs.draw(case, shape, Fill.WIDE), case.dtype.inexact
        yield inputs.draw(case, shape, Fill.EXTREME), False
        return
    yield inputs.draw(case), True
    if not thorough or case.shape is None:
        return
    yield inputs.draw(case, fill=Fill.SIMPLE), True
    if not case.dtype.inexact:
        yield inputs.draw(case, fill=Fill.WIDE), False
    elif case.dtype.kind is Kind.FLOATING and (sample := inputs.draw(case)):
        for value in (np.nan, np.inf, -np.inf):
            yield _with_one_special_value(sample, inputs, value), False
    stepwise = isinstance(body, model.Scan) and body.sequential
    long_rows = () if stepwise or case.dtype is not inputs.dtypes[0] else (_LONG_ROW,)
    for length in (*_ROW_LENGTHS, *long_rows):
        rows = (min(size, 2) for size in case.shape[:-1])
        yield inputs.sample(case, (*rows, length), Fill.SMALL), True
    yield inputs.sample(case, ()), True


def _accepted(subject: Subject, sample: Sample) -> Sample | str | None:
    """The sample, without the elements that divide by zero; or why it should not have raised."""
    error = subject.refusal(sample)
    if not isinstance(error, ZeroDivisionError):
        return None if error else sample
    faults = predict(subject, sample, 1).divides_by_zero
    if not faults.any():
        return "it raises ZeroDivisionError, and the formula divides no integer by zero"
    if isinstance(subject.operator.body, model.Pointwise) and faults.ndim == 1 and not faults.all():
        kept = sample.mapped(lambda array: np.broadcast_to(array.values, faults.shape)[~faults])
        return _accepted(subject, kept)
    return None


def _report(inputs: Inputs, worst: dict[DType, _Error], count: int) -> Finding:
    figures = [f"{dtype} {error.ulps:.3g}" for dtype, error in worst.items()]
    lines = [f"{count} calls in {len(inputs.dtypes)} dtypes"]
    lines[0] += f"; the largest error in ULP is {', '.join(figures)}" if worst else ", all exact"
    largest = max(worst.values(), key=lambda error: error.ulps, default=None)
    if largest and largest.ulps > _NOTABLE_ULPS:
        where = largest.where(isinstance(inputs.operator.body, model.Pointwise))
        cause = "overflows" if largest.ulps == np.inf else "loses that much to rounding"
        lines.append(f"as written, the formula itself {cause} {where}")
    return passed("\n".join(lines), f"{largest.ulps:.3g} ULP" if largest else "exact")


def _check(inputs: Inputs) -> Finding:
    subject, count = inputs.subject, 0
    worst: dict[DType, _Error] = {}
    for turn, dtype in enumerate(inputs.dtypes):
        cases = inputs.cases(dtype)
        for number, case in enumerate(cases):
            thorough = dtype is inputs.dtypes[0] or number == turn % len(cases)
            for drawn, counts in _samples(inputs, case, thorough):
                sample = drawn and _accepted(subject, drawn)
                if isinstance(sample, str):
                    return failed(subject.operator.position, sample, f"input: {drawn}")
                if sample is None:
                    continue
                count += 1
                results, prediction = subject.run(sample), predict(subject, sample, _FEW)
                if _compare(subject, results, prediction) and (found := _problem(subject, sample)):
                    sample, found = shrink(inputs, sample, found, partial(_problem, subject))
                    problem = "the kernel disagrees with its formula"
                    if isinstance(subject.operator.body, model.Reduction):
                        problem += "; is `combine` associative, and `identity` its identity?"
                    return failed(
                        subject.operator.position, problem, f"smallest input: {sample}", found
                    )
                for got, expected in zip(results, prediction.outputs, strict=True):
                    if counts and got.dtype.inexact and got.values.size:
                        errors = _ulp_errors(got, expected)
                        error = _Error(
                            float(errors.max()), sample, at_first(errors == errors.max())
                        )
                        worst[got.dtype] = max(
                            worst.get(got.dtype, error), error, key=lambda e: e.ulps
                        )
    return _report(inputs, worst, count)


def check_formula(inputs: Inputs) -> Iterator[Finding]:
    if not has_formula(inputs.operator):
        return
    try:
        yield _check(inputs)
    except UnsupportedFormula as error:
        yield not_run(f"the high-precision evaluation does not know `{error}`")
