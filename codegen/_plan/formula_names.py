"""Checks every name and call in the formulas of a kernel.

Typing stops at a formula's first mistake, and never sees a branch that no case takes.
"""

from __future__ import annotations

import ast
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from .._diagnostics import Report, SourceError
from .._front.code import Code, unknown_name
from .._front.model import Indexed, Operator, Pack, Pointwise, Reduction, Rowwise
from .._ir import lookup
from .._ir.algebra import TypingError
from .._ir.assignments import FUNCTIONS as INDEXED_FUNCTIONS
from .._ir.evaluate import CONSTANTS, DRAWS_ELSEWHERE, Value, unsupported
from .._ir.free_indices import name_of, subscript_names
from .._ir.primitives import Primitive
from .._ir.reductions import POSITION_NAMES


def passes_unknown_arguments(call: ast.Call) -> bool:
    """Whether it has a `*` or a `**`."""
    starred = any(isinstance(argument, ast.Starred) for argument in call.args)
    return starred or any(keyword.arg is None for keyword in call.keywords)


def _bind_any(overloads: list[Operator], count: int, keywords: list[str]) -> None:
    """Raises the last overload's objection, unless one has none."""
    for callee in overloads:
        implied: dict[str, Value] = {"dim": None} if callee.has_rows else {}
        try:
            lookup.bind(callee, [None] * count, dict.fromkeys(keywords), implied)
            return
        except TypingError:
            if callee is overloads[-1]:
                raise


@dataclass(frozen=True)
class _Checker:
    pack: Pack
    doubtful: Collection[str]
    sees_row: bool
    exclude: Operator | None

    def _check_call(self, name: str, call: ast.Call) -> None:
        count, keywords = len(call.args), [str(keyword.arg) for keyword in call.keywords]
        target = lookup.resolve(self.pack, name, self.exclude, self.sees_row)
        if target is None and name not in lookup.INTRINSICS:
            raise TypingError(lookup.why_not(self.pack, name, self.exclude, self.sees_row))
        if passes_unknown_arguments(call):
            raise TypingError("a formula cannot unpack with `*` or `**`; pass each argument")
        if name in lookup.INTRINSICS:
            lookup.require_arity(name, lookup.INTRINSICS[name], count, bool(keywords))
        elif isinstance(target, Primitive):
            lookup.require_arity(name, target.arity, count, bool(keywords))
        elif target:
            _bind_any(target, count, keywords)

    def errors(self, code: Code, scope: Collection[str]) -> Iterator[SourceError]:
        values = {*scope, *code.assigned, *CONSTANTS}
        explained: set[ast.AST] = set()
        for node in code.nodes:  # parents first
            match node:
                case _ if node in explained:
                    pass
                case ast.Name(id=name) if name not in values:
                    yield code.error(node, unknown_name(name, values))
                case ast.Call(ast.Attribute(attr="to") as method, [dtype], []):
                    explained.update((method, *ast.walk(dtype)))
                case ast.Call(func=ast.Attribute() as attribute) | (ast.Attribute() as attribute):
                    explained.update(ast.walk(attribute))
                    yield code.error(node, unsupported(node))
                case ast.keyword(arg="dtype", value=dtype):
                    explained.update(ast.walk(dtype))
                case ast.For(iter=steps):
                    explained.update(ast.walk(steps))
                case ast.Call(func=function) if node in code.draws:
                    explained.add(function)
                    if not self.exclude:
                        yield code.error(node, DRAWS_ELSEWHERE)
                case ast.Call(func=ast.Name(id=name) as function):
                    explained.add(function)
                    reduces = node.args and isinstance(
                        node.args[0], ast.GeneratorExp | ast.ListComp
                    )
                    try:
                        if name not in values and name not in self.doubtful and not reduces:
                            self._check_call(name, node)
                    except TypingError as error:
                        yield code.error(node, str(error))

    def check(self, code: Code, scope: Collection[str], has_result: bool, report: Report) -> None:
        for error in self.errors(code, scope):
            report.add(error)
        if has_result:
            report.attempt(code.require_result)


def check_body(pack: Pack, operator: Operator, doubtful: Collection[str], report: Report) -> None:
    body, arguments = operator.body, [parameter.variable for parameter in operator.parameters]
    if isinstance(body, Pointwise | Rowwise):
        sees_row = body.sees_row
        scope = [*arguments, *(POSITION_NAMES if sees_row else ())]
        checker = _Checker(pack, doubtful, sees_row, operator)
        for code in body.formula.codes:
            checker.check(code, scope, not operator.mutated, report)
    elif isinstance(body, Indexed):
        scope = [*arguments, *operator.result_names, *(size.name for size in body.shapes.names)]
        checker = _Checker(pack, {*doubtful, *INDEXED_FUNCTIONS}, False, operator)
        for code in body.formula.codes:
            indices = (name.id for each in code.nodes for name in subscript_names(each))
            arrays = filter(
                None,
                (
                    name_of(n)
                    for n in code.nodes
                    if isinstance(n, ast.Subscript) and isinstance(n.ctx, ast.Store)
                ),
            )
            checker.check(code, [*scope, *indices, *arrays], False, report)
    elif isinstance(body, Reduction):
        scalars = [p.variable for p in operator.parameters if not p.is_tensor]
        checker = _Checker(pack, doubtful, False, None)
        for formula, scope in (
            (body.identity, scalars),
            (body.map, [*arguments, "index"]),
            (body.combine, [*scalars, "a", "b"]),
            (body.finish, [*scalars, "acc", "count"]),
        ):
            for code in formula.codes if formula else ():
                checker.check(code, scope, True, report)


def derivative_scope(operator: Operator) -> set[str]:
    """The values that a derivative's formulas see."""
    assert operator.derivative is not None
    let = operator.derivative.let
    return {
        *(parameter.variable for parameter in operator.parameters),
        *operator.result_names,
        "grads",
        *(("grad", "result") if len(operator.result_names) == 1 else ()),
        *(POSITION_NAMES if operator.has_rows else ()),
        *(let.assigned if let else ()),
    }


def check_fused_derivative(pack: Pack, operator: Operator, report: Report) -> None:
    assert operator.derivative is not None
    checker = _Checker(pack, (), operator.body.sees_row, None)
    scope = derivative_scope(operator)
    for code in operator.derivative.codes:
        checker.check(code, scope, code is not operator.derivative.let, report)
