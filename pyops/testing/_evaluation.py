"""Evaluates an operator's formulas, and those of the operators that they call, on rows."""

from __future__ import annotations

import itertools
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import cast

import numpy as np

from pyops.testing import _folds
from pyops.testing._arithmetic import (
    EVERYWHERE,
    Arithmetic,
    Number,
    Type,
    Varies,
    elements,
    literal,
)
from pyops.testing._arrays import Values
from pyops.testing._declarations import DType, Kind, dtypes, model
from pyops.testing._flow import Flow
from pyops.testing._folds import State
from pyops.testing._interpreter import Scope, UnsupportedFormula, Value
from pyops.testing._kinds import traits
from pyops.testing._primitives import PRIMITIVES

_TWO_ARGUMENT = {"min": "minimum", "max": "maximum"}
_SCALAR_DTYPES = {"int": dtypes.INT64, "float": dtypes.FLOAT64, "bool": dtypes.BOOL}


def _as_state(value: Value) -> State:
    return value if isinstance(value, tuple) else (value,)


def _as_value(state: State) -> Value:
    return state if len(state) > 1 else state[0]


def _is_infinite(number: Number) -> bool:
    return number.varies is Varies.NEVER and bool(np.isinf(number.values.flat[0]))


def _may_call(author: model.Operator, callee: model.Operator) -> bool:
    """In its own formula, an operator's name means the primitive."""
    if callee is author or callee.mutated or isinstance(callee.body, model.Scan):
        return False
    if traits(callee).rows:
        return isinstance(author.body, model.Rowwise | model.Indexed)
    return traits(callee).elementwise


def _fits(parameter: model.Parameter, value: Value) -> bool:
    if value is None:
        return parameter.optional
    if isinstance(value, str) or parameter.kinds == ("str",):
        return isinstance(value, str) and parameter.kinds == ("str",)
    return parameter.is_tensor or value.varies <= Varies.BY_CALL


def _bound(operator: model.Operator, args: list[Value], named: Scope) -> Scope | None:
    """The arguments by parameter, or None if they do not fit this overload."""
    positional = [p.name for p in operator.parameters if not p.keyword_only]
    given = dict(zip(positional, args, strict=False))
    for name, value in named.items():
        parameter = operator.parameter(name) or (name == "input" and operator.parameter("self"))
        if not parameter:
            return None
        given[parameter.name] = value
    if traits(operator).rows:
        given["dim"] = None  # it runs along the caller's row
    for p in operator.parameters:
        if p.name not in given and not p.required:
            is_number = isinstance(p.default, int | float | complex)
            given[p.name] = literal(cast(complex, p.default)) if is_number else p.default
        elif p.name not in given or not (p.name == "dim" or _fits(p, given[p.name])):
            return None
    return given if len(args) <= len(positional) else None


def scalar_argument(parameter: model.Parameter, value: object) -> Value:
    if not isinstance(value, int | float | complex):
        return value
    # These two have a kernel for each value, in which the argument is a constant.
    settled = parameter.kinds == ("bool",) or (value == parameter.default and value in (0, 1))
    return literal(value, Varies.NEVER if settled else Varies.BY_CALL)


class Evaluation:
    def __init__(self, pack: model.Pack, arithmetic: Arithmetic, rows: int, length: int) -> None:
        self._pack, self._arithmetic = pack, arithmetic
        self._rows, self._length = rows, length
        self._index = elements(np.arange(length)[None], dtypes.INT64)
        self._count = literal(length, Varies.BY_CALL)

    def results(self, operator: model.Operator, given: Scope, common: Type) -> State:
        """The outputs, or the new values of the arguments that the operator changes."""
        scope, body = self._scope(operator, given, common), operator.body
        if isinstance(body, model.Reduction):
            with self._arithmetic.reaching(EVERYWHERE):  # its folds have other shapes
                results = self._reduced(operator, body, scope, common)
        else:
            assert isinstance(body, model.Pointwise | model.Rowwise)
            if isinstance(body, model.Rowwise):
                scope = {"index": self._index, "count": self._count, **scope}
            results = _as_state(self._run(operator, body.formula, scope, common))
            results = tuple(scope[p.variable] for p in operator.mutated) or results
        return self._settled(results, common)

    def merges_with_identity(
        self, operator: model.Operator, given: Scope, common: Type
    ) -> tuple[State, dict[str, State]]:
        """The state of each element, and what merging it with the identity gives on each side."""
        body = operator.body
        assert isinstance(body, model.Reduction)
        scope = self._scope(operator, given, common)
        start, states, combine = self._fold_parts(operator, body, scope, common)
        identity = _folds.spread(start, self._rows, self._length)
        merges = {"combine(identity, s)": combine(identity, states)}
        if not (isinstance(body, model.Scan) and body.sequential):
            merges["combine(s, identity)"] = combine(states, identity)
        return states, merges

    def _scope(self, operator: model.Operator, given: Scope, common: Type) -> Scope:
        return {p.variable: self.converted(p, given[p.name], common) for p in operator.parameters}

    def converted(self, parameter: model.Parameter, value: Value, common: Type) -> Value:
        arithmetic = self._arithmetic
        if not isinstance(value, Number):
            return value
        if own := parameter.own_dtypes:
            widest = arithmetic.raised(Type(dtypes.BOOL), max(dtype.kind for dtype in own))
            return arithmetic.cast(
                value, Type(min(own, key=str).compute) if len(own) == 1 else widest
            )
        if parameter.is_tensor and not value.type.weak:
            return arithmetic.cast(value, common)
        dtype = dtypes.WIDEST[common.dtype.kind]
        if common.dtype is dtypes.UINT64 and np.all(value.values >= 0):
            dtype = common.dtype
        if not parameter.is_tensor:
            dtype = _SCALAR_DTYPES.get(parameter.kinds[0], dtype)
        return arithmetic.cast(value, Type(dtype, weak=True))

    def _settled(self, results: State, common: Type) -> State:
        """A result of Python numbers alone takes the dtype of the operator's inputs."""

        def settle(number: Number) -> Number:
            if not number.type.weak or (common.weak and number.varies <= Varies.BY_CALL):
                return number
            if number.dtype is dtypes.BOOL:
                return replace(number, type=Type(dtypes.BOOL))
            return self._arithmetic.cast(number, self._arithmetic.promoted((number.type, common)))

        return tuple(map(settle, results))

    def _run(
        self, author: model.Operator, formula: model.Formula, scope: Scope, common: Type
    ) -> Value:
        place = [np.arange(self._rows).reshape(1, -1, 1), self._index.values]
        place = place if traits(author).rows else place[1:]
        flow = Flow(self._arithmetic, scope, partial(self.call, author), author.max_steps, place)
        return flow.run(formula.for_dtype(common.dtype))

    def _state_types(
        self, mapped: State, identity: State, combine: Callable[..., State]
    ) -> list[Type]:
        """The state widens until it holds the identity, and whatever `combine` gives."""
        arithmetic, types = self._arithmetic, [number.type for number in mapped]
        wider = tuple(m if _is_infinite(i) else i for m, i in zip(mapped, identity, strict=True))
        for attempt in itertools.count():
            widened = [arithmetic.promoted((t, w.type)) for t, w in zip(types, wider, strict=True)]
            if attempt and widened == types:
                break
            types = widened
            ones = _folds.spread(tuple(arithmetic.cast(literal(1), t) for t in types), 1, 1)
            wider = combine(a=_as_value(ones), b=_as_value(ones))
        return types

    def _fold_parts(
        self, operator: model.Operator, body: model.Reduction, scope: Scope, common: Type
    ) -> tuple[State, State, _folds.Combine]:
        """The identity, the state of each element, and the function that merges states."""
        arithmetic = self._arithmetic

        def run(formula: model.Formula, **special: Value) -> State:
            return _as_state(self._run(operator, formula, {**special, **scope}, common))

        mapped = (
            run(body.map, index=self._index) if body.map else (scope[operator.tensors[0].variable],)
        )
        mapped, identity = self._settled(mapped, common), run(body.identity)
        types = self._state_types(mapped, identity, partial(run, body.combine))

        def typed(state: State, length: int) -> State:
            return _folds.spread(tuple(map(arithmetic.cast, state, types)), self._rows, length)

        def combine(a: State, b: State) -> State:
            # A kernel's chains of additions are longer than those of a pairwise fold.
            arithmetic.reordering_ulps = 1 + self._length.bit_length() / 3
            merged = run(body.combine, a=_as_value(a), b=_as_value(b))
            arithmetic.reordering_ulps = 0
            return typed(merged, b[0].values.shape[-1])

        identity = tuple(
            literal(t.dtype.bounds[bool(n.values.flat[0] > 0)])
            if _is_infinite(n) and not t.dtype.inexact
            else n
            for n, t in zip(identity, types, strict=True)
        )
        return typed(identity, 1), typed(mapped, self._length), combine

    def _reduced(
        self, operator: model.Operator, body: model.Reduction, scope: Scope, common: Type
    ) -> State:
        start, states, combine = self._fold_parts(operator, body, scope, common)
        count = self._count
        if self._length:
            # A kernel may first merge any element with the identity, and inf - inf is NaN.
            merged = combine(_folds.spread(start, self._rows, self._length), states)
            states = tuple(map(self._arithmetic.possibly_nan, states, merged))
        if isinstance(body, model.Scan):
            totals = _folds.scan(start, states, combine, body.reverse, body.sequential)
            so_far = self._length - self._index.values if body.reverse else self._index.values + 1
            count = Number(so_far, count.type, Varies.BY_ELEMENT)
        else:
            folded = _folds.fold(start, states, combine)
            totals = tuple(replace(number, varies=Varies.BY_ROW) for number in folded)
        if not body.finish:
            return totals
        scope = {"acc": _as_value(totals), "count": count, **scope}
        return _as_state(self._run(operator, body.finish, scope, common))

    def call(self, author: model.Operator, name: str, args: list[Value], named: Scope) -> Value:
        if name == "detach":
            return args[0]
        if name == "is_scalar":
            return literal(args[0].varies <= Varies.BY_CALL)
        if name in _TWO_ARGUMENT:
            return self._arithmetic.apply(_TWO_ARGUMENT[name], *args)
        pack = self._pack.owner(author)
        if name == "**":
            pack, name = pack.builtin or pack, "pow"
        if name == "pow" and len(args) == 2:
            args = [self._base_of_power(*args), args[1]]
        for callee in pack.named(name):
            given = _bound(callee, args, named) if _may_call(author, callee) else None
            if given is not None and (common := self._common(callee, given)):
                with self._arithmetic.reaching(self._callers(author)):
                    results = self.results(callee, given, common)
                return _as_value(
                    tuple(map(partial(self._declared, given), results, callee.result_dtypes))
                )
        if name not in PRIMITIVES:
            raise UnsupportedFormula(f"{name}(...)")
        return self._arithmetic.apply(name, *args)

    def _callers(self, author: model.Operator) -> Values:
        """In a branch that any element takes, a reduction may read the whole row."""
        reached = self._arithmetic.reached
        return np.asarray(reached.any(axis=-1, keepdims=True)) if traits(author).rows else reached

    def _declared(
        self, given: Scope, result: Number, wanted: DType | model.Parameter | None
    ) -> Number:
        dtype = (
            getattr(given[wanted.name], "dtype", None)
            if isinstance(wanted, model.Parameter)
            else wanted
        )
        return self._arithmetic.cast(result, Type(dtype.compute)) if dtype else result

    def _common(self, callee: model.Operator, given: Scope) -> Type | None:
        """The type that a callee computes in, or None if it does not take these arguments."""
        values = (given[p.name] for p in callee.parameters if p.promotes)
        common = self._arithmetic.promoted(v.type for v in values if isinstance(v, Number))
        if callee.promote == "float":
            common = self._arithmetic.raised(common, Kind.FLOATING)
        elif callee.promote == "int64" and not common.dtype.inexact:
            common = common if common.dtype is dtypes.UINT64 else Type(dtypes.INT64, common.weak)
        elif common.weak:
            common = self._arithmetic.raised(common, min(dtype.kind for dtype in callee.dtypes))
        return common if any(dtype.compute is common.dtype for dtype in callee.dtypes) else None

    def _base_of_power(self, base: Number, exponent: Number) -> Number:
        """Between Python integers, a power that may be fractional or huge is a float."""
        if not all(n.type.weak and not n.dtype.inexact for n in (base, exponent)):
            return base
        floating, power = (
            self._arithmetic.common.inexact,
            int(exponent.values.flat[0]) if exponent.values.size else 0,
        )
        if exponent.varies is not Varies.NEVER:
            fractional = floating
        else:
            constant = abs(int(base.values.flat[0])) if base.varies is Varies.NEVER else 0
            fractional = power < 0 or (floating and constant ** min(power, 64) >= 2**63)
        return self._arithmetic.cast(base, Type(dtypes.FLOAT64, weak=True)) if fractional else base
