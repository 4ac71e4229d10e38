"""Parameters, and the conversion of arguments that fail a binding's quick type test."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from pyops._core import _dtype
from pyops._core._device import device
from pyops._core._generator import Generator
from pyops._core._layout import layout, memory_format
from pyops._exchange import _numpy
from pyops._exchange._foreign import is_foreign
from pyops._runtime import _extension
from pyops._tensor import Tensor

NUMBERS = (float, int, complex)
_ARRAYS = (Tensor, np.ndarray)


class _Missing:
    def __repr__(self) -> str:
        return "<required>"


MISSING: Any = _Missing()  # an argument that was not passed, or that a conversion refuses


class Parameter(NamedTuple):
    name: str
    kinds: tuple[str, ...]
    optional: bool
    keyword_only: bool
    default: Any

    @property
    def takes_tensors(self) -> bool:
        return "Tensor" in "".join(self.kinds)


def _number(value: Any) -> Any:
    if isinstance(value, np.generic):
        return value.item() if _numpy.dtype_of(value.dtype) else MISSING
    if isinstance(value, NUMBERS):
        return value
    if isinstance(value, np.ndarray) and _numpy.has_own_arithmetic(value):
        return MISSING  # `item` would drop its mask or its unit
    # A number has no gradient, so one that is needed must not be dropped here.
    if (
        isinstance(value, Tensor | np.ndarray)
        and not value.ndim
        and _extension.edges(value) is None
    ):
        return _number(value.item())
    if is_foreign(value) and not value.ndim and not value.requires_grad:
        return _number(value.item())
    return MISSING


def _integer(value: Any) -> Any:
    try:
        return MISSING if isinstance(value, bool | np.bool_) else operator.index(value)
    except TypeError:
        return MISSING


def _real(value: Any) -> Any:
    number = _number(value)
    return float(number) if isinstance(number, int | float) else MISSING


def _tensor(value: Any) -> Any:
    if is_foreign(value) or isinstance(value, Tensor):
        return value
    if isinstance(value, np.ndarray) or (
        isinstance(value, np.generic) and _numpy.dtype_of(value.dtype)
    ):
        return _numpy.from_array(np.asanyarray(value))
    return MISSING


def _is_pytorchs(value: Any, name: str) -> bool:
    return (type(value).__module__, type(value).__name__) == ("torch", name)


def _scalar_type(value: Any) -> Any:
    if isinstance(value, np.dtype) or (isinstance(value, type) and issubclass(value, np.generic)):
        return _numpy.dtype_of(np.dtype(value)) or MISSING
    if isinstance(value, type):
        return _dtype.BY_PYTHON_TYPE.get(value, MISSING)
    if _is_pytorchs(value, "dtype"):
        return _dtype.BY_NAME.get(str(value).removeprefix("torch."), MISSING)
    return value if isinstance(value, _dtype.dtype) else MISSING


def _device(value: Any) -> Any:
    if type(value) is int:
        return device(value)
    is_device = isinstance(value, str | device) or _is_pytorchs(value, "device")
    return device(str(value)) if is_device else MISSING


def _instance_of(cls: type) -> Callable[[Any], Any]:
    return lambda value: value if isinstance(value, cls) else MISSING


_CONVERTERS: dict[str, Callable[[Any], Any]] = {
    "Tensor": _tensor,
    "Scalar": _number,
    "int": _integer,
    "float": _real,
    "bool": lambda value: bool(value) if isinstance(value, bool | np.bool_) else MISSING,
    "str": _instance_of(str),
    "ScalarType": _scalar_type,
    "Device": _device,
    "Layout": _instance_of(layout),
    "MemoryFormat": _instance_of(memory_format),
    "Generator": _instance_of(Generator),
    "Any": lambda value: value,
}


def _as_kind(value: Any, kind: str) -> Any:
    if kind in _CONVERTERS:
        return _CONVERTERS[kind](value)
    base, _, length = kind[:-1].partition("[")
    converter = _CONVERTERS[base.rstrip("?")]
    if not isinstance(value, tuple | list | range):
        item = converter(value) if length else MISSING
        return MISSING if item is MISSING else (item,) * int(length)
    items = tuple([None if item is None and base[-1] == "?" else converter(item) for item in value])
    return MISSING if any(item is MISSING for item in items) else items


def convert(parameter: Parameter, value: Any) -> Any:
    """The value as the operator takes it, or MISSING if it has the wrong type."""
    if value is None and parameter.optional:
        return None
    kinds = parameter.kinds
    if len(kinds) == 1:
        return _as_kind(value, kinds[0])
    # Whatever the order of a union, a NumPy scalar is a number and a 0-dim tensor is a tensor.
    if "Tensor" in kinds and (isinstance(value, _ARRAYS) or is_foreign(value)):
        return _tensor(value)
    for kind in sorted(kinds, key="Tensor".__eq__):
        if (converted := _as_kind(value, kind)) is not MISSING:
            return converted
    return MISSING
