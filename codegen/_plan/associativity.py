"""Refuses a reduction or a scan whose result would depend on how a kernel groups its elements.

A few short rows are combined in order, and in the other ways that a kernel may choose.
"""

from __future__ import annotations

import cmath
import math
import random
from collections.abc import Iterator, Sequence
from functools import reduce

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


def _differ(these: _State, those: _State) -> bool:
    if any(map(cmath.isnan, these + those)):
        return False
    return any(
        a != b if isinstance(a, int) else not cmath.isclose(a, b, rel_tol=1e-6, abs_tol=1e-9)
        for a, b in zip(these, those, strict=True)
    )


def _shown(values: Sequence[Number]) -> str:
    parts = [f"{value:.6g}" for value in values]
    return parts[0] if len(parts) == 1 else f"({', '.join(parts)})"


class _Trials:
    def __init__(self, operator: Operator, body: Reduction, reducer: Reducer) -> None:
        self._domains, self._body = operator.hints.domains, body
        formulas = reducer.identity, reducer.map, reducer.combine, reducer.outputs
        self._identity, self._map, self._combine, self._finish = map(numeric.compiled, formulas)
        nodes = graph.walk(node for formula in formulas for node in formula)
        self._inputs = [n for n in nodes if n.op == "input" and operator.parameter(n.detail)]
        self._rng = random.Random(0)
        self._scalars: dict[str, Number] = {}

    def _arguments(self, uniform: bool, usual: _Range) -> dict[str, Number]:
        return {
            node.detail: _draw(self._rng, node, self._domains.get(node.detail), usual)
            for node in self._inputs
            if node.uniform == uniform
        }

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

    def problem(self, usual: _Range) -> tuple[str, str] | None:
        self._scalars = {COUNT.detail: _LENGTH, **self._arguments(True, _RANGES[0])}
        row = [
            self._map({INDEX.detail: index, **self._scalars, **self._arguments(False, usual)})
            for index in range(_LENGTH)
        ]
        start = self._identity(self._scalars)
        plain = self._finish(self._with_states(acc=self._joined(start, *row)))
        for state, culprit, way in self._regroupings(start, row):
            if _differ(other := self._finish(self._with_states(acc=state)), plain):
                states = ", ".join(map(_shown, row))
                return culprit, f"{states} give {_shown(plain)} in order, but {_shown(other)} {way}"
        return None


def require_associative(operator: Operator, common: DType, reducer: Reducer) -> None:
    """`reducer` is lowered."""
    body = operator.body
    assert isinstance(body, Reduction)
    if isinstance(body, Scan) and body.sequential:
        return
    trials = _Trials(operator, body, reducer)
    if not (found := next(filter(None, map(trials.problem, _RANGES)), None)):
        return
    culprit, evidence = found
    remedy = "add `sequential: true`" if isinstance(body, Scan) else "use a `sequential` scan"
    messages = {
        "combine": f"`combine` is not associative: {evidence}; {remedy}, or give the inputs a "
        "`domain` under `test` if they never take such values",
        "identity": f"this is not the identity of `combine`: {evidence}; put a starting value in "
        "`finish`",
        "commutative": f"`combine` is not commutative: {evidence}; remove `commutative: true`",
    }
    code = (body.identity if culprit == "identity" else body.combine).for_dtype(common)
    raise code.error(code.result, messages[culprit])
