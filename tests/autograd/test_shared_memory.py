"""A gradient is that of the values which the forward pass saw, whoever writes to them later."""

import numpy as np
import pytest

import pyops
from generator.miniature import assert_close, double
from pyops.autograd import Function

VALUES = np.array([[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]])


def adopted(share):
    def make():
        array = VALUES.copy()
        return share(array), lambda: array.fill(9)

    return make


def exported(share, early):
    def make():
        tensor = pyops.tensor(VALUES)
        kept = [share(tensor)] if early else []
        return tensor, lambda: (kept[0] if early else share(tensor)).__setitem__(..., 9)

    return make


EXPORTS = {
    "numpy": pyops.Tensor.numpy,
    "asarray of a view": lambda tensor: np.asarray(tensor.t()),
    "a function of NumPy": lambda tensor: np.reshape(tensor, -1),
    "dlpack": np.from_dlpack,
    "data": lambda tensor: tensor.data,
    "data of data": lambda tensor: tensor.data.data[1],
}
SHARED = {
    "from_numpy": adopted(pyops.from_numpy),
    "a view of an array": adopted(lambda array: pyops.from_numpy(array[:, :][...])),
    "a read-only view": adopted(lambda array: pyops.from_numpy(np.broadcast_to(array, (2, 3)))),
    "from_dlpack": adopted(pyops.from_dlpack),
    **{f"{name}, before": exported(share, True) for name, share in EXPORTS.items()},
    **{f"{name}, after": exported(share, False) for name, share in EXPORTS.items()},
}


class Product(Function):
    @staticmethod
    def forward(ctx, weight, x):
        ctx.save_for_backward(x)
        return weight * x

    @staticmethod
    def backward(ctx, grad):
        return grad * ctx.saved_tensors[0], None


@pytest.mark.parametrize(
    "product",
    [
        pyops.mul,
        Product.apply,
        pyops.vmap(pyops.mul),
        lambda weight, x: weight.flatten() @ x.flatten(),
        lambda weight, x: (weight * 1).mul_(x),
        lambda weight, x: weight * x.expand(4, 2, 3) / 4,
    ],
)
@pytest.mark.parametrize("name", SHARED)
def test_a_later_write_does_not_change_the_gradient(name, product):
    for _ in range(4):
        weight, (x, overwrite) = double(np.ones((2, 3)), requires_grad=True), SHARED[name]()
        loss = product(weight, x).sum()
        overwrite()
        assert x[1].tolist() == [9, 9, 9]
        loss.backward()
        assert_close(weight.grad, VALUES)


def test_an_array_as_an_operand_or_an_index():
    weight, scale, index = double([1, 1, 1], requires_grad=True), np.array([2.0]), np.array([0])
    loss = (weight[index] * scale).sum()
    scale[0], index[0] = 5, 2
    loss.backward()
    assert weight.grad.tolist() == [2, 0, 0]


def test_a_saved_result():
    x = double([0.0], requires_grad=True)
    y = x.exp()
    y.detach().numpy()[0] = 5
    y.backward()
    assert x.grad.item() == 1


def test_a_write_from_before_the_sharing_is_still_refused():
    x = double([1.0])
    loss = double([1.0], requires_grad=True) * x
    x.add_(1).numpy()
    with pytest.raises(RuntimeError, match="in-place operation has changed it"):
        loss.backward()


def held_by(step):
    before = pyops.memory_allocated()
    result = step()
    assert result.requires_grad
    return pyops.memory_allocated() - before


def test_only_memory_that_others_can_write_to_is_copied_and_only_once():
    x, array = double(1.0, requires_grad=True), np.ones(1000)
    frozen, once_shared = np.ones(1000), pyops.ones(1000, dtype=pyops.float64)
    frozen.flags.writeable = False
    once_shared.numpy()
    for private in (pyops.from_numpy(np.ones((2, 500)).ravel()), frozen, once_shared):
        assert held_by(lambda: pyops.mul(x, private).sum()) == 0  # noqa: B023
    shared = pyops.from_numpy(array)
    assert 0 < held_by(lambda: sum((x * shared).sum() for _ in range(10))) < 2 * array.nbytes
    assert 0 < held_by(lambda: (x * shared.expand(50, -1)).sum()) < 2 * array.nbytes


def test_each_use_of_a_refilled_array_has_its_own_values():
    x, array, loss = double(1.0, requires_grad=True), np.ones(1000), 0
    shared = pyops.from_numpy(array)
    for value in (1, 1, 2, 4):
        array[-1] = value
        loss = loss + (x * shared).sum()
    loss.backward()
    assert x.grad.item() == 4 * 999 + 8
