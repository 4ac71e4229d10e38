"""Corners of pointwise operators that random inputs do not reach."""

import math
import operator

import mpmath
import numpy as np
import pytest

import pyops
from operators.arrays import FLOATING, INTEGRAL, assert_matches, to_array, to_tensor

DIVISIONS = [
    ("floor_divide", {}),
    ("remainder", {}),
    ("fmod", {}),
    ("div", {"rounding_mode": "floor"}),
    ("div", {"rounding_mode": "trunc"}),
]


@pytest.mark.parametrize(("name", "keywords"), DIVISIONS, ids=str)
def test_integer_division_by_zero_raises_and_writes_nothing(name, keywords):
    for dtype, size in [*((dtype, 5) for dtype in INTEGRAL), ("int32", 70001)]:
        target = to_tensor(np.full(size, 7), dtype)
        for divisor in (to_tensor(np.r_[np.full(size - 1, 2), 0], dtype), 0):
            with pytest.raises(ZeroDivisionError) as caught:
                getattr(target, f"{name}_")(divisor, **keywords)
            assert isinstance(caught.value, RuntimeError)
            assert_matches(target, np.full(size, 7), dtype)


def test_div_refuses_an_unknown_mode_and_rounding_of_complex():
    with pytest.raises(RuntimeError, match="ceil"):
        pyops.div(pyops.ones(2), 2, rounding_mode="ceil")
    with pytest.raises(RuntimeError):
        pyops.div(pyops.tensor([1j]), 2, rounding_mode="floor")


@pytest.mark.parametrize(("dtype", "other"), [("int16", 32768), ("uint8", -256), ("int32", 2**40)])
def test_true_division_by_a_python_int_beyond_the_dtype(dtype, other):
    x = to_tensor(np.array([1, 64]), dtype)
    assert_matches(x / other, [1 / other, 64 / other], "float32")
    assert_matches(other / x, [other, other / 64], "float32")


@pytest.mark.parametrize("name", ["add", "sub", "mul", "and_", "xor", "floordiv", "mod", "rshift"])
def test_python_int_beyond_the_dtype_is_refused_elsewhere(name):
    apply = getattr(operator, name)
    for dtype, value in [("int8", 200), ("uint8", 256), ("int32", -(2**31) - 1), ("int64", 2**64)]:
        with pytest.raises(OverflowError) as caught:
            apply(to_tensor(np.ones(2), dtype), value)
        assert isinstance(caught.value, RuntimeError)


@pytest.mark.parametrize("name", ["eq", "ne", "gt", "ge", "lt", "le"])
def test_comparisons_with_numbers_that_the_dtype_cannot_hold(name):
    compare, values = getattr(operator, name), [0, 2, 44, 127]
    for dtype in ("int8", "uint8", "int32", "uint32", "uint64"):
        for other in (300, -212, 2**32 + 44, 2.25, -0.5):
            got = compare(to_tensor(np.array(values), dtype), other)
            assert got.tolist() == [compare(value, other) for value in values], (dtype, other)


def test_remainder_is_exact_for_huge_quotients():
    values = [3 * 2**33, -(5 * 2**40), 2**70]
    for divisor in (7, -11):
        got = pyops.tensor([float(value) for value in values]) % float(divisor)
        assert got.tolist() == [value % divisor for value in values]


@pytest.mark.parametrize(
    ("dtype", "shift", "exponent"),
    [("float16", 12, 26), ("float32", 100, 170), ("float64", 1000, 1500)],
)
def test_ldexp_is_exact_when_the_power_alone_is_out_of_range(dtype, shift, exponent):
    x = to_tensor(np.ldexp(3.0, [-shift, shift]), dtype)
    got = pyops.ldexp(x, pyops.tensor([exponent, -exponent], dtype=pyops.int32))
    assert got.tolist() == [math.ldexp(3, exponent - shift), math.ldexp(3, shift - exponent)]


@pytest.mark.parametrize("scale", [2.0**-90, 2.0**90])
def test_complex_size_where_the_squares_are_out_of_range(scale):
    z = pyops.tensor([complex(5, -12) * scale] * 19 + [0j], requires_grad=True)
    unit = [complex(5, -12) / 13] * 19 + [0j]
    z.abs().sum().backward()
    assert_matches(z.abs(), [13 * scale] * 19 + [0], "float32", ulps=2)
    assert_matches(z.sgn(), unit, "complex64", ulps=3)
    assert_matches(z.grad, unit, "complex64", ulps=3)
    assert_matches(z[:19] / z[:19], np.ones(19), "complex64", ulps=3)


@pytest.mark.parametrize("dtype", FLOATING)
def test_lerp_gives_its_ends_exactly(dtype):
    start, end = to_tensor(np.array([1e4, 1e-3]), dtype), to_tensor(np.array([1e-3, 1e4]), dtype)
    for weight, want in [(0.0, start), (1.0, end)]:
        for form in (weight, pyops.tensor(weight), pyops.full_like(start, weight)):
            assert_matches(pyops.lerp(start, end, form), to_array(want), dtype)


def test_half_types_round_once():
    big = pyops.tensor([60000.0], dtype=pyops.float16)
    assert pyops.addcmul(-big, big, pyops.full_like(big, 2)).item() == 60000
    assert pyops.lerp(-big, big, 0.25).item() == -30000


@pytest.mark.parametrize("decimals", [-400, -3, -1, 1, 2, 400])
def test_round_to_decimals(decimals):
    values = [0.0, 0.125, -2.75, 1234.5678, -98765.4321, 25.0, 1e300, math.inf]
    want = [value if math.isinf(value) else round(value, decimals) for value in values]
    assert_matches(to_tensor(np.array(values)).round(decimals=decimals), want, "float64", ulps=1)


def test_clamp_needs_a_bound():
    with pytest.raises(RuntimeError, match="clamp"):
        pyops.clamp(pyops.ones(2))


def test_frexp_names_its_outputs():
    result = pyops.frexp(pyops.tensor([12.0]))
    assert (result.mantissa.item(), result.exponent.item()) == (0.75, 4)


PRECISE = {
    "exp": (mpmath.exp, [-700.5, -1e-300, 709.5]),
    "expm1": (mpmath.expm1, [1e-300, -1e-10, 1e-5, -30.0]),
    "log": (mpmath.log, [5e-324, 1 - 2**-53, 1 + 2**-52, 1e308]),
    "log1p": (mpmath.log1p, [1e-300, -1e-10, -1 + 2**-53]),
    "sin": (mpmath.sin, [math.pi, 1e22, 1e300]),
    "cos": (mpmath.cos, [math.pi / 2, 1e22, 1e300]),
    "tan": (mpmath.tan, [math.pi / 2, 1e22, 1e300]),
    "tanh": (mpmath.tanh, [1e-300, 1e-8, 18.5]),
    "sigmoid": (mpmath.sigmoid, [-700.0, -40.0, 36.0]),
    "erf": (mpmath.erf, [1e-300, 0.84, 5.5]),
}


@pytest.mark.parametrize("name", PRECISE)
def test_hard_arguments_against_mpmath(name):
    reference, arguments = PRECISE[name]
    with mpmath.workdps(50):
        want = [float(reference(mpmath.mpf(argument))) for argument in arguments]
    assert_matches(getattr(pyops, name)(to_tensor(np.array(arguments))), want, "float64", ulps=2)


# At a kink there is no slope to measure, so these are PyTorch's conventions.
KINKS = {
    "abs": (pyops.abs, [[0.0]], [[0]]),
    "relu": (pyops.relu, [[0.0]], [[0]]),
    "sqrt": (pyops.sqrt, [[0.0]], [[math.inf]]),
    "maximum": (pyops.maximum, [[1.0], [1.0]], [[0.5], [0.5]]),
    "minimum": (pyops.minimum, [[1.0], [1.0]], [[0.5], [0.5]]),
    "clamp": (lambda x: x.clamp(1, 2), [[0.5, 1.0, 2.0, 2.5]], [[0, 1, 1, 0]]),
    "amax": (pyops.amax, [[3.0, 1.0, 3.0]], [[0.5, 0, 0.5]]),
    "amin": (pyops.amin, [[1.0, 1.0, 3.0]], [[0.5, 0.5, 0]]),
    "pow": (pyops.pow, [[0.0, 0.0, 0.0], [0.0, 1.0, 2.0]], [[0, 1, 0], [0, 0, 0]]),
    "pow by zero": (lambda x: x**0, [[0.0, 2.0]], [[0, 0]]),
    "square of a negative": (lambda x: x**2, [[-3.0, 0.0]], [[-6, 0]]),
    "saturated sigmoid": (pyops.sigmoid, [[-1000.0, 1000.0]], [[0, 0]]),
    "saturated tanh": (pyops.tanh, [[-1000.0, 1000.0]], [[0, 0]]),
    "huge frexp": (lambda x: x.frexp().mantissa, [[2.0**200]], [[2.0**-201]]),
}


@pytest.mark.parametrize("create_graph", [False, True])
@pytest.mark.parametrize("name", KINKS)
def test_gradients_at_kinks_and_extremes(name, create_graph):
    function, inputs, want = KINKS[name]
    leaves = [to_tensor(np.array(values)).requires_grad_() for values in inputs]
    grads = pyops.autograd.grad(function(*leaves).sum(), leaves, create_graph=create_graph)
    assert [grad.tolist() for grad in grads] == want


def test_where_selects_the_gradient_and_does_not_multiply_it():
    x = pyops.ones(2, requires_grad=True)
    chosen = pyops.where(pyops.tensor([True, False]), x, 0.0)
    chosen.backward(pyops.tensor([2.0, math.inf]))
    assert x.grad.tolist() == [2, 0]


@pytest.mark.parametrize("create_graph", [False, True])
@pytest.mark.parametrize("dtype", [pyops.float16, pyops.bfloat16])
def test_a_half_on_its_bound_gets_the_gradient_of_a_tie(dtype, create_graph):
    x = pyops.tensor([0.1], dtype=dtype, requires_grad=True)
    results = (x.clamp(min=0.1), x.clamp(max=0.1), pyops.maximum(x, pyops.tensor(0.1)))
    grads = [pyops.autograd.grad(y.sum(), x, create_graph=create_graph)[0] for y in results]
    assert [grad.item() for grad in grads] == [1, 1, 0.5]


def test_a_gradient_penalty_reaches_the_bias_of_a_relu():
    x, bias = (pyops.tensor([1.0, -3.0], requires_grad=True) for _ in range(2))
    (slope,) = pyops.autograd.grad((x + bias).relu().sum(), x, create_graph=True)
    slope.square().sum().backward()
    assert (slope.tolist(), bias.grad.tolist()) == ([1, 0], [0, 0])
