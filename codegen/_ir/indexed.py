"""Evaluates an indexed formula, whose loops may be parallel, or carry arrays as their state."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace

from .._diagnostics import SourceError
from . import algebra, graph, tables
from .algebra import TypingError
from .assignments import AssignmentEvaluator, writable_arrays
from .carriers import Chain, Deferred, Filled, Filler, NotFilled, Start
from .evaluate import UNSET, Lazy, Value, forced, number
from .exits import Loop
from .free_indices import LoopBody
from .graph import Axis, Node
from .linear import at_least_zero, linear, within
from .loops import Pass, Run, StateError, earlier, unrolled_size
from .ranges import simplified
from .subscripts import Extended
from .tables import CarriesState, Table, Write

_STALE = "_earlier_"
# A loop with a literal count is unrolled up to this count, and this many nodes of syntax.
_MOST_COPIES, _MOST_UNROLLED = 8, 4000
_MOST_GROWTH = 16  # of the text of a nest of loops


def _fresh(node: Node) -> Node:
    """Refuses a value that an earlier iteration has left."""
    for name in graph.input_names([node]):
        if name.startswith(_STALE):
            raise CarriesState(name.removeprefix(_STALE))
    return node


@dataclass(frozen=True)
class _Last(Lazy):
    """What the last iteration of a loop left in a name."""

    is_array: bool


class IndexedEvaluator(AssignmentEvaluator):
    def _variable(self, item: Value) -> Value:
        return item

    def _is_unrolled(self, loop: Loop, count: int) -> bool:
        size = count * sum(map(unrolled_size, loop.body))
        written = sum(1 for _ in ast.walk(loop))
        return count <= _MOST_COPIES and size <= min(_MOST_UNROLLED, _MOST_GROWTH * written)

    def _has_own_limit(self, run: Run) -> bool:
        return False

    def _may_unroll_after(self, error: SourceError) -> bool:
        return isinstance(error, StateError) and isinstance(self._scope.get(error.name), tuple)

    def _loop(self, loop: Loop) -> None:
        if isinstance(loop, ast.While):
            super()._loop(loop)
            return
        source = loop.iter.id if isinstance(loop.iter, ast.Name) else None
        if source in LoopBody(loop).written and writable_arrays(self._value(loop.iter)):
            message = f"this loop changes `{source}` as it runs over it; run over a copy"
            raise self._code.error(loop.iter, message)
        super()._loop(loop)
        self._ended |= {name for each in ast.walk(loop.target) if (name := getattr(each, "id", ""))}

    def _saved(self) -> Callable[[], None]:
        faults, restore_scope = dict(self.faults), super()._saved()
        deferred = (each for each in self._scope.values() if isinstance(each, Deferred))
        waiting = {each: len(each.writes) for each in deferred}

        def restore() -> None:
            restore_scope()
            self.faults = dict(faults)
            for each, length in waiting.items():
                del each.writes[length:]

        return restore

    @contextmanager
    def _keeping_faults(self) -> Iterator[None]:
        faults = dict(self.faults)
        yield
        self.faults = faults

    def _is_left_to_second_pass(self, name: str, loop: ast.For) -> bool:
        """An array that the steps write at different places would be too costly as a chain."""
        return isinstance(self._scope.get(name), Deferred) or LoopBody(loop).fills(name)

    def _carrier(self, name: str, this: Pass, start: Start, may_fill: bool) -> Chain | Filler:
        before = forced(self._scope[name])
        if not isinstance(before, Table) or before.is_argument:
            return super()._carrier(name, this, start, may_fill)
        _fresh(before.body)
        return (Filler if may_fill and self._fills(name, this) else Chain)(before, start)

    def _fills(self, name: str, this: Pass) -> bool:
        """Within another loop nothing is left to a second pass, which waits for all the first."""
        return LoopBody(this.loop).fills(name) and not (this.stops and self._loops)

    def _entering(self, name: str, this: Pass) -> Value | Lazy:
        body, current, run = LoopBody(this.loop), self._scope[name], this.run
        if isinstance(current, Filled) and this.stops:  # which would see both passes
            raise NotFilled(name)
        if isinstance(current, _Last) and current.is_array:
            current = forced(current)
        if isinstance(current, Deferred) or (isinstance(current, Table) and current.is_argument):
            return current
        accumulates = body.only_accumulates(name)
        if isinstance(current, Table) and not accumulates and isinstance(run.value, Node):
            dim = body.own_dimension(name)
            if dim is not None and dim < len(current.sizes) and linear(run.value).slope(run.axis):
                return current.sliced(dim, run.value)
        is_table = isinstance(current, Table)
        if this.stops and not self._fills(name, this) and (accumulates or is_table):
            raise CarriesState(name)
        if accumulates or (body.only_stores(name, is_table) and (is_table or not this.has_exits)):
            value = forced(current)
            table = value if isinstance(value, Table) else Table(name, (), number(value))
            return Deferred(table, len(self._loops))
        if not isinstance(current, Table):
            return earlier(name)
        # An array keeps its shape, and may be read once all its entries are set.
        table = current.on_fresh_axes(self._loops)
        stale = graph.make("input", table.body.type, detail=_STALE + name)
        return replace(table, body=stale, apart=None)

    def _inside(self, this: Pass) -> ExitStack:
        stack = ExitStack()
        for filled in (each for each in self._scope.values() if isinstance(each, Filled)):
            stack.enter_context(filled.filler.within(this.loop))
        return stack

    def _leaving(
        self,
        name: str,
        value: Value | Lazy,
        entered: Value | Lazy,
        before: Value | Lazy,
        this: Pass,
        start: Start,
    ) -> Value | Lazy:
        if isinstance(value, Deferred):
            table = tables.written(value.before, value.writes, self._loops)
            return table if table.sizes else table.body
        if isinstance(entered, Table) and not entered.is_argument:
            whole = forced(before)
            if isinstance(whole, Table) and len(entered.pinned) > len(whole.pinned):
                return self._with_slices(whole, forced(value), start.time)
        if isinstance(value, Table):
            _fresh(value.body)
        if this.has_exits:
            return super()._leaving(name, value, entered, before, this, start)
        return self._after_loop(name, value, before, start.time)

    def _iteration(self, value: Value, axis: Axis, place: Node) -> Value:
        if isinstance(value, Node):
            return simplified(graph.reindex([value], {axis: place}))[0]
        if isinstance(value, tuple):
            return tuple(self._iteration(each, axis, place) for each in value)
        if isinstance(value, Table) and not value.is_argument:
            if any(axis in size.axes for size in value.sizes):
                raise TypingError(
                    f"the size of `{value.name}` changes in the loop; use it only there"
                )
            table = value.on_fresh_axes([axis, *self._loops, *place.axes])
            return replace(table, body=graph.reindex([table.body], {axis: place})[0], apart=None)
        if isinstance(value, Extended) and not value.table.is_argument:
            raise TypingError(f"extend `{value.table.name}` again after the loop")
        return value

    def _entry(self, table: Table, places: Sequence[Node]) -> Node:
        return _fresh(super()._entry(table, places))

    def _with_slices(self, whole: Value | Lazy, part: Value, axis: Axis) -> Table:
        assert isinstance(whole, Table) and isinstance(part, Table)
        part = part.on_fresh_axes([axis, *self._loops])
        places = [each.index for each in part.axes]
        dim, place, size = part.pinned[-1]
        places.insert(dim, place)
        # A loop may run past the array, if it then takes a branch that leaves the array alone.
        inside = simplified([within(place, size)])[0]
        write = Write(None, inside, part.body, tuple(places), (axis, *part.axes), len(part.axes))
        return tables.written(whole, [write], self._loops)

    def _after_loop(self, name: str, value: Value | Lazy, before: Value | Lazy, axis: Axis) -> Lazy:
        """The last iteration's value."""
        last = linear(axis.extent) - 1
        has_run = simplified([at_least_zero(last)])[0]

        def result() -> Value:
            final = self._iteration(forced(value), axis, last.node)
            if before is not UNSET:
                return (
                    final
                    if has_run is algebra.TRUE
                    else self._select(has_run, final, forced(before))
                )
            message = f"`{name}` has no value, as its loop had no iterations"
            self._raise_if(algebra.negate(has_run), "RUNTIME_ERROR", message)
            return final

        return _Last(result, isinstance(value, Table) or getattr(value, "is_array", False))
