"""The optimisers against their published algorithms, written out in NumPy."""

import copy
import pickle

import numpy as np
import pytest

import pyops
from pyops.optim import SGD, Adam, AdamW, Optimizer

START, *GRADIENTS = np.random.default_rng(0).normal(size=(7, 3, 5, 2))


def sgd(lr, momentum=0, dampening=0, weight_decay=0, nesterov=False, maximize=False):
    x, velocity = START, None
    for gradient in GRADIENTS:
        slope = (-gradient if maximize else gradient) + weight_decay * x
        velocity = slope if velocity is None else momentum * velocity + (1 - dampening) * slope
        x = x - lr * (slope + momentum * velocity if nesterov else velocity if momentum else slope)
    return x


def adam(lr, betas=(0.9, 0.999), eps=1e-8, weight_decay=0, amsgrad=False, maximize=False, shrink=0):
    x, m, v, peak = START, 0, 0, 0
    for step, gradient in enumerate(GRADIENTS, 1):
        slope = (-gradient if maximize else gradient) + weight_decay * x
        m, v = betas[0] * m + (1 - betas[0]) * slope, betas[1] * v + (1 - betas[1]) * slope**2
        peak = np.maximum(peak, v) if amsgrad else v
        direction = m / (1 - betas[0] ** step) / (np.sqrt(peak / (1 - betas[1] ** step)) + eps)
        x = x - lr * (direction + shrink * x)
    return x


def adamw(weight_decay=0.01, **options):
    return adam(shrink=weight_decay, **options)


REFERENCES = {SGD: sgd, Adam: adam, AdamW: adamw}
CASES = [
    (SGD, {}),
    (SGD, {"weight_decay": 0.1, "maximize": True, "dampening": 0.5}),
    (SGD, {"momentum": 0.9, "dampening": 0.3}),
    (SGD, {"momentum": 0.8, "nesterov": True, "weight_decay": 0.1, "maximize": True}),
    (Adam, {}),
    (Adam, {"betas": (0.0, 0.5), "eps": 0.1, "weight_decay": 0.1, "maximize": True}),
    (Adam, {"betas": (0.7, 0.5), "amsgrad": True}),
    (AdamW, {}),
    (AdamW, {"betas": (0.7, 0.5), "weight_decay": 0.3, "amsgrad": True, "maximize": True}),
]
FORMS = {
    "float64": (pyops.tensor, 1e-14),
    "float32": (lambda array: pyops.tensor(array).float(), 1e-6),
    "bfloat16": (lambda array: pyops.tensor(array).bfloat16(), 6 * 2**-7),
    "complex": (lambda array: pyops.view_as_complex(pyops.tensor(array)), 1e-14),
    "transposed": (lambda array: pyops.tensor(array).transpose(0, 2), 1e-14),
}


def follow(optimiser, gradients):
    (param,) = optimiser.param_groups[0]["params"]
    for gradient in gradients:
        param.grad = pyops.as_tensor(gradient)
        optimiser.step()
    return param


def leaf(*shape):
    return pyops.ones(*shape, requires_grad=True)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(("kind", "options"), CASES)
def test_steps(kind, options, form):
    make, tolerance = FORMS[form]
    param = make(START).requires_grad_()
    follow(kind([param], lr=0.1, **options), [make(each).contiguous() for each in GRADIENTS])
    expected = make(REFERENCES[kind](lr=0.1, **options))
    pyops.testing.assert_close(param.detach(), expected, rtol=0, atol=tolerance)
    assert param.grad.equal(make(GRADIENTS[-1]))


def through_state_dict(optimiser):
    twin = type(optimiser)([optimiser.param_groups[0]["params"][0].detach().clone()], lr=9.0)
    twin.load_state_dict(optimiser.state_dict())
    return twin


def through_pickle(optimiser):
    return pickle.loads(pickle.dumps(optimiser))


@pytest.mark.parametrize("duplicate", [through_state_dict, through_pickle, copy.deepcopy])
@pytest.mark.parametrize(("kind", "options"), CASES[2::3])
def test_a_duplicate_goes_on_alike_and_apart(kind, options, duplicate):
    first = kind([pyops.tensor(START, requires_grad=True)], lr=0.1, **options)
    follow(first, GRADIENTS[:3])
    second = duplicate(first)
    assert follow(first, GRADIENTS[3:]).equal(follow(second, GRADIENTS[3:]))


@pytest.mark.parametrize("kind", REFERENCES)
def test_a_pickle_names_only_the_public_class(kind):
    assert b"pyops.optim._" not in pickle.dumps(kind([leaf(1)]))


def test_groups_have_their_own_options_and_unused_parameters_stay():
    a, b, c, unused = (leaf(2) for _ in range(4))
    optimiser = SGD([{"params": [a, unused]}, {"params": b, "lr": 0.25}], lr=0.5, momentum=0.9)
    optimiser.add_param_group({"params": iter([c]), "maximize": True})
    (a + b + c).sum().backward()
    optimiser.step()
    assert [each[0].item() for each in (a, b, c, unused)] == [0.5, 0.75, 1.5, 1]
    saved = optimiser.state_dict()
    assert [group["params"] for group in saved["param_groups"]] == [[0, 1], [2], [3]]
    assert list(saved["state"]) == [0, 2, 3]


def test_a_closure_runs_with_gradients():
    x = leaf(1)
    optimiser = SGD([x], lr=pyops.tensor(0.25))

    def closure():
        loss = x.square().sum()
        loss.backward()
        return loss

    with pyops.no_grad():
        assert optimiser.step(closure).item() == 1
    assert (x.item(), optimiser.step()) == (0.5, None)


def test_a_step_invalidates_a_graph_that_saved_the_parameter():
    x = leaf(2)
    loss = (x * x).sum()
    follow(Adam([x]), [pyops.ones(2)])
    with pytest.raises(RuntimeError, match=r"in.place"):
        loss.backward()


def test_zero_grad():
    x = leaf(2)
    optimiser = SGD([x])
    x.grad = x * 2
    optimiser.zero_grad(set_to_none=False)
    assert (x.grad.tolist(), x.grad.requires_grad) == ([0, 0], False)
    optimiser.zero_grad()
    assert x.grad is None


@pytest.mark.parametrize("kind", REFERENCES)
def test_an_infinite_parameter_stays_infinite(kind):
    mask = pyops.tensor([-np.inf], requires_grad=True)
    assert follow(kind([mask]), [pyops.zeros(1)]).item() == -np.inf


def test_a_loaded_state_suits_its_parameter():
    wide, narrow = Adam([leaf(2)]), AdamW([pyops.ones(2, dtype=pyops.bfloat16)])
    follow(wide, [pyops.ones(2)])
    narrow.load_state_dict(wide.state_dict())
    (state,) = narrow.state.values()
    assert (state["step"].dtype, state["exp_avg"].dtype) == (pyops.float32, pyops.float32)
    assert narrow.param_groups[0]["decoupled_weight_decay"]


def test_a_subclass_needs_only_step():
    class Sign(Optimizer):
        def step(self):
            for param in self.param_groups[0]["params"]:
                param.data -= self.param_groups[0]["lr"] * param.grad.sign()

    optimiser = Sign([("weight", leaf(1))], {"lr": 0.25})
    assert follow(optimiser, [pyops.tensor([7.0])]).item() == 0.75
    assert (
        repr(optimiser) == "Sign (\nParameter Group 0\n    lr: 0.25\n    param_names: ['weight']\n)"
    )


X = leaf(2)


@pytest.mark.parametrize(
    ("make", "error", "message"),
    [
        (lambda: SGD(X), TypeError, "not one tensor"),
        (lambda: SGD([]), ValueError, "empty parameter list"),
        (lambda: SGD({X}), TypeError, "set"),
        (lambda: SGD([1.0]), TypeError, "not float"),
        (lambda: SGD([X * 2]), ValueError, "not a leaf"),
        (lambda: SGD([X, X]), ValueError, "twice"),
        (lambda: SGD([{"params": X}, {"params": X}]), ValueError, "more than one"),
        (lambda: SGD([{"lr": 1}]), ValueError, '"params"'),
        (lambda: SGD([("x", X), leaf(1)]), ValueError, "names"),
        (lambda: SGD([X], lr=-1), ValueError, "lr cannot be negative"),
        (lambda: SGD([{"params": X, "momentum": np.nan}]), ValueError, "momentum cannot"),
        (lambda: SGD([X], nesterov=True), ValueError, "nesterov needs"),
        (lambda: Adam([X], betas=(0.9, 1.0)), ValueError, "betas"),
        (lambda: AdamW([X], differentiable=True), ValueError, "differentiable"),
    ],
)
def test_bad_arguments(make, error, message):
    with pytest.raises(error, match=message):
        make()


@pytest.mark.parametrize(
    ("target", "message"),
    [
        (Adam([leaf(2), leaf(2)]), r"groups of \[1\] parameters, but the optimiser has \[2\]"),
        (Adam([leaf(3)]), r"shape \[3\], but its saved exp_avg has \[2\]"),
        (SGD([leaf(2)]), "not a state_dict of SGD: it has no 'momentum'"),
    ],
)
def test_a_state_that_does_not_fit_changes_nothing(target, message):
    source, before = Adam([leaf(2)], lr=0.5), target.state_dict()
    follow(source, [pyops.ones(2)])
    with pytest.raises(ValueError, match=message):
        target.load_state_dict(source.state_dict())
    assert target.state_dict() == before


def test_a_state_of_lists_is_refused():
    optimiser = Adam([leaf(2)])
    with pytest.raises(ValueError, match="exp_avg must be a Tensor, not list"):
        optimiser.load_state_dict(optimiser.state_dict() | {"state": {0: {"exp_avg": [1, 1]}}})


def test_another_optimiser_is_recognised_without_any_state():
    with pytest.raises(ValueError, match="not a state_dict of Adam: it has no 'betas'"):
        Adam([leaf(2)]).load_state_dict(SGD([leaf(2)]).state_dict())


def test_a_state_may_have_arrays_an_integer_step_and_the_keys_of_a_wrapper():
    weight = pyops.zeros(1, dtype=pyops.float64, requires_grad=True)
    optimiser = Adam([weight], lr=1, betas=(0.5, 0.5), eps=0)
    state = {"step": 1, "exp_avg": np.ones(1, "f4"), "exp_avg_sq": np.full(1, 5.0)}
    state["slow"] = pyops.ones(3)
    optimiser.load_state_dict(optimiser.state_dict() | {"state": {0: state}})
    weight.grad = pyops.ones_like(weight)
    optimiser.step()
    assert weight.item() == pytest.approx(-(1 / 0.75) / (3 / 0.75) ** 0.5, rel=1e-14)
    assert optimiser.state[weight]["slow"].tolist() == [1, 1, 1]
    assert (state["step"], state["exp_avg_sq"].tolist()) == (1, [5])


def test_a_subclass_upgrades_old_states_in_setstate():
    class Upgrading(pyops.optim.optimizer.Optimizer):
        def __setstate__(self, state):
            super().__setstate__(state)
            self.param_groups[0].setdefault("new", 7)

    optimiser = Upgrading([leaf(2)], {})
    assert copy.deepcopy(optimiser).param_groups[0]["new"] == 7
    optimiser.load_state_dict(optimiser.state_dict())
    assert optimiser.param_groups[0]["new"] == 7
