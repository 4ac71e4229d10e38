"""Chooses the kernel, or the singular values, that a norm needs."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from pyops._core import _dtype, _geometry, _promotion, ops
from pyops._tensor import Tensor

_Dims = Sequence[int] | None


def _converted(tensor: Tensor, dtype: _dtype.dtype | None) -> Tensor:
    if dtype is None:
        return tensor
    if (
        dtype._kind != tensor.dtype._kind
        or _promotion.promote_types(tensor.dtype, dtype) is not dtype
    ):
        raise RuntimeError(
            f"dtype must be of the same kind as {tensor.dtype} and hold it, not {dtype}"
        )
    return tensor.to(dtype)


def _real_order(order: Any) -> float:
    if isinstance(order, complex):
        raise RuntimeError(f"the order of a norm must be real, not {order}")
    return float(order)


def vector_norm(
    tensor: Tensor, order: Any, dim: _Dims, keepdim: bool, dtype: _dtype.dtype | None
) -> Tensor:
    tensor, order = _converted(tensor, dtype), _real_order(order)
    if order == 2 and not tensor.is_complex():
        return ops._norm_2(tensor, dim, keepdim)
    dims = tuple(_geometry.row_dims(dim, tensor.ndim))
    if dim and not dims:
        _geometry.wrap_dims(dim, 0)
    if order == 2:  # without the absolute values, whose second derivative is infinite at zero
        norms = ops._norm_2(ops.view_as_real(tensor), (*dims, -1), keepdim)
        return norms.squeeze(-1) if keepdim else norms
    if (order < 0 or order == math.inf) and not all(tensor._sizes[d] for d in dims):
        raise RuntimeError(f"the norm of order {order} needs elements, and there are none")
    if order == -math.inf:
        return tensor.abs().amin(dims, keepdim)
    if tensor.is_complex():
        tensor = tensor.abs()
    if kernel := {0: ops._norm_0, 1: ops._norm_1, math.inf: ops._norm_max}.get(order):
        return kernel(tensor, dims, keepdim)
    return ops._norm_p(tensor, order, dims, keepdim)


def _extreme(values: Tensor, order: float, dims: Sequence[int]) -> Tensor:
    if order < 0:
        return values.amin(dims, keepdim=True)
    is_empty = not all(values._sizes[d] for d in dims)
    return values.sum(dims, keepdim=True) if is_empty else values.amax(dims, keepdim=True)


def matrix_norm(
    tensor: Tensor, order: Any, dim: Sequence[int], keepdim: bool, dtype: _dtype.dtype | None
) -> Tensor:
    if tensor.ndim < 2 or len(dim) != 2:
        raise RuntimeError(
            f"a matrix needs two dimensions, not {list(dim)} of {list(tensor.shape)}"
        )
    rows, columns = dims = _geometry.wrap_dims(dim, tensor.ndim)
    if order not in ("fro", "nuc", 1, -1, 2, -2, math.inf, -math.inf):
        raise RuntimeError(f"a matrix has no norm of order {order!r}")
    if order == "fro":
        return vector_norm(tensor, 2, dims, keepdim, dtype)
    tensor = _converted(tensor, dtype)
    if order in ("nuc", 2, -2):
        values = ops.linalg.svdvals(tensor.movedim(dims, (-2, -1)))
        norms = values.sum(-1, keepdim=True) if order == "nuc" else _extreme(values, order, (-1,))
        norms = norms.unsqueeze(-1).movedim((-2, -1), dims)
    else:
        summed, compared = (rows, columns) if abs(order) == 1 else (columns, rows)
        norms = _extreme(vector_norm(tensor, 1, (summed,), True, None), order, (compared,))
    return norms if keepdim else norms.squeeze(dims)


def norm(
    tensor: Tensor, order: Any, dim: _Dims, keepdim: bool, dtype: _dtype.dtype | None
) -> Tensor:
    if dim is not None and len(dim) not in (1, 2):
        raise RuntimeError(f"dim must name one or two dimensions, not {list(dim)}")
    if order is None:
        return vector_norm(tensor, 2, dim, keepdim, dtype)
    if dim is None and tensor.ndim not in (1, 2):
        raise RuntimeError(f"ord needs a dim, or else 1 or 2 dimensions, not {tensor.ndim}")
    dims = range(tensor.ndim) if dim is None else dim
    if len(dims) == 2 or isinstance(order, str):
        return matrix_norm(tensor, order, dims, keepdim, dtype)
    return vector_norm(tensor, order, dim, keepdim, dtype)


def flat_norm(
    tensor: Tensor, order: Any, dim: _Dims, keepdim: bool, dtype: _dtype.dtype | None
) -> Tensor:
    if order == "fro" and len(dim or ()) <= 2:
        order = 2
    if isinstance(order, str):
        return matrix_norm(tensor, order, dim or range(tensor.ndim), keepdim, dtype)
    return vector_norm(tensor, 2 if order is None else order, dim, keepdim, dtype)
