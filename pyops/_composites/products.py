"""Products of tensors that take more than a line to arrange."""

from __future__ import annotations

import math
import operator
from typing import Any

from pyops._composites.contraction import contract
from pyops._composites.copying import narrowed
from pyops._composites.creation import in_dtype
from pyops._core import _dtype, _geometry, _promotion, ops
from pyops._tensor import Tensor


def add_product(base: Tensor, left: Tensor, right: Tensor, beta: Any, alpha: Any) -> Tensor:
    dtype = base.dtype
    if not dtype is left.dtype is right.dtype:
        raise RuntimeError(f"the dtypes must be equal, not {dtype}, {left.dtype} and {right.dtype}")
    if not dtype.is_complex:
        if beta.imag or alpha.imag:
            raise RuntimeError(f"beta and alpha must be real for {dtype}, not {beta} and {alpha}")
        convert = float if dtype.is_floating_point else int
        beta, alpha = convert(beta.real), convert(alpha.real)
    if dtype in (_dtype.float16, _dtype.bfloat16):  # which are rounded only once
        return add_product(base.float(), left.float(), right.float(), beta, alpha).to(dtype)
    product = ops.matmul(left, right)
    if base._sizes != product._sizes and base._sizes != product._sizes[-1:]:
        _geometry.expanded(base._sizes, base._strides, product._sizes)
    # A term that is scaled by zero is left out with any NaN in it, but stays in the graph.
    if alpha != 1:
        product = product * alpha if alpha else _zeroed(product)
    if beta == 0 and not base.requires_grad:
        return product
    return ops.add(product, base if beta else _zeroed(base), alpha=beta)


def _zeroed(tensor: Tensor) -> Tensor:
    return tensor.clone().zero_()


def _contracted_dims(dims: Any, a: Tensor, b: Tensor) -> tuple[list[int], list[int]]:
    if isinstance(dims, Tensor):
        dims = dims.item() if dims.numel() == 1 else dims.tolist()
    if not isinstance(dims, tuple | list):
        count = operator.index(dims)
        if not 0 <= count <= min(a.ndim, b.ndim):
            raise RuntimeError(f"cannot contract {count} of {a.ndim} and {b.ndim} dimensions")
        return list(range(a.ndim - count, a.ndim)), list(range(count))
    sides = [side if isinstance(side, tuple | list | range) else [side] for side in dims]
    if len(sides) != 2 or len(sides[0]) != len(sides[1]):
        raise RuntimeError(f"dims must be a number or two equally long lists, not {dims}")
    left, right = (
        _geometry.wrap_dims([_geometry.existing_dim(operator.index(d), ndim) for d in side], ndim)
        for side, ndim in zip(sides, (a.ndim, b.ndim), strict=True)
    )
    return left, right


def tensordot(a: Tensor, b: Tensor, dims: Any) -> Tensor:
    left, right = _contracted_dims(dims, a, b)
    partners = dict(zip(right, left, strict=True))
    labels = tuple(range(a.ndim)), tuple(partners.get(d, a.ndim + d) for d in range(b.ndim))
    return contract((a, b), labels, tuple(x for x in labels[0] + labels[1] if x not in left))


def kron(a: Tensor, b: Tensor) -> Tensor:
    ndim = max(a.ndim, b.ndim)
    outer, inner = ((1,) * (ndim - t.ndim) + t._sizes for t in (a, b))
    # Their dimensions alternate. Those of size one are dropped, so that the rank cannot double.
    pairs = [pair for m, n in zip(outer, inner, strict=True) for pair in ((m, 1), (1, n))]
    pairs = [pair for pair in pairs if pair != (1, 1)] or [(1, 1)]
    if not (a._numel and b._numel):
        pairs = [(a._numel, 1), (1, b._numel)]
    dtype = _promotion.result_type(a, b)
    a, b = narrowed(a, dtype), narrowed(b, dtype)
    left = in_dtype(a, dtype).contiguous().view([m for m, _ in pairs])
    right = in_dtype(b, dtype).contiguous().view([n for _, n in pairs])
    return (left * right).reshape([m * n for m, n in zip(outer, inner, strict=True)])


def cross(a: Tensor, b: Tensor, dim: int | None) -> Tensor:
    if a.dtype is not b.dtype:
        raise RuntimeError(f"the dtypes must be equal, not {a.dtype} and {b.dtype}")
    if a.ndim != b.ndim:
        raise RuntimeError(f"shapes {list(a.shape)} and {list(b.shape)} must be equally long")
    if dim is None:
        if 3 not in a._sizes:
            raise RuntimeError(f"shape {list(a.shape)} has no dimension of size 3")
        dim = a._sizes.index(3)
    dim = _geometry.existing_dim(dim, a.ndim)
    if not a._sizes[dim] == b._sizes[dim] == 3:
        sizes = f"{a._sizes[dim]} and {b._sizes[dim]}"
        raise RuntimeError(f"dimension {dim} must have size 3 in both tensors, not {sizes}")
    if a._sizes != b._sizes:
        a, b = ops.broadcast_tensors(a, b)
    columns = (*a._sizes[: dim + 1], math.prod(a._sizes[dim + 1 :]))
    return ops._cross(a.reshape(columns), b.reshape(columns)).view(a._sizes)
