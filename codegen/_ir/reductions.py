"""Types the formulas of a reduction."""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import Protocol

from .._diagnostics import SourceError
from .._dtypes import BOOL, DType
from .._front.code import Code
from .._front.model import Formula, Operator, Pack, Reduction
from . import algebra, graph
from .evaluate import Scope, Value, forced, number
from .folds import Along, Fold, state_inputs, total
from .graph import ROW, Node, Type
from .primitives import PRIMITIVES, Primitive
from .properties import assertions

INDEX, COUNT = ROW.index, ROW.extent
POSITION_NAMES = ("index", "count")


class Lowering(Protocol):
    pack: Pack
    default_float: DType

    def lower(self, roots: Iterable[Node]) -> tuple[Node, ...]: ...


def settle(node: Node, common: Type, default_float: DType) -> Node:
    """Gives a result that is only Python numbers the dtype of the operator's inputs."""
    if not node.type.weak or (common.weak and node.uniform):
        return node
    if node.dtype is BOOL:
        return algebra.cast(node, Type(BOOL))
    return algebra.cast(node, algebra.common_type((node.type, common), default_float))


@dataclass(frozen=True)
class Reducer:
    """`combine` reads the states a[k] and b[k], and `outputs` read acc[k]; see `state_name`."""

    identity: tuple[Node, ...]
    map: tuple[Node, ...]
    combine: tuple[Node, ...]
    outputs: tuple[Node, ...]
    commutative: bool

    @property
    def sums(self) -> list[bool]:
        """Whether each part of the state is combined by `a + b`."""
        return [primitive is PRIMITIVES["add"] for primitive in _combiners(self.combine)]

    def _terms(self, along: Along) -> list[Node]:
        pairs = zip(self.map, self.identity, strict=True)
        return [algebra.select(along.passes, term, identity) for term, identity in pairs]

    def joint_fold(self, lowering: Lowering, along: Along) -> tuple[Node, ...]:
        """Each part of the final state, all from one fold."""
        terms = self._terms(along)
        identity, combine = lowering.lower(self.identity), lowering.lower(self.combine)
        args = (*terms, *graph.scalar_inputs(identity + combine))
        called = tuple(k for k, part in enumerate(self.combine) if part.op == "call")
        fold = Fold(identity, combine, self.commutative, 0, along.axes, called=called)
        return tuple(
            graph.make("fold", term.type, args, fold._replace(component=k))
            for k, term in enumerate(terms)
        )

    def finished(self, state: Sequence[Node]) -> tuple[Node, ...]:
        totals = zip(state_inputs("acc", self.map), state, strict=True)
        return graph.substitute(self.outputs, dict(totals))

    def results(self, lowering: Lowering, along: Along) -> tuple[Node, ...]:
        """Within another formula, where separate sums can be shared with that formula's own."""
        if all(self.sums):
            return self.finished([total(term, along.axes) for term in self._terms(along)])
        return self.finished(self.joint_fold(lowering, along))


def _combiners(combine: tuple[Node, ...]) -> list[Primitive | None]:
    """For each part of the state that is one primitive of its own `a` and `b`, that primitive."""
    pairs = zip(state_inputs("a", combine), state_inputs("b", combine), strict=True)
    return [
        node.detail if node.op == "primitive" and set(node.args) == set(pair) else None
        for node, pair in zip(combine, pairs, strict=True)
    ]


def _as_value(nodes: tuple[Node, ...]) -> Value:
    return nodes[0] if len(nodes) == 1 else nodes


def _shape(
    roots: tuple[Node, ...], rename: dict[Node, Node], numbers: dict[Hashable, int]
) -> list[int]:
    """Numbers each root so that expressions which differ only in operand order get one number."""
    found: dict[Node, int] = {}
    for node in graph.walk(roots):
        args = [found[arg] for arg in node.args]
        if node.op == "primitive" and node.detail.commutes:
            args.sort()
        key = (node.op, node.type, node.detail, *args) if args else rename.get(node, node)
        found[node] = numbers.setdefault(key, len(numbers))
    return [found[root] for root in roots]


def _commutes(combine: tuple[Node, ...], a: tuple[Node, ...], b: tuple[Node, ...]) -> bool:
    numbers: dict[Hashable, int] = {}
    return _shape(combine, {}, numbers) == _shape(
        combine, dict(zip(a + b, b + a, strict=True)), numbers
    )


def _is_infinite(node: Node) -> bool:
    return node.op == "constant" and node.detail in (math.inf, -math.inf)


def _identity(value: Node, type_: Type) -> Node:
    """An infinite identity stands for an integer dtype's lowest or highest value."""
    if not type_.dtype.inexact and _is_infinite(value):
        value = algebra.constant(type_.dtype.bounds[value.detail > 0])
    return algebra.cast(value, type_)


class ReductionTyper:
    def __init__(
        self,
        operator: Operator,
        elaborator: Lowering,
        run: Callable[[Code, Scope], tuple[Node, ...]],
        common: DType,
        scope: Scope,
    ) -> None:
        """`scope` has `index` and `count` as well as the arguments."""
        assert isinstance(operator.body, Reduction)
        self._operator, self._body = operator, operator.body
        self._elaborator, self._common, self._scope = elaborator, common, scope
        self._evaluate = run
        self._scalars = {p.name: scope[p.name] for p in operator.parameters if not p.is_tensor}

    def _run(self, formula: Formula, scope: Scope, length: int | None = None) -> tuple[Node, ...]:
        code = formula.for_dtype(self._common)
        values = self._evaluate(code, dict(scope))
        if length is not None and len(values) != length:
            part = "result" if formula is self._body.finish else "value of `map`"
            raise code.error(
                code.result,
                f"this gives {len(values)} values, but {length} are needed; "
                f"give one for each {part}",
            )
        return values

    def _settled(self, nodes: tuple[Node, ...]) -> tuple[Node, ...]:
        return tuple(
            settle(node, Type(self._common), self._elaborator.default_float) for node in nodes
        )

    def _map(self) -> tuple[Node, ...]:
        if self._body.map:
            return self._settled(self._run(self._body.map, self._scope))
        if len(self._operator.tensors) > 1 or self._operator.tensors[0].optional:
            raise SourceError(
                self._operator.position, "a reduction needs a `map`, unless it has one plain tensor"
            )
        value = self._scope[self._operator.tensors[0].name]
        return self._settled((number(forced(value)),))

    def _as_primitive(self, node: Node) -> Node:
        """`add(a, b)` as `a + b`. An author's own operator stays, since its derivative must win."""
        if node.op != "call":
            return node
        pack, callee = self._elaborator.pack, node.detail.operator
        (lowered,) = self._elaborator.lower([node])
        is_primitive = lowered.op == "primitive" and lowered.detail.operator == callee.name
        if (
            not is_primitive
            or pack.owner(callee).builtin
            or not set(lowered.args) <= set(node.args)
        ):
            return node
        return lowered

    def reducer(self) -> Reducer:
        body, default_float = self._body, self._elaborator.default_float
        mapped = self._map()
        identity = self._run(body.identity, self._scalars, len(mapped))
        # The state widens until it holds the identity, and whatever `combine` gives.
        wider = tuple(
            value if _is_infinite(start) else start
            for value, start in zip(mapped, identity, strict=True)
        )
        while True:
            types = [
                algebra.common_type((v.type, w.type), default_float)
                for v, w in zip(mapped, wider, strict=True)
            ]
            mapped = tuple(map(algebra.cast, mapped, types))
            a, b = state_inputs("a", mapped), state_inputs("b", mapped)
            wider = self._run(
                body.combine, {**self._scalars, "a": _as_value(a), "b": _as_value(b)}, len(mapped)
            )
            if all(
                algebra.common_type((t, w.type), default_float) == t
                for t, w in zip(types, wider, strict=True)
            ):
                break
        combine = tuple(map(algebra.cast, map(self._as_primitive, wider), types))
        for formula, nodes in ((body.identity, identity), (body.combine, combine)):
            if assertions(self._elaborator.lower(nodes)):
                message = "an `assert` cannot run here, in a callee either; put it in `map`"
                code = formula.for_dtype(self._common)
                raise code.error(code.statements[0], message)
        for start, primitive in zip(identity, _combiners(combine), strict=True):
            if (
                primitive
                and start.op == "constant"
                and primitive.identity not in (None, start.detail)
            ):
                raise SourceError(
                    body.identity.position,
                    f"the identity of this `combine` is {primitive.identity}. It is used any "
                    "number of times, so put a starting value in `finish`",
                )
        outputs, count = state_inputs("acc", mapped), len(self._operator.schema.returns)
        if body.finish:
            scope = {**self._scalars, "acc": _as_value(outputs), "count": self._scope["count"]}
            outputs = self._settled(self._run(body.finish, scope, count))
        elif len(outputs) != count:
            raise SourceError(
                self._operator.position,
                f"the state has {len(outputs)} values and the schema returns {count}; "
                "add a `finish`",
            )
        commutative = body.commutative or _commutes(self._elaborator.lower(combine), a, b)
        return Reducer(
            tuple(map(_identity, identity, types)), mapped, combine, outputs, commutative
        )
