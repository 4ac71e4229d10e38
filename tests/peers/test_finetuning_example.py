"""examples/finetune.py leaves the losses and gradients of `transformers`' models as they are."""

import collections
import copy
import runpy

import pytest
import torch
import transformers

from generator.miniature import ROOT

EXAMPLE = runpy.run_path(str(ROOT / "examples/finetune.py"))
SIZES = {"vocab_size": 50, "hidden_size": 24, "num_hidden_layers": 2, "initializer_range": 0.2}
HEADS = {"num_attention_heads": 6, "num_key_value_heads": 2, "intermediate_size": 40}
CONFIGS = {
    "llama": transformers.LlamaConfig(**SIZES, **HEADS),
    "mamba": transformers.MambaConfig(**SIZES, state_size=5),
    "mamba, other biases": transformers.MambaConfig(**SIZES, use_bias=True, use_conv_bias=False),
}
TOKENS = torch.randint(3, 50, (3, 13), generator=torch.Generator().manual_seed(0))


def twins(name):
    torch.manual_seed(0)
    stock = transformers.AutoModelForCausalLM.from_config(CONFIGS[name])
    with torch.no_grad():
        for parameter in stock.parameters():  # so that no bias is zero, and no gain is one
            parameter += 0.1 * torch.randn_like(parameter)
    return EXAMPLE["use_catalogue"](copy.deepcopy(stock)), stock


@pytest.mark.parametrize("padded", [False, True])
@pytest.mark.parametrize("name", CONFIGS)
def test_the_loss_and_the_gradients(name, padded):
    mask = torch.arange(13) >= torch.tensor([[0], [4], [1]]) * padded
    labels = TOKENS.masked_fill(~mask, -100)

    def loss_and_gradients(model):
        given = {"attention_mask": mask.long() if padded else None, "use_cache": False}
        loss = model(TOKENS, labels=labels, **given).loss
        loss.backward()
        return {"loss": loss} | {name: value.grad for name, value in model.named_parameters()}

    torch.testing.assert_close(*map(loss_and_gradients, twins(name)))


@pytest.mark.parametrize(
    ("name", "wanted"),
    [
        ("llama", {"rms_norm": 5, "swiglu": 2, "rope": 4, "causal_attention": 2}),
        ("mamba", {"rms_norm": 3, "swiglu": 2, "causal_conv1d": 2, "selective_scan": 2}),
    ],
)
def test_only_the_changed_model_calls_the_operators(monkeypatch, name, wanted):
    ops, calls = EXAMPLE["operators"](), collections.Counter()

    def counted(name, function):
        return lambda *arguments: calls.update([name]) or function(*arguments)

    for operator in EXAMPLE["OPERATORS"]:
        monkeypatch.setattr(ops, operator, counted(operator, getattr(ops, operator)))
    for model in twins(name):
        model(TOKENS, use_cache=False)
    assert calls == wanted


@pytest.mark.parametrize("name", ["llama", "mamba"])
def test_training_and_then_generating(name):
    models = twins(name)
    ours, stock = (EXAMPLE["finetune"](model, TOKENS, 4, 1e-2) for model in models)
    assert ours == pytest.approx(stock, rel=1e-4)
    assert ours[-1] < ours[0]
    texts = [model.eval().generate(TOKENS, max_new_tokens=4) for model in models]
    assert torch.equal(*texts)


def test_models_that_it_refuses():
    with pytest.raises(ValueError, match="bfloat16"):
        EXAMPLE["use_catalogue"](twins("llama")[1].bfloat16())
    other = transformers.GPT2Model(transformers.GPT2Config(n_embd=4, n_head=1, n_layer=1))
    with pytest.raises(ValueError, match="got gpt2"):
        EXAMPLE["use_catalogue"](other)
