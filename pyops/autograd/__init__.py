"""Reverse-mode automatic differentiation."""

from pyops.autograd._functions import backward, grad
from pyops.autograd._modes import enable_grad, is_grad_enabled, no_grad, set_grad_enabled

__all__ = ["backward", "enable_grad", "grad", "is_grad_enabled", "no_grad", "set_grad_enabled"]
