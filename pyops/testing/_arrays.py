"""NumPy arrays of pyops's dtypes, which become tensors without running any kernel."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

import pyops
from pyops._core import _dtype
from pyops._exchange import _numpy
from pyops._tensor import Tensor
from pyops.testing._declarations import DType, Kind, dtypes

Values = NDArray[Any]
Shape = tuple[int, ...]
Layout = Callable[[Values], Values]  # copies an array into memory that is arranged in some way


def numpy_type(dtype: DType) -> np.dtype[Any]:
    """bfloat16, which NumPy lacks, is held in float32."""
    return np.dtype("float32" if dtype is dtypes.BFLOAT16 else dtype.name)


def runtime_dtype(dtype: DType) -> _dtype.dtype:
    return _dtype.BY_NAME[dtype.name]


def declared_dtype(dtype: _dtype.dtype) -> DType:
    return dtypes.BY_NAME[dtype._name]


def epsilon(dtype: DType) -> float:
    return 2.0**-7 if dtype is dtypes.BFLOAT16 else float(np.finfo(numpy_type(dtype)).eps)


def smallest_normal(dtype: DType) -> float:
    return float(np.finfo(numpy_type(dtype)).smallest_normal)


def rounded(values: Values, dtype: DType) -> Values:
    if np.iscomplexobj(values) and Kind.BOOL < dtype.kind < Kind.COMPLEX:
        values = values.real
    result = np.asarray(values).astype(numpy_type(dtype))
    if dtype is not dtypes.BFLOAT16:
        return result
    bits = result.view(np.uint32)
    nearest_even = (bits + np.uint32(0x7FFF) + (bits >> 16 & 1)) & np.uint32(0xFFFF0000)
    return np.where(np.isnan(result), np.float32("nan"), np.asarray(nearest_even).view(np.float32))


def ulp(values: Values, dtype: DType) -> Values:
    """The gap between the dtype's numbers at each magnitude, or zero where that is not finite."""
    gap = np.spacing(np.abs(values).astype(numpy_type(dtype.real)))
    return np.where(np.isfinite(gap), gap * (2**16 if dtype is dtypes.BFLOAT16 else 1), 0)


def identical(a: Values, b: Values) -> Values:
    same: Values = (a == b) | ((a != a) & (b != b))
    return same


def show_values(values: Values, dtype: DType) -> str:
    def number(value: Any) -> str:
        return str(np.float64(value) if dtype is dtypes.BFLOAT16 else value)

    if values.size > 48:
        return f"<{' x '.join(map(str, values.shape))} elements>"
    if not values.size:
        return f"<empty, of shape {values.shape}>"
    text = np.array2string(values, 10_000, separator=", ", formatter={"all": number})
    return " ".join(text.split())


@dataclass(frozen=True)
class Array:
    values: Values
    dtype: DType
    label: str = ""  # what a report calls it, if it is not a result

    @staticmethod
    def of(values: Any, dtype: DType) -> Array:
        return Array(rounded(np.asarray(values), dtype), dtype)

    @staticmethod
    def from_tensor(tensor: Tensor) -> Array:
        dtype = declared_dtype(tensor.dtype)
        if dtype is not dtypes.BFLOAT16:
            return Array(_numpy.to_array(tensor).copy(), dtype)
        bits = _numpy.to_array(tensor.detach().view(pyops.uint16)).astype(np.uint32)
        return Array(np.asarray(bits << 16).view(np.float32), dtype)

    @property
    def shape(self) -> Shape:
        return self.values.shape

    @property
    def wide(self) -> Values:
        """Floating values in double precision, and others as they are."""
        widest = dtypes.WIDEST[self.dtype.kind] if self.dtype.inexact else self.dtype
        return self.values.astype(numpy_type(widest))

    def holding(self, values: Any) -> Array:
        return Array.of(values, self.dtype)

    def to_tensor(self, layout: Layout = np.ndarray.copy) -> Tensor:
        if self.dtype is not dtypes.BFLOAT16:
            return _numpy.from_array(layout(self.values))
        bits = np.asarray(self.values.view(np.uint32) >> 16).astype(np.uint16)
        return _numpy.from_array(layout(bits)).view(pyops.bfloat16)

    def __str__(self) -> str:
        return show_values(self.values, self.dtype)
