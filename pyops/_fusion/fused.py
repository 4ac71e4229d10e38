"""A fused function. Its Python runs on every call, unless that is shown to change nothing."""

from __future__ import annotations

import functools
import re
import sys
from collections.abc import Callable
from contextlib import nullcontext, suppress
from typing import Any

from pyops._calls.foreign import opaque_to_compilers
from pyops._core._trees import leaves, mapped
from pyops._exchange._foreign import tracing
from pyops._fusion.libraries import library_of, torch_library
from pyops._fusion.reports import Report
from pyops._fusion.shortcuts import MISS, Shortcuts
from pyops._fusion.trace import Trace
from pyops._fusion.tracers import Proxy, replace_everywhere


def _traced_arguments(trace: Trace, args: Any, options: Any) -> tuple[list[Any], dict[str, Any]]:
    """Lists and dicts are passed as they are, since the function may change them."""
    seen: dict[int, Any] = {}
    can_fuse: dict[Any, bool] = {}

    def traced(value: Any) -> Any:
        if isinstance(value, Proxy):
            value = value._real()
        if type(value) in (int, float):
            trace.numbers.append(value)
        elif (library := library_of(type(value))) and id(value) not in seen:
            if library not in can_fuse:
                can_fuse[library] = trace.begin(library)
            seen[id(value)] = trace.wrapped(value) if can_fuse[library] else value
        return seen.get(id(value), value)

    return [*map(traced, args)], {name: traced(value) for name, value in options.items()}


def _mode(trace: Trace) -> Any:
    """PyTorch's calls are seen, unless a mode of the caller's would then miss them."""
    module = torch_library()
    if module is None or sys.modules["torch"]._C._len_torch_function_stack():
        return nullcontext()
    return module.Mode(trace) if trace.begin(module.TORCH) else nullcontext()


def _traced(function: Callable[..., Any], trace: Trace, args: Any, options: Any) -> Any:
    args, options = _traced_arguments(trace, args, options)
    tracing.trace = trace
    try:
        with _mode(trace):
            result = function(*args, **options)
    except BaseException:
        tracing.trace = None
        with suppress(Exception):  # what it has stored must still get its elements
            trace.close()
        raise
    tracing.trace = None
    trace.close()
    if any(isinstance(each, Proxy) for each in leaves(result)):
        result = mapped(lambda each: each._real() if isinstance(each, Proxy) else each, result)
    return result


class _Runner:
    def __init__(self, function: Callable[..., Any], name: str, strict: bool) -> None:
        self._function, self._name, self._is_strict = function, name, strict
        self._label = "fused_" + re.sub(r"\W", "", name, flags=re.ASCII).strip("_")
        self._shortcuts = Shortcuts(function)
        self._calls = 0  # that succeeded, from the first one with a large tensor

    def __reduce__(self) -> tuple[Any, ...]:
        """For cloudpickle, which sends a script's functions by value."""
        return _Runner, (self._function, self._name, self._is_strict)

    @opaque_to_compilers
    def run(self, args: Any, options: Any, report: Report | None = None) -> Any:
        if tracing.trace is not None:  # it is part of another fused function
            return self._function(*args, **options)
        if report is None and (result := self._shortcuts.repeat(args, options)) is not MISS:
            return result
        # Comparing all of a large tensor costs more than a kernel, so it is done ever more
        # rarely. A function that writes to its input seldom does so only in its later calls.
        compares_whole = self._calls.bit_count() <= 1
        report = report or (Report(self._name, True) if self._is_strict else None)
        trace = Trace(self._label, report, compares_whole)
        try:
            result = _traced(self._function, trace, args, options)
        finally:
            if kept := trace.surviving_proxies():
                replace_everywhere(kept)
        if not compares_whole or trace.watches_large_tensors:
            self._calls += 1
        if trace.only_run is not None:
            self._shortcuts.learn(args, options, trace.only_run, result)
            trace.only_run = None
        return result

    def explain(self, *args: Any, **options: Any) -> str:
        """Calls the function, and lists its kernels and what ran in its own library."""
        report = Report(self._name, False)
        self.run(args, options, report)
        return "\n".join(report.lines)


def wrap(function: Callable[..., Any], name: str, strict: bool) -> Any:
    runner = _Runner(function, name, strict)

    @functools.wraps(function, updated=())
    def fused(*args: Any, **options: Any) -> Any:
        compiler = sys.modules.get("torch.compiler")
        if compiler is not None and compiler.is_compiling():  # which fuses for itself
            return function(*args, **options)
        return runner.run(args, options)

    vars(fused)["explain"] = runner.explain
    return fused


def wrap_module(module: Any, strict: bool) -> Any:
    """An instance of a subclass, which shares all its attributes with the module."""
    cls: Any = type(module)
    fused = wrap(module, cls.__name__, strict)
    members = {
        "__call__": staticmethod(fused),
        "explain": staticmethod(fused.explain),
        "__reduce_ex__": lambda self, protocol: (wrap_module, (module, strict)),
        "__module__": cls.__module__,
    }
    twin: Any = object.__new__(type(cls)(cls.__name__, (cls,), members))
    object.__setattr__(twin, "__dict__", vars(module))
    return twin
