"""The scalar primitives in NumPy, which shares no code with the kernels."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Literal, NamedTuple

import numpy as np

from pyops.testing import _special
from pyops.testing._arrays import Values


class Primitive(NamedTuple):
    compute: Callable[..., Any]
    ulps: float = 0  # how far a kernel may be from the correctly rounded result
    floating: bool = False  # whether integers are converted first
    result: Literal["same", "bool", "real", "complex", "int32"] = "same"
    # Of the operands and the result: what `ulps` is a share of, if terms inside it may cancel.
    scale: Callable[..., Any] | None = None


def _sigmoid(x: Values) -> Values:
    small = np.exp(np.where(x.real < 0, x, -x))
    return np.asarray(np.where(x.real < 0, small, 1) / (1 + small))


def _expm1(x: Values) -> Values:
    if not np.iscomplexobj(x):
        return np.asarray(np.expm1(x))
    real = np.expm1(x.real) * np.cos(x.imag) - 2 * np.sin(x.imag / 2) ** 2
    return _complex(real, np.exp(x.real) * np.sin(x.imag))


def _log1p(x: Values) -> Values:
    if not np.iscomplexobj(x):
        return np.asarray(np.log1p(x))
    near_zero = np.log1p(x.real * (2 + x.real) + x.imag * x.imag) / 2
    real = np.where(np.abs(x) < 0.5, near_zero, np.log(np.abs(1 + x)))
    return _complex(real, np.arctan2(x.imag, 1 + x.real))


def _complex(real: Values, imag: Values) -> Values:
    result = np.empty(np.broadcast_shapes(real.shape, imag.shape), np.clongdouble)
    result.real, result.imag = real, imag
    return result


def _pow(base: Values, exponent: Values) -> Values:
    if base.dtype.kind not in "iu":
        return np.asarray(np.power(base, exponent))
    # A negative power rounds towards zero, which leaves only those of 1 and -1.
    power = np.power(base, np.where(exponent < 0, exponent & 1, exponent))
    return np.where((exponent >= 0) | (np.abs(base) == 1), power, 0)


def _shifted(
    shift: Callable[[Values, Values], Values], beyond: Callable[[Values], Any]
) -> Primitive:
    def compute(x: Values, count: Values) -> Values:
        fits = (count >= 0) & (count < 8 * x.itemsize)
        return np.where(fits, shift(x, np.where(fits, count, 0)), beyond(x))

    return Primitive(compute)


def _scalbn(x: Values, exponent: Values) -> Values:
    whole = np.clip(np.nan_to_num(exponent), -50_000, 50_000).astype(np.int32)
    return np.asarray(np.ldexp(x, whole))


def _function(compute: Callable[..., Any], ulps: float = 2) -> Primitive:
    return Primitive(compute, ulps, floating=True)


def _reflected(compute: Callable[[Values], Values]) -> Primitive:
    """At a negative x, it is a difference of which one term is the value at 1 - x."""

    def scale(x: Values, result: Values) -> Values:
        terms = np.where(x < 0, 1 + np.abs(compute(1 + np.abs(x))), 0)
        return np.asarray(np.maximum(np.abs(result), terms))

    return Primitive(compute, 4, floating=True, scale=scale)


def _polygamma_scale(n: Values, x: Values, result: Values) -> Values:
    """At a negative x, the terms of the poles on either side may cancel."""
    nearest_pole = np.abs(_special.polygamma(n, np.abs(x - np.rint(x))))
    return np.asarray(np.maximum(np.abs(result), np.where(x < 0, nearest_pole, 0)))


PRIMITIVES = {
    "add": Primitive(np.add),
    "sub": Primitive(np.subtract),
    "mul": Primitive(np.multiply),
    "div": _function(np.divide, 0),
    "neg": Primitive(np.negative),
    "pow": Primitive(_pow, 2),
    "floor_divide": Primitive(np.floor_divide),
    "remainder": Primitive(np.remainder),
    "fmod": Primitive(np.fmod),
    "minimum": Primitive(np.minimum),
    "maximum": Primitive(np.maximum),
    "eq": Primitive(np.equal, result="bool"),
    "ne": Primitive(np.not_equal, result="bool"),
    "lt": Primitive(np.less, result="bool"),
    "le": Primitive(np.less_equal, result="bool"),
    "gt": Primitive(np.greater, result="bool"),
    "ge": Primitive(np.greater_equal, result="bool"),
    "bitwise_and": Primitive(np.bitwise_and),
    "bitwise_or": Primitive(np.bitwise_or),
    "bitwise_xor": Primitive(np.bitwise_xor),
    "bitwise_not": Primitive(np.invert),
    "bitwise_left_shift": _shifted(np.left_shift, np.zeros_like),
    "bitwise_right_shift": _shifted(np.right_shift, lambda x: -(x < 0).astype(x.dtype)),
    "abs": Primitive(np.abs, result="real"),
    "sgn": Primitive(lambda z: np.where(z == 0, 0, z / np.abs(z)), 2),
    "real": Primitive(np.real, result="real"),
    "imag": Primitive(np.imag, result="real"),
    "conj": Primitive(lambda z: np.conj(z) if np.iscomplexobj(z) else z),
    "complex": Primitive(_complex, floating=True, result="complex"),
    "floor": _function(np.floor, 0),
    "ceil": _function(np.ceil, 0),
    "trunc": _function(np.trunc, 0),
    "round": _function(np.rint, 0),
    "sqrt": _function(np.sqrt, 0),
    "rsqrt": _function(lambda x: 1 / np.sqrt(x)),
    "exp": _function(np.exp),
    "exp2": _function(np.exp2),
    "expm1": _function(_expm1),
    "log": _function(np.log),
    "log2": _function(np.log2),
    "log10": _function(np.log10),
    "log1p": _function(_log1p),
    "sin": _function(np.sin),
    "cos": _function(np.cos),
    "tan": _function(np.tan),
    "tanh": _function(np.tanh),
    "sigmoid": _function(_sigmoid),
    "asin": _function(np.arcsin),
    "acos": _function(np.arccos),
    "atan": _function(np.arctan),
    "atan2": _function(np.arctan2),
    "sinh": _function(np.sinh),
    "cosh": _function(np.cosh),
    "asinh": _function(np.arcsinh),
    "acosh": _function(np.arccosh),
    "atanh": _function(np.arctanh),
    "hypot": _function(np.hypot),
    "copysign": _function(np.copysign, 0),
    "gcd": Primitive(np.gcd),
    "erf": _function(_special.erf),
    "erfc": _function(_special.erfc, 4),
    "erfinv": _function(_special.erfinv, 4),
    "sinc": _function(_special.sinc, 4),
    "lgamma": _reflected(_special.lgamma),
    "digamma": _reflected(_special.digamma),
    "_trigamma": _function(lambda x: _special.polygamma(np.longdouble(1), x), 5),
    "_polygamma": Primitive(_special.polygamma, 16, floating=True, scale=_polygamma_scale),
    "_mantissa": _function(lambda x: np.frexp(x)[0], 0),
    "_exponent": Primitive(
        lambda x: np.where(np.isfinite(x), np.frexp(x)[1], 0), floating=True, result="int32"
    ),
    "_scalbn": _function(_scalbn, 0),
}
