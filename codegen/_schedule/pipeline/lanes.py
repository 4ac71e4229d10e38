"""Gives each stage a nest for each of its likeliest axes. The runtime picks one of them."""

from __future__ import annotations

from collections.abc import Collection

from ..._ir import graph
from ..._ir.algebra import TRUE
from ..._ir.graph import BATCH, Axis, Node
from ..._ir.linear import size_names
from .model import Buffer, Group, Pipeline, Role, Stage
from .nests import GATHERED, Nest, vector_nest
from .sources import find_sources


def _is_window(nest: Nest, axis: Axis, sizes: Collection[Node]) -> bool:
    """Whether it is likely to be short: it is no tensor's size, or it only shifts a longer axis."""
    names = size_names(axis.extent)
    moved = (row.buffer.sizes[row.dim] for row in nest.moving_rows if row.dim > 0 and not row.slope)
    is_shift = any(names.isdisjoint(size_names(size)) and size_names(size) for size in moved)
    is_short = is_shift if names else axis.extent not in sizes
    return axis is not BATCH and axis.extent.uniform and is_short


def _penalty(stage: Stage, nest: Nest, sizes: Collection[Node]) -> float:
    """How unlikely its lanes are to be the best, for tensors with the usual strides."""
    assert nest.lanes is not None
    total = 0.5 * (nest.lanes in stage.reduced)
    total += 3 * _is_window(nest, nest.lanes, sizes)
    for row in nest.moving_rows:
        is_free = row.buffer.role is Role.TEMPORARY
        if row.dim == GATHERED:
            total += 1.5
        elif row.dim < 0 or row.slope:
            total += 0.5
        elif row.dim != len(row.buffer.sizes) - 1:
            total += 0.05 if is_free else 1
    return total


def _candidates(stage: Stage, pipeline: Pipeline) -> dict[Axis, Nest]:
    """The likeliest first. There are none if the stage only tests its ranges."""
    if stage.product or (stage.faults and all(fault.happens is TRUE for fault in stage.faults)):
        return {}
    outer = graph.axes_of(axis.extent for axis in stage.extents) | stage.times
    nests = {}
    for axis in reversed(stage.domain):
        is_free = axis not in outer and not (stage.in_order and axis in stage.reduced)
        if is_free and (nest := vector_nest(stage, pipeline.buffers, axis)):
            nests[axis] = nest
    return dict(
        sorted(nests.items(), key=lambda item: _penalty(stage, item[1], pipeline.tensor_sizes))
    )


def _common_lanes(
    group: Group, candidates: dict[Stage, dict[Axis, Nest]], sizes: Collection[Node]
) -> Axis | None:
    """An axis of the group's widest local buffer, whose rows all its stages can then share."""
    writes = [w for stage in group.stages for w in stage.writes if w.buffer in group.local]
    if not writes:
        return None
    widest = max(writes, key=lambda write: len(write.places))
    axes = graph.in_order(graph.axes_of(widest.places) - {BATCH})
    stages = [stage for stage in group.stages if set(axes) <= {*stage.domain} and not stage.product]
    fit = [axis for axis in reversed(axes) if all(axis in candidates[stage] for stage in stages)]
    return min(
        fit, key=lambda a: sum(_penalty(s, candidates[s][a], sizes) for s in stages), default=None
    )


def _state_axes(group: Group) -> frozenset[Axis]:
    """Those of the states that the group's loops write, but for the loops' own."""
    writes = (write for stage in group.stages for write in stage.writes)
    chains = ((w, w.buffer.recurrence) for w in writes if w.buffer.recurrence)
    return frozenset(a for w, chain in chains for a in graph.axes_of(w.places) - {chain.time})


def _by_shared_subscripts(
    stage: Stage, pipeline: Pipeline, sources: dict[Buffer | Stage, int]
) -> Nest | None:
    """Lanes along the batch, for calls in which all items have the same tensors of subscripts."""
    if stage.product or stage.faults or stage.extents or BATCH not in stage.axes:
        return None
    arguments = enumerate(pipeline.with_role(Role.ARGUMENT))
    inexact = sum(1 << k for k, buffer in arguments if buffer.dtype.inexact)
    places = [p for load in stage.loads for p in load.args[1:]]
    places += [p for write in stage.writes for p in write.places]
    read = {pipeline.buffers[n.args[0].detail] for n in graph.walk(places) if n.op == "load"}
    shared = frozenset(buffer for buffer in read if buffer.has_batch)
    if not shared or any(sources[buffer] & inexact for buffer in shared):
        return None
    return vector_nest(stage, pipeline.buffers, BATCH, shared)


def vector_nests(pipeline: Pipeline) -> dict[Stage, list[Nest]]:
    """The likeliest few for each stage. Narrow integers are too rare to repay a second."""
    outputs = pipeline.with_role(Role.OUTPUT)
    count = 2 if any(each.dtype.inexact or each.dtype.size >= 4 for each in outputs) else 1
    candidates = {stage: _candidates(stage, pipeline) for stage in pipeline.stages}
    sources = find_sources(pipeline)
    chosen: dict[Stage, list[Nest]] = {}
    for group in pipeline.groups:
        common = _common_lanes(group, candidates, pipeline.tensor_sizes)
        of_states = _state_axes(group)
        for stage in (each for each in group.stages if each not in chosen):
            own = candidates[stage]
            long = [
                a
                for a in own
                if a is not BATCH and not _is_window(own[a], a, pipeline.tensor_sizes)
            ]
            ranked = sorted(
                long or [a for a in own if a is not BATCH],
                key=lambda a: (a is not common, a not in of_states),
            )
            others = ranked[:count]
            # Items that are small enough to want it would have no use for a matrix product.
            is_wanted = count > 1 and not any(each.product for each in group.stages)
            by_batch = [BATCH] if BATCH in own and (is_wanted or len(others) < count) else []
            chosen[stage] = [own[axis] for axis in (*others, *by_batch)]
            # It suits only some calls, so it is never a stage's only nest.
            may_share = count > 1 and chosen[stage]
            if may_share and (nest := _by_shared_subscripts(stage, pipeline, sources)):
                chosen[stage].append(nest)
    return chosen
