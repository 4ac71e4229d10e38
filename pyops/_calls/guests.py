"""Calls with other kinds of tensor: NumPy's, PyTorch's, or the stand-ins that `fuse` traces."""

from __future__ import annotations

import importlib
import sys
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache, wraps
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from pyops._tensor import Tensor

if TYPE_CHECKING:
    from pyops._calls.overload import Overload

# Each guest class, by its module and name, and the module that takes its calls. Where they meet,
# the first wins. A class whose module nobody has imported can have no instances.
_GUESTS = (
    ("pyops._fusion.traced", "Traced", "pyops._fusion.traced"),
    ("torch", "Tensor", "pyops.interop._torch_calls"),
)
_ADVICE = "to stay in the graph, call a pack's operators through pyops.interop.register_torch"


@dataclass(slots=True)
class Call:
    """A bound call. Its guests are as they were passed, and its other values are converted."""

    overload: Overload
    values: list[Any]
    out: Any = None
    in_place: bool = False
    has_own_tensors: bool = False  # whether a pyops tensor was passed too
    resizable: bool = True  # whether `out` may be given new memory

    def run(self) -> Any:
        if self.out is not None:
            return self.overload.into(self.out, *self.values, resizable=self.resizable)
        return (self.overload.in_place if self.in_place else self.overload.run)(*self.values)


class _Host(Protocol):
    def take(self, call: Call) -> Any: ...


@lru_cache(maxsize=256)
def _rank(cls: type) -> int | None:
    for rank, (module, name, _) in enumerate(_GUESTS):
        if issubclass(cls, getattr(sys.modules.get(module), name, ())):
            return rank
    return None


def is_guest(value: object) -> bool:
    cls: type = type(value)
    return _rank(cls) is not None


def _host_of(values: Iterable[object]) -> _Host | None:
    ranks = [rank for cls in set(map(type, values)) if (rank := _rank(cls)) is not None]
    if not ranks:
        return None
    name = _GUESTS[min(ranks)][2]
    host: Any = sys.modules.get(name)
    # Only an import waits for another thread to finish the module.
    return host if hasattr(host, "take") else importlib.import_module(name)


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
            disabled = vars(compiler)["disable"](function, reason=_ADVICE)
        return disabled(*args, **kwargs)

    return call


def flattened(values: Iterable[Any]) -> Iterator[Any]:
    """The values, with each list replaced by its items."""
    for value in values:
        yield from value if isinstance(value, tuple | list) else (value,)


def mapped(function: Callable[[Any], Any], value: Any) -> Any:
    """Applies a function to each item of nested tuples and lists, and keeps their types."""
    if isinstance(value, tuple | list):
        items = [mapped(function, item) for item in value]
        return getattr(value, "_make", type(value))(items)
    return function(value)


def answer_in_kind(call: Call, passed: list[Any]) -> Any:
    """`passed` has each argument as it was before its conversion."""
    pairs = zip(call.overload.parameters, passed, strict=True)
    tensors = list(flattened(value for parameter, value in pairs if parameter.takes_tensors))
    every = [*tensors, *flattened([call.out])]
    call.has_own_tensors = any(isinstance(value, Tensor) for value in every)
    if host := _host_of(every):
        return host.take(call)
    result = call.run()
    has_arrays = any(isinstance(value, np.ndarray | np.generic) for value in tensors)
    if call.has_own_tensors or not has_arrays or call.out is not None:
        return result
    arrays = {
        id(value): array
        for value, array in zip(call.values, passed, strict=True)
        if isinstance(array, np.ndarray)
    }

    def as_array(value: Any) -> Any:
        if id(value) in arrays:
            return arrays[id(value)]
        return value.numpy() if isinstance(value, Tensor) else value

    return mapped(as_array, result)
