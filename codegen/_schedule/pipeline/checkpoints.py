"""Keeps a large state only at every √T-th of its T steps.

The steps between two checkpoints are one block. A group that reads the state runs them again from
the checkpoint, so it holds about 2√T states, and never inverts a step.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from ..._dtypes import FLOAT64, INT64
from ..._ir import algebra, arrays, costs, graph
from ..._ir.algebra import ZERO
from ..._ir.arrays import Store
from ..._ir.graph import BATCH, Axis, Node, Type
from ..._ir.linear import INDEX_TYPE, canonical, linear, size_names
from ..._ir.programs import Program
from ..._ir.recurrences import Recurrence, count_of
from .model import is_known_ahead

_SHORTEST_PERIOD = 16
_SUFFIX = "_checkpoints"


def _integer(name: str, *args: Node) -> Node:
    return algebra.cast(algebra.apply(name, args, INT64), INDEX_TYPE)


def period_of(time: Axis) -> Node:
    root = algebra.apply("sqrt", (algebra.cast(count_of(time), Type(FLOAT64)),), FLOAT64)
    return _integer("maximum", algebra.cast(root, INDEX_TYPE), algebra.index(_SHORTEST_PERIOD))


def checkpoints_name(state: Node) -> str:
    return f"{state.detail}{_SUFFIX}"


def is_checkpoints(state: Node) -> bool:
    return bool(state.detail.endswith(_SUFFIX))


def is_large(chain: Recurrence, program: Program) -> bool:
    sizes = arrays.sizes_of(chain.state)
    known = {name for shape in program.shapes for size in shape for name in size_names(size)}
    counted = size_names(sizes[chain.dim])
    is_counted = counted and counted <= known
    is_counted = is_counted or (
        len(sizes) == 2 and any(chain.time.extent in s for s in program.shapes)
    )
    return not (is_counted and costs.fits_in(sizes, program.shapes))


def _is_read_later(chain: Recurrence, program: Program) -> bool:
    others = (each.definition for each in program.recurrences if each.loop != chain.loop)
    loads = (n for n in graph.walk([*program.outputs, *others]) if n.op == "load")
    return any(
        n.args[0] is chain.state and n.args[1 + chain.dim] is not chain.last_place for n in loads
    )


def _chosen(program: Program) -> Iterator[Recurrence]:
    """All the states of an outermost loop, or none."""
    loops: dict[tuple[Axis, int, bool], list[Recurrence]] = {}
    for each in program.recurrences:
        loops.setdefault((each.time, each.dim, each.is_reversed), []).append(each)
    measuring = program.states_in_extents()
    for (time, dim, _), states in loops.items():
        stores = (store for each in states for store in arrays.stores_of(each.definition))
        outer = graph.axes_of(place for store in stores for place in store.places[:dim])
        is_nested = any(other in outer and depth < dim for other, depth, _ in loops)
        sizes = (size for each in states for size in arrays.sizes_of(each.state)[1:])
        is_plain = all(each.is_chain for each in states) and all(map(is_known_ahead, sizes))
        is_fixed = is_plain and not is_nested and is_known_ahead(time.extent)
        is_fixed &= not any(each.is_flag or each.state in measuring for each in states)
        large = [each for each in states if is_fixed and is_large(each, program)]
        # Integers have no gradient, for which steps might be needed again.
        has_gradient = any(each.dtype.inexact for each in program.outputs)
        has_gradient &= any(each.state.dtype.inexact for each in states)
        if any(has_gradient or _is_read_later(each, program) for each in large):
            yield from states


def _with(places: Sequence[Node], dim: int, place: Node) -> tuple[Node, ...]:
    return (*places[:dim], place, *places[dim + 1 :])


def _entries(chain: Recurrence) -> tuple[Node, ...]:
    """Subscripts for all of a state, with the axes that the steps use if they write it whole."""
    sizes = arrays.sizes_of(chain.state)
    stores = [
        s for s in arrays.stores_of(chain.definition) if s.places[chain.dim] is chain.written_place
    ]
    taken = {chain.time}
    places = [BATCH.index]
    for dim, size in enumerate(sizes[1:], 1):
        used = (graph.axis_of(store.places[dim]) for store in stores)
        fit = (axis for axis in used if axis and axis.extent is size and axis not in taken)
        axis = chain.time if dim == chain.dim else next(fit, None) or graph.new_axis(size, taken)
        taken.add(axis)
        places.append(axis.index)
    return tuple(places)


def _split(chain: Recurrence) -> tuple[Recurrence, Recurrence, Node]:
    """The steps of each block, the checkpoints between the blocks, and the last one's place."""
    dim, time, period = chain.dim, chain.time.index, period_of(chain.time)
    count, sizes = count_of(chain.time), arrays.sizes_of(chain.state)
    blocks = canonical(_integer("floor_divide", (linear(count) + linear(period) - 1).node, period))
    kept_sizes = _with(sizes, dim, (linear(blocks) + 1).node)
    kept = arrays.tensor(checkpoints_name(chain.state), chain.state.type, kept_sizes)
    block, phase = (_integer(name, time, period) for name in ("floor_divide", "remainder"))
    at_start = algebra.apply("eq", (phase, ZERO), INT64)
    at_end = algebra.either(
        algebra.apply("eq", (phase, (linear(period) - 1).node), INT64),
        algebra.apply("eq", (time, (linear(count) - 1).node), INT64),
    )
    ends = [(at_start, block, algebra.index(0)), (at_end, (linear(block) + 1).node, blocks)]
    (enters, earlier, first), (leaves, later, last) = ends[:: -1 if chain.is_reversed else 1]
    entries, stores = _entries(chain), arrays.stores_of(chain.definition)
    initial = [store for store in stores if store.places[dim] is chain.first_place]
    entering = Store(
        enters,
        arrays.load(kept, _with(entries, dim, earlier)),
        _with(entries, dim, chain.read_place),
    )
    leaving = Store(
        leaves,
        arrays.load(chain.state, _with(entries, dim, chain.written_place)),
        _with(entries, dim, later),
    )
    steps = [entering, *(store for store in stores if store not in initial)]
    between = [leaving, *(s._replace(places=_with(s.places, dim, first)) for s in initial)]
    return (
        chain._replace(definition=arrays.array(kept.type, sizes, steps), has_checkpoints=True),
        chain._replace(
            state=kept,
            definition=arrays.array(kept.type, kept_sizes, between),
            has_checkpoints=True,
        ),
        last,
    )


def with_checkpoints(program: Program) -> Program:
    """The first store of each new definition is the one that copies between the two arrays."""
    splits = {chain.state: _split(chain) for chain in _chosen(program)}

    def from_checkpoints(node: Node, args: tuple[Node, ...]) -> Node:
        if node.op == "load" and node.args[0] in splits:
            steps, kept, last = splits[node.args[0]]
            if args[1 + steps.dim] is steps.last_place:
                return arrays.load(kept.state, _with(args[1:], steps.dim, last))
        return node.with_args(args)

    if not splits:
        return program
    parts = (
        splits[each.state][:2] if each.state in splits else [each] for each in program.recurrences
    )
    program = replace(program, recurrences=tuple(each for part in parts for each in part))
    return program.mapped(lambda roots: graph.rewrite(roots, from_checkpoints))
