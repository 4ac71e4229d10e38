"""The scalar operations of a lowered program, each applied to whole tensors."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from pyops._core import _dtype, ops
from pyops._tensor import Tensor

if TYPE_CHECKING:
    from codegen._dtypes import DType
    from codegen._ir.graph import Node

_WORD = 0xFFFFFFFF
_ROTATIONS = (13, 15, 26, 6, 17, 29, 16, 24, 13, 15, 26, 6, 17)


def dtype_of(dtype: DType) -> _dtype.dtype:
    return _dtype.BY_NAME[dtype.name]


def _wrapped(index: Tensor, size: Tensor, mode: Tensor) -> Tensor:
    """As pyops_wrap_i64 in stage.h."""
    last = (size - 1).clamp(min=0)
    period = ops.where(mode == 2, size, 2 * last).clamp(min=1)
    place = index % period
    repeated = ops.where(place <= last, place, period - place)
    return ops.where(mode == 1, ops.minimum(index.clamp(min=0), last), repeated)


def _overlaid(a: Tensor, b: Tensor) -> Tensor:
    """As pyops_overlay_f32 in stage.h. Negated, +0.0 is the identity of a sum."""
    return -(-a + -b)


def _threefry(key: Tensor, counter: Tensor) -> tuple[Tensor, Tensor]:
    """As pyops_threefry in stage.h, with each word in an int64."""
    keys = [key & _WORD, key >> 32 & _WORD]
    keys.append(keys[0] ^ keys[1] ^ 0x1BD11BDA)
    a, b = counter + keys[0], ((counter >> 32) + keys[1]) & _WORD
    for done, bits in enumerate(_ROTATIONS, 1):
        a = a + b
        b = ((b << bits | b >> 32 - bits) ^ a) & _WORD
        if done % 4 == 0:
            a, b = a + keys[done // 4 % 3], (b + keys[(done // 4 + 1) % 3] + done // 4) & _WORD
    return a, b


# The primitives that are no operator, or whose operator takes other arguments.
_SPECIAL: dict[str, Callable[..., Tensor]] = {
    "_exponent": lambda x: ops.frexp(x)[1],
    "_high_word": lambda key, counter: _threefry(key, counter)[1],
    "_low_word": lambda key, counter: _threefry(key, counter)[0],
    "_mantissa": lambda x: ops.frexp(x)[0],
    "_mul_add": lambda a, b, c: a * b + c,
    "_overlay": _overlaid,
    "_polygamma": lambda n, x: ops.polygamma(int(n), x),
    "_scalbn": lambda x, exponent: ops.ldexp(x, exponent),
    "_trigamma": lambda x: ops.polygamma(1, x),
    "_wrap": _wrapped,
    "imag": lambda x: x.imag if x.is_complex() else ops.zeros_like(x),
}


def _primitive(node: Node, args: Sequence[Tensor]) -> Tensor:
    primitive = node.detail
    if primitive.rounds_to:
        return args[0].to(dtype_of(primitive.rounds_to))
    if primitive.divides and not node.dtype.inexact:
        # An untaken branch is computed too, and must not raise.
        args = [args[0], ops.where(args[1] == 0, 1, args[1])]
    return (_SPECIAL.get(primitive.name) or getattr(ops, primitive.operator))(*args)


def applied(node: Node, args: Sequence[Tensor]) -> Tensor:
    """The value of a constant, a cast, a choice or a primitive. The arguments broadcast."""
    dtype = dtype_of(node.dtype)
    if node.op == "constant":
        # By way of the widest type, as a number that is too large must become infinite.
        wide = {float: _dtype.float64, complex: _dtype.complex128}.get(type(node.detail), dtype)
        return ops.full((), node.detail, dtype=wide).to(dtype)
    if node.op == "cast":
        is_narrowed = args[0].is_complex() and not dtype.is_complex and dtype is not _dtype.bool
        return (args[0].real if is_narrowed else args[0]).to(dtype)
    if node.op == "select":
        return ops.where(args[0], args[1], args[2]).to(dtype)
    if node.op == "primitive":
        return _primitive(node, args).to(dtype)
    raise NotImplementedError(f"a derivative with a {node.op} needs a C compiler")
