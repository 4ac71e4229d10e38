"""From a lowered program to its pipeline, and what a forward pass saves for its gradient."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace

from ..._ir import algebra, arrays, costs, graph
from ..._ir.algebra import TypingError
from ..._ir.graph import BATCH, Node
from ..._ir.linear import linear
from ..._ir.programs import Fault, Program
from ..._ir.ranges import exists, simplified
from .buffers import Buffers
from .gathers import Gatherer, table_of
from .groups import group_stages
from .model import Buffer, Pipeline, Role, is_known_ahead
from .stages import cut_into_stages
from .unrolling import copiers

MAX_AXES = 64  # PYOPS_MAX_AXES


def _prepared(program: Program, gatherer: Gatherer) -> Program:
    return program.mapped(lambda roots: tuple(map(gatherer.rewritten, roots)))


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
    early = [fault for fault in faults if all(map(is_known_ahead, (fault.happens, *fault.shown)))]
    late = [
        fault._replace(happens=buffers.of(fault.happens), shown=tuple(map(buffers.of, fault.shown)))
        for fault in faults
        if fault not in early
    ]
    groups = group_stages(cut_into_stages(buffers, late), buffers.by_name, buffers.measured)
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
    gatherer = Gatherer(program.shapes)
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
    is_long = all(is_known_ahead(size) and not costs.is_short(size) for size in sizes[1:])
    return is_worth and is_long and costs.fits_in(sizes, forward.shapes, node.op == "array")


def _shared_work(forward: Program, backward: Program, limit: int) -> list[Node]:
    """The small results of costly work that both programs need."""
    nodes = graph.walk(backward.outputs)
    # The two kernels may round differently, so neither side of a test for equality is saved.
    tests = [n for n in nodes if algebra.is_primitive(n, "eq") and n.args[0].dtype.inexact]
    compared = set(graph.walk(n for n in tests if not any(arg.uniform for arg in n.args)))
    candidates = {
        n for n in graph.walk(forward.outputs) if n not in compared and _is_worth_saving(n, forward)
    }
    return [node for node in graph.walk(backward.outputs, candidates) if node in candidates][:limit]


def schedule_pair(
    forward: Program, backward: Program, most_saved: int
) -> tuple[Pipeline, Pipeline]:
    """The second's last arguments are the first's saved buffers."""
    gatherer = Gatherer(forward.shapes)
    forward, backward = _prepared(forward, gatherer), _prepared(backward, gatherer)
    first, buffers = _pipeline(forward, gatherer, _shared_work(forward, backward, most_saved))
    tensors: dict[Buffer, Node] = {
        buffer: arrays.tensor(f"_saved{k}", buffer.type, buffer.sizes)
        for k, buffer in enumerate(first.with_role(Role.SAVED))
    }
    reads = {}
    for node, buffer in buffers.saved.items():
        table = next((each for each in buffers.tables.values() if each.buffer is buffer), None)
        if buffer in tensors and node.op == "array":
            reads[node] = tensors[buffer]
        elif buffer in tensors and table:
            reads[node] = algebra.cast(arrays.load(tensors[buffer], table.places), node.type)
    backward = replace(backward, tensors=(*backward.tensors, *tensors.values()))
    backward = backward.mapped(lambda roots: graph.substitute(list(roots), reads))
    return first, _pipeline(backward, gatherer, ())[0]
