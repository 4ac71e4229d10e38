"""Order statistics. Kernels find the indices; gathering the values gives them their gradient."""

from __future__ import annotations

from pyops._batching.tensors import every_example, holds_anywhere
from pyops._composites.creation import counting
from pyops._core import _device, _dtype, _geometry, ops
from pyops._runtime._errors import BadIndexError
from pyops._tensor import Tensor


def _rows(tensor: Tensor, dim: int) -> Tensor:
    """A view with `dim` last."""
    at = _geometry.wrap_dim(dim, tensor.ndim)
    if not tensor.ndim:
        return tensor.view(1)
    return tensor if at == tensor.ndim - 1 else tensor.movedim(at, -1)


def _filled_rows(tensor: Tensor, dim: int) -> Tensor:
    rows = _rows(tensor, dim)
    if not rows._sizes[-1]:
        raise BadIndexError(f"dimension {dim} has no elements to choose from")
    return rows


def _restored(rows: Tensor, model: Tensor, dim: int) -> Tensor:
    if not model.ndim:
        return rows.view(()) if rows._numel else rows
    return rows if dim in (-1, model.ndim - 1) else rows.movedim(-1, dim).contiguous()


def _at(rows: Tensor, indices: Tensor) -> Tensor:
    return ops._gather(rows, indices, rows.ndim - 1, -1, False)


def _found(
    rows: Tensor, indices: Tensor, model: Tensor, dim: int, keepdim: bool = True
) -> tuple[Tensor, Tensor]:
    values = _at(rows, indices)
    if not keepdim:
        return values.squeeze(-1), indices.squeeze(-1)
    return _restored(values, model, dim), _restored(indices, model, dim)


def argsort(tensor: Tensor, dim: int, descending: bool, stable: bool | None) -> Tensor:
    return _restored(ops._argsort(_rows(tensor, dim), descending), tensor, dim)


def sort(tensor: Tensor, dim: int, descending: bool, stable: bool | None) -> tuple[Tensor, Tensor]:
    rows = _rows(tensor, dim).contiguous()
    return _found(rows, ops._argsort(rows, descending), tensor, dim)


def topk(tensor: Tensor, k: int, dim: int, largest: bool, sorted: bool) -> tuple[Tensor, Tensor]:
    rows = _rows(tensor, dim)
    if not 0 <= k <= rows._sizes[-1]:
        raise RuntimeError(f"k is {k}, and dimension {dim} has {rows._sizes[-1]} elements")
    ranks = counting(k, rows.device)
    return _found(rows, ops._select(rows, ranks, largest), tensor, dim)


def _rank(rows: Tensor, rank: int) -> Tensor:
    return ops._arange(rank, 1, 1, _dtype.int64, rows.device)


def kthvalue(tensor: Tensor, k: int, dim: int, keepdim: bool) -> tuple[Tensor, Tensor]:
    rows = _filled_rows(tensor, dim)
    if not 1 <= k <= rows._sizes[-1]:
        raise RuntimeError(f"k must be from 1 to {rows._sizes[-1]}, not {k}")
    return _found(rows, ops._select(rows, _rank(rows, k - 1), False), tensor, dim, keepdim)


def median(tensor: Tensor, dim: int, keepdim: bool, skips_nan: bool) -> tuple[Tensor, Tensor]:
    rows = _filled_rows(tensor, dim)
    length = rows._sizes[-1]
    if not rows.is_floating_point():
        ranks = _rank(rows, (length - 1) // 2)
    else:
        ranks = ops._median_rank(ops._count_numbers(rows), length, skips_nan)
    return _found(rows, ops._select(rows, ranks, False), tensor, dim, keepdim)


def mode(tensor: Tensor, dim: int, keepdim: bool) -> tuple[Tensor, Tensor]:
    rows = _filled_rows(tensor, dim)
    ordered, order = rows.detach().sort()
    position = counting(rows._sizes[-1], rows.device)
    start_of_run = ops.where(ordered != ordered.roll(1, -1), position, 0).cummax(-1)[0]
    end_of_longest = (position - start_of_run).argmax(-1, keepdim=True)
    return _found(rows, _at(order, end_of_longest), tensor, dim, keepdim)


def _fractional_ranks(q: Tensor, last: Tensor) -> Tensor:
    ranks = q.double() * last
    # A q that is as near to a whole or a half rank as its dtype can be, such as 0.1 of ten steps,
    # means that rank.
    neat = (ranks.detach() * 2).round() / 2
    return ranks + ops.where((neat / last).to(q.dtype) == q, neat - ranks.detach(), 0)


def quantile(
    tensor: Tensor,
    q: Tensor | float,
    dim: int | None,
    keepdim: bool,
    interpolation: str,
    skips_nan: bool,
) -> Tensor:
    if interpolation not in ("linear", "lower", "higher", "midpoint", "nearest"):
        raise RuntimeError(
            "interpolation must be 'linear', 'lower', 'higher', 'midpoint' or 'nearest', not "
            f"{interpolation!r}"
        )
    if not tensor._numel:
        raise RuntimeError("a tensor of no elements has no quantiles")
    if not isinstance(q, Tensor):
        if not 0 <= q <= 1:
            raise RuntimeError(f"q must be from 0 to 1, not {q}")
        q = ops.full((), q, dtype=_dtype.float64, device=tensor.device)
    elif q.ndim > 1 or not q.is_floating_point():
        raise RuntimeError(f"q must be a number or a floating vector, not {q._summary}")
    elif holds_anywhere(ops._is_outside(q, 0, 1)):
        raise RuntimeError(f"q must be from 0 to 1, not {every_example(q).tolist()}")
    else:
        q = q.to(_device.of_operands((tensor, q)))
    rows = tensor.reshape(-1) if dim is None else _rows(tensor, dim)
    numbers, last = ops._count_numbers(rows), rows._sizes[-1] - 1
    ranks = _fractional_ranks(q.view(-1), (numbers - 1).clamp(min=0))
    if not skips_nan:
        ranks = ops.where(numbers > last, ranks, last)
    rounding = {"lower": "floor", "higher": "ceil", "nearest": "round"}
    if interpolation in rounding:
        whole = getattr(ranks, rounding[interpolation])().long()
        result = _at(rows, ops._select(rows, whole, False))
    else:
        below = ranks.detach().floor()
        both = ops.cat((below, ranks.detach().ceil()), -1).long()
        low, high = _at(rows, ops._select(rows, both, False)).tensor_split(2, -1)
        weight = (ranks - below).to(rows.dtype) if interpolation == "linear" else 0.5
        result = ops._interpolate(low, high, weight)
    shape = rows._sizes[:-1]
    if keepdim and tensor.ndim:
        shape = (1,) * tensor.ndim if dim is None else _geometry.replaced(tensor._sizes, dim, 1)
    return result.movedim(-1, 0).contiguous().view(q._sizes + shape)
