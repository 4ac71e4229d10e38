"""Evaluates `for` and `while`, where the states are numbers. indexed.py adds those that are arrays.

A loop that can end early is evaluated twice. The first gives its results, and can stop as soon as
every item has. The second gives their gradients, and is only as long as the first turned out to be.
"""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

from .._diagnostics import Position, SourceError
from .._dtypes import INT64, Kind
from .._front.code import Code
from . import algebra, costs, graph
from .algebra import FALSE, TRUE, ZERO, TypingError
from .carriers import Chain, Filler, NotFilled, Revised, Start, accumulated
from .evaluate import UNSET, Evaluator, Functions, Lazy, Scope, Value, forced, refusing
from .exits import Flagged, Loop, Unless, added_names, has_exits, with_flags
from .faults import faults_in, unasserted
from .folds import fold
from .free_indices import LoopBody
from .graph import Axis, Node, Type
from .linear import INDEX_TYPE, at_least_zero, canonical, linear, literal, size_names
from .ranges import clamped, simplified
from .tables import CarriesState, Table

WEAK_INTEGER = Type(INT64, weak=True)
_LONGEST_RANGE = 1 << 61  # bounds are held within it, so that their difference cannot wrap
_MOST_UNROLLED = 600  # nodes of syntax, in all the copies of a loop's body
_OWN_ORDINALS = 1000  # from which a loop gets an axis that no other shares
Carriers = Mapping[str, Chain | Filler]


class NeedsLoops(Exception):
    """The formula has a loop that is to stay one, which the kernel in hand cannot have."""

    def __init__(self, error: SourceError) -> None:
        self.error = error


class StateError(SourceError):
    """The loop that carries the name catches it."""

    def __init__(self, position: Position, name: str) -> None:
        message = f"an iteration of this loop depends on what an earlier one left in `{name}`"
        cure = "make it a number, an output, or a temporary such as `zeros(N)`, before the loop"
        super().__init__(position, f"{message}, which cannot be a tuple or an input; {cure}")
        self.name = name


class Run(NamedTuple):
    """What a `for` runs over."""

    axis: Axis
    value: Value


class Pass(NamedTuple):
    """One evaluation of a loop."""

    loop: ast.For
    run: Run
    has_exits: bool = False
    running: str | None = None  # the flag, if it has a `break`
    stops: bool = False  # it may end early, so all that it leaves must be in chains


class _Earlier(Lazy):
    """What an earlier iteration left in a name. Reading it makes the name a state."""


def earlier(name: str) -> Lazy:
    def refuse() -> Value:
        raise CarriesState(name)

    return _Earlier(refuse)


@dataclass(frozen=True)
class _Partial(Lazy):
    """A number that a loop has set only where it had not been left."""

    value: Node
    where: Node


def _partial(value: Node, where: Node) -> _Partial:
    return _Partial(lambda: value, value, where)


def _parts(value: Node | _Partial) -> tuple[Node, Node]:
    return (value, TRUE) if isinstance(value, Node) else (value.value, value.where)


def unrolled_size(syntax: ast.AST) -> int:
    if isinstance(syntax, ast.expr_context | ast.operator):
        return 0
    size = 1 + sum(map(unrolled_size, ast.iter_child_nodes(syntax)))
    match syntax:
        case ast.For(iter=ast.Call(args=[ast.Constant(value=int(count))])):
            return size * max(count, 1)
    return size


def _by_proxy(result: Node, differentiated: Node) -> Node:
    if not result.dtype.inexact:
        return result
    args = (algebra.cast(differentiated, result.type), graph.make("detach", result.type, (result,)))
    return graph.make("proxy", result.type, args)


class LoopEvaluator(Evaluator):
    def __init__(self, code: Code, scope: Scope, functions: Functions) -> None:
        super().__init__(code, scope, functions)
        given = graph.axes_of(value for value in scope.values() if isinstance(value, Node))
        # That are running, outermost first. A callee's are the axes of its arguments.
        self._loops = graph.in_order(given - {graph.BATCH, *functions.row})
        self._indices: tuple[Node, ...] = ()  # the iteration of each loop, unrolled ones too
        self._flagged: dict[tuple[Loop, bool], Flagged] = {}
        self._states: dict[tuple[ast.For, bool], dict[str, None]] = {}  # found by earlier tries
        self._is_skipping = False  # the branches that are being joined are those of an `Unless`

    @contextmanager
    def _at(self, index: Node) -> Iterator[None]:
        outer, self._indices = self._indices, (*self._indices, index)
        try:
            yield
        finally:
            self._indices = outer

    @contextmanager
    def _running(self, axis: Axis) -> Iterator[None]:
        outer, self._loops = self._loops, (*self._loops, axis)
        try:
            with self._at(axis.index):
                yield
        finally:
            self._loops = outer

    def _draw_indices(self) -> Sequence[Node]:
        return (*self._indices, *(axis.index for axis in self._functions.row))

    def _place(self, syntax: ast.AST) -> str:
        position = self._code.error(syntax, "").position
        return f"line {position.line} of {position.path_in_pack}"

    def _state_error(self, syntax: ast.AST, name: str) -> StateError:
        return StateError(self._code.error(syntax, "").position, name)

    def _located(self, syntax: ast.AST, error: TypingError) -> SourceError:
        if isinstance(error, CarriesState):
            return self._state_error(syntax, error.name)
        return super()._located(syntax, error)

    def _execute(self, statement: ast.stmt) -> None:
        try:
            if isinstance(statement, ast.For | ast.While):
                self._loop(statement)
            else:
                super()._execute(statement)
        except TypingError as error:
            raise self._located(statement, error) from None

    # Ranges

    def _integer(self, syntax: ast.expr, what: str) -> Node:
        node = self._number(syntax)
        if node.dtype.kind > Kind.INTEGRAL:
            cure = "use `int(x)` or `//`, or list an integer tensor under `arg_dtypes`"
            raise self._code.error(syntax, f"{what} is an integer, not {node.dtype.name}; {cure}")
        # Nothing is differentiated by an integer, so its calls need not stay.
        (node,) = self._functions.lower([node])
        self._check_values([node])
        return canonical(algebra.cast(graph.rewrite([node], unasserted)[0], INDEX_TYPE))

    def _check_values(self, values: Iterable[Node]) -> None:
        """For values whose faults will not be among those of the results."""
        for fault in faults_in(self._functions.lower(values)):
            self._assert(algebra.negate(fault.happens), fault.message)

    def _range(self, bounds: Sequence[ast.expr]) -> Run:
        if not 1 <= len(bounds) <= 3:
            raise TypingError("`range` takes one to three integers")
        given = [self._integer(each, "a bound") for each in bounds]
        for k, each in enumerate(given[:2] if len(given) > 1 else ()):
            if each.axes and not costs.is_affine(each):
                given[k] = clamped(each, _LONGEST_RANGE)
        if len(given) == 1:
            given.insert(0, algebra.index(0))
        start, stop, step = [*given, algebra.index(1)][:3]
        (moves,) = simplified([self._apply("ne", step, ZERO)])
        self._assert(moves, "the step of a `range` is zero")
        gap = linear(start) - linear(stop)
        if literal(step) in (1, -1):
            extent = (-gap * step.detail).node
        else:
            steps = algebra.apply("floor_divide", (gap.node, step), INT64)
            extent = (-linear(simplified([steps])[0])).node
        axis = graph.new_axis(extent, self._loops)
        offset = algebra.apply("mul", (axis.index, step), INT64)
        return Run(axis, (linear(start) + linear(offset)).node)

    def _run_over(self, syntax: ast.expr) -> Run | tuple[Value, ...]:
        match syntax:
            case ast.Call(ast.Name(id="range"), bounds, []) if "range" not in self._scope:
                return self._range(bounds)
            case ast.Call(ast.Name(id="enumerate" | "zip" | "reversed" as name)):
                raise self._code.error(
                    syntax,
                    f"there is no `{name}`; run over the indices, as in `for i in N` or "
                    "`for i in range(N - 1, -1, -1)`",
                )
        items = self._value(syntax)
        return items if isinstance(items, tuple) else self._run_along(items, syntax)

    def _run_along(self, items: Value, syntax: ast.expr) -> Run:
        return self._range([syntax])

    def _variable(self, item: Value) -> Value:
        """What a loop's variable gets from a range. Here it promotes as a Python number does."""
        return algebra.cast(item, WEAK_INTEGER) if isinstance(item, Node) else item

    def _item_at(self, run: Run, place: Node) -> Value:
        assert isinstance(run.value, Node)
        return self._variable(simplified(graph.reindex([run.value], {run.axis: place}))[0])

    # Branches

    def _branch(self, statement: ast.If) -> None:
        outer, self._is_skipping = self._is_skipping, isinstance(statement, Unless)
        try:
            super()._branch(statement)
        finally:
            self._is_skipping = outer

    def _joined(
        self, name: str, condition: Node, yes: Value | Lazy, no: Value | Lazy
    ) -> Value | Lazy:
        if self._is_skipping and yes is not no and (no is UNSET or isinstance(no, _Earlier)):
            if not isinstance(yes, Node | _Partial):
                return yes  # for the rest of the step
            value, where = _parts(yes)
            return _partial(value, algebra.both(condition, where))
        if yes is no or not isinstance(yes, Node | _Partial) or not isinstance(no, Node | _Partial):
            return super()._joined(name, condition, yes, no)
        if isinstance(yes, _Partial) or isinstance(no, _Partial):
            pairs = zip(_parts(yes), _parts(no), strict=True)
            default_float = self._functions.default_float
            return _partial(*(algebra.select(condition, *pair, default_float) for pair in pairs))
        if name.isidentifier() or yes.dtype.kind is not Kind.BOOL:
            return super()._joined(name, condition, yes, no)
        # A loop's flag stays a conjunction, whose parts can prove that subscripts are in range.
        if no is condition or FALSE in (yes, no):
            is_left = yes is FALSE and no is not condition
            return algebra.both(*((algebra.negate(condition), no) if is_left else (condition, yes)))
        return algebra.select(condition, yes, no)

    # Loops

    def _is_unrolled(self, loop: Loop, count: int) -> bool:
        return count * sum(map(unrolled_size, loop.body)) <= _MOST_UNROLLED

    def _has_own_limit(self, run: Run) -> bool:
        """Whether its count differs between elements. It then becomes a loop with a `break`, so
        that one vector can hold elements with different counts."""
        return not run.axis.extent.uniform

    def _loop(self, loop: Loop) -> None:
        if loop.orelse:
            raise self._code.error(loop.orelse[0], "a loop has no `else`")
        if isinstance(loop, ast.While):
            extent = algebra.index(self._functions.max_steps + 1)
            run: Run | tuple[Value, ...] = Run(graph.new_axis(extent, self._loops), ZERO)
        else:
            run = self._run_over(loop.iter)
        if not isinstance(run, Run):
            self._unroll(loop, run)
            return
        count = literal(run.axis.extent) if isinstance(loop, ast.For) else None
        items = (self._item_at(run, algebra.index(k)) for k in range(count or 0))
        if count is not None and (self._is_unrolled(loop, count) or self._functions.unrolls):
            self._unroll(loop, items)
            return
        if not self._functions.keeps_loops:
            raise NeedsLoops(self._code.error(loop, "a loop here needs a literal count"))
        restore = self._saved()
        try:
            self._keep(loop, run)
        except SourceError as error:
            if count is None or not self._may_unroll_after(error):
                raise
            restore()
            self._unroll(loop, items)

    def _may_unroll_after(self, error: SourceError) -> bool:
        """Whether a loop that failed is tried again unrolled, where a tuple can be its state and
        its variable counts as a literal."""
        return True

    def _flags(self, loop: Loop, has_limit: bool = False) -> Flagged:
        """Gives the names that it adds their first values."""
        if (loop, has_limit) not in self._flagged:
            self._flagged[loop, has_limit] = with_flags(loop, has_limit)
        flags = self._flagged[loop, has_limit]
        if flags.running:
            self._scope |= {flags.running: algebra.all_of(self._path), flags.steps: ZERO}
        return flags

    def _drop_flags(self, loop: Loop, before: Scope) -> None:
        """After the loop. A name that it set at only some steps falls back on its old value."""
        for name, value in list(self._scope.items()):
            if name in added_names(loop):
                del self._scope[name]
            elif isinstance(value, _Partial) and value is not before.get(name):
                self._scope[name] = self._or_else(name, value, before.get(name, UNSET))

    def _or_else(self, name: str, value: _Partial, before: Value | Lazy) -> Value | Lazy:
        def settled() -> Value:
            if before is not UNSET:
                return self._select(value.where, value.value, forced(before))
            self._assert(value.where, f"`{name}` has no value, as its loop never set it")
            return value.value

        return value.value if value.where is TRUE else Lazy(settled)

    def _unroll(self, loop: Loop, items: Iterable[Value]) -> None:
        before = dict(self._scope)
        flags = self._flags(loop) if has_exits(loop) else None
        if flags and flags.running:
            self._scope[flags.running] = TRUE
        body = flags.loop if flags else loop
        assert isinstance(body, ast.For)
        for k, item in enumerate(items):
            self._step()
            with self._at(algebra.index(k)):
                self._assign(body.target, (algebra.index(k), item) if flags else item)
                self._block(body.body)
        self._drop_flags(loop, before)

    def _saved(self) -> Callable[[], None]:
        """Gives what undoes the statements that run from now on."""
        scope, assertions = dict(self._scope), list(self._assertions)

        def restore() -> None:
            self._scope.clear()
            self._scope.update(scope)
            self._assertions[:] = assertions

        return restore

    @contextmanager
    def _keeping_faults(self) -> Iterator[None]:
        """Within it, statements neither add any nor take any away."""
        assertions = list(self._assertions)
        yield
        self._assertions[:] = assertions

    def _keep(self, loop: Loop, run: Run) -> None:
        before, has_limit = dict(self._scope), self._has_own_limit(run)
        if isinstance(loop, ast.For) and not has_limit and not has_exits(loop):
            self._as_a_loop(Pass(loop, Run(run.axis, self._variable(run.value))))
            self._drop_flags(loop, before)
            return
        flags = self._flags(loop, has_limit)
        extent = algebra.index(_LONGEST_RANGE) if has_limit else run.axis.extent
        is_while = isinstance(loop, ast.While)
        self._scope[flags.limit] = (linear(run.axis.extent) - int(is_while)).node

        def along(axis: Axis, stops: bool = False) -> Carriers:
            pair = (axis.index, self._item_at(run, axis.index))
            return self._as_a_loop(Pass(flags.loop, Run(axis, pair), True, flags.running, stops))

        # The size of a tensor bounds the work and the memory of a gradient well enough.
        is_bounded = not extent.uniform or bool(size_names(extent))
        if not flags.running or (is_bounded and not self._leaves_only_chains(flags.loop)):
            along(graph.new_axis(extent, self._loops))
        else:
            restore, ordinal = self._saved(), _OWN_ORDINALS + self._functions.loops.new_number()
            carriers = along(graph.new_axis(extent, (), ordinal), stops=True)
            if is_while:
                steps = f"{self._functions.max_steps} steps"
                message = f"a `while` has not ended after {steps} ({self._place(loop)})"
                unfinished = algebra.truth(self._number(ast.Name(flags.running, ast.Load())))
                self._assert(algebra.negate(unfinished), f"{message}; see the key `max_steps`")
            results = {name: self._scope.get(name) for name in self._written(flags.loop)}
            longest = extent if is_bounded else self._longest(results[flags.steps])
            with self._keeping_faults():
                restore()
                along(graph.new_axis(longest, self._loops))
            for name, result in results.items():
                is_chain = isinstance(carriers.get(name), Chain)
                is_final = is_chain or not self._is_left_to_second_pass(name, flags.loop)
                if name in self._scope and is_final:
                    self._scope[name] = self._with_gradient_of(result, self._scope[name])
        self._drop_flags(loop, before)

    def _written(self, loop: ast.For) -> list[str]:
        return [*map(self._key, LoopBody(loop).written)]

    def _is_left_to_second_pass(self, name: str, loop: ast.For) -> bool:
        return False

    def _leaves_only_chains(self, loop: ast.For) -> bool:
        return not any(self._is_left_to_second_pass(name, loop) for name in self._written(loop))

    def _longest(self, steps: Value | Lazy) -> Node:
        assert isinstance(steps, Node)
        most = fold("maximum", algebra.cast(steps, INDEX_TYPE), steps.axes)
        return self._functions.loops.counted(most)

    @staticmethod
    def _with_gradient_of(first: Value | Lazy, second: Value | Lazy) -> Value | Lazy:
        if isinstance(first, Node) and isinstance(second, Node):
            return _by_proxy(first, second)
        if isinstance(first, _Partial) and isinstance(second, Node | _Partial):
            return _partial(_by_proxy(first.value, _parts(second)[0]), first.where)
        if isinstance(first, Table) and isinstance(second, Table):
            entry = second.at([axis.index for axis in first.axes])
            return replace(first, body=_by_proxy(first.body, entry))
        return second

    def _carrier(self, name: str, this: Pass, start: Start, may_fill: bool) -> Chain | Filler:
        before = forced(self._scope[name])
        if not isinstance(before, Node):
            raise self._state_error(this.loop, name)
        self._check_values([before])
        return Chain(Table(name, (), before), start, is_flag=this.stops and name == this.running)

    def _as_a_loop(self, this: Pass) -> Carriers:
        """Tries it with no state, and then with each name that turns out to carry some."""
        # A flag starts as the condition under which its loop is reached.
        reached, functions = TRUE if this.running else algebra.all_of(self._path), self._functions
        start = Start(self._loops, this.run.axis, reached, functions, functions.loops.new_number())
        known, written = (
            self._states.setdefault((this.loop, this.stops), {}),
            self._written(this.loop),
        )
        carriers = {n: self._carrier(n, this, start, True) for n in known if n in self._scope}
        while True:
            restore = self._saved()
            fillers = [name for name, each in carriers.items() if isinstance(each, Filler)]
            try:
                with self._functions.budget.trial():
                    self._run_loop(this, start, carriers)
                return carriers
            except Revised:
                restore()
            except (NotFilled, CarriesState, SourceError) as error:
                restore()
                name = error.name if isinstance(error, StateError | CarriesState) else None
                if name in written and name in self._scope and name not in carriers:
                    carriers[name], known[name] = self._carrier(name, this, start, True), None
                elif fillers and (name is None or name in fillers):
                    name = error.table if isinstance(error, NotFilled) else name or fillers[0]
                    if name not in fillers:
                        raise
                    carriers[name] = self._carrier(name, this, start, may_fill=False)
                else:
                    raise

    def _entering(self, name: str, this: Pass) -> Value | Lazy:
        """What an iteration finds in a name that the loop sets, and that is no state so far."""
        return earlier(name)

    def _inside(self, this: Pass) -> AbstractContextManager[object]:
        return nullcontext()

    def _run_loop(self, this: Pass, start: Start, carriers: Carriers) -> None:
        """Its iterations are independent, but for what the carriers pass from one to the next."""
        before, asserted = dict(self._scope), len(self._assertions)
        for name in (name for name in self._written(this.loop) if name in before):
            carrier = carriers.get(name)
            self._scope[name] = carrier.entering() if carrier else self._entering(name, this)
        entered = dict(self._scope)
        with self._running(this.run.axis), self._inside(this):
            self._assign(this.loop.target, this.run.value)
            self._block(this.loop.body)
            ends = {name: v for name, v in self._scope.items() if v is not before.get(name, UNSET)}
            for name, value in ends.items():
                # A number that only some iterations set is a state, even if none reads it.
                is_number = isinstance(before.get(name), Node | _Earlier) and isinstance(
                    value, Lazy
                )
                if name in carriers or (is_number and not isinstance(value, _Partial)):
                    ends[name] = forced(value)
            self._check_values(
                _parts(v)[0] for v in ends.values() if isinstance(v, Node | _Partial)
            )
        own, self._assertions[asserted:] = self._assertions[asserted:], []
        for name, value in ends.items():
            if name in carriers:
                self._scope[name] = carriers[name].leaving(forced(value))
            else:
                earlier_values = (entered.get(name, UNSET), before.get(name, UNSET))
                self._scope[name] = self._leaving(name, value, *earlier_values, this, start)
        for holds, message in own:
            self._assert(accumulated(start, TRUE, partial(algebra.both, b=holds)), message)

    def _leaving(
        self,
        name: str,
        value: Value | Lazy,
        entered: Value | Lazy,
        before: Value | Lazy,
        this: Pass,
        start: Start,
    ) -> Value | Lazy:
        """What a name that is no state has after the loop, given its value at the end of a step."""
        if value is entered:
            return before
        if not isinstance(value, Node | _Partial):
            return refusing(f"`{name}` is used after its loop, so give it a value before the loop")
        (number, where), default_float = _parts(value), self._functions.default_float
        first = before if isinstance(before, Node) else FALSE
        last = accumulated(
            start, first, lambda old: algebra.select(where, number, old, default_float)
        )
        if isinstance(before, Node):
            self._check_values([before])
            return last
        if where is TRUE:
            return _partial(last, simplified([at_least_zero(linear(start.time.extent) - 1)])[0])
        return _partial(
            last, accumulated(start, FALSE, lambda so_far: algebra.either(so_far, where))
        )
