"""Basic indexing: integers, slices, None and Ellipsis."""

from __future__ import annotations

import operator
from typing import Any

import numpy as np

import pyops
from pyops._calls.parameters import MISSING, Parameter, convert
from pyops._errors import BadIndexError
from pyops._tensor import Tensor
from pyops.autograd import _writes

_VALUE = Parameter(
    "value", ("Tensor", "Scalar"), optional=False, keyword_only=False, default=MISSING
)


def _position(item: Any) -> int:
    is_mask = isinstance(item, bool) or getattr(item, "dtype", None) in (pyops.bool, np.dtype(bool))
    if not is_mask and hasattr(item, "__index__") and not getattr(item, "ndim", 0):
        return operator.index(item)
    raise BadIndexError(
        f"an index must be an integer, a slice, None or ..., not this {type(item).__name__}"
    )


def _bound(bound: Any) -> int | None:
    return None if bound is None else operator.index(bound)


def getitem(tensor: Tensor, index: Any) -> Tensor:
    if type(index) is int:
        return tensor.select(0, index)
    items = index if isinstance(index, tuple) else (index,)
    markers = [item for item in items if item is None or item is ...]
    used = len(items) - len(markers)
    if used > tensor.ndim:
        raise BadIndexError(f"too many indices ({used}) for a tensor of {tensor.ndim} dimensions")
    if markers.count(...) > 1:
        raise BadIndexError("an index can have only one ...")
    view, dim = tensor, 0
    for item in items:
        if isinstance(item, slice):
            if item.start is not None or item.stop is not None or item.step is not None:
                step = 1 if item.step is None else operator.index(item.step)
                view = pyops.slice(view, dim, _bound(item.start), _bound(item.stop), step)
            dim += 1
        elif item is None:
            view = view.unsqueeze(dim)
            dim += 1
        elif item is ...:
            dim += tensor.ndim - used
        else:
            view = view.select(dim, item if type(item) is int else _position(item))
    return pyops._whole(tensor) if view is tensor else view


def setitem(tensor: Tensor, index: Any, value: Any) -> None:
    view, source = getitem(tensor, index), convert(_VALUE, value)
    if source is MISSING:
        raise TypeError(f"expected a tensor or a number to assign, not {type(value).__name__}")
    while isinstance(source, Tensor) and source.ndim > view.ndim and source._sizes[0] == 1:
        source = source.select(0, 0)
    is_one_value = not isinstance(source, Tensor) or not source.ndim
    _writes.assign("__setitem__", view, source, may_overlap_itself=is_one_value)
