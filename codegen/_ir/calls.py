"""Calls in formulas: how their arguments promote, and what they expand to."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

from .._diagnostics import SourceError
from .._dtypes import BOOL, FLOAT64, INT64, UINT64, WIDEST, DType, Kind
from .._front.code import Code
from .._front.model import Body, Operator, Pack, Parameter, Pointwise, Reduction, Rowwise, Traced
from . import algebra
from .algebra import TypingError
from .cases import Answers
from .evaluate import Budget, Cycle, Evaluator, Lazy, Scope, TooLarge, Value, forced, number
from .folds import Along, how_many
from .graph import Axis, Node, Type, make, rewrite, walk
from .lookup import (
    INTRINSICS,
    TWO_ARGUMENT,
    bind,
    check_strings,
    require_arity,
    resolve,
    why_not,
)
from .loops import LoopEvaluator
from .primitives import Primitive
from .recurrences import Loops
from .reductions import ReductionTyper, settle
from .scalar_integers import without_wrapping
from .traces import traced_values

MAX_INLINING = 24
# What becomes of a loop that is not short: it is kept, or unrolled if it can be, or `NeedsLoops`.
LongLoops = Literal["keep", "unroll", "raise"]


class Callee(NamedTuple):
    """What a `call` node calls. Its other arguments are the node's own, in order."""

    operator: Operator
    statics: tuple[tuple[str, Value], ...]
    common: Type
    output: int
    axes: tuple[Axis, ...] = ()  # that its `dim` stands for
    keeps_axes: bool = False
    is_filtered: bool = False  # a last argument says which terms count

    def arguments(self, nodes: Sequence[Node]) -> dict[str, Value]:
        statics, remaining = dict(self.statics), iter(nodes)
        if self.axes:
            statics["dim"] = Along(self.axes, nodes[-1] if self.is_filtered else algebra.TRUE)
        return {
            p.name: statics[p.name] if p.name in statics else next(remaining)
            for p in self.operator.parameters
        }


def position_names(along: Along | None) -> Scope:
    return {"index": Lazy(along.position), "count": Lazy(along.count)} if along else {}


def _along(operator: Operator, given: dict[str, Value]) -> Along | None:
    dim = given.get("dim")
    return dim if isinstance(dim, Along) and operator.has_rows else None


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


def _is_plain_sum(fold: Node) -> bool:
    return len(fold.detail.combine) == 1 and fold.detail.combiner == "add"


class Elaborator:
    """Types the formulas of one case of one operator, for one common dtype."""

    def __init__(
        self, pack: Pack, answers: Answers, common: DType, long_loops: LongLoops = "unroll"
    ) -> None:
        self.pack, self.answers, self.common = pack, answers, common
        self.long_loops, self.loops = long_loops, Loops()
        self.default_float = common.real if common.inexact else FLOAT64
        self.budget = Budget()
        self._inlining: list[Operator] = []
        self._expansions: dict[tuple[Operator, tuple[Value, ...]], tuple[Node, ...]] = {}
        self._lowered: dict[Node, Node] = {}  # or each line of a formula would lower all before it

    def functions(
        self, author: Operator, along: Along | None = None, defining: bool = False
    ) -> Names:
        """`defining` says that the code is the author's own body, where its name is not itself."""
        return Names(self, author, along, defining)

    def evaluator(
        self, code: Code, scope: Scope, author: Operator, along: Along | None = None
    ) -> Evaluator:
        return LoopEvaluator(code, scope, self.functions(author, along))

    def typer(
        self, operator: Operator, common: DType, scope: Scope, along: Along
    ) -> ReductionTyper:
        def run(code: Code, names: Scope) -> tuple[Node, ...]:
            return self.evaluator(code, names, operator).results()

        return ReductionTyper(operator, self, run, common, {**position_names(along), **scope})

    def body(
        self, operator: Operator, scope: Scope, common: Type, along: Along | None = None
    ) -> tuple[Node, ...]:
        """The outputs of an operator, or the new values of the arguments that it changes."""
        if isinstance(operator.body, Reduction):
            assert along is not None
            return self.typer(operator, common.dtype, scope, along).reducer().results(self, along)
        if isinstance(operator.body, Traced):
            return traced_values(self, operator.body, scope, along)
        assert isinstance(operator.body, Pointwise | Rowwise)
        scope = {**position_names(along), **scope}
        if operator in self._inlining:
            cycle = (*self._inlining[self._inlining.index(operator) :], operator)
            raise Cycle(
                f"formulas call each other in a cycle: {' -> '.join(op.name for op in cycle)}; "
                "calls are inlined, so write a `for` loop"
            )
        if len(self._inlining) > MAX_INLINING:
            raise TooLarge(f"its calls are nested more than {MAX_INLINING} deep")
        code = operator.body.formula.for_dtype(common.dtype)
        evaluator = LoopEvaluator(code, scope, self.functions(operator, along, defining=True))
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
            value = parameter.variable in code.assigned and forced(scope[parameter.name])
            if not isinstance(value, Node):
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
        if common.weak and common.dtype.inexact and operator.has_rows:
            # A row of Python numbers has the precision of the row that it stands in.
            return algebra.raise_kind(Type(BOOL), common.dtype.kind, self.default_float)
        return common

    def _convert(
        self, operator: Operator, parameter: Parameter, given: dict[str, Value], common: Type
    ) -> Value:
        value, along = given[parameter.name], _along(operator, given)
        if operator.has_rows and parameter.name in ("dim", "keepdim"):
            if not along:
                message = f"`{operator.name}` runs along the row here, so leave out its `dim`"
                raise TypingError(message)
            return along if parameter.name == "dim" else None
        varies = isinstance(value, Node) and along and not value.axes.isdisjoint(along.axes)
        if parameter.per_row and varies:
            raise TypingError(
                f"`{parameter.name}` of `{operator.name}` must have one value a row; if you pass "
                "an argument, list that under `per_row`"
            )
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
            outputs = self.body(operator, dict(given), common, _along(operator, given))
            for result, wanted in zip(outputs, operator.result_dtypes, strict=True):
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
        given = {p.name: self._convert(operator, p, given, common) for p in operator.parameters}
        check_strings(operator, given)
        results, along = self._expand(operator, given, common), _along(operator, given)
        args = tuple(value for value in given.values() if isinstance(value, Node))
        # Only a sum can be differentiated, or rendered as Python, without its operator.
        own = (node for node in walk(results, args) if node.op == "fold" and node not in args)
        if operator.derivative is None and (not along or all(map(_is_plain_sum, own))):
            return results
        statics = tuple(item for item in given.items() if not isinstance(item[1], Node | Along))
        callee = Callee(operator, statics, common, 0)
        if along:
            callee = callee._replace(axes=along.axes, is_filtered=along.passes is not algebra.TRUE)
            args += (along.passes,) if callee.is_filtered else ()
        return tuple(
            make(
                "call",
                result.type,
                args,
                callee._replace(output=index, keeps_axes=not result.axes.isdisjoint(callee.axes)),
            )
            for index, result in enumerate(results)
        )

    def lower(self, roots: Iterable[Node]) -> tuple[Node, ...]:
        """The same values in primitives alone."""
        roots, lowered = tuple(roots), self._lowered
        for node in walk(roots, lowered):
            if node not in lowered:
                lowered[node] = self._lower_node(node, tuple([lowered[a] for a in node.args]))
        return tuple(lowered[root] for root in roots)

    def without_faults(self, roots: Iterable[Node]) -> tuple[Node, ...]:
        """For tensor operations, which would also divide by zero in an untaken branch."""

        def inline(node: Node, args: tuple[Node, ...]) -> Node:
            exact = (
                node.op == "call" and not node.bound and not any(arg.dtype.inexact for arg in args)
            )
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
        if node.op in ("detach", "gate", "proxy"):
            return args[-1]
        if node.op == "select":
            return algebra.select(args[0], args[1], args[2])
        if node.op != "call":
            return without_wrapping(node.with_args(args))
        callee: Callee = node.detail
        expansion = self._expand(callee.operator, callee.arguments(args), callee.common)[
            callee.output
        ]
        return algebra.cast(rewrite([expansion], self._lower_node, args)[0], node.type)


class Names:
    """The functions that one author's formulas can call. Reductions run `along`, if it is given."""

    def __init__(
        self, elaborator: Elaborator, author: Operator, along: Along | None, defining: bool
    ) -> None:
        self._elaborator, self._along = elaborator, along
        self._pack = elaborator.pack.owner(author)
        self._exclude = author if defining else None
        self.answers, self.default_float = elaborator.answers, elaborator.default_float
        self.budget, self.common = elaborator.budget, elaborator.common
        self.row, self.loops = along.axes if along else (), elaborator.loops
        self.keeps_loops = elaborator.long_loops == "keep"
        self.unrolls = elaborator.long_loops == "unroll"
        self.max_steps, self.may_draw = author.max_steps, defining and self.keeps_loops

    def bodies(self, name: str) -> list[Body]:
        return [operator.body for operator in self._pack.named(name)[:1]]

    def is_builtin(self, name: str) -> bool:
        return all(self._pack.owner(each).builtin is None for each in self._pack.named(name))

    def lower(self, roots: Iterable[Node]) -> tuple[Node, ...]:
        return self._elaborator.lower(roots)

    def power(self, base: Node, exponent: Node) -> Node:
        return number(self._call(self._pack.builtin or self._pack, "pow", [base, exponent], {}))

    def asserted(self, value: Node, holds: Node, message: str) -> Node:
        if along := self._along:
            holds = algebra.either(algebra.negate(along.passes), holds)
            if value.axes.isdisjoint(along.axes) and not holds.axes.isdisjoint(along.axes):
                holds = algebra.negate(algebra.truth(how_many(algebra.negate(holds), along.axes)))
        return make("assertion", value.type, (holds, value), message)

    def call(self, name: str, args: list[Value], keywords: dict[str, Value]) -> Value:
        if name not in INTRINSICS:
            return self._call(self._pack, name, args, keywords)
        nodes = self._positional(name, INTRINSICS[name], args, keywords)
        if name == "is_scalar":
            return algebra.constant(nodes[0].uniform)
        if name in ("int", "float"):
            return algebra.as_kind(nodes[0], name, self.default_float)
        if name == "detach":
            return nodes[0] if nodes[0].uniform else make("detach", nodes[0].type, nodes)
        return algebra.apply(TWO_ARGUMENT[name], nodes, self.default_float)

    def reduce(
        self, name: str, args: list[Value], keywords: dict[str, Value], along: Along
    ) -> Value:
        """Calls a reduction on the terms of a generator."""
        author = self._exclude
        assert author is not None
        return Names(self._elaborator, author, along, True)._call(self._pack, name, args, keywords)

    @staticmethod
    def _positional(
        name: str, arity: int, args: list[Value], keywords: dict[str, Value]
    ) -> tuple[Node, ...]:
        require_arity(name, arity, len(args), bool(keywords))
        return tuple(map(number, args))

    def _call(self, pack: Pack, name: str, args: list[Value], keywords: dict[str, Value]) -> Value:
        if name == "pow" and len(args) == 2:
            args = [self._base_of_power(*args), args[1]]
        target = resolve(pack, name, self._exclude, bool(self._along))
        if isinstance(target, Primitive):
            return algebra.apply(
                name, self._positional(name, target.arity, args, keywords), self.default_float
            )
        if target is None:
            raise TypingError(why_not(self._pack, name, self._exclude, bool(self._along)))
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
        if operator.has_rows and not operator.parameter("dim"):
            raise TypingError(f"`{operator.name}` has no `dim`, so it cannot run along this row")
        try:
            given = bind(
                operator, args, keywords, {"dim": self._along} if operator.has_rows else {}
            )
            results = self._elaborator.call(operator, given)
        except SourceError as error:
            # The callee may be sound, and in a file that this author has never seen.
            raise TypingError(f"in `{operator.name}`: {error.message}") from None
        return results[0] if len(results) == 1 else results
