"""The graph that kernels are made from. Every value can also be computed alone, by operators."""

from __future__ import annotations

from collections.abc import Callable, Container, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from pyops._core import _device, _dtype
from pyops._runtime import _extension
from pyops._tensor import Tensor


class Unfusable(Exception):
    """A call must run in its own library. The message says why."""


Form = Literal[
    "input",
    "call",  # of a pointwise, reducing or row-wise operator, which `detail` is the `Formula` of
    "cast",  # or a copy
    "detach",
    "real",
    "imag",
    "check",  # its first operand, which raises `detail` where the second is false
    "fill",  # with the `Number` in `detail`
    "index",  # 0, 1, 2 and so on
    "view",
    "reshape",
    "join",  # `detail` has the `Window`s in which each operand but the last lies
    "paste",  # likewise, of the first operand over the second
    "wrap",  # reads beyond the edges, in the mode of `extend` that `detail` names
    "gather",  # from the first operand; `detail` says whether negative indices wrap
    "scatter",  # adds the third operand to the first, along the dimension in `detail`
    "product",  # the sum of the operands' product
    "operator",  # any other, which has a kernel of its own
]
MOVES = ("view", "reshape", "detach")  # which cost nothing, given the operand's tensor


class Place(NamedTuple):
    """A subscript: `start`, plus each loop's index times a step."""

    start: int = 0
    steps: tuple[tuple[int, int], ...] = ()  # the loop, and the step


Read = tuple[Place | None, ...]  # None where an index that is another operand gives the subscript


class Window(NamedTuple):
    loop: int
    start: int
    length: int


class Number(NamedTuple):
    """It becomes an argument of the kernel, unless it is fixed."""

    value: Any
    is_fixed: bool = False
    is_exponent: bool = False


class Formula(NamedTuple):
    key: str  # the built-in operator's
    arguments: dict[str, int | Number]  # an integer is an operand's position
    output: int
    has_rows: bool


@dataclass(eq=False, slots=True)
class Value:
    form: Form
    name: str  # of the operator that made it
    example: Tensor  # on the meta device, with the strides that its library would give it
    run: Callable[..., Tensor]  # computes it from the tensors of its operands
    operands: tuple[Value, ...] = ()
    reads: tuple[Read, ...] = ()
    # Its own dimensions come first. One that it reduces has its whole length here.
    loops: tuple[int, ...] = ()
    reduced: tuple[int, ...] = ()
    detail: Any = None
    requires_grad: bool = False
    is_alias: bool = False  # of its first operand, in its library
    call: int = -1  # the position among a plan's calls of the one that it is part of

    @property
    def sizes(self) -> tuple[int, ...]:
        return self.example._sizes

    @property
    def dtype(self) -> _dtype.dtype:
        return self.example.dtype


def along(loop: int, start: int = 0) -> Place:
    return Place(start, ((loop, 1),))


def aligned(sizes: Sequence[int], ndim: int) -> Read:
    """How an operand is read that broadcasts to `ndim` dimensions."""
    return tuple(along(d) if n > 1 else Place() for d, n in enumerate(sizes, ndim - len(sizes)))


def derived(
    form: Form,
    name: str,
    example: Tensor,
    run: Callable[..., Tensor],
    *operands: Value,
    **fields: Any,
) -> Value:
    """Unless `fields` say otherwise, the operands broadcast to the example's shape."""
    if not example._numel:
        raise Unfusable("it has no elements")
    loops = fields.setdefault("loops", example._sizes)
    if "reads" not in fields:
        fields["reads"] = tuple(aligned(each.sizes, len(loops)) for each in operands)
    is_inexact = example.dtype._kind >= _dtype.FLOATING and form != "detach"
    requires_grad = is_inexact and any(each.requires_grad for each in operands)
    return Value(form, name, example, run, operands, requires_grad=requires_grad, **fields)


def _absent() -> Tensor:
    raise AssertionError("an input is given, and never computed")


def new_input(example: Tensor, requires_grad: bool) -> Value:
    return Value("input", "", example, _absent, loops=example._sizes, requires_grad=requires_grad)


def example_of(sizes: Sequence[int], strides: Sequence[int], dtype: _dtype.dtype) -> Tensor:
    unbounded = _extension.empty((), dtype._code, _device.META._code)._meta()
    offset = sum(-step * (n - 1) for n, step in zip(sizes, strides, strict=True) if step < 0 < n)
    return _extension.view("fuse", unbounded, sizes, strides, offset, dtype._code)


def walk(roots: Iterable[Value], floor: Container[Value] = ()) -> list[Value]:
    """Operands first, and without those of `floor`. A long chain is too deep to recurse on."""
    order: dict[Value, None] = {}
    stack = [(value, False) for value in reversed([*roots])]
    while stack:
        value, is_expanded = stack.pop()
        if is_expanded:
            order[value] = None
        elif value not in order and value not in floor:
            stack.append((value, True))
            stack += [(operand, False) for operand in reversed(value.operands)]
    return list(order)
