"""The thin products that make up the gradient of a shared weight wait, and are then joined."""

import numpy as np
import pytest

import pyops
from pyops.nn import functional as F

WIDTH = 128


def draw(*shape):
    return np.random.default_rng(shape).normal(size=shape)


def steps(count):
    """The inputs, the results' gradients, and the weight's."""
    inputs, grads = draw(count, 16, WIDTH), draw(count, 16, WIDTH + 1)[..., 1:]
    return pyops.tensor(inputs), pyops.tensor(grads), np.einsum("tbo,tbi->oi", grads, inputs)


@pytest.mark.parametrize("count", [1, 2, 33, 70])
def test_every_step_counts(count):
    inputs, grads, expected = steps(count)
    leaf = pyops.tensor(draw(WIDTH, WIDTH), requires_grad=True)
    weight, seen = leaf * 2, []
    weight.register_hook(seen.append)
    total = sum((F.linear(x, weight) * g).sum() for x, g in zip(inputs, grads, strict=True))
    (total + weight[3].sum() + weight.sum()).backward()
    expected += 1 + (np.arange(WIDTH) == 3)[:, None]
    np.testing.assert_allclose(seen[0], expected, atol=1e-11)
    np.testing.assert_allclose(leaf.grad, 2 * expected, atol=1e-11)


def test_a_factor_that_changes_later_in_the_pass():
    inputs, grads, expected = steps(4)
    weight = pyops.tensor(draw(WIDTH, WIDTH), requires_grad=True)
    results = []
    for x in (each.clone() for each in inputs):
        x = x.requires_grad_()
        x.register_hook(lambda _, x=x: (x.detach().zero_(), None)[1])
        results.append(F.linear(x, weight))
    pyops.autograd.backward(results, list(grads))
    np.testing.assert_allclose(weight.grad, expected, atol=1e-11)


def test_a_second_derivative():
    inputs, grads, expected = steps(3)
    weight = pyops.tensor(draw(WIDTH, WIDTH), requires_grad=True)
    results = [F.linear(x, weight) for x in inputs.requires_grad_()]
    (first,) = pyops.autograd.grad(results, weight, list(grads), create_graph=True)
    np.testing.assert_allclose(first.detach(), expected, atol=1e-11)
    (second,) = pyops.autograd.grad(first.sum(), inputs)
    np.testing.assert_allclose(second, grads.sum(-1, keepdim=True).expand_as(inputs), atol=1e-11)


def test_a_tangent_through_a_thin_product():
    left, right, tangent = draw(WIDTH, 8), draw(8, WIDTH), draw(WIDTH, 9)[:, 1:]
    primals, tangents = (pyops.tensor(left),), (pyops.tensor(tangent),)
    _, pushed = pyops.func.jvp(lambda x: x @ pyops.tensor(right), primals, tangents)
    np.testing.assert_allclose(pushed, tangent @ right, atol=1e-12)
    wide = pyops.tensor(draw(WIDTH, WIDTH))
    _, pushed = pyops.func.jvp(lambda w: F.linear(pyops.tensor(right), w), (wide,), (wide,))
    np.testing.assert_allclose(pushed, right @ wide.numpy().T, atol=1e-12)
