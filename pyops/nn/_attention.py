"""Multi-head attention."""

from __future__ import annotations

import math
from collections.abc import Sequence

import pyops
from pyops._batching.tensors import is_remote, may_be_non_finite
from pyops._tensor import Tensor
from pyops.nn import functional as F
from pyops.nn._arguments import (
    Device,
    DType,
    blank,
    require_divisible,
    require_positive,
    require_probability,
)
from pyops.nn._initializers import xavier_normal_, xavier_uniform_, zeros_
from pyops.nn._linear import Linear
from pyops.nn._module import Module


def causal_mask(queries: int, keys: int, device: Device, dtype: DType) -> Tensor:
    return pyops.full((queries, keys), -math.inf, device=device, dtype=dtype).triu(1)


def _additive(name: str, mask: Tensor, shapes: list[tuple[int, ...]], like: Tensor) -> Tensor:
    if mask._sizes not in shapes:
        wanted = " or ".join(str(list(shape)) for shape in shapes)
        raise RuntimeError(
            f"MultiheadAttention: {name} must have shape {wanted}, not {list(mask.shape)}"
        )
    if mask.dtype is pyops.bool:
        return like.new_zeros(mask._sizes).masked_fill(mask, -math.inf)
    if not mask.is_floating_point():
        raise TypeError(f"MultiheadAttention: {name} must be bool or floating, not {mask.dtype}")
    return mask if mask.dtype is like.dtype else mask.to(like.dtype)


def with_finite_padding(steps: Tensor, padding: Tensor | None, batch_first: bool) -> Tensor:
    """With zero for each NaN or infinity at a padded step. A mask of the wrong shape or dtype is
    left for `MultiheadAttention` to refuse."""
    if padding is None or not steps.is_floating_point():
        return steps
    is_padding = padding if padding.dtype is pyops.bool else padding == -math.inf
    if is_padding.ndim == 2 and not batch_first:
        is_padding = is_padding.t()
    if is_padding._sizes != steps._sizes[:-1]:
        return steps
    return pyops._finite_padding(steps, is_padding.unsqueeze(-1))


def _attend_with_weights(
    q: Tensor, k: Tensor, v: Tensor, mask: Tensor | None, dropout: float
) -> tuple[Tensor, Tensor]:
    """The attended values and the weights, which are zero for a query that may see no key."""
    scores = (q * q._sizes[-1] ** -0.5) @ k.mT
    forbidden = None
    if mask is not None and (is_remote(k) or may_be_non_finite(k, v)):  # a GPU is not waited for
        forbidden = mask == -math.inf
    if mask is None:
        weights = scores.softmax(-1)
    elif forbidden is None:
        weights = pyops._masked_softmax(scores + mask)
    else:
        weights = pyops._masked_softmax((scores + mask).masked_fill(forbidden, -math.inf))
    weights = F.dropout(weights, dropout) if dropout else weights
    if forbidden is None:
        return weights @ v, weights
    # A weight of zero does not cancel a NaN, so those are put back only where they may be seen.
    is_lost = ~v.isfinite()
    is_seen = (~forbidden).to(v.dtype) @ is_lost.to(v.dtype) > 0
    return (weights @ v.masked_fill(is_lost, 0)).masked_fill(is_seen, math.nan), weights


class MultiheadAttention(Module):
    """Projects queries, keys and values, attends in `num_heads` parts, and projects the result."""

    def __init__(
        self,
        embed_dim: int,
        num_heads: int,
        dropout: float = 0.0,
        bias: bool = True,
        add_bias_kv: bool = False,
        add_zero_attn: bool = False,
        kdim: int | None = None,
        vdim: int | None = None,
        batch_first: bool = False,
        device: Device = None,
        dtype: DType = None,
    ) -> None:
        super().__init__()
        require_positive(self, embed_dim=embed_dim)
        require_divisible(self, "num_heads", num_heads, embed_dim=embed_dim)
        require_probability(self, "dropout", dropout)
        self.embed_dim, self.num_heads, self.head_dim = embed_dim, num_heads, embed_dim // num_heads
        self.kdim = embed_dim if kdim is None else kdim
        self.vdim = embed_dim if vdim is None else vdim
        self.dropout, self.add_zero_attn, self.batch_first = dropout, add_zero_attn, batch_first
        is_packed = self.kdim == self.vdim == embed_dim
        for name, shape, wanted in (
            ("in_proj_weight", (3 * embed_dim, embed_dim), is_packed),
            ("q_proj_weight", (embed_dim, embed_dim), not is_packed),
            ("k_proj_weight", (embed_dim, self.kdim), not is_packed),
            ("v_proj_weight", (embed_dim, self.vdim), not is_packed),
            ("in_proj_bias", (3 * embed_dim,), bias),
            ("bias_k", (1, 1, embed_dim), add_bias_kv),
            ("bias_v", (1, 1, embed_dim), add_bias_kv),
        ):
            self.register_parameter(name, blank(shape, device, dtype) if wanted else None)
        self.out_proj = Linear(embed_dim, embed_dim, bias, device, dtype)
        self._reset_parameters()

    def _reset_parameters(self) -> None:
        weights = self.in_proj_weight, self.q_proj_weight, self.k_proj_weight, self.v_proj_weight
        for fill, tensors in (
            (xavier_uniform_, weights),
            (zeros_, (self.in_proj_bias, self.out_proj.bias)),
            (xavier_normal_, (self.bias_k, self.bias_v)),
        ):
            for tensor in tensors:
                if tensor is not None:
                    fill(tensor)

    def _children_repr(self) -> list[str]:
        # PyTorch shows the name of a subclass that only its quantisation needs.
        shown = "(out_proj): Linear(", "(out_proj): NonDynamicallyQuantizableLinear("
        return [line.replace(*shown) for line in super()._children_repr()]

    def _check(self, query: Tensor, key: Tensor, value: Tensor) -> None:
        queries, keys, values = query._sizes, key._sizes, value._sizes
        batch = 0 if self.batch_first else 1
        if not (
            len(queries) in (2, 3)
            and len(keys) == len(queries)
            and keys[:-1] == values[:-1]
            and (queries[-1], keys[-1], values[-1]) == (self.embed_dim, self.kdim, self.vdim)
            and (len(queries) == 2 or queries[batch] == keys[batch])
        ):
            form = "(N, {}, {})" if self.batch_first else "({}, N, {})"
            wanted = map(form.format, "LSS", (self.embed_dim, self.kdim, self.vdim))
            raise RuntimeError(
                f"MultiheadAttention: query, key and value must have shapes {', '.join(wanted)}, "
                f"or all lack N, not {list(queries)}, {list(keys)}, {list(values)}"
            )

    def _heads(self, projected: Tensor, parts: int) -> Sequence[Tensor]:
        """From `parts` embeddings side by side, to one `(N, heads, steps, head_dim)` for each."""
        heads = projected.view(*projected._sizes[:-1], parts * self.num_heads, self.head_dim)
        if heads.ndim == 3:
            heads = heads.transpose(0, 1).unsqueeze(0)
        else:
            heads = heads.transpose(1, 2) if self.batch_first else heads.permute(1, 2, 0, 3)
        return (heads,) if parts == 1 else heads.split(self.num_heads, 1)

    def _project(self, query: Tensor, key: Tensor, value: Tensor) -> Sequence[Tensor]:
        """Inputs that are one tensor share one product."""
        weight, bias, width = self.in_proj_weight, self.in_proj_bias, self.embed_dim
        if weight is not None and key is value and query is key:
            return self._heads(F.linear(query, weight, bias), 3)
        is_shared = weight is not None and key is value
        inputs = [(query, 1), (key, 2)] if is_shared else [(query, 1), (key, 1), (value, 1)]
        rows = [parts * width for _, parts in inputs]
        separate = self.q_proj_weight, self.k_proj_weight, self.v_proj_weight
        weights = separate if weight is None else weight.split(rows)
        biases = [None] * len(rows) if bias is None else bias.split(rows)
        return tuple(
            heads
            for (input, parts), weight, bias in zip(inputs, weights, biases, strict=True)
            for heads in self._heads(F.linear(input, weight, bias), parts)
        )

    def _extended(self, heads: Tensor, learned: Tensor | None) -> Tensor:
        """With the steps that `add_bias_kv` and `add_zero_attn` ask for."""
        step, parts = (len(heads), self.num_heads, 1, self.head_dim), [heads]
        if learned is not None:
            parts.append(learned.reshape(step[1:]).expand(step))
        if self.add_zero_attn:
            parts.append(heads.new_zeros(step))
        return pyops.cat(parts, 2)

    def _counts(self, query: Tensor, key: Tensor) -> tuple[int, int, int]:
        """Of sequences, of queries and of keys."""
        if query.ndim == 2:
            return 1, len(query), len(key)
        steps = int(self.batch_first)
        return query._sizes[1 - steps], query._sizes[steps], key._sizes[steps]

    def _without_hidden_nan(
        self, query: Tensor, key: Tensor, value: Tensor, padding: Tensor | None
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Inputs that were one tensor still are, so in self-attention the queries change too."""
        keys = with_finite_padding(key, padding, self.batch_first)
        values = keys if value is key else with_finite_padding(value, padding, self.batch_first)
        return keys if query is key else query, keys, values

    def _unseen_keys(self, query: Tensor, key: Tensor, mask: Tensor | None) -> Tensor:
        """As a padding mask. Without a mask, they are those beyond the last causal query."""
        batch, queries, keys = self._counts(query, key)
        if mask is None:
            unseen = pyops.arange(keys, device=key.device) >= queries
        else:
            unseen = (mask == -math.inf).all(-2)
            unseen = unseen.all(1) if unseen.ndim == 3 else unseen
        return unseen.expand(batch, keys) if key.ndim == 3 else unseen.reshape(keys)

    def _mask(
        self, query: Tensor, key: Tensor, pairs: Tensor | None, padding: Tensor | None
    ) -> Tensor | None:
        """What to add to the scores, which are `(N, heads, queries, keys)`."""
        (batch, queries, keys), heads = self._counts(query, key), self.num_heads
        if pairs is not None:
            pairs = _additive(
                "attn_mask", pairs, [(queries, keys), (batch * heads, queries, keys)], query
            )
            if pairs.ndim == 3:
                pairs = pairs.reshape(batch, heads, queries, keys)
        if padding is None:
            return pairs
        shape = (batch, keys) if query.ndim == 3 else (keys,)
        padding = _additive("key_padding_mask", padding, [shape], query).reshape(batch, 1, 1, keys)
        return padding if pairs is None else pairs + padding

    def forward(
        self,
        query: Tensor,
        key: Tensor,
        value: Tensor,
        key_padding_mask: Tensor | None = None,
        need_weights: bool = True,
        attn_mask: Tensor | None = None,
        average_attn_weights: bool = True,
        is_causal: bool = False,
    ) -> tuple[Tensor, Tensor | None]:
        """The output and, with `need_weights`, the attention weights. It is faster without.

        True in a bool mask forbids attending, and a floating mask is added to the scores.
        `is_causal` promises that `attn_mask` is the causal one, which may then be left out.
        A masked key or value may hold NaN. A query that may see no key gets weights of zero.
        """
        self._check(query, key, value)
        added = (self.bias_k is not None) + bool(self.add_zero_attn)
        if is_causal and not (need_weights or added or key_padding_mask is not None):
            mask = None
        else:
            if is_causal and attn_mask is None:
                attn_mask = causal_mask(*self._counts(query, key)[1:], query.device, query.dtype)
            mask, is_causal = self._mask(query, key, attn_mask, key_padding_mask), False
        padding = key_padding_mask
        if query is not key and (is_causal or attn_mask is not None):
            padding = self._unseen_keys(query, key, mask)
        q, k, v = self._project(*self._without_hidden_nan(query, key, value, padding))
        if added:
            k, v = self._extended(k, self.bias_k), self._extended(v, self.bias_v)
            mask = None if mask is None else F.pad(mask, (0, added))
        dropout, weights = self.dropout if self.training else 0.0, None
        if need_weights:
            attended, weights = _attend_with_weights(q, k, v, mask, dropout)
            weights = weights.mean(1) if average_attn_weights else weights
            weights = weights if query.ndim == 3 else weights.squeeze(0)
        else:
            attended = F.scaled_dot_product_attention(q, k, v, mask, dropout, is_causal)
        merged = attended.transpose(1, 2) if self.batch_first else attended.permute(2, 0, 1, 3)
        projection = self.out_proj
        return F.linear(merged.reshape(query._sizes), projection.weight, projection.bias), weights
