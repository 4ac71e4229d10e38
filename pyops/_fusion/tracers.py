"""The objects that stand for tensors in a fused function."""

from __future__ import annotations

import gc
import weakref
from collections import deque
from types import CellType
from typing import TYPE_CHECKING, Any

from pyops._calls.foreign import Call
from pyops._core._trees import flattened
from pyops._exchange._foreign import tracing

if TYPE_CHECKING:
    from pyops._fusion.library import Function, Layout
    from pyops._fusion.nodes import Node
    from pyops._fusion.trace import Trace


class Tracer:
    """It has a `_node` until its tensor is computed, and a `_tensor` after that."""

    _trace: Trace
    _node: Node | None = None
    _tensor: Any = None
    _viewed: Any = None  # the tracer or the tensor that it is a view of
    _views: list[weakref.ref[Tracer]] | None = None

    @property
    def _layout(self) -> Layout:
        assert self._node is not None
        return self._node.layout

    def _real(self) -> Any:
        if self._node is not None:
            self._trace.realize([self])
        return vars(self).get("_tensor", self)  # unless it has turned into its tensor


class Proxy(Tracer):
    """A tracer of a library that cannot turn it into a real tensor. It passes on all that it is
    asked, so one that outlives its function goes on working."""

    def _call(self, function: Function, *args: Any, **options: Any) -> Any:
        return (tracing.trace or self._trace).call(None, function, args, options)

    def _ask(self, function: Function, *args: Any, writes: bool = False) -> Any:
        """For an answer that is no tracer."""
        trace = tracing.trace or self._trace
        return trace.run_in_library(
            function, (self, *args), {}, "it needs the elements", writes, False
        )

    def __setattr__(self, name: str, value: Any) -> None:
        self._ask(setattr, name, value, writes=True)

    def __repr__(self) -> str:
        text: str = self._ask(repr)
        return text

    def __iter__(self) -> Any:
        return (self[k] for k in range(len(self)))  # type: ignore[index, arg-type]

    def __reduce_ex__(self, protocol: Any) -> Any:
        return self._real().__reduce_ex__(protocol)


def add_conversions(cls: type[Proxy]) -> None:
    def conversion(name: str) -> Any:
        def convert(tensor: Any, *args: Any) -> Any:
            return getattr(tensor, name)(*args)

        convert.__name__ = name
        return lambda self, *args: self._ask(convert, *args)

    for stem in ("bool", "int", "float", "complex", "index", "str", "format", "contains", "round"):
        setattr(cls, f"__{stem}__", conversion(f"__{stem}__"))


def take(call: Call) -> Any:
    """A call of one of pyops's operators on a tracer, or on any tensor of PyTorch's in a trace."""
    binding, args, options = call.written
    tracers = (each for each in flattened([*args, *options.values()]) if isinstance(each, Tracer))
    return (tracing.trace or next(tracers)._trace).call(None, binding, args, options)


def replace_everywhere(proxies: list[Proxy]) -> None:
    """Puts their tensors in the lists, dicts, attributes and closures that hold them."""
    tensors = {id(each): each._tensor for each in proxies}
    for holder in gc.get_referrers(*proxies):
        if isinstance(holder, CellType):
            holder.cell_contents = tensors.get(id(holder.cell_contents), holder.cell_contents)
        elif isinstance(holder, list | deque) and holder is not proxies:
            for k in [k for k, item in enumerate(holder) if id(item) in tensors]:
                holder[k] = tensors[id(holder[k])]
        elif type(places := getattr(holder, "__dict__", holder)) is dict or isinstance(
            holder, dict
        ):
            places = holder if isinstance(holder, dict) else places
            for key in [key for key, item in places.items() if id(item) in tensors]:
                dict.__setitem__(places, key, tensors[id(places[key])])
