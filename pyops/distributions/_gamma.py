"""The gamma distribution, whose samples also make those of Beta and Dirichlet.

All three work in float64, since the terms of their formulas cancel for a large concentration.
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import ClassVar

import pyops
from pyops import Size, Tensor
from pyops.distributions import _constraints, _parameters
from pyops.distributions._constraints import Constraint
from pyops.distributions._distribution import Distribution


class Gamma(Distribution):
    """Has a density in proportion to `x ** (concentration - 1) * exp(-rate * x)`."""

    __module__ = "pyops.distributions"
    has_rsample = True
    arg_constraints: ClassVar[Mapping[str, Constraint]] = {
        "concentration": _constraints.magnitude,
        "rate": _constraints.magnitude,
    }
    support = _constraints.nonnegative

    def __init__(
        self, concentration: Tensor | float, rate: Tensor | float, validate_args: bool | None = None
    ) -> None:
        self.concentration, self.rate = _parameters.broadcast(
            concentration=concentration, rate=rate
        )
        super().__init__(self.rate.shape, (), validate_args)

    @property
    def mean(self) -> Tensor:
        return self.concentration / self.rate

    @property
    def variance(self) -> Tensor:
        return self.mean / self.rate

    def rsample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        draws = draw_logarithms(self.concentration, self._extended_shape(sample_shape))
        values = (draws.exp() / self.rate).to(self.rate.dtype)
        return values.clamp(min=pyops.finfo(values.dtype).tiny)

    def log_prob(self, value: Tensor) -> Tensor:
        if self._validate_args:
            self._validate_sample(value)
        dtype = pyops.result_type(self.rate, value)
        a, rate, x = self.concentration.double(), self.rate.double(), value.double()
        outside = (x < 0) | (x == math.inf)
        x = x.masked_fill(outside, 0)
        scale = a * rate.log() - a.lgamma()
        density = pyops._weigh_log(a - 1, pyops._log_chance(x)) - rate * x + scale
        return density.masked_fill(outside, -math.inf).to(dtype)

    def entropy(self) -> Tensor:
        a = self.concentration.double()
        standard = a + a.lgamma() - (a - 1) * a.digamma()
        return (standard - self.rate.double().log()).to(self.rate.dtype)


def draw_logarithms(concentration: Tensor, shape: Size) -> Tensor:
    """Of samples with a rate of one, in float64. They pass gradients to the concentration."""
    return pyops._draw_log_gamma(concentration.double().expand(shape))
