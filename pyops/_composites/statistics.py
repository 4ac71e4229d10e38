"""Differences, integrals, variances and covariances."""

from __future__ import annotations

import math
from collections.abc import Sequence

import pyops
from pyops import _dtype, _geometry
from pyops._tensor import Tensor

_LONGEST_CACHED_ROW = 1 << 16


def _pairs(tensor: Tensor, dim: int) -> tuple[Tensor, Tensor]:
    """Each element but the first, and the one before it."""
    return pyops.slice(tensor, dim, 1), pyops.slice(tensor, dim, 0, -1)


def diff(
    tensor: Tensor,
    n: int,
    dim: int,
    prepend: Tensor | complex | None,
    append: Tensor | complex | None,
) -> Tensor:
    edge = _geometry.replaced(tensor._sizes, dim, 1)
    if n == 0:
        return tensor.clone()
    parts = []
    for part in (prepend, tensor, append):
        if isinstance(part, Tensor) and part.ndim:
            if part.ndim != len(edge) or _geometry.replaced(part._sizes, dim, 1) != edge:
                raise RuntimeError(
                    f"shapes {list(tensor._sizes)} and {list(part._sizes)} must be equal apart "
                    f"from dimension {dim}"
                )
            parts.append(part)
        elif part is not None:
            model = tensor.new_empty((), dtype=pyops.result_type(tensor, part))
            parts.append(pyops._as_elements_of(part, model).expand(edge))
    result = pyops.cat(parts, dim) if len(parts) > 1 else tensor
    step = pyops.ne if result.dtype is _dtype.bool else pyops.sub
    for _ in range(min(n, result.size(dim) or 1)):
        result = step(*_pairs(result, dim))
    return result


def trapezoid(y: Tensor, x: Tensor | None, dx: float | None, dim: int) -> Tensor:
    at = _geometry.existing_dim(dim, y.ndim) - y.ndim
    if y.dtype._kind < _dtype.FLOATING:  # a sum of two could wrap
        y = y.to(pyops.result_type(y, 0.5 if x is None else x[:0] * 0.5))
    heights = pyops.add(*_pairs(y, at))
    if x is None:
        return heights.sum(at) * ((1 if dx is None else dx) / 2)
    if x.ndim == 1:
        if len(x) != y._sizes[at]:
            raise RuntimeError(f"there are {y._sizes[at]} values, but {len(x)} points")
        x = x.view(-1, *[1] * (-at - 1))
    x = x.view((1,) * (y.ndim - x.ndim) + x._sizes)
    widths = pyops.sub(*_pairs(x.to(pyops.promote_types(x.dtype, y.dtype)), at))
    return (heights * widths).sum(at) / 2


def _has_long_rows(tensor: Tensor, dim: Sequence[int] | None) -> bool:
    return (
        type(tensor) is Tensor  # what `fuse` traces stays row-wise
        and tensor._numel > _LONGEST_CACHED_ROW
        and math.prod(map(tensor.size, _geometry.row_dims(dim, tensor.ndim))) > _LONGEST_CACHED_ROW
    )


def _centre(tensor: Tensor, dim: Sequence[int] | None) -> Tensor:
    return tensor.detach().mean(dim, True, dtype=pyops.promote_types(tensor.dtype, _dtype.float32))


def variance(tensor: Tensor, dim: Sequence[int] | None, keepdim: bool, correction: float) -> Tensor:
    if not _has_long_rows(tensor, dim):
        return pyops._row_var(tensor, dim, keepdim, correction)
    spread = pyops._spread_about(tensor, _centre(tensor, dim), None, dim, keepdim, correction)
    return spread.to(tensor.dtype.to_real())


def deviation(
    tensor: Tensor, dim: Sequence[int] | None, keepdim: bool, correction: float
) -> Tensor:
    if not _has_long_rows(tensor, dim):
        return pyops._row_std(tensor, dim, keepdim, correction)
    centre = _centre(tensor, dim)
    unit = pyops._farthest(tensor.detach(), centre, dim, True)  # which keeps the squares in range
    spread = pyops._spread_about(tensor, centre, unit, dim, keepdim, correction)
    is_flat = spread == 0  # and then has a zero gradient
    root = spread.masked_fill(is_flat, 1).sqrt() * unit.view(spread._sizes)
    return root.masked_fill(is_flat, 0).to(tensor.dtype.to_real())


def _require_weights(name: str, weights: Tensor, kind: int, count: int) -> None:
    if weights.ndim > 1 or weights._numel != count or weights.dtype._kind != kind:
        wanted = "integers" if kind == _dtype.INTEGRAL else "floating numbers"
        raise RuntimeError(f"{name} must be a vector of {count} {wanted}, not {weights._summary}")
    if count and not weights.is_meta and weights.amin().item() < 0:
        raise RuntimeError(f"{name} cannot be negative")


def cov(
    tensor: Tensor, correction: int, fweights: Tensor | None, aweights: Tensor | None
) -> Tensor:
    rows = tensor if tensor.ndim == 2 else tensor.view(1, tensor._numel)
    count = rows._sizes[1]
    dtype = pyops.result_type(rows, 0.5)
    if aweights is not None:
        _require_weights("aweights", aweights, _dtype.FLOATING, count)
        dtype = pyops.result_type(rows.new_empty(0, dtype=dtype), aweights)
    rows = rows.to(pyops.promote_types(dtype, _dtype.float32))
    weights = aweights = None if aweights is None else aweights.to(rows.dtype._real)
    if fweights is not None:
        _require_weights("fweights", fweights, _dtype.INTEGRAL, count)
        weights = fweights.to(rows.dtype._real) * (1 if aweights is None else aweights)
    if weights is None:
        gaps = rows - rows.mean(1, keepdim=True)
        return (gaps @ gaps.mH / max(count - correction, 0)).squeeze().to(dtype)
    total = weights.sum()
    if not total.is_meta and count and total.item() == 0:
        raise RuntimeError("the weights add up to zero")
    gaps = rows - (rows * weights).sum(1, keepdim=True) / total
    lost = correction if aweights is None else correction * (weights * aweights).sum() / total
    if aweights is not None and count == 1 and fweights is None:
        lost = correction * total  # exactly, so that one observation leaves no freedom
    return (gaps @ (gaps * weights).mH / (total - lost).clamp(min=0)).squeeze().to(dtype)


def corrcoef(tensor: Tensor) -> Tensor:
    dtype = pyops.result_type(tensor, 0.5)
    covariance = pyops.cov(tensor.to(pyops.promote_types(dtype, _dtype.float32)))
    if not covariance.ndim:
        return (covariance / covariance).to(dtype)
    spread = covariance.diagonal().real.sqrt()
    ratio = covariance / spread.unsqueeze(1) / spread
    if ratio.is_complex():
        return pyops.complex(ratio.real.clamp(-1, 1), ratio.imag.clamp(-1, 1))
    return ratio.clamp(-1, 1).to(dtype)
