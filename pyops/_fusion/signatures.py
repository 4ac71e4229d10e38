"""Identifies a call by all of its arguments but the elements of its tensors, and finds its step."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from pyops._core._trees import mapped
from pyops._fusion import steps
from pyops._fusion.libraries import is_constant, library_of
from pyops._fusion.library import Function, Layout, Library
from pyops._fusion.steps import Arguments, Operand, Step
from pyops._fusion.tracers import Tracer
from pyops._fusion.values import Unfusable

_KEPT_STEPS = 50_000
_PLAIN = {int, str, type(None), type(...)}
_BOUNDS = (int, np.integer, type(None))
_steps: dict[Any, Step | str] = {}  # or why there is none
_trials: dict[Any, Any] = {}


def layout_of(tensor: Any) -> Layout:
    if isinstance(tensor, Tracer):
        if tensor._node is not None:
            return tensor._node.layout
        tensor = tensor._tensor
    library = library_of(type(tensor)) or library_of(np.ndarray)  # the second for a scalar
    assert library is not None
    return library.layout(library.key_of(tensor))


def is_tensor(value: Any) -> bool:
    return isinstance(value, Tracer) or library_of(type(value)) is not None


def signature(values: Any, tensors: list[Any], layouts: list[Layout]) -> tuple[Any, ...]:
    """Adds the tensors among the values, and their layouts, to those lists."""
    parts: list[Any] = []
    for value in values:
        cls: type = type(value)
        if cls in _PLAIN:
            parts.append(value)
        elif cls is float:
            parts.append((cls, value.hex()))  # which tells -0.0 from 0.0, and makes NaN equal
        elif issubclass(cls, Tracer) or library_of(cls):
            tensors.append(value)
            layouts.append(layout_of(value))
            parts.append(layouts[-1])
        elif issubclass(cls, tuple | list):
            parts.append((cls, signature(value, tensors, layouts)))
        elif cls is slice:
            bounds = value.start, value.stop, value.step
            if not all(issubclass(type(each), _BOUNDS) for each in bounds):
                raise Unfusable("a slice has a bound that is no integer")
            parts.append((cls, bounds))
        elif cls in (bool, complex) or issubclass(cls, np.number | np.bool_):
            parts.append((cls, repr(value)))
        elif is_constant(cls) or np.dtype(cls).isbuiltin == 2:
            parts.append((cls, value if is_constant(cls) else repr(value)))
        else:
            raise Unfusable(f"it gets a {cls.__name__}")
    return tuple(parts)


def _of_miniatures(key: Any) -> Any:
    if type(key) is tuple:
        return tuple(map(_of_miniatures, key))
    return key.miniature if type(key) is Layout else key


def _new_step(
    library: Library, key: tuple[Any, ...], arguments: Arguments, layouts: Sequence[Layout]
) -> Step:
    function, (records, *_), *_ = key
    positions = itertools.count()
    outline = mapped(lambda each: Operand(next(positions)) if is_tensor(each) else each, arguments)
    step = steps.describe(library, function, outline, layouts, records)
    if library.is_tried(function):
        if (small := _of_miniatures(key)) not in _trials:
            with library.trying():
                _trials[small] = steps.tried(step)
        steps.adopt_trial(step, _trials[small])
    return step


def step_of(
    library: Library,
    function: Function,
    modes: tuple[Any, ...],
    signed: tuple[Any, ...],
    arguments: Arguments,
    layouts: Sequence[Layout],
) -> Step:
    key = function, modes, signed
    if (step := _steps.get(key)) is None:
        if len(_steps) > _KEPT_STEPS:
            _steps.clear()
            _trials.clear()
        try:
            if any(each.library is not library for each in layouts):
                raise Unfusable("its tensors are of two libraries")
            step = _new_step(library, key, arguments, layouts)
        except Unfusable as reason:
            step = str(reason)
        _steps[key] = step
    if isinstance(step, str):
        raise Unfusable(step)
    return step
