"""Splits the work on a row into passes.

A pass is a loop over the elements, and then the folds, scans and shifts of what that loop gave.
To later passes, a fold's result is one number.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from .._ir import graph
from .._ir.algebra import TypingError
from .._ir.graph import Node, Op
from .._ir.rare_folds import is_guarded

MAX_TASKS = 200  # on a GPU, the text of each pass repeats that of the passes before it


@dataclass(frozen=True)
class Task:
    """One fold, scan or shift."""

    parts: tuple[Node, ...]  # those of its state that are read

    @property
    def op(self) -> Op:
        return self.parts[0].op

    @property
    def detail(self) -> Any:
        """Its `Fold`, `Running` or `Shift`."""
        return self.parts[0].detail

    @property
    def args(self) -> tuple[Node, ...]:
        return self.parts[0].args

    @property
    def terms(self) -> tuple[Node, ...]:
        """The arguments that it reads all along the row."""
        return self.args[: 1 if self.op == "shift" else len(self.detail.combine)]

    @property
    def guard(self) -> Node | None:
        """Whether a row needs it, if few do. It then has a loop of its own for its terms."""
        return self.args[-1] if is_guarded(self.parts[0]) else None


@dataclass(frozen=True)
class Pass:
    outputs: tuple[int, ...]  # that its loop stores. Those with one value a row come after all.
    tasks: tuple[Task, ...]
    waiting: tuple[int, ...]  # the outputs that need these tasks, or later ones


def _tasks(nodes: Sequence[Node]) -> list[Task]:
    parts: dict[object, list[Node]] = {}
    for node in nodes:
        detail = node.detail if node.op == "shift" else node.detail._replace(component=0)
        parts.setdefault((node.op, detail, node.args), []).append(node)
    return [Task(tuple(each)) for each in parts.values()]


def passes_of(outputs: Sequence[Node], per_row: Sequence[bool]) -> tuple[Pass, ...]:
    depths: dict[Node, int] = {}  # how many tasks, one after another, each node waits for
    for node in graph.walk(outputs):
        depths[node] = max((depths[arg] for arg in node.args), default=0) + bool(node.bound)
    tasks = _tasks([node for node in depths if node.bound])
    if len(tasks) > MAX_TASKS:
        raise TypingError(
            f"with its gradient, it has more than {MAX_TASKS} reductions and scans along the row; "
            "write a `for` loop, or split the operator"
        )
    return tuple(
        Pass(
            tuple(k for k, node in enumerate(outputs) if depths[node] == depth and not per_row[k]),
            tuple(task for task in tasks if depths[task.parts[0]] == depth + 1),
            tuple(k for k, node in enumerate(outputs) if depths[node] > depth),
        )
        for depth in range(max(depths.values()) + 1)
    )
