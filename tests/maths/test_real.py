"""The real functions, at each instruction-set level that this machine can run."""

from collections.abc import Callable
from fractions import Fraction
from typing import Any

import mpmath
import numpy as np
import pytest

from maths import samples
from maths.harness import Array, Maths, assert_identical, levels, reference, worst_error

pytestmark = [
    pytest.mark.parametrize("dtype", samples.REAL_DTYPES),
    pytest.mark.parametrize("level", levels()),
]

COUNT = 10_000
ANGULAR = ["sin", "cos", "tan"]
DIVISIONS = ["fmod", "remainder", "floor_divide"]
ULP_BOUNDS = {"sinc": 3, "erfc": 3, "erfinv": 4, "lgamma": 3, "digamma": 3, "trigamma": 5}
EXACT_UNARY = ["floor", "ceil", "trunc", "round", "abs"]


def arguments_for(name: str, dtype: str, count: int = COUNT) -> tuple[Array, ...]:
    rng = np.random.default_rng(1)
    if name in [*DIVISIONS, "copysign"]:
        return samples.binary(rng, dtype, count)
    return samples.arguments(name, rng, dtype, count)


@pytest.mark.parametrize("name", samples.UNARY + samples.BINARY)
def test_within_its_bound_with_special_values_right(level: str, dtype: str, name: str) -> None:
    arguments = arguments_for(name, dtype)
    worst = worst_error(Maths(level)(name, *arguments), reference(name, *arguments), arguments)
    assert worst.ulp <= ULP_BOUNDS.get(name, 2), worst


@pytest.mark.parametrize("name", EXACT_UNARY + DIVISIONS + ["copysign", "sqrt"])
def test_exact_functions_match_numpy(level: str, dtype: str, name: str) -> None:
    arguments = arguments_for(name, dtype)
    with np.errstate(all="ignore"):
        expected = getattr(np, name)(*arguments)
    assert_identical(Maths(level)(name, *arguments), expected, *arguments)


@pytest.mark.parametrize("name", ANGULAR)
def test_angles_nearest_to_multiples_of_half_pi(level: str, dtype: str, name: str) -> None:
    """Every multiple in the fast range, where the reduction cancels the most."""
    half_pi = 2 * np.arctan(np.longdouble(1))
    x = (np.arange(1, 2**20 / half_pi) * half_pi).astype(dtype)
    worst = worst_error(Maths(level)(name, x), reference(name, x), (x,))
    assert worst.ulp <= 2, worst


@pytest.mark.parametrize("name", ANGULAR)
def test_huge_angles_against_mpmath(level: str, dtype: str, name: str) -> None:
    """These go to libm, so libm cannot be their oracle."""
    x = samples.any_scale(np.random.default_rng(2), 20, np.finfo(dtype).maxexp - 1, 100)
    x = x.astype(dtype)
    with mpmath.workprec(100):
        expected = np.array([float(getattr(mpmath, name)(float(value))) for value in x], dtype)
    np.testing.assert_array_max_ulp(Maths(level)(name, x), expected, maxulp=1)


@pytest.mark.parametrize("name", ANGULAR + DIVISIONS)
def test_fast_form_is_the_full_one_unless_hard(level: str, dtype: str, name: str) -> None:
    maths, arguments = Maths(level), arguments_for(name, dtype)
    hard = maths(f"{name}.is_hard", *arguments)
    assert set(hard) == {0, 1}
    easy = [argument[hard == 0] for argument in arguments]
    assert_identical(maths(f"{name}.fast", *easy), maths(name, *easy), *easy)


@pytest.mark.parametrize("name", ANGULAR + DIVISIONS)
def test_everyday_values_zeros_and_nan_are_not_hard(level: str, dtype: str, name: str) -> None:
    values = np.array([0.0, -0.0, np.nan, 0.1, -1, 7, 1e5], dtype)
    assert not Maths(level)(f"{name}.is_hard", *samples.all_pairs(values)).any()


@pytest.mark.parametrize(
    "name",
    [f"{name}.fast" if name in ANGULAR else name for name in samples.UNARY]
    + [*samples.BINARY, *EXACT_UNARY, *(f"{name}.fast" for name in DIVISIONS)],
)
def test_scalar_tail_matches_vector_body(level: str, dtype: str, name: str) -> None:
    maths, arguments = Maths(level), arguments_for(name.removesuffix(".fast"), dtype, 1000)
    assert_identical(maths.one_by_one(name, *arguments), maths(name, *arguments), *arguments)


def test_mantissa_and_exponent_are_frexp(level: str, dtype: str) -> None:
    maths, (x,) = Maths(level), arguments_for("frexp", dtype)
    mantissa, exponent = np.frexp(x)
    assert_identical(maths("mantissa", x), mantissa, x)
    np.testing.assert_array_equal(
        maths("exponent", x, out_dtype=np.int32), np.where(np.isfinite(x), exponent, 0)
    )


def test_scalbn_rounds_once_for_any_exponent(level: str, dtype: str) -> None:
    (x,) = arguments_for("scalbn", dtype)
    rng, reach = np.random.default_rng(3), 3 * np.finfo(dtype).maxexp
    extremes = np.array([-(2**31), -(2**31) + 1, 0, 2**31 - 1], np.int32)
    for n in rng.integers(-reach, reach, x.size, np.int32), rng.choice(extremes, x.size):
        with np.errstate(all="ignore"):
            expected = np.ldexp(x, n)
        assert_identical(Maths(level)("scalbn", x, n), expected, x, n)


def test_powers_of_two_are_exact(level: str, dtype: str) -> None:
    maths, info = Maths(level), np.finfo(dtype)
    n = np.arange(info.minexp - info.nmant, info.maxexp)
    exponents, powers = n.astype(dtype), np.ldexp(1.0, n).astype(dtype)
    assert_identical(maths("exp2", exponents), powers, exponents)
    assert_identical(maths("log2", powers), exponents, powers)
    assert_identical(maths("pow", np.full_like(powers, 2), exponents), powers, exponents)


def test_powers_of_ten_have_exact_logarithms(level: str, dtype: str) -> None:
    exponents = np.arange(11 if dtype == "float32" else 23).astype(dtype)
    powers = np.array([float(10 ** int(n)) for n in exponents], dtype)
    assert_identical(Maths(level)("log10", powers), exponents, powers)


def test_pow_is_exact_where_the_result_is_representable(level: str, dtype: str) -> None:
    real: Callable[[float], Any] = np.dtype(dtype).type
    bases = [Fraction(k, 4) for k in range(-400, 400) if k]
    powers = [(base, n, base**n) for base in bases for n in range(-3, 16)]
    cases = [case for case in powers if Fraction(float(real(float(case[2])))) == case[2]]
    roots = [(base**2, Fraction(1, 2), abs(base)) for base in bases]
    x, y, expected = (np.array(column, dtype) for column in zip(*cases, *roots, strict=True))
    assert_identical(Maths(level)("pow", x, y), expected, x, y)


def test_first_power_is_the_identity(level: str, dtype: str) -> None:
    (x,) = arguments_for("identity", dtype)
    assert_identical(Maths(level)("pow", x, np.ones_like(x)), x, x)


@pytest.mark.parametrize(
    ("name", "x", "expected"),
    [
        ("exp", [0, -np.inf, -1e9], [1, 0, 0]),
        ("expm1", [-np.inf, -100], [-1, -1]),
        ("cos", [0], [1]),
        ("cosh", [0], [1]),
        ("sinc", [0, 1, -2, 1e30], [1, 0, 0, 0]),
        ("erfc", [-np.inf, -7, 0, 30, np.inf], [2, 2, 1, 0, 0]),
        ("lgamma", [1, 2], [0, 0]),
        ("tanh", [-np.inf, -30, 30, np.inf], [-1, -1, 1, 1]),
        ("erf", [-np.inf, -7, 7, np.inf], [-1, -1, 1, 1]),
        ("sigmoid", [-np.inf, -1e9, 0, 50, np.inf], [0, 0, 0.5, 1, 1]),
    ],
)
def test_landmarks_are_exact(
    level: str, dtype: str, name: str, x: list[float], expected: list[float]
) -> None:
    assert Maths(level)(name, np.array(x, dtype)).tolist() == expected


@pytest.mark.parametrize("name", ["sin", "cos", "tanh", "erf", "sigmoid", "sinc"])
def test_bounded_functions_never_pass_one(level: str, dtype: str, name: str) -> None:
    assert np.nanmax(abs(Maths(level)(name, *arguments_for(name, dtype)))) == 1
