"""The dtypes, and the one promotion table, from which the runtime's is generated."""

from __future__ import annotations

from dataclasses import dataclass
from enum import IntEnum


class Kind(IntEnum):
    BOOL = 0
    INTEGRAL = 1
    FLOATING = 2
    COMPLEX = 3


@dataclass(frozen=True, eq=False, repr=False)
class DType:
    name: str
    kind: Kind
    size: int
    c_type: str
    suffix: str

    def __repr__(self) -> str:
        return self.name

    @property
    def unsigned(self) -> bool:
        return self.name.startswith("uint")

    @property
    def inexact(self) -> bool:
        return self.kind >= Kind.FLOATING

    @property
    def compute(self) -> DType:
        """The dtype that loops work in."""
        return FLOAT32 if self in (FLOAT16, BFLOAT16) else self

    @property
    def real(self) -> DType:
        return {COMPLEX64: FLOAT32, COMPLEX128: FLOAT64}.get(self, self)

    @property
    def complex(self) -> DType:
        return promote(self, COMPLEX64)

    @property
    def bounds(self) -> tuple[int, int]:
        if self.kind is Kind.BOOL:
            return 0, 1
        bits = 8 * self.size
        return (0, (1 << bits) - 1) if self.unsigned else (-1 << bits - 1, (1 << bits - 1) - 1)


BOOL = DType("bool", Kind.BOOL, 1, "uint8_t", "b")
SIGNED = tuple(
    DType(f"int{n}", Kind.INTEGRAL, n // 8, f"int{n}_t", f"i{n}") for n in (8, 16, 32, 64)
)
UNSIGNED = tuple(
    DType(f"uint{n}", Kind.INTEGRAL, n // 8, f"uint{n}_t", f"u{n}") for n in (8, 16, 32, 64)
)
INT32, INT64, UINT64 = SIGNED[2], SIGNED[3], UNSIGNED[3]
FLOAT16 = DType("float16", Kind.FLOATING, 2, "uint16_t", "f16")
BFLOAT16 = DType("bfloat16", Kind.FLOATING, 2, "uint16_t", "bf16")
FLOAT32 = DType("float32", Kind.FLOATING, 4, "float", "f32")
FLOAT64 = DType("float64", Kind.FLOATING, 8, "double", "f64")
COMPLEX64 = DType("complex64", Kind.COMPLEX, 8, "pyops_c64", "c64")
COMPLEX128 = DType("complex128", Kind.COMPLEX, 16, "pyops_c128", "c128")

# In the order of the enumeration in abi.h.
ALL = (BOOL, *SIGNED, *UNSIGNED, FLOAT16, BFLOAT16, FLOAT32, FLOAT64, COMPLEX64, COMPLEX128)
BY_NAME = {dtype.name: dtype for dtype in ALL}
WIDEST = {Kind.BOOL: BOOL, Kind.INTEGRAL: INT64, Kind.FLOATING: FLOAT64, Kind.COMPLEX: COMPLEX128}

# What each word of a `dtypes:` list stands for.
SETS = {
    **{dtype.name: frozenset({dtype}) for dtype in ALL},
    **{kind.name.lower(): frozenset(d for d in ALL if d.kind is kind) for kind in Kind},
    "all": frozenset(ALL),
}


def promote(a: DType, b: DType) -> DType:
    if a is b:
        return a
    low, high = sorted((a, b), key=lambda dtype: (dtype.kind, dtype.size))
    if low is FLOAT64 and high.kind is Kind.COMPLEX:
        return COMPLEX128
    if low.kind is not high.kind:
        return high
    if high.kind is Kind.INTEGRAL and a.unsigned != b.unsigned:
        unsigned, signed = (a, b) if a.unsigned else (b, a)
        size = max(2 * unsigned.size, signed.size)
        return next((dtype for dtype in SIGNED if dtype.size == size), FLOAT64)
    return FLOAT32 if low.size == high.size else high
