"""A fused function: it is traced for each new set of shapes and values, which is quick, and
compiled for each new formula, which is rare."""

from __future__ import annotations

import functools
import re
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

import pyops
from pyops import _dtype, _errors, _numpy
from pyops._calls.guests import flattened, is_guest, mapped, opaque_to_compilers
from pyops._fusion.entry import Entry, write_entry
from pyops._fusion.surroundings import Surroundings
from pyops._fusion.traced import Traced
from pyops._fusion.values import Unfusable, Value, passed
from pyops._packs import cache
from pyops._tensor import Tensor

_KEPT_TRACES = 256


def _is_tensor(value: object) -> bool:
    return isinstance(value, Tensor | np.ndarray) or is_guest(value)


def _describe(value: Any) -> tuple[Any, ...]:
    """All that a trace can learn about an argument."""
    if isinstance(value, Tensor):
        return value.dtype, value._sizes, value._history is not None
    if isinstance(value, float):
        return value.hex(), None  # which tells -0.0 from 0.0, and makes NaN equal to itself
    if _is_tensor(value):
        return type(value), value.dtype, value.shape, getattr(value, "requires_grad", False)
    if isinstance(value, int | complex | str | np.number | np.bool_ | _dtype.dtype | None):
        return type(value), repr(value)
    if isinstance(value, tuple | list) and not any(map(_is_tensor, flattened(value))):
        return type(value), *map(_describe, value)
    raise TypeError(
        "a fused function takes tensors, numbers, strings, None, dtypes and lists of plain values, "
        f"not a {_errors.type_name(value)}" + " of tensors" * isinstance(value, tuple | list)
    )


def _example(tensor: Any) -> Tensor:
    if isinstance(tensor, np.ndarray):
        return _numpy.from_array(tensor)._meta()
    return pyops.empty(tuple(tensor.shape), dtype=tensor.dtype, device="meta")


@functools.lru_cache(maxsize=1024)
def _compiled(name: str, text: str) -> Callable[..., Any]:
    folder = cache.folder_for(text)
    try:
        function: Callable[..., Any] = getattr(pyops.load_pack(folder), name)
    except RuntimeError as error:
        # The author has seen no YAML, so a position in it, or advice on it, would not help.
        found = re.search(r"\.yaml:\d+:\d+: ([^;\n]*)", str(error))
        raise Unfusable(found[1] if found else str(error).partition("\n")[2]) from None
    return function


@dataclass(frozen=True)
class _Plan:
    function: Callable[..., Any]
    entry: Entry
    structure: Any  # what the traced function returned, with a shape to give each result, or None

    def arguments(self, values: Sequence[Any]) -> list[Any]:
        return [
            values[t.position] if t.reshape is None else values[t.position].reshape(t.reshape)
            for t in self.entry.tensors
        ]

    def run(self, values: Sequence[Any]) -> Any:
        results = self.function(*self.arguments(values), *self.entry.others)
        if self.structure is None:
            return results
        each = flattened([results])
        return mapped(
            lambda shape: next(each) if shape is None else next(each).reshape(shape.sizes),
            self.structure,
        )


@dataclass(frozen=True)
class _Reshape:
    sizes: tuple[int, ...]


def _reshape(result: Tensor, expected: Tensor) -> _Reshape | None:
    if result._sizes == expected._sizes:
        return None
    if [n for n in result._sizes if n != 1] != [n for n in expected._sizes if n != 1]:
        raise Unfusable(
            f"one result has shape {list(expected._sizes)}, but in a kernel with the others it "
            f"would have {list(result._sizes)}; compute it outside the function"
        )
    return _Reshape(expected._sizes)


def _trace(
    function: Callable[..., Any],
    surroundings: Surroundings,
    values: Sequence[Any],
    keywords: Sequence[str],
) -> _Plan:
    trace = object()
    examples = [_example(value) if _is_tensor(value) else None for value in values]
    stand_ins = [
        passed(value) if example is None else Traced(Value(example, position), trace, shared=True)
        for position, (value, example) in enumerate(zip(values, examples, strict=True))
    ]
    count = len(values) - len(keywords)
    returned = function(*stand_ins[:count], **dict(zip(keywords, stand_ins[count:], strict=True)))
    outputs: list[Value] = []

    def gather(result: object) -> None:
        if not isinstance(result, Traced) or result._trace is not trace:
            raise Unfusable(
                "it must return tensors that are computed from its arguments, not a "
                + ("tensor from elsewhere" if _is_tensor(result) else _errors.type_name(result))
            )
        outputs.append(result._value)

    mapped(gather, returned)
    if not outputs:
        raise Unfusable("it returns no tensor")
    name = "fused_" + re.sub(r"\W", "", _name_of(function), flags=re.ASCII).strip("_")
    requires_grad = [getattr(value, "requires_grad", False) for value in values]
    entry = write_entry(name.rstrip("_"), outputs, requires_grad, surroundings.literals)
    plan = _Plan(_compiled(entry.name, entry.text), entry, None)
    shapes = map(_reshape, flattened([plan.run(examples)]), (value.example for value in outputs))
    return _Plan(plan.function, entry, mapped(lambda _: next(shapes), returned))


def _name_of(function: Callable[..., Any]) -> str:
    return getattr(function, "__name__", "function")


def wrap(function: Callable[..., Any]) -> Callable[..., Any]:
    plans: dict[Hashable, _Plan] = {}
    surroundings: Surroundings | None = None

    @functools.wraps(function)
    @opaque_to_compilers
    def fused(*args: Any, **kwargs: Any) -> Any:
        nonlocal surroundings
        values = (*args, *kwargs.values())
        if Traced in map(type, values):  # it is part of another fused function
            return function(*args, **kwargs)
        if surroundings is None or surroundings.changed():
            plans.clear()
            surroundings = Surroundings(function)
        key = (pyops.get_default_dtype(), *kwargs, *map(_describe, values))
        if (plan := plans.get(key)) is None:
            try:
                plan = _trace(function, surroundings, values, [*kwargs])
            except Unfusable as error:
                problem = RuntimeError(f"fuse({_name_of(function)}): {error}")
                raise problem.with_traceback(error.__traceback__) from None
            if len(plans) >= _KEPT_TRACES:
                plans.clear()
            plans[key] = plan
        return plan.run(values)

    return fused
