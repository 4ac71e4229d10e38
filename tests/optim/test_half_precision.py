"""Half parameters have float32 state, and their gradients are clipped in float32."""

import pickle
from functools import partial

import numpy as np
import pytest

import pyops
from pyops.nn.utils import clip_grad_norm_, clip_grads_with_norm_
from pyops.optim import SGD, Adam, AdamW, Optimizer

HALVES = [pyops.float16, pyops.bfloat16]
KINDS = [Adam, partial(AdamW, amsgrad=True, weight_decay=0), partial(SGD, momentum=0.999)]


def stepped(kind, dtype, shape, steps):
    weight = pyops.zeros(shape, dtype=dtype)
    optimiser = kind([weight], lr=1e-3)
    for _ in range(steps):
        weight.grad = pyops.full(shape, 2.0**-14, dtype=dtype)
        optimiser.step()
    return optimiser, weight


@pytest.mark.parametrize("shape", [(), (2,)])
@pytest.mark.parametrize("dtype", HALVES, ids=str)
@pytest.mark.parametrize("kind", KINDS)
def test_the_state_is_a_geometric_series(kind, dtype, shape):
    optimiser, weight = stepped(kind, dtype, shape, 600)
    wanted = {
        "step": 600,
        "exp_avg": 2.0**-14,
        "exp_avg_sq": 2.0**-28 * (1 - 0.999**600),
        "max_exp_avg_sq": 2.0**-28 * (1 - 0.999**600),
        "momentum_buffer": 2.0**-14 * (1 - 0.999**600) / 0.001,
    }
    assert weight.dtype == dtype and (weight < 0).all()
    assert optimiser.state[weight].keys() & {"exp_avg_sq", "momentum_buffer"}
    for name, value in optimiser.state[weight].items():
        assert value.dtype == pyops.float32
        np.testing.assert_allclose(value, wanted[name], rtol=1e-4)


@pytest.mark.parametrize("kind", KINDS)
def test_a_state_in_half_precision_is_widened_when_it_is_loaded(kind):
    source, weight = stepped(kind, pyops.float16, (2,), 1)
    state = source.state[weight]
    state.update({name: value.half() for name, value in state.items() if name != "step"})
    target = kind([weight])
    target.load_state_dict(source.state_dict())
    for optimiser in (target, pickle.loads(pickle.dumps(source))):
        (loaded,) = optimiser.state.values()
        assert {value.dtype for value in loaded.values()} == {pyops.float32}


def test_the_state_of_a_subclass_loses_no_precision():
    weight = pyops.ones(1, dtype=pyops.float16)
    source, target = Optimizer([weight], {}), Optimizer([weight], {})
    source.state[weight]["factors"] = [pyops.tensor([0.1], dtype=pyops.float64), weight]
    target.load_state_dict(source.state_dict())
    wide, narrow = target.state[weight]["factors"]
    assert (wide.item(), narrow.dtype) == (0.1, pyops.float16)


@pytest.mark.parametrize("order", [1, 2, 3, np.inf])
@pytest.mark.parametrize(("value", "bound"), [(60000, 1e-1), (60000, 1e5), (2.0**-20, 1)])
def test_clipping_in_float16(value, bound, order):
    weights = [pyops.zeros(shape, dtype=pyops.float16) for shape in (99, ())]
    for weight in weights:
        weight.grad = pyops.full_like(weight, value)
    norm = np.linalg.norm(np.full(100, float(value)), order)
    assert clip_grad_norm_(weights, bound, order, True).item() == pytest.approx(norm, rel=1e-6)
    for weight in weights:
        np.testing.assert_allclose(weight.grad, value * min(1, bound / norm), rtol=1e-3)


def test_clipping_by_a_norm_in_float16():
    weight = pyops.zeros(1, dtype=pyops.float16)
    weight.grad = pyops.full_like(weight, 60000)
    clip_grads_with_norm_(weight, 1e-3, weight.grad.norm())
    assert weight.grad.item() == pytest.approx(1e-3, rel=1e-3)
