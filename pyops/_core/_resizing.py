"""Giving a tensor another shape in its own memory, which grows with all its views if it must."""

from __future__ import annotations

import weakref

from pyops._core import _dtype
from pyops._core._storage import all_bytes, placed, relink
from pyops._core._tensor_base import Tensor
from pyops._runtime import _extension


def _bytes_needed(tensor: Tensor, model: Tensor) -> int:
    return (tensor._offset + model._numel) * tensor.itemsize if model._numel else 0


def is_window(tensor: Tensor) -> bool:
    """Whether it is a part of another tensor, whose other elements it would spill over."""
    if tensor._view is None or not tensor._numel:
        return False
    former = _extension.base_or_self(tensor)._former_base
    return former is None or former() is not tensor


def require_room(tensor: Tensor, model: Tensor, prefix: str = "") -> None:
    if _bytes_needed(tensor, model) > tensor._storage_bytes > 0 and tensor._is_shared:
        raise RuntimeError(
            f"{prefix}{tensor._summary} cannot grow to shape {list(model._sizes)}, since another "
            "library shares its memory and would be left with the old; clone() it first"
        )


def _grow(tensor: Tensor, size: int) -> None:
    """Saved tensors stay in the old memory, which keeps the values that their nodes saw."""
    old = all_bytes(tensor)
    memory = _extension.empty((size,), _dtype.uint8._code, tensor._device_code)
    _extension.copy("resize_", placed(old, memory, 0), old, False)
    storages = {tensor._memory_id: memory}  # `.data` has a storage and a version of its own
    moves = []
    for sharer in _extension.sharers(tensor) or [tensor]:
        if sharer._storage_id not in storages:
            storages[sharer._storage_id] = memory._unversioned()
        moved = placed(sharer, storages[sharer._storage_id], sharer._offset)
        moved._set_version(sharer._version)
        moves.append((sharer, moved))
    for sharer, moved in moves:
        sharer._become(moved)


def resize(tensor: Tensor, model: Tensor) -> None:
    """Gives the tensor the sizes and strides of a dense model of its dtype."""
    require_room(tensor, model)
    if (size := _bytes_needed(tensor, model)) > tensor._storage_bytes:
        _grow(tensor, size)
    link, base = tensor._view, _extension.base_or_self(tensor)
    tensor._replace_elements(placed(model, tensor, tensor._offset))
    tensor._view = link
    # A view's history is a part of its base's, so the base must cover every view's elements.
    family = [each for each in _extension.sharers(tensor) if _extension.base_or_self(each) is base]
    if len(family) > 1 and base._node is None:
        count = base._storage_bytes // base.itemsize
        whole = _extension.view("resize_", base, (count,), (1,), 0, base.dtype._code)
        whole._former_base = base._former_base or weakref.ref(base)
        for member in family:
            relink(member, whole, member._view is None or member._view.tracks)
