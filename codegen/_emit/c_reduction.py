"""The C functions of reductions and scans."""

from __future__ import annotations

from .._dtypes import DType
from .._ir.algebra import is_finite
from .._ir.folds import state_inputs, state_name
from .._ir.graph import Node
from .._ir.properties import may_overflow
from .._ir.reductions import COUNT, INDEX
from .._ir.scans import Running
from .._schedule.folding import FEWEST_LANES, Folding
from .c_expressions import Block, find_faults, load
from .c_signature import Signature
from .rendering import indented, render


def function_body(
    roots: tuple[Node, ...], inputs: dict[str, str], signature: Signature, ending: str
) -> str:
    block = Block(signature.scalars | inputs)
    values = block.values(roots)
    block.report(find_faults(roots, signature), "*faults")
    return "\n".join(indented([*block.lines, ending.format(*values, all=", ".join(values))]))


def state_reads(state: list[DType]) -> dict[str, str]:
    return {
        state_name(side, k): load(f"{side}.part{k}", dtype)
        for side in ("a", "b", "acc")
        for k, dtype in enumerate(state)
    }


def _returning(name: str) -> str:
    return f"return ({name}_state){{{{{{all}}}}}};"


def non_finite_body(combine: tuple[Node, ...], reads: dict[str, str], signature: Signature) -> str:
    """Returns a bit for each part of the state `a` that is not finite. It is empty if regrouping
    the elements could not be the cause."""
    if not may_overflow(combine):
        return ""
    parts = [part for part in state_inputs("a", combine) if part.dtype.inexact]
    # Parts beyond the 32nd share their bits.
    bits = " | ".join(f"({{{k}}} ? 0u : {1 << k % 32}u)" for k in range(len(parts)))
    return function_body(tuple(map(is_finite, parts)), reads, signature, f"return {bits};")


def scan_functions(name: str, signature: Signature, running: Running, scalar_count: int) -> str:
    """Defines `name_run`, which scans one row."""
    state = [node.dtype for node in running.combine]
    return render(
        "scan.c",
        name=name,
        state=state,
        scalar_count=scalar_count,
        combine=function_body(running.combine, state_reads(state), signature, _returning(name)),
        identity=running.identity
        and function_body(running.identity, {}, signature, _returning(name)),
        non_finite=not running.sequential
        and non_finite_body(running.combine, state_reads(state), signature),
        reverse=running.reverse,
        sequential=running.sequential,
    )


def reduction_functions(
    name: str, signature: Signature, folding: Folding, scalar_count: int
) -> str:
    """Within a pass over a row, it defines only `name_total`, which folds that row."""
    reducer, lanes = folding.steps, folding.lanes
    state = [node.dtype for node in reducer.map]
    states = state_reads(state)
    elements = {o.name: load(f"{o.pointer}[i]", o.dtype) for o in signature.operands}
    returning = _returning(name)
    storing = " ".join(f"out{k}[i] = {{{k}}};" for k in range(len(reducer.outputs)))
    return render(
        "reduction.c",
        name=name,
        state=state,
        operands=signature.operands,
        outputs=[node.dtype for node in reducer.outputs],
        scalar_count=scalar_count,
        identity=function_body(reducer.identity, {}, signature, returning),
        map=function_body(reducer.map, elements | {INDEX.detail: "index"}, signature, returning),
        combine=function_body(reducer.combine, states, signature, returning),
        finish=function_body(reducer.outputs, states | {COUNT.detail: "count"}, signature, storing),
        non_finite=non_finite_body(reducer.combine, states, signature),
        lanes=lanes,
        narrowest=FEWEST_LANES,
        halves=[lanes >> shift for shift in range(1, lanes.bit_length())],
        widest=max(dtype.size for dtype in state),
        ordered=folding.ordered,
        dims=folding.dims,
    )
