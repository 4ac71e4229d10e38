"""Where gradients end up, and when."""

import itertools

import numpy as np
import pytest

import pyops
from generator.miniature import assert_close, double, normal
from pyops import nn
from pyops.autograd import grad
from pyops.utils.checkpoint import checkpoint


def assert_apart(*tensors):
    arrays = [tensor.detach().numpy() for tensor in tensors]
    assert not any(np.shares_memory(a, b) for a, b in itertools.combinations(arrays, 2))


PASSING_ON = [
    pyops.add,
    lambda a, b: (a.t() + b.t()).t(),
    lambda a, b: pyops.cat([a, b]).view(2, 2, 2).sum(0),
    lambda a, b: (a + b).exp(),
]


@pytest.mark.parametrize("create_graph", [False, True])
@pytest.mark.parametrize("function", PASSING_ON)
def test_the_results_of_grad_share_no_memory(function, create_graph):
    a, b = (double(normal(2, 2, seed=seed), requires_grad=True) for seed in (1, 2))
    y, seed = function(a, b), double(normal(2, 2))
    found = grad(y, (a, b, a, y), seed, create_graph=create_graph)
    assert_apart(*found, seed, y)
    assert found[0].equal(found[1]) and found[0].equal(found[2]) and found[3].equal(seed)


@pytest.mark.parametrize("function", PASSING_ON)
def test_nor_do_those_of_the_transforms(function):
    a, b, seeds = double(normal(2, 2)), double(normal(2, 2)), double(normal(3, 2, 2))
    pull = pyops.func.vjp(function, a, b)[1]
    assert_apart(*pull(seeds[0]), seeds)
    assert_apart(*pyops.vmap(pull)(seeds), seeds)
    assert_apart(*pyops.func.grad(lambda a, b: function(a, b).sin().sum(), (0, 1))(a, b))
    assert_apart(*pyops.func.jacrev(function, (0, 1))(a, b))
    y = function(a.requires_grad_(), b.requires_grad_())
    assert_apart(*grad(y, (a, b), seeds, is_grads_batched=True), seeds)


@pytest.mark.parametrize("dtype", [pyops.float64, pyops.float16])
@pytest.mark.parametrize("how", ["backward", "inputs", "grad"])
def test_a_module_that_is_converted_between_the_passes_gets_its_gradient(how, dtype):
    layer = nn.Linear(2, 1, bias=False)
    layer.shift = nn.Buffer(pyops.zeros(1, requires_grad=True))
    before = (layer(pyops.tensor([1.0, 2.0])) + 3 * layer.shift + layer.weight[0, 1]).sum()
    layer.to(dtype)
    loss, leaves = before + layer.weight.sum(), (layer.weight, layer.shift)
    if how == "grad":
        found = grad(loss, leaves)
    else:
        loss.backward(inputs=leaves if how == "inputs" else None)
        found = [leaf.grad for leaf in leaves]
    assert [(each.dtype, each.tolist()) for each in found] == [(dtype, [[2, 4]]), (dtype, [3])]


def test_a_leaf_that_cannot_take_its_gradient_is_named():
    weight, other = pyops.ones(2, requires_grad=True), pyops.ones(2, requires_grad=True)
    loss = (other + weight).sum()
    weight.data = pyops.ones(3)
    with pytest.raises(RuntimeError, match=r"leaf of shape \[2\] has become .* shape \[3\]"):
        loss.backward()
    assert other.grad is None
    layer = nn.Linear(2, 1, device="meta")
    loss = layer(pyops.ones(2, device="meta")).sum()
    layer.to_empty(device="cpu")
    with pytest.raises(RuntimeError, match="since the forward pass"):
        loss.backward()


@pytest.mark.parametrize(
    "apply",
    [
        lambda layer, x: layer(x),
        lambda layer, x: layer.bias + layer.weight.t().t() @ x,
        lambda layer, x: checkpoint(layer, x),
    ],
)
def test_an_optimiser_can_step_within_the_pass(apply):
    layers = [nn.Linear(3, 3).double() for _ in range(4)]
    leaves, events = [leaf for layer in layers for leaf in layer.parameters()], []

    def loss():
        x = double(normal(3))
        for depth, layer in enumerate(layers):
            x = apply(layer, x).tanh()
            x.register_hook(lambda _, depth=depth: events.append(depth))
        return x.sum()

    def step(leaf):
        assert [each for each in leaves if each.grad is not None] == [leaf]
        events.append("step")
        leaf -= leaf.grad
        leaf.grad = None

    wanted = [leaf.detach() - each for leaf, each in zip(leaves, grad(loss(), leaves), strict=True)]
    events.clear()
    for leaf in leaves:
        leaf.register_post_accumulate_grad_hook(step)
    loss().backward()
    assert events == [each for depth in (3, 2, 1, 0) for each in (depth, "step", "step")]
    for leaf, each in zip(leaves, wanted, strict=True):
        assert_close(leaf, each)


def test_such_a_hook_sees_a_whole_gradient_once_and_only_if_it_is_accumulated():
    shared, other, seen = double(2.0, requires_grad=True), double(1.0, requires_grad=True), []
    shared.register_post_accumulate_grad_hook(lambda leaf: seen.append(leaf.grad.item()))
    loss = (shared * other).square() * shared
    grad(loss, shared, retain_graph=True)
    loss.backward(inputs=other, retain_graph=True)
    loss.backward()
    assert seen == [12]


@pytest.mark.parametrize("size", [4, 4096])
@pytest.mark.parametrize("part", [lambda a: a, lambda a: a[:], lambda a: a.view()[::-1]])
def test_a_gradient_from_an_array_that_someone_holds_is_copied(size, part):
    kept, x = np.ones(size), pyops.zeros(size, dtype=pyops.float64, requires_grad=True)
    x.register_hook(lambda _: pyops.from_numpy(part(kept)))
    (found,) = grad(x.sum(), x)
    x.sum().backward()
    kept[:] = 7
    assert found.tolist() == x.grad.tolist() == [1] * size
