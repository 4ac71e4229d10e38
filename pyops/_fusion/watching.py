"""The kernel reads its inputs only when the function has returned, and must find what each step
saw. An input is copied if writes to it are likely and go uncounted. Any other is watched."""

from __future__ import annotations

import zlib
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pyops._runtime._library import ffi
from pyops._tensor import Tensor

_BYTES = ffi.typeof("char *")
_ALWAYS_WHOLE = 4096  # bytes
_SAMPLES = 64  # of a larger tensor, in a call that does not compare all of it
_CHUNK = 1 << 16  # elements


def counts_writes(tensor: Any) -> bool:
    """Arrays do not, and nor do PyTorch's inference tensors."""
    return isinstance(tensor, Tensor) or (
        hasattr(tensor, "is_inference") and not tensor.is_inference()
    )


def snapshot(tensor: Any, earlier: Any) -> Any:
    """A copy, which is the earlier one if that still has the same elements."""
    if earlier is not None and (earlier.shape, earlier.dtype) == (tensor.shape, tensor.dtype):
        is_array = isinstance(tensor, np.ndarray)
        if earlier.tobytes() == tensor.tobytes() if is_array else (earlier == tensor).all():
            return earlier
    return tensor.clone() if hasattr(tensor, "clone") else tensor.copy(order="K")


def _memory(tensor: Any) -> memoryview | NDArray[Any] | None:
    """The bytes of a contiguous tensor, or an array of any other's elements. None off the CPU."""
    if isinstance(tensor, Tensor):
        if tensor._device_code or tensor._batch:
            return None
        address, is_contiguous = tensor._address, tensor._contiguous
    elif getattr(tensor, "is_cpu", False):
        try:
            address, is_contiguous = tensor.data_ptr(), tensor.is_contiguous()
            stored = tensor.untyped_storage().nbytes()
        except RuntimeError:  # it has no memory of its own
            return None
        reach = tensor.nbytes if is_contiguous else _reach(tensor)[1]
        if tensor.storage_offset() * tensor.itemsize + reach > stored:  # its storage was shrunk
            return None
    else:
        return None
    if not (address and (size := tensor.nbytes)):
        return None
    if is_contiguous:
        return memoryview(ffi.buffer(ffi.cast(_BYTES, address), size))
    before, after = _reach(tensor)
    span = ffi.buffer(ffi.cast(_BYTES, address - before), before + after)
    strides = [stride * tensor.itemsize for stride in tensor.stride()]
    return np.ndarray(tuple(tensor.shape), f"V{tensor.itemsize}", span, before, strides)


def _reach(tensor: Any) -> tuple[int, int]:
    """How many bytes its elements span before its address, and from its address on."""
    steps = [(size - 1) * step for size, step in zip(tensor.shape, tensor.stride(), strict=True)]
    before, after = -sum(min(s, 0) for s in steps), sum(max(s, 0) for s in steps) + 1
    return before * tensor.itemsize, after * tensor.itemsize


def _checksum(memory: memoryview | NDArray[Any]) -> int:
    crc, array = 0, np.asarray(memory)
    for chunk in np.nditer(array, ["external_loop", "buffered"], buffersize=_CHUNK):
        crc = zlib.crc32(np.ascontiguousarray(chunk).view(np.uint8).data, crc)
    return crc


def is_large(tensor: Any) -> bool:
    return bool(tensor.nbytes > _ALWAYS_WHOLE)


def state(tensor: Any, whole: bool) -> object:
    """It changes with a write that is counted. Its elements show others, as through `.data`."""
    memory: Any
    if isinstance(tensor, np.ndarray):
        version, memory = None, tensor
    else:
        version, memory = tensor._version if counts_writes(tensor) else None, _memory(tensor)
    if memory is None:
        return version
    if memory.nbytes <= _ALWAYS_WHOLE:
        return version, memory.tobytes()
    if whole:
        return version, _checksum(memory)
    items = memory if isinstance(memory, memoryview) else memory.flat
    return version, items[:: len(items) // _SAMPLES | 1].tobytes()  # odd, to vary the byte
