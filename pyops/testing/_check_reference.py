"""The operator agrees with the `reference` of its entry."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from pyops._tensor import Tensor
from pyops.testing._arrays import Array, Values, epsilon
from pyops.testing._comparing import difference, rounding_allowances
from pyops.testing._declarations import Kind, model
from pyops.testing._findings import Finding, HintError, describe, failed, not_run, passed
from pyops.testing._inputs import Inputs
from pyops.testing._samples import Sample, assemble
from pyops.testing._shrinking import shrink
from pyops.testing._subjects import Subject, hint_scope, leaves

_LAST_SIZES = (1, 7, 33, 70)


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


def _problem(subject: Subject, reference: model.Reference, sample: Sample) -> str | None:
    results = subject.run(sample)

    def observe(given: Sample) -> list[Array]:
        values = _evaluate(subject, reference, given)
        return [*map(_like, values, results), *[results[0]] * (len(values) - len(results))]

    def tolerance(result: Array, wanted: Array) -> Any:
        if not result.dtype.inexact:
            return 0
        usual = epsilon(result.dtype.compute) ** (2 / 3)
        relative = max(subject.operator.hints.tolerance or 0, usual)
        magnitudes = np.nan_to_num(np.abs(wanted.wide), posinf=0)
        return relative * (magnitudes + (np.median(magnitudes) if magnitudes.size else 0))

    wanted = observe(sample)
    allowances = list(map(tolerance, results, wanted))
    if difference(results, wanted, allowances) is None:
        return None
    # Only the reference is probed: a kernel that reads garbage would excuse itself.
    rounding = rounding_allowances(observe, sample, wanted)
    return difference(results, wanted, list(map(np.add, allowances, rounding)))


def check_reference(inputs: Inputs) -> Iterator[Finding]:
    subject, reference = inputs.subject, inputs.operator.hints.reference
    if reference is None:
        if isinstance(inputs.operator.body, model.Native):
            yield not_run("C has no formula to compare with; give the entry a `reference`")
        return
    count, find = 0, partial(_problem, subject, reference)
    for case in inputs.assorted_cases():
        shapes = [(*case.shape[:-1], size) for size in _LAST_SIZES] if case.shape else []
        for sample in filter(None, (inputs.sample(case, shape) for shape in (None, *shapes))):
            count += 1
            if found := find(sample):
                sample, found = shrink(inputs, sample, found, find)
                position, problem = (
                    reference.code.text.position,
                    "the operator disagrees with this reference",
                )
                yield failed(
                    position, problem, f"smallest input: {sample}", f"{found} as in the reference"
                )
                return
    yield passed(f"{count} calls in {len(inputs.dtypes)} dtypes")
