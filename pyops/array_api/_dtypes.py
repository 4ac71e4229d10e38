"""The standard's questions about dtypes."""

from __future__ import annotations

import functools
from typing import NamedTuple

import pyops
from pyops._core import _dtype
from pyops._runtime import _errors
from pyops._tensor import Tensor

Kind = _dtype.dtype | str | tuple[_dtype.dtype | str, ...]

_SIGNED = {_dtype.int8, _dtype.int16, _dtype.int32, _dtype.int64}
_UNSIGNED = {_dtype.uint8, _dtype.uint16, _dtype.uint32, _dtype.uint64}
_KINDS = {
    "bool": {_dtype.bool},
    "signed integer": _SIGNED,
    "unsigned integer": _UNSIGNED,
    "integral": _SIGNED | _UNSIGNED,
    "real floating": {each for each in _dtype.BY_CODE if each.is_floating_point},
    "complex floating": {each for each in _dtype.BY_CODE if each.is_complex},
    "numeric": set(_dtype.BY_CODE) - {_dtype.bool},
}


class FloatingLimits(NamedTuple):
    bits: int
    eps: float
    max: float
    min: float
    smallest_normal: float
    dtype: _dtype.dtype


class IntegerLimits(NamedTuple):
    bits: int
    max: int
    min: int
    dtype: _dtype.dtype


def _dtype_of(name: str, value: object) -> _dtype.dtype:
    dtype = value.dtype if isinstance(value, Tensor) else value
    if not isinstance(dtype, _dtype.dtype):
        raise TypeError(f"{name}(): expected a dtype or an array, not {_errors.type_name(value)}")
    return dtype


def finfo(type: _dtype.dtype | Tensor, /) -> FloatingLimits:
    """The limits of a floating dtype, or of a complex one's parts."""
    of = pyops.finfo(_dtype_of("finfo", type))
    return FloatingLimits(of.bits, of.eps, of.max, of.min, of.tiny, _dtype.BY_NAME[of.dtype])


def iinfo(type: _dtype.dtype | Tensor, /) -> IntegerLimits:
    """The limits of an integer dtype."""
    of = pyops.iinfo(_dtype_of("iinfo", type))
    return IntegerLimits(of.bits, of.max, of.min, _dtype.BY_NAME[of.dtype])


def isdtype(dtype: _dtype.dtype, kind: Kind) -> bool:
    """Whether the dtype is `kind`, is of a kind such as "real floating", or fits one of a tuple."""
    if not isinstance(dtype, _dtype.dtype):
        raise TypeError(f"isdtype(): expected a dtype, not {_errors.type_name(dtype)}")
    if isinstance(kind, tuple):
        return any(isdtype(dtype, each) for each in kind)
    if isinstance(kind, _dtype.dtype):
        return dtype is kind
    if kind not in _KINDS:
        raise ValueError(f"isdtype(): {kind!r} is no dtype, nor one of {', '.join(_KINDS)}")
    return dtype in _KINDS[kind]


def result_type(*arrays_and_dtypes: Tensor | _dtype.dtype | complex) -> _dtype.dtype:
    """The dtype that these promote to. A 0-dim array counts like any other."""
    numbers = [each for each in arrays_and_dtypes if isinstance(each, int | float | complex)]
    others = [each for each in arrays_and_dtypes if not isinstance(each, int | float | complex)]
    if not others:
        raise ValueError("result_type(): expected at least one array or dtype")
    dtype = functools.reduce(pyops.promote_types, (_dtype_of("result_type", x) for x in others))
    for number in numbers:
        dtype = pyops.result_type(pyops.empty(0, dtype=dtype), number)
    return dtype


def can_cast(from_: _dtype.dtype | Tensor, to: _dtype.dtype, /) -> bool:
    """Whether the standard's rules promote one to the other. They keep bool, integers and floats
    apart."""
    source, target = _dtype_of("can_cast", from_), _dtype_of("can_cast", to)
    families = {min(each._kind, _dtype.FLOATING) for each in (source, target)}
    return len(families) == 1 and pyops.promote_types(source, target) is target
