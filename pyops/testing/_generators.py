"""Reduces the terms of a generator, of which each lane may have another number."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from pyops.testing._arithmetic import Arithmetic, Number, Varies, held_in
from pyops.testing._arrays import Values
from pyops.testing._declarations import model
from pyops.testing._evaluation import Evaluation
from pyops.testing._interpreter import Scope, Value
from pyops.testing._tables import in_lanes

_OF_A_GENERATOR = {"max": "amax", "min": "amin"}


def _side_by_side(arrays: Sequence[Values], lanes: int, dtype: type) -> Values:
    replicas = max(map(len, arrays), default=1)
    full = (np.broadcast_to(each, (replicas, lanes, each.shape[-1])) for each in arrays)
    return np.concatenate([np.zeros((replicas, lanes, 0), dtype), *full], axis=-1)


def _joined(arithmetic: Arithmetic, numbers: Sequence[Number], lanes: int) -> Number:
    """Along the last axis, in their common type."""
    common = arithmetic.promoted(number.type for number in numbers)
    parts = [arithmetic.cast(number, common).values for number in numbers]
    return Number(_side_by_side(parts, lanes, held_in(common.dtype)), common, Varies.BY_ELEMENT)


@dataclass(frozen=True)
class Terms:
    numbers: tuple[Number, ...]  # by replica, lane and term. A term may be a tuple
    passes: Values  # likewise: whether the term exists, and its filters hold

    @staticmethod
    def single(term: Value, passes: Values) -> Terms:
        def spread(number: Number) -> Number:
            shape = (len(number.values), passes.shape[1], 1)
            return Number(np.broadcast_to(number.values, shape), number.type, Varies.BY_ELEMENT)

        parts = term if isinstance(term, tuple) else (term,)
        return Terms(tuple(map(spread, parts)), passes[..., None])

    @staticmethod
    def concatenated(arithmetic: Arithmetic, parts: Sequence[Terms], lanes: int) -> Terms:
        columns = list(zip(*(part.numbers for part in parts), strict=True)) or [()]
        numbers = tuple(_joined(arithmetic, column, lanes) for column in columns)
        return Terms(numbers, _side_by_side([part.passes for part in parts], lanes, bool))

    def regrouped(self, lanes: int, times: int) -> Terms:
        """With the terms of every `times` lanes in one."""

        def regroup(values: Values) -> Values:
            return values.reshape(len(values), lanes, times * values.shape[-1])

        numbers = tuple(replace(each, values=regroup(each.values)) for each in self.numbers)
        return Terms(numbers, regroup(self.passes))

    def rows(self, lanes: Values, passes: Values, count: int) -> list[Number]:
        """Of those lanes, in each of which `count` terms pass."""
        kept = (each.values[:, lanes][:, passes[lanes]] for each in self.numbers)
        shaped = (values.reshape(len(values), len(lanes), count) for values in kept)
        return [replace(each, values=v) for each, v in zip(self.numbers, shaped, strict=True)]


class Reducer:
    """Calls the operators that an indexed formula names."""

    def __init__(self, pack: model.Pack, author: model.Operator, arithmetic: Arithmetic) -> None:
        self._pack, self._author, self.arithmetic = pack, author, arithmetic
        self.call = partial(Evaluation(pack, arithmetic, 1, 1).call, author)
        self.max_steps = author.max_steps

    def allows_empty(self, name: str) -> bool:
        callees = self._pack.owner(self._author).named(_OF_A_GENERATOR.get(name, name))
        bodies = (callee.body for callee in callees)
        return next((b.allow_empty for b in bodies if isinstance(b, model.Reduction)), True)

    def _of_rows(
        self, name: str, terms: Terms, passes: Values, others: list[Value], named: Scope
    ) -> list[Number]:
        """Lanes with as many terms are reduced together, as the rows of a matrix."""
        counts, groups = passes.sum(axis=-1), []
        for count in np.unique(counts).tolist() or [1]:
            lanes = np.flatnonzero(counts == count)
            take = partial(in_lanes, lanes=partial(np.take, indices=lanes, axis=1))
            args = [*terms.rows(lanes, passes, count), *map(take, others)]
            evaluation = Evaluation(self._pack, self.arithmetic, len(lanes), count)
            keywords = {key: take(value) for key, value in named.items()}
            with self.arithmetic.reaching(self.arithmetic.reached[:, lanes]):
                found = evaluation.call(self._author, name, args, keywords)
            groups.append((lanes, found if isinstance(found, tuple) else (found,)))
        results = []
        for output, first in enumerate(groups[0][1]):
            values = np.zeros((self.arithmetic.replicas, len(passes), 1), held_in(first.dtype))
            for lanes, found in groups:
                values[:, lanes] = found[output].values
            results.append(Number(values, first.type, Varies.BY_ELEMENT))
        return results

    def reduce(self, name: str, terms: Terms, others: list[Value], named: Scope) -> Value:
        of_rows = partial(self._of_rows, _OF_A_GENERATOR.get(name, name), terms)
        results = of_rows(terms.passes[0], others, named)
        # Rounding can let other terms through a filter.
        for replica in np.flatnonzero((terms.passes != terms.passes[0]).any(axis=(1, 2))):
            own = of_rows(terms.passes[replica], others, named)
            for result, other in zip(results, own, strict=True):
                result.values[replica] = other.values[replica]
        return tuple(results) if len(results) > 1 else results[0]
