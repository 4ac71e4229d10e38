"""What is masked may hold anything."""

import math

import numpy as np
import pytest
import scipy.special

import pyops
import pyops.nn.functional as F

JUNK = [math.nan, math.inf, -math.inf, 3e38]


def derivatives(function, arrays, device):
    """The result, the gradients of its squares, and those of theirs."""
    inputs = [pyops.tensor(a, dtype=pyops.float32, device=device).requires_grad_() for a in arrays]
    result = function(*inputs)
    plain = pyops.autograd.grad(result.square().sum(), inputs, retain_graph=True)
    first = pyops.autograd.grad(result.square().sum(), inputs, create_graph=True)
    second = pyops.autograd.grad(sum(each.square().sum() for each in first), inputs)
    return [np.array(each.tolist()) for each in (result, *plain, *first, *second)]


@pytest.mark.parametrize("junk", JUNK)
@pytest.mark.parametrize("kind", ["bool", "additive", "learned", "causal", "dropout"])
def test_masked_keys_and_values_reach_nothing(device, junk, kind):
    query, key, value = np.random.default_rng(0).standard_normal((3, 2, 20, 4))
    query, seen = query[:, :17], np.arange(20) < 17
    allowed = np.tril(np.ones((17, 20), bool)) if kind == "causal" else np.tile(seen, (17, 1))
    if kind != "causal":
        allowed[3] = False
    mask = pyops.tensor(allowed, device=device)
    if kind in ("additive", "learned"):
        mask = mask.float().log().requires_grad_(kind == "learned")

    def attend(*operands):
        pyops.manual_seed(0)
        options = {"is_causal": True} if kind == "causal" else {"attn_mask": mask}
        return F.scaled_dot_product_attention(
            *operands, dropout_p=0.5 * (kind == "dropout"), **options
        )

    want = derivatives(attend, (query, key, value), device)
    if kind != "dropout":
        weights = np.exp(query @ key.mT / 2) * allowed
        exact = weights / np.maximum(weights.sum(-1, keepdims=True), 1e-300) @ value
        np.testing.assert_allclose(want[0], exact, 1e-4, 1e-5)
    key[:, ~seen], value[:, ~seen], query[:, ~allowed.any(1)] = junk, junk, junk
    for got, expected in zip(derivatives(attend, (query, key, value), device), want, strict=True):
        np.testing.assert_allclose(got, expected, 1e-4, 1e-4, equal_nan=False)
    unrecorded = (pyops.tensor(a, dtype=pyops.float32, device=device) for a in (query, key, value))
    with pyops.no_grad():
        np.testing.assert_allclose(attend(*unrecorded).tolist(), want[0], 1e-4, 1e-5)


def test_what_a_query_does_see_still_reaches_it(device):
    nan, inf = math.nan, math.inf
    value = [[1, 1, 1], [3, inf, 3], [5, -inf, 5], [7, 7, nan], [9, 9, 9]]
    key = [[0.0]] * 4 + [[nan]]
    operands = (pyops.tensor(each, device=device) for each in ([[nan]] + [[0.0]] * 4, key, value))
    np.testing.assert_allclose(
        F.scaled_dot_product_attention(*operands, is_causal=True).tolist(),
        [[nan] * 3, [2, inf, 2], [3, nan, 3], [4, nan, nan], [nan] * 3],
        1e-6,
    )


@pytest.mark.parametrize("length", [3, 50])
@pytest.mark.parametrize("name", ["logsumexp", "logcumsumexp"])
def test_a_fully_masked_row_has_no_gradient(device, name, length):
    rows = np.random.default_rng(0).standard_normal((20, length))
    rows[1], rows[2, :2] = -math.inf, -math.inf

    def total(x):
        return getattr(x, name)(1).reshape(20, -1)[:, -1].logsumexp(0)

    result, plain, first, second = derivatives(total, [rows], device)
    np.testing.assert_allclose(result, scipy.special.logsumexp(rows), 1e-6)
    for slopes in (plain, first):
        np.testing.assert_allclose(slopes, 2 * result * scipy.special.softmax(rows), 1e-4)
    assert np.isfinite(second).all() and not second[1].any()
