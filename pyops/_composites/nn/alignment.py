"""Checks the arguments of the connectionist temporal classification loss."""

from __future__ import annotations

import math
from collections.abc import Sequence

from pyops._batching.tensors import every_example, holds_anywhere
from pyops._composites.nn.losses import chosen_reduction, reduced
from pyops._core import _dtype, ops
from pyops._tensor import Tensor


def _lengths(name: str, given: Tensor | Sequence[int], log_probs: Tensor) -> Tensor:
    lengths = ops.as_tensor(given, _dtype.int64, log_probs.device).reshape(-1)
    if len(lengths) != log_probs.size(1):
        raise RuntimeError(f"{name} has {len(lengths)} items for a batch of {log_probs.size(1)}")
    return lengths


def _padded(targets: Tensor, lengths: Tensor) -> Tensor:
    """A row for each of the targets that lie end to end."""
    if lengths.is_meta or not len(lengths):
        return targets.expand(len(lengths), -1)
    if holds_anywhere((lengths < 0).any() | (lengths.sum() != len(targets))):
        raise RuntimeError(f"target_lengths must add up to the {len(targets)} labels of targets")
    steps = ops.arange(int(every_example(lengths).max()), device=targets.device)
    starts = lengths.cumsum(0) - lengths
    return targets[(starts[:, None] + steps).clamp(max=len(targets) - 1)]


def ctc_loss(
    log_probs: Tensor,
    targets: Tensor,
    input_lengths: Tensor | Sequence[int],
    target_lengths: Tensor | Sequence[int],
    blank: int,
    reduction: str,
    zero_infinity: bool,
) -> Tensor:
    reduction, is_batch = chosen_reduction(None, None, reduction), log_probs.ndim == 3
    if log_probs.ndim not in (2, 3) or targets.ndim not in (1, 2):
        raise RuntimeError(
            "expected log_probs of shape [T, N, C] or [T, C], and targets of [N, S] or [S], not "
            f"{list(log_probs._sizes)} and {list(targets._sizes)}"
        )
    if not 0 <= blank < log_probs.size(-1):
        raise RuntimeError(f"the blank {blank} is not one of {log_probs.size(-1)} classes")
    log_probs = log_probs if is_batch else log_probs.unsqueeze(1)
    frames = _lengths("input_lengths", input_lengths, log_probs)
    labels = _lengths("target_lengths", target_lengths, log_probs)
    targets = targets.to(log_probs.device, _dtype.int64)
    if targets.ndim == 1:
        targets = _padded(targets, labels) if is_batch else targets.unsqueeze(0)
    if len(targets) != len(labels):
        raise RuntimeError(f"targets has {len(targets)} rows for a batch of {len(labels)}")
    losses = ops._ctc(log_probs.transpose(0, 1), targets, frames, labels, blank)
    if zero_infinity:
        losses = ops.where(losses == math.inf, 0, losses)
    if reduction == "mean":
        losses = losses / labels.clamp(min=1)
    return reduced(losses if is_batch else losses.squeeze(0), reduction)
