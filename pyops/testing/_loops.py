"""Runs an indexed formula as the same Python loops would.

Statements and loops run one after another. The items of the leading axes, the values of free
indices and the terms of a generator are lanes of one NumPy array, and a mask says which lanes a
branch or a filter lets through. An error is noted and the run goes on, since a kernel may meet
several errors in any order.
"""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial

import numpy as np

from pyops.testing._arithmetic import Number, Type, Varies, literal
from pyops.testing._arrays import Shape, Values
from pyops.testing._declarations import dtypes
from pyops.testing._flow import ITERATIONS, NO, YES, Flow
from pyops.testing._free_indices import free_indices, subscripts_of
from pyops.testing._generators import Reducer, Terms
from pyops.testing._interpreter import Interpreter, Scope, TooLarge, Value
from pyops.testing._tables import EXTEND_MODES, NOWHERE, Extended, Table, in_lanes, turns

_MAX_NUMBERS = 4_000_000  # lanes times replicas
_MAX_STEPS = 10_000  # that run one after another
_REORDERING_ULPS = 2
Merge = Callable[[Number, Number], Number]


def _index(values: Values) -> Number:
    return Number(values[..., None], Type(dtypes.INT64), Varies.BY_ELEMENT)


def _condition(holds: Values) -> Number:
    return Number(holds[..., None], Type(dtypes.BOOL), Varies.BY_ELEMENT)


def _whole(number: Number) -> Values:
    """By replica and lane."""
    return number.values[..., 0].astype(np.int64)


def _unset(name: str) -> str:
    """The key in the scope of where a name has no value, as its loop never set it."""
    return f"{name} is unset"


def _assigned(statement: ast.stmt) -> set[str]:
    """The names and the arrays."""
    nodes = (n for n in ast.walk(statement) if isinstance(getattr(n, "ctx", None), ast.Store))
    return {ast.unparse(node).partition("[")[0] for node in nodes}


class Loops(Flow):
    def __init__(self, reducer: Reducer, scope: Scope, items: int) -> None:
        """`scope` holds the arguments, the sizes, and a table for each output."""
        arrays = {name: value for name, value in scope.items() if isinstance(value, Table)}
        numbers = {name: value for name, value in scope.items() if name not in arrays}
        super().__init__(reducer.arithmetic, numbers, reducer.call, reducer.max_steps)
        self.arrays: dict[str, Table | Extended] = {**arrays}
        self.errors: list[Exception] = []
        self._reducer, self._items, self._steps = reducer, items, 0
        self._free: dict[str, int] = {}  # the sizes of this statement's free indices
        self._item = np.arange(items)  # of each lane
        self._active = np.ones((1, items), bool)

    @property
    def _active(self) -> Values:
        """By replica and lane."""
        return self._arithmetic.reached[..., 0]

    @_active.setter
    def _active(self, lanes: Values) -> None:
        self._arithmetic.reached = lanes[..., None]

    def _raise_where(self, wrong: Values, error: Exception) -> None:
        """Only the high-precision replica decides."""
        if (wrong & self._active)[0].any():
            self.errors.append(error)

    def _count_step(self) -> None:
        self._steps += 1
        if self._steps > _MAX_STEPS:
            raise TooLarge

    # Lanes

    @contextmanager
    def _positions(self, count: Values) -> Iterator[Values]:
        """Which of its steps each lane takes, along a new last axis. Some lie past its count."""
        longest = int(count.max(initial=0))
        if longest * len(self._item) * self._arithmetic.replicas > _MAX_NUMBERS:
            raise TooLarge
        yield np.arange(longest)[None, None]

    @contextmanager
    def _over(self, name: str, start: Values, step: Values, count: Values) -> Iterator[int]:
        """Splits each lane into one for each value of an index, and gives how many that is."""
        with self._positions(count) as positions:
            before, times = (self._scope, self._item, self._active), positions.shape[-1]

            def flat(values: Values) -> Values:
                shape = (len(values), len(before[1]), times)
                return np.broadcast_to(values, shape).reshape(shape[0], shape[1] * times)

            repeat = partial(np.repeat, repeats=times, axis=1)
            self._scope = {key: in_lanes(value, repeat) for key, value in self._scope.items()}
            self._scope[name] = _index(flat(start[..., None] + step[..., None] * positions))
            self._mark_set(name)
            steps = np.broadcast_to(positions, (1, len(before[1]), times))
            self._scope[ITERATIONS] += (_index(flat(steps)),)
            self._item = np.repeat(self._item, times)
            self._active = flat(self._active[..., None] & (positions < count[..., None]))
            yield times
            self._scope, self._item, self._active = before

    def _iterated(self, syntax: ast.expr) -> tuple[Value, ...] | list[Values]:
        """The items of a tuple or an array; or a range's start, step and count in each lane."""
        bounds = self._bounds(syntax)
        if isinstance(table := bounds[0], Table):
            return tuple(table.read(self._item[None] * len(table) + k) for k in range(len(table)))
        if isinstance(bounds[0], tuple):
            return bounds[0]
        bounds = [literal(0), *bounds] if len(bounds) == 1 else bounds
        start, stop, step = map(_whole, [*bounds, literal(1)][:3])
        self._raise_where(step == 0, RuntimeError("the step of a range is zero"))
        count = np.ceil((stop.astype(np.longdouble) - start) / np.where(step, step, np.inf))
        return [start, step, np.where(self._active, np.clip(count, 0, 2**62), 0).astype(np.int64)]

    # Statements

    def _statement(self, statement: ast.stmt) -> None:
        self._count_step()
        match statement:
            case ast.For() | ast.While():
                for name in _assigned(statement) - {*self._scope, *self.arrays}:
                    self._scope[_unset(name)] = YES
                super()._statement(statement)
            case ast.If():
                super()._statement(statement)
            case _:
                bound = {*self._scope, *self.arrays}
                self._free = free_indices(statement, bound, self._shape_of)
                for name in _assigned(statement) if self._free else ():
                    self._mark_set(name)
                with ExitStack() as indices:
                    for index, size in self._free.items():
                        start, step, count = np.array([0, 1, size]).reshape(3, 1, 1)
                        indices.enter_context(self._over(index, start, step, count))
                    if self._free:  # for a draw, they count in the order of their names
                        outer = self._scope[ITERATIONS][: -len(self._free)]
                        self._scope[ITERATIONS] = (
                            *outer,
                            *map(self._scope.get, sorted(self._free)),
                        )
                    self._simple_statement(statement)

    def _simple_statement(self, statement: ast.stmt) -> None:
        match statement:
            case ast.Assign(targets=[ast.Subscript() as target], value=syntax):
                term, merge = self._accumulation(target, syntax)
                self._store(target, self._value(term), merge)
            case ast.AugAssign(target=ast.Subscript() as target, op=op, value=syntax):
                self._store(target, self._value(syntax), partial(self._updated, op))
            case ast.AugAssign(target=target, op=op, value=syntax):
                self._assign(target, self._updated(op, self._value(target), self._value(syntax)))
            case ast.Assert(test=test):
                holds = self._arithmetic.truth(self._value(test))
                self._raise_where(~holds.values[..., 0], RuntimeError(ast.unparse(statement)))
            case _:
                super()._statement(statement)

    def _loop(self, loop: ast.For) -> None:
        match loop.iter:
            case ast.Call(args=[ast.Constant()]):  # its variable is a literal
                return super()._loop(loop)
        iterated, run = self._iterated(loop.iter), partial(partial, self._iteration, loop)
        if isinstance(iterated, tuple):
            self._repeat((YES, run(item)) for item in iterated)
            return
        start, step, count = iterated
        with self._positions(count) as positions:
            self._repeat(
                (YES if (k < count).all() else _condition(k < count), run(_index(start + step * k)))
                for k in (np.moveaxis(positions, -1, 0) if positions.size else [count])
            )

    def _updated(self, op: ast.operator, old: Number, value: Number) -> Number:
        """A kernel may add the terms of a loop or of a scatter in another order."""
        self._arithmetic.reordering_ulps = _REORDERING_ULPS
        result: Number = Interpreter._binary(self, op, old, value)
        self._arithmetic.reordering_ulps = 0
        return result

    def _accumulation(
        self, target: ast.Subscript, value: ast.expr
    ) -> tuple[ast.expr, Merge | None]:
        """`a[k] = max(a[k], v)` merges every `v` of a place, as `a[k] += v` does."""
        match value:
            case ast.Call(
                func=ast.Name(id="max" | "min" | "maximum" | "minimum" as name),
                args=[first, second],
            ):
                for own, other in ((first, second), (second, first)):
                    if ast.unparse(own) == ast.unparse(target):
                        return other, lambda old, new: self._call(name, [old, new], {})
        return value, None

    def _mark_set(self, name: str) -> None:
        if _unset(name) in self._scope:
            self._scope[_unset(name)] = NO

    def _assign(self, target: ast.expr, value: Value) -> None:
        if isinstance(target, ast.Name):
            self._mark_set(target.id)
        if isinstance(target, ast.Subscript):  # one of several targets
            self._store(target, value)
        elif not isinstance(target, ast.Name):
            super()._assign(target, value)
        elif isinstance(value, Table | Extended):
            self._bind_array(target.id, value)
        elif isinstance(table := self.arrays.get(target.id), Table) and not table.shape:
            self._write(table, self._item[None], value, None)
        else:
            super()._assign(target, value)

    def _bind_array(self, name: str, array: Table | Extended) -> None:
        """Items that do not take this branch keep the array that they had."""
        old = self.arrays.get(name)
        self._scope.pop(name, None)
        self.arrays[name] = array
        if self._active.all() or not isinstance(old, Table) or not isinstance(array, Table):
            return
        if old.shape == array.shape:
            taken = np.repeat(self._active, np.prod(old.shape, dtype=int), axis=1)
            values = np.where(taken, array.values, old.values).astype(array.values.dtype)
            self.arrays[name] = replace(array, values=values)

    def _shape_of(self, syntax: ast.expr) -> Shape | None:
        if isinstance(syntax, ast.Call) and ast.unparse(syntax.func) == "extend":
            return self._shape_of(syntax.args[0])
        name = ast.unparse(syntax)
        if isinstance(items := self._scope.get(name), tuple):
            return (len(items),)
        return self.arrays[name].shape if name in self.arrays else None

    def _table(self, syntax: ast.expr) -> Table:
        table = self.arrays[ast.unparse(syntax)]
        assert isinstance(table, Table)
        return table

    def _store(self, target: ast.Subscript, value: Number, merge: Merge | None = None) -> None:
        if (name := ast.unparse(target.value)) not in self.arrays:
            shape = tuple(self._free[ast.unparse(each)] for each in subscripts_of(target))
            self.arrays[name] = Table.full(shape, self._items, literal(False), widens=True)
        table = self._table(target.value)
        self._write(table, self._places(target, table), value, merge)

    def _write(self, table: Table, places: Values, value: Number, merge: Merge | None) -> None:
        arithmetic = self._arithmetic
        nothing = table.read(np.zeros((1, 0), int)), replace(value, values=value.values[:, :0])
        table.widen(arithmetic, (merge(*nothing) if merge else value).type)
        for lanes, distinct in turns(np.where(self._active, places, NOWHERE)):
            self._count_step()
            new = in_lanes(value, partial(np.take, indices=lanes, axis=1))
            new = merge(table.read(distinct), new) if merge else new
            table.write(distinct, arithmetic.cast(new, table.type), arithmetic.replicas)

    # Expressions

    def _draw_indices(self) -> list[Values]:
        return [self._item[None, :, None], *(each.values for each in self._scope[ITERATIONS])]

    def _value(self, syntax: ast.expr) -> Value:
        if isinstance(syntax, ast.Name) and (unset := self._scope.get(_unset(syntax.id))):
            self._raise_where(unset.values[..., 0], RuntimeError(f"`{syntax.id}` has no value"))
        match syntax:
            case ast.Name(id=name) if name not in self._scope and name in self.arrays:
                array = self.arrays[name]
                is_scalar = isinstance(array, Table) and not array.shape
                return self._table(syntax).read(self._item[None]) if is_scalar else array
            case ast.Subscript():
                return self._load(syntax)
            case ast.Call(args=[ast.GeneratorExp() | ast.ListComp() as generator, *_]):
                return self._reduction(syntax, generator)
            case ast.Call(func=ast.Name(id="zeros" | "full")):
                return self._new_table(syntax)
            case ast.Call(func=ast.Name(id="extend"), args=args, keywords=keywords):
                table, mode = map(self._value, [*args, *(each.value for each in keywords)])
                if isinstance(mode, str) and mode not in EXTEND_MODES:
                    self.errors.append(RuntimeError(f"`extend` has no mode {mode!r}"))
                return Extended(table, mode)
            case ast.Call(func=ast.Name(id="len"), args=[items]):
                return literal(len(self._value(items)), Varies.BY_CALL)
        return super()._value(syntax)

    def _binary(self, op: ast.operator, left: Value, right: Value) -> Value:
        divides = isinstance(op, ast.FloorDiv | ast.Mod)
        if divides and not (left.dtype.inexact or right.dtype.inexact):
            zero = right.values[..., 0] == 0
            self._raise_where(zero, ZeroDivisionError("an integer is divided by zero"))
            right = replace(right, values=np.where(zero[..., None], True, right.values))
        return super()._binary(op, left, right)

    def _new_table(self, call: ast.Call) -> Table:
        args = list(map(self._value, call.args))
        value = args.pop() if ast.unparse(call.func) == "full" else literal(0)
        sizes = [_whole(size) for size in (args[0] if isinstance(args[0], tuple) else args)]
        for size in sizes:
            self._raise_where(size < 0, RuntimeError(f"a size of {ast.unparse(call)} is negative"))
        shape = tuple(int(size.max(initial=0)) for size in sizes)
        named = [Type(self._dtype(each.value)) for each in call.keywords]
        usual = self._arithmetic.promoted((value.type, Type(self._arithmetic.common)))
        value = self._arithmetic.cast(value, named[0] if named else usual)
        return Table.full(shape, self._items, value, widens=not named)

    def _places(self, syntax: ast.Subscript, array: Table | Extended) -> Values:
        subscripts = [_whole(self._value(each)) for each in subscripts_of(syntax)]
        if isinstance(array, Extended):
            subscripts = list(map(array.folded, subscripts, array.shape))
            if isinstance(array.mode, Number):
                return array.table.places(self._item, subscripts)
            array = array.table
        places = array.places(self._item, subscripts)
        self._raise_where(places == NOWHERE, IndexError(f"{ast.unparse(syntax)} is out of range"))
        return places

    def _load(self, syntax: ast.Subscript) -> Value:
        array = self._value(syntax.value)
        if isinstance(array, tuple):
            return self._item_of(array, syntax)
        places = self._places(syntax, array)
        if isinstance(array, Table):
            return array.read(places)
        value = array.table.read(places)
        if isinstance(array.mode, str):
            return value
        return self._arithmetic.select(_condition(places != NOWHERE), value, array.mode)

    def _item_of(self, items: tuple[Value, ...], syntax: ast.Subscript) -> Value:
        subscript = self._value(syntax.slice)
        position = _whole(subscript)
        if subscript.varies is Varies.NEVER and -len(items) <= position.item() < len(items):
            return items[position.item()]
        outside = (position < 0) | (position >= len(items))
        self._raise_where(outside, IndexError(f"{ast.unparse(syntax)} is out of range"))
        chosen = items[0] if items else literal(0)
        for number, item in enumerate(items):
            chosen = self._select(self._compare(subscript, ast.Eq(), literal(number)), item, chosen)
        return chosen

    def _terms(self, term: ast.expr, clauses: list[ast.comprehension]) -> Terms:
        if not clauses:
            return Terms.single(self._value(term), self._active)
        (clause, *inner), lanes = clauses, len(self._item)

        def filtered() -> Terms:
            with ExitStack() as filters:
                for test in clause.ifs:
                    passes = self._arithmetic.truth(self._value(test))
                    filters.enter_context(self._where(passes, True))
                return self._terms(term, inner)

        iterated = self._iterated(clause.iter)
        if not isinstance(iterated, tuple):
            with self._over(ast.unparse(clause.target), *iterated) as times:
                return filtered().regrouped(lanes, times)
        parts, outer = [], self._scope
        for number, item in enumerate(iterated):
            self._scope = {**outer, ITERATIONS: (*outer[ITERATIONS], literal(number))}
            self._mark_set(ast.unparse(clause.target))
            Interpreter._assign(self, clause.target, item)
            parts.append(filtered())
        self._scope = outer
        return Terms.concatenated(self._arithmetic, parts, lanes)

    def _reduction(self, call: ast.Call, generator: ast.GeneratorExp | ast.ListComp) -> Value:
        name, terms = ast.unparse(call.func), self._terms(generator.elt, generator.generators)
        named = {str(each.arg): self._value(each.value) for each in call.keywords}
        default = named.pop("default", None) if name in ("max", "min") else None
        result = self._reducer.reduce(name, terms, list(map(self._value, call.args[1:])), named)
        is_empty = terms.passes.sum(axis=-1) == 0
        if default is not None:
            return self._select(_condition(is_empty), default, result)
        if not self._reducer.allows_empty(name):
            self._raise_where(is_empty, RuntimeError(f"`{name}` has no terms"))
        return result
