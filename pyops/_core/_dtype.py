"""The element types."""

from __future__ import annotations

import builtins
from typing import final

# The kinds, in the order of promotion.
BOOL, INTEGRAL, FLOATING, COMPLEX = range(4)


@final
class dtype:
    """The type of a tensor's elements. Each exists once, so `is` and `==` agree."""

    __module__ = "pyops"
    __slots__ = (
        "_code",
        "_complex",
        "_kind",
        "_name",
        "_real",
        "is_complex",
        "is_floating_point",
        "is_signed",
        "itemsize",
    )
    _real: dtype  # the real dtype that kernels compute this one's gradients in
    _complex: dtype  # of that precision

    def __init__(self, code: int, name: str, kind: int, itemsize: int) -> None:
        self._code, self._name, self._kind = code, name, kind
        self.itemsize = itemsize
        self.is_floating_point = kind == FLOATING
        self.is_complex = kind == COMPLEX
        self.is_signed = kind != BOOL and not name.startswith("uint")

    def to_real(self) -> dtype:
        return self._real if self.is_complex else self

    def __repr__(self) -> str:
        return f"pyops.{self._name}"

    def __reduce__(self) -> str:
        return self._name


# The codes are those of abi.h.
BY_CODE = (
    bool := dtype(0, "bool", BOOL, 1),
    int8 := dtype(1, "int8", INTEGRAL, 1),
    int16 := dtype(2, "int16", INTEGRAL, 2),
    int32 := dtype(3, "int32", INTEGRAL, 4),
    int64 := dtype(4, "int64", INTEGRAL, 8),
    uint8 := dtype(5, "uint8", INTEGRAL, 1),
    uint16 := dtype(6, "uint16", INTEGRAL, 2),
    uint32 := dtype(7, "uint32", INTEGRAL, 4),
    uint64 := dtype(8, "uint64", INTEGRAL, 8),
    float16 := dtype(9, "float16", FLOATING, 2),
    bfloat16 := dtype(10, "bfloat16", FLOATING, 2),
    float32 := dtype(11, "float32", FLOATING, 4),
    float64 := dtype(12, "float64", FLOATING, 8),
    complex64 := dtype(13, "complex64", COMPLEX, 8),
    complex128 := dtype(14, "complex128", COMPLEX, 16),
)
BY_NAME = {each._name: each for each in BY_CODE}
BY_PYTHON_TYPE = {builtins.bool: bool, int: int64, float: float64, complex: complex128}
for _each in BY_CODE:
    _is_wide = _each in (float64, complex128) or _each._kind < FLOATING
    _each._real, _each._complex = (float64, complex128) if _is_wide else (float32, complex64)
