"""The passes over a row on a GPU. They store only what a scan or a shift needs. The rest they
compute again, and in registers the compiler merges that."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from .._ir import graph
from .._ir.graph import ROW, Node
from .._ir.properties import may_overflow
from .elementwise import Branch, Loop, assuming
from .passes import Pass, Task


@dataclass(frozen=True)
class Sweep:
    """A loop over the chunks of a row."""

    loops: Branch | Loop
    reads: tuple[str, ...]  # the inputs that it loads a chunk of
    rolled: bool


@dataclass(frozen=True)
class PlacedTask:
    task: Task
    number: int  # which no other task of the row has
    offset: int  # of a scan's or a shift's buffer, in bytes per element
    names: tuple[str, ...]  # of the inputs by which later sweeps read its parts
    guard: Node | None
    redoes: bool  # whether a total that is not finite is folded again, in order
    own_sweep: Sweep | None  # for the terms of a fold that is guarded or redone


@dataclass(frozen=True)
class SweptPass:
    """The sweep gives the terms of each task that has no guard, and then the outputs."""

    sweep: Sweep | None
    outputs: tuple[int, ...]
    tasks: tuple[PlacedTask, ...]


@dataclass(frozen=True)
class InRegisters:
    passes: tuple[SweptPass, ...]
    last: dict[int, Node]  # the outputs that have one value a row
    held: int  # what its buffers take for each element of a row, in bytes


def _held_by(task: Task) -> int:
    sizes = [term.dtype.size for term in task.terms]
    return 0 if task.op == "fold" else len(sizes) * max(sizes)


class _Placer:
    def __init__(self) -> None:
        self._known: dict[Node, Node] = {}  # the input that stands for each computed node
        self._guards: list[Node] = []
        self._held = self._count = 0

    def _loops(self, roots: tuple[Node, ...]) -> Branch | Loop:
        """A row that has skipped a guarded fold also skips the arithmetic on its result."""
        deciding = set(graph.walk(self._guards))
        choices = (node.args[0] for node in reversed(graph.walk(roots)) if node.op == "select")
        if not (condition := next((each for each in choices if each in deciding), None)):
            return Loop(roots)
        yes, no = (Loop(assuming(roots, condition, holds)) for holds in (True, False))
        return Branch(condition, yes, no)

    def _sweep(self, values: Sequence[Node], is_rare: bool = False) -> Sweep:
        roots = graph.substitute(values, self._known)
        inputs = (node for node in graph.walk(roots) if node.op == "input")
        reads = {node for node in inputs if ROW in node.axes and node is not ROW.index}
        # Unrolled, a rare pass would take registers from the rest. A buffer needs constant indices.
        rolled = is_rare and reads.isdisjoint(self._known.values())
        return Sweep(self._loops(roots), tuple(sorted(node.detail for node in reads)), rolled)

    def _learn(self, node: Node) -> str:
        name = f"_known{len(self._known)}"
        self._known[node] = graph.make("input", node.type, detail=name, axes=node.axes)
        return name

    def _place(self, task: Task) -> PlacedTask:
        guard = task.guard and graph.substitute([task.guard], self._known)[0]
        redoes = task.op == "fold" and may_overflow(task.detail.combine)
        sweep = self._sweep(task.terms, is_rare=True) if guard or redoes else None
        names = tuple(map(self._learn, task.parts))
        placed = PlacedTask(task, self._count, self._held, names, guard, redoes, sweep)
        self._count += 1
        self._held += _held_by(task)
        if guard:
            self._guards.append(guard)
        return placed

    def run(
        self, outputs: Sequence[Node], per_row: Sequence[bool], passes: Sequence[Pass]
    ) -> InRegisters:
        swept = []
        for each in passes:
            values = [term for task in each.tasks if not task.guard for term in task.terms]
            values += [outputs[k] for k in each.outputs]
            sweep = self._sweep(values) if values else None
            swept.append(SweptPass(sweep, each.outputs, tuple(map(self._place, each.tasks))))
        singles = [k for k, flag in enumerate(per_row) if flag]
        last = graph.substitute([outputs[k] for k in singles], self._known)
        return InRegisters(tuple(swept), dict(zip(singles, last, strict=True)), self._held)


def in_registers(
    outputs: Sequence[Node], per_row: Sequence[bool], passes: Sequence[Pass]
) -> InRegisters:
    return _Placer().run(outputs, per_row, passes)
