"""Runs a lowered graph on Python numbers, for checks that are made while building."""

from __future__ import annotations

import cmath
import ctypes
import math
import operator
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from .._dtypes import DType, Kind
from .graph import Node, Number, walk

Rounding = Callable[[float], float]

_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "pow": operator.pow,
    "floor_divide": operator.floordiv,
    "remainder": operator.mod,
    "minimum": min,
    "maximum": max,
    "bitwise_not": lambda x: not x if isinstance(x, bool) else ~x,
    "bitwise_left_shift": lambda x, n: x << min(n, 64),
    "bitwise_right_shift": operator.rshift,
    "abs": abs,
    "sgn": lambda z: z / abs(z),
    "real": lambda z: z.real,
    "imag": lambda z: z.imag,
    "complex": complex,
    "round": round,
    "rsqrt": lambda x: x**-0.5,
    "sigmoid": lambda x: 1 / (1 + math.e**-x),
    "_mantissa": lambda x: math.frexp(x)[0],
    "_exponent": lambda x: math.frexp(x)[1],
    "_scalbn": lambda x, n: math.ldexp(x, int(n)),
}


def to_single(value: float) -> float:
    return ctypes.c_float(value).value


def _held_by(dtype: DType, value: Any, rounded: Rounding) -> Number:
    if dtype.kind is Kind.BOOL:
        return bool(value)
    if dtype.kind is Kind.INTEGRAL:
        low, high = dtype.bounds
        return (int(value) - low) % (high - low + 1) + low
    if dtype.kind is Kind.COMPLEX:
        return complex(rounded(value.real), rounded(value.imag))
    return rounded(float(value))


def _value(node: Node, args: list[Number]) -> Any:
    if node.op == "constant":
        return node.detail
    if node.op == "select":
        return args[1 if args[0] else 2]
    if node.op != "primitive":
        return args[-1]
    name, library = node.detail.name, cmath if isinstance(args[0], complex) else math
    if name == "pow" and not node.dtype.inexact:
        return pow(int(args[0].real), int(args[1].real), 2**64)
    return (_FUNCTIONS.get(name) or node.detail.fold or getattr(library, name))(*args)


def compiled(
    roots: Sequence[Node], rounded: Rounding = float
) -> Callable[[Mapping[str, Number]], tuple[Number, ...]]:
    """A function of the inputs, by name. Floats of every dtype have the precision of `rounded`.
    What Python refuses or lacks comes out as NaN."""
    nodes = walk(roots)

    def run(inputs: Mapping[str, Number]) -> tuple[Number, ...]:
        values: dict[Node, Number] = {}
        for node in nodes:
            try:
                given = node.op == "input"
                value = (
                    inputs[node.detail] if given else _value(node, [values[a] for a in node.args])
                )
                values[node] = _held_by(node.dtype, value, rounded)
            except (ArithmeticError, ValueError, TypeError, AttributeError):
                values[node] = math.nan
        return tuple(values[root] for root in roots)

    return run
