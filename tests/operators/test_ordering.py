"""Sorting, selecting, searching and counting, against NumPy."""

import math

import numpy as np
import pytest

import pyops
from operators.arrays import (
    BOOL,
    FLOATING,
    INTEGRAL,
    assert_matches,
    ordinary,
    rounded,
    special,
    to_tensor,
)

ORDERED = BOOL + INTEGRAL + FLOATING
# Around the lengths at which the kernel changes its method, and starts to use threads.
LENGTHS = (1, 2, 31, 32, 33, 127, 128, 129, 513, 2500, 65535, 65536, 140_001)
PATTERNS = {
    "normal": lambda rng, n: rng.normal(size=n),
    "ascending": lambda rng, n: np.arange(n) - 50.0,
    "descending": lambda rng, n: -np.arange(n) / 3,
    "constant": lambda rng, n: np.full(n, 2.5),
    "three values": lambda rng, n: rng.integers(3, size=n),
    "an outlier": lambda rng, n: np.append(1 + 1e-4 * rng.random(n - 1), 1e30),
    "every magnitude": lambda rng, n: rng.normal(size=n) * 2.0 ** rng.integers(-140, 120, n),
    "periodic": lambda rng, n: np.arange(n) % 32,
}


def stable_order(values, descending):
    if not descending:
        return np.argsort(values, kind="stable")
    return len(values) - 1 - np.argsort(values[::-1], kind="stable")[::-1]


def check_row(values, dtype):
    x, n = to_tensor(values, dtype), len(values)
    for descending in (False, True):
        order = stable_order(values, descending)
        result = x.sort(descending=descending)
        assert_matches(result.indices, order, "int64", note=f"length {n}")
        assert_matches(result.values, values[order], dtype)
        for k in {0, 1, min(n, 17), n // 8, n // 8 + 1, n}:
            assert_matches(x.topk(k, largest=descending).indices, order[:k], "int64", note=f"k={k}")
    for k in {1, n // 9 + 1, n // 2 + 1, min(n, 64), min(n, 65), n}:
        assert x.kthvalue(k).indices.item() == stable_order(values, False)[k - 1]


@pytest.mark.parametrize("pattern", PATTERNS)
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_rows_of_every_length_and_pattern(pattern, dtype):
    rng = np.random.default_rng(0)
    for n in LENGTHS:
        check_row(rounded(PATTERNS[pattern](rng, n), dtype), dtype)


@pytest.mark.parametrize("dtype", ORDERED)
def test_every_dtype_with_its_extremes(dtype):
    rng = np.random.default_rng(1)
    for n in (5, 300, 5000):
        values = np.concatenate([ordinary(rng, n, dtype), special(dtype), special(dtype)])
        check_row(values := rng.permutation(values), dtype)
        ordered = np.sort(values[: len(values) // 2])
        for side in ("left", "right"):
            found = pyops.searchsorted(
                to_tensor(ordered, dtype), to_tensor(values, dtype), side=side
            )
            assert_matches(found, np.searchsorted(ordered, values, side), "int64")


def test_many_long_rows_along_an_outer_dimension():
    values = np.random.default_rng(2).normal(size=(70_000, 3)).astype("float32")
    assert_matches(to_tensor(values).argsort(0), np.argsort(values, 0, kind="stable"), "int64")


@pytest.mark.parametrize("position", [0, 13, 36])
def test_nan_wins_wherever_it_stands(position):
    x = pyops.arange(37.0) % 7
    x[position] = math.nan
    for values, indices in (
        x.max(0),
        x.min(0),
        x.median(0),
        (x.cummin(0)[0][-1], x.cummax(0)[1][-1]),
    ):
        assert math.isnan(values.item()) and indices.item() == position
    assert all(map(math.isnan, (x.median(), x.quantile(0.0), *x.aminmax())))
    assert x.nanmedian().item() == np.nanquantile(x.numpy(), 0.5, method="lower")


@pytest.mark.filterwarnings("ignore:All-NaN")
@pytest.mark.parametrize("method", ["linear", "lower", "higher", "midpoint", "nearest"])
@pytest.mark.parametrize("name", ["quantile", "nanquantile"])
def test_quantiles_with_nan(name, method):
    rng = np.random.default_rng(3)
    values, q = rng.normal(size=(4, 333)), np.array([0.71, 0, 0.25, 1, 0.5])
    values[1, ::7], values[2] = np.nan, np.nan
    got = getattr(pyops, name)(to_tensor(values), to_tensor(q), 1, True, interpolation=method)
    want = getattr(np, name)(values, q, 1, keepdims=True, method=method)
    assert_matches(got, want, "float64", ulps=4, scale=np.ones(()))


def test_quantiles_at_and_beside_infinities():
    x = pyops.tensor([7.0, math.inf, -math.inf, 2.0, math.inf])
    q = pyops.tensor([0, 0.1, 0.25, 0.5, 0.6, 0.9, 1])
    assert x.quantile(q).tolist() == [-math.inf, -math.inf, 2, 7, math.inf, math.inf, math.inf]
    assert pyops.tensor([-3e38, 3e38]).quantile(0.5).item() == 0


@pytest.mark.parametrize("method", ["lower", "higher"])
def test_a_rounded_q_means_the_rank_that_it_is_nearest_to(method):
    for q in (pyops.arange(11) / 10, pyops.arange(11, dtype=pyops.float64) / 10):
        assert pyops.arange(11.0).quantile(q, interpolation=method).tolist() == list(range(11))


def test_a_float32_quantile_of_a_long_row_keeps_its_fraction():
    x = pyops.zeros(2**22 + 2)
    x[2**21 + 1 :] = 1
    assert x.quantile((2**21 + 0.3) / (2**22 + 1)).item() == pytest.approx(0.3, abs=1e-6)


@pytest.mark.parametrize("dim", [None, 0, 1, -1])
def test_unique_slices(dim):
    values = np.random.default_rng(4).integers(2, size=(40, 3, 1)).repeat(2, 2)
    got = to_tensor(values).unique(return_inverse=True, return_counts=True, dim=dim)
    for ours, want in zip(got, np.unique(values, False, True, True, dim), strict=True):
        assert_matches(ours.view(want.shape), want, "int64")


def test_unique_keeps_each_nan_and_merges_the_zeros():
    assert str(pyops.tensor([math.nan, 0.0, -0.0, math.nan]).unique().tolist()) == "[0.0, nan, nan]"


def test_counts_do_not_saturate_in_float32():
    n = 2**24 + 2
    assert pyops.zeros(1).expand(n).histc(1, 0, 1).item() == n
    assert pyops.zeros(1, dtype=pyops.uint8).expand(n).bincount(pyops.ones(1).expand(n)).item() == n


def test_histc_puts_an_element_beside_an_edge_in_its_own_bin():
    edges = np.linspace(-1, 2, 8)
    values = np.concatenate(
        [np.nextafter(edges.astype("float32"), np.float32(to)) for to in (-9, 9)]
    )
    want = np.histogram(values.astype(float), edges)[0]
    assert_matches(to_tensor(values).histc(7, -1, 2), want, "float32")


@pytest.mark.parametrize("dtype", [pyops.float16, pyops.float32, pyops.float64])
def test_histc_counts_the_elements_that_were_clamped_to_its_bounds(dtype):
    clamped = pyops.tensor([0, 0.75, 1], dtype=dtype).clamp(0.7, 0.8)
    assert clamped.histc(1, 0.7, 0.8).tolist() == [3]
    assert pyops.full((2,), 1e30).histc(2).sum().item() == 2


def test_isin_is_exact_between_signed_and_unsigned_integers():
    unsigned = pyops.tensor([2**53 + 1, 2**64 - 1, 5], dtype=pyops.uint64)
    signed = pyops.tensor([2**53, -1, 5])
    assert pyops.isin(unsigned, signed).tolist() == [False, False, True]
    assert pyops.isin(signed, unsigned, invert=True).tolist() == [True, True, False]
