"""Runs a formula's loops, which each element may leave at another step, and its random draws."""

from __future__ import annotations

import ast
import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial

import numpy as np

from pyops.testing._arithmetic import Arithmetic, Number, Type, literal
from pyops.testing._arrays import Values
from pyops.testing._declarations import Code, dtypes
from pyops.testing._draws import Draws
from pyops.testing._interpreter import Call, Interpreter, Scope, TooLarge, Value, known_truth

# Keys of the scope, so that branches join them. They are no identifiers.
_LEFT, _BROKE, ITERATIONS = "has left the step", "has left the loop", "of the enclosing loops"
NO, YES = literal(False), literal(True)
_MAX_WORK = 20_000_000  # as `Arithmetic` counts it, which takes a few seconds
_FEW_REPLICAS = 16  # more are there to confirm a failure, which is worth more time
_SPARE_STEPS = 20  # that any loop may take
Step = tuple[Number, Callable[[], None]]  # where it is within the loop's range, and what it does


class Flow(Interpreter):
    def __init__(
        self,
        arithmetic: Arithmetic,
        scope: Scope,
        call: Call,
        max_steps: int,
        place: Sequence[Values] = (),
    ) -> None:
        """`place` has the number of each element's item, and then any index along its row."""
        super().__init__(arithmetic, scope, call)
        scope |= {_LEFT: NO, _BROKE: NO, ITERATIONS: ()}
        self._max_steps, self._place = max_steps, place

    def run(self, code: Code) -> Value:
        self._sites = code.draws
        return super().run(code)

    def _not(self, condition: Number) -> Number:
        return self._arithmetic.apply("bitwise_not", condition)

    def _only_if(self, condition: Number, run: Callable[[], None]) -> None:
        if (known := known_truth(condition)) is None:
            self._branch(condition, run, lambda: None)
        elif known:
            run()

    def _block(self, statements: Sequence[ast.stmt]) -> None:
        self._scope[_LEFT] = NO
        for done, statement in enumerate(statements, 1):
            self._statement(statement)
            if self._scope[_LEFT] is not NO and (rest := statements[done:]):
                self._only_if(self._not(self._scope[_LEFT]), partial(self._block, rest))
                return

    def _statement(self, statement: ast.stmt) -> None:
        match statement:
            case ast.Break():
                self._scope |= {_LEFT: YES, _BROKE: YES}
            case ast.Continue():
                self._scope[_LEFT] = YES
            case ast.For():
                self._loop(statement)
            case ast.While():
                self._while(statement)
            case _:
                super()._statement(statement)

    def _require_time(self, start: int, done: int, count: int) -> None:
        """For a loop that began after `start` of the work, and takes at least `count` steps."""
        arithmetic = self._arithmetic
        work = start + (arithmetic.work - start) * max(count, done) // done
        if work > _MAX_WORK * (1 if arithmetic.replicas <= _FEW_REPLICAS else 3):
            raise TooLarge

    def _repeat(self, steps: Iterable[Step], count: int = 0) -> Values:
        """Gives where it has used up the steps. The first runs even if no element takes it, which
        gives names their dtypes."""
        arithmetic, scope = self._arithmetic, self._scope
        outer = {key: scope[key] for key in (_LEFT, _BROKE, ITERATIONS)}
        scope[_BROKE], start = NO, arithmetic.work
        for number, (in_range, run) in enumerate(steps):
            runs = arithmetic.apply("bitwise_and", in_range, self._not(scope[_BROKE]))
            if number and not (runs.values & arithmetic.reached).any():
                break
            if number > _SPARE_STEPS:
                self._require_time(start, number, count)
            scope[ITERATIONS] = (*outer[ITERATIONS], literal(number))
            self._only_if(runs, run)
        still_running: Values = ~scope[_BROKE].values & arithmetic.reached
        scope |= outer
        return still_running

    def _iteration(self, loop: ast.For, item: Value) -> None:
        self._assign(loop.target, item)
        self._block(loop.body)

    def _bounds(self, syntax: ast.expr) -> list[Value]:
        """Of a `range`, or else the one value that is run over."""
        match syntax:
            case ast.Call(func=ast.Name(id="range"), args=args):
                return list(map(self._value, args))
        return [self._value(syntax)]

    def _range(self, loop: ast.For, bounds: list[Number]) -> Iterator[Step]:
        bounds = [literal(0), *bounds] if len(bounds) == 1 else bounds
        start, stop, step = (each.values.astype(np.int64) for each in [*bounds, literal(1)][:3])
        varies = max(each.varies for each in bounds)
        for number in itertools.count():
            item = start + step * number
            in_range = np.where(step > 0, item < stop, (item > stop) & (step != 0))
            run = partial(self._iteration, loop, Number(item, Type(dtypes.INT64, True), varies))
            yield Number(in_range, YES.type, varies), run

    def _loop(self, loop: ast.For) -> None:
        bounds = self._bounds(loop.iter)
        if isinstance(bounds[0], tuple):
            self._repeat((YES, partial(self._iteration, loop, item)) for item in bounds[0])
        else:
            is_known = len(bounds) == 1 and not any(type(n) is ast.Break for n in ast.walk(loop))
            count = int(bounds[0].values.min(initial=2**31)) if is_known else 0
            self._repeat(self._range(loop, bounds), count)

    def _while(self, loop: ast.While) -> None:
        def step(is_last: bool) -> None:
            holds = self._arithmetic.truth(self._value(loop.test))
            self._only_if(self._not(holds), partial(self._statement, ast.Break()))
            if not is_last:
                self._only_if(holds, partial(self._block, loop.body))

        def steps() -> Iterator[Step]:
            needed = 0  # by the first two replicas. The errors of the others may never let it end
            for number in range(self._max_steps + 1):
                if (~self._scope[_BROKE].values & self._arithmetic.reached)[:2].any():
                    needed = number
                elif number > 2 * needed + _SPARE_STEPS:
                    return
                yield YES, partial(step, number == self._max_steps)

        self._arithmetic.unended.append(self._repeat(steps()))

    def _draw_indices(self) -> list[Values]:
        item, *along_row = self._place
        return [item, *(each.values for each in self._scope[ITERATIONS]), *along_row]

    def _value(self, syntax: ast.expr) -> Value:
        if not isinstance(syntax, ast.Call) or syntax not in self._sites:
            return super()._value(syntax)
        named = [self._dtype(each.value) for each in syntax.keywords]
        dtype, draws = named[0] if named else self._arithmetic.default_float, Draws.of_a_check()
        is_uniform = ast.unparse(syntax.func) == "rand"
        draw = draws.uniform if is_uniform else partial(draws.normal, self._arithmetic)
        return draw(self._sites.index(syntax), self._draw_indices(), dtype)
