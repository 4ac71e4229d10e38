"""Reverse-mode differentiation of a graph, with the entries of derivatives.yaml as its rules."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from .._diagnostics import SourceError
from .._front.model import Operator
from . import algebra
from .algebra import ZERO, TypingError
from .calls import Callee, Elaborator
from .evaluate import Scope, Value
from .folds import row_sum
from .graph import ACROSS_ROW, Node, make, rewrite, walk
from .guards import dependents, gate_branches
from .lookup import bind
from .overflow import detach_overflowed
from .primitives import Primitive
from .reductions import POSITION_NAMES


def gradient_scope(operator: Operator, grads: Sequence[Node], results: Sequence[Node]) -> Scope:
    """The names that a derivative formula has besides the arguments."""
    scope: Scope = dict(zip(operator.result_names, results, strict=True))
    scope["grads"] = tuple(grads)
    if len(results) == 1:
        scope |= {"grad": grads[0], "result": results[0]}
    return scope


def apply_entry(
    elaborator: Elaborator, operator: Operator, scope: Scope, common: Node, name: str
) -> Node:
    """The gradient of one input by the operator's entry. `common` has the dtype to choose by."""
    derivative = operator.derivative
    assert derivative is not None
    scope = dict(scope)
    if derivative.let:
        elaborator.evaluator(derivative.let, scope, operator).run()
    code = derivative.formulas[name].for_dtype(common.dtype)
    gradients = elaborator.evaluator(code, scope, operator).results()
    if len(gradients) != 1:
        raise code.error(code.result, "a gradient is one value, not a tuple")
    return gradients[0]


def summed_back(gradient: Node, target: Node) -> Node:
    """What has one value a row gets the sum of a gradient that has one an element."""
    gradient = algebra.cast(gradient, target.type)
    return row_sum(gradient) if gradient.varies and not target.varies else gradient


def operator_of(elaborator: Elaborator, primitive: Primitive) -> Operator | None:
    overloads = (elaborator.pack.builtin or elaborator.pack).named(primitive.operator)
    return overloads[0] if overloads else None


def _by_entry(
    elaborator: Elaborator, node: Node, adjoint: Node, active: set[Node]
) -> Iterator[tuple[Node, Node]]:
    arguments: dict[str, Value]
    if node.op in ("call", "row_call"):
        callee: Callee = node.detail
        if callee.operator.derivative is None:
            raise TypingError(f"`{callee.operator.name}` has no derivative")
        operator, arguments = callee.operator, callee.arguments(node.args)
        common = algebra.cast(ZERO, callee.common)
        results = elaborator.call(operator, arguments)
        grads = [adjoint if index == callee.output else ZERO for index in range(len(results))]
    else:
        found = operator_of(elaborator, node.detail)
        if found is None or found.derivative is None:
            raise TypingError(f"`{node.detail.name}` has no derivative")
        operator, arguments = found, bind(found, list(node.args), {})
        common, results, grads = node.args[0], (node,), [adjoint]
    assert operator.derivative is not None
    scope: Scope = {**gradient_scope(operator, grads, results), **arguments}
    if node.op == "row_call":
        scope = {**POSITION_NAMES, **scope}
    for name, argument in arguments.items():
        if (
            isinstance(argument, Node)
            and argument in active
            and name in operator.derivative.formulas
        ):
            if name in operator.derivative.missing:
                raise TypingError(f"that of `{operator.name}` by `{name}` is not implemented")
            try:
                gradient = apply_entry(elaborator, operator, scope, common, name)
            except SourceError as error:
                # The entry may be sound as Python, and in a file that this author has never seen.
                problem = f"the derivative of `{operator.name}` cannot be inlined ({error.message})"
                raise TypingError(problem) from None
            parameter = operator.parameter(name)
            if parameter and parameter.per_row:
                yield argument, summed_back(gradient, argument)
            else:
                yield argument, _over_repeats(gradient, argument, node)


def _over_repeats(gradient: Node, argument: Node, user: Node) -> Node:
    """A value that is constant along the row is used once by every element."""
    repeated = not argument.varies and (user.varies or user.op in ACROSS_ROW)
    return row_sum(gradient) if repeated else gradient


def _contributions(
    elaborator: Elaborator, node: Node, adjoint: Node, active: set[Node]
) -> Iterator[tuple[Node, Node]]:
    passed = []
    if node.op in ("cast", "fold"):  # a fold that is not in a call is a sum
        passed.append((node.args[0], adjoint))
    elif node.op in ("gate", "select"):
        passed.append((node.args[1], algebra.select(node.args[0], adjoint, ZERO)))
        if node.op == "select":
            passed.append((node.args[2], algebra.select(node.args[0], ZERO, adjoint)))
    elif node.op == "primitive" and node.detail.rounds_to:
        passed.append((node.args[0], node.with_args((adjoint,))))
    elif node.op != "input":
        yield from _by_entry(elaborator, node, adjoint, active)
    for argument, gradient in passed:
        if argument in active:
            yield argument, _over_repeats(gradient, argument, node)


def _add(a: Node, b: Node) -> Node:
    """Sums two gradients. Those of the two sides of one branch become a choice again."""
    if a.op == b.op == "select" and a.args[0] is b.args[0]:
        for first, second in ((a, b), (b, a)):
            unused = (first.args[2], second.args[1])
            if all(node.op == "constant" and node.detail == 0 for node in unused):
                return make("select", a.type, (a.args[0], first.args[1], second.args[2]))
    return algebra.apply("add", (a, b), a.dtype)


def _unasserted(node: Node, args: tuple[Node, ...]) -> Node:
    """The forward pass has checked."""
    if node.op != "assertion":
        return node.with_args(args)
    return args[1]


def differentiate(
    elaborator: Elaborator, outputs: Sequence[Node], seeds: Sequence[Node], inputs: Sequence[Node]
) -> tuple[Node, ...]:
    """Each input's gradient, given those of the outputs."""
    outputs = rewrite(outputs, _unasserted)
    outputs = gate_branches(detach_overflowed(elaborator, outputs, inputs), inputs)
    active = dependents(outputs, inputs)
    adjoints: dict[Node, Node] = {}

    def accumulate(node: Node, gradient: Node) -> None:
        if node in active:
            gradient = algebra.cast(gradient, node.type)
            adjoints[node] = _add(adjoints[node], gradient) if node in adjoints else gradient

    for output, seed in zip(outputs, seeds, strict=True):
        if output in active:
            accumulate(output, summed_back(seed, output))
    for node in reversed(walk(outputs)):
        adjoint = adjoints.get(node)
        # A gradient that is zero by rule (floor's, say) stays zero, whatever lies under it.
        if adjoint is not None and not (adjoint.op == "constant" and adjoint.detail == 0):
            for argument, gradient in _contributions(elaborator, node, adjoint, active):
                accumulate(argument, gradient)
    return tuple(adjoints.get(node) or algebra.cast(ZERO, node.type) for node in inputs)
