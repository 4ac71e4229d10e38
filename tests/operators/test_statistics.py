"""Variances and covariances, at the sizes and scales that the generated checks do not reach."""

import numpy as np
import pytest

import pyops
from operators.arrays import INEXACT, assert_matches, ordinary, rounded, to_array, to_tensor, widest

LONG = 100_003
REAL_OF = {"complex64": "float32", "complex128": "float64"}


@pytest.mark.parametrize("name", ["var", "std"])
@pytest.mark.parametrize("dtype", INEXACT)
@pytest.mark.parametrize(("shape", "dim"), [((LONG,), None), ((LONG, 2), 0), ((2, LONG), -1)])
def test_long_rows_far_from_zero(name, dtype, shape, dim):
    values = rounded(ordinary(np.random.default_rng(0), shape, dtype) + 100, dtype)
    rows = np.ascontiguousarray(np.moveaxis(values, dim or 0, -1), widest(dtype))
    want = getattr(np, name)(rows, -1, ddof=1)
    got = getattr(to_tensor(values, dtype), name)(dim)
    assert_matches(got, want, REAL_OF.get(dtype, dtype), ulps=8)


@pytest.mark.parametrize("name", ["var", "std"])
def test_the_first_two_derivatives_of_a_long_row(name):
    values, direction = np.random.default_rng(1).standard_normal((2, LONG))
    x = to_tensor(values).requires_grad_()
    (first,) = pyops.autograd.grad(getattr(x, name)(correction=0), x, create_graph=True)
    (second,) = pyops.autograd.grad(first, x, to_tensor(direction))
    gaps, turn, std = values - values.mean(), direction - direction.mean(), values.std()
    want = 2 * gaps, 2 * turn
    if name == "std":
        want = gaps / std, turn / std - gaps * np.mean(gaps * turn) / std**3
    for got, slopes in zip((first, second), want, strict=True):
        np.testing.assert_allclose(to_array(got) * LONG, slopes, atol=1e-12)


@pytest.mark.parametrize("name", ["var", "std"])
@pytest.mark.parametrize("length", [7, LONG])
def test_a_constant_row_has_no_spread_and_no_gradient(name, length):
    x = pyops.full((length,), 0.1, requires_grad=True)
    spread = getattr(x, name)()
    spread.backward()
    assert (spread.item(), x.grad.abs().max().item()) == (0, 0)


@pytest.mark.parametrize("scale", [1e-30, 1e30])
@pytest.mark.parametrize("repeats", [1, LONG])
def test_std_where_the_squares_are_out_of_range(scale, repeats):
    x = (pyops.tensor([1.0, 3.0, 5.0]).repeat(repeats) * scale).requires_grad_()
    std = x.std(correction=repeats)
    std.backward()
    assert std.item() == pytest.approx(2 * scale, rel=1e-6, abs=0)
    assert (x.grad[:3] * repeats).tolist() == pytest.approx([-0.5, 0, 0.5], abs=1e-6)


@pytest.mark.parametrize("length", [7, LONG])
@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_an_element_that_is_not_finite_gives_nan(length, bad):
    x = pyops.ones(length)
    x[3] = bad
    assert np.isnan([x.var().item(), x.std().item()]).all()


def test_cov_of_halves_keeps_large_weights_exact():
    values, counts = np.array([[0.0, 1, 4], [2, -1, 3]]), np.array([70_001, 2049, 90_000])
    got = pyops.cov(to_tensor(values, "float16"), fweights=to_tensor(counts))
    assert_matches(got, np.cov(values, fweights=counts), "float16", ulps=1)


@pytest.mark.parametrize("length", [100, 100_000])
@pytest.mark.parametrize(("value", "dtype"), [(1e37, pyops.float32), (1e307, pyops.float64)])
def test_a_constant_row_whose_sum_overflows_has_no_spread(length, value, dtype):
    row = pyops.full((length,), value, dtype=dtype)
    variance, mean = pyops.var_mean(row)
    assert (variance.item(), row.std().item()) == (0, 0)
    assert mean.item() == pytest.approx(value, rel=1e-6)


def test_trapezoid_adds_halves_in_single_precision():
    area = pyops.trapezoid(pyops.full((3,), 60_000, dtype=pyops.float16), dx=0.25)
    assert (area.item(), area.dtype) == (30_000, pyops.float16)
