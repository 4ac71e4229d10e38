"""Joins stages into groups, whose intermediates then exist only one block at a time.

A large buffer never outlives its group. Each group that reads it computes it again.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace

from ..._ir import graph
from ..._ir.graph import BATCH, Axis, Node
from .addresses import irregular_axes
from .checkpoints import period_of
from .model import Buffer, Group, Period, Role, Stage, Steps, Target, Write
from .stages import needs, waits_for

_MANY_BUFFERS = 4  # passing so many through memory costs more than private copies of a target do
_ALWAYS = -1  # the outputs that a stage serves, if it tests faults


def _accesses(
    stages: Collection[Stage], buffer: Buffer, with_reads: bool
) -> Iterator[Sequence[Node]]:
    for stage in stages:
        yield from (write.places for write in stage.writes if write.buffer is buffer)
        if with_reads:
            yield from (load.args[1:] for load in stage.loads if load.args[0] is buffer.node)


def _followed(
    stages: Collection[Stage], buffer: Buffer, with_reads: bool
) -> tuple[Axis | None, ...]:
    """For each dimension, the axis that is its subscript in every access."""
    accesses = [buffer.subscripts(places) for places in _accesses(stages, buffer, with_reads)]
    if (chain := buffer.recurrence) and chain.has_checkpoints:
        # A block of steps has the entries at both its ends, and the checkpoints there.
        ends = (chain.read_place, chain.written_place)
        for places in accesses:
            place = places[chain.dim]
            is_step = place and chain.time in place.axes if buffer.is_checkpoints else place in ends
            places[chain.dim] = chain.time.index if is_step else place
    return tuple(
        graph.axis_of(same[0]) if len(set(same)) == 1 and same[0] else None
        for same in zip(*accesses, strict=True)
    )


def _apart(stages: Collection[Stage], buffer: Buffer) -> frozenset[Axis]:
    """The axes along which the stages write different entries."""
    axes = frozenset(filter(None, _followed(stages, buffer, False)))
    writes = [(stage, w) for stage in stages for w in stage.writes if w.buffer is buffer]
    if all(write.assigns for _, write in writes):  # the pieces of one store, which repeats no place
        axes |= frozenset.intersection(*(frozenset(stage.axes) for stage, _ in writes))
    return axes


def _written(stages: Collection[Stage]) -> list[Buffer]:
    return list(dict.fromkeys(write.buffer for stage in stages for write in stage.writes))


def _periods(stages: Collection[Stage]) -> dict[Axis, set[int]]:
    """For the axis of each loop that has checkpoints, the directions in which they are made."""
    found: dict[Axis, set[int]] = {}
    for buffer in _written(stages):
        if (chain := buffer.recurrence) and chain.has_checkpoints:
            own = (s for s in stages if buffer in _written([s]))
            is_made = buffer.is_checkpoints and any(chain.time in s.times for s in own)
            if is_made or not buffer.is_checkpoints:
                orders = found.setdefault(chain.time, set())
                orders.update([-1 if chain.is_reversed else 1] if is_made else [])
    return found


def _is_recomputed(buffer: Buffer) -> bool:
    return buffer.is_large and not buffer.is_flat and buffer.role is Role.TEMPORARY


def _outermost_loops(stages: Iterable[Stage]) -> dict[Steps, list[Stage]]:
    loops: dict[Steps, list[Stage]] = {}
    for stage in (each for each in stages if each.steps):
        loops.setdefault(stage.steps[0], []).append(stage)
    return loops


def _settle_loops(stages: Iterable[Stage]) -> None:
    """A loop runs again as a whole or not at all, so all that it writes is held in one way. So is
    all that is written by another loop which shares a buffer with it."""
    joined: list[set[Buffer]] = []
    for loop in _outermost_loops(stages).values():
        own = {buffer for buffer in _written(loop) if not buffer.is_checkpoints}
        own = own.union(*(each for each in joined if each & own))
        joined = [*(each for each in joined if not each & own), own]
    for buffers in joined:
        is_free = all(b.role is Role.TEMPORARY and not b.is_flat for b in buffers)
        is_large = is_free and any(b.recurrence and b.recurrence.has_checkpoints for b in buffers)
        for buffer in buffers:
            buffer.is_large = is_large


def _parted(stage: Stage) -> list[Stage]:
    """The first entries of a loop that runs again are written again, and nothing else with them."""
    again = tuple(w for w in stage.writes if _is_recomputed(w.buffer))
    once = tuple(w for w in stage.writes if not _is_recomputed(w.buffer))
    if not (again and once and any(write.buffer.recurrence for write in stage.writes)):
        return [stage]
    return [replace(stage, writes=again), replace(stage, writes=once)]


class _Grouper:
    def __init__(
        self, stages: Sequence[Stage], buffers: dict[str, Buffer], measured: dict[Node, Buffer]
    ):
        self._needs = {stage: needs(stage, buffers, measured) for stage in stages}
        self._waits = {stage: waits_for(stage, stages, self._needs[stage]) for stage in stages}
        self._outputs = [each for each in buffers.values() if each.role is Role.OUTPUT]
        self._loops = _outermost_loops(stages)
        self._order: dict[Stage, None] = {}
        for stage in stages:
            if stage.faults:
                self._visit(stage)
        self._last_check = len(self._order)
        for stage, *_ in self._loops.values():  # so that what reads their states can join them
            self._visit(stage)
        for stage in stages:
            if any(write.buffer.role is Role.OUTPUT for write in stage.writes):
                self._visit(stage)
        self._groups: list[list[Stage]] = []

    def _together(self, stage: Stage) -> list[Stage]:
        return self._loops[stage.steps[0]] if stage.steps else [stage]

    def _visit(self, stage: Stage) -> None:
        if stage not in self._order:
            together = self._together(stage)
            for earlier in (each for own in together for each in self._waits[own]):
                if earlier not in together:
                    self._visit(earlier)
            self._order |= dict.fromkeys(together)

    def _is_feeder(self, stage: Stage) -> bool:
        """Whether it runs in the groups that read it, and in none of its own."""
        return bool(stage.writes) and all(_is_recomputed(write.buffer) for write in stage.writes)

    def _with_feeders(self, root: Stage) -> list[Stage]:
        found = [
            root,
            *(s for s in self._together(root) if s is not root and not self._is_feeder(s)),
        ]
        for stage in found:
            found += [
                each for each in self._waits[stage] if self._is_feeder(each) and each not in found
            ]
        return found

    def _split(self, stages: Collection[Stage]) -> frozenset[Axis]:
        """The axes along which every block can be finished before the next is begun."""
        return self._common_axes(stages, stages)

    def _common_axes(self, stages: Collection[Stage], having: Collection[Stage]) -> frozenset[Axis]:
        """A stage that is not among those `having` an axis is run again for each of its blocks."""
        axes = frozenset.intersection(*(stage.splittable for stage in having))
        axes -= {axis for stage in stages for axis in stage.domain if axis not in stage.splittable}
        for buffer in _written(stages):
            if any(buffer in self._needs[stage] for stage in stages):
                own = {a for s in stages if buffer in _written([s]) for a in s.domain}
                axes -= own.difference(_followed(stages, buffer, True))
        opposed = {axis for axis, orders in _periods(stages).items() if len(orders) > 1}
        return axes - opposed - {BATCH}

    def _is_parallel(self, stages: Collection[Stage]) -> bool:
        """Whether blocks along some axis write apart."""
        axes = self._split(stages)
        for buffer in _written(stages):
            axes &= _apart(stages, buffer)
        return bool(axes)

    def _gain(self, group: list[Stage], cone: list[Stage]) -> int:
        """What running them together saves: 2 for arithmetic, 1 for memory traffic."""
        both, (root, *feeders) = [*group, *cone], cone
        roots = [stage for stage in both if not self._is_feeder(stage)]
        kinds = {(bool(s.faults), BATCH in s.axes, BATCH in s.reduced) for s in roots}
        split = self._split(both)
        # The items of the batch are blocks enough for loops that have no other axes.
        is_by_items = any(stage.steps for stage in both) and BATCH in root.axes
        is_by_items &= not self._split(group) and not self._split(cone)
        if len(kinds) > 1 or not (split or is_by_items) or BATCH in root.reduced:
            return 0
        if any(self._split(each).intersection(_periods(each)) - split for each in (group, cone)):
            return 0
        if any(stage in group for stage in feeders):
            return 2
        if any(stage.steps for stage in group) and not self._split(group) <= split:
            return 0  # its blocks would no longer fit the cache
        if any(map(self._is_feeder, feeders)) and split != self._split(cone):
            return 0
        reads = {buffer for stage in cone for buffer in self._needs[stage] if len(buffer.sizes) > 1}
        passed = reads.intersection(_written(group))
        is_many = len(passed) >= _MANY_BUFFERS
        is_light = not any(stage.product or self._is_feeder(stage) for stage in both)
        was_parallel = self._is_parallel(group) or (is_light and self._is_parallel(cone))
        if was_parallel and not self._is_parallel(both) and not (is_many and is_light):
            return 0
        if passed:
            # Blocks that are cut across a gather's rows would be too narrow.
            accesses = (each for buffer in passed for each in _accesses(both, buffer, True))
            is_bulky = split == self._split(cone) or any(len(each.sizes) > 2 for each in passed)
            return int((is_bulky or is_many) and not any(map(irregular_axes, accesses)))
        is_alike = is_light and self._split(group) == self._split(cone)
        return int(is_alike and any(reads.intersection(self._needs[stage]) for stage in group))

    def _place(self, root: Stage, floor: int) -> None:
        cone = self._with_feeders(root)
        earlier = {each for stage in cone for each in self._waits[stage] if each not in cone}
        # A check may not pass an earlier one, which may be there to explain it.
        earlier |= {each for group in self._groups for each in group if each.faults and root.faults}
        first = max(
            [floor, *(k for k, group in enumerate(self._groups) if earlier.intersection(group))]
        )
        gains = [(self._gain(self._groups[k], cone), k) for k in range(first, len(self._groups))]
        gain, best = max(gains, default=(0, 0))
        if gain:
            self._groups[best] += [stage for stage in cone if stage not in self._groups[best]]
        elif len(cone) > 1 or root.faults:
            self._groups.append(cone)
        else:  # early, where it cannot come between a group and a later stage that might join it
            is_waiting = first < len(self._groups) and earlier.intersection(self._groups[first])
            self._groups.insert(first + bool(is_waiting), cone)

    def _serves(self) -> list[dict[Stage, int]]:
        masks = [dict.fromkeys(group, 0) for group in self._groups]
        while (before := [*map(dict, masks)]) and self._pass_back(masks) != before:
            pass  # a loop's stages serve each other
        return masks

    def _pass_back(self, masks: list[dict[Stage, int]]) -> list[dict[Stage, int]]:
        for own in reversed(masks):
            for stage in reversed(own):
                bits = (
                    1 << self._outputs.index(b) for b in _written([stage]) if b in self._outputs
                )
                own[stage] |= _ALWAYS if stage.faults else sum(bits)
                for earlier in self._waits[stage]:
                    if set(self._needs[stage]).isdisjoint(_written([earlier])):
                        continue
                    for each in [own] if self._is_feeder(earlier) else masks:
                        if earlier in each:
                            each[earlier] |= own[stage]
        return masks

    def groups(self) -> Iterator[Group]:
        floor = 0
        for position, stage in enumerate(self._order):
            # Work waits for all the checks, since a range that fails one may be endless.
            floor = len(self._groups) if position == self._last_check else floor
            if not self._is_feeder(stage) and not any(stage in each for each in self._groups):
                self._place(stage, floor)
        self._groups = [
            [stage for stage in self._order if stage in group] for group in self._groups
        ]
        for group, serves in zip(self._groups, self._serves(), strict=True):
            roots = [stage for stage in group if not self._is_feeder(stage)]
            split = self._split(group) or self._common_axes(group, roots)
            targets = {buffer: self._target(group, split, buffer) for buffer in _written(group)}
            order = tuple(axis for axis in group[-1].domain if axis in split)
            periods = (
                Period(axis, period_of(axis), sum(orders))
                for axis, orders in _periods(group).items()
                if axis in split
            )
            yield Group(tuple(group), tuple(serves.values()), order, targets, tuple(periods))

    def _target(self, group: list[Stage], split: frozenset[Axis], buffer: Buffer) -> Target:
        def writes(stages: list[Stage]) -> list[Write]:
            return [write for stage in stages for write in stage.writes if write.buffer is buffer]

        writers = [each for each in self._groups if writes(each)]
        assigning = [each for each in writers if any(write.assigns for write in writes(each))]
        others = (stage for each in self._groups if each is not group for stage in each)
        is_shared = len(writers) > 1 or any(buffer in self._needs[stage] for stage in others)
        is_whole = buffer.is_flat or buffer.is_checkpoints
        is_own = buffer.role is Role.TEMPORARY and not is_whole and not is_shared
        is_local = is_own or _is_recomputed(buffer)
        is_read = any(load.args[0] is buffer.node for stage in group for load in stage.loads)
        is_irregular = all(irregular_axes(w.places) and not w.assigns for w in writes(group))
        owners = _followed(group, buffer, False)
        return Target(
            owners=tuple(axis if axis in split or axis is BATCH else None for axis in owners),
            apart=_apart(group, buffer) & split,
            is_local=is_local,
            is_first=writers[0] is group,
            is_filled=not buffer.is_covered or (not is_local and assigning != writers[:1]),
            is_scattered=is_irregular and not is_read,
            longer=chain.dim if (chain := buffer.recurrence) and chain.has_checkpoints else None,
        )


def group_stages(
    stages: Sequence[Stage], buffers: dict[str, Buffer], measured: dict[Node, Buffer]
) -> tuple[Group, ...]:
    _settle_loops(stages)
    stages = [part for stage in stages for part in _parted(stage)]
    return tuple(_Grouper(stages, buffers, measured).groups())
