"""What a trace records."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from pyops._calls.guests import mapped
from pyops._tensor import Tensor


class Unfusable(RuntimeError):
    """The function does something that one kernel cannot."""


class _Float(float):
    pass


class _Int(int):
    pass


def passed(value: Any) -> Any:
    """Makes each number a new object, so that none is taken for a literal of the source."""

    def fresh(item: Any) -> Any:
        item = item.item() if isinstance(item, np.generic) else item
        if isinstance(item, bool) or not isinstance(item, int | float):
            return item
        return _Float(item) if isinstance(item, float) else _Int(item)

    return mapped(fresh, value)


@dataclass(frozen=True, eq=False)
class Value:
    """A tensor of the traced function: an argument, or one result of a call in a formula."""

    example: Tensor  # on the meta device
    argument: int | None = None  # its position among the function's tensors
    template: str = ""  # the formula's text, with `{}` for each operand
    operands: tuple[Any, ...] = field(default=(), repr=False)  # values, and Python's constants
    reduced: bool = False  # whether a reduction led to it
    dropped: bool = False  # whether it lacks the row's dimensions, and so broadcasts differently
    row: Row | None = None  # if it is itself the result of a reduction

    @property
    def tensors(self) -> Iterator[Value]:
        return (operand for operand in self.operands if isinstance(operand, Value))


@dataclass(frozen=True)
class Row:
    """What one call reduces."""

    operator: str
    dims: tuple[int, ...]  # counted from the end, as broadcasting does
    sizes: tuple[int, ...]
