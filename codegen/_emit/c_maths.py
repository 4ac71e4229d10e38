"""Calls the costly maths of a long formula out of line, so that its build stays in proportion."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from .._dtypes import Kind
from .._ir.graph import Node, walk
from .._ir.properties import has_hard_inputs, too_many_to_inline
from .c_expressions import helper_name


def _functions(programs: Iterable[Sequence[Node]]) -> dict[str, str]:
    """By the name of each function that is called too often, one that stands for it."""
    calls = {helper_name(n): n for roots in programs for n in too_many_to_inline(walk(roots))}
    functions = {}
    for name, call in sorted(calls.items()):
        dtype, is_hard = call.args[0].dtype, has_hard_inputs(call)
        arguments = ", ".join(f"x{k}" for k in range(len(call.args)))
        parameters = ", ".join(f"{dtype.c_type} x{k}" for k in range(len(call.args)))
        for each in (name, f"{name}_fast") if is_hard else (name,):
            has_vectors = dtype.kind is Kind.FLOATING and (each != name or not is_hard)
            head = f"PYOPS_{'VECTOR_' * has_vectors}OUT_OF_LINE {call.dtype.c_type}"
            body = f"return {each}({arguments});"
            functions[each] = f"{head} called_{each}({parameters}) {{ {body} }}"
    return functions


def _redirections(functions: dict[str, str]) -> list[str]:
    return [*functions.values(), *(f"#define {name} called_{name}" for name in functions)]


def out_of_line(programs: Iterable[Sequence[Node]]) -> list[str]:
    """What a file of these programs begins with, given the roots of each."""
    return _redirections(_functions(programs))


def with_calls(roots: Sequence[Node], text: str) -> str:
    """The text of one program, which may share its file with others."""
    functions = _functions([roots])
    endings = "".join(f"\n#undef {name}" for name in functions)
    return "\n".join([*_redirections(functions), text]) + endings
