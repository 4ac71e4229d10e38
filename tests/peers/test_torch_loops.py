"""Formulas with loops or random numbers, on PyTorch's tensors and under `register_torch`."""

import pytest
import torch
from torch.autograd import gradcheck

import pyops
from generator.looping_operators import source_of
from generator.miniature import load
from pyops.interop import register_torch


@pytest.fixture(scope="module")
def libraries(tmp_path_factory):
    source = "".join(map(source_of, ["halvings", "project", "jittered"]))
    pack = load(tmp_path_factory.mktemp("loops"), source)
    return {"called directly": pack, "registered": register_torch(pack, "loops")}


@pytest.fixture(params=["called directly", "registered"])
def ops(libraries, request):
    return libraries[request.param]


def leaf(*shape):
    generator = torch.Generator().manual_seed(sum(shape))
    return torch.rand(shape, dtype=torch.float64, generator=generator, requires_grad=True)


def seeded(function, *arguments, seed=0):
    torch.manual_seed(seed)
    return function(*arguments)


def test_a_pointwise_while(ops):
    x = torch.tensor([0.5, 3, 100], dtype=torch.float64, requires_grad=True)
    rest, steps = ops.halvings(x)
    assert (rest.tolist(), steps.tolist()) == ([0.5, 0.75, 100 / 128], [0, 2, 7])
    assert torch.autograd.grad(rest.sum(), x)[0].tolist() == [1, 1 / 4, 1 / 128]


@pytest.mark.parametrize("dim", [0, 1])
def test_a_rowwise_while(ops, dim):
    x, total = leaf(4, 4), leaf(4)
    torch.testing.assert_close(ops.project(x, total, [dim])[0].sum(dim), total)
    assert gradcheck(lambda x, total: ops.project(x, total, [dim]), (x, total))


def test_pytorchs_seed_decides_and_ours_does_not(ops):
    x, ours = leaf(3, 4), pyops.get_rng_state()
    first, second = seeded(ops.jittered, x), ops.jittered(x)
    assert seeded(ops.jittered, x).equal(first) and pyops.get_rng_state().equal(ours)
    assert not second.equal(first) and not seeded(ops.jittered, x, seed=1).equal(first)
    assert gradcheck(lambda x: seeded(ops.jittered, x, 0), x)


def test_opcheck(libraries):
    ops = libraries["registered"]
    results = [
        torch.library.opcheck(ops.halvings, (leaf(5).detach().mul(9).requires_grad_(),)),
        torch.library.opcheck(ops.project, (leaf(3, 4), leaf(4), [0])),
    ]
    assert {outcome for each in results for outcome in each.values()} == {"SUCCESS"}


def test_a_compiled_graph_keeps_equal_draws_apart(libraries):
    jittered = libraries["registered"].jittered
    both = torch.compile(lambda x: (jittered(x), jittered(x)), fullgraph=True, backend="aot_eager")
    x = leaf(3, 4)
    first, second = seeded(both, x)
    assert not first.equal(second) and first.equal(eager := seeded(jittered, x))
    assert torch.autograd.grad(first.sum(), x)[0].equal(torch.autograd.grad(eager.sum(), x)[0])
