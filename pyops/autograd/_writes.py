"""Changing a tensor in place, and its history with it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from pyops._core import _dtype, ops
from pyops._core._tensor_base import Tensor
from pyops._runtime import _extension
from pyops._runtime._extension import base_or_self
from pyops.autograd._hooks import move_retainer
from pyops.autograd._journal import set_history
from pyops.autograd._modes import call_in_mode
from pyops.autograd._node import AccumulateGrad, Edges, Node
from pyops.autograd._observers import with_tangents_of
from pyops.autograd._views import CopySlices


class CopyBackwards(Node):
    """A tensor after it was overwritten. Its inputs are the tensor before, and what was written."""

    __slots__ = ()

    def _backward(self, grad: Any, wanted: Edges, create_graph: bool) -> Sequence[Any]:
        return wanted[0] and ops.zeros((), dtype=grad.dtype, device=grad.device), grad

    def _forward(self, tangents: Sequence[Any], results: Edges) -> Sequence[Any] | None:
        written = tangents[1]
        return None if written is not None and written.is_complex() else (written,)


def is_recorded(target: Tensor, values: Iterable[object]) -> bool:
    """Whether a write that is computed from these values concerns autograd."""
    return _extension.edges(base_or_self(target), target, *values) is not None


def edge_of(value: object) -> Node | None:
    """The node that an operator would record for this input now."""
    edges = _extension.edges(value)
    return edges[0] if edges else None


def check_recorded_write(name: str, target: Tensor) -> None:
    base = base_or_self(target)
    if base._protection:
        raise RuntimeError(f"{name}(): {base._protection} cannot be changed in place; clone() it")
    if not _extension.grad_enabled():  # only its tangent changes
        return
    if isinstance(base._edge, AccumulateGrad):
        what = "a leaf" if base is target else "a view of a leaf"
        raise RuntimeError(
            f"{name}(): {what} that requires grad can be changed in place only under no_grad"
        )
    if target._view and not target._view.tracks and target.dtype._kind >= _dtype.FLOATING:
        if base.requires_grad:
            raise RuntimeError(
                f"{name}(): this view was made under no_grad, so a change to it cannot be "
                "recorded; make the view and the change in the same mode"
            )
        # It has missed no history. Its base may be a composite's temporary, which nobody has seen.
        target._view.tracks = True


def _recorded(node: type[Node], like: Tensor, inputs: Edges, *saved: object) -> Node | None:
    result = like._alias()
    _extension.record(node, result, inputs, *saved)
    return result._edge


def rewrite_history(target: Tensor, written: Node | None, fits: bool) -> None:
    """`written` is the node of what the target now holds, which `fits` it or was broadcast."""
    base = base_or_self(target)
    old, before = base._edge, edge_of(base)
    if target.dtype._kind < _dtype.FLOATING or not (written or before):
        return
    if base is target:
        new = written if fits else _recorded(CopyBackwards, target, (before, written))
    else:
        if written and not fits:
            written = _recorded(CopyBackwards, target, (None, written))
        new = _recorded(CopySlices, base, (before, written), target._meta())
    if base.requires_grad and not _extension.grad_enabled():
        new = with_tangents_of(new, old, base)
    set_history(base, new)
    move_retainer(old, new)
    if base._after_write:
        base._after_write()


def assign(
    name: str, target: Tensor, source: Tensor | complex, may_overlap_itself: bool = False
) -> None:
    if _extension.edges(base_or_self(target), target, source) is None:
        _extension.copy(name, target, source, may_overlap_itself)
        return
    check_recorded_write(name, target)
    written = edge_of(source)
    _extension.copy(name, target, source, may_overlap_itself)
    rewrite_history(target, written, fits=False)


def store_result(name: str, target: Tensor, result: Tensor) -> None:
    """Completes an in-place operator. Whatever its node saved of the target is copied first."""
    node = edge_of(result)
    if node is not None and node._saved:
        saved = [
            value.clone()
            if isinstance(value, Tensor)
            and value._storage_id
            and (value._storage_id == target._storage_id or value._may_overlap(target))
            else value
            for value in node._saved
        ]
        node._saved = _extension.save(*saved)
    _extension.copy(name, target, result, False)
    if node is not None and not node._fits(target):
        node = _recorded(CopyBackwards, target, (None, node))
    rewrite_history(target, node, fits=node is not None)


def become_view(name: str, target: Tensor, make_view: Callable[[Tensor], Tensor]) -> None:
    """Completes an in-place view operator, such as t_(): the target's old self becomes its base."""
    old = target._alias()
    old._edge, old._view = target._node, target._view
    view = call_in_mode(True, make_view, old)
    if view._storage_id != target._storage_id:
        raise RuntimeError(f"{name}(): the result is not a view, so it cannot replace the tensor")
    if isinstance(old._edge, AccumulateGrad) and view.requires_grad:
        if _extension.grad_enabled():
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
                "requires grad or has a tangent; detach() it, or call it under no_grad"
            )
