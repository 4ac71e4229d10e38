"""Gradients and aliases that must not be lost, on a device."""

import copy
import math

import pytest

import pyops
from pyops import nn
from pyops.utils.checkpoint import checkpoint


def on_gpu(*numbers, **options):
    return pyops.tensor(numbers, dtype=pyops.float32, device="cuda", **options)


@pytest.mark.parametrize(("first", "then"), [("cpu", "cuda"), ("cuda", "cpu")])
def test_a_module_that_moves_between_the_passes_gets_its_gradient(first, then):
    layer = nn.Linear(2, 1, device=first)
    loss = layer(pyops.tensor([1.0, 2.0], device=first)).sum() + layer.bias[0]
    layer.to(then)
    loss.backward()
    found = [(each.grad.device.type, each.grad.tolist()) for each in layer.parameters()]
    assert found == [(then, [[1, 2]]), (then, [2])]


def test_a_checkpoint_draws_and_updates_once():
    norm, x = nn.BatchNorm1d(1, device="cuda"), on_gpu([1], [5], requires_grad=True)

    def step(x):
        norm(x)
        return x * pyops.rand(2, 1, device="cuda", generator=generator)

    generator = pyops.Generator()
    y = checkpoint(step, x)
    y.sum().backward()
    assert (x.grad * x).equal(y)
    assert (norm.running_mean.item(), norm.num_batches_tracked.item()) == (pytest.approx(0.3), 1)


def test_views_stay_together():
    flat = on_gpu(0, 1, 2)
    window, flat = copy.deepcopy((flat[1:], flat))
    flat.resize_(500)[:3].add_(1)
    assert window.tolist() == [2, 3]


@pytest.mark.parametrize("name", ["data", "__cuda_array_interface__"])
def test_a_saved_tensor_keeps_its_values(name):
    weight, x = on_gpu(1, 1, requires_grad=True), on_gpu(2, 3)
    loss, shared = (weight * x).sum(), getattr(x, name)
    (shared if name == "data" else x).zero_()
    loss.backward()
    assert weight.grad.tolist() == [2, 3]


def test_half_parameters_step_and_are_clipped_in_float32():
    weight = pyops.zeros(4, dtype=pyops.float16, device="cuda")
    weight.grad = pyops.full_like(weight, 60000)
    assert nn.utils.clip_grad_norm_(weight, 2e-4).item() == 120000
    pyops.optim.Adam([weight], lr=0.5).step()
    assert weight.tolist() == [-0.5] * 4


def test_nan_in_padding_reaches_nothing():
    attention, x = nn.MultiheadAttention(2, 1, device="cuda"), on_gpu([1, 2], [math.nan, 0])
    output, weights = attention(x, x, x, pyops.tensor([False, True], device="cuda"))
    assert weights.tolist() == [[1, 0], [1, 0]] and output.isfinite().all()
