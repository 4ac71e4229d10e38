"""Indexed operators on tensors that are large enough for blocks, tiles, threads and new layouts."""

import numpy as np
import pytest

import pyops
from generator.miniature import load, normal
from generator.threaded import leaf, on_any_threads, whole
from manual import blocks

DOCUMENTED = blocks("yaml", "docs/indexed.md", "docs/ir.md")
OPERATORS = """
- func: grouped_sum(Tensor self, Tensor group, int groups) -> Tensor
  dtypes: float32
  arg_dtypes: {group: int64}
  shapes: self[E, F], group[E] -> result[groups, F]
  indexed: |
    for e in E:
        for f in F:
            if self[e, f] > -1:
                result[group[e], f] += self[e, f]
- func: grouped_max(Tensor self, Tensor group, int groups) -> Tensor
  dtypes: float32
  arg_dtypes: {group: int64}
  shapes: self[E, F], group[E] -> result[groups, F]
  indexed: |
    result[s, f] = -inf
    for e in E:
        result[group[e], f] = max(result[group[e], f], self[e, f])
- func: grouped_product(Tensor self, Tensor weight, Tensor start) -> Tensor
  dtypes: float32
  arg_dtypes: {start: int64}
  shapes: self[N, D], weight[X, D, E], start[X + 1] -> result[N, E]
  indexed: |
    for x in X:
        for n in range(start[x], start[x + 1]):
            result[n, e] += sum(self[n, d] * weight[x, d, e] for d in D)
- func: lagged_sum(Tensor self, int lag, int window) -> Tensor
  dtypes: float32
  shapes: self[T] -> result[T]
  indexed: |
    past = extend(self, 0)
    result[t] = sum(past[t - lag - k] for k in window)
- func: pick(Tensor self, Tensor at, int k) -> Tensor
  dtypes: float32
  arg_dtypes: {at: int64}
  shapes: self[N], at[E] -> result[E]
  indexed: result[e] = self[at[e]] * self[k]
"""


@pytest.fixture(scope="module")
def ops(tmp_path_factory):
    documented = "".join(f"{entry}  dtypes: float16, float32\n" for entry in DOCUMENTED)
    return load(tmp_path_factory.mktemp("blocks"), documented + OPERATORS)


@pytest.mark.parametrize("dtype", [np.float16, np.float32])
@pytest.mark.parametrize("transposed", [False, True])
@pytest.mark.parametrize("mode", ["reflect", "replicate", "circular"])
@pytest.mark.parametrize(("batch", "length"), [(3, 40_003), (301, 67), (5_001, 6)])
def test_a_stencil(ops, batch, length, mode, transposed, dtype):
    x, weight, grad = whole(batch, length), whole(5), whole(length, batch).T.copy()
    numpy_mode = {"reflect": "reflect", "replicate": "edge", "circular": "wrap"}[mode]
    places = np.lib.stride_tricks.sliding_window_view(np.pad(np.arange(length), 2, numpy_mode), 5)
    slopes = np.zeros_like(x)
    np.add.at(slopes, (slice(None), places), grad[..., None] * weight)
    wanted = x[:, places] @ weight, slopes, np.einsum("bt,btk->k", grad, x[:, places])
    inputs = [leaf(x.astype(dtype), transposed), leaf(weight.astype(dtype))]
    found = on_any_threads(ops.smooth, inputs, grad.astype(dtype), mode)
    for got, want in zip(found, wanted, strict=True):
        np.testing.assert_array_equal(got, want.astype(dtype))


@pytest.mark.parametrize("transposed", [False, True])
@pytest.mark.parametrize("sizes", [(701, 1013, 3, 1), (300, 257, 19, 33), (5, 20_011, 2, 2)])
def test_a_kernel_sum(ops, sizes, transposed):
    i, j, d, e = sizes
    arrays = [normal(*shape).astype(np.float32) for shape in ((i, d), (j, d), (j, e), (i, e))]
    x, y, weight, grad = (array.astype(np.float64) for array in arrays)
    apart = x[:, None] - y
    bell = np.exp(-(apart**2).sum(-1) / (2 * 3.0**2))
    pull = (bell * (grad @ weight.T))[..., None] * apart / 3.0**2
    wanted = bell @ weight, -pull.sum(1), pull.sum(0), bell.T @ grad
    inputs = [leaf(array, transposed) for array in arrays[:3]]
    found = on_any_threads(ops.gaussian_sum, inputs, arrays[3], 3.0)
    for got, want in zip(found, wanted, strict=True):
        np.testing.assert_allclose(got, want, rtol=0, atol=1e-5 * np.abs(want).max())


GROUPED = [(60_001, 3, 7), (20_011, 37, 101), (9_001, 16, 300_000)]


@pytest.mark.parametrize(("entries", "features", "groups"), GROUPED)
def test_a_masked_scatter(ops, entries, features, groups):
    x, grad = whole(entries, features), whole(groups, features)
    group = np.random.default_rng(0).integers(groups, size=entries)
    total = np.zeros_like(grad)
    np.add.at(total, group, np.where(x > -1, x, 0))
    slopes = np.where(x > -1, grad[group], 0)
    group[(x <= -1).all(1)] = groups + 5  # an untaken branch reads nothing
    found = on_any_threads(ops.grouped_sum, [leaf(x)], grad, pyops.tensor(group), groups)
    np.testing.assert_array_equal(found[0], total)
    np.testing.assert_array_equal(found[1], slopes)


@pytest.mark.parametrize(("entries", "features", "groups"), GROUPED)
def test_a_scattered_maximum_keeps_nan(ops, entries, features, groups):
    x = normal(entries, features).astype(np.float32)
    x[::4999, 1] = np.nan
    group = np.random.default_rng(0).integers(groups, size=entries)
    wanted = np.full((groups, features), -np.inf, np.float32)
    with np.errstate(invalid="ignore"):
        np.maximum.at(wanted, group, x)
    np.testing.assert_array_equal(ops.grouped_max(x, group, groups), wanted)


def test_a_product_for_each_range_of_rows(ops):
    shapes, start = [(1999, 203), (3, 203, 301), (1999, 301)], [0, 700, 700, 1999]
    x, weight, grad = (normal(*shape).astype(np.float32) for shape in shapes)
    found = on_any_threads(ops.grouped_product, [leaf(x), leaf(weight)], grad, pyops.tensor(start))
    parts = [(slice(*start[k : k + 2]), weight[k].astype(np.float64)) for k in range(3)]
    wanted = (
        np.vstack([x[rows] @ own for rows, own in parts]),
        np.vstack([grad[rows] @ own.T for rows, own in parts]),
        np.stack([x[rows].T.astype(np.float64) @ grad[rows] for rows, _ in parts]),
    )
    for got, want in zip(found, wanted, strict=True):
        np.testing.assert_allclose(got, want, rtol=0, atol=1e-5 * np.abs(want).max())


@pytest.mark.parametrize("lag", [0, 70, -130, 2**31, -(2**62)])
def test_a_window_that_leaves_its_tensor(ops, lag):
    x = whole(3, 1001)
    wanted = [
        [sum(row[t - lag - k] for k in range(9) if 0 <= t - lag - k < 1001) for t in range(1001)]
        for row in x
    ]
    np.testing.assert_array_equal(ops.lagged_sum(x, lag, 9), wanted)


def test_a_call_with_no_items_runs_nothing(ops):
    at = pyops.tensor([7])
    assert ops.pick(pyops.zeros(0, 3), at, 5).shape == (0, 1)
    with pytest.raises(IndexError, match="subscript 5 is out of range"):
        ops.pick(pyops.zeros(1, 3), at - 7, 5)
    weight = pyops.ones(3, requires_grad=True)
    ops.smooth(pyops.zeros(0, 9), weight).sum().backward()
    assert weight.grad.tolist() == [0, 0, 0]


def test_a_huge_batch_of_empty_items(ops):
    assert ops.lagged_sum(pyops.empty(2**50, 0), 1, 3).shape == (2**50, 0)
