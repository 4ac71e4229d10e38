"""Which operator a name in a formula means, and which of its parameters gets each argument."""

from __future__ import annotations

import ast
from contextlib import suppress

from .._diagnostics import suggestion
from .._front.model import Operator, Pack, Pointwise, Scan
from . import algebra
from .algebra import TypingError
from .evaluate import Value
from .primitives import CALLABLE, Primitive

TWO_ARGUMENT = {"min": "minimum", "max": "maximum"}
# With their arities.
INTRINSICS = dict.fromkeys(["detach", "is_scalar", "int", "float"], 1) | dict.fromkeys(
    TWO_ARGUMENT, 2
)
_PLAIN_TESTS = (
    ast.Expr, ast.BoolOp, ast.boolop, ast.UnaryOp, ast.Not, ast.Compare, ast.cmpop, ast.Name,
    ast.Load, ast.Constant, ast.Tuple, ast.List,
)  # fmt: skip


def is_inlinable(operator: Operator, sees_row: bool) -> bool:
    if operator.draws:
        return False
    if operator.has_rows:
        return sees_row and not isinstance(operator.body, Scan)
    return isinstance(operator.body, Pointwise) and not operator.mutated


def resolve(
    pack: Pack, name: str, exclude: Operator | None = None, sees_row: bool = False
) -> list[Operator] | Primitive | None:
    """What a called name means in a kernel: overloads to try, a primitive, or nothing."""
    overloads = [op for op in pack.named(name) if op is not exclude and is_inlinable(op, sees_row)]
    return overloads or CALLABLE.get(name)


def why_not(pack: Pack, name: str, exclude: Operator | None, sees_row: bool) -> str:
    """Why `resolve` finds nothing."""
    if exclude in pack.named(name):
        return f"`{name}` cannot call itself; calls are inlined, so write a `for` loop"
    if any(operator.draws for operator in pack.named(name)):
        return f"`{name}` draws random numbers, so only a composite can call it; use `rand()`"
    if name in pack.names:
        able = "a rowwise formula" if resolve(pack, name, None, True) else "a composite"
        return f"`{name}` is not pointwise, so this formula cannot call it; {able} can"
    known = [known for known in pack.names if resolve(pack, known, exclude, sees_row)]
    hint = suggestion(name, [*known, *INTRINSICS]) or "; declare it as an operator"
    return f"unknown function `{name}`{hint}"


def require_arity(name: str, arity: int, count: int, has_keywords: bool) -> None:
    if has_keywords or count != arity:
        hint = f"; a rowwise formula has `a{name}`" * (name in TWO_ARGUMENT and count == 1)
        raise TypingError(f"`{name}` takes {arity} positional argument{'s' * (arity > 1)}{hint}")


def bind(
    operator: Operator,
    args: list[Value],
    keywords: dict[str, Value],
    defaults: dict[str, Value] | None = None,
) -> dict[str, Value]:
    positional = [p.name for p in operator.parameters if not p.keyword_only]
    usage = f"; it is {operator.schema}"
    if len(args) > len(positional):
        raise TypingError(f"too many arguments for `{operator.name}`{usage}")
    given = dict(zip(positional, args, strict=False))
    for keyword, value in keywords.items():
        named = operator.parameter(keyword) or (keyword == "input" and operator.parameter("self"))
        if not named or named.name in given:
            hint = "" if named else suggestion(keyword, [p.variable for p in operator.parameters])
            raise TypingError(f"`{operator.name}` cannot take `{keyword}` here{hint or usage}")
        given[named.name] = value
    given = (defaults or {}) | given
    for parameter in operator.parameters:
        default = parameter.default
        if parameter.name in given:
            continue
        if isinstance(default, bool | int | float | complex):
            given[parameter.name] = algebra.constant(default)
        elif default is None or isinstance(default, str):
            given[parameter.name] = default
        else:
            raise TypingError(f"`{operator.name}` needs its argument `{parameter.name}`{usage}")
    return {parameter.name: given[parameter.name] for parameter in operator.parameters}


def check_strings(operator: Operator, given: dict[str, Value]) -> None:
    """No check of an inlined callee runs, so a misspelt mode must be caught here."""
    known = {name: v for name, v in given.items() if v is None or isinstance(v, str)}
    for check in operator.checks:
        code = check.require
        plain = all(isinstance(node, _PLAIN_TESTS) for node in code.nodes)
        if not plain or not code.names_read.union(check.fields) <= known.keys():
            continue
        with suppress(TypeError, ValueError, LookupError, AttributeError):
            if not eval(ast.unparse(code.result), {}, known):
                raise TypingError(f"in `{operator.name}`: {check.message.format_map(known)}")
