"""The kinds of gradient that systems with loops and mutation have silently got wrong.

Every expected value is worked out by hand, or with NumPy.
"""

import numpy as np
import pytest

import pyops
from generator.miniature import assert_close, double, load, normal
from pyops.testing._check_threads import thread_count

OPERATORS = """
- func: leading_product(Tensor self, Tensor length) -> Tensor
  dtypes: float64
  arg_dtypes: {length: int64}
  shapes: self[N] -> result
  indexed: |
    product = 1.0
    for n in length:
        product *= self[n]
    result = product
- func: scaled_twice(Tensor self, Tensor weight) -> Tensor
  dtypes: float64
  shapes: self[N], weight[N] -> result[N]
  indexed: |
    for n in N:
        value = self[n]
        value *= weight[n]
        value *= value
        result[n] = value
    result[m] *= self[m]
- func: last_square(Tensor self) -> Tensor
  dtypes: float64
  shapes: self[N] -> result
  indexed: |
    total, last = 0.0, 0.0
    for n in N:
        last = self[n] * self[n]
        total += self[n]
    result = last * total
- func: row_products(Tensor self) -> Tensor
  dtypes: float64
  shapes: self[I, J] -> result
  indexed: |
    total = 0.0
    for i in I:
        product = 1.0
        for j in range(i + 1):
            product *= self[i, j]
        total += product
    result = total
- func: diagonal_times(Tensor self, Tensor at) -> Tensor
  dtypes: float64
  arg_dtypes: {at: int64}
  shapes: self[N, N], at[E] -> result[E]
  indexed: result[e] = self[at[e], at[e]] * self[at[e], 0]
- func: last_write(Tensor self, Tensor at) -> Tensor
  dtypes: float64
  arg_dtypes: {at: int64}
  shapes: self[E], at[E] -> result[E, E]
  indexed: result[at[e], at[e]] = self[e]
- func: spread(Tensor self, Tensor weight) -> Tensor
  dtypes: float64
  shapes: self[N], weight[K] -> result[N + K - 1]
  indexed: result[n + k] += self[n] * weight[k]
- func: least(Tensor self, Tensor group) -> (Tensor overall, Tensor grouped)
  dtypes: float64
  arg_dtypes: {group: int64}
  shapes: self[E], group[E] -> overall, grouped[2]
  indexed: |
    overall = min(self[e] for e in E)
    lowest = full((2,), inf)
    lowest[group[e]] = min(lowest[group[e]], self[e])
    grouped[g] = lowest[g]
- func: captured(Tensor self, Tensor scale, Tensor shift) -> Tensor
  dtypes: float64
  shapes: self[I, J], shift[J] -> result[I]
  indexed: |
    for i in I:
        result[i] = sum(scale * self[i, j] + shift[j] * scale for j in J)
"""


@pytest.fixture(scope="module")
def ops(tmp_path_factory):
    return load(tmp_path_factory.mktemp("indexed_gradients"), OPERATORS)


def assert_gradients(result, inputs, wanted, grad=None):
    """Without a graph and with one, as each may run code of its own."""
    grad = pyops.ones_like(result) if grad is None else double(grad)
    for create_graph in (False, True):
        found = pyops.autograd.grad(result, inputs, grad, True, create_graph)
        for got, want in zip(found, wanted, strict=True):
            assert_close(got, want)
    return found


@pytest.mark.parametrize(
    ("values", "length", "slopes", "second_row"),
    [
        ([2, 3, 4, 5], 3, [12, 8, 6, 0], [4, 0, 2, 0]),
        ([2, 0, 4, 5], 3, [0, 8, 0, 0], [4, 0, 2, 0]),
        ([0, 0, 4, 5], 4, [0, 0, 0, 0], [20, 0, 0, 0]),
        ([2, 3, 4, 0], 0, [0, 0, 0, 0], [0, 0, 0, 0]),
    ],
)
def test_a_product_of_run_time_length_with_zeros(ops, values, length, slopes, second_row):
    x = double(values, requires_grad=True)
    result = ops.leading_product(x, pyops.tensor(length))
    assert_close(result, np.prod(values[:length]))
    (gradient,) = assert_gradients(result, [x], [slopes])
    assert_gradients(gradient[1], [x], [second_row])


def test_multiplying_in_place_keeps_the_earlier_values(ops):
    x, w = np.array([2.0, 0.0, -3.0]), np.array([0.5, 4.0, 2.0])
    inputs = [double(x, True), double(w, True)]
    result = ops.scaled_twice(*inputs)
    assert_close(result, x**3 * w**2)
    by_x, _ = assert_gradients(result, inputs, [3 * x**2 * w**2, 2 * x**3 * w])
    assert_gradients(by_x, inputs, [6 * x * w**2, 6 * x**2 * w])


def test_a_value_that_is_used_after_its_loop(ops):
    x = double([1, 2, 3], requires_grad=True)
    result = ops.last_square(x)
    assert_close(result, 54)
    assert_gradients(result, [x], [[9, 9, 9 + 2 * 3 * 6]])


def test_nested_loops(ops):
    x = double([[2, 9, 9], [3, 4, 9], [5, 0, 7]], requires_grad=True)
    result = ops.row_products(x)
    assert_close(result, 14)
    assert_gradients(result, [x], [[[1, 0, 0], [4, 3, 0], [0, 35, 0]]])


def test_a_recurrence_through_an_array(tmp_path):
    operator = """
    - func: running(Tensor self) -> Tensor
      dtypes: float64
      shapes: self[T] -> result[T]
      indexed: |
        for t in T:
            result[t] = self[t] * (result[t - 1] if t > 0 else 1)
    """
    x = double([2, 0, 5], requires_grad=True)
    result = load(tmp_path, operator).running(x)
    assert_close(result, [2, 0, 0])
    assert_gradients(result, [x], [[1, 10 * 2 + 100 * 2 * 5, 0]], [1, 10, 100])


def test_a_diagonal_that_is_read_at_repeated_places(ops):
    x = double([[2, 9], [3, 5]], requires_grad=True)
    result = ops.diagonal_times(x, pyops.tensor([1, 0, 1]))
    assert_close(result, [15, 4, 15])
    assert_gradients(result, [x], [[[10 * 4, 0], [101 * 5, 101 * 3]]], [1, 10, 100])


def test_an_overwritten_element_has_no_gradient(ops):
    x = double([2, 3, 5], requires_grad=True)
    result = ops.last_write(x, pyops.tensor([1, 0, 1]))
    assert_close(result, np.diag([3, 5, 0]))
    assert_gradients(result, [x], [[0, 1, 5]], np.arange(1, 10).reshape(3, 3))


@pytest.mark.parametrize("threads", [1, 2, 3])
def test_overlapping_writes_on_several_threads(ops, threads):
    # Sums of whole numbers are exact in any order, so a lost update cannot pass for rounding.
    x, w, grad = (np.round(4 * normal(size)) for size in (200_003, 5, 200_007))
    inputs = [double(x, True), double(w, True)]
    with thread_count(threads):
        result = ops.spread(*inputs)
        assert_close(result, np.convolve(x, w))
        assert_gradients(result, inputs, [np.correlate(grad, w), np.correlate(grad, x)], grad)


def test_tied_minima_share_the_gradient(ops):
    x = double([1, 4, 1, 1, 2], requires_grad=True)
    overall, grouped = ops.least(x, pyops.tensor([0, 0, 0, 1, 1]))
    assert_gradients(overall, [x], [[2, 0, 2, 2, 0]], 6)
    assert_gradients(grouped, [x], [[3, 0, 3, 10, 0]], [6, 10])


@pytest.mark.parametrize("shape", [(), (2, 1)])
def test_a_captured_scalar_and_a_broadcast_tensor(ops, shape):
    x, scale, shift = normal(2, 3, 4, 5), normal(*shape), normal(3, 5)
    inputs = [double(each, True) for each in (x, scale, shift)]
    scales = np.broadcast_to(scale, (2, 3))
    by_scale = (x + shift[:, None]).sum((1, 2, 3))
    wanted = [
        np.broadcast_to(scales[..., None, None], x.shape),
        by_scale[:, None] if shape else by_scale.sum(),
        np.broadcast_to(4 * scales.sum(0)[:, None], shift.shape),
    ]
    assert_gradients(ops.captured(*inputs), inputs, wanted)
