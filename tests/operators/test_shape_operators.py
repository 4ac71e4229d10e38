"""Views and copies against NumPy, in every dtype and layout, and their gradients."""

import numpy as np
import pytest

import pyops
from operators import catalogue
from operators.arrays import (
    ALL,
    LAYOUTS,
    assert_identical,
    assert_matches,
    ordinary,
    to_array,
    to_tensor,
)
from operators.finite_differences import check_first_order, check_gradients
from operators.shape_table import CASES

each_case = pytest.mark.parametrize("case", CASES, ids=str)


def sample(case, dtype):
    rng = np.random.default_rng(0)
    return [ordinary(rng, shape, dtype) for shape in case.shapes]


def layouts(case):
    return LAYOUTS if case.any_layout else {"contiguous": to_tensor}


@each_case
def test_values(case):
    assert catalogue.accepted_dtypes(case.name) == ALL
    for dtype in ALL:
        arrays = sample(case, dtype)
        for name, layout in layouts(case).items():
            tensors = [(layout if a.ndim else to_tensor)(a, dtype) for a in arrays]
            assert_matches(case(*tensors), case.reference(*arrays), dtype, note=name)


@pytest.mark.parametrize("case", [case for case in CASES if case.shares is not None], ids=str)
def test_views_share_memory_and_copies_do_not(case):
    arrays = sample(case, "float32")
    for name, layout in layouts(case).items():
        tensors = [(layout if a.ndim else to_tensor)(a, "float32") for a in arrays]
        result = case(*tensors)
        tensors[0].add_(1)
        first = arrays[0] + 1 if case.shares else arrays[0]
        assert_matches(result, case.reference(np.array(first), *arrays[1:]), "float32", note=name)


@pytest.mark.parametrize(
    "case",
    [
        case
        for case in CASES
        if any("function" in entry.variants for entry in catalogue.overloads(case.name))
    ],
    ids=str,
)
def test_function_agrees_with_method(case):
    tensors = [to_tensor(array) for array in sample(case, "int16")]
    arguments = case.arguments
    takes_sizes = case.name in ("view", "reshape", "permute", "expand")
    if (takes_sizes or (case.name == "squeeze" and len(arguments) > 1)) and not isinstance(
        arguments[0], tuple
    ):
        arguments = (arguments,)
    assert_identical(catalogue.function(case.name)(*tensors, *arguments), case(*tensors))


@pytest.mark.parametrize("case", [case for case in CASES if case.name != "detach"], ids=str)
def test_gradients(case):
    # Squaring gives a linear operator a second derivative that is not zero.
    check_gradients(lambda *tensors: case(*tensors).square(), sample(case, "float64"))
    check_first_order(case, sample(case, "complex128"))


@pytest.mark.parametrize("layout", LAYOUTS)
def test_large_copies(layout):
    values = ordinary(np.random.default_rng(1), (67, 5, 211), "float32")
    tensor = LAYOUTS[layout](values, "float32")
    assert_matches(tensor.clone(), values, "float32")
    assert_matches(tensor.contiguous(), values, "float32")
    assert_matches(tensor.reshape(-1), values.ravel(), "float32")


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("view", (5, -1)),
        ("view", (-1, -1)),
        ("view", (-2, -12)),
        ("reshape", (25,)),
        ("expand", (2, 6, 4)),
        ("expand", (3, 4)),
        ("expand", (-1, 2, 3, 4)),
        ("permute", (0, 1)),
        ("permute", (0, 1, 1)),
        ("t", ()),
        ("flatten", (2, 1)),
        ("as_strided", ((5, 5), (5, 1))),
        ("as_strided", ((2,), (1,), 23)),
        ("as_strided", ((2,), (1,), -1)),
        ("as_strided", ((2,), (-1,), 0)),
        ("as_strided", ((2, 2), (1,))),
    ],
    ids=str,
)
def test_impossible_shapes_are_refused(name, arguments):
    with pytest.raises(RuntimeError):
        getattr(pyops.zeros(2, 3, 4), name)(*arguments)


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("transpose", (0, 3)),
        ("permute", (0, 1, 3)),
        ("squeeze", (-4,)),
        ("unsqueeze", (4,)),
        ("select", (3, 0)),
        ("select", (0, 2)),
        ("select", (0, -3)),
        ("flatten", (3,)),
    ],
    ids=str,
)
def test_dimensions_and_indices_out_of_range(name, arguments):
    with pytest.raises(IndexError):
        getattr(pyops.zeros(2, 3, 4), name)(*arguments)


@pytest.mark.parametrize("dtype", ["int32", "uint8", "float16", "int64", "complex64"])
def test_view_as_another_dtype(dtype):
    array = np.arange(24, dtype="float32").reshape(4, 6)[::-2, 2:]
    got = pyops.from_numpy(array).view(getattr(pyops, dtype))
    assert_matches(got, array.view(dtype), dtype)
    assert np.shares_memory(got.numpy(), array)


def test_view_as_a_wider_dtype_needs_whole_elements():
    for tensor in (pyops.ones(()), pyops.ones(3), pyops.ones(4)[::2], pyops.ones(3)[1:]):
        with pytest.raises(RuntimeError, match="view"):
            tensor.view(pyops.float64)


def test_view_refuses_what_only_a_copy_could_give():
    tensor = pyops.arange(6).view(2, 3).t()
    with pytest.raises(RuntimeError):
        tensor.view(6)
    assert tensor.reshape(6).tolist() == [0, 3, 1, 4, 2, 5]


def test_reshape_copies_exactly_when_numpy_does():
    rng = np.random.default_rng(2)
    base = np.arange(4 * 6 * 4).reshape(4, 6, 4)
    for _ in range(300):
        index = tuple(slice(None, None, int(step)) for step in rng.choice([1, 1, 2, -1], 3))
        array = base[index].transpose(rng.permutation(3))
        factor = int(rng.choice([1, 2, 4, array.shape[0], array.shape[2]]))
        shape = tuple(rng.permutation([factor, -1, 1]).tolist())
        got, want = pyops.from_numpy(array).reshape(shape), array.reshape(shape)
        assert got.tolist() == want.tolist()
        assert np.shares_memory(got.numpy(), base) == np.shares_memory(want, base)


def test_scatter_refuses_a_source_of_the_wrong_shape():
    base = pyops.zeros(2, 3)
    with pytest.raises(RuntimeError):
        pyops.select_scatter(base, pyops.ones(2), 0, 0)
    with pytest.raises(RuntimeError):
        pyops.slice_scatter(base, pyops.ones(2, 3), 1, 1)
    assert not to_array(base).any()


@pytest.mark.parametrize(("dim", "size", "step"), [(1, 4, 2), (0, 3, 1), (1, 40, 7)])
def test_the_gradient_of_large_overlapping_windows(dim, size, step):
    x = pyops.zeros(301, 257, dtype=pyops.float64, requires_grad=True)
    windows = x.unfold(dim, size, step)
    grad = np.random.default_rng(0).integers(0, 9, windows.shape).astype(float)
    places = np.lib.stride_tricks.sliding_window_view(
        np.arange(x.numel()).reshape(x.shape), size, dim
    )[(slice(None),) * dim + (slice(None, None, step),)]
    expected = np.bincount(places.ravel(), grad.ravel(), x.numel()).reshape(x.shape)
    np.testing.assert_array_equal(pyops.autograd.grad(windows, x, pyops.tensor(grad))[0], expected)


@pytest.mark.parametrize(
    "split", [pyops.unbind, lambda x: x.split(3), lambda x: x[:0].chunk(1 << 48)]
)
def test_more_views_than_fit_in_memory_are_refused_at_once(split):
    with pytest.raises(MemoryError, match="views"):
        split(pyops.empty(1 << 48, 0))


def test_many_differences_of_no_elements():
    assert pyops.empty(0, 1 << 50).diff(1 << 48).shape == (0, 3 << 48)
    assert pyops.ones(2, 3).diff(1 << 48).shape == (2, 0)
