"""Operators that make tensors."""

import itertools

import numpy as np
import pytest
import scipy.stats

import pyops
from operators.arrays import (
    ALL,
    COMPLEX,
    FLOATING,
    INEXACT,
    INTEGRAL,
    LARGE_SIZES,
    LAYOUTS,
    assert_identical,
    assert_matches,
    name_of,
    ordinary,
    rounded,
    to_array,
    to_tensor,
)

SHAPES = [(), (0,), (2, 0, 3), (1,), (3, 67), (65537,)]
CONSTANTS = [("zeros", (), 0), ("ones", (), 1), ("full", (3,), 3)]


@pytest.mark.parametrize("dtype", ALL)
def test_constant_tensors(dtype):
    for shape, (name, arguments, value) in itertools.product(SHAPES, CONSTANTS):
        # Frees memory that is not zero, which the allocator then hands out again.
        pyops.empty(shape, dtype=getattr(pyops, dtype)).fill_(5)
        got = getattr(pyops, name)(shape, *arguments, dtype=getattr(pyops, dtype))
        assert_matches(got, np.full(shape, value), dtype, note=name)
        assert got.is_contiguous()


@pytest.mark.parametrize("dtype", ALL)
def test_like_tensors(dtype):
    models = [layout(np.ones((3, 5)), dtype) for layout in LAYOUTS.values()]
    models += [to_tensor(np.ones(shape), dtype) for shape in [(), (0, 2)]]
    for model in [*models, to_tensor(np.ones(2), dtype).expand(3, 2)]:
        empty = pyops.empty_like(model)
        assert (empty.shape, empty.dtype) == (model.shape, model.dtype)
        for name, arguments, value in CONSTANTS:
            function, want = getattr(pyops, f"{name}_like"), np.full(model.shape, value)
            assert_matches(function(model, *arguments), want, dtype)
            assert_matches(function(model, *arguments, dtype=pyops.int16), want, "int16")


@pytest.mark.parametrize("name", ["empty", "zeros", "ones", "rand", "randn"])
def test_sizes_and_options(name):
    function = getattr(pyops, name)
    for tensor in (function(2, 3), function((2, 3)), function([2, 3]), function(size=(2, 3))):
        assert (tensor.shape, tensor.dtype) == ((2, 3), pyops.float32)
        assert not tensor.requires_grad
    leaf = function(2, dtype=pyops.float64, device="cpu", requires_grad=True)
    assert (leaf.dtype, leaf.requires_grad, leaf.is_leaf) == (pyops.float64, True, True)
    for size in [(2, -1), (2**40, 2**40)]:
        with pytest.raises(RuntimeError):
            function(size)


def test_a_factory_takes_the_dtype_of_out():
    assert_matches(pyops.ones(2, out=pyops.empty(2, dtype=pyops.int8)), [1, 1], "int8")
    assert_matches(pyops.full((1,), 0.1, out=pyops.empty(0).double()), [0.1], "float64")


def test_like_tensors_do_not_inherit_requires_grad():
    model = pyops.ones(2, requires_grad=True)
    assert not pyops.zeros_like(model).requires_grad
    assert pyops.ones_like(model, requires_grad=True).is_leaf


@pytest.mark.parametrize(
    ("value", "dtype"), [(True, "bool"), (7, "int64"), (0.5, "float32"), (2j, "complex64")]
)
def test_dtype_is_inferred_from_python_values(value, dtype):
    assert_matches(pyops.full((2,), value), [value] * 2, dtype)
    assert_matches(pyops.tensor(value), value, dtype)
    assert_matches(pyops.as_tensor([[True], [value]]), [[True], [value]], dtype)


@pytest.mark.parametrize("dtype", ALL)
def test_tensor_from_lists(dtype):
    for shape in [(), (0,), (2, 0), (2, 3, 4)]:
        values = ordinary(np.random.default_rng(0), shape, dtype)
        for function in (pyops.tensor, pyops.as_tensor):
            assert_matches(function(values.tolist(), dtype=getattr(pyops, dtype)), values, dtype)


def test_tensor_keeps_the_dtype_of_arrays_and_tensors():
    assert_matches(pyops.tensor(np.float64(0.1)), 0.1, "float64")
    assert_matches(pyops.tensor(np.arange(2, dtype="int16")), [0, 1], "int16")
    assert_matches(pyops.tensor([pyops.tensor(1.5), pyops.tensor(2.5)]), [1.5, 2.5], "float32")
    assert_matches(pyops.tensor([np.uint8(200), 2**40]), [200, 2**40], "int64")
    assert_matches(pyops.tensor([np.ones(1, "float16"), [1e5]]), [[1], [1e5]], "float32")
    assert_matches(pyops.tensor([pyops.ones(1), pyops.ones(1)]), [1, 1], "float32")
    assert_matches(pyops.tensor([]), [], "float32")
    assert_matches(pyops.tensor(range(3)), [0, 1, 2], "int64")


@pytest.mark.parametrize("data", [[[1, 2], [3]], [1, [2]], "text", None, [None]], ids=repr)
def test_tensor_refuses_what_is_not_a_grid_of_numbers(data):
    with pytest.raises((ValueError, TypeError, RuntimeError)):
        pyops.tensor(data)


def test_as_tensor_returns_a_suitable_tensor_itself():
    tensor = pyops.ones(2)
    assert pyops.as_tensor(tensor) is tensor
    assert_matches(pyops.as_tensor(tensor, dtype=pyops.int8), [1, 1], "int8")


@pytest.mark.parametrize("dtype", INTEGRAL + FLOATING)
def test_arange_in_every_dtype(dtype):
    for bounds in [(0,), (1,), (67,), (3, 20), (3, 20, 4), (20, 3, -5), (5, 5)]:
        got = pyops.arange(*bounds, dtype=getattr(pyops, dtype))
        assert_matches(got, np.arange(*bounds), dtype)


def test_arange_of_integers_needs_whole_steps():
    assert_matches(pyops.arange(2.5, dtype=pyops.int64), [0, 1, 2], "int64")
    assert_matches(pyops.arange(-1.5, 2, dtype=pyops.int64), [-1, 0, 1, 2], "int64")
    with pytest.raises(ValueError, match="whole"):
        pyops.arange(0, 3, 0.5, dtype=pyops.int64)


def test_arange_infers_its_dtype_and_does_not_drift():
    assert_matches(pyops.arange(0, 1, 0.25), [0, 0.25, 0.5, 0.75], "float32")
    assert_matches(pyops.arange(2.5), [0, 1, 2], "float32")
    assert pyops.arange(2**62, 2**62 + 3).tolist() == [2**62, 2**62 + 1, 2**62 + 2]
    assert_matches(pyops.arange(0, 10000, 0.1), np.arange(100000) * 0.1, "float32", ulps=1)
    for size in LARGE_SIZES:
        assert_matches(pyops.arange(size), np.arange(size), "int64")


@pytest.mark.parametrize("bounds", [(0, 5, 0), (0, 5, -1), (5, 0), (0, np.inf), (np.nan,)], ids=str)
def test_arange_refuses_bounds_that_it_cannot_reach(bounds):
    with pytest.raises(RuntimeError):
        pyops.arange(*bounds)


@pytest.mark.parametrize("dtype", INEXACT)
@pytest.mark.parametrize("name", ["rand", "randn"])
def test_random_values_follow_their_distribution(name, dtype):
    pyops.manual_seed(0)
    tensor = getattr(pyops, name)(20001, dtype=getattr(pyops, dtype))
    values = to_array(tensor)
    assert name_of(tensor.dtype) == dtype
    # A complex normal has unit variance in all, so half of it in each part.
    normal = scipy.stats.norm(scale=0.5**0.5 if dtype in COMPLEX else 1)
    law = scipy.stats.uniform if name == "rand" else normal
    for part in (values.real, values.imag) if dtype in COMPLEX else (values,):
        part = rounded(part, "float64")
        assert scipy.stats.kstest(part, law.cdf).statistic < 0.02
        assert abs(np.corrcoef(part[1:], part[:-1])[0, 1]) < 0.04
        assert name != "rand" or 0 <= part.min() <= part.max() < 1


@pytest.mark.parametrize("name", ["rand", "randn"])
def test_manual_seed_decides_the_stream(name):
    function = getattr(pyops, name)

    def draws(seed):
        pyops.manual_seed(seed)
        return function(5), function(5), function(()), function(0, 2)

    first = draws(1)
    assert_identical(draws(1), first)
    assert first[0].tolist() != first[1].tolist()
    assert first[0].tolist() != draws(2)[0].tolist()
    with pytest.raises(RuntimeError):
        function(2, dtype=pyops.int32)
