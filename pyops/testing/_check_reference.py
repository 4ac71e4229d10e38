"""The operator agrees with the `reference` of its entry."""

from __future__ import annotations

import ast
import itertools
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from pyops._core._trees import leaves
from pyops._tensor import Tensor
from pyops.testing import _sampling
from pyops.testing._arrays import Array, Values, epsilon
from pyops.testing._cases import Case
from pyops.testing._comparing import difference, rounding_allowances
from pyops.testing._declarations import Kind, dtypes, model
from pyops.testing._domains import Fill
from pyops.testing._findings import Finding, HintError, counted, describe, failed, not_run, passed
from pyops.testing._inputs import Inputs
from pyops.testing._kinds import traits
from pyops.testing._samples import Sample, assemble
from pyops.testing._shrinking import shrink
from pyops.testing._subjects import Subject, hint_scope


def _evaluate(subject: Subject, reference: model.Reference, sample: Sample) -> list[Values]:
    given = assemble(sample.options, {key: array.wide for key, array in sample.tensors.items()})
    parameters = subject.operator.parameters
    try:
        if reference.function:
            result = subject.imported(reference.function)(*(given[p.name] for p in parameters))
        else:
            scope = {**hint_scope(), **{p.variable: given[p.name] for p in parameters}}
            exec("\n".join(map(ast.unparse, reference.code.statements[:-1])), scope)
            result = eval(ast.unparse(reference.code.result), scope)
    except Exception as error:
        message = f"the reference raises {describe(error)}\ninput: {sample}"
        raise HintError(reference.code.text.position, message) from None
    if result is None:
        message = "the reference gives None; it must give the results, or else be left out"
        raise HintError(reference.code.text.position, message)
    return [
        Array.from_tensor(r).wide if isinstance(r, Tensor) else np.asarray(r)
        for r in leaves(result)
    ]


def _like(values: Values, result: Array) -> Array:
    """In the result's dtype, unless that would hide a fraction or an imaginary part."""
    kind = {"f": Kind.FLOATING, "c": Kind.COMPLEX}.get(values.dtype.kind, Kind.BOOL)
    converted = result.holding(values)
    if kind > result.dtype.kind and not np.array_equal(converted.values, values):
        return Array(values, result.dtype)
    return converted


def _typical(array: Array) -> float:
    magnitudes = np.nan_to_num(np.abs(array.wide.astype(complex)), posinf=0)
    return float(np.median(magnitudes)) if magnitudes.size else 0


def _is_exact(sample: Sample) -> bool:
    """Whether both sides see the same ties, so that no rounding can excuse another branch."""
    numbers = [value for value in sample.options.values() if isinstance(value, float)]
    arrays = [np.array(numbers), *(array.wide for array in sample.tensors.values())]
    return sample.dtype is dtypes.FLOAT64 and all(
        np.all((2 * values % 1 == 0) & (np.abs(values) <= 4))
        for values in arrays
        if values.dtype.kind == "f"
    )


def _problem(
    subject: Subject, reference: model.Reference, scales: list[float], sample: Sample
) -> str | None:
    """`scales` are the results' usual sizes. An element near zero may be off by a share of them."""
    results = subject.run(sample)

    def observe(given: Sample) -> list[Array]:
        values = _evaluate(subject, reference, given)
        return [*map(_like, values, results), *results[:1] * (len(values) - len(results))]

    def tolerance(output: int, wanted: Array) -> Any:
        if not wanted.dtype.inexact:
            return 0
        usual = epsilon(wanted.dtype.compute) ** (2 / 3)
        relative = max(subject.operator.hints.tolerance or 0, usual)
        scale = max([_typical(wanted), *scales[output : output + 1]])
        return relative * (np.nan_to_num(np.abs(wanted.wide), posinf=0) + scale)

    wanted = observe(sample)
    allowances = list(itertools.starmap(tolerance, enumerate(wanted)))
    if not (found := difference(results, wanted, allowances)) or _is_exact(sample):
        return found
    # Only the reference is probed: a kernel that reads garbage would excuse itself.
    rounding = rounding_allowances(observe, sample, wanted, integers_too=True)
    return difference(results, wanted, list(map(np.add, allowances, rounding)))


def _samples(inputs: Inputs, case: Case) -> Iterator[Sample | None]:
    if traits(inputs.operator).composite and case.dtype.compute is not case.dtype:
        # Its every step rounds to the half type, which can leave nothing of a short or tied row.
        yield _sampling.vectorised(inputs, case)
        return
    yield from _sampling.of_every_shape(inputs, case, Fill.ORDINARY)
    yield from _sampling.far_from_one(inputs, case)
    yield from _sampling.tied(inputs, case)
    yield _sampling.usual(inputs, case, Fill.HALVES)


def _advice(operator: model.Operator, sample: Sample) -> list[str]:
    if operator.restricts_dtypes or traits(operator).formula or sample.dtype.kind is Kind.FLOATING:
        return []
    return [f"it takes every dtype; if {sample.dtype} is not meant, give it `dtypes: floating`"]


def check_reference(inputs: Inputs) -> Iterator[Finding]:
    subject, reference = inputs.subject, inputs.operator.hints.reference
    if reference is None:
        if traits(inputs.operator).native:
            yield not_run("C has no formula to compare with; give the entry a `reference`")
        return
    count = left_out = 0
    for case in inputs.assorted_cases():
        usual = _sampling.usual(inputs, case)
        scales = list(map(_typical, subject.run(usual))) if usual else []
        find = partial(_problem, subject, reference, scales)
        for sample in filter(None, itertools.chain([usual], _samples(inputs, case))):
            try:
                found = find(sample)
            except HintError as error:
                if sample is not usual and sample.is_degenerate:
                    left_out += 1  # as NumPy has no `max` of nothing, and no axis of a number
                    continue
                yield failed(error.position, str(error), *_advice(inputs.operator, sample))
                return
            count += 1
            if found:
                sample, found = shrink(inputs, sample, found, find)
                yield failed(
                    reference.code.text.position,
                    "the operator disagrees with this reference",
                    f"smallest input: {sample}",
                    f"{found} as in the reference",
                    *_advice(inputs.operator, sample),
                )
                return
    note = f"; the reference raises for {left_out} more, which are empty or 0-dim" * bool(left_out)
    yield passed(f"{counted(count, 'call')} in {counted(len(inputs.dtypes), 'dtype')}{note}")
