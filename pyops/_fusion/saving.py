"""Which tensors a plan may save for its gradient as they are.

A kernel's gradient recomputes from its inputs. The program is free to change any tensor that the
unfused calls would not have saved, so such a one is saved as a copy.
"""

from __future__ import annotations

from collections.abc import Sequence
from itertools import permutations

from pyops._fusion.values import Value, walk

# What PyTorch saves for these. An operator that is left out only costs a copy.
_ATTENTION = "scaled_dot_product_attention"
_SAVE_OPERANDS = {"abs", "pow", "square", "sin", "cos", "log", "log1p", "silu", "gelu", "softplus",
                  "erf", "maximum", "minimum", "_layer_norm", "_rms_norm", "_norm_2", "_row_std",
                  "_logit_cross_entropy", "conv1d", "conv2d", "conv3d", _ATTENTION}  # fmt: skip
_SAVE_FACTORS = {"mul", "matmul", "_linear"}  # each one, if the other requires grad
_SAVE_RESULT = {"exp", "tanh", "sigmoid", "relu", "sqrt", "rsqrt", "softmax", "log_softmax",
                _ATTENTION}  # fmt: skip


def _saves(reader: Value, operand: Value) -> bool:
    if not reader.requires_grad:
        return False
    if reader.form in ("gather", "scatter"):
        return operand is reader.operands[1]
    if reader.name in _SAVE_FACTORS:
        pairs = permutations(reader.operands[:2], 2)
        return any(own is operand and other.requires_grad for own, other in pairs)
    return reader.name in _SAVE_OPERANDS


def _base(value: Value) -> Value:
    while value.is_alias:
        value = value.operands[0]
    return value


def free_to_change(ends: Sequence[Value], outputs: Sequence[Value]) -> list[int]:
    """The positions among `ends`, which are the plan's inputs and outputs."""
    whole: set[Value] = set()
    unsaved: set[Value] = set(outputs)
    for reader in walk(outputs):
        if reader.name in _SAVE_RESULT and reader.requires_grad:
            whole.add(reader)
        for operand in () if reader.is_alias else reader.operands:
            base = _base(operand)
            if not _saves(reader, operand):
                unsaved.add(base)
            elif operand.example._numel == base.example._numel:
                whole.add(base)
    return [k for k, value in enumerate(ends) if value in unsaved and value not in whole]
