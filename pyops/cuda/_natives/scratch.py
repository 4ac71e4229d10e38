"""New contiguous tensors on the device of another."""

from __future__ import annotations

from collections.abc import Sequence

from pyops._core import _dtype
from pyops._runtime import _extension
from pyops._tensor import Tensor


def empty(beside: Tensor, sizes: Sequence[int], dtype: _dtype.dtype) -> Tensor:
    return _extension.empty(sizes, dtype._code, beside._device_code)


def zeros(beside: Tensor, sizes: Sequence[int], dtype: _dtype.dtype) -> Tensor:
    tensor = empty(beside, sizes, dtype)
    _extension.copy("zeros", tensor, 0, False)
    return tensor
