"""The everyday attributes, conversions and protocols of a Tensor."""

import copy
import operator
import pickle

import numpy as np
import pytest

import pyops
from operators.arrays import ALL, COMPLEX, FLOATING, LAYOUTS, assert_matches, ordinary, to_tensor

CASTS = {
    "bool": "bool",
    "byte": "uint8",
    "char": "int8",
    "short": "int16",
    "int": "int32",
    "long": "int64",
    "half": "float16",
    "bfloat16": "bfloat16",
    "float": "float32",
    "double": "float64",
    "cfloat": "complex64",
    "cdouble": "complex128",
}


def test_geometry():
    tensor = pyops.zeros(2, 3, 4)[:, 1:]
    assert (tensor.ndim, tensor.dim(), tensor.numel(), len(tensor)) == (3, 3, 16, 2)
    assert (tensor.size(), tensor.size(0), tensor.size(-1)) == ((2, 2, 4), 2, 4)
    assert (tensor.stride(), tensor.stride(-2), tensor.storage_offset()) == ((12, 4, 1), 4, 4)
    assert (tensor.ndimension(), tensor.nelement(), tensor.nbytes, tensor.is_cpu) == (
        3,
        16,
        64,
        True,
    )
    assert (tensor.device, tensor.device.type) == (pyops.device("cpu"), "cpu")
    with pytest.raises(IndexError):
        tensor.size(3)


def test_size_is_a_tuple_that_stays_a_size():
    size = pyops.zeros(2, 3, 4).shape
    assert (size, hash(size), size.numel()) == ((2, 3, 4), hash((2, 3, 4)), 24)
    assert repr(size) == "pyops.Size([2, 3, 4])"
    assert isinstance(size, tuple)
    assert {type(size), type(size[1:]), type(operator.add(size, (1,)))} == {pyops.Size}
    assert repr(operator.add((1,), size)) == "pyops.Size([1, 2, 3, 4])"
    assert operator.iadd([1], size) == [1, 2, 3, 4]
    assert pyops.ones(size[1:]).shape == pyops.Size([3, 4])


@pytest.mark.parametrize("name", ALL)
def test_dtype_properties(name):
    dtype = getattr(pyops, name)
    tensor = pyops.zeros(1, dtype=dtype)
    assert repr(dtype) == f"pyops.{name}"
    assert dtype.is_floating_point == tensor.is_floating_point() == (name in FLOATING)
    assert dtype.is_complex == tensor.is_complex() == (name in COMPLEX)
    assert (pyops.is_floating_point(tensor), pyops.is_complex(tensor), pyops.numel(tensor)) == (
        name in FLOATING,
        name in COMPLEX,
        1,
    )
    width = 2 if name == "bfloat16" else np.dtype(name).itemsize
    assert dtype.itemsize == tensor.element_size() == width


@pytest.mark.parametrize("dtype", ALL)
def test_item_and_tolist_give_python_numbers(dtype):
    values = ordinary(np.random.default_rng(0), (2, 3), dtype)
    for layout in LAYOUTS.values():
        tensor = layout(values, dtype)
        assert repr(tensor.tolist()) == repr(values.tolist())
        assert repr(tensor[1:, 2:].item()) == repr(tensor[1, 2].tolist()) == repr(values.item(5))
    assert to_tensor(values[:, :0], dtype).tolist() == [[], []]


def test_conversions_to_python_numbers():
    assert (float(pyops.tensor([[2]])), int(pyops.tensor(-2.9))) == (2.0, -2)
    assert complex(pyops.tensor(1 + 2j)) == 1 + 2j
    assert [bool(pyops.tensor([value])) for value in (0.0, 0.5)] == [False, True]
    assert "abc"[pyops.tensor(1)] == "b"
    assert f"{pyops.tensor(0.25):.3f} {pyops.tensor(7)}" == "0.250 7"
    with pytest.raises(TypeError):
        operator.index(pyops.tensor(1.0))


@pytest.mark.parametrize("size", [0, 2])
def test_only_one_element_converts(size):
    for convert in (pyops.Tensor.item, bool, float, int):
        with pytest.raises((RuntimeError, ValueError)):
            convert(pyops.zeros(size))


@pytest.mark.parametrize(("method", "dtype"), CASTS.items())
def test_cast_methods(method, dtype):
    result = getattr(pyops.tensor([0, 3]), method)()
    assert_matches(result, [0, 3], dtype)
    assert getattr(result, method)() is result
    assert_matches(pyops.tensor([0, 3]).type_as(result), [0, 3], dtype)


def test_spellings_of_to():
    tensor, model = pyops.ones(2), pyops.zeros(1, dtype=pyops.float64)
    for result in (tensor.to(model), tensor.to("cpu", model.dtype), tensor.to(dtype=model.dtype)):
        assert_matches(result, [1, 1], "float64")
    assert tensor.to("cpu") is tensor.to(pyops.float32) is tensor.cpu() is tensor
    assert tensor.to(pyops.float32, copy=True).data_ptr() != tensor.data_ptr()


def test_data_shares_memory_and_escapes_autograd():
    x = pyops.tensor([1.0, 2.0], requires_grad=True)
    loss = (x * x).sum()
    assert not x.data.requires_grad
    x.data.mul_(2)
    loss.backward()
    assert (x.tolist(), x.grad.tolist()) == ([2, 4], [2, 4])  # the gradient at the old values
    x.data = pyops.tensor([5.0, 6.0])
    assert (x.tolist(), x.requires_grad, x.is_leaf) == ([5, 6], True, True)


def test_iteration_yields_views_of_rows():
    tensor = pyops.arange(6).view(3, 2)
    assert [row.tolist() for row in tensor] == [[0, 1], [2, 3], [4, 5]]
    assert [row.tolist() for row in reversed(tensor)] == [[4, 5], [2, 3], [0, 1]]
    first, _, _ = tensor
    first.fill_(9)
    assert (9 in tensor, 0 in tensor) == (True, False)
    assert list(pyops.zeros(0, 2)) == []
    for protocol in (len, list):
        with pytest.raises(TypeError):
            protocol(pyops.tensor(1))


def test_tensors_hash_by_identity():
    a, b = pyops.ones(2), pyops.ones(2)
    assert {a: 1, b: 2}[b] == 2
    assert (operator.eq(a, None), operator.ne(a, "text")) == (False, True)


@pytest.mark.parametrize("name", ["sum", "mean", "amax", "amin", "argmax", "argmin", "any", "all"])
def test_axis_and_keepdims(name):
    tensor = pyops.tensor([[0.0, 2.0, 1.0], [4.0, 3.0, 5.0]])
    want = getattr(tensor, name)(dim=1, keepdim=True).tolist()
    assert getattr(tensor, name)(axis=1, keepdims=True).tolist() == want
    assert getattr(pyops, name)(tensor, axis=1, keepdims=True).tolist() == want
    with pytest.raises(TypeError):
        getattr(tensor, name)(dim=1, axis=0)


def test_repr():
    x = pyops.tensor([[1.5, -2.0], [3.0, 4.0]], dtype=pyops.float64, requires_grad=True)
    assert repr(x) == (
        "tensor([[ 1.5000, -2.0000],\n"
        "        [ 3.0000,  4.0000]], dtype=pyops.float64, requires_grad=True)"
    )
    assert str(pyops.arange(2000)) == "tensor([   0,    1,    2,  ..., 1997, 1998, 1999])"
    assert repr(pyops.zeros(0, 3)) == "tensor([], size=(0, 3))"


COPIERS = {"pickle": lambda value: pickle.loads(pickle.dumps(value)), "deepcopy": copy.deepcopy}


@pytest.mark.parametrize("copier", COPIERS)
def test_copies_are_equal_and_independent(copier):
    for dtype in ALL:
        values = ordinary(np.random.default_rng(1), (2, 3), dtype)
        for layout in LAYOUTS.values():
            original = layout(values, dtype)
            duplicate = COPIERS[copier](original)
            assert duplicate.dtype is original.dtype
            assert_matches(duplicate, values, dtype)
            duplicate.zero_()
            assert_matches(original, values, dtype)
        for part in (values[0, 0], values[:0]):
            assert_matches(COPIERS[copier](to_tensor(part, dtype)), part, dtype)


@pytest.mark.parametrize("copier", COPIERS)
def test_a_copied_leaf_is_a_new_leaf(copier):
    x = pyops.ones(2, requires_grad=True)
    first, second, size = COPIERS[copier]([x, x, x.shape])
    (first * 3).sum().backward()
    assert first is second
    assert (first.grad.tolist(), x.grad) == ([3, 3], None)
    assert (type(size), size) == (pyops.Size, (2,))
