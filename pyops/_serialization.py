"""Pickling tensors.

Pickles name the `rebuild_` functions, so their place and their arguments can never change. A new
format gets a new function beside the old one.
"""

from __future__ import annotations

import pickle
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

import pyops
from pyops import _dtype, _gate, _numpy
from pyops._hooks import RemovableHandle

if TYPE_CHECKING:
    from pyops._tensor import Tensor

T = TypeVar("T", bound="Tensor")
_AUTOGRAD_STATE = ("_grad", "_leaf", "_protection", "_after_write", "_export", "_former_base")


def bytes_of(contiguous: Tensor) -> np.typing.NDArray[np.uint8]:
    flat = _gate.view(
        "pickle",
        contiguous,
        (contiguous.nbytes,),
        (1,),
        contiguous._offset * contiguous.itemsize,
        _dtype.uint8._code,
    )
    return _numpy.to_array(flat)


def attributes_of(tensor: Tensor) -> dict[str, Any]:
    return {name: value for name, value in vars(tensor).items() if name not in _AUTOGRAD_STATE}


def _tensor_of(dtype: _dtype.dtype, shape: tuple[int, ...], elements: Any) -> Tensor:
    raw = np.frombuffer(elements, np.uint8)
    layout = pyops.empty(shape, dtype=dtype, device="meta")
    if len(raw) != layout.nbytes:
        raise ValueError(f"the pickle has {len(raw)} bytes for {dtype._name} {list(shape)}")
    # What came in band is copied, since the allocator's alignment suits the kernels better.
    may_share = len(raw) and raw.flags.writeable and not isinstance(elements, bytearray)
    if may_share and raw.ctypes.data % dtype.itemsize == 0:
        return _numpy.from_array(raw).view(dtype).view(shape)
    tensor = pyops.empty(shape, dtype=dtype)
    bytes_of(tensor)[:] = raw
    return tensor


def rebuild_tensor_v1(
    cls: type[T], dtype: str, shape: tuple[int, ...], elements: Any, requires_grad: bool
) -> T:
    """`elements` is a buffer, little-endian and in row-major order, or None on the meta device."""
    if elements is None:
        tensor = pyops.empty(shape, dtype=_dtype.BY_NAME[dtype], device="meta")
    else:
        tensor = _tensor_of(_dtype.BY_NAME[dtype], shape, elements)
    return _gate.TensorBase.__new__(cls, tensor).requires_grad_(requires_grad)


def rebuild_on_device_v1(
    device: str,
    cls: type[T],
    dtype: str,
    shape: tuple[int, ...],
    elements: Any,
    requires_grad: bool,
) -> T:
    moved = rebuild_tensor_v1(pyops.Tensor, dtype, shape, elements, False).to(device)
    return _gate.TensorBase.__new__(cls, moved).requires_grad_(requires_grad)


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
