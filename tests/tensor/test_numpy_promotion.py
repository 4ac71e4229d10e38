"""A call with arrays alone promotes as NumPy does, which is the reference."""

import itertools

import numpy as np
import pytest

import pyops
from generator.miniature import load

DTYPES = ["int8", "uint8", "int16", "int32", "int64", "uint64", "float16", "float32", "float64"]
TIMES, SINGLES = np.array([1700000001, 1700000060]), np.float32([0.1, 2])


def operands(dtype):
    return [np.array([100, 3], dtype), np.array(7, dtype), np.dtype(dtype).type(7)]


def assert_same(got, want):
    assert (type(got), got.dtype) == (np.ndarray, want.dtype)
    if want.dtype.kind in "fc":
        np.testing.assert_allclose(got, want, 4 * np.finfo(want.dtype).eps)
    else:
        np.testing.assert_array_equal(got, want)


@pytest.mark.parametrize("name", ["add", "multiply", "divide", "floor_divide", "less"])
def test_every_pair_of_dtypes(name):
    others = [*itertools.chain(*map(operands, DTYPES)), 2, 0.1]
    for dtype, other in itertools.product(DTYPES, others):
        left = operands(dtype)[0]
        assert_same(getattr(pyops, name)(left, other), getattr(np, name)(left, other))


@pytest.mark.parametrize("name", ["sin", "sqrt", "log1p", "sum", "mean", "prod", "abs"])
@pytest.mark.parametrize("dtype", DTYPES)
def test_one_operand(name, dtype):
    for operand in operands(dtype):
        assert_same(getattr(pyops, name)(operand), getattr(np, name)(operand))


@pytest.mark.parametrize(
    "call",
    [
        lambda xp: xp.add(np.float64(1.7e9), np.float32(1.5)),
        lambda xp: xp.multiply(TIMES, 1j),
        lambda xp: xp.where(SINGLES > 1, 0.1, 0.2),
        lambda xp: xp.where(SINGLES > 1, SINGLES, TIMES),
        lambda xp: xp.clip(SINGLES, np.float64(0.3), 1),
        lambda xp: xp.ldexp(SINGLES, np.array([1, 3])),
        lambda xp: xp.cumsum(np.uint8([200, 200]), 0),
        lambda xp: xp.stack([SINGLES, TIMES]),
        lambda xp: xp.outer(SINGLES, TIMES),
        lambda xp: xp.matmul(np.eye(2, dtype="float32"), TIMES),
        lambda xp: xp.isin(np.float32([1700000000]), TIMES),
        lambda xp: xp.linalg.norm(TIMES),
        lambda xp: xp.take(SINGLES, np.array([1, 0])),
        lambda xp: xp.full_like(SINGLES, np.float64(0.1)),
        lambda xp: xp.sum(TIMES, dtype=np.float32),
        lambda xp: xp.multiply(TIMES, 0.1, out=np.empty(2)),
    ],
)
def test_other_operators(call):
    assert_same(call(pyops), call(np))


def test_a_number_that_does_not_fit_is_no_reason_to_widen():
    bytes_ = np.uint8([1])
    for _ in range(2):
        with pytest.raises(OverflowError):
            pyops.add(bytes_, 300)
        assert_same(pyops.add(bytes_, 3), bytes_ + 3)


def test_a_tensor_brings_its_own_rules():
    assert pyops.mul(pyops.ones(2), TIMES).dtype is pyops.float32
    assert pyops.mul(pyops.ones(2), np.float64(2)).dtype is pyops.float32


def test_the_operators_of_a_pack(tmp_path):
    ops = load(
        tmp_path,
        """
        - func: decay(Tensor self, Scalar rate) -> Tensor
          promote: float
          pointwise: self / rate
        - func: single(Tensor self) -> Tensor
          dtypes: float32
          promote: float
          pointwise: self * 2
        - func: weigh(Tensor self, Tensor index, Tensor weight) -> Tensor
          composite: return self[index] * weight
        - func: like(Tensor self, Tensor other) -> Tensor
          composite: return self.type_as(other)
        """,
    )
    order = np.array([1, 0])
    assert_same(ops.decay(TIMES, 10), TIMES / 10)
    assert_same(ops.decay(SINGLES, np.float64(3)), SINGLES / np.float64(3))
    assert_same(ops.single(order), np.float32([2, 0]))
    for weight in (SINGLES, TIMES, np.array(0.1), np.int16([1, 2])):
        assert_same(ops.weigh(SINGLES, order, weight), SINGLES[order] * weight)
    assert_same(ops.like(TIMES, SINGLES), np.float32(TIMES))
    assert_same(ops.like(SINGLES, np.int16([1])), np.int16(SINGLES))
