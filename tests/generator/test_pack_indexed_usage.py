"""Indexed operators in narrow dtypes, and bodies whose meaning in Python is easy to miss."""

import numpy as np
import pytest

import pyops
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
