"""The complex functions, against mpmath and NumPy."""

from collections.abc import Callable
from functools import cache
from typing import Any

import mpmath
import numpy as np
import pytest

from maths import samples
from maths.harness import Array, Maths, assert_identical, levels

pytestmark = [
    pytest.mark.parametrize("dtype", ["complex64", "complex128"]),
    pytest.mark.parametrize("level", levels()),
]

# In units of eps * |exact result|.
TOLERANCE = 4
ORACLES: dict[str, Callable[..., Any]] = {
    **{name: getattr(mpmath, name) for name in ("sqrt", "exp", "log", "log10")},
    **{name: getattr(mpmath, name) for name in ("sin", "cos", "tan", "tanh")},
    **{name: getattr(mpmath, name) for name in ("sinh", "cosh", "asin", "acos", "atan")},
    **{name: getattr(mpmath, name) for name in ("asinh", "acosh", "atanh")},
    "rsqrt": lambda z: 1 / mpmath.sqrt(z),
    "exp2": lambda z: mpmath.exp(z * mpmath.ln2),
    "expm1": lambda z: mpmath.exp(z) - 1,
    "log2": lambda z: mpmath.log(z) / mpmath.ln2,
    "log1p": lambda z: mpmath.log(1 + z),
    "sigmoid": lambda z: 1 / (1 + mpmath.exp(-z)),
    "sgn": lambda z: z / abs(z),
}
WHOLE_RANGE = ["sqrt", "rsqrt", "log", "log2", "log10", "sgn"]


def join(re: Array, im: Array, dtype: str) -> Array:
    z = np.empty(re.shape, dtype)
    z.real, z.imag = re, im
    return z


def scattered(seed: int, low: float, high: float, count: int, dtype: str) -> Array:
    rng = np.random.default_rng(seed)
    re, im = (samples.any_scale(rng, low, high, count) for _ in range(2))
    return join(re, im, dtype)


def whole_range(seed: int, dtype: str) -> Array:
    info = np.finfo(dtype)
    tiniest, largest = info.minexp - info.nmant, info.maxexp
    spans = [(tiniest, largest), (tiniest, info.minexp), (largest - 3, largest), (-3, 3)]
    return np.concatenate([scattered(seed, low, high, 50, dtype) for low, high in spans])


def evaluate(function: Callable[..., Any], *arguments: Array) -> Array:
    rows = zip(*(argument.tolist() for argument in arguments), strict=True)
    with mpmath.workprec(300):
        return np.array([complex(function(*map(mpmath.mpc, row))) for row in rows])


def assert_close(got: Array, exact: Array, tolerance: float | Array = TOLERANCE) -> None:
    info = np.finfo(got.dtype)
    allowed = tolerance * info.eps * abs(exact) + info.smallest_subnormal
    wrong = ~(abs(got - exact) <= allowed)
    assert not wrong.any(), (got[wrong][:3], exact[wrong][:3])


@cache
def cases(name: str, dtype: str) -> tuple[Array, Array]:
    near_zero = scattered(1, -60, -1, 100, dtype)
    # Near i pi, sigmoid has a pole; near 2 i pi, expm1 has a zero.
    families = [near_zero, near_zero + np.pi * 1j, near_zero + 2j * np.pi]
    families += [scattered(2, -3, 5, 200, dtype), scattered(3, -2, 0, 100, dtype)]
    if name in WHOLE_RANGE:
        families.append(whole_range(4, dtype))
    z = np.concatenate(families).astype(dtype)
    return z, evaluate(ORACLES[name], z)


@pytest.mark.parametrize("name", ORACLES)
def test_accuracy(level: str, dtype: str, name: str) -> None:
    z, exact = cases(name, dtype)
    assert_close(Maths(level)(name, z), exact)


def test_ring_operations(level: str, dtype: str) -> None:
    maths, a, b = Maths(level), scattered(1, -9, 9, 500, dtype), scattered(2, -9, 9, 500, dtype)
    np.testing.assert_array_equal(maths("add", a, b), a + b)
    np.testing.assert_array_equal(maths("sub", a, b), a - b)
    np.testing.assert_array_equal(maths("neg", a), -a)
    np.testing.assert_array_equal(maths("conj", a), a.conj())
    assert_close(maths("mul", a, b), evaluate(lambda x, y: x * y, a, b))
    assert_identical(maths("mul", a, b).imag, maths.one_by_one("mul", a, b).imag)
    assert not maths("mul", a, a.conj()).imag.any()


def test_abs_spans_the_range(level: str, dtype: str) -> None:
    z = whole_range(1, dtype) / 2
    assert_close(Maths(level)("abs", z, out_dtype=z.real.dtype), evaluate(abs, z).real)


def test_division_spans_the_range(level: str, dtype: str) -> None:
    a, b = whole_range(1, dtype), whole_range(2, dtype)
    a, b = np.tile(a, 4), np.concatenate([np.roll(b, 50 * shift) for shift in range(4)])
    got, exact = Maths(level)("div", a, b), evaluate(lambda x, y: x / y, a, b)
    with np.errstate(over="ignore"):
        fits = abs(exact) < np.finfo(dtype).max
    assert_close(got[fits], exact[fits])
    assert not np.isnan(got).any()
    np.testing.assert_array_equal(Maths(level)("div", a, a), 1)


def test_division_keeps_a_part_far_smaller_than_the_other(level: str, dtype: str) -> None:
    n = np.finfo(dtype).maxexp - 2
    a, b = np.array([[complex(2.0**n, 2.0**-n)], [2]], dtype)
    assert Maths(level)("div", a, b).tolist() == [complex(2.0 ** (n - 1), 2.0 ** (-n - 1))]


def test_division_by_zero_and_infinity_is_numpys(level: str, dtype: str) -> None:
    tops = np.array([0, 1, -2j, 3 - 4j, np.finfo(dtype).max, np.nan], dtype)
    for divisor in 0, complex(-0.0, 0), np.inf, complex(1, -np.inf), np.nan:
        b = np.full_like(tops, divisor)
        with np.errstate(all="ignore"):
            expected = tops / b
        got = Maths(level)("div", tops, b)
        np.testing.assert_array_equal([got.real, got.imag], [expected.real, expected.imag])


def test_sgn_of_zero_and_infinity(level: str, dtype: str) -> None:
    z = np.array([0, complex(np.inf, 3), complex(3, -np.inf), complex(np.inf, np.inf), np.nan])
    got = Maths(level)("sgn", z.astype(dtype))
    np.testing.assert_array_equal(got, [0, 1, -1j, np.nan, np.nan])


def test_sigmoid_saturates(level: str, dtype: str) -> None:
    z = join(np.array([1e4, -1e4, np.inf, -np.inf]), np.array([2, 2, 0, -3]), dtype)
    assert Maths(level)("sigmoid", z).tolist() == [1, 0, 1, 0]


@pytest.mark.parametrize("name", ["sqrt", "log", "log2", "log10", "log1p"])
def test_the_sign_of_zero_picks_the_side_of_a_cut(level: str, dtype: str, name: str) -> None:
    above, below = Maths(level)(name, np.array([complex(-4, 0.0), complex(-4, -0.0)], dtype))
    assert above.imag > 0
    assert below == above.conjugate()


@pytest.mark.parametrize("name", ["asin", "acos", "atan", "asinh", "acosh", "atanh"])
def test_a_cut_continues_the_side_of_its_zero(level: str, dtype: str, name: str) -> None:
    along, zeros = np.array([3, 3, -3, -3]), np.array([0.0, -0.0, 0.0, -0.0])
    order = -1 if name in ("atan", "asinh") else 1  # these are cut along the imaginary axis
    on = join(*(along, zeros)[::order], dtype)
    beside = join(*(along, np.copysign(1e-30, zeros))[::order], dtype)
    assert_close(Maths(level)(name, on), evaluate(ORACLES[name], beside))


@pytest.mark.parametrize(
    ("name", "x", "expected"),
    [
        ("exp2", [3, -2, -np.inf, 1e9], [8, 0.25, 0, np.inf]),
        ("expm1", [0, -np.inf, 1e9], [0, -1, np.inf]),
        ("log2", [8, 0], [3, -np.inf]),
        ("log10", [1000, 0], [3, -np.inf]),
        ("log1p", [0, -1], [0, -np.inf]),
    ],
)
def test_landmarks_on_the_real_axis(
    level: str, dtype: str, name: str, x: list[float], expected: list[float]
) -> None:
    assert Maths(level)(name, np.array(x, dtype)).tolist() == expected


def test_pow(level: str, dtype: str) -> None:
    z, w = scattered(1, -3, 3, 300, dtype), scattered(2, -3, 2, 300, dtype)
    w[:100] = np.round(w[:100].real * 3)
    condition = 1 + abs(w) + abs(w * np.log(z))
    assert_close(Maths(level)("pow", z, w), evaluate(mpmath.power, z, w), TOLERANCE * condition)


def test_pow_exact_cases(level: str, dtype: str) -> None:
    huge = float(np.finfo(dtype).max)
    z, w, expected = np.array(
        [
            *((base, 0, 1) for base in (0, 2j, np.inf, np.nan)),
            *((0, 2.5, 0), (0, 1 + 1j, 0), (np.inf, 1, np.inf), (huge * (1 + 1j), -3, 0)),
            *((1j, 2, -1), (1 + 1j, 8, 16), (3 + 4j, 3, -117 + 44j), (2j, -2, -0.25)),
        ],
        dtype,
    ).T
    np.testing.assert_array_equal(Maths(level)("pow", z, w), expected)
