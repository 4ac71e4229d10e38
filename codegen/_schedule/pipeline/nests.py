"""The loops of a stage. One axis runs in vector lanes, and the rest are scalar."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from ..._dtypes import BOOL, FLOAT32, FLOAT64, INT32, INT64, Kind
from ..._ir import algebra, arrays, graph
from ..._ir.algebra import TRUE
from ..._ir.folds import state_inputs
from ..._ir.graph import BATCH, Axis, Node, Type
from ..._ir.linear import Linear, inequalities, linear, literal
from .addresses import is_wrapped
from .model import Buffer, Stage, Write, is_known_ahead

LANE = graph.element("_lane", INT32, BATCH)  # the position in the chunk
WIDTH = graph.scalar("_width", INT32)  # how many lanes of the chunk count
GATHERED, STRIDED = -1, -2  # as in pipeline.h
_TILE_BYTES, _LIGHT = 256, 24
_AHEAD = 8  # iterations
_MOST_PREFETCHED = 3  # with more rows in an iteration, the processor's waits overlap anyway
_ALL_LANES = 1 << 30
_ONE = Linear((), 1)
_ENDS = ("start", "stop")


class Limit(NamedTuple):
    """An index must have `base + step * index >= 0`."""

    base: Linear
    step: Linear
    only_adding: bool = False  # it holds only for sums that go to an entry with a value already


@dataclass
class Loop:
    axis: Axis
    limits: list[Limit] = field(default_factory=list)
    tests: list[Node] = field(default_factory=list)  # of each iteration


class Wrap(NamedTuple):
    """The subscript of an extended array, which moves by `slope` from one lane to the next."""

    start: Node
    slope: Node
    size: Node
    mode: Node


@dataclass(frozen=True)
class Row:
    """A buffer's elements for one chunk. Lane i is at `offset + i * step + scale * pick`, where the
    pick is lane i of another row, or a wrapped subscript."""

    buffer: Buffer
    axes: frozenset[Axis]
    offset: Node
    step: Node
    dim: int  # that it runs along, or GATHERED or STRIDED
    picks: str | None = None
    wrap: Wrap | None = None
    scale: Node = algebra.ZERO
    slope: Node | None = None  # how far a lane moves along `dim`, unless that is always 1
    ahead: Node | None = None  # the offset of a later row, which the processor could not foresee
    is_whole: bool = False  # a target whose chunks reach every entry along `dim` that is read


@dataclass
class Nest:
    """Its values read a buffer by `load(tensor, offset)`, and a row or an interval as an input."""

    lanes: Axis | None
    tests: list[Node]  # before any loop
    loops: list[Loop]
    rows: dict[str, Row] = field(default_factory=dict)
    intervals: dict[str, list[Limit]] = field(default_factory=dict)  # of the lanes, in a chunk
    scalars: dict[str, Node] = field(default_factory=dict)  # what the lanes share
    targets: list[Row] = field(default_factory=list)  # for each write
    # For each write: its value, its next partial result, or the one or two factors of its term.
    values: list[tuple[Node, ...]] = field(default_factory=list)
    fails: Node | None = None  # in any lane
    work: float = 0  # in additions, for each lane
    chunk: int = 0  # how many lanes an iteration takes at most
    tile: int = 0  # how many lanes keep their partial results in registers
    is_panel: bool = False  # whether short rows get a loop of their own
    shared: frozenset[Buffer] = frozenset()  # it runs only if these have no batch

    @property
    def moving_rows(self) -> list[Row]:
        return [row for row in (*self.rows.values(), *self.targets) if self.lanes in row.axes]

    def around(self, row: Row) -> list[Axis]:
        """The loops in which a row is read or written."""
        axes = [loop.axis for loop in self.loops]
        return axes[: max(k for k, axis in enumerate(axes) if axis in row.axes) + 1]


def partial(k: int, write: Write) -> Node:
    """What a write has combined so far."""
    return graph.element(f"_partial{k}", write.buffer.dtype, BATCH)


def flag_of(stage: Stage) -> int | None:
    """Which write of a stage that carries its chains says whether their loop goes on."""
    states = (write.buffer.recurrence for write in stage.writes if stage.carries)
    return next((k for k, state in enumerate(states) if state and state.is_flag), None)


def interval_ends(name: str) -> tuple[Node, Node]:
    start, stop = (graph.make("input", LANE.type, detail=f"{name}_{end}") for end in _ENDS)
    return start, stop


def _arithmetic(name: str, *args: Node) -> Node:
    return algebra.apply(name, args, FLOAT64)


def offset_in(buffer: Buffer, forms: Sequence[Linear]) -> Node:
    total = None
    for dim, form in enumerate(forms):
        if form != Linear(()):
            term = (
                _arithmetic("mul", form.node, buffer.stride(dim))
                if dim < len(buffer.sizes)
                else form.node
            )
            total = term if total is None else _arithmetic("add", total, term)
    return total or algebra.index(0)


def by_offsets(roots: Sequence[Node], buffers: dict[str, Buffer]) -> tuple[Node, ...]:
    def rule(node: Node, args: tuple[Node, ...]) -> Node:
        if node.op != "load":
            return node.with_args(args)
        return node.with_args(
            (args[0], offset_in(buffers[args[0].detail], [*map(linear, args[1:])]))
        )

    return graph.rewrite(roots, rule)


def limits_of(condition: Node, axis: Axis) -> list[Limit] | None:
    slopes = [(form, form.slope(axis)) for form in inequalities(condition)]
    limits = [Limit(form.without(axis), slope) for form, slope in slopes if slope is not None]
    return limits if slopes and len(limits) == len(slopes) else None


def _filter_of(write: Write) -> tuple[tuple[Node, ...], Node]:
    """The conditions without which its term is the identity, and the term where they hold."""
    term, conditions = write.term, tuple[Node, ...]()
    while term.op == "select" and term.args[2] is write.buffer.identity:
        term, conditions = term.args[1], conditions + algebra.conjuncts(term.args[0])
    return conditions, term


class _Unfit(Exception):
    """The axis cannot be the lanes'."""


class _Planner:
    def __init__(self, stage: Stage, buffers: dict[str, Buffer], lanes: Axis | None) -> None:
        self._stage, self._buffers, self._lanes = stage, buffers, lanes
        self._nest = Nest(lanes, [], [Loop(axis) for axis in self._order()])
        self._rows: dict[Node, Node] = {}
        for k, write in enumerate(stage.writes if stage.carries else ()):
            own = (load for load in stage.loads if load.args[0] is write.buffer.node)
            self._rows |= dict.fromkeys(own, partial(k, write))

    def _order(self) -> list[Axis]:
        stage, lanes = self._stage, self._lanes
        if lanes in stage.reduced:
            return [*(axis for axis in stage.domain if axis is not lanes), lanes]
        # An axis whose range depends on the lane's index must come first.
        is_bounded = any(lanes in c.axes and len(c.axes - {BATCH}) > 1 for c in stage.guard)
        if lanes and is_bounded:
            return [*(axis for axis in stage.axes if axis is not lanes), lanes, *stage.reduced]
        return list(stage.domain)

    def _place_conditions(self) -> Node:
        """Returns those that only a mask can apply."""
        nest, masks = self._nest, []
        for condition in self._stage.guard:
            inner = [loop for loop in nest.loops if loop.axis in condition.axes]
            is_per_lane = self._lanes in condition.axes
            if not inner:
                nest.tests.append(condition)
            elif (not is_per_lane or inner[-1].axis is self._lanes) and (
                limits := limits_of(condition, inner[-1].axis)
            ):
                inner[-1].limits += limits
            elif not is_per_lane:
                inner[-1].tests.append(condition)
            elif condition not in self._stage.optional:
                if (
                    not any(loop.axis in self._stage.reduced for loop in inner)
                    and self._stage.writes
                ):
                    raise _Unfit  # the lanes that it leaves out may have no address
                masks.append(condition)
        return algebra.all_of(masks)

    def _skip_absent_terms(self) -> None:
        """A test that all the writes and all the lanes share leaves out an iteration."""
        stage, loops = self._stage, self._nest.loops
        if (
            stage.fold
            or stage.carries
            or not (stage.reduced or (loops and not any(w.assigns for w in stage.writes)))
        ):
            return
        filters = [_filter_of(write) for write in stage.writes]
        first, *others = [conditions for conditions, _ in filters] or [()]
        tests = [
            c for c in first if self._lanes not in c.axes and all(c in each for each in others)
        ]
        outermost = len(stage.axes) if stage.reduced else 0
        for test in tests:
            depths = (k for k, loop in enumerate(loops) if loop.axis in test.axes)
            loops[max([outermost, *depths])].tests.append(test)
        writes = []
        for write, (conditions, term) in zip(stage.writes, filters, strict=True):
            rest = algebra.all_of(each for each in conditions if each not in tests)
            writes.append(replace(write, term=algebra.select(rest, term, write.buffer.identity)))
        self._stage = replace(stage, writes=tuple(writes)) if tests else stage

    def _row(self, buffer: Buffer, places: Sequence[Node]) -> Row:
        lanes, starts, steps, dims = self._lanes, [], [], []
        picks, wrap, scale = None, None, algebra.ZERO
        for dim, place in enumerate(places):
            form = linear(place)
            odd = [term for term in form.terms if lanes and Linear((term,)).slope(lanes) is None]
            for atom, factor in odd:
                if (
                    picks
                    or wrap
                    or not (atom.op == "load" or (is_wrapped(place) and atom is place))
                ):
                    raise _Unfit
                scale = offset_in(buffer, [*[Linear(())] * dim, Linear((), factor)])
                if atom.op == "load":
                    picks = self._read(atom).detail
                else:
                    assert lanes is not None
                    slope = linear(atom.args[0]).slope(lanes) or Linear(())
                    wrap = Wrap(atom.args[0], slope.node, *atom.args[1:])
                    dims.append(dim if slope == _ONE else STRIDED)
            starts.append(form - Linear(tuple(odd)))
            steps.append((lanes and starts[-1].slope(lanes)) or Linear(()))
            if steps[-1] != Linear(()):
                is_known = dim < len(buffer.sizes) and is_known_ahead(steps[-1].node)
                dims.append(dim if is_known else STRIDED)
        if wrap and len(dims) > 1:
            raise _Unfit
        dim = GATHERED if picks else dims[0] if len(dims) == 1 else STRIDED
        axes = graph.axes_of(places)
        is_unit = dim < 0 or wrap or steps[dim] == _ONE
        return Row(
            buffer,
            axes,
            offset_in(buffer, starts),
            offset_in(buffer, steps),
            dim,
            picks,
            wrap,
            scale,
            None if is_unit else steps[dim].node,
            self._ahead(offset_in(buffer, starts)) if dim >= 0 and is_unit and not wrap else None,
        )

    def _target(self, write: Write) -> Row:
        row, lanes, buffer = self._row(write.buffer, write.places), self._lanes, write.buffer
        if not lanes or row.dim < 0 or write.places[row.dim] is not lanes.index:
            return row
        is_limited = any(loop.limits for loop in self._nest.loops if loop.axis is lanes)
        is_ragged = lanes in self._stage.extents and not buffer.is_covered
        spans = lanes is BATCH or arrays.bound_of(lanes) is buffer.sizes[row.dim]
        return replace(row, is_whole=spans and not is_limited and not is_ragged)

    def _ahead(self, offset: Node) -> Node | None:
        axes = [loop.axis for loop in self._nest.loops if loop.axis in offset.axes]
        if not (
            axes := [axis for axis in axes if axis not in (self._lanes, BATCH, *self._stage.times)]
        ):
            return None
        loads = (node for node in graph.walk([offset]) if node.op == "load")
        if axes[-1] not in self._stage.extents and axes[-1] not in graph.axes_of(loads):
            return None
        return graph.substitute([offset], {axes[-1].index: (linear(axes[-1].index) + _AHEAD).node})[
            0
        ]

    def _read(self, load: Node) -> Node:
        if load not in self._rows:
            row = self._row(self._buffers[load.args[0].detail], load.args[1:])
            self._nest.rows[name := f"_row{len(self._nest.rows)}"] = row
            self._rows[load] = graph.make("input", load.type, detail=name, axes=BATCH.axes)
        return self._rows[load]

    def _shared(self, node: Node) -> Node:
        if node.op == "constant":
            return node
        if node.dtype is BOOL:  # gcc vectorises no loop that holds a bool which all lanes share
            yes, no = (algebra.cast(algebra.index(k), LANE.type) for k in (_ALL_LANES, 0))
            return _arithmetic("lt", LANE, self._shared(algebra.select(node, yes, no)))
        names = {value: name for name, value in self._nest.scalars.items()}
        self._nest.scalars[name := names.get(node, f"_shared{len(names)}")] = node
        return graph.make("input", node.type, detail=name)

    def _interval(self, limits: list[Limit]) -> Node:
        """In 32 bits, where the comparison itself would take 64."""
        self._nest.intervals[name := f"_lanes{len(self._nest.intervals)}"] = limits
        start, stop = interval_ends(name)
        signs = {0 if limit.step.terms else limit.step.constant for limit in limits}
        after = [_arithmetic("ge", LANE, start)] if max(signs) >= 0 else []
        return algebra.all_of(
            [*after, *([_arithmetic("lt", LANE, stop)] if min(signs) <= 0 else [])]
        )

    def _directly(self, node: Node) -> Node | None:
        """The lanes' values of a node, if they do not follow from those of its arguments."""
        lanes = self._lanes
        assert lanes is not None
        if lanes not in node.axes:
            return self._shared(node)
        if node.op == "load":
            return self._read(node)
        if node is lanes.index:
            return _arithmetic("add", self._shared(node), algebra.cast(LANE, node.type))
        if node.dtype is BOOL and (limits := limits_of(node, lanes)):
            return algebra.cast(self._interval(limits), node.type)
        source = node.args[0] if node.op == "cast" and node.dtype.kind is Kind.FLOATING else None
        if source and source.dtype is INT64 and linear(source).is_modest:
            # Few instruction sets convert 64-bit integers, and doubles hold these exactly.
            slope = linear(source).slope(lanes) or Linear(())
            first, lane = (
                algebra.cast(each, Type(FLOAT64)) for each in (self._shared(source), LANE)
            )
            step = _arithmetic("mul", lane, algebra.constant(slope.constant))
            return algebra.cast(_arithmetic("add", first, step), node.type)
        return None

    def _in_lanes(self, roots: Sequence[Node]) -> tuple[Node, ...]:
        new: dict[Node, Node] = {}
        for root in roots if self._lanes else ():
            waiting = [root]
            while waiting:
                if (node := waiting.pop()) not in new and (direct := self._directly(node)):
                    new[node] = direct
                elif node not in new:
                    new[node] = node
                    waiting += node.args
        direct_values = {
            old: value for old, value in new.items() if old is not value or old.op == "constant"
        }
        return graph.substitute(roots, direct_values)

    def _factors(self, term: Node) -> tuple[Node, ...]:
        is_product = algebra.is_primitive(term, "mul") and term.dtype in (FLOAT32, FLOAT64)
        return term.args if is_product else (term,)

    def _combined(self, terms: Sequence[Node], mask: Node) -> Iterator[Node]:
        stage = self._stage
        partials = [partial(k, write) for k, write in enumerate(stage.writes)]
        if stage.fold:
            sides = [state_inputs(side, stage.fold.combine) for side in "ab"]
            states = [
                algebra.cast(p, part.type) for p, part in zip(partials, sides[0], strict=True)
            ]
            given = dict(zip(sides[0] + sides[1], (*states, *terms), strict=True))
            results = graph.substitute(stage.fold.combine, given)
            yield from (
                algebra.cast(algebra.select(mask, r, s), p.type)
                for r, s, p in zip(results, states, partials, strict=True)
            )
            return
        for write, term, total in zip(stage.writes, terms, partials, strict=True):
            passes = mask
            if term.op == "select" and term.args[2] is write.buffer.identity:
                passes, term = algebra.both(mask, term.args[0]), term.args[1]
            if (
                write.buffer.combiner == "add"
                and len(self._factors(term)) == 2
                and not stage.in_order
            ):
                result = _arithmetic("_mul_add", *term.args, total)
            else:
                result = _arithmetic(write.buffer.combiner, total, algebra.cast(term, total.type))
            yield algebra.select(passes, result, total)

    def _values(self, mask: Node) -> list[tuple[Node, ...]]:
        stage = self._stage
        terms = [write.term for write in stage.writes]
        if not stage.reduced or stage.carries:
            values = self._in_lanes([algebra.cast(w.term, w.buffer.type) for w in stage.writes])
            return [(value,) for value in graph.substitute(values, self._rows)]
        if self._lanes not in stage.reduced:
            mask, *terms = self._in_lanes([mask, *terms])
            return [(value,) for value in self._combined(terms, mask)]
        parts = []
        for write, term in zip(stage.writes, terms, strict=True):
            term = algebra.select(
                mask, algebra.cast(term, write.buffer.type), write.buffer.identity
            )
            factors = self._factors(term) if write.buffer.combiner == "add" else (term,)
            is_dot = all(self._lanes in factor.axes for factor in factors)
            parts.append(factors if is_dot else (term,))
        given = iter(self._in_lanes([factor for each in parts for factor in each]))
        return [tuple(next(given) for _ in each) for each in parts]

    def nest(self) -> Nest:
        mask = self._place_conditions()
        self._skip_absent_terms()
        stage, nest = self._stage, self._nest
        if stage.faults and self._lanes:
            happens = algebra.FALSE
            for fault in stage.faults:
                happens = algebra.either(happens, fault.happens)
            (fails,) = self._in_lanes([algebra.both(mask, happens)])
            nest.fails = algebra.both(fails, _arithmetic("lt", LANE, WIDTH))
        nest.values = self._values(mask)
        nest.targets = [self._target(write) for write in stage.writes]
        roots = [value for each in nest.values for value in each] + [nest.fails or TRUE]
        nest.work = sum(n.detail.cost for n in graph.walk(roots) if n.op == "primitive" and n.axes)
        nest.chunk, nest.tile, nest.is_panel = self._chunk(), self._tile(), self._is_panel()
        if sum(bool(row.ahead) for row in nest.moving_rows) > _MOST_PREFETCHED:
            nest.rows = {name: replace(row, ahead=None) for name, row in nest.rows.items()}
            nest.targets = [replace(row, ahead=None) for row in nest.targets]
        return nest

    def _chunk(self) -> int:
        """All its rows should stay in the first cache."""
        nest, reduced = self._nest, self._stage.reduced
        rows = len(nest.rows) + sum(map(len, nest.values))
        is_short = rows > 4 or (reduced and self._lanes not in reduced)
        # A chunk of a loop that can end early takes as many steps as its slowest lane.
        return (
            64
            if rows > 64 or flag_of(self._stage) is not None
            else 128
            if rows > 24
            else 256
            if is_short
            else 1024
        )

    def _tile(self) -> int:
        """It pays where loading and storing the partial results would be most of the work."""
        stage, nest = self._stage, self._nest
        if not self._lanes or not stage.reduced or self._lanes in stage.reduced or stage.carries:
            return 0
        sizes = [write.buffer.dtype.size for write in stage.writes]
        is_light = nest.work <= _LIGHT and len(sizes) <= 2 and min(sizes) >= 4
        is_plain = not any(
            row.dim < 0 or (row.slope and literal(row.slope)) for row in nest.rows.values()
        )
        return _TILE_BYTES // max(sizes) if is_light and is_plain and nest.rows else 0

    def _is_panel(self) -> bool:
        """It pays for light work at every step of a loop, on a state whose rows are short."""
        stage, nest = self._stage, self._nest
        if not self._lanes or self._lanes is BATCH or not stage.steps or stage.reduced:
            return False
        around, lanes = nest.loops[-2:]
        rows = (*nest.rows.values(), *nest.targets)
        is_whole = not (around.tests or lanes.tests or lanes.limits or nest.intervals or nest.fails)
        return (
            nest.work <= _LIGHT
            and is_whole
            and lanes.axis is self._lanes
            and self._lanes not in stage.extents
            and (around.axis not in stage.times or stage.takes_steps)
            and all(row.dim >= 0 and not (row.wrap or row.slope or row.ahead) for row in rows)
            and all(write.assigns for write in stage.writes)
            and not any(value.detail in nest.rows for (value,) in nest.values)
        )


def scalar_nest(stage: Stage, buffers: dict[str, Buffer]) -> Nest:
    return _Planner(stage, buffers, None).nest()


def vector_nest(
    stage: Stage, buffers: dict[str, Buffer], lanes: Axis, shared: frozenset[Buffer] = frozenset()
) -> Nest | None:
    """None if the axis cannot be the lanes'. The `shared` buffers are taken to have no batch."""
    tensors = {buffer.node for buffer in shared}

    def of_first_item(node: Node, args: tuple[Node, ...]) -> Node:
        is_shared = node.op == "load" and args[0] in tensors
        return node.with_args((args[0], algebra.index(0), *args[2:]) if is_shared else args)

    if shared:
        stage = stage.mapped(lambda node: graph.rewrite([node], of_first_item)[0])
    try:
        return replace(_Planner(stage, buffers, lanes).nest(), shared=shared)
    except _Unfit:
        return None
