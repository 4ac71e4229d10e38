"""The 8-bit floats of safetensors. They are read as bfloat16, which holds each value exactly."""

from __future__ import annotations

from functools import cache
from typing import NamedTuple

import numpy as np

from pyops._core import _dtype
from pyops._exchange import _numpy
from pyops._serialization import bytes_of
from pyops._tensor import Tensor


class _Format(NamedTuple):
    exponent_bits: int
    mantissa_bits: int
    bias: int
    nans: tuple[int, ...]
    infinities: tuple[int, ...] = ()


FORMATS = {
    "F8_E4M3": _Format(4, 3, 7, (0x7F, 0xFF)),
    "F8_E5M2": _Format(5, 2, 15, (0x7D, 0x7E, 0x7F, 0xFD, 0xFE, 0xFF), (0x7C, 0xFC)),
    "F8_E4M3FNUZ": _Format(4, 3, 8, (0x80,)),
    "F8_E5M2FNUZ": _Format(5, 2, 16, (0x80,)),
    "F8_E8M0": _Format(8, 0, 127, (0xFF,)),
}


@cache
def _table(code: str) -> np.typing.NDArray[np.uint16]:
    """The bits of the bfloat16 for each byte."""
    exponent_bits, mantissa_bits, bias, nans, infinities = FORMATS[code]
    rest, mantissa = np.divmod(np.arange(256), 1 << mantissa_bits)
    sign, exponent = np.divmod(rest, 1 << exponent_bits)
    is_subnormal = (exponent == 0) & (mantissa_bits > 0)
    significand = np.where(is_subnormal, 0, 1) + mantissa / (1 << mantissa_bits)
    values = np.ldexp(significand, exponent + is_subnormal - bias)
    values[list(nans)], values[list(infinities)] = np.nan, np.inf
    bits = np.where(sign, -values, values).astype(np.float32).view(np.uint32)
    return np.asarray(bits >> 16, np.uint16)


def widened(code: str, raw: Tensor) -> Tensor:
    """`raw` holds the elements' bytes as uint8."""
    return _numpy.from_array(_table(code)[bytes_of(raw)]).view(_dtype.bfloat16).view(raw._sizes)
