"""What every distribution has: shapes, sampling and validation."""

from __future__ import annotations

import copy
from collections.abc import Mapping, Sequence
from typing import ClassVar, Self

import pyops
from pyops import Size, Tensor
from pyops._batching.tensors import holds_anywhere
from pyops._runtime._errors import type_name
from pyops.distributions._constraints import Constraint


class Distribution:
    """A batch of independent distributions over tensors of shape `event_shape`.

    A sample has the shape `sample_shape + batch_shape + event_shape`. A subclass sets the
    parameters that its `arg_constraints` names as attributes, and then calls this constructor,
    which checks them unless `validate_args` is false.
    """

    __module__ = "pyops.distributions"
    has_rsample: ClassVar[bool] = False
    arg_constraints: ClassVar[Mapping[str, Constraint]] = {}
    _validate_args = __debug__

    def __init__(
        self,
        batch_shape: Sequence[int] = (),
        event_shape: Sequence[int] = (),
        validate_args: bool | None = None,
    ) -> None:
        self._batch_shape, self._event_shape = Size(batch_shape), Size(event_shape)
        if validate_args is not None:
            self._validate_args = validate_args
        if self._validate_args:
            for name, constraint in self.arg_constraints.items():
                if name in vars(self) or isinstance(getattr(type(self), name, None), property):
                    self._require(name, getattr(self, name), constraint)

    @staticmethod
    def set_default_validate_args(value: bool) -> None:
        """Chooses what `validate_args=None` means."""
        if not isinstance(value, bool):
            raise ValueError(f"expected True or False, not {value!r}")
        Distribution._validate_args = value

    @property
    def batch_shape(self) -> Size:
        return self._batch_shape

    @property
    def event_shape(self) -> Size:
        return self._event_shape

    @property
    def support(self) -> Constraint:
        """The set that samples lie in."""
        raise self._lacks("support")

    @property
    def mean(self) -> Tensor:
        raise self._lacks("mean")

    @property
    def variance(self) -> Tensor:
        raise self._lacks("variance")

    @property
    def stddev(self) -> Tensor:
        return self.variance.sqrt()

    def sample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        """A sample with no history."""
        with pyops.no_grad():
            return self.rsample(sample_shape).detach()

    def rsample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        """A sample that passes gradients to the parameters, if `has_rsample`."""
        raise self._lacks("rsample()")

    def log_prob(self, value: Tensor) -> Tensor:
        """The logarithm of the density or of the mass at `value`."""
        raise self._lacks("log_prob()")

    def entropy(self) -> Tensor:
        """In nats, for each member of the batch."""
        raise self._lacks("entropy()")

    def expand(self, batch_shape: Sequence[int]) -> Self:
        """The same distribution in a larger batch, with views of these parameters."""
        if not self.arg_constraints:
            raise self._lacks("expand()")
        shape, twin = Size(batch_shape), copy.copy(self)
        if min(shape, default=0) < 0:
            raise ValueError(f"expand(): the batch shape {list(shape)} has a negative size")
        for name, value in twin._parameters().items():
            own = value.shape[value.ndim - self.arg_constraints[name].event_dim :]
            setattr(twin, name, value.expand(shape + own))
        twin._batch_shape = shape
        return twin

    def __repr__(self) -> str:
        values = {name: getattr(self, name) for name in self._parameters()}
        shown = (
            f"{name}: {value.item() if value.numel() == 1 and not value.is_meta else value.shape}"
            for name, value in values.items()
        )
        return f"{type(self).__name__}({', '.join(shown)})"

    def _parameters(self) -> dict[str, Tensor]:
        """As they were given."""
        return {name: vars(self)[name] for name in self.arg_constraints if name in vars(self)}

    def _lacks(self, member: str) -> NotImplementedError:
        return NotImplementedError(f"{type(self).__name__} has no {member}")

    # Subclasses that were written for PyTorch call the next two by these names.

    def _extended_shape(self, sample_shape: Sequence[int] = ()) -> Size:
        if not isinstance(sample_shape, Sequence):
            raise TypeError(f"sample_shape must be a tuple such as (5,), not {sample_shape!r}")
        return Size((*sample_shape, *self._batch_shape, *self._event_shape))

    def _validate_sample(self, value: Tensor) -> None:
        name, event = type(self).__name__, self._event_shape
        if not isinstance(value, Tensor):
            raise ValueError(f"{name}: value must be a Tensor, not {type_name(value)}")
        shape = self._batch_shape + event
        sizes = zip(reversed(value.shape), reversed(shape), strict=False)
        if value.shape[value.ndim - len(event) :] != event or any(
            1 != theirs != ours != 1 for theirs, ours in sizes
        ):
            raise ValueError(
                f"{name}: a value of shape {list(value.shape)} does not suit the batch shape "
                f"{list(self._batch_shape)} and the event shape {list(event)}"
            )
        self._require("value", value, self.support)

    def _require(self, name: str, value: Tensor, constraint: Constraint) -> None:
        wrong = ~constraint.check(value.detach())
        if not holds_anywhere(wrong):
            return
        problem = f"{type(self).__name__}: {name} must be {constraint}"
        if wrong._batch:  # under vmap, no single element can be shown
            raise ValueError(problem)
        members = value.expand(wrong.shape + value.shape[value.ndim - constraint.event_dim :])
        first = members.detach()[wrong][0]
        raise ValueError(f"{problem}, not {first if first.ndim else first.item()}")
