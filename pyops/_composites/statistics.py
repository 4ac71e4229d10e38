"""Variances and covariances."""

from __future__ import annotations

import math
from collections.abc import Sequence

from pyops._batching.tensors import holds_anywhere
from pyops._core import _dtype, _geometry, _promotion, ops
from pyops._tensor import Tensor

_LONGEST_CACHED_ROW = 1 << 16


def _has_long_rows(tensor: Tensor, dim: Sequence[int] | None) -> bool:
    return (
        type(tensor) is Tensor  # what `fuse` traces stays row-wise
        and tensor._numel > _LONGEST_CACHED_ROW
        and math.prod(map(tensor.size, _geometry.row_dims(dim, tensor.ndim))) > _LONGEST_CACHED_ROW
    )


def _centre(tensor: Tensor, dim: Sequence[int] | None) -> Tensor:
    """Near the mean. It cannot overflow, and is exact for a constant row."""
    rows = first = tensor.detach()
    for at in _geometry.row_dims(dim, tensor.ndim):
        first = first.narrow(at, 0, 1)
    first = first.to(_promotion.promote_types(tensor.dtype, _dtype.float32))
    return first + ops._scaled_gaps(rows, first, first._numel / rows._numel, dim, True)


def variance(tensor: Tensor, dim: Sequence[int] | None, keepdim: bool, correction: float) -> Tensor:
    if not _has_long_rows(tensor, dim):
        return ops._row_var(tensor, dim, keepdim, correction)
    spread = ops._spread_about(tensor, _centre(tensor, dim), None, dim, keepdim, correction)
    return spread.to(tensor.dtype.to_real())


def deviation(
    tensor: Tensor, dim: Sequence[int] | None, keepdim: bool, correction: float
) -> Tensor:
    if not _has_long_rows(tensor, dim):
        return ops._row_std(tensor, dim, keepdim, correction)
    centre = _centre(tensor, dim)
    unit = ops._farthest(tensor.detach(), centre, dim, True)  # which keeps the squares in range
    spread = ops._spread_about(tensor, centre, unit, dim, keepdim, correction)
    is_flat = spread == 0  # and then has a zero gradient
    root = spread.masked_fill(is_flat, 1).sqrt() * unit.view(spread._sizes)
    return root.masked_fill(is_flat, 0).to(tensor.dtype.to_real())


def _require_weights(name: str, weights: Tensor, kind: int, count: int) -> None:
    if weights.ndim > 1 or weights._numel != count or weights.dtype._kind != kind:
        wanted = "integers" if kind == _dtype.INTEGRAL else "floating numbers"
        raise RuntimeError(f"{name} must be a vector of {count} {wanted}, not {weights._summary}")
    if holds_anywhere(weights < 0):
        raise RuntimeError(f"{name} cannot be negative")


def cov(
    tensor: Tensor, correction: int, fweights: Tensor | None, aweights: Tensor | None
) -> Tensor:
    rows = tensor if tensor.ndim == 2 else tensor.view(1, tensor._numel)
    count = rows._sizes[1]
    dtype = _promotion.result_type(rows, 0.5)
    if aweights is not None:
        _require_weights("aweights", aweights, _dtype.FLOATING, count)
        dtype = _promotion.result_type(rows.new_empty(0, dtype=dtype), aweights)
    rows = rows.to(_promotion.promote_types(dtype, _dtype.float32))
    weights = aweights = None if aweights is None else aweights.to(rows.dtype._real)
    if fweights is not None:
        _require_weights("fweights", fweights, _dtype.INTEGRAL, count)
        weights = fweights.to(rows.dtype._real) * (1 if aweights is None else aweights)
    if weights is None:
        gaps = rows - rows.mean(1, keepdim=True)
        return (gaps @ gaps.mH / max(count - correction, 0)).squeeze().to(dtype)
    total = weights.sum()
    if count and holds_anywhere(total == 0):
        raise RuntimeError("the weights add up to zero")
    gaps = rows - (rows * weights).sum(1, keepdim=True) / total
    lost = correction if aweights is None else correction * (weights * aweights).sum() / total
    if aweights is not None and count == 1 and fweights is None:
        lost = correction * total  # exactly, so that one observation leaves no freedom
    return (gaps @ (gaps * weights).mH / (total - lost).clamp(min=0)).squeeze().to(dtype)


def corrcoef(tensor: Tensor) -> Tensor:
    dtype = _promotion.result_type(tensor, 0.5)
    rows = tensor.to(_promotion.promote_types(dtype, _dtype.float32))
    if rows._numel:  # scaled exactly, so that no covariance leaves the range
        largest = rows.detach().abs().amax(-1, keepdim=True)
        rows = ops._times_power_of_two(rows, -ops._finite_log2(largest).round())
    covariance = ops.cov(rows)
    if not covariance.ndim:
        return (covariance / covariance).to(dtype)
    spread = covariance.diagonal().real.sqrt()
    ratio = covariance / spread.unsqueeze(1) / spread
    if ratio.is_complex():
        return ops.complex(ratio.real.clamp(-1, 1), ratio.imag.clamp(-1, 1))
    return ratio.clamp(-1, 1).to(dtype)
