"""Stochastic gradient descent."""

from __future__ import annotations

from typing import Any

import pyops
from pyops import Tensor
from pyops.optim._optimizer import FusedOptimizer, Parameters, as_real, new_buffer


class SGD(FusedOptimizer):
    """Gradient descent, optionally with momentum.

    With `slope = grad + weight_decay * param`, the velocity starts as the first slope, and then
    becomes `momentum * velocity + (1 - dampening) * slope`. A step subtracts `lr` times the
    velocity or, with `nesterov`, `lr * (slope + momentum * velocity)`.

    `foreach` and `fused` change nothing, since every step is fused.
    """

    __module__ = "pyops.optim"
    _NOT_NEGATIVE = ("lr", "momentum", "weight_decay")
    _DEFINING = ("lr", "momentum", "dampening")
    _BUFFERS = ("momentum_buffer",)

    def __init__(
        self,
        params: Parameters,
        lr: float | Tensor = 1e-3,
        momentum: float = 0,
        dampening: float = 0,
        weight_decay: float = 0,
        nesterov: bool = False,
        *,
        maximize: bool = False,
        foreach: bool | None = None,
        differentiable: bool = False,
        fused: bool | None = None,
    ) -> None:
        defaults = {
            "lr": lr,
            "momentum": momentum,
            "dampening": dampening,
            "weight_decay": weight_decay,
            "nesterov": nesterov,
            "maximize": maximize,
            "foreach": foreach,
            "differentiable": differentiable,
            "fused": fused,
        }
        super().__init__(params, defaults)

    def _check_options(self, group: dict[str, Any]) -> None:
        super()._check_options(group)
        if group["nesterov"] and (group["momentum"] == 0 or group["dampening"] != 0):
            raise ValueError("nesterov needs a positive momentum, and no dampening")

    def _step_group(self, group: dict[str, Any]) -> None:
        lr, decay = float(group["lr"]), float(group["weight_decay"])
        momentum, sign = float(group["momentum"]), -1.0 if group["maximize"] else 1.0
        lookahead = momentum if group["nesterov"] else 0.0
        for param in group["params"]:
            if (grad := param.grad) is None:
                continue
            if not momentum:
                param, grad = as_real(param, grad)
                pyops._sgd_step_(param, grad, lr, decay, sign)
                continue
            state, dampening = self.state[param], float(group["dampening"])
            if (velocity := state.get("momentum_buffer")) is None:
                velocity = state["momentum_buffer"] = new_buffer(param)
                dampening = 0.0
            param, velocity, grad = as_real(param, velocity, grad)
            pyops._sgd_momentum_step_(
                param, velocity, grad, lr, decay, sign, momentum, dampening, lookahead
            )
