"""In-place operators under autograd: version checks, refusals and gradients."""

import operator

import numpy as np
import pytest

import pyops
from operators.finite_differences import check_gradients

CHANGES = {
    "method": lambda x: x.add_(1),
    "augmented assignment": lambda x: operator.imul(x, 2),
    "item assignment": lambda x: operator.setitem(x, 0, 5.0),
    "through a view": lambda x: x[1:].view(1, 1).neg_(),
    "copy_": lambda x: x.copy_(pyops.zeros(2)),
    "fill_": lambda x: x.fill_(3),
    "zero_": lambda x: x.zero_(),
}
UNRECORDED_CHANGES = {
    "through detach": lambda x: x.detach().mul_(2),
    "out=": lambda x: pyops.neg(pyops.ones(2), out=x.detach()),
    "under no_grad": pyops.no_grad()(lambda x: x.mul_(2)),
}
ALL_CHANGES = CHANGES | UNRECORDED_CHANGES


def leaf():
    return pyops.tensor([1.0, 2.0], requires_grad=True)


@pytest.mark.parametrize("create_graph", [False, True])
@pytest.mark.parametrize("change", ALL_CHANGES)
def test_changing_a_saved_tensor_is_caught(change, create_graph):
    x = leaf()
    saved_input, saved_result, constant = x * 1, x.exp(), pyops.ones(2)
    for saved, loss in [
        (saved_input, saved_input.sin().sum()),
        (saved_result, saved_result.sum()),
        (constant, (x * constant).sum()),
    ]:
        ALL_CHANGES[change](saved)
        with pytest.raises(RuntimeError, match=r"in-?place|in place"):
            pyops.autograd.grad(loss, x, create_graph=create_graph)


def test_changing_the_base_of_a_saved_view_is_caught():
    base = leaf() * 1
    loss = base[0].sin()
    base.add_(1)
    with pytest.raises(RuntimeError):
        loss.backward()


def test_what_no_running_formula_needs_may_change():
    x = leaf()
    y = x * 1
    loss = (y + y * pyops.tensor([3.0, 4.0]) + y.exp() * 0).sum()
    y.zero_()
    loss.backward()
    assert x.grad.tolist() == [4, 5]


def test_a_refused_change_does_not_count_as_one():
    x = leaf()
    y = x.exp()
    with pytest.raises(RuntimeError):
        y.add_(pyops.ones(3))
    y.sum().backward()
    assert x.grad.tolist() == y.tolist()


@pytest.mark.parametrize("change", CHANGES)
def test_a_leaf_changes_only_under_no_grad(change):
    x = leaf()
    with pytest.raises(RuntimeError, match="leaf"):
        CHANGES[change](x)
    assert x.tolist() == [1, 2]
    with pyops.no_grad():
        CHANGES[change](x)
    assert x.tolist() != [1, 2]
    assert (x.is_leaf, x.requires_grad) == (True, True)


def test_out_is_refused_while_recording():
    out = pyops.zeros(2)
    with pytest.raises(RuntimeError, match="out"):
        pyops.exp(leaf(), out=out)
    with pytest.raises(RuntimeError):
        pyops.exp(out, out=leaf())
    assert out.tolist() == [0, 0]


def test_a_constant_joins_the_graph_when_changed_in_place():
    x, total = leaf(), pyops.zeros(2)
    total += x * x
    total += x
    assert (total.requires_grad, total.is_leaf) == (True, False)
    total.sum().backward()
    assert x.grad.tolist() == [3, 5]


def test_an_in_place_comparison_ends_the_gradient():
    x = leaf()
    ((x * 1).gt_(1.5) + x).sum().backward()
    assert x.grad.tolist() == [1, 1]


IN_PLACE = {
    "saves nothing": lambda a, b: a.sub_(b, alpha=2),
    "saves its result": lambda a, b: a.exp_() * b,
    "saves the value it overwrites": lambda a, b: a.sin_() * b,
    "mul_": lambda a, b: a.mul_(b),
    "div_": lambda a, b: a.div_(b),
    "pow_": lambda a, b: a.pow_(b),
    "lerp_": lambda a, b: a.lerp_(b, b),
    "addcmul_": lambda a, b: a.addcmul_(b, b, value=2),
    "clamp_": lambda a, b: a.clamp_(max=1.0) * b,
    "with itself": lambda a, b: a.mul_(a) + b,
    "in a row": lambda a, b: a.mul_(b).add_(b).log_().mul_(b),
}


@pytest.mark.parametrize("name", IN_PLACE)
def test_gradients_of_in_place_operators(name):
    rng = np.random.default_rng(0)
    arrays = [rng.uniform(0.5, 1.5, shape) for shape in [(2, 3), (3,)]]
    check_gradients(lambda a, b: IN_PLACE[name](a.clone(), b), arrays)
