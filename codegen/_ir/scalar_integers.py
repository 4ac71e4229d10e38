"""Products of scalar integers that outgrow 64 bits on their way into a float or a comparison.

Python's integers do not wrap, so `self * n ** 5` must not either. The expression is also computed
in double, and that value is used if any of its parts is out of range.
"""

from __future__ import annotations

from functools import reduce

from .._dtypes import FLOAT64, INT64
from . import algebra
from .graph import Node, Type, walk

_DOUBLE = Type(FLOAT64, weak=True)
_GROWING = ("mul", "pow", "bitwise_left_shift")
_ARITHMETIC = (*_GROWING, "add", "sub", "neg", "abs", "minimum", "maximum", "floor_divide")
_SAFE = algebra.constant(2.0**63 * (1 - 2.0**-20))  # with room for the rounding in double


def _is_arithmetic(node: Node) -> bool:
    if node.type != Type(INT64, weak=True) or not node.uniform:
        return False
    return node.op == "select" or (node.op == "primitive" and node.detail.name in _ARITHMETIC)


def _in_double(node: Node, args: list[Node]) -> Node:
    if node.op == "select":
        return algebra.select(node.args[0], args[1], args[2])
    if node.detail.name == "bitwise_left_shift":
        factor = algebra.apply("exp2", (args[1],), FLOAT64)
        return algebra.apply("mul", (args[0], factor), FLOAT64)
    return algebra.apply(node.detail.name, tuple(args), FLOAT64)


def without_wrapping(node: Node) -> Node:
    """For a lowered node, whose own arguments have been through this."""
    converts = node.op == "cast" and node.dtype.inexact
    compares = node.op == "primitive" and node.detail.result == "bool"
    if not (converts or compares) or not any(map(_is_arithmetic, node.args)):
        return node
    leaves = {each for each in walk(node.args) if not _is_arithmetic(each)}
    steps = [each for each in walk(node.args, leaves) if each not in leaves]
    if not any(step.op == "primitive" and step.detail.name in _GROWING for step in steps):
        return node
    doubles: dict[Node, Node] = {}

    def double(each: Node) -> Node:
        return doubles.get(each) or algebra.cast(each, _DOUBLE)

    for step in steps:
        doubles[step] = _in_double(step, list(map(double, step.args)))
    sizes = (algebra.apply("abs", (each,), FLOAT64) for each in doubles.values())
    fits = reduce(algebra.both, (algebra.apply("lt", (size, _SAFE), FLOAT64) for size in sizes))
    args = tuple(map(double, node.args))
    rounded = (
        algebra.cast(args[0], node.type)
        if converts
        else algebra.apply(node.detail.name, args, FLOAT64)
    )
    return algebra.select(fits, node, rounded)
