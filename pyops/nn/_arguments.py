"""What the constructors of layers have in common: types, checks, and the text of `repr`."""

from __future__ import annotations

import numbers
import operator
from collections.abc import Collection, Iterable, Sequence
from typing import TypeAlias

import pyops
from pyops._core import _device, _dtype
from pyops.nn._parameter import Parameter

Device: TypeAlias = _device.device | str | None
DType: TypeAlias = _dtype.dtype | None
Sizes: TypeAlias = int | Sequence[int]


def blank(sizes: Sequence[int], device: Device, dtype: DType) -> Parameter:
    return Parameter(pyops.empty(sizes, device=device, dtype=dtype))


def expanded(layer: object, name: str, value: Sizes, count: int) -> tuple[int, ...]:
    """One integer stands for `count` equal ones."""
    given = tuple(value) if isinstance(value, Iterable) else (value,)
    owner = type(layer).__name__
    if not all(isinstance(each, numbers.Integral) for each in given):
        raise TypeError(f"{owner}: {name} must be one integer or {count}, not {value!r}")
    if len(given) not in (1, count):
        raise ValueError(f"{owner}: {name} must be one integer or {count}, not {value!r}")
    return tuple(map(operator.index, given)) * (count // len(given))


def require_positive(layer: object, **values: int) -> None:
    for name, value in values.items():
        if not isinstance(value, numbers.Integral):
            raise TypeError(f"{type(layer).__name__}: {name} must be an integer, not {value!r}")
        if value <= 0:
            raise ValueError(f"{type(layer).__name__}: {name} must be positive, not {value}")


def require_divisible(layer: object, divisor_name: str, divisor: int, **values: int) -> None:
    require_positive(layer, **{divisor_name: divisor})
    for name, value in values.items():
        if value % divisor:
            raise ValueError(
                f"{type(layer).__name__}: {name} ({value}) must be divisible by "
                f"{divisor_name} ({divisor})"
            )


def require_probability(layer: object, name: str, value: float) -> None:
    if not isinstance(value, numbers.Real) or isinstance(value, bool) or not 0 <= value <= 1:
        raise ValueError(f"{type(layer).__name__}: {name} must be from 0 to 1, not {value!r}")


def require_choice(layer: object, name: str, value: object, choices: Collection[str]) -> None:
    if value not in choices:
        listed = ", ".join(map(repr, choices))
        raise ValueError(f"{type(layer).__name__}: {name} must be one of {listed}, not {value!r}")


def shown(layer: object, *names: str) -> str:
    return ", ".join(f"{name}={getattr(layer, name)}" for name in names)


def shown_if_changed(layer: object, **defaults: object) -> str:
    """Each item starts with its own comma."""
    changed = (name for name, default in defaults.items() if getattr(layer, name) != default)
    return "".join(f", {shown(layer, name)}" for name in changed)
