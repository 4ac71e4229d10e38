"""The kernel reads its inputs only when the function has returned, and must find what each step
saw. An input is copied if writes to it are likely and go uncounted. Any other is watched."""

from __future__ import annotations

from typing import Any

import numpy as np

from pyops._runtime import ffi
from pyops._tensor import Tensor

_BYTES = ffi.typeof("char *")
_COMPARED_WHOLE = 4096  # bytes
_SAMPLES = 64  # of a larger tensor, which it would cost as much to compare as to compute on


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


def _place(tensor: Any) -> tuple[int, int] | None:
    """The address and the length of a contiguous tensor in the CPU's memory."""
    if isinstance(tensor, Tensor):
        is_readable = tensor._contiguous and not (tensor._device_code or tensor._batch)
        return (tensor._address, tensor._numel * tensor.dtype.itemsize) if is_readable else None
    if not (getattr(tensor, "is_cpu", False) and tensor.is_contiguous()):
        return None
    try:
        storage, address, size = tensor.untyped_storage(), tensor.data_ptr(), tensor.nbytes
        return (address, size) if address + size <= storage.data_ptr() + storage.nbytes() else None
    except RuntimeError:  # it has no memory of its own
        return None


def state(tensor: Any) -> object:
    """It changes with a write that is counted. Its elements show others, as through `.data`."""
    if isinstance(tensor, np.ndarray):
        is_small = tensor.nbytes <= _COMPARED_WHOLE
        return (tensor if is_small else tensor.flat[:: tensor.size // _SAMPLES | 1]).tobytes()
    version = tensor._version if counts_writes(tensor) else None
    address, size = _place(tensor) or (0, 0)
    if not address:
        return version
    memory = ffi.buffer(ffi.cast(_BYTES, address), size)
    if size <= _COMPARED_WHOLE:
        return version, memory[:]
    return version, memoryview(memory)[:: size // _SAMPLES | 1].tobytes()  # odd, to vary the byte
