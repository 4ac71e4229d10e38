"""Scans against Python loops, and their derived gradients."""

import numpy as np
import pytest

import pyops
from generator.miniature import double, load, normal
from operators.finite_differences import check_first_order, check_gradients

OPERATORS = """
- func: recurrence(Tensor decay, Tensor drive, int dim) -> Tensor
  scan:
    identity: 1, 0
    map: decay, drive
    combine: a[0] * b[0], a[1] * b[0] + b[1]
    finish: acc[1]

- func: returns(Tensor reward, int dim, float discount=0.9) -> Tensor
  scan:
    identity: 1, 0
    map: discount, reward
    combine: a[0] * b[0], a[1] * b[0] + b[1]
    finish: acc[1] / count
    reverse: true

- func: dual_product(Tensor value, Tensor slope, int dim) -> (Tensor, Tensor)
  scan:
    identity: 1, 0
    map: tanh(value) + 0.5, slope
    combine: a[0] * b[0], a[0] * b[1] + a[1] * b[0]

- func: record(Tensor self, int dim) -> (Tensor values, Tensor indices)
  scan:
    identity: -inf, 0
    map: self, index
    combine: b if b[0] >= a[0] else a

- func: running_peak(Tensor self, float floor) -> Tensor
  scan:
    identity: floor
    map: sigmoid(self)
    combine: max(a, b)

- func: running_mean(Tensor self) -> Tensor
  scan:
    identity: 0
    combine: a + b
    finish: acc / count
"""


@pytest.fixture(scope="module")
def ops(tmp_path_factory):
    return load(tmp_path_factory.mktemp("scans"), OPERATORS)


def recurrence(x, y):
    state = 0
    for decay, drive in zip(np.tanh(x), y, strict=True):
        yield (state := decay * state + drive,)


def returns(x, y):
    for start in range(len(x)):
        yield (sum(0.9**k * reward for k, reward in enumerate(x[start:])) / (len(x) - start),)


def dual_product(x, y):
    product, derivative = 1, 0
    for value, slope in zip(np.tanh(x) + 0.5, y, strict=True):
        product, derivative = product * value, product * slope + derivative * value
        yield product, derivative


def record(x, y):
    for end in range(1, len(x) + 1):
        yield x[:end].max(0), x[:end].argmax(0)


# Each call, and a reference that yields the results at each step along the first dimension.
CASES = {
    "recurrence": (lambda ops, x, y, dim: (ops.recurrence(x.tanh(), y, dim),), recurrence),
    "returns": (lambda ops, x, y, dim: (ops.returns(x, dim),), returns),
    "dual_product": (lambda ops, x, y, dim: ops.dual_product(x, y, dim), dual_product),
    "record": (lambda ops, x, y, dim: ops.record(x, dim), record),
}


@pytest.mark.parametrize("name", CASES)
def test_values(ops, name):
    call, reference = CASES[name]
    for length in (1, 2, 32, 33, 66, 67, 301):
        x, y = normal(length, 19), normal(length, 19, seed=1)
        wanted = [np.array(steps) for steps in zip(*reference(x, y), strict=True)]
        down, across = (
            call(ops, double(x), double(y), 0),
            call(ops, double(x.T.copy()), double(y.T.copy()), -1),
        )
        for got, turned, want in zip(down, across, wanted, strict=True):
            np.testing.assert_allclose(got.numpy(), want, rtol=1e-10, atol=1e-13, strict=True)
            assert turned.t().tolist() == got.tolist()


@pytest.mark.parametrize("name", CASES)
def test_gradients(ops, name):
    def squares(dim):
        return lambda x, y: (
            sum(r * r for r in CASES[name][0](ops, x, y, dim) if r.is_floating_point()) + y
        )

    check_gradients(squares(0), [normal(4, 2), normal(2, seed=1)])
    check_first_order(squares(1), [normal(1, 41), normal(1, 41, seed=1)])


def test_without_a_dim_it_runs_along_the_last(ops):
    assert ops.running_mean(double([[1, 3, 8], [2, 0, 1]])).tolist() == [[1, 2, 4], [2, 1, 1]]
    check_gradients(lambda x: ops.running_mean(x).square(), [normal(2, 3)])


@pytest.mark.parametrize("length", [3, 99])
def test_the_identity_comes_before_the_first_element(ops, length):
    assert ops.running_peak(double([-1] * length + [99]), 0.5).tolist() == [0.5] * length + [1]


def test_the_gradient_of_a_half_scan_uses_unrounded_states(ops):
    values = np.array([7.0, 8, 9, 10])
    x = pyops.tensor(values, dtype=pyops.bfloat16, requires_grad=True)
    ops.running_peak(x, 0).sum().backward()
    np.testing.assert_allclose(
        x.grad.tolist(), np.exp(-values) / (1 + np.exp(-values)) ** 2, rtol=2**-7
    )
