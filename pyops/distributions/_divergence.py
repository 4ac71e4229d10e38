"""The Kullback-Leibler divergence."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable
from typing import Any, TypeVar

import pyops
from pyops import Tensor
from pyops._core import _device
from pyops.distributions._bernoulli import Bernoulli
from pyops.distributions._beta import Beta
from pyops.distributions._categorical import Categorical
from pyops.distributions._dirichlet import Dirichlet, log_beta, mean_logarithms
from pyops.distributions._distribution import Distribution
from pyops.distributions._gamma import Gamma
from pyops.distributions._normal import Normal
from pyops.distributions._uniform import Uniform

Rule = TypeVar("Rule", bound=Callable[[Any, Any], Tensor])
_RULES: dict[tuple[type, type], Callable[[Any, Any], Tensor]] = {}


def kl_divergence(p: Distribution, q: Distribution) -> Tensor:
    """The mean of `p.log_prob(x) - q.log_prob(x)` over samples of `p`, for each of a batch.

    It is infinite where `q` rules out what `p` allows.
    """
    for pair in itertools.product(type(p).__mro__, type(q).__mro__):
        if pair in _RULES:
            return _RULES[pair](p, q)
    raise NotImplementedError(
        f"kl_divergence() has no rule for {type(p).__name__} and {type(q).__name__}; "
        "register_kl() adds one"
    )


def register_kl(type_p: type[Distribution], type_q: type[Distribution]) -> Callable[[Rule], Rule]:
    """A decorator that makes a function of `p` and `q` the rule for these types and subclasses."""
    for each in (type_p, type_q):
        if not (isinstance(each, type) and issubclass(each, Distribution)):
            raise TypeError(f"register_kl() needs subclasses of Distribution, not {each!r}")

    def register(rule: Rule) -> Rule:
        _RULES[type_p, type_q] = rule
        return rule

    return register


def _outcome(mass: Tensor, log_p: Tensor, log_q: Tensor) -> Tensor:
    """One outcome's term. Its logarithm says whether it can happen, since `mass` may underflow."""
    never, ruled_out = log_p == -math.inf, log_q == -math.inf
    term = mass * (log_p - log_q).masked_fill(never | ruled_out, 0)
    return term.masked_fill(ruled_out & ~never, math.inf)


def _require_same_categories(p: Tensor, q: Tensor) -> None:
    if p.shape[-1] != q.shape[-1]:
        raise ValueError(f"kl_divergence(): p has {p.shape[-1]} categories, and q {q.shape[-1]}")


@register_kl(Bernoulli, Bernoulli)
def _bernoulli(p: Bernoulli, q: Bernoulli) -> Tensor:
    zero, one = map(_outcome, p._masses(), p._log_masses(), q._log_masses())
    return zero + one


@register_kl(Categorical, Categorical)
def _categorical(p: Categorical, q: Categorical) -> Tensor:
    _require_same_categories(p.logits, q.logits)
    return _outcome(p.probs, p.logits, q.logits).sum(-1)


@register_kl(Normal, Normal)
def _normal(p: Normal, q: Normal) -> Tensor:
    ratio, distance = p.scale / q.scale, (p.loc - q.loc) / q.scale
    return ((ratio - 1) * (ratio + 1) + distance.square()) / 2 - ratio.log()


@register_kl(Uniform, Uniform)
def _uniform(p: Uniform, q: Uniform) -> Tensor:
    return (q.entropy() - p.entropy()).masked_fill((p.low < q.low) | (p.high > q.high), math.inf)


@register_kl(Gamma, Gamma)
def _gamma(p: Gamma, q: Gamma) -> Tensor:
    a, b, ratio = p.concentration.double(), q.concentration.double(), q.rate.double() / p.rate
    shapes = (a - b) * a.digamma() + (b.lgamma() - a.lgamma())
    return (shapes + a * (ratio - 1) - b * ratio.log()).to(pyops.result_type(p.rate, q.rate))


def _between_concentrations(p: Tensor, q: Tensor) -> Tensor:
    a, b = p.double(), q.double()
    divergence = log_beta(b) - log_beta(a) + ((a - b) * mean_logarithms(a)).sum(-1)
    return divergence.to(pyops.result_type(p, q))


@register_kl(Dirichlet, Dirichlet)
def _dirichlet(p: Dirichlet, q: Dirichlet) -> Tensor:
    _require_same_categories(p.concentration, q.concentration)
    return _between_concentrations(p.concentration, q.concentration)


@register_kl(Beta, Beta)
def _beta(p: Beta, q: Beta) -> Tensor:
    # A prior such as Beta(1, 1) is made of 0-dim CPU tensors, which its Dirichlet is not.
    device = _device.of_operands((p.concentration1, q.concentration1))
    a, b = (each._as_dirichlet().concentration.to(device) for each in (p, q))
    return _between_concentrations(a, b)
