"""Views that address the storage directly."""

from __future__ import annotations

from collections.abc import Sequence

from pyops._composites.creation import allocate
from pyops._core import _device, _layout, _resizing, ops
from pyops._runtime import _extension
from pyops._tensor import Tensor
from pyops.autograd._views import tracked_base


def as_strided(
    tensor: Tensor, size: Sequence[int], stride: Sequence[int], storage_offset: int | None
) -> Tensor:
    offset = tensor._offset if storage_offset is None else storage_offset
    # The result may reach elements outside `tensor`, whose gradient only its base can take.
    return ops._restride(tracked_base(tensor), size, stride, offset, tensor.dtype)


def resize_(
    tensor: Tensor, size: Sequence[int], memory_format: _layout.memory_format | None
) -> Tensor:
    if tensor._sizes == tuple(size) and memory_format is None:
        return tensor
    if tensor.requires_grad or _extension.edges(tensor):
        raise RuntimeError("a tensor that requires grad, or has a tangent, cannot be resized")
    _resizing.resize(tensor, allocate(size, tensor.dtype, _device.META, memory_format))
    return tensor
