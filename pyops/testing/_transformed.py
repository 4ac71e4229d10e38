"""An operator's call as a function that the transforms can take, and its derivatives as others."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import pyops
from pyops._core import _trees
from pyops._tensor import Tensor
from pyops.testing._arrays import declared_dtype
from pyops.testing._cases import Case
from pyops.testing._gradients import Tensors, as_function, weights
from pyops.testing._inputs import Inputs
from pyops.testing._samples import Sample, assemble

Program = Callable[[Tensors], list[Tensor]]
_MOST_ELEMENTS = 5000


def modest_cases(cases: Iterable[Case]) -> list[Case]:
    """Without an entry's samples that are large only to reach threads, unless it has no others."""

    def size(case: Case) -> int:
        return max((math.prod(form(case.shape or ())) for form in case.forms.values()), default=0)

    given = list(cases)
    return [case for case in given if size(case) <= _MOST_ELEMENTS] or given[:1]


def program_of(inputs: Inputs, options: dict[str, Any]) -> Program:
    def run(tensors: Tensors) -> list[Tensor]:
        given = {k: t.clone() if inputs.parameter(k).mutable else t for k, t in tensors.items()}
        results = _trees.leaves(inputs.subject.call(assemble(options, given)))
        return [result for result in results if isinstance(result, Tensor)]

    return run


def weights_like(tensors: Sequence[Tensor], shift: int = 0) -> list[Tensor]:
    return [
        weights(tensor._sizes, declared_dtype(tensor.dtype), k).to_tensor().to(tensor.device)
        for k, tensor in enumerate(tensors, shift)
    ]


def _of_variables(
    program: Program, tensors: Tensors, variables: Sequence[str]
) -> Callable[..., list[Tensor]]:
    def run(*given: Tensor) -> list[Tensor]:
        results = program({**tensors, **dict(zip(variables, given, strict=True))})
        return [result for result in results if declared_dtype(result.dtype).inexact]

    return run


def pulled(
    program: Program,
    variables: Sequence[str],
    weigh: Callable[[Sequence[Tensor]], list[Tensor]] = weights_like,
) -> Program:
    """The gradients of the variables, for fixed weights of the results."""

    def run(tensors: Tensors) -> list[Tensor]:
        primals = [tensors[key] for key in variables]
        results, pull = pyops.func.vjp(_of_variables(program, tensors, variables), *primals)
        return list(pull(weigh(results)))

    return run


def pushed(program: Program, variables: Sequence[str]) -> Program:
    """The tangents of the floating results, for fixed ones of the variables."""

    def run(tensors: Tensors) -> list[Tensor]:
        primals = tuple(tensors[key] for key in variables)
        function = _of_variables(program, tensors, variables)
        return list(pyops.func.jvp(function, primals, tuple(weights_like(primals, 3)))[1])

    return run


def variables_of(inputs: Inputs, sample: Sample) -> Sequence[str]:
    """The inputs that have a gradient, unless the backward pass raises, which is reported apart."""
    if (function := as_function(inputs, sample)) is None:
        return ()
    try:
        pulled(program_of(inputs, sample.options), function.variables)(sample.to_tensors())
    except Exception:
        return ()
    return function.variables
