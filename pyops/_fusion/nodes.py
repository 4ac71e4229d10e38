"""The calls of one trace whose results are still to be computed."""

from __future__ import annotations

import weakref
from collections.abc import Iterable, Sequence
from operator import attrgetter
from typing import Any

from pyops._fusion.library import Layout
from pyops._fusion.steps import Step


class Node:
    """One result of a call, until it has a `tensor`. Only tracers and later calls hold it, so what
    the function drops is never computed."""

    __slots__ = ("__weakref__", "call", "index", "layout", "readers", "state", "tensor", "tracer")

    def __init__(self, layout: Layout, call: Call | None, index: int = 0, tensor: Any = None):
        self.layout, self.call, self.index, self.tensor = layout, call, index, tensor
        self.tracer: weakref.ref[Any] | None = None
        self.readers: list[weakref.ref[Call]] = []
        self.state: object = None  # of an input, when it was first read

    @property
    def base(self) -> Node | None:
        """What it is still to be made a view of."""
        position = self.call.step.bases[self.index] if self.call else None
        return self.call.operands[position] if self.call and position is not None else None

    @property
    def is_held(self) -> bool:
        return self.tracer is not None and self.tracer() is not None


class Call:
    __slots__ = ("__weakref__", "operands", "results", "serial", "site", "step")

    def __init__(self, step: Step, operands: Sequence[Node | None], serial: int) -> None:
        self.step, self.operands, self.serial = step, operands, serial
        self.site = ""  # the caller's line, if a report needs it
        self.results: list[Any] | None = None  # of a view that its library has made


def pending(roots: Iterable[Node]) -> list[Node]:
    """Those that the roots need, in the order of the program."""
    found = {root: None for root in roots if root.call}
    waiting, seen = [*found], set()
    while waiting:
        call = waiting.pop().call
        if call and call not in seen:
            seen.add(call)
            for operand in call.operands:
                if operand and operand.call and operand not in found:
                    found[operand] = None
                    waiting.append(operand)
    return sorted(found, key=attrgetter("call.serial", "index"))


def operands_of(node: Node) -> list[Node]:
    return [each for each in node.call.operands if each] if node.call else []
