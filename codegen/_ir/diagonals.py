"""Fills a table by its anti-diagonals, where each entry needs some in its row and in earlier rows.

The entries of one diagonal are independent, so they can share a vector. Entry (i, j) is held at
((i + j) % M, i), which keeps them side by side in a table of the same size.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from .._dtypes import INT64
from . import algebra, arrays, costs, graph
from .arrays import Store
from .graph import Axis, Node
from .linear import canonical, linear, within
from .programs import Program
from .ranges import facts_of, simplified
from .recurrences import Recurrence, reached

_OWN_ORDINALS = 500  # from which the diagonals get an axis that nothing else has


def _cycle_of(program: Program, first: Recurrence) -> list[Recurrence]:
    """The states that it needs, and that need it."""
    needs = {r: set(reached([r.definition], program.definitions)) for r in program.recurrences}
    return [r for r in needs if r.state in needs[first] and first.state in needs[r]]


def _moving(roots: Sequence[Node], states: set[Node]) -> set[Node]:
    found = set(states)
    for node in graph.walk(roots):
        if not found.isdisjoint(node.args):
            found.add(node)
    return found


def _suits(cycle: Sequence[Recurrence], dim: int, row: Axis, column: Axis) -> bool:
    definitions, states = [each.definition for each in cycle], {each.state for each in cycle}
    stores = [store for each in definitions for store in arrays.stores_of(each)]
    if any(each.is_chain or each.dim not in (dim, dim + 1) for each in cycle) or any(
        store.places[dim : dim + 2] != (row.index, column.index) for store in stores
    ):
        return False
    for node in _moving(definitions, states).difference(definitions):
        if node.op == "array":
            return False
        if node.op == "load" and node.args[0] in states:
            at = node.args[1 + dim : 3 + dim]
            gap = linear(at[0]) + linear(at[1]) - linear(row.index) - linear(column.index)
            if gap.terms or gap.constant >= 0:
                return False
    axes = graph.axes_of(graph.walk(definitions)) - {row, column}
    is_box = all(axis.extent.axes.isdisjoint((row, column)) for axis in axes)
    return is_box and row.extent.uniform and column.extent.uniform


def _with_tables(value: Node, moving: set[Node], column: Axis) -> Node:
    """Sums that need no state are computed ahead, where their rows run along the columns."""
    parts = (arg for node in graph.walk([value]) if node in moving for arg in node.args)
    costly = (p for p in parts if p not in moving and column in p.axes and costs.has_sum(p))
    tables = {}
    for part in costly:
        axes = (*graph.in_order(part.axes - {column}), column)
        tables[part] = arrays.load(arrays.tabulated(part, axes), arrays.places_of(axes))
    return graph.substitute([value], tables)[0]


def _by_diagonals(
    program: Program, cycle: Sequence[Recurrence], dim: int, row: Axis, column: Axis
) -> Program:
    extent = (linear(row.extent) + linear(column.extent) - 1).node
    time = graph.new_axis(extent, {each.time for each in program.recurrences}, _OWN_ORDINALS)

    def skewed(places: Sequence[Node]) -> tuple[Node, ...]:
        diagonal = (linear(places[dim]) + linear(places[dim + 1])).node
        step = canonical(algebra.apply("remainder", (diagonal, column.extent), INT64))
        return (*places[:dim], step, places[dim], *places[dim + 2 :])

    # A table has a state for each loop that carries it, and now needs one.
    by_definition: dict[Node, Node] = {}
    for each in cycle:
        sizes = [*arrays.sizes_of(each.state)]
        sizes[dim : dim + 2] = column.extent, row.extent
        state = arrays.tensor(f"{each.state.detail}_diagonals", each.state.type, sizes)
        by_definition.setdefault(each.definition, state)
    states = {each.state: by_definition[each.definition] for each in cycle}

    def rule(node: Node, args: tuple[Node, ...]) -> Node:
        if node.op == "load" and args[0] in states:
            return arrays.load(states[args[0]], skewed(args[1:]))
        return node.with_args(args)

    at = (linear(time.index) - linear(row.index)).node
    inside, moving = within(at, column.extent), _moving([*by_definition], {*states})
    recurrences = [each for each in program.recurrences if each not in cycle]
    for old, state in by_definition.items():
        ((_, value, places),) = arrays.stores_of(old)
        value, *moved = graph.reindex([_with_tables(value, moving, column), *places], {column: at})
        store = Store(inside, simplified([value], facts_of([inside]))[0], skewed(moved))
        definition = arrays.array(state.type, arrays.sizes_of(state), [store])
        recurrences.append(Recurrence(state, definition, time, dim, cycle[0].loop, is_chain=False))
    program = replace(program, recurrences=tuple(recurrences))
    return program.mapped(lambda roots: graph.rewrite(roots, rule))


def with_diagonals(program: Program) -> Program:
    for state in (each.state for each in program.recurrences if not each.is_chain):
        outer = next((each for each in program.recurrences if each.state is state), None)
        cycle = _cycle_of(program, outer) if outer else []
        inner = next((each for each in cycle if outer and each.dim == outer.dim + 1), None)
        is_free = program.states_in_extents().isdisjoint(each.state for each in cycle)
        if outer and inner and is_free and _suits(cycle, outer.dim, outer.time, inner.time):
            program = _by_diagonals(program, cycle, outer.dim, outer.time, inner.time)
    return program
