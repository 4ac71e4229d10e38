"""Tensors that register themselves when they are assigned to a module."""

from __future__ import annotations

from typing import Any, Self

import pyops
from pyops._core import _copying
from pyops._runtime import _errors, _extension
from pyops._tensor import Tensor


def _elements_of(name: str, data: Tensor | None) -> Tensor:
    if data is None:
        return pyops.empty(0)
    if not isinstance(data, Tensor):
        raise TypeError(f"{name}(): data must be a Tensor, not {_errors.type_name(data)}")
    return data.detach()


class Parameter(Tensor):
    """A leaf that a module trains. It shares the memory of `data`, but not its history."""

    def __new__(cls, data: Tensor | None = None, requires_grad: bool = True) -> Self:
        parameter = _extension.TensorBase.__new__(cls, _elements_of("Parameter", data))
        return parameter.requires_grad_(requires_grad)

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        """Without `grad`, which would be added to the first gradient of a copied model."""
        return _copying.deep_copy(self, memo, with_grad=False)

    def __repr__(self) -> str:
        return f"Parameter containing:\n{super().__repr__()}"


class Buffer(Tensor):
    """State that a module keeps but does not train. `state_dict` has it if it is `persistent`."""

    persistent: bool

    def __new__(cls, data: Tensor | None = None, *, persistent: bool = True) -> Self:
        buffer = _extension.TensorBase.__new__(cls, _elements_of("Buffer", data))
        buffer.persistent = persistent
        return buffer.requires_grad_(data is not None and data.requires_grad)
