"""Changing the dtype, device or layout of all of a module's tensors."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

import pyops
from pyops._core import _dtype, _layout
from pyops._core._overrides import place_of
from pyops._tensor import Tensor
from pyops.nn._arguments import Device, DType

if TYPE_CHECKING:
    from pyops.nn._module import Module


def converter(
    device: Device | DType | Tensor = None,
    dtype: DType | bool = None,
    non_blocking: bool = False,
    *,
    memory_format: _layout.memory_format | None = None,
) -> Callable[[Tensor], Tensor]:
    """Takes the arguments of `Module.to`, whose first may also be a dtype or a tensor."""
    if isinstance(device, Tensor):
        dtype, device = device.dtype, device.device
    elif isinstance(device, _dtype.dtype):
        device, dtype = None, device
    if not (dtype is None or (isinstance(dtype, _dtype.dtype) and dtype._kind >= _dtype.FLOATING)):
        raise TypeError(f"Module.to(): the dtype must be floating or complex, not {dtype}")
    place = None if device is None else pyops.device(device)
    # A channels-last format suits one rank, and the other tensors stay as they are.
    rank = _layout.CHANNELS_LAST_NDIM.get(memory_format) if memory_format else None

    def converted(tensor: Tensor) -> Tensor:
        return tensor.to(
            place,
            dtype if tensor.dtype._kind >= _dtype.FLOATING else None,
            memory_format=memory_format if rank in (None, tensor.ndim) else None,
        )

    return converted


class Conversion:
    """A function that meets each tensor of a tree once, so that what was tied stays tied."""

    def __init__(self, function: Callable[[Tensor], Tensor]) -> None:
        self._function = function
        self._results: dict[Tensor, Tensor] = {}

    def __call__(self, tensor: Tensor) -> Tensor:
        if tensor not in self._results:
            result = self._function(tensor)
            self._results[tensor] = self._results[result] = result
        return self._results[tensor]

    def _in_place(self, leaf: Tensor) -> None:
        if self._results.get(leaf) is leaf:
            return
        with pyops.no_grad():
            leaf.data = self._function(leaf)
            if leaf.grad is not None:
                leaf.grad = self._function(leaf.grad)
        self._results[leaf] = leaf

    def convert_own(self, module: Module) -> None:
        """Parameters, and buffers that take gradients, stay the objects that an optimiser holds."""
        for name in (*module._parameter_names, *module._buffer_names):
            place = place_of(module, name)
            if (tensor := place[name]) is None:
                continue
            if tensor.is_leaf and (tensor.requires_grad or name in module._parameter_names):
                self._in_place(tensor)
            else:
                place[name] = self(tensor)
