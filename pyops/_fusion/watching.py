"""A kernel reads its inputs later than the function does, and must find what that saw. A write that
the trace sees has its readers computed first. This finds the others, by comparing elements."""

from __future__ import annotations

import zlib
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pyops._runtime._library import ffi
from pyops._tensor import Tensor

_BYTES = ffi.typeof("char *")
ALWAYS_WHOLE = 4096  # bytes
_SAMPLES = 64  # of a larger tensor, in a call that does not compare all of it
_CHUNK = 1 << 16  # elements

Memory = memoryview | NDArray[Any] | None


def memory_at(address: int, tensor: Any, is_contiguous: bool) -> Memory:
    """The bytes of a contiguous tensor, or an array of any other's elements."""
    if not (address and (size := tensor.nbytes)):
        return None
    if is_contiguous:
        return memoryview(ffi.buffer(ffi.cast(_BYTES, address), size))
    before, after = reach(tensor)
    span = ffi.buffer(ffi.cast(_BYTES, address - before), before + after)
    strides = [stride * tensor.itemsize for stride in tensor.stride()]
    return np.ndarray(tuple(tensor.shape), f"V{tensor.itemsize}", span, before, strides)


def memory_of(tensor: Tensor) -> Memory:
    is_elsewhere = tensor._device_code or tensor._batch
    return None if is_elsewhere else memory_at(tensor._address, tensor, tensor._contiguous)


def reach(tensor: Any) -> tuple[int, int]:
    """How many bytes its elements span before its address, and from its address on."""
    steps = [(size - 1) * step for size, step in zip(tensor.shape, tensor.stride(), strict=True)]
    before, after = -sum(min(s, 0) for s in steps), sum(max(s, 0) for s in steps) + 1
    return before * tensor.itemsize, after * tensor.itemsize


def _checksum(memory: memoryview | NDArray[Any]) -> int:
    crc, array = 0, np.asarray(memory)
    for chunk in np.nditer(array, ["external_loop", "buffered"], buffersize=_CHUNK):
        crc = zlib.crc32(np.ascontiguousarray(chunk).view(np.uint8).data, crc)
    return crc


def elements(memory: Memory, whole: bool) -> object:
    if memory is None or memory.nbytes <= ALWAYS_WHOLE:
        return None if memory is None else memory.tobytes()
    if whole:
        return _checksum(memory)
    items = memory if isinstance(memory, memoryview) else memory.flat
    return items[:: len(items) // _SAMPLES | 1].tobytes()  # odd, to vary the byte
