"""The other kinds of tensor that operators take, and which module hosts each."""

from __future__ import annotations

import sys
from collections.abc import Iterable
from functools import lru_cache

# Each guest class, by its module and name, and the module that takes its calls. Where they meet,
# the first wins. A class whose module nobody has imported can have no instances.
_GUESTS = (
    ("pyops._fusion.traced", "Traced", "pyops._fusion.recording"),
    ("torch", "Tensor", "pyops.interop._torch_calls"),
    ("cupy", "ndarray", "pyops.interop._cupy_calls"),
)


@lru_cache(maxsize=256)
def _rank(cls: type) -> int | None:
    for rank, (module, name, _) in enumerate(_GUESTS):
        guest = getattr(sys.modules.get(module), name, None)
        # A program written for PyTorch may have put pyops in its place.
        if guest is not None and guest.__module__ != "pyops" and issubclass(cls, guest):
            return rank
    return None


def is_guest(value: object) -> bool:
    cls: type = type(value)
    return _rank(cls) is not None


def host_of(classes: Iterable[type]) -> str | None:
    ranks = [rank for cls in classes if (rank := _rank(cls)) is not None]
    return _GUESTS[min(ranks)][2] if ranks else None
