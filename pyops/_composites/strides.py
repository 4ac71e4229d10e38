"""Views that address the storage directly."""

from __future__ import annotations

from collections.abc import Sequence

import pyops
from pyops._tensor import Tensor
from pyops.autograd._views import tracked_base


def as_strided(
    tensor: Tensor, size: Sequence[int], stride: Sequence[int], storage_offset: int | None
) -> Tensor:
    offset = tensor._offset if storage_offset is None else storage_offset
    # The result may reach elements outside `tensor`, whose gradient only its base can take.
    return pyops._restride(tracked_base(tensor), size, stride, offset, tensor.dtype)
