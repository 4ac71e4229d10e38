"""Evaluates the statements of an indexed formula: free indices, stores, and loops."""

from __future__ import annotations

import ast
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace

from .._diagnostics import SourceError
from . import algebra, graph, tables
from .algebra import TypingError
from .evaluate import CONSTANTS, Lazy, Unsettled, Value, forced, number
from .free_indices import Accumulation, LoopBody, Use, accumulation, free_uses, name_of, subscripts
from .graph import Axis, Node
from .linear import at_least_zero, linear, literal, within
from .ranges import simplified
from .subscripts import ExpressionEvaluator, Extended, Run
from .tables import CarriesState, Table, Write

FUNCTIONS = ("zeros", "full", "extend", "len", "range")
_STALE = "_earlier_"
_UNROLLED = 8  # a loop with a literal count up to this is unrolled, and so is any that has state


@dataclass(frozen=True, eq=False)
class _Deferred(Unsettled):
    """A name that a loop only writes. Its writes take effect when the loop ends."""

    before: Table
    depth: int  # of the loops around it
    writes: list[Write] = field(default_factory=list)

    def why_not_a_number(self) -> str:
        raise CarriesState(self.before.name)


def _carried(name: str) -> Lazy:
    def refuse() -> Value:
        raise CarriesState(name)

    return Lazy(refuse)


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


class _StateError(SourceError):
    """A loop with a literal count can still be unrolled."""


class IndexedEvaluator(ExpressionEvaluator):
    _free: tuple[Axis, ...] = ()  # the indices of the statement that is running
    _uses: Sequence[Use] = ()  # where each of those first stands
    _ended: frozenset[str] = frozenset()  # the variables of loops that are over

    def _state_error(self, syntax: ast.AST, name: str) -> _StateError:
        message = (
            f"an iteration of this loop depends on what an earlier one left in `{name}`; a loop "
            "can only add, multiply, or take a `max` or `min` across iterations, unless its count "
            "is a literal. For a recurrence, declare a `scan`"
        )
        return _StateError(self._code.error(syntax, message).position, message)

    def _evaluate(self, syntax: ast.expr) -> Value:
        try:
            return super()._evaluate(syntax)
        except CarriesState as error:
            raise self._state_error(syntax, str(error)) from None

    def _sizes_of(self, syntax: ast.Subscript) -> Sequence[Node]:
        name = name_of(syntax)
        if name is None and any(free_uses(syntax.value, self._scope)):
            return ()  # it has no value until those indices have their ranges
        if name is None or self._key(name) in self._scope:
            whole = self._scope[self._key(name)] if name else self._value(syntax.value)
            whole = self._value(syntax.value) if isinstance(whole, Lazy) else whole
            whole = whole.table if isinstance(whole, Extended) else whole
            whole = whole.before if isinstance(whole, _Deferred) else whole
            if isinstance(whole, tuple):
                return [algebra.index(len(whole))]
            if isinstance(whole, Table) and whole.sizes:
                self._require_rank(syntax, whole.name, len(whole.sizes))
                return whole.sizes
            if isinstance(whole, Node):
                self._value(syntax.value)
                raise self._code.error(syntax, self._has_no_axes(syntax))
        return ()

    def _extent_of(self, uses: Sequence[Use], targets: Sequence[ast.AST]) -> Node:
        name = uses[0].name.id
        alone = [
            (use, sizes[use.alone_at])
            for use in uses
            if (sizes := self._sizes_of(use.within)) and use.alone_at is not None
        ]
        if own := [size for use, size in alone if use.within in targets]:
            return own[0]
        if not alone:
            raise self._code.error(
                uses[0].name,
                f"the index `{name}` has no range, as it subscripts no axis alone; declare the "
                f"target with `zeros(...)`, or write a loop `for {name} in ...`",
            )
        for use, size in alone:
            if size is not alone[0][1]:
                first, second = (ast.unparse(each.within.value) for each in (alone[0][0], use))
                raise self._code.error(
                    use.name,
                    f"`{name}` runs along axes of `{first}` and of `{second}` whose sizes may "
                    "differ; give them one name under `shapes`, or declare the target with "
                    "`zeros(...)`",
                )
        return alone[0][1]

    @contextmanager
    def _free_indices(self, parts: Sequence[ast.AST], targets: Sequence[ast.AST]) -> Iterator[None]:
        known = {
            *CONSTANTS,
            *self._scope,
            *(f"{name}_" for name in self._scope if self._key(f"{name}_") == name),
        }
        by_name: dict[str, list[Use]] = {}
        for use in (use for part in parts for use in free_uses(part, known)):
            by_name.setdefault(use.name.id, []).append(use)
        extents = {name: self._extent_of(uses, targets) for name, uses in by_name.items()}
        depth = len(self._loops)
        with ExitStack() as stack:
            for name, extent in extents.items():
                axis = graph.new_axis(extent, self._loops)
                stack.enter_context(self._running(axis))
                self._scope[name] = axis.index
                stack.callback(self._scope.pop, name)
            self._free, self._uses = self._loops[depth:], [uses[0] for uses in by_name.values()]
            stack.callback(setattr, self, "_free", ())
            yield

    def _refuse_sums(self, given: frozenset[Axis], kept: frozenset[Axis]) -> None:
        for axis, use in zip(self._free, self._uses if self._free else (), strict=True):
            if axis in given and axis not in kept:
                name = use.name.id
                raise self._code.error(
                    use.name,
                    f"the index `{name}` is not in the target, and sums are never implicit; "
                    f"write `sum(... for {name} in ...)`, or give the target that subscript",
                )

    def _execute(self, statement: ast.stmt) -> None:
        try:
            match statement:
                case ast.Assign() | ast.AugAssign():
                    self._assignment(statement)
                case ast.Assert(test=test):
                    with self._free_indices([test], ()):
                        super()._execute(statement)
                case ast.Return() | ast.Expr():
                    raise self._code.error(
                        statement,
                        "an indexed formula assigns to its outputs, as in `result[i] = ...`",
                    )
                case ast.While() | ast.Break() | ast.Continue():
                    raise self._code.error(
                        statement, "a loop runs through its whole range; put its body under an `if`"
                    )
                case _:
                    super()._execute(statement)
        except CarriesState as error:
            raise self._state_error(statement, str(error)) from None
        except TypingError as error:
            raise self._code.error(statement, str(error)) from None

    def _assert(self, holds: Node, message: str) -> None:
        self._raise_if(algebra.negate(holds), "RUNTIME_ERROR", message)

    def _assignment(self, statement: ast.Assign | ast.AugAssign) -> None:
        is_augmented = isinstance(statement, ast.AugAssign)
        roots = [statement.target] if isinstance(statement, ast.AugAssign) else statement.targets
        targets = [
            t for root in roots for t in (root.elts if isinstance(root, ast.Tuple) else [root])
        ]
        with self._free_indices([*roots, statement.value], targets):
            added = accumulation(statement)
            if added and self._accumulates(added, is_augmented):
                self._write(added.target, added.combiner, self._number(added.term), is_augmented)
            else:
                super()._execute(statement)

    def _accumulates(self, added: Accumulation, is_augmented: bool) -> bool:
        """If not, it is a plain assignment, from the old values."""
        current = self._scope.get(self._key(name_of(added.target) or ""))
        if isinstance(current, _Deferred):
            return True
        is_plain = not is_augmented and added.combiner in ("add", "mul")
        return isinstance(added.target, ast.Subscript) and current is not None and not is_plain

    def _assign(self, target: ast.expr, value: Value) -> None:
        name = self._key(name_of(target) or "")
        current = self._scope.get(name)
        if isinstance(target, ast.Subscript) or isinstance(current, _Deferred):
            if current is None and isinstance(target, ast.Subscript) and name:
                self._declare(name, target, number(value))
            else:
                self._write(target, None, number(value), may_sum=False)
            return
        if isinstance(value, Node):
            self._refuse_sums(value.axes, frozenset())
        if isinstance(value, Table) and not value.is_argument and isinstance(target, ast.Name):
            if value.name not in FUNCTIONS:
                raise TypingError(
                    "an array has one name; copy it by subscript, as in "
                    f"`{name}[i] = {value.name}[i]`"
                )
            value = replace(value, name=name)
        self._ended -= {name}
        super()._assign(target, value)

    def _declare(self, name: str, target: ast.Subscript, value: Node) -> None:
        axes = [graph.axis_of(self._number(each)) for each in subscripts(target)]
        own = tuple(axis for axis in axes if axis in self._free and axis)
        if len(set(own)) < len(axes):
            raise self._code.error(
                target,
                f"`{name}` is new, so each of its subscripts must be a free index of its own; or "
                f"declare it first, as in `{name} = zeros(N, M)`",
            )
        self._refuse_sums(value.axes, frozenset(own))
        self._scope[name] = Table(name, own, value)

    def _write(self, target: ast.expr, combiner: str | None, value: Node, may_sum: bool) -> None:
        name = self._key(name_of(target) or "")
        current = forced(self._scope.get(name))
        table = current.before if isinstance(current, _Deferred) else current
        if not isinstance(table, Table) or table.is_argument:
            cure = "copy it into an output or a temporary first"
            raise self._code.error(target, f"`{ast.unparse(target)}` cannot be assigned to; {cure}")
        places: Sequence[Node] = ()
        if isinstance(target, ast.Subscript):
            for each in subscripts(target):
                if isinstance(each, ast.Name) and each.id in self._ended:
                    message = f"`{each.id}` still has its last value from a loop; rename this index"
                    raise self._code.error(each, message)
            places = self._places(target, name, len(table.sizes))
            self._check_bounds(target, places, table.sizes)
        elif table.sizes:
            raise CarriesState(name)
        if not (may_sum and places):
            self._refuse_sums(value.axes, graph.axes_of(places))
        depth = (
            current.depth if isinstance(current, _Deferred) else len(self._loops) - len(self._free)
        )
        loops = self._loops[depth:]
        if not may_sum:  # the free indices of a statement's other targets
            loops = tuple(a for a in loops if a not in self._free or a in graph.axes_of(places))
        free = sum(axis in self._free for axis in loops)
        write = Write(
            combiner, algebra.all_of(self._path), value, table.unpinned(places), loops, free
        )
        if isinstance(current, _Deferred):
            current.writes.append(write)
        else:  # the branches are joined afterwards
            self._scope[name] = tables.written(
                table, [write._replace(guard=algebra.TRUE)], self._loops[:depth]
            )

    def _select(self, condition: Node, yes: Value, no: Value) -> Value:
        if not isinstance(yes, Table) or not isinstance(no, Table):
            return super()._select(condition, yes, no)
        if yes.sizes != no.sizes or yes.pinned != no.pinned:
            raise TypingError(f"the branches give `{yes.name}` different shapes")
        yes = yes.on_fresh_axes([*self._loops, *condition.axes])
        body = algebra.select(condition, yes.body, no.at([axis.index for axis in yes.axes]))
        return replace(yes, body=body, apart=None)

    def _joined(
        self, name: str, condition: Node, yes: Value | Lazy, no: Value | Lazy
    ) -> Value | Lazy:
        if yes is not no and isinstance(yes, Table) and isinstance(no, Table):
            return self._select(condition, yes, no)
        return super()._joined(name, condition, yes, no)

    def _loop(self, loop: ast.For) -> None:
        if loop.orelse:
            raise self._code.error(loop.orelse[0], "a loop has no `else`")
        run = self._run_over(loop.iter)
        if not isinstance(run, Run):
            self._unroll(loop, run)
            return
        count, scope, faults = literal(run.axis.extent), dict(self._scope), dict(self.faults)
        waiting = {each: len(each.writes) for each in scope.values() if isinstance(each, _Deferred)}
        try:
            if count is None or count > _UNROLLED:
                self._in_parallel(loop, run)
                count = 0
        except (_StateError, CarriesState):
            if count is None:
                raise
            self._scope.clear()
            self._scope.update(scope)
            self.faults = faults
            for deferred, length in waiting.items():
                del deferred.writes[length:]
        self._unroll(
            loop, (self._iteration(run.value, run.axis, algebra.index(k)) for k in range(count))
        )
        self._ended |= {name for each in ast.walk(loop.target) if (name := getattr(each, "id", ""))}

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

    def _in_parallel(self, loop: ast.For, run: Run) -> None:
        body, before, depth = LoopBody(loop), dict(self._scope), len(self._loops)
        names = [*map(self._key, body.written)]
        sliced: dict[str, Table] = {}
        for name in (name for name in names if name in before):
            current = before[name]
            if isinstance(current, _Deferred):
                continue
            if isinstance(current, _Last) and current.is_array:
                before[name] = current = forced(current)
            is_own = isinstance(current, Table) and not current.is_argument
            if (
                is_own
                and not body.only_accumulates(name)
                and (dim := body.own_dimension(name)) is not None
            ):
                assert isinstance(current, Table)
                if (
                    dim < len(current.sizes)
                    and isinstance(run.value, Node)
                    and linear(run.value).slope(run.axis)
                ):
                    self._scope[name] = sliced[name] = current.sliced(dim, run.value)
                    continue
            if isinstance(current, Table) and current.is_argument:
                continue
            if body.only_accumulates(name) or body.only_stores(name, is_own):
                current = forced(current)
                table = current if isinstance(current, Table) else Table(name, (), number(current))
                self._scope[name] = _Deferred(table, depth)
            else:
                self._scope[name] = self._unset(name, current)
        with self._running(run.axis):
            self._assign(loop.target, run.value)
            self._block(loop.body)
        for name, value in list(self._scope.items()):
            if name in sliced:
                self._scope[name] = self._with_slices(before[name], forced(value), run.axis)
            elif isinstance(value, _Deferred) and value is not before.get(name):
                table = tables.written(value.before, value.writes, self._loops)
                self._scope[name] = table if table.sizes else table.body
            elif value is not before.get(name):
                self._scope[name] = self._after_loop(name, value, before.get(name), run.axis)

    def _unset(self, name: str, current: Value | Lazy) -> Value | Lazy:
        """What each iteration finds in a name that the loop both reads and sets. An array keeps
        its shape, and may be read once all its entries are set."""
        if not isinstance(current, Table):
            return _carried(name)
        table = current.on_fresh_axes(self._loops)
        return replace(
            table, body=graph.make("input", table.body.type, detail=_STALE + name), apart=None
        )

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
        if isinstance(value, Table):
            _fresh(value.body)
        has_run = simplified([at_least_zero(last)])[0]

        def result() -> Value:
            final = self._iteration(forced(value), axis, last.node)
            if before is not None:
                return (
                    final
                    if has_run is algebra.TRUE
                    else self._select(has_run, final, forced(before))
                )
            message = f"`{name}` has no value, as its loop had no iterations"
            self._raise_if(algebra.negate(has_run), "RUNTIME_ERROR", message)
            return final

        return _Last(result, isinstance(value, Table) or getattr(value, "is_array", False))
