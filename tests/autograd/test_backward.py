"""backward and autograd.grad: what they compute, keep, free and refuse."""

import gc
import math
import weakref

import numpy as np
import pytest

import pyops
from pyops import autograd


def leaf(values, dtype=pyops.float64):
    return pyops.tensor(values, dtype=dtype, requires_grad=True)


def test_leaves_and_results():
    x, constant = leaf([1.0, 2.0]), pyops.ones(2)
    y = x * constant
    assert (x.is_leaf, x.grad_fn, x.grad) == (True, None, None)
    assert (y.is_leaf, y.requires_grad) == (False, True)
    assert y.grad_fn is not None
    assert (constant * 2).is_leaf
    assert not (constant * 2).requires_grad
    y.sum().backward()
    assert constant.grad is None
    assert not x.grad.requires_grad


def test_paths_that_meet_are_summed():
    x = leaf(3.0)
    y = x * x
    (y * y + y + x).backward()
    assert x.grad.item() == 4 * 27 + 6 + 1


def test_each_node_runs_once_however_many_paths_reach_it():
    x = y = leaf(1.0)
    for _ in range(200):
        y = y + y
    y.backward()
    assert x.grad.item() == 2.0**200


def test_gradients_accumulate_until_reset():
    x = leaf([1.0, 2.0])
    for _ in range(2):
        (x * x).sum().backward()
    assert x.grad.tolist() == [4, 8]
    x.grad = None
    x.sum().backward()
    x.grad.mul_(3)
    x.sum().backward()
    assert x.grad.tolist() == [4, 4]


def test_grad_shares_memory_with_nothing_else():
    a, b, upstream = leaf([0.0, 0.0]), leaf([0.0, 0.0]), pyops.ones(2, dtype=pyops.float64)
    (a + b).backward(upstream)
    a.grad.mul_(5)
    a.backward(upstream)
    assert (a.grad.tolist(), b.grad.tolist(), upstream.tolist()) == ([6, 6], [1, 1], [1, 1])


def test_accumulating_inside_the_engine_leaves_shared_gradients_alone():
    a, b, upstream = leaf([0.0]), leaf([0.0]), pyops.ones(1, dtype=pyops.float64)
    grads = autograd.grad(a + b + a + a, (a, b), upstream)
    assert [grad.item() for grad in (*grads, upstream)] == [3, 1, 1]


def test_gradient_takes_the_shape_and_dtype_of_its_input():
    column, scale = leaf([[1.0], [2.0]], pyops.float16), leaf(2.0, pyops.float32)
    z = leaf([1 + 2j, 3j], pyops.complex128)
    (column * scale * z).imag.sum().backward()
    assert (column.grad.dtype, column.grad.tolist()) == (pyops.float16, [[10], [10]])
    assert (scale.grad.dtype, scale.grad.tolist()) == (pyops.float32, 15)
    assert z.grad.tolist() == [6j, 6j]


def test_only_a_real_scalar_has_an_implicit_gradient():
    x = leaf([1.0, 2.0])
    with pytest.raises(RuntimeError):
        (x * x).backward()
    with pytest.raises(RuntimeError):
        (x * x).backward(pyops.ones(3, dtype=pyops.float64))
    with pytest.raises(RuntimeError):
        (x.sum() * 1j).backward()
    assert x.grad is None
    (x * x).backward(pyops.tensor([1.0, -1.0], dtype=pyops.float64))
    assert x.grad.tolist() == [2, -4]


def test_tensors_outside_a_graph_are_refused():
    x, constant = leaf(1.0), pyops.tensor(1.0)
    with pytest.raises(RuntimeError):
        constant.backward()
    with pytest.raises(RuntimeError):
        autograd.grad(x * constant, constant)
    with pytest.raises(RuntimeError):
        pyops.tensor([1]).requires_grad_()
    with pytest.raises(RuntimeError):
        (x * 2).requires_grad = False


def test_several_roots():
    x = leaf(2.0)
    y = x * x
    autograd.backward([y, y * x, x])
    assert x.grad.item() == 4 + 12 + 1


def test_backward_into_chosen_inputs():
    a, b = leaf(2.0), leaf(3.0)
    (a * b).backward(inputs=[a])
    assert (a.grad.item(), b.grad) == (3, None)


def test_grad_returns_gradients_and_stores_none():
    x = leaf(2.0)
    inner = x * 3
    outer = inner * inner
    grads = autograd.grad(outer, (x, inner, outer, x))
    assert [grad.item() for grad in grads] == [36, 12, 1, 36]
    assert x.grad is None


def test_grad_runs_only_the_part_of_the_graph_that_it_needs():
    x = leaf(0.0)
    inner = x.exp()
    assert autograd.grad(inner * 5, inner)[0].item() == 5
    # exp's saved result would be gone if its node had run.
    assert autograd.grad(inner, x)[0].item() == 1


def test_a_returned_gradient_can_be_changed_in_place():
    x = leaf([1.0, 2.0])
    assert autograd.grad((x + 1).mean(), x)[0].mul_(4).tolist() == [2, 2]


def test_unused_inputs():
    used, unused = leaf(2.0), leaf(3.0)
    with pytest.raises(RuntimeError, match="allow_unused"):
        autograd.grad(used * 2, (used, unused))
    grads = autograd.grad(used * 2, (used, unused), allow_unused=True)
    assert (grads[0].item(), grads[1]) == (2, None)


def test_an_unused_output_contributes_nothing():
    a, b = leaf(7.0), leaf(2.0)
    remainder = pyops.divmod(a, b)[1]
    assert [grad.item() for grad in autograd.grad(remainder, (a, b))] == [1, -3]


def test_saved_tensors_are_freed_unless_retained():
    x = leaf(3.0)
    y = x * x
    y.backward(retain_graph=True)
    y.backward()
    with pytest.raises(RuntimeError, match="retain_graph"):
        y.backward()
    assert x.grad.item() == 12


def test_derivatives_of_any_order():
    x = leaf(0.5)
    y = (2 * x).sin()
    for order in range(1, 6):
        (y,) = autograd.grad(y, x, create_graph=True)
        assert y.item() == pytest.approx(2**order * math.sin(1 + order * math.pi / 2), rel=1e-13)


@pytest.mark.filterwarnings("ignore:.*create_graph")
def test_backward_with_create_graph_retains_and_records():
    x = leaf(2.0)
    y = x**3
    y.backward(create_graph=True)
    y.backward(create_graph=True)
    assert (x.grad.item(), autograd.grad(x.grad, x)[0].item()) == (24, 24)


def test_detach_cuts_the_graph():
    x = leaf(3.0)
    (x * x.detach()).backward()
    assert x.grad.item() == 3


def test_a_very_deep_chain_is_walked_and_freed_without_recursion():
    x = y = leaf(1.0)
    for _ in range(50_000):
        y = (y * 2.0) * 0.5
    y.backward(retain_graph=True)
    del y
    assert x.grad.item() == 1


@pytest.fixture
def no_collector():
    gc.disable()
    yield
    gc.enable()


@pytest.mark.usefixtures("no_collector")
@pytest.mark.parametrize("release", ["dropping the result", "backward"])
def test_saved_memory_is_released_without_the_cycle_collector(release):
    array = np.ones(3)
    array.flags.writeable = False  # or the node would save a copy
    alive = weakref.ref(array)
    # exp saves its own result, which is where a cycle would form.
    loss = (leaf([1.0, 2.0, 3.0]) * pyops.from_numpy(array)).exp().sum()
    del array
    assert alive() is not None
    if release == "backward":
        loss.backward()
    else:
        del loss
    assert alive() is None
