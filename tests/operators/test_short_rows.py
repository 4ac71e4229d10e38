"""Many short rows run side by side. Each must get the bits that it would get alone."""

import numpy as np
import pytest
import scipy.special

import pyops
from pyops.nn import functional as F

ROWS = 601  # two tiles and a remainder

OPERATORS = {
    "softmax": (lambda x: x.softmax(-1), lambda x: scipy.special.softmax(x, -1)),
    "logsumexp": (lambda x: x.logsumexp(-1), lambda x: scipy.special.logsumexp(x, -1)),
    "std": (lambda x: x.std(-1, correction=0), lambda x: x.std(-1)),
    "cumsum": (lambda x: x.cumsum(-1), lambda x: x.cumsum(-1)),
    "cumprod": (lambda x: x.cumprod(-1), lambda x: x.cumprod(-1)),
    "cummax": (lambda x: x.cummax(-1)[0], lambda x: np.maximum.accumulate(x, -1)),
    "logcumsumexp": (lambda x: x.logcumsumexp(-1), lambda x: np.logaddexp.accumulate(x, -1)),
    "rms_norm": (
        lambda x: F.rms_norm(x, x.shape[-1:], eps=0.5),
        lambda x: x / np.sqrt((x * x).mean(-1, keepdims=True) + 0.5),
    ),
}


def with_gradient(function, x):
    x = x.detach().requires_grad_()
    result = function(x)
    return result.detach(), pyops.autograd.grad(result, x, result.detach())[0]


@pytest.mark.parametrize("length", [1, 3, 15, 16])
@pytest.mark.parametrize("name", OPERATORS)
def test_rows_together_are_as_rows_apart(name, length):
    function, reference = OPERATORS[name]
    array = np.random.default_rng(length).normal(size=(ROWS, length))
    np.testing.assert_allclose(function(pyops.tensor(array)), reference(array), 1e-12, 1e-14)
    for dtype in (pyops.float64, pyops.float32, pyops.bfloat16):
        x = pyops.tensor(array).to(dtype)
        x[5, 0], x[9, -1] = np.nan, -np.inf
        apart = zip(*(with_gradient(function, part) for part in x.split(15)), strict=True)
        expected = [pyops.cat(parts).double().numpy() for parts in apart]
        for layout in (x, x.t().contiguous().t(), x.repeat(1, 2)[:, :length]):
            for got, wanted in zip(with_gradient(function, layout), expected, strict=True):
                np.testing.assert_array_equal(got.double().numpy(), wanted)


def test_classes_between_other_dimensions():
    rng = np.random.default_rng(0)
    scores, target = rng.normal(size=(3, 5, 7, 19)), rng.integers(0, 5, (3, 7, 19))
    losses = F.cross_entropy(pyops.tensor(scores), pyops.tensor(target), reduction="none")
    expected = -np.take_along_axis(scipy.special.log_softmax(scores, 1), target[:, None], 1)
    np.testing.assert_allclose(losses, expected[:, 0], 1e-12)


def test_a_scan_in_place():
    array = np.arange(ROWS * 3.0).reshape(ROWS, 3)
    np.testing.assert_array_equal(pyops.tensor(array).cumsum_(1), array.cumsum(1))


@pytest.mark.parametrize("length", [1, 2, 3, 6, 7, 32, 33])
def test_short_rows_sort_stably(length):
    array = np.random.default_rng(length).integers(0, 4, (ROWS, length)).astype(np.float32)
    x = pyops.tensor(array)
    np.testing.assert_array_equal(x.argsort(), array.argsort(kind="stable"))
    np.testing.assert_array_equal(x.argsort(descending=True), (-array).argsort(kind="stable"))
    np.testing.assert_array_equal(x.median(-1)[0], np.sort(array)[:, (length - 1) // 2])
