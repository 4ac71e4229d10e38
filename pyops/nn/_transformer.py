"""The encoder and decoder of the transformer, and their layers."""

from __future__ import annotations

import copy
from collections.abc import Callable
from typing import ClassVar

from pyops._tensor import Tensor
from pyops.nn import functional as F
from pyops.nn._arguments import Device, DType, require_choice
from pyops.nn._attention import MultiheadAttention, causal_mask, with_finite_padding
from pyops.nn._containers import ModuleList
from pyops.nn._dropout import Dropout
from pyops.nn._initializers import xavier_uniform_
from pyops.nn._linear import Linear
from pyops.nn._module import Module
from pyops.nn._normalization import LayerNorm

_Function = Callable[[Tensor], Tensor]
Activation = str | _Function


class _Layer(Module):
    """Attention blocks and then a feed-forward one, each with a residual connection and a norm."""

    _attentions: ClassVar[tuple[str, ...]]

    def __init__(
        self,
        d_model: int,
        nhead: int,
        dim_feedforward: int = 2048,
        dropout: float = 0.1,
        activation: Activation = F.relu,
        layer_norm_eps: float = 1e-5,
        batch_first: bool = False,
        norm_first: bool = False,
        bias: bool = True,
        device: Device = None,
        dtype: DType = None,
    ) -> None:
        super().__init__()
        for name in self._attentions:
            attention = MultiheadAttention(
                d_model, nhead, dropout, bias, batch_first=batch_first, device=device, dtype=dtype
            )
            self.add_module(name, attention)
        self.linear1 = Linear(d_model, dim_feedforward, bias, device, dtype)
        self.dropout = Dropout(dropout)
        self.linear2 = Linear(dim_feedforward, d_model, bias, device, dtype)
        blocks = range(1, len(self._attentions) + 2)
        for block in blocks:
            norm = LayerNorm(d_model, layer_norm_eps, True, bias, device, dtype)
            self.add_module(f"norm{block}", norm)
        for block in blocks:
            self.add_module(f"dropout{block}", Dropout(dropout))
        if isinstance(activation, str):
            require_choice(self, "activation", activation, ("relu", "gelu"))
        self.activation = getattr(F, activation) if isinstance(activation, str) else activation
        self.norm_first = norm_first

    def _with_finite_padding(self, x: Tensor, padding: Tensor | None) -> Tensor:
        """Padded steps also pass through the norms and the feed-forward network."""
        return with_finite_padding(x, padding, getattr(self.self_attn, "batch_first", False))

    def _attend(
        self,
        attention: Module,
        norm: _Function,
        dropout: _Function,
        x: Tensor,
        memory: Tensor | None,
        mask: Tensor | None,
        padding: Tensor | None,
        is_causal: bool,
    ) -> Tensor:
        query = norm(x) if self.norm_first else x
        source = query if memory is None else memory
        update, _ = attention(
            query,
            source,
            source,
            key_padding_mask=padding,
            need_weights=False,
            attn_mask=mask,
            is_causal=is_causal,
        )
        x = x + dropout(update)
        return x if self.norm_first else norm(x)

    def _feed_forward(self, norm: _Function, dropout: _Function, x: Tensor) -> Tensor:
        hidden = self.activation(self.linear1(norm(x) if self.norm_first else x))
        x = x + dropout(self.linear2(self.dropout(hidden)))
        return x if self.norm_first else norm(x)


class TransformerEncoderLayer(_Layer):
    """Self-attention, then a feed-forward network. `norm_first` puts each norm before its block."""

    _attentions = ("self_attn",)

    def forward(
        self,
        src: Tensor,
        src_mask: Tensor | None = None,
        src_key_padding_mask: Tensor | None = None,
        is_causal: bool = False,
    ) -> Tensor:
        src = self._with_finite_padding(src, src_key_padding_mask)
        masks = src_mask, src_key_padding_mask, is_causal
        x = self._attend(self.self_attn, self.norm1, self.dropout1, src, None, *masks)
        return self._feed_forward(self.norm2, self.dropout2, x)


class TransformerDecoderLayer(_Layer):
    """Self-attention, attention to the encoder's `memory`, then a feed-forward network."""

    _attentions = ("self_attn", "multihead_attn")

    def forward(
        self,
        tgt: Tensor,
        memory: Tensor,
        tgt_mask: Tensor | None = None,
        memory_mask: Tensor | None = None,
        tgt_key_padding_mask: Tensor | None = None,
        memory_key_padding_mask: Tensor | None = None,
        tgt_is_causal: bool = False,
        memory_is_causal: bool = False,
    ) -> Tensor:
        tgt = self._with_finite_padding(tgt, tgt_key_padding_mask)
        masks = tgt_mask, tgt_key_padding_mask, tgt_is_causal
        x = self._attend(self.self_attn, self.norm1, self.dropout1, tgt, None, *masks)
        masks = memory_mask, memory_key_padding_mask, memory_is_causal
        x = self._attend(self.multihead_attn, self.norm2, self.dropout2, x, memory, *masks)
        return self._feed_forward(self.norm3, self.dropout3, x)


class _Stack(Module):
    def __init__(self, layer: Module, num_layers: int, norm: Module | None) -> None:
        super().__init__()
        self.layers = ModuleList(copy.deepcopy(layer) for _ in range(num_layers))
        self.num_layers, self.norm = num_layers, norm


class TransformerEncoder(_Stack):
    """Copies of a layer in sequence, then an optional norm. The last two options have no effect."""

    def __init__(
        self,
        encoder_layer: Module,
        num_layers: int,
        norm: Module | None = None,
        enable_nested_tensor: bool = True,
        mask_check: bool = True,
    ) -> None:
        super().__init__(encoder_layer, num_layers, norm)

    def forward(
        self,
        src: Tensor,
        mask: Tensor | None = None,
        src_key_padding_mask: Tensor | None = None,
        is_causal: bool | None = None,
    ) -> Tensor:
        for layer in self.layers:
            src = layer(
                src,
                src_mask=mask,
                src_key_padding_mask=src_key_padding_mask,
                is_causal=bool(is_causal),
            )
        return src if self.norm is None else self.norm(src)


class TransformerDecoder(_Stack):
    """Copies of a layer in sequence, then an optional norm."""

    def __init__(self, decoder_layer: Module, num_layers: int, norm: Module | None = None) -> None:
        super().__init__(decoder_layer, num_layers, norm)

    def forward(
        self,
        tgt: Tensor,
        memory: Tensor,
        tgt_mask: Tensor | None = None,
        memory_mask: Tensor | None = None,
        tgt_key_padding_mask: Tensor | None = None,
        memory_key_padding_mask: Tensor | None = None,
        tgt_is_causal: bool | None = None,
        memory_is_causal: bool = False,
    ) -> Tensor:
        for layer in self.layers:
            tgt = layer(
                tgt,
                memory,
                tgt_mask=tgt_mask,
                memory_mask=memory_mask,
                tgt_key_padding_mask=tgt_key_padding_mask,
                memory_key_padding_mask=memory_key_padding_mask,
                tgt_is_causal=bool(tgt_is_causal),
                memory_is_causal=memory_is_causal,
            )
        return tgt if self.norm is None else self.norm(tgt)


class Transformer(Module):
    """An encoder of `src`, and a decoder of `tgt` that attends to it."""

    def __init__(
        self,
        d_model: int = 512,
        nhead: int = 8,
        num_encoder_layers: int = 6,
        num_decoder_layers: int = 6,
        dim_feedforward: int = 2048,
        dropout: float = 0.1,
        activation: Activation = F.relu,
        custom_encoder: Module | None = None,
        custom_decoder: Module | None = None,
        layer_norm_eps: float = 1e-5,
        batch_first: bool = False,
        norm_first: bool = False,
        bias: bool = True,
        device: Device = None,
        dtype: DType = None,
    ) -> None:
        super().__init__()
        options = dropout, activation, layer_norm_eps, batch_first, norm_first, bias, device, dtype
        norm = d_model, layer_norm_eps, True, bias, device, dtype
        if custom_encoder is None:
            layer: Module = TransformerEncoderLayer(d_model, nhead, dim_feedforward, *options)
            custom_encoder = TransformerEncoder(layer, num_encoder_layers, LayerNorm(*norm))
        if custom_decoder is None:
            layer = TransformerDecoderLayer(d_model, nhead, dim_feedforward, *options)
            custom_decoder = TransformerDecoder(layer, num_decoder_layers, LayerNorm(*norm))
        self.encoder, self.decoder = custom_encoder, custom_decoder
        self.d_model, self.nhead, self.batch_first = d_model, nhead, batch_first
        for parameter in self.parameters():
            if parameter.ndim > 1:
                xavier_uniform_(parameter)

    def forward(
        self,
        src: Tensor,
        tgt: Tensor,
        src_mask: Tensor | None = None,
        tgt_mask: Tensor | None = None,
        memory_mask: Tensor | None = None,
        src_key_padding_mask: Tensor | None = None,
        tgt_key_padding_mask: Tensor | None = None,
        memory_key_padding_mask: Tensor | None = None,
        src_is_causal: bool | None = None,
        tgt_is_causal: bool | None = None,
        memory_is_causal: bool = False,
    ) -> Tensor:
        memory = self.encoder(
            src, mask=src_mask, src_key_padding_mask=src_key_padding_mask, is_causal=src_is_causal
        )
        output: Tensor = self.decoder(
            tgt,
            memory,
            tgt_mask=tgt_mask,
            memory_mask=memory_mask,
            tgt_key_padding_mask=tgt_key_padding_mask,
            memory_key_padding_mask=memory_key_padding_mask,
            tgt_is_causal=tgt_is_causal,
            memory_is_causal=memory_is_causal,
        )
        return output

    @staticmethod
    def generate_square_subsequent_mask(
        sz: int, device: Device = None, dtype: DType = None
    ) -> Tensor:
        """The causal mask: minus infinity above the diagonal, and zero elsewhere."""
        return causal_mask(sz, sz, device, dtype)
