"""Joining tensors, and splitting them."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise

from pyops._composites.creation import allocate
from pyops._core import _device, _dtype, _geometry, _layout, ops
from pyops._core._promotion import promoted
from pyops._runtime import _extension
from pyops._tensor import Tensor


def _shared_format(tensors: Sequence[Tensor]) -> _layout.memory_format | None:
    for format, ndim in _layout.CHANNELS_LAST_NDIM.items():
        is_candidate = tensors[0].ndim == ndim and not tensors[0]._contiguous
        if is_candidate and all(tensor.is_contiguous(format) for tensor in tensors):
            return format
    return None


def cat(tensors: Sequence[Tensor], dim: int) -> Tensor:
    dtype, device = promoted(tensors), _device.of_all(tensors)
    parts = [tensor for tensor in tensors if tensor._sizes != (0,)]
    if not parts:
        return allocate((0,), dtype, device, None)
    first = parts[0]._sizes
    if not first:
        raise RuntimeError("0-dim tensors cannot be joined; use stack()")
    at = _geometry.wrap_dim(dim, len(first))
    before, after, length = first[:at], first[at + 1 :], 0
    for part in parts:
        sizes = part._sizes
        if len(sizes) != len(first) or sizes[:at] != before or sizes[at + 1 :] != after:
            raise RuntimeError(
                f"shapes {list(first)} and {list(sizes)} cannot be joined along dimension {dim}"
            )
        length += sizes[at]
    result = allocate((*before, length, *after), dtype, device, _shared_format(parts))
    strides, offset = result._strides, 0
    for part in parts if result._numel else ():
        sizes = part._sizes
        _extension.copy(
            "cat", _extension.view("cat", result, sizes, strides, offset, dtype._code), part, False
        )
        offset += sizes[at] * strides[at]
    return result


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
