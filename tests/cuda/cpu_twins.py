"""Runs a function on both devices. Small whole numbers make sums exact in any order, so most
results must agree bit for bit."""

from contextlib import contextmanager

import numpy as np
import pytest

import pyops
from operators.arrays import as_tuple


def whole(*shape, dtype=pyops.float32, bound=4, seed=0):
    rng = np.random.default_rng((seed, *shape))
    values = rng.integers(-bound, bound + 1, shape)
    if dtype.is_complex:
        values = values + 1j * rng.integers(-bound, bound + 1, shape)
    return pyops.tensor(values).to(dtype)


def normal(*shape, dtype=pyops.float64, seed=0):
    return pyops.tensor(np.random.default_rng((seed, *shape)).standard_normal(shape)).to(dtype)


def on_gpu(values):
    return [each.cuda() if isinstance(each, pyops.Tensor) else each for each in values]


def _numbers(tensor):
    tensor = tensor.detach().cpu()
    return (tensor.double() if tensor.is_floating_point() else tensor).numpy()


def assert_same(found, expected, tolerance=0):
    assert found.is_cuda
    assert (found.shape, found.dtype) == (expected.shape, expected.dtype)
    if tolerance:
        np.testing.assert_allclose(_numbers(found), _numbers(expected), tolerance, tolerance)
    else:
        np.testing.assert_array_equal(_numbers(found), _numbers(expected))


def check(function, *arguments, tolerance=0):
    found, expected = function(*on_gpu(arguments)), function(*arguments)
    if isinstance(found, pyops.Tensor):
        found, expected = [found], [expected]
    for pair in zip(found, expected, strict=True):
        assert_same(*pair, tolerance)


def check_error(function, *arguments):
    with pytest.raises((RuntimeError, ValueError)) as expected:
        function(*arguments)
    with pytest.raises(expected.type) as found:
        function(*on_gpu(arguments))
    assert str(found.value) == str(expected.value)


def is_floating(value):
    return isinstance(value, pyops.Tensor) and value.is_floating_point()


def with_gradients(function, orders=1):
    """Also gives the gradients of the sum of squares, and then those of theirs."""

    def differentiated(*arguments):
        arguments = [a.detach().requires_grad_() if is_floating(a) else a for a in arguments]
        results = latest = as_tuple(function(*arguments))
        tensors = [*filter(is_floating, arguments)]
        for order in range(orders):
            loss = sum((each * each).sum() for each in latest)
            latest = pyops.autograd.grad(loss, tensors, create_graph=order + 1 < orders)
            results = [*results, *latest]
        return results

    return differentiated


def extra_memory(function):
    """The peak of what it allocates, in bytes."""
    before = pyops.cuda.memory_allocated()
    pyops.cuda.reset_peak_memory_stats()
    function()
    return pyops.cuda.max_memory_allocated() - before


@contextmanager
def without_waiting(driver):
    before = driver.host_waits()
    yield
    assert driver.host_waits() == before, "it waited for the device"


def gpu(values):
    return pyops.tensor(values, device="cuda")


def assert_on_gpu(tensor, values):
    assert tensor.is_cuda
    np.testing.assert_allclose(tensor.tolist(), values, 1e-5)
