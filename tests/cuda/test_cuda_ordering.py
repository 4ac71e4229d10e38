"""Sorting, selecting and searching on a GPU, against NumPy."""

import numpy as np
import pytest

import pyops


def awkward(shape, dtype):
    """With many ties, and the ends of the range."""
    generator = np.random.default_rng(shape)
    if np.dtype(dtype).kind == "f":
        tiny = np.finfo(dtype).smallest_subnormal
        special = [np.nan, -np.nan, np.inf, -np.inf, 0.0, -0.0, tiny, -tiny]
        pool = np.array([*special, *generator.normal(size=40)], dtype)
    elif dtype is np.bool_:
        pool = np.array([False, True])
    else:
        low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
        pool = np.array([low, high, *generator.integers(low, high, 40, dtype).tolist()], dtype)
    return generator.choice(pool, shape)


def order_of(rows, descending):
    if not descending:
        return np.argsort(rows, kind="stable")
    return rows.shape[-1] - 1 - np.argsort(rows[..., ::-1], kind="stable")[..., ::-1]


def gpu(array):
    return pyops.tensor(array).cuda()


def assert_same(found, wanted):
    np.testing.assert_array_equal(found.cpu().numpy(), wanted, strict=True)


@pytest.mark.parametrize("descending", [False, True])
@pytest.mark.parametrize(
    "shape",
    [
        (0,),
        (0, 3),
        (3, 0),
        (2500, 1),
        (700, 3),
        (2, 5, 64),
        (3, 1025),
        (2048,),
        (2, 2049),
        (10_300,),
    ],
)
def test_argsort_of_any_length(shape, descending):
    rows = awkward(shape, np.float32)
    assert_same(pyops._argsort(gpu(rows), descending), order_of(rows, descending))


@pytest.mark.parametrize("dtype", [np.bool_, np.int8, np.int64, np.uint64, np.float16, np.float64])
def test_argsort_of_any_dtype_and_strides(dtype):
    columns = awkward((2100, 2), dtype)
    for descending in (False, True):
        assert_same(pyops._argsort(gpu(columns).T, descending), order_of(columns.T, descending))


def test_select_broadcasts():
    rows, ranks = awkward((3, 50), np.float32), np.array([[[0, 49, 7, 7]], [[1, 2, 3, 4]]])
    wanted = np.take_along_axis(order_of(rows, True)[None], ranks, -1)
    assert_same(pyops._select(gpu(rows), gpu(ranks), True), wanted)


@pytest.mark.parametrize(("length", "rank"), [(5, 5), (5, -1), (5, 2**62), (0, 0)])
def test_a_rank_out_of_range(length, rank):
    pyops._select(pyops.zeros(length, device="cuda"), gpu([rank]), False)
    with pytest.raises(IndexError, match="a rank is out of range"):
        pyops.cuda.synchronize()


@pytest.mark.parametrize("dtype", [np.int64, np.float16, np.float32])
@pytest.mark.parametrize("length", [0, 1, 2, 77])
def test_search(dtype, length):
    rows, values = np.sort(awkward((3, length), dtype)), awkward((200,), dtype)
    values[:length] = rows[0]
    for side in ("left", "right"):
        wanted = np.stack([np.searchsorted(row, values, side) for row in rows])
        strided = gpu(rows.T.copy()).T
        assert_same(pyops.searchsorted(strided, gpu(values).expand(3, -1), side=side), wanted)


@pytest.mark.parametrize(
    "function",
    [
        lambda x: x.sort(0, descending=True),
        lambda x: x.topk(3),
        lambda x: x.kthvalue(2),
        lambda x: x.median(1),
    ],
)
def test_public_operators(function):
    rows = pyops.tensor(awkward((6, 30), np.float32))
    for found, wanted in zip(function(rows.cuda()), function(rows), strict=True):
        assert_same(found, wanted.numpy())
