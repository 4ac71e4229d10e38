"""Fused functions against NumPy, and their gradients against finite differences."""

import math

import numpy as np
import pytest
import scipy.special

import pyops
from generator.miniature import assert_close, double, normal
from operators.finite_differences import check_gradients


def layer_norm(x, weight, bias):
    centred = x - x.mean(-1, keepdim=True)
    return centred * pyops.rsqrt((centred**2).mean(-1, keepdim=True) + 1e-5) * weight + bias


def numpy_layer_norm(x, weight, bias):
    return (x - x.mean(-1, keepdims=True)) / np.sqrt(
        x.var(-1, keepdims=True) + 1e-5
    ) * weight + bias


def changes_a_temporary(x):
    y = same = x.exp()
    y += 1
    y.mul_(x)
    return same


# Each function, its reference, and the shapes of its arguments.
CASES = {
    "gated": (
        lambda x, y: x * pyops.sigmoid(1.702 * x) * y + 0.1 * x,
        lambda x, y: x * scipy.special.expit(1.702 * x) * y + 0.1 * x,
        [(3, 4), (4,)],
    ),
    "layer norm": (layer_norm, numpy_layer_norm, [(2, 3, 4), (4,), ()]),
    "two results": (
        lambda x: (x.softmax(1), x.logsumexp(1)),
        lambda x: (scipy.special.softmax(x, 1), scipy.special.logsumexp(x, 1)),
        [(2, 3, 4)],
    ),
    "a column of weights": (
        lambda x, w: x.sum(-1, keepdim=True) * w,
        lambda x, w: x.sum(-1, keepdims=True) * w,
        [(3, 4), (3, 1)],
    ),
    "after the row is dropped": (
        lambda x, w: x.amax(-1) * w.exp() - x.mean(-1),
        lambda x, w: x.max(-1) * np.exp(w) - x.mean(-1),
        [(4, 4), (4,)],
    ),
    "leading dimensions": (
        lambda x, w: (x - x.mean((0, 1)), x.mean((0, 1)) * w),
        lambda x, w: (x - x.mean((0, 1)), x.mean((0, 1)) * w),
        [(2, 3, 4), (4,)],
    ),
    "more rows than the reduced tensor has": (
        lambda x, w: x.softmax(-1) * w,
        lambda x, w: scipy.special.softmax(x) * w,
        [(4,), (3, 1)],
    ),
    "everything": (lambda x: x / x.square().sum(), lambda x: x / np.sum(x * x), [(3, 2)]),
    "kept and dropped": (
        lambda x: (x.sum(1, keepdim=True), x.amin(1)),
        lambda x: (x.sum(1, keepdims=True), x.min(1)),
        [(3, 4)],
    ),
    "branches": (
        lambda x: pyops.where((x > 0) & (x < 1), x.log(), pyops.zeros_like(x)) + (x > 1).double(),
        lambda x: np.where((x > 0) & (x < 1), np.log(np.abs(x)), 0) + (x > 1),
        [(9,)],
    ),
    "in place": (changes_a_temporary, lambda x: (np.exp(x) + 1) * x, [(5,)]),
    "reflected and sizes": (
        lambda x: (2 - x) / math.sqrt(x.shape[-1]) + 3**x - (-x).clamp(min=-0.5),
        lambda x: (2 - x) / math.sqrt(5) + 3**x - np.maximum(-x, -0.5),
        [(5,)],
    ),
    "ufuncs": (
        lambda x: np.multiply(np.tanh(x), np.float64(3)),
        lambda x: np.tanh(x) * 3,
        [(5,)],
    ),
}


def as_tuple(value):
    return value if isinstance(value, tuple) else (value,)


@pytest.mark.parametrize("name", CASES)
def test_values_and_gradients(name):
    function, reference, shapes = CASES[name]
    fused = pyops.fuse(function)
    arrays = [np.asarray(normal(*shape, seed=seed)) for seed, shape in enumerate(shapes)]
    results = fused(*(double(array, requires_grad=True) for array in arrays))
    for got, want in zip(as_tuple(results), as_tuple(reference(*arrays)), strict=True):
        assert_close(got, want)
    check_gradients(
        lambda *tensors: fused(*(t + 0 * sum(map(total, tensors)) for t in tensors)), arrays
    )


def total(tensor):
    """Makes every argument require grad if one does, so that one kernel serves each subset."""
    return tensor.sum()


def test_it_is_one_node_and_skips_inputs_without_grad():
    fused = pyops.fuse(CASES["gated"][0])
    x, y = double([1, 2], requires_grad=True), double([3, 4])
    result = fused(x, y)
    assert result.grad_fn._inputs == (x._edge,)
    result.sum().backward()
    gate = scipy.special.expit(1.702 * np.array([1, 2]))
    assert_close(x.grad, [3, 4] * (gate + 1.702 * np.array([1, 2]) * gate * (1 - gate)) + 0.1)


def test_arrays_give_arrays():
    x, weight = normal(3, 4), normal(4, seed=1)
    result = pyops.fuse(layer_norm)(x, weight, bias=0.5)
    assert type(result) is np.ndarray
    np.testing.assert_allclose(result, numpy_layer_norm(x, weight, 0.5), rtol=1e-13)


def test_integer_and_bool_tensors_keep_their_dtypes():
    @pyops.fuse
    def masked(x, mask, count):
        return pyops.where(mask, x, -1.5) / count, count // 2 + 1, ~mask

    quotient, half, inverse = masked(
        pyops.tensor([3.0, 6.0]), pyops.tensor([True, False]), pyops.tensor([2, 2**40 + 2])
    )
    assert (quotient.dtype, quotient[0].item()) == (pyops.float32, 1.5)
    assert (half.tolist(), inverse.tolist()) == ([2, 2**39 + 2], [False, True])
    wrapped = pyops.fuse(lambda a: a * 3 + 1)(pyops.tensor([100], dtype=pyops.uint8))
    assert (wrapped.dtype, wrapped.tolist()) == (pyops.uint8, [45])


def test_a_half_that_is_widened_rounds_once():
    @pyops.fuse
    def norm(x):
        wide = x.float()
        return (wide * wide.pow(2).mean(-1, keepdim=True).rsqrt()).type_as(x)

    x = (300 * normal(2, 50)).astype("float16")
    wide = x.astype("float64")
    want = (wide / np.sqrt(np.mean(wide**2, -1, keepdims=True))).astype("float16")
    np.testing.assert_array_max_ulp(norm(x), want, 1)


def test_complex_numbers():
    z, x = normal(4) + 1j * normal(4, seed=1), normal(4, seed=2)
    fused = pyops.fuse(lambda z, x: (z * (0.5 - 2j)).exp().abs() * x.relu())
    assert_close(fused(pyops.tensor(z), double(x)), np.abs(np.exp(z * (0.5 - 2j))) * x.clip(0))


def test_detach_stops_the_gradient():
    x = double([0.3, 1.6], requires_grad=True)
    result = pyops.fuse(lambda x: x + (x.round() - x).detach())(x)
    result.sum().backward()
    assert (result.tolist(), x.grad.tolist()) == ([0, 2], [1, 1])


def test_a_fused_function_is_inlined_in_another():
    inner = pyops.fuse(lambda x: x * x)
    x = double([2, 3], requires_grad=True)
    result = pyops.fuse(lambda x: inner(x) + 1)(x)
    assert (result.tolist(), result.grad_fn._inputs) == ([5, 10], (x._edge,))


def test_more_numbers_than_a_kernel_has_arguments():
    coefficients = [1 / math.factorial(k) for k in range(40)]

    @pyops.fuse
    def series(x):
        value = 0
        for coefficient in reversed(coefficients):
            value = value * x + coefficient
        return value

    x = double([-0.5, 1], requires_grad=True)
    series(x).sum().backward()
    assert_close(x.grad, np.exp([-0.5, 1]))


def test_no_grad_inside_the_function():
    @pyops.fuse
    def quantise(x):
        with pyops.no_grad():
            error = x.round() - x
        return x + error, error

    x = double([0.25, 1.5], requires_grad=True)
    rounded, error = quantise(x)
    rounded.sum().backward()
    assert (rounded.tolist(), x.grad.tolist(), error.requires_grad) == ([0, 2], [1, 1], False)
    with pyops.no_grad():
        assert not quantise(x)[0].requires_grad


def test_a_tracer_answers_as_its_tensor_would():
    def questions(x):
        y = x * 2
        kinds = isinstance(y, pyops.Tensor), isinstance(y, np.ndarray)
        return {"kinds": kinds, "facts": (y.dtype, y.shape, str(y.device)), "y": y}

    for x in (pyops.ones(2, 3), np.ones((2, 3), "float16")):
        got, want = pyops.fuse(questions)(x), questions(x)
        assert got.pop("y").tolist() == want.pop("y").tolist()
        assert got == want


def test_numpy_habits():
    @pyops.fuse
    def scaled(x):
        return np.where(x > 0, x / x.max(axis=-1, keepdims=True), x.size).astype(np.float32)

    x = normal(3, 4)
    np.testing.assert_array_equal(scaled(x), scaled.__wrapped__(x), strict=True)


def test_numpys_variance_has_no_correction():
    def spreads(x):
        return x.var(-1), np.std(x, axis=-1, ddof=1), x.max(1)

    x = normal(3, 4)
    np.testing.assert_allclose(pyops.fuse(spreads)(x), spreads(x), rtol=1e-14)


def test_a_0_dim_tensor_keeps_its_precision():
    result = pyops.fuse(lambda x, t: x * t.sin())(pyops.ones(1), double(1700000001))
    assert (result.dtype, result.item()) == (pyops.float32, np.float32(math.sin(1700000001)))


@pytest.mark.parametrize("source", ["float32", "float64"])
def test_a_narrowing_cast_rounds(source):
    ties = [1 + 2.0**-11, 1 + 3 * 2.0**-11, 65519.9, 65520, -1e30, 2.0**-25, 0, np.inf, np.nan]
    x = np.concatenate([ties, normal(500) * np.geomspace(1e-9, 1e6, 500)]).astype(source)
    with np.errstate(over="ignore"):
        want = x.astype("float16").astype(source)
    np.testing.assert_array_equal(pyops.fuse(lambda x: x.half().to(x.dtype))(x), want)
    tensor = pyops.tensor(np.float32([*x, 1e-39, 3.4e38]), dtype=getattr(pyops, source))
    got = pyops.fuse(lambda x: x.bfloat16().float())(tensor)
    np.testing.assert_array_equal(got.numpy(), tensor.bfloat16().float().numpy())
    if source == "float64":
        np.testing.assert_array_equal(pyops.fuse(lambda x: x.float().double())(x), np.float32(x))


def test_a_number_is_compared_in_the_dtype_of_its_tensor():
    halves = pyops.tensor([0.1, 0.05], dtype=pyops.float16)
    assert pyops.fuse(lambda x: x >= 0.1)(halves).tolist() == [True, False]
    picked = pyops.fuse(lambda x, y: (x == 0.1) * y)(pyops.tensor([0.1, 0.2]), double([3, 3]))
    assert picked.tolist() == [3, 0]


def test_arguments_keep_their_identity():
    def counted(x, y, state):
        state["calls"] += x is y
        z = +x
        z += state["shift"]
        return z, x.astype(np.int64).astype(float) / 4

    x, state = np.array([5]), {"calls": 0, "shift": np.array([2])}
    assert [r.tolist() for r in pyops.fuse(counted)(x, x, state)] == [[7], [1.25]]
    assert (x.tolist(), state["calls"]) == ([5], 1)
