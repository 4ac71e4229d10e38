"""Operators take NumPy arrays, and answer with arrays unless a tensor takes part."""

import operator

import numpy as np
import pytest

import pyops


def test_arrays_alone_give_arrays():
    result = pyops.div(np.array([1, 2]), 4)
    assert (type(result), result.dtype, result.tolist()) == (np.ndarray, np.float64, [0.25, 0.5])
    parts = pyops.frexp(np.array([12.0]))
    assert (type(parts.exponent), parts.mantissa.tolist()) == (np.ndarray, [0.75])


def test_a_view_of_an_array_shares_its_memory():
    array = np.arange(6).reshape(2, 3)
    assert np.shares_memory(pyops.transpose(array, 0, 1), array)


def test_arrays_yield_to_tensors_and_keep_the_gradient():
    x, array = pyops.ones(2, requires_grad=True), np.array([2, 3], np.float32)
    (array * x + x * array + np.float32(5) * x).sum().backward()
    assert x.grad.tolist() == [9, 11]


def test_arrays_as_destinations():
    array = np.zeros(2)
    assert pyops.exp(array, out=array) is array
    assert pyops.add_(array, 2) is array
    with pytest.raises(RuntimeError, match="shape"):
        pyops.neg(np.ones(3), out=array)
    array.flags.writeable = False
    with pytest.raises(RuntimeError, match="read-only"):
        pyops.neg_(array)
    assert array.tolist() == [3, 3]


def test_a_tensor_that_needs_a_gradient_never_passes_for_a_number():
    x = pyops.ones(2)
    assert x.add(x, alpha=pyops.tensor(2.0)).tolist() == [3, 3]
    with pytest.raises(TypeError, match="requires grad"):
        x.add(x, alpha=pyops.tensor(2.0, requires_grad=True))


@pytest.mark.parametrize(
    "name",
    [
        "add",
        "sub",
        "mul",
        "truediv",
        "floordiv",
        "mod",
        "pow",
        "matmul",
        "and_",
        "or_",
        "xor",
        "lshift",
        "rshift",
        "eq",
        "ne",
        "lt",
        "le",
        "gt",
        "ge",
    ],
)
def test_every_operator_with_an_array_on_the_left(name):
    apply, left, right = (
        getattr(operator, name),
        np.array([[7, 2], [1, 6]]),
        np.array([[2, 2], [4, 1]]),
    )
    result = apply(left, pyops.from_numpy(right))
    assert (type(result), result.tolist()) == (pyops.Tensor, apply(left, right).tolist())


def test_augmented_assignment_changes_the_array():
    array = same = np.zeros(2)
    array += pyops.ones(2)
    with pytest.raises(RuntimeError, match="requires grad"):
        array += pyops.ones(2, requires_grad=True)
    assert array is same
    assert array.tolist() == np.sqrt(pyops.ones(2)).tolist() == [1, 1]
