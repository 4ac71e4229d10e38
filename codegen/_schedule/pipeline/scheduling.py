"""From a lowered program to its pipeline, and what a forward pass saves for its gradient."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace

from ..._ir import algebra, arrays, costs, graph
from ..._ir.algebra import TypingError
from ..._ir.arrays import Store
from ..._ir.graph import BATCH, Node
from ..._ir.linear import linear
from ..._ir.programs import Fault, Program
from ..._ir.ranges import exists, simplified
from ..._ir.recurrences import Recurrence, reached
from .buffers import Buffers
from .checkpoints import is_checkpoints, is_large, with_checkpoints
from .gathers import Gatherer, table_of
from .groups import group_stages
from .model import Buffer, Pipeline, Role, is_known_at_once
from .readers import with_readers_in_loop
from .rolling import with_rolling
from .stages import cut_into_stages
from .unrolling import copiers

MAX_AXES = 64  # PYOPS_MAX_AXES


def _gathered(program: Program, gatherer: Gatherer) -> Program:
    """The definitions of states keep their stores, whose order in time must not change."""
    rest = replace(program, recurrences=())
    rest = rest.mapped(lambda roots: tuple(map(gatherer.rewritten, roots)))
    recurrences = []
    for each in program.recurrences:
        nodes = (store.nodes for store in arrays.stores_of(each.definition))
        stores = (Store.of([*map(gatherer.rewritten, own)]) for own in nodes)
        definition = arrays.array(each.state.type, arrays.sizes_of(each.definition), stores)
        recurrences.append(each._replace(definition=definition))
    return replace(rest, recurrences=tuple(recurrences)).pruned()


def _prepared(program: Program, gatherer: Gatherer) -> Program:
    return _gathered(with_checkpoints(program), gatherer)


def _unrolled_faults(faults: Iterable[Fault]) -> Iterator[Fault]:
    for fault in faults:
        nodes = [fault.happens, *fault.shown]
        indices = [axis.index for axis in graph.in_order(graph.axes_of(nodes))]
        for copier in copiers(nodes, lambda axis: costs.is_short(axis.extent)):
            happens, *shown = (copy := copier([*nodes, *indices]))[: len(nodes)]
            # A loop with no iterations raises nothing, even if the fault no longer has its axis.
            lost = graph.axes_of(copy) - graph.axes_of([happens, *shown]) - {BATCH}
            happens = algebra.both(happens, exists(algebra.TRUE, lost))
            if not algebra.is_constant(simplified([happens])[0], False):
                yield fault._replace(happens=happens, shown=tuple(shown))


def _pipeline(
    program: Program, gatherer: Gatherer, saved: Iterable[Node]
) -> tuple[Pipeline, Buffers]:
    buffers = Buffers(program, gatherer, set(saved))
    faults = list(dict.fromkeys(_unrolled_faults(program.faults)))
    early = [fault for fault in faults if all(map(is_known_at_once, (fault.happens, *fault.shown)))]
    late = [
        fault._replace(happens=buffers.of(fault.happens), shown=tuple(map(buffers.of, fault.shown)))
        for fault in faults
        if fault not in early
    ]
    groups = group_stages(cut_into_stages(buffers, late), buffers.by_name, buffers.measured)
    groups = with_rolling([*map(with_readers_in_loop, groups)])
    written = {buffer for group in groups for buffer in group.targets}
    used = [
        b
        for b in buffers.by_name.values()
        if b in written or b.role in (Role.ARGUMENT, Role.OUTPUT)
    ]
    ordered = {buffer.name: buffer for role in Role for buffer in used if buffer.role is role}
    measured = {size: buffer for size, buffer in buffers.measured.items() if buffer in written}
    pipeline = Pipeline(ordered, groups, program.sizes, tuple(early), measured)
    if len(pipeline.axes) > MAX_AXES:
        raise TypingError(f"it has more than {MAX_AXES - 1} different indices; split the operator")
    return pipeline, buffers


def schedule_pipeline(program: Program) -> Pipeline:
    gatherer = Gatherer(program)
    return _pipeline(_prepared(program, gatherer), gatherer, ())[0]


def _is_window(fold: Node) -> bool:
    """A sum over neighbours, which costs about as much to read back as to compute again."""
    nodes = graph.walk(fold.args, graph.Where(lambda node: node.op == "array"))
    places = (place for node in nodes if node.op == "load" for place in node.args[1:])
    is_shifted = any(len(place.axes) > 1 and len(linear(place).terms) > 1 for place in places)
    return is_shifted and len(fold.detail.combine) == 1 and not any(node.bound for node in nodes)


def _is_worth_saving(node: Node, forward: Program) -> bool:
    if node.op == "array":
        sizes = arrays.sizes_of(node)
        is_worth = not table_of(node) and sizes[0] is arrays.ITEMS and node not in forward.outputs
    elif node.op == "fold" and BATCH in node.axes:
        sizes = arrays.sizes_for(graph.in_order(node.axes))
        is_worth = not _is_window(node)
    else:
        return False
    is_long = all(is_known_at_once(size) and not costs.is_short(size) for size in sizes[1:])
    return is_worth and is_long and costs.fits_in(sizes, forward.shapes, node.op == "array")


def _is_held_whole(recurrence: Recurrence, program: Program) -> bool:
    is_rolled = recurrence.has_checkpoints or (
        recurrence.is_chain and is_large(recurrence, program)
    )
    is_whole = is_checkpoints(recurrence.state) or not is_rolled
    return is_whole and all(map(is_known_at_once, arrays.sizes_of(recurrence.state)[1:]))


def _shared_work(forward: Program, backward: Program, limit: int) -> list[Node]:
    """The small results of costly work that both programs need."""
    nodes = graph.walk(backward.outputs)
    # The two kernels may round differently, so neither side of a test for equality is saved.
    tests = [n for n in nodes if algebra.is_primitive(n, "eq") and n.args[0].dtype.inexact]
    compared = set(graph.walk(n for n in tests if not any(arg.uniform for arg in n.args)))
    # What a step computes may exist only between two checkpoints, or only in that step.
    stopping = {each.time for each in forward.recurrences if each.is_flag}
    whole = (each for each in forward.recurrences if _is_held_whole(each, forward))
    kept = {each.state for each in whole if not stopping & each.axes}
    states = {each.state for each in forward.recurrences} - kept
    stepped = set(states)
    for node in graph.walk(forward.outputs) if states else ():
        if not stepped.isdisjoint(node.args):
            stepped.add(node)
    own = (n for n in graph.walk(forward.outputs) if n not in compared and n not in stepped)
    candidates = {n for n in own if _is_worth_saving(n, forward)}
    candidates |= kept
    candidates -= backward.states_in_extents()
    found = reached(backward.outputs, backward.definitions, candidates)
    return [node for node in found if node in candidates][:limit]


def schedule_pair(
    forward: Program, backward: Program, most_saved: int
) -> tuple[Pipeline, Pipeline]:
    """The second's last arguments are the first's saved buffers."""
    gatherer = Gatherer(forward)
    forward, backward = _prepared(forward, gatherer), _prepared(backward, gatherer)
    first, buffers = _pipeline(forward, gatherer, _shared_work(forward, backward, most_saved))
    tensors: dict[Buffer, Node] = {
        buffer: arrays.tensor(f"_saved{k}", buffer.type, buffer.sizes)
        for k, buffer in enumerate(first.with_role(Role.SAVED))
    }
    reads = {}
    for node, buffer in buffers.saved.items():
        table = next((each for each in buffers.tables.values() if each.buffer is buffer), None)
        if buffer in tensors and node.op in ("array", "tensor"):
            reads[node] = tensors[buffer]
        elif buffer in tensors and table:
            reads[node] = algebra.cast(arrays.load(tensors[buffer], table.places), node.type)
    unsaved = tuple(each for each in backward.recurrences if each.state not in reads)
    backward = replace(
        backward, tensors=(*backward.tensors, *tensors.values()), recurrences=unsaved
    )
    backward = backward.mapped(lambda roots: graph.substitute(list(roots), reads)).pruned()
    if backward.recurrences and reads:  # a step reads again what is now cheap, and holds no table
        backward = _gathered(backward, gatherer)
    return first, _pipeline(backward, gatherer, ())[0]
