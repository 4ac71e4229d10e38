"""Tensors that share memory go on doing so, in a deep copy and after resizing."""

import copy
import itertools
import operator

import numpy as np
import pytest

import pyops
from pyops import nn

VIEWS = {
    "whole": lambda x: x,
    "window": lambda x: x[2:5],
    "reversed": lambda x: x[::-2],
    "repeated": lambda x: x[1:2].expand(3),
    "matrix": lambda x: x.view(2, 3).t(),
    "bits": lambda x: x.view(pyops.int32),
    "data": lambda x: x.data[:4],
    "parameter": nn.Parameter,
}


@pytest.mark.parametrize("names", list(itertools.permutations(VIEWS, 2)), ids=" and ".join)
def test_a_deep_copy_keeps_views_together(names):
    flat = pyops.arange(6.0)
    *views, twin = copy.deepcopy([*(VIEWS[name](flat) for name in names), flat])
    twin.detach().mul_(-2)
    for name, view in zip(names, views, strict=True):
        wanted = VIEWS[name](pyops.arange(6.0) * -2)
        assert type(view) is type(wanted) and view.tolist() == wanted.tolist()
    assert flat.tolist() == [0, 1, 2, 3, 4, 5]


def test_a_deep_copy_keeps_weights_tied_and_gradients_flat():
    model = nn.Sequential(nn.Linear(2, 3), nn.Linear(3, 2))
    model[1].weight = nn.Parameter(model[0].weight.t())
    twin = copy.deepcopy(model)
    nn.init.zeros_(twin[0].weight)
    assert not twin[1].weight.any() and model[1].weight.all()
    leaf, flat = pyops.ones(2, requires_grad=True), pyops.zeros(3)
    leaf.grad = flat[1:]
    leaf, flat = copy.deepcopy((leaf, flat))
    leaf.sum().backward()
    assert flat.tolist() == [0, 1, 1]


def test_a_deep_copy_of_one_slice_is_no_larger_than_it():
    large, before = pyops.zeros(1000, 1000), pyops.memory_allocated()
    column = copy.deepcopy(large[:, 0])
    assert pyops.memory_allocated() - before - large.nbytes < 2 * column.nbytes


def test_a_write_through_a_copied_view_reaches_the_history_of_the_others():
    flat, x = pyops.zeros(4), pyops.ones(2, requires_grad=True)
    left, right = copy.deepcopy((flat[:2], flat[1:]))
    left.copy_(x)
    right.sum().backward()
    assert x.grad.tolist() == [0, 1]


GROWING = [lambda x: x.resize_(3000), lambda x: pyops.neg(pyops.ones(3000), out=x.resize_(0))]


@pytest.mark.parametrize("grow", GROWING)
@pytest.mark.parametrize("through", [lambda x: x, lambda x: x.data, lambda x: x.detach()])
def test_views_follow_memory_that_grows(through, grow):
    flat = pyops.arange(6.0)
    views = {name: view(flat) for name, view in VIEWS.items()}
    grow(through(flat)).copy_(pyops.arange(3000.0) + 1)
    for name, view in views.items():
        assert name == "whole" or view.tolist() == VIEWS[name](pyops.arange(6.0) + 1).tolist()


@pytest.mark.filterwarnings("ignore:.*yet it is resized")
def test_an_output_that_has_views_is_resized_again_and_again():
    out = pyops.zeros(4)
    head = out[:2]
    for size in (500, 3, 900):
        pyops.full((size,), float(size), out=out)
        assert (len(out), head.tolist()) == (size, [size, size])
    with pytest.raises(RuntimeError, match="cannot be stored"):
        pyops.ones(3, out=head)


def test_a_view_that_grows_takes_its_base_along():
    base, x = pyops.arange(4.0), pyops.ones(5, requires_grad=True)
    tail = base[2:].resize_(5)
    assert tail[:2].tolist() == [2, 3]
    tail.copy_(7 * x)
    assert base.tolist() == [0, 1, 7, 7]
    (base.sum() + tail.sum()).backward()
    assert x.grad.tolist() == [14, 14, 7, 7, 7]


def test_growing_neither_disturbs_a_saved_tensor_nor_hides_a_write():
    x, scale = pyops.ones(2, requires_grad=True), pyops.tensor([2.0, 3.0])
    loss = (x * scale).sum()
    scale.resize_(1000).zero_()
    assert pyops.autograd.grad(loss, x)[0].tolist() == [2, 3]
    loss = (x * scale[:2]).sum()
    scale.add_(1).resize_(2000)
    with pytest.raises(RuntimeError, match="in-place operation has changed it"):
        loss.backward()


@pytest.mark.parametrize("grow", GROWING)
def test_memory_that_numpy_shares_cannot_grow(grow):
    array, own = np.ones(4, np.float32), pyops.ones(4)
    exported = own.numpy()
    for tensor in (pyops.from_numpy(array), own):
        with pytest.raises(RuntimeError, match="another library shares its memory"):
            grow(tensor)
    assert array.tolist() == exported.tolist() == [1, 1, 1, 1]
    del exported
    unreachable = pyops.from_numpy(np.ones(4, np.float32))
    assert len(grow(own)) == len(grow(unreachable)) == 3000


@pytest.mark.parametrize("shape", [(), (1,), (1, 1)])
@pytest.mark.parametrize("truth", [False, True])
def test_a_mask_of_one_element_is_no_position(shape, truth):
    mask, array = pyops.full(shape, truth), np.full((*shape, 2), 7.0)
    np.testing.assert_array_equal(array[mask], array[np.full(shape, truth)], strict=True)
    with pytest.raises(TypeError, match="one integer is an index"):
        operator.index(mask)
    assert operator.index(mask.long()) == truth
