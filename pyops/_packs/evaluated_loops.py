"""Finds the states of a program's loops with tensor operations, by fixed-point iteration."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from pyops._batching.tensors import every_example
from pyops._core import ops
from pyops._packs.evaluation import Evaluator, greatest
from pyops._packs.scalar_operations import dtype_of
from pyops._tensor import Tensor

if TYPE_CHECKING:
    from codegen._ir import linear, recurrences
    from codegen._ir.graph import Axis, Node
    from codegen._ir.programs import Program
else:
    from pyops.codegen._ir import linear, recurrences

_FIRST_LIMIT = 8


def _is_same(a: Tensor, b: Tensor) -> bool:
    return a.shape == b.shape and bool(every_example((a == b) | ((a != a) & (b != b))).all())


def _cycles(definitions: dict[Node, Node]) -> list[list[Node]]:
    """The states and counts that need each other, after all the others that they need."""
    by_needs: dict[frozenset[Node], list[Node]] = {}
    for node in definitions:
        needs = frozenset(definitions).intersection(recurrences.reached([node], definitions))
        by_needs.setdefault(needs, []).append(node)
    return [by_needs[needs] for needs in sorted(by_needs, key=len)]


class LoopEvaluator(Evaluator):
    """A loop that can end early may have a vast range. It is cut at a limit, which doubles until
    every item has ended within it."""

    _chains: Mapping[Node, recurrences.Recurrence] = {}
    _limits: Mapping[Axis, int] = {}

    def solve(self, program: Program) -> None:
        self._chains = {each.state: each for each in program.recurrences if each.is_chain}
        flags = [each for each in program.recurrences if each.is_flag]
        self._limits = {each.time: _FIRST_LIMIT for each in flags}
        self.scalars |= {each.size.detail: 0 for each in program.counts}
        for state in (each.state for each in program.recurrences):
            shape, dtype = [0] * len(state.args), dtype_of(state.dtype)
            self._solved[state] = ops.zeros(shape, dtype=dtype, device=self._device)
        cycles, done = _cycles(program.definitions), 0
        while done < len(cycles):
            self._settle({node: program.definitions[node] for node in cycles[done]})
            cut = [each.time for each in flags if each.state in cycles[done] and self._is_cut(each)]
            self._limits = {a: 2 * n if a in cut else n for a, n in self._limits.items()}
            done = 0 if cut else done + 1  # earlier states may lie along its axis

    def _settle(self, definitions: dict[Node, Node]) -> None:
        """Each round makes them right for one more step, until nothing changes."""
        changed = True
        while changed:
            changed = False
            for node, definition in definitions.items():
                self._extents, self._states = {}, {}
                (value,) = self.evaluate([definition])
                if node in self._solved:
                    changed |= not _is_same(value, self._solved[node])
                    self._solved[node] = value
                else:
                    changed |= greatest(value) != self.scalars[node.detail]
                    self.scalars[node.detail] = greatest(value)

    def _is_cut(self, flag: recurrences.Recurrence) -> bool:
        has_more = greatest(self._extent(flag.time)[0]) > self._limits[flag.time]
        return has_more and greatest(self._solved[flag.state].select(flag.dim, -1)) > 0

    def _length(self, extent: Tensor, axis: Axis) -> int:
        length = greatest(extent)
        return min(length, self._limits.get(axis, length))

    def _size(self, size: Tensor, places: Sequence[Node]) -> int:
        for axis, limit in self._limits.items():
            if any(not (linear.linear(p) - linear.linear(axis.index)).terms for p in places):
                return min(greatest(size), limit + 1)
        return greatest(size)

    def _load(self, node: Node, source: Tensor, places: list[Tensor]) -> Tensor:
        if (chain := self._chains.get(node)) and chain.time in self._limits:
            places[chain.dim] = places[chain.dim].clamp(max=self._limits[chain.time])
        return super()._load(node, source, places)
