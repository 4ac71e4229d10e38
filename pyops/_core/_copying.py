"""`copy.copy` and `copy.deepcopy` of tensors."""

from __future__ import annotations

import copy
from typing import Any, TypeVar

from pyops._core._storage import all_bytes, placed, relink
from pyops._core._tensor_base import Tensor
from pyops._runtime import _extension

T = TypeVar("T", bound="Tensor")
_AUTOGRAD_STATE = ("_grad", "_leaf", "_protection", "_after_write", "_export", "_former_base")


def attributes_of(tensor: Tensor) -> dict[str, Any]:
    return {name: value for name, value in vars(tensor).items() if name not in _AUTOGRAD_STATE}


def duplicate(tensor: T, elements: Tensor) -> T:
    """A leaf like the tensor, with these elements."""
    twin = _extension.TensorBase.__new__(type(tensor), elements).requires_grad_(
        tensor.requires_grad
    )
    vars(twin).update(attributes_of(tensor))
    return twin


class _Family:
    """The tensors of one deep copy that share memory. A tensor that turns out to be alone gets only
    its own elements, and not all of the storage that it was cut from."""

    def __init__(self, first: Tensor, twin: Tensor) -> None:
        self._first, self._twin = first, twin
        self._memory: Tensor | None = None

    def add(self, tensor: T, memo: dict[Any, Any]) -> T:
        first, first_twin, is_second = self._first, self._twin, self._memory is None
        if self._memory is None and _is_whole_copy(first_twin, first):
            self._memory = first_twin._alias()
        elif self._memory is None:
            self._memory = all_bytes(first).clone()
            first_twin._become(_on(self._memory, first))
        twin = memo[id(tensor)] = duplicate(tensor, _on(self._memory, tensor))
        if is_second:
            _link(first, first_twin, memo)
        _link(tensor, twin, memo)
        return twin


def _is_whole_copy(twin: Tensor, tensor: Tensor) -> bool:
    names = "_storage_bytes", "_strides", "_offset"
    return all(getattr(twin, name) == getattr(tensor, name) for name in names)


def _on(memory: Tensor, like: Tensor) -> Tensor:
    return placed(like, memory, like._offset)


def _link(tensor: Tensor, twin: Tensor, memo: dict[Any, Any]) -> None:
    """So that a recorded write through a view still reaches the history of its base."""
    base = _extension.base_or_self(tensor)
    if tensor._view is None or base is tensor or base.requires_grad:
        return
    relink(twin, copy.deepcopy(base, memo), tensor._view.tracks)


def deep_copy(tensor: T, memo: dict[Any, Any], with_grad: bool = True) -> T:
    if not tensor.is_leaf:
        raise RuntimeError("only a leaf can be deep-copied; use detach() or clone() instead")
    key = _Family, tensor._memory_id
    if (family := memo.get(key)) is None:
        twin = memo[id(tensor)] = duplicate(tensor, tensor.detach().clone())
        if tensor._memory_id and not tensor._batch:
            memo[key] = _Family(tensor, twin)
    else:
        twin = family.add(tensor, memo)
    vars(twin).update(copy.deepcopy(attributes_of(tensor), memo))
    if with_grad and (grad := tensor._grad) is not None:
        twin._grad = copy.deepcopy(grad.detach() if grad.requires_grad else grad, memo)
    return twin
