"""Calls in formulas: how their arguments promote, and what they expand to."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from .._diagnostics import SourceError
from .._dtypes import BOOL, FLOAT64, INT64, UINT64, WIDEST, DType, Kind
from .._front.code import Code
from .._front.model import Operator, Pack, Parameter, Pointwise, Rowwise
from . import algebra
from .algebra import TypingError
from .cases import Answers
from .evaluate import Budget, Cycle, Evaluator, Scope, TooLarge, Value, number
from .folds import row_sum
from .graph import Node, Type, make, rewrite
from .lookup import (
    CONVERSIONS,
    INTRINSICS,
    TWO_ARGUMENT,
    bind,
    check_strings,
    require_arity,
    resolve,
    why_not,
)
from .primitives import Primitive
from .scalar_integers import without_wrapping

MAX_INLINING = 24


class Callee(NamedTuple):
    """What a `call` node calls. Its other arguments are the node's own, in order."""

    operator: Operator
    statics: tuple[tuple[str, Value], ...]
    common: Type
    output: int
    varies: bool = True  # along the row; only a `row_call` reads this

    def arguments(self, nodes: Iterable[Node]) -> dict[str, Value]:
        statics, remaining = dict(self.statics), iter(nodes)
        return {
            p.name: statics[p.name] if p.name in statics else next(remaining)
            for p in self.operator.parameters
        }


def own_dtype(parameter: Parameter, default_float: DType) -> DType:
    """What a loop reads an argument as, if `arg_dtypes` keeps it out of promotion."""
    dtypes = parameter.own_dtypes or ()
    if len(dtypes) == 1:
        return next(iter(dtypes)).compute
    kind = max(dtype.kind for dtype in dtypes)
    return algebra.raise_kind(Type(BOOL), kind, default_float).dtype


def scalar_dtype(parameter: Parameter, common: DType) -> DType:
    """The full-precision dtype of a number that is passed for this parameter."""
    if parameter.is_tensor or "Scalar" in parameter.kinds:
        return UINT64 if common is UINT64 else WIDEST[common.kind]
    return {"int": INT64, "float": FLOAT64, "bool": BOOL}[parameter.kinds[0]]


def settle(node: Node, common: Type, default_float: DType) -> Node:
    """Gives a result that is only Python numbers the dtype of the operator's inputs."""
    if not node.type.weak or (common.weak and node.uniform):
        return node
    if node.dtype is BOOL:
        return algebra.cast(node, Type(BOOL))
    return algebra.cast(node, algebra.common_type((node.type, common), default_float))


class Elaborator:
    """Types the formulas of one case of one operator, for one common dtype."""

    along_rows = False

    def __init__(self, pack: Pack, answers: Answers, common: DType) -> None:
        self.pack, self.answers, self.common = pack, answers, common
        self.default_float = common.real if common.inexact else FLOAT64
        self.budget = Budget()
        self._inlining: list[Operator] = []
        self._expansions: dict[tuple[Operator, tuple[Value, ...]], tuple[Node, ...]] = {}

    def evaluator(
        self, code: Code, scope: Scope, author: Operator, defining: bool = False
    ) -> Evaluator:
        """`defining` says that the code is the author's own body, where its name is not itself."""
        return Evaluator(code, scope, _Names(self, author, defining))

    def body(self, operator: Operator, scope: Scope, common: Type) -> tuple[Node, ...]:
        """The outputs of a pointwise operator, or the new values of the arguments it changes."""
        assert isinstance(operator.body, Pointwise | Rowwise)
        if operator in self._inlining:
            cycle = (*self._inlining[self._inlining.index(operator) :], operator)
            raise Cycle(
                f"formulas call each other in a cycle: {' -> '.join(op.name for op in cycle)}; "
                "calls are inlined, so write a `for` loop"
            )
        if len(self._inlining) > MAX_INLINING:
            raise TooLarge(f"its calls are nested more than {MAX_INLINING} deep")
        code = operator.body.formula.for_dtype(common.dtype)
        evaluator = self.evaluator(code, scope, operator, defining=True)
        self._inlining.append(operator)
        try:
            results = (
                self._stored(operator, code, scope, evaluator)
                if operator.mutated
                else evaluator.results()
            )
        finally:
            self._inlining.pop()
        expected = len(operator.mutated or operator.schema.returns)
        if len(results) != expected:
            raise code.error(
                code.statements[-1],
                f"the formula gives {len(results)} values, but the schema returns {expected}; "
                "change one to fit",
            )
        return tuple(settle(result, common, self.default_float) for result in results)

    @staticmethod
    def _stored(
        operator: Operator, code: Code, scope: Scope, evaluator: Evaluator
    ) -> tuple[Node, ...]:
        evaluator.run()
        stored = []
        for parameter in operator.mutated:
            value = scope[parameter.name]
            if parameter.variable not in code.assigned or not isinstance(value, Node):
                raise code.error(
                    code.statements[0],
                    f"`{parameter.name}` is marked as changed, so assign a number to it",
                )
            stored.append(value)
        return evaluator.asserted(tuple(stored))

    def _common_type(self, operator: Operator, given: dict[str, Value]) -> Type:
        values = (given[p.name] for p in operator.parameters if p.promotes)
        common = algebra.common_type(
            (v.type for v in values if isinstance(v, Node)), self.default_float
        )
        lowest = min(dtype.kind for dtype in operator.dtypes)
        if operator.promote == "float":
            common = algebra.raise_kind(common, Kind.FLOATING, self.default_float)
        elif (
            operator.promote == "int64" and not common.dtype.inexact and common.dtype is not UINT64
        ):
            common = Type(INT64, common.weak)
        elif common.weak:
            common = algebra.raise_kind(common, lowest, self.default_float)
        if common.dtype not in {dtype.compute for dtype in operator.dtypes}:
            raise TypingError(
                f"`{operator.name}` does not take {common.dtype.name}; change `dtypes`, or "
                "give that dtype a formula of its own"
            )
        return common

    def _convert(
        self, operator: Operator, parameter: Parameter, value: Value, common: Type
    ) -> Value:
        if value is None and parameter.optional:
            return None
        where = f"`{parameter.name}` of `{operator.name}`"
        if parameter.kinds == ("str",):
            if isinstance(value, Node | tuple) or value is None:
                raise TypingError(f"{where} must be a string")
            return value
        node = number(value)
        if parameter.own_dtypes:
            if node.dtype.kind not in {dtype.kind for dtype in parameter.own_dtypes}:
                raise TypingError(f"{where} cannot be {node.dtype.name}")
            return algebra.cast(node, Type(own_dtype(parameter, self.default_float)))
        if parameter.is_tensor and not node.type.weak:
            return algebra.cast(node, common)
        if parameter.kinds == ("ScalarType",) or not (parameter.is_tensor or node.uniform):
            raise TypingError(f"{where} must be the same for every element")
        dtype = scalar_dtype(parameter, common.dtype)
        if node.dtype.kind > dtype.kind and not (
            parameter.follows and node.dtype.kind is Kind.INTEGRAL
        ):
            raise TypingError(f"{where} cannot be {node.dtype.name} here")
        return algebra.cast(node, Type(dtype, weak=True))

    def _expand(
        self, operator: Operator, given: dict[str, Value], common: Type
    ) -> tuple[Node, ...]:
        key = (operator, tuple(given.values()))
        if key not in self._expansions:
            results = []
            for result, wanted in zip(
                self.body(operator, dict(given), common), operator.result_dtypes, strict=True
            ):
                model = given[wanted.name] if isinstance(wanted, Parameter) else None
                dtype = model.dtype if isinstance(model, Node) else wanted
                results.append(
                    algebra.cast(result, Type(dtype.compute))
                    if isinstance(dtype, DType)
                    else result
                )
            self._expansions[key] = tuple(results)
        return self._expansions[key]

    def call(self, operator: Operator, given: dict[str, Value]) -> tuple[Node, ...]:
        """Inlines the operator, unless it has a derivative of its own, which must win."""
        common = self._common_type(operator, given)
        given = {
            p.name: self._convert(operator, p, given[p.name], common) for p in operator.parameters
        }
        check_strings(operator, given)
        results = self._expand(operator, given, common)
        nodes = tuple(value for value in given.values() if isinstance(value, Node))
        statics = tuple(item for item in given.items() if not isinstance(item[1], Node))
        return self._call_nodes(Callee(operator, statics, common, 0), nodes, results)

    def _call_nodes(
        self, callee: Callee, args: tuple[Node, ...], results: tuple[Node, ...]
    ) -> tuple[Node, ...]:
        if callee.operator.derivative is None:
            return results
        return tuple(
            make("call", result.type, args, callee._replace(output=index))
            for index, result in enumerate(results)
        )

    def defaults(self, operator: Operator) -> dict[str, Value]:
        """The arguments that a call in this formula gets in place of the schema's defaults."""
        return {}

    def lower(self, roots: Iterable[Node]) -> tuple[Node, ...]:
        """The same values in primitives alone."""
        return rewrite(roots, self._lower_node)

    def without_faults(self, roots: Iterable[Node]) -> tuple[Node, ...]:
        """For tensor operations, which would also divide by zero in an untaken branch."""

        def inline(node: Node, args: tuple[Node, ...]) -> Node:
            exact = node.op == "call" and not any(arg.dtype.inexact for arg in args)
            return self._lower_node(node, args) if exact else node.with_args(args)

        def defuse(node: Node, args: tuple[Node, ...]) -> Node:
            if node.op == "assertion":
                return args[1]
            if not algebra.divides_integers(node):
                return without_wrapping(node.with_args(args))
            divisor = algebra.select(algebra.truth(args[1]), args[1], algebra.constant(1))
            return node.with_args((args[0], divisor))

        return rewrite(rewrite(roots, inline), defuse)

    def _lower_node(self, node: Node, args: tuple[Node, ...]) -> Node:
        if node.op in ("detach", "gate"):
            return args[-1]
        if node.op == "select":
            return algebra.select(args[0], args[1], args[2])
        if node.op not in ("call", "row_call"):
            return without_wrapping(node.with_args(args))
        callee: Callee = node.detail
        expansion = self._expand(callee.operator, callee.arguments(args), callee.common)[
            callee.output
        ]
        return algebra.cast(rewrite([expansion], self._lower_node, args)[0], node.type)


class _Names:
    """The functions that one author's formulas can call."""

    def __init__(self, elaborator: Elaborator, author: Operator, defining: bool) -> None:
        self._elaborator = elaborator
        self._pack = elaborator.pack.owner(author)
        self._exclude = author if defining else None
        self._sees_a_row = isinstance(author.body, Rowwise)
        self.answers, self.default_float = elaborator.answers, elaborator.default_float
        self.budget = elaborator.budget

    def power(self, base: Node, exponent: Node) -> Node:
        return number(self._call(self._pack.builtin or self._pack, "pow", [base, exponent], {}))

    def asserted(self, value: Node, holds: Node, message: str) -> Node:
        if self._sees_a_row and holds.varies and not value.varies:
            failures = row_sum(algebra.cast(algebra.negate(holds), Type(INT64)))
            holds = algebra.negate(algebra.truth(failures))
        return make("assertion", value.type, (holds, value), message)

    def call(self, name: str, args: list[Value], keywords: dict[str, Value]) -> Value:
        if name not in INTRINSICS:
            return self._call(self._pack, name, args, keywords)
        nodes = self._positional(name, INTRINSICS[name], args, keywords)
        if name == "is_scalar":
            return algebra.constant(nodes[0].uniform)
        if name in CONVERSIONS:
            return algebra.converted(nodes[0], CONVERSIONS[name])
        if name == "detach":
            return nodes[0] if nodes[0].uniform else make("detach", nodes[0].type, nodes)
        return algebra.apply(TWO_ARGUMENT[name], nodes, self.default_float)

    @staticmethod
    def _positional(
        name: str, arity: int, args: list[Value], keywords: dict[str, Value]
    ) -> tuple[Node, ...]:
        require_arity(name, arity, len(args), bool(keywords))
        return tuple(map(number, args))

    def _call(self, pack: Pack, name: str, args: list[Value], keywords: dict[str, Value]) -> Value:
        if name == "pow" and len(args) == 2:
            args = [self._base_of_power(*args), args[1]]
        target = resolve(pack, name, self._exclude, self._elaborator.along_rows)
        if isinstance(target, Primitive):
            return algebra.apply(
                name, self._positional(name, target.arity, args, keywords), self.default_float
            )
        if target is None:
            raise TypingError(why_not(self._pack, name, self._exclude, self._elaborator.along_rows))
        *earlier, last = target
        for operator in earlier:
            try:
                return self._invoke(operator, args, keywords)
            except TypingError:
                continue
        return self._invoke(last, args, keywords)

    def _base_of_power(self, base: Value, exponent: Value) -> Value:
        """Between Python integers, `10 ** -3` is a float. So is `10 ** n` among floats."""
        if not isinstance(base, Node) or not isinstance(exponent, Node):
            return base
        if not all(node.type.weak and not node.dtype.inexact for node in (base, exponent)):
            return base
        if exponent.op != "constant":
            fractional = self._elaborator.common.inexact
        elif base.op == "constant" and self._elaborator.common.inexact and exponent.detail > 0:
            fractional = abs(base.detail) ** min(exponent.detail, 64) > INT64.bounds[1]
        else:
            fractional = exponent.detail < 0
        return algebra.cast(base, Type(FLOAT64, weak=True)) if fractional else base

    def _invoke(self, operator: Operator, args: list[Value], keywords: dict[str, Value]) -> Value:
        try:
            given = bind(operator, args, keywords, self._elaborator.defaults(operator))
            results = self._elaborator.call(operator, given)
        except SourceError as error:
            # The callee may be sound, and in a file that this author has never seen.
            raise TypingError(f"in `{operator.name}`: {error.message}") from None
        return results[0] if len(results) == 1 else results
