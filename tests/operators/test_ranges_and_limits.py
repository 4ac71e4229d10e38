"""Evenly spaced numbers, strided allocation, and what is known about dtypes."""

import itertools
import math
from fractions import Fraction

import numpy as np
import pytest

import pyops
from operators.arrays import ALL, INTEGRAL


@pytest.mark.parametrize(
    ("start", "end", "steps"),
    [(-(2**63), 2**63 - 1, 7), (2**62 + 9, 2**62, 4), (7, -7, 50), (-3, -3, 3), (0, 49, 50)],
)
def test_linspace_of_integers_is_exact(start, end, steps):
    want = [math.trunc(start + Fraction(i * (end - start), steps - 1)) for i in range(steps)]
    assert pyops.linspace(start, end, steps, dtype=pyops.int64).tolist() == want


@pytest.mark.parametrize("size", [0.1, 1.7e308])
@pytest.mark.parametrize("steps", [2, 3, 10, 101])
def test_linspace_is_symmetric_and_has_its_ends(size, steps):
    values = pyops.linspace(-size, size, steps, dtype=pyops.float64).numpy()
    np.testing.assert_array_equal(values, -values[::-1])
    np.testing.assert_allclose(values / size, np.linspace(-1, 1, steps), atol=1e-15)
    assert values[-1] == size


def test_linspace_of_complex_numbers_and_tensors():
    assert pyops.linspace(1, 3 + 4j, 3).tolist() == [1, 2 + 2j, 3 + 4j]
    start = pyops.tensor(1.0, requires_grad=True)
    values = pyops.linspace(start, 5, 5)
    values.backward(pyops.ones(5))
    assert (values.tolist(), start.grad.item()) == ([1, 2, 3, 4, 5], 2.5)


def test_logspace_of_integers_has_exact_powers():
    assert pyops.logspace(0, 18, 19, dtype=pyops.int64).tolist() == [10**n for n in range(19)]


def test_a_symmetric_window_is_exactly_so():
    window = pyops.hann_window(101, periodic=False).tolist()
    assert window == window[::-1]
    assert (window[0], window[50]) == (0, 1)


@pytest.mark.parametrize("stride", [(3, 1), (1, 7), (-3, 1), (4, -1), (-1, -2)])
def test_empty_strided_has_just_the_memory_that_it_reaches(stride):
    x = pyops.ones(1, dtype=pyops.int16).new_empty_strided((2, 3), stride)
    x.copy_(pyops.arange(6).view(2, 3))
    assert (x.dtype, x.stride(), x.tolist()) == (pyops.int16, stride, [[0, 1, 2], [3, 4, 5]])
    length = abs(stride[0]) + 2 * abs(stride[1]) + 1
    assert x.as_strided((length,), (1,), 0).shape == (length,)
    with pytest.raises(RuntimeError):
        x.as_strided((length + 1,), (1,), 0)


def test_factories_work_on_the_meta_device():
    n = 1 << 40
    made = [
        pyops.linspace(0, 1, n, device="meta"),
        pyops.logspace(0, 1, n, dtype=pyops.int32, device="meta"),
        pyops.hamming_window(n, device="meta"),
        pyops.eye(2, n, device="meta")[0],
        pyops.empty_strided((n,), (3,), device="meta").new_ones(n),
    ]
    assert all(each.is_meta and each.shape == (n,) for each in made)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: pyops.empty_strided((2, 3), (1,)), "2 sizes, but 1 strides"),
        (lambda: pyops.empty_strided((-1,), (1,)), "negative"),
        (lambda: pyops.empty_strided((5, 5), (2**62, 2**62)), "too much memory"),
        (lambda: pyops.eye(2, -1), "negative"),
        (lambda: pyops.linspace(0, 1, -1), "negative"),
        (lambda: pyops.linspace(pyops.ones(1), 1, 2), "0-dim"),
        (lambda: pyops.linspace(1j, 1, 2, dtype=pyops.float32), "complex"),
        (lambda: pyops.linspace(0, math.nan, 2, dtype=pyops.int32), "does not fit"),
        (lambda: pyops.hann_window(-1), "negative"),
        (lambda: pyops.hann_window(3, dtype=pyops.int32), "int32"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(RuntimeError, match=message):
        call()


# Each puts the integer `n` in a tensor of `x`'s dtype, and gives the element that should hold it.
STORES = {
    "new_full": lambda x, n: x.new_full((1,), n),
    "new_tensor": lambda x, n: x.new_tensor([n]),
    "scalar_tensor": lambda x, n: pyops.scalar_tensor(n, dtype=x.dtype),
    "arange": lambda x, n: pyops.arange(n, n + 1, dtype=x.dtype),
    "linspace start": lambda x, n: pyops.linspace(n, 1, 3, dtype=x.dtype)[0],
    "linspace end": lambda x, n: pyops.linspace(1, n, 3, dtype=x.dtype)[2],
    "linspace out": lambda x, n: pyops.linspace(n, n, 1, out=x),
    "randint": lambda x, n: pyops.randint(n, n + 1, (1,), dtype=x.dtype),
    "randint out": lambda x, n: pyops.randint(n, n + 1, (1,), out=x),
    "randint_like": lambda x, n: pyops.randint_like(x, n, n + 1),
    "random_": lambda x, n: x.random_(n, n + 1),
    "bitwise_left_shift": lambda x, n: n << x,
    "pow": lambda x, n: n ** (x + 1),
}


@pytest.mark.parametrize("name", INTEGRAL)
@pytest.mark.parametrize("store", STORES.values(), ids=STORES)
def test_no_python_integer_wraps(store, name):
    info, x = np.iinfo(name), pyops.zeros(1, dtype=getattr(pyops, name))
    for n in (int(info.min), int(info.max)):
        assert store(x.clone(), n).item() == n
    for n in (int(info.min) - 1, int(info.max) + 1, 2**70):
        with pytest.raises(OverflowError):
            store(x.clone(), n)


@pytest.mark.parametrize(
    "call",
    [
        lambda: pyops.randperm(129, dtype=pyops.int8),
        lambda: pyops.randperm(2050, dtype=pyops.float16),
        lambda: pyops.randint(3, (1,), dtype=pyops.bool),
        lambda: pyops.randint(2**24 + 2, (1,), dtype=pyops.float32),
        lambda: pyops.logspace(0, 3, 2, dtype=pyops.uint8),
        lambda: pyops.ones(1, dtype=pyops.int8).fmod(200),
        lambda: pyops.ones(1, dtype=pyops.int8) % 200,
        lambda: pyops.manual_seed(2**64),
    ],
)
def test_ranges_that_a_dtype_cannot_hold_are_refused(call):
    with pytest.raises(OverflowError):
        call()


@pytest.mark.parametrize("name", ["float16", "float32", "float64", "complex64", "complex128"])
def test_finfo_is_numpys(name):
    ours, theirs = pyops.finfo(getattr(pyops, name)), np.finfo(name)
    for field in ("bits", "eps", "max", "min", "tiny", "smallest_normal"):
        assert getattr(ours, field) == getattr(theirs, field)
    assert (ours.resolution, ours.dtype) == (float(f"1e-{theirs.precision}"), theirs.dtype.name)


def test_finfo_of_bfloat16_and_of_the_default():
    info = pyops.finfo(pyops.bfloat16)
    assert (info.eps, info.max, info.tiny) == (2**-7, 255 * 2.0**120, 2**-126)
    assert pyops.finfo() == pyops.finfo(pyops.float32) != pyops.finfo(float)


@pytest.mark.parametrize("name", INTEGRAL)
def test_iinfo_is_numpys(name):
    ours, theirs = pyops.iinfo(getattr(pyops, name)), np.iinfo(name)
    assert (ours.bits, ours.min, ours.max, ours.dtype) == (
        theirs.bits,
        theirs.min,
        theirs.max,
        name,
    )


@pytest.mark.parametrize(
    "call",
    [
        lambda: pyops.finfo(pyops.int32),
        lambda: pyops.iinfo(pyops.bool),
        lambda: pyops.iinfo(pyops.float32),
        lambda: pyops.promote_types("float32", pyops.int8),
        lambda: pyops.result_type(pyops.float32, 1),
    ],
)
def test_questions_about_the_wrong_kind_of_thing(call):
    with pytest.raises(TypeError, match="expected a"):
        call()


def test_promotion_queries_predict_what_kernels_do():
    tensors = [pyops.ones(shape, dtype=getattr(pyops, d)) for d in ALL for shape in ((), (1,))]
    for a, b in itertools.product(tensors, [*tensors, True, 1, 1.0, 1j]):
        assert pyops.result_type(a, b) is pyops.result_type(b, a) is (a * b).dtype
    for a, b in itertools.product(tensors[1::2], repeat=2):
        assert pyops.promote_types(a.dtype, b.dtype) is (a * b).dtype
        if pyops.can_cast(a.dtype, b.dtype):
            assert pyops.mul(a, a, out=b).item() == 1
        else:
            with pytest.raises(RuntimeError, match="cannot be stored"):
                pyops.mul(a, a, out=b)
