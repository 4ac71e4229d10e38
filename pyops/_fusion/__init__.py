"""`pyops.fuse`: traces a Python function, writes it as an entry, and builds that as a pack."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar, cast

_Function = TypeVar("_Function", bound=Callable[..., Any])


def fuse(function: _Function) -> _Function:
    """Compiles a function of pointwise operators and row reductions to one kernel, and its
    gradient to another.

    Its tensors may be pyops's, NumPy's or PyTorch's. The kernels are cached on disk, and serve
    every size and every value of a number.
    What cannot be fused raises `RuntimeError`, with the operator's name.
    """
    from pyops._fusion import fused  # which `import pyops` need not pay for

    if not callable(function):
        raise TypeError(f"fuse(): expected a function, not {type(function).__name__}")
    return cast(_Function, fused.wrap(function))
