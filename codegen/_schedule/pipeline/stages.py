"""Chooses which values get buffers, and so cuts a program into stages.

Every fold gets one. So does a costly value that several stages read, or that one reads repeatedly.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from ..._dtypes import BOOL, INT64
from ..._ir import algebra, arrays, costs, graph
from ..._ir.algebra import TRUE
from ..._ir.folds import Fold, parts_of
from ..._ir.graph import BATCH, Axis, Node
from ..._ir.linear import inequalities
from ..._ir.programs import Fault
from ..._ir.recurrences import counts_in
from . import products
from .addresses import is_wrapped
from .buffers import Buffers, Sink, Table
from .model import Buffer, Part, Product, Role, Stage, Write, is_known_ahead
from .sequencing import Sequencer, reads_too_soon
from .unrolling import filter_and_terms

_Guard = tuple[Node, ...]
_PRIMITIVE_FOLDS = ("add", "maximum", "minimum")


def is_range(condition: Node) -> bool:
    """Whether it can bound a loop, or be tested before any."""
    forms = inequalities(condition)
    is_bound = any(all(f.slope(a) is not None for f in forms) for a in condition.axes)
    return is_known_ahead(condition) or (bool(forms) and is_bound)


def _is_positional(node: Node) -> bool:
    """Whether it follows from the indices so simply that a loop does best to see how."""
    if node.dtype is INT64:
        return costs.is_affine(node) or is_wrapped(node)
    return node.dtype is BOOL and all(map(is_range, algebra.conjuncts(node)))


@dataclass(eq=False)
class _Job:
    """What one stage would do, before those that have the same loops are merged."""

    axes: frozenset[Axis]
    guard: _Guard
    writes: list[Write]
    reduced: tuple[Axis, ...] = ()
    optional: frozenset[Node] = frozenset()
    faults: list[Fault] = field(default_factory=list)
    fold: Fold | None = None
    product: Product | None = None
    in_order: bool = False
    values: tuple[Node, ...] = ()  # whose tables it writes
    part: Part = Part.STEP
    key: Hashable = None

    @property
    def roots(self) -> list[Node]:
        written = (node for write in self.writes for node in (write.term, *write.places))
        return [*written, *(n for fault in self.faults for n in (fault.happens, *fault.shown))]


class _Cutter:
    def __init__(self, buffers: Buffers, faults: Sequence[Fault]) -> None:
        self._buffers, self._extents = buffers, dict[Axis, Node]()
        self._uses: dict[Node, dict[_Job, _Guard]] = {}
        self._jobs: list[_Job] = []
        self._kept: dict[Node, _Job] = {}
        roots = [n for fault in faults for n in (fault.happens, *fault.shown)]
        # A state depends on itself, so the walk starts from its stores, and stops at its readers.
        self._required = {t.value for t in buffers.tables.values() if t.buffer.recurrence}
        roots += [node for buffer in buffers.states for node in self._stored_in(buffer)]
        roots += [t.value for t in buffers.tables.values() if t.buffer.recurrence]
        self._times = {buffer.recurrence.time for buffer in buffers.states if buffer.recurrence}
        flags = (b.recurrence for b in buffers.states if b.recurrence and b.recurrence.is_flag)
        # The axis of each loop that can end early, and with it those of the loops around it.
        self._stopping = [(each.time, self._times.intersection(each.axes)) for each in flags]
        self._ends = [buffer.node for buffer in (*buffers.counts, *buffers.outputs)]
        self._order = self._walk([*roots, *self._ends])
        self._readers = Counter(child for children in self._order.values() for child in children)
        self._readers.update(roots)
        self._depths: dict[Node, int] = {}
        for node, children in self._order.items():
            is_wait = bool(node.bound) or (node.op == "tensor" and bool(children))
            self._depths[node] = max((self._depths[c] for c in children), default=0) + is_wait
        self._compared = self._compared_values()
        for fault in faults:
            conditions = algebra.conjuncts(fault.happens)
            guard = tuple(filter(is_range, conditions))
            rest = fault._replace(happens=algebra.all_of(c for c in conditions if c not in guard))
            self._start(
                _Job(graph.axes_of([fault.happens, *fault.shown]), guard, [], faults=[rest])
            )

    def extent(self, axis: Axis) -> Node | None:
        """None if the runtime knows it."""
        if axis not in self._extents and not is_known_ahead(axis.extent):
            self._extents[axis] = self._buffers.of(axis.extent)
        return self._extents.get(axis)

    def _ranges(self, axes: Iterable[Axis]) -> list[Node]:
        return [extent for axis in graph.in_order(axes) if (extent := self.extent(axis))]

    def _sizes(self, sizes: Iterable[Node]) -> list[Node]:
        return [buffer.node for size in sizes if (buffer := self._buffers.measure(size))]

    def _table_of(self, buffer: Buffer) -> Table | None:
        return next(
            (t for t in self._buffers.tables.values() if t.buffer is buffer and not t.at), None
        )

    def _children(self, node: Node) -> list[Node]:
        if node.op != "tensor":
            bounds = self._sizes(map(arrays.bound_of, graph.in_order(node.axes)))
            return [*node.args, *self._ranges(node.axes.union(node.bound)), *bounds]
        buffer = self._buffers.by_name[node.detail]
        if table := self._table_of(buffer):
            return [table.value]
        return self._sizes(buffer.sizes) if buffer.recurrence else self._stored_in(buffer)

    def _stored_in(self, buffer: Buffer) -> list[Node]:
        stores = [sink.store for sink in self._buffers.sinks.get(buffer, ())]
        ranges = self._ranges(graph.axes_of(place for each in stores for place in each.places))
        return [
            *(node for each in stores for node in each.nodes),
            *ranges,
            *self._sizes(buffer.sizes),
        ]

    def _walk(self, roots: Iterable[Node]) -> dict[Node, list[Node]]:
        """Each node with what it needs, and after those."""
        order: dict[Node, list[Node]] = {}
        path: list[tuple[Node | None, list[Node], Iterator[Node]]] = [(None, [], iter(roots))]
        while path:
            node, children, unvisited = path[-1]
            if child := next((each for each in unvisited if each not in order), None):
                path.append((child, own := self._children(child), iter(own)))
            elif path.pop() and node:
                order[node] = children
        return order

    def _compared_values(self) -> set[Node]:
        """Those that are tested for equality, as the terms of a maximum are by its gradient."""
        found: set[Node] = set()
        for node in reversed(self._order):
            is_test = algebra.is_primitive(node, "eq") and node.args[0].dtype.inexact
            if node in found or (
                is_test and not any(arg.op == "constant" or arg.uniform for arg in node.args)
            ):
                found.update(self._order[node])
        return found

    def _use(self, node: Node, job: _Job, guard: _Guard) -> None:
        uses = self._uses.setdefault(node, {})
        uses[job] = tuple(c for c in uses[job] if c in guard) if job in uses else guard
        if node not in self._order:  # it was put together for this job
            self._pass_on(node)

    def _start(self, job: _Job) -> None:
        depth = max(
            self._depths.get(node, 0) for node in graph.walk([TRUE, *job.roots], self._depths)
        )
        is_alone = job.product or job.fold
        is_large = all(write.buffer.is_large and not write.buffer.is_flat for write in job.writes)
        combiners = frozenset(write.buffer.combiner for write in job.writes if job.reduced)
        loops = (job.axes, job.reduced, frozenset(job.guard), job.in_order, combiners)
        # A cheap gradient shares no work with the others, and may be the only one that is wanted.
        cheap = (w.buffer for w in job.writes if costs.cost_of(w.term) <= 2 * costs.CHEAP)
        own = frozenset(buffer for buffer in cheap if buffer.model)
        job.key = job if is_alone else (*loops, depth, is_large, bool(job.faults), own, job.part)
        self._jobs.append(job)
        for node in (each for each in job.guard if each not in job.optional):
            self._use(node, job, tuple(job.optional))
        sizes = self._sizes(size for write in job.writes for size in write.buffer.sizes)
        for node in [*job.roots, *self._ranges(job.axes.union(job.reduced)), *sizes]:
            self._use(node, job, job.guard)

    def _folding(self, job: _Job, fold: Node, targets: Sequence[Write]) -> _Job:
        """Makes a job combine the fold's terms, in place of reading its value."""
        conditions, terms = filter_and_terms(fold)
        job.reduced, job.product = (
            self._buffers.natural_order(fold.bound),
            self._buffers.products.get(fold),
        )
        is_primitive = len(terms) == 1 and fold.detail.combiner in _PRIMITIVE_FOLDS
        job.fold = None if is_primitive else fold.detail
        is_rounded = fold.dtype.inexact and fold.detail.combiner == "add"
        job.in_order = not is_primitive or (is_rounded and fold in self._compared)
        if job.in_order and len(fold.bound) > 1:
            job.product = None
        bounds = [c for c in conditions if job.product or is_range(c)]
        job.guard = tuple(dict.fromkeys([*job.guard, *bounds]))
        passes = algebra.all_of(c for c in conditions if c not in bounds)
        job.writes = [
            replace(write, term=algebra.select(passes, term, start))
            for write, term, start in zip(targets, terms, fold.detail.identity, strict=True)
        ]
        return job

    def _is_fused(self, buffer: Buffer, sink: Sink) -> bool:
        """Whether a fold can go straight into the buffer."""
        guard, value, places = sink.store
        if value.op != "fold" or self._readers[value] > 1 or value in self._buffers.tables:
            return False
        if len(value.detail.combine) > 1 or value.detail.combiner not in _PRIMITIVE_FOLDS:
            return False
        if value in self._compared or not all(map(is_range, algebra.conjuncts(guard))):
            return False
        if not sink.store.axes.isdisjoint(value.bound):
            return False
        if (product := self._buffers.products.get(value)) and not (
            value.axes == sink.store.axes and products.can_store(product, guard, places, value.axes)
        ):
            return False
        if buffer.is_covered and len(self._buffers.sinks[buffer]) == 1 and not buffer.model:
            buffer.combiner = value.detail.combiner
        return bool(value.detail.combiner == buffer.combiner)

    def _fill(self, buffer: Buffer) -> None:
        for sink in self._buffers.sinks.get(buffer, ()):
            guard, value, places = sink.store
            conditions = algebra.conjuncts(guard)
            bounds = tuple(filter(is_range, conditions)) if sink.part is Part.STEP else conditions
            passes = algebra.all_of(each for each in conditions if each not in bounds)
            job = _Job(graph.axes_of(sink.store.nodes), bounds, [], part=sink.part)
            write = Write(buffer, places, value, sink.assigns)
            if self._is_fused(buffer, sink):
                self._start(self._folding(job, value, [write]))
            else:
                job.writes = [replace(write, term=algebra.select(passes, value, buffer.identity))]
                self._start(job)

    def _demand(self, node: Node) -> _Guard:
        """Conditions that hold wherever the value is needed, and that any stage can test."""
        first, *others = self._uses[node].values()
        shared = (c for c in first if c.axes <= node.axes and all(c in each for each in others))
        # Others would part stages that are better merged, but they may keep out an endless range.
        has_ranges = bool(self._ranges(node.axes.union(node.bound)))
        useful = (c for c in shared if has_ranges or is_range(c))
        return tuple(c for c in useful if costs.cost_of(c) <= costs.CHEAP and self._is_given(c))

    def _is_given(self, root: Node) -> bool:
        nodes = graph.walk([root])
        roles = {self._buffers.by_name[each.detail].role for each in nodes if each.op == "tensor"}
        return roles <= {Role.ARGUMENT} and not any(each.bound for each in nodes)

    def _keep(self, node: Node) -> None:
        parts = parts_of(node) if node.op == "fold" and node.detail.combine[1:] else [node]
        tables = [self._buffers.table(part) for part in parts]
        # The other parts of a state may have readers that have not been met yet.
        demand = self._demand(node) if len(parts) == 1 and node not in self._required else ()
        job = _Job(node.axes, demand, [], optional=frozenset(demand), values=tuple(parts))
        job.writes = [
            Write(t.buffer, t.places, algebra.cast(t.value, t.buffer.type), True) for t in tables
        ]
        self._kept |= dict.fromkeys(parts, job)
        if node.op == "fold":
            if node.detail.combiner in _PRIMITIVE_FOLDS:
                tables[0].buffer.combiner = node.detail.combiner
            self._start(self._folding(job, node, job.writes))
        else:
            self._start_value(job, node)

    def _start_value(self, job: _Job, node: Node) -> None:
        self._uses[node] = {}
        self._start(job)
        self._uses[node] = {job: job.guard}
        self._pass_on(node)

    def _pass_on(self, node: Node) -> None:
        for job, guard in self._uses[node].items():
            guards = [guard] * len(node.args)
            if node.op == "select":
                yes, no = (
                    algebra.conjuncts(c) for c in (node.args[0], algebra.negate(node.args[0]))
                )
                guards = [guard, guard + yes, guard + no]
            elif node.op == "load":
                table = self._table_of(self._buffers.by_name[node.args[0].detail])
                guards[0] = guard if table and table.places == node.args[1:] else ()
            for arg, own in zip(node.args, guards, strict=True):
                self._use(arg, job, own)

    def _eases_step(self, node: Node, job: _Job) -> bool:
        """A scalar state's steps may get no vectors, unlike costly work on their inputs alone."""
        state = job.writes[0].buffer.recurrence if job.writes else None
        if not state or not job.axes <= state.time.axes | {BATCH} or self._stopping:
            return False
        loads = [each for each in graph.walk([node]) if each.op == "load"]
        is_given = not any(self._buffers.by_name[each.args[0].detail].recurrence for each in loads)
        is_stream = any(each.axes >= node.axes and state.time in each.axes for each in loads)
        return is_given and is_stream and costs.cost_of(node) > 2 * costs.CHEAP

    def _is_worth_keeping(self, node: Node) -> bool:
        jobs = list(self._uses[node])
        # A nest computes what an item's lanes share once, but the items may be a loop's lanes.
        is_stepped = BATCH in node.axes and any(self._times & job.axes for job in jobs)
        is_shared = not node.axes - {BATCH} and not is_stepped
        is_step_number = node.axes <= self._times and not node.dtype.inexact
        if is_step_number and not any(n.op == "load" for n in graph.walk([node])):
            return False
        if is_shared or node.op in ("input", "load") or _is_positional(node):
            return False
        if any(time in node.axes and not node.axes >= loops for time, loops in self._stopping):
            return False  # it would be computed ahead, for all the steps that might be taken
        if any(self._eases_step(node, job) for job in jobs):
            return True
        axes = node.axes | {BATCH}
        is_repeated = any(not axes >= job.axes.union(job.reduced) for job in jobs)
        if len({job.key for job in jobs}) == 1 and not is_repeated:
            return False
        # What has fewer axes than this value is in its turn either kept or trivial.
        kept = graph.Where(lambda each: each.bound or each.axes | {BATCH} != axes)
        return costs.cost_of(node, kept) > (costs.TRIVIAL if is_repeated else costs.CHEAP)

    def jobs(self) -> list[_Job]:
        needed = self._required.union(self._ends)
        for buffer in self._buffers.states:
            self._fill(buffer)
        read_whole: set[Node] = set()
        for node in reversed(self._order):
            if node in self._kept or (node not in self._uses and node not in needed):
                continue
            if node.op == "tensor":
                buffer = self._buffers.by_name[node.detail]
                if table := self._table_of(buffer):
                    read_whole.add(table.value)
                    for job, guard in self._uses[node].items():
                        self._use(table.value, job, guard)
                if not buffer.recurrence:
                    self._fill(buffer)
                continue
            table = self._buffers.tables.get(node)
            is_saved = table and (table.buffer.role is Role.SAVED or table.at)
            if node.bound or node in read_whole or is_saved or self._is_worth_keeping(node):
                self._keep(node)
            else:
                self._pass_on(node)
        return self._jobs

    def stage(self, jobs: Sequence[_Job]) -> Stage:
        """The jobs have one key."""
        first, tables = jobs[0], self._buffers.tables
        own = {value for job in jobs for value in job.values if value.op != "fold"}
        reads = {v: tables[v].read(tables[v].places) for v in self._kept if v not in own}

        def read(*nodes: Node) -> tuple[Node, ...]:
            return graph.substitute(nodes, reads)

        optional = frozenset.intersection(*(job.optional for job in jobs))
        writes = [
            replace(write, term=read(write.term)[0], places=read(*write.places))
            for job in jobs
            for write in job.writes
        ]
        faults = [
            fault._replace(happens=read(fault.happens)[0], shown=read(*fault.shown))
            for job in jobs
            for fault in job.faults
        ]
        places = writes[0].places if writes else ()
        by_places = [a for place in places for a in self._buffers.natural_order(place.axes)]
        axes = dict.fromkeys(
            a
            for each in [*by_places, *self._buffers.natural_order(first.axes)]
            for a in graph.in_order(each.axes)
        )
        domain = [*axes, *first.reduced]
        return Stage(
            axes=tuple(axes),
            reduced=first.reduced,
            extents={axis: read(extent)[0] for axis in domain if (extent := self.extent(axis))},
            guard=tuple(each if each in optional else read(each)[0] for each in first.guard),
            optional=optional,
            writes=tuple(writes),
            faults=tuple(faults),
            fold=first.fold,
            product=first.product,
            in_order=first.in_order,
            part=first.part,
        )


def needs(stage: Stage, buffers: dict[str, Buffer], measured: dict[Node, Buffer]) -> list[Buffer]:
    """What must be complete before it runs."""
    read = [buffers[load.args[0].detail] for load in stage.loads]
    written = (write.buffer for write in stage.writes)
    shaped = [*read, *written, *(buffers[name] for name in stage.strided)]
    sizes = [size for buffer in shaped for size in buffer.sizes]
    values = [*sizes, *(axis.extent for axis in stage.domain), *stage.roots] if measured else []
    sizes += [count for value in values for count in counts_in(value)]
    return list(dict.fromkeys([*read, *(measured[size] for size in sizes if size in measured)]))


def waits_for(stage: Stage, stages: Collection[Stage], needed: Collection[Buffer]) -> list[Stage]:
    """The writers of what it needs, and those that assign to what it accumulates into."""
    added = {_part(write) for write in stage.writes if not write.assigns}
    return [
        other
        for other in stages
        if any(
            w.buffer in needed or (w.assigns and _part(w) in added and other is not stage)
            for w in other.writes
            if other is not stage or w.buffer.recurrence
        )
    ]


def _part(write: Write) -> tuple[Buffer, Node | None]:
    """Different steps of a state are never assigned and added to in turn."""
    return write.buffer, write.buffer.step_of(write.places)


def _waits(stages: Collection[Stage], buffers: Buffers) -> dict[Stage, list[Stage]]:
    return {
        stage: waits_for(stage, stages, needs(stage, buffers.by_name, buffers.measured))
        for stage in stages
    }


def cut_into_stages(buffers: Buffers, faults: Sequence[Fault]) -> list[Stage]:
    """The stages that test the faults come first."""
    cutter = _Cutter(buffers, faults)
    jobs = cutter.jobs()
    singles = {cutter.stage([job]): job for job in jobs}
    sequencer = Sequencer(_waits(singles, buffers))
    loops = {singles[stage]: steps for stage, steps in sequencer.loops.items()}
    waits_in = {
        steps: {
            singles[stage]: {singles[each] for each in writers}
            for stage, writers in sequencer.waits_within(steps).items()
        }
        for steps in set(loops.values())
    }
    merged: list[list[_Job]] = []

    def is_reached(start: Iterable[_Job], goal: Collection[_Job]) -> bool:
        """By way of another stage."""
        waits = waits_in[loops[next(iter(goal))]]
        waiting, seen = [each for job in start for each in waits[job] if each not in goal], set()
        while waiting:
            if (job := waiting.pop()) in goal:
                return True
            if job not in seen:
                seen.add(job)
                together = next((each for each in merged if job in each), [job])
                waiting += [other for each in together for other in waits[each]]
        return False

    def can_join(job: _Job, others: list[_Job]) -> bool:
        both = [*others, job]
        is_mixed = any(
            a.buffer is b.buffer and a.assigns != b.assigns
            for a in job.writes
            for each in others
            for b in each.writes
        )
        is_alike = others[0].key == job.key and loops[others[0]] == loops[job]
        if not is_alike or is_mixed or is_reached(both, both):
            return False
        return not (buffers.states and reads_too_soon(cutter.stage(both), loops[job]))

    for job in jobs:
        home = next((each for each in merged if can_join(job, each)), None)
        if home:
            home.append(job)
        else:
            merged.append([job])
    stages = [cutter.stage(each) for each in merged]
    if not buffers.states:
        return stages
    ordered = Sequencer(_waits(stages, buffers)).loops
    return [replace(stage, steps=steps) for stage, steps in ordered.items()]
