"""All parameters as one vector, and back."""

from __future__ import annotations

from collections.abc import Iterable

import pyops
from pyops._runtime import _errors
from pyops._tensor import Tensor


def parameters_to_vector(parameters: Iterable[Tensor]) -> Tensor:
    """Their elements in a row, with their history."""
    return pyops.cat([parameter.reshape(-1) for parameter in parameters])


@pyops.no_grad()
def vector_to_parameters(vec: Tensor, parameters: Iterable[Tensor]) -> None:
    """Copies consecutive parts of `vec` into the parameters."""
    if not isinstance(vec, Tensor):
        raise TypeError(f"vector_to_parameters(): expected a tensor, not {_errors.type_name(vec)}")
    listed = list(parameters)
    sizes = [parameter.numel() for parameter in listed]
    if vec.shape != (sum(sizes),):
        raise RuntimeError(
            f"vector_to_parameters(): the parameters have {sum(sizes)} elements, but the vector "
            f"has shape {list(vec.shape)}"
        )
    for parameter, part in zip(listed, vec.split(sizes), strict=True):
        parameter.copy_(part.reshape(parameter.shape))
