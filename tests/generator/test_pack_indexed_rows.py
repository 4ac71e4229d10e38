"""Indexed operators whose rows are strided, gathered, skipped or placed."""

import numpy as np
import pytest

import pyops
from generator.miniature import load
from generator.threaded import leaf, on_any_threads, whole
from pyops.testing._check_threads import thread_count

OPERATORS = """
- func: spread(Tensor self) -> Tensor
  dtypes: float32, complex128
  shapes: self[N] -> result[2 * N]
  indexed: result[2 * i] = self[i]
- func: placed(Tensor self, Tensor at, int size) -> Tensor
  dtypes: float32, complex128
  arg_dtypes: {at: int64}
  shapes: self[N], at[N] -> result[size]
  indexed: result[at[i]] = self[i]
- func: joined(Tensor self, Tensor other) -> Tensor
  dtypes: float32
  shapes: self[N], other[M] -> result[N + M]
  indexed: result[i] = self[i] if i < N else other[i - N]
- func: every(Tensor self, int step, int length) -> Tensor
  dtypes: float32, float64
  shapes: self[N] -> result[length]
  indexed: result[i] = self[i * step]
- func: upsampled(Tensor self, Tensor kernel, int up, int length) -> Tensor
  dtypes: float32
  shapes: self[N], kernel[K] -> result[length + N]
  indexed: |
    line = extend(self, 0)
    result[j] = sum(kernel[k] * line[(j - k - 9) // up] for k in K if (j - k - 9) % up == 0)
- func: odd_taps(Tensor self, Tensor kernel) -> Tensor
  dtypes: float32
  shapes: self[N], kernel[K] -> result[2 * N + 1]
  indexed: |
    line = extend(self, 0)
    result[j] = 1 + sum(kernel[k] * line[(j + k) // 2] for k in K if (j + k) % 2 == 1)
- func: picked(Tensor self, Tensor at) -> Tensor
  dtypes: float32, float64
  arg_dtypes: {at: integral}
  shapes: self[N], at[M] -> result[M]
  indexed: |
    line = extend(self, 0)
    result[m] = line[at[m]]
- func: chosen_rows(Tensor self, Tensor keep) -> Tensor
  dtypes: float32
  arg_dtypes: {keep: integral}
  shapes: self[I, K, F], keep[I] -> result[I, F]
  indexed: result[i, f] = sum(self[i, k, f] for k in K if keep[i] > 0 and k != 1)
- func: delayed(Tensor self, Tensor delay) -> Tensor
  dtypes: float32
  arg_dtypes: {delay: int64}
  shapes: self[N], delay[K] -> result[N]
  indexed: |
    line = extend(self, 0)
    result[j] = sum(line[j - delay[k]] for k in K)
- func: binned(Tensor self, Tensor at, int size) -> Tensor
  dtypes: float32, float64
  arg_dtypes: {at: int64}
  shapes: self[N], at[N] -> result[size]
  indexed: result[at[i]] += self[i]
- func: shifted_state(Tensor self) -> Tensor
  dtypes: float32, float64
  shapes: self[T, D] -> result[D]
  indexed: |
    state = zeros(D)
    for t in T:
        around = extend(state, 0)
        state[d] = self[t, d] + around[d - 1] - around[d + 1]
    result[d] = state[d]
- func: painted(Tensor self, Tensor start, Tensor stop, int size) -> Tensor
  dtypes: float32
  arg_dtypes: {start: int64, stop: int64}
  shapes: self[R], start[R], stop[R] -> result[size]
  indexed: |
    for r in R:
        for e in range(start[r], stop[r]):
            if e * (size - 1 - e) >= 0 and e % 3 != 1:
                result[e] += self[r]
"""


@pytest.fixture(scope="module")
def ops(tmp_path_factory):
    return load(tmp_path_factory.mktemp("rows"), OPERATORS)


def with_zeros(length, dtype):
    real = np.resize(np.array([-0.0, 0.0, 1.5, -np.inf, 1e-45], np.float32), length)
    values = real.astype(dtype)
    if values.dtype.kind == "c":
        values.imag = real[::-1]
    return values


@pytest.mark.parametrize("dtype", [np.float32, np.complex128])
@pytest.mark.parametrize("length", [7, 300_001])
def test_an_assignment_keeps_the_sign_of_a_zero(ops, length, dtype):
    x, at = with_zeros(length, dtype), np.random.default_rng(0).integers(length, size=length)
    spread, placed = np.zeros(2 * length, dtype), np.zeros(length, dtype)
    spread[::2] = x
    for place, value in zip(at, x, strict=True):
        placed[place] = value
    with thread_count(3):
        assert ops.spread(x).tobytes() == spread.tobytes()
        assert ops.placed(x, at, length).tobytes() == placed.tobytes()


def test_a_long_join_keeps_the_sign_of_a_zero(ops):
    x, y = with_zeros(1_000_001, np.float32), with_zeros(700_003, np.float32)
    with thread_count(3):
        assert ops.joined(x, y).tobytes() == np.concatenate([x, y]).tobytes()


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("step", range(1, 10))
@pytest.mark.parametrize(("batch", "length"), [(1, 100_003), (700, 37)])
def test_a_strided_row_that_ends_with_its_tensor(ops, batch, length, step, dtype):
    x, grad = whole(batch, (length - 1) * step + 1).astype(dtype), whole(batch, length)
    slopes = np.zeros_like(x)
    slopes[:, ::step] = grad
    found = on_any_threads(ops.every, [leaf(x)], grad.astype(dtype), step, length)
    np.testing.assert_array_equal(found[0], x[:, ::step])
    np.testing.assert_array_equal(found[1], slopes)


def assert_filters(found, x, kernel, grad, places, counts, added=0):
    """`places` and `counts` have an entry for each output and tap."""
    counts = counts & (places >= 0) & (places < x.shape[1])
    places = np.where(counts, places, 0)
    terms, slopes = x[:, places] * counts, np.zeros_like(x)
    np.add.at(slopes, (slice(None), places), grad[..., None] * kernel * counts)
    wanted = added + terms @ kernel, slopes, np.einsum("bj,bjk->k", grad, terms)
    for got, want in zip(found, wanted, strict=True):
        np.testing.assert_array_equal(got, want)


@pytest.mark.parametrize("up", [1, 2, 3, 7, -1, -2, 10**6, -(2**62)])
@pytest.mark.parametrize(("batch", "length"), [(1, 3), (2, 20_011), (501, 13)])
def test_a_filter_on_a_remainder(ops, batch, length, up):
    x, kernel, grad = whole(batch, length), whole(5), whole(batch, 3 * length + 10)
    at = np.arange(3 * length + 10)[:, None] - np.arange(5) - 9
    found = on_any_threads(ops.upsampled, [leaf(x), leaf(kernel)], grad, up, 2 * length + 10)
    assert_filters(found, x, kernel, grad, at // up, at % up == 0)


@pytest.mark.parametrize("length", [0, 3, 20_011])
def test_a_filter_on_a_literal_remainder(ops, length):
    x, kernel, grad = whole(2, length), whole(5), whole(2, 2 * length + 1)
    at = np.arange(2 * length + 1)[:, None] + np.arange(5)
    found = on_any_threads(ops.odd_taps, [leaf(x), leaf(kernel)], grad)
    if length:
        assert_filters(found, x, kernel, grad, at // 2, at % 2 == 1, added=1)
    else:
        assert found[0].tolist() == [[1], [1]]


PICKS = {
    "repeated": lambda n: np.arange(3 * n) // 3,
    "padded": lambda n: np.pad(np.arange(n), 5, "reflect"),
    "beyond": lambda n: np.arange(-40, n + 40),
    "backwards": lambda n: np.arange(n)[::-1].copy(),
    "jittered": lambda n: np.arange(n) + np.random.default_rng(0).integers(-9, 9, n),
    "wrapping": lambda n: np.arange(n) + (np.arange(n) % 16 == 7) * 2**32,
}


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("shared", [True, False])
@pytest.mark.parametrize("picks", PICKS)
@pytest.mark.parametrize(("batch", "length"), [(3, 1001), (2001, 6), (300, 33)])
def test_picks_that_lie_close_together(ops, batch, length, picks, shared, dtype):
    at = PICKS[picks](length)
    every = np.stack([at if shared else np.roll(at, item) for item in range(batch)])
    x, grad = whole(batch, length).astype(dtype), whole(*every.shape).astype(dtype)
    inside = (every >= 0) & (every < length)
    places, slopes = (np.arange(batch)[:, None], every * inside), np.zeros_like(x)
    np.add.at(slopes, places, grad * inside)
    found = on_any_threads(ops.picked, [leaf(x)], grad, pyops.tensor(at if shared else every))
    np.testing.assert_array_equal(found[0], x[places] * inside)
    np.testing.assert_array_equal(found[1], slopes)


@pytest.mark.parametrize("index_dtype", [np.int8, np.int64])
@pytest.mark.parametrize("features", [3, 64, 200])
def test_rows_that_a_filter_skips_are_still_assigned(ops, features, index_dtype):
    x, grad, keep = whole(301, 4, features), whole(301, features), whole(301).astype(index_dtype)
    counts = (keep > 0)[:, None, None] & (np.arange(4) != 1)[:, None]
    poisoned = np.where(counts, x, np.nan).astype(np.float32)
    found = on_any_threads(ops.chosen_rows, [leaf(poisoned)], grad, pyops.tensor(keep))
    np.testing.assert_array_equal(found[0], (x * counts).sum(1))
    np.testing.assert_array_equal(found[1], grad[:, None] * counts)


@pytest.mark.parametrize(("length", "taps"), [(4000, 2000), (300_000, 16)])
def test_threads_share_no_entry_of_a_scatter_that_a_tensor_shifts(ops, length, taps):
    x, grad = whole(length), whole(length)
    delay = np.random.default_rng(0).integers(length // 2, size=taps)
    total, slopes = np.zeros_like(x), np.zeros_like(x)
    for lag in delay:
        total[lag:] += x[: length - lag]
        slopes[: length - lag] += grad[lag:]
    for _ in range(5):
        found = on_any_threads(ops.delayed, [leaf(x)], grad, pyops.tensor(delay))
        np.testing.assert_array_equal(found, [total, slopes])


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("length", [15, 16, 81, 3000])
def test_a_scatter_whose_lanes_share_one_entry(ops, length, dtype):
    rng = np.random.default_rng(0)
    values, at = rng.integers(-9, 9, length).astype(dtype), rng.integers(0, 7, length)
    at[::2] = 3
    np.testing.assert_array_equal(ops.binned(values, at, 7), np.bincount(at, values, 7))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("width", [8, 9, 16, 17, 47, 257])
def test_what_is_written_after_a_row_reaches_no_result(ops, width, dtype):
    def neighbours(state):
        padded = np.pad(state, [(0, 0), (1, 1)])
        return padded[:, :-2] - padded[:, 2:]

    values = np.random.default_rng(0).integers(-9, 9, (3, 11, width)).astype(dtype)
    state, adjoint, expected = np.zeros((3, width)), np.ones((3, width)), np.empty_like(values)
    for step in range(11):
        state = values[:, step] + neighbours(state)
        expected[:, -1 - step], adjoint = adjoint, -neighbours(adjoint)
    given = pyops.tensor(values, requires_grad=True)
    result = ops.shifted_state(given)
    result.sum().backward()
    np.testing.assert_array_equal(result.detach(), state)
    np.testing.assert_array_equal(given.grad, expected)


@pytest.mark.parametrize("size", [2, 50, 700])
def test_a_ragged_row_that_a_filter_cuts_stays_in_its_item(ops, size):
    rng = np.random.default_rng(0)
    values = rng.integers(1, 9, (4, 30)).astype(np.float32)
    start = rng.integers(-size, size, (4, 30))
    stop = start + rng.integers(-3, 2 * size, (4, 30))
    places = np.arange(size)
    covers = (start[..., None] <= places) & (places < stop[..., None]) & (places % 3 != 1)
    expected = (values[..., None] * covers).sum(1)
    np.testing.assert_array_equal(ops.painted(values, start, stop, size), expected)
