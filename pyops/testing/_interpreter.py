"""Runs the expressions and branches of a formula that the generator has accepted."""

from __future__ import annotations

import ast
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack
from functools import partial
from typing import Any

from pyops.testing._arithmetic import Arithmetic, Number, Type, Varies, literal
from pyops.testing._declarations import Code, DType, dtypes

Value = Any  # a Number, a str, None, or a tuple of values
Scope = dict[str, Value]
Call = Callable[[str, list[Value], dict[str, Value]], Value]

_CONSTANTS = {"pi": math.pi, "inf": math.inf, "nan": math.nan}
_SYMBOLS: dict[type, str] = {
    ast.Add: "add", ast.Sub: "sub", ast.Mult: "mul", ast.Div: "div", ast.FloorDiv: "floor_divide",
    ast.Mod: "remainder", ast.BitAnd: "bitwise_and", ast.BitOr: "bitwise_or",
    ast.BitXor: "bitwise_xor", ast.LShift: "bitwise_left_shift", ast.RShift: "bitwise_right_shift",
    ast.Eq: "eq", ast.NotEq: "ne", ast.Lt: "lt", ast.LtE: "le", ast.Gt: "gt", ast.GtE: "ge",
    ast.USub: "neg", ast.Invert: "bitwise_not",
}  # fmt: skip


class UnsupportedFormula(Exception):
    """The formula uses something that the generator knows and this interpreter does not."""

    def __str__(self) -> str:
        return f"the high-precision evaluation does not know `{self.args[0]}`"


class TooLarge(Exception):
    """The call has more steps than the interpreter has the time or the memory for."""


def known_truth(condition: Number) -> bool | None:
    return bool(condition.values.flat[0]) if condition.varies is Varies.NEVER else None


class Interpreter:
    def __init__(self, arithmetic: Arithmetic, scope: Scope, call: Call) -> None:
        """`call` is given the name of a function, or `**`. Assignments change `scope`."""
        self._arithmetic, self._scope, self._call = arithmetic, scope, call

    def run(self, code: Code) -> Value:
        """The value of the last statement, if that is an expression."""
        *statements, last = code.statements
        self._block(statements if isinstance(last, ast.Expr) else code.statements)
        return self._value(last.value) if isinstance(last, ast.Expr) else None

    def _block(self, statements: Sequence[ast.stmt]) -> None:
        for statement in statements:
            self._statement(statement)

    def _statement(self, statement: ast.stmt) -> None:
        match statement:
            case ast.Assign(targets=targets, value=syntax):
                value = self._value(syntax)
                for target in targets:
                    self._assign(target, value)
            case ast.AugAssign(target=target, op=op, value=syntax):
                self._assign(target, self._value(ast.BinOp(target, op, syntax)))
            case ast.If(test=test, body=yes, orelse=no):
                condition = self._arithmetic.truth(self._value(test))
                if (known := known_truth(condition)) is not None:
                    self._block(yes if known else no)
                else:
                    self._branch(condition, partial(self._block, yes), partial(self._block, no))
            case ast.Assert() | ast.Pass():
                pass  # only inputs that the kernel has accepted are evaluated
            case _:
                raise UnsupportedFormula(ast.unparse(statement))

    def _where(self, condition: Number, holds: bool) -> AbstractContextManager[None]:
        """Surrounds code that only some elements reach. All the others run it too."""
        return self._arithmetic.reaching(self._arithmetic.reached & (condition.values == holds))

    def _branch(self, condition: Number, yes: Callable[[], None], no: Callable[[], None]) -> None:
        """Runs both, and gives each name the value from the one that is taken."""
        scope, outcomes = self._scope, []
        for holds, run in ((True, yes), (False, no)):
            self._scope = dict(scope)
            with self._where(condition, holds):
                run()
            outcomes.append(self._scope)
        taken, other = outcomes
        self._scope = scope
        for name, value in (other | taken).items():
            scope[name] = self._select(condition, value, other.get(name, value))

    def _assign(self, target: ast.expr, value: Value) -> None:
        if isinstance(target, ast.Tuple):
            for part, item in zip(target.elts, value, strict=True):
                self._assign(part, item)
        else:
            self._scope[ast.unparse(target)] = value

    def _value(self, syntax: ast.expr) -> Value:
        arithmetic = self._arithmetic
        match syntax:
            case ast.Constant(value=bool() | int() | float() | complex() as number):
                return literal(number)
            case ast.Constant(value=value):
                return value
            case ast.Name(id=name):
                return self._scope[name] if name in self._scope else literal(_CONSTANTS[name])
            case ast.Tuple(elts=parts) | ast.List(elts=parts):
                return tuple(map(self._value, parts))
            case ast.BinOp(left=left, op=op, right=right):
                return self._binary(op, self._value(left), self._value(right))
            case ast.UnaryOp(op=ast.Not(), operand=operand):
                return arithmetic.apply("bitwise_not", arithmetic.truth(self._value(operand)))
            case ast.UnaryOp(op=ast.UAdd(), operand=operand):
                return self._value(operand)
            case ast.UnaryOp(op=op, operand=operand):
                return arithmetic.apply(_SYMBOLS[type(op)], self._value(operand))
            case ast.BoolOp(op=op, values=operands):
                return self._logic(isinstance(op, ast.And), map(self._value, operands))
            case ast.Compare():
                return self._logic(True, self._comparisons(syntax))
            case ast.IfExp(test=test, body=yes, orelse=no):
                condition = arithmetic.truth(self._value(test))
                if (known := known_truth(condition)) is not None:
                    return self._value(yes if known else no)
                with self._where(condition, True):
                    taken = self._value(yes)
                with self._where(condition, False):
                    return self._select(condition, taken, self._value(no))
            case ast.Subscript(value=whole, slice=index):
                return self._value(whole)[int(self._value(index).values.flat[0])]
            case ast.Call(func=ast.Name(id="int" | "float" as name), args=[operand]):
                dtype = dtypes.INT64 if name == "int" else arithmetic.default_float
                return arithmetic.cast(self._value(operand), Type(dtype))
            case ast.Call(func=ast.Attribute(value=operand, attr="to"), args=[named_dtype]):
                return arithmetic.cast(self._value(operand), Type(self._dtype(named_dtype)))
            case ast.Call(func=ast.Name(id=name), args=args, keywords=keywords):
                named = {str(keyword.arg): self._value(keyword.value) for keyword in keywords}
                return self._call(name, list(map(self._value, args)), named)
        raise UnsupportedFormula(ast.unparse(syntax))

    def _dtype(self, syntax: ast.expr) -> DType:
        if (name := ast.unparse(syntax)) not in dtypes.BY_NAME:
            raise UnsupportedFormula(name)
        return dtypes.BY_NAME[name]

    def _binary(self, op: ast.operator, left: Value, right: Value) -> Value:
        if isinstance(op, ast.Pow):
            return self._call("**", [left, right], {})
        return self._arithmetic.apply(_SYMBOLS[type(op)], left, right)

    def _select(self, condition: Number, yes: Value, no: Value) -> Value:
        if yes is no:
            return yes  # which does not vary with the condition
        if isinstance(yes, tuple):
            return tuple(self._select(condition, *pair) for pair in zip(yes, no, strict=True))
        return self._arithmetic.select(condition, yes, no)

    def _logic(self, conjunction: bool, operands: Iterable[Number]) -> Number:
        result = literal(conjunction)
        with ExitStack() as undecided:
            for operand in map(self._arithmetic.truth, operands):
                if known_truth(operand) == (not conjunction):
                    return literal(not conjunction)  # the later operands may be None
                result = self._arithmetic.apply(
                    "bitwise_and" if conjunction else "bitwise_or", result, operand
                )
                undecided.enter_context(self._where(operand, conjunction))
        return result

    def _comparisons(self, syntax: ast.Compare) -> Iterator[Number]:
        left = self._value(syntax.left)
        for op, operand in zip(syntax.ops, syntax.comparators, strict=True):
            right = self._value(operand)
            yield self._compare(left, op, right)
            left = right

    def _compare(self, left: Value, op: ast.cmpop, right: Value) -> Number:
        if isinstance(left, Number) and isinstance(right, Number):
            return self._arithmetic.apply(_SYMBOLS[type(op)], left, right)
        if isinstance(op, ast.In | ast.NotIn):
            found = self._logic(False, (self._compare(left, ast.Eq(), item) for item in right))
        else:
            found = literal(type(left) is type(right) and left == right)
        negated = isinstance(op, ast.NotIn | ast.IsNot | ast.NotEq)
        return self._arithmetic.apply("bitwise_not", found) if negated else found
