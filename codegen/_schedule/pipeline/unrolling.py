"""Writes out the axes that are short and literal, and cuts others where their tests change."""

from __future__ import annotations

from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from functools import partial, reduce
from itertools import product

from ..._dtypes import INT64
from ..._ir import algebra, arrays, costs, graph
from ..._ir.algebra import FALSE, TRUE
from ..._ir.arrays import Store
from ..._ir.folds import Fold, state_inputs
from ..._ir.graph import Axis, Node
from ..._ir.linear import Linear, canonical, inequalities, linear, literal
from ..._ir.ranges import proves, simplified

Change = Callable[[Sequence[Node]], Sequence[Node]]
_MOST_NODES = 20_000  # that unrolling may give one fold or store
LONGEST_LISTED = 32  # a literal axis that is written entry by entry is unrolled up to this


def filter_and_terms(fold: Node) -> tuple[tuple[Node, ...], tuple[Node, ...]]:
    """The conditions under which a term counts, and the parts of its state."""
    identity = fold.detail.identity
    terms, conditions = fold.args[: len(identity)], list[Node]()
    while all(
        term.op == "select" and term.args[0] is terms[0].args[0] and term.args[2] is start
        for term, start in zip(terms, identity, strict=True)
    ):
        conditions += algebra.conjuncts(terms[0].args[0])
        terms = tuple(term.args[1] for term in terms)
    return tuple(dict.fromkeys(conditions)), terms


def refolded(fold: Node, passes: Node, terms: Sequence[Node], axes: Iterable[Axis]) -> Node:
    """The same kind of fold, of other terms."""
    detail: Fold = fold.detail._replace(axes=graph.in_order(axes))
    args = [algebra.select(passes, *pair) for pair in zip(terms, detail.identity, strict=True)]
    return graph.make("fold", fold.type, (*args, *fold.args[len(args) :]), detail)


def under_outer_filter(fold: Node, change: Callable[[Node], Node]) -> Node:
    """The conditions that all its terms share become a choice around the changed fold. A stage that
    took them for its own would skip the fold, and leave its entry unwritten."""
    conditions, terms = filter_and_terms(fold)
    outer = [each for each in conditions if each.axes.isdisjoint(fold.bound)]
    if not outer:
        return change(fold)
    inner = algebra.all_of(each for each in conditions if each not in outer)
    start = fold.detail.identity[fold.detail.component]
    value = change(refolded(fold, inner, terms, fold.bound))
    return algebra.select(algebra.all_of(outer), value, start)


def _placings(axes: Sequence[Axis]) -> Iterator[dict[Axis, Node]]:
    counts = (range(literal(axis.extent) or 0) for axis in axes)
    for places in product(*counts):
        yield dict(zip(axes, map(algebra.index, places), strict=True))


def _affordable(axes: Iterable[Axis], roots: Sequence[Node]) -> list[Axis]:
    chosen, size = [], len(graph.walk(roots, graph.Where(lambda node: node.op == "array")))
    for axis in axes:
        if size * (literal(axis.extent) or 0) <= _MOST_NODES:
            size *= literal(axis.extent) or 1
            chosen.append(axis)
    return chosen


def unrolled_fold(fold: Node) -> Node:
    detail: Fold = fold.detail
    terms = fold.args[: len(detail.identity)]
    others = graph.axes_of(axis.extent for axis in fold.bound)
    short = [a for a in fold.bound if costs.is_short(a.extent) and a not in others]
    if not detail.commutative and len(short) < len(fold.bound):
        return fold
    if not (short := _affordable(short, terms)) or (
        not detail.commutative and len(short) < len(fold.bound)
    ):
        return fold

    def combined(a: Sequence[Node], b: Sequence[Node]) -> Sequence[Node]:
        if list(a) == list(detail.identity) or list(b) == list(detail.identity):
            return b if list(a) == list(detail.identity) else a
        sides = state_inputs("a", detail.combine) + state_inputs("b", detail.combine)
        return graph.substitute(detail.combine, dict(zip(sides, (*a, *b), strict=True)))

    states = (simplified(graph.reindex(terms, places)) for places in _placings(short))
    state: Sequence[Node] = reduce(combined, states, detail.identity)
    if rest := [axis for axis in fold.bound if axis not in short]:
        return refolded(fold, TRUE, state, rest)
    return algebra.cast(state[detail.component], fold.type)


def copiers(nodes: Sequence[Node], is_wanted: Callable[[Axis], bool]) -> list[Change]:
    """One for each value of those of the nodes' axes that are to be unrolled."""
    axes = _affordable(filter(is_wanted, graph.in_order(graph.axes_of(nodes))), nodes)
    return [partial(_moved, places) for places in _placings(axes)]


def _moved(places: dict[Axis, Node], nodes: Sequence[Node]) -> list[Node]:
    return [*simplified(graph.reindex(nodes, places))]


def _reaching(combiner: str, store: Store, changes: Iterable[Change]) -> list[Store]:
    stores = (arrays.changed_store(combiner, store, change) for change in changes)
    return [each for each in stores if not algebra.is_constant(each.guard, False)]


def unrolled(combiner: str, store: Store, times: Container[Axis]) -> list[Store]:
    nodes = graph.walk([store.value], graph.Where(lambda node: node.op == "array"))
    tests = [n.args for n in nodes if algebra.is_primitive(n, "eq") and n.args[0].dtype is INT64]
    listed = {graph.axis_of(a) for a, b in tests if b.op == "constant"}

    def is_wanted(axis: Axis) -> bool:
        length = literal(axis.extent)
        return (
            axis not in times
            and length is not None
            and length <= (LONGEST_LISTED if axis in listed else costs.SHORT)
        )

    return _reaching(combiner, store, copiers(store.nodes, is_wanted))


def _thresholds(nodes: Sequence[Node], axis: Axis) -> Iterator[Linear]:
    index, extent = linear(axis.index), linear(axis.extent)
    for node in (node for node in nodes if node.axes == axis.axes):
        for form in inequalities(node)[:1]:
            if (slope := form.slope(axis)) in (Linear((), 1), Linear((), -1)):
                yield -form.without(axis) if slope == Linear((), 1) else form.without(axis) + 1
        if algebra.is_primitive(node, "remainder") and node.dtype is INT64:
            dividend, divisor = map(linear, node.args)
            if dividend == index and proves(divisor * 2 - extent):
                yield divisor


def halves(combiner: str, store: Store, times: Container[Axis]) -> list[Store]:
    """Cuts a store that treats two long parts of an axis differently, as a join of arrays does."""
    nodes = graph.walk(store.nodes, graph.Where(lambda node: node.op == "array"))
    is_plain = not any(node.bound for node in nodes) and store.guard is not FALSE
    for axis in graph.in_order(store.axes) if is_plain else ():
        for cut in _thresholds(nodes, axis) if axis not in times else ():
            rest = linear(axis.extent) - cut
            if not (cut.terms and rest.terms and cut.is_modest and proves(cut) and proves(rest)):
                continue
            changes = []
            for start, length in ((Linear(()), cut), (cut, rest)):
                part = graph.new_axis(length.node, store.axes - {axis})
                changes.append(partial(_moved, {axis: (linear(part.index) + start).node}))
            return _reaching(combiner, store, changes)
    return [store]


def pieces(combiner: str, store: Store, times: Container[Axis]) -> list[Store]:
    """Stores that together do what this one does. Those of an assignment reach different entries.
    They keep the `times`, which are the axes of the loops with state."""

    def with_plain_places(nodes: Sequence[Node]) -> list[Node]:
        return [*nodes[:2], *map(canonical, nodes[2:])]

    parts = (
        half for part in unrolled(combiner, store, times) for half in halves(combiner, part, times)
    )
    return [arrays.changed_store(combiner, each, with_plain_places) for each in parts]
