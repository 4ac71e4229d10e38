"""Where lowered values raise: at an assertion, an integer division, or too wide a number."""

from __future__ import annotations

from collections.abc import Collection, Container, Iterator

from .._dtypes import FLOAT64
from . import algebra
from .graph import Node, walk
from .guards import find_guards
from .programs import Fault

DIVISION, OVERFLOW = "ZERO_DIVISION_ERROR", "OVERFLOW_ERROR"
_BY_ZERO = "integer division by zero"
_TOO_WIDE = "an integer argument does not fit in the tensors' dtype"
# A loop passes its faults on as assertions.
_ERRORS = {_BY_ZERO: DIVISION, _TOO_WIDE: OVERFLOW}


def unasserted(node: Node, args: tuple[Node, ...]) -> Node:
    """A rule for `rewrite`, for values whose assertions are checked elsewhere."""
    return args[1] if node.op == "assertion" else node.with_args(args)


def _fault_of(node: Node) -> Fault | None:
    if node.op == "assertion":
        error = _ERRORS.get(node.detail, "RUNTIME_ERROR")
        return Fault(algebra.negate(node.args[0]), error, node.detail)
    if algebra.divides_integers(node):
        is_zero = algebra.apply("eq", (node.args[1], algebra.ZERO), FLOAT64)
        return Fault(is_zero, DIVISION, _BY_ZERO)
    if not algebra.narrows_integer(node):
        return None
    (wide,) = node.args
    changed = algebra.apply("ne", (algebra.cast(node, wide.type), wide), FLOAT64)
    signs = tuple(algebra.apply("lt", (value, algebra.ZERO), FLOAT64) for value in (node, wide))
    happens = algebra.either(changed, algebra.apply("ne", signs, FLOAT64))
    return Fault(happens, OVERFLOW, _TOO_WIDE)


def faults_in(roots: Collection[Node], checked: Container[Node] = ()) -> Iterator[Fault]:
    """Each counts only where its value is used. The `checked` nodes are not looked into."""
    own = {node: _fault_of(node) for node in walk(roots, checked) if node not in checked}
    guards = find_guards(roots, own) if any(own.values()) else {}
    for node, fault in own.items():
        if fault:
            yield fault._replace(happens=algebra.both(guards[node], fault.happens))
