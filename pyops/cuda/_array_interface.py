"""Sharing memory through `__cuda_array_interface__`, version 3."""

from __future__ import annotations

from typing import Any

import numpy as np

from pyops._core import _device, _layout
from pyops._exchange import _numpy
from pyops._runtime import _extension
from pyops._tensor import Tensor
from pyops.cuda import _driver, _streams


def describe(tensor: Tensor) -> dict[str, Any]:
    if _extension.edges(tensor) is not None:
        raise RuntimeError("__cuda_array_interface__ cannot carry a gradient; use detach() first")
    _streams.hand_over(tensor.device, _streams.LEGACY)
    size, dtype = tensor.dtype.itemsize, _numpy.TO_NUMPY.get(tensor.dtype)
    return {
        "version": 3,
        "shape": tensor._sizes,
        "strides": None if tensor._contiguous else tuple([n * size for n in tensor._strides]),
        "typestr": f"<V{size}" if dtype is None else dtype.str,
        "data": (tensor._address if tensor._numel else 0, tensor._read_only),
        "stream": _streams.LEGACY,
    }


def _device_of(address: int) -> _device.device:
    _driver.require()
    which = _driver.bindings("driver").CUpointer_attribute.CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL
    return _device.device("cuda", int(_driver.call("cuPointerGetAttribute", which, address)))


def adopt(array: Any, device: _device.device | None = None) -> Tensor:
    """The same memory. pyops's work on it comes after what is on the array's stream now."""
    described = array.__cuda_array_interface__
    if described.get("mask") is not None:
        raise TypeError("a tensor cannot hold the mask of a masked array")
    if (dtype := _numpy.FROM_NUMPY.get(np.dtype(described["typestr"]))) is None:
        raise TypeError(f"a tensor cannot hold the array's dtype, {described['typestr']}")
    sizes, (address, read_only) = tuple(described["shape"]), described["data"]
    if 0 in sizes:
        return _extension.empty(sizes, dtype._code, (device or _device.device("cuda"))._code)
    size, given = dtype.itemsize, described.get("strides")
    steps = given or [n * size for n in _layout.dense_strides(sizes)]
    is_uneven = any(step % size for step, n in zip(steps, sizes, strict=True) if n > 1)
    if is_uneven or not address or address % dtype.to_real().itemsize:
        raise ValueError("the array's memory is not aligned to its elements; copy it first")
    device = device or _device_of(address)
    strides = [step // size for step in steps]
    tensor = _extension.adopt(
        array, address, sizes, strides, dtype._code, bool(read_only), device._code, True
    )
    _streams.follow(device, described.get("stream") or _streams.LEGACY)
    return tensor
