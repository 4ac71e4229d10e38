"""On the meta device, results and gradients have the same shapes and dtypes, and no memory."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from pyops._core import _trees
from pyops._runtime import _errors
from pyops._tensor import Tensor
from pyops.testing import _sampling
from pyops.testing._findings import Finding, counted, describe, failed, not_run, passed, warning
from pyops.testing._inputs import Inputs
from pyops.testing._samples import Sample
from pyops.testing._transformed import (
    Program,
    modest_cases,
    program_of,
    pulled,
    variables_of,
)


def _on_meta(value: Any) -> Any:
    return value.to("meta") if isinstance(value, Tensor) else value


def _outline(tensors: Sequence[Tensor]) -> str:
    return ", ".join(f"{tensor.dtype._name} {list(tensor._sizes)}" for tensor in tensors)


def _samples(inputs: Inputs) -> Iterator[Sample | None]:
    yield from map(inputs.sample, modest_cases(inputs.assorted_cases()))
    for case in inputs.cases(inputs.dtypes[0])[:1]:
        yield from (inputs.sample(case, shape) for shape in _sampling.edge_shapes(case))


def _programs(
    inputs: Inputs, options: dict[str, Any], variables: Sequence[str]
) -> dict[str, Program]:
    programs = {"results": program_of(inputs, options)}
    if variables:
        programs["gradients"] = pulled(programs["results"], variables)
    return programs


def check_meta(inputs: Inputs) -> Iterator[Finding]:
    position, count = inputs.operator.position, 0
    for sample in filter(None, _samples(inputs)):
        options = _trees.mapped(_on_meta, sample.options)
        devices = {p.name: "meta" for p in inputs.operator.parameters if p.kinds == ("Device",)}
        if not (sample.tensors or devices):
            continue
        variables = variables_of(inputs, sample) if sample.dtype in inputs.widest_dtypes else ()
        tensors, on_cpu = sample.to_tensors(), _programs(inputs, sample.options, variables)
        for name, program in _programs(inputs, options | devices, variables).items():
            want = on_cpu[name](tensors)
            try:
                got = program(_trees.mapped(_on_meta, tensors))
            except Exception as error:
                if isinstance(error, _errors.NoDataError):
                    yield not_run("it reads the elements of a tensor, and a meta tensor has none")
                elif isinstance(error, _errors.DeviceMismatchError):
                    advice = "give each tensor that it makes the `device` of an argument"
                    yield warning(position, f"for its {name} it raises {describe(error)}", advice)
                else:
                    yield failed(
                        position, f"for its {name} it raises {describe(error)}", f"input: {sample}"
                    )
                return
            if _outline(got) != _outline(want) or not all(tensor.is_meta for tensor in got):
                found = ", ".join(tensor._summary for tensor in got)
                problem = f"its {name} are {found}, and not {_outline(want)} on the meta device"
                yield failed(position, problem, f"input: {sample}")
                return
            count += bool(want)
    if count:
        yield passed(f"{counted(count, 'call')} with the same shapes and dtypes")
