"""The other kinds of tensor that operators take, and which module handles each."""

from __future__ import annotations

import sys
import threading
from collections.abc import Callable, Iterable
from functools import lru_cache, wraps
from typing import Any, TypeVar, cast

_Function = TypeVar("_Function", bound=Callable[..., Any])

TRACING, TORCH = "pyops._fusion.tracers", "pyops.interop._torch_calls"
# Each foreign class, by its module and name, and the module that takes its calls. Where they meet,
# the first wins. A class whose module nobody has imported can have no instances.
_HANDLERS = (
    ("pyops._fusion.symbols", "Symbol", "pyops._fusion.recording"),
    ("pyops._fusion.tracers", "Tracer", TRACING),
    ("torch", "Tensor", TORCH),
    ("cupy", "ndarray", "pyops.interop._cupy_calls"),
)


@lru_cache(maxsize=256)
def _rank(cls: type) -> int | None:
    for rank, (module, name, _) in enumerate(_HANDLERS):
        foreign = getattr(sys.modules.get(module), name, None)
        # A program written for PyTorch may have put pyops in its place.
        if foreign is not None and foreign.__module__ != "pyops" and issubclass(cls, foreign):
            return rank
    return None


def is_foreign(value: object) -> bool:
    cls: type = type(value)
    return _rank(cls) is not None


def handler_of(classes: Iterable[type]) -> str | None:
    ranks = [rank for cls in classes if (rank := _rank(cls)) is not None]
    return _HANDLERS[min(ranks)][2] if ranks else None


class _Tracing(threading.local):
    trace: Any = None  # that of the fused function which this thread is in


tracing = _Tracing()


def untraced(function: _Function) -> _Function:
    """For what takes tensors and is no operator's schema. In a fused function it gets real ones."""

    @wraps(function)
    def call(*args: Any, **options: Any) -> Any:
        if (trace := tracing.trace) is None:
            return function(*args, **options)
        return trace.run_in_library(function, args, options, "it needs real tensors", True)

    return cast(_Function, call)
