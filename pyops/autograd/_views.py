"""The history of views.

A view is first recorded like any result. Once its base is written to, that history is out of date,
and is replaced by one step from the base, worked out from the strides alone. Nothing here depends
on which operators made the view.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from pyops._core import _dtype, _geometry, ops
from pyops._core._tensor_base import Tensor
from pyops._runtime import _extension
from pyops._runtime._extension import base_or_self
from pyops.autograd._hooks import move_retainer
from pyops.autograd._node import Carrier, Edges, Node
from pyops.autograd._observers import duals_for, observing, open_levels, thread

_WIDEST_ELEMENT = 16


class ViewLink(_extension.LinkBase):
    """`seen` is the base's node when the view's was made. A view made under no_grad has no history
    and never gains one: it does not `track`."""

    __slots__ = ()

    def edge_of(self, view: Tensor) -> Node | None:
        is_current = self._base._edge is self.seen and self._base._view is None
        if is_current and (not open_levels or view._version == self._version):
            return view._edge
        if (base := self.base_of(view)) is None:
            return view._edge
        if has_changed := base._edge is not self.seen:
            self.seen, old = base._edge, view._edge
            # Only a write gives a base a grad_fn. Detaching it or making it a leaf is no write.
            if self.tracks and not base.is_leaf:
                view._edge = _StridedView(view, (self.seen,), (base._meta(),))
                move_retainer(old, view._edge)
        if (has_changed or view._version != self._version) and duals_for((base._edge, view._edge)):
            self._version = view._version
            _take_tangents(view, base)
        return view._edge


_extension.register(link_type=ViewLink)


def tracked_base(tensor: Tensor) -> Tensor:
    """The tensor whose history covers all of the storage that this one's may be asked about."""
    return base_or_self(tensor) if tensor._view and tensor._view.tracks else tensor


class _Mirror:
    """The part of a storage that some tensors lie in, as a layout for buffers of gradients."""

    def __init__(self, *tensors: Tensor) -> None:
        starts, ends = zip(*map(_geometry.extent, tensors), strict=True)
        self._start = min(starts) // _WIDEST_ELEMENT * _WIDEST_ELEMENT
        self._bytes = -((self._start - max(ends)) // _WIDEST_ELEMENT) * _WIDEST_ELEMENT

    def window(self, buffer: Tensor, like: Tensor) -> Tensor:
        offset = like._offset - self._start // like.itemsize
        return ops._restride(buffer, like._sizes, like._strides, offset, like.dtype)

    def blank(self, like: Tensor, values: Tensor) -> Tensor:
        return ops.zeros(self._bytes // like.itemsize, dtype=like.dtype, device=values.device)

    def spread(self, values: Tensor, like: Tensor) -> Tensor:
        """A buffer with each value added at the place of that element of `like`."""
        length = self._bytes // like.itemsize
        if like._overlaps_itself():
            return ops._unstride(
                values, like._strides, like._offset - self._start // like.itemsize, length
            )
        buffer = self.blank(like, values)
        self.window(buffer, like).copy_(values)
        return buffer

    def collect(self, buffer: Tensor, like: Tensor) -> Tensor:
        """The window of `like`. Elements that share a place share its value equally."""
        window = self.window(buffer, like)
        if not like._overlaps_itself():
            return window
        ones = ops.ones(like._sizes, dtype=like.dtype, device=buffer.device)
        return window / self.window(self.spread(ones, like), like)


def view_gradient(grad: Tensor, view: Tensor, base: Tensor) -> Tensor:
    """The gradient of a base, from that of any view of its storage. Only their layouts are used."""
    mirror = _Mirror(view, base)
    return mirror.collect(mirror.spread(grad, view), base)


def _take_tangents(view: Tensor, base: Tensor) -> None:
    """After a write to their storage, a view's tangent is that part of its base's."""
    duals, mirror = thread.observers.duals, _Mirror(view, base)
    for depth, level in enumerate(duals if view.dtype._kind >= _dtype.FLOATING else ()):
        if (tangent := level.tangent_at(base._edge)) is not None:
            with observing(duals=duals[:depth]):
                tangent = mirror.window(mirror.spread(tangent, base), view)
            view._edge = view._edge or Carrier(view, (), ())
        if view._edge:
            level.assign(view._edge, tangent)


class _StridedView(Node, operator="as_strided"):
    __slots__ = ()

    def _backward(self, grad: Any, wanted: Edges, create_graph: bool) -> Sequence[Any]:
        assert self._saved is not None
        return (view_gradient(grad, self._output, *self._saved),)


class CopySlices(Node):
    """A base after a write through a view. Its inputs are the base before, and what was written."""

    __slots__ = ()

    def _backward(self, grad: Any, wanted: Edges, create_graph: bool) -> Sequence[Any]:
        assert self._saved is not None
        base, (view,) = self._output, self._saved
        mirror = _Mirror(view, base)
        buffer = mirror.spread(grad, base)
        written = mirror.collect(buffer, view).clone() if wanted[1] else None
        mirror.window(buffer, view).zero_()
        return mirror.collect(buffer, base), written

    def _forward(self, tangents: Sequence[Any], results: Edges) -> Sequence[Any] | None:
        assert self._saved is not None
        base, (view,), (before, written) = self._output, self._saved, tangents
        if base._overlaps_itself() or view._overlaps_itself():
            return None
        mirror = _Mirror(view, base)
        buffer = mirror.blank(base, written) if before is None else mirror.spread(before, base)
        mirror.window(buffer, view).copy_(0 if written is None else written)
        return (mirror.window(buffer, base),)
