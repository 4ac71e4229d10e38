"""Reading and writing the elements that an index picks."""

from __future__ import annotations

from pyops._core import _dtype, _geometry
from pyops._runtime import _extension
from pyops._runtime._errors import BadIndexError
from pyops._tensor import Tensor
from pyops.cuda._natives import kernel
from pyops.cuda._natives.addressing import Addressing
from pyops.cuda._natives.scratch import empty, zeros
from pyops.cuda._natives.spaces import packed

_BLOCK = 256
_GATHERED = 4 * _BLOCK  # by a block of gather.cu
_LISTED = 8 * _BLOCK  # by a block of positions.cu
_SPARSE = 8  # with this many places for each entry, a hash table is smaller than a list
_LOCKS = 4096


def gather(table: Tensor, index: Tensor, dim: int, span: int, wraps: bool) -> Tensor:
    result = empty(table, _geometry.addressed(table._sizes, index._sizes, dim, span), table.dtype)
    at = Addressing(table, result, index, dim, span, wraps, moves=True)
    if count := at.plan.picked:
        threads = -(-count // _GATHERED) * _BLOCK
        kernel("gather", "_gather")(
            threads, **at.tensors, **at.index, axes=at.plan.axes, count=count
        )
    return result


def _check(operator: str, at: Addressing, refused: Tensor, owners: Tensor, bits: int) -> None:
    """Sets `refused` if an entry is out of range, which stops the kernels that write."""
    kernel("check_index", operator)(
        at.plan.entries,
        refused=refused,
        owners=owners,
        bits=bits,
        **at.index,
        axes=at.plan.entry_axes,
    )


def scatter(table: Tensor, values: Tensor, index: Tensor, dim: int, span: int, wraps: bool) -> None:
    """Of several values for one place the last stays, which the derivative relies on."""
    at = Addressing(table, values, index, dim, span, wraps, moves=True)
    plan, bits, length = at.plan, 0, 0
    if not plan.picked:
        return
    if plan.can_conflict and plan.places > _SPARSE * plan.entries:
        bits = (2 * plan.entries - 1).bit_length()
        length = 2 << bits
    elif plan.can_conflict:
        length = plan.places
    checks = plan.can_conflict or not table._disposable
    state = zeros(table, (checks + length,), _dtype.int64)
    refused, owners = state[:1], state[1:]
    if checks:
        _check("_scatter", at, refused, owners, bits)
    kernel("scatter", "_scatter")(
        plan.picked,
        **at.tensors,
        **at.index,
        axes=plan.axes,
        refused=refused,
        owners=owners,
        bits=bits,
    )


def _accumulator(dtype: _dtype.dtype) -> _dtype.dtype:
    """Halves round once, as on the CPU, and no atomic is narrow enough for a short integer."""
    if dtype.itemsize >= 4 or dtype is _dtype.bool:
        return dtype
    return _dtype.float32 if dtype.is_floating_point else _dtype.int32


def _combine(
    operator: str, at: Addressing, reduce: str, *, include_self: bool, checks: bool
) -> None:
    table = at.tensors["table"]
    refused = zeros(table, (int(checks),), _dtype.int64)
    if checks:
        _check(operator, at, refused, refused[:0], 0)
    needs_locks = table.dtype.is_complex and reduce == "prod"
    locks = zeros(table, (_LOCKS * needs_locks,), _dtype.int32)
    for forgets in (False,) if include_self else (True, False):
        kernel("scatter_reduce", operator)(
            at.plan.picked,
            **at.tensors,
            **at.index,
            axes=at.plan.axes,
            refused=refused,
            locks=locks,
            reduce=reduce,
            forgets=forgets,
        )


def scatter_reduce(
    table: Tensor,
    values: Tensor,
    index: Tensor,
    dim: int,
    span: int,
    wraps: bool,
    reduce: str,
    include_self: bool,
    operator: str = "_scatter_reduce",
) -> None:
    if reduce not in (
        ("sum", "prod") if table.dtype.is_complex else ("sum", "prod", "amax", "amin")
    ):
        raise RuntimeError(f"these elements cannot be reduced by '{reduce[:20]}'")
    wide = table.to(_accumulator(table.dtype))
    at = Addressing(wide, values, index, dim, span, wraps, moves=False)
    if not at.plan.picked:
        return
    _combine(operator, at, reduce, include_self=include_self, checks=not table._disposable)
    if wide.dtype is not table.dtype:
        _extension.copy(operator, table, wide, False)


def scatter_add(
    table: Tensor, values: Tensor, index: Tensor, dim: int, span: int, wraps: bool
) -> None:
    scatter_reduce(table, values, index, dim, span, wraps, "sum", True, "_scatter_add")


def unstride(values: Tensor, stride: tuple[int, ...], offset: int, length: int) -> Tensor:
    if len(stride) != values.ndim:
        raise RuntimeError("needs one stride per dimension")
    sums = zeros(values, (length,), _accumulator(values.dtype))
    if values._numel:
        ends = [(size - 1) * step for size, step in zip(values._sizes, stride, strict=True)]
        lowest, highest = (offset + sum(pick(end, 0) for end in ends) for pick in (min, max))
        if lowest < 0 or highest >= length:
            raise BadIndexError("an element lies outside the result")
        steps = [step if end else 0 for step, end in zip(stride, ends, strict=True)]
        places = _extension.view("_unstride", sums, values._sizes, steps, offset, sums.dtype._code)
        # An index of no dimensions takes the whole table.
        at = Addressing(places, values, zeros(values, (), _dtype.int32), 0, 0, False, moves=False)
        _combine("_unstride", at, "sum", include_self=True, checks=False)
    return sums


def positions(mask: Tensor, length: int) -> Tensor:
    result = empty(mask, (length, mask.ndim), _dtype.int64)
    if not result._numel:
        return result
    tiles, run = max(-(-mask._numel // _LISTED), 1), kernel("positions", "_positions")
    axes = packed([(size,) for size in reversed(mask._sizes)], 0)
    arguments = {"mask": mask.contiguous().view(-1), "result": result, "axes": axes}
    counts = empty(mask, (tiles,), _dtype.int64)
    run(tiles * _BLOCK, **arguments, totals=counts, only_counts=True)
    run(tiles * _BLOCK, **arguments, totals=counts.cumsum(0), only_counts=False)
    return result
