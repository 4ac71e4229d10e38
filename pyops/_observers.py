"""What watches a thread's operators, besides the recording for a backward pass."""

from __future__ import annotations

import threading
import weakref
from typing import TYPE_CHECKING, Any, NamedTuple

from pyops import _gate
from pyops._node import Carrier, Node

if TYPE_CHECKING:
    from pyops._tensor import Tensor


class DualLevel:
    """One level of forward mode. A tensor's tangent belongs to its node, and so never changes."""

    def __init__(self) -> None:
        self.tangents: weakref.WeakKeyDictionary[Node, Tensor] = weakref.WeakKeyDictionary()

    def tangent_at(self, node: Node | None) -> Tensor | None:
        return None if node is None else self.tangents.get(node)

    def assign(self, node: Node, tangent: Tensor | None) -> None:
        if tangent is None:
            self.tangents.pop(node, None)
        else:
            self.tangents[node] = tangent


class Observers(NamedTuple):
    duals: tuple[DualLevel, ...] = ()  # outermost first
    collected: list[Node] | None = None  # the nodes of a checkpoint
    traces: bool = False  # whether nodes remember their line
    checks_nan: bool = False
    is_inference: bool = False


IDLE = Observers()
_ALWAYS_OBSERVED = 2  # as in the gate


class _Thread(threading.local):
    observers = IDLE


thread = _Thread()


def install(observers: Observers) -> Observers:
    """Returns those before."""
    previous, thread.observers = thread.observers, IDLE if observers == IDLE else observers
    _gate.observe(_ALWAYS_OBSERVED if observers.duals else observers != IDLE)
    return previous


class observing:
    """Changes some observers within a `with` block."""

    def __init__(self, **changes: Any) -> None:
        self._changes = changes

    def __enter__(self) -> None:
        self._previous = install(thread.observers._replace(**self._changes))

    def __exit__(self, *exception: object) -> None:
        install(self._previous)


def with_tangents_of(source: Node | None, node: Node | None, tensor: Tensor) -> Node | None:
    """Gives the tensor's new node, or else a carrier, the tangents that `source` has."""
    for level in thread.observers.duals:
        tangent = level.tangent_at(source)
        if node is None and tangent is not None:
            node = Carrier(tensor, (), ())
        if node is not None:
            level.assign(node, tangent)
    return node
