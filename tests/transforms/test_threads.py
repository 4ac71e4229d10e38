"""Forward mode and `functional_call`, with work in several threads."""

import contextvars
import copy
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import pyops
from generator.miniature import assert_close, double
from pyops import nn
from pyops.autograd import forward_ad
from pyops.func import functional_call, grad, jacfwd, jvp
from pyops.utils.checkpoint import checkpoint

X = np.array([0.5, 2.0])


@pytest.fixture
def elsewhere():
    with ThreadPoolExecutor(1) as pool:
        yield lambda function, *args: pool.submit(function, *args).result()


def written_through_a_view(x):
    result = pyops.zeros(3, dtype=x.dtype)
    window = result[1:]
    result[1:] = x * x * x
    return window * 1


def by_backward(x):
    leaf = pyops.zeros_like(x).requires_grad_()
    return pyops.autograd.grad(((leaf + x) ** 4 / 4).sum(), leaf)[0]


CUBES = [
    lambda x: x**3,
    pyops.no_grad()(lambda x: x * x * x),
    lambda x: pyops.stack([x, x, x]).prod(0),
    lambda x: checkpoint(lambda: x * x * x),
    grad(lambda x: (x**4).sum() / 4),
    lambda x: jvp(lambda y: y**4 / 4, (x,), (pyops.ones_like(x),))[1],
    written_through_a_view,
    by_backward,
]


@pytest.mark.parametrize("cube", CUBES)
def test_tangents_cross_threads(cube, elsewhere):
    def function(x):
        return elsewhere(cube, x) + x

    def slope(x):
        return jvp(function, (x,), (double([1, 1]),))[1]

    assert_close(slope(double(X)), 3 * X**2 + 1)
    assert_close(jvp(slope, (double(X),), (double([1, 1]),))[1], 6 * X)
    assert_close(jacfwd(function)(double(X)), np.diag(3 * X**2 + 1))
    assert not elsewhere(pyops.no_grad()(pyops.exp), double(X, requires_grad=True)).requires_grad


def test_a_view_gets_the_tangent_that_another_thread_wrote(elsewhere):
    def function(x):
        base = pyops.zeros(2, dtype=x.dtype)
        view = base[:1]
        base.copy_(x)
        return elsewhere(pyops.square, view)

    assert_close(jvp(function, (double(X),), (double([1, 1]),))[1], [1])


def test_duals_are_made_and_unpacked_in_any_thread(elsewhere):
    with forward_ad.dual_level():
        y = forward_ad.make_dual(double(X), double([1, 1])).square()
        assert_close(elsewhere(forward_ad.unpack_dual, y).tangent, 2 * X)
    with forward_ad.dual_level():
        x = elsewhere(forward_ad.make_dual, double(X), double([1, 0]))
        assert_close(forward_ad.unpack_dual(x * x).tangent, [1, 0])
    assert elsewhere(forward_ad.unpack_dual, y).tangent is None


def test_levels_of_unrelated_threads_stay_apart():
    barrier = threading.Barrier(3, timeout=30)

    def slope(power):
        with forward_ad.dual_level() as level:
            x = forward_ad.make_dual(double(X), double([1, 1]))
            barrier.wait()
            tangent = forward_ad.unpack_dual(x**power, level=level).tangent
            barrier.wait()
        return level, tangent.tolist()

    with ThreadPoolExecutor(2) as pool:
        found = pool.map(slope, (2, 3))
        barrier.wait()
        leaf = double(X, requires_grad=True)
        with pyops.no_grad():
            assert not (leaf * 2).requires_grad
        leaf.square().sum().backward()
        barrier.wait()
        assert list(found) == [(0, [1, 4]), (0, [0.75, 12])]
    assert leaf.grad.tolist() == [1, 4]


class Scaled(nn.Module):
    weight = None

    def __init__(self):
        super().__init__()
        self.weight = nn.Parameter(double(1.0))
        self.terms = nn.ParameterList([double(1.0)])
        self.count = nn.Buffer(double(0.0))

    def forward(self, during=lambda: None):
        during()
        self.count = self.count + 1
        return self.weight * self.terms[0] * next(self.parameters())


def test_each_thread_sees_its_own_weights():
    module, barrier = Scaled(), threading.Barrier(4, timeout=30)
    weight = module.weight

    def call(value):
        weights = {"weight": double(value), "terms.0": double(10.0), "count": double(value)}
        result = functional_call(module, weights, lambda: (barrier.wait(), barrier.wait()))
        return result.item(), weights["count"].item()

    with ThreadPoolExecutor(3) as pool:
        found = pool.map(call, (2.0, 3.0, 4.0))
        barrier.wait()
        seen = module().item(), module.state_dict()["weight"].item(), Scaled.weight
        twin = copy.deepcopy(module)
        barrier.wait()
        assert list(found) == [(40, 3), (90, 4), (160, 5)]
    assert seen == (1, 1, None) and twin().item() == 1
    assert module.weight is weight and module.count.item() == 1
    assert vars(Scaled)["weight"] is None and "count" not in vars(Scaled)


def test_calls_nest_and_reach_a_thread_that_is_given_the_context(elsewhere):
    module, seen = Scaled(), []

    def during():
        seen.append(functional_call(module, {"terms.0": double(5.0)}).item())
        seen.append(elsewhere(contextvars.copy_context().run, module).item())

    assert functional_call(module, {"weight": double(2.0)}, during).item() == 4
    assert seen == [20, 4]
    with pytest.raises(ZeroDivisionError):
        functional_call(module, {"weight": double(2.0)}, lambda: 1 / 0)
    assert module().item() == 1


def test_a_checkpoint_runs_again_with_the_weights_of_its_call():
    outer = nn.Module()
    outer.inner = Scaled()
    outer.forward = lambda: checkpoint(outer.inner)
    slopes = grad(lambda weights: functional_call(outer, weights))({"inner.weight": double(3.0)})
    assert slopes["inner.weight"].item() == 6
