"""Result dtypes, strides and gradient conventions, against PyTorch itself."""

import itertools

import numpy as np
import pytest
import torch

import pyops
from operators import pointwise_table
from operators.arrays import as_tuple

# PyTorch has few kernels for the wide unsigned dtypes, and promotes halves to a complex32.
SHARED = ["bool", "uint8", "int8", "int32", "int64", "bfloat16", "float32", "float64", "complex64"]


@pytest.mark.parametrize("name", ["mul", "div"])
def test_promotion(name):
    operands = [*itertools.product([(2,), ()], SHARED), True, 2, 2.5, 2j]
    for pair in itertools.product(operands, repeat=2):
        dtypes = []
        for library in (pyops, torch):
            values = [
                library.ones(o[0], dtype=getattr(library, o[1])) if isinstance(o, tuple) else o
                for o in pair
            ]
            dtypes.append(str(getattr(library, name)(*values).dtype).partition(".")[2])
        assert dtypes[0] == dtypes[1], pair


def test_strides_of_results():
    for first, second in itertools.product(itertools.permutations(range(3)), repeat=2):
        strides = []
        for library in (pyops, torch):
            a, b = library.ones(3, 3, 3).permute(first), library.ones(3, 3, 3).permute(second)
            strides.append(
                [result.stride() for result in (a + b, a + b[0], a[::2].exp(), a.clone())]
            )
        assert strides[0] == strides[1], (first, second)


def gradients(library, case, arrays):
    leaves = [library.tensor(array, requires_grad=array.dtype.kind in "fc") for array in arrays]
    results = as_tuple(getattr(library, case.name)(*case.positional(leaves), **case.keywords))
    weight = 0.3 + 0.7j if results[0].is_complex() else 0.3
    inputs = [leaf for leaf in leaves if leaf.requires_grad]
    found = library.autograd.grad(results[0], inputs, library.full_like(results[0], weight))
    return [np.array(gradient.clone().tolist()) for gradient in found]


# PyTorch has no divmod, no gradient for floor_divide, and an ldexp gradient that is zero for
# negative integer exponents.
NOT_COMPARABLE = ("divmod", "floor_divide", "ldexp")
DIFFERENTIABLE = [
    (case, dtype)
    for case in pointwise_table.REFERENCED
    for dtype in ("float64", "complex128")
    if dtype in case.dtypes and case.name not in NOT_COMPARABLE and case.result(dtype) != "bool"
]


@pytest.mark.parametrize(("case", "dtype"), DIFFERENTIABLE, ids=str)
def test_gradients(case, dtype):
    arrays = case.sample(np.random.default_rng(0), (17,), dtype)
    for ours, theirs in zip(
        gradients(pyops, case, arrays), gradients(torch, case, arrays), strict=True
    ):
        np.testing.assert_allclose(ours, theirs, rtol=1e-6 if case.name == "frexp" else 1e-11)
