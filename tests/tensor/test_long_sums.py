"""Sums over long axes do not drift as a running total does, in any layout."""

import numpy as np
import pytest

import pyops
from operators.arrays import LAYOUTS, assert_matches, rounded

LENGTH = 400_003


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("dtype", ["float32", "float64", "complex64"])
def test_equal_terms(dtype, layout):
    # Equal terms round the same way at every step, which is the worst case for drift.
    row = rounded([0.1, 0.7], dtype)
    exact = row.astype(np.result_type(row, np.float64))
    tall = np.tile(row, (LENGTH, 1))
    for values, dim in [(tall, 0), (tall.T, 1)]:
        tensor = LAYOUTS[layout](values, dtype)
        assert_matches(tensor.sum(dim), exact * LENGTH, dtype, ulps=16)
        assert_matches(tensor.mean(dim), exact, dtype, ulps=16)
        assert_matches(tensor.sum(), exact.sum() * LENGTH, dtype, ulps=16)


@pytest.mark.parametrize(
    ("shape", "dims"), [((20011, 67), (0,)), ((701, 3, 701), (0, 2)), ((3, 100003, 5), (1,))]
)
def test_wide_and_split_axes(shape, dims):
    tensor = pyops.full(shape, 0.1)
    want = np.ones(shape).sum(dims) * float(np.float32(0.1))
    assert_matches(tensor.sum(dims), want, "float32", ulps=16)
    assert_matches(pyops.tensor(0.1).expand(shape).sum(dims), want, "float32", ulps=16)


def test_counting_beyond_where_adding_one_has_no_effect():
    assert pyops.ones(()).expand(2**25).sum().item() == 2**25


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
def test_half_types_accumulate_in_float32(dtype):
    ones = pyops.ones(2**15, 4, dtype=getattr(pyops, dtype))
    assert ones.sum(0).tolist() == [2**15] * 4
    assert ones.mean().item() == 1


def test_gradient_of_a_broadcast_input():
    bias = pyops.zeros(2, requires_grad=True)
    (pyops.zeros(LENGTH, 2) + bias).backward(pyops.full((LENGTH, 2), 0.1))
    assert_matches(bias.grad, [float(np.float32(0.1)) * LENGTH] * 2, "float32", ulps=16)
