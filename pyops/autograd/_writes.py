"""Changing a tensor in place, and its history with it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import pyops
from pyops import _dtype, _gate
from pyops._node import AccumulateGrad, Edges, Node
from pyops._tensor import Tensor
from pyops.autograd._modes import call_in_mode
from pyops.autograd._views import CopySlices, base_or_self


class CopyBackwards(Node):
    """A tensor after it was overwritten. Its inputs are the tensor before, and what was written."""

    __slots__ = ()

    def _backward(self, grad: Any, wanted: Edges, create_graph: bool) -> Sequence[Any]:
        return wanted[0] and pyops.zeros((), dtype=grad.dtype, device=grad.device), grad


def is_recorded(target: Tensor, values: Iterable[object]) -> bool:
    """Whether a write that is computed from these values concerns autograd."""
    return _gate.edges(base_or_self(target), target, *values) is not None


def check_recorded_write(name: str, target: Tensor) -> None:
    base = base_or_self(target)
    if isinstance(base._edge, AccumulateGrad):
        what = "a leaf" if base is target else "a view of a leaf"
        raise RuntimeError(
            f"{name}(): {what} that requires grad can be changed in place only under no_grad"
        )
    if target._view and not target._view.tracks and target.dtype._kind >= _dtype.FLOATING:
        raise RuntimeError(
            f"{name}(): this view was made under no_grad, so a change to it cannot be recorded; "
            "make the view and the change in the same mode"
        )


def _rewrite_history(target: Tensor, written: Node | None, fits: bool) -> None:
    base = base_or_self(target)
    if target.dtype._kind < _dtype.FLOATING or not (written or base._edge):
        return
    if base is target:
        target._edge = written if fits else CopyBackwards(target, (target._edge, written), ())
        return
    if written and not fits:
        written = CopyBackwards(target, (None, written), ())
    base._edge = CopySlices(base, (base._edge, written), (target._meta(),))


def assign(
    name: str, target: Tensor, source: Tensor | complex, may_overlap_itself: bool = False
) -> None:
    if not is_recorded(target, (source,)):
        _gate.copy(name, target, source, may_overlap_itself)
        return
    check_recorded_write(name, target)
    written = source._history if isinstance(source, Tensor) else None
    _gate.copy(name, target, source, may_overlap_itself)
    _rewrite_history(target, written, fits=False)


def store_result(name: str, target: Tensor, result: Tensor) -> None:
    """Completes an in-place operator. Whatever its node saved of the target is copied first."""
    node = result._history
    if node is not None and node._saved:
        saved = [
            value.clone()
            if isinstance(value, Tensor)
            and value._storage_id
            and (value._storage_id == target._storage_id or value._may_overlap(target))
            else value
            for value in node._saved
        ]
        node._saved = _gate.save(*saved)
    _gate.copy(name, target, result, False)
    if node is not None and not node._fits(target):
        node = CopyBackwards(target, (None, node), ())
    _rewrite_history(target, node, fits=node is not None)


def become_view(name: str, target: Tensor, make_view: Callable[[Tensor], Tensor]) -> None:
    """Completes an in-place view operator, such as t_(): the target's old self becomes its base."""
    old = target._alias()
    old._edge, old._view = target._history, target._view
    view = call_in_mode(True, make_view, old)
    if view._storage_id != target._storage_id:
        raise RuntimeError(f"{name}(): the result is not a view, so it cannot replace the tensor")
    if isinstance(old._edge, AccumulateGrad) and view.requires_grad:
        if _gate.grad_enabled():
            check_recorded_write(name, target)
        target._replace_elements(view)
    else:
        target._become(view)
        target._edge, target._view = view._edge, view._view


def refuse_recording(name: str, targets: Iterable[Tensor], *values: object) -> None:
    for target in targets:
        if target.dtype._kind >= _dtype.FLOATING and is_recorded(target, values):
            raise RuntimeError(
                f"{name}(): autograd cannot follow a write to an output argument, and an argument "
                "requires grad; call it under no_grad"
            )
