"""Rewrites `while`, `break` and `continue` as a `for` whose body stands under a flag."""

from __future__ import annotations

import ast
from collections.abc import Iterator, Sequence
from typing import NamedTuple

Loop = ast.For | ast.While


class Unless(ast.If):
    """The statements that an earlier `break` or `continue` skips."""


class Flagged(NamedTuple):
    loop: ast.For  # its target is a pair: the number of the step, and the item
    running: str | None  # true until a `break`, if it has any
    steps: str  # how many it has begun, if it has a `break`
    limit: str  # the count of a loop whose range varies, or the `max_steps` of a `while`


def _exits(statements: Sequence[ast.stmt]) -> Iterator[ast.stmt]:
    for statement in statements:
        if isinstance(statement, ast.Break | ast.Continue):
            yield statement
        elif isinstance(statement, ast.If):
            yield from _exits([*statement.body, *statement.orelse])


def has_exits(loop: Loop) -> bool:
    return isinstance(loop, ast.While) or any(_exits(loop.body))


def added_names(loop: Loop) -> list[str]:
    """Those of the rewritten loop. They have a space, so no formula can use them."""
    words = ("running", "proceeds", "steps", "limit", "step", "item")
    return [f"{word} {loop.lineno}" for word in words]


def _load(name: str) -> ast.Name:
    return ast.Name(name, ast.Load())


def _set(name: str, value: bool) -> ast.stmt:
    return ast.Assign([ast.Name(name, ast.Store())], ast.Constant(value))


def _without_exits(statements: Sequence[ast.stmt], running: str, flag: str) -> list[ast.stmt]:
    """`flag` is true until the step has been left in either way."""
    for k, statement in enumerate(statements):
        if isinstance(statement, ast.Break | ast.Continue):
            names = dict.fromkeys([flag, running] if isinstance(statement, ast.Break) else [flag])
            return [*statements[:k], *(_set(name, False) for name in names)]
        if isinstance(statement, ast.If) and any(_exits([statement])):
            yes, no, rest = (
                _without_exits(block, running, flag)
                for block in (statement.body, statement.orelse, statements[k + 1 :])
            )
            branch = ast.copy_location(ast.If(statement.test, yes, no), statement)
            return [*statements[:k], branch, Unless(_load(flag), rest, [])]
    return [*statements]


def with_flags(loop: Loop, has_limit: bool) -> Flagged:
    """A `for` that `has_limit` ends there as if by a `break`. A `while` takes one step more than
    its limit, for the last test."""
    running, proceeds, steps, limit, step, item = added_names(loop)
    below_limit = ast.Compare(_load(step), [ast.Lt()], [_load(limit)])
    body: list[ast.stmt]
    if isinstance(loop, ast.While):
        tests, body = [loop.test], [Unless(below_limit, loop.body, [])]
    else:
        tests, body = (
            [below_limit] * has_limit,
            [ast.Assign([loop.target], _load(item)), *loop.body],
        )
    heads = [ast.If(test, [], [ast.Break()]) for test in tests]
    kinds = {type(each) for each in _exits([*heads, *loop.body])}
    flag = proceeds if ast.Continue in kinds else running
    if isinstance(body[0], Unless):
        body = [Unless(below_limit, _without_exits(loop.body, running, flag), [])]
    if ast.Break in kinds:
        body = [
            *heads,
            ast.AugAssign(ast.Name(steps, ast.Store()), ast.Add(), ast.Constant(1)),
            *body,
        ]
    body = _without_exits(body, running, flag)
    if flag == proceeds:
        body.insert(0, _set(proceeds, True))
    if ast.Break in kinds:
        body = [Unless(_load(running), body, [])]
    target = ast.Tuple([ast.Name(name, ast.Store()) for name in (step, item)], ast.Store())
    rewritten = ast.copy_location(ast.For(target, ast.Constant(None), body, []), loop)
    ast.fix_missing_locations(rewritten)
    return Flagged(rewritten, running if ast.Break in kinds else None, steps, limit)
