"""Changes to which elements a tensor stands for: t_, unsqueeze_, detach_, out= and data."""

import numpy as np
import pytest

import pyops
from operators.finite_differences import check_gradients

RESHAPINGS = {
    "t_": (lambda x: x.t_(), np.transpose),
    "swapaxes_": (lambda x: x.swapaxes_(0, -1), np.transpose),
    "unsqueeze_ and squeeze_": (
        lambda x: x.unsqueeze_(0).unsqueeze_(2).squeeze_(0),
        lambda a: a[:, None],
    ),
    "as_strided_": (lambda x: x.as_strided_((2,), (3,), 1), lambda a: a[:, 1]),
}
VALUES = np.arange(1.0, 7.0).reshape(2, 3)


@pytest.mark.parametrize("name", RESHAPINGS)
def test_the_tensor_itself_changes_and_keeps_its_memory(name):
    change, reference = RESHAPINGS[name]
    tensor = pyops.from_numpy(VALUES)
    assert change(tensor) is tensor
    assert tensor.tolist() == reference(VALUES).tolist()
    assert np.shares_memory(tensor.numpy(), VALUES)


@pytest.mark.parametrize("name", RESHAPINGS)
def test_older_views_follow_later_writes(name):
    def program(x, factor):
        base = x.clone()
        row = base[1]
        RESHAPINGS[name][0](base).mul_(factor)
        row.sin_()
        return base.square(), row

    check_gradients(program, [VALUES, np.array(0.3)])


def test_a_leaf_is_reshaped_only_under_no_grad():
    x = pyops.ones(2, 3, requires_grad=True)
    with pytest.raises(RuntimeError, match="leaf"):
        x.t_()
    with pyops.no_grad():
        x.t_()
    (x * 2).sum().backward()
    assert (x.is_leaf, x.grad.tolist()) == (True, [[2, 2]] * 3)


def test_detach_in_place():
    x = pyops.ones(2, requires_grad=True)
    y = x * 2
    assert y.detach_() is y
    assert (y.requires_grad, x.detach_().requires_grad) == (False, False)


def test_a_pause_in_requires_grad_does_not_lose_an_older_graph():
    x = pyops.tensor(3.0, requires_grad=True)
    y = x * x
    x.requires_grad_(False).requires_grad_(True)
    y.backward()
    assert x.grad.item() == 6


def test_a_leaf_with_new_data_gets_gradients_of_the_new_shape():
    x = pyops.ones(2, requires_grad=True)
    x.data = pyops.full((3,), 2.0, dtype=pyops.float64)
    (x * x).sum().backward()
    assert (x.grad.dtype, x.grad.tolist()) == (pyops.float64, [4, 4, 4])


def test_out_is_resized_unless_others_rely_on_its_memory():
    ones, out = pyops.ones(3), pyops.empty(0, dtype=pyops.float64)
    assert pyops.neg(ones, out=out) is out
    assert (out.dtype, out.tolist()) == (pyops.float64, [-1, -1, -1])
    with pytest.raises(RuntimeError, match="shape"):
        pyops.neg(ones, out=out[:2])
    with pytest.warns(UserWarning, match="resized"):
        assert pyops.sum(ones, out=out).tolist() == 3


def test_an_update_through_data_keeps_views_and_version_checks():
    x = pyops.ones(3, requires_grad=True)
    y, head = x * 1, x[:2]
    view = y[:2]
    y.data *= 1
    view.mul_(5)
    assert pyops.autograd.grad(y.sum(), x)[0].tolist() == [5, 5, 1]
    x.data -= 1
    loss = head.square().sum()
    with pyops.no_grad():
        x -= 1
    with pytest.raises(RuntimeError, match="in-place"):
        loss.backward()


def test_views_keep_their_history_when_the_base_is_detached_or_made_a_leaf():
    x = pyops.ones(3)
    constant = x[:2]
    y = x.requires_grad_() * 2
    view = y[:2]
    y.detach_()
    (constant.sum() + view.sum() + x.sum()).backward()
    assert x.grad.tolist() == [3, 3, 1]


def test_the_tensor_constructor_keeps_history():
    x = pyops.ones(2, requires_grad=True)
    pyops.Tensor(x * 2).sum().backward()
    assert x.grad.tolist() == [2, 2]


@pytest.mark.parametrize(
    "make",
    [
        lambda x: x @ pyops.ones(2, 2),
        lambda x: x.repeat(1, 1, 1),
        lambda x: pyops.nn.functional.group_norm(x, 1),
    ],
)
def test_a_result_from_under_no_grad_takes_recorded_changes(make):
    with pyops.no_grad():
        y = make(pyops.ones(2, 2, 2, requires_grad=True))
    shift = pyops.ones(2, requires_grad=True)
    y += shift
    y += shift
    y[0] *= 3
    y.sum().backward()
    assert shift.grad.tolist() == [2 * (2 * 3 + 2)] * 2
