"""Copies for saved tensors whose memory may change without their version counting it.

That is memory which NumPy or another library can write to, or which is about to be written through
`.data`. The extension finds them; see csrc/python/sharing.c.
"""

from __future__ import annotations

import weakref
from typing import Any

from pyops._core import _geometry, ops
from pyops._core._storage import all_bytes, placed
from pyops._core._tensor_base import Tensor
from pyops._runtime import _extension

_WORTH_SHARING = 4096  # bytes
# A saved tensor that has the last copy of these elements. A weight may be saved at every step of a
# sequence, and one copy serves them all.
_latest: weakref.WeakValueDictionary[tuple[Any, ...], Tensor] = weakref.WeakValueDictionary()


def _copy_of(saved: Tensor) -> Tensor:
    """Elements that repeat, as after `expand`, are copied once."""
    start, end = _geometry.extent(saved)
    if saved._batch or end - start >= saved.nbytes:
        return saved.clone()
    memory = all_bytes(saved)[start:end].clone()
    return placed(saved, memory, saved._offset - start // saved.itemsize)


def _keep_values(tensors: list[Tensor]) -> None:
    for saved in tensors:
        copy = _copy_of(saved)
        copy._set_version(saved._version)  # so that an earlier write is still noticed
        if not saved._batch and copy._storage_bytes >= _WORTH_SHARING:
            key = (saved._pointer, saved._sizes, saved._strides, saved.dtype, saved._device_code)
            earlier = _latest.get(key)
            if earlier is not None and _can_serve(earlier._alias(), copy):
                copy = placed(copy, earlier, copy._offset)
            _latest[key] = saved
        saved._become(copy)


def _can_serve(earlier: Tensor, copy: Tensor) -> bool:
    if earlier._is_shared or earlier._version != copy._version:
        return False
    return bool(ops.equal(all_bytes(earlier), all_bytes(copy)))


_extension.register(keep_values=_keep_values)
