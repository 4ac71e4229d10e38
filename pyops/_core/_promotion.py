"""Questions about type promotion, which the runtime's table answers."""

from __future__ import annotations

from collections.abc import Iterable
from functools import reduce

import numpy as np

from pyops._core import _dtype, _settings, ops
from pyops._core._tensor_base import Tensor
from pyops._runtime import _errors
from pyops._runtime._library import lib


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


def computed_in(result: Tensor) -> _dtype.dtype:
    """The dtype that a kernel's operands were promoted to, or the float that integers became."""
    common = _dtype.BY_CODE[result._common_code]
    return result.dtype if common._kind < _dtype.FLOATING <= result.dtype._kind else common


def _require_dtypes(name: str, *values: object) -> None:
    for value in values:
        if not isinstance(value, _dtype.dtype):
            raise TypeError(f"{name}(): expected a dtype, not {_errors.type_name(value)}")


def promote_types(type1: _dtype.dtype, type2: _dtype.dtype) -> _dtype.dtype:
    """The dtype in which two tensors of these dtypes are added, if both have dimensions.

    >>> pyops.promote_types(pyops.uint8, pyops.int8)
    pyops.int16
    """
    _require_dtypes("promote_types", type1, type2)
    code: int = lib.pyops_promote(type1._code, type2._code)
    return _dtype.BY_CODE[code]


def can_cast(from_: _dtype.dtype, to: _dtype.dtype) -> bool:
    """Whether a result of the first dtype may be stored in an output of the second.

    It may lose precision, but not go down the order of bool, integral, floating and complex.
    """
    _require_dtypes("can_cast", from_, to)
    return from_._kind <= to._kind


def _ranked(value: object) -> tuple[int, _dtype.dtype]:
    if isinstance(value, Tensor):
        return 2 if value.ndim else 1, value.dtype
    if isinstance(value, np.ndarray):
        return _ranked(ops.from_numpy(value))
    if isinstance(value, int | float | complex):
        return 0, _settings.default_dtype_of_kind(kind_of(value))
    raise TypeError(f"result_type(): expected a tensor or a number, not {_errors.type_name(value)}")


def result_type(tensor: Tensor | complex, other: Tensor | complex) -> _dtype.dtype:
    """The dtype of `tensor + other`.

    A number yields to a tensor, and a 0-dim tensor to one with dimensions, unless it is of a higher
    kind.

    >>> pyops.result_type(pyops.ones(2, dtype=pyops.int8), 1.5)
    pyops.float32
    """
    (low_rank, low), (high_rank, high) = _ranked(tensor), _ranked(other)
    if low is high:
        return low
    if low_rank == high_rank:
        return promote_types(low, high)
    if low_rank > high_rank:
        low, high = high, low
    if low._kind <= high._kind:
        return high
    return high._complex if high.is_floating_point else low
