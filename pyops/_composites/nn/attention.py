"""Scaled dot-product attention."""

from __future__ import annotations

import math

from pyops._batching.tensors import may_be_non_finite
from pyops._composites.nn.dtypes import require_one_dtype
from pyops._core import _dtype, _geometry, ops
from pyops._runtime import _extension
from pyops._tensor import Tensor
from pyops.autograd._checkpoint import checkpoint

_MOST_SCORES = 1 << 22  # that tensor operations may hold at once


def weights(
    query: Tensor, key: Tensor, mask: Tensor | None, causal_from: int | None, scale: float
) -> Tensor:
    """With `causal_from`, the first query sees the keys up to that one."""
    scores = ops.matmul(query, key.mT) * scale
    if mask is not None:
        scores = (scores + mask).masked_fill(mask == -math.inf, -math.inf)
    if causal_from is not None:
        future = ops.ones(scores._sizes[-2:], dtype=_dtype.bool, device=scores.device)
        scores = scores.masked_fill(future.triu(causal_from + 1), -math.inf)
    return ops._masked_softmax(scores)


def _by_blocks(
    query: Tensor, key: Tensor, value: Tensor, mask: Tensor | None, is_causal: bool, scale: float
) -> Tensor:
    """For a mask that needs a gradient. Each block is a checkpoint, and keeps no scores."""

    def attend(queries: Tensor, rows: Tensor | None, first: int) -> Tensor:
        return ops.matmul(weights(queries, key, rows, first if is_causal else None, scale), value)

    heads = math.prod(_geometry.broadcast(query._sizes[:-2], key._sizes[:-2]))
    height = max(_MOST_SCORES // max(heads * key.size(-2), 1), 16)
    if height >= query.size(-2):
        return attend(query, mask, 0)
    blocks: list[Tensor] = []
    for first in range(0, query.size(-2), height):
        part = (..., slice(first, first + height), slice(None))
        rows = mask if mask is None or mask.ndim < 2 or mask.size(-2) == 1 else mask[part]
        blocks.append(checkpoint(attend, query[part], rows, first))
    return ops.cat(blocks, -2)


def _by_kernel(
    query: Tensor, key: Tensor, value: Tensor, mask: Tensor | None, is_causal: bool, scale: float
) -> Tensor:
    if mask is not None:
        mask = mask.expand(*mask._sizes[:-2], query._sizes[-2], key._sizes[-2])
    return ops._attention(query, key, value, mask, is_causal, scale)


def _non_finite_seen(
    query: Tensor, key: Tensor, value: Tensor, mask: Tensor | None, is_causal: bool
) -> Tensor:
    """What the non-finite elements that are not masked make of each result: NaN, an infinity, or
    else zero. Attention with equal weights finds which queries see one."""
    if mask is not None:
        mask = ops.where(mask == -math.inf, mask.detach(), 0)
    no_query, no_key = (each.new_zeros(each._sizes[-2], 1) for each in (query, key))
    bad_query, bad_key = (~each.isfinite().all(-1, True) for each in (query, key))
    rises, falls = ~(value < math.inf) | bad_key, ~(value > -math.inf) | bad_key
    marks = ops.cat([rises, falls, ops.ones_like(rises[..., :1])], -1).to(value.dtype)
    seen, width = _by_kernel(no_query, no_key, marks, mask, is_causal, 1.0) > 0, value.size(-1)
    lost = bad_query & seen[..., 2 * width :]
    up, down = (seen[..., start : start + width] | lost for start in (0, width))
    infinity = value.new_full((), math.inf)
    return ops.where(up, infinity, 0) - ops.where(down, infinity, 0)


def _additive(mask: Tensor, query: Tensor, key: Tensor) -> Tensor:
    if mask.dtype not in (_dtype.bool, _dtype.float32, query.dtype):
        raise RuntimeError(
            f"attn_mask must be bool, float32 or {query.dtype._name}, not {mask.dtype._name}"
        )
    batch = _geometry.broadcast(query._sizes[:-2], key._sizes[:-2])
    _geometry.expanded(mask._sizes, mask._strides, (*batch, query.size(-2), key.size(-2)))
    if mask.dtype is not _dtype.bool:
        return mask.to(query.dtype._real)
    # What a mask repeats by expansion stays unrepeated.
    distinct = mask[tuple(slice(None) if step else slice(1) for step in mask._strides)]
    return ops.where(distinct, query.new_zeros((), dtype=query.dtype._real), -math.inf)


def _for_each_query_head(tensor: Tensor, query: Tensor) -> Tensor:
    if min(tensor.ndim, query.ndim) < 3 or not tensor.size(-3) or query.size(-3) % tensor.size(-3):
        raise RuntimeError("enable_gqa needs query heads that are a multiple of the others' heads")
    return tensor.repeat_interleave(query.size(-3) // tensor.size(-3), -3)


def attend(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    mask: Tensor | None,
    dropout_p: float,
    is_causal: bool,
    scale: float | None,
    enable_gqa: bool,
) -> Tensor:
    dtype, q, k, v = query.dtype, query._sizes, key._sizes, value._sizes
    require_one_dtype(query, key=key, value=value)
    if min(len(q), len(k), len(v)) < 2 or q[-1] != k[-1] or k[-2] != v[-2]:
        raise RuntimeError(
            f"expected shapes [*, l, e], [*, s, e] and [*, s, v], not {list(q)}, {list(k)} and "
            f"{list(v)}"
        )
    if not 0 <= dropout_p <= 1:
        raise RuntimeError(f"dropout_p {dropout_p} is not between 0 and 1")
    if enable_gqa:
        key, value = _for_each_query_head(key, query), _for_each_query_head(value, query)
    if not key._sizes[:-2] == value._sizes[:-2] == q[:-2]:
        _geometry.broadcast(q[:-2], key._sizes[:-2], value._sizes[:-2])
    if mask is not None:
        mask = _additive(mask, query, key)
    if dtype is not dtype._real:
        query, key, value = query.float(), key.float(), value.float()
    scale = 1 / math.sqrt(q[-1] or 1) if scale is None else scale

    def run(query: Tensor, key: Tensor, value: Tensor) -> Tensor:
        if dropout_p:
            bias = query.new_zeros(1) if mask is None else mask
            bias, reach = bias.expand(*(bias._sizes[:-1] or [1]), k[-2]), 0 if is_causal else k[-2]
            return ops._dropped_attention(query, key, value, bias, reach, scale, dropout_p)
        if _extension.edges(mask) is not None:
            return _by_blocks(query, key, value, mask, is_causal, scale)
        return _by_kernel(query, key, value, mask, is_causal, scale)

    # A product would pass a masked NaN on, since its weight of zero does not remove it. Unless
    # there are gradients or draws to get right too, the result shows whether that has happened.
    operands, is_masked = (query, key, value), is_causal or mask is not None
    looks_first = is_masked and (dropout_p or _extension.edges(*operands, mask) is not None)
    result = None if looks_first and may_be_non_finite(*operands) else run(*operands)
    if result is None or (is_masked and not looks_first and may_be_non_finite(result)):
        result = run(*(ops.where(each.isfinite(), each, 0) for each in operands))
        result = result + _non_finite_seen(*operands, mask, is_causal)
    return result if result.dtype is dtype else result.to(dtype)
