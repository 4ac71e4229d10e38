"""Writes a trace as an entry of native_functions.yaml.

The text holds no size, and only those numbers that stand in the function's source. So a trace with
other sizes or numbers gives the same text, and needs no new kernel.
"""

from __future__ import annotations

from collections.abc import Container, Sequence
from dataclasses import dataclass
from typing import Any

from pyops import _dtype
from pyops._fusion.layout import Input, Layout, Use, lay_out, seen_by
from pyops._fusion.values import Value

# What the runtime's limits on a kernel and its backward kernel leave for the entry's arguments.
_FORWARD_SLOTS, _BACKWARD_SLOTS = 24, 28
_OTHER_ARGUMENTS = 3  # dim, keepdim and dtype


@dataclass(frozen=True)
class Entry:
    name: str
    text: str
    tensors: tuple[Input, ...]
    others: tuple[Any, ...]  # the arguments after the tensors


def _precision(uses: Sequence[Use]) -> _dtype.dtype:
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


def _formula(
    layout: Layout, outputs: Sequence[Value], inputs: dict[Use, str], numbers: _Numbers
) -> list[str]:
    names: dict[Use, str] = {}
    lines = []
    for use in layout.uses:
        operands = (
            names[seen_by(use, each)] if isinstance(each, Value) else numbers.text(each)
            for each in use[0].operands
        )
        text = inputs.get(use) or use[0].template.format(*operands)
        names[use] = f"v{len(names)}"
        lines.append(f"{names[use]} = {text}")
    return [*lines, ", ".join(names[value, value.dropped] for value in outputs)]


def _tensor_keys(layout: Layout, names: dict[Use, str], precision: _dtype.dtype) -> list[str]:
    own = [
        f"  {name}: {dtype._name}"
        for (value, _), name in names.items()
        if (dtype := value.example.dtype) is not precision
        and not _dtype.FLOATING <= dtype._kind == precision._kind
    ]
    per_row = [name for use, name in names.items() if layout.inputs[use].per_row]
    return ["arg_dtypes:"] * bool(own) + own + [f"per_row: {', '.join(per_row)}"] * bool(per_row)


def write_entry(
    name: str, outputs: Sequence[Value], requires_grad: Sequence[bool], literals: Container[int]
) -> Entry:
    layout = lay_out(outputs)
    precision = _precision(layout.uses)
    names = {use: f"x{index}" for index, use in enumerate(layout.inputs)}
    attached = {use for use, each in layout.inputs.items() if requires_grad[each.position]}
    slots = min(_FORWARD_SLOTS, _BACKWARD_SLOTS - len(outputs) - 2 * len(attached))
    numbers = _Numbers(literals, slots - 2 * len(outputs) - len(names) - _OTHER_ARGUMENTS)
    reads = {use: name if use in attached else f"detach({name})" for use, name in names.items()}
    formula = _formula(layout, outputs, reads, numbers)

    others: dict[str, Any] = {}
    for parameter, number in numbers.passed.values():
        kind = float if isinstance(number, float) else int
        others[f"{kind.__name__} {parameter}"] = kind(number)
    if layout.row:
        others["int[1] dim"] = layout.row.dims
        others["bool keepdim"] = all(value.example.ndim == layout.ndim for value in outputs)
    others["ScalarType? dtype"] = precision
    parameters = ", ".join([*(f"Tensor {tensor}" for tensor in names.values()), *others])
    lines = [
        f"- func: {name}({parameters}) -> ({', '.join(['Tensor'] * len(outputs))})",
        "variants: function",
        f"dtypes: {precision._name}",
        f"result_dtype: {', '.join(value.example.dtype._name for value in outputs)}",
        *_tensor_keys(layout, names, precision),
        f"{'rowwise' if layout.row else 'pointwise'}: |",
        *(f"  {line}" for line in formula),
    ]
    return Entry(name, "\n  ".join(lines) + "\n", (*layout.inputs.values(),), (*others.values(),))
