"""Indexing with integers, slices, None, Ellipsis, and tensors of indices or of bools."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

from pyops._batching.tensors import every_example, holds_anywhere, is_remote
from pyops._calls.parameters import MISSING, Parameter, convert
from pyops._composites import scattering
from pyops._composites.copying import as_elements_of, narrowed
from pyops._composites.scattering import Places
from pyops._core import _dtype, _geometry, ops
from pyops._exchange._foreign import untraced
from pyops._runtime import _extension
from pyops._runtime._errors import BadIndexError
from pyops._tensor import Tensor
from pyops.autograd import _writes

_VALUE = Parameter(
    "value", ("Tensor", "Scalar"), optional=False, keyword_only=False, default=MISSING
)
_BASIC = {int, slice, type(None), type(...)}
_MASKS = (_dtype.bool, _dtype.uint8)
_LONGEST_TUPLE = 32
_PLAIN_VALUES = {Tensor, float, int, bool}
_select = _extension.indexer(ops.select, ops.slice, ops.unsqueeze)


def _items(index: Any) -> Sequence[Any]:
    if isinstance(index, tuple):
        return index
    # As in PyTorch, a short list that holds more than numbers stands for a tuple.
    is_short_list = isinstance(index, list) and len(index) < _LONGEST_TUPLE
    if is_short_list and not all(isinstance(item, int | float | np.generic) for item in index):
        return tuple(index)
    return (index,)


def _normalised(item: Any) -> Any:
    """A basic index, or a tensor."""
    if not isinstance(item, Tensor):
        is_array = isinstance(item, list | tuple | range | bool | np.bool_) or hasattr(
            item, "__dlpack__"
        )
        if not is_array:
            if hasattr(item, "__index__"):
                return operator.index(item)
            raise BadIndexError(
                "an index must be an integer, a slice, None, ..., or a tensor or list of integers "
                f"or bools, not {type(item).__name__}"
            )
        given, item = item, ops.as_tensor(item)
        if isinstance(given, Sequence) and not item._numel:
            item = item.long()
    _require_index_dtype(item)
    is_number = not (item.ndim or item.dtype in _MASKS or item._batch or item.is_meta)
    return item.item() if is_number else item


def _require_index_dtype(index: Tensor) -> None:
    if index.dtype._kind > _dtype.INTEGRAL:
        raise BadIndexError(f"an index must hold integers or bools, not {index.dtype._name}")


def _dims_used(item: Any) -> int:
    if isinstance(item, Tensor) and item.dtype in _MASKS:
        return item.ndim
    return item is not None and item is not ...


def _pick(view: Tensor, dim: int, index: Tensor) -> Places:
    if index.dtype is _dtype.uint64:  # a cast would wrap the greatest to negative indices
        index = index.clamp(max=(1 << 63) - 1)
    if index.dtype not in _MASKS:
        if index.dtype is not _dtype.int64 or index._device_code != view._device_code:
            index = index.to(view.device, _dtype.int64)
        return Places(index, dim, 1)
    sizes = view._sizes[dim : dim + index.ndim]
    if index._sizes != sizes:
        raise BadIndexError(
            f"a mask of shape {list(index._sizes)} does not fit the sizes {list(sizes)} from "
            f"dimension {dim}"
        )
    places = ops.argwhere(index.flatten()).view(-1)
    return Places(
        places if places._device_code == view._device_code else places.to(view.device),
        dim,
        index.ndim,
    )


def _apply(tensor: Tensor, index: Any) -> tuple[Tensor, list[Places]]:
    """The view that the basic indices select, and what the others pick from it."""
    items = [item if type(item) in _BASIC else _normalised(item) for item in _items(index)]
    picks: list[tuple[int, Tensor]] = []
    view = _select(tensor, tuple(items), picks)
    return view, [_pick(view, *pick) for pick in picks]


def _merged(view: Tensor, picks: list[Places]) -> tuple[Tensor, Places]:
    """One index for all. Dimensions that are not neighbours first move to the front."""
    if len(picks) == 1:
        return view, picks[0]
    try:
        _geometry.broadcast(*(pick.entries._sizes for pick in picks))
    except RuntimeError as error:
        raise BadIndexError(f"the indices' {error}") from None
    entries: Tensor | int = 0
    for pick in picks:
        size = view.shape[pick.dim : pick.dim + pick.span].numel()
        entries = ops._ravel_step(entries, pick.entries, size)
    assert isinstance(entries, Tensor)
    if is_remote(entries) or holds_anywhere(entries < 0):
        for pick in picks:
            size = view.shape[pick.dim : pick.dim + pick.span].numel()
            scattering.require_in_range(pick.entries, pick.dim, size, wraps=True)
    dims = [pick.dim + k for pick in picks for k in range(pick.span)]
    if picks[-1].dim + picks[-1].span - picks[0].dim == len(dims):
        return view, Places(entries, picks[0].dim, len(dims), False)
    return view.movedim(dims, range(len(dims))), Places(entries, 0, len(dims), False)


def getitem(tensor: Tensor, index: Any) -> Tensor:
    view: Tensor | None = _select(tensor, index, None)
    if view is None:
        # The commonest index of all needs no view, and none of the steps that find one.
        if (
            type(index) is Tensor
            and 0 < index.ndim <= tensor.ndim
            and index.dtype._kind < _dtype.FLOATING
        ):
            return ops._gather(tensor, *_pick(tensor, 0, index))
        return _picked(tensor, index)
    return ops._whole(tensor) if view is tensor else view


@untraced
def _picked(tensor: Tensor, index: Any) -> Tensor:
    view, picks = _apply(tensor, index)
    if picks:
        view, pick = _merged(view, picks)
        return ops._gather(view, *pick)
    return ops._whole(tensor) if view is tensor else view


def _without_leading_ones(source: Tensor, ndim: int) -> Tensor:
    while source.ndim > ndim and source._sizes[0] == 1:
        source = source.select(0, 0)
    return source


def _store(view: Tensor, picks: list[Places], values: Tensor, accumulate: bool) -> None:
    view, pick = _merged(view, picks)
    shape = _geometry.addressed(view._sizes, pick.entries._sizes, pick.dim, pick.span)
    values = _without_leading_ones(values, len(shape))
    _geometry.expanded(values._sizes, values._strides, shape)
    (scattering.accumulate if accumulate else ops._scatter_)(view, values, *pick)


def _fill_unknown_places(tensor: Tensor, mask: Any, value: Tensor | complex) -> bool:
    """`x[mask] = number` needs no count of the mask's elements."""
    if not isinstance(mask, Tensor) or mask.dtype is not _dtype.bool:
        return False
    is_slow_to_count = is_remote(mask) and mask.device == tensor.device
    if (
        not (mask._batch or mask.is_meta or is_slow_to_count)
        or (isinstance(value, Tensor) and value.ndim)
        or mask._sizes != tensor._sizes[: mask.ndim]
    ):
        return False
    tensor.masked_fill_(mask.view(mask._sizes + (1,) * (tensor.ndim - mask.ndim)), value)
    return True


@untraced
def setitem(tensor: Tensor, index: Any, value: Any) -> None:
    source = value if type(value) in _PLAIN_VALUES else convert(_VALUE, value)
    if source is MISSING:
        raise TypeError(f"expected a tensor or a number to assign, not {type(value).__name__}")
    if (view := _select(tensor, index, None)) is None:
        if _fill_unknown_places(tensor, index, source):
            return
        view, picks = _apply(tensor, index)
        if picks:
            _store(view, picks, as_elements_of(source, view), False)
            return
    if isinstance(source, Tensor):
        source = _without_leading_ones(narrowed(source, view.dtype), view.ndim)
    is_one_value = not isinstance(source, Tensor) or not source.ndim
    _writes.assign("__setitem__", view, source, may_overlap_itself=is_one_value)


def index_put(
    tensor: Tensor, indices: Sequence[Tensor | None], values: Tensor, accumulate: bool
) -> Tensor:
    picks, dim = [], 0
    for index in indices:
        used = 1 if index is None else _dims_used(index)
        if dim + used > tensor.ndim:
            raise BadIndexError(f"too many indices for a tensor of {tensor.ndim} dimensions")
        if index is not None:
            _require_index_dtype(index)
            picks.append(_pick(tensor, dim, index))
        dim += used
    if not picks:
        raise RuntimeError("expected at least one tensor of indices")
    _store(tensor, picks, values, accumulate)
    return tensor


def _require_values(count: int, values: Tensor) -> None:
    if count > len(values):
        raise RuntimeError(f"the mask has {count} places, and source {len(values)} values")


def masked_scatter_(tensor: Tensor, mask: Tensor, source: Tensor) -> Tensor:
    picked, values = mask.expand(tensor._sizes).reshape(-1), source.reshape(-1)
    if not (mask._batch or mask.is_meta):
        places = ops.argwhere(picked).squeeze(1)
        _require_values(len(places), values)
        return ops._scatter_(tensor, values[: len(places)], places, 0, tensor.ndim, False)
    if holds_anywhere((count := picked.count_nonzero()) > len(values)):
        _require_values(int(every_example(count).amax()), values)
    # There is no one list of places, so each element looks up the value that it would get.
    padded = ops.cat((values.new_zeros(1), values))
    chosen = padded.take(picked.cumsum(0) * picked).view(tensor._sizes)
    return tensor.copy_(ops.where(mask, chosen, tensor))
