"""Result dtypes for every mix of tensors, 0-dim tensors and Python numbers."""

import itertools

import numpy as np
import pytest

import pyops
from operators.arrays import (
    ALL,
    BOOL,
    COMPLEX,
    FLOATING,
    HALF,
    INTEGRAL,
    assert_matches,
    name_of,
    ordinary,
    rounded,
    to_tensor,
)

NUMBERS = {True: "bool", 2: "int64", 2.5: "float32", 2j: "complex64"}


def category(dtype):
    return [dtype in names for names in (BOOL, INTEGRAL, FLOATING, COMPLEX)].index(True)


def promoted(a, b):
    low, high = sorted((a, b), key=category)
    if low == high or (category(low) < category(high) and low not in FLOATING):
        return high
    low, high = ("float32" if name in HALF else name for name in (low, high))
    if {a, b} <= set(FLOATING) and not {a, b} <= set(HALF):
        return "float64" if "float64" in (a, b) else "float32"
    return np.promote_types(low, high).name


def promoted_with_weaker(strong, weak):
    """A weaker operand counts only when it belongs to a higher category."""
    if category(weak) <= category(strong):
        return strong
    return promoted(strong, "complex64") if strong in FLOATING else weak


def ones(shape, dtype):
    return pyops.ones(shape, dtype=getattr(pyops, dtype))


@pytest.mark.parametrize(
    ("a", "b", "result"),
    [
        ("bool", "uint8", "uint8"),
        ("uint8", "int8", "int16"),
        ("uint16", "int16", "int32"),
        ("uint32", "int8", "int64"),
        ("uint64", "int8", "float64"),
        ("uint8", "uint64", "uint64"),
        ("int64", "float16", "float16"),
        ("float16", "bfloat16", "float32"),
        ("float16", "complex64", "complex64"),
        ("float64", "complex64", "complex128"),
        ("int64", "complex64", "complex64"),
    ],
)
def test_landmarks(a, b, result):
    assert name_of((ones(1, a) + ones(1, b)).dtype) == promoted(a, b) == result


@pytest.mark.parametrize("a", ALL)
def test_two_tensors(a):
    for b in ALL:
        for shape in ((2,), ()):
            assert name_of((ones(shape, a) * ones(shape, b)).dtype) == promoted(a, b), b


@pytest.mark.parametrize("a", ALL)
def test_mixed_operands_are_cast_before_the_operation(a):
    rng = np.random.default_rng(0)
    for b in ALL:
        result = promoted(a, b)
        x, y = (rounded(rng.integers(0, 100, 515), dtype) for dtype in (a, b))
        got = to_tensor(x, a) + to_tensor(y, b)
        assert_matches(got, rounded(x, result) + rounded(y, result), result, note=b)


@pytest.mark.parametrize("strong", ALL)
def test_zero_dim_tensors_are_weaker(strong):
    for weak in ALL:
        tensor, scalar = ones(2, strong), ones((), weak)
        for result in (tensor * scalar, scalar * tensor):
            assert name_of(result.dtype) == promoted_with_weaker(strong, weak), weak


@pytest.mark.parametrize("strong", ALL)
def test_python_numbers_are_weakest(strong):
    for shape, (number, weak) in itertools.product([(2,), ()], NUMBERS.items()):
        for result in (ones(shape, strong) * number, number * ones(shape, strong)):
            assert name_of(result.dtype) == promoted_with_weaker(strong, weak), number


def test_python_numbers_keep_their_precision():
    assert (ones(1, "float64") * 0.1).item() == 0.1
    assert (ones(1, "int64") + 2**62).item() == 2**62 + 1
    assert (ones(1, "uint64") + (2**64 - 2)).item() == 2**64 - 1
    assert (pyops.tensor([2.0**-10], dtype=pyops.float16) * 2.0**20).item() == 1024


def test_a_result_is_cast_to_its_destination_within_its_category_or_up():
    values = ordinary(np.random.default_rng(1), (515,), "float64")
    target = ones(515, "float32")
    target += to_tensor(values)
    assert_matches(target, values + 1, "float32")
    out = pyops.add(pyops.tensor([2**62]), 1, out=pyops.empty(1, dtype=pyops.complex128))
    assert out.item() == 2.0**62


@pytest.mark.parametrize(
    ("target", "other"), [("bool", "int8"), ("int64", "float16"), ("float64", "complex64")]
)
def test_a_result_is_never_cast_down_a_category(target, other):
    destination = ones(2, target)
    with pytest.raises(RuntimeError):
        destination.add_(ones(2, other))
    with pytest.raises(RuntimeError):
        pyops.add(ones(2, other), ones(2, other), out=destination)
    assert destination.tolist() == [1, 1]


def test_default_dtype():
    assert pyops.get_default_dtype() == pyops.float32
    integers = pyops.arange(1, 3)
    pyops.set_default_dtype(pyops.float64)
    try:
        assert pyops.get_default_dtype() == pyops.float64
        made = [pyops.tensor(1.0), pyops.zeros(1), pyops.rand(1), pyops.arange(2.0)]
        computed = [integers / 2, integers * 0.5, integers.exp()]
        assert {tensor.dtype for tensor in made + computed} == {pyops.float64}
        assert (integers * 1j).dtype == pyops.tensor(1j).dtype == pyops.complex128
        assert (ones(1, "float32") * 0.5).dtype == pyops.float32
        with pytest.raises(TypeError):
            pyops.set_default_dtype(pyops.int32)
    finally:
        pyops.set_default_dtype(pyops.float32)
    assert (integers / 2).dtype == pyops.float32
