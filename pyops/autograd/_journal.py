"""Undoes what a function did to the tensors and modules that existed before it was called.

That lets a checkpoint run its function again from the same state, and leave no second trace.
"""

from __future__ import annotations

import weakref
from contextlib import AbstractContextManager
from typing import Any, NamedTuple

from pyops._core._storage import all_bytes
from pyops._core._tensor_base import Tensor
from pyops._runtime import _extension
from pyops.autograd._node import Node
from pyops.autograd._observers import observing, thread


class _Contents(NamedTuple):
    memory: Tensor  # all of a storage
    copy: Tensor
    version: int


class _Attribute(NamedTuple):
    place: dict[str, Any]
    name: str
    value: Any


class Journal:
    """What each thing was before its first change."""

    def __init__(self) -> None:
        self._epoch = _extension.next_epoch()
        self._contents: dict[int, _Contents] = {}
        self._edges: dict[int, tuple[weakref.ref[Tensor], Node | None]] = {}
        self._attributes: dict[tuple[int, str], _Attribute] = {}

    def kept(self) -> AbstractContextManager[None]:
        """Within it, the journal notes this thread's changes."""
        return observing(journals=(*thread.observers.journals, self))

    def note_write(self, target: Tensor) -> None:
        if target._epoch >= self._epoch or target.is_meta or target._read_only:
            return
        if target._storage_id not in self._contents:
            memory = all_bytes(target)
            self._contents[target._storage_id] = _Contents(memory, memory.clone(), target._version)

    def note_history(self, tensor: Tensor) -> None:
        if tensor._epoch < self._epoch:
            self._edges.setdefault(id(tensor), (weakref.ref(tensor), tensor._edge))

    def note_attribute(self, place: dict[str, Any], name: str) -> None:
        self._attributes.setdefault((id(place), name), _Attribute(place, name, place[name]))

    def drop_graphs(self) -> None:
        """An attribute's old value may be a result of the previous step, whose graph would keep
        that step's journal alive, and so on without end."""
        for key, (place, name, value) in list(self._attributes.items()):
            if isinstance(value, Tensor) and not value.is_leaf:
                self._attributes[key] = _Attribute(place, name, value._alias().requires_grad_())
            elif not isinstance(value, Tensor | int | float | str | None):
                del self._attributes[key]

    def undo(self) -> None:
        for memory, copy, version in reversed(self._contents.values()):
            _extension.copy("checkpoint", memory, copy, False)
            memory._set_version(version)
        for reference, edge in self._edges.values():
            if (tensor := reference()) is not None:
                set_history(tensor, edge)
        for attribute in self._attributes.values():
            set_attribute(*attribute)


def before_write(target: Tensor) -> None:
    for journal in thread.observers.journals:
        journal.note_write(target)


def set_history(tensor: Tensor, edge: Node | None) -> None:
    for journal in thread.observers.journals:
        journal.note_history(tensor)
    tensor._edge = edge


def before_setting(place: dict[str, Any], name: str) -> None:
    for journal in thread.observers.journals if name in place else ():
        journal.note_attribute(place, name)


def set_attribute(place: dict[str, Any], name: str, value: Any) -> None:
    before_setting(place, name)
    place[name] = value
