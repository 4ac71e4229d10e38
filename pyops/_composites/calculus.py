"""Differences and integrals of samples."""

from __future__ import annotations

from pyops._composites.copying import as_elements_of
from pyops._core import _dtype, _geometry, _promotion, ops
from pyops._core._promotion import promoted
from pyops._tensor import Tensor


def _pairs(tensor: Tensor, dim: int) -> tuple[Tensor, Tensor]:
    """Each element but the first, and the one before it."""
    return ops.slice(tensor, dim, 1), ops.slice(tensor, dim, 0, -1)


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
            model = tensor.new_empty((), dtype=_promotion.result_type(tensor, part))
            parts.append(as_elements_of(part, model).expand(edge))
    result = ops.cat(parts, dim) if len(parts) > 1 else tensor
    if not result._numel or n >= result.size(dim):  # nothing is left, however many steps it takes
        return result.narrow(dim, 0, max(result.size(dim) - n, 0)).clone()
    step = ops.ne if result.dtype is _dtype.bool else ops.sub
    for _ in range(n):
        result = step(*_pairs(result, dim))
    return result


def trapezoid(y: Tensor, x: Tensor | None, dx: float | None, dim: int) -> Tensor:
    at = _geometry.existing_dim(dim, y.ndim) - y.ndim
    dtype = _promotion.result_type(
        y.new_empty(0, dtype=y.dtype if x is None else promoted((x, y))), 0.5
    )
    wide = _promotion.promote_types(dtype, _dtype.float32)  # in which a sum of two does not wrap
    heights = ops.add(*_pairs(y.to(wide), at))
    if x is None:
        return (heights.sum(at) * ((1 if dx is None else dx) / 2)).to(dtype)
    if x.ndim == 1:
        if len(x) != y._sizes[at]:
            raise RuntimeError(f"there are {y._sizes[at]} values, but {len(x)} points")
        x = x.view(-1, *[1] * (-at - 1))
    x = x.view((1,) * (y.ndim - x.ndim) + x._sizes)
    return ((heights * ops.sub(*_pairs(x.to(wide), at))).sum(at) / 2).to(dtype)
