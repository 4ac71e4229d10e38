"""Moves what reads a large state into the state's loop.

It then finds each step in the first cache, and the state may need only its latest entries.
"""

from __future__ import annotations

from dataclasses import replace

from ..._ir.graph import BATCH
from .model import Buffer, Group, Part, Stage, Steps

_FEWEST_AXES = 2  # with fewer, a step is seldom enough work to repay a call


def _uses(stage: Stage, buffers: set[Buffer]) -> bool:
    return any(stage.reads(each) or each in _written(stage) for each in buffers)


def _written(*stages: Stage) -> set[Buffer]:
    return {write.buffer for stage in stages for write in stage.writes}


def _can_step(stage: Stage, loop: Steps) -> bool:
    is_plain = not (stage.product or stage.faults or stage.extents or stage.steps)
    is_large = len({*stage.domain} - {BATCH, loop.axis}) >= _FEWEST_AXES
    writes_state = any(buffer.recurrence for buffer in _written(stage))
    return is_plain and is_large and loop.axis in stage.axes and not writes_state


def with_readers_in_loop(group: Group) -> Group:
    """In its last loop, if the group runs that from one checkpoint to the next."""
    last = max((k for k, stage in enumerate(group.stages) if stage.steps), default=None)
    if last is None or not (loop := group.stages[last].steps[0]).period:
        return group
    if loop.axis not in group.split:
        return group
    inside = [stage for stage in group.stages if stage.steps[:1] == (loop,)]
    exits = [stage for stage in inside if stage.part is Part.EXIT]
    fresh, unfinished = _written(*inside) - _written(*exits), _written(*exits)
    moved: dict[Stage, Stage] = {}
    for stage in group.stages[last + 1 :]:
        if _can_step(stage, loop) and _uses(stage, fresh) and not _uses(stage, unfinished):
            moved[stage] = replace(stage, steps=(loop,))
            fresh |= _written(stage)
        else:
            unfinished |= _written(stage)
    first = group.stages[: last + 1 - len(exits)]
    order = dict.fromkeys([*first, *moved, *group.stages])
    serves = dict(zip(group.stages, group.serves, strict=True))
    return replace(
        group,
        stages=tuple(moved.get(stage, stage) for stage in order),
        serves=tuple(serves[stage] for stage in order),
    )
