"""Edges of the special, sign and divisor functions, which random inputs do not reach."""

import math

import mpmath
import numpy as np
import pytest

import pyops
from operators.arrays import COMPLEX, FLOATING, INTEGRAL, to_array

inf, nan = math.inf, math.nan


def doubles(*values):
    return pyops.tensor(values, dtype=pyops.float64)


def gradients(function, *arguments):
    leaves = [argument.requires_grad_() for argument in arguments]
    result = function(*leaves)
    return [g.tolist() for g in pyops.autograd.grad(result, leaves, pyops.ones_like(result))]


@pytest.mark.parametrize("dtype", [pyops.float16, pyops.bfloat16], ids=str)
def test_nextafter_steps_through_every_half(dtype):
    """Positive floats are in the order of their bits."""
    infinity = pyops.tensor(inf, dtype=dtype)
    ladder = pyops.arange(infinity.view(pyops.int16).item() + 1, dtype=pyops.int16).view(dtype)
    for steps, end in ((ladder, infinity), (-ladder, -infinity)):
        outwards, inwards = steps[:-1].nextafter(end), steps[1:].nextafter(-end)
        assert outwards.view(pyops.int16).tolist() == steps[1:].view(pyops.int16).tolist()
        assert inwards.view(pyops.int16).tolist() == steps[:-1].view(pyops.int16).tolist()


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_nextafter_at_the_edges_of_binades(dtype):
    info = np.finfo(dtype)
    sizes = [
        0,
        info.smallest_subnormal,
        info.tiny,
        2 * info.tiny,
        1,
        1 + info.eps,
        3,
        info.max,
        inf,
    ]
    values = np.array([*sizes, *(-size for size in sizes), -0.0, nan], dtype)
    x, y = (grid.ravel() for grid in np.meshgrid(values, values))
    with np.errstate(all="ignore"):
        want = np.nextafter(x, y)
    got = pyops.nextafter(x, y)
    np.testing.assert_array_equal(got, want)
    np.testing.assert_array_equal(
        np.signbit(got[x != y]) * (want == want)[x != y], np.signbit(want[x != y])
    )


@pytest.mark.parametrize("dtype", FLOATING + COMPLEX)
def test_nan_to_num_uses_the_limits_of_its_own_dtype(dtype):
    largest = {"float16": 65504, "bfloat16": 255 * 2.0**120}.get(dtype) or float(
        np.finfo(dtype).max
    )
    x = pyops.tensor([nan, inf, -inf, 2], dtype=getattr(pyops, dtype), requires_grad=True)
    assert x.nan_to_num().tolist() == [0, largest, -largest, 2]
    assert x.nan_to_num(1, 3, -4).tolist() == [1, 3, -4, 2]
    assert gradients(lambda x: x.nan_to_num().real, x) == [[0, 0, 0, 1]]


def test_nan_to_num_treats_the_parts_separately():
    z = pyops.tensor([complex(1, nan), complex(-inf, 2)])
    assert z.nan_to_num(5, neginf=-7).tolist() == [1 + 5j, -7 + 2j]


@pytest.mark.parametrize(("name", "both"), [("logaddexp", math.log(2)), ("logaddexp2", 1)])
def test_logaddexp_of_infinities(name, both):
    function = getattr(pyops, name)
    x, y = doubles(-inf, inf, inf, -inf, 0, nan, 1), doubles(-inf, inf, -inf, 3, 0, 1, nan)
    np.testing.assert_allclose(function(x, y), [-inf, inf, inf, 3, both, nan, nan], rtol=1e-15)
    first, second = gradients(function, x[:5], y[:5])
    assert (first, second) == ([0.5, 0.5, 1, 0, 0.5], [0.5, 0.5, 0, 1, 0.5])


def test_xlogy_is_flat_where_it_is_zero_by_rule():
    x, y = doubles(0, 0, 0, 0), doubles(0, -1, inf, nan)
    np.testing.assert_array_equal(pyops.xlogy(x, y), [0, 0, 0, nan])
    assert gradients(pyops.xlogy, x[:2], y[:2]) == [[0, 0], [0, 0]]


@pytest.mark.parametrize("name", ["atan2", "hypot"])
def test_gradients_of_polar_coordinates_stay_finite(name):
    scale = np.array([1e-200, 1, 1e200])
    x, y = doubles(0, *(3 * scale)), doubles(0, *(4 * scale))
    want = [4 / 25 / scale, -3 / 25 / scale] if name == "atan2" else [[0.6] * 3, [0.8] * 3]
    got = gradients(getattr(pyops, name), x, y)
    np.testing.assert_allclose(got, [[0, *row] for row in want], rtol=1e-15)


@pytest.mark.parametrize("name", ["asin", "acos", "asinh", "acosh"])
def test_gradient_on_a_cut_belongs_to_the_side_of_the_zero(name):
    def points(gap):
        pairs = [(along, side * gap) for along in (2.0, -2.0) for side in (1, -1)]
        order = -1 if name == "asinh" else 1
        return [complex(*pair[::order]) for pair in pairs]

    (got,) = gradients(getattr(pyops, name), pyops.tensor(points(0.0), dtype=pyops.complex128))
    function, step = getattr(np, f"arc{name[1:]}"), 1e-6 * (1j if name == "asinh" else 1)
    beside = np.array(points(1e-12))
    slope = (function(beside + step) - function(beside - step)) / (2 * step)
    np.testing.assert_allclose(got, slope.conj(), atol=1e-8)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_logit_keeps_its_digits_around_one_half(dtype):
    eps = np.finfo(dtype).eps
    x = np.array([0.5 + 3 * eps, 0.5 - eps, 0.501, 0.49, 0.3, 1e-40, 1 - eps], dtype)
    with mpmath.workprec(200):
        want = [float(mpmath.log(p / (1 - p))) for p in map(mpmath.mpf, x.tolist())]
    np.testing.assert_allclose(pyops.logit(x), want, rtol=3 * eps)
    np.testing.assert_array_equal(doubles(0, 1, -1, 2).logit(), [-inf, inf, nan, nan])


def test_sinc_has_its_derivatives_at_and_near_zero():
    x = doubles(0, 1e-9, 0.29, 0.31, 1e9 + 0.25).requires_grad_()
    (first,) = pyops.autograd.grad(x.sinc().sum(), x, create_graph=True)
    (second,) = pyops.autograd.grad(first.sum(), x)
    with mpmath.workprec(200):
        for order, got in enumerate((first, second), 1):
            want = [float(mpmath.diff(mpmath.sincpi, value, order)) for value in x.tolist()]
            np.testing.assert_allclose(got.tolist(), want, rtol=1e-14, atol=1e-40)


@pytest.mark.parametrize("dtype", INTEGRAL)
def test_divisors_at_the_limits_of_a_dtype(dtype):
    info = np.iinfo(dtype)
    values = [0, 1, 6, 64, info.max, info.max - 1, info.max // 3, info.min + 1, info.min // 2]
    pairs = [(a, b) for a in values for b in values]
    x, y = (pyops.tensor(side, dtype=getattr(pyops, dtype)) for side in zip(*pairs, strict=True))
    assert pyops.gcd(x, y).tolist() == [math.gcd(*pair) for pair in pairs]
    for got, pair in zip(pyops.lcm(x, y).tolist(), pairs, strict=True):
        assert got == math.lcm(*pair) or math.lcm(*pair) > info.max


def test_isclose_tells_large_integers_and_infinities_apart():
    big = pyops.tensor([2**62, -(2**63)])
    assert pyops.isclose(big, pyops.tensor([2**62 + 1, 2**63 - 1]), 0, 0).tolist() == [False] * 2
    assert pyops.isclose(big, big + 1).tolist() == [True] * 2
    x, y = doubles(inf, inf, 1, nan), doubles(inf, -inf, inf, nan)
    assert x.isclose(y).tolist() == [True, False, False, False]
    assert x.isclose(y, equal_nan=True).tolist() == [True, False, False, True]


def test_float_power_widens_before_it_computes():
    result = pyops.float_power(pyops.tensor([2, 10], dtype=pyops.int8), pyops.tensor([-1, 100]))
    assert (result.dtype, result.tolist()) == (pyops.float64, [0.5, 1e100])
    assert pyops.float_power(pyops.ones(1), 1j).dtype is pyops.complex128


def test_heaviside_and_angle_keep_nan():
    x = doubles(-2, -0.0, 0, 3, nan)
    np.testing.assert_array_equal(x.heaviside(doubles(0.5)), [0, 0.5, 0.5, 1, nan])
    np.testing.assert_array_equal(x.angle(), [math.pi, 0, 0, 0, nan])


def test_square_of_bools_is_int64():
    result = pyops.tensor([True, False]).square()
    assert (result.dtype, result.tolist()) == (pyops.int64, [1, 0])


@pytest.mark.parametrize("length", [1, 5, 300])
def test_complex_sums_of_exponentials_do_not_overflow(length):
    rng = np.random.default_rng(0)
    z = rng.normal(size=length) + 4j * rng.normal(size=length)
    shifted, sums = pyops.tensor(z + 1000), np.cumsum(np.exp(z))
    np.testing.assert_allclose(np.exp(to_array(shifted.logcumsumexp(0)) - 1000), sums, rtol=1e-9)
    np.testing.assert_allclose(shifted.logsumexp(0).item(), np.log(sums[-1]) + 1000, rtol=1e-14)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda x: pyops.polygamma(-1, x), RuntimeError, "negative"),
        (lambda x: x.heaviside(x.double()), RuntimeError, "dtypes must be equal"),
        (lambda x: x.isclose(x.double()), RuntimeError, "dtypes must be equal"),
        (lambda x: pyops.polar(x, x.double()), RuntimeError, "dtypes must be equal"),
        (lambda x: pyops.complex(x, x.double()), RuntimeError, "dtypes must be equal"),
        (lambda x: x.isclose(x, rtol=-1), RuntimeError, "negative"),
        (lambda x: x.gcd(x), RuntimeError, "float32"),
        (lambda x: x.long().nextafter(x.long()), RuntimeError, "int64"),
        (lambda x: x.float_power_(2), RuntimeError, "float32"),
        (lambda x: pyops.xlogy(2, 3), TypeError, "must be a tensor"),
        (lambda x: pyops.pow(2, 3), TypeError, "must be a tensor"),
    ],
)
def test_refusals(call, error, message):
    with pytest.raises(error, match=message):
        call(pyops.ones(2))
