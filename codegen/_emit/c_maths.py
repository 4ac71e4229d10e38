"""Calls the costly maths of a long formula out of line, so that its build stays in proportion."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from .._dtypes import Kind
from .._ir.graph import Node, walk
from .._ir.properties import has_hard_inputs, too_many_to_inline
from .c_expressions import helper_name


def _definitions(call: Node) -> Iterable[str]:
    dtype, name = call.args[0].dtype, helper_name(call)
    arguments = ", ".join(f"x{k}" for k in range(len(call.args)))
    parameters = ", ".join(f"{dtype.c_type} x{k}" for k in range(len(call.args)))
    is_hard = has_hard_inputs(call)
    for each in (name, f"{name}_fast") if is_hard else (name,):
        has_vectors = dtype.kind is Kind.FLOATING and (each != name or not is_hard)
        head = f"PYOPS_{'VECTOR_' * has_vectors}OUT_OF_LINE {call.dtype.c_type}"
        yield f"{head} called_{each}({parameters}) {{ return {each}({arguments}); }}"
        yield f"#define {each} called_{each}"


def out_of_line(programs: Iterable[Sequence[Node]]) -> list[str]:
    """What a file of these programs begins with, given the roots of each."""
    calls = {
        helper_name(node): node for roots in programs for node in too_many_to_inline(walk(roots))
    }
    return [line for name in sorted(calls) for line in _definitions(calls[name])]
