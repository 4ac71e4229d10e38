"""The shape of a tensor."""

from __future__ import annotations

import math
import operator
from collections.abc import Iterable
from typing import Any, Self, SupportsIndex, overload

from pyops._core import _geometry
from pyops._runtime._errors import BadIndexError


class Size(tuple[int, ...]):
    """A tuple of sizes, which stays a Size when it is sliced, joined or repeated."""

    __module__ = "pyops"
    __slots__ = ()

    def __new__(cls, sizes: Iterable[SupportsIndex] = ()) -> Self:
        return tuple.__new__(cls, map(operator.index, sizes))

    def numel(self) -> int:
        return math.prod(self)

    @overload
    def __getitem__(self, index: SupportsIndex) -> int: ...
    @overload
    def __getitem__(self, index: slice) -> Size: ...
    def __getitem__(self, index: SupportsIndex | slice) -> int | Size:
        item = tuple.__getitem__(self, index)
        return tuple.__new__(Size, item) if isinstance(item, tuple) else item

    def __add__(self, other: tuple[Any, ...]) -> Size:
        return Size(tuple(self) + other)

    def __radd__(self, other: tuple[Any, ...]) -> Size:
        # `some_list += size` asks here first.
        return Size(other + tuple(self)) if isinstance(other, tuple) else NotImplemented

    def __mul__(self, count: SupportsIndex) -> Size:
        return Size(tuple(self) * count)

    def __repr__(self) -> str:
        return f"pyops.Size({list(self)})"


def along(name: str, values: tuple[int, ...], dim: int) -> int:
    try:
        return values[dim]
    except IndexError:
        message = f"{name}(): a tensor of {len(values)} dimensions has no dimension {dim}"
        raise BadIndexError(message) from None


class Count(int):
    """A tensor's `size`, which NumPy and the array API read as a number, and PyTorch code calls."""

    _sizes: tuple[int, ...]

    @overload
    def __call__(self) -> Size: ...
    @overload
    def __call__(self, dim: int) -> int: ...
    def __call__(self, dim: int | None = None) -> Size | int:
        return tuple.__new__(Size, self._sizes) if dim is None else along("size", self._sizes, dim)

    def __reduce__(self) -> tuple[Any, ...]:
        return int, (int(self),)


def broadcast_shapes(*shapes: SupportsIndex | Iterable[SupportsIndex]) -> Size:
    """The shape that tensors of these shapes broadcast to. A number is the shape of a vector."""
    sizes = [Size(shape if isinstance(shape, Iterable) else (shape,)) for shape in shapes]
    for size in sizes:
        if min(size, default=0) < 0:
            raise RuntimeError(f"broadcast_shapes(): shape {list(size)} has a negative size")
    return Size(_geometry.broadcast(*sizes))
