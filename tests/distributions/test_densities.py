"""Densities, moments, entropies and divergences against SciPy, and the checks of arguments."""

import pickle
from math import inf, log, nan

import numpy as np
import pytest
from scipy import integrate, special, stats

import pyops
from pyops.distributions import (
    Bernoulli,
    Beta,
    Categorical,
    Dirichlet,
    Distribution,
    Gamma,
    Normal,
    Uniform,
    constraints,
    kl_divergence,
    register_kl,
)

A, B = np.array([[0.4], [1.0], [7.5]]), np.array([1.5, 3.0])
WEIGHTS = np.array([[1.0, 2.0, 5.0], [0.5, 0.25, 3.0]])
# How to make each from A and B, and SciPy's.
SCALAR = {
    "normal": (Normal, stats.norm),
    "uniform": (lambda a, b: Uniform(-a, b), lambda a, b: stats.uniform(-a, a + b)),
    "gamma": (Gamma, lambda a, b: stats.gamma(a, scale=1 / b)),
    "beta": (Beta, stats.beta),
    "probs": (lambda a, b: Bernoulli(a / (a + b)), lambda a, b: stats.bernoulli(a / (a + b))),
    "logits": (
        lambda a, b: Bernoulli(logits=a - b),
        lambda a, b: stats.bernoulli(special.expit(a - b)),
    ),
}
MAKERS = {name: make for name, (make, _) in SCALAR.items()} | {
    "dirichlet": lambda a, b: Dirichlet(pyops.stack((a * b, a + b, a / b), -1)),
    "weights": lambda a, b: Categorical(pyops.stack((a * b, a + b, a / b), -1)),
    "scores": lambda a, b: Categorical(logits=pyops.stack((a * b, a + b, a / b), -1)),
}


def double(values, requires_grad=False):
    return pyops.tensor(values, dtype=pyops.float64, requires_grad=requires_grad)


def assert_close(found, expected, tolerance=1e-12):
    np.testing.assert_allclose(found.detach(), expected, tolerance, tolerance, strict=True)


@pytest.mark.parametrize("name", SCALAR)
def test_against_scipy(name):
    ours, theirs = SCALAR[name][0](double(A), double(B)), SCALAR[name][1](A, B)
    points = theirs.rvs((4, 3, 2), random_state=0)
    density = theirs.logpmf if isinstance(ours, Bernoulli) else theirs.logpdf
    assert_close(ours.log_prob(double(points)), density(points))
    assert_close(ours.mean, theirs.mean())
    assert_close(ours.variance, theirs.var())
    assert_close(ours.stddev, theirs.std())
    assert_close(ours.entropy(), theirs.entropy())


def test_dirichlet_against_scipy():
    ours, theirs = Dirichlet(double(WEIGHTS)), [*map(stats.dirichlet, WEIGHTS)]
    point = [0.2, 0.7, 0.1]
    assert_close(ours.log_prob(double(point)), [each.logpdf(point) for each in theirs])
    assert_close(ours.mean, [each.mean() for each in theirs])
    assert_close(ours.variance, [each.var() for each in theirs])
    assert_close(ours.entropy(), [each.entropy() for each in theirs])


@pytest.mark.parametrize("given", [{"probs": WEIGHTS}, {"logits": np.log(WEIGHTS) + 3}])
def test_categorical_against_scipy(given):
    ours = Categorical(**{name: double(value) for name, value in given.items()})
    probs = WEIGHTS / WEIGHTS.sum(-1, keepdims=True)
    assert_close(ours.probs, probs)
    assert_close(ours.logits, np.log(probs))
    assert_close(ours.log_prob(pyops.arange(3)[:, None]), np.log(probs).T)
    assert_close(ours.entropy(), stats.entropy(probs, axis=-1))
    other = Categorical(double([3, 2, 1]))
    assert_close(kl_divergence(ours, other), stats.entropy(probs, [3, 2, 1], axis=-1))


def test_a_large_concentration_loses_nothing_in_float32():
    gamma, beta = Gamma(1e6, 1.0), Beta(1e6, 1e6)
    found = gamma.log_prob(pyops.tensor(1e6)), gamma.entropy(), beta.log_prob(pyops.tensor(0.5))
    expected = (
        stats.gamma.logpdf(1e6, 1e6),
        stats.gamma.entropy(1e6),
        stats.beta.logpdf(0.5, 1e6, 1e6),
    )
    assert_close(pyops.stack(found), np.float32(expected), 2e-7)


@pytest.mark.parametrize("name", SCALAR)
def test_divergence_against_its_definition(name):
    first, second = (1.5, 2.0), (2.5, 3.25)
    p, q = (SCALAR[name][1](*each) for each in (first, second))
    if hasattr(p.dist, "pmf"):
        expected = special.rel_entr(p.pmf([0, 1]), q.pmf([0, 1])).sum()
    else:
        expected, _ = integrate.quad(lambda x: p.pdf(x) * (p.logpdf(x) - q.logpdf(x)), *p.support())
    ours = [SCALAR[name][0](*double(each)) for each in (first, second)]
    assert_close(kl_divergence(*ours), expected, 1e-8)


@pytest.mark.parametrize(
    ("p", "q", "expected"),
    [
        (Bernoulli(0.0), Bernoulli(0.0), 0),
        (Bernoulli(1.0), Bernoulli(0.5), log(2)),
        (Bernoulli(logits=-200.0), Bernoulli(0.0), inf),
        (Bernoulli(0.5), Bernoulli(logits=200.0), 100 - log(2)),
        (Categorical(double([0, 1])), Categorical(double([0, 1])), 0),
        (Categorical(double([1, 1])), Categorical(double([0, 1])), inf),
        (Uniform(0, 2), Uniform(0, 1), inf),
    ],
)
def test_divergence_at_the_boundary(p, q, expected):
    assert kl_divergence(p, q).item() == pytest.approx(expected)


@pytest.mark.parametrize(
    ("kind", "name", "given", "values", "expected"),
    [
        (Bernoulli, "probs", [0, 0, 1, 1], [0, 1, 0, 1], [0, -inf, -inf, 0]),
        (Bernoulli, "logits", [-inf, -inf, inf, inf], [0, 1, 0, 1], [0, -inf, -inf, 0]),
        (Bernoulli, "logits", [-1e4, 1e4], [1, 1], [-1e4, 0]),
        (Categorical, "probs", [0, 1, 1], [0, 1], [-inf, -log(2)]),
        (Categorical, "logits", [-inf, 5, 5], [0, 1], [-inf, -log(2)]),
        (lambda a: Gamma(a, 2), "a", [0.5, 1, 2, 2], [0, 0, 0, inf], [inf, log(2), -inf, -inf]),
        (lambda a: Beta(a, 2), "a", [0.5, 1, 2, 2], [0, 0, 0, 1], [inf, log(2), -inf, -inf]),
        (lambda b: Beta(2, b), "b", [0.5, 1, 2], [1, 1, 1], [inf, log(2), -inf]),
        (
            Dirichlet,
            "concentration",
            [[1, 1, 1], [0.5, 1, 2], [0.5, 2, 2]],
            [0, 0, 1],
            [log(2), inf, -inf],
        ),
        (lambda high: Uniform(0, high), "high", [2, 2], [0, 2], [-log(2), -inf]),
    ],
)
def test_the_boundary_gives_no_nan_even_in_a_gradient(kind, name, given, values, expected):
    parameter = double(given, requires_grad=True)
    distribution = kind(**{name: parameter})
    found, entropy = distribution.log_prob(double(values)), distribution.entropy()
    assert_close(found, np.float64(expected))
    (found[found.isfinite()].sum() + entropy.sum()).backward()
    assert entropy.isfinite().all() and parameter.grad.isfinite().all()


@pytest.mark.parametrize("kind", [Gamma, Beta, Uniform])
def test_unchecked_values_outside_the_support_are_impossible(kind):
    found = kind(0.5, 0.75, validate_args=False).log_prob(pyops.tensor([-1.0, inf, -inf]))
    assert found.tolist() == [-inf] * 3


@pytest.mark.parametrize("name", MAKERS)
def test_gradients(name):
    pyops.manual_seed(0)
    points = MAKERS[name](double(A), double(B)).sample()

    def results(a, b):
        p, q = MAKERS[name](a, b), MAKERS[name](a * 2, b + 1)
        return p.log_prob(points), p.entropy(), kl_divergence(p, q)

    assert pyops.autograd.gradcheck(results, (double(A, True), double(B, True)))


@pytest.mark.parametrize("dtype", [pyops.bfloat16, pyops.float32])
@pytest.mark.parametrize("name", MAKERS)
def test_shapes_and_dtypes(name, dtype):
    small = MAKERS[name](double(A).to(dtype), double(B).to(dtype))
    large = pickle.loads(pickle.dumps(small.expand((4, 3, 2))))
    event = (3,) if name == "dirichlet" else ()
    assert (small.batch_shape, large.batch_shape, large.event_shape) == ((3, 2), (4, 3, 2), event)
    assert large.mean.shape == (4, 3, 2, *event)
    assert large.entropy().equal(small.entropy().expand(4, 3, 2))
    for shape in [(), (5,), (2, 0)]:
        sample = large.sample(shape)
        assert sample.shape == (*shape, 4, 3, 2, *event)
        assert sample.dtype == (pyops.int64 if isinstance(large, Categorical) else dtype)
        density = large.log_prob(sample)
        assert (density.shape, density.dtype) == ((*shape, 4, 3, 2), dtype)
        assert density.isfinite().all()


@pytest.mark.parametrize("kind", [Bernoulli, Categorical])
@pytest.mark.parametrize(("given", "other"), [("probs", "logits"), ("logits", "probs")])
def test_the_other_parameter_is_lazy_and_keeps_its_history(kind, given, other):
    distribution = kind(**{given: double([0.25, 0.5], requires_grad=True)})
    assert other not in vars(distribution)
    with pyops.no_grad():
        computed = getattr(distribution, other)
    assert computed.requires_grad and getattr(distribution, other) is computed
    assert_close(getattr(kind(**{other: computed}), given), getattr(distribution, given).detach())


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Normal(0, double([1, -2])), "Normal: scale must be positive and finite, not -2.0"),
        (lambda: Normal(nan, 1), "loc must be finite, not nan"),
        (lambda: Gamma(inf, 1), "concentration must be positive and finite, not inf"),
        (lambda: Uniform(-3e38, 3e38), "high - low must be positive and finite"),
        (lambda: Normal(0, 1).expand((-1,)), "negative size"),
        (lambda: Dirichlet([1, 2]), "concentration must be a Tensor, not list"),
        (lambda: Normal([0], 1), "loc must be a Tensor or a real number, not list"),
        (lambda: Uniform(1, 1), "high - low must be positive"),
        (lambda: Bernoulli(1.5), "probs must be from 0 to 1, not 1.5"),
        (lambda: Bernoulli(), "either probs or logits"),
        (lambda: Categorical(double([1]), double([1])), "either probs or logits"),
        (lambda: Categorical(double(1)), "last dimension"),
        (lambda: Categorical(double([[1, 1], [0, 0]])), r"positive sum, not tensor\(\[0., 0.\]"),
        (lambda: Categorical(double([-1, -1])), "no negative part"),
        (lambda: Categorical(logits=double([-inf, -inf])), "greatest part is finite"),
        (lambda: Dirichlet(double([1, 0])), "concentration must be a vector of positive"),
        (lambda: Gamma(1, 1).log_prob(double(-1)), "value must be at least 0"),
        (lambda: Gamma(1, 1).log_prob(1.0), "value must be a Tensor"),
        (lambda: Bernoulli(0.5).log_prob(double(0.5)), "0 or 1"),
        (lambda: Categorical(double([1, 1])).log_prob(pyops.tensor(2)), "whole number from 0 to 1"),
        (lambda: Dirichlet(double([1, 1])).log_prob(double([0.5, 0.6])), "sum of 1"),
        (lambda: Dirichlet(double([1, 1])).log_prob(double([1])), r"event shape \[2\]"),
        (lambda: Normal(double([0, 0]), 1).log_prob(double([0, 0, 0])), r"batch shape \[2\]"),
        (lambda: kl_divergence(*(Categorical(pyops.ones(n)) for n in (1, 2))), "1 categories"),
    ],
)
def test_bad_arguments(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_many_categories_in_float16():
    assert Categorical(pyops.full((1024,), 100.0).half()).probs[0].item() == 2**-10
    sparse = Dirichlet(pyops.full((300,), 0.01).half())
    assert sparse.log_prob(sparse.sample()).isfinite()


def test_validation_can_be_turned_off(monkeypatch):
    monkeypatch.setattr(Distribution, "_validate_args", True)  # restores it afterwards
    Distribution.set_default_validate_args(False)
    assert repr(Normal(0, -1)) == "Normal(loc: 0.0, scale: -1.0)"
    with pytest.raises(ValueError, match="scale"):
        Normal(0, -1, validate_args=True)


def test_a_distribution_of_ones_own():
    class Exponential(Distribution):
        arg_constraints = {"rate": constraints.positive}  # noqa: RUF012

        def __init__(self, rate):
            self.rate = rate
            super().__init__(rate.shape)

    with pytest.raises(ValueError, match="Exponential: rate must be positive"):
        Exponential(double(0))
    p, q = Exponential(double(2)).expand((2,)), Gamma(1, 2)
    with pytest.raises(NotImplementedError, match="no rule for Exponential and Gamma"):
        kl_divergence(p, q)
    register_kl(Exponential, Gamma)(lambda p, q: kl_divergence(Gamma(1, p.rate), q))
    assert kl_divergence(p, q).tolist() == [0, 0]


@pytest.mark.parametrize(
    ("dtype", "low"),
    [(pyops.float16, -12), (pyops.bfloat16, -88.5), (pyops.float32, -88.5)],
    ids=str,
)
@pytest.mark.parametrize("kind", [Bernoulli, Categorical])
def test_the_gradient_of_a_tiny_probability_does_not_overflow(kind, dtype, low):
    logits = pyops.tensor([0, low], dtype=dtype, requires_grad=True)
    probs = logits.softmax(0) if kind is Categorical else logits[1].sigmoid()
    chance, rounding = probs.flatten()[-1].item(), 2 * pyops.finfo(dtype).eps
    found = kind(probs).log_prob(pyops.tensor(1))
    (2 * found).backward()
    assert found.item() == pytest.approx(log(chance), rel=rounding)
    slope = chance * pyops.finfo(dtype).max
    expected = [-slope if kind is Categorical else 0, slope]
    assert logits.grad.tolist() == pytest.approx(expected, rel=rounding, abs=0)


@pytest.mark.parametrize(
    ("dtype", "power", "weight"),
    [
        (pyops.float16, -15, 1),
        (pyops.float16, -23, 2.0**-10),
        (pyops.bfloat16, -126, 1),
        (pyops.float32, -109, 1),
        (pyops.float32, -127, 1),
        (pyops.float32, -145, 2.0**-20),
        (pyops.float64, -1023, 1),
    ],
    ids=str,
)
@pytest.mark.parametrize("kind", [Bernoulli, Categorical])
def test_the_gradient_of_a_tiny_probability_is_exact_if_it_fits(kind, dtype, power, weight):
    chance = pyops.tensor(2.0**power, dtype=dtype, requires_grad=True)
    probs = pyops.stack([pyops.ones_like(chance), chance]) if kind is Categorical else chance
    (weight * kind(probs).log_prob(pyops.tensor(1))).backward()
    assert chance.grad.item() == weight * 2.0**-power


def test_a_weight_that_is_tiny_beside_the_others_keeps_its_logarithm():
    for dtype, power in [(pyops.float16, 14), (pyops.float32, 100)]:
        logits = Categorical(pyops.tensor([2.0**-power, 2.0**power], dtype=dtype)).logits
        wanted = [-2 * power * log(2), 0]
        assert logits.tolist() == pytest.approx(wanted, rel=pyops.finfo(dtype).eps)


def by_numpy(tensor, values):
    tensor.detach().numpy()[...] = values.numpy()


@pytest.mark.parametrize(
    "change",
    [
        lambda tensor, values: tensor.detach().copy_(values),
        lambda tensor, values: tensor.data.copy_(values),
        lambda tensor, values: setattr(tensor, "data", values),
        by_numpy,
    ],
)
@pytest.mark.parametrize("kind", [Bernoulli, Categorical])
@pytest.mark.parametrize("form", ["probs", "logits"])
def test_both_forms_follow_the_given_tensor(kind, form, change):
    given = double([0.5, 0.5], requires_grad=True)
    distribution = kind(**{form: given})
    (distribution.probs.sum() + distribution.logits.sum()).backward()
    change(given, double([0.125, 0.875]))
    wanted = np.array([0.125, 0.875])
    if form == "logits":
        wanted = special.expit(wanted) if kind is Bernoulli else special.softmax(wanted)
    assert_close(distribution.probs, wanted)
    assert_close(distribution.logits, (special.logit if kind is Bernoulli else np.log)(wanted))


def test_the_form_that_was_set_last_counts():
    bernoulli = Bernoulli(double([0.5]))
    bernoulli.logits = double([log(3)])
    assert_close(bernoulli.log_prob(double([0.0])), [log(0.25)])
    categorical = Categorical(double([1, 1, 2]))
    categorical.logits[2] = -inf
    for each in (categorical.expand(()), pickle.loads(pickle.dumps(categorical)), categorical):
        assert_close(each.probs, [0.5, 0.5, 0])


def test_a_form_that_was_read_for_inference_still_gets_a_history():
    distribution = Bernoulli(logits=double([0.0], requires_grad=True))
    with pyops.inference_mode():
        assert distribution.probs.tolist() == [0.5]
    assert distribution.probs.requires_grad


def test_a_parameter_of_the_full_shape_is_kept_itself():
    loc = pyops.nn.Parameter(pyops.zeros(2))
    normal = Normal(loc, 1.0)
    loc.data = pyops.ones(2)
    assert (normal.mean.tolist(), normal.scale.tolist()) == ([1, 1], [1, 1])


def test_a_parameter_that_is_a_property_is_checked():
    class Wrapping(Distribution):
        arg_constraints = Gamma.arg_constraints
        rate = property(lambda self: pyops.tensor(-1.0))

    with pytest.raises(ValueError, match="Wrapping: rate must be positive"):
        Wrapping()
