"""Bounding gradients in place. `foreach` is accepted, and has no effect."""

from __future__ import annotations

from collections.abc import Iterable

import pyops
from pyops._tensor import Tensor

Tensors = Tensor | Iterable[Tensor]


def _listed(tensors: Tensors) -> list[Tensor]:
    return [tensors] if isinstance(tensors, Tensor) else list(tensors)


def _gradients(parameters: Tensors) -> list[Tensor]:
    return [grad for each in _listed(parameters) if (grad := each.grad) is not None]


def _widened(tensor: Tensor) -> pyops.dtype:
    """In float16 a norm overflows at 65,504, and the factor that clips to it underflows."""
    return pyops.promote_types(tensor.dtype, pyops.float32)


def _require_bound(name: str, bound: float) -> None:
    if not bound >= 0:
        raise ValueError(f"{name} cannot be negative or NaN, but is {bound}")


@pyops.no_grad()
def get_total_norm(
    tensors: Tensors,
    norm_type: float | str = 2.0,
    error_if_nonfinite: bool = False,
    foreach: bool | None = None,
) -> Tensor:
    """The norm of the tensors' norms, which is that of all their elements together. It is in
    float32 at least."""
    order, norm = float(norm_type), pyops.linalg.vector_norm
    norms = [norm(each, order, dtype=_widened(each)) for each in _listed(tensors) if each._numel]
    norms = [each.to(norms[0].device) for each in norms]
    total = norm(pyops.stack(norms), order) if norms else pyops.zeros(())
    if error_if_nonfinite and not total.isfinite():
        raise RuntimeError(f"the total norm of order {order} is {total.item()}, and non-finite")
    return total


@pyops.no_grad()
def clip_grads_with_norm_(
    parameters: Tensors, max_norm: float, total_norm: Tensor, foreach: bool | None = None
) -> None:
    """Scales gradients whose norm is `total_norm` down to `max_norm`, if it is larger."""
    _require_bound("max_norm", max_norm)
    factor = (max_norm / (total_norm.to(_widened(total_norm)) + 1e-6)).clamp(max=1.0)
    # Most steps need no pass over the gradients, but a GPU would have to be waited for to know.
    if not total_norm.is_cpu or factor.item() != 1:
        for grad in _gradients(parameters):
            grad.mul_(factor if factor.is_cpu else factor.to(grad.device))


def clip_grad_norm_(
    parameters: Tensors,
    max_norm: float,
    norm_type: float | str = 2.0,
    error_if_nonfinite: bool = False,
    foreach: bool | None = None,
) -> Tensor:
    """Scales the gradients so that their total norm is at most `max_norm`. Returns the old norm."""
    listed = _listed(parameters)
    total = get_total_norm(_gradients(listed), norm_type, error_if_nonfinite)
    clip_grads_with_norm_(listed, max_norm, total)
    return total


@pyops.no_grad()
def clip_grad_value_(parameters: Tensors, clip_value: float, foreach: bool | None = None) -> None:
    """Clamps each element of the gradients from `-clip_value` to `clip_value`."""
    _require_bound("clip_value", clip_value)
    for grad in _gradients(parameters):
        grad.clamp_(-clip_value, clip_value)
