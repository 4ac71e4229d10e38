"""The special functions against mpmath, where libm has no reference or the bound is not in ULP."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

import mpmath
import numpy as np
import pytest

from maths import samples
from maths.harness import Array, Maths, assert_identical, levels, reference

EPS = float(np.finfo(float).eps)
ORACLES: dict[str, Callable[..., Any]] = {
    "sinc": mpmath.sincpi,
    "erfinv": mpmath.erfinv,
    "lgamma": lambda x: mpmath.loggamma(x).real,
    "digamma": mpmath.digamma,
    "trigamma": partial(mpmath.psi, 1),
}

each_level = pytest.mark.parametrize("level", levels())


def evaluate(function: Callable[..., Any], x: Array) -> Array:
    with mpmath.workprec(120):
        return np.array([np.longdouble(str(function(mpmath.mpf(value)))) for value in x.tolist()])


@pytest.mark.parametrize("name", ["sinc", "erfinv", "digamma", "trigamma"])
def test_the_series_of_the_reference_agree_with_mpmath(name: str) -> None:
    rng = np.random.default_rng(0)
    small = abs(samples.any_scale(rng, -52, -1, 60))
    families = [small, 1 - small]
    if name != "erfinv":
        families += [rng.uniform(0, 40, 60), 1.4616321449683622 + small, 1 / small]
    x = np.concatenate(families)
    np.testing.assert_allclose(reference(name, x), evaluate(ORACLES[name], x), rtol=EPS / 8)


@cache
def reflections(name: str) -> tuple[Array, Array, Array]:
    rng = np.random.default_rng(1)
    near_poles = -rng.integers(1, 30, 100) + samples.any_scale(rng, -40, -1, 100)
    x = np.concatenate(
        [-rng.uniform(0, 12, 400), near_poles, -abs(samples.any_scale(rng, -900, 30, 50))]
    )
    exact = evaluate(ORACLES[name], x)
    return x, exact, np.maximum(abs(exact), 1 + abs(evaluate(ORACLES[name], 1 - x)))


@each_level
@pytest.mark.parametrize("name", ["lgamma", "digamma"])
def test_negative_arguments_are_as_accurate_as_the_terms(level: str, name: str) -> None:
    x, exact, terms = reflections(name)
    assert (abs(Maths(level)(name, x) - exact) / terms).max() <= 4 * EPS


@cache
def polygammas(n: int) -> tuple[Array, Array]:
    rng = np.random.default_rng(n)
    x = np.concatenate([rng.uniform(0.1, 3 * n + 20, 40), abs(samples.any_scale(rng, -9, 40, 20))])
    exact = evaluate(partial(mpmath.psi, n), x)
    fits = (abs(exact) > 1e-300) & (abs(exact) < 1e300)
    return x[fits], exact[fits]


@each_level
@pytest.mark.parametrize("n", [2, 3, 4, 7, 20, 170, 171, 400])
def test_polygamma_of_positive_arguments(level: str, n: int) -> None:
    x, exact = polygammas(n)
    got = Maths(level)("polygamma", np.full_like(x, n), x)
    bound = 2 * n + 6 if n <= 170 else 4 * n * np.log(n)
    assert (abs(got - exact) / abs(np.spacing(exact.astype(float)))).max() <= bound


@each_level
@pytest.mark.parametrize("n", [2, 3, 6])
def test_polygamma_of_negative_arguments(level: str, n: int) -> None:
    x = np.array([-1e-9, -0.25, -0.5, -0.75, -1.125, -2.5, -7.999, -20.5, -33.3])
    got = Maths(level)("polygamma", np.full_like(x, n), x)
    np.testing.assert_allclose(got, evaluate(partial(mpmath.psi, n), x), rtol=(2 * n + 6) * EPS)


@each_level
@pytest.mark.parametrize("dtype", samples.REAL_DTYPES)
def test_polygamma_at_the_ends_of_its_range(level: str, dtype: str) -> None:
    inf, nan = np.inf, np.nan
    n, x, expected = np.array(
        [
            *((2, 0, -inf), (3, 0, inf), (2, -4, -inf), (3, -4, inf), (3, inf, 0), (2, inf, -0.0)),
            *((2, -inf, nan), (2, nan, nan), (301, -0.4, inf), (300, -0.4, inf), (300, -0.6, -inf)),
            *((2**40, 1, -inf), (2**40, 1e30, -0.0)),
        ],
        dtype,
    ).T
    assert_identical(Maths(level)("polygamma", n, x), expected, n, x)
