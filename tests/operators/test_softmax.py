"""softmax, log_softmax and logsumexp against SciPy."""

import math

import numpy as np
import pytest
import scipy.special

import pyops
from operators.arrays import FLOATING, LAYOUTS, assert_identical, assert_matches, ordinary
from operators.finite_differences import check_gradients

each_operator = pytest.mark.parametrize("name", ["softmax", "log_softmax", "logsumexp"])


@each_operator
@pytest.mark.parametrize("dtype", FLOATING)
def test_values(name, dtype):
    for shape in [(1,), (5, 3), (17, 3, 67), (3, 5003), (0, 4)]:
        values = ordinary(np.random.default_rng(0), shape, dtype)
        for dim in range(-1, len(shape) - 1) if values.size else [1]:
            want = getattr(scipy.special, name)(values.astype("float64"), dim)
            # Each exponent carries the rounding of a difference of up to 8.
            scale = None if name == "softmax" else np.maximum(np.abs(want), 4)
            for layout in LAYOUTS.values():
                got = getattr(layout(values, dtype), name)(dim)
                assert_matches(got, want, dtype, ulps=12, scale=scale, signed_zeros=False)


@each_operator
@pytest.mark.parametrize("dim", [0, 1, -1])
def test_gradients(name, dim):
    values = ordinary(np.random.default_rng(1), (2, 3, 4), "float64")
    check_gradients(lambda x: getattr(pyops, name)(x, dim), [values])


def test_extreme_values():
    inf = math.inf
    x = pyops.tensor([[1e4, 1e4, -inf], [-1e4, 0, -inf]])
    assert x.softmax(1).tolist() == [[0.5, 0.5, 0], [0, 1, 0]]
    assert x.log_softmax(1)[1].tolist() == [-1e4, 0, -inf]
    assert pyops.tensor([[-inf, -inf], [inf, 1]]).logsumexp(1).tolist() == [-inf, inf]
    assert pyops.ones(2, 0).logsumexp(1).tolist() == [-inf, -inf]
    assert pyops.tensor([1, math.nan]).softmax(0).isnan().all()


def test_dtypes_and_dimensions():
    zeros = pyops.zeros(2, 2, dtype=pyops.int32)
    assert_matches(zeros.softmax(0, pyops.float64), np.full((2, 2), 0.5), "float64")
    assert_matches(zeros.logsumexp((0, 1), keepdim=True), [[math.log(4)]], "float32", ulps=1)
    with pytest.raises(RuntimeError, match="int32"):
        zeros.softmax(0)
    with pytest.raises(IndexError):
        zeros.float().softmax(2)


@each_operator
def test_results_do_not_depend_on_the_thread_count(name):
    x, before = pyops.randn(301, 257), pyops.get_num_threads()
    results = []
    for count in (1, 3):
        pyops.set_num_threads(count)
        results.append((getattr(x, name)(0), getattr(x, name)(1)))
    pyops.set_num_threads(before)
    assert_identical(*results)


@each_operator
def test_the_recorded_gradient_of_empty_rows(name):
    x = pyops.zeros(0, 3, requires_grad=True)
    (grad,) = pyops.autograd.grad(getattr(x, name)(0).sum(), x, create_graph=True)
    assert grad.shape == (0, 3)
