"""The kernel reads its inputs only when the function has returned, and must find what each step
saw. An input is copied if writes to it are likely and go uncounted. Any other is watched."""

from __future__ import annotations

from typing import Any

import numpy as np

from pyops._runtime import ffi
from pyops._tensor import Tensor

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


def _readable_address(tensor: Any) -> int:
    """That of a contiguous tensor in the CPU's memory, or else 0."""
    if not (getattr(tensor, "is_cpu", False) and tensor.is_contiguous()):
        return 0
    if isinstance(tensor, Tensor):
        return 0 if tensor._batch else tensor._address
    try:
        storage, address = tensor.untyped_storage(), int(tensor.data_ptr())
        return address if address + tensor.nbytes <= storage.data_ptr() + storage.nbytes() else 0
    except RuntimeError:  # it has no memory of its own
        return 0


def _sample(tensor: Any) -> bytes | None:
    if isinstance(tensor, np.ndarray):
        is_small = tensor.nbytes <= _COMPARED_WHOLE
        return (tensor if is_small else tensor.flat[:: tensor.size // _SAMPLES | 1]).tobytes()
    if not (address := _readable_address(tensor)):
        return None
    memory = memoryview(ffi.buffer(ffi.cast("char *", address), size := tensor.nbytes))
    # An odd step meets every byte of an element in turn.
    return bytes(memory if size <= _COMPARED_WHOLE else memory[:: size // _SAMPLES | 1])


def state(tensor: Any) -> object:
    """It changes with a write that is counted. The sample shows others, such as through `.data`."""
    return tensor._version if counts_writes(tensor) else None, _sample(tensor)
