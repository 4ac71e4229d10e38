"""The state, identity and combination of a reduction or a scan, as a struct of CUDA C++."""

from __future__ import annotations

from .._ir.folds import state_name
from .._ir.graph import Node
from .c_expressions import value_type
from .c_reduction import function_body, non_finite_body
from .c_signature import Signature
from .rendering import render


def state_reads(components: int) -> dict[str, str]:
    return {
        state_name(side, k): f"{side}.part{k}"
        for side in ("a", "b", "acc")
        for k in range(components)
    }


def steps_struct(
    name: str,
    signature: Signature,
    identity: tuple[Node, ...],
    combine: tuple[Node, ...],
    **traits: bool,
) -> str:
    returning = "return {{{all}}};"
    return render(
        "steps.cu",
        name=name,
        parts=[value_type(node.dtype) for node in combine],
        traits=traits,
        identity=identity and function_body(identity, {}, signature, returning),
        non_finite=non_finite_body(combine, state_reads(len(combine)), signature),
        combine=function_body(combine, state_reads(len(combine)), signature, returning),
    )
