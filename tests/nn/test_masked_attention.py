"""What is masked changes nothing, whatever it holds."""

import math

import numpy as np
import pytest

import pyops
from generator.miniature import assert_close, double, normal
from pyops import nn

PADDING = pyops.tensor([[0, 0, 0, 1], [1, 1, 1, 1], [0, 1, 0, 1]]).bool()


def results(module, run, *inputs):
    """The outputs, and the gradients of the inputs and the parameters."""
    pyops.manual_seed(0)
    leaves = [each.clone().requires_grad_() for each in inputs]
    outputs = [each for each in run(*leaves) if each is not None]
    loss = sum(each.sin().sum() for each in outputs)
    return [*outputs, *pyops.autograd.grad(loss, [*leaves, *module.parameters()])]


def assert_alike(found, wanted):
    for got, want in zip(found, wanted, strict=True):
        assert want.isfinite().all()
        assert_close(got, want.detach().numpy())


@pytest.mark.parametrize("garbage", [math.nan, -math.inf])
@pytest.mark.parametrize("batch_first", [False, True])
@pytest.mark.parametrize("need_weights", [False, True])
@pytest.mark.parametrize("mask", ["padding", "additive padding", "pairs"])
@pytest.mark.parametrize("dropout", [0, 0.5])
def test_masked_keys_and_values_reach_nothing(dropout, mask, need_weights, batch_first, garbage):
    attention = nn.MultiheadAttention(4, 2, dropout, batch_first=batch_first).double()
    masks = {
        "padding": {"key_padding_mask": PADDING},
        "additive padding": {"key_padding_mask": pyops.where(PADDING, -math.inf, 0.0)},
        "pairs": {"attn_mask": PADDING.repeat_interleave(2, 0)[:, None].expand(6, 2, 4)},
    }[mask]

    def run(*inputs):
        inputs = [each if batch_first else each.transpose(0, 1) for each in inputs]
        return attention(*inputs, need_weights=need_weights, **masks)

    query, (key, value) = double(normal(3, 2, 4)), double(normal(2, 3, 4, 4))
    spoilt = [each.masked_fill(PADDING[..., None], garbage) for each in (key, value)]
    assert_alike(
        results(attention, run, query, *spoilt), results(attention, run, query, key, value)
    )


def test_a_fully_padded_sequence_attends_to_nothing():
    attention, x = nn.MultiheadAttention(4, 2).double(), double(normal(3, 4))
    nn.init.ones_(attention.out_proj.bias)
    output, weights = attention(x, x, x, pyops.ones(3, dtype=pyops.bool))
    assert_close(output, np.ones((3, 4)))
    assert_close(weights, np.zeros((3, 3)))


def test_nan_reaches_just_the_queries_that_may_see_it():
    attention, (query, key) = nn.MultiheadAttention(4, 2).double(), double(normal(2, 4, 4))
    spoilt = key.clone()
    spoilt[2] = math.nan
    wanted, _ = attention(query, key, key, is_causal=True)
    for inputs in [(spoilt, key), (key, spoilt)]:
        output, _ = attention(query, *inputs, is_causal=True)
        assert output[2:].isnan().all()
        assert_close(output[:2], wanted[:2].detach().numpy())


@pytest.mark.parametrize("need_weights", [False, True])
def test_keys_beyond_the_last_causal_query_reach_nothing(need_weights):
    attention, query = nn.MultiheadAttention(4, 2).double(), double(normal(2, 3, 4))

    def run(cache):
        return attention(query, cache, cache, need_weights=need_weights, is_causal=True)

    cache = double(normal(4, 3, 4))
    spoilt = cache.index_fill(0, pyops.tensor([2, 3]), math.nan)
    assert_alike(results(attention, run, spoilt), results(attention, run, cache))


@pytest.mark.parametrize("norm_first", [False, True])
@pytest.mark.parametrize("batch_first", [False, True])
def test_padding_reaches_nothing_in_a_transformer(batch_first, norm_first):
    model = nn.Transformer(4, 2, 2, 2, 8, batch_first=batch_first, norm_first=norm_first).double()
    masks = {f"{name}_key_padding_mask": PADDING for name in ("src", "tgt", "memory")}

    def run(*inputs):
        output = model(*(each if batch_first else each.transpose(0, 1) for each in inputs), **masks)
        return [(output if batch_first else output.transpose(0, 1))[~PADDING]]

    inputs = double(normal(2, 3, 4, 4))
    spoilt = inputs.masked_fill(PADDING[..., None], math.nan)
    assert_alike(results(model, run, *spoilt), results(model, run, *inputs))
