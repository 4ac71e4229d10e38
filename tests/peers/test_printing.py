"""A tensor's repr is PyTorch's, apart from the library's name."""

import numpy as np
import pytest
import torch

import pyops
from operators.arrays import ALL, COMPLEX, FLOATING, HALF, ordinary

SHAPES = [(), (1,), (5,), (40,), (3, 4), (2, 30), (2, 3, 4), (2, 1, 2, 3)]
SUMMARISED = [(1000,), (1001,), (200, 6), (7, 200), (11, 10, 12), (2, 3, 200)]
EMPTY = [(0,), (0, 3), (2, 0, 4)]

FLOAT_KINDS = {
    "normal": lambda rng, shape: rng.normal(size=shape),
    "whole": lambda rng, shape: rng.integers(-50, 50, shape),
    "whole, wide range": lambda rng, shape: np.round(10 ** rng.uniform(0, 4, shape)),
    "one scale": lambda rng, shape: rng.uniform(1, 9, shape) * 10.0 ** rng.integers(-7, 11),
    "all scales": lambda rng, shape: rng.normal(size=shape) * 10.0 ** rng.integers(-30, 30, shape),
    "zeros": lambda rng, shape: rng.choice([0.0, -0.0], shape),
    "only special": lambda rng, shape: rng.choice([np.nan, np.inf, -np.inf, 0.0], shape),
    "special and whole": lambda rng, shape: rng.choice([np.nan, -np.inf, 0.0, 7.0], shape),
    "special and fractional": lambda rng, shape: rng.choice([np.nan, np.inf, -0.0, -2.5], shape),
}


@pytest.fixture(autouse=True)
def default_options():
    yield
    for library in (pyops, torch):
        library.set_printoptions(profile="default")


def assert_same_text(build):
    assert repr(build(pyops)) == repr(build(torch)).replace("torch", "pyops")


def assert_prints_alike(values, dtype):
    if dtype in HALF:
        # PyTorch rounds a double to a half in two steps, and so may hold another value.
        with np.errstate(over="ignore"):
            values = np.asarray(values, np.float32)
    assert_same_text(lambda library: library.tensor(values).to(getattr(library, dtype)))


def floats(rng, kind, shape, dtype):
    values = np.array(FLOAT_KINDS[kind](rng, shape), dtype=float)
    if dtype in COMPLEX:
        values = values.astype(complex)
        values.imag = FLOAT_KINDS[rng.choice(list(FLOAT_KINDS))](rng, shape)
    return values


@pytest.mark.parametrize("dtype", ALL)
def test_every_dtype_and_shape(dtype):
    rng = np.random.default_rng(0)
    for shape in SHAPES + SUMMARISED + EMPTY:
        assert_prints_alike(ordinary(rng, shape, dtype), dtype)


@pytest.mark.parametrize("dtype", FLOATING + COMPLEX)
@pytest.mark.parametrize("kind", FLOAT_KINDS)
def test_notation_follows_the_values(kind, dtype):
    rng = np.random.default_rng(1)
    for shape in SHAPES * 3 + SUMMARISED:
        assert_prints_alike(floats(rng, kind, shape, dtype), dtype)


def test_values_on_the_edge_of_scientific_notation():
    for pair in [(1, 1000), (1, 1001), (0.5, 500), (1e8, 1e8), (1e8 + 1, 1e8), (1e-4, 1e-3)]:
        assert_prints_alike(np.array(pair, dtype=float), "float64")
    assert_prints_alike(np.array([5e-324, 1e308]), "float64")


@pytest.mark.parametrize(
    "options",
    [
        {"precision": 0},
        {"precision": 9},
        {"threshold": 5},
        {"threshold": 5, "edgeitems": 1},
        {"linewidth": 10},
        {"linewidth": 133},
        {"sci_mode": True},
        {"sci_mode": False},
        {"profile": "short"},
        {"profile": "full"},
        {"profile": "short", "precision": 3},
    ],
    ids=str,
)
def test_print_options(options):
    rng = np.random.default_rng(2)
    for library in (pyops, torch):
        library.set_printoptions(**options)
    for dtype in ("float32", "complex128"):
        for kind in FLOAT_KINDS:
            for shape in [*SHAPES, (7, 200)]:
                assert_prints_alike(floats(rng, kind, shape, dtype), dtype)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_suffixes_wrap_at_every_column(dtype):
    def leaf(library, size):
        return library.ones(size, dtype=getattr(library, dtype), requires_grad=True)

    for linewidth in range(20, 90):
        for library in (pyops, torch):
            library.set_printoptions(linewidth=linewidth)
        for size in (0, 3, 14):
            assert_same_text(lambda library, size=size: leaf(library, size))
            assert_same_text(lambda library, size=size: leaf(library, size).exp())


def test_dtype_suffix_follows_the_default_dtype():
    try:
        for library in (pyops, torch):
            library.set_default_dtype(library.float64)
        for dtype in ("float32", "float64", "complex64", "complex128", "int64"):
            assert_prints_alike(np.ones(2), dtype)
            assert_prints_alike(np.ones(0), dtype)
    finally:
        for library in (pyops, torch):
            library.set_default_dtype(library.float32)


def test_huge_tensor_is_summarised_without_reading_it():
    assert_same_text(lambda library: library.tensor(1.5).expand(10**6, 10**6))


def test_sizes_and_dtypes():
    assert_same_text(lambda library: library.zeros(2, 3).shape)
    assert_same_text(lambda library: library.zeros(()).shape)
    assert_same_text(lambda library: [getattr(library, dtype) for dtype in ALL])
