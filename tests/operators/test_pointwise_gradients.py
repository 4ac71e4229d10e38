"""Gradients of every pointwise operator against finite differences."""

import itertools

import numpy as np
import pytest

import pyops
from operators import catalogue
from operators.arrays import HALF, INEXACT, as_tuple, epsilon, name_of, to_array, to_tensor
from operators.finite_differences import check_first_order, check_gradients, check_narrow_gradients
from operators.pointwise_case import boolean
from operators.pointwise_table import CASES

BROADCAST_SHAPES = [[(2, 3), (3,), (2, 1)], [(), (2, 1), (1, 2)], [(0, 2), (2,), ()]]


def is_checked(case):
    if case.reference is None:
        return case.name not in catalogue.UNTRUE_GRADIENTS
    return case.result is not boolean


def each_case_in(*dtypes):
    return pytest.mark.parametrize(
        ("case", "dtype"),
        [(c, d) for c in CASES for d in dtypes if d in c.dtypes and is_checked(c)],
        ids=str,
    )


@each_case_in("float64", "complex128")
def test_first_and_second_order(case, dtype):
    check_gradients(case, case.sample(np.random.default_rng(0), (4,), dtype), str(case))


@each_case_in("float64", "complex128")
def test_broadcast_inputs(case, dtype):
    rng = np.random.default_rng(1)
    for shapes in BROADCAST_SHAPES:
        shapes = [shape for shape, _ in zip(itertools.cycle(shapes), case.operands)]
        check_first_order(case, case.sample(rng, shapes, dtype), note=f"{case} on {shapes}")


@each_case_in(*HALF, "float32", "complex64")
def test_narrow_dtypes_agree_with_wide_ones(case, dtype):
    # A half-precision formula may start from a saved result, which has been rounded already.
    ulps = 4 * epsilon(dtype) / epsilon("float32") if dtype in HALF else 32
    arrays = case.sample(np.random.default_rng(2), (37,), dtype)
    check_narrow_gradients(case, arrays, dtype, ulps, str(case))


@each_case_in("float64")
def test_large_strided_gradient_repeats_the_small_one(case, dtype):
    """Threads and staging buffers must not change what the fused backward kernel computes."""
    arrays = case.sample(np.random.default_rng(3), (37,), dtype)

    def gradients(tensors):
        leaves = [t.requires_grad_() for t in tensors if t.dtype == pyops.float64]
        output = as_tuple(case(*tensors))[-1 if case.name == "divmod" else 0]
        if not output.requires_grad:
            return [np.zeros(leaf.shape) for leaf in leaves]
        upstream = pyops.ones((), dtype=output.dtype).expand(output.shape)
        grads = pyops.autograd.grad(output, leaves, upstream, allow_unused=True)
        return [np.zeros(output.shape) if grad is None else to_array(grad) for grad in grads]

    small = gradients(case.tensors(arrays, dtype))
    large = gradients([to_tensor(np.tile(array, (1801, 1)).T).t() for array in arrays])
    for got, want in zip(large, small, strict=True):
        np.testing.assert_allclose(got, np.broadcast_to(want, got.shape), rtol=1e-13)


@pytest.mark.parametrize("case", [case for case in CASES if "float32" in case.dtypes], ids=str)
def test_only_inexact_outputs_require_grad(case):
    tensors = case.tensors(case.sample(np.random.default_rng(4), (3,), "float32"), "float32")
    leaves = [t.requires_grad_(t.dtype == pyops.float32) for t in tensors]
    for output in as_tuple(case(*leaves)):
        if name_of(output.dtype) not in INEXACT:
            assert not output.requires_grad
        elif case.reference is not None and case.name not in catalogue.UNTRUE_GRADIENTS:
            assert output.requires_grad
