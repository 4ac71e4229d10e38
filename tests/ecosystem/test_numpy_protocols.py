"""NumPy's functions on tensors, and operators on its odder arrays."""

import dask.array
import ml_dtypes
import numpy as np
import pytest
import scipy.special

import pyops
from operators.arrays import as_tuple

VALUES = np.array([[0.25, 0.5, -0.75], [1.5, 0.0, 3.0]])
UFUNCS = sorted(
    {each for each in vars(np).values() if isinstance(each, np.ufunc) and not each.signature},
    key=str,
)


@pytest.mark.parametrize("ufunc", UFUNCS, ids=lambda ufunc: ufunc.__name__)
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_a_ufunc_gives_numpys_values_as_tensors(ufunc):
    for array in (VALUES, VALUES.astype("f4"), VALUES + 1j, np.array([3, 1, 2]), VALUES > 0):
        tensor = pyops.tensor(array)
        calls = [((tensor,), (array,))]
        if ufunc.nin == 2:
            calls = [((tensor, other), (array, other)) for other in (2, array[::-1].copy())]
            calls.append(((2, tensor), (2, array)))
        for ours, theirs in calls:
            try:
                want = ufunc(*theirs)
            except TypeError:
                with pytest.raises((TypeError, RuntimeError)):
                    ufunc(*ours)
                continue
            got = ufunc(*ours)
            for found, expected in zip(got, want, strict=True) if ufunc.nout > 1 else [(got, want)]:
                assert isinstance(found, pyops.Tensor)
                np.testing.assert_allclose(found.numpy(), expected, 1e-6, 1e-7, strict=True)


@pytest.mark.parametrize(
    ("call", "slope"),
    [
        (np.sin, np.cos(VALUES)),
        (lambda x: np.maximum(x, 0.4), VALUES > 0.4),
        (lambda x: np.multiply(x, [1, 2, 3]), [[1, 2, 3]] * 2),
        (lambda x: np.multiply(x, range(3)), [[0, 1, 2]] * 2),
        (lambda x: np.ldexp(x, [-1, 0, 3]), [[0.5, 1, 8]] * 2),
        (lambda x: np.float_power(x, 2), 2 * VALUES),
        (lambda x: np.divmod(x, 2)[1], 1),
        (lambda x: np.frexp(x)[0], 2.0 ** -np.frexp(VALUES)[1]),
        (lambda x: pyops.fuse(lambda y: np.multiply(x, y))(pyops.tensor(VALUES)), VALUES),
        (np.fabs, np.sign(VALUES)),
        (np.radians, np.pi / 180),
        (np.degrees, 180 / np.pi),
        (lambda x: VALUES * x, VALUES),
        (lambda x: np.float32(2) * x + np.int8(1), 2),
        (lambda x: np.ones((4, 2)) @ x, 4),
        (lambda x: np.subtract(x, x * 3), -2),
    ],
)
def test_ufuncs_keep_gradients(call, slope):
    x = pyops.tensor(VALUES, requires_grad=True)
    call(x).sum().backward()
    np.testing.assert_allclose(x.grad.numpy(), slope, 1e-15)


def test_every_ufunc_that_has_an_operator_of_its_name_is_recorded():
    x = pyops.tensor([0.5], requires_grad=True)
    results = {
        ufunc.__name__: ufunc(*[x] * ufunc.nin)
        for ufunc in UFUNCS
        if hasattr(pyops, ufunc.__name__) and "d" * ufunc.nin + "->d" in " ".join(ufunc.types)
    }
    assert {"sin", "add", "frexp"} <= results.keys()
    assert [name for name, got in results.items() if not as_tuple(got)[0].requires_grad] == []


def test_another_librarys_array_takes_the_call():
    result = np.add(pyops.tensor(VALUES), dask.array.from_array(VALUES))
    np.testing.assert_array_equal(result.compute(scheduler="sync"), 2 * VALUES, strict=True)


def assign(index, value):
    np.zeros((2, 3))[index] = value


@pytest.mark.parametrize(
    "call",
    [
        np.asarray,
        np.sum,
        np.cbrt,
        np.add.reduce,
        scipy.special.expit,
        lambda x: np.array([x, x]),
        lambda x: np.array([x[0, 0]]),
        lambda x: np.concatenate([VALUES, x]),
        lambda x: np.where(VALUES > 0, x, 0),
        lambda x: np.sin(x, out=np.empty((2, 3))),
        lambda x: np.sin(VALUES, out=x),
        lambda x: VALUES.copy().__iadd__(x),
        lambda x: VALUES.T.dot(x),
        lambda x: np.full(2, x[0, 0]),
        lambda x: assign(..., x),
    ],
)
def test_nothing_drops_a_gradient(call):
    with pytest.raises(RuntimeError, match="detach"):
        call(pyops.tensor(VALUES, requires_grad=True))


@pytest.mark.parametrize(
    "call",
    [
        *(np.sum, np.max, np.std, np.median, np.transpose, np.nonzero, np.cumsum, np.argsort),
        *(np.round, np.size, np.shape, np.zeros_like, np.linalg.norm, np.add.accumulate),
        lambda x: np.repeat(x, 2),
        lambda x: np.var(x, axis=1, ddof=1, keepdims=True),
        lambda x: np.stack([x, VALUES]),
        lambda x: np.average(VALUES, weights=x),
        lambda x: np.ones(2, like=x),
    ],
)
def test_functions_keep_numpys_meaning(call):
    got, want = call(pyops.tensor(VALUES)), call(VALUES)
    assert type(got) is type(want)
    np.testing.assert_array_equal(got, want, strict=True)


def test_a_number_warns_of_the_gradient_that_it_loses():
    with pytest.warns(UserWarning, match="loses the tensor's gradient") as caught:
        assign((0, 0), pyops.ones((), requires_grad=True))
    assert caught[0].filename == __file__


def test_shapes_need_no_elements():
    for x in (pyops.ones(2, 3, requires_grad=True), pyops.ones(2, 3, device="meta")):
        assert (np.shape(x), np.ndim(x), np.size(x), np.size(x, 1)) == ((2, 3), 2, 6, 3)
        assert np.size(a=x, axis=0) == 2


def test_autograd_sees_a_write_to_out():
    x, saved = pyops.ones(2, requires_grad=True), pyops.ones(2)
    y = (x * saved).sum()
    assert np.add(saved, 1, out=saved) is saved
    assert saved.tolist() == [2, 2]
    with pytest.raises(RuntimeError, match=r"in.place"):
        y.backward()


@pytest.mark.parametrize(
    "write",
    [
        lambda x: np.copyto(x, 5),
        lambda x: np.put(a=x, ind=0, v=5),
        lambda x: np.putmask(x, VALUES > 0, 5),
        lambda x: np.place(x, VALUES > 0, 5),
        lambda x: np.put_along_axis(x, np.array([[1]]), 5, 0),
        lambda x: np.fill_diagonal(x, 5),
        lambda x: np.nan_to_num(x, False),
        lambda x: np.median(x, overwrite_input=True),
        lambda x: np.add.at(x, 0, 5),
        lambda x: np.clip(x, 3, 4, x) is x,
        lambda x: np.cumsum(VALUES, 0, out=x) is x,
        lambda x: np.dot(np.eye(2), -VALUES, x) is x,
    ],
)
def test_autograd_sees_every_write_by_a_function(write):
    saved, array = pyops.tensor(VALUES), VALUES.copy()
    y = (pyops.ones(3, requires_grad=True) * saved).sum()
    np.nan_to_num(saved), np.median(saved), np.copyto(np.empty((2, 3)), saved)  # only read it
    y.backward(retain_graph=True)
    np.testing.assert_equal(write(saved), write(array))
    assert saved.tolist() == array.tolist()
    with pytest.raises(RuntimeError, match=r"in.place"):
        y.backward()


def test_bfloat16_is_shared_with_ml_dtypes():
    array = VALUES.astype(ml_dtypes.bfloat16)[:, ::-1]
    tensor = pyops.from_numpy(array)
    assert (tensor.dtype, tensor.tolist()) == (pyops.bfloat16, VALUES[:, ::-1].tolist())
    back = np.asarray(tensor)
    assert (back.dtype, back.ctypes.data) == (array.dtype, array.ctypes.data)
    np.testing.assert_array_equal(pyops.mul(array, array), array * array, strict=True)
    assert (pyops.ones(1) * array[0, 0]).tolist() == [-0.75]
    assert pyops.tensor([array[0, 0]]).dtype is pyops.bfloat16
    assert pyops.ones(1, dtype=ml_dtypes.bfloat16).dtype is pyops.bfloat16
    with pytest.raises(TypeError, match="float8_e5m2"):
        pyops.from_numpy(np.ones(2, ml_dtypes.float8_e5m2))


@pytest.mark.parametrize("mode", ["r", "r+", "c"])
def test_memory_mapped_arrays(tmp_path, mode):
    np.save(tmp_path / "x.npy", VALUES)
    mapped = np.load(tmp_path / "x.npy", mmap_mode=mode)
    assert pyops.sum(mapped) == VALUES.sum()
    tensor = pyops.from_numpy(mapped)
    del mapped
    if mode == "r":
        for write in (tensor.zero_, tensor[0].exp_, lambda: pyops.neg(tensor, out=tensor)):
            with pytest.raises(RuntimeError, match="read-only"):
                write()
        assert not tensor.numpy().flags.writeable
    else:
        assert tensor.neg_().tolist() == (-VALUES).tolist()
    assert np.load(tmp_path / "x.npy").tolist() == (-VALUES if mode == "r+" else VALUES).tolist()


@pytest.mark.parametrize(
    ("array", "cause"),
    [
        (VALUES.astype(VALUES.dtype.newbyteorder()), "byte order"),
        (np.frombuffer(b"\0" + VALUES.tobytes(), offset=1).reshape(2, 3), "not aligned"),
    ],
)
def test_memory_that_kernels_cannot_read_is_copied_or_refused(array, cause):
    assert pyops.tensor(array).tolist() == pyops.as_tensor(array).tolist() == VALUES.tolist()
    for call in (pyops.from_numpy, pyops.exp, lambda x: pyops.ones(3) + x):
        with pytest.raises(ValueError, match=cause):
            call(array)


def test_any_byte_but_zero_is_true():
    array = np.array([2, 0, 255, 1], np.uint8).view(bool)
    x, clean = pyops.from_numpy(array), pyops.tensor([True, False, True, True])
    for call in (
        lambda x: [x.sum(), x.float(), ~x, x == clean, x & clean, x ^ clean, x.cumsum(0)],
        lambda x: [x.nonzero(), pyops.arange(4)[x], pyops.where(x, 1, 0), x.argsort(), x.unique()],
    ):
        assert [each.tolist() for each in call(x)] == [each.tolist() for each in call(clean)]


class Percent(np.ndarray):
    def __array_ufunc__(self, ufunc, method, *inputs, **options):
        plain = [np.asarray(each) / 100 if isinstance(each, Percent) else each for each in inputs]
        return getattr(ufunc, method)(*plain, **options)


class Labelled(np.ndarray):
    label = "no arithmetic"


@pytest.mark.parametrize("cls", [Percent, np.matrix])
def test_a_subclass_with_arithmetic_of_its_own_is_not_read_as_bare_numbers(cls):
    array = np.eye(2).view(cls)
    for call in (
        pyops.exp,
        pyops.from_dlpack,
        lambda a: pyops.ones(2, 2) * a,
        lambda a: pyops.cat([a, a]),
        lambda a: pyops.neg(np.eye(2), out=a),
        lambda a: pyops.ones(2, 2).copy_(a),
    ):
        with pytest.raises(TypeError, match=f"{cls.__name__} has arithmetic of its own"):
            call(array)


def test_subclasses_are_honoured_by_ufuncs_and_converted_where_nothing_is_lost():
    half = np.array([50.0]).view(Percent)
    assert np.multiply(pyops.tensor([4.0]), half).tolist() == [2]
    assert pyops.exp(np.zeros(1).view(Labelled)).tolist() == [1]
    for convert in (pyops.tensor, pyops.as_tensor, pyops.from_numpy):
        assert convert(VALUES.view(np.matrix)).tolist() == VALUES.tolist()
        with pytest.raises(TypeError, match="Percent has arithmetic of its own"):
            convert(half)
    with pytest.raises(TypeError, match="Percent has arithmetic of its own"):
        pyops.tensor([half])


def test_anything_that_numpy_can_read_becomes_a_tensor():
    class Column:
        def __array__(self, dtype=None, copy=None):
            return array.copy() if copy else array

    class Picture:
        __array_interface__ = VALUES.__array_interface__

    array = np.int16([1, 2])
    assert pyops.tensor(Picture()).tolist() == VALUES.tolist()
    nested = pyops.tensor([Column(), Column()])
    assert (nested.dtype, nested.tolist()) == (pyops.int16, [[1, 2]] * 2)
    assert pyops.tensor(dask.array.arange(3), dtype=pyops.float64).tolist() == [0, 1, 2]
    copied, shared = pyops.tensor(Column()), pyops.as_tensor(Column())
    array += 1
    assert (copied.tolist(), shared.tolist()) == ([1, 2], [2, 3])


def test_a_function_is_left_to_a_type_that_pyops_does_not_know():
    class Other:
        def __init__(self, answer):
            self.answer = answer

        def __array_function__(self, function, types, args, kwargs):
            return self.answer

    x = pyops.ones(2, requires_grad=True)
    assert np.where(x, x, Other("taken")) == np.block([[x], [Other("taken")]]) == "taken"
    with pytest.raises(TypeError, match="no implementation found"):
        np.dot(x, Other(NotImplemented))
    assert np.dot(pyops.ones(2), np.ones(2).view(Labelled)) == 2


def test_a_masked_number_is_not_taken_for_its_bare_value():
    hidden = np.ma.array(3.0, mask=True)
    with pytest.raises(TypeError, match="MaskedArray"):
        pyops.full((2,), hidden)
    with pytest.raises(TypeError, match="MaskedArray"):
        pyops.add(np.ones(2), np.ones(2), alpha=hidden)
