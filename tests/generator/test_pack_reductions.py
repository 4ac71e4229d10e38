"""Declared reductions, and the gradients that are derived for them."""

import numpy as np
import pytest
import scipy.special

import pyops
from generator import miniature
from generator.miniature import assert_close, double, normal
from operators.finite_differences import check_gradients

OPERATORS = """
- func: sum_squares(Tensor self, int[1]? dim=None, bool keepdim=False) -> Tensor
  reduction:
    identity: 0
    map: self * self
    combine: a + b

- func: moments(Tensor self, int[1]? dim=None, bool keepdim=False, int correction=1)
    -> (Tensor mean, Tensor variance)
  dtypes: float64
  reduction:
    identity: 0, 0
    map: self, self * self
    combine: a[0] + b[0], b[1] + a[1]
    finish: |
      centre = acc[0] / count
      centre, (acc[1] - count * centre * centre) / (count - correction)

- func: weighted(Tensor self, Tensor? weight=None, int dim=-1, float power=2) -> Tensor
  dtypes: float64
  reduction:
    identity: 0, 0
    map: |
      w = 1 if weight is None else weight
      w * abs(self) ** power, w
    combine: a[0] + b[0], a[1] + b[1]
    finish: (acc[0] / acc[1]) ** (1 / power)

- func: mean_of_positive(Tensor self) -> (Tensor, Tensor)
  dtypes: float16, float64
  reduction:
    identity: 0, 0
    map: (log(self), 1 + 0 * index) if self > 0 else (0, 0)
    combine: a[0] + b[0], a[1] + b[1]
    finish: acc[0] / acc[1], acc[1]

- func: ramp(Tensor self, int[1]? dim=None, *, ScalarType? dtype=None) -> Tensor
  dtypes: int64, float64
  promote: int64
  reduction:
    identity: 0
    map: self * index
    combine: a + b

- func: log_sum_exp(Tensor self, int[1]? dim=None, bool keepdim=False) -> Tensor
  dtypes: float64
  reduction:
    identity: -inf, 0
    map: self, 1
    combine: |
      top = max(a[0], b[0])
      top, 0 if top == -inf else a[1] * exp(a[0] - top) + b[1] * exp(b[0] - top)
    finish: acc[0] + log(acc[1])

- func: last_nonzero(Tensor self, int[1]? dim=None) -> Tensor
  dtypes: int32
  reduction:
    identity: 0
    combine: b if b != 0 else a

- func: energy(Tensor self, int[1]? dim=None) -> Tensor
  dtypes: complex128
  reduction:
    identity: 0
    map: abs(self) ** 2
    combine: a + b
    finish: sqrt(acc)

- func: length(Tensor self, bool signed=False, *, ScalarType? dtype=None) -> Tensor
  reduction:
    identity: (0, 0) if signed else 0
    map: (self * self, self) if signed else self * self
    combine: (a[0] + b[0], a[1] + b[1]) if signed else a + b
    finish: sqrt(acc[0]) * tanh(acc[1]) if signed else sqrt(acc)

- func: quotients(Tensor self, Tensor other) -> Tensor
  dtypes: int32
  reduction:
    identity: 0
    map: self // other
    combine: a + b
"""

DERIVATIVES = """
- name: log_sum_exp
  self: grad * exp(self - result)
"""

DIMS = [None, 0, -1, (0, 2)]


@pytest.fixture(scope="module")
def ops(tmp_path_factory):
    return miniature.load(tmp_path_factory.mktemp("reductions"), OPERATORS, DERIVATIVES)


@pytest.mark.parametrize("keepdim", [False, True])
@pytest.mark.parametrize("dim", DIMS)
def test_values_and_gradients_along_dimensions(ops, dim, keepdim):
    x, along = normal(5, 4, 70), {"axis": dim, "keepdims": keepdim}
    assert_close(ops.sum_squares(double(x), dim, keepdim), np.sum(x * x, **along))
    assert_close(ops.log_sum_exp(double(x), dim, keepdim), scipy.special.logsumexp(x, **along))
    result = ops.moments(double(x), dim, keepdim)
    assert_close(result.mean, np.mean(x, **along))
    assert_close(result.variance, np.var(x, ddof=1, **along))
    for function in (ops.sum_squares, ops.log_sum_exp, ops.moments):
        check_gradients(lambda x, f=function: f(x, dim, keepdim), [normal(2, 1, 3)])


def test_the_gradient_of_one_output_of_several(ops):
    check_gradients(lambda x: ops.moments(x, 1, correction=0).variance, [normal(2, 3)])


def test_out_and_empty_and_zero_dim_inputs(ops):
    out = double([0, 0])
    assert ops.sum_squares(double([[1, 2], [3, 4]]), 1, out=out) is out
    assert out.tolist() == [5, 25]
    assert ops.sum_squares(pyops.empty(0, 2), 0).tolist() == [0, 0]
    check_gradients(ops.sum_squares, [np.array(1.5)])


@pytest.mark.parametrize("power", [2, 3.5])
def test_several_inputs_broadcast(ops, power):
    x, w = normal(2, 3), np.array([1.0, 2.0, 4.0])
    for weights in ([], [w]):
        want = np.average(abs(x) ** power, -1, *weights) ** (1 / power)
        assert_close(ops.weighted(*map(double, [x, *weights]), power=power), want)
        check_gradients(lambda *tensors: ops.weighted(*tensors, power=power), [x, *weights])
    check_gradients(lambda x, w: ops.weighted(x, w, 0, power), [x[0], w[:2, None]])


def test_a_state_of_floats_and_integers(ops):
    x = np.array([2.0, -1.0, 0.5, 3.0, -4.0])
    mean, count = ops.mean_of_positive(double(x))
    assert_close(mean, np.log(x[x > 0]).mean())
    assert (count.dtype, count.item()) == (pyops.int64, 3)
    check_gradients(ops.mean_of_positive, [x])


def test_a_half_state_is_not_rounded_for_the_gradient(ops):
    x = pyops.full((20_000,), 100.0, dtype=pyops.float16, requires_grad=True)
    mean, _ = ops.mean_of_positive(x)
    assert mean.item() == np.float16(np.log(100))
    mean.backward(pyops.tensor(20_000, dtype=pyops.float16))
    assert set(x.grad.tolist()) == {float(np.float16(0.01))}


def test_index_counts_the_reduced_elements_in_row_major_order(ops):
    x = np.random.default_rng(0).integers(-9, 9, (3, 4, 50), np.int8)
    index = np.arange(150).reshape(3, 1, 50)
    for layout in (x, np.asfortranarray(x)):
        for dim in ((0, 2), (2, 0)):
            assert ops.ramp(layout, dim).tolist() == (x * index).sum((0, 2)).tolist()
    assert ops.ramp(pyops.from_numpy(x), dtype=pyops.float64).dtype is pyops.float64
    for dim in (*DIMS, (2, 0)):
        check_gradients(lambda x, dim=dim: ops.ramp(x, dim), [normal(2, 2, 2)])


@pytest.mark.parametrize("shape", [(300_000, 2), (2, 300_000), (700, 700)])
def test_a_combine_that_does_not_commute_keeps_the_order(ops, shape):
    rng = np.random.default_rng(0)
    x = rng.integers(1, 1000, shape, np.int32) * (rng.random(shape) < 0.3)
    for dim in (0, 1):
        want = [row[row != 0][-1] if row.any() else 0 for row in np.moveaxis(x, dim, 1)[:700]]
        assert ops.last_nonzero(x, dim)[:700].tolist() == want
    assert ops.last_nonzero(x.T) == x.T[x.T != 0][-1]


def test_a_real_state_of_complex_elements(ops):
    z = normal(2, 2) + 1j * normal(2, 2, seed=1)
    assert_close(ops.energy(pyops.from_numpy(z), 1), np.linalg.norm(z, axis=1))
    check_gradients(lambda z: ops.energy(z, 1), [z])


@pytest.mark.parametrize("signed", [False, True])
def test_cases_whose_states_differ_in_length(ops, signed):
    x = normal(3)
    assert_close(ops.length(double(x), signed), np.linalg.norm(x) * np.tanh(x.sum()) ** signed)
    check_gradients(lambda x: ops.length(x, signed), [x])


def test_the_gradient_accumulates_in_the_dtype_that_was_asked_for(ops):
    x = pyops.tensor([3 * 2.0**100, 4 * 2.0**100], requires_grad=True)
    ops.length(x, dtype=pyops.float64).backward()
    assert x.grad.tolist() == np.float32([0.6, 0.8]).tolist()


def test_division_by_zero_in_a_map_raises(ops):
    x = pyops.arange(100, dtype=pyops.int32)
    assert ops.quotients(x + 1, x + 1).item() == 100
    with pytest.raises(ZeroDivisionError, match="quotients"):
        ops.quotients(x, x)
