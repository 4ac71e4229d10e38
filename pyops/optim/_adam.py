"""Adam (Kingma and Ba, 2015), and its form with decoupled decay (Loshchilov and Hutter, 2019)."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

import pyops
from pyops import Tensor
from pyops.optim._optimizer import FusedOptimizer, Parameters, as_real, new_buffer, new_count


class Adam(FusedOptimizer):
    """Divides a running mean of the gradient by the root of a running mean of its square.

    `betas` are how much of each mean a step keeps. `weight_decay * param` is added to the gradient,
    unless the decay is decoupled as in `AdamW`. `amsgrad` divides by the largest mean square so
    far.

    `foreach`, `fused` and `capturable` change nothing, since every step is fused.
    """

    __module__ = "pyops.optim"
    _NOT_NEGATIVE = ("lr", "eps", "weight_decay")
    _DEFINING = ("lr", "betas", "eps", "amsgrad")
    _BUFFERS = ("exp_avg", "exp_avg_sq", "max_exp_avg_sq")

    def __init__(
        self,
        params: Parameters,
        lr: float | Tensor = 1e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 0,
        amsgrad: bool = False,
        *,
        foreach: bool | None = None,
        maximize: bool = False,
        capturable: bool = False,
        differentiable: bool = False,
        fused: bool | None = None,
        decoupled_weight_decay: bool = False,
    ) -> None:
        defaults = {
            "lr": lr,
            "betas": betas,
            "eps": eps,
            "weight_decay": weight_decay,
            "amsgrad": amsgrad,
            "maximize": maximize,
            "foreach": foreach,
            "capturable": capturable,
            "differentiable": differentiable,
            "fused": fused,
            "decoupled_weight_decay": decoupled_weight_decay,
        }
        super().__init__(params, defaults)

    def _check_options(self, group: dict[str, Any]) -> None:
        super()._check_options(group)
        betas = group["betas"]
        if len(betas) != 2 or not all(0 <= beta < 1 for beta in betas):
            raise ValueError(f"betas must be two numbers from 0 up to but without 1, not {betas}")

    def _step_group(self, group: dict[str, Any]) -> None:
        decay, beta1, beta2 = map(float, (group["weight_decay"], *group["betas"]))
        options = (
            *map(float, (group["lr"], beta1, beta2, group["eps"])),
            *((0.0, decay) if group["decoupled_weight_decay"] else (decay, 0.0)),
            -1.0 if group["maximize"] else 1.0,
        )
        kernel: Callable[..., Any] = pyops._amsgrad_step_ if group["amsgrad"] else pyops._adam_step_
        names = self._BUFFERS if group["amsgrad"] else self._BUFFERS[:2]
        for param in group["params"]:
            if (grad := param.grad) is None:
                continue
            state = self.state[param]
            if names[-1] not in state:
                _start(state, param, names)
            step = state["step"].add_(1).item()
            weights = 1 - beta1**step, 1 - beta2**step
            kernel(*as_real(param, *map(state.__getitem__, names), grad), *weights, *options)


class AdamW(Adam):
    """Adam, with a decay that scales the parameter by `1 - lr * weight_decay` in each step."""

    __module__ = "pyops.optim"

    def __init__(
        self,
        params: Parameters,
        lr: float | Tensor = 1e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 1e-2,
        amsgrad: bool = False,
        *,
        maximize: bool = False,
        foreach: bool | None = None,
        capturable: bool = False,
        differentiable: bool = False,
        fused: bool | None = None,
    ) -> None:
        super().__init__(
            params,
            lr,
            betas,
            eps,
            weight_decay,
            amsgrad,
            foreach=foreach,
            maximize=maximize,
            capturable=capturable,
            differentiable=differentiable,
            fused=fused,
            decoupled_weight_decay=True,
        )

    def load_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        super().load_state_dict(state_dict)
        for group in self.param_groups:  # the state may be that of a plain Adam
            group["decoupled_weight_decay"] = True


def _start(state: dict[str, Any], param: Tensor, names: tuple[str, ...]) -> None:
    state.setdefault("step", new_count())
    state.update({name: new_buffer(param) for name in names if name not in state})
