"""The Bernoulli distribution."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import ClassVar

import pyops
from pyops import Tensor
from pyops.distributions import _constraints, _parameters
from pyops.distributions._chances import ByChances, either, log_chance
from pyops.distributions._constraints import Constraint


class Bernoulli(ByChances):
    """One with the probability `probs`, which is `sigmoid(logits)`, and otherwise zero.

    Give either; the other is computed when it is read, and follows changes to it.
    """

    __module__ = "pyops.distributions"
    arg_constraints: ClassVar[Mapping[str, Constraint]] = {
        "probs": _constraints.unit_interval,
        "logits": _constraints.real,
    }
    support = _constraints.boolean

    def __init__(
        self,
        probs: Tensor | float | None = None,
        logits: Tensor | float | None = None,
        validate_args: bool | None = None,
    ) -> None:
        name, value = either(probs, logits)
        setattr(self, name, *_parameters.broadcast(**{name: value}))
        super().__init__(self._given.shape, (), validate_args)

    def _as_probs(self) -> Tensor:
        return self._given if self._form == "probs" else self._given.sigmoid()

    def _as_logits(self) -> Tensor:
        return self._given if self._form == "logits" else self._given.logit()

    @property
    def mean(self) -> Tensor:
        return self.probs

    @property
    def variance(self) -> Tensor:
        zero, one = self._masses()
        return zero * one

    def sample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        return pyops.bernoulli(self.probs.detach().expand(self._extended_shape(sample_shape)))

    def log_prob(self, value: Tensor) -> Tensor:
        if self._validate_args:
            self._validate_sample(value)
        zero, one = self._log_masses()
        value = value.to(one.dtype)
        return pyops._weigh_log(1 - value, zero) + pyops._weigh_log(value, one)

    def entropy(self) -> Tensor:
        zero, one = map(pyops._weigh_log, self._masses(), self._log_masses())
        return 0 - (zero + one)

    def _masses(self) -> tuple[Tensor, Tensor]:
        """Of zero and of one, each as accurate as the given parameter allows."""
        zero = (-self.logits).sigmoid() if self._form == "logits" else 1 - self.probs
        return zero, self.probs

    def _log_masses(self) -> tuple[Tensor, Tensor]:
        if self._form == "probs":
            return pyops._log_complement(self.probs), log_chance(self.probs)
        zero = self.logits.new_zeros(())
        return -zero.logaddexp(self.logits), -zero.logaddexp(-self.logits)
