"""What the descriptor of a kernel says, for the rules that the extension hands a call to."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, NamedTuple

from pyops._core._tensor_base import Tensor
from pyops._runtime import _extension

# As in abi.h.
_NATIVE = 2
OPERAND, DTYPE, SUMMED, OPAQUE, DEVICE, SAVED = 0, 3, 6, 7, 8, 9


class Kernel(NamedTuple):
    run: Callable[..., Any]
    address: int
    name: str
    roles: tuple[int, ...]
    outputs: int
    operands: dict[int, int]  # the number of core dimensions of each, by its position
    others: tuple[int, ...]  # the positions at which something else can be a tensor or a flag
    is_native: bool
    takes_whole_tensors: bool


@cache
def described(address: int) -> Kernel:
    name, kind, roles, outputs, core = _extension.describe(address)
    positions = [position for position, role in enumerate(roles) if role in (OPERAND, SAVED)]
    operands = dict(zip(positions, core or [0] * len(positions), strict=True))
    others = tuple(position for position, role in enumerate(roles) if role in (SUMMED, OPAQUE))
    run, is_native = _extension.bind(address), kind == _NATIVE
    is_whole = is_native and core is None
    return Kernel(run, address, name, roles, outputs, operands, others, is_native, is_whole)


def on_meta(function: Callable[..., Any], arguments: Sequence[Any]) -> Any:
    """Gives the shapes and dtypes of the results, or raises as the call would."""
    metas = {id(each): each._meta() for each in arguments if isinstance(each, Tensor)}
    return function(*[metas.get(id(each), each) for each in arguments])
