"""Fused and unfused, a random program gives the same results, gradients and changed inputs."""

import os

import numpy as np
import pytest
import torch
from random_programs import NumPy, Torch, inputs, program

import pyops

FIRST, COUNT = map(int, os.environ.get("FUSE_SEEDS", "0,25").split(","))
SEEDS = range(FIRST, FIRST + COUNT)


def assert_agree(got, want):
    assert (type(got), got.dtype, got.shape) == (type(want), want.dtype, want.shape)
    got, want = (np.asarray(x.detach() if isinstance(x, torch.Tensor) else x) for x in (got, want))
    if want.dtype.kind == "f":  # some steps may have been in float32
        np.testing.assert_allclose(got, want, rtol=1e-4, atol=1e-5 * max(np.abs(want).max(), 1))
    else:
        np.testing.assert_array_equal(got, want)


def explained(function, tensors):
    text = pyops.fuse(function).explain(*tensors)
    assert "it raised" not in text and ")\n" not in text  # which a failed build would give
    return text


@pytest.mark.parametrize("seed", SEEDS)
def test_numpy(seed):
    function, outcomes = program(NumPy, seed), []
    for each in (pyops.fuse(function), function):
        arrays = inputs(NumPy, seed)
        outcomes.append([*each(*arrays), *arrays])
    for got, want in zip(*outcomes, strict=True):
        assert_agree(got, want)
        assert [np.shares_memory(got, other) for other in outcomes[0]] == [
            np.shares_memory(want, other) for other in outcomes[1]
        ]
    explained(function, inputs(NumPy, seed))


def outcome(function, seed):
    tensors = inputs(Torch, seed)
    results = function(tensors[0].requires_grad_(), *tensors[1:])
    weighted = [(r * torch.arange(r.numel()).cos().view(r.shape)).sum() for r in results]
    total = sum(weighted, tensors[0].sum())
    try:
        return [*results, *tensors], torch.autograd.grad(total, tensors[0])
    except RuntimeError as error:
        assert "in-place" in str(error) or "inplace" in str(error)
        return [*results, *tensors], None


@pytest.mark.parametrize("seed", SEEDS)
def test_pytorch(seed):
    function = program(Torch, seed)
    (got, slopes), (want, expected) = outcome(pyops.fuse(function), seed), outcome(function, seed)
    assert [each.requires_grad for each in got] == [each.requires_grad for each in want]
    for pair in zip([*got, *(slopes if expected else ())], [*want, *(expected or ())], strict=True):
        assert_agree(*pair)
    tensors = inputs(Torch, seed)
    explained(function, [tensors[0].requires_grad_(), *tensors[1:]])
