"""Large tensors that run along different dimensions are walked in tiles."""

import itertools

import numpy as np
import pytest

import pyops

DTYPES = ["uint8", "float16", "float32", "int64", "complex128"]


def numbers(shape, dtype):
    return np.random.default_rng(shape).integers(0, 100, shape).astype(dtype)


@pytest.mark.parametrize("shape", [(263, 131), (4099, 5), (17, 1031), (256, 256)])
@pytest.mark.parametrize("dtype", DTYPES)
def test_a_transposed_operand_or_result(dtype, shape):
    plain, transposed = numbers(shape, dtype), numbers(shape[::-1], dtype).T
    a, b = pyops.from_numpy(plain), pyops.from_numpy(transposed)
    np.testing.assert_array_equal(b.contiguous(), transposed)
    np.testing.assert_array_equal(a + b, plain + transposed)
    np.testing.assert_array_equal(b + a[:1], transposed + plain[:1])
    np.testing.assert_array_equal(pyops.add(a, a, out=pyops.empty_like(b)), plain + plain)
    backwards = pyops.from_numpy(transposed[::-1, ::-1])
    np.testing.assert_array_equal(a.clone().add_(backwards), plain + transposed[::-1, ::-1])


@pytest.mark.parametrize(("source", "target"), list(itertools.permutations(DTYPES[:4], 2)))
def test_a_transposed_cast(source, target):
    transposed = numbers((131, 263), source).T
    result = pyops.from_numpy(np.zeros(transposed.shape, target))
    np.testing.assert_array_equal(
        result.copy_(pyops.from_numpy(transposed)), transposed.astype(target)
    )


@pytest.mark.parametrize("order", list(itertools.permutations(range(4))))
def test_every_order_of_four_dimensions(order):
    array = numbers((5, 37, 9, 21), "float32").transpose(order)
    x = pyops.from_numpy(array)
    np.testing.assert_array_equal(x.contiguous() * x, array * array)


def test_a_fault_in_a_tile_is_raised():
    divisor = np.ones((131, 263), np.int64)
    divisor[-1, -1] = 0
    with pytest.raises(ZeroDivisionError):
        pyops.ones(263, 131, dtype=pyops.int64) // pyops.from_numpy(divisor.T)


def test_long_rows_that_are_shifted():
    array = numbers((9, 3001), "float32")
    np.testing.assert_array_equal(pyops.from_numpy(array).roll(3, 1), np.roll(array, 3, 1))
