"""Evaluates the assignments of an indexed formula: free indices, and stores."""

from __future__ import annotations

import ast
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace

from . import algebra, graph, tables
from .algebra import TypingError
from .carriers import Deferred, Filled
from .evaluate import CONSTANTS, Lazy, Value, forced, number
from .free_indices import Accumulation, Use, accumulation, free_uses, name_of, subscripts
from .graph import Axis, Node
from .subscripts import ExpressionEvaluator, Extended
from .tables import CarriesState, Table, Write

FUNCTIONS = ("zeros", "full", "extend", "len", "range")


def writable_arrays(value: Value) -> list[Table]:
    if isinstance(value, tuple):
        return [table for each in value for table in writable_arrays(each)]
    return [value] if isinstance(value, Table) and not value.is_argument else []


class AssignmentEvaluator(ExpressionEvaluator):
    _free: tuple[Axis, ...] = ()  # the indices of the statement that is running
    _uses: Sequence[Use] = ()  # where each of those first stands
    _ended: frozenset[str] = frozenset()  # the variables of loops that are over

    def _subscript(self, syntax: ast.Subscript) -> Value:
        whole = self._scope.get(self._key(name_of(syntax) or ""))
        if not isinstance(whole, Filled):
            return super()._subscript(syntax)
        table = whole.before
        places = self._places(syntax, table.name, len(table.sizes))
        self._check_bounds(syntax, places, table.sizes)
        return whole.filler.read(places, self._entry(table, places), self._path)

    def _sizes_of(self, syntax: ast.Subscript) -> Sequence[Node]:
        name = name_of(syntax)
        if name is None and any(free_uses(syntax.value, self._scope)):
            return ()  # it has no value until those indices have their ranges
        if name is None or self._key(name) in self._scope:
            whole = self._scope[self._key(name)] if name else self._value(syntax.value)
            whole = self._value(syntax.value) if isinstance(whole, Lazy) else whole
            whole = whole.table if isinstance(whole, Extended) else whole
            whole = whole.before if isinstance(whole, Deferred) else whole
            if isinstance(whole, tuple):
                if len(subscripts(syntax)) != 1:
                    raise self._code.error(syntax, "a tuple takes one subscript")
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
        depth, indices = len(self._loops), self._indices
        with ExitStack() as stack:
            for name, extent in extents.items():
                axis = graph.new_axis(extent, self._loops)
                stack.enter_context(self._running(axis))
                self._scope[name] = axis.index
                stack.callback(self._scope.pop, name)
            self._indices = (*indices, *(number(forced(self._scope[n])) for n in sorted(extents)))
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
                case _:
                    super()._execute(statement)
        except TypingError as error:
            raise self._located(statement, error) from None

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
            elif len(roots) > 1:
                value = self._value(statement.value)
                if writable_arrays(value):
                    raise TypingError("an array has one name; make one for each of these names")
                for root in roots:
                    self._assign(root, value)
            else:
                super()._execute(statement)
                if is_augmented and isinstance(targets[0], ast.Subscript):
                    self._refuse_repeats(targets[0])

    def _refuse_repeats(self, target: ast.Subscript) -> None:
        """An update such as `/=` would keep only the last of those that share a place."""
        places = tuple(self._integer(each, "a subscript") for each in subscripts(target))
        if not tables.is_injective(Write(None, algebra.TRUE, algebra.ZERO, places, self._free)):
            raise self._code.error(
                target,
                "this update may repeat a place, which only `+=` and `-=` can; if it never does, "
                "write it out with `=`",
            )

    def _accumulates(self, added: Accumulation, is_augmented: bool) -> bool:
        """If not, it is a plain assignment, from the old values."""
        current = self._scope.get(self._key(name_of(added.target) or ""))
        if isinstance(current, Deferred):
            return not isinstance(current, Filled)
        is_plain = not is_augmented and added.combiner in ("add", "mul")
        return isinstance(added.target, ast.Subscript) and current is not None and not is_plain

    def _assign(self, target: ast.expr, value: Value) -> None:
        name = self._key(name_of(target) or "")
        current = self._scope.get(name)
        if isinstance(target, ast.Subscript) or isinstance(current, Deferred):
            if current is None and isinstance(target, ast.Subscript) and name:
                self._declare(name, target, number(value))
            else:
                self._write(target, None, number(value), may_sum=False)
            return
        if isinstance(value, Node):
            self._refuse_sums(value.axes, frozenset())
        if isinstance(value, tuple) and isinstance(target, ast.Name) and writable_arrays(value):
            raise TypingError("an array has one name, so a tuple with a name cannot hold it")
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
        table = current.before if isinstance(current, Deferred) else current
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
            current.depth if isinstance(current, Deferred) else len(self._loops) - len(self._free)
        )
        loops = self._loops[depth:]
        if not may_sum:  # the free indices of a statement's other targets
            loops = tuple(a for a in loops if a not in self._free or a in graph.axes_of(places))
        free = sum(axis in self._free for axis in loops)
        write = Write(
            combiner, algebra.all_of(self._path), value, table.unpinned(places), loops, free
        )
        if isinstance(current, Filled):
            current.filler.write(write)
        elif isinstance(current, Deferred):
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
