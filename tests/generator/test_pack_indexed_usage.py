"""Indexed operators in narrow dtypes, and bodies whose meaning in Python is easy to miss."""

import numpy as np
import pytest

import pyops
from generator.marked import assert_reported, entry
from generator.miniature import assert_close, double, load, normal

OPERATORS = """
- func: narrow_product(Tensor self, Tensor other) -> Tensor
  dtypes: int8
  shapes: self[I, J], other[J, K] -> result[I, K]
  indexed: result[i, k] = sum(self[i, j] * other[j, k] for j in J)
- func: masked_columns(Tensor self, Tensor mask) -> Tensor
  dtypes: float64
  arg_dtypes: {mask: bool}
  shapes: self[I, J], mask[I, J] -> result[J]
  indexed: result[j] = sum(self[i, j] for i in I if mask[i, j])
- func: earlier_mean(Tensor self, Tensor other) -> Tensor
  dtypes: float64
  shapes: self[I, J], other[J, K] -> result[I, K]
  indexed: result[i, k] = sum(self[i, j] * other[j, k] / i for j in J if j < i)
- func: positive_share(Tensor self, Tensor other, Tensor scale) -> Tensor
  dtypes: float64
  shapes: self[I, J], other[J, K], scale[I] -> result[I, K]
  indexed: result[i, k] = sum(self[i, j] * other[j, k] / scale[i] for j in J if self[i, j] > 0)
- func: earlier_products(Tensor self, Tensor other) -> Tensor
  dtypes: float64
  shapes: self[J], other[J] -> result[J]
  indexed: result[i] = sum(self[j] * other[j] for j in J if j < i)
- func: taps(Tensor self) -> Tensor
  dtypes: float64
  shapes: self[N] -> result[N]
  indexed: result[i] = sum(a * b for a, b in ((2, self[i]), (self[0], self[i] + i)))
- func: one_group(Tensor self, Tensor weight) -> (Tensor first, Tensor second, Tensor third)
  dtypes: float64
  shapes: self[N], weight[K] -> first[N], second[N], third[N]
  indexed: |
    first[j] = sum(self[j] * weight[k // K] for k in K)
    second[j] = sum(self[a * k] for a in 2 for k in N)
    for n in N:
        for m in K:
            third[min(m, 0)] += self[n]
- func: never(Tensor self, Tensor weight, int at) -> (Tensor best, Tensor product)
  dtypes: float64
  shapes: self[H, N], weight[N, K] -> best[H, N], product[H, K]
  indexed: |
    product[i, j] = sum(self[i, n] * weight[n, j] for n in N if n - n + at >= 0)
    for h in H:
        for k in K:
            if weight[0, h % K] > 0 and 0 <= k - k + at < N:
                best[h, k - k + at] = max(best[h, k - k + at], self[h, 0] * weight[0, k])
"""


@pytest.fixture(scope="module")
def ops(tmp_path_factory):
    return load(tmp_path_factory.mktemp("usage"), OPERATORS)


@pytest.mark.parametrize("columns", [2, 8, 9, 35])
def test_bytes_are_summed_into_wide_totals_for_any_number_of_lanes(ops, columns):
    a, b = (np.round(2 * normal(*shape)).astype(np.int8) for shape in [(3, 5), (5, columns)])
    result = ops.narrow_product(pyops.tensor(a), pyops.tensor(b))
    assert result.tolist() == (a.astype(np.int64) @ b).tolist()
    x, mask = normal(5, columns), b > 0
    assert_close(ops.masked_columns(double(x), pyops.tensor(mask)), (x * mask).sum(0))


@pytest.mark.parametrize("terms", [0, 4, 37])
def test_a_product_of_no_terms_is_zero_even_if_they_would_be_divided_by_zero(ops, terms):
    x, y, rows = normal(41, terms), normal(terms, 19), np.arange(41.0)[:, None]
    x[0] = -1
    want = np.tril(x, -1) @ y / np.maximum(rows, 1)
    assert_close(ops.earlier_mean(double(x), double(y)), want)
    want = np.maximum(x, 0) @ y / np.maximum(rows, 1)
    assert_close(ops.positive_share(double(x), double(y), double(rows[:, 0])), want)


def test_a_generator_unpacks_tuples_that_depend_on_a_free_index(ops):
    x = normal(5)
    assert_close(ops.taps(double(x)), 2 * x + x[0] * (x + np.arange(5)))


def test_a_loop_still_counts_when_its_index_cancels_from_a_subscript(ops):
    x, weight = (double(each).requires_grad_() for each in ([1, 2, 3], [10, 20, 30, 40]))
    first, second, third = ops.one_group(x, weight)
    assert (first.tolist(), second.tolist(), third.tolist()) == ([40, 80, 120], [9] * 3, [24, 0, 0])
    assert pyops.autograd.grad(first.sum(), weight, retain_graph=True)[0].tolist() == [24, 0, 0, 0]
    assert pyops.autograd.grad(second.sum(), x)[0].tolist() == [12, 3, 3]


@pytest.mark.parametrize("rows", [2, 50])
def test_a_filter_whose_index_cancels_leaves_no_entry_unwritten(ops, rows):
    x, weight = pyops.ones(rows, 1).double(), pyops.ones(1, 4).double()
    for _ in range(5):
        stale = [pyops.full((rows * k,), 777.0, dtype=pyops.float64) for k in (1, 1, 1, 4, 4)]
        del stale
        assert not any(each.any() for each in ops.never(x, weight, -1))


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("▸a = b = zeros(N)\na[i] = self[i]\nresult[i] = b[i]", "an array has one name"),
        ("a = zeros(N)\n▸t = (a, 1)\na[i] = self[i]\nresult[i] = t[0][i]", "an array has one name"),
        ("result[i] = self[i]\nfor v in ▸result:\n    result[N - 1] += v", "run over a copy"),
        ("result[i] = 1\n▸result[i // 2] /= self[i]", "may repeat a place"),
        ("result[i] = ▸(1, 2, 3)[i, i]", "a tuple takes one subscript"),
        ("for i in ▸reversed(range(N)):\n    result[i] = 1", "there is no `reversed`"),
        ("result[i] = i in ▸range(3)", "`range` stands only"),
        ("while self[0] > 0:\n    break\nelse:\n    ▸result[0] = 1", "a loop has no `else`"),
    ],
)
def test_a_body_that_would_not_mean_what_it_does_in_python_is_refused(tmp_path, body, message):
    lines = ["shapes: self[N] -> result[N]", "indexed: |"]
    lines += [f"  {line}" for line in body.splitlines()]
    assert message in assert_reported(tmp_path, entry("dtypes: float32", *lines))


def test_an_entry_that_no_term_reads_stays_out_of_the_gradient(ops):
    a, b = double([2, 3, np.inf], True), double([5, 7, np.nan], True)
    ops.earlier_products(a, b).sum().backward()
    assert (a.grad.tolist(), b.grad.tolist()) == ([10, 7, 0], [4, 3, 0])
