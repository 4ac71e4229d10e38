"""A checkpoint's second run sees what the first did, and leaves no trace of its own."""

import copy
import gc
import random
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import pyops
from generator.miniature import assert_close, double, normal
from pyops import nn
from pyops._core._generator import as_default
from pyops.nn import functional as F
from pyops.utils.checkpoint import checkpoint


def in_another_thread(function):
    with ThreadPoolExecutor(1) as pool:
        pool.submit(function).result()


@pytest.mark.parametrize("depth", [1, 2])
def test_draws_from_several_generators_are_repeated_and_none_advances(depth):
    first, second = pyops.Generator().manual_seed(1), pyops.Generator()

    def noisy(x):
        x = x * pyops.randn(50, generator=first)
        in_another_thread(lambda: (pyops.rand(1), pyops.rand(1, generator=second)))
        return F.dropout(x * pyops.rand(50, generator=second)) * pyops.randn(50, generator=first)

    x = pyops.ones(50, requires_grad=True)
    y = checkpoint(noisy, x) if depth == 1 else checkpoint(lambda x: checkpoint(noisy, x) * x, x)
    state = first.get_state()
    y.sum().backward()
    np.testing.assert_allclose(x.grad, depth * y.detach(), rtol=1e-6)  # y is c * x**depth
    assert first.get_state().equal(state)


def test_a_function_that_seeds_does_not_seed_again():
    def seeded(x):
        pyops.manual_seed(3)
        return x * pyops.rand(4)

    y = checkpoint(seeded, pyops.ones(4, requires_grad=True))
    pyops.manual_seed(8)
    y.sum().backward()
    assert pyops.rand(4).equal(pyops.rand(4, generator=pyops.Generator().manual_seed(8)))


def test_a_thread_can_have_a_default_generator_of_its_own():
    own, state, elsewhere = pyops.Generator().manual_seed(5), pyops.get_rng_state(), []
    with as_default(own):
        drawn = pyops.rand(3)
        assert pyops.get_rng_state().equal(state)
        in_another_thread(lambda: elsewhere.append(pyops.rand(3)))
    assert drawn.equal(pyops.rand(3, generator=own.manual_seed(5)))
    assert elsewhere[0].equal(pyops.rand(3, generator=pyops.Generator().set_state(state)))


class Tracking(nn.Module):
    """Reads its statistics before it updates them, in each way that modules do."""

    def __init__(self):
        super().__init__()
        self.scale = nn.Parameter(double([1.0, 1.0, 1.0]))
        self.in_place, self.through_data, self.assigned = (
            nn.Buffer(double([0.5, 1.0, 2.0])) for _ in range(3)
        )
        self.calls = 0

    def forward(self, x):
        mean = x.detach().mean(0)
        if not self.calls:
            with pyops.no_grad():
                self.scale.copy_(mean)
        self.calls += 1
        y = (x * self.scale + self.in_place - self.through_data + self.assigned).sin() * self.calls
        self.in_place.lerp_(mean, 0.5)
        self.through_data.data.add_(mean)
        self.assigned = 0.5 * self.assigned + mean
        return y


@pytest.mark.parametrize("depth", [1, 2])
@pytest.mark.parametrize(
    "make", [Tracking, nn.BatchNorm1d(3).double, nn.BatchNorm1d(3, momentum=None).double]
)
def test_state_changes_once(make, depth):
    def train(wrap):
        layer, x = copy.deepcopy(make()), double(normal(5, 3), requires_grad=True)
        for _ in range(2):
            loss = wrap(layer, wrap(layer, x).exp()).exp().sum() + next(layer.parameters()).prod()
            loss.backward(retain_graph=True)
            loss.backward()
        state = [*layer.state_dict().values(), *(each.grad for each in layer.parameters())]
        return [x.grad.tolist(), getattr(layer, "calls", 0), *(each.tolist() for each in state)]

    def wrapped(layer, x):
        return checkpoint(layer, x) if depth == 1 else checkpoint(checkpoint, layer, x)

    assert train(wrapped) == train(lambda layer, x: layer(x))


def test_statistics_that_are_arguments_change_once():
    x, mean, variance = double([[1.0], [5.0]], requires_grad=True), double([0.0]), double([0.0])
    checkpoint(F.batch_norm, x, mean, variance, training=True).exp().sum().backward()
    assert_close(pyops.cat([mean, variance]), [0.3, 0.8])


def test_an_input_and_an_accumulator_that_change_in_place_keep_one_history():
    x, total = double([-1.0, 2.0], requires_grad=True), double(0.0)

    def step(hidden):
        hidden.mul_(3)
        total.add_(hidden.square().sum())
        return hidden.sin()

    hidden = x * 1
    checkpoint(step, hidden).sum().backward(retain_graph=True)
    assert_close(x.grad, 3 * np.cos([-3, 6]))
    assert (hidden.tolist(), total.item()) == ([-3, 6], 45)
    assert_close(pyops.autograd.grad(total + hidden.sum(), x)[0], [-15, 39])


def test_an_input_that_numpy_refills_keeps_its_values():
    batch, weight = np.array([1.0, 2.0]), double([0.0, 0.0], requires_grad=True)
    y = checkpoint(lambda x: (x * weight).exp(), pyops.from_numpy(batch))
    batch[:] = 7
    y.sum().backward()
    assert (weight.grad.tolist(), batch.tolist()) == ([1, 2], [7, 7])


def test_what_cannot_be_repeated_is_refused():
    source = random.Random(0)
    y = checkpoint(lambda x: (x * source.random()).exp(), pyops.ones(3, requires_grad=True))
    with pytest.raises(RuntimeError, match="other values when it ran again"):
        y.sum().backward()


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64, np.complex128])
@pytest.mark.parametrize("refilled", [[3, 3], [2, 1], [-1, -2]])
@pytest.mark.parametrize("read", [lambda x: x, lambda x: x * 2])
def test_a_change_that_the_result_hides_is_refused(dtype, refilled, read):
    batch = np.array([1, 2], dtype)
    shared = pyops.from_numpy(batch)
    weight = pyops.zeros(2, dtype=shared.dtype, requires_grad=True)
    y = checkpoint(lambda w: (w * read(shared)).sin(), weight)
    batch[:] = refilled
    with pytest.raises(RuntimeError, match="other values when it ran again"):
        y.backward(pyops.ones_like(y))


def test_a_number_that_the_result_hides_is_refused():
    exponents = iter([2.0, 3.0])
    y = checkpoint(lambda x: x ** next(exponents), pyops.ones(3, requires_grad=True))
    with pytest.raises(RuntimeError, match="other values when it ran again"):
        y.sum().backward()


def test_an_attribute_does_not_chain_the_graphs_of_all_steps():
    layer, graphs = nn.Module(), []

    def step(x):
        layer.last = x.exp()
        return x.sin()

    for _ in range(3):
        checkpoint(step, pyops.ones(2, requires_grad=True)).sum().backward()
        graphs.append(weakref.ref(layer.last.grad_fn))
    gc.collect()
    assert [graph() is None for graph in graphs] == [True, True, False]
