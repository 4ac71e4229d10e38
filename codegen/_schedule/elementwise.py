"""The schedule of independent elements: a loop for each outcome of the scalar conditions."""

from __future__ import annotations

from dataclasses import dataclass

from .._ir import algebra
from .._ir.graph import Node, rewrite, walk
from .._ir.implication import decided
from .._ir.properties import has_hard_inputs

MAX_LOOPS = 10


@dataclass(frozen=True)
class Loop:
    outputs: tuple[Node, ...]
    # The CPU runs each block with fast maths, and again if one of its inputs was hard for that.
    retries: bool = False


@dataclass(frozen=True)
class Branch:
    """Its condition is the same for every element, and is tested before the loops."""

    condition: Node
    yes: Branch | Loop
    no: Branch | Loop


@dataclass(frozen=True)
class Elementwise:
    outputs: tuple[Node, ...]
    loops: Branch | Loop

    @property
    def roots(self) -> tuple[Node, ...]:
        return self.outputs


def cost(outputs: tuple[Node, ...]) -> int:
    """Of one element, in additions."""
    varying = (node for node in walk(outputs) if not node.uniform)
    return min(1000, sum(node.detail.cost if node.op == "primitive" else 0 for node in varying) + 1)


def assuming(outputs: tuple[Node, ...], condition: Node, holds: bool) -> tuple[Node, ...]:
    def rule(node: Node, args: tuple[Node, ...]) -> Node:
        taken = node.op == "select" and node.args[0] is condition
        return args[1 if holds else 2] if taken else node.with_args(args)

    return rewrite(outputs, rule)


def _within(
    outputs: tuple[Node, ...], facts: tuple[Node, ...], condition: Node, holds: bool
) -> tuple[tuple[Node, ...], tuple[Node, ...]]:
    """The outputs and the facts in one branch."""
    fact = condition if holds else algebra.negate(condition)
    return assuming(outputs, condition, holds), (*assuming(facts, condition, holds), fact)


def _scalar_condition(outputs: tuple[Node, ...]) -> Node | None:
    """The outermost condition that is the same for every element, unless testing it can raise."""
    choices = (node for node in reversed(walk(outputs)) if node.op == "select" and not node.uniform)
    condition = next((node.args[0] for node in choices if node.args[0].uniform), None)
    return None if condition is None or algebra.may_raise(condition) else condition


def elementwise(
    outputs: tuple[Node, ...], facts: tuple[Node, ...] = (), max_loops: int = MAX_LOOPS
) -> Elementwise:
    """An outcome that the `facts` rule out has no loop. Conditions for which `max_loops` leaves
    no room stay inside the loops."""
    count = 1

    def split(outputs: tuple[Node, ...], facts: tuple[Node, ...]) -> Branch | Loop:
        nonlocal count
        while condition := _scalar_condition(outputs):
            if (holds := decided(condition, facts)) is None:
                break
            outputs, facts = _within(outputs, facts, condition, holds)
        if condition is None or count >= max_loops:
            return Loop(outputs, any(has_hard_inputs(n) and not n.uniform for n in walk(outputs)))
        count += 1
        yes, no = (split(*_within(outputs, facts, condition, holds)) for holds in (True, False))
        return Branch(condition, yes, no)

    return Elementwise(outputs, split(outputs, facts))
