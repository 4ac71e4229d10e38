"""What a formula computes: the arrays that it stores, and the conditions under which it raises."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from .._dtypes import INT64
from . import arrays, graph
from .graph import Node


class Fault(NamedTuple):
    """The call raises if `happens` anywhere. Its message may show two numbers, each as `{}`."""

    happens: Node
    error: str  # as in abi.h, such as INDEX_ERROR
    message: str
    shown: tuple[Node, ...] = ()


def length_of(tensor: str, axis: int) -> Node:
    """Of a trailing axis, as the call has it."""
    return graph.scalar(f"_length_{axis}_{tensor}", INT64)


@dataclass(frozen=True)
class Program:
    tensors: tuple[Node, ...]  # that it may read
    outputs: tuple[Node, ...]  # arrays
    sizes: tuple[tuple[Node, Node], ...]  # each named size, and how the call's shapes give it
    faults: tuple[Fault, ...] = ()
    # For each output, the tensor whose leading dimensions it has, if it is that one's gradient.
    # It is summed over the others.
    models: tuple[Node | None, ...] = ()

    @property
    def shapes(self) -> list[Sequence[Node]]:
        return [arrays.sizes_of(each) for each in (*self.tensors, *self.outputs)]

    def mapped(self, change: Callable[[Iterable[Node]], tuple[Node, ...]]) -> Program:
        """With all its values changed alike."""
        roots = [node for fault in self.faults for node in (fault.happens, *fault.shown)]
        new = iter(change([*self.outputs, *roots]))
        outputs = tuple(next(new) for _ in self.outputs)
        faults = tuple(
            fault._replace(happens=next(new), shown=tuple(next(new) for _ in fault.shown))
            for fault in self.faults
        )
        return replace(self, outputs=outputs, faults=faults)
