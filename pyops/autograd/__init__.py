"""Automatic differentiation."""

import importlib as _importlib
from typing import TYPE_CHECKING as _TYPE_CHECKING

from pyops.autograd._functions import backward, grad
from pyops.autograd._modes import (
    detect_anomaly,
    enable_grad,
    inference_mode,
    is_anomaly_enabled,
    is_grad_enabled,
    is_inference_mode_enabled,
    no_grad,
    set_detect_anomaly,
    set_grad_enabled,
)

__all__ = [
    "Function",
    "GradcheckError",
    "backward",
    "detect_anomaly",
    "enable_grad",
    "forward_ad",
    "function",
    "grad",
    "gradcheck",
    "gradgradcheck",
    "inference_mode",
    "is_anomaly_enabled",
    "is_grad_enabled",
    "is_inference_mode_enabled",
    "no_grad",
    "set_detect_anomaly",
    "set_grad_enabled",
    "to_dot",
]

if _TYPE_CHECKING:
    from pyops.autograd import forward_ad, function
    from pyops.autograd._custom import Function
    from pyops.autograd._gradcheck import GradcheckError, gradcheck, gradgradcheck
    from pyops.autograd._picture import to_dot
else:
    # `import pyops` need not pay for these.
    _HOMES = {
        "Function": "_custom",
        "to_dot": "_picture",
        **dict.fromkeys(("GradcheckError", "gradcheck", "gradgradcheck"), "_gradcheck"),
    }

    def __getattr__(name: str) -> object:
        if name in _HOMES:
            return getattr(_importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
        if name in __all__:
            return _importlib.import_module(f"{__name__}.{name}")
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
