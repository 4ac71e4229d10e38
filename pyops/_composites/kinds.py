"""Whether a value is a bool, an integer, a float or complex."""

from __future__ import annotations

from pyops import _dtype
from pyops._tensor import Tensor


def kind_of(value: Tensor | complex) -> int:
    if isinstance(value, Tensor):
        return value.dtype._kind
    if isinstance(value, int):
        return _dtype.BOOL if isinstance(value, bool) else _dtype.INTEGRAL
    return _dtype.FLOATING if isinstance(value, float) else _dtype.COMPLEX


def are_real_numbers(first: Tensor | complex, second: Tensor | complex) -> bool:
    """Whether they promote to an integral or a floating dtype."""
    return _dtype.BOOL < max(kind_of(first), kind_of(second)) < _dtype.COMPLEX
