"""Writes a trace as an entry of native_functions.yaml.

The text holds no size, and only those numbers that stand in the function's source. So a trace with
other sizes or numbers gives the same text, and needs no new kernel.
"""

from __future__ import annotations

import math
from collections.abc import Container, Sequence
from dataclasses import dataclass
from typing import Any

from pyops import _dtype, _geometry
from pyops._fusion.values import Row, Unfusable, Value

# What the runtime's limits on a kernel and its backward kernel leave for the entry's arguments.
_FORWARD_SLOTS, _BACKWARD_SLOTS = 24, 28

# A value, and whether it is seen without the row's dimensions.
_Use = tuple[Value, bool]


@dataclass(frozen=True)
class Entry:
    name: str
    text: str
    tensors: tuple[tuple[int, tuple[int, ...] | None], ...]  # a position, and a shape to give it
    others: tuple[Any, ...]  # the arguments after the tensors


def _uses(outputs: Sequence[Value]) -> list[_Use]:
    """Operands first. A long chain is too deep to recurse on."""
    order: dict[_Use, None] = {}
    stack = [((value, value.dropped), False) for value in reversed(outputs)]
    while stack:
        use, expanded = stack.pop()
        if expanded:
            order[use] = None
        elif use not in order:
            stack.append((use, True))
            stack += [(_seen_by(use, operand), False) for operand in reversed([*use[0].tensors])]
    return list(order)


def _seen_by(user: _Use, operand: Value) -> _Use:
    value, dropped = user
    return operand, dropped and value.row is None


def _common_row(uses: Sequence[_Use], shape: tuple[int, ...]) -> Row | None:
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


def _per_row_shape(use: _Use, row: Row, ndim: int) -> tuple[int, ...] | None:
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


def _precision(uses: Sequence[_Use]) -> _dtype.dtype:
    """The widest inexact dtype. As in promotion, a 0-dim tensor widens no other."""
    examples = [value.example for value, _ in uses]
    inexact = [t for t in examples if t.dtype._kind >= _dtype.FLOATING]
    if not inexact:
        inputs = (value.example.dtype for value, _ in uses if value.argument is not None)
        return max(inputs, key=lambda dtype: (dtype._kind, dtype.itemsize))
    deciding = [t.dtype for t in inexact if t.ndim] or [t.dtype for t in inexact]
    widest = max(deciding, key=lambda dtype: dtype.to_real().itemsize)
    return widest._complex if any(t.dtype.is_complex for t in inexact) else widest


class _Numbers:
    """Decides which numbers are literals, and which are arguments of the kernel."""

    def __init__(self, literals: Container[int], room: int) -> None:
        self._literals, self._room = literals, room
        self.passed: dict[int, tuple[str, int | float]] = {}  # by identity

    def text(self, value: Any) -> str:
        can_pass = isinstance(value, float) or (
            isinstance(value, int) and not isinstance(value, bool) and abs(value) < 1 << 63
        )
        if can_pass and id(value) not in self._literals:
            if id(value) not in self.passed and len(self.passed) < self._room:
                self.passed[id(value)] = f"c{len(self.passed)}", value
            if id(value) in self.passed:
                return self.passed[id(value)][0]
        if isinstance(value, complex):
            return f"({value.real!r} + {value.imag!r} * 1j)"
        return repr(value)


def write_entry(
    name: str,
    outputs: Sequence[Value],
    requires_grad: Sequence[bool],
    literals: Container[int],
) -> Entry:
    uses = _uses(outputs)
    inputs = {use: use[0].argument for use in uses if use[0].argument is not None}
    try:
        shape = _geometry.broadcast(*(v.example._sizes for v, dropped in inputs if not dropped))
    except RuntimeError as error:
        raise Unfusable(f"its results do not share one shape: {error}") from None
    row, precision = _common_row(uses, shape), _precision(uses)
    per_row = {use: _per_row_shape(use, row, len(shape)) if row else None for use in inputs}
    reshapes = {use: sizes for use, sizes in per_row.items() if sizes is not None}
    whole = [use for use in inputs if per_row[use] is None]
    if all(value.example.ndim < len(shape) for value, _ in whole):
        sizes = whole[0][0].example._sizes  # only these tensors tell a kernel where the row is
        reshapes[whole[0]] = (1,) * (len(shape) - len(sizes)) + sizes

    gradients = sum(requires_grad[position] for position in inputs.values())
    slots = min(_FORWARD_SLOTS, _BACKWARD_SLOTS - len(outputs) - 2 * gradients) - 2 * len(outputs)
    numbers = _Numbers(literals, slots - len(inputs) - 3)
    tensors = {use: f"x{index}" for index, use in enumerate(inputs)}
    names: dict[_Use, str] = {}
    lines = []
    for use in uses:
        value = use[0]
        if use in tensors:
            text = tensors[use] if requires_grad[inputs[use]] else f"detach({tensors[use]})"
        else:
            text = value.template.format(
                *(
                    names[_seen_by(use, each)] if isinstance(each, Value) else numbers.text(each)
                    for each in value.operands
                )
            )
        names[use] = f"v{len(names)}"
        lines.append(f"{names[use]} = {text}")
    lines.append(", ".join(names[value, value.dropped] for value in outputs))

    parameters = [f"Tensor {tensor}" for tensor in tensors.values()]
    others: list[Any] = []
    for parameter, number in numbers.passed.values():
        kind = float if isinstance(number, float) else int
        parameters.append(f"{kind.__name__} {parameter}")
        others.append(kind(number))
    if row:
        parameters += ["int[1] dim", "bool keepdim"]
        others += [row.dims, all(value.example.ndim == len(shape) for value in outputs)]
    keys = [
        f"func: {name}({', '.join(parameters)}, ScalarType? dtype) -> "
        f"({', '.join(['Tensor'] * len(outputs))})",
        "variants: function",
        f"dtypes: {precision._name}",
        f"result_dtype: {', '.join(value.example.dtype._name for value in outputs)}",
    ]
    own = [
        f"  {tensor}: {dtype._name}"
        for (value, _), tensor in tensors.items()
        if (dtype := value.example.dtype) is not precision
        and not _dtype.FLOATING <= dtype._kind == precision._kind
    ]
    keys += ["arg_dtypes:", *own] if own else []
    if listed := [tensors[use] for use, sizes in per_row.items() if sizes is not None]:
        keys.append(f"per_row: {', '.join(listed)}")
    keys += [f"{'rowwise' if row else 'pointwise'}: |", *(f"  {line}" for line in lines)]
    return Entry(
        name,
        "- " + "\n  ".join(keys) + "\n",
        tuple(
            (position, None if reshapes.get(use) == use[0].example._sizes else reshapes.get(use))
            for use, position in inputs.items()
        ),
        (*others, precision),
    )
