"""The two ways in which a name carries state through a loop, while the loop's body is evaluated.

Neither knows the body in advance. One that learns something new raises `Revised`, and the loop is
evaluated again.
"""

from __future__ import annotations

import ast
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from itertools import combinations, takewhile
from typing import NamedTuple

from .._dtypes import BOOL, INT32, INT64, DType
from . import algebra, arrays, graph, tables
from .algebra import FALSE, TRUE, TypingError
from .arrays import Store
from .evaluate import Functions, Unsettled, Value, number
from .graph import BATCH, Axis, Node, Type
from .linear import canonical, linear, within
from .ranges import Facts, facts_of, is_impossible, simplified
from .recurrences import Recurrence, count_of, most_steps
from .tables import CarriesState, Table, Write


class Revised(Exception):
    pass


class NotFilled(Exception):
    """The loop does more to a table than fill it, each entry once."""

    def __init__(self, table: str) -> None:
        self.table = table


class Start(NamedTuple):
    """Where a loop begins."""

    outer: tuple[Axis, ...]  # the loops around it
    time: Axis
    reached: Node  # the condition under which it runs
    functions: Functions
    number: int  # of the loop

    @property
    def default_float(self) -> DType:
        return self.functions.default_float

    def new_state(self, type_: Type, sizes: Sequence[Node]) -> Node:
        return arrays.tensor(f"_state{self.functions.loops.new_number()}", type_, sizes)


@dataclass(frozen=True, eq=False)
class Deferred(Unsettled):
    """A name that a loop only writes. Its writes take effect when the loop ends."""

    before: Table
    depth: int  # of the loops around it
    writes: list[Write] = field(default_factory=list)

    def why_not_a_number(self) -> str:
        raise CarriesState(self.before.name)


class Chain:
    """A number or a whole array, of which each step gets what the one before left."""

    def __init__(self, before: Table, start: Start, is_flag: bool = False) -> None:
        self._start, self._type, self._is_flag = start, before.body.type, is_flag
        self._before = before.on_fresh_axes([*start.outer, start.time])
        self._row = self._row_of(before.body)

    def _row_of(self, value: Node) -> tuple[Axis, ...]:
        """In a row-wise formula, a number may have a value for each element of the row."""
        row = self._start.functions.row
        return () if value.axes.isdisjoint(row) else row

    def _places(self, step: Node) -> tuple[Node, ...]:
        outer = arrays.places_of((BATCH, *self._start.outer))
        return (*outer, step, *(axis.index for axis in (*self._row, *self._before.axes)))

    def _at(self, step: Node) -> Table | Node:
        entry = arrays.load(self._state, self._places(step))
        entry = algebra.cast(
            algebra.truth(entry) if self._type.dtype is BOOL else entry, self._type
        )
        return replace(self._before, body=entry, apart=None) if self._before.sizes else entry

    def entering(self) -> Table | Node:
        start = self._start
        axes = (BATCH, *start.outer, start.time, *self._row, *self._before.axes)
        sizes = [*arrays.sizes_for(axes)]
        sizes[len(start.outer) + 1] = (linear(most_steps(start.time)) + 1).node
        # Bytes in a loop of floats would make it take 64 elements at a time.
        self._state = start.new_state(
            Type(INT32) if self._type.dtype is BOOL else self._type, sizes
        )
        return self._at(start.time.index)

    def leaving(self, value: Value) -> Table | Node:
        """The value after the loop, given that at the end of a step."""
        before, start = self._before, self._start
        after = Table(before.name, (), value) if isinstance(value, Node) else value
        if not isinstance(after, Table) or after.sizes != before.sizes:
            raise TypingError(f"`{before.name}` must keep its shape from one step to the next")
        type_ = algebra.common_type((self._type, after.body.type), start.default_float)
        row = self._row or self._row_of(after.body)
        if (type_, row) != (self._type, self._row):
            self._type, self._row = type_, row
            raise Revised
        time, guard = start.time, start.reached
        entry = algebra.cast(after.at([axis.index for axis in before.axes]), type_)
        if isinstance(old := self._at(time.index), Node):  # it is then written at every step
            guard, entry = TRUE, algebra.select(guard, entry, old)

        def held(node: Node) -> Node:
            one, zero = (algebra.cast(algebra.index(k), Type(INT32)) for k in (1, 0))
            return algebra.select(node, one, zero) if type_.dtype is BOOL else node

        stores = [
            Store(TRUE, held(before.body), self._places(algebra.index(0))),
            Store(guard, held(entry), self._places((linear(time.index) + 1).node)),
        ]
        definition = arrays.array(self._state.type, arrays.sizes_of(self._state), stores)
        place = (time, len(start.outer) + 1, str(start.number))
        start.functions.loops.recurrences.append(
            Recurrence(self._state, definition, *place, is_chain=True, is_flag=self._is_flag)
        )
        final = self._at(count_of(time))
        return final.on_fresh_axes(start.outer) if isinstance(final, Table) else final


def accumulated(start: Start, first: Node, step: Callable[[Node], Node]) -> Node:
    """What a loop leaves in a number that the rest of its body does not read."""
    chain = Chain(Table("", (), first), start)
    while True:
        with suppress(Revised):
            return number(chain.leaving(step(number(chain.entering()))))


class _Site(NamedTuple):
    """The statements that write the same places in the same loops."""

    places: tuple[Node, ...]
    axes: tuple[Axis, ...]
    loops: tuple[Hashable, ...]  # the `for` of each of the first axes

    def writer_of(self, places: Sequence[Node]) -> tuple[Node, dict[Axis, Node]] | None:
        """Whether any iteration writes that entry, and which. None if that cannot be solved."""
        found: dict[Axis, Node] = {}
        conditions = []
        for own, place in zip(map(linear, self.places), places, strict=True):
            unknown = [a for a in self.axes if a not in found and own.without(a) != own]
            sign = tables.unit_slope(own, unknown[0]) if len(unknown) == 1 else None
            if unknown and not sign:
                return None
            (rest,) = graph.reindex([(own.without(unknown[0]) if sign else own).node], found)
            if sign:
                found[unknown[0]] = ((linear(place) - linear(rest)) * sign).node
            else:
                conditions.append(algebra.apply("eq", (place, rest), INT64))
        if len(found) < len(self.axes):
            return None
        extents = graph.reindex([axis.extent for axis in self.axes], found)
        conditions += map(within, (found[axis] for axis in self.axes), extents)
        return algebra.all_of(conditions), found


@dataclass(frozen=True, eq=False)
class Filled(Deferred):
    """A table whose entries a loop writes once each, and may read."""

    filler: Filler = field(kw_only=True)


class Filler:
    """Finds, for each read of a `Filled` table, the iteration that wrote the entry."""

    def __init__(self, before: Table, start: Start) -> None:
        self._before, self._start, self._type = before, start, before.body.type
        self._known: list[_Site] = []  # from the last evaluation

    def entering(self) -> Value:
        self._table = Filled(self._before, len(self._start.outer), filler=self)
        self._loops: tuple[tuple[ast.For, int], ...] = ()
        self._sites: list[_Site] = []  # of each write
        self._states: dict[tuple[_Site, int], Node] = {}  # by the loop that carries them
        return self._table

    @contextmanager
    def within(self, loop: ast.For) -> Iterator[None]:
        # The count tells apart the copies of a loop that is inside an unrolled one.
        outer, self._loops = self._loops, (*self._loops, (loop, len(self._table.writes)))
        try:
            yield
        finally:
            self._loops = outer

    def write(self, write: Write) -> None:
        self._sites[len(self._table.writes) :] = [_Site(write.places, write.loops, self._loops)]
        self._table.writes.append(write)

    def _value_of(self, site: _Site) -> Node | None:
        """What its writes so far have left in their entry."""
        value = None
        for write, own in zip(self._table.writes, self._sites, strict=False):
            if own == site and write.guard is TRUE:
                value = write.value
            elif own == site:
                old = value or self._before.at(site.places)
                value = algebra.select(write.guard, write.value, old, self._start.default_float)
        return value

    def _earlier(self, site: _Site, level: int, writer: dict[Axis, Node]) -> Node:
        """What an earlier iteration of that loop wrote."""
        axes = (BATCH, *self._start.outer, *site.axes)
        if (site, level) not in self._states:
            self._states[site, level] = self._start.new_state(self._type, arrays.sizes_for(axes))
        own = {axis: writer[axis] for axis in site.axes[level:]}
        entry = arrays.load(self._states[site, level], [own.get(a, a.index) for a in axes])
        if site.axes[level] not in entry.axes:  # what follows from it would belong to no one step
            raise NotFilled(self._before.name)
        return entry

    def _choices(
        self, site: _Site, places: Sequence[Node], facts: Facts
    ) -> Iterator[tuple[Node, Node]]:
        def possible(condition: Node) -> Node | None:
            (condition,) = simplified([condition], facts)
            return (
                None
                if condition is FALSE or is_impossible(facts | facts_of([condition]))
                else condition
            )

        if not (solved := site.writer_of(places)):
            raise NotFilled(self._before.name)
        same, writer = solved
        pairs = zip(site.loops, self._loops, strict=False)
        shared = len([*takewhile(lambda pair: pair[0] == pair[1], pairs)])
        for level, axis in enumerate(site.axes[:shared]):
            sides = (writer[axis], axis.index)
            if earlier := possible(algebra.both(same, algebra.apply("lt", sides, INT64))):
                yield earlier, self._earlier(site, level, writer)
            same = algebra.both(same, algebra.apply("eq", sides, INT64))
        if (value := self._value_of(site)) and (now := possible(same)):
            yield now, graph.reindex([value], {a: writer[a] for a in site.axes[shared:]})[0]

    def read(self, places: Sequence[Node], old: Node, path: Sequence[Node]) -> Node:
        """`old` is the entry from before the loop."""
        places = [*map(canonical, self._before.unpinned(places))]
        if not self._known:  # any value serves that is not taken for a constant
            return arrays.load(arrays.tensor("_unknown", self._type, ()), (BATCH.index, *places))
        value = algebra.cast(old, self._type)
        for site in self._known:
            for condition, written in self._choices(site, places, facts_of(path)):
                value = algebra.select(condition, algebra.cast(written, self._type), value)
        return value

    def leaving(self, value: Value) -> Table:
        writes, start = self._table.writes, self._start
        sites = list(dict.fromkeys(self._sites[: len(writes)]))
        whole = [Write(None, TRUE, algebra.ZERO, site.places, site.axes) for site in sites]
        is_apart = all(tables.are_disjoint(a, b) for a, b in combinations(whole, 2))
        if not sites or not is_apart or (self._known and sites != self._known):
            raise NotFilled(self._before.name)
        types = (self._type, *(write.value.type for write in writes))
        type_: Type = algebra.common_type(types, start.default_float)
        if not self._known or type_ != self._type:
            self._known, self._type = sites, type_
            raise Revised
        for (site, level), state in self._states.items():
            entry = algebra.cast(self._value_of(site) or algebra.ZERO, type_)
            definition = arrays.tabulated(entry, (BATCH, *start.outer, *site.axes))
            place = (site.axes[level], len(start.outer) + level + 1, f"{start.number}.{level}")
            start.functions.loops.recurrences.append(
                Recurrence(state, definition, *place, is_chain=False)
            )
        return tables.written(self._before, writes, start.outer)
