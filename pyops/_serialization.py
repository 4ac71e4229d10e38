"""Pickling tensors.

Pickles name the `rebuild_` functions, so their place and their arguments can never change. A new
format gets a new function beside the old one.
"""

from __future__ import annotations

import pickle
from typing import Any, TypeVar

import numpy as np

from pyops._core import _dtype, ops
from pyops._core._copying import attributes_of
from pyops._core._tensor_base import Tensor
from pyops._exchange import _numpy
from pyops._runtime import _extension
from pyops.autograd._hooks import RemovableHandle

T = TypeVar("T", bound="Tensor")


def bytes_of(contiguous: Tensor) -> np.typing.NDArray[np.uint8]:
    flat = _extension.view(
        "pickle",
        contiguous,
        (contiguous.nbytes,),
        (1,),
        contiguous._offset * contiguous.itemsize,
        _dtype.uint8._code,
    )
    return _numpy.to_array(flat)


def _tensor_of(dtype: _dtype.dtype, shape: tuple[int, ...], elements: Any) -> Tensor:
    layout = ops.empty(shape, dtype=dtype, device="meta")
    if elements is None:
        return layout
    raw = np.frombuffer(elements, np.uint8)
    if len(raw) != layout.nbytes:
        raise ValueError(f"the pickle has {len(raw)} bytes for {dtype._name} {list(shape)}")
    # What came in band is copied, since the allocator's alignment suits the kernels better.
    may_share = len(raw) and raw.flags.writeable and not isinstance(elements, bytearray)
    if may_share and raw.ctypes.data % dtype.itemsize == 0:
        return _numpy.from_array(raw).view(dtype).view(shape)
    tensor = ops.empty(shape, dtype=dtype)
    bytes_of(tensor)[:] = raw
    return tensor


def rebuild_tensor_v1(
    cls: type[T], dtype: str, shape: tuple[int, ...], elements: Any, requires_grad: bool
) -> T:
    """`elements` is a buffer, little-endian and in row-major order, or None on the meta device."""
    tensor = _tensor_of(_dtype.BY_NAME[dtype], shape, elements)
    return _extension.TensorBase.__new__(cls, tensor).requires_grad_(requires_grad)


def rebuild_on_device_v1(
    device: str,
    cls: type[T],
    dtype: str,
    shape: tuple[int, ...],
    elements: Any,
    requires_grad: bool,
) -> T:
    moved = _tensor_of(_dtype.BY_NAME[dtype], shape, elements).to(device)
    return _extension.TensorBase.__new__(cls, moved).requires_grad_(requires_grad)


def rebuild_handle_v1(table: dict[object, Any], key: object) -> RemovableHandle:
    """The handle of a module's hook, which is `table[key]` unless it has been removed."""
    handle = ModuleHookHandle.__new__(ModuleHookHandle)
    handle._table, handle._key = table, key
    return handle


class ModuleHookHandle(RemovableHandle):
    """A module may keep one as an attribute, and is pickled with it."""

    def __reduce__(self) -> tuple[Any, ...]:
        return rebuild_handle_v1, (self._table, self._key)


def reduce(tensor: Tensor, as_buffer: bool = False) -> tuple[Any, ...]:
    elements: object = None
    if not tensor.is_meta:
        raw = bytes_of(tensor.detach().contiguous().cpu())
        elements = pickle.PickleBuffer(raw.data) if as_buffer else raw.tobytes()
    arguments = (type(tensor), tensor.dtype._name, tensor._sizes, elements, tensor.requires_grad)
    if not (tensor.is_cpu or tensor.is_meta):
        return rebuild_on_device_v1, (str(tensor.device), *arguments), attributes_of(tensor) or None
    return rebuild_tensor_v1, arguments, attributes_of(tensor) or None
