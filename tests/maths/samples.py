"""Arguments that cover each function's range and crowd where it is hardest."""

import numpy as np
from numpy.random import Generator

from maths.harness import Array

SPECIAL = ["sinc", "erfc", "erfinv", "lgamma", "digamma", "trigamma"]
UNARY = [
    *("exp", "exp2", "expm1", "log", "log2", "log10", "log1p", "sin", "cos", "tan"),
    *("tanh", "sigmoid", "erf", "sqrt", "rsqrt"),
    *("asin", "acos", "atan", "sinh", "cosh", "asinh", "acosh", "atanh"),
    *SPECIAL,
]
BINARY = ["pow", "hypot", "atan2"]
REAL_DTYPES = ["float32", "float64"]


def special_values(dtype: str) -> Array:
    """Zeros, the ends of the ranges, small integers and halves, and their neighbours."""
    info = np.finfo(dtype)
    limits = [0, info.smallest_subnormal, info.smallest_normal, info.eps, info.max, np.inf, np.nan]
    integers = [2.0**20, 2.0 ** (info.nmant - 2), 2.0**info.nmant, 2.0 ** (info.nmant + 1)]
    values = np.array([*limits, *integers, 0.1, 0.5, 1, 1.5, 2, 2.5, 3, 10, 1e30], dtype)
    with np.errstate(all="ignore"):
        values = np.concatenate([values, np.nextafter(values, 0), np.nextafter(values, np.inf)])
    return np.concatenate([values, -values])


def all_pairs(values: Array) -> tuple[Array, Array]:
    return np.repeat(values, values.size), np.tile(values, values.size)


def any_bits(rng: Generator, dtype: str, count: int) -> Array:
    """Uniform bit patterns, with the NaNs made quiet."""
    values = np.frombuffer(rng.bytes(count * np.dtype(dtype).itemsize), dtype).copy()
    values[np.isnan(values)] = np.nan
    return values


def any_scale(rng: Generator, low: float, high: float, count: int) -> Array:
    """Either sign, with log2 of the size uniform between `low` and `high`."""
    significands = rng.choice([-1.0, 1.0], count) * rng.uniform(1, 2, count)
    values: Array = np.ldexp(significands, rng.integers(int(low), int(high), count))
    return values


@np.errstate(all="ignore")
def unary(rng: Generator, dtype: str, count: int) -> Array:
    """About 9 * count arguments."""
    info = np.finfo(dtype)
    families = [
        special_values(dtype),
        any_bits(rng, dtype, count),
        any_scale(rng, -info.nmant - 4, 24, count),
        rng.uniform(-1.5, 1.5, count),
        rng.uniform(-7, 7, count),
        rng.uniform(-45, 45, count),
        rng.uniform(-1.25, 1.25, count) * info.maxexp,
        rng.uniform(-1, 1, count) * float(info.smallest_normal),
        np.sign(rng.normal(size=count)) + any_scale(rng, -info.nmant, 0, count),
        np.round(any_scale(rng, 0, 21, count)) * (np.pi / 2),
    ]
    return np.concatenate([family.astype(dtype) for family in families])


@np.errstate(all="ignore")
def binary(rng: Generator, dtype: str, count: int) -> tuple[Array, Array]:
    """About 9 * count pairs."""
    info = np.finfo(dtype)
    anything = any_bits(rng, dtype, count)
    moderate = any_scale(rng, -8, 8, count).astype(dtype)
    near_one = (1 + any_scale(rng, -info.nmant, -1, count)).astype(dtype)
    # Exponents that spread pow's results over the whole range, from underflow to overflow.
    log2_results = rng.uniform(info.minexp - info.nmant - 2, info.maxexp + 1, count)
    bases = [abs(anything), near_one, rng.uniform(0.5, 2, count).astype(dtype)]
    families = [
        all_pairs(special_values(dtype)),
        (anything, any_bits(rng, dtype, count)),
        (anything, anything * any_scale(rng, -4, 4, count)),
        (anything * any_scale(rng, -2, info.nmant + 3, count), anything),
        (moderate, np.round(any_scale(rng, -1, 6, count))),
        (moderate, any_scale(rng, -8, 4, count)),
        # Quotients that round to an integer which they have not reached.
        (moderate * np.round(any_scale(rng, 0, info.nmant + 2, count)), moderate),
        *((base, log2_results / np.log2(base)) for base in bases),
    ]
    x, y = (np.concatenate(side).astype(dtype) for side in zip(*families, strict=True))
    return x, y


def arguments(name: str, rng: Generator, dtype: str, count: int) -> tuple[Array, ...]:
    if name in BINARY:
        return binary(rng, dtype, count)
    x = unary(rng, dtype, count)
    if name in ("lgamma", "digamma") and dtype == "float64":
        # Between their poles they have roots, near which only the absolute error is small.
        x = np.where(x == np.floor(x), x, abs(x))
    return (x,)
