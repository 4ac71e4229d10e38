"""Whether a value is a bool, an integer, a float or complex."""

from __future__ import annotations

from collections.abc import Iterable
from functools import reduce

from pyops import _dtype
from pyops._runtime import lib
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


def promoted(tensors: Iterable[Tensor]) -> _dtype.dtype:
    """The dtype that holds them all, whatever their dimensions."""
    return _dtype.BY_CODE[reduce(lib.pyops_promote, {tensor.dtype._code for tensor in tensors})]
