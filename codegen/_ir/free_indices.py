"""What the text of an indexed formula shows: its free indices, and how a loop uses each name."""

from __future__ import annotations

import ast
import copy
from collections.abc import Container, Iterator, Sequence
from typing import NamedTuple

from .._front.code import bound_by

_EXTREMES = {"max": "maximum", "maximum": "maximum", "min": "minimum", "minimum": "minimum"}


def subscripts(syntax: ast.Subscript) -> list[ast.expr]:
    return syntax.slice.elts if isinstance(syntax.slice, ast.Tuple) else [syntax.slice]


def _names_in(syntax: ast.AST) -> Iterator[ast.Name]:
    """But for those of functions, of dtypes, and of what is subscripted."""
    match syntax:
        case ast.Name():
            yield syntax
            return
        case ast.Call(func=ast.Attribute(value=operand)):
            parts: Sequence[ast.AST] = [operand]
        case ast.Call():
            parts = [*syntax.args, *syntax.keywords]
        case ast.Subscript():
            parts = [syntax.slice]
        case _:
            parts = list(ast.iter_child_nodes(syntax))
    for part in parts:
        yield from _names_in(part)


def subscript_names(syntax: ast.AST) -> Iterator[ast.Name]:
    return _names_in(syntax.slice) if isinstance(syntax, ast.Subscript) else iter(())


class Use(NamedTuple):
    """A free index in a subscript."""

    name: ast.Name
    within: ast.Subscript
    alone_at: int | None  # the dimension that it subscripts alone


def free_uses(syntax: ast.AST, known: Container[str], local: Sequence[str] = ()) -> Iterator[Use]:
    """In the order of the text. `local` has the names that generators bind."""
    if isinstance(syntax, ast.GeneratorExp | ast.ListComp):
        targets = (node for each in syntax.generators for node in ast.walk(each.target))
        local = [*local, *(name for node in targets for name in bound_by(node))]
    if isinstance(syntax, ast.Subscript):
        for dim, subscript in enumerate(subscripts(syntax)):
            inner = (
                node.target for node in ast.walk(subscript) if isinstance(node, ast.comprehension)
            )
            hidden = [*local, *(name.id for target in inner for name in _names_in(target))]
            for name in _names_in(subscript):
                if name.id not in known and name.id not in hidden:
                    yield Use(name, syntax, dim if name is subscript else None)
    for child in ast.iter_child_nodes(syntax):
        yield from free_uses(child, known, local)


def name_of(target: ast.expr) -> str | None:
    base = target.value if isinstance(target, ast.Subscript) else target
    return base.id if isinstance(base, ast.Name) else None


class Accumulation(NamedTuple):
    target: ast.expr
    combiner: str
    term: ast.expr


def _without_first(value: ast.expr, target: str) -> ast.expr | None:
    """`b - c` for `target + b - c`."""
    if not isinstance(value, ast.BinOp) or not isinstance(value.op, ast.Add | ast.Sub):
        return None
    if ast.unparse(value.left) == target:
        is_added = isinstance(value.op, ast.Add)
        return (
            value.right
            if is_added
            else ast.copy_location(ast.UnaryOp(ast.USub(), value.right), value)
        )
    if (left := _without_first(value.left, target)) is None:
        return None
    value = copy.copy(value)
    value.left = left
    return value


def accumulation(statement: ast.AST) -> Accumulation | None:
    """`a += v`, `a = a + v`, `a = max(a, v)` and their like."""
    match statement:
        case ast.AugAssign(target, ast.Add() | ast.Sub() | ast.Mult() as op, value):
            value = ast.copy_location(ast.BinOp(target, op, value), statement)
        case ast.Assign([ast.Name() | ast.Subscript() as target], value):
            pass
        case _:
            return None
    text = ast.unparse(target)
    if term := _without_first(value, text):
        return Accumulation(target, "add", term)
    match value:
        case ast.BinOp(a, ast.Add() | ast.Mult() as op, b):
            combiner = "add" if isinstance(op, ast.Add) else "mul"
        case ast.Call(ast.Name(id=name), [a, b], []) if name in _EXTREMES:
            combiner = _EXTREMES[name]
        case _:
            return None
    for own, other in ((a, b), (b, a)):
        if ast.unparse(own) == text:
            return Accumulation(target, combiner, other)
    return None


def _targets(statement: ast.AST) -> Iterator[ast.expr]:
    match statement:
        case ast.Assign(targets=parts) | ast.Tuple(elts=parts):
            for part in parts:
                yield from _targets(part)
        case ast.AugAssign(target=part) | ast.For(target=part):
            yield from _targets(part)
        case ast.Name() | ast.Subscript():
            yield statement


class LoopBody:
    def __init__(self, loop: ast.For) -> None:
        self._variable = loop.target.id if isinstance(loop.target, ast.Name) else None
        self._nodes = [node for statement in loop.body for node in ast.walk(statement)]
        self._statements = [node for node in self._nodes if isinstance(node, ast.stmt)]
        targets = [target for each in self._statements for target in _targets(each)]
        self._targets = {target: name for target in targets if (name := name_of(target))}
        self.written = tuple(dict.fromkeys(self._targets.values()))

    def _mentions(self, name: str) -> list[ast.Name]:
        return [node for node in self._nodes if isinstance(node, ast.Name) and node.id == name]

    def own_dimension(self, name: str) -> int | None:
        """Where every use of an array has the loop's variable alone, so that each iteration has a
        slice to itself."""
        uses = [n for n in self._nodes if isinstance(n, ast.Subscript) and name_of(n) == name]
        generators = (n.target for n in self._nodes if isinstance(n, ast.comprehension))
        rebound = {*self.written, *(each.id for target in generators for each in _names_in(target))}
        if len(uses) != len(self._mentions(name)) or self._variable in rebound:
            return None
        places = [
            {dim for dim, each in enumerate(subscripts(use)) if ast.unparse(each) == self._variable}
            for use in uses
        ]
        return min(set.intersection(*places), default=None)

    def fills(self, name: str) -> bool:
        """Whether it writes an array at places that may move with the loop."""
        own = [target for target, each in self._targets.items() if each == name]
        moving = {self._variable, *self.written}
        return all(any(each.id in moving for each in subscript_names(t)) for t in own)

    def only_accumulates(self, name: str) -> bool:
        found = [(each, accumulation(each)) for each in self._statements]
        own = [(each, a) for each, a in found if a and name_of(a.target) == name]
        mentions = sum(1 if isinstance(each, ast.AugAssign) else 2 for each, _ in own)
        return mentions == len(self._mentions(name)) and len({a.combiner for _, a in own}) == 1

    def only_stores(self, name: str, by_subscript: bool) -> bool:
        plain = (each for each in self._statements if isinstance(each, ast.Assign))
        own = [t for each in plain for t in _targets(each) if name_of(t) == name]
        is_alike = all(isinstance(target, ast.Subscript) == by_subscript for target in own)
        return is_alike and len(own) == len(self._mentions(name))
