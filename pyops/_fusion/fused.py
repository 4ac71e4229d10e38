"""A fused function. Its Python runs on every call, with tracers for the tensors, so nothing that
it reads can go stale. The steps that it took then choose the kernel."""

from __future__ import annotations

import functools
import re
import sys
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from pyops._calls.foreign import opaque_to_compilers
from pyops._core import ops
from pyops._core._trees import flattened, mapped
from pyops._exchange._foreign import handler_of
from pyops._fusion.classes import is_plain
from pyops._fusion.entry import Entry, write_entry
from pyops._fusion.trace import Trace
from pyops._fusion.traced import LOWEST_KIND, Traced, kind_of
from pyops._fusion.values import Unfusable, Value
from pyops._packs import cache, load_pack
from pyops._runtime._extension import Binding
from pyops._tensor import Tensor
from pyops.autograd import _observers

_KEPT_STEPS = 20_000


class _Thread(threading.local):
    is_tracing = False


_thread = _Thread()


def _withhold_unreached_gradients(node: Any, reached_by: Sequence[Sequence[int]]) -> None:
    """A kernel gives zeros to an input that only unused results depend on. Unfused it gets None,
    by which an optimiser knows to leave it alone."""
    compute = node._gradients

    def gradients(self: Any, *args: Any) -> list[Any]:
        *_, used = args
        return [
            gradient if any(used[k] for k in reached_by[position]) else None
            for gradient, position in zip(compute(self, *args), node._input_positions, strict=True)
        ]

    node._gradients = gradients


@functools.lru_cache(maxsize=1024)
def _compiled(name: str, text: str, reached_by: tuple[tuple[int, ...], ...]) -> Callable[..., Any]:
    folder = cache.folder_for({cache.OPERATORS_FILE: text.encode()})
    try:
        function: Binding = getattr(load_pack(folder), name)
    except cache.PackBuildError as error:
        raise Unfusable(error.reason) from None
    if len(set(filter(None, reached_by))) > 1:
        for node in function._dispatcher.overloads[0].nodes:
            _withhold_unreached_gradients(node, reached_by)
    return function


@dataclass(frozen=True)
class _Plan:
    function: Callable[..., Any]
    entry: Entry
    reshapes: Sequence[tuple[int, ...] | None] = ()  # for each result, if the kernel's will not do

    def run(self, tensors: Sequence[Any]) -> list[Any]:
        arguments = [
            tensors[t.position] if t.reshape is None else tensors[t.position].reshape(t.reshape)
            for t in self.entry.tensors
        ]
        results = list(flattened([self.function(*arguments, *self.entry.others)]))
        for index, shape in enumerate(self.reshapes):
            if shape is not None:
                results[index] = results[index].reshape(shape)
        return results


def _reshape(result: Tensor, expected: Value) -> tuple[int, ...] | None:
    sizes = expected.example._sizes
    if [n for n in result._sizes if n != 1] != [n for n in sizes if n != 1]:
        raise Unfusable(
            f"one result has shape {list(sizes)}, but in a kernel with the others it would have "
            f"{list(result._sizes)}; compute it outside the function"
        )
    return None if result._sizes == sizes else sizes


def _plan(name: str, outputs: Sequence[Value], numbers: Sequence[Any]) -> _Plan:
    identifier = "fused_" + re.sub(r"\W", "", name, flags=re.ASCII).strip("_")
    entry = write_entry(identifier.rstrip("_"), outputs, numbers)
    function = _compiled(entry.name, entry.text, entry.reached_by)
    examples: Any = {each.position: each.example for each in entry.tensors}
    return _Plan(function, entry, [*map(_reshape, _Plan(function, entry).run(examples), outputs)])


@functools.lru_cache(maxsize=256)
def _is_tensor_class(cls: type) -> bool:
    return issubclass(cls, Tensor | np.ndarray) or handler_of([cls]) is not None


def _must_run_unfused(arguments: Sequence[Any]) -> bool:
    by_kind: dict[type[Traced], list[Any]] = {}
    for argument in arguments:
        cls: type = type(argument)
        if _is_tensor_class(cls) and not isinstance(argument, Traced):
            if not is_plain(cls):
                return True
            if not issubclass(cls, Tensor):  # whose modes all reach the kernel
                by_kind.setdefault(kind_of(argument), []).append(argument)
    return bool(by_kind) and any(kind._must_run_unfused(each) for kind, each in by_kind.items())


def _in_kind(tensor: Any, tracer: Traced) -> Any:
    """One kernel gives tensors of one kind, but what was computed from arrays alone is an array."""
    if type(tracer) is not LOWEST_KIND:
        return tensor
    if tracer._trace.kind is not LOWEST_KIND:
        tensor = LOWEST_KIND._from_ours(ops.as_tensor(tensor))
    return tensor if tensor.ndim else tensor[()]  # as NumPy gives a scalar


def _call(function: Callable[..., Any], name: str, trace: Trace, args: Any, kwargs: Any) -> Any:
    memo, numbers, outputs = trace.memo, [], {}
    tracers: dict[int, Traced] = {}

    def tracer(value: Any) -> Any:
        """Lists and dicts are passed as they are, since the function may change them."""
        cls: type = type(value)
        if cls in (int, float):
            numbers.append(value)
        # Work on a 0-dim tensor is done once, at once, and in its own precision.
        elif _is_tensor_class(cls) and value.ndim:
            if id(value) not in tracers:
                kind = kind_of(value)
                tracers[id(value)] = kind(trace.argument(value, kind), trace, shared=True)
            return tracers[id(value)]
        return value

    def gather(result: Any) -> Any:
        if isinstance(result, Traced) and result._trace is not trace:
            raise Unfusable("it returns a tensor that was kept from another call")
        if isinstance(result, Traced) and result._value.position is None:
            outputs[id(result)] = result
        return result

    try:
        returned = function(*map(tracer, args), **{k: tracer(v) for k, v in kwargs.items()})
    finally:
        trace.is_open = False
    mapped(gather, returned)
    trace.require_faithful()
    results = {}
    if values := tuple([each._value for each in outputs.values()]):
        requires_grad = any(value.requires_grad for value in values)
        if requires_grad and not trace.kind._grad_enabled():
            raise Unfusable("it turns recording on; call it with recording on instead")
        if (plan := memo.get(values)) is None:
            plan = memo[values] = _plan(name, values, numbers)
        for each, tensor in zip(outputs.values(), plan.run(trace.tensors), strict=True):
            tensor = tensor.detach() if requires_grad > each.requires_grad else tensor
            results[id(each)] = tensor = _in_kind(tensor, each)
            each._pass_attributes_to(tensor)
    for each in tracers.values():
        each._pass_attributes_to(each._real_tensor)

    def real(result: Any) -> Any:
        return (
            results.get(id(result), result._real_tensor) if isinstance(result, Traced) else result
        )

    return mapped(real, returned)


class _Runner:
    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        self._name = getattr(function, "__name__", type(function).__name__)
        self._memo: dict[Any, Any] = {}
        self._calls = 0  # that succeeded, from the first one with a large tensor

    def __reduce__(self) -> tuple[Any, ...]:
        """For cloudpickle, which sends a script's functions by value. Kernels stay behind."""
        return _Runner, (self._function,)

    @opaque_to_compilers
    def run(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        # It is part of another fused function, or forward mode must see each of its steps.
        if _thread.is_tracing or _observers.thread.observers.duals:
            return self._function(*args, **kwargs)
        if _must_run_unfused((*args, *kwargs.values())):
            return self._function(*args, **kwargs)
        if len(self._memo) > _KEPT_STEPS:
            self._memo.clear()
        # Comparing all of a large tensor costs more than the kernel, so it is done ever more
        # rarely. A function that writes to its input seldom does so only in its later calls.
        compares_whole = self._calls.bit_count() <= 1
        _thread.is_tracing = True
        try:
            trace = Trace(self._memo, LOWEST_KIND, compares_whole)
            results = _call(self._function, self._name, trace, args, kwargs)
            trace.require_none_kept()
            if not compares_whole or trace.watches_large_tensors:
                self._calls += 1
            return results
        except Unfusable as error:
            problem = RuntimeError(f"fuse({self._name}): {error}")
            raise problem.with_traceback(error.__traceback__) from None
        finally:
            _thread.is_tracing = False


def wrap(function: Callable[..., Any]) -> Callable[..., Any]:
    runner = _Runner(function)

    @functools.wraps(function, updated=())
    def fused(*args: Any, **kwargs: Any) -> Any:
        compiler = sys.modules.get("torch.compiler")
        if compiler is not None and compiler.is_compiling():  # which fuses for itself
            return function(*args, **kwargs)
        return runner.run(args, kwargs)

    return fused
