"""Every reduction against NumPy, in every dtype, size and layout, and its gradients."""

import functools
import itertools

import numpy as np
import pytest

import pyops
from operators import catalogue
from operators.arrays import (
    FLOATING,
    HALF,
    LARGE_SIZES,
    LAYOUTS,
    SMALL_SIZES,
    assert_identical,
    epsilon,
    name_of,
    ordinary,
    special,
    to_tensor,
)
from operators.finite_differences import check_gradients, check_narrow_gradients
from operators.reduction_table import CASES

each_case = pytest.mark.parametrize("case", CASES, ids=str)


def each_dtype(among=None, names=None):
    pairs = [
        (case, dtype)
        for case in CASES
        for dtype in catalogue.accepted_dtypes(case.name)
        if (among is None or dtype in among) and (names is None or case.name in names)
    ]
    return pytest.mark.parametrize(("case", "dtype"), pairs, ids=str)


def reduce(case, tensor, dim=None, keepdim=False, **extra):
    function = catalogue.function(case.name)
    if dim is None and not keepdim:
        return function(tensor, **extra)
    return function(tensor, dim, keepdim=keepdim, **extra)


def run(case, values, dtype, dim=None, keepdim=False, layout="contiguous"):
    got = reduce(case, LAYOUTS[layout](values, dtype), dim, keepdim)
    case.check(got, values, dtype, dim, keepdim, layout)


def sample(case, rng, shape, dtype):
    values = ordinary(rng, shape, dtype)
    if case.name in ("any", "all"):
        # About one deciding element a row, so that both answers occur.
        rare = rng.random(shape) < 1 / max(shape, default=2)
        values = np.where(rare == (case.name == "any"), values, np.zeros_like(values))
    return values


def dims_of(case):
    return [None, 0, 1, -1, *([(0, 1), (2, 0), (-1, 1), (0, 1, 2)] if case.several_dims else [])]


@each_dtype()
def test_dims_and_layouts(case, dtype):
    values = sample(case, np.random.default_rng(0), (5, 4, 19), dtype)
    for layout, dim in itertools.product(LAYOUTS, dims_of(case)):
        run(case, values, dtype, dim, layout=layout)
        run(case, values, dtype, dim, dim is not None, layout)


@each_dtype()
def test_sizes_along_and_across_the_reduced_dim(case, dtype):
    rng = np.random.default_rng(1)
    for size in SMALL_SIZES + (LARGE_SIZES if dtype == "float32" else LARGE_SIZES[2::3]):
        values = sample(case, rng, (2, size), dtype)
        run(case, values[0], dtype)
        run(case, values, dtype, 0)
        run(case, values, dtype, 1)
        run(case, values.T, dtype, 0)


@each_dtype(["float32", "int16", "bfloat16"])
def test_layouts_across_threads(case, dtype):
    values = sample(case, np.random.default_rng(2), (37, 9, 211), dtype)
    for layout, dim in itertools.product(LAYOUTS, dims_of(case)):
        run(case, values, dtype, dim, layout=layout)


@each_dtype()
def test_broadcast_zero_dim_and_empty_inputs(case, dtype):
    rng = np.random.default_rng(3)
    values = sample(case, rng, (3, 1), dtype)
    for dim in dims_of(case):
        got = reduce(case, to_tensor(values, dtype).expand(2, 3, 17), dim)
        case.check(got, np.broadcast_to(values, (2, 3, 17)), dtype, dim)
    for dim in (None, 0, -1):
        run(case, sample(case, rng, (), dtype), dtype, dim)

    empty = ordinary(rng, (0, 3), dtype)
    run(case, empty, dtype, 1)
    for dim in (None, 0):
        if case.needs_elements:
            with pytest.raises((IndexError, RuntimeError)):
                reduce(case, to_tensor(empty, dtype), dim)
        else:
            run(case, empty, dtype, dim)


@each_dtype()
def test_special_values(case, dtype):
    values = special(dtype)
    if case.sums and dtype in FLOATING:
        # Whether the largest finite values overflow depends on the order of the additions.
        values = values[~np.isfinite(values) | (np.abs(values) < 1000)]
    elif case.name == "mean":
        values = values[np.isfinite(values)]
    pairs = np.stack(np.meshgrid(values, values)).reshape(2, -1)
    run(case, pairs, dtype, 0)
    run(case, pairs.T, dtype, 1)


@each_dtype(["float32", "float64"])
def test_one_deciding_element_is_found_anywhere(case, dtype):
    for size, odd in itertools.product([67, 70001], [np.nan, np.inf, -np.inf]):
        for position in (0, 15, 16, size // 2, size - 1):
            values = np.zeros(size, dtype) if case.name != "all" else np.full(size, odd, dtype)
            values[position] = odd if case.name != "all" else 0
            run(case, values, dtype)


@each_dtype(["float32", "int64", "uint8"], ["argmax", "argmin"])
def test_ties_go_to_the_first_index(case, dtype):
    rng = np.random.default_rng(4)
    for shape, layout, dim in itertools.product([(9, 70), (3, 30011)], LAYOUTS, [None, 0, 1]):
        values = rng.integers(0, 3, shape).astype(dtype)
        run(case, values, dtype, dim, layout=layout)
        if dtype in FLOATING:
            run(case, np.where(values == 1, np.nan, values), dtype, dim, layout=layout)


@each_case
def test_method_and_out_forms(case):
    tensor = to_tensor(sample(case, np.random.default_rng(5), (3, 4, 5), "float32"))
    want = reduce(case, tensor, 1)
    assert_identical(getattr(tensor, case.name)(1), want)
    assert_identical(getattr(tensor, case.name)(), reduce(case, tensor))
    outs = [layout(np.ones((3, 5)), name_of(want.dtype)) for layout in LAYOUTS.values()]
    for out in [*outs, pyops.empty(0, dtype=want.dtype)]:
        assert reduce(case, tensor, 1, out=out) is out
        assert_identical(out, want)


@each_case
def test_bad_dtypes_and_dims_are_refused(case):
    for dtype in catalogue.refused_dtypes(case.name):
        with pytest.raises(RuntimeError, match=case.name):
            reduce(case, to_tensor(np.ones(3), dtype))
    for dim in (2, -3):
        with pytest.raises(IndexError):
            reduce(case, pyops.ones(2, 3), dim)
    if case.several_dims:
        with pytest.raises(RuntimeError):
            reduce(case, pyops.ones(2, 3), (1, -1))


def test_dtype_argument_casts_before_reducing():
    values = pyops.tensor([100, 100, 101], dtype=pyops.int8)
    assert_identical(values.sum(dtype=pyops.int8), pyops.tensor(45, dtype=pyops.int8))
    assert_identical(values[1:].mean(dtype=pyops.float64), pyops.tensor(100.5).double())
    assert pyops.tensor([1.75, 1.75]).sum(dtype=pyops.int32).item() == 2
    assert pyops.tensor([2.0**24, 1.0]).sum(0, dtype=pyops.float64).item() == 2**24 + 1


DIFFERENTIABLE = ["sum", "mean", "amax", "amin"]


@each_dtype(["float64", "complex128"], DIFFERENTIABLE)
def test_gradients(case, dtype):
    rng = np.random.default_rng(6)
    calls = [((2, 3, 2), dim, keep) for dim in dims_of(case)[1:] for keep in (False, True)]
    for shape, dim, keepdim in [*calls, ((2, 3), None, False), ((), 0, True), ((0, 2), 1, False)]:
        check_gradients(
            lambda x, dim=dim, keepdim=keepdim: reduce(case, x, dim, keepdim).square(),
            [ordinary(rng, shape, dtype)],
            f"over {dim} of {shape}",
        )


@each_dtype([*HALF, "float32", "complex64"], DIFFERENTIABLE)
def test_narrow_gradients_agree_with_wide_ones(case, dtype):
    values = ordinary(np.random.default_rng(7), (5, 37), dtype)
    ulps = epsilon(dtype) / epsilon("float32") if dtype in HALF else 2
    for dim in (None, 0, 1):
        check_narrow_gradients(functools.partial(reduce, case, dim=dim), [values], dtype, ulps)


def test_an_empty_list_of_dimensions_means_what_it_does_in_pytorch():
    x = pyops.tensor([0.0, 2.0], requires_grad=True)
    assert (x.sum(()).tolist(), x.amax(()).tolist()) == (2, 2)
    assert x.any(()).tolist() == x.all(()).tolist() == [False, True]
    x.mean(()).backward()
    assert x.grad.tolist() == [0.5, 0.5]


def test_a_sum_is_computed_in_a_wider_destination():
    large = pyops.full((2,), 6e4, dtype=pyops.float16)
    assert pyops.sum(large, 0, out=pyops.zeros((), dtype=pyops.float64)).item() == 120000
