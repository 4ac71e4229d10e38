"""Fits a trace's tensors to one kernel: one shape that they broadcast to, and one row."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

from pyops._core import _geometry
from pyops._fusion.values import Row, Unfusable, Value
from pyops._tensor import Tensor

# A value, and whether it is seen without the row's dimensions.
Use = tuple[Value, bool]


@dataclass(frozen=True)
class Input:
    position: int
    example: Tensor
    per_row: bool
    reshape: tuple[int, ...] | None  # how the kernel must be given it, if not as it is


@dataclass(frozen=True)
class Layout:
    uses: list[Use]  # operands first
    inputs: dict[Use, Input]
    ndim: int
    row: Row | None


def _uses(outputs: Sequence[Value]) -> list[Use]:
    """A long chain is too deep to recurse on."""
    order: dict[Use, None] = {}
    stack = [((value, value.dropped), False) for value in reversed(outputs)]
    while stack:
        use, expanded = stack.pop()
        if expanded:
            order[use] = None
        elif use not in order:
            stack.append((use, True))
            stack += [(seen_by(use, operand), False) for operand in reversed([*use[0].tensors])]
    return list(order)


def seen_by(user: Use, operand: Value) -> Use:
    value, dropped = user
    return operand, dropped and value.row is None


def _common_row(uses: Sequence[Use], shape: tuple[int, ...]) -> Row | None:
    rows = [value.row for value, _ in uses if value.row]
    for row in rows:
        if row.dims != rows[0].dims:
            raise Unfusable(
                f"`{row.operator}` cannot be fused: it runs along dimensions {list(row.dims)}, "
                f"and `{rows[0].operator}` along {list(rows[0].dims)}"
            )
        if row.sizes != (whole := tuple(shape[d] for d in row.dims) or shape):
            raise Unfusable(
                f"`{row.operator}` cannot be fused: it reduces sizes {list(row.sizes)}, which "
                f"other tensors broadcast to {list(whole)}"
            )
    return rows[0] if rows else None


def _per_row_shape(use: Use, row: Row, ndim: int) -> tuple[int, ...] | None:
    """How to pass an argument that has one value a row. None for any other."""
    value, dropped = use
    sizes = value.example._sizes
    if dropped and len(sizes) > ndim - len(row.dims):
        raise Unfusable(
            f"`{row.operator}` cannot be fused: its result meets a tensor that still has the "
            "reduced dimension; pass keepdim=True"
        )
    if dropped:
        return sizes
    along = [size for d, size in enumerate(sizes, -len(sizes)) if d in row.dims]
    if math.prod(along) != 1 or math.prod(row.sizes) == 1:
        return None
    return tuple(size for d, size in enumerate(sizes, -len(sizes)) if d not in row.dims)


def lay_out(outputs: Sequence[Value]) -> Layout:
    uses = _uses(outputs)
    positions = {use: use[0].position for use in uses if use[0].position is not None}
    try:
        shape = _geometry.broadcast(*(v.example._sizes for v, dropped in positions if not dropped))
    except RuntimeError as error:
        raise Unfusable(f"its results do not share one shape: {error}") from None
    row = _common_row(uses, shape)
    per_row = {use: _per_row_shape(use, row, len(shape)) if row else None for use in positions}
    reshapes = {use: sizes for use, sizes in per_row.items() if sizes != use[0].example._sizes}
    whole = [use for use in positions if per_row[use] is None]
    if all(value.example.ndim < len(shape) for value, _ in whole):
        sizes = whole[0][0].example._sizes  # only these tensors tell a kernel where the row is
        reshapes[whole[0]] = (1,) * (len(shape) - len(sizes)) + sizes
    inputs = {
        use: Input(position, use[0].example, per_row[use] is not None, reshapes.get(use))
        for use, position in positions.items()
    }
    return Layout(uses, inputs, len(shape), row)
