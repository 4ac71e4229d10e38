"""Evaluates a formula's syntax to typed nodes."""

from __future__ import annotations

import ast
import keyword
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, partial
from typing import Protocol

from .._diagnostics import SourceError, suggestion
from .._dtypes import BY_NAME, FLOAT32, FLOAT64, DType
from .._front.code import Code, unknown_name
from . import algebra, draws
from .algebra import TypingError
from .cases import Answers, Question, ask
from .folds import Along
from .graph import Axis, Node
from .recurrences import Loops

CONSTANTS = {"pi": math.pi, "inf": math.inf, "nan": math.nan}
MAX_STEPS = 20_000
MAX_TOTAL_STEPS = 250_000
DRAWS_ELSEWHERE = "only a pointwise, rowwise or indexed operator's own formula can draw numbers"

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


class Unsettled:
    """A value that is no number yet, such as an array without its subscripts."""

    def why_not_a_number(self) -> str:
        raise NotImplementedError


Value = Node | TextArgument | Along | Unsettled | str | None | tuple["Value", ...]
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

    @contextmanager
    def trial(self) -> Iterator[None]:
        """Steps that end in an exception count only towards the kernel's limit."""
        before = self._formula
        try:
            yield
        except Exception:
            self._formula = before
            raise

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
    row: tuple[Axis, ...]  # along which its reductions run
    loops: Loops
    max_steps: int
    keeps_loops: bool  # the kernel can have loops with state
    unrolls: bool  # it cannot, and no other kernel could take its place
    may_draw: bool

    def lower(self, roots: Iterable[Node]) -> tuple[Node, ...]: ...

    def call(self, name: str, args: list[Value], keywords: dict[str, Value]) -> Value: ...

    def power(self, base: Node, exponent: Node) -> Node: ...

    def asserted(self, value: Node, holds: Node, message: str) -> Node: ...


def number(value: Value) -> Node:
    if isinstance(value, Node):
        return value
    if isinstance(value, Unsettled):
        raise TypingError(value.why_not_a_number())
    if value is None:
        raise TypingError("this can be None here; test it first, as in `x if y is None else x * y`")
    raise TypingError(
        f"expected a number, not a {'tuple' if isinstance(value, tuple) else 'string'}"
    )


def numbers(value: Value) -> tuple[Node, ...]:
    return tuple(map(number, value)) if isinstance(value, tuple) else (number(value),)


def refusing(message: str) -> Lazy:
    """For a name that must not be read."""

    def refuse() -> Value:
        raise TypingError(message)

    return Lazy(refuse)


def forced(value: Value | Lazy) -> Value:
    return value.force() if isinstance(value, Lazy) else value


UNSET = refusing("this has no value")


class Evaluator:
    """Runs one piece of code in a scope, which its assignments change."""

    def __init__(self, code: Code, scope: Scope, functions: Functions) -> None:
        self._code, self._scope, self._functions = code, scope, functions
        self._step = functions.budget.step
        self._statement, self._is_outermost = code.statements[0], False
        self._assertions: list[tuple[Node, str]] = []
        self._path: tuple[Node, ...] = ()  # the conditions under which this point is reached

    @contextmanager
    def _assuming(self, condition: Node) -> Iterator[None]:
        outer, self._path = self._path, (*self._path, condition)
        try:
            yield
        finally:
            self._path = outer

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
            self._execute(statement)

    def _execute(self, statement: ast.stmt) -> None:
        match statement:
            case ast.Assign(targets=targets, value=value):
                assigned = self._value(value)
                for target in targets:
                    self._assign(target, assigned)
            case ast.AugAssign(target=ast.Name() | ast.Subscript() as target, op=op, value=value):
                updated = ast.copy_location(ast.BinOp(target, op, value), target)
                self._assign(target, self._value(updated))
            case ast.If():
                self._branch(statement)
            case ast.Assert(test=test, msg=ast.Constant(value=str(message))):
                self._assert(algebra.truth(self._number(test)), message)
            case ast.Assert():
                raise self._code.error(
                    statement, 'an assertion is written `assert condition, "message"`'
                )
            case ast.Pass():
                pass
            case ast.Expr():
                raise self._code.error(statement, "this value is unused; assign it to a name")
            case ast.Return():
                raise self._code.error(
                    statement, "a formula has no `return`; end it with an expression"
                )
            case _:
                raise self._code.error(
                    statement,
                    "a formula has only assignments, `assert`, `if` and loops; a composite has "
                    "more",
                )

    def _assert(self, holds: Node, message: str) -> None:
        holds = algebra.either(algebra.negate(algebra.all_of(self._path)), holds)
        if holds is not algebra.TRUE:
            self._assertions.append((holds, message))

    def _branch(self, statement: ast.If) -> None:
        condition = algebra.truth(self._number(statement.test))
        if condition.op == "constant":
            self._block(statement.body if condition.detail else statement.orelse)
            return
        before, after = dict(self._scope), []
        for holds, block in (
            (condition, statement.body),
            (algebra.negate(condition), statement.orelse),
        ):
            with self._assuming(holds):
                self._block(block)
            after.append(dict(self._scope))
            self._scope.clear()
            self._scope.update(before)
        for name in after[0] | after[1]:
            yes, no = (scope.get(name, UNSET) for scope in after)
            self._scope[name] = self._joined(name, condition, yes, no)

    def _joined(
        self, name: str, condition: Node, yes: Value | Lazy, no: Value | Lazy
    ) -> Value | Lazy:
        """A name's value after an `if`."""
        if yes is no:
            return yes
        if UNSET in (yes, no):
            return refusing(f"`{name}` is set in only one branch; give it a value before the `if`")
        if isinstance(yes, Node) and isinstance(no, Node):
            return self._select(condition, yes, no)

        def chosen() -> Value:
            with self._assuming(condition):
                first = forced(yes)
            with self._assuming(algebra.negate(condition)):
                return self._select(condition, first, forced(no))

        return Lazy(cache(chosen))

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

    def _located(self, syntax: ast.AST, error: TypingError) -> SourceError:
        return self._code.error(syntax, str(error))

    def _value(self, syntax: ast.expr) -> Value:
        self._step()
        try:
            return self._evaluate(syntax)
        except Cycle as error:
            if not self._is_outermost:
                raise
            raise self._code.error(syntax, str(error)) from None
        except TypingError as error:
            raise self._located(syntax, error) from None

    def _number(self, syntax: ast.expr) -> Node:
        try:
            return number(self._value(syntax))
        except TypingError as error:
            raise self._located(syntax, error) from None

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
                terms = (partial(self._number, operand) for operand in operands)
                return self._logic(isinstance(op, ast.And), terms)
            case ast.Compare():
                return self._logic(True, [self._comparisons(syntax).__next__] * len(syntax.ops))
            case ast.IfExp(test=test, body=yes, orelse=no):
                condition = algebra.truth(self._number(test))
                if condition.op == "constant":
                    return self._value(yes if condition.detail else no)
                with self._assuming(condition):
                    chosen = self._value(yes)
                with self._assuming(algebra.negate(condition)):
                    return self._select(condition, chosen, self._value(no))
            case ast.Subscript(value=whole, slice=index):
                return self._item(self._value(whole), self._number(index))
            case ast.Call(ast.Name(id=name)) if (
                syntax in self._code.draws and name not in self._scope
            ):
                return self._draw(name, syntax)
            case ast.Call(func=ast.Name(id=name)):
                return self._call(name, syntax)
            case ast.Call(ast.Attribute(operand, "to"), [wanted], []):
                return algebra.converted(self._number(operand), self._dtype(wanted))
        raise TypingError(unsupported(syntax))

    def _draw_indices(self) -> Sequence[Node]:
        """Those for each of whose values `rand()` gives a number, besides the item's."""
        return ()

    def _draw(self, name: str, syntax: ast.Call) -> Node:
        if not self._functions.may_draw:
            raise TypingError(DRAWS_ELSEWHERE)
        named = {
            each.arg: self._dtype(each.value) for each in syntax.keywords if each.arg == "dtype"
        }
        dtype = named.get("dtype", self._functions.default_float)
        if len(named) < len(syntax.keywords) or dtype not in (FLOAT32, FLOAT64):
            raise TypingError(f"`{name}` takes only a `dtype=`, which is float32 or float64")
        return draws.draw(name, self._code.draws.index(syntax), self._draw_indices(), dtype)

    def _dtype(self, syntax: ast.expr) -> DType:
        if not isinstance(syntax, ast.Name) or syntax.id not in BY_NAME:
            hint = suggestion(ast.unparse(syntax).rpartition(".")[2], BY_NAME)
            raise self._code.error(syntax, f"expected a dtype's bare name, such as `int32`{hint}")
        return BY_NAME[syntax.id]

    def _logic(self, conjunction: bool, operands: Iterable[Callable[[], Node]]) -> Node:
        """Takes no operand after one that decides the result, as it may be invalid in this case."""
        result = algebra.TRUE if conjunction else algebra.FALSE
        for operand in operands:
            with self._assuming(result if conjunction else algebra.negate(result)):
                later = algebra.truth(operand())
            if result.op != "constant" and algebra.may_raise(later):
                # As a branch, the later operand raises only where it is reached.
                branches = (later, algebra.FALSE) if conjunction else (algebra.TRUE, later)
                result = algebra.select(result, *branches)
            else:
                result = (algebra.both if conjunction else algebra.either)(result, later)
            if result.op == "constant" and result.detail != conjunction:
                break
        return result

    def _name(self, name: str) -> Value:
        if (key := self._key(name)) in self._scope:
            return forced(self._scope[key])
        if name in CONSTANTS:
            return algebra.constant(CONSTANTS[name])
        known = [key + "_" * keyword.iskeyword(key) for key in (*self._scope, *CONSTANTS)]
        raise TypingError(unknown_name(name, [*filter(str.isidentifier, known)]))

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
            raise TypingError(
                "only a tuple can be indexed here; an `indexed` formula has subscripts"
            )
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
