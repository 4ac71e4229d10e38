"""Joining tensors, and splitting them."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise

from pyops._core import _dtype, _geometry, ops
from pyops._core._promotion import promoted
from pyops._runtime import _extension
from pyops._tensor import Tensor


def cat(tensors: Sequence[Tensor], dim: int) -> Tensor:
    return _extension.join("cat", tensors, dim, False)


def stack(tensors: Sequence[Tensor], dim: int) -> Tensor:
    return _extension.join("stack", tensors, dim, True)


def block_diag(tensors: Sequence[Tensor]) -> Tensor:
    if not tensors:
        return ops.empty(1, 0)
    blocks = [tensor.view((1, 1, *tensor.shape)[-2:]) for tensor in tensors]
    dtype, width = promoted(blocks), sum(block.size(1) for block in blocks)
    zero = ops.zeros((), dtype=dtype, device=blocks[0].device)
    bands, left = [], 0
    for block in blocks:
        rows, columns = block.shape
        margins = zero.expand(rows, left), zero.expand(rows, width - left - columns)
        bands.append(ops.cat((margins[0], block, margins[1]), 1))
        left += columns
    return ops.cat(bands)


def tensor_split(
    tensor: Tensor, cuts: int | Sequence[int] | Tensor, dim: int
) -> tuple[Tensor, ...]:
    if isinstance(cuts, Tensor):
        if cuts.dtype._kind != _dtype.INTEGRAL or cuts.ndim > 1:
            raise RuntimeError(f"expected one integer or a vector of them, not {cuts._summary}")
        return tensor_split(tensor, cuts.tolist(), dim)
    if isinstance(cuts, int):
        if not 0 < cuts < 1 << 31:
            raise RuntimeError(f"the number of sections must be from 1 to 2**31 - 1, not {cuts}")
        size, longer = divmod(tensor.size(dim), cuts)
        cuts = [k * size + min(k, longer) for k in _geometry.parts(range(cuts))[1:]]
    return tuple(ops.slice(tensor, dim, *ends) for ends in pairwise([None, *cuts, None]))
