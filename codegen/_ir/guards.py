"""Where each node's value matters: the conditions of the branches that use it."""

from __future__ import annotations

from collections.abc import Collection, Container, Iterable, Iterator, Mapping

from . import algebra
from .algebra import TRUE
from .graph import Node, make, rewrite, walk


def _own_guard(node: Node, guard: Node) -> Node:
    """A row's sum reads every element, wherever in the row it is used."""
    if node.op == "array":
        return algebra.all_of(each for each in algebra.conjuncts(guard) if each.uniform)
    return guard if guard.axes.isdisjoint(node.bound) else TRUE


def _uses(node: Node, guard: Node, ignored: Container[Node] = ()) -> Iterator[tuple[Node, Node]]:
    """Each argument, and where this node uses it."""
    guard = _own_guard(node, guard)
    for index, arg in enumerate(node.args):
        if node.op != "select" or index == 0 or node.args[0] in ignored:
            yield arg, guard
        else:
            yield (
                arg,
                algebra.both(guard, node.args[0] if index == 1 else algebra.negate(node.args[0])),
            )


def find_guards(
    roots: Collection[Node], within: Collection[Node] | None = None, ignored: Container[Node] = ()
) -> dict[Node, Node]:
    """For each node that the roots reach through nodes of `within`, where its value is used.

    A mapping gives that for each root. Both branches of an `ignored` condition count as taken.
    """
    given = roots if isinstance(roots, Mapping) else dict.fromkeys(roots, TRUE)
    guards = {root: guard for root, guard in given.items() if within is None or root in within}
    for node in reversed(walk(roots)):
        if node not in guards:
            continue
        for arg, guard in _uses(node, guards[node], ignored):
            if within is None or arg in within:
                guards[arg] = algebra.either(guards[arg], guard) if arg in guards else guard
    return guards


def dependents(roots: Iterable[Node], inputs: Collection[Node]) -> set[Node]:
    """The nodes through which a gradient can reach the inputs."""
    active: set[Node] = set()
    for node in walk(roots):
        carries = node.dtype.inexact and node.op != "detach"
        if carries and (node in inputs or any(arg in active for arg in node.args)):
            active.add(node)
    return active


def gate_branches(roots: Iterable[Node], inputs: Collection[Node]) -> tuple[Node, ...]:
    """Puts a gate wherever a value enters a branch, for autograd on tensor operations.

    An untaken branch gets a zero gradient, which its rules may turn into NaN (0 / 0 for a guarded
    log). The gate selects instead of multiplying, so that NaN goes no further.
    """
    roots = rewrite(
        roots, lambda node, args: args[1] if node.op == "gate" else node.with_args(args)
    )
    guards = find_guards(roots, dependents(roots, inputs))
    gated: dict[Node, Node] = {}
    for node in walk(roots):
        if node not in guards:
            continue
        guard, args = _own_guard(node, guards[node]), []
        for arg, used in _uses(node, guard):
            shared = arg in guards and (arg.op == "input" or arg.bound or guards[arg] is not used)
            value = gated.get(arg, arg)
            args.append(
                make("gate", arg.type, (guard, value)) if shared and guard is not TRUE else value
            )
        gated[node] = node.with_args(tuple(args))
    return tuple(gated.get(root, root) for root in roots)
