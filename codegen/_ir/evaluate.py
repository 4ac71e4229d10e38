"""Evaluates a formula's syntax to typed nodes."""

from __future__ import annotations

import ast
import keyword
import math
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Protocol

from .._dtypes import DType
from .._front.code import Code, unknown_name
from . import algebra
from .algebra import TypingError
from .cases import Answers, Question, ask
from .graph import Node

CONSTANTS = {"pi": math.pi, "inf": math.inf, "nan": math.nan}
MAX_STEPS = 20_000
MAX_TOTAL_STEPS = 250_000

BINARY = {
    ast.Add: "add", ast.Sub: "sub", ast.Mult: "mul", ast.Div: "div", ast.FloorDiv: "floor_divide",
    ast.Mod: "remainder", ast.BitAnd: "bitwise_and", ast.BitOr: "bitwise_or",
    ast.BitXor: "bitwise_xor", ast.LShift: "bitwise_left_shift", ast.RShift: "bitwise_right_shift",
    ast.Eq: "eq", ast.NotEq: "ne", ast.Lt: "lt", ast.LtE: "le", ast.Gt: "gt", ast.GtE: "ge",
}  # fmt: skip


@dataclass(frozen=True)
class TextArgument:
    """A `str` argument, whose value is known only through the answers about it."""

    name: str


@dataclass(frozen=True)
class Lazy:
    """A value that asks its questions only if it is used."""

    force: Callable[[], Value]


Value = Node | TextArgument | str | None | tuple["Value", ...]
Scope = dict[str, Value | Lazy]


class TooLarge(Exception):
    """Unlike a `TypingError`, it makes no caller try another overload."""


class Cycle(Exception):
    """Formulas call each other. It passes through them all, to the outermost one's call."""


class Budget:
    """Bounds the work on one kernel, which loops and inlining can make exponential."""

    def __init__(self) -> None:
        self._total = self._formula = self._open = 0

    @contextmanager
    def formula(self) -> Iterator[bool]:
        """Gives whether this formula is the outermost, whose steps include those it inlines."""
        if not self._open:
            self._formula = 0
        self._open += 1
        try:
            yield self._open == 1
        finally:
            self._open -= 1

    def step(self) -> None:
        self._formula += 1
        self._total += 1
        if self._formula > MAX_STEPS:
            raise TooLarge(f"unrolled and inlined, the formula has more than {MAX_STEPS} steps")
        if self._total > MAX_TOTAL_STEPS:
            raise TooLarge(f"with its gradient, the kernel has more than {MAX_TOTAL_STEPS} steps")

    @property
    def is_spent(self) -> bool:
        return self._total > MAX_TOTAL_STEPS


def too_large(error: TooLarge) -> str:
    return f"{error}; split it into operators that a composite calls"


def unsupported(syntax: ast.expr) -> str:
    """Why a kernel's formula cannot have this expression."""
    remedy = "a composite can"
    match syntax:
        case ast.Call(func=ast.Attribute(attr=name)):
            remedy = f"call the operator by its bare name, as in `{name}(self)`"
        case ast.Attribute(attr=name) if name in CONSTANTS:
            remedy = f"write `{name}`"
    return f"a formula cannot contain `{ast.unparse(syntax)}`; {remedy}"


class Functions(Protocol):
    """Resolves the calls in a formula."""

    answers: Answers
    budget: Budget
    default_float: DType

    def call(self, name: str, args: list[Value], keywords: dict[str, Value]) -> Value: ...

    def power(self, base: Node, exponent: Node) -> Node: ...

    def asserted(self, value: Node, holds: Node, message: str) -> Node: ...


def number(value: Value) -> Node:
    if isinstance(value, Node):
        return value
    if value is None:
        raise TypingError("this can be None here; test it first, as in `x if y is None else x * y`")
    raise TypingError(
        f"expected a number, not a {'tuple' if isinstance(value, tuple) else 'string'}"
    )


def numbers(value: Value) -> tuple[Node, ...]:
    return tuple(map(number, value)) if isinstance(value, tuple) else (number(value),)


def _logic(conjunction: bool, operands: Iterable[Node]) -> Node:
    """Takes no operand after one that decides the result, as it may be invalid in this case."""
    result = algebra.TRUE if conjunction else algebra.FALSE
    for later in map(algebra.truth, operands):
        if result.op != "constant" and algebra.may_raise(later):
            # As a branch, the later operand raises only where it is reached.
            branches = (later, algebra.FALSE) if conjunction else (algebra.TRUE, later)
            result = algebra.select(result, *branches)
        else:
            result = (algebra.both if conjunction else algebra.either)(result, later)
        if result.op == "constant" and result.detail != conjunction:
            break
    return result


class Evaluator:
    """Runs one piece of code in a scope, which its assignments change."""

    def __init__(self, code: Code, scope: Scope, functions: Functions) -> None:
        self._code, self._scope, self._functions = code, scope, functions
        self._step = functions.budget.step
        self._statement, self._is_outermost = code.statements[0], False
        self._assertions: list[tuple[Node, str]] = []

    @contextmanager
    def _within_budget(self) -> Iterator[None]:
        budget = self._functions.budget
        with budget.formula() as self._is_outermost:
            try:
                yield
            except TooLarge as error:
                if not self._is_outermost or budget.is_spent:
                    raise
                raise self._code.error(self._statement, too_large(error)) from None

    def _run(self, statements: tuple[ast.stmt, ...]) -> None:
        for statement in statements:
            self._statement = statement
            self._block([statement])

    def run(self) -> None:
        with self._within_budget():
            self._run(self._code.statements)

    def results(self) -> tuple[Node, ...]:
        result = self._code.result
        with self._within_budget():
            self._run(self._code.statements[:-1])
            self._statement = self._code.statements[-1]
            try:
                return self.asserted(numbers(self._value(result)))
            except TypingError as error:
                raise self._code.error(result, str(error)) from None

    def asserted(self, values: tuple[Node, ...]) -> tuple[Node, ...]:
        """The values, which now raise wherever an `assert` that has run does not hold."""
        for holds, message in self._assertions:
            values = tuple(self._functions.asserted(value, holds, message) for value in values)
        return values

    def _block(self, statements: list[ast.stmt]) -> None:
        for statement in statements:
            match statement:
                case ast.Assign(targets=targets, value=value):
                    assigned = self._value(value)
                    for target in targets:
                        self._assign(target, assigned)
                case ast.AugAssign(target=ast.Name(id=name) as target, op=op, value=value):
                    current = ast.copy_location(ast.Name(name, ast.Load()), target)
                    self._assign(
                        target,
                        self._value(ast.copy_location(ast.BinOp(current, op, value), target)),
                    )
                case ast.For(
                    iter=ast.Call(
                        func=ast.Name(id="range"),
                        args=[ast.Constant(value=int(count))],
                        keywords=[],
                    ),
                    orelse=[],
                ):
                    self._loop(statement, count)
                case ast.For():
                    raise self._code.error(statement, "a loop is written `for _ in range(LITERAL)`")
                case ast.Assert(test=test, msg=ast.Constant(value=str(message))):
                    if (holds := algebra.truth(self._number(test))) is not algebra.TRUE:
                        self._assertions.append((holds, message))
                case ast.Assert():
                    raise self._code.error(
                        statement, 'an assertion is written `assert condition, "message"`'
                    )
                case ast.Expr():
                    raise self._code.error(statement, "this value is unused; assign it to a name")
                case ast.If():
                    raise self._code.error(
                        statement, "a formula has no `if` statement; write `a if condition else b`"
                    )
                case ast.Return():
                    raise self._code.error(
                        statement, "a formula has no `return`; end it with an expression"
                    )
                case _:
                    raise self._code.error(
                        statement,
                        "a formula has only assignments, `assert` and `for` loops; a composite "
                        "has more",
                    )

    def _loop(self, loop: ast.For, count: int) -> None:
        for index in range(count):
            self._step()
            self._assign(loop.target, algebra.constant(index))
            self._block(loop.body)

    def _key(self, name: str) -> str:
        """A formula writes `lambda_` for the argument `lambda`."""
        stem = name.removesuffix("_")
        return stem if keyword.iskeyword(stem) and stem in self._scope else name

    def _assign(self, target: ast.expr, value: Value) -> None:
        if isinstance(target, ast.Name):
            self._scope[self._key(target.id)] = value
        elif not isinstance(target, ast.Tuple):
            raise self._code.error(target, "only names can be assigned to")
        elif not isinstance(value, tuple) or len(value) != len(target.elts):
            raise self._code.error(target, f"expected {len(target.elts)} values to unpack")
        else:
            for part, item in zip(target.elts, value, strict=True):
                self._assign(part, item)

    def _value(self, syntax: ast.expr) -> Value:
        self._step()
        try:
            return self._evaluate(syntax)
        except Cycle as error:
            if not self._is_outermost:
                raise
            raise self._code.error(syntax, str(error)) from None
        except TypingError as error:
            raise self._code.error(syntax, str(error)) from None

    def _number(self, syntax: ast.expr) -> Node:
        try:
            return number(self._value(syntax))
        except TypingError as error:
            raise self._code.error(syntax, str(error)) from None

    def _apply(self, name: str, *args: Node) -> Node:
        return algebra.apply(name, args, self._functions.default_float)

    def _exclusive_or(self, left: Node, right: Node) -> Node:
        if left.dtype.inexact or right.dtype.inexact:
            raise TypingError("`^` is the exclusive or of integers; write a power as `**`")
        return self._apply("bitwise_xor", left, right)

    def _evaluate(self, syntax: ast.expr) -> Value:
        match syntax:
            case ast.Constant(value=bool() | int() | float() | complex() as literal):
                return algebra.constant(literal)
            case ast.Constant(value=str() | None as static):
                return static
            case ast.Name(id=name):
                return self._name(name)
            case ast.Tuple(elts=parts) | ast.List(elts=parts):
                return tuple(map(self._value, parts))
            case ast.BinOp(left=left, op=ast.Pow(), right=right):
                return self._functions.power(self._number(left), self._number(right))
            case ast.BinOp(left=left, op=ast.BitXor(), right=right):
                return self._exclusive_or(self._number(left), self._number(right))
            case ast.BinOp(left=left, op=op, right=right) if type(op) in BINARY:
                return self._apply(BINARY[type(op)], self._number(left), self._number(right))
            case ast.UnaryOp(op=ast.Not(), operand=operand):
                return algebra.negate(algebra.truth(self._number(operand)))
            case ast.UnaryOp(op=ast.UAdd(), operand=operand):
                return self._number(operand)
            case ast.UnaryOp(op=op, operand=operand):
                return self._apply(
                    "neg" if isinstance(op, ast.USub) else "bitwise_not", self._number(operand)
                )
            case ast.BoolOp(op=op, values=operands):
                return _logic(isinstance(op, ast.And), map(self._number, operands))
            case ast.Compare():
                return _logic(True, self._comparisons(syntax))
            case ast.IfExp(test=test, body=yes, orelse=no):
                condition = algebra.truth(self._number(test))
                if condition.op == "constant":
                    return self._value(yes if condition.detail else no)
                return self._select(condition, self._value(yes), self._value(no))
            case ast.Subscript(value=whole, slice=index):
                return self._item(self._value(whole), self._number(index))
            case ast.Call(func=ast.Name(id=name)):
                return self._call(name, syntax)
        raise TypingError(unsupported(syntax))

    def _name(self, name: str) -> Value:
        if (key := self._key(name)) in self._scope:
            value = self._scope[key]
            return value.force() if isinstance(value, Lazy) else value
        if name in CONSTANTS:
            return algebra.constant(CONSTANTS[name])
        known = [key + "_" * keyword.iskeyword(key) for key in (*self._scope, *CONSTANTS)]
        raise TypingError(unknown_name(name, known))

    def _call(self, name: str, syntax: ast.Call) -> Value:
        if name in self._scope:
            raise TypingError(
                f"`{name}` is a value here, which hides the function of that name; rename it"
            )
        args = list(map(self._value, syntax.args))
        keywords = {str(named.arg): self._value(named.value) for named in syntax.keywords}
        return self._functions.call(name, args, keywords)

    def _item(self, whole: Value, index: Node) -> Value:
        if not isinstance(whole, tuple):
            raise TypingError("only a tuple can be indexed; a formula sees one element at a time")
        if type(index.detail) is not int or not -len(whole) <= index.detail < len(whole):
            raise TypingError(f"the index must be a literal from 0 to {len(whole) - 1}")
        return whole[index.detail]

    def _select(self, condition: Node, yes: Value, no: Value) -> Value:
        self._step()
        if not isinstance(yes, tuple) or not isinstance(no, tuple):
            return algebra.select(condition, number(yes), number(no), self._functions.default_float)
        if len(yes) != len(no):
            raise TypingError(f"one branch has {len(yes)} values, and the other {len(no)}")
        return tuple(self._select(condition, *pair) for pair in zip(yes, no, strict=True))

    def _comparisons(self, syntax: ast.Compare) -> Iterator[Node]:
        left = self._value(syntax.left)
        for op, operand in zip(syntax.ops, syntax.comparators, strict=True):
            right = self._value(operand)
            yield self._compare(left, op, right)
            left = right

    def _compare(self, left: Value, op: ast.cmpop, right: Value) -> Node:
        if isinstance(left, Node) and isinstance(right, Node) and type(op) in BINARY:
            return self._apply(BINARY[type(op)], left, right)
        if isinstance(op, ast.In | ast.NotIn) and isinstance(right, tuple):
            found = algebra.FALSE
            for candidate in right:
                found = algebra.either(found, self._compare(left, ast.Eq(), candidate))
        elif isinstance(op, ast.Is | ast.IsNot | ast.Eq | ast.NotEq):
            found = algebra.constant(self._same(left, right))
        else:
            found = self._apply("lt", number(left), number(right))
        return algebra.negate(found) if isinstance(op, ast.NotIn | ast.IsNot | ast.NotEq) else found

    def _same(self, left: Value, right: Value) -> bool:
        if left is None or right is None or (isinstance(left, str) and isinstance(right, str)):
            return left == right
        for argument, text in ((left, right), (right, left)):
            if isinstance(argument, TextArgument) and isinstance(text, str):
                return ask(self._functions.answers, Question(argument.name, "equals", text))
        raise TypingError("`is` takes None, and a str argument compares only with a quoted string")
