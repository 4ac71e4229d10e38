"""Checks the arguments of the losses, and reduces what their kernels give."""

from __future__ import annotations

import math

from pyops._batching.tensors import every_example, holds_anywhere, is_remote
from pyops._composites.scattering import require_in_range
from pyops._core import _dtype, _geometry, _promotion, ops
from pyops._runtime import _errors
from pyops._tensor import Tensor

_MANY_CLASSES = 128  # from which picking one costs less than reading them all


def chosen_reduction(
    size_average: bool | None, reduce: bool | None, reduction: str, others: tuple[str, ...] = ()
) -> str:
    if size_average is not None or reduce is not None:
        reduction = "none" if reduce is False else "sum" if size_average is False else "mean"
        message = f"size_average and reduce are deprecated; use reduction={reduction!r}"
        _errors.warn_caller(message)
    if reduction not in (known := ("none", "mean", "sum", *others)):
        raise ValueError(f"reduction must be one of {', '.join(known)}, not {reduction!r}")
    return reduction


def reduced(losses: Tensor, reduction: str, divisor: Tensor | None = None) -> Tensor:
    """`divisor` is what a mean divides by, if that is not the number of losses."""
    if reduction != "mean":
        return losses if reduction == "none" else losses.sum()
    if divisor is None:
        return losses.mean()
    mean = losses.sum(dtype=losses.dtype._real) / divisor  # a half might not hold the sum
    return mean if mean.dtype is losses.dtype else mean.to(losses.dtype)


# Losses of each element


def _check_broadcast(input: Tensor, target: Tensor, warns: bool = True) -> None:
    """(n, 1) against (n,) would compare every item with every other."""
    if input._sizes == target._sizes:
        return
    shapes = f"the input and the target have shapes {list(input._sizes)} and {list(target._sizes)}"
    count = math.prod(_geometry.broadcast(input._sizes, target._sizes))
    if count > max(input._numel, target._numel):
        raise ValueError(f"{shapes}, so both would be broadcast; give them one shape")
    if warns:
        _errors.warn_caller(f"{shapes}; broadcasting them is rarely meant")


def _weighted(losses: Tensor, weight: Tensor | None, reduction: str, by_weight: bool) -> Tensor:
    if weight is None:
        return reduced(losses, reduction)
    if weight._sizes != losses._sizes:
        raise ValueError(f"weight must have shape {list(losses._sizes)}, not {list(weight._sizes)}")
    total = weight.sum(dtype=losses.dtype._real) if by_weight else None
    return reduced(losses * weight, reduction, total)


def mse_loss(
    input: Tensor,
    target: Tensor,
    size_average: bool | None,
    reduce: bool | None,
    reduction: str,
    weight: Tensor | None,
) -> Tensor:
    reduction = chosen_reduction(size_average, reduce, reduction)
    _check_broadcast(input, target)
    return _weighted(ops._squared_error(input, target), weight, reduction, True)


def l1_loss(
    input: Tensor,
    target: Tensor,
    size_average: bool | None,
    reduce: bool | None,
    reduction: str,
    weight: Tensor | None,
) -> Tensor:
    reduction = chosen_reduction(size_average, reduce, reduction)
    _check_broadcast(input, target)
    return _weighted(ops._absolute_error(input, target), weight, reduction, True)


def smooth_l1_loss(
    input: Tensor,
    target: Tensor,
    size_average: bool | None,
    reduce: bool | None,
    reduction: str,
    beta: float,
) -> Tensor:
    reduction = chosen_reduction(size_average, reduce, reduction)
    _check_broadcast(input, target)
    if beta == 0:
        return reduced(ops._absolute_error(input, target), reduction)
    return reduced(ops._huber_error(input, target, beta, 1 / beta), reduction)


def huber_loss(
    input: Tensor, target: Tensor, reduction: str, delta: float, weight: Tensor | None
) -> Tensor:
    reduction = chosen_reduction(None, None, reduction)
    _check_broadcast(input, target)
    return _weighted(ops._huber_error(input, target, delta, 1.0), weight, reduction, False)


def kl_div(
    input: Tensor,
    target: Tensor,
    size_average: bool | None,
    reduce: bool | None,
    reduction: str,
    log_target: bool,
) -> Tensor:
    reduction = chosen_reduction(size_average, reduce, reduction, ("batchmean",))
    _check_broadcast(input, target, warns=False)
    losses = ops._divergence(input, target, log_target)
    if reduction != "batchmean":
        return reduced(losses, reduction)
    return reduced(losses, "mean", ops.full((), len(input) if input.ndim else 1))


def _scaled(losses: Tensor, weight: Tensor | None, dtype: _dtype.dtype) -> Tensor:
    if weight is not None:
        losses = losses * weight.expand(losses._sizes)
    return losses if losses.dtype is dtype else losses.to(dtype)


def _require_one_shape(input: Tensor, target: Tensor) -> None:
    if input._sizes != target._sizes:
        raise ValueError(
            f"the target must have the input's shape, {list(input._sizes)}, not "
            f"{list(target._sizes)}"
        )


def binary_cross_entropy(
    input: Tensor,
    target: Tensor,
    weight: Tensor | None,
    size_average: bool | None,
    reduce: bool | None,
    reduction: str,
) -> Tensor:
    reduction = chosen_reduction(size_average, reduce, reduction)
    _require_one_shape(input, target)
    for name, tensor in (("input", input), ("target", target)):
        if holds_anywhere(ops._is_outside(tensor, 0, 1)):
            raise RuntimeError(f"an element of the {name} is not between 0 and 1")
    losses = ops._binary_cross_entropy(input, target)
    return reduced(_scaled(losses, weight, losses.dtype), reduction)


def binary_cross_entropy_with_logits(
    input: Tensor,
    target: Tensor,
    weight: Tensor | None,
    size_average: bool | None,
    reduce: bool | None,
    reduction: str,
    pos_weight: Tensor | None,
) -> Tensor:
    reduction = chosen_reduction(size_average, reduce, reduction)
    _require_one_shape(input, target)
    positive = None if pos_weight is None else pos_weight.expand(input._sizes)
    losses = ops._logit_cross_entropy(input, target, positive)
    return reduced(_scaled(losses, weight, _promotion.result_type(input, target)), reduction)


# Losses over classes


def _class_dim(input: Tensor, weight: Tensor | None) -> int:
    if not input.ndim:
        raise ValueError("the input needs a dimension of classes")
    dim = min(input.ndim - 1, 1)
    if weight is not None and (weight._sizes, weight.dtype) != ((input.size(dim),), input.dtype):
        raise RuntimeError(
            f"weight must have the input's dtype and shape [{input.size(dim)}], but is "
            f"{weight._summary}"
        )
    return dim


def _checked_classes(
    input: Tensor, target: Tensor, dim: int, ignore_index: int
) -> tuple[Tensor, Tensor]:
    """The targets as int64, and how many of them count."""
    shape, classes = input._sizes[:dim] + input._sizes[dim + 1 :], input._sizes[dim]
    if target._sizes != shape:
        if shape or target._sizes != (1,):
            error = ValueError if target._sizes[:1] != shape[:1] else RuntimeError
            raise error(
                f"an input of shape {list(input._sizes)} needs a target of shape {list(shape)}, "
                f"not {list(target._sizes)}"
            )
        target = target.view(())
    if target.dtype is not _dtype.int64:
        if target.is_floating_point():
            raise RuntimeError(f"classes must be integers, not {target.dtype._name}")
        target = target.to(_dtype.int64)
    counted, strays = ops._count_classes(target, classes, ignore_index)
    if is_remote(target):
        require_in_range(target.masked_fill(target == ignore_index, 0), dim, classes, wraps=False)
    elif holds_anywhere(strays):
        every = every_example(target)
        stray = every[((every < 0) | (every >= classes)) & (every != ignore_index)][0].item()
        raise _errors.BadIndexError(f"target {stray} is not one of {classes} classes")
    return target, counted


def _class_weights(weight: Tensor, target: Tensor, ignore_index: int) -> tuple[Tensor, Tensor]:
    """That of each target, and their sum."""
    ignored = target == ignore_index
    each = weight[target.masked_fill(ignored, 0)].masked_fill(ignored, 0)
    return each, each.sum(dtype=each.dtype._real)


def nll_loss(
    input: Tensor,
    target: Tensor,
    weight: Tensor | None,
    size_average: bool | None,
    ignore_index: int,
    reduce: bool | None,
    reduction: str,
) -> Tensor:
    reduction, dim = chosen_reduction(size_average, reduce, reduction), _class_dim(input, weight)
    target, total = _checked_classes(input, target, dim, ignore_index)
    if input._sizes[dim] < _MANY_CLASSES:
        losses = ops._negated_pick(input, target, ignore_index, dim)
    else:
        ignored = target == ignore_index
        picked = input.gather(dim, target.masked_fill(ignored, 0).unsqueeze(dim)).squeeze(dim)
        losses = (-picked).masked_fill(ignored, 0)
    if weight is not None:
        each, total = _class_weights(weight, target, ignore_index)
        losses = losses * each
    return reduced(losses, reduction, total)


def cross_entropy(
    input: Tensor,
    target: Tensor,
    weight: Tensor | None,
    size_average: bool | None,
    ignore_index: int,
    reduce: bool | None,
    reduction: str,
    smoothing: float,
) -> Tensor:
    reduction, dim = chosen_reduction(size_average, reduce, reduction), _class_dim(input, weight)
    even_share = smoothing / max(input._sizes[dim], 1)

    def against(shares: Tensor) -> Tensor:
        if weight is not None:
            shares = shares * weight.view(-1, *[1] * (input.ndim - dim - 1))
        return ops._soft_cross_entropy(input, shares, dim)

    if target.is_floating_point() and target._sizes == input._sizes:
        if ignore_index >= 0:
            raise RuntimeError("ignore_index has no meaning when the target is probabilities")
        shares = target * (1 - smoothing) + even_share if smoothing else target
        return reduced(against(shares), reduction)
    target, total = _checked_classes(input, target, dim, ignore_index)
    losses = ops._cross_entropy(input, target, ignore_index, dim)
    if weight is not None:
        each, total = _class_weights(weight, target, ignore_index)
        losses = losses * each
    if smoothing:
        spread = against(input.new_full((), even_share)).masked_fill(target == ignore_index, 0)
        losses = spread.add(losses, alpha=1 - smoothing)
    return reduced(losses, reduction, total)
