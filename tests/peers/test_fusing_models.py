"""Whole models and ordinary functions are fused as they are written."""

import copy
import pickle

import numpy as np
import pytest
import torch
import transformers

import pyops
from benchmarks import fused_numpy, fused_torch
from pyops._fusion import torch_backend

SMALL = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 4}
MODELS = {
    "Llama": {**SMALL, "intermediate_size": 48, "num_key_value_heads": 2, "vocab_size": 50},
    "GPT2": {**SMALL, "vocab_size": 50, "bos_token_id": 0, "eos_token_id": 0},
    "Bert": {**SMALL, "intermediate_size": 48, "vocab_size": 50},
    "ViT": {**SMALL, "intermediate_size": 48, "image_size": 16, "patch_size": 4},
}


def assert_same_slopes(results, inputs):
    weights = torch.randn_like(results[1])
    torch.testing.assert_close(*results, rtol=1e-4, atol=1e-4)
    slopes = (torch.autograd.grad(each, inputs, weights, allow_unused=True) for each in results)
    for got, want in zip(*slopes, strict=True):
        scale = 1 if want is None else max(want.abs().max().item(), 1)
        torch.testing.assert_close(got, want, rtol=1e-4, atol=1e-4 * scale)


@pytest.mark.parametrize("attention", ["sdpa", "eager"])
@pytest.mark.parametrize("name", MODELS)
def test_transformers(name, attention):
    config = getattr(transformers, f"{name}Config")(**MODELS[name], attn_implementation=attention)
    model = getattr(transformers, f"{name}Model")(config).train(attention == "eager")
    x = torch.randn(2, 3, 16, 16) if name == "ViT" else torch.randint(50, (2, 9))
    fused, results = pyops.fuse(model), []
    for each in (fused, model):
        torch.manual_seed(0)
        results.append(each(x).last_hidden_state)
    assert type(results[0]) is torch.Tensor
    assert_same_slopes(results, [*model.parameters()])
    lines = fused.explain(x).splitlines()
    assert sum(line.startswith("kernel") for line in lines) > 10
    assert not [line for line in lines if line.startswith("library") and "linear" in line]


@pytest.mark.parametrize("name", fused_torch.FUNCTIONS)
def test_functions_of_tensors(name):
    function, make = fused_torch.FUNCTIONS[name]
    arguments = make(8)
    results = [each(*arguments) for each in (pyops.fuse(function, strict=True), function)]
    if isinstance(results[0], tuple):
        results = [torch.cat(each) for each in results]
    assert_same_slopes(results, [each for each in arguments if each.requires_grad])


@pytest.mark.parametrize("name", fused_numpy.FUNCTIONS)
def test_functions_of_arrays(name):
    function, make = fused_numpy.FUNCTIONS[name]
    arguments = make(8)
    got, want = pyops.fuse(function, strict=True)(*arguments), function(*arguments)
    np.testing.assert_allclose(got, want, rtol=1e-5, atol=1e-6, strict=True)


def test_a_fused_module_is_the_module():
    model = torch.nn.Sequential(torch.nn.Linear(3, 4), torch.nn.BatchNorm1d(4), torch.nn.SiLU())
    plain, fused, x = copy.deepcopy(model), pyops.fuse(model), torch.randn(5, 3)
    assert isinstance(fused, torch.nn.Sequential) and fused[0] is model[0]
    torch.testing.assert_close(fused(x), plain(x))
    torch.testing.assert_close(fused.state_dict(), plain.state_dict())
    fused.eval()
    assert not model.training
    torch.testing.assert_close(pickle.loads(pickle.dumps(fused))(x), plain.eval()(x))


def test_gradients_of_the_second_order_inside_and_outside():
    def penalty(x, weight):
        field = (x[:, 1:] * weight - x[:, :-1]).tanh().sum(-1)
        (slope,) = torch.autograd.grad(field.sum(), x, create_graph=True)
        return slope.square().sum(-1) + field

    x, weight = torch.randn(4, 6, requires_grad=True), torch.randn(5, requires_grad=True)
    assert_same_slopes([pyops.fuse(penalty)(x, weight), penalty(x, weight)], [x, weight])


def test_torch_compile_finds_the_backend():
    model = torch.nn.Sequential(torch.nn.Linear(3, 4), torch.nn.GELU(), torch.nn.LayerNorm(4))
    compiled = torch.compile(model, backend="pyops", fullgraph=True)
    assert torch._dynamo.lookup_backend("pyops") is torch_backend
    for rows in (5, 7, 9):
        x = torch.randn(rows, 3)
        results = compiled(x), model(x)
        assert results[0].grad_fn.name().startswith("Fused")
        assert_same_slopes(results, [*model.parameters()])
