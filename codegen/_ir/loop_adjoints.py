"""Differentiates a program that has loops with state."""

from __future__ import annotations

from collections.abc import Sequence

from . import algebra, arrays, graph
from .algebra import FALSE, TRUE
from .calls import Elaborator
from .differentiate import differentiate
from .graph import Node
from .guards import dependents, find_guards
from .linear import at_least_zero, linear
from .programs import Program
from .recurrences import Recurrence, reached


def _active_states(
    outputs: Sequence[Node], inputs: Sequence[Node], recurrences: Sequence[Recurrence]
) -> list[Recurrence]:
    """Those that lie on a path from an input to an output."""
    roots, states = [*outputs, *(each.definition for each in recurrences)], list[Node]()
    while True:
        active = dependents(roots, {*inputs, *states})
        found = [each.state for each in recurrences if each.definition in active]
        if found == states:
            break
        states = found
    definitions = {each.state: each.definition for each in recurrences}
    used = set(reached(outputs, definitions, graph.Where(lambda node: node not in active)))
    return [each for each in recurrences if each.state in used and each.state in states]


def _is_before_last(chain: Recurrence, place: Node) -> bool:
    """Whether it is an entry that some step reads, whichever axis now stands for the steps."""
    axis = graph.axis_of((linear(place) - chain.is_reversed).node)
    return axis is not None and axis.extent is chain.time.extent and axis.extent.uniform


def _without_unread_step(chain: Recurrence, nodes: Sequence[Node]) -> Node:
    """The definition of a chain, less its last step if nothing reads what that leaves. A zero
    gradient would give NaN there, if the step's slope were infinite."""
    ends = (n.args[1 + chain.dim] for n in nodes if n.op == "load" and n.args[0] is chain.state)
    others = (each for each in ends if each is not chain.read_place)
    if not chain.is_chain or not all(_is_before_last(chain, each) for each in others):
        return chain.definition
    gap = linear(chain.last_place) - linear(chain.written_place)
    is_read = at_least_zero((-gap if chain.is_reversed else gap) - 1)
    stores = (
        each._replace(guard=algebra.both(each.guard, is_read))
        if each.places[chain.dim] is chain.written_place
        else each
        for each in arrays.stores_of(chain.definition)
    )
    return arrays.array(chain.state.type, arrays.sizes_of(chain.state), stores)


def _where_read(chain: Recurrence, program: Program, guards: Sequence[Node]) -> Node:
    """Where anything outside its loop reads a state of that loop. Elsewhere the loop is an untaken
    branch, whose slopes must not meet its zero gradient."""
    own = {each.state for each in program.recurrences if each.loop == chain.loop}
    roots = {each.definition: TRUE for each in program.recurrences if each.state not in own}
    for output, guard in zip(program.outputs, guards, strict=True):
        roots[output] = algebra.either(roots.get(output, FALSE), guard)
    if not chain.is_chain or not (stores := arrays.stores_of(chain.definition)):
        return TRUE
    outer, read = stores[0].places[: chain.dim], FALSE
    is_same = all(each.places[: chain.dim] == outer for each in stores)
    for node, guard in find_guards(roots).items() if is_same else ():
        if node.op == "load" and node.args[0] in own:
            axes = graph.axes_of(outer) if node.args[1 : 1 + chain.dim] == outer else frozenset()
            tests = (each for each in algebra.conjuncts(guard) if each.axes <= axes)
            read = algebra.either(read, algebra.all_of(tests))
    return TRUE if read is FALSE else read


def differentiate_loops(
    elaborator: Elaborator,
    program: Program,
    seeds: Sequence[Node],
    inputs: Sequence[Node],
    guards: Sequence[Node],
    suffix: str,
) -> tuple[tuple[Node, ...], list[Recurrence]]:
    """As `differentiate`. The adjoint of a state is a state too, which runs the other way: it seeds
    the state's definition, and is defined by what the state's readers give it."""
    active = _active_states(program.outputs, inputs, program.recurrences)
    nodes = reached(program.outputs, program.definitions) if active else []
    adjoints = [
        arrays.tensor(r.state.detail + suffix, r.state.type, arrays.sizes_of(r.state))
        for r in active
    ]
    gradients = differentiate(
        elaborator,
        [*program.outputs, *(_without_unread_step(each, nodes) for each in active)],
        [*seeds, *adjoints],
        [*inputs, *(each.state for each in active)],
        [*guards, *(_where_read(each, program, guards) for each in active)],
    )
    recurrences = [
        each._replace(
            state=state,
            definition=definition,
            loop=each.loop + suffix,
            is_reversed=not each.is_reversed,
        )
        for each, state, definition in zip(active, adjoints, gradients[len(inputs) :], strict=True)
    ]
    return gradients[: len(inputs)], recurrences
