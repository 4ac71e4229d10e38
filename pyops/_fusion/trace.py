"""One call of a fused function: the tensors that it has read."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

import pyops
from pyops import _numpy
from pyops._fusion.values import Unfusable, Value
from pyops._tensor import Tensor

if TYPE_CHECKING:
    from pyops._fusion.traced import Traced


def _example(tensor: Any) -> Tensor:
    if isinstance(tensor, np.ndarray | np.generic):
        return _numpy.from_array(np.asanyarray(tensor))._meta()
    return pyops.empty(tuple(tensor.shape), dtype=tensor.dtype, device="meta")


def _version(tensor: Any) -> int | None:
    try:
        return getattr(tensor, "_version", None)
    except RuntimeError:  # PyTorch counts no writes to an inference tensor
        return None


class Trace:
    """`memo` lasts from call to call. An equal step gets the very same value from it, so that a
    call's results identify its kernel."""

    def __init__(self, memo: dict[Any, Any], kind: type[Traced]) -> None:
        self.memo = memo
        self.kind = kind  # that of the results
        self.tensors: list[Any] = []
        self.is_open = True
        self.in_composite = False  # whose body expects pyops's dtypes, whatever the caller's are
        self._captured: dict[int, Value] = {}
        self._versions: list[int | None] = []
        self._default_dtype = pyops.get_default_dtype()

    def input(self, tensor: Any, kind: type[Traced]) -> Value:
        position, requires_grad = len(self.tensors), getattr(tensor, "requires_grad", False)
        key = (position, kind, tensor.dtype, tensor.shape, requires_grad, self._default_dtype)
        if (value := self.memo.get(key)) is None:
            value = self.memo[key] = Value(_example(tensor), requires_grad, position)
        self.tensors.append(tensor)
        self._versions.append(_version(tensor))
        if kind._rank > self.kind._rank:
            self.kind = kind
        return value

    def capture(self, tensor: Any, kind: type[Traced]) -> Value:
        """A tensor that is no argument, such as a module's weight."""
        if id(tensor) not in self._captured:
            self._captured[id(tensor)] = self.input(tensor, kind)
        return self._captured[id(tensor)]

    def require_unchanged(self) -> None:
        if self._versions != list(map(_version, self.tensors)):
            raise Unfusable("it changes a tensor that the kernel has yet to read")
