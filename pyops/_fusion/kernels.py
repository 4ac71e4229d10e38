"""One kernel: its description, which `codegen/_front/traces.py` reads, and its call.

The description holds no size, and next to no number. So other sizes and numbers give the same one,
and need no new kernel.
"""

from __future__ import annotations

import functools
import json
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from pyops._core import _dtype
from pyops._fusion.values import Number, Value
from pyops._fusion.views import reshaped_tensor
from pyops._packs import cache, importing
from pyops._tensor import Tensor

_SIMPLE_POWERS = (2, 3, 0.5, -0.5, -1, -2)  # which, as literals, cost far less than `pow`


class TooLarge(Exception):
    """It would have more arguments than a kernel can."""


class Arrangement(NamedTuple):
    """A view between a value's own dimensions and a kernel's."""

    before: tuple[int, ...]  # the shape that `order` permutes
    order: tuple[int, ...]
    after: tuple[int, ...]

    @staticmethod
    def of(sizes: Sequence[int], order: Sequence[int], after: Sequence[int]) -> Arrangement:
        is_sorted = [*order] == sorted(order)
        return Arrangement(tuple(sizes), () if is_sorted else tuple(order), tuple(after))

    def apply(self, tensor: Tensor) -> Tensor:
        if self.order:
            tensor = reshaped_tensor(tensor, self.before).permute(self.order)
        return reshaped_tensor(tensor, self.after)


def is_passed(number: Number, given: Collection[Any]) -> bool:
    """`given` are the function's own number arguments, which are the likeliest to change."""
    value = number.value
    if number.is_fixed or (number.is_exponent and value in _SIMPLE_POWERS and value not in given):
        return False
    return type(value) in (float, complex) or (type(value) is int and abs(value) < 1 << 63)


def numbers_in(value: Value) -> list[Number]:
    if value.form == "call":
        return [each for each in value.detail.arguments.values() if isinstance(each, Number)]
    return [value.detail] if value.form == "fill" else []


def _precision(inputs: Sequence[Value], values: Sequence[Value]) -> _dtype.dtype:
    """The widest inexact dtype that is computed in."""
    dtypes = [value.dtype for value in (*values, *inputs)]
    if inexact := [dtype for dtype in dtypes if dtype._kind >= _dtype.FLOATING]:
        widest = max(inexact, key=lambda dtype: dtype.to_real().itemsize)
        return widest._complex if any(dtype.is_complex for dtype in inexact) else widest
    return max(dtypes, key=lambda dtype: (dtype._kind, dtype.itemsize))


@dataclass
class Description:
    kind: str  # pointwise, rowwise or indexed
    inputs: Sequence[Value]
    values: Sequence[Value]  # operands first
    outputs: Sequence[Value]
    given: Collection[Any]
    # Equal numbers are one argument only if they must be, since chance can make them equal.
    shares_numbers: bool
    steps: list[dict[str, Any]] = field(default_factory=list)
    results: list[int] = field(default_factory=list)  # the steps that are the outputs
    sizes: dict[str, Any] = field(default_factory=dict)
    per_row: set[Value] = field(default_factory=set)
    # The kind and the value of each argument after the tensors.
    others: dict[str, tuple[str, Any]] = field(default_factory=dict)
    before: list[Arrangement] = field(default_factory=list)  # for each input
    after: list[Arrangement] = field(default_factory=list)  # for each output

    def __post_init__(self) -> None:
        self.positions = {value: k for k, value in enumerate((*self.inputs, *self.values))}
        self._names: dict[str, str] = {}
        reached: dict[Value, frozenset[Value]] = {each: frozenset([each]) for each in self.inputs}
        for value in self.values:
            parts = (reached[each] for each in value.operands if each.requires_grad)
            reached[value] = frozenset[Value]().union(*parts if value.requires_grad else ())
        # For each input, the results whose gradients reach it.
        self.reached_by = tuple(
            tuple(k for k, output in enumerate(self.outputs) if each in reached[output])
            for each in self.inputs
        )

    def _number(self, number: Number) -> dict[str, Any]:
        value = number.value
        if isinstance(value, complex):
            parts = {"real": value.real, "imag": value.imag}
            return {k: self._number(Number(v, number.is_fixed)) for k, v in parts.items()}
        if not is_passed(number, self.given):
            return {"literal": value}
        name = f"c{len(self.others)}"
        if self.shares_numbers:
            name = self._names.setdefault(repr(value), name)
        self.others[name] = type(value).__name__, value
        return {"parameter": name}

    def add(self, value: Value, places: Sequence[Any], **fields: Any) -> None:
        """`places` has the subscripts of each operand."""
        position = self.positions[value]
        form, detail, operands = value.form, fields.pop("detail", value.detail), value.operands
        if position < len(self.inputs):
            form, operands = "input", ()
            detail = f"x{position}", bool(self.reached_by[position])
        elif form == "fill":
            detail = self._number(detail)
        elif form == "call":
            arguments = {
                name: self._number(each) if isinstance(each, Number) else each
                for name, each in detail.arguments.items()
            }
            detail = detail.key, arguments, detail.output
        reads = [(self.positions[each], at) for each, at in zip(operands, places, strict=False)]
        step = {"form": form, "dtype": value.dtype._name, "reads": reads, "detail": detail}
        self.steps.append(step | fields)

    def finish(self, room: int) -> Kernel:
        """`room` is for the arguments after the tensors, other than the dtype."""
        if len(self.others) > room:
            raise TooLarge
        precision = _precision(self.inputs, self.values)
        others = self.others | {"dtype": ("ScalarType", precision)}
        parameters: list[dict[str, Any]] = [
            {
                "name": f"x{k}",
                "kind": "Tensor",
                "dtype": None if each.dtype is precision else each.dtype._name,
                "per_row": each in self.per_row,
            }
            for k, each in enumerate(self.inputs)
        ]
        parameters += [{"name": name, "kind": kind} for name, (kind, _) in others.items()]
        text = json.dumps(
            {
                "kind": self.kind,
                "precision": precision._name,
                "parameters": parameters,
                "sizes": self.sizes,
                "steps": self.steps,
                "outputs": self.results,
            }
        )
        return Kernel(self, text, tuple(value for _, value in others.values()))

    @property
    def gradient_count(self) -> int:
        return sum(map(bool, self.reached_by))


def _withhold_unreached_gradients(node: Any, reached_by: Sequence[Sequence[int]]) -> None:
    """A kernel gives zeros to an input that only unused results depend on. Unfused it gets None,
    by which an optimiser knows to leave it alone."""
    compute = node._gradients

    def gradients(self: Any, *args: Any) -> list[Any]:
        found = compute(self, *args)
        if type(self) is not node:  # one of a higher order
            return list(found)
        return [
            gradient if any(args[-1][k] for k in reached_by[position]) else None
            for gradient, position in zip(found, node._input_positions, strict=True)
        ]

    node._gradients = gradients


@functools.lru_cache(maxsize=1024)
def _loaded(text: str, reached_by: tuple[tuple[int, ...], ...]) -> Callable[..., Any] | str:
    """The kernel's operator, or why it cannot be built."""
    folder = cache.folder_for({cache.TRACE_FILE: text.encode()})
    if not (cache.has_compiler() or cache.is_built(folder)):
        return "there is no C compiler"
    try:
        module = importing.import_cached(cache.entry_for(folder), folder)
    except cache.PackBuildError as error:
        return error.reason
    (overload,) = module.fused._dispatcher.overloads
    if len(set(filter(None, reached_by))) > 1:
        for node in overload.nodes:
            _withhold_unreached_gradients(node, reached_by)
    run: Callable[..., Any] = overload.run
    return run


class Kernel:
    def __init__(self, description: Description, text: str, others: tuple[Any, ...]) -> None:
        self.kind, self._others = description.kind, others
        self._text, self._reached_by = text, description.reached_by
        self._before, self._after = description.before, description.after
        self._is_detached = [not each.requires_grad for each in description.outputs]

    def load(self) -> str | None:
        """Gives the reason if it cannot."""
        found = _loaded(self._text, self._reached_by)
        if isinstance(found, str):
            return found
        self._operator = found
        return None

    def __call__(self, *tensors: Tensor) -> list[Tensor]:
        results = self._operator(*map(Arrangement.apply, self._before, tensors), *self._others)
        if len(self._after) == 1:
            return [self._after[0].apply(results)]
        results = map(Arrangement.apply, self._after, results)
        return [
            r.detach() if flag else r for r, flag in zip(results, self._is_detached, strict=True)
        ]
