"""to, copy_, fill_ and zero_, between all dtypes and in every layout."""

import itertools

import numpy as np
import pytest

import pyops
from operators.arrays import (
    ALL,
    COMPLEX,
    FLOATING,
    HALF,
    INEXACT,
    INTEGRAL,
    LARGE_SIZES,
    LAYOUTS,
    SMALL_SIZES,
    assert_matches,
    ordinary,
    rounded,
    special,
    to_array,
    to_tensor,
)
from operators.finite_differences import check_gradients


def castable(source, target, shape):
    """Values and their cast. Floats stay within the range of an integer target."""
    values = ordinary(np.random.default_rng(0), shape, source, 0.0, 100.0)
    drops_imag = source in COMPLEX and target not in (*COMPLEX, "bool")
    return values, rounded(values.real if drops_imag else values, target)


@pytest.mark.filterwarnings("ignore:.*imaginary")
@pytest.mark.parametrize("source", ALL)
def test_casts_between_all_dtypes(source):
    for target, shape in itertools.product(ALL, [(), (0, 2), (3, 173)]):
        values, want = castable(source, target, shape)
        for name, layout in LAYOUTS.items() if shape else [("0-dim", to_tensor)]:
            tensor = layout(values, source)
            assert_matches(tensor.to(getattr(pyops, target)), want, target, note=name)
            destination = layout(np.ones(shape), target)
            assert destination.copy_(to_tensor(values, source)) is destination
            assert_matches(destination, want, target, note=f"copy_ into {name}")


@pytest.mark.parametrize(("source", "target"), [("float32", "float16"), ("int16", "float64")])
def test_casts_at_every_size(source, target):
    for size in SMALL_SIZES + LARGE_SIZES:
        values, want = castable(source, target, (size,))
        assert_matches(to_tensor(values).to(getattr(pyops, target)), want, target)


@pytest.mark.parametrize("source", FLOATING)
def test_casts_of_special_values(source):
    values = special(source)
    for target in (*INEXACT, "bool"):
        got = to_tensor(values, source).to(getattr(pyops, target))
        assert_matches(got, rounded(values, target), target, at=[values])


@pytest.mark.parametrize("dtype", HALF)
def test_every_half_value_and_every_tie_rounds_to_even(dtype):
    bits = np.arange(2**15, dtype=np.uint16)
    values = bits.view(np.float16) if dtype == "float16" else (bits.astype("u4") << 16).view("f4")
    values = values[np.isfinite(values)].astype(np.float32)
    ties = values[:-1] + np.diff(values) / 2
    for probe in (values, -values, ties, np.nextafter(ties, 0), np.nextafter(ties, np.inf)):
        got = to_tensor(probe, dtype).to(pyops.float32)
        assert_matches(got, rounded(probe, dtype).astype(np.float32), "float32", at=[probe])


def test_floats_truncate_towards_zero():
    for dtype in INTEGRAL[:4]:
        got = pyops.tensor([-2.9, -0.5, 0.5, 2.9]).to(getattr(pyops, dtype))
        assert got.tolist() == [-2, 0, 0, 2]


@pytest.mark.parametrize("dtype", ALL)
def test_fill_and_zero_write_only_their_view(dtype):
    for index in (np.s_[...], np.s_[1, 2, ...], np.s_[:, 1:-1], np.s_[::-2, ::3], np.s_[2:2]):
        values = ordinary(np.random.default_rng(1), (5, 70), dtype)
        base = to_tensor(values, dtype)
        view = base[index]
        for write, value in [
            (view.zero_, 0),
            (lambda view=view: view.fill_(3), 3),
            (lambda view=view: view.fill_(pyops.tensor(2.0)), 2),
        ]:
            assert write() is view
            values[index] = value
            assert_matches(base, values, dtype, note=str(index))


def test_fill_at_every_size():
    for size in SMALL_SIZES + LARGE_SIZES:
        base = pyops.zeros(size + 2, dtype=pyops.int16)
        base[1:-1].fill_(-7)
        assert_matches(base, np.r_[0, np.full(size, -7), 0], "int16")


def test_copy_broadcasts_the_source_only():
    assert pyops.zeros(2, 2).copy_(pyops.tensor([1, 2])).tolist() == [[1, 2], [1, 2]]
    small = pyops.zeros(2)
    with pytest.raises(RuntimeError):
        small.copy_(pyops.ones(2, 2))
    assert small.tolist() == [0, 0]


@pytest.mark.parametrize("dtype", ["float64", "complex128"])
def test_gradients_of_writes(dtype):
    rng = np.random.default_rng(2)
    base, row, value = (ordinary(rng, shape, dtype) for shape in [(2, 3), (3,), ()])
    check_gradients(lambda x, y: x.clone().copy_(y) * x, [base, row])
    check_gradients(lambda x, y: x.clone().fill_(y) * x, [base, value])
    check_gradients(lambda x: x.clone().fill_(2) * x, [base])
    check_gradients(lambda x: x.clone().zero_() + x * x, [base])


def test_gradient_of_a_cast_returns_in_the_input_dtype():
    for source, target in itertools.product(INEXACT, INEXACT):
        if source in COMPLEX and target not in COMPLEX:
            continue
        leaf = to_tensor(np.ones(2), source).requires_grad_()
        upstream = to_tensor(np.array([0.5, -3.0]), target)
        leaf.to(upstream.dtype).backward(upstream)
        assert leaf.grad.dtype == leaf.dtype
        assert to_array(leaf.grad).tolist() == [0.5, -3.0]
