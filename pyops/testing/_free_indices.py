"""Finds the free indices of a statement, and the range of each."""

from __future__ import annotations

import ast
from collections.abc import Callable, Collection, Iterator

from pyops.testing._arrays import Shape


def subscripts_of(syntax: ast.Subscript) -> list[ast.expr]:
    return syntax.slice.elts if isinstance(syntax.slice, ast.Tuple) else [syntax.slice]


def _names_in(syntax: ast.AST) -> set[str]:
    return {node.id for node in ast.walk(syntax) if isinstance(node, ast.Name)}


def _unbound(
    syntax: ast.AST, bound: Collection[str], array: ast.expr | None = None, axis: int = 0
) -> Iterator[tuple[str, ast.expr | None, int]]:
    """In the order of the text, each with the array and the axis that it subscripts alone."""
    parts = list(ast.iter_child_nodes(syntax))
    match syntax:
        case ast.Name(id=name) if name not in bound:
            yield name, array, axis
        case ast.Subscript(value=whole):
            yield from _unbound(whole, bound)
            for position, subscript in enumerate(subscripts_of(syntax)):
                yield from _unbound(subscript, bound, whole, position)
            return
        case ast.GeneratorExp(generators=clauses) | ast.ListComp(generators=clauses):
            bound = {*bound, *(name for clause in clauses for name in _names_in(clause.target))}
        case ast.IfExp(test=test, body=yes, orelse=no):
            parts = [yes, test, no]
    for part in parts:
        yield from _unbound(part, bound)


def free_indices(
    statement: ast.stmt,
    bound: Collection[str],
    shape_of: Callable[[ast.expr], Shape | None],
) -> dict[str, int]:
    """Their sizes, outermost first. `shape_of` gives None for an array that does not exist."""
    sizes: dict[str, int | None] = {}
    for name, array, axis in _unbound(statement, bound):
        if sizes.get(name) is None:
            shape = shape_of(array) if array else None
            sizes[name] = shape[axis] if shape else None
    # The others name functions and constants.
    return {name: size for name, size in sizes.items() if size is not None}
