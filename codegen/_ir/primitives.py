"""The scalar primitives: the only operators that the generator knows by name.

Each stands for the built-in operator of its name, whose entry in derivatives.yaml is its rule.
Those with a leading underscore have no operator and no rule.
"""

from __future__ import annotations

import operator
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

from .._dtypes import BFLOAT16, FLOAT16, DType, Kind

_B, _I, _F, _C = Kind


@dataclass(frozen=True, eq=False)
class Primitive:
    name: str
    arity: int
    kinds: tuple[Kind, ...]  # lower kinds are converted to floats, if the first is floating
    result: Literal["same", "bool", "real", "complex", "int32"] = "same"
    cost: int = 1  # in additions, roughly
    commutes: bool = False
    identity: int | None = None  # if the only one
    selects: bool = False  # one of its arguments
    divides: bool = False  # by its second argument, which must not be an integer zero
    has_hard_inputs: bool = False  # the floating form has a fast part and a rare slow one
    fold: Callable[..., Any] | None = None  # on Python numbers
    operator_name: str | None = None  # if it differs
    rounds_to: DType | None = None  # a half type, to which it rounds its gradient too

    @property
    def operator(self) -> str:
        return self.operator_name or self.name


def _power_of_floats(base: Any, exponent: Any) -> float:
    if not isinstance(base, float) or base <= 0:
        raise ArithmeticError  # Python's rules for the rest are not a kernel's
    return float(base**exponent)


_TABLE = [
    Primitive("add", 2, (_B, _I, _F, _C), commutes=True, fold=operator.add, identity=0),
    Primitive("sub", 2, (_I, _F, _C), fold=operator.sub),
    Primitive("mul", 2, (_B, _I, _F, _C), commutes=True, fold=operator.mul, identity=1),
    Primitive("div", 2, (_F, _C), cost=3, fold=operator.truediv),
    Primitive("neg", 1, (_I, _F, _C), fold=operator.neg),
    Primitive("pow", 2, (_I, _F, _C), cost=40, fold=_power_of_floats),
    *(
        Primitive(name, 2, (_I, _F), cost=12, divides=True, has_hard_inputs=True)
        for name in ("floor_divide", "remainder", "fmod")
    ),
    *(
        Primitive(name, 2, (_B, _I, _F), commutes=True, selects=True)
        for name in ("minimum", "maximum")
    ),
    *(
        Primitive(name, 2, (_B, _I, _F, _C), "bool", commutes=True, fold=getattr(operator, name))
        for name in ("eq", "ne")
    ),
    *(
        Primitive(name, 2, (_B, _I, _F), "bool", fold=getattr(operator, name))
        for name in ("lt", "le", "gt", "ge")
    ),
    Primitive("bitwise_and", 2, (_B, _I), commutes=True, fold=operator.and_),
    Primitive("bitwise_or", 2, (_B, _I), commutes=True, fold=operator.or_),
    Primitive("bitwise_xor", 2, (_B, _I), commutes=True, fold=operator.xor),
    Primitive("bitwise_not", 1, (_B, _I)),
    Primitive("bitwise_left_shift", 2, (_I,)),
    Primitive("bitwise_right_shift", 2, (_I,)),
    Primitive("abs", 1, (_I, _F, _C), "real"),
    Primitive("sgn", 1, (_C,), cost=20),
    Primitive("real", 1, (_B, _I, _F, _C), "real"),
    Primitive("imag", 1, (_B, _I, _F, _C), "real"),
    Primitive(
        "conj", 1, (_B, _I, _F, _C), fold=lambda z: z.conjugate(), operator_name="conj_physical"
    ),
    Primitive("complex", 2, (_F,), "complex"),
    *(Primitive(name, 1, (_F,)) for name in ("floor", "ceil", "trunc", "round")),
    *(Primitive(name, 1, (_F, _C), cost=4) for name in ("sqrt", "rsqrt")),
    *(
        Primitive(name, 1, (_F, _C), cost=16)
        for name in ("exp", "exp2", "expm1", "log", "log2", "log10", "log1p", "tanh", "sigmoid")
    ),
    *(
        Primitive(name, 1, (_F, _C), cost=24, has_hard_inputs=True)
        for name in ("sin", "cos", "tan")
    ),
    *(
        Primitive(name, 1, (_F, _C), cost=24)
        for name in ("asin", "acos", "atan", "sinh", "cosh", "asinh", "acosh", "atanh")
    ),
    *(Primitive(name, 1, (_F,), cost=24) for name in ("erf", "erfc", "erfinv", "sinc")),
    *(Primitive(name, 1, (_F,), cost=80) for name in ("lgamma", "digamma", "_trigamma")),
    Primitive("_polygamma", 2, (_F,), cost=400),
    Primitive("atan2", 2, (_F,), cost=24),
    Primitive("hypot", 2, (_F,), cost=8),
    Primitive("copysign", 2, (_F,)),
    Primitive("gcd", 2, (_I,), cost=60),
    Primitive("_mantissa", 1, (_F,), cost=4),
    Primitive("_exponent", 1, (_F,), "int32", cost=4),
    Primitive("_scalbn", 2, (_F,), cost=6),
    Primitive("_mul_add", 3, (_F,)),  # fused where that is one instruction
    Primitive("_wrap", 3, (_I,), cost=4),  # a subscript, a size, and the code of an `extend` mode
    # The two halves of what Threefry makes of a key and a counter.
    *(Primitive(name, 2, (_I,), "int32", cost=24) for name in ("_low_word", "_high_word")),
    # Whichever is not +0.0: a sum of which one term is ever written, that keeps the sign of a zero.
    Primitive("_overlay", 2, (_F, _C), commutes=True, identity=0),
]
PRIMITIVES = {primitive.name: primitive for primitive in _TABLE}
# Those that a formula may name. The others arise only in its subscripts and its schedule.
_INTERNAL = ("_mul_add", "_wrap", "_overlay", "_low_word", "_high_word")
CALLABLE = {name: each for name, each in PRIMITIVES.items() if name not in _INTERNAL}
# A formula reaches these through a conversion, and not by name.
ROUNDINGS = {
    FLOAT16: Primitive("_round_float16", 1, (_F,), cost=6, rounds_to=FLOAT16),
    BFLOAT16: Primitive("_round_bfloat16", 1, (_F,), cost=3, rounds_to=BFLOAT16),
}
