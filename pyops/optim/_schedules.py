"""Learning-rate schedules. All but `LambdaLR` change the present rate, so several can be combined.

Their attributes, private ones too, are the keys of their state dicts, and so are PyTorch's.
"""

from __future__ import annotations

import copy
import math
import numbers
import types
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, ClassVar

from pyops import Tensor
from pyops._runtime._errors import type_name
from pyops.optim._optimizer import Optimizer


class LRScheduler:
    """The base of all schedules. A subclass defines `get_lr`, from `last_epoch` and `base_lrs`.

    Making one sets the rates of epoch 0 or, to resume, those of the epoch after `last_epoch`.
    """

    __module__ = "pyops.optim.lr_scheduler"
    _DEFINING: ClassVar[tuple[str, ...]] = ()  # what another schedule's state would lack

    def __init__(self, optimizer: Optimizer, last_epoch: int = -1) -> None:
        for number, group in enumerate(_groups_of(optimizer)):
            if last_epoch == -1:
                group.setdefault("initial_lr", float(group["lr"]))
            elif "initial_lr" not in group:
                raise KeyError(
                    f"group {number} has no 'initial_lr' to resume from; load the optimiser's "
                    "state first, or leave out last_epoch"
                )
        self.optimizer = optimizer
        self.base_lrs: list[float] = [
            float(group["initial_lr"]) for group in optimizer.param_groups
        ]
        self.last_epoch = last_epoch
        self._step_count = 0
        self.step()

    def get_lr(self) -> list[float]:
        """Computes each group's rate for `last_epoch`. Only `step` should call it."""
        raise NotImplementedError(f"{type(self).__name__} does not define get_lr()")

    def get_last_lr(self) -> list[float]:
        """The rates that the last `step` set."""
        return list(self._last_lr)

    def step(self) -> None:
        """Goes on to the next epoch, and sets its rates."""
        self._step_count += 1
        self.last_epoch += 1
        self._last_lr: list[float] = [float(rate) for rate in self.get_lr()]
        filled: dict[Tensor, float] = {}
        for group, rate in zip(self.optimizer.param_groups, self._last_lr, strict=False):
            lr = group["lr"]
            if not (isinstance(lr, Tensor) and lr.is_floating_point()):
                group["lr"] = rate
            elif filled.setdefault(lr, rate) == rate:
                lr.detach().fill_(rate)
            else:  # groups that shared the default's tensor part ways
                group["lr"] = lr.new_full(lr.shape, rate)

    def state_dict(self) -> dict[str, Any]:
        """Every attribute but the optimiser."""
        return {name: value for name, value in vars(self).items() if name != "optimizer"}

    def load_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        """Goes back to a `state_dict`. The present rates are part of the optimiser's own."""
        self._check_keys(state_dict)
        vars(self).update(state_dict)

    def _check_keys(self, state_dict: Mapping[str, Any]) -> None:
        if "last_epoch" not in state_dict:
            raise ValueError("this is not a schedule's state_dict: it has no 'last_epoch'")
        if missing := [key for key in self._DEFINING if key not in state_dict]:
            raise ValueError(
                f"this is not a state_dict of {type(self).__name__}: it has no {missing[0]!r}"
            )

    def _present_rates(self) -> list[float]:
        return [float(group["lr"]) for group in self.optimizer.param_groups]


class StepLR(LRScheduler):
    """Multiplies the rates by `gamma` after every `step_size` epochs."""

    __module__ = "pyops.optim.lr_scheduler"
    _DEFINING = ("step_size", "gamma")

    def __init__(
        self, optimizer: Optimizer, step_size: int, gamma: float = 0.1, last_epoch: int = -1
    ) -> None:
        self.step_size, self.gamma = _epochs("step_size", step_size), float(gamma)
        super().__init__(optimizer, last_epoch)

    def get_lr(self) -> list[float]:
        is_due = self.last_epoch > 0 and self.last_epoch % self.step_size == 0
        return [rate * self.gamma if is_due else rate for rate in self._present_rates()]


class MultiStepLR(LRScheduler):
    """Multiplies the rates by `gamma` at each of the epochs in `milestones`."""

    __module__ = "pyops.optim.lr_scheduler"
    _DEFINING = ("milestones", "gamma")

    def __init__(
        self,
        optimizer: Optimizer,
        milestones: Iterable[int],
        gamma: float = 0.1,
        last_epoch: int = -1,
    ) -> None:
        self.milestones: Mapping[int, int] = Counter(milestones)
        self.gamma = float(gamma)
        super().__init__(optimizer, last_epoch)

    def get_lr(self) -> list[float]:
        factor = self.gamma ** self.milestones.get(self.last_epoch, 0)
        return [rate * factor for rate in self._present_rates()]


class CosineAnnealingLR(LRScheduler):
    """Lowers the rates to `eta_min` along half a cosine of `T_max` epochs, and then back up."""

    __module__ = "pyops.optim.lr_scheduler"
    _DEFINING = ("T_max", "eta_min")

    def __init__(
        self, optimizer: Optimizer, T_max: int, eta_min: float = 0.0, last_epoch: int = -1
    ) -> None:
        self.T_max, self.eta_min = _epochs("T_max", T_max), float(eta_min)
        super().__init__(optimizer, last_epoch)

    def _height(self, epoch: int) -> float:
        return (1 + math.cos(math.pi * epoch / self.T_max)) / 2

    def get_lr(self) -> list[float]:
        rates, floor = self._present_rates(), self.eta_min
        if self._step_count == 1:
            return rates
        now, before = self._height(self.last_epoch), self._height(self.last_epoch - 1)
        if before == 0:  # no factor leads up from the bottom
            pairs = zip(rates, self.base_lrs, strict=False)
            return [rate + (base - floor) * now for rate, base in pairs]
        return [floor + (rate - floor) * (now / before) for rate in rates]


class LambdaLR(LRScheduler):
    """Sets each rate to its initial one times `lr_lambda(epoch)`; a list has a function a group."""

    __module__ = "pyops.optim.lr_scheduler"
    _DEFINING = ("lr_lambdas",)

    def __init__(
        self,
        optimizer: Optimizer,
        lr_lambda: Callable[[int], float] | Sequence[Callable[[int], float]],
        last_epoch: int = -1,
    ) -> None:
        count = len(_groups_of(optimizer))
        self.lr_lambdas = [*lr_lambda] if isinstance(lr_lambda, Sequence) else [lr_lambda] * count
        if len(self.lr_lambdas) != count:
            raise ValueError(f"{count} groups need as many functions, not {len(self.lr_lambdas)}")
        super().__init__(optimizer, last_epoch)

    def get_lr(self) -> list[float]:
        pairs = zip(self.base_lrs, self.lr_lambdas, strict=True)
        return [base * float(factor(self.last_epoch)) for base, factor in pairs]

    def state_dict(self) -> dict[str, Any]:
        """It holds the attributes of callable objects, and nothing of functions."""
        attributes = [
            None if isinstance(each, types.FunctionType) else dict(getattr(each, "__dict__", {}))
            for each in self.lr_lambdas
        ]
        return super().state_dict() | {"lr_lambdas": attributes}

    def load_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        self._check_keys(state_dict)
        super().load_state_dict({**state_dict, "lr_lambdas": self.lr_lambdas})
        for each, attributes in zip(self.lr_lambdas, state_dict["lr_lambdas"], strict=True):
            if attributes:
                vars(each).update(copy.deepcopy(attributes))


def _groups_of(optimizer: Optimizer) -> list[dict[str, Any]]:
    if not isinstance(optimizer, Optimizer):
        raise TypeError(f"a schedule needs a pyops Optimizer, not {type_name(optimizer)}")
    return optimizer.param_groups


def _epochs(name: str, epochs: float) -> float:
    """As a Python number. A NumPy one would compute in its own precision until it is saved."""
    if not epochs > 0:
        raise ValueError(f"{name} must be positive, but is {epochs}")
    return int(epochs) if isinstance(epochs, numbers.Integral) else float(epochs)
