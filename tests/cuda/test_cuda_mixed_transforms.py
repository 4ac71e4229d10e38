"""Derivatives and vmap across devices."""

import pytest
from cpu_twins import assert_on_gpu, gpu

import pyops
from pyops import func


@pytest.mark.parametrize(
    "function", [lambda a: a + gpu([5.0, 6.0]), lambda a: gpu([5.0, 6.0]).copy_(a)]
)
def test_a_tangent_is_on_its_tensors_device(function):
    _, tangent = func.jvp(function, (pyops.tensor(2.0),), (pyops.tensor(3.0),))
    assert_on_gpu(tangent, [3, 3])


@pytest.mark.parametrize("jacobian", [func.jacrev, func.jacfwd])
def test_a_jacobian_spans_devices(jacobian):
    both = jacobian(lambda a, x: (a * x, x.cpu() * 3), (0, 1))
    blocks = both(pyops.tensor(2.0), gpu([5.0, 6.0]))
    assert [[block.tolist() for block in row] for row in blocks] == [
        [[5, 6], [[2, 0], [0, 2]]],
        [[0, 0], [[3, 0], [0, 3]]],
    ]


def test_an_unused_outputs_zeros_are_on_its_device():
    class Both(pyops.autograd.Function):
        @staticmethod
        def forward(ctx, x):
            return x.cpu() * 2, x * 3

        @staticmethod
        def backward(ctx, here, there):
            assert here.is_cpu and there.is_cuda
            return here.cuda() * 2 + there * 3

    x = gpu([1.0]).requires_grad_()
    assert [pyops.autograd.grad(Both.apply(x)[i], x)[0].item() for i in (0, 1)] == [2, 3]


def test_scalars_mix_under_vmap():
    rows, scales = gpu([[1.0, 2.0], [3.0, 4.0]]), pyops.tensor([10.0, 100.0], requires_grad=True)
    products = func.vmap(pyops.mul)(scales, rows)
    assert_on_gpu(products, [[10, 20], [300, 400]])
    assert pyops.autograd.grad(products.sum(), scales)[0].tolist() == [3, 7]
    added = func.vmap(lambda row: row.clone().add_(pyops.tensor(1.0)))(rows)
    assert_on_gpu(added, [[2, 3], [4, 5]])
    assert func.vmap(pyops.mul)(scales.double(), rows).dtype is pyops.float32
    with pytest.raises(RuntimeError, match="cpu"):
        func.vmap(lambda a, b: a.add_(b))(pyops.zeros(2), rows[0])
