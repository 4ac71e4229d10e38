"""Dropout, of elements or of whole channels."""

from __future__ import annotations

from pyops._core import _dtype, ops
from pyops._tensor import Tensor


def drop(input: Tensor, p: float, training: bool, shared: int) -> Tensor:
    """One draw decides for all of the last `shared` dimensions."""
    if not 0 <= p <= 1:
        raise ValueError(f"the probability {p} is not between 0 and 1")
    if not training or p == 0:
        return input
    if input.dtype._kind < _dtype.FLOATING:
        raise RuntimeError(f"elements of {input.dtype._name} cannot be scaled")
    scale = 1 / (1 - p) if p < 1 else 0.0
    if not shared:
        return ops._dropped(input, p, scale)
    shape = input._sizes[: input.ndim - shared] + (1,) * shared
    ones = ops.ones((), dtype=_dtype.float32, device=input.device).expand(shape)
    return ops._scale_kept(input, ops._dropped(ones, p, 1.0).bool(), scale)
