"""The categorical distribution."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import ClassVar

import pyops
from pyops import Tensor
from pyops._core import _device
from pyops.distributions import _constraints, _parameters
from pyops.distributions._chances import ByChances, either, log_chance
from pyops.distributions._constraints import Constraint


class Categorical(ByChances):
    """An index into the last dimension, with chances in proportion to `probs` or `exp(logits)`.

    Give either. Both attributes are normalised, and follow changes to it. The categories
    have no order, so the mean and the variance are NaN.
    """

    __module__ = "pyops.distributions"
    arg_constraints: ClassVar[Mapping[str, Constraint]] = {
        "probs": _constraints.simplex,
        "logits": _constraints.real_vector,
    }

    def __init__(
        self,
        probs: Tensor | None = None,
        logits: Tensor | None = None,
        validate_args: bool | None = None,
    ) -> None:
        name, value = either(probs, logits)
        given = _parameters.vectors(name, value)
        # The checks are of what was given, since normalising hides what was wrong.
        super().__init__(given.shape[:-1], (), validate_args)
        if self._validate_args:
            self._require(name, given, _RAW[name])
        self._count = given.shape[-1]
        setattr(self, name, given)

    def _total(self) -> Tensor:
        return self._given.sum(-1, keepdim=True, dtype=self._given.dtype._real)  # a half overflows

    def _as_probs(self) -> Tensor:
        if self._form == "logits":
            return self._given.softmax(-1)
        return (self._given / self._total()).to(self._given.dtype)

    def _as_logits(self) -> Tensor:
        if self._form == "logits":
            return self._given.log_softmax(-1)
        return log_chance(self._given, self._total())

    @property
    def support(self) -> Constraint:
        return _constraints.integer_interval(0, self._count - 1)

    @property
    def mean(self) -> Tensor:
        return self._given.new_full(self.batch_shape, math.nan)

    @property
    def variance(self) -> Tensor:
        return self.mean

    def sample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        shape = self._extended_shape(sample_shape)
        if not shape.numel():
            return self._given.new_empty(shape, dtype=pyops.int64)
        rows = self.probs.detach().reshape(-1, self._count)
        return rows.multinomial(math.prod(sample_shape), replacement=True).T.reshape(shape)

    def log_prob(self, value: Tensor) -> Tensor:
        if self._validate_args:
            self._validate_sample(value)
        shape = pyops.broadcast_shapes(value.shape, self.batch_shape)
        device = _device.of_operands((value, self._given))
        index = value.to(device, pyops.int64).expand(shape).unsqueeze(-1)
        return self.logits.expand(*shape, -1).gather(-1, index).squeeze(-1)

    def entropy(self) -> Tensor:
        return 0 - pyops._weigh_log(self.probs, self.logits).sum(-1)


_RAW = {"probs": _constraints.weights, "logits": _constraints.log_weights}
