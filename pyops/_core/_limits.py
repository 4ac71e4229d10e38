"""The ranges and precisions of the dtypes."""

from __future__ import annotations

import math
from functools import cache

from pyops._core import _dtype, _settings

# The bits of the significand, and the greatest exponent.
FORMATS = {
    _dtype.float16: (11, 15),
    _dtype.bfloat16: (8, 127),
    _dtype.float32: (24, 127),
    _dtype.float64: (53, 1023),
}


def _dtype_of_kind(name: str, given: object, kinds: tuple[int, ...], wanted: str) -> _dtype.dtype:
    found = _dtype.BY_PYTHON_TYPE.get(given) if isinstance(given, type) else given
    if not isinstance(found, _dtype.dtype) or found._kind not in kinds:
        raise TypeError(f"{name}(): expected {wanted} dtype, not {given!r}")
    return found


@cache
def _float_limits(dtype: _dtype.dtype) -> dict[str, object]:
    digits, exponent = FORMATS[real := dtype.to_real()]
    eps, tiny = math.ldexp(1, 1 - digits), math.ldexp(1, 1 - exponent)
    largest, resolution = math.ldexp(2 - eps, exponent), float(f"1e{math.ceil(math.log10(eps))}")
    sizes = {"eps": eps, "max": largest, "min": -largest, "tiny": tiny, "smallest_normal": tiny}
    return {"dtype": real._name, "bits": 8 * real.itemsize, "resolution": resolution, **sizes}


class _Limits:
    _shown: tuple[str, ...]
    dtype: str

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Limits) and self.dtype == other.dtype

    def __hash__(self) -> int:
        return hash(self.dtype)

    def __repr__(self) -> str:
        values = ((name, getattr(self, name)) for name in self._shown)
        fields = (f"{name}={value:{'g' * isinstance(value, float)}}" for name, value in values)
        return f"{type(self).__name__}({', '.join(fields)}, dtype={self.dtype})"


class finfo(_Limits):
    """The limits of a floating dtype, of a complex one's parts, or of the default dtype.

    `eps` is the gap after one, `tiny` or `smallest_normal` the least positive number of full
    precision, and `resolution` the smallest power of ten that is at least `eps`.

    >>> pyops.finfo(pyops.float16).max
    65504.0
    """

    __module__ = "pyops"
    _shown = ("resolution", "min", "max", "eps", "smallest_normal", "tiny")
    bits: int
    eps: float
    max: float
    min: float
    tiny: float
    smallest_normal: float
    resolution: float

    def __init__(self, type: _dtype.dtype | type[complex] | None = None) -> None:
        given = _settings.get_default_dtype() if type is None else type
        kinds = (_dtype.FLOATING, _dtype.COMPLEX)
        vars(self).update(
            _float_limits(_dtype_of_kind("finfo", given, kinds, "a floating or complex"))
        )


class iinfo(_Limits):
    """The limits of an integer dtype.

    >>> pyops.iinfo(pyops.int8)
    iinfo(min=-128, max=127, dtype=int8)
    """

    __module__ = "pyops"
    _shown = ("min", "max")

    def __init__(self, type: _dtype.dtype | type[int]) -> None:
        integral = _dtype_of_kind("iinfo", type, (_dtype.INTEGRAL,), "an integer")
        self.dtype, self.bits = integral._name, 8 * integral.itemsize
        self.max = (1 << self.bits - integral.is_signed) - 1
        self.min = -self.max - 1 if integral.is_signed else 0
