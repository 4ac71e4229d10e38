"""The arrays of a formula while it is evaluated. A write gives a new table."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import combinations
from typing import NamedTuple

from .._dtypes import FLOAT64, INT64, DType
from . import algebra, arrays, costs, graph
from .algebra import TRUE, ZERO, TypingError
from .arrays import Store
from .evaluate import Unsettled
from .folds import fold, identity_of
from .graph import BATCH, Axis, Node, Type
from .linear import Linear, at_least_zero, canonical, linear, within
from .ranges import Facts, facts_of, is_impossible, simplified

MODES = ("reflect", "replicate", "circular")  # of `extend`, in the order of their codes in stage.h


class CarriesState(TypingError):
    """An iteration of a loop depends on what an earlier one left in a name."""

    @property
    def name(self) -> str:
        return str(self)


class Write(NamedTuple):
    """An assignment, or an accumulation, for each value of `loops` at which `guard` holds."""

    combiner: str | None
    guard: Node
    value: Node
    places: tuple[Node, ...]
    loops: tuple[Axis, ...]  # outermost first
    free: int = 0  # how many of the last are free indices

    def at(self, places: dict[Axis, Node]) -> Write:
        guard, value, *rest = graph.reindex([self.guard, self.value, *self.places], places)
        return self._replace(guard=guard, value=value, places=tuple(rest))


def fresh_axes(sizes: Iterable[Node], taken: Iterable[Axis]) -> tuple[Axis, ...]:
    used, axes = set(taken), []
    for size in sizes:
        axes.append(graph.new_axis(size, used))
        used.add(axes[-1])
    return tuple(axes)


@dataclass(frozen=True, eq=False)
class Table(Unsettled):
    """`body` may also depend on the loops that are running."""

    name: str
    axes: tuple[Axis, ...]
    body: Node
    is_argument: bool = False
    dtype: DType | None = None  # if the formula has fixed it
    # The subscripts that the running loops give to dimensions that `axes` then lacks.
    pinned: tuple[tuple[int, Node, Node], ...] = ()  # each dimension, subscript and size
    apart: tuple[Write, ...] | None = None  # all its writes, while it is zero but for disjoint ones
    identity: object = field(default_factory=object)

    @staticmethod
    def filled(name: str, sizes: Sequence[Node], value: Node, taken: Iterable[Axis]) -> Table:
        is_zero = value.op == "constant" and repr(value.detail) in ("0", "0.0", "0j", "False")
        return Table(name, fresh_axes(sizes, taken), value, apart=() if is_zero else None)

    @property
    def sizes(self) -> tuple[Node, ...]:
        sizes = [axis.extent for axis in self.axes]
        for dim, _, size in reversed(self.pinned):
            sizes.insert(dim, size)
        return tuple(sizes)

    def why_not_a_number(self) -> str:
        example = ", ".join("ijklmnpqrstu"[: len(self.sizes)])
        name = self.name
        return f"`{name}` is an array; give it a subscript for each axis: `{name}[{example}]`"

    def unpinned(self, places: Sequence[Node]) -> tuple[Node, ...]:
        rest = list(places)
        for dim, place, _ in self.pinned:
            if rest.pop(dim) is not place:
                raise CarriesState(self.name)
        return tuple(rest)

    def at(self, places: Sequence[Node]) -> Node:
        return graph.reindex([self.body], dict(zip(self.axes, places, strict=True)))[0]

    def on_fresh_axes(self, taken: Iterable[Axis]) -> Table:
        axes = fresh_axes((axis.extent for axis in self.axes), taken)
        return replace(self, axes=axes, body=self.at([axis.index for axis in axes]))

    @property
    def outer_axes(self) -> tuple[Axis, ...]:
        return graph.in_order(graph.axes_of([self.body, *self.axes]).difference(self.axes))

    def stored_at(self, places: Sequence[Node]) -> Node:
        """The same as `at`, but each entry is computed once, however often it is read."""
        outer = self.outer_axes
        source = arrays.tabulated(self.body, outer + self.axes)
        return arrays.load(source, (*arrays.places_of(outer), *places))

    def is_inlined(
        self,
        places: Sequence[Node],
        lower: Callable[[Iterable[Node]], tuple[Node, ...]],
        shapes: Sequence[Sequence[Node]],
    ) -> bool:
        """If not, it is stored, which saves computing an entry for each of its readers. `shapes`
        has the sizes of the operator's tensors."""
        pairs = [
            pair
            for pair in zip(places, self.axes, strict=True)
            if not costs.is_short(pair[1].extent)
        ]
        plain = [place for place, _ in pairs if graph.axis_of(place)]
        readers = graph.axes_of(place for place, _ in pairs) - {BATCH}
        if any(costs.is_part_of(*pair) for pair in pairs) and costs.has_sum(self.body):
            return False
        if len(plain) == len(pairs) or len(readers) < len(pairs):
            return True
        if costs.cost_of(lower([self.body])[0]) <= costs.CHEAP:
            return True
        sizes = arrays.sizes_for(self.outer_axes + self.axes)
        return not plain and not costs.fits_in(sizes, shapes)

    def sliced(self, dim: int, place: Node) -> Table:
        """What one iteration of a loop has to itself."""
        dim -= sum(dim > each for each in self._pinned_dimensions())
        table = self.on_fresh_axes(graph.axes_of([place]) | set(self.outer_axes))
        axis = table.axes[dim]
        return replace(
            table,
            axes=table.axes[:dim] + table.axes[dim + 1 :],
            body=graph.reindex([table.body], {axis: place})[0],
            pinned=(*self.pinned, (dim, place, axis.extent)),
            apart=() if self.apart == () else None,
        )

    def _pinned_dimensions(self) -> list[int]:
        dims = list(range(len(self.sizes)))
        return [dims.pop(dim) for dim, _, _ in self.pinned]


def unit_slope(form: Linear, axis: Axis) -> int | None:
    slope = form.slope(axis)
    return slope.constant if slope in (Linear((), 1), Linear((), -1)) and slope else None


def _are_independent(loops: Collection[Axis]) -> bool:
    return all(axis.extent.axes.isdisjoint(loops) for axis in loops)


def _inverted(write: Write, axes: Sequence[Axis]) -> tuple[Node, Node] | None:
    """Where it writes and what, in terms of the table's axes, if its subscripts can be solved."""
    unsolved, conditions = set(write.loops), []
    if not _are_independent(unsolved):
        return None
    for dim, target in enumerate(axes):
        form = linear(write.places[dim])
        if not (own := form.axes & unsolved):
            conditions.append(algebra.apply("eq", (target.index, form.node), INT64))
            continue
        if len(own) > 1 or not (sign := unit_slope(form, axis := next(iter(own)))):
            return None
        place = ((linear(target.index) - form.without(axis)) * sign).node
        conditions.append(within(place, axis.extent))
        write = write.at({axis: place})
        unsolved.remove(axis)
    if not write.guard.axes.isdisjoint(unsolved):
        return None
    last = {axis: linear(axis.extent) - 1 for axis in graph.in_order(unsolved)}
    write = write.at({axis: place.node for axis, place in last.items()})
    where = algebra.all_of([*conditions, *map(at_least_zero, last.values()), write.guard])
    return simplified([where])[0], write.value


def is_injective(write: Write) -> bool:
    """Whether no two iterations share a place, as when they are the digits of a number."""
    unsolved = set(write.loops)
    for form in map(linear, write.places) if _are_independent(unsolved) else ():
        slopes = {axis: form.slope(axis) for axis in graph.in_order(form.axes & unsolved)}
        literal = (slope.constant for slope in slopes.values() if slope and not slope.terms)
        unit = Linear((), min(literal, default=0))
        while digit := next((a for a, s in slopes.items() if s == unit != Linear(())), None):
            del slopes[digit]
            unit = linear(algebra.apply("mul", (unit.node, digit.extent), INT64))
        if not slopes:
            unsolved -= form.axes
    return not unsolved


def are_disjoint(a: Write, b: Write) -> bool:
    if not _are_independent(b.loops):
        return False
    others = fresh_axes(
        (x.extent for x in b.loops), graph.axes_of([*a.places, *b.places, *a.loops, *b.loops])
    )
    b = b.at({old: new.index for old, new in zip(b.loops, others, strict=True)})
    gaps = [linear(x) - linear(y) for x, y in zip(a.places, b.places, strict=True)]
    return is_impossible(Facts([*gaps, *(-gap for gap in gaps)]) | facts_of([a.guard, b.guard]))


def _common_type(table: Table, writes: Sequence[Write]) -> Type:
    return algebra.common_type([table.body.type, *(w.value.type for w in writes)], FLOAT64)


def _gathered(table: Table, writes: Sequence[Write], combiner: str, starts_blank: bool) -> Node:
    """A read of the array that the writes accumulate into."""
    type_ = _common_type(table, writes)
    own = [graph.axes_of([w.guard, w.value, *w.places, *w.loops]) - set(w.loops) for w in writes]
    outer = graph.in_order(set(table.outer_axes).union(*own))
    lifted, whole = arrays.places_of(outer), arrays.places_of(outer + table.axes)
    stores = [] if starts_blank else [Store(TRUE, table.body, whole)]
    earlier = (
        table.body.args[0] if table.body.op == "load" and table.body.args[1:] == whole else None
    )
    if stores and earlier and earlier.op == "array" and earlier.type == type_:
        is_alike = arrays.sizes_of(earlier) == arrays.sizes_for(outer + table.axes)
        stores = (
            arrays.stores_of(earlier)
            if is_alike and earlier.detail.combiner == combiner
            else stores
        )
    stores += [
        arrays.store(combiner, w.guard, algebra.cast(w.value, type_), lifted + w.places, w.loops)
        for w in writes
    ]
    return arrays.load(
        arrays.array(type_, arrays.sizes_for(outer + table.axes), stores, combiner), whole
    )


def _placed(table: Table, writes: Sequence[Write], starts_blank: bool) -> Node:
    """The same, where at most one write reaches an entry, which is zero until then."""
    combiner = "_overlay" if _common_type(table, writes).dtype.inexact else "add"
    return _gathered(table, writes, combiner, starts_blank)


def _is_identity(table: Table, combiner: str, type_: Type) -> bool:
    return (
        table.body.op == "constant"
        and table.body.detail == identity_of(combiner, type_.dtype).detail
    )


def _accumulated(table: Table, write: Write) -> Node:
    combiner, type_ = write.combiner, _common_type(table, [write])
    assert combiner is not None
    is_blank = _is_identity(table, combiner, type_)
    inner = graph.in_order(set(write.loops) - graph.axes_of(write.places))
    is_plain = all(
        graph.axis_of(place) or place.axes.isdisjoint(write.loops) for place in write.places
    )
    is_single = not write.loops and not is_blank
    if combiner == "mul" or (combiner == "add" and is_plain) or is_single:
        term = algebra.select(
            write.guard, algebra.cast(write.value, type_), identity_of(combiner, type_.dtype)
        )
        outer = tuple(axis for axis in write.loops if axis not in inner)
        whole = Write(
            None, TRUE, algebra.cast(fold(combiner, term, inner), type_), write.places, outer
        )
        if solved := _inverted(whole, table.axes):
            value = (
                solved[1] if is_blank else algebra.apply(combiner, (table.body, solved[1]), FLOAT64)
            )
            return algebra.select(solved[0], value, table.body)
    if combiner == "mul":
        raise TypingError("`*=` cannot repeat a place; accumulate logarithms, or use `prod`")
    return _gathered(table, [write], combiner, is_blank)


def _rank(loops: Sequence[Axis], start: Node) -> Node:
    for axis in loops:
        scaled = algebra.apply("mul", (start, arrays.bound_of(axis)), INT64)
        start = canonical(algebra.apply("add", (scaled, axis.index), INT64))
    return start


def _private_dimensions(table: Table, write: Write) -> list[int]:
    """Those that an index runs right along, and that nothing else depends on."""

    def is_private(dim: int, axis: Axis | None) -> bool:
        others = [write.guard, *write.places[:dim], *write.places[dim + 1 :]]
        others += [each.extent for each in write.loops]
        is_whole = axis in write.loops and axis and axis.extent is table.axes[dim].extent
        return bool(is_whole) and axis not in graph.axes_of(others)

    return [dim for dim, place in enumerate(write.places) if is_private(dim, graph.axis_of(place))]


def _last_writer_wins(table: Table, writes: Sequence[Write]) -> Node:
    """First finds which iteration is the last to write each entry, and then lets only that one."""
    nests = {write.loops[: len(write.loops) - write.free] for write in writes}
    if len(writes) > 1 and (len(nests) > 1 or len({write.loops for write in writes}) > 1):
        raise CarriesState(table.name)
    private = _private_dimensions(table, writes[0]) if len(writes) == 1 else []
    shared = [dim for dim in range(len(table.axes)) if dim not in private]
    bids = []
    for k, write in enumerate(writes):
        own = {graph.axis_of(write.places[dim]) for dim in private}
        depth = len(write.loops) - write.free
        turn = _rank([axis for axis in write.loops[:depth] if axis not in own], algebra.index(0))
        rank = _rank(
            [a for a in write.loops[depth:] if a not in own], (linear(turn) * len(writes) + k).node
        )
        places = tuple(write.places[dim] for dim in shared)
        bids.append(
            Write(
                "maximum", write.guard, rank, places, tuple(a for a in write.loops if a not in own)
            )
        )
    blank = Table(table.name, tuple(table.axes[dim] for dim in shared), algebra.index(0))
    winners = replace(blank, body=_gathered(blank, bids, "maximum", starts_blank=True))
    winning = [
        write._replace(
            guard=algebra.both(
                write.guard, algebra.apply("eq", (winners.at(bid.places), bid.value), INT64)
            )
        )
        for write, bid in zip(writes, bids, strict=True)
    ]
    written = _placed(table, winning, starts_blank=True)
    if table.apart == ():
        return written
    return algebra.select(algebra.apply("ge", (winners.body, ZERO), INT64), written, table.body)


def _assigned(table: Table, write: Write) -> Table:
    is_apart = table.apart is not None and all(are_disjoint(write, each) for each in table.apart)
    apart = (*table.apart, write) if is_apart and table.apart is not None else None
    if solved := _inverted(write, table.axes):
        keeps_type = solved[0] is not TRUE or table.dtype or not table.body.type.weak
        body = algebra.select(*solved, table.body) if keeps_type else solved[1]
    elif is_apart and is_injective(write):
        body = _placed(table, [write], table.apart == ())
    else:
        body = _last_writer_wins(table, [write])
    return replace(table, body=body, apart=apart)


def _may_be_reordered(a: Write, b: Write) -> bool:
    """Whether one statement may run for all iterations before the other does."""
    return (a.places == b.places and a.loops == b.loops and is_injective(a)) or are_disjoint(a, b)


def written(table: Table, writes: Sequence[Write], running: Iterable[Axis]) -> Table:
    """After the writes of one statement, or of one loop. `running` has the loops around that."""
    if table.dtype:
        writes = [w._replace(value=_in_dtype(w.value, table)) for w in writes]
    used = graph.axes_of(node for w in writes for node in (w.guard, w.value, *w.places))
    used |= graph.axes_of(axis for w in writes for axis in w.loops)
    usual = tuple(axis.extent for axis in table.axes)
    own = table.on_fresh_axes([BATCH, *running, *used, *graph.axes_of(usual)])
    if any(write.combiner for write in writes):
        for write in writes:
            own = replace(own, body=_accumulated(own, write), apart=None)
    elif all(_may_be_reordered(a, b) for a, b in combinations(writes, 2)):
        for write in writes:
            own = _assigned(own, write)
    else:
        own = replace(own, body=_last_writer_wins(own, writes), apart=None)
    return own.on_fresh_axes(running)


def _in_dtype(value: Node, table: Table) -> Node:
    assert table.dtype is not None
    if value.dtype.kind > table.dtype.kind:
        raise TypingError(
            f"`{table.name}` holds {table.dtype.name}, and this is {value.dtype.name}; convert it "
            f"with `.to({table.dtype.name})`"
        )
    return algebra.converted(value, table.dtype)
