"""Sharing memory with NumPy arrays."""

from __future__ import annotations

import importlib
import sys
from typing import TYPE_CHECKING, Any

import numpy as np

from pyops._core import _dtype
from pyops._core._tensor_base import Tensor
from pyops._runtime import _errors, _extension

if TYPE_CHECKING:
    from numpy.typing import NDArray


TO_NUMPY = {each: np.dtype(each._name) for each in _dtype.BY_CODE if each is not _dtype.bfloat16}
FROM_NUMPY = {numpy_dtype: each for each, numpy_dtype in TO_NUMPY.items()}
_TYPE_STRINGS = {each: TO_NUMPY.get(each, np.dtype(np.uint16)).str for each in _dtype.BY_CODE}
_OPERATORS = ("add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "matmul")
_ARITHMETIC = {
    *(f"__{prefix}{name}__" for name in _OPERATORS for prefix in ("", "r", "i")),
    *(f"__{name}__" for name in ("array_ufunc", "array_function", "array_wrap")),
}


def has_own_arithmetic(array: NDArray[Any]) -> bool:
    """Whether it is of a subclass whose bare numbers mean less, as with units or a mask."""
    if type(array) is np.ndarray:
        return False
    own = (base for base in type(array).__mro__ if base not in (np.ndarray, np.memmap))
    return any(not _ARITHMETIC.isdisjoint(vars(base)) for base in own)


def dtype_of(numpy_dtype: np.dtype[Any]) -> _dtype.dtype | None:
    if (found := FROM_NUMPY.get(numpy_dtype)) is not None:
        return found
    is_bfloat16 = numpy_dtype.type is getattr(sys.modules.get("ml_dtypes"), "bfloat16", None)
    return _dtype.bfloat16 if is_bfloat16 and numpy_dtype.isnative else None


def _numpy_bfloat16() -> np.dtype[Any]:
    try:
        scalar_type: type[np.generic] = importlib.import_module("ml_dtypes").bfloat16
    except ImportError:
        raise TypeError(
            "NumPy has no bfloat16; install ml_dtypes, or convert the tensor with float() first"
        ) from None
    return np.dtype(scalar_type)


def numpy_dtype(dtype: _dtype.dtype) -> np.dtype[Any]:
    return _numpy_bfloat16() if dtype is _dtype.bfloat16 else TO_NUMPY[dtype]


class _Exporter:
    """The base of an array. It holds an export, since the tensor itself may be given new memory."""

    def __init__(self, tensor: Tensor) -> None:
        self._tensor = tensor = tensor._exported()
        size = tensor.dtype.itemsize
        self.__array_interface__ = {
            "version": 3,
            "shape": tensor._sizes,
            "strides": tuple([stride * size for stride in tensor._strides]),
            "typestr": _TYPE_STRINGS[tensor.dtype],
            "data": (tensor._address, tensor._read_only),
        }


def to_array(tensor: Tensor) -> NDArray[Any]:
    if tensor.is_meta:
        raise _errors.NoDataToConvertError("a tensor on the meta device has no elements to convert")
    if tensor._device_code:
        raise TypeError(f"NumPy cannot read a tensor on {tensor.device}; copy it with cpu() first")
    array = np.asarray(_Exporter(tensor))
    return array.view(_numpy_bfloat16()) if tensor.dtype is _dtype.bfloat16 else array


def readable(tensor: Tensor) -> NDArray[Any]:
    """The values of any tensor, in an array that may or may not share its memory."""
    if not (tensor.is_cpu or tensor.is_meta):
        tensor = tensor.detach().cpu()
    is_half = tensor.dtype in (_dtype.float16, _dtype.bfloat16)
    return to_array(tensor.detach().float() if is_half else tensor)


def require_bare_numbers(array: NDArray[Any]) -> None:
    if has_own_arithmetic(array):
        if hasattr(array, "mask"):
            raise TypeError(
                "a tensor cannot hold the mask of a masked array; use its filled() method"
            )
        raise TypeError(
            f"an array of type {type(array).__name__} has arithmetic of its own, which a tensor "
            "would lose; if its bare numbers are meant, pass numpy.asarray() of it"
        )


def from_array(array: object) -> Tensor:
    if not isinstance(array, np.ndarray):
        raise TypeError(f"expected a NumPy array, not {type(array).__name__}")
    require_bare_numbers(array)
    if (dtype := dtype_of(array.dtype)) is None:
        if not array.dtype.isnative:
            raise ValueError(f"the array's byte order ({array.dtype.str}) is not this machine's")
        raise TypeError(f"a tensor cannot hold the array's dtype, {array.dtype}")
    if dtype is _dtype.bfloat16:  # which the buffer protocol cannot describe
        array = array.view(np.uint16)
    if (tensor := _extension.adopt_array(array, dtype._code)) is None:
        raise ValueError("the array's memory is not aligned to its elements; copy it first")
    return tensor


def read_array(array: Any) -> Tensor:
    """Shares the array's memory if a tensor can, and copies it if not."""
    array = np.asanyarray(array)
    try:
        return from_array(array)
    except ValueError:
        return from_array(array.astype(array.dtype.newbyteorder("="), order="C"))
