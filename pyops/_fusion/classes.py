"""Which classes of tensor a tracer can speak for. A subclass may give any operator a meaning of
its own."""

from __future__ import annotations

import sys
from functools import lru_cache

import numpy as np

from pyops._tensor import Tensor

_BASES = (("torch", "Tensor"), ("cupy", "ndarray"))
_PARAMETERS = (("pyops.nn", "Parameter"), ("torch.nn", "Parameter"))
_NO_ARITHMETIC = {"__new__", "__init__", "__init_subclass__", "__repr__", "__str__", "__copy__",
                  "__deepcopy__", "__reduce__", "__reduce_ex__", "__getstate__", "__setstate__",
                  "__array_finalize__"}  # fmt: skip


def _imported(names: tuple[tuple[str, str], ...]) -> list[type]:
    return [found for m, name in names if (found := getattr(sys.modules.get(m), name, None))]


@lru_cache(maxsize=256)
def is_plain(cls: type) -> bool:
    """Whether it is a library's own class, so that operators return that library's tensors."""
    return cls in (Tensor, np.ndarray, np.memmap, *_imported(_BASES + _PARAMETERS))


@lru_cache(maxsize=256)
def override_in(cls: type) -> str | None:
    """The name of a method that this subclass of a tensor redefines."""
    if (plain := next(filter(is_plain, cls.__mro__), None)) is None:  # one of NumPy's scalars
        return None
    for subclass in cls.__mro__[: cls.__mro__.index(plain)]:
        for name in sorted(vars(subclass).keys() - _NO_ARITHMETIC):
            if callable(getattr(plain, name, None)) and getattr(cls, name) != getattr(plain, name):
                return name
    return None
