"""Forward mode is the transpose of the backward pass, which finite differences have confirmed."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from pyops._runtime._errors import MissingDerivativeError
from pyops._tensor import Tensor
from pyops.testing import _sampling
from pyops.testing._arrays import Values, epsilon
from pyops.testing._check_derivatives import differentiable_cases, surrogate_reason
from pyops.testing._findings import Finding, counted, describe, failed, not_run, passed, warning
from pyops.testing._inputs import Inputs
from pyops.testing._samples import Sample
from pyops.testing._shrinking import shrink
from pyops.testing._subjects import as_arrays
from pyops.testing._transformed import (
    modest_cases,
    program_of,
    pulled,
    pushed,
    variables_of,
    weights_like,
)


def _terms(tensors: Sequence[Tensor], shift: int) -> Values:
    """Of the real inner product with their weights."""
    pairs = zip(as_arrays(tensors), as_arrays(weights_like(tensors, shift)), strict=True)
    return np.concatenate([(a.wide * np.conj(w.wide)).real.ravel() for a, w in pairs])


def _problem(inputs: Inputs, confirmed: list[str], sample: Sample) -> str | None:
    program, tensors = program_of(inputs, sample.options), sample.to_tensors()
    variables = variables_of(inputs, sample)
    for chosen in dict.fromkeys(
        [*((key,) for key in variables), tuple(variables)] if variables else ()
    ):
        try:
            tangents = pushed(program, chosen)(tensors)
        except MissingDerivativeError:
            raise
        except Exception as error:
            return f"it raises {describe(error)}"
        if any(tangent.requires_grad for tangent in tangents):
            return "a tangent requires grad"
        forward, backward = _terms(tangents, 0), _terms(pulled(program, chosen)(tensors), 3)
        results = (result.values for result in as_arrays(program(tensors)))
        if not all(np.isfinite(values).all() for values in (backward, *results)):
            continue
        precision = max(epsilon(array.dtype) for array in as_arrays(tangents))
        scale = np.abs(forward).sum() + np.abs(backward).sum() + 1
        if not abs(forward.sum() - backward.sum()) <= precision**0.5 * 0.01 * scale:
            return (
                f"along {', '.join(chosen)}, a weighted sum of the results has the slope "
                f"{forward.sum():.9g} in forward mode, and {backward.sum():.9g} by its gradient"
            )
        confirmed.extend(chosen[:1])
    return None


def check_forward_mode(inputs: Inputs) -> Iterator[Finding]:
    confirmed: list[str] = []
    applies = False
    for case in modest_cases(differentiable_cases(inputs)):
        drawn = [inputs.sample(case), inputs.sample(case, ()), inputs.sample(case, (0, 2))]
        if _sampling.is_elementwise(inputs, case):
            drawn.append(_sampling.broadcast(inputs, case))
        for sample in filter(None, drawn):
            applies |= bool(variables_of(inputs, sample))
            if problem := _problem(inputs, confirmed, sample):
                sample, problem = shrink(inputs, sample, problem, partial(_problem, inputs, []))
                position = (inputs.operator.derivative or inputs.operator).position
                summary = "forward mode disagrees with the gradient"
                advice = "it needs a gradient that is linear in `grad`, and differentiable by it"
                report = warning if surrogate_reason(inputs) else failed
                yield report(position, summary, f"smallest input: {sample}", problem, advice)
                return
    if confirmed:
        yield passed(f"{counted(len(confirmed), 'slope')} as by the gradient")
    elif applies:
        yield not_run("no sample has a finite result and gradient; give the arguments a `domain`")
