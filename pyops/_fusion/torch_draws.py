"""PyTorch's random functions, on tracers. PyTorch itself draws the numbers, at once, and they
become an input of the kernel."""

from __future__ import annotations

from collections.abc import Callable
from functools import reduce
from typing import Any

import torch

from pyops._fusion import counterparts
from pyops._fusion.values import Unfusable, Value


def _miniature(value: Value, inputs: list[Any]) -> torch.Tensor | None:
    """A tensor of at most 2 in each dimension, with the order in memory that the value has unfused.
    PyTorch derives that order from the operands of each step, so the steps are replayed."""
    found: dict[Value, torch.Tensor | None] = {}
    waiting = [value]
    while waiting:
        step = waiting[-1]
        if operands := [each for each in step.tensors if each not in found]:
            waiting += operands
            continue
        waiting.pop()
        if step.position is not None:
            tensor = inputs[step.position]
            is_shaped = isinstance(tensor, torch.Tensor) and tensor.ndim
            found[step] = tensor.detach()[(slice(2),) * tensor.ndim] if is_shaped else None
        elif known := [tensor for each in step.tensors if (tensor := found[each]) is not None]:
            result = reduce(torch.logical_or, known if known[1:] else known * 2)
            sizes = [min(size, 2) for size in step.example._sizes]
            is_pointwise = step.row is None and list(result.shape) == sizes
            found[step] = result if is_pointwise else result.new_empty(sizes)
        else:
            found[step] = None
    return found[value]


def _ones_like(x: Any) -> torch.Tensor:
    """A real tensor. Which element gets which draw depends on its order in memory."""
    order, inputs = list(range(x.ndim)), x._trace.tensors
    is_usual = all(each.is_contiguous() for each in inputs if isinstance(each, torch.Tensor))
    if not is_usual and (miniature := _miniature(x._value, inputs)) is not None:
        strides = torch.empty_like(miniature).stride()
        order.sort(key=lambda dim: -strides[dim])
    return torch.empty_permuted(x.shape, order, dtype=x.dtype, device=str(x._home)).fill_(1)


def _like(function: Any, input: Any, *args: Any, **options: Any) -> Any:
    return function(_ones_like(input), *args, **options)


def _dropout(function: Any, input: Any, *args: Any, inplace: bool = False, **options: Any) -> Any:
    ones = _ones_like(input)
    if (scales := function(ones, *args, **options)) is ones:
        return input
    return counterparts.operator("mul_" if inplace else "mul")(input, scales)


def _gumbel_softmax(
    function: Any, logits: Any, tau: float, hard: bool, eps: float, dim: int
) -> Any:
    if hard:
        raise Unfusable("`gumbel_softmax` cannot be fused with hard=True")
    noise = torch.empty(logits.shape, dtype=logits.dtype, device=str(logits._home)).exponential_()
    return ((logits - noise.log()) / tau).softmax(dim)


# By name. Each takes PyTorch's function, and then its arguments.
DRAWS: dict[str, Callable[..., Any]] = {
    "rand_like": _like,
    "randn_like": _like,
    "randint_like": _like,
    "dropout": _dropout,
    "dropout1d": _dropout,
    "dropout2d": _dropout,
    "dropout3d": _dropout,
    "feature_dropout": _dropout,
    "gumbel_softmax": _gumbel_softmax,
}
