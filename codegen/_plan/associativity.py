"""Refuses a reduction or a scan whose result would depend on how a kernel groups its elements.

A few short rows are combined in order, and in the other ways that a kernel may choose. That is
done in two precisions, to tell a true difference from magnified rounding.
"""

from __future__ import annotations

import cmath
import math
import random
from collections.abc import Iterator, Sequence
from functools import reduce
from typing import NamedTuple

from .._dtypes import DType, Kind
from .._front.model import Domain, Operator, Reduction, Scan
from .._ir import graph, numeric
from .._ir.folds import state_name
from .._ir.graph import Node, Number
from .._ir.reductions import COUNT, INDEX, Reducer

_LENGTH = 4
# The range of each row's values, where no domain says otherwise.
_RANGES = [(0, 4)] * 4 + [(-2, 2), (-2, 2), (-32, 32), (-320, 320)] * 6
_Range = tuple[int, int]
_State = tuple[Number, ...]
_Arguments = dict[str, Number]


class _Outcome(NamedTuple):
    in_order: _State
    regrouped: _State
    culprit: str  # the key that is to blame if they differ
    way: str


def _literals(domain: Domain | None) -> list[float]:
    """None of them, if any term needs more than the generator has."""
    try:
        return [float(term) for term in domain.terms] if domain else []
    except ValueError:
        return []


def _draw(rng: random.Random, node: Node, domain: Domain | None, usual: _Range) -> float:
    terms = _literals(domain)
    if domain and terms and domain.form == "one_of":
        return rng.choice(terms)
    if node.dtype.kind is Kind.BOOL:
        return rng.randrange(2)
    low, high = [0, *terms][-2:] if terms else usual
    low = low if low > -math.inf else min(high, 0) + usual[0] - 1
    high = high if high < math.inf else max(low, 0) + usual[1]
    value = low + (high - low) * rng.randrange(1, 256) / 256  # whose sums are exact
    whole = not node.dtype.inexact or (domain and domain.form == "range")
    return max(math.floor(value), math.ceil(low)) if whole else value


def _differ(a: Number, b: Number) -> bool:
    return a != b if isinstance(a, int) else not cmath.isclose(a, b, rel_tol=1e-6, abs_tol=1e-9)


def _is_settled(fine: Number, coarse: Number, gap: float) -> bool:
    """Whether rounding moves a value by much less than the gap."""
    return fine == coarse or abs(fine - coarse) < gap / 16


def _is_mistake(fine: _Outcome, coarse: _Outcome) -> bool:
    parts = zip(fine.in_order, fine.regrouped, coarse.in_order, coarse.regrouped, strict=True)
    return not any(map(cmath.isnan, fine.in_order + fine.regrouped)) and any(
        _differ(a, b) and _is_settled(a, c, abs(a - b)) and _is_settled(b, d, abs(a - b))
        for a, b, c, d in parts
    )


def _formulas(reducer: Reducer) -> tuple[Sequence[Node], ...]:
    return reducer.identity, reducer.map, reducer.combine, reducer.outputs


def _shown(values: Sequence[Number]) -> str:
    parts = [f"{value:.6g}" for value in values]
    return parts[0] if len(parts) == 1 else f"({', '.join(parts)})"


class _Fold:
    """The formulas in one precision."""

    def __init__(self, body: Reduction, reducer: Reducer, rounded: numeric.Rounding) -> None:
        self._body = body
        self._identity, self._map, self._combine, self._finish = (
            numeric.compiled(formula, rounded) for formula in _formulas(reducer)
        )
        self._scalars: _Arguments = {}

    def _with_states(self, **states: _State) -> dict[str, Number]:
        parts = {state_name(side, k): x for side, s in states.items() for k, x in enumerate(s)}
        return {**self._scalars, **parts}

    def _joined(self, *states: _State) -> _State:
        return reduce(lambda a, b: self._combine(self._with_states(a=a, b=b)), states)

    def _regroupings(self, start: _State, row: list[_State]) -> Iterator[tuple[_State, str, str]]:
        """Each with the formula that is to blame if it differs, and the way in which it differs."""
        (first, *rest), halves = row, (row[: _LENGTH // 2], row[_LENGTH // 2 :])
        for later in (self._joined(*rest), self._joined(rest[0], self._joined(*rest[1:]))):
            yield self._joined(start, first, later), "combine", "regrouped"
        if isinstance(self._body, Scan):
            yield self._joined(start, start, *row), "identity", "with the identity twice"
            return
        apart = (self._joined(start, *half) for half in halves)
        yield self._joined(*apart), "identity", "with each half starting from the identity"
        if self._body.commutative:
            yield self._joined(start, *reversed(row)), "commutative", "backwards"

    def run(
        self, scalars: _Arguments, elements: list[_Arguments]
    ) -> tuple[list[_State], list[_Outcome]]:
        """The elements' states, and what each way of grouping them gives."""
        self._scalars = scalars
        row = [self._map({INDEX.detail: k, **scalars, **each}) for k, each in enumerate(elements)]
        start = self._identity(scalars)
        plain = self._finish(self._with_states(acc=self._joined(start, *row)))
        return row, [
            _Outcome(plain, self._finish(self._with_states(acc=state)), culprit, way)
            for state, culprit, way in self._regroupings(start, row)
        ]


def _problem(operator: Operator, body: Reduction, reducer: Reducer) -> tuple[str, str] | None:
    """The key that is to blame, and the evidence."""
    nodes = graph.walk(node for formula in _formulas(reducer) for node in formula)
    inputs = [node for node in nodes if node.op == "input" and operator.parameter(node.detail)]
    rng, domains = random.Random(0), operator.hints.domains

    def arguments(uniform: bool, usual: _Range) -> _Arguments:
        chosen = (node for node in inputs if node.uniform == uniform)
        return {node.detail: _draw(rng, node, domains.get(node.detail), usual) for node in chosen}

    double, single = _Fold(body, reducer, float), _Fold(body, reducer, numeric.to_single)
    for usual in _RANGES:
        scalars = {COUNT.detail: _LENGTH, **arguments(True, _RANGES[0])}
        elements = [arguments(False, usual) for _ in range(_LENGTH)]
        row, outcomes = double.run(scalars, elements)
        if not any(any(map(_differ, each.in_order, each.regrouped)) for each in outcomes):
            continue
        for fine, coarse in zip(outcomes, single.run(scalars, elements)[1], strict=True):
            if _is_mistake(fine, coarse):
                return fine.culprit, (
                    f"{', '.join(map(_shown, row))} give {_shown(fine.in_order)} in order, but "
                    f"{_shown(fine.regrouped)} {fine.way}"
                )
    return None


def require_associative(operator: Operator, common: DType, reducer: Reducer) -> None:
    """`reducer` is lowered."""
    body = operator.body
    assert isinstance(body, Reduction)
    if isinstance(body, Scan) and body.sequential:
        return
    if not (found := _problem(operator, body, reducer)):
        return
    culprit, evidence = found
    remedy = "add `sequential: true`" if isinstance(body, Scan) else "use a `sequential` scan"
    messages = {
        "combine": f"`combine` is not associative: {evidence}; {remedy}",
        "identity": f"this is not the identity of `combine`: {evidence}; put a starting value in "
        "`finish`",
        "commutative": f"`combine` is not commutative: {evidence}; remove `commutative: true`",
    }
    code = (body.identity if culprit == "identity" else body.combine).for_dtype(common)
    otherwise = "or give the inputs a `domain` under `test` if they never take such values"
    raise code.error(code.result, f"{messages[culprit]}, {otherwise}")
