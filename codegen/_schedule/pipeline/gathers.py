"""Turns stores into gathers where their subscripts can be solved, and merges those of an array.

The gradient of a stencil is then a stencil, which needs no zeroing and which threads can share.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

from ..._dtypes import INT64
from ..._ir import algebra, arrays, costs, graph
from ..._ir.adjoints import Adjoint, merged
from ..._ir.algebra import TRUE, ZERO
from ..._ir.arrays import Store
from ..._ir.folds import identity_of, parts_of
from ..._ir.graph import BATCH, Axis, Node
from ..._ir.joins import joined_stores
from ..._ir.linear import Linear, linear, literal, size_names, within
from ..._ir.programs import Program
from ..._ir.ranges import facts_of, simplified
from ..._ir.recurrences import Recurrence
from ..._ir.tables import fresh_axes
from .model import is_known_ahead
from .phases import in_lanes, terms_in_phases
from .unrolling import (
    LONGEST_LISTED,
    filter_and_terms,
    pieces,
    refolded,
    under_outer_filter,
    unrolled_fold,
)

_LONGEST_MOVED = 64  # operations


def whole_axes(store: Store, sizes: Sequence[Node]) -> tuple[Axis, ...] | None:
    """The axis of each dimension after the batch, if the store runs right along every one."""
    axes = [graph.axis_of(place) for place in store.places[1:]]
    found = tuple(
        a for a, size in zip(axes, sizes[1:], strict=True) if a and arrays.bound_of(a) is size
    )
    is_closed = store.axes - {BATCH} == set(found)
    return found if len(set(found)) == len(axes) and is_closed else None


def table_of(source: Node) -> tuple[Store, tuple[Axis, ...]] | None:
    """The one store of an array that is nothing but a value, and its axes."""
    stores = arrays.stores_of(source) if source.op == "array" else []
    if len(stores) != 1 or stores[0].guard is not TRUE:
        return None
    axes = whole_axes(stores[0], arrays.sizes_of(source))
    return None if axes is None else (stores[0], axes)


def _by_edges(store: Store) -> Iterator[Store]:
    """Parts the inside of an extended array from each of its borders."""
    for dim, place in enumerate(store.places):
        if algebra.is_primitive(place, "_wrap") and costs.is_affine(place.args[0]):
            plain, size, _ = place.args
            for name, edge in (("lt", ZERO), ("ge", size)):
                (outside,) = simplified([algebra.apply(name, (plain, edge), INT64)])
                yield store._replace(guard=algebra.both(store.guard, outside))
            places = (*store.places[:dim], plain, *store.places[dim + 1 :])
            store = Store(algebra.both(store.guard, within(plain, size)), store.value, places)
    yield store


def _unknown(place: Node, size: Node, solved: Iterable[Axis]) -> tuple[Axis, int] | None:
    """The axis that runs along most of the dimension, and its direction."""
    form = linear(place)
    slopes = {axis: form.slope(axis) for axis in graph.in_order(form.axes.difference(solved))}
    units = {a: s.constant for a, s in slopes.items() if s in (Linear((), 1), Linear((), -1)) and s}
    if not units or not size_names(size) <= {
        name for axis in units for name in size_names(axis.extent)
    }:
        return None
    best = max(
        units,
        key=lambda axis: (axis.extent is size, len(size_names(axis.extent) & size_names(size))),
    )
    is_longest = (
        len(slopes) == 1 or size_names(best.extent) & size_names(size) or best.extent is size
    )
    return (best, units[best]) if is_longest else None


def _is_long(value: Node) -> bool:
    """Each stencil in a row would double the text of such a gradient, by moving it both ways."""
    nodes = graph.walk([value], graph.Where(lambda node: node.op == "load" or node.bound))
    return sum(not node.uniform for node in nodes) > _LONGEST_MOVED


class Gatherer:
    def __init__(self, program: Program) -> None:
        self.shapes = program.shapes
        self.times = frozenset(each.time for each in program.recurrences)
        self._new: dict[Node, Node] = {}

    def _kept(
        self, roots: Sequence[Node], moved: frozenset[Axis], domain: frozenset[Axis]
    ) -> tuple[Node, ...] | None:
        """Costly values are stored, so that moving their axes does not compute them again. It gives
        None if one of them is too large for that."""
        costly: dict[Node, Node] = {}
        waiting, seen = list(roots), set()
        while waiting:
            node = waiting.pop()
            if node in seen or node.axes.isdisjoint(moved) or node.op == "load":
                continue
            seen.add(node)
            if costs.cost_of(node) <= costs.CHEAP:
                continue
            is_simple = node.op == "select" or (node.op == "primitive" and node.detail.cost == 1)
            if is_simple and node.axes >= domain - {BATCH} and not _is_long(node):
                waiting += node.args
                continue
            axes = graph.in_order(node.axes)
            if node.axes - {BATCH} <= moved and not costs.fits_in(
                arrays.sizes_for(axes), self.shapes
            ):
                return None
            costly[node] = arrays.load(arrays.tabulated(node, axes), arrays.places_of(axes))
        whole = {node: node for node in graph.walk(roots) if node.op == "array"}
        return graph.substitute(roots, costly | whole)

    def _gathered(self, store: Store, axes: Sequence[Axis], combiner: str) -> Adjoint | None:
        """What the store adds to each entry, in terms of the array's own axes."""
        if not all(map(costs.is_affine, store.places)) or any(a.extent.axes for a in store.axes):
            return None
        shifted = graph.axes_of(place for place in store.places if not graph.axis_of(place))
        if (nodes := self._kept(store.nodes[:2], shifted, store.axes)) is None:
            return None
        # The store's axes must not be taken for the array's while some of them remain.
        own = graph.in_order(store.axes - {BATCH})
        apart = fresh_axes((axis.extent for axis in own), [*axes, *own])
        guard, value, *places = graph.reindex(
            [*nodes, *store.places], {a: b.index for a, b in zip(own, apart, strict=True)}
        )
        solution: dict[Axis, Node] = {}
        for dim, target in enumerate(axes, 1):
            (place,) = graph.reindex([places[dim]], solution)
            if found := _unknown(place, target.extent, [BATCH, *axes]):
                axis, sign = found
                at = ((linear(target.index) - linear(place).without(axis)) * sign).node
                solution = {a: graph.reindex([node], {axis: at})[0] for a, node in solution.items()}
                solution[axis], guard = at, algebra.both(guard, within(axis.index, axis.extent))
            elif (
                literal(place) is not None and (literal(target.extent) or 1 << 31) <= LONGEST_LISTED
            ):
                guard = algebra.both(guard, algebra.apply("eq", (target.index, place), INT64))
            else:
                return None
        # A bound on an index looks needless until that index is replaced, so nothing is proved yet.
        guard, value = graph.reindex([guard, value], solution)
        (guard,) = simplified([guard])
        (value,) = simplified([value], facts_of([guard]))
        inner = [axis for axis in apart if axis not in solution]
        whole = arrays.store(combiner, guard, value, [BATCH.index, *(a.index for a in axes)], inner)
        return Adjoint(
            algebra.conjuncts(whole.guard), self.rewritten(whole.value) if inner else whole.value
        )

    def _with_times(self, axes: tuple[Axis, ...], stores: Sequence[Store]) -> tuple[Axis, ...]:
        """What a step of a loop stores must stay at that step's index."""
        fixed: dict[int, Axis] = {}
        for store in stores:
            for dim, axis in enumerate(map(graph.axis_of, store.places[1:])):
                is_free = axis in self.times and axis not in fixed.values()
                if axis and is_free and axis.extent is axes[dim].extent:
                    fixed.setdefault(dim, axis)
        if all(axes[dim] is axis for dim, axis in fixed.items()):
            return axes
        extents = (axis.extent for dim, axis in enumerate(axes) if dim not in fixed)
        others = iter(fresh_axes(extents, fixed.values()))
        return tuple(fixed.get(dim) or next(others) for dim in range(len(axes)))

    def merged_steps(self, chain: Recurrence, stores: Sequence[Store]) -> list[tuple[Store, bool]]:
        """For the stores by which a chain's steps write the next entry. Each comes with whether it
        may assign."""

        def moved(store: Store, by: int) -> Store:
            places = [*store.places]
            places[chain.dim] = (linear(places[chain.dim]) + by).node
            return store._replace(places=tuple(places))

        sizes, shift = [*arrays.sizes_of(chain.state)], int(not chain.is_reversed)
        sizes[chain.dim] = arrays.bound_of(chain.time)
        array = self._array(
            arrays.array(chain.state.type, sizes, (moved(s, -shift) for s in stores))
        )
        return [
            (moved(store, shift), k == 0 and whole_axes(store, sizes) is not None)
            for k, store in enumerate(arrays.stores_of(array))
        ]

    def _array(self, node: Node) -> Node:
        sizes, combiner = arrays.sizes_of(node), node.detail.combiner
        stores = arrays.stores_of(node)
        if table_of(node) or not all(size.uniform and not costs.has_sum(size) for size in sizes):
            return node
        # One store would compute every part's value for each entry.
        joined = joined_stores(node) or []
        if sum(costs.cost_of(each.value) > costs.CHEAP for each in joined) > 1:
            return arrays.array(node.type, sizes, joined, combiner)
        stores = [
            part
            for each in stores
            for piece in _cut(combiner, each, sizes, self.times)
            for part in _by_edges(piece)
        ]
        whole = [(each, whole_axes(each, sizes)) for each in stores]
        plain = [axes for each, axes in whole if axes is not None and each.value.op != "fold"]
        axes = self._with_times(plain[0] if plain else fresh_axes(sizes[1:], ()), stores)
        parts, rest = [], []
        for each, own in whole:
            if own is not None and (
                each.value.op == "fold" or (own != axes and costs.has_sum(each.value))
            ):
                rest.append(each)
            elif own == axes:
                parts.append(Adjoint(algebra.conjuncts(each.guard), each.value))
            elif part := self._gathered(each, axes, combiner):
                parts.append(part)
            else:
                rest.append(each)
        rest.sort(key=lambda each: whole_axes(each, sizes) is None)
        if parts:
            places = (stores[0].places[0], *(axis.index for axis in axes))
            rest.insert(0, _total(parts, combiner, places))
        return arrays.array(node.type, sizes, rest, combiner)

    @staticmethod
    def _load(node: Node) -> Node:
        """An array that is nothing but a value is read as that value, unless that repeats work."""
        source, _, *places = node.args
        if source.op == "array" and not arrays.stores_of(source):
            return algebra.cast(identity_of(source.detail.combiner, node.dtype), node.type)
        if not (table := table_of(source)):
            return node
        store, axes = table
        pairs = zip(places, axes, strict=True)
        is_plain = all(graph.axis_of(p) or costs.is_short(axis.extent) for p, axis in pairs)
        is_plain &= not any(map(costs.is_part_of, places, axes))
        if not is_plain and costs.cost_of(store.value) > costs.CHEAP:
            return node
        value = graph.reindex([store.value], dict(zip(axes, places, strict=True)))
        return algebra.cast(simplified(value)[0], node.type)

    def _fold(self, node: Node) -> Node:
        if (node := unrolled_fold(node)).op != "fold" or BATCH in node.bound:
            return node
        detail, (axis, *others) = node.detail, node.bound
        is_alone = not others and node.axes <= self.times | {BATCH} and node.axes & self.times
        is_long = is_known_ahead(axis.extent) and not costs.is_short(axis.extent)
        if is_alone and is_long and detail.commutative and len(detail.combine) > 1:
            return under_outer_filter(node, _by_lanes)
        return under_outer_filter(node, _flattened)

    def _with_all_loops(self, old: Node) -> Node:
        def change(nodes: Sequence[Node]) -> list[Node]:
            return [self._new.get(node, node) for node in nodes]

        combiner = old.detail.combiner
        stores = (arrays.changed_store(combiner, each, change) for each in arrays.stores_of(old))
        return arrays.array(old.type, change(arrays.sizes_of(old)), stores, combiner)

    def rewritten(self, root: Node) -> Node:
        new = self._new
        for node in graph.walk([root], new) if root not in new else ():
            if node not in new:
                changed = node.with_args(tuple([new[arg] for arg in node.args]))
                changed = self._with_all_loops(node) if node.op == "array" else changed
                rule = {"array": self._array, "load": self._load, "fold": self._fold}.get(node.op)
                new[node] = rule(changed) if rule else changed
                if new[node].op == "array":
                    new[new[node]] = new[node]
        return new[root]


def _flattened(fold: Node) -> Node:
    """A fold of a like fold becomes one, and a filter on a remainder splits its axis."""
    (conditions, terms), axes = filter_and_terms(fold), fold.bound
    term, combiner = terms[0], fold.detail.combiner
    is_nested = len(terms) == 1 and term.op == "fold" and term.detail.combiner == combiner
    if is_nested and combiner and fold.axes.union(axes).isdisjoint(term.bound):
        more, terms = filter_and_terms(term)
        conditions, axes = (*conditions, *more), (*axes, *term.bound)
    parts = (algebra.all_of(conditions), terms, axes)
    return refolded(fold, *(terms_in_phases(*parts) if fold.detail.commutative else parts))


def _by_lanes(fold: Node) -> Node:
    """A fold of several parts has vectors only across its results, so each lane gets its own."""
    conditions, terms = filter_and_terms(fold)
    passes, parts, along, lanes = in_lanes(algebra.all_of(conditions), terms, *fold.bound)
    inner = refolded(fold, passes, parts, [along])
    return refolded(fold, TRUE, parts_of(inner), [lanes])


def _cut(combiner: str, store: Store, sizes: Sequence[Node], times: frozenset[Axis]) -> list[Store]:
    (guard,) = simplified([store.guard])
    store = store._replace(guard=guard)
    is_whole = whole_axes(store, sizes) is not None
    return [store] if is_whole else pieces(combiner, store, times)


def _total(parts: Sequence[Adjoint], combiner: str, places: tuple[Node, ...]) -> Store:
    if len(parts) == 1 and parts[0].value.op == "fold":
        return Store(algebra.all_of(parts[0].guard), parts[0].value, places)
    if combiner == "add":
        return Store(TRUE, merged(parts).everywhere, places)
    total = start = identity_of(combiner, parts[0].value.dtype)
    for part in parts:
        term = algebra.select(algebra.all_of(part.guard), part.value, start)
        total = term if total is start else algebra.apply(combiner, (total, term), INT64)
    return Store(TRUE, total, places)
