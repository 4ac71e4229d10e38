"""Tensors made straight from a storage, with no history."""

from __future__ import annotations

import operator

from pyops._core import _dtype
from pyops._core._tensor_base import Tensor
from pyops._runtime import _extension

_PLACE = operator.attrgetter("_storage_id", "_offset", "_sizes", "_strides", "dtype")


def all_bytes(tensor: Tensor) -> Tensor:
    """The whole of its storage."""
    return _extension.view("view", tensor, (tensor._storage_bytes,), (1,), 0, _dtype.uint8._code)


def placed(like: Tensor, memory: Tensor, offset: int) -> Tensor:
    """A tensor with the layout and dtype of `like`, in the storage of `memory`."""
    return _extension.view("view", memory, like._sizes, like._strides, offset, like.dtype._code)


def same_view(a: Tensor, b: Tensor) -> bool:
    """Whether they are the same elements, under the same count of writes."""
    return bool(_PLACE(a) == _PLACE(b))


def relink(view: Tensor, base: Tensor, tracks: bool) -> None:
    """Tells autograd that one is a view of the other; see `ViewLink`."""
    _extension.link_view(view, base)
    assert view._view is not None
    view._view.tracks = tracks
