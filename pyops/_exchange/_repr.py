"""What a tensor's repr says besides its values."""

from __future__ import annotations

from pyops._core import _printing, _settings
from pyops._core._tensor_base import Tensor
from pyops._exchange import _numpy


def tensor_repr(tensor: Tensor) -> str:
    if batch := tensor._batch:
        return batch.describe(tensor)
    suffixes = []
    has_values = tensor._numel > 0 and not tensor.is_meta
    # Without values, nothing hints at the kind of number.
    implied = _settings.get_default_dtype()
    if has_values:
        implied = _settings.default_dtype_of_kind(tensor.dtype._kind)
    if tensor.dtype is not implied:
        suffixes.append(f"dtype={tensor.dtype}")
    if not tensor.is_leaf:
        suffixes.append(f"grad_fn=<{tensor._require_history('repr').name()}>")
    elif tensor.requires_grad:
        suffixes.append("requires_grad=True")
    if tensor.is_meta:
        suffixes[:0] = ["device='meta'", f"size={tensor._sizes}"]
        return f"tensor(..., {', '.join(suffixes)})"
    if not tensor.is_cpu:
        suffixes[:0] = [f"device='{tensor.device}'"]
    return _printing.format_tensor(_numpy.readable(tensor), suffixes)
