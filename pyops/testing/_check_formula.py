"""The kernel agrees with a high-precision evaluation of its formula."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

import numpy as np

from pyops.testing import _indexed_sampling, _sampling
from pyops.testing._arrays import Array, Shape, Values, identical, rounded, smallest_normal, ulp
from pyops.testing._cases import Case
from pyops.testing._comparing import (
    at_first,
    element_name,
    near_overflow,
    result_name,
    show_element,
)
from pyops.testing._declarations import DType, Kind
from pyops.testing._domains import Fill
from pyops.testing._findings import Finding, counted, describe, failed, not_run, passed, warning
from pyops.testing._inputs import Inputs
from pyops.testing._interpreter import TooLarge, UnsupportedFormula
from pyops.testing._kinds import traits
from pyops.testing._oracle import Expected, Prediction, predict
from pyops.testing._reading import reached
from pyops.testing._samples import Sample, assemble
from pyops.testing._shrinking import shrink
from pyops.testing._subjects import Subject

# Few replicas are quick, and may miss how far rounding can reach. More then confirm a failure.
_FEW, _SOME, _MANY = 5, 16, 200
_NOTABLE_ULPS = 16
_SHARES = 3
_FEW_ELEMENTS = 8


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
    if along_rows:
        # In a chaotic recurrence no digit is left, and a few replicas cannot show how far one goes.
        is_lost = 4 * spread > np.abs(exact)
        spread = np.where(is_lost, spread.max(initial=0, where=is_lost), spread)
    # In another order, a product can lose more to underflow than any replica does.
    underflow = smallest_normal(dtype.compute) if along_rows else 0
    agree |= np.abs(values - exact) <= 2 * spread + ulp(exact, dtype) + underflow
    perturbed = finite[1:] if len(finite) > 1 else finite
    at_the_edge = perturbed.any(axis=0) & ~finite.all(axis=0)  # of overflow, or of the domain
    if along_rows:
        # Where only the replicas' order of folding overflows, the other elements' spread serves.
        ulps = (spread / ulp(exact, dtype))[finite.all(axis=0) & (exact != 0)]
        usual = np.quantile(ulps, 0.9, method="lower") if ulps.size else 0
        near = np.abs(values - exact) <= max(_NOTABLE_ULPS, 2 * usual) * ulp(exact, dtype)
        agree |= near & ~perturbed.any(axis=0)
        agree |= near_overflow(expected.scale, expected.dtype) & ~np.isfinite(values)
    if along_rows or dtype.kind is Kind.COMPLEX:
        # The order of a fold, and the rules for complex infinities, decide between inf and NaN.
        arithmetic = len(replicas) > 1 or dtype.kind is Kind.COMPLEX
        agree |= arithmetic & ~np.isfinite(values) & ~perturbed.all(axis=0)
    return np.asarray(agree | at_the_edge)


def _compare(subject: Subject, results: list[Array], prediction: Prediction) -> str | None:
    along_rows = not traits(subject.operator).elementwise
    for output, (got, expected) in enumerate(zip(results, prediction.outputs, strict=True)):
        name, exact = result_name(output, len(results)), np.asarray(expected.replicas[0])
        if got.shape != exact.shape or got.dtype is not expected.dtype:
            return (
                f"{name} is {got.dtype} of shape {got.shape}, and the formula's "
                f"{expected.dtype} of shape {exact.shape}"
            )
        if not (explained := _explained(got, expected, along_rows)).all():
            index = at_first(~explained)
            return (
                f"{element_name(name, index)} is {show_element(got, index)}, "
                f"and the formula gives {show_element(got.holding(exact), index)}"
            )
    return None


def _is_line(subject: Subject, sample: Sample) -> bool:
    """Whether its tensors are vectors of one length, whose elements are computed apart."""
    shapes = {array.shape for array in sample.tensors.values()}
    return traits(subject.operator).elementwise and [*map(len, shapes)] == [1]


def _problem(subject: Subject, sample: Sample) -> str | None:
    results, quick = subject.run(sample), predict(subject, sample, _FEW)
    if not _compare(subject, results, quick):
        return None
    try:
        return _compare(subject, results, predict(subject, sample, _SOME)) and _compare(
            subject, results, predict(subject, sample, _MANY)
        )
    except TooLarge:
        if not _is_line(subject, sample) or subject.operator.draws:
            raise
    explained = map(partial(_explained, along_rows=False), results, quick.outputs)
    first = np.argmin(np.all([*explained], axis=0), keepdims=True)
    results = [result.holding(result.values[first]) for result in results]
    return _compare(subject, results, predict(subject, sample.at(first), _MANY))


def _ulp_errors(got: Array, expected: Expected, along_rows: bool) -> Values:
    exact = expected.replicas[0]
    errors = np.abs(got.values - exact) / ulp(expected.scale, got.dtype)
    # The dtype's largest number has no ULP.
    errors = np.where(np.isfinite(got.values) & ~np.isfinite(errors), 0, errors)
    errors = np.nan_to_num(errors, nan=np.inf, posinf=np.inf)
    errors = np.where(along_rows & near_overflow(expected.scale, expected.dtype), 0, errors)
    return np.where(np.isfinite(rounded(np.abs(exact), got.dtype.real)), errors, 0)


@dataclass(frozen=True)
class _Error:
    ulps: float
    sample: Sample
    name: str  # of the output
    index: tuple[int, ...]

    def where(self, pointwise: bool) -> str:
        shapes = {array.shape for array in self.sample.tensors.values()}
        if pointwise and len(shapes) == 1:
            return f"at {self.sample.at(self.index)}"
        return f"in {element_name(self.name, self.index)}, for {self.sample}"


def _other_shapes(inputs: Inputs, case: Case, number: int) -> list[Shape]:
    shapes = [*_sampling.long_shapes(inputs, case), *_sampling.other_shapes(case)]
    if not case.axes:
        return shapes
    # There are several for each named size, so the later cases of a dtype share them.
    share = (
        shapes[number % _SHARES :: _SHARES] if number and case.dtype is inputs.dtypes[0] else shapes
    )
    return [_indexed_sampling.quick_to_interpret(case, shape) for shape in share]


def _samples(
    inputs: Inputs, case: Case, number: int, thorough: bool
) -> Iterator[tuple[Sample | None, bool]]:
    """Each with whether its error counts, which that at the dtype's limits does not."""
    shape = _sampling.usual_shape(inputs, case)
    anywhere = partial(inputs.draw, case, shape, anywhere=True)  # a formula has a value there too
    yield inputs.draw(case, shape), True
    if traits(inputs.operator).elementwise:
        yield anywhere(Fill.WIDE), case.dtype.inexact
        yield anywhere(Fill.EXTREME), False
    elif thorough and case.shape is not None:
        yield anywhere(Fill.SIMPLE), True
        if not case.dtype.inexact:
            yield anywhere(Fill.WIDE), False
        yield from ((sample, False) for sample in _sampling.with_special_values(inputs, case))
        # Those that the kernel refuses are wanted too, as the formula may have a value there.
        for other in _other_shapes(inputs, case, number):
            yield inputs.draw(case, other, Fill.SMALL), True
        yield from ((sample, False) for sample in _indexed_sampling.out_of_range(inputs, case))


def wrong_error(subject: Subject, sample: Sample, error: Exception | None) -> str | None:
    """An indexed kernel must raise where its loops would, and nowhere else."""
    prediction = predict(subject, sample, 1)
    if any(isinstance(error, type(expected)) for expected in prediction.errors):
        return None
    operator, *callees = reached(subject.pack, subject.operator)
    if error and operator.checks and _refused_without_elements(subject, sample):
        return None
    if isinstance(error, ZeroDivisionError) and prediction.divides_by_zero:
        return None
    nodes = (node for callee in callees for code in callee.formula_codes for node in code.nodes)
    if isinstance(error, RuntimeError) and any(isinstance(node, ast.Assert) for node in nodes):
        return None  # the interpreter does not run a callee's assertions
    if isinstance(error, RuntimeError) and predict(subject, sample, _MANY).may_not_end:
        return None
    expected = next(iter(prediction.errors), None)
    if error is None and expected is None:
        return None
    ours, theirs = (describe(each) if each else "nothing" for each in (error, expected))
    return f"it raises {ours}\nand the formula's loops raise {theirs}"


def _refused_without_elements(subject: Subject, sample: Sample) -> bool:
    tensors = {key: array.to_tensor().to("meta") for key, array in sample.tensors.items()}
    try:
        subject.call(assemble(sample.options, tensors))
    except Exception:
        return True
    return False


def _accepted(subject: Subject, sample: Sample) -> Sample | str | None:
    """The sample, without the elements that divide by zero; or why it should not have raised."""
    error = subject.refusal(sample)
    if error and traits(subject.operator).indexed:
        return wrong_error(subject, sample, error)
    if not isinstance(error, ZeroDivisionError):
        return None if error else sample
    faults = predict(subject, sample, 1).divides_by_zero
    if not faults.any():
        return "it raises ZeroDivisionError, and the formula divides no integer by zero"
    if traits(subject.operator).elementwise and faults.ndim == 1 and not faults.all():
        kept = sample.mapped(lambda array: np.broadcast_to(array.values, faults.shape)[~faults])
        return _accepted(subject, kept)
    return None


def _predicted(subject: Subject, sample: Sample) -> tuple[Sample, Prediction]:
    """Of a pointwise formula with a long loop, it takes only a few elements."""
    try:
        return sample, predict(subject, sample, _FEW)
    except TooLarge:
        if not _is_line(subject, sample):
            raise
    few = sample.mapped(lambda array: array.values[:_FEW_ELEMENTS])
    return few, predict(subject, few, _FEW)


def _report(inputs: Inputs, worst: dict[DType, _Error], count: int, too_large: int) -> Finding:
    figures = [f"{dtype} {error.ulps:.3g}" for dtype, error in worst.items()]
    lines = [f"{counted(count, 'call')} in {counted(len(inputs.dtypes), 'dtype')}"]
    lines[0] += f"; the largest error in ULP is {', '.join(figures)}" if worst else ", all exact"
    if too_large:
        lines.append(f"{too_large} more had too many steps to interpret")
    largest = max(worst.values(), key=lambda error: error.ulps, default=None)
    if largest and largest.ulps > _NOTABLE_ULPS:
        where = largest.where(traits(inputs.operator).elementwise)
        if largest.ulps == np.inf:
            problem = f"as written, the formula gives inf or NaN for a finite value {where}"
            return warning(inputs.operator.position, problem, *lines)
        lines.append(f"as written, the formula itself loses that much to rounding {where}")
    return passed("\n".join(lines), f"{largest.ulps:.3g} ULP" if largest else "exact")


def _check(inputs: Inputs) -> Finding:
    subject, count, too_large = inputs.subject, 0, 0
    worst: dict[DType, _Error] = {}
    along_rows = not traits(subject.operator).elementwise
    for turn, dtype in enumerate(inputs.dtypes):
        cases = inputs.cases(dtype)
        for number, case in enumerate(cases):
            thorough = dtype is inputs.dtypes[0] or number == turn % len(cases)
            for drawn, counts in _samples(inputs, case, number, thorough):
                try:
                    sample = drawn and _accepted(subject, drawn)
                    if isinstance(sample, str):
                        return failed(subject.operator.position, sample, f"input: {drawn}")
                    if sample is None:
                        continue
                    sample, prediction = _predicted(subject, sample)
                    results = subject.run(sample)
                    differs = _compare(subject, results, prediction) and _problem(subject, sample)
                except TooLarge:
                    too_large += 1
                    continue
                if prediction.errors and (found := wrong_error(subject, sample, None)):
                    return failed(subject.operator.position, found, f"input: {sample}")
                count += 1
                if found := differs:
                    with suppress(TooLarge):
                        sample, found = shrink(inputs, sample, found, partial(_problem, subject))
                    problem = "the kernel disagrees with its formula"
                    if traits(subject.operator).folds:
                        problem += "; is `combine` associative, and `identity` its identity?"
                    return failed(
                        subject.operator.position, problem, f"smallest input: {sample}", found
                    )
                for output, got in enumerate(results if counts else ()):
                    if got.dtype.inexact and got.values.size:
                        errors = _ulp_errors(got, prediction.outputs[output], along_rows)
                        name, index = result_name(output, len(results)), errors == errors.max()
                        error = _Error(float(errors.max()), sample, name, at_first(index))
                        if got.dtype not in worst or error.ulps > worst[got.dtype].ulps:
                            worst[got.dtype] = error
    if too_large and not count:
        return not_run("every call has too many steps to interpret; give it small `samples`")
    return _report(inputs, worst, count, too_large)


def check_formula(inputs: Inputs) -> Iterator[Finding]:
    if not traits(inputs.operator).formula:
        return
    try:
        yield _check(inputs)
    except UnsupportedFormula as error:
        yield not_run(str(error))
