"""matmul and mm against NumPy, in every dtype and layout, and their gradients."""

import itertools
import subprocess
import sys

import numpy as np
import pytest

import pyops
from operators import catalogue
from operators.arrays import (
    HALF,
    INEXACT,
    LAYOUTS,
    NUMERIC,
    assert_identical,
    assert_matches,
    epsilon,
    ordinary,
    to_tensor,
    widest,
)
from operators.finite_differences import check_gradients, check_narrow_gradients

MATRICES = [
    ((2, 3), (3, 4)),
    ((1, 3), (3, 1)),
    ((3, 1), (1, 2)),
    ((1, 1), (1, 1)),
    ((2, 0), (0, 3)),
    ((0, 2), (2, 3)),
    ((2, 3), (3, 0)),
]
VECTORS_AND_BATCHES = [
    ((3,), (3,)),
    ((0,), (0,)),
    ((2, 3), (3,)),
    ((3,), (3, 2)),
    ((2, 2, 3), (3,)),
    ((3,), (2, 3, 2)),
    ((2, 2, 3), (3, 2)),
    ((2, 3), (2, 3, 2)),
    ((2, 1, 2, 3), (3, 3, 1)),
    ((0, 2, 3), (3, 2)),
]
LARGE = [((65, 129), (129, 33)), ((3, 2049), (2049, 2))]
SHAPES = {"mm": MATRICES, "matmul": MATRICES + VECTORS_AND_BATCHES}


def sample(shapes, dtype):
    rng = np.random.default_rng(0)
    return [ordinary(rng, shape, dtype) for shape in shapes]


def check(got, a, b, dtype, note=""):
    a, b = a.astype(widest(dtype)), b.astype(widest(dtype))
    scale = np.abs(a) @ np.abs(b) if dtype in INEXACT else None
    with np.errstate(over="ignore"):
        want = a @ b
    note = f"{a.shape} @ {b.shape} {note}"
    assert_matches(got, want, dtype, ulps=8, scale=scale, signed_zeros=False, note=note)


@pytest.mark.parametrize("dtype", NUMERIC)
@pytest.mark.parametrize("name", SHAPES)
def test_values(name, dtype):
    function = catalogue.function(name)
    for shapes in SHAPES[name] + LARGE:
        a, b = sample(shapes, dtype)
        for left, right in itertools.product(LAYOUTS, repeat=2):
            got = function(LAYOUTS[left](a, dtype), LAYOUTS[right](b, dtype))
            check(got, a, b, dtype, f"{left}, {right}")


@pytest.mark.parametrize("dtype", NUMERIC)
def test_expanded_inputs(dtype):
    for shapes in [((1, 3), (3, 1)), ((4, 1), (1, 5)), ((), ())]:
        a, b = sample(shapes, dtype)
        got = to_tensor(a, dtype).expand(2, 4, 3) @ to_tensor(b, dtype).expand(3, 5)
        check(got, np.broadcast_to(a, (2, 4, 3)), np.broadcast_to(b, (3, 5)), dtype)


def test_nan_and_infinity_reach_the_result():
    a = pyops.tensor([[np.nan, 1.0], [np.inf, 1.0]])
    b = pyops.tensor([[0.0, 2.0], [1.0, 1.0]])
    assert_matches(a @ b, [[np.nan, np.nan], [np.nan, np.inf]], "float32")


@pytest.mark.parametrize("name", SHAPES)
def test_method_operator_and_out_forms(name):
    function = catalogue.function(name)
    for shapes in SHAPES[name]:
        # Small whole numbers make every order of summation exact.
        a, b = (to_tensor(np.round(array)) for array in sample(shapes, "float32"))
        want = function(a, b)
        assert_identical(getattr(a, name)(b), want)
        assert_identical(a @ b, want)
        for layout in LAYOUTS.values() if want.ndim else [to_tensor]:
            out = layout(np.full(want.shape, np.nan), "float32")
            assert function(a, b, out=out) is out
            assert out.tolist() == want.tolist()


def test_out_may_be_an_input():
    a = pyops.tensor([[1.0, 2.0], [3.0, 4.0]])
    assert pyops.mm(a, a, out=a).tolist() == [[7, 10], [15, 22]]


@pytest.mark.parametrize("name", SHAPES)
def test_refusals(name):
    square = pyops.ones(2, 2)
    pairs = [
        (square, square.double()),
        (square.bool(), square.bool()),
        (square, pyops.ones(3, 2)),
        (square, pyops.ones(3)),
        (square, pyops.ones(())),
        (pyops.ones(2, 2, 2), pyops.ones(3, 2, 2)),
    ]
    if name == "mm":
        pairs += [(square, pyops.ones(2)), (pyops.ones(1, 2, 2), square)]
    for a, b in pairs:
        with pytest.raises(RuntimeError):
            catalogue.function(name)(a, b)


@pytest.mark.parametrize("dtype", ["float64", "complex128"])
@pytest.mark.parametrize("name", SHAPES)
def test_gradients(name, dtype):
    for shapes in SHAPES[name]:
        check_gradients(catalogue.function(name), sample(shapes, dtype), str(shapes))


@pytest.mark.parametrize("dtype", [*HALF, "float32", "complex64"])
def test_narrow_gradients_agree_with_wide_ones(dtype):
    ulps = 2 * epsilon(dtype) / epsilon("float32") if dtype in HALF else 16
    for shapes in SHAPES["matmul"]:
        check_narrow_gradients(pyops.matmul, sample(shapes, dtype), dtype, ulps, str(shapes))


def test_a_real_product_does_not_import_scipy():
    code = (
        "import sys, pyops; x = pyops.ones(9, 9); x @ x; assert 'scipy' not in sys.modules; "
        "z = x * 1j; assert (z @ z)[0, 0] == -9"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
