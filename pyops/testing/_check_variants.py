"""Every way of calling an operator gives the same result, and changes only what it should."""

from __future__ import annotations

import operator as python_operators
from collections.abc import Iterator
from typing import Any

import numpy as np

from pyops._core._trees import leaves
from pyops._tensor import Tensor
from pyops.testing._arrays import Array
from pyops.testing._check_layouts import LAYOUTS
from pyops.testing._comparing import difference, difference_beyond_rounding
from pyops.testing._declarations import model, symbols
from pyops.testing._findings import Finding, describe, failed, passed
from pyops.testing._inputs import Inputs
from pyops.testing._kinds import traits
from pyops.testing._options import default_of
from pyops.testing._samples import Sample, assemble
from pyops.testing._subjects import Arguments, Invoke, Subject, as_arrays

Variants = Iterator[tuple[str, Invoke]]


class _Broken(Exception):
    """A variant does not keep its own promise."""


def _returning_receiver(invoke: Invoke, receiver: str) -> Invoke:
    def checked(arguments: Arguments) -> Any:
        if invoke(arguments) is not arguments[receiver]:
            raise _Broken("it does not return the tensor that it changes")
        return arguments[receiver]

    return checked


def _into(subject: Subject, name: str, outputs: list[Tensor]) -> Invoke:
    def checked(arguments: Arguments) -> Any:
        out = tuple(outputs) if len(outputs) > 1 else outputs[0]
        returned = leaves(subject.as_function(name, out=out)(arguments))
        if any(map(python_operators.is_not, returned, outputs)):
            raise _Broken("it does not return `out`")
        return outputs

    return checked


def _by_keyword(subject: Subject, name: str) -> Invoke:
    spellings = {
        p.name: "input" if p.name == "self" else p.variable for p in subject.operator.parameters
    }
    return lambda given: subject.function(name)(**{spellings[k]: v for k, v in given.items()})


def _unlike(result: Array) -> Array:
    """So that an element that is not written shows."""
    return result.holding(result.values == 0)


def _fits_in_place(operator: model.Operator, sample: Sample, results: list[Array]) -> bool:
    target = sample.tensors.get(operator.receiver.name) if operator.receiver else None
    if target is None:
        return False
    return operator.returns_view or (target.shape, target.dtype) == (
        results[0].shape,
        results[0].dtype,
    )


def _named_variants(subject: Subject, name: str, sample: Sample, results: list[Array]) -> Variants:
    operator, variants = subject.operator, subject.operator.variants
    receiver = operator.receiver.name if operator.receiver else ""
    has_method = "method" in variants and receiver in sample.tensors
    if "function" in variants:
        yield f"{name}()", subject.as_function(name)
        yield f"{name}() with keywords", _by_keyword(subject, name)
    if has_method:
        yield f"Tensor.{name}()", subject.as_method(name)
    if "property" in variants:
        yield f"Tensor.{name}", subject.as_property(name)
    if (
        operator.inplace_flag
        and "function" in variants
        and _fits_in_place(operator, sample, results)
    ):
        flagged = _returning_receiver(subject.as_function(name), receiver)
        yield f"{name}() with inplace=True", lambda given: flagged({**given, "inplace": True})
    if "inplace" in variants and _fits_in_place(operator, sample, results):
        if "function" in variants or "method" not in variants:
            yield f"{name}_()", _returning_receiver(subject.as_function(f"{name}_"), receiver)
        if has_method:
            yield f"Tensor.{name}_()", _returning_receiver(subject.as_method(f"{name}_"), receiver)
    if "out" in variants and not sample.options.get("requires_grad"):
        destinations = {
            "": [_unlike(result).to_tensor() for result in results],
            "strided ": [_unlike(result).to_tensor(LAYOUTS["strided"]) for result in results],
            "empty ": [result.holding(np.zeros(0)).to_tensor() for result in results],
        }
        for kind, outputs in destinations.items():
            yield f"{name}() with {kind}out=", _into(subject, name, outputs)


def _symbol_variants(operator: model.Operator, sample: Sample, results: list[Array]) -> Variants:
    operands = [p.name for p in operator.parameters if p.required]
    optional = [p for p in operator.parameters if not p.required]
    if not operator.symbol or not sample.tensors:
        return
    if any(p.name in sample.tensors or sample.options[p.name] != default_of(p) for p in optional):
        return
    stem = symbols.method_stem(operator.symbol, len(operands))
    function: Any = divmod if stem == "divmod" else getattr(python_operators, f"__{stem}__")
    yield f"`{operator.symbol}`", lambda given: function(*(given[name] for name in operands))
    augmented = getattr(python_operators, f"__i{stem}__", None)
    writes = "inplace" in operator.variants and len(operands) == 2
    if augmented and writes and _fits_in_place(operator, sample, results):
        assign: Invoke = lambda given: augmented(*(given[name] for name in operands))  # noqa: E731
        yield f"`{operator.symbol}=`", _returning_receiver(assign, operands[0])


def _problem(subject: Subject, sample: Sample, want: list[Array], invoke: Invoke) -> str | None:
    tensors = sample.to_tensors()
    try:
        results = subject.call(assemble(sample.options, tensors), invoke)
    except Exception as error:
        return str(error) if isinstance(error, _Broken) else f"it raises {describe(error)}"
    for key, tensor in tensors.items():
        written = any(tensor is result for result in results)
        if not written and difference([Array.from_tensor(tensor)], [sample.tensors[key]]):
            return f"it changes its argument `{key}`"
    got = as_arrays(results)
    if traits(subject.operator).elementwise:
        return difference(got, want)
    return difference_beyond_rounding(got, want, subject.run, sample)


def check_variants(inputs: Inputs) -> Iterator[Finding]:
    subject, operator = inputs.subject, inputs.operator
    tried = set()
    for sample in filter(None, map(inputs.sample, inputs.assorted_cases())):
        want = subject.run(sample)
        variants = [
            v for name in operator.names for v in _named_variants(subject, name, sample, want)
        ]
        for label, invoke in [*variants, *_symbol_variants(operator, sample, want)]:
            tried.add(label)
            if problem := _problem(subject, sample, want, invoke):
                summary = f"{label} does not repeat the result of a plain call"
                yield failed(operator.position, summary, f"input: {sample}", problem)
                return
    yield passed(f"{len(tried)} ways to call it")
