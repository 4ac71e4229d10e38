"""What a trace records."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from pyops._tensor import Tensor


class Unfusable(RuntimeError):
    """The function does something that one kernel cannot."""


@dataclass(frozen=True, eq=False)
class Value:
    """A tensor of the traced function: an input, or one result of a call in a formula."""

    example: Tensor  # on the meta device
    requires_grad: bool
    position: int | None = None  # among the trace's inputs
    template: str = ""  # the formula's text, with `{}` for each operand
    operands: tuple[Any, ...] = field(default=(), repr=False)  # values, and Python's constants
    reduced: bool = False  # whether a reduction led to it
    dropped: bool = False  # whether it lacks the row's dimensions, and so broadcasts differently
    row: Row | None = None  # if it is itself the result of a reduction
    check: str = ""  # an assertion, of the value before and after its conversion: `{old}`, `{new}`
    # The positions of the inputs that its gradient reaches.
    sources: frozenset[int] = frozenset()

    @property
    def tensors(self) -> Iterator[Value]:
        return (operand for operand in self.operands if isinstance(operand, Value))


@dataclass(frozen=True)
class Row:
    """What one call reduces."""

    operator: str
    dims: tuple[int, ...]  # counted from the end, as broadcasting does
    sizes: tuple[int, ...]


@dataclass(frozen=True)
class Exponent:
    """A number whose value decides how the kernel is best written."""

    number: float
