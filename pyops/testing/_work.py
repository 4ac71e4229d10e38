"""Estimates how much an indexed formula computes, by running a random few steps of each loop."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

import numpy as np

from pyops.testing._arithmetic import Arithmetic, Number, Varies, literal
from pyops.testing._arrays import Values
from pyops.testing._converging import has_while
from pyops.testing._declarations import Code, dtypes
from pyops.testing._generators import Reducer, Terms
from pyops.testing._indexed_calls import IndexedCall
from pyops.testing._interpreter import Scope, TooLarge, UnsupportedFormula, Value
from pyops.testing._kinds import indexed_body
from pyops.testing._loops import Loops, Merge
from pyops.testing._samples import Sample
from pyops.testing._subjects import Subject
from pyops.testing._tables import Table

_WEIGHT = "steps of a lane"  # in the scope, so that it is split with the lanes. It is no identifier
_MOST_STEPS, _OUTER_STEPS, _LANES = 8, 4, 4096
_NOT_ARITHMETIC = ("int", "float", "len", "detach", "extend", "zeros", "full")


@dataclass(frozen=True)
class Work:
    accesses: float  # to elements of arrays
    operations: float  # on floating numbers, as written. A function counts as one


class _Sampled(Loops):
    """Stores nothing, so a subscript that passes through a temporary array counts as zero."""

    def __init__(self, reducer: Reducer, scope: Scope, items: int) -> None:
        super().__init__(reducer, {**scope, _WEIGHT: literal(1.0, Varies.BY_ELEMENT)}, items)
        self.accesses = self.operations = 0.0
        self._depth = 0  # of `for` statements
        self._starts_loop = False
        self._rng = np.random.default_rng(0)

    def _steps_here(self) -> float:
        return float((self._scope[_WEIGHT].values[..., 0] * self._active).sum())

    def _count_operation(self, result: Value) -> None:
        if isinstance(result, Number) and result.dtype.inexact and result.varies > Varies.BY_CALL:
            self.operations += self._steps_here()

    @contextmanager
    def _positions(self, count: Values) -> Iterator[Values]:
        """One from each of several equal parts of the range."""
        most = _MOST_STEPS if count.size < _LANES else 2
        if self._starts_loop:  # whose steps run one by one
            most, self._starts_loop = _OUTER_STEPS if self._depth == 1 else 1, False
        times, weight = min(int(count.max(initial=0)), most), self._scope[_WEIGHT]
        part = np.broadcast_to(np.maximum(count / max(times, 1), 1), self._active.shape)[..., None]
        self._scope[_WEIGHT] = Number(weight.values * part, weight.type, weight.varies)
        within = self._rng.random((*part.shape[:2], times))
        yield ((np.arange(times) + within) * part).astype(np.int64)
        self._scope[_WEIGHT] = weight

    def _iterated(self, syntax: ast.expr) -> tuple[Value, ...] | list[Values]:
        starts_loop, self._starts_loop = self._starts_loop, False
        iterated = super()._iterated(syntax)
        self._starts_loop = starts_loop and not isinstance(iterated, tuple)
        return iterated

    def _loop(self, loop: ast.For) -> None:
        self._depth, self._starts_loop = self._depth + 1, True
        super()._loop(loop)
        self._depth -= 1

    def _write(self, table: Table, places: Values, value: Number, merge: Merge | None) -> None:
        self.accesses += self._steps_here()
        if merge:
            self._count_operation(merge(table.read(places), value))
        if table.type.weak:
            table.type = value.type

    def _terms(self, term: ast.expr, clauses: list[ast.comprehension]) -> Terms:
        terms = super()._terms(term, clauses)
        if not clauses:
            self._count_operation(terms.numbers[0])
        return terms

    def _value(self, syntax: ast.expr) -> Value:
        value = super()._value(syntax)
        match syntax:
            case ast.Subscript():
                self.accesses += self._steps_here()
            case ast.Call(args=[ast.GeneratorExp() | ast.ListComp(), *_]):
                pass  # each of its terms has counted
            case ast.Call(func=ast.Name(id=name)) if name not in _NOT_ARITHMETIC:
                self._count_operation(value)
            case ast.BinOp():
                self._count_operation(value)
        return value

    def _statement(self, statement: ast.stmt) -> None:
        super()._statement(statement)
        if isinstance(statement, ast.AugAssign) and isinstance(statement.target, ast.Name):
            self._count_operation(self._value(statement.target))


def _needs_every_step(code: Code) -> bool:
    """Whether only those can tell where a loop ends: it may be left, or a counter bounds it."""
    counters = {ast.unparse(n.target) for n in code.nodes if isinstance(n, ast.AugAssign)}
    ranges = (n.iter for n in code.nodes if isinstance(n, ast.For | ast.comprehension))
    bounds = (n.id for each in ranges for n in ast.walk(each) if isinstance(n, ast.Name))
    exits = (isinstance(n, ast.Break) for n in code.nodes)
    return any(exits) or not counters.isdisjoint(bounds)


def estimate(subject: Subject, sample: Sample) -> Work | None:
    """Of the first item of the leading axes, times their number. None if it cannot be run."""
    operator, common = subject.operator, sample.dtype.compute
    arithmetic = Arithmetic(common if common in operator.dtypes else dtypes.FLOAT32, 1)
    code = indexed_body(operator).formula.for_dtype(arithmetic.common)
    if has_while(subject) or _needs_every_step(code):
        return None
    whole = IndexedCall(subject.pack, operator, sample, arithmetic)
    if not whole.items:
        return Work(0, 0)
    first = {
        key: array.holding(array.values[(0,) * len(whole.sizes.leading(key, array.shape))])
        for key, array in sample.tensors.items()
    }
    with suppress(UnsupportedFormula, TooLarge), np.errstate(all="ignore"):
        call = IndexedCall(subject.pack, operator, sample.with_tensors(first), arithmetic)
        loops = call.run(_Sampled)
        assert isinstance(loops, _Sampled)
        return Work(loops.accesses * whole.items, loops.operations * whole.items)
    return None
