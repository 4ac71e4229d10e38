"""The NumPy and SciPy reference for each pointwise operator. Add a row with each new operator."""

import operator

import numpy as np
import scipy.special

from operators import catalogue, shape_table
from operators.arrays import ALL, BOOL, COMPLEX, FLOATING, INEXACT, INTEGRAL, NUMERIC
from operators.pointwise_case import Case, Operand, boolean, floating, real

X = Operand()
POSITIVE = Operand(0.1, 4.0)
INSIDE_ONE = Operand(-0.9, 0.9)
DIVISOR = Operand(divisor=True)
WEIGHT = Operand(-0.5, 1.5)
CONDITION = Operand(dtype="bool")
EXPONENT = Operand(-9, 9, dtype="int32")
UNSIGNED_EXPONENT = Operand(0, 9, dtype="uint8")

EXACT = BOOL + INTEGRAL
BELOW_UINT64 = tuple(dtype for dtype in EXACT if dtype != "uint64")
REAL_NUMERIC = INTEGRAL + FLOATING


def _sign(x):
    return x if x.dtype == bool else np.sign(x)


def _power(base, exponent):
    base, exponent = np.broadcast_arrays(base, exponent)
    if base.dtype.kind not in "iu":
        return np.power(base, exponent)
    # A negative exponent leaves a fraction, which truncates to 0 unless the base is 1 or -1.
    negative = exponent < 0
    power = np.power(base, np.where(negative, exponent & 1, exponent))
    return np.where(negative & (np.abs(base) != 1), 0, power)


def _truncated_quotient(a, b):
    return np.trunc(a / b) if a.dtype.kind == "f" else (a - np.fmod(a, b)) // b


def _frexp(x):
    mantissa, exponent = np.frexp(x)
    return mantissa, np.where(np.isfinite(x), exponent, 0)


def _complex(real_part, imag_part):
    result = np.array(real_part, np.result_type(real_part, np.complex64))
    result.imag = imag_part
    return result


def _complex_dtype(dtype):
    return "complex128" if dtype == "float64" else "complex64"


def _sigmoid(x):
    # Unlike 1 / (1 + exp(-x)), this reaches the subnormal results.
    return np.where(x.real < 0, np.exp(x) / (1 + np.exp(x)), 1 / (1 + np.exp(-x)))


def _maths(name, reference, operand=X, **options):
    """Two ULP of the kernel's, and one of the reference's."""
    options = {"ulps": 3, "complex_ulps": 8, **options}
    return Case(name, (operand,), reference, result=floating, **options)


def _sum_of(name, arguments, terms, keywords=None, **options):
    """An operator that adds terms, with the roundings that this may take, fused or not."""
    return Case(
        name,
        arguments,
        lambda *inputs: sum(terms(*inputs)),
        keywords or {},
        ulps=2,
        complex_ulps=4,
        scale=lambda *inputs: sum(np.abs(term) for term in terms(*inputs)),
        special=EXACT,
        signed_zeros=False,
        **{"only": NUMERIC, **options},
    )


def _lerp_terms(start, end, weight):
    # `end` counts among the terms, since a weight above one half starts from there.
    return start, weight * end, -weight * start, end, -end


def _predicate(name, arguments, reference, **options):
    return Case(name, arguments, reference, result=boolean, special=ALL, **options)


_ARITHMETIC = [
    Case("add", (X, X), np.add, special=ALL),
    Case("add", (X, 3), np.add, only=NUMERIC),
    _sum_of("add", (X, X), lambda a, b: (a, 3 * b), {"alpha": 3}),
    Case("sub", (X, X), np.subtract, special=ALL),
    Case("sub", (X, 3), np.subtract, only=NUMERIC),
    _sum_of("sub", (X, X), lambda a, b: (a, -(3 * b)), {"alpha": 3}),
    Case("rsub", (X, X), lambda a, b: b - a),
    _sum_of("rsub", (X, 5), lambda a, b: (b, -(3 * a)), {"alpha": 3}),
    Case("mul", (X, X), np.multiply, complex_ulps=3),
    Case("mul", (X, 3), np.multiply, only=NUMERIC, complex_ulps=3),
    Case("div", (X, X), np.true_divide, result=floating, complex_ulps=4, reads_integers=True),
    Case("div", (X, 3), np.true_divide, result=floating, complex_ulps=4, reads_integers=True),
    Case(
        "true_divide", (X, X), np.true_divide, result=floating, complex_ulps=4, reads_integers=True
    ),
    Case("div", (X, DIVISOR), np.floor_divide, {"rounding_mode": "floor"}, only=REAL_NUMERIC),
    Case("div", (X, DIVISOR), _truncated_quotient, {"rounding_mode": "trunc"}, only=REAL_NUMERIC),
    Case("floor_divide", (X, DIVISOR), np.floor_divide),
    Case("floor_divide", (X, 3), np.floor_divide, only=NUMERIC),
    Case("remainder", (X, DIVISOR), np.remainder),
    Case("remainder", (X, 3), np.remainder, only=NUMERIC),
    Case("fmod", (X, DIVISOR), np.fmod),
    Case("divmod", (X, DIVISOR), np.divmod, result=lambda dtype: (dtype, dtype)),
    Case("neg", (X,), np.negative, special=ALL),
    Case("positive", (X,), np.positive, special=ALL),
    Case("abs", (X,), np.abs, result=real, complex_ulps=2, special=ALL),
    Case("sign", (X,), _sign, signed_zeros=False),
    Case("sgn", (X,), _sign, complex_ulps=3, signed_zeros=False),
    Case("square", (X,), np.square, only=NUMERIC, complex_ulps=3),
    Case("reciprocal", (X,), lambda x: 1 / x, result=floating, complex_ulps=4),
    # A complex power goes through exp(y * log(x)), which magnifies the rounding of its argument.
    Case("pow", (POSITIVE, X), _power, ulps=3, complex_ulps=48),
    Case("pow", (X, 2), np.power, only=NUMERIC, ulps=3, complex_ulps=16),
    Case("pow", (X, 3), np.power, only=NUMERIC, ulps=3, complex_ulps=16),
    Case("pow", (POSITIVE, -1.5), np.power, only=INEXACT, ulps=3, complex_ulps=16),
    Case("pow", (2.5, X), np.power, only=INEXACT, ulps=3, complex_ulps=16),
    _sum_of("lerp", (X, X, WEIGHT), _lerp_terms),
    _sum_of("lerp", (X, X, 0.25), _lerp_terms),
    _sum_of("lerp", (X, X, 0.75), _lerp_terms),
    _sum_of("addcmul", (X, X, X), lambda a, b, c: (a, b * c)),
    _sum_of("addcmul", (X, X, X), lambda a, b, c: (a, 3 * b * c), {"value": 3}),
    _sum_of(
        "addcdiv", (X, X, POSITIVE), lambda a, b, c: (a, 3 * b / c), {"value": 3}, only=INEXACT
    ),
]

_MATHS = [
    _maths("sqrt", np.sqrt, POSITIVE, ulps=0),
    _maths("rsqrt", lambda x: 1 / np.sqrt(x), POSITIVE),
    _maths("exp", np.exp),
    _maths("exp2", np.exp2),
    _maths("expm1", np.expm1),
    _maths("log", np.log, POSITIVE),
    _maths("log2", np.log2, POSITIVE),
    _maths("log10", np.log10, POSITIVE),
    _maths("log1p", np.log1p, POSITIVE),
    _maths("sin", np.sin),
    _maths("cos", np.cos),
    _maths("tan", np.tan),
    _maths("tanh", np.tanh),
    _maths("sigmoid", _sigmoid, Operand(-2.0, 2.0), ulps=4),
    _maths("erf", scipy.special.erf, ulps=4),
    _maths("asin", np.arcsin, INSIDE_ONE),
    _maths("acos", np.arccos, INSIDE_ONE),
    _maths("atan", np.arctan),
    _maths("sinh", np.sinh),
    _maths("cosh", np.cosh),
    _maths("asinh", np.arcsinh),
    _maths("acosh", np.arccosh, Operand(1.1, 4.0)),
    _maths("atanh", np.arctanh, INSIDE_ONE),
    Case("atan2", (X, X), np.arctan2, result=floating, ulps=3),
    Case("hypot", (X, X), np.hypot, ulps=3),
    Case("xlogy", (X, POSITIVE), scipy.special.xlogy, result=floating, ulps=3),
]

_PIECEWISE = [
    Case("relu", (X,), lambda x: np.maximum(x, 0), signed_zeros=False),
    Case("floor", (X,), np.floor),
    Case("ceil", (X,), np.ceil),
    Case("trunc", (X,), np.trunc),
    Case("round", (X,), np.round),
    Case("frac", (X,), lambda x: x - np.trunc(x), signed_zeros=False),
    Case("frexp", (X,), _frexp, result=lambda dtype: (dtype, "int32")),
    Case("ldexp", (X, EXPONENT), np.ldexp, result=floating, only=BELOW_UINT64 + FLOATING),
    # With a signed exponent, uint64 would promote to float64.
    Case("ldexp", (X, UNSIGNED_EXPONENT), np.ldexp, result=floating, only=("uint64",)),
    Case("where", (CONDITION, X, X), np.where, special=ALL),
    Case("where", (CONDITION, X, 3), np.where, only=NUMERIC),
    Case(
        "clamp", (X, X, X), lambda x, lo, hi: np.minimum(np.maximum(x, lo), hi), signed_zeros=False
    ),
    Case("clamp", (X, 1, 3), np.clip, only=NUMERIC),
    Case("clamp", (X, None, 3), np.clip, only=NUMERIC),
    Case("clamp", (X,), lambda x: np.maximum(x, 1), {"min": 1}, only=NUMERIC),
    Case("copysign", (X, X), np.copysign, result=floating),
    Case("gcd", (X, X), np.gcd),
    Case("maximum", (X, X), np.maximum, signed_zeros=False),
    Case("minimum", (X, X), np.minimum, signed_zeros=False),
]

_COMPLEX_PARTS = [
    Case("conj", (X,), np.conj, special=ALL),
    Case("conj_physical", (X,), np.conj, special=ALL),
    Case("real", (X,), np.real, result=real, special=ALL),
    Case("imag", (X,), np.imag, result=real, special=ALL, only=COMPLEX),
    Case("complex", (X, X), _complex, result=_complex_dtype),
]

_COMPARISONS = ("eq", "ne", "gt", "ge", "lt", "le")

_LOGIC = [
    *(_predicate(name, (X, X), getattr(operator, name)) for name in _COMPARISONS),
    *(_predicate(name, (X, 2), getattr(operator, name)) for name in _COMPARISONS),
    _predicate("isnan", (X,), np.isnan),
    _predicate("isinf", (X,), np.isinf),
    _predicate("isfinite", (X,), np.isfinite),
    _predicate("signbit", (X,), np.signbit),
    _predicate("logical_and", (X, X), np.logical_and),
    _predicate("logical_or", (X, X), np.logical_or),
    _predicate("logical_xor", (X, X), np.logical_xor),
    _predicate("logical_not", (X,), np.logical_not),
    Case("bitwise_and", (X, X), np.bitwise_and),
    Case("bitwise_and", (X, 6), np.bitwise_and, only=INTEGRAL),
    Case("bitwise_or", (X, X), np.bitwise_or),
    Case("bitwise_xor", (X, X), np.bitwise_xor),
    Case("bitwise_not", (X,), np.invert),
    Case("bitwise_left_shift", (X, X), np.left_shift),
    Case("bitwise_left_shift", (X, 3), np.left_shift, only=INTEGRAL),
    Case("bitwise_right_shift", (X, X), np.right_shift),
    Case("bitwise_right_shift", (X, 3), np.right_shift, only=INTEGRAL),
]

REFERENCED = _ARITHMETIC + _MATHS + _PIECEWISE + _COMPLEX_PARTS + _LOGIC

_SCALAR_SAMPLES = {"Scalar": 2, "float": 0.75, "int": 2, "bool": True}


def _case_from_schema(entry):
    """A call of an entry that has no reference; None if the schema does not say how to call it."""
    arguments, keywords = [], {}
    for argument in entry.schema.arguments:
        kinds = str(argument.type).rstrip("?").split("|")
        if argument.default is not None:
            continue
        if "Tensor" in kinds and not argument.keyword_only:
            own = entry.arg_dtypes.get(argument.name, [None])[-1]
            arguments.append(Operand(1, 4, dtype=own) if own else Operand(0.1, 0.9, divisor=True))
        elif kinds[-1] not in _SCALAR_SAMPLES:
            return None
        elif argument.keyword_only:
            keywords[argument.name] = _SCALAR_SAMPLES[kinds[-1]]
        else:
            arguments.append(_SCALAR_SAMPLES[kinds[-1]])
    case = Case(entry.name, tuple(arguments), None, keywords, only=entry.dtypes)
    return case if case.operands else None


def _unreferenced():
    known = {case.name for case in REFERENCED} | {case.name for case in shape_table.CASES}
    for entry in catalogue.ENTRIES:
        is_new = entry.kind == "pointwise" and not entry.mutates and entry.name not in known
        if is_new and (case := _case_from_schema(entry)):
            yield case


CASES = [*REFERENCED, *_unreferenced()]
