"""Combining a state with the `identity` of a reduction or a scan leaves it as it is."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from pyops.testing import _sampling
from pyops.testing._comparing import at_first
from pyops.testing._declarations import model
from pyops.testing._findings import Finding, counted, failed, not_run, passed
from pyops.testing._folds import State
from pyops.testing._inputs import Inputs
from pyops.testing._interpreter import UnsupportedFormula
from pyops.testing._oracle import merges_with_identity


def _show(state: State, index: tuple[int, ...]) -> str:
    parts = [f"{complex(part.values[index]):.7g}".removesuffix("+0j") for part in state]
    return parts[0] if len(parts) == 1 else f"({', '.join(parts)})"


def _change(states: State, merged: State) -> str | None:
    finite = np.logical_and.reduce([np.isfinite(part.values) for part in states])
    for before, after in zip(states, merged, strict=True):
        same = before.values == after.values
        if before.dtype.inexact:  # both are computed in at least double precision
            same |= np.isclose(after.values, before.values, rtol=1e-9, atol=1e-12)
        if (changed := finite & ~same).any():
            index = at_first(changed)
            return f"is {_show(merged, index)} for the state s = {_show(states, index)}"
    return None


def check_identity(inputs: Inputs) -> Iterator[Finding]:
    body, count = inputs.operator.body, 0
    if not isinstance(body, model.Reduction):
        return
    for case in inputs.assorted_cases():
        for sample in filter(None, (inputs.sample(case), *_sampling.far_from_one(inputs, case))):
            try:
                states, merges = merges_with_identity(inputs.subject, sample)
            except UnsupportedFormula as error:
                yield not_run(str(error))
                return
            count += states[0].values.size
            for call, merged in merges.items():
                if change := _change(states, merged):
                    problem = "this is not the identity of `combine`"
                    yield failed(
                        body.identity.position, problem, f"{call} {change}, in {case.dtype}"
                    )
                    return
    yield passed(counted(count, "state"))
