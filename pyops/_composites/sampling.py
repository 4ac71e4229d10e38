"""Random tensors."""

from __future__ import annotations

import math
from collections.abc import Sequence

import pyops
from pyops import _device, _dtype, _gate, _layout, _settings
from pyops._composites.creation import allocate
from pyops._generator import Generator, default_generator
from pyops._tensor import Tensor

_PRECISION = {_dtype.float16: 11, _dtype.bfloat16: 8, _dtype.float32: 24, _dtype.float64: 53}


def sample(
    size: Sequence[int],
    normal: bool,
    generator: Generator | None,
    dtype: _dtype.dtype | None,
    device: _device.device | None,
) -> Tensor:
    dtype = dtype or _settings.get_default_dtype()
    if device == _device.META:
        return allocate(size, dtype, device, None)
    # A uniform value has no more bits than its dtype, so that none rounds up to 1.
    bits = _PRECISION[dtype._real if normal else dtype.to_real()]
    seed, stream = (generator or default_generator)._draw()
    if not dtype.is_complex:
        return pyops._random(size, seed, stream, bits, normal, dtype._real).to(dtype)
    parts = pyops._random((*size, 2), seed, stream, bits, normal, dtype._real)
    if normal:
        parts *= math.sqrt(0.5)
    return _gate.view("_sample", parts, size, _layout.dense_strides(size), 0, dtype._code)
