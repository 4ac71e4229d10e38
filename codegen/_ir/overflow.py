"""Keeps the gradient finite where a formula's value is, although an intermediate has overflowed.

In `x / (1 + exp(-x))` at -100 the quotient is flat in its infinite divisor, and the chain rule
would multiply that zero by an infinite slope. Such an argument is detached. An infinity that comes
from a pole, as in `1 / (1 + 1 / x)` at 0, is left alone, since the true slope there is not zero.
"""

from __future__ import annotations

from collections.abc import Collection, Sequence
from functools import reduce

from .._dtypes import FLOAT64, Kind
from . import algebra
from .algebra import FALSE, ZERO
from .arrays import ARRAY_OPS
from .calls import Elaborator
from .graph import Node, make, walk
from .guards import dependents

_EXPONENTIAL = frozenset({"exp", "exp2", "expm1", "sinh", "cosh", "pow"})
_WITH_POLES = frozenset(
    {"div", "pow", "rsqrt", "log", "log2", "log10", "log1p", "atanh", "erfinv", "lgamma", "digamma"}
)
# Each has a finite value for some infinite argument.
_SATURATING = frozenset(
    {"div", "pow", "rsqrt", "exp", "exp2", "expm1", "tanh", "sigmoid", "atan", "atan2", "erf",
     "erfc", "sinc", "minimum", "maximum", "select"}
)  # fmt: skip


def _steps(elaborator: Elaborator, node: Node) -> list[Node]:
    """The floating primitives that the node itself stands for."""
    steps = [node]
    if node.op == "call" and not node.bound:
        args = elaborator.lower(node.args)
        steps = [each for each in walk(elaborator.lower([node]), args) if each not in args]
    return [
        each
        for each in steps
        if each.dtype.inexact and not each.uniform and (each.op != "select" or each is not node)
    ]


def _multiplies_elements(step: Node) -> bool:
    return algebra.is_primitive(step, "mul") and not any(arg.uniform for arg in step.args)


def _any(conditions: Sequence[Node]) -> Node:
    return reduce(algebra.either, conditions, FALSE)


def _is_at_pole(node: Node, operations: set[str], never_zero: Collection[Node]) -> Node:
    operands = [arg for arg in node.args if arg.dtype.inexact]
    if operations & _EXPONENTIAL or algebra.is_primitive(node, "div"):  # which can also overflow
        operands = [arg for arg in operands if arg not in never_zero]
        cause = _any([algebra.apply("eq", (arg, ZERO), FLOAT64) for arg in operands])
    else:
        cause = reduce(algebra.both, map(algebra.is_finite, operands), algebra.TRUE)
    return algebra.both(algebra.negate(algebra.is_finite(node)), cause)


def detach_overflowed(
    elaborator: Elaborator, outputs: Sequence[Node], inputs: Collection[Node]
) -> tuple[Node, ...]:
    active = dependents(outputs, inputs)
    products: set[Node] = set()  # and quotients: a product of one is steep
    steep: set[Node] = set()  # with an infinite slope somewhere under it, if it has overflowed
    never_zero: set[Node] = set()  # but by underflow
    at_pole: dict[Node, Node] = {}
    new: dict[Node, Node] = {}

    def detached(arg: Node, user: Node) -> Node:
        overflowed = algebra.negate(algebra.either(algebra.is_finite(arg), at_pole[arg]))
        absorbed = algebra.both(overflowed, algebra.is_finite(user))
        if absorbed.axes != arg.axes:  # the choice must not give the value more axes
            absorbed = overflowed
        return algebra.select(absorbed, make("detach", arg.type, (arg,)), new[arg])

    for node in walk(outputs):
        if node not in active or node.dtype.kind is not Kind.FLOATING or node.op in ARRAY_OPS:
            new[node] = node.with_args(tuple(new[arg] for arg in node.args))
            continue
        steps = _steps(elaborator, node)
        operations = {step.detail.name if step.op == "primitive" else step.op for step in steps}
        if operations in ({"exp"}, {"exp2"}):
            never_zero.add(node)
        first_absorbed = int(algebra.is_primitive(node, "div"))
        args = [new[arg] for arg in node.args]
        for k in range(first_absorbed, len(args) if operations & _SATURATING else 0):
            if node.args[k] in steep:
                args[k] = detached(node.args[k], node)
        new[node] = node.with_args(tuple(args))

        poles = [at_pole.get(arg, FALSE) for arg in node.args]
        if operations & _WITH_POLES:
            poles.append(_is_at_pole(node, operations, never_zero))
        at_pole[node] = _any(poles)
        if node.bound and at_pole[node] is not FALSE:
            at_pole[node] = FALSE
            continue
        multiplies = any(map(_multiplies_elements, steps))
        divides = any(algebra.is_primitive(s, "div") and not s.args[1].uniform for s in steps)
        has_product = any(arg in products for arg in node.args)
        if multiplies or divides or has_product:
            products.add(node)
        is_steep = operations & _EXPONENTIAL or (multiplies and has_product)
        if is_steep or any(arg in steep for arg in node.args):
            steep.add(node)
    return tuple(new[node] for node in outputs)
