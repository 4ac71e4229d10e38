"""cumsum, cumprod, logcumsumexp and prod against NumPy."""

import math

import numpy as np
import pytest

import pyops
from operators.arrays import (
    FLOATING,
    INEXACT,
    INTEGRAL,
    LAYOUTS,
    assert_matches,
    ordinary,
    rounded,
    to_tensor,
    widest,
)
from operators.finite_differences import check_gradients

SHAPES = [(1,), (32,), (33,), (0, 3), (67, 3, 19), (2, 4099)]


def each_input(dtype, low=-4.0, high=4.0, shapes=SHAPES):
    for shape in shapes:
        values = ordinary(np.random.default_rng(0), shape, dtype, low, high)
        for dim in range(-1, len(shape) - 1):
            for layout in LAYOUTS.values():
                yield values, layout(values, dtype), dim


@pytest.mark.parametrize("dtype", ["bool", *INTEGRAL])
def test_integers_widen_and_wrap(dtype):
    wide = "uint64" if dtype == "uint64" else "int64"
    for values, tensor, dim in each_input(dtype):
        for name in ("cumsum", "cumprod", "prod"):
            assert_matches(getattr(tensor, name)(dim), getattr(np, name)(values, dim, wide), wide)


@pytest.mark.parametrize("dtype", INEXACT)
def test_cumsum(dtype):
    for values, tensor, dim in each_input(dtype):
        want = np.cumsum(values.astype(np.result_type(values, np.longdouble)), dim).astype(
            widest(dtype)
        )
        scale = np.cumsum(np.abs(values).astype("float64"), dim)
        assert_matches(tensor.cumsum(dim), want, dtype, ulps=8, scale=scale, signed_zeros=False)


@pytest.mark.parametrize("dtype", INEXACT)
def test_products(dtype):
    for values, tensor, dim in each_input(dtype, 0.7, 1.1, SHAPES[:-1]):
        wide = values.astype(np.result_type(values, np.longdouble))
        ulps = 2 * values.shape[dim]  # each factor adds a rounding
        for name in ("cumprod", "prod"):
            want = np.asarray(getattr(np, name)(wide, dim)).astype(widest(dtype))
            assert_matches(
                getattr(tensor, name)(dim), want, dtype, ulps=ulps + 1, signed_zeros=False
            )


@pytest.mark.parametrize("dtype", FLOATING)
def test_logcumsumexp(dtype):
    for values, tensor, dim in each_input(dtype):
        want = np.log(np.cumsum(np.exp(values.astype(np.longdouble)), dim)).astype("float64")
        scale = np.maximum(np.abs(want), 4)
        assert_matches(
            tensor.logcumsumexp(dim), want, dtype, ulps=12, scale=scale, signed_zeros=False
        )


def test_a_long_running_sum_does_not_drift():
    want = np.arange(1, 3_000_002) * float(np.float32(0.1))
    assert_matches(pyops.full((3_000_001,), 0.1).cumsum(0), want, "float32", ulps=16)


def test_extreme_values():
    inf = math.inf
    assert pyops.tensor([-inf, -inf, 1e4, inf, inf]).logcumsumexp(0).tolist() == [
        -inf,
        -inf,
        1e4,
        inf,
        inf,
    ]
    factors = rounded([0.0] + [1e30] * 99, "float32")
    assert to_tensor(factors).cumprod(0).tolist() == [0] * 100
    assert (pyops.tensor(3).cumsum(0).item(), pyops.ones(0).prod().item()) == (3, 1)


@pytest.mark.parametrize("dim", [0, 1])
@pytest.mark.parametrize("name", ["cumsum", "cumprod", "logcumsumexp", "prod"])
def test_gradients_also_at_zeros_and_ties(name, dim):
    values = np.array([[0.5, 0.0, -1.5, 2.0], [0.0, 0.0, 0.7, 0.7], [1.2, 1.2, -0.3, 0.9]])
    check_gradients(lambda x: getattr(pyops, name)(x, dim).square(), [values])
    check_gradients(lambda x: getattr(pyops, name)(x, 0).square(), [np.array(0.7)])
    if name != "logcumsumexp":
        check_gradients(lambda x: getattr(pyops, name)(x, dim), [values * (0.6 + 0.8j)])


def test_gradient_of_a_whole_product():
    x = pyops.tensor([[2.0, 0.0], [3.0, 5.0]], requires_grad=True)
    x.prod().backward()
    assert x.grad.tolist() == [[0, 30], [0, 0]]


@pytest.mark.parametrize("length", [2048, 2049, 4096, 7 * 2048 + 5])
def test_a_row_of_several_blocks_is_scanned_in_order_both_ways(length):
    values = np.random.default_rng(0).integers(-9, 9, length).astype(float)
    x = pyops.tensor(values, requires_grad=True)
    sums = x.cumsum(0)
    assert sums.tolist() == values.cumsum().tolist()
    assert x.cummax(0).values.tolist() == np.maximum.accumulate(values).tolist()
    (gradient,) = pyops.autograd.grad(sums, x, x.detach())
    assert gradient.tolist() == values[::-1].cumsum()[::-1].tolist()
