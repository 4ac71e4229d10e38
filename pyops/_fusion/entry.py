"""Writes a trace as an entry of native_functions.yaml.

The text holds no size, and next to no number. So a trace with other sizes or numbers gives the same
text, and needs no new kernel.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from pyops._core import _dtype
from pyops._fusion.layout import Input, Layout, Use, lay_out, seen_by
from pyops._fusion.values import Exponent, Value

# What the runtime's limits on a kernel and its backward kernel leave for the entry's arguments.
_FORWARD_SLOTS, _BACKWARD_SLOTS = 24, 28
_OTHER_ARGUMENTS = 3  # dim, keepdim and dtype
_SIMPLE_POWERS = (2, 3, 0.5, -0.5, -1, -2)  # which, as literals, cost far less than `pow`


@dataclass(frozen=True)
class Entry:
    name: str
    text: str
    tensors: tuple[Input, ...]
    others: tuple[Any, ...]  # the arguments after the tensors
    # For each tensor, the results whose gradients reach it.
    reached_by: tuple[tuple[int, ...], ...]


def _precision(uses: Sequence[Use]) -> _dtype.dtype:
    """The widest inexact dtype. As in promotion, a 0-dim input widens no other."""
    values = [value for value, _ in uses]
    inexact = [value for value in values if value.example.dtype._kind >= _dtype.FLOATING]
    if not inexact:
        inputs = (value.example.dtype for value in values if value.position is not None)
        return max(inputs, key=lambda dtype: (dtype._kind, dtype.itemsize))
    deciding = [value for value in inexact if value.example.ndim or value.position is None]
    dtypes = [value.example.dtype for value in deciding or inexact]
    widest = max(dtypes, key=lambda dtype: dtype.to_real().itemsize)
    return widest._complex if any(value.example.dtype.is_complex for value in inexact) else widest


def _can_pass(value: Any) -> bool:
    return isinstance(value, float) or (type(value) is int and abs(value) < 1 << 63)


def _literal(value: Any) -> str:
    if isinstance(value, complex):
        return f"({value.real!r} + {value.imag!r} * 1j)"
    return repr(float(value) if isinstance(value, float) else value)


class _Numbers:
    """Makes numbers arguments of the kernel, as far as it has room, so that it serves any others.

    `given` are the function's own number arguments, which are the likeliest to change.
    """

    def __init__(self, uses: Sequence[Use], room: int, given: Sequence[Any]) -> None:
        self._given, self.passed = given, dict[str, Any]()
        operands = (self._plain(operand) for value, _ in uses for operand in value.operands)
        numbers = list(filter(_can_pass, operands))
        self._shared: dict[str, str] | None = None
        if len(numbers) > room:
            # Equal numbers must then share, although chance can make them equal.
            ranked = sorted(numbers, key=lambda number: number not in given)
            distinct = list({_literal(number): number for number in ranked}.items())
            self._shared = {text: self._pass(number) for text, number in distinct[: max(room, 0)]}

    def _plain(self, operand: Any) -> Any:
        if not isinstance(operand, Exponent):
            return operand
        number = operand.number
        return operand if number in _SIMPLE_POWERS and number not in self._given else number

    def _pass(self, number: Any) -> str:
        name = f"c{len(self.passed)}"
        kind = float if isinstance(number, float) else int
        self.passed[f"{kind.__name__} {name}"] = kind(number)
        return name

    def text(self, operand: Any) -> str:
        if isinstance(operand := self._plain(operand), Exponent):
            return _literal(operand.number)
        if self._shared is None and _can_pass(operand):
            return self._pass(operand)
        return (self._shared or {}).get(_literal(operand), _literal(operand))


def _formula(
    layout: Layout,
    outputs: Sequence[Value],
    inputs: dict[Use, str],
    numbers: _Numbers,
    precision: _dtype.dtype,
) -> list[str]:
    """Each value is converted to its own dtype, which costs nothing where it has that already."""
    names: dict[Use, str] = {}
    stored: dict[Use, str] = {}
    lines = []
    for index, use in enumerate(layout.uses):
        value, dtype = use[0], use[0].example.dtype
        operands = (
            names[seen_by(use, each)] if isinstance(each, Value) else numbers.text(each)
            for each in value.operands
        )
        lines.append(f"v{index} = {inputs.get(use) or value.template.format(*operands)}")
        is_half = dtype.is_floating_point and dtype.itemsize == 2
        if is_half and use in inputs:  # which is rounded already
            dtype = _dtype.float32
        lines.append(f"w{index} = _to_{dtype._name}(v{index})")
        if value.check:
            lines.append(value.check.format(old=f"v{index}", new=f"w{index}"))
        names[use] = f"w{index}"
        # Storing a float32 as a half rounds it anyway.
        stored[use] = f"v{index}" if is_half and precision.itemsize <= 4 else names[use]
    return [*lines, ", ".join(stored[value, value.dropped] for value in outputs)]


def _tensor_keys(layout: Layout, names: dict[Use, str], precision: _dtype.dtype) -> list[str]:
    own = [
        f"  {name}: {dtype._name}"
        for (value, _), name in names.items()
        if (dtype := value.example.dtype) is not precision
        and not _dtype.FLOATING <= dtype._kind == precision._kind
    ]
    per_row = [name for use, name in names.items() if layout.inputs[use].per_row]
    return ["arg_dtypes:"] * bool(own) + own + [f"per_row: {', '.join(per_row)}"] * bool(per_row)


def write_entry(name: str, outputs: Sequence[Value], given: Sequence[Any]) -> Entry:
    layout = lay_out(outputs)
    precision = _precision(layout.uses)
    names = {use: f"x{index}" for index, use in enumerate(layout.inputs)}
    reached_by = {
        use: tuple(k for k, output in enumerate(outputs) if use[0].position in output.sources)
        for use in names
    }
    gradients = sum(map(bool, reached_by.values()))
    slots = min(_FORWARD_SLOTS, _BACKWARD_SLOTS - len(outputs) - 2 * gradients)
    room = slots - 2 * len(outputs) - len(names) - _OTHER_ARGUMENTS
    numbers = _Numbers(layout.uses, room, given)
    reads = {use: x if reached_by[use] else f"detach({x})" for use, x in names.items()}
    formula = _formula(layout, outputs, reads, numbers, precision)

    others = dict(numbers.passed)
    if layout.row:
        others["int[1] dim"] = layout.row.dims
        others["bool keepdim"] = all(value.example.ndim == layout.ndim for value in outputs)
    others["ScalarType? dtype"] = precision
    parameters = ", ".join([*(f"Tensor {tensor}" for tensor in names.values()), *others])
    lines = [
        f"- func: {name}({parameters}) -> ({', '.join(['Tensor'] * len(outputs))})",
        "variants: function",
        "split_backward: false",
        f"dtypes: {precision._name}",
        f"result_dtype: {', '.join(value.example.dtype._name for value in outputs)}",
        *_tensor_keys(layout, names, precision),
        f"{'rowwise' if layout.row else 'pointwise'}: |",
        *(f"  {line}" for line in formula),
    ]
    text = "\n  ".join(lines) + "\n"
    return Entry(
        name, text, (*layout.inputs.values(),), (*others.values(),), (*reached_by.values(),)
    )
