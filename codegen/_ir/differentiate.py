"""Reverse-mode differentiation of a graph, with the entries of derivatives.yaml as its rules."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from functools import reduce

from .._diagnostics import SourceError
from .._dtypes import INT64
from .._front.model import Operator
from . import algebra, arrays, graph
from .adjoints import Adjoint, merged
from .algebra import TRUE, ZERO, TypingError
from .arrays import Store
from .calls import Callee, Elaborator, position_names
from .evaluate import Scope, Value
from .faults import unasserted
from .folds import Along, fold, total
from .graph import ROW, Axis, Node, rewrite, walk
from .guards import dependents
from .joins import joined
from .lookup import bind
from .overflow import detach_overflowed
from .primitives import Primitive
from .ranges import exists

_SUMS = ("add", "_overlay")
_POLYNOMIAL = ("add", "sub", "mul", "neg", "conj", "real", "imag", "complex")


def gradient_scope(operator: Operator, grads: Sequence[Node], results: Sequence[Node]) -> Scope:
    """The names that a derivative formula has besides the arguments."""
    scope: Scope = dict(zip(operator.result_names, results, strict=True))
    scope["grads"] = tuple(grads)
    if len(results) == 1:
        scope |= {"grad": grads[0], "result": results[0]}
    return scope


def apply_entry(
    elaborator: Elaborator,
    operator: Operator,
    scope: Scope,
    common: Node,
    name: str,
    along: Along | None,
) -> Node:
    """The gradient of one input by the operator's entry. `common` has the dtype to choose by."""
    derivative = operator.derivative
    assert derivative is not None
    scope = dict(scope)
    if derivative.let:
        elaborator.evaluator(derivative.let, scope, operator, along).run()
    code = derivative.formulas[name].for_dtype(common.dtype)
    gradients = elaborator.evaluator(code, scope, operator, along).results()
    if len(gradients) != 1:
        raise code.error(code.result, "a gradient is one value, not a tuple")
    return gradients[0]


def operator_of(elaborator: Elaborator, primitive: Primitive) -> Operator | None:
    overloads = (elaborator.pack.builtin or elaborator.pack).named(primitive.operator)
    return overloads[0] if overloads else None


def _product_of_others(node: Node) -> Node:
    """For each factor of a product. Dividing the whole by it would fail at a zero."""
    others: dict[Axis, Node] = {}
    for axis in node.bound:
        (extent,) = graph.reindex([axis.extent], others)
        taken = graph.axes_of([node, *node.bound, *others.values()])
        others[axis] = graph.new_axis(extent, taken).index
    is_same = algebra.all_of(
        algebra.apply("eq", (axis.index, other), INT64) for axis, other in others.items()
    )
    (other_term,) = graph.reindex(node.args[:1], others)
    factor = algebra.select(is_same, algebra.constant(1), other_term)
    return fold("mul", factor, filter(None, map(graph.axis_of, others.values())))


class _Backward:
    """One pass over the graph. A value's adjoint has its axes, and an array's is an array."""

    def __init__(self, elaborator: Elaborator, outputs: Sequence[Node], inputs: Sequence[Node]):
        self._elaborator, self._active = elaborator, dependents(outputs, inputs)
        self._parts: dict[Node, list[Adjoint]] = {}
        self._stores: dict[Node, list[Store]] = {}
        self._seeds: dict[Node, list[tuple[Node, Node]]] = {}
        # Those under which a slope can be infinite, so that a zero adjoint does not give zero.
        self._steep: set[Node] = set()
        for node in (node for node in walk(outputs) if node in self._active):
            is_smooth = node.op != "call" and (
                node.op != "primitive" or node.detail.name in _POLYNOMIAL
            )
            if algebra.is_primitive(node, "mul"):  # a factor may be infinite or NaN
                is_smooth = any(arg.op == "constant" for arg in node.args)
            is_hidden = node.bound == (ROW,)  # it would cost each row a pass to protect these
            if not is_hidden and (not is_smooth or not self._steep.isdisjoint(node.args)):
                self._steep.add(node)

    def seed(self, output: Node, guard: Node, gradient: Node) -> None:
        if output.op == "array":
            self._seeds.setdefault(output, []).append((guard, gradient))
        else:
            self._add(output, Adjoint(algebra.conjuncts(guard), gradient), gradient.axes)

    def _add(self, node: Node, part: Adjoint, used_along: frozenset[Axis]) -> None:
        """A value is used once for each value of the axes that it lacks, so those are summed."""
        if node not in self._active or algebra.is_constant(part.value, 0):
            return
        lacking = used_along - node.axes
        guard = [each for each in part.guard if each.axes.isdisjoint(lacking)]
        passes = algebra.all_of(each for each in part.guard if not each.axes.isdisjoint(lacking))
        value = total(algebra.select(passes, algebra.cast(part.value, node.type), ZERO), lacking)
        may_be_unused = passes is not TRUE or any(axis.extent.axes for axis in lacking)
        if may_be_unused and node in self._steep:
            guard += algebra.conjuncts(exists(passes, lacking))
        adjoint = Adjoint(tuple(dict.fromkeys(guard)), algebra.cast(value, node.type))
        self._parts.setdefault(node, []).append(adjoint)

    def _by_entry(self, node: Node, adjoint: Adjoint) -> None:
        elaborator, along = self._elaborator, None
        arguments: dict[str, Value]
        if node.op == "call":
            callee: Callee = node.detail
            if callee.operator.derivative is None:
                raise TypingError(f"`{callee.operator.name}` has no derivative")
            operator, arguments = callee.operator, callee.arguments(node.args)
            along = arguments["dim"] if callee.axes else None
            common = algebra.cast(ZERO, callee.common)
            results = elaborator.call(operator, arguments)
            grads = [adjoint.value if k == callee.output else ZERO for k in range(len(results))]
        else:
            found = operator_of(elaborator, node.detail)
            if found is None or found.derivative is None:
                raise TypingError(f"`{node.detail.name}` has no derivative")
            operator, arguments = found, bind(found, list(node.args), {})
            common, results, grads = node.args[0], (node,), [adjoint.value]
        assert operator.derivative is not None and isinstance(along, Along | None)
        if along and node.detail.keeps_axes:  # each element's gradient reads all of `grad`
            inner = [each for each in adjoint.guard if not each.axes.isdisjoint(along.axes)]
            grads = [algebra.select(algebra.all_of(inner), grad, ZERO) for grad in grads]
            adjoint = adjoint._replace(guard=tuple(g for g in adjoint.guard if g not in inner))
        scope = {**position_names(along), **gradient_scope(operator, grads, results), **arguments}
        for name, argument in arguments.items():
            if argument not in self._active or name not in operator.derivative.formulas:
                continue
            if name in operator.derivative.missing:
                raise TypingError(f"that of `{operator.name}` by `{name}` is not implemented")
            try:
                gradient = apply_entry(elaborator, operator, scope, common, name, along)
            except SourceError as error:
                # The entry may be sound as Python, and in a file that this author has never seen.
                problem = f"the derivative of `{operator.name}` cannot be inlined ({error.message})"
                raise TypingError(problem) from None
            parameter, part = operator.parameter(name), Adjoint(adjoint.guard, gradient)
            assert parameter is not None and isinstance(argument, Node)
            used_along = node.axes.difference(node.bound) | gradient.axes
            if along and not (parameter.per_row and gradient.axes.isdisjoint(along.axes)):
                part, used_along = part.where(along.passes), used_along.union(along.axes)
            self._add(argument, part, used_along)

    def _through_fold(self, node: Node, adjoint: Adjoint) -> None:
        combiner, term = node.detail.combiner, node.args[node.detail.component]
        if combiner == "mul" and node.bound != (ROW,):
            others = algebra.apply("conj", (_product_of_others(node),), node.dtype)
            adjoint = adjoint._replace(value=algebra.apply("mul", (adjoint.value, others), INT64))
        elif combiner not in _SUMS:
            raise TypingError("its `combine` is not a sum")
        self._add(term, adjoint, node.axes.union(node.bound))

    def _through_value(self, node: Node, adjoint: Adjoint) -> None:
        if node.op in ("cast", "proxy"):
            self._add(node.args[0], adjoint, node.axes)
        elif node.op == "select":
            self._add(node.args[1], adjoint.where(node.args[0]), node.axes)
            self._add(node.args[2], adjoint.where(algebra.negate(node.args[0])), node.axes)
        elif node.op == "fold":
            self._through_fold(node, adjoint)
        elif node.op == "load":
            added = arrays.store("add", algebra.all_of(adjoint.guard), adjoint.value, node.args[1:])
            self._stores.setdefault(node.args[0], []).append(added)
        elif node.op == "primitive" and node.detail.rounds_to:
            rounded = node.with_args((adjoint.value,))
            self._add(node.args[0], adjoint._replace(value=rounded), node.axes)
        elif node.op != "input":
            self._by_entry(node, adjoint)

    def _array_adjoints(self, node: Node) -> Iterator[tuple[Node, Node, Node | None]]:
        """For each part of an array's adjoint: when it counts, that array, and which of its entries
        were read, where that matters."""
        for guard, gradient in self._seeds.get(node, ()):
            yield guard, gradient, None
        if stores := self._stores.get(node):
            marks = [Store(each.guard, algebra.index(1), each.places) for each in stores]
            used = arrays.array(marks[0].value.type, arrays.sizes_of(node), marks, "maximum")
            yield TRUE, self.of(node), used if node in self._steep else None

    def _through_array(self, node: Node) -> None:
        stores = arrays.stores_of(node)
        if node.detail.combiner not in _SUMS:
            self._through_extremes(node, stores)
            return
        for guard, gradient, used in self._array_adjoints(node):
            for each in stores:
                part = (
                    Adjoint((), arrays.load(gradient, each.places)).where(guard).where(each.guard)
                )
                if used and (read := self._where_read_back(node, each)):
                    part = part.where(read)
                elif used:
                    mark = arrays.load(used, each.places)
                    part = part.where(algebra.apply("gt", (mark, ZERO), INT64))
                self._add(each.value, part, each.axes)

    def _where_read_back(self, node: Node, store: Store) -> Node | None:
        """Where loads read the entries that the store reaches, if that takes no marks to tell."""
        reads = self._stores.get(node, [])
        if any(r.places == store.places and r.guard in (TRUE, store.guard) for r in reads):
            return TRUE
        guards = [r.guard for r in reads]
        shared = [p for dim, p in enumerate(store.places) if all(r.places[dim] is p for r in reads)]
        is_whole = len(shared) == len(store.places) - 1 and joined(reads, arrays.sizes_of(node))
        if is_whole and graph.axes_of(guards) <= graph.axes_of(shared):
            return reduce(algebra.either, guards)
        return None

    def _through_extremes(self, node: Node, stores: Sequence[Store]) -> None:
        """The terms that tie for a maximum or a minimum share its gradient equally."""
        terms = []
        for each in stores:
            term, guard, loops = each.value, each.guard, each.axes
            if term.op == "fold" and term.detail.combiner == node.detail.combiner:
                term, loops = term.args[0], loops.union(term.bound)
                if term.op == "select" and term.args[2] is each.value.detail.identity[0]:
                    term, guard = term.args[1], algebra.both(guard, term.args[0])
            ties = algebra.apply("eq", (term, arrays.load(node, each.places)), INT64)
            wins = algebra.either(ties, algebra.apply("ne", (term, term), INT64))
            terms.append((Store(algebra.both(guard, wins), term, each.places), loops))
        one = algebra.cast(algebra.constant(1), node.type)
        counted = (arrays.store("add", t.guard, one, t.places, loops) for t, loops in terms)
        winners = arrays.array(node.type, arrays.sizes_of(node), counted)
        for guard, gradient, _ in self._array_adjoints(node):
            for each, loops in terms:
                pair = (arrays.load(gradient, each.places), arrays.load(winners, each.places))
                part = Adjoint((), algebra.apply("div", pair, INT64))
                self._add(each.value, part.where(guard).where(each.guard), loops)

    def run(self, outputs: Sequence[Node]) -> None:
        for node in reversed(walk(outputs)):
            if node.op == "array" and node in self._active:
                self._through_array(node)
            elif node in self._parts:
                self._through_value(node, merged(self._parts[node]))

    def of(self, node: Node) -> Node:
        if node.op in ("tensor", "array"):
            return arrays.array(node.type, arrays.sizes_of(node), self._stores.get(node, ()))
        if node not in self._parts:
            return algebra.cast(ZERO, node.type)
        return merged(self._parts[node]).everywhere


def differentiate(
    elaborator: Elaborator,
    outputs: Sequence[Node],
    seeds: Sequence[Node],
    inputs: Sequence[Node],
    guards: Sequence[Node] = (),
    kept: Mapping[Node, Node] | None = None,
) -> tuple[Node, ...]:
    """Each input's gradient, given those of the outputs, which count only where `guards` hold.

    `kept` has an input to read in place of each value that the gradient is not to compute again.
    """
    kept = kept or {}
    roots = detach_overflowed(elaborator, rewrite([*outputs, *kept], unasserted), inputs)
    backward = _Backward(elaborator, roots[: len(outputs)], inputs)
    for output, seed, guard in zip(roots, seeds, guards or [TRUE] * len(seeds), strict=False):
        backward.seed(output, guard, seed)
    backward.run(roots[: len(outputs)])
    gradients = [backward.of(node) for node in inputs]
    stand_for = dict(zip(roots[len(outputs) :], kept.values(), strict=True))
    return graph.substitute(gradients, stand_for) if kept else tuple(gradients)
