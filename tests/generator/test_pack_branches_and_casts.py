"""`if` statements and casts in pointwise and row-wise formulas, and their gradients."""

import numpy as np
import pytest

import pyops
from generator.miniature import assert_close, double, load, normal, slopes
from operators.finite_differences import check_gradients

OPERATORS = """
- func: piecewise(Tensor self) -> Tensor
  pointwise: |
    if self > 1:
      y = log(self)
    elif self > 0:
      y = self * self
    else:
      y = sin(self)
    y

- func: root_or_self(Tensor self, float limit) -> Tensor
  pointwise: |
    y = self
    if limit > 0:
      if self > 0:
        assert self < limit, "too large"
        y = sqrt(self)
      y *= 2
    y

- func: shrink(Tensor self, int[1] dim) -> Tensor
  rowwise: |
    norm = sqrt(sum(self * self))
    if norm > 2:
      y = self / norm
    elif self > 0:
      y = self * mean(self)
    else:
      y = self
    y

- func: whole_times(Tensor self) -> (Tensor product, Tensor whole)
  pointwise: self * float(int(self)), int(self)

- func: halve(Tensor self) -> Tensor
  dtypes: int32
  pointwise: float(self) / 2

- func: narrowed(Tensor self) -> (Tensor half, Tensor single)
  dtypes: float64
  pointwise: 3 * self.to(float16).to(float64), 3 * self.to(float32).to(float64)

- func: by_positives(Tensor self, int[1] dim) -> Tensor
  rowwise: self * self * float(sum(int(self > 0))) + sum(self.to(int32))

- func: length(Tensor self, int[1] dim) -> Tensor
  reduction:
    identity: 0
    map: |
      assert self >= 0, "negative"
      self
    combine: a + b
    finish: count
"""
POINTS = np.array([-2.25, -0.6, 0.3, 0.8, 1.7, 3.4])


@pytest.fixture(scope="module")
def ops(tmp_path_factory):
    return load(tmp_path_factory.mktemp("branches"), OPERATORS)


def test_each_element_takes_its_own_branch(ops):
    x = np.append(POINTS, 0)  # where the untaken logarithm has an infinite slope
    cases, safe = [x > 1, x > 0], np.maximum(x, 1)
    assert_close(ops.piecewise(double(x)), np.select(cases, [np.log(safe), x * x], np.sin(x)))
    first, second = slopes(ops.piecewise, x)
    assert_close(first, np.select(cases, [1 / safe, 2 * x], np.cos(x)))
    assert_close(second, np.select(cases, [-1 / safe**2, 2], -np.sin(x)))


def test_a_name_keeps_its_value_where_no_branch_assigns_to_it(ops):
    want = 2 * np.where(POINTS > 0, np.sqrt(abs(POINTS)), POINTS)
    assert_close(ops.root_or_self(double(POINTS), 4), want)
    check_gradients(lambda x: ops.root_or_self(x, 4), [POINTS])


def test_an_assertion_holds_only_in_its_branch(ops):
    assert_close(ops.root_or_self(double(POINTS), -1), POINTS)
    with pytest.raises(RuntimeError, match="too large"):
        ops.root_or_self(double(POINTS), 3)


@pytest.mark.parametrize("length", [5, 19])
def test_branches_on_a_row_and_on_its_elements(ops, length):
    x = normal(4, length) * np.array([[0.1], [3], [0.2], [5]])
    norm = np.linalg.norm(x, axis=1, keepdims=True)
    assert (norm > 2).ravel().tolist() == [False, True, False, True]
    want = np.where(norm > 2, x / norm, np.where(x > 0, x * x.mean(1, keepdims=True), x))
    assert_close(ops.shrink(double(x), 1), want)
    check_gradients(lambda x: ops.shrink(x, 1), [x])


def test_int_truncates_and_passes_no_gradient(ops):
    product, whole = ops.whole_times(double(POINTS))
    assert whole.dtype is pyops.int64
    assert whole.tolist() == [-2, 0, 0, 0, 1, 3]
    assert_close(product, POINTS * np.trunc(POINTS))
    check_gradients(lambda x: ops.whole_times(x)[0], [POINTS])


def test_float_of_an_integer_has_the_default_dtype(ops):
    result = ops.halve(pyops.tensor([-3, 4], dtype=pyops.int32))
    assert result.dtype is pyops.get_default_dtype()
    assert result.tolist() == [-1.5, 2]


@pytest.mark.parametrize("create_graph", [False, True])
@pytest.mark.parametrize(("output", "dtype"), [(0, np.float16), (1, np.float32)])
def test_to_rounds_the_value_and_its_gradient(ops, output, dtype, create_graph):
    x, upstream = double(POINTS, requires_grad=True), normal(len(POINTS))
    result = ops.narrowed(x)[output]
    assert_close(result, 3 * POINTS.astype(dtype).astype(np.float64))
    (gradient,) = pyops.autograd.grad(result, x, double(upstream), create_graph=create_graph)
    assert_close(gradient, (3 * upstream).astype(dtype).astype(np.float64))


@pytest.mark.parametrize("length", [5, 19])
def test_casts_in_a_row(ops, length):
    x = 2 * normal(3, length)
    want = x * x * (x > 0).sum(1, keepdims=True) + np.trunc(x).sum(1, keepdims=True)
    assert_close(ops.by_positives(double(x), 1), want)
    check_gradients(lambda x: ops.by_positives(x, 1), [x])


def test_a_reduction_checks_terms_that_its_result_does_not_read(ops):
    assert ops.length(double(abs(POINTS)), 0).item() == len(POINTS)
    with pytest.raises(RuntimeError, match="negative"):
        ops.length(double(POINTS), 0)
