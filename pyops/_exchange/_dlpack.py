"""Sharing memory through DLPack."""

from __future__ import annotations

from typing import Any, Protocol

import numpy as np

from pyops._core import _device, _dtype
from pyops._core._layout import dense_strides
from pyops._core._tensor_base import Tensor
from pyops._exchange import _numpy
from pyops._runtime import _backends, _extension

_CODES = {"int": 0, "uint": 1, "float": 2, "bfloat": 4, "complex": 5, "bool": 6}
_CODE_OF = {each: _CODES[each._name.rstrip("0123456789")] for each in _dtype.BY_CODE}
_DTYPES = {(code, 8 * each.itemsize, 1): each for each, code in _CODE_OF.items()}
_ON_CPU = (1, 0)


class Array(Protocol):
    """Any library's tensor, in the type stubs."""

    def __dlpack_device__(self) -> Any: ...


def runs_backwards(tensor: Tensor) -> bool:
    """PyTorch ends the process when it is handed a negative stride."""
    return min((0, *tensor._strides)) < 0


def place_of(device: _device.device) -> tuple[int, int]:
    """DLPack's device type and index."""
    if (code := _backends.get(device.type).dlpack_type) is None:
        problem = "has no memory" if device == _device.META else "has no type in DLPack"
        raise BufferError(f"a {device.type} tensor {problem}")
    return code, device.index or 0


def _device_at(place: tuple[int, int]) -> _device.device | None:
    name = _backends.type_in_dlpack(place[0])
    return None if name is None else _device.device(name, 0 if name == "cpu" else place[1])


def capsule_of(tensor: Tensor, versioned: bool = True, copied: bool = False) -> object:
    place = place_of(tensor.device) if tensor._device_code else _ON_CPU
    return _extension.to_dlpack(tensor, _CODE_OF[tensor.dtype], versioned, copied, *place)


def export(
    tensor: Tensor,
    stream: object,
    max_version: tuple[int, int] | None,
    device: tuple[int, int] | None,
    copy: bool | None,
) -> object:
    if tensor.requires_grad or _extension.edges(tensor):
        raise BufferError("DLPack cannot carry a gradient; export detach() instead")
    place = tensor.device if device is None else _device_at(device)
    moves = place != tensor.device
    if place is None or (moves and (copy is False or place != _device.CPU)):
        raise BufferError(
            f"a {tensor.device} tensor cannot be exported to the DLPack device {device}"
        )
    versioned = max_version is not None and max_version[0] >= 1
    if copy is None:
        copy = moves or runs_backwards(tensor)
    if copy:
        tensor = tensor.to(place, copy=True)
    elif runs_backwards(tensor):
        raise BufferError("a tensor with negative strides is exported only as a copy")
    elif tensor._read_only and not versioned:
        raise BufferError("the memory is read-only, which DLPack before 1.0 cannot say")
    tensor._protect_saved()
    _backends.get(place.type).before_export(place.index or 0, stream)
    return capsule_of(tensor._exported(), versioned, copied=bool(copy))


def _capsule_from(source: Any, copy: bool | None) -> object:
    if not hasattr(source, "__dlpack__"):
        if type(source).__name__ != "PyCapsule":
            raise TypeError(f"from_dlpack(): a {type(source).__name__} has no __dlpack__ method")
        return source
    if isinstance(source, np.ndarray):
        _numpy.require_bare_numbers(source)
    # PyTorch keeps this sign outside the memory, and exports the memory without it.
    if getattr(source, "is_neg", bool)():
        raise BufferError("from_dlpack(): the tensor is lazily negated; use its resolve_neg()")
    device = (
        _device_at(source.__dlpack_device__()) if hasattr(source, "__dlpack_device__") else None
    )
    stream = device and _backends.get(device.type).dlpack_stream
    ordering = {} if stream is None else {"stream": stream}
    try:
        sharing = {"copy": False} if copy is False else {}
        return source.__dlpack__(max_version=(1, 0), **ordering, **sharing)
    except TypeError:  # a producer from before DLPack 1.0
        return source.__dlpack__(**ordering)


def _adopt(capsule: object, may_copy: bool) -> Tensor:
    owner, address, sizes, given, place, element, read_only = _extension.take_dlpack(capsule)
    if (device := _device_at(place)) is None:
        raise BufferError(
            f"from_dlpack(): the memory is on DLPack device {place[0]}, which has no back end"
        )
    if (dtype := _DTYPES.get(element)) is None:
        code, bits, lanes = element
        raise BufferError(
            f"from_dlpack(): no dtype has DLPack's type code {code}, {bits} bits and {lanes} lanes"
        )
    if 0 in sizes:
        return _extension.empty(sizes, dtype._code, device._code)
    if not address:
        raise BufferError("from_dlpack(): the tensor has elements but no memory")
    strides = dense_strides(sizes) if given is None else given
    if address % dtype.to_real().itemsize == 0:
        return _extension.adopt(
            owner, address, sizes, strides, dtype._code, read_only, device._code, True
        )
    if not may_copy:
        raise BufferError("from_dlpack(): the memory is not aligned to its elements")
    steps = [*(stride * dtype.itemsize for stride in strides), 1]
    raw = _extension.adopt(
        owner, address, (*sizes, dtype.itemsize), steps, _dtype.uint8._code, True, device._code
    )
    return raw.reshape(-1).clone().view(dtype).view(sizes)


def from_dlpack(
    ext_tensor: Any, *, device: _device.device | str | None = None, copy: bool | None = None
) -> Tensor:
    """A tensor that shares the memory of any object with `__dlpack__`, or of a DLPack capsule.

    Read-only memory stays read-only. `copy=True` always copies, and `copy=False` never does.
    """
    if device is not None and _device.device(device) == _device.META:
        raise BufferError(f"from_dlpack(): cannot import to the device {device}")
    if isinstance(ext_tensor, Tensor) and ext_tensor._node is None:
        tensor = ext_tensor._alias()  # which shares its count of writes too
    else:
        tensor = _adopt(_capsule_from(ext_tensor, copy), may_copy=copy is not False)
    if device is not None and _device.device(device)._code != tensor._device_code:
        if copy is False:
            raise BufferError(f"from_dlpack(): moving from {tensor.device} to {device} is a copy")
        return tensor.to(device)
    return tensor.clone() if copy else tensor
