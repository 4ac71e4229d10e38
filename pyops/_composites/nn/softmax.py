"""What the softmax functions need beyond their kernels."""

from __future__ import annotations

from pyops._core import ops
from pyops._runtime import _errors
from pyops._tensor import Tensor


def channel_dim(ndim: int) -> int:
    """What PyTorch takes for the `dim` that a softmax was not given."""
    dim = 0 if ndim in (0, 1, 3) else 1
    _errors.warn_caller(f"a softmax without dim is deprecated; here it means dim={dim}")
    return dim


def gumbel_softmax(logits: Tensor, tau: Tensor | float, hard: bool, eps: float, dim: int) -> Tensor:
    waits = logits.new_empty(logits._sizes, dtype=logits.dtype._real).exponential_()
    soft = ops._noisy_softmax(logits, waits, tau, dim).to(logits.dtype)
    if not hard or not soft._numel:
        return soft
    chosen = ops.zeros_like(soft).scatter(dim, soft.argmax(dim, keepdim=True), 1)
    return chosen + (soft - soft.detach())
