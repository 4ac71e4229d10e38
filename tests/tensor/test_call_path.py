"""Bindings behave as functions, and a call does its work once, however often it is repeated."""

import copy
import functools
import inspect
import pickle
import sys
import typing
import warnings
import weakref

import numpy as np
import pytest

import pyops
from pyops.nn import functional as F


def test_a_binding_is_like_a_function():
    for binding in (pyops.add, F.relu, pyops.linalg.det, pyops.Tensor.sum):
        assert pickle.loads(pickle.dumps(binding)) is copy.deepcopy(binding) is binding
        assert weakref.ref(binding)() is binding and inspect.isroutine(binding)
    wrapped = functools.wraps(F.gelu)(lambda: None)
    assert (wrapped.__name__, wrapped.__module__) == ("gelu", "pyops.nn.functional")
    assert str(inspect.signature(wrapped)) == "(input, *, approximate='none', out=None)"
    assert str(inspect.signature(pyops.ones(1).__radd__)) == "(other)"
    assert typing.get_type_hints(pyops.add) == {}
    assert repr(pyops.Tensor.sum).startswith("<function Tensor.sum at ")


def test_a_method_can_be_kept_and_called_later():
    add = pyops.tensor([1, 2]).add
    assert add(10, alpha=2).tolist() == [21, 22]


@pytest.mark.parametrize(
    "size", [(3, 2), [3, 2], pyops.Size([3, 2]), (np.int64(3), 2), range(3, 1, -1)]
)
def test_every_spelling_of_a_list_gives_the_same(size):
    x = pyops.arange(6)
    for view in (x.view(size), x.view(*size), x.view(size=size)):
        assert view.tolist() == [[0, 1], [2, 3], [4, 5]]


def test_a_converted_argument_picks_the_same_overload():
    x = pyops.tensor([[1.0, 5.0], [4.0, 2.0]])
    for dim in (1, np.int32(1)):
        assert x.max(dim).indices.tolist() == [1, 0]
    assert x.max(x.t()).tolist() == [[1, 5], [5, 2]]
    assert x.to(np.float64).dtype is x.to("cpu", pyops.float64).dtype is pyops.float64


def test_a_call_keeps_none_of_its_arguments():
    x, dims = pyops.ones(2, 3, requires_grad=True), [1, 0]
    before = sys.getrefcount(x), sys.getrefcount(dims)
    for _ in range(10):
        x.permute(dims), pyops.cat([x, x]), x.sum(axis=np.int64(0)), x * np.ones(3, np.float32)
        for arguments in ((dims, dims), ([7, 8],), (x, dims)):
            with pytest.raises((TypeError, IndexError)):
                x.permute(*arguments)
    del arguments
    assert (sys.getrefcount(x), sys.getrefcount(dims)) == before


def test_errors_name_what_was_passed():
    with pytest.raises(IndexError, match="out of range"):
        pyops.ones(2)[2**63]
    with pytest.raises(OverflowError, match=r"^pad\(\): 300 does not fit"):
        F.pad(pyops.ones(2, dtype=pyops.int8), (1, 1), value=300)
    with pytest.raises(RuntimeError, match=r"shapes \[2, 1\] and \[3\] and \[4\] cannot"):
        pyops.broadcast_tensors(pyops.ones(2, 1), pyops.ones(3), pyops.ones(4))


def test_every_call_warns():
    for _ in range(8):
        with warnings.catch_warnings(record=True, action="always") as caught:
            pyops.ones(2, dtype=pyops.complex64).float()
        assert len(caught) == 1


def test_a_call_that_fails_draws_at_most_once():
    def stream_after(weights):
        pyops.manual_seed(0)
        for _ in range(4):
            pyops.multinomial(pyops.ones(3), 2)
        if weights is not None:
            with pytest.raises(RuntimeError, match=r"^multinomial\(\)"):
                pyops.multinomial(weights, 2)
        return [pyops.rand(1).item() for _ in range(2)]

    assert stream_after(-pyops.ones(3))[0] in stream_after(None)


def test_a_subclass_keeps_its_own_methods():
    class Counting(pyops.Tensor):
        calls = 0

        def transpose(self, *dims):
            Counting.calls += 1
            return super().transpose(*dims)

    pyops.swapaxes(Counting(2, 2), 0, 1)
    assert Counting.calls == 1
