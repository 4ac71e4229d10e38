"""Operators that are called with CuPy arrays. As NumPy's do, they yield to a tensor."""

from __future__ import annotations

import sys
from dataclasses import replace
from typing import Any

from pyops._calls.foreign import Call
from pyops._core import _device
from pyops._core._trees import mapped
from pyops._tensor import Tensor
from pyops.cuda import _array_interface, _streams


def take(call: Call) -> Any:
    cupy = sys.modules["cupy"]
    adopted: dict[int, tuple[Tensor, Any]] = {}
    streams: dict[_device.device, int] = {}

    def ours(value: Any) -> Any:
        if not isinstance(value, cupy.ndarray):
            return value
        if id(value) not in adopted:
            device = _device.device("cuda", value.device.id)
            adopted[id(value)] = _array_interface.adopt(value, device), value
            streams[device] = cupy.cuda.get_current_stream(value.device.id).ptr
            _streams.follow(device, streams[device])
        return adopted[id(value)][0]

    def theirs(value: Any) -> Any:
        if not isinstance(value, Tensor):
            return value
        same = (array for tensor, array in adopted.values() if tensor is value)
        if (array := next(same, None)) is not None:
            return array
        # Unlike DLPack, this interface lets a view keep its negative strides.
        return value if call.has_own_tensors or not value.is_cuda else cupy.asarray(value)

    inner = replace(call, values=mapped(ours, call.values), out=mapped(ours, call.out))
    inner.resizable = inner.out is call.out
    try:
        result = inner.run()
    finally:
        for device, stream in streams.items():
            _streams.hand_over(device, stream)
    return mapped(theirs, result)
