"""Indexing with tensors, gathering and scattering, against NumPy."""

import numpy as np
import pytest

import pyops
from operators.arrays import ALL, LAYOUTS, assert_matches, ordinary, to_array, to_tensor


@pytest.fixture(params=[1, 3])
def threads(request):
    before = pyops.get_num_threads()
    pyops.set_num_threads(request.param)
    yield
    pyops.set_num_threads(before)


def random_index(rng, shape):
    """With no plain integers, which NumPy counts as arrays when it places the new dimensions."""
    items, dim, length, has_mask = [], 0, int(rng.integers(1, 4)), False
    while dim < len(shape) and (not items or rng.random() < 0.85):
        size, choice = shape[dim], rng.integers(6)
        dim += 1
        if choice == 0:
            items += [None, slice(None, None, int(rng.choice([-2, -1, 1, 2])))]
        elif choice == 1:
            items.append(slice(int(rng.integers(-size, size)), None))
        elif choice == 2 and not has_mask:
            sizes = shape[dim - 1 : dim + rng.integers(2)]
            mask = np.zeros(sizes, bool)
            mask.flat[rng.choice(mask.size, length, replace=False)] = True
            items.append(mask)
            dim, has_mask = dim + len(sizes) - 1, True
        else:
            sizes = [(length,), (2, 1), (1,)][rng.integers(3)]
            items.append(rng.integers(-size, size, sizes, rng.choice(["int32", "int64"])))
    return tuple(items)


def converted(index):
    return tuple(to_tensor(item) if isinstance(item, np.ndarray) else item for item in index)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_random_indices_read_write_and_differentiate_as_numpy_implies(layout):
    rng = np.random.default_rng(0)
    for _ in range(150):
        shape = tuple(rng.integers(3, 6, rng.integers(1, 5)).tolist())
        values, index = rng.normal(size=shape), random_index(rng, shape)
        x = LAYOUTS[layout](values, "float64").requires_grad_()
        picked = x[converted(index)]
        assert_matches(picked, values[index], "float64", note=str(index))

        weights = rng.integers(1, 9, picked.shape).astype(float)
        want = np.zeros(shape)
        np.add.at(want, index, weights)
        assert_matches(pyops.autograd.grad(picked, x, to_tensor(weights))[0], want, "float64")

        target = LAYOUTS[layout](values, "float64")
        target[converted(index)] = to_tensor(weights)
        values[index] = weights
        assert_matches(target, values, "float64", note=str(index))


@pytest.mark.parametrize("dtype", ALL)
def test_every_dtype_is_moved_unchanged(dtype):
    values = ordinary(np.random.default_rng(1), (5, 7), dtype)
    x = to_tensor(values, dtype)
    assert_matches(x[[4, 0], 1:], values[[4, 0], 1:], dtype)
    x[[1, 2], [0, -1]] = x[0, :2]
    values[[1, 2], [0, -1]] = values[0, :2]
    assert_matches(x, values, dtype)


@pytest.mark.parametrize(
    "index",
    [[2, 0], [], range(2), np.array([1, 1]), [True, False, True], True, False, (True, [0, 1])],
    ids=str,
)
def test_lists_arrays_and_bools_are_indices(index):
    values = np.arange(12).reshape(3, 4)
    assert_matches(to_tensor(values)[index], values[index], "int64")


def test_an_integer_beside_a_tensor_selects_first():
    values = np.arange(24).reshape(2, 3, 4)
    assert_matches(to_tensor(values)[1, :, [0, 3]], values[1][:, [0, 3]], "int64")


def test_only_the_last_value_for_a_place_has_its_gradient():
    x, values = pyops.zeros(3), pyops.ones(3, requires_grad=True)
    x[[1, 2, 1]] = values
    x.backward(pyops.tensor([5.0, 6.0, 7.0]))
    assert values.grad.tolist() == [0, 7, 6]


def test_a_write_through_a_view_reaches_the_history_of_its_base():
    x, values = pyops.ones(2, 3, requires_grad=True), pyops.ones(2, requires_grad=True)
    y = x * 2
    y[1][[0, 2]] = values * 3
    y.sum().backward()
    assert (x.grad.tolist(), values.grad.tolist()) == ([[2, 2, 2], [0, 2, 0]], [3, 3])


WRITES = {
    "assignment": lambda x, i, v: x.__setitem__(i, v),
    "index_put_": lambda x, i, v: x.index_put_((i,), v, accumulate=True),
    "index_add_": lambda x, i, v: x.index_add_(0, i, v),
    "index_copy_": lambda x, i, v: x.index_copy_(0, i, v),
    "index_fill_": lambda x, i, v: x.index_fill_(0, i, value=7),
    "scatter_": lambda x, i, v: x.scatter_(0, i, v),
    "scatter_add_": lambda x, i, v: x.scatter_add_(0, i, v),
    "multiply": lambda x, i, v: x.scatter_(0, i, v, reduce="multiply"),
    "amax": lambda x, i, v: x.scatter_reduce_(0, i, v, "amax", include_self=False),
    "mean": lambda x, i, v: x.scatter_reduce_(0, i, v, "mean"),
}


@pytest.mark.parametrize("write", WRITES)
@pytest.mark.parametrize("dtype", [pyops.float32, pyops.float16], ids=str)
@pytest.mark.parametrize("bad", [5, -6, 2**63 - 1, -(2**63)])
def test_one_bad_index_raises_and_nothing_is_written(write, dtype, bad, threads):
    x, index = pyops.ones(5, dtype=dtype), pyops.zeros(70_000, dtype=pyops.int64)
    index[-1] = bad
    with pytest.raises(IndexError, match=f"index {bad} is out of range") as raised:
        WRITES[write](x, index, pyops.full((70_000,), 3, dtype=dtype))
    assert isinstance(raised.value, RuntimeError)
    assert x.tolist() == [1] * 5


def test_indices_are_checked_one_by_one_not_only_as_a_position():
    with pytest.raises(IndexError, match="index 4 is out of range for dimension 1 of size 4"):
        pyops.zeros(3, 4)[[0], [4]]
    with pytest.raises(IndexError, match="out of range"):
        pyops.zeros(3)[pyops.tensor([2**64 - 1], dtype=pyops.uint64)]
    with pytest.raises(IndexError, match="out of range"):
        pyops.zeros(0, 2)[[0]]


@pytest.mark.parametrize("write", WRITES)
def test_a_source_that_overlaps_the_target_is_read_first(write):
    x, index = pyops.tensor([1.0, 2.0, 3.0, 4.0]), pyops.tensor([1, 2, 3, 0])
    apart = x.clone()
    WRITES[write](apart, index, x.clone())
    WRITES[write](x, index, x)
    assert x.tolist() == apart.tolist() != [1, 2, 3, 4]


@pytest.mark.parametrize("write", WRITES)
def test_writes_are_guarded_and_counted(write):
    index, values = pyops.tensor([0]), pyops.ones(1)
    with pytest.raises(RuntimeError, match="overlap"):
        WRITES[write](pyops.zeros(1).expand(3), index, values)
    with pytest.raises(RuntimeError, match="leaf"):
        WRITES[write](pyops.zeros(3, requires_grad=True), index, values)
    frozen = np.zeros(3, np.float32)
    frozen.flags.writeable = False
    with pytest.raises(RuntimeError, match="read-only"):
        WRITES[write](pyops.from_numpy(frozen), index, values)
    saved = pyops.ones(3)
    product = (pyops.ones(3, requires_grad=True) * saved).sum()
    WRITES[write](saved, index, values)
    with pytest.raises(RuntimeError, match="in-place"):
        product.backward()


@pytest.mark.parametrize(
    "shape", [(90_000,), (300, 301), (7, 20_000), (9, 200, 70), (20_001, 5), (11, 700, 7)], ids=str
)
@pytest.mark.parametrize(
    ("reduce", "ufunc"),
    [("sum", np.add), ("prod", np.multiply), ("amax", np.maximum), ("amin", np.minimum)],
)
def test_repeated_indices_are_combined_in_order_on_any_threads(shape, reduce, ufunc, threads):
    rng = np.random.default_rng(2)
    start, values = (rng.uniform(0.99, 1.01, shape).astype("float32") for _ in range(2))
    for dim in range(len(shape)):
        index, want = rng.integers(5, size=shape), start.copy()
        places = list(np.indices(shape, sparse=True))
        places[dim] = index
        ufunc.at(want, tuple(places), values)
        arguments = dim, to_tensor(index), to_tensor(values)
        assert_matches(to_tensor(start).scatter_reduce(*arguments, reduce), want, "float32")
        if old_name := {"sum": "add", "prod": "multiply"}.get(reduce):
            assert_matches(to_tensor(start).scatter(*arguments, reduce=old_name), want, "float32")
        assert_matches(to_tensor(values).gather(*arguments[:2]), values[tuple(places)], "float32")


def test_half_types_are_added_up_in_float32():
    ones, index = pyops.ones(3000, dtype=pyops.bfloat16), pyops.zeros(3000, dtype=pyops.int32)
    assert ones[:1].new_zeros(1).index_add(0, index, ones).item() == 3008  # the nearest bfloat16


def test_source_elements_beyond_the_index_have_no_gradient():
    source = pyops.tensor([6.0, 6.0, 1.0], requires_grad=True)
    pyops.zeros(2).scatter_reduce(0, pyops.tensor([1]), source, "amax").sum().backward()
    assert source.grad.tolist() == [1, 0, 0]


def test_a_scattered_product_has_its_second_derivative_at_two_zeros():
    x = pyops.tensor([0.0, 5.0, 0.0], requires_grad=True)
    product = pyops.full((1,), 2.0).scatter_reduce(0, pyops.tensor([0, 0, 0]), x, "prod")
    (first,) = pyops.autograd.grad(product.sum(), x, create_graph=True)
    assert first.tolist() == [0, 0, 0]
    assert pyops.autograd.grad(first[0], x)[0].tolist() == [0, 0, 10]


@pytest.mark.parametrize("shape", [(), (0, 3), (7,), (1031,), (150_001,), (41, 3, 1201)], ids=str)
@pytest.mark.parametrize("density", [0, 0.01, 0.5, 1])
def test_masks_of_any_size_and_density(shape, density, threads):
    values = np.random.default_rng(3).random(shape)
    mask = np.asarray(values < density)
    assert_matches(to_tensor(mask).nonzero(), np.argwhere(mask), "int64")
    assert_matches(to_tensor(values)[to_tensor(mask)], values[mask], "float64")
    coordinates = [to_array(each).tolist() for each in pyops.where(to_tensor(mask))]
    assert coordinates == [each.tolist() for each in np.nonzero(np.atleast_1d(mask))]


def test_meta_tensors_are_indexed_without_data():
    x, index = pyops.empty(5, 6, 7, device="meta"), pyops.empty(2, dtype=pyops.int64, device="meta")
    assert x[index, :, index].shape == (2, 6)
    assert x.index_add(1, index, x[:, :2]).shape == (5, 6, 7)
    with pytest.raises(RuntimeError, match="depends on elements"):
        x[x > 0]


@pytest.mark.parametrize(
    "update",
    [
        lambda table, index, values: table.index_add_(0, index[:, 0], values),
        lambda table, index, values: table.index_put_((index - len(table),), values[:, None], True),
        lambda table, index, values: table.scatter_add_(0, index, values),
        lambda table, index, values: table.scatter_reduce_(0, index, values, "amax"),
        lambda table, index, values: table.scatter_reduce_(0, index, values, "mean"),
    ],
)
def test_a_few_updates_of_a_large_half_table_match_those_of_a_small_double_one(update):
    index = pyops.tensor([[3, 1], [0, 1], [3, 2], [3, 1]])
    found = []
    for rows, dtype in ((500, pyops.float16), (4, pyops.float64)):
        table = (pyops.arange(rows * 2) % 8 * 12).view(rows, 2).to(dtype).requires_grad_()
        values = (pyops.arange(8).view(4, 2) * 24 + 6).to(dtype).requires_grad_()
        result = update(table.clone(), index, values)
        assert result[4:rows].equal(table[4:])
        gradients = pyops.autograd.grad(result[:4].sum() * 12, (table, values))
        found.append([result[:4].tolist(), gradients[0][:4].tolist(), gradients[1].tolist()])
    assert found[0] == found[1]


def test_updates_of_a_transposed_tensor_give_contiguous_results():
    x, index = pyops.rand(3, 2).t(), pyops.zeros(1, 1, dtype=pyops.int64)
    results = (x.masked_fill(x > 0.5, 0), x.scatter(0, index, 1.0), x.bernoulli())
    assert all(result.is_contiguous() for result in results)


@pytest.mark.parametrize("threads", [1, 2, 3])
def test_long_rows_arrive_in_order_on_any_thread(threads):
    rng = np.random.default_rng(0)
    index, values = rng.integers(-100, 100, 700), rng.normal(size=(700, 130)).astype("float32")
    sums, last = np.zeros((2, 100, 130), "float32")
    np.add.at(sums, index, values)
    last[index] = values
    before = pyops.get_num_threads()
    pyops.set_num_threads(threads)
    try:
        for expected, accumulate in ((sums, True), (last, False)):
            got = pyops.zeros(100, 130).index_put((index,), values, accumulate)
            np.testing.assert_array_equal(got, expected)
    finally:
        pyops.set_num_threads(before)


@pytest.mark.parametrize("width", [2, 3, 8])
def test_short_rows_arrive_in_order(width, threads):
    rng = np.random.default_rng(0)
    index = rng.integers(-50, 50, 20_001)
    values = rng.normal(size=(20_001, width)).astype("float32")
    sums, last = np.zeros((2, 50, width), "float32")
    np.add.at(sums, index, values)
    last[index] = values
    for expected, accumulate in ((sums, True), (last, False)):
        got = pyops.zeros(50, width).index_put((index,), values, accumulate)
        np.testing.assert_array_equal(got, expected)
    np.testing.assert_array_equal(got[index], last[index])
    # Here both the lines of the index and its columns meet in the table.
    places, total = rng.integers(5, size=(20_001, width + 1)), np.zeros(5, "float32")
    np.add.at(total, places[:, 1:], values)
    got = pyops.zeros(5).index_put((to_tensor(places)[:, 1:],), values, True)
    np.testing.assert_array_equal(got, total)
