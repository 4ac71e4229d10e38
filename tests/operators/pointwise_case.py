"""One way to call a pointwise operator, with what it should give."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from operators import catalogue
from operators.arrays import (
    ALL,
    COMPLEX,
    INEXACT,
    INTEGRAL,
    as_tuple,
    assert_matches,
    computed_in,
    name_of,
    ordinary,
    rounded,
    special,
    to_array,
    to_tensor,
    widest,
)


@dataclass(frozen=True)
class Operand:
    """A tensor argument. It has the dtype under test unless it names its own."""

    low: float = -4.0
    high: float = 4.0
    divisor: bool = False  # never an integer zero
    dtype: str | None = None

    def ordinary(self, rng, shape, dtype):
        if self.dtype in INTEGRAL:
            return np.asarray(rng.integers(self.low, self.high, shape, self.dtype))
        return self._usable(ordinary(rng, shape, self.dtype or dtype, self.low, self.high))

    def special(self, dtype):
        return self._usable(special(self.dtype or dtype))

    def _usable(self, values):
        if self.divisor and values.dtype.kind in "biu":
            values[values == 0] = 1
        return values


def same(dtype):
    return dtype


def floating(dtype):
    return dtype if dtype in INEXACT else "float32"


def boolean(dtype):
    return "bool"


def real(dtype):
    return {"complex64": "float32", "complex128": "float64"}.get(dtype, dtype)


@dataclass(frozen=True)
class Case:
    name: str
    arguments: tuple  # an Operand for each tensor; anything else is passed as it is
    reference: Callable | None  # of the arguments, with arrays for tensors
    keywords: dict = field(default_factory=dict)
    result: Callable = same  # from the input dtype to the output's, or to a tuple of them
    only: tuple = ALL  # the dtypes that this call suits, where the operator has them
    ulps: float = 0  # 0 for exact
    complex_ulps: float | None = None  # relative to the modulus; by default `ulps`
    scale: Callable | None = None  # the size of the terms, where they may cancel
    special: tuple = tuple(dtype for dtype in ALL if dtype not in COMPLEX)
    signed_zeros: bool = True
    reads_integers: bool = False  # as they are, although the result is floating

    def __str__(self):
        shown = ["T" if isinstance(item, Operand) else repr(item) for item in self.arguments]
        shown += [f"{name}={value}" for name, value in self.keywords.items()]
        return f"{self.name}({','.join(shown)})"

    @property
    def operands(self):
        return [item for item in self.arguments if isinstance(item, Operand)]

    @property
    def dtypes(self):
        return [dtype for dtype in catalogue.accepted_dtypes(self.name) if dtype in self.only]

    def sample(self, rng, shapes, dtype):
        """An array for each operand, of one shape or of a list of shapes."""
        shapes = shapes if isinstance(shapes, list) else [shapes] * len(self.operands)
        return [o.ordinary(rng, s, dtype) for o, s in zip(self.operands, shapes, strict=True)]

    def tensors(self, arrays, dtype, layouts=None):
        layouts = layouts or [to_tensor] * len(arrays)
        return [
            layout(array, operand.dtype or dtype)
            for operand, array, layout in zip(self.operands, arrays, layouts, strict=True)
        ]

    def positional(self, operands):
        remaining = iter(operands)
        return [next(remaining) if isinstance(item, Operand) else item for item in self.arguments]

    def __call__(self, *tensors, **extra):
        function = catalogue.function(self.name)
        return function(*self.positional(tensors), **self.keywords, **extra)

    def check(self, got, arrays, dtype, note=""):
        """Compares `got` with the reference, or failing that with a plain contiguous call."""
        note = f"{self} in {dtype} {note}"
        arrays = np.broadcast_arrays(*arrays)
        if self.reference is None:
            self._check_against_itself(got, arrays, dtype, note)
            return
        ulps = self.ulps
        if dtype in COMPLEX and self.complex_ulps is not None:
            ulps = self.complex_ulps
        # Exact operators are repeated in their own precision, and the others in a higher one.
        promoted = floating(dtype) if self.result is floating and not self.reads_integers else dtype
        working = widest(promoted) if ulps else computed_in(promoted)
        inputs = self.positional(
            array if operand.dtype else rounded(rounded(array, promoted), working)
            for operand, array in zip(self.operands, arrays, strict=True)
        )
        with np.errstate(all="ignore"):
            wanted = as_tuple(self.reference(*inputs))
            scale = self.scale(*inputs) if self.scale and promoted in INEXACT else None
        results = zip(as_tuple(got), wanted, as_tuple(self.result(dtype)), strict=True)
        for tensor, want, result_dtype in results:
            assert_matches(
                tensor,
                want,
                result_dtype,
                ulps=ulps,
                scale=scale,
                signed_zeros=self.signed_zeros and dtype not in COMPLEX,
                note=note,
                at=arrays,
            )

    def _check_against_itself(self, got, arrays, dtype, note):
        # Reversing moves each element to another lane, block and thread.
        backwards = self(*self.tensors([array.ravel()[::-1] for array in arrays], dtype))
        for tensor, other in zip(as_tuple(got), as_tuple(backwards), strict=True):
            want = to_array(other)[::-1].reshape(arrays[0].shape)
            assert_matches(tensor, want, name_of(other.dtype), note=note, at=arrays)
