"""How a tensor's elements are arranged in memory."""

from __future__ import annotations

from collections.abc import Sequence


class _Constant:
    __slots__ = ("_name",)

    def __init__(self, name: str) -> None:
        self._name = name

    def __repr__(self) -> str:
        return f"pyops.{self._name}"

    def __reduce__(self) -> str:
        return self._name


class layout(_Constant):
    """Every tensor is `strided`."""

    __module__ = "pyops"
    __slots__ = ()


class memory_format(_Constant):
    """An order of dimensions in memory."""

    __module__ = "pyops"
    __slots__ = ()


strided = layout("strided")
contiguous_format = memory_format("contiguous_format")
preserve_format = memory_format("preserve_format")
channels_last = memory_format("channels_last")
channels_last_3d = memory_format("channels_last_3d")

CHANNELS_LAST_NDIM = {channels_last: 4, channels_last_3d: 5}


def dense_strides(sizes: Sequence[int], format: memory_format = contiguous_format) -> list[int]:
    order = list(range(len(sizes)))
    if format is preserve_format:
        raise RuntimeError("preserve_format names no order of its own, so it cannot be used here")
    if ndim := CHANNELS_LAST_NDIM.get(format):
        if len(sizes) != ndim:
            raise RuntimeError(f"{format} needs {ndim} dimensions, not {len(sizes)}")
        order.append(order.pop(1))
    strides, step = [0] * len(sizes), 1
    for dim in reversed(order):
        strides[dim] = step
        step *= sizes[dim] or 1
    return strides
