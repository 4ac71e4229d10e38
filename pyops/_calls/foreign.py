"""Calls with other kinds of tensor: NumPy's, PyTorch's, CuPy's, or the tracers of `fuse`."""

from __future__ import annotations

import importlib
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache, lru_cache, wraps
from typing import TYPE_CHECKING, Any

import numpy as np

from pyops._calls import array_promotion
from pyops._core._trees import flattened, mapped
from pyops._exchange._foreign import TORCH, TRACING, handler_of, tracing
from pyops._tensor import Tensor

if TYPE_CHECKING:
    from pyops._calls.overload import Overload

_ADVICE = "to stay in the graph, call a pack's operators through pyops.interop.register_torch"


@dataclass(slots=True)
class Call:
    """A bound call. All its values are converted, apart from the foreign tensors."""

    overload: Overload
    values: list[Any]
    out: Any = None
    in_place: bool = False
    has_own_tensors: bool = False  # whether a pyops tensor was passed too
    passed: dict[int, Any] = field(default_factory=dict)  # its tensors, before their conversion
    resizable: bool = True  # whether `out` may be given new memory
    written: Any = None  # the binding, its arguments and its keywords, as its caller gave them

    def run(self) -> Any:
        if self.out is not None:
            return self.overload.into(self.out, *self.values, resizable=self.resizable)
        return (self.overload.in_place if self.in_place else self.overload.run)(*self.values)


@lru_cache(maxsize=256)
def _survey(classes: frozenset[type]) -> tuple[str | None, bool, bool]:
    """The module that handles its foreign tensors, if any; and whether it has ours, and NumPy's."""
    return (
        handler_of(classes),
        any(issubclass(cls, Tensor) for cls in classes),
        any(issubclass(cls, np.ndarray | np.generic) for cls in classes),
    )


@cache
def _take(handler: str) -> Callable[[Call], Any]:
    take: Callable[[Call], Any] = importlib.import_module(handler).take
    return take


def opaque_to_compilers(function: Callable[..., Any]) -> Callable[..., Any]:
    """torch.compile breaks its graph once at such a call, and does not trace pyops's insides."""
    disabled = None

    @wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        nonlocal disabled
        if disabled is None:
            # Importing the compiler takes seconds, and until then nothing is being compiled.
            if not hasattr(compiler := sys.modules.get("torch._dynamo"), "disable"):
                return function(*args, **kwargs)
            vars(compiler)["graph_break"](msg=_ADVICE)  # fullgraph=True shows it for `fuse`
            disabled = vars(compiler)["disable"](function, reason=_ADVICE)
        return disabled(*args, **kwargs)

    return call


def answer_in_kind(call: Call) -> Any:
    passed = call.passed
    classes = frozenset(map(type, flattened((*passed.values(), call.out))))
    handler, call.has_own_tensors, has_arrays = _survey(classes)
    if handler is TORCH and tracing.trace is not None and not tracing.trace.is_busy:
        handler = TRACING
    if handler:
        return _take(handler)(call)
    if call.has_own_tensors or not has_arrays:
        return call.run()
    converted = call.values
    if not call.in_place:
        call.values = array_promotion.promoted(call.overload, converted, passed)
    result = call.run()
    if call.out is not None:
        return result

    def as_array(value: Any) -> Any:
        for position, array in passed.items():
            if value is converted[position] and isinstance(array, np.ndarray):
                return array
        is_elsewhere = isinstance(value, Tensor) and not (value.is_cpu or value.is_meta)
        return value.numpy() if isinstance(value, Tensor) and not is_elsewhere else value

    return mapped(as_array, result)
