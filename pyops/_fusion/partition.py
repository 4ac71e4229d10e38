"""Cuts a graph into kernels, and operators that run between them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

from pyops._fusion import indexing
from pyops._fusion.broadcasting import Broadcast
from pyops._fusion.dimensions import Classes, Conflict
from pyops._fusion.kernels import Kernel, TooLarge, is_passed, numbers_in
from pyops._fusion.values import MOVES, Value, walk

_MOST_VALUES = 400  # in one kernel, which bounds its build time
_MOST_JOINED = 8
_SHORT_PRODUCT = 4  # terms or columns, too few for a register tile
_SMALL_SHARE = 16  # a slice of less than this share of its tensor is passed as a view
_CHUNK_SLOTS = 21  # leaves room for sizes


class Action(NamedTuple):
    run: Callable[..., Any]  # a kernel gives a list
    operands: Sequence[Value]
    results: Sequence[Value]
    values: Sequence[Value]  # all that it computes
    failure: str | None = None  # why no kernel does this


def _stands_apart(values: Sequence[Value]) -> set[Value]:
    """Those whose own kernels are faster. A product joins a kernel if it is tiny, or if its operand
    is a broadcast that would otherwise be stored."""
    apart: set[Value] = set()
    largest: dict[Value, int] = {}  # the elements of the largest tensor that it is computed from
    for value in values:
        if value.form == "product":
            is_short = min(value.loops[-2:]) <= _SHORT_PRODUCT and max(value.loops[-2:]) <= 16
            computed = [base for base in map(_base, value.operands) if base in largest]
            if not (is_short or any(b.example._numel > 2 * largest[b] > 0 for b in computed)):
                apart.add(value)
        elif value.form == "gather" and _base(value.operands[0]).reduced:
            apart.add(value)  # so that its table, such as a softmax, gets a row-wise kernel
        elif value.form == "operator" or len(value.operands) > _MOST_JOINED:
            apart.add(value)
        if value not in apart and value.form != "input":
            sources = [largest.get(each, each.example._numel) for each in value.operands]
            is_gathered = value.form in ("join", "gather", "paste")
            largest[value] = value.example._numel if is_gathered else max(sources, default=0)
    return apart


def _base(value: Value) -> Value:
    while value.form in MOVES:
        value = value.operands[0]
    return value


class Partition:
    def __init__(self, inputs: Sequence[Value], outputs: Sequence[Value], given: Collection[Any]):
        self.actions: list[Action] = []
        self._given, self._done = given, set(inputs)
        self._apart = _stands_apart(walk(outputs))
        self._compute(outputs)

    def _alone(self, root: Value, failure: str | None = None) -> None:
        """By its own operator, after any operands that are still to be computed."""
        for value in walk([root], self._done):
            self.actions.append(Action(value.run, value.operands, [value], [value], failure))
            self._done.add(value)

    def _cheap(self, values: Sequence[Value]) -> set[Value]:
        """Those that cost less to compute again than to store."""
        constant: set[Value] = set()
        for value in values:
            if value not in self._apart and constant.issuperset(value.operands):
                constant.add(value)
        is_cast = (v for v in values if v.form == "cast" and _base(v.operands[0]) in self._done)
        return constant.union(is_cast, (value for value in values if value.form in MOVES))

    def _compute(self, outputs: Sequence[Value]) -> None:
        """A stage is the kernels that can run before a further value that stands apart."""
        values, apart = walk(outputs, self._done), self._apart
        stages: dict[Value, int] = {}
        for value in values:
            earlier = (stages[each] + (each in apart) for each in value.operands if each in stages)
            stages[value] = max(earlier, default=0)
        cheap, stored = self._cheap(values), set(outputs)
        readers: dict[Value, set[int]] = defaultdict(set)  # the stages that compute from it
        for value in reversed(values):
            if len(readers[value]) > 1 and value not in cheap:
                stored.add(value)
            if value in apart or (value in stored and value.form in MOVES):
                stored.update(value.operands)
            elif value in stored:
                readers[value] = {stages[value]}
            for operand in value.operands if value not in apart else ():
                readers[operand] |= readers[value]
        by_stage: dict[int, list[Value]] = defaultdict(list)
        for value in values:
            if value in apart or (value in stored and value.form not in MOVES):
                by_stage[stages[value]].append(value)
        for stage in sorted(by_stage):
            roots = [value for value in by_stage[stage] if value not in apart]
            for group in self._groups(roots, cheap):
                self._fuse(group)
            for value in by_stage[stage]:
                self._alone(value)
        for value in outputs:
            self._alone(value)

    def _groups(self, roots: Sequence[Value], cheap: set[Value]) -> list[list[Value]]:
        """Those that share work, or have one shape and read one tensor of that size."""
        classes, owners = Classes[Value](), dict[Any, Value]()
        for root in roots:
            waiting, seen = [root], set()
            while waiting:
                if (value := waiting.pop()) in seen:
                    continue
                seen.add(value)
                if value in self._done:
                    if value.example._numel >= root.example._numel:
                        classes.unite(owners.setdefault((value, root.sizes), root), root)
                    continue
                if (value not in cheap or value in roots) and owners.setdefault(
                    value, root
                ) is not root:
                    classes.unite(owners[value], root)
                else:
                    waiting += value.operands
        groups: dict[Value, list[Value]] = defaultdict(list)
        for root in roots:
            groups[classes.find(root)].append(root)
        return [*groups.values()]

    def _take_views(self, roots: Sequence[Value]) -> None:
        """Makes those views of the inputs that a kernel would be no better at."""
        for value in walk(roots, self._done):
            if value.form in ("reshape", "view") and (base := _base_in(value, self._done)):
                is_small = value.example._numel * _SMALL_SHARE < base.example._numel
                if value.form == "reshape" or is_small:
                    self._alone(value)

    def _fuse(self, roots: Sequence[Value]) -> None:
        self._take_views(roots)
        values = walk(roots, self._done)
        roots = [root for root in roots if root not in self._done]
        inputs = [*{each: None for v in values for each in v.operands if each in self._done}]
        if not inputs or sum(value.form not in (*MOVES, "fill") for value in values) <= 1:
            for root in roots:
                self._alone(root)
            return
        try:
            if len(values) > _MOST_VALUES:
                raise TooLarge
            if broadcast := Broadcast.of(inputs, values):
                if misfits := broadcast.misfits(roots):
                    self._apart.update(misfits)
                    self._compute(roots)
                    return
                kernel = self._described(partial(broadcast.kernel, roots))
            else:
                kernel = self._described(partial(indexing.kernel, inputs, values, roots))
        except Conflict as conflict:
            self._apart.add(conflict.reshape)
            self._compute(roots)
        except TooLarge:
            self._in_chunks(values, roots)
        else:
            if failure := kernel.load():
                for root in roots:
                    self._alone(root, failure)
            else:
                self.actions.append(Action(kernel, inputs, roots, values))
                self._done.update(roots)

    def _described(self, describe: Callable[[Collection[Any], bool], Kernel]) -> Kernel:
        with suppress(TooLarge):
            return describe(self._given, False)
        return describe(self._given, True)

    def _in_chunks(self, values: Sequence[Value], roots: Sequence[Value]) -> None:
        """In the order of the program. The chunks of a loop come out alike, and share a kernel."""
        cheap = self._cheap(values)
        costly = sorted((v for v in values if v not in cheap), key=lambda value: value.call)
        if len(costly) <= 1:
            for root in roots:
                self._alone(root)
            return
        last_use = dict.fromkeys((_base(root) for root in roots), len(costly))
        sources = {}
        for k, value in enumerate(costly):
            through = walk(value.operands, _Outside(cheap))
            sources[value] = {e for v in (value, *through) for e in v.operands if e not in cheap}
            for source in sources[value]:
                last_use[source] = max(last_use.get(source, 0), k)
        start = 0
        while start < len(costly):
            stop = min(start + _MOST_VALUES // 4, len(costly) - (not start))
            end, results = self._chunk(costly, start, stop, sources, last_use)
            self._compute(results)
            start = end
        self._compute(roots)

    def _chunk(
        self,
        values: Sequence[Value],
        start: int,
        stop: int,
        sources: dict[Value, set[Value]],
        last_use: dict[Value, int],
    ) -> tuple[int, list[Value]]:
        """Where it ends, and what later ones need of it. Of the longer choices that fit, it is the
        one that passes on the fewest values."""
        inputs: set[Value] = set()
        numbers: set[str] = set()
        choices: list[tuple[int, list[Value]]] = []
        for end in range(start + 1, stop + 1):
            own = values[start:end]
            inputs |= sources[own[-1]].difference(own)
            numbers |= {repr(n.value) for n in numbers_in(own[-1]) if is_passed(n, self._given)}
            results = [value for value in own if last_use.get(value, 0) >= end]
            slots = sum(1 + each.requires_grad for each in inputs) + len(numbers)
            if slots + 2 * len(results) <= _CHUNK_SLOTS or not choices:
                choices.append((end, results))
            elif slots > _CHUNK_SLOTS:
                break

        def passed_on(choice: tuple[int, list[Value]]) -> tuple[int, int]:
            end, results = choice
            return sum(last_use[value] < len(values) for value in results), -end

        return min(choices[len(choices) // 2 :], key=passed_on)


class _Outside:
    """All values but some, as the `floor` of a walk."""

    def __init__(self, values: set[Value]) -> None:
        self._values = values

    def __contains__(self, value: object) -> bool:
        return value not in self._values


def _base_in(view: Value, known: set[Value]) -> Value | None:
    while view not in known and view.form in MOVES:
        view = view.operands[0]
    return view if view in known else None
