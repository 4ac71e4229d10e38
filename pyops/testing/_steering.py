"""Which tensors of a formula decide where it reads, and how long its loops are."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from pyops.testing._declarations import model
from pyops.testing._kinds import indexed_body, traits


@dataclass(frozen=True)
class Steering:
    """Each is a set of tensors, by what their elements may flow into."""

    bounds: frozenset[str] = frozenset()  # of loops and generators
    checked: frozenset[str] = frozenset()  # those, subscripts and assertions
    offsets: frozenset[str] = frozenset()  # the start of a range
    bits: frozenset[str] = frozenset()  # a shift or a mask


def _sources(syntax: ast.AST) -> Iterator[str]:
    """The names whose values make up that of an expression, as a subscript's do not."""
    if isinstance(syntax, ast.Name):
        yield syntax.id
    for part in (
        [syntax.value] if isinstance(syntax, ast.Subscript) else ast.iter_child_nodes(syntax)
    ):
        yield from _sources(part)


def _assignments(nodes: Iterable[ast.AST]) -> Iterator[tuple[ast.expr, ast.expr]]:
    for node in nodes:
        match node:
            case ast.Assign(targets=[ast.Tuple(elts=targets)], value=ast.Tuple(elts=values)):
                yield from zip(targets, values, strict=False)
            case ast.Assign(targets=targets, value=value):
                yield from ((target, value) for target in targets)
            case ast.AugAssign(target=target, value=value):
                yield target, value


def read_steering(operator: model.Operator) -> Steering:
    nodes = [node for code in operator.formula_codes for node in code.nodes]
    is_indexed = traits(operator).indexed
    flows = [(set(_sources(target)), value) for target, value in _assignments(nodes)]

    def reaching(uses: Iterable[ast.AST]) -> frozenset[str]:
        names = {name for use in uses for name in _sources(use)}
        while more := {n for to, v in flows if to & names for n in _sources(v)} - names:
            names |= more
        return frozenset(p.name for p in operator.tensors if p.variable in names)

    bounds = [node.iter for node in nodes if isinstance(node, ast.For | ast.comprehension)]
    # A loop over a tuple or an array takes its items, which bound nothing.
    shapes = indexed_body(operator).shapes.inputs if is_indexed else {}
    with_axes = {name for name, axes in shapes.items() if axes}
    sequences = with_axes.union(*(to for to, value in flows if isinstance(value, ast.Tuple)))
    bounds = [b for b in bounds if not isinstance(b, ast.Tuple) and ast.unparse(b) not in sequences]
    if not is_indexed:
        return Steering(bounds=reaching(bounds))
    starts = (b.args[0] for b in bounds if isinstance(b, ast.Call) and len(b.args) > 1)
    subscripts = (node.slice for node in nodes if isinstance(node, ast.Subscript))
    assertions = (node.test for node in nodes if isinstance(node, ast.Assert))
    bitwise = ast.RShift | ast.BitAnd
    shifted = (n.left for n in nodes if isinstance(n, ast.BinOp) and isinstance(n.op, bitwise))
    return Steering(
        bounds=reaching(bounds),
        checked=reaching([*bounds, *subscripts, *assertions]),
        offsets=reaching(starts) & with_axes,
        bits=reaching(shifted),
    )
