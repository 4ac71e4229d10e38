"""`pyops.testing.assert_close`."""

from math import inf, nan

import numpy as np
import pytest

import pyops
from pyops.testing import assert_close


@pytest.mark.parametrize(
    ("dtype", "near", "far"),
    [
        (pyops.bfloat16, 1032, 1048),
        (pyops.float16, 1025, 1026),
        (pyops.float32, 1024.001, 1024.002),
        (pyops.complex64, 1024 + 0.001j, 1024 + 0.002j),
        (pyops.float64, 1024.0001, 1024.0002),
        (pyops.int64, 1024, 1025),
    ],
)
def test_the_tolerance_follows_the_dtype(dtype, near, far):
    expected = pyops.tensor([1024], dtype=dtype)
    assert_close(pyops.tensor([near], dtype=dtype), expected)
    with pytest.raises(AssertionError, match="1 of 1 elements"):
        assert_close(pyops.tensor([far], dtype=dtype), expected)


def test_an_infinity_matches_only_itself():
    assert_close(pyops.tensor([inf, -inf]), pyops.tensor([inf, -inf]))
    for actual, expected in ((inf, -inf), (1.0, inf), (inf, 1.0), (nan, inf)):
        with pytest.raises(AssertionError):
            assert_close(pyops.tensor(actual), pyops.tensor(expected), rtol=1, atol=inf)


def test_nan_matches_on_request():
    assert_close(pyops.tensor([nan, 1]), pyops.tensor([nan, 1]), equal_nan=True)
    with pytest.raises(AssertionError):
        assert_close(pyops.tensor([nan]), pyops.tensor([nan]))
    with pytest.raises(AssertionError):
        assert_close(pyops.tensor([nan]), pyops.tensor([1.0]), equal_nan=True)


@pytest.mark.parametrize(("a", "b"), [(2**62, 2**62 + 1), (-(2**63), 2**63 - 1), (True, False)])
def test_integers_are_compared_exactly(a, b):
    with pytest.raises(AssertionError):
        assert_close(pyops.tensor(a), pyops.tensor(b))


def test_the_message_names_the_item_and_the_worst_element():
    ones = pyops.ones(2, 2, requires_grad=True)
    with pytest.raises(AssertionError) as raised:
        assert_close({"w": [ones, ones * pyops.tensor([1, 3])]}, {"w": [ones, ones * 1]})
    assert str(raised.value).splitlines()[:2] == [
        "In item ['w'][1]: 2 of 4 elements are not close.",
        "Greatest absolute difference: 2 at (0, 1); 1e-05 is allowed.",
    ]
    with pytest.raises(AssertionError, match=r"^step 3: The length"):
        assert_close([1], [1, 2], msg=lambda text: f"step 3: {text}")


def test_attributes_are_checked_unless_told_not_to():
    x = pyops.ones(2, 2)
    assert_close(x, np.ones((2, 2)), check_dtype=False)
    assert_close([1, 0.5, None], (1.0, 0.5 + 1e-9, None))
    for other, options, word in (
        (x.double(), {}, "dtype"),
        (x[0], {}, "shape"),
        (x.to("meta"), {}, "device"),
        (x.t(), {"check_stride": True}, "stride"),
    ):
        with pytest.raises(AssertionError, match=word):
            assert_close(x, other, **options)
    with pytest.raises(ValueError, match="both"):
        assert_close(x, x, rtol=1)
    with pytest.raises(TypeError, match="str"):
        assert_close("a", "a")


def test_integers_are_compared_exactly_whatever_their_types():
    unsigned, signed = pyops.tensor(2**63 + 1, dtype=pyops.uint64), pyops.tensor(2**63 - 1)
    with pytest.raises(AssertionError, match="absolute difference: 2;"):
        assert_close(unsigned, signed, check_dtype=False)
    assert_close(2**70, 2**70)
    with pytest.raises(AssertionError):
        assert_close(2**70, 2**70 + 1)
    assert_close(np.float32(1), 1.0, check_layout=True, allow_subclasses=True)
