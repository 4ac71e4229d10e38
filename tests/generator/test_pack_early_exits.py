"""`while`, `break` and `continue`, against the same loops in Python."""

import numpy as np
import pytest

import pyops
from generator.looping_operators import Operators
from generator.miniature import assert_close, double, normal
from generator.threaded import leaf, on_any_threads


@pytest.fixture(scope="module")
def ops(tmp_path_factory):
    return Operators(tmp_path_factory)


def uniform(*shape):
    return np.random.default_rng(shape).random(shape)


@pytest.mark.parametrize("count", [0, 1, 37, 70_001])
def test_elements_stop_at_different_steps(ops, count):
    x = 2 ** (14 * uniform(count) - 2)
    steps = np.ceil(np.log2(x)).clip(0)
    assert_close(ops.halvings(double(x)).steps, steps)
    rest, slope = on_any_threads(lambda x: ops.halvings(x).rest, [leaf(x)], np.ones(count))
    assert np.array_equal(rest, x / 2**steps) and np.array_equal(slope, 2**-steps)


def test_a_while_may_take_exactly_max_steps(ops):
    assert ops.halvings(double([1, 2**12])).steps.tolist() == [0, 12]
    with pytest.raises(RuntimeError, match=r"has not ended after 12 steps \(line 5 .*`max_steps`"):
        ops.halvings(double([1, 2**12 + 1]))


def test_break_leaves_the_variable_at_its_last_value(ops):
    def escape(c):
        z = 0j
        for n in range(1000):
            if abs(z) > 2:
                return n
            z = z * z + c
        return n

    a, b = np.linspace(-2.5, 0.5, 13), np.array([[0.01], [0.7]])
    assert ops.escape(double(a), double(b)).tolist() == np.vectorize(escape)(a + 1j * b).tolist()


def test_continue_in_a_range_that_each_element_bounds(ops):
    x, n = double(uniform(40) + 0.5, True), pyops.arange(-2, 38)
    exponent = (n - n // 3).clamp(min=0).numpy()
    result, base = ops.skipping_power(x, n), x.detach().numpy()
    assert_close(result, base**exponent)
    assert_close(pyops.autograd.grad(result.sum(), x)[0], exponent * base ** (exponent - 1.0))


def test_nested_whiles(ops):
    n, base = np.array([1, 9, 10, 199, 987654321987, 2**63 - 1]), np.array([[2], [7], [10]])
    found = ops.digit_root(pyops.tensor(n), pyops.tensor(base))
    assert found.tolist() == (1 + (n - 1) % (base - 1)).tolist()


def test_an_inner_loop_has_values_that_the_outer_one_does_not_change(ops):
    def series(x, terms):
        for k in [*range(terms)] * 3:
            x += np.sin(k) * np.cos(x)
        return x

    x, terms = normal(6), np.arange(6)
    assert_close(ops.series(double(x), pyops.tensor(terms), 3), [*map(series, x, terms)])


def test_loops_within_a_while_take_no_memory_for_the_steps_that_it_might_take(ops):
    x, want, slope = double([2, -1, 5], True), 1, 0
    while want < 100:
        want, slope = want * 1.01**3 + 2 - 1, slope * 1.01**3 + 1
    result = ops.relaxed(x, pyops.tensor([5, 3, 1]))
    assert_close(result, want)
    assert_close(pyops.autograd.grad(result, x)[0], [slope, slope, 0])


def test_a_loop_raises_only_in_the_steps_that_it_takes(ops):
    assert ops.digit_root(pyops.tensor([0, -4, 12]), pyops.tensor([1, 0, 10])).tolist() == [
        0,
        -4,
        3,
    ]
    with pytest.raises(ZeroDivisionError):
        ops.digit_root(pyops.tensor([12, 12]), pyops.tensor([10, 0]))
    with pytest.raises(RuntimeError, match="there is no base 1"):
        ops.digit_root(pyops.tensor([12, 12]), pyops.tensor([10, 1]))


def test_a_subscript_that_a_break_skips_is_not_read(ops):
    x = double([2, 3, 5, 7], True)
    result = ops.chase(x, pyops.tensor([[2, 99, 3, -1], [-1, 0, 0, 0]]))
    assert result.tolist() == [[2, 0, 10, 70], [2, 0, 0, 0]]
    assert pyops.autograd.grad(result.sum(), x)[0].tolist() == [42, 0, 16, 10]
    with pytest.raises(IndexError, match="99"):
        ops.chase(x, pyops.tensor([1, 99, 3, -1]))
    with pytest.raises(RuntimeError, match="has not ended after 20 steps"):
        ops.chase(x, pyops.tensor([1, 0, 3, -1]))


def test_a_sum_that_stops_at_a_level(ops):
    x = double([[1, 2, 3, np.nan], [5, np.inf, 0, 0], [1, 1, 1, 1]], True)
    place, total = ops.first_above(x, 4.5)
    assert (place.tolist(), total.tolist()) == ([2, 0, 3], [6, 5, 4])
    assert pyops.autograd.grad(total.sum(), x)[0].tolist() == [[1, 1, 1, 0], [1, 0, 0, 0], [1] * 4]
    with pytest.raises(RuntimeError, match="`t` has no value"):
        ops.first_above(double([]), 1.0)


def test_an_inner_loop_ends_for_each_outer_step(ops):
    def by_tensors(alpha, colour):
        alpha = alpha * (alpha >= 0.05)
        through = (1 - alpha).cumprod(-1) / (1 - alpha)
        return (through * alpha * (through >= 0.1)) @ colour

    inputs, grad = [leaf(uniform(301, 17) / 3), leaf(normal(17, 3))], normal(301, 3)
    want = by_tensors(*inputs)
    wanted = [want, *pyops.autograd.grad(want, inputs, double(grad))]
    for got, each in zip(on_any_threads(ops.blend, inputs, grad), wanted, strict=True):
        np.testing.assert_allclose(got, each.detach(), rtol=1e-11, atol=1e-12)


def test_an_array_is_iterated_until_it_converges(ops):
    a, b, grad = normal(3, 5, 5) * [[[0.01]], [[0.1]], [[0.2]]], normal(3, 5), normal(3, 5, seed=1)
    x = np.linalg.solve(np.eye(5) + a, b[..., None])
    pulled = np.linalg.solve(np.eye(5) + a.mT, grad[..., None])
    found = on_any_threads(ops.jacobi, [leaf(a), leaf(b)], grad)
    for got, want in zip(found, (x[..., 0], -pulled * x.mT, pulled[..., 0]), strict=True):
        np.testing.assert_allclose(got, want, rtol=0, atol=1e-10)


@pytest.mark.parametrize("name", ["skipping_power", "first_above", "waiting_time"])
def test_pyops_test_needs_no_hints(ops, name):
    assert "formula        ok" in pyops.testing.check_operator(getattr(ops, name))
