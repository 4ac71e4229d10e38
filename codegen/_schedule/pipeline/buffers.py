"""Gives each array a buffer, and a list of the stores that fill it."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from ..._dtypes import BOOL, INT32, INT64
from ..._ir import algebra, arrays, costs, draws, graph
from ..._ir.algebra import TRUE, ZERO, TypingError
from ..._ir.arrays import Store
from ..._ir.graph import BATCH, Axis, Node, Type
from ..._ir.joins import joined_stores
from ..._ir.linear import within
from ..._ir.programs import Program
from ..._ir.ranges import facts_of, simplified
from ..._ir.recurrences import Recurrence
from . import products
from .addresses import addressed, irregular_axes
from .checkpoints import is_checkpoints
from .gathers import Gatherer, table_of, whole_axes
from .model import FACTOR, Buffer, Part, Product, Role, is_known_ahead
from .phases import store_in_phases
from .unrolling import pieces, under_outer_filter

MAX_DIMENSIONS = 12  # PYOPS_ARRAY_RANK
MAX_BUFFERS = 400  # each task has their addresses on its stack


class Sink(NamedTuple):
    store: Store
    assigns: bool
    part: Part = Part.STEP  # any other must not even write the identity where its guard fails


def _held_as(type_: Type) -> Type:
    """Bytes in a loop of floats would make it take 64 elements at a time."""
    return Type(INT32) if type_.dtype is BOOL else type_


def _as_value(loaded: Node, type_: Type) -> Node:
    return algebra.cast(algebra.truth(loaded) if type_.dtype is BOOL else loaded, type_)


class Table(NamedTuple):
    """The buffer of one value, which has a dimension for each of the value's axes."""

    buffer: Buffer
    value: Node
    axes: tuple[Axis, ...]
    at: tuple[Node, ...] = ()  # its places, if it lies in a loop's state and so has no `axes`

    @property
    def places(self) -> tuple[Node, ...]:
        return self.at or arrays.places_of(self.axes)

    def read(self, places: Sequence[Node]) -> Node:
        return _as_value(arrays.load(self.buffer.node, places), self.value.type)


class Buffers:
    """The values that it gives hold no arrays, and only subscripts that a loop can follow."""

    def __init__(self, program: Program, gatherer: Gatherer, saved: Collection[Node]) -> None:
        self._shapes, self._gatherer, self._saved = gatherer.shapes, gatherer, saved
        self.by_name: dict[str, Buffer] = {}
        self.sinks: dict[Buffer, list[Sink]] = {}
        self.tables: dict[Node, Table] = {}  # by their values
        self.products: dict[Node, Product] = {}
        self.measured: dict[Node, Buffer] = {}
        self.saved: dict[Node, Buffer] = {}
        self._new: dict[Node, Node] = {}
        self._factors: dict[tuple[Node, Node], Node] = {}
        for tensor in program.tensors:
            buffer = Buffer(tensor.detail, tensor.type, arrays.sizes_of(tensor), Role.ARGUMENT)
            self.by_name[buffer.name], self._new[tensor] = buffer, buffer.node
        self.outputs = [
            Buffer(
                f"_result{k}",
                each.type,
                arrays.sizes_of(each),
                Role.OUTPUT,
                model=model.detail if model else None,
            )
            for k, (each, model) in enumerate(zip(program.outputs, program.models, strict=True))
        ]
        self.by_name |= {buffer.name: buffer for buffer in self.outputs}
        self.states = [self._add_state(each) for each in program.recurrences]
        self.counts = [self._add_extent(*each) for each in program.counts]
        for buffer in self.states:
            for size in buffer.sizes:
                self.measure(size)
        for buffer in self.states:
            self._fill_state(buffer)
        for buffer, output in zip(self.outputs, program.outputs, strict=True):
            self._fill(buffer, self._unwrapped(output, buffer))

    def _unwrapped(self, output: Node, buffer: Buffer) -> Node:
        """An output that only copies an array is that array."""
        if (table := table_of(output)) and (value := table[0].value).op == "load":
            source = value.args[0]
            is_same = value.args[1:] == table[0].places and source.op == "array"
            if is_same and arrays.sizes_of(source) == buffer.sizes and source not in self._saved:
                return source if buffer.model is None or source.detail.combiner == "add" else output
        return output

    def _add(
        self,
        type_: Type,
        sizes: Sequence[Node],
        role: Role = Role.TEMPORARY,
        is_measured: bool = True,
    ) -> Buffer:
        if len(sizes) > MAX_DIMENSIONS:
            raise TypingError(
                f"a value has more than {MAX_DIMENSIONS - 1} axes; split the operator"
            )
        if len(self.by_name) >= MAX_BUFFERS:
            raise TypingError(f"it needs more than {MAX_BUFFERS} arrays; split the operator")
        buffer = Buffer(f"_buffer{len(self.by_name)}", type_, tuple(sizes), role)
        buffer.is_large = not costs.fits_in(sizes, self._shapes)
        self.by_name[buffer.name] = buffer
        for size in sizes if is_measured else ():
            self.measure(size)
        return buffer

    def _add_state(self, recurrence: Recurrence) -> Buffer:
        state = recurrence.state
        role = Role.SAVED if state in self._saved else Role.TEMPORARY
        buffer = self._add(state.type, arrays.sizes_of(state), role, is_measured=False)
        buffer.recurrence, buffer.is_checkpoints = recurrence, is_checkpoints(state)
        buffer.is_large = recurrence.has_checkpoints and not buffer.is_checkpoints
        self._new[state] = buffer.node
        if role is Role.SAVED:
            self.saved[state] = buffer
        return buffer

    def _state_stores(self, buffer: Buffer, stores: list[Store]) -> list[tuple[Store, bool]]:
        """Each with whether it assigns. It notes if those that do reach every entry."""
        state = buffer.recurrence
        assert state is not None

        def alone(own: list[Store], dim: int | None) -> list[tuple[Store, bool]]:
            kept = [d for d in range(len(buffer.sizes)) if d != dim]
            parts = (each._replace(places=tuple(each.places[d] for d in kept)) for each in own)
            sizes = [buffer.sizes[d] for d in kept]
            is_whole = len(own) == 1 and whole_axes(next(parts), sizes) is not None
            return [(each, is_whole) for each in own]

        def covers(own: list[tuple[Store, bool]]) -> bool:
            return bool(own) and own[0][1] and own[0][0].guard is TRUE

        if not state.is_chain or buffer.is_checkpoints:
            found = alone(stores, state.dim if buffer.is_checkpoints else None)
            buffer.is_covered = covers(found)
            return found
        steps = [each for each in stores if each.places[state.dim] is state.written_place]
        first = [each for each in stores if each.places[state.dim] is state.first_place]
        if len(steps) + len(first) < len(stores):
            return [(each, False) for each in stores]
        later, initial = self._gatherer.merged_steps(state, steps), alone(first, state.dim)
        buffer.is_covered = covers(later) and (covers(initial) or state.has_checkpoints)
        return initial + later

    def _fill_state(self, buffer: Buffer) -> None:
        assert buffer.recurrence is not None
        stores = arrays.stores_of(buffer.recurrence.definition)
        sinks = self.sinks[buffer] = []
        if buffer.recurrence.has_checkpoints:
            copy = Store.of([*map(self._lowered, stores.pop(0).nodes)])
            sinks.append(Sink(copy, True, Part.EXIT if buffer.is_checkpoints else Part.ENTRY))
        found = self._state_stores(buffer, stores)
        for store, assigns in found:
            parts = [self._sink(buffer, part, assigns) for part in self._parts(store, buffer)]
            guard, value, places = parts[0].store if parts else store
            is_plain = (
                len(parts) == 1
                and algebra.is_constant(guard, True)
                and all(own for _, own in found)
            )
            is_step = value.axes == store.axes and buffer.recurrence.time in value.axes
            is_new = value not in self.tables and value.op not in ("load", "input")
            if is_plain and is_step and is_new and not buffer.is_checkpoints:
                # Whatever else needs the value then reads it from the state.
                self.tables[value] = Table(buffer, value, (), places)
            else:
                sinks += parts

    def _parts(self, store: Store, buffer: Buffer) -> list[Store]:
        times = self._gatherer.times
        return [
            store_in_phases(buffer.combiner, piece, buffer.sizes, times)
            for piece in pieces(buffer.combiner, store, times)
        ]

    def _add_extent(self, size: Node, value: Node) -> Buffer:
        buffer = self.measured[size] = self._add(Type(INT64), (algebra.index(1),), Role.EXTENT)
        buffer.is_covered = True
        self.sinks[buffer] = [Sink(Store(TRUE, self.of(value), (algebra.index(0),)), True)]
        return buffer

    def measure(self, size: Node) -> Buffer | None:
        """The buffer that a stage leaves the size in, unless the host can compute it."""
        if is_known_ahead(size):
            return None
        return self.measured.get(size) or self._add_extent(size, size)

    def natural_order(self, axes: Iterable[Axis]) -> tuple[Axis, ...]:
        """As in the operator's tensors, whose last axes are likely to have a unit stride."""

        sizes = [size for shape in self._shapes for size in shape]

        def depth(axis: Axis) -> tuple[int, float, int, int]:
            found = [
                k - len(s) for s in self._shapes for k, size in enumerate(s) if size is axis.extent
            ]
            if not found:
                return axis is not BATCH, -2.5, 0, axis.ordinal
            return (
                axis is not BATCH,
                sum(found) / len(found),
                sizes.index(axis.extent),
                axis.ordinal,
            )

        ordered: list[Axis] = []
        for axis in sorted(graph.in_order(axes), key=depth):
            ordered += [each for each in graph.in_order(axis.axes) if each not in ordered]
        return tuple(axis for axis in ordered if axis in axes)

    def table(self, value: Node, axes: Sequence[Axis] | None = None) -> Table:
        if value not in self.tables:
            axes = self.natural_order(value.axes) if axes is None else tuple(axes)
            buffer = self._add(_held_as(value.type), arrays.sizes_for(axes))
            buffer.is_covered = True
            self.tables[value] = Table(buffer, value, axes)
        return self.tables[value]

    def _stored(self, value: Node, axes: Sequence[Axis] | None = None) -> Node:
        table = self.table(value, axes)
        return table.read(table.places)

    def _factor(self, value: Node, mask: Node, first: Sequence[Axis]) -> Node:
        own = value.axes | mask.axes
        axes = self.natural_order(own)
        if first and not any(axis.extent.axes for axis in own):
            axes = tuple(dict.fromkeys([*(own & {BATCH}), *(a for a in first if a in own), *axes]))
        if mask is TRUE:
            return self._stored(value, axes)
        if (value, mask) not in self._factors:
            buffer = self._add(value.type, arrays.sizes_for(axes))
            buffer.combiner, places = FACTOR, arrays.places_of(axes)
            positive = algebra.apply("add", (value, algebra.constant(0.0)), value.dtype)
            self.sinks[buffer] = [Sink(Store(mask, positive, places), True)]
            self._factors[value, mask] = arrays.load(buffer.node, places)
        return self._factors[value, mask]

    def _sink(self, buffer: Buffer, store: Store, assigns: bool) -> Sink:
        guard, value, *given = map(self._lowered, store.nodes)
        value = algebra.cast(value, buffer.type) if value.dtype is BOOL else value
        places, guard = addressed(buffer, given, guard, self._stored, is_store=True)
        # A term that is masked out still has an address, which must not be another thread's.
        regular = (
            pair for pair in zip(given, buffer.sizes, strict=True) if not irregular_axes(pair[:1])
        )
        bounds = [
            within(place, size)
            for place, size in regular
            if is_known_ahead(size) and place.axes - {BATCH}
        ]
        (inside,) = simplified([algebra.all_of(bounds)], facts_of([guard]))
        return Sink(Store(algebra.both(guard, inside), value, places), assigns)

    def _fill(self, buffer: Buffer, array: Node) -> None:
        buffer.combiner, sinks = array.detail.combiner, []
        is_joined = joined_stores(array) == arrays.stores_of(array)
        for k, store in enumerate(arrays.stores_of(array)):
            assigns = is_joined or (k == 0 and whole_axes(store, buffer.sizes) is not None)
            buffer.is_covered |= assigns and store.guard is TRUE
            sinks += [self._sink(buffer, part, assigns) for part in self._parts(store, buffer)]
        self.sinks[buffer] = sinks

    def _array(self, node: Node) -> Node:
        if (table := table_of(node)) and node.dtype is not BOOL:
            store, axes = table
            value, whole = self._lowered(store.value), (*(store.axes & {BATCH}), *axes)
            is_long = not any(costs.is_short(axis.extent) for axis in axes)
            if is_long and value.axes == store.axes and self.table(value, whole).axes == whole:
                return self.tables[value].buffer.node
        is_free = table and node not in self._saved
        buffer = self._add(_held_as(node.type) if is_free else node.type, arrays.sizes_of(node))
        buffer.is_large = not costs.fits_in(buffer.sizes, self._shapes, is_declared=not table)
        self._fill(buffer, node)
        return buffer.node

    def _load(self, node: Node, mask: Node = TRUE) -> Node:
        source, *given = (self._new[arg] for arg in node.args)
        if node.args[0] is draws.ITEMS:
            buffer = self.by_name[source.detail]
            offset = algebra.apply("mul", (given[0], buffer.stride(0)), INT64)
            return algebra.select(mask, algebra.apply("add", (buffer.origin, offset), INT64), ZERO)
        places, mask = addressed(
            self.by_name[source.detail], given, mask, self._stored, is_store=False
        )
        loaded = _as_value(arrays.load(source, places), node.type)
        return loaded if mask is TRUE else algebra.select(mask, loaded, ZERO)

    def _changed(self, node: Node) -> Node:
        if node.op == "array":
            return self._array(node)
        if node.op == "load":
            return self._load(node)
        args = tuple([self._new[arg] for arg in node.args])
        if (
            node.op == "select"
            and node.args[1].op == "load"
            and repr(args[2].detail) in ("0", "0.0")
        ):
            return self._load(node.args[1], args[0])
        node = node.with_args(args)
        return under_outer_filter(node, self._as_product) if node.op == "fold" else node

    def _as_product(self, node: Node) -> Node:
        if found := products.factored(node, self._factor):
            node, fold, product = found
            self.products[fold] = product
        return node

    def _lowered(self, root: Node) -> Node:
        floor = graph.Where(lambda node: node in self._new or node.op == "array")
        for node in graph.walk([root], floor):
            if node in self._new:
                continue
            new = self._new[node] = self._changed(node)
            if node in self._saved:
                buffer = self.by_name[new.detail] if node.op == "array" else self.table(new).buffer
                buffer.role, self.saved[node] = Role.SAVED, buffer
        return self._new[root]

    def of(self, node: Node) -> Node:
        """For a value that is no part of the program's stores, such as an extent."""
        return self._lowered(self._gatherer.rewritten(node))
