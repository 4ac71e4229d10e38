"""Repeating each element a number of times."""

from __future__ import annotations

from pyops._batching.tensors import every_example, holds_anywhere
from pyops._core import _dtype, _geometry, _layout, ops
from pyops._tensor import Tensor


def repeat_interleave(
    tensor: Tensor, repeats: Tensor | int, dim: int | None, output_size: int | None
) -> Tensor:
    if dim is None:
        tensor, dim = tensor.reshape(-1), 0
    at = _geometry.existing_dim(dim, tensor.ndim)
    length = tensor._sizes[at]
    if isinstance(repeats, Tensor):
        if repeats.ndim > 1 or repeats._numel not in (1, length):
            raise RuntimeError(f"expected 1 or {length} counts, not shape {list(repeats._sizes)}")
        sources = ops.repeat_interleave(repeats.view(-1).expand(length), output_size=output_size)
        return tensor.index_select(at, sources)
    if repeats < 0 or output_size not in (None, length * repeats):
        raise RuntimeError(
            f"{length} elements, {repeats} times each, are not {output_size or 'a size'}"
        )
    spread = tensor.unsqueeze(at + 1).expand(_geometry.replaced(tensor._sizes, at, length, repeats))
    return spread.clone(memory_format=_layout.contiguous_format).flatten(at, at + 1)


def repeated_indices(repeats: Tensor, output_size: int | None) -> Tensor:
    if holds_anywhere(repeats < 0):
        least = every_example(repeats).amin().item()
        raise RuntimeError(f"a count cannot be negative, as {least} is")
    if holds_anywhere(repeats.sum(dtype=_dtype.float64) >= 1 << 62):
        raise RuntimeError("the counts add up to more elements than a tensor can have")
    ends, total = repeats.cumsum(0), repeats.sum()
    length = total.item() if output_size is None else output_size
    if holds_anywhere(total != length):
        raise RuntimeError(f"the counts add up to {every_example(total).tolist()}, not to {length}")
    steps = ops._scatter_add_(ends.new_zeros(length + 1), ends.new_ones(()), ends, 0, 1, False)
    return steps[:-1].cumsum(0).to(repeats.dtype)
