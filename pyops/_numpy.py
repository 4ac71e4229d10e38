"""Sharing memory with NumPy arrays."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from pyops import _dtype, _gate
from pyops._layout import dense_strides

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from pyops._tensor import Tensor

_TO_NUMPY = {each: np.dtype(each._name) for each in _dtype.BY_CODE if each is not _dtype.bfloat16}
FROM_NUMPY = {numpy_dtype: each for each, numpy_dtype in _TO_NUMPY.items()}


class _Exporter:
    """The base of an array. It holds an alias, since the tensor itself may be given new memory."""

    def __init__(self, tensor: Tensor) -> None:
        self._tensor = tensor._alias()
        self.__array_interface__ = {
            "version": 3,
            "shape": tensor._sizes,
            "strides": tuple([stride * tensor.dtype.itemsize for stride in tensor._strides]),
            "typestr": _TO_NUMPY[tensor.dtype].str,
            "data": (tensor._address, tensor._read_only),
        }


def to_array(tensor: Tensor) -> NDArray[Any]:
    if tensor.is_meta:
        raise TypeError("a tensor on the meta device has no elements to convert")
    if tensor.dtype not in _TO_NUMPY:
        raise TypeError(f"NumPy has no {tensor.dtype._name}; convert the tensor with float() first")
    return np.asarray(_Exporter(tensor))


def readable(tensor: Tensor) -> NDArray[Any]:
    """The values of any tensor, in an array that may or may not share its memory."""
    is_half = tensor.dtype in (_dtype.float16, _dtype.bfloat16)
    return to_array(tensor.detach().float() if is_half else tensor)


def from_array(array: object) -> Tensor:
    if not isinstance(array, np.ndarray):
        raise TypeError(f"expected a NumPy array, not {type(array).__name__}")
    if hasattr(array, "mask"):
        raise TypeError("a tensor cannot hold the mask of a masked array; use its filled() method")
    if not array.dtype.isnative:
        raise ValueError(f"the array's byte order ({array.dtype.str}) is not this machine's")
    if array.dtype not in FROM_NUMPY:
        raise TypeError(f"a tensor cannot hold the array's dtype, {array.dtype}")
    steps = [divmod(stride, array.itemsize) for stride in array.strides]
    uneven = any(rest and size > 1 for (_, rest), size in zip(steps, array.shape, strict=True))
    if uneven or not array.flags.aligned:
        raise ValueError("the array's memory is not aligned to its elements; copy it first")
    address, read_only = array.__array_interface__["data"]
    # NumPy gives an empty array zero strides, which would pass for an expanded tensor's.
    strides = [stride for stride, _ in steps] if array.size else dense_strides(array.shape)
    return _gate.adopt(
        array, address, array.shape, strides, FROM_NUMPY[array.dtype]._code, read_only
    )
