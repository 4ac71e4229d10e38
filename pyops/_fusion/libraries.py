"""Which library a value belongs to."""

from __future__ import annotations

import importlib
import sys
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np

from pyops._core import _device, _dtype, _layout
from pyops._fusion.library import Library
from pyops._fusion.numpy_library import NUMPY
from pyops._fusion.own_library import OWN
from pyops._tensor import Tensor

_CONSTANTS = (type, np.dtype, _dtype.dtype, _device.device, _layout.layout, _layout.memory_format)


def torch_library() -> Any:
    """The module, if PyTorch is imported. A program may have put pyops in its place."""
    if not hasattr(sys.modules.get("torch"), "overrides"):
        return None
    name = "pyops._fusion.torch_library"
    return sys.modules.get(name) or importlib.import_module(name)


def _parameter_of(module: str) -> type | None:
    return getattr(sys.modules.get(module), "Parameter", None)


def _library_of(cls: type) -> Library | None:
    """Only for a library's own classes, since a subclass may give any operator its own meaning."""
    if cls in (Tensor, _parameter_of("pyops.nn")):
        return OWN
    if cls in (np.ndarray, np.memmap):
        return NUMPY
    if cls is getattr(sys.modules.get("cupy"), "ndarray", None):
        from pyops._fusion.cupy_library import CUPY  # which loads the GPU's back end

        return CUPY
    if cls.__module__.startswith("torch") and (module := torch_library()):
        is_plain = cls in (sys.modules["torch"].Tensor, _parameter_of("torch.nn"))
        return module.TORCH if is_plain else None
    return None


def _is_constant(cls: type) -> bool:
    """Whether its instances never change, and are equal only if they mean the same."""
    names = ("dtype", "device", "layout", "memory_format")
    return issubclass(cls, _CONSTANTS) or (cls.__module__ == "torch" and cls.__name__ in names)


library_of: Callable[[Any], Library | None] = lru_cache(maxsize=1024)(_library_of)
is_constant: Callable[[Any], bool] = lru_cache(maxsize=1024)(_is_constant)
