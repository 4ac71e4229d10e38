"""The helpers of `Function`, under PyTorch's names."""

from pyops.autograd._custom import Function, FunctionCtx, once_differentiable

__all__ = ["Function", "FunctionCtx", "once_differentiable"]
