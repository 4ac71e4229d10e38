"""Integers, slices, None and Ellipsis, against NumPy."""

import numpy as np
import pytest

import pyops
from operators.arrays import assert_matches, to_tensor

SHAPE = (4, 5, 3)


def random_index(rng):
    def bound():
        return None if rng.random() < 0.4 else int(rng.integers(-7, 8))

    index = [
        int(rng.integers(-size, size))
        if rng.random() < 0.3
        else slice(bound(), bound(), [None, 1, 2, 9, -1, -2][rng.integers(6)])
        for size in SHAPE
    ]
    start, stop = sorted(rng.integers(0, 4, 2))
    if rng.random() < 0.5:
        index[start:stop] = [...]
    else:
        del index[stop:]
    for _ in range(rng.integers(3)):
        index.insert(rng.integers(len(index) + 1), None)
    return index[0] if len(index) == 1 else tuple(index)


def test_reading_gives_the_view_that_numpy_gives():
    rng, array = np.random.default_rng(0), np.arange(60).reshape(SHAPE)
    for _ in range(1000):
        index = random_index(rng)
        got = pyops.from_numpy(array)[index]
        assert_matches(got, array[index], "int64", note=str(index))
        assert got.numel() == 0 or np.shares_memory(got.numpy(), array)


def test_assignment_writes_what_numpy_writes():
    rng = np.random.default_rng(1)
    for _ in range(500):
        array, index = np.arange(60).reshape(SHAPE), random_index(rng)
        tensor, shape = to_tensor(array), array[index].shape
        value = rng.integers(-99, 0, shape[rng.integers(len(shape) + 1) :])
        array[index] = value
        tensor[index] = to_tensor(value) if value.ndim else value.item()
        assert_matches(tensor, array, "int64", note=str(index))


def test_assignment_casts_and_drops_leading_ones():
    tensor = pyops.zeros(2, 2, dtype=pyops.int32)
    tensor[0] = pyops.tensor([[[1.9, -2.9]]])
    tensor[1, 0] = 2.5
    tensor[1, 1] += 4
    assert tensor.tolist() == [[1, -2], [2, 4]]


def test_integer_like_indices_and_huge_bounds():
    tensor = pyops.arange(5)
    assert tensor[np.int64(3)].item() == 3
    assert tensor[pyops.tensor(3)].item() == 3
    assert tensor[np.int8(1) : pyops.tensor(3)].tolist() == [1, 2]
    assert tensor[-(10**30) : 10**30].tolist() == [0, 1, 2, 3, 4]


def test_zero_dim_tensors():
    tensor = pyops.tensor(2.0)
    tensor[...] = 3
    assert (tensor[()].tolist(), tensor[...].tolist(), tensor[None].tolist()) == (3, 3, [3])
    with pytest.raises(IndexError):
        tensor[0]


@pytest.mark.parametrize("index", [2, -3, (0, 3), (0, 0, 0), (..., -4)], ids=str)
def test_a_bad_index_is_both_index_error_and_runtime_error(index):
    tensor = pyops.zeros(2, 3)
    with pytest.raises(IndexError) as reading:
        tensor[index]
    with pytest.raises(IndexError) as writing:
        tensor[index] = 1
    assert isinstance(reading.value, RuntimeError)
    assert isinstance(writing.value, RuntimeError)
    assert not tensor.any()


def test_other_refusals():
    tensor = pyops.zeros(2, 3)
    for index in (1.0, "a", slice(0.5, None)):
        with pytest.raises((IndexError, TypeError)):
            tensor[index]
    with pytest.raises(ValueError, match="step"):
        tensor[::0]
    with pytest.raises(RuntimeError):
        tensor[0] = pyops.ones(2)
    assert not tensor.any()


def test_offsets_beyond_32_bits():
    # Pages that are never touched cost nothing.
    tensor = pyops.empty(2**31 + 9, dtype=pyops.uint8)
    tensor[:: 2**31 + 8] = pyops.tensor([3, 4], dtype=pyops.uint8)
    assert (tensor.numel(), tensor[-1].item()) == (2**31 + 9, 4)
    assert tensor[:: 2**31 + 8].sum().item() == 7
