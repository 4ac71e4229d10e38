"""An operator, and its gradient, as functions that can be differentiated."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

import pyops
from pyops._tensor import Tensor
from pyops.testing._arrays import Array, Layout, Shape, Values, declared_dtype
from pyops.testing._declarations import DType, Kind
from pyops.testing._inputs import Inputs
from pyops.testing._interpreter import TooLarge, UnsupportedFormula
from pyops.testing._kinds import traits
from pyops.testing._oracle import predict
from pyops.testing._samples import Sample, assemble
from pyops.testing._subjects import Subject, as_arrays

Tensors = Mapping[str, Tensor]
# No two are alike or add up to zero, and none is one, so that a misused `grad` shows.
_WEIGHTS = np.array([1.5, -0.75, 2.0, 0.5, -1.25, 3.0, 0.25])


def weights(shape: Shape, dtype: DType, output: int) -> Array:
    """The `grad` that an output is given."""
    cycle = np.roll(_WEIGHTS, -output)
    if dtype.kind is Kind.COMPLEX:
        cycle = cycle + 1j * np.roll(cycle, -3)
    return Array.of(np.resize(cycle, shape), dtype)


def grad_key(output: int, outputs: int) -> str:
    return f"grads[{output}]" if outputs > 1 else "grad"


def _pulled_back(
    outputs: Sequence[Tensor], grads: Sequence[Tensor], leaves: Sequence[Tensor], record: bool
) -> list[Tensor]:
    pairs = [(o, grad) for o, grad in zip(outputs, grads, strict=True) if o.requires_grad]
    found: Sequence[Tensor | None] = [None] * len(leaves)
    if pairs:
        roots, seeds = zip(*pairs, strict=True)
        found = pyops.autograd.grad(roots, leaves, seeds, create_graph=record, allow_unused=True)
    return [pyops.zeros_like(x) if g is None else g for x, g in zip(leaves, found, strict=True)]


@dataclass(frozen=True)
class Function:
    """Maps tensors to floating tensors."""

    compute: Callable[[Tensors], list[Tensor]]
    point: dict[str, Array]
    variables: tuple[str, ...]
    elementwise: bool  # whether each element of an output depends on that of each input alone
    # How far rounding may have moved each output at the point, if that is known.
    noise: Callable[[], list[Values]] = list

    def values(self, point: Mapping[str, Array]) -> list[Array]:
        return as_arrays(self.compute({key: array.to_tensor() for key, array in point.items()}))

    def grads(self, outputs: Sequence[Array]) -> list[Array]:
        """Zero where an output is not finite, as at a masked logit."""
        given = (weights(o.shape, o.dtype, k) for k, o in enumerate(outputs))
        return [
            w.holding(w.values * np.isfinite(o.values)) for w, o in zip(given, outputs, strict=True)
        ]

    def gradients(
        self,
        point: Mapping[str, Array],
        grads: Sequence[Array],
        wanted: Collection[str],
        record: bool = False,
        layout: Layout = np.ndarray.copy,
    ) -> dict[str, Array]:
        tensors = {key: array.to_tensor(layout) for key, array in point.items()}
        leaves = [tensors[key].requires_grad_() for key in wanted]
        seeds = [grad.to_tensor(layout) for grad in grads]
        with pyops.enable_grad():
            found = _pulled_back(self.compute(tensors), seeds, leaves, record)
        return dict(zip(wanted, as_arrays(found), strict=True))

    def only(self, output: int) -> Function:
        return replace(self, compute=lambda tensors: [self.compute(tensors)[output]], noise=list)

    def derivative(self) -> Function:
        """The gradients of all variables, as a function of those and of the outputs' `grad`."""
        outputs = self.values(self.point)
        keys = [grad_key(output, len(outputs)) for output in range(len(outputs))]
        keys = [f"{key} of the result" if key in self.point else key for key in keys]

        def compute(tensors: Tensors) -> list[Tensor]:
            record = any(tensor.requires_grad for tensor in tensors.values())
            leaves = [tensors[key].requires_grad_() for key in self.variables]
            with pyops.enable_grad():
                results = self.compute({key: tensors[key] for key in self.point})
                return _pulled_back(results, [tensors[key] for key in keys], leaves, record)

        point = {**self.point, **dict(zip(keys, self.grads(outputs), strict=True))}
        return Function(compute, point, (*self.variables, *keys), self.elementwise)


def _noise(subject: Subject, sample: Sample) -> list[Values]:
    try:
        outputs = predict(subject, sample, 16).outputs if traits(subject.operator).formula else []
    except (UnsupportedFormula, TooLarge):
        return []
    floating = (output.replicas for output in outputs if output.dtype.inexact)
    return [np.abs(replicas - replicas[0]).max(axis=0).astype(float) for replicas in floating]


def as_function(inputs: Inputs, sample: Sample) -> Function | None:
    """None if the call has no gradient: nothing floating goes in, or comes out."""
    subject, operator = inputs.subject, inputs.operator
    subject.witness(sample)
    if operator.mutated and traits(operator).elementwise:
        return None  # it refuses to be recorded

    def is_variable(key: str) -> bool:
        parameter = inputs.parameter(key)
        entry = operator.derivative
        declared = not entry or parameter.name in entry.formulas.keys() - entry.missing
        return declared and any(kind.startswith("Tensor") for kind in parameter.kinds)

    def compute(tensors: Tensors) -> list[Tensor]:
        # A leaf cannot be written to, but its copy can.
        given = {k: t.clone() if inputs.parameter(k).mutable else t for k, t in tensors.items()}
        if name := operator.hints.hermitian:
            given[name] = (given[name] + given[name].mH) / 2
        results: list[Any] = subject.call(assemble(sample.options, given))
        return [r for r in results if isinstance(r, Tensor) and declared_dtype(r.dtype).inexact]

    variables = tuple(k for k, a in sample.tensors.items() if a.dtype.inexact and is_variable(k))
    shapes = {array.shape for array in sample.tensors.values()}
    elementwise = traits(operator).elementwise and len(shapes) == 1
    function = Function(
        compute, sample.tensors, variables, elementwise, partial(_noise, subject, sample)
    )
    return function if variables and function.values(sample.tensors) else None


def results_and_gradients(
    inputs: Inputs, sample: Sample, layout: Layout = np.ndarray.copy
) -> list[Array]:
    """The gradients are left out if they raise for contiguous tensors, which is reported apart."""
    results = inputs.subject.run(sample, layout)
    if (function := as_function(inputs, sample)) is None:
        return results
    outputs = [result for result in results if result.dtype.inexact]
    grads = [weights(o.shape, o.dtype, k) for k, o in enumerate(outputs)]
    try:
        found = function.gradients(sample.tensors, grads, function.variables, layout=layout)
    except Exception:
        if layout is np.ndarray.copy:
            return results
        if len(results_and_gradients(inputs, sample)) > len(results):
            raise
        return results
    return [*results, *(replace(g, label=f"the gradient of `{k}`") for k, g in found.items())]
