"""The example pack against SciPy and NumPy."""

import numpy as np
import pytest
import scipy.optimize
import scipy.special

import pyops
from generator.miniature import ROOT, assert_close, double, normal
from operators.finite_differences import check_gradients


@pytest.fixture(scope="module")
def ops():
    return pyops.load_pack(ROOT / "examples" / "layer_ops")


@pytest.mark.filterwarnings("ignore:(?s).*surrogate")
@pytest.mark.filterwarnings("error")
def test_the_generated_checks(ops):
    reports = list(map(pyops.testing.check_operator, pyops.testing.list_operators(ops)))
    assert len(reports) == 7


def test_add_rms_norm(ops):
    arrays = x, residual, weight = normal(3, 5), normal(3, 5, seed=1), normal(5)
    normed, total = ops.add_rms_norm(*map(double, arrays), eps=0.5)
    assert_close(total, x + residual)
    scale = np.sqrt(np.mean((x + residual) ** 2, 1, keepdims=True) + 0.5)
    assert_close(normed, (x + residual) / scale * weight)
    check_gradients(ops.add_rms_norm, list(arrays))


def test_cross_entropy(ops):
    x, target = normal(5, 3) + 1000, pyops.tensor([2, 0, -100, 3, -1])
    logs = scipy.special.log_softmax(x, 1)
    assert_close(ops.cross_entropy(double(x[:3]), target[:3]), [-logs[0, 2], -logs[1, 0], 0])
    for row in (3, 4):
        with pytest.raises(RuntimeError, match="not one of the classes"):
            ops.cross_entropy(double(x[row]), target[row])
    check_gradients(lambda x: ops.cross_entropy(x, target[:3]), [normal(3, 3)])


def test_causal_softmax(ops):
    x = normal(2, 4, 4)
    want = scipy.special.softmax(np.where(np.tri(4, dtype=bool), x / 2, -np.inf), -1)
    assert_close(ops.causal_softmax(double(x), pyops.arange(4), 0.5), want)
    check_gradients(lambda x: ops.causal_softmax(x, pyops.arange(4), 0.5), [x])


def test_linear_recurrence(ops):
    decay, drive = scipy.special.expit(normal(100, 2)), normal(100, 2, seed=1)
    want = drive.copy()
    for t in range(1, len(want)):
        want[t] += decay[t] * want[t - 1]
    assert_close(ops.linear_recurrence(double(decay), double(drive), 0), want)
    check_gradients(ops.linear_recurrence, [decay[:5].T, drive[:5].T])


def test_round_through(ops):
    x = double([0.3, -1.2], requires_grad=True)
    result = ops.round_through(x, 0.5)
    result.backward(double([2, 3]))
    assert (result.tolist(), x.grad.tolist()) == ([0.5, -1], [2, 3])


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_lambert_w_converges_everywhere(ops, dtype):
    info = np.finfo(dtype)
    x = np.concatenate([np.geomspace(info.tiny, info.max / 2, 5000), np.linspace(0, 50, 5000)])
    x = x.astype(dtype)
    want = scipy.special.lambertw(x.astype("float64")).real
    np.testing.assert_allclose(ops.lambert_w(x), want, rtol=4 * info.eps)
    assert_close(ops.lambert_w(double([np.inf, -1, np.nan])), [np.inf, np.nan, np.nan])


def test_the_gradient_of_lambert_w(ops):
    check_gradients(ops.lambert_w, [np.array([0.01, 1, 30])])


def test_sparsemax(ops):
    x = normal(6, 9)
    shifts = [
        scipy.optimize.brentq(lambda t, row=row: (row - t).clip(0).sum() - 1, -9, 9, xtol=1e-16)
        for row in x
    ]
    assert_close(ops.sparsemax(double(x)), (x - np.array(shifts)[:, None]).clip(0))
    check_gradients(lambda x: ops.sparsemax(x).square(), [x[:2]])
    extremes = double([[1e300, 0], [-np.inf, 5], [np.nan, 1], [1, np.nan]])
    assert_close(ops.sparsemax(extremes), [[1, 0], [0, 1], [np.nan] * 2, [np.nan] * 2])
    assert ops.sparsemax(pyops.ones(2, 0)).shape == (2, 0)
