"""Attention, a block of heads and queries at a time, so that only that block's scores are held.
The backward pass computes them again."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

from pyops._core import _geometry
from pyops._tensor import Tensor
from pyops.cuda._natives import kernel, slicing
from pyops.cuda._natives.products import multiply, readable

_CAUSAL_QUERIES = 512  # shorter blocks skip more of the keys
_WARP, _BLOCK = 32, 256


class _Block(NamedTuple):
    queries: tuple[slice, ...]  # the index of its rows of `query`,
    keys: tuple[slice, ...]  # and of the rows of `key` that any of those sees


def _operands(mask: Tensor | None, *tensors: Tensor) -> tuple[Tensor | None, list[Tensor]]:
    """In one batch shape, and in layouts that no block needs to copy again."""
    batch = _geometry.broadcast(*(t._sizes[:-2] for t in (mask, *tensors) if t is not None))
    mask = None if mask is None else mask.expand(*batch, *mask._sizes[-2:])
    return mask, [readable(each).expand(*batch, *each._sizes[-2:]) for each in tensors]


def _blocks(query: Tensor, key: Tensor, is_causal: bool, matrices: int) -> Iterator[_Block]:
    """Such that so many matrices of scores fit the workspace. There must be keys."""
    (*batch, queries, _), keys = query._sizes, key._sizes[-2]
    score_bytes = matrices * query.itemsize
    height = max(slicing.WORKSPACE_BYTES // (keys * score_bytes), 1)
    height = min(height, _CAUSAL_QUERIES) if is_causal else height
    for first in range(0, queries, height):
        end = min(first + height, queries)
        seen = min(end, keys) if is_causal else keys
        for heads in slicing.boxes(batch, (end - first) * seen * score_bytes):
            yield _Block((*heads, slice(first, end)), (*heads, slice(0, seen)))


def _products(left: Tensor, right: Tensor) -> Tensor:
    """Of each row of `left` with each row of `right`."""
    return multiply(left, right.mT, left.new_empty((*left._sizes[:-1], right._sizes[-2])))


def _by_rows(file: str, operator: str, scores: Tensor, **arguments: Any) -> None:
    rows, keys = math.prod(scores._sizes[:-1]), scores._sizes[-1]
    each, threads = ("warp", _WARP) if keys <= 4 * _BLOCK else ("block", _BLOCK)
    launch = kernel(file, operator, _BLOCK)
    launch(rows * threads, scores=scores.view(rows, keys), each=each, **arguments)


def _weights(
    block: _Block, query: Tensor, key: Tensor, mask: Tensor | None, is_causal: bool, scale: float
) -> Tensor:
    scores = _products(query[block.queries], key[block.keys])
    _by_rows(
        "attention_weights",
        "_attention",
        scores,
        mask=None if mask is None else mask[block.queries],
        queries=scores._sizes[-2],
        first_sees=block.queries[-1].start + 1 if is_causal else scores._sizes[-1],
        scale=float(scale),
    )
    return scores


def attention(
    query: Tensor, key: Tensor, value: Tensor, mask: Tensor | None, is_causal: bool, scale: float
) -> Tensor:
    mask, (query, key, value) = _operands(mask, query, key, value)
    result = query.new_empty((*query._sizes[:-1], value._sizes[-1]))
    if not value._numel:
        return result.zero_()
    for block in _blocks(query, key, is_causal, 1):
        weights = _weights(block, query, key, mask, is_causal, scale)
        multiply(weights, value[block.keys], result[block.queries])
        del weights  # so that the next block can have its memory
    return result


def attention_backward(
    upstream: Tensor,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    mask: Tensor | None,
    is_causal: bool,
    scale: float,
) -> tuple[Tensor, Tensor, Tensor]:
    mask, (upstream, query, key, value) = _operands(mask, upstream, query, key, value)
    of_query, of_key, of_value = (each.new_zeros(each._sizes) for each in (query, key, value))
    for block in _blocks(query, key, is_causal, 2) if key._sizes[-2] else ():
        weights = _weights(block, query, key, mask, is_causal, scale)
        multiply(weights.mT, upstream[block.queries], of_value[block.keys], adds=True)
        slopes = _products(upstream[block.queries], value[block.keys])
        rows = weights.view(-1, weights._sizes[-1])
        _by_rows(
            "attention_slopes", "_attention_backward", slopes, weights=rows, scale=float(scale)
        )
        multiply(slopes, key[block.keys], of_query[block.queries])
        multiply(slopes.mT, query[block.queries], of_key[block.keys], adds=True)
        del weights, rows, slopes
    return of_query, of_key, of_value
