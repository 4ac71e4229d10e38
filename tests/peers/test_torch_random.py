"""Random numbers for PyTorch's tensors come from PyTorch's generators."""

import types

import pytest
import torch
from torch.nn import functional
from torch.utils.checkpoint import checkpoint

import pyops
from pyops.interop import _torch_random

DRAWS = {
    "dropout": lambda x: pyops.nn.functional.dropout(x, 0.5),
    "randn_like": lambda x: x * pyops.randn_like(x),
    "bernoulli": lambda x: x * pyops.bernoulli(x.detach() / 2),
    "fused": pyops.fuse(lambda x: pyops.nn.functional.dropout(x, 0.5) * 2),
    "fused from PyTorch": pyops.fuse(lambda x: functional.dropout(x, 0.5) * 2),
}


def seeded(function, x, seed=0):
    torch.manual_seed(seed)
    return function(x)


@pytest.mark.parametrize("name", DRAWS)
def test_pytorchs_seed_decides_and_ours_does_not(name):
    draw, x, ours = DRAWS[name], torch.ones(200), pyops.get_rng_state()
    first, second = seeded(draw, x), draw(x)
    assert pyops.get_rng_state().equal(ours)
    assert seeded(draw, x).equal(first)
    assert not second.equal(first) and not seeded(draw, x, 1).equal(first)


@pytest.mark.parametrize("name", DRAWS)
@pytest.mark.parametrize("reentrant", [False, True])
def test_a_checkpoint_repeats_the_draws(name, reentrant):
    x, w = torch.ones(200, requires_grad=True), torch.ones(200, requires_grad=True)
    y = checkpoint(lambda x, w: DRAWS[name](x) * w, x, w, use_reentrant=reentrant)
    y.sum().backward()
    assert x.grad.equal(y) and w.grad.equal(y)


def test_only_a_draw_from_no_named_generator_advances_pytorchs():
    x, before = torch.ones(4), torch.get_rng_state()
    pyops.nn.functional.dropout(x, 0.5, training=False)
    got = pyops.bernoulli(x / 2, generator=pyops.Generator().manual_seed(3))
    want = pyops.bernoulli(pyops.ones(4) / 2, generator=pyops.Generator().manual_seed(3))
    assert got.tolist() == want.tolist() and torch.get_rng_state().equal(before)


@pytest.mark.parametrize(
    "function",
    [
        lambda x: x + torch.randn_like(x) * torch.rand_like(x),
        lambda x: functional.dropout(x, 0.3) + x,
        lambda x: functional.dropout(x * 2, 0.3, inplace=True),
        lambda x: torch.dropout(x, 0.3, False) * torch.randint_like(x, 5),
        lambda x: functional.dropout1d(x, 0.3) + 1,
        lambda x: pyops.nn.functional.dropout(x, 0.3) + 1,
    ],
)
def test_fusing_changes_no_draw(function):
    for x in (torch.ones(20, 30), torch.ones(30, 20).T):
        assert seeded(pyops.fuse(function), x).equal(seeded(function, x))


def test_a_gpus_generator_is_advanced_by_its_offset(monkeypatch):
    state = {"seed": 5, "offset": 0}
    generator = types.SimpleNamespace(
        initial_seed=lambda: state["seed"],
        get_offset=lambda: state["offset"],
        set_offset=lambda offset: state.update(offset=offset),
    )
    monkeypatch.setattr(torch.cuda, "default_generators", (None, generator))
    seeds = []
    for change in ({}, {}, {"offset": 0}, {"offset": 0, "seed": 6}):
        state.update(change)
        seeds.append(_torch_random._next_seed(torch.device("cuda", 1)))
    assert (seeds[0] == seeds[2], len(set(seeds)), state["offset"]) == (True, 3, 4)
