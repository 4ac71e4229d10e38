"""There are calls to test, and the report says which dtypes and cases they leave out."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress

from pyops.testing import _options
from pyops.testing._domains import evaluate_domain
from pyops.testing._findings import Finding, HintError, counted, describe, failed, not_run, passed
from pyops.testing._inputs import Inputs
from pyops.testing._kinds import traits
from pyops.testing._options import Placeholder
from pyops.testing._reading import strings_for
from pyops.testing._samples import parameter_name

_ADVICE = "give the entry `samples` or a `domain` under its `test` key"
ACCIDENT = "if that is meant, rule it out under `checks`, or give `samples` or a `domain`"


def _untried(inputs: Inputs) -> Iterator[str]:
    """The optional tensors, flags and known strings that no accepted call has."""
    cases = [case for dtype in inputs.widest_dtypes for case in inputs.cases(dtype)]
    tensors = {parameter_name(key) for case in cases for key in case.forms}
    for parameter in inputs.operator.parameters:
        name = parameter.name
        for value in _options.candidates(inputs.subject, parameter, inputs.dtypes[0].kind):
            if value is Placeholder.TENSOR and name not in tensors:
                yield f"a tensor for `{name}`"
            selects = parameter.kinds in (("str",), ("bool",)) and value not in (
                None,
                _options.OTHER,
            )
            if selects and not any(case.options.get(name) == value for case in cases):
                yield f"{name}={value!r}"


def check_inputs(inputs: Inputs) -> Iterator[Finding]:
    operator = inputs.operator
    for name, domain in operator.hints.domains.items():
        with suppress(HintError):  # it depends on the other arguments
            if evaluate_domain(domain, {}).is_empty:
                problem = f"the domain of `{name}` is empty; its lower end comes first"
                yield failed(domain.position, problem)
                return
    for example, error in inputs.unaccepted_examples():
        yield failed(example.position, f"the operator refuses this sample with {describe(error)}")
        return
    if not inputs.dtypes:
        reason = inputs.refusals[inputs.declared_dtypes[0]]
        yield failed(operator.position, "no call that was tried is accepted", reason, _ADVICE)
        return
    cases = counted(len(inputs.cases(inputs.dtypes[0])), "case")
    yield passed(f"{cases} in {', '.join(map(str, inputs.dtypes))}")
    promised = operator.restricts_dtypes or not traits(operator).python
    missing = [dtype for dtype in inputs.declared_dtypes if dtype not in inputs.dtypes]
    if promised and (missing := [dtype for dtype in missing if dtype in operator.dtypes]):
        names = ", ".join(map(str, missing))
        yield not_run(f"no call is accepted in {names}: {inputs.refusals[missing[0]]}")
    if inputs.dropped:
        reason = next(iter(inputs.dropped.values()))
        yield not_run(f"every call raises with {' or '.join(inputs.dropped)}\n{reason}\n{ACCIDENT}")
    if not traits(operator).formula and operator.hints.samples:
        return
    if untried := [each for each in _untried(inputs) if each not in inputs.dropped]:
        yield not_run(f"no call is accepted with {' or '.join(untried)}; {_ADVICE}")
    for parameter in operator.parameters:
        name = parameter.name
        known = name in operator.hints.domains or strings_for(inputs.subject.pack, operator, name)
        if parameter.kinds == ("str",) and not known:
            yield not_run(
                f"nothing tells which strings `{name}` takes, beyond any default; "
                "list them under `domain` with one_of(...)"
            )
