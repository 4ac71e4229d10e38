"""Turning a distribution's arguments into floating tensors."""

from __future__ import annotations

import numbers

import pyops
from pyops import Tensor
from pyops._core import _device
from pyops._runtime._errors import type_name


def broadcast(**arguments: Tensor | float) -> tuple[Tensor, ...]:
    """Numbers and integer tensors take the dtype of the floating tensors, or the default one."""
    dtype = None
    for name, value in arguments.items():
        if isinstance(value, Tensor):
            if value.is_complex():
                raise ValueError(f"{name} must be real, not {value.dtype}")
            if value.is_floating_point():
                dtype = pyops.promote_types(dtype or value.dtype, value.dtype)
        elif not isinstance(value, numbers.Real):
            raise ValueError(f"{name} must be a Tensor or a real number, not {type_name(value)}")
    dtype = dtype or pyops.get_default_dtype()
    device = _device.of_operands(v for v in arguments.values() if isinstance(v, Tensor))
    tensors = [pyops.as_tensor(value, dtype=dtype, device=device) for value in arguments.values()]
    shape = pyops.broadcast_shapes(*[tensor.shape for tensor in tensors])
    # Unlike a view of it, the argument itself follows a later `param.data = ...`.
    return tuple(tensor if tensor.shape == shape else tensor.expand(shape) for tensor in tensors)


def vectors(name: str, value: Tensor) -> Tensor:
    """For a parameter with one element for each category, along its last dimension."""
    if not isinstance(value, Tensor):
        raise ValueError(f"{name} must be a Tensor, not {type_name(value)}")
    (value,) = broadcast(**{name: value})
    if not value.ndim or not value.shape[-1]:
        raise ValueError(
            f"{name} needs a last dimension that is not empty, but has shape {list(value.shape)}"
        )
    return value
