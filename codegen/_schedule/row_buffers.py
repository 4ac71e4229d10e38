"""The passes over a row on the CPU, where the row and its buffers stay in cache throughout."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from .._dtypes import DType
from .._ir import graph
from .._ir.graph import BATCH, ROW, Node
from .._ir.scans import Running
from .elementwise import Elementwise, elementwise
from .folding import Folding, folding_of_stored
from .passes import Pass, Task

_WORTH_KEEPING = 4  # the cost, in additions, from which a value is stored instead of recomputed
_MOST_KEPT = 32  # values by one pass. More rows than that would leave the cache.


@dataclass(frozen=True)
class Argument:
    name: str


@dataclass(frozen=True)
class Result:
    index: int


@dataclass(frozen=True)
class Buffer:
    offset: int  # in the scratch memory, in bytes per element
    dtype: DType


Array = Argument | Result | Buffer


@dataclass(frozen=True)
class Fill:
    """A loop that stores each of its outputs in an array."""

    loop: Elementwise
    targets: tuple[Array, ...]


@dataclass(frozen=True)
class Total:
    """A fold of stored terms."""

    number: int  # which no other fold of the row has
    folding: Folding
    terms: tuple[Array, ...]
    parts: tuple[tuple[Node, int], ...]  # the input by which later steps read each component
    guarded: tuple[Node, Fill] | None  # if few rows need it: whether this one does, and its terms


@dataclass(frozen=True)
class Scanned:
    running: Running
    terms: tuple[Array, ...]
    results: tuple[Array, ...]
    work: tuple[Buffer, ...]  # for a scan that is vectorised along its row


@dataclass(frozen=True)
class Shifted:
    source: Array
    target: Buffer
    first: Node
    reverse: bool


Step = Fill | Total | Scanned | Shifted


@dataclass(frozen=True)
class Buffered:
    """Its steps read what is in memory through inputs, which `elements` and `singles` locate."""

    steps: tuple[Step, ...]
    last: Fill | None  # the outputs that have one value a row
    elements: dict[Node, Array]
    singles: dict[Node, Argument]  # the arguments that have one value a row
    scratch: int  # bytes per element


class _Allocator:
    def __init__(self, outputs: Sequence[Node], side_by_side: bool) -> None:
        self._outputs, self._side_by_side = outputs, side_by_side
        # In a row alone, a value of the whole row is a scalar, which a loop can branch on.
        self._single_axes = BATCH.axes if side_by_side else frozenset()
        self._known: dict[Node, Node] = {}  # the input that stands for each computed node
        self._arrays: dict[Node, Array] = {}  # of each node whose row is in memory
        self._spare: list[Result] = []  # outputs that only the last pass writes
        self._steps: list[Step] = []
        self._elements: dict[Node, Array] = {}
        self._scratch = 0

    def _learn(self, node: Node) -> Node:
        axes = ROW.axes if ROW in node.axes else self._single_axes
        name = f"_known{len(self._known)}"
        self._known[node] = graph.make("input", node.type, detail=name, axes=axes)
        return self._known[node]

    def _learn_array(self, node: Node, array: Array) -> None:
        self._arrays[node] = array
        if ROW in node.axes and node not in self._known:
            self._elements[self._learn(node)] = array

    def _remaining(self, roots: Sequence[Node]) -> tuple[Node, ...]:
        """The roots, in terms of what has been computed."""
        return graph.substitute(roots, self._known)

    def _buffer(self, node: Node) -> Buffer:
        buffer = Buffer(self._scratch, node.dtype)
        self._scratch += node.dtype.size
        return buffer

    def _home(self, node: Node) -> Array:
        """An output serves as a buffer until it is written. Fetching its memory then overlaps with
        the arithmetic of an earlier pass."""
        for result in self._spare:
            if self._outputs[result.index].dtype is node.dtype:
                self._spare.remove(result)
                return result
        return self._buffer(node)

    def _fill(self, targets: Sequence[tuple[Node, Array]], facts: tuple[Node, ...] = ()) -> Fill:
        loop = elementwise(self._remaining([node for node, _ in targets]), facts)
        return Fill(loop, tuple(array for _, array in targets))

    def _worth_keeping(self, now: Sequence[Node], later: Sequence[Node]) -> list[Node]:
        computed = set(graph.walk(now, self._known))
        shared = (n for n in graph.walk(later, computed | set(self._known)) if n in computed)
        costly = [node for node in shared if ROW in node.axes and self._is_costly(node)]
        return costly if len(costly) <= _MOST_KEPT else []

    def _is_costly(self, root: Node) -> bool:
        """It stops counting once it knows, since a long formula asks this of every value."""
        seen, waiting, additions = set(), [root], 0
        while waiting and additions < _WORTH_KEEPING:
            node = waiting.pop()
            if node in seen or node in self._known or not self._varies(node):
                continue
            seen.add(node)
            waiting += node.args
            additions += node.detail.cost if node.op == "primitive" else 0
        return additions >= _WORTH_KEEPING

    def _varies(self, node: Node) -> bool:
        return ROW in node.axes or (self._side_by_side and not node.uniform)

    def _loop(self, each: Pass) -> None:
        due = ((self._outputs[k], Result(k)) for k in each.outputs)
        targets: list[tuple[Node, Array]] = [
            (node, result) for node, result in due if self._arrays.get(node) != result
        ]
        terms = [term for task in each.tasks if not task.guard for term in task.terms]
        later = [self._outputs[k] for k in each.waiting]
        kept = self._worth_keeping([*terms, *(node for node, _ in targets)], later)
        stored = {*self._arrays, *(node for node, _ in targets)}
        for node in dict.fromkeys(terms + kept):
            if node not in stored:
                targets.append((node, self._home(node) if node in kept else self._buffer(node)))
        if targets:
            self._steps.append(self._fill(targets))
        for node, array in targets:
            self._learn_array(node, array)

    def _fold(self, task: Task) -> None:
        number, guarded = len(self._known), None
        if task.guard:
            (guard,) = self._remaining([task.guard])
            fill = self._fill([(term, self._buffer(term)) for term in task.terms], (guard,))
            terms, guarded = fill.targets, (guard, fill)
        else:
            terms = tuple(self._arrays[term] for term in task.terms)
        parts = tuple((self._learn(part), part.detail.component) for part in task.parts)
        self._steps.append(Total(number, folding_of_stored(task.detail), terms, parts, guarded))

    def _scan(self, task: Task, homes: dict[Node, Result]) -> None:
        running: Running = task.detail._replace(component=0)
        parts = [
            graph.make("scan", term.type, task.args, running._replace(component=k))
            for k, term in enumerate(task.terms)
        ]
        results = tuple(homes.get(part) or self._buffer(part) for part in parts)
        terms = tuple(self._arrays[term] for term in task.terms)
        work = () if self._side_by_side else tuple(map(self._buffer, task.terms))
        self._steps.append(Scanned(running, terms, results, work))
        for part, array in zip(parts, results, strict=True):
            self._learn_array(part, array)

    def _shift(self, task: Task) -> None:
        (node,), (source, first) = task.parts, task.args
        target = self._buffer(node)
        self._steps.append(Shifted(self._arrays[source], target, first, task.detail.reverse))
        self._learn_array(node, target)

    def _read_arguments(self) -> dict[Node, Argument]:
        """Returns those that have one value a row."""
        singles = {}
        for node in graph.walk(self._outputs):
            if node.op != "input" or node.uniform or node is ROW.index:
                continue
            if ROW in node.axes:
                self._learn_array(node, Argument(node.detail))
            else:
                singles[self._learn(node)] = Argument(node.detail)
        return singles

    def run(self, per_row: Sequence[bool], passes: Sequence[Pass]) -> Buffered:
        singles = self._read_arguments()
        results = [(node, Result(k)) for k, node in enumerate(self._outputs)]
        homes = {node: result for node, result in results if not per_row[result.index]}
        self._spare = [Result(k) for k in passes[-1].outputs if self._outputs[k].op != "scan"]
        for each in passes:
            self._loop(each)
            for task in (task for task in each.tasks if task.op == "fold"):
                self._fold(task)
            for task in (task for task in each.tasks if task.op == "scan"):
                self._scan(task, homes)
            for task in (task for task in each.tasks if task.op == "shift"):
                self._shift(task)
        last = [(node, result) for node, result in results if per_row[result.index]]
        fill = self._fill(last) if last else None
        return Buffered(tuple(self._steps), fill, self._elements, singles, self._scratch)


def buffered(
    outputs: Sequence[Node], per_row: Sequence[bool], passes: Sequence[Pass], side_by_side: bool
) -> Buffered:
    """`side_by_side` says that each loop runs across many rows, and not along one."""
    return _Allocator(outputs, side_by_side).run(per_row, passes)
