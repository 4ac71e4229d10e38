"""Functions that a backward pass calls on its way."""

from __future__ import annotations

import weakref
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, Self

from pyops._core._tensor_base import Tensor
from pyops._runtime import _extension

if TYPE_CHECKING:
    from pyops.autograd._node import Node

Hook = Callable[..., Any]
Table = dict[object, Hook]


class RemovableHandle:
    """Removes a hook, by `remove()` or at the end of a `with` block."""

    def __init__(self, table: Table, hook: Hook) -> None:
        if not callable(hook):
            raise TypeError(f"a hook must be callable, and a {type(hook).__name__} is not")
        self._table, self._key = table, object()
        table[self._key] = hook

    def remove(self) -> None:
        self._table.pop(self._key, None)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.remove()


def _require_alike(hook: Hook, old: Tensor | None, new: object) -> None:
    if old is None or new is None:
        return
    found = getattr(new, "_summary", None) if isinstance(new, _extension.TensorBase) else None
    if found != old._summary:
        name = getattr(hook, "__name__", type(hook).__name__)
        raise RuntimeError(
            f"the hook {name} replaced {old._summary} by {found or f'a {type(new).__name__}'}"
        )


def through(table: Table, gradients: Sequence[Any], *others: Any) -> tuple[Any, ...]:
    """Each hook of a node may replace the whole tuple."""
    gradients = tuple(gradients)
    for hook in list(table.values()):
        if (changed := hook(gradients, *others)) is None:
            continue
        if not isinstance(changed, tuple | list) or len(changed) != len(gradients):
            raise RuntimeError(f"a node's hook must give None, or {len(gradients)} gradients")
        for old, new in zip(gradients, changed, strict=True):
            _require_alike(hook, old, new)
        gradients = tuple(changed)
    return gradients


class Hooks:
    """Those of one node, and of the tensor whose gradient it receives."""

    may_follow_accumulating = False  # on any leaf, which spares most passes a search for such hooks

    def __init__(self) -> None:
        self.of_tensor: Table = {}
        self.before: Table = {}
        self.after: Table = {}
        self.after_accumulating: Table = {}
        # These need every gradient of the pass, and the leaf's other hooks wait for them.
        self.after_pass: Table = {}
        self.retainer: weakref.ref[Tensor] | None = None  # the tensor that keeps its gradient

    @property
    def wants_early_gradient(self) -> bool:
        return bool(self.after_accumulating) and not self.after_pass

    def on_gradient(self, gradient: Tensor) -> Tensor:
        for hook in list(self.of_tensor.values()):
            if (changed := hook(gradient)) is not None:
                _require_alike(hook, gradient, changed)
                gradient = changed
        return gradient


def hooks_of(node: Node) -> Hooks:
    if node._hooks is None:
        node._hooks = Hooks()
    return node._hooks


def move_retainer(old: Node | None, new: Node | None) -> None:
    """After an in-place change, a tensor retains the gradient of its new value."""
    if old and new and old is not new and old._hooks and old._hooks.retainer:
        hooks_of(new).retainer, old._hooks.retainer = old._hooks.retainer, None
