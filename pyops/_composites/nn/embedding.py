"""Looking up rows of a table, one at a time or in bags."""

from __future__ import annotations

from pyops._batching.tensors import every_example, holds_anywhere
from pyops._composites.creation import counting
from pyops._composites.scattering import check_by_kernel, require_in_range
from pyops._core import _dtype, ops
from pyops._runtime._errors import BadIndexError
from pyops._tensor import Tensor


def _padding_row(weight: Tensor, padding_idx: int | None) -> int | None:
    if weight.ndim != 2:
        raise RuntimeError(f"the weight must be a matrix, not of shape {list(weight._sizes)}")
    if padding_idx is not None and not -len(weight) <= padding_idx < len(weight):
        raise ValueError(f"padding_idx {padding_idx} is not one of {len(weight)} rows")
    return None if padding_idx is None else padding_idx % len(weight)


def _limit_norms(weight: Tensor, indices: Tensor, max_norm: float, norm_type: float) -> None:
    """A row that is listed twice is written twice, with the same values."""
    table, indices = weight.detach(), every_example(indices).flatten()
    rows = table.index_select(0, indices)
    norms = ops.linalg.vector_norm(rows, norm_type, 1, True)
    table[indices] = ops.where(norms > max_norm, rows * (max_norm / (norms + 1e-7)), rows)


def embedding(
    input: Tensor,
    weight: Tensor,
    padding_idx: int | None,
    max_norm: float | None,
    norm_type: float,
    scale_grad_by_freq: bool,
    sparse: bool,
) -> Tensor:
    padding = _padding_row(weight, padding_idx)
    if sparse:
        raise RuntimeError("there are no sparse tensors, so sparse must be False")
    if input.dtype not in (_dtype.int32, _dtype.int64):
        raise RuntimeError(f"indices must be int32 or int64, not {input.dtype._name}")
    if max_norm is not None:
        require_in_range(input, 0, len(weight), False)
        _limit_norms(weight, input, max_norm, norm_type)
    rows: Tensor = ops._gather(weight, input, 0, 1, False)
    if not rows.requires_grad or (padding is None and not scale_grad_by_freq):
        return rows
    share = ops.ones(input._sizes, dtype=weight.dtype._real, device=weight.device)
    if scale_grad_by_freq:
        uses = ops._scatter_add(share.new_zeros(len(weight)), share, input, 0, 1, False)
        share = 1 / ops._gather(uses, input, 0, 1, False)
    if padding is not None:
        share = share.masked_fill(input == padding, 0)
    return ops._scale_gradient(rows, share.unsqueeze(-1)).to(weight.dtype)


def _bag_starts(input: Tensor, offsets: Tensor | None, has_last: bool) -> Tensor:
    """Where each bag starts among the flattened indices, and then where the last one ends."""
    if input.ndim == 2 and offsets is None:
        return ops.arange(len(input) + 1, device=input.device) * input.size(1)
    if input.ndim != 1 or offsets is None or offsets.ndim != 1:
        raise ValueError("give a matrix of indices, or a vector of them and a vector of offsets")
    if offsets.dtype is not input.dtype:
        raise RuntimeError(
            f"indices and offsets must have one dtype, not {input.dtype._name} and "
            f"{offsets.dtype._name}"
        )
    if has_last and not len(offsets):
        raise RuntimeError("include_last_offset needs at least one offset")
    is_wrong = (offsets[:1] != 0).any() | (offsets[1:] < offsets[:-1]).any()
    if holds_anywhere(is_wrong | (offsets > len(input)).any()):
        raise RuntimeError(f"the offsets must start at 0, and rise to at most {len(input)}")
    starts = offsets.to(_dtype.int64)
    return starts if has_last else ops.cat([starts, starts.new_full((1,), len(input))])


def _bag_sizes(starts: Tensor, is_padding: Tensor | None) -> Tensor:
    if is_padding is not None:
        counts = ops.cat([starts.new_zeros(1), (~is_padding).cumsum(0)])
        starts = counts.index_select(0, starts)
    return starts[1:] - starts[:-1]


def embedding_bag(
    input: Tensor,
    weight: Tensor,
    offsets: Tensor | None,
    max_norm: float | None,
    norm_type: float,
    scale_grad_by_freq: bool,
    mode: str,
    sparse: bool,
    per_sample_weights: Tensor | None,
    include_last_offset: bool,
    padding_idx: int | None,
) -> Tensor:
    padding = _padding_row(weight, padding_idx)
    if mode not in ("sum", "mean", "max"):
        raise ValueError(f"mode must be 'sum', 'mean' or 'max', not {mode!r}")
    if mode == "max" and scale_grad_by_freq:
        raise ValueError("mode 'max' does not support scale_grad_by_freq")
    if per_sample_weights is not None:
        if per_sample_weights._sizes != input._sizes:
            raise ValueError(
                f"per_sample_weights must have the input's shape, {list(input._sizes)}"
            )
        if mode != "sum":
            raise NotImplementedError("embedding_bag(): per_sample_weights needs mode 'sum'")
    starts = _bag_starts(input, offsets, include_last_offset)
    indices = input.flatten()
    # The kernels convert a half table whole, and their gradients write every row of any table.
    is_too_large = weight.dtype.itemsize < 4 or len(weight) > 64 * len(indices)
    if is_too_large or max_norm is not None or scale_grad_by_freq or sparse:
        table = embedding(indices, weight, None, max_norm, norm_type, scale_grad_by_freq, sparse)
        table, rows = table.to(weight.dtype._real), ops.arange(len(table), device=table.device)
    else:
        check_by_kernel(indices, 0, len(weight), False)
        table, rows = weight, indices.to(_dtype.int64)
    factors = None if per_sample_weights is None else per_sample_weights.flatten()
    is_padding = None if padding is None else indices == padding
    if is_padding is not None:
        rows = ops.where(is_padding, -1, rows)
        factors = None if factors is None else ops.where(is_padding, 0, factors)
    if mode == "max":
        return ops._max_bags(table, rows, starts).to(weight.dtype)
    sums = ops._sum_bags(table, rows, starts, factors)
    if mode == "mean":
        sums = sums / _bag_sizes(starts, is_padding).clamp_min(1).unsqueeze(1)
    return sums.to(weight.dtype)


def one_hot(input: Tensor, num_classes: int) -> Tensor:
    if num_classes == -1:
        if not input._numel:
            raise RuntimeError("the number of classes cannot be found from an empty tensor")
        num_classes = max(int(input.max()), 0) + 1
    if num_classes < 1:
        raise RuntimeError(f"num_classes must be positive or -1, not {num_classes}")
    if holds_anywhere(ops._is_outside(input, 0, num_classes - 1)):
        low, high = map(int, every_example(input).aminmax())
        raise BadIndexError(f"class {low if low < 0 else high} is not one of {num_classes} classes")
    classes = counting(num_classes, input.device)
    return (input.contiguous().unsqueeze(-1) == classes).to(_dtype.int64)
