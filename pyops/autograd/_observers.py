"""What watches a thread's operators, besides the recording for a backward pass."""

from __future__ import annotations

import threading
import weakref
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, NamedTuple

from pyops._core._tensor_base import Tensor
from pyops._runtime import _extension
from pyops.autograd._node import Carrier, Node

if TYPE_CHECKING:
    from pyops.autograd._journal import Journal


class DualLevel:
    """One level of forward mode. A tensor's tangent belongs to its node, and so never changes."""

    def __init__(self, number: int) -> None:
        self.number, self.opener = number, threading.get_ident()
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
    hidden: tuple[DualLevel, ...] = ()  # the levels that the thread has set aside for now
    collected: list[Node] | None = None  # the nodes of a checkpoint
    journals: tuple[Journal, ...] = ()
    traces: bool = False  # whether nodes remember their line
    checks_nan: bool = False
    is_inference: bool = False


IDLE = Observers()
_ALWAYS_OBSERVED = 2  # as in the extension


class _Thread(threading.local):
    observers = IDLE


thread = _Thread()
open_levels: list[DualLevel] = []  # of all threads, oldest first


def install(observers: Observers) -> Observers:
    """Returns those before."""
    previous, thread.observers = thread.observers, IDLE if observers == IDLE else observers
    _extension.observe(_ALWAYS_OBSERVED if observers.duals else observers != IDLE)
    return previous


class observing:
    """Changes some observers within a `with` block."""

    def __init__(self, **changes: Any) -> None:
        self._changes = changes

    def __enter__(self) -> None:
        old = thread.observers
        new = old._replace(**self._changes)
        if new.duals is not old.duals and (left := [d for d in old.duals if d not in new.duals]):
            new = new._replace(hidden=(*old.hidden, *left))
        self._previous = install(new)

    def __exit__(self, *exception: object) -> None:
        install(self._previous)


def duals_for(nodes: Iterable[Node | None] = ()) -> tuple[DualLevel, ...]:
    """This thread's levels. If a node has a tangent from another thread, this one joins that
    thread's levels, until they end."""
    observers = thread.observers
    if not (open_levels or observers.duals):
        return ()
    if (levels := tuple(open_levels)) == observers.duals:
        return levels
    visible = [level for level in levels if level not in observers.hidden]
    met = [node for node in nodes if node is not None]
    openers = {
        level.opener
        for level in visible
        if level in observers.duals or any(node in level.tangents for node in met)
    }
    duals = tuple([level for level in visible if level.opener in openers])
    if duals != observers.duals:
        install(observers._replace(duals=duals))
    return duals


@contextmanager
def new_dual_level() -> Iterator[DualLevel]:
    outer = duals_for()
    level = DualLevel(len(outer))
    open_levels.append(level)
    _extension.count_dual_level(True)
    try:
        with observing(duals=(*outer, level)):
            yield level
    finally:
        _extension.count_dual_level(False)
        open_levels.remove(level)
        level.tangents.clear()


def with_tangents_of(source: Node | None, node: Node | None, tensor: Tensor) -> Node | None:
    """Gives the tensor's new node, or else a carrier, the tangents that `source` has."""
    for level in duals_for((source,)) if source else ():
        tangent = level.tangent_at(source)
        if node is None and tangent is not None:
            node = Carrier(tensor, (), ())
        if node is not None:
            level.assign(node, tangent)
    return node
