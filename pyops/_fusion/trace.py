"""One call of a fused function: the tensors that it has read."""

from __future__ import annotations

import gc
import sys
import weakref
from contextlib import suppress
from types import FrameType
from typing import TYPE_CHECKING, Any

import numpy as np

from pyops._core import _settings, ops
from pyops._exchange import _numpy
from pyops._fusion import classes, watching
from pyops._fusion.values import Unfusable, Value
from pyops._tensor import Tensor

if TYPE_CHECKING:
    from pyops._fusion.traced import Traced


def _example(tensor: Any) -> Tensor:
    if isinstance(tensor, np.ndarray | np.generic):
        return _numpy.from_array(np.asanyarray(tensor))._meta()
    return ops.empty(tuple(tensor.shape), dtype=tensor.dtype, device="meta")


def _clear_finished_frames(caller: FrameType) -> None:
    """Of the calls below this one. A sampling profiler, such as Dask's, keeps their variables."""
    frames = [caller]
    while frames:
        # `gc.get_objects` would hold the tuples that other threads are building, and so fail them.
        referrers = gc.get_referrers(*frames)
        frames = [each for each in referrers if type(each) is FrameType and each.f_back in frames]
        for frame in frames:
            with suppress(RuntimeError):  # it is still running
                frame.clear()


class Trace:
    """`memo` lasts from call to call. An equal step gets the very same value from it, so that a
    call's results identify its kernel."""

    def __init__(self, memo: dict[Any, Any], kind: type[Traced], compares_whole: bool) -> None:
        self.memo = memo
        self._compares_whole = compares_whole  # or else samples the large tensors, to find writes
        self.kind = kind  # that of the results
        self.tensors: list[Any] = []
        self.is_open = True
        self.in_composite = False  # whose body expects pyops's dtypes, whatever the caller's are
        self.tracers: list[weakref.ref[Traced]] = []
        self.unrecorded: list[Traced] = []  # those that a custom gradient could be attached to
        self._captured: dict[int, Value] = {}
        self._snapshots: dict[int, Any] = {}
        self._watched: list[Any] = []
        self._states: list[object] = []  # of those tensors, when they were first read
        self._default_dtype = _settings.get_default_dtype()

    def _input(self, tensor: Any, kind: type[Traced]) -> Value:
        position, requires_grad = len(self.tensors), getattr(tensor, "requires_grad", False)
        settings = self._default_dtype, kind._settings(), getattr(tensor, "is_cuda", False)
        key = (position, kind, tensor.dtype, tensor.shape, requires_grad, settings)
        if (value := self.memo.get(key)) is None:
            sources = frozenset([position] if requires_grad else [])
            value = Value(_example(tensor), requires_grad, position, sources=sources)
            self.memo[key] = value
        self.tensors.append(tensor)
        if kind._rank > self.kind._rank:
            self.kind = kind
        return value

    def argument(self, tensor: Any, kind: type[Traced]) -> Value:
        if id(tensor) not in self._captured:
            self._captured[id(tensor)] = self._input(tensor, kind)
            self._watched.append(tensor)
            self._states.append(watching.state(tensor, self._compares_whole))
        return self._captured[id(tensor)]

    def capture(self, tensor: Any, kind: type[Traced]) -> Value:
        """Another tensor that has met a tracer, such as a module's weight or a scratch array."""
        cls: type = type(tensor)
        if name := classes.override_in(cls):
            raise Unfusable(
                f"it meets a {cls.__name__}, which has its own `{name}`; pass that as an "
                "argument of the function"
            )
        # What a composite's body has made is out of the function's reach.
        if id(tensor) in self._captured or self.in_composite or watching.counts_writes(tensor):
            return self.argument(tensor, kind)
        # Should a new tensor have the id of a dead one, the elements are compared all the same.
        copy = watching.snapshot(tensor, self._snapshots.get(id(tensor)))
        self._snapshots[id(tensor)] = copy
        if id(copy) not in self._captured:
            self._captured[id(copy)] = self._input(copy, kind)
        return self._captured[id(copy)]

    def source_of(self, value: Value) -> Any:
        """An input on the value's device. One with dimensions is, whereas a 0-dim may not be."""
        waiting, seen, found = [value], {value}, None
        while waiting and (found is None or not found.ndim):
            if (value := waiting.pop()).position is not None:
                found = self.tensors[value.position]
            waiting += [each for each in value.tensors if each not in seen]
            seen.update(value.tensors)
        return found

    @property
    def watches_large_tensors(self) -> bool:
        return any(map(watching.is_large, self._watched))

    def require_faithful(self) -> None:
        """Refuses what happened behind the trace's back."""
        unrecorded, self.unrecorded = self.unrecorded, []
        if self._states != [watching.state(each, self._compares_whole) for each in self._watched]:
            raise Unfusable("it changes a tensor that the kernel has yet to read")
        if any(tracer._has_custom_gradient() for tracer in unrecorded):
            raise Unfusable("a custom `autograd.Function` cannot be fused")

    def require_none_kept(self) -> None:
        if any(reference() is not None for reference in self.tracers):
            _clear_finished_frames(sys._getframe(1))
            gc.collect()  # only a cycle may be holding it
            if any(reference() is not None for reference in self.tracers):
                raise Unfusable(
                    "it stores a tensor, which holds no values and is now in that place; return "
                    "it instead, alone or in a tuple, a list or a plain dict"
                )
