"""What one call of a library is as values. It is found once for each function, set of layouts, and
other arguments."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from pyops._core import _device
from pyops._core._generator import Draw, Generator, as_default, logging_draws
from pyops._core._trees import mapped
from pyops._fusion.formulas import detached
from pyops._fusion.library import Function, Layout, Library
from pyops._fusion.symbols import Context, Symbol
from pyops._fusion.values import MOVES, Unfusable, Value, new_input, walk
from pyops.autograd._modes import call_in_mode

_LARGEST_TRIAL = 4096  # elements of a result


@dataclass(frozen=True)
class Operand:
    """Stands for a call's tensor."""

    position: int


Arguments = tuple[tuple[Any, ...], dict[str, Any]]


def filled(arguments: Arguments, tensors: Sequence[Any]) -> Arguments:
    found: Arguments = mapped(lambda v: tensors[v.position] if type(v) is Operand else v, arguments)
    return found


@dataclass(eq=False, slots=True)
class Step:
    library: Library
    function: Function
    arguments: Arguments
    records: bool
    operands: Sequence[Layout]
    inputs: list[Value]
    values: list[Value]  # the others, operands first
    outputs: list[Value]  # its results, or the new value of the operand that it writes
    device: _device.device
    pack: Callable[[Any], Any] | None  # makes its tuple of results
    returned: int | None  # the operand that it returns
    written: int | None
    is_read: list[bool]  # for each operand
    bases: list[int | None]  # the operand that each result is a view of
    results: Sequence[Layout] = ()

    @property
    def is_costly(self) -> bool:
        """Whether it does more than a little work on each element."""
        return any(v.reduced or v.form in ("operator", "gather") for v in self.values)

    @property
    def names(self) -> list[str]:
        return [value.name for value in self.values if value.form not in MOVES]


def _device_of(library: Library, operands: Sequence[Layout], options: Any) -> _device.device:
    devices = {each.device for each in operands if each.sizes or each.device is not _device.CPU}
    if len(devices) > 1 or _device.META in devices:
        raise Unfusable("its tensors are not on one device that has kernels")
    return devices.pop() if devices else _device.CPU if operands else library.device_of(options)


def _base(value: Value, inputs: list[Value]) -> int | None:
    while value.is_alias:
        value = value.operands[0]
    return inputs.index(value) if value in inputs else None


def _evaluated(function: Function, arguments: Arguments) -> Any:
    draws: list[Draw] = []
    try:
        with as_default(Generator()), logging_draws(draws):
            result = call_in_mode(True, function, *arguments[0], **arguments[1])
    except Unfusable:
        raise
    except Exception:  # such as a mistake, which the library then reports in its own way
        raise Unfusable("pyops has no formula for these arguments") from None
    if draws:
        raise Unfusable("it draws random numbers")
    return result


def describe(
    library: Library,
    function: Function,
    arguments: Arguments,
    operands: Sequence[Layout],
    records: bool,
) -> Step:
    if not all(math.prod(each.sizes) for each in operands):
        raise Unfusable("it has no elements")
    device = _device_of(library, operands, arguments[1])
    context = Context(device, library.promotes_as_numpy, library.rounds_operand)
    inputs = [new_input(each.example, each.requires_grad) for each in operands]
    before = [detached(each) if each.requires_grad and not records else each for each in inputs]
    symbols = [Symbol(each, context) for each in before]
    result = _evaluated(library.translated(function, context), filled(arguments, symbols))
    changed = [k for k, each in enumerate(symbols) if each.value is not before[k]]
    returned = next((k for k, each in enumerate(symbols) if each is result), None)
    is_several = isinstance(result, tuple | list)
    results = [] if result is None or returned is not None else result if is_several else [result]
    if any(type(each) is not Symbol for each in results) or (
        returned is None and not changed
    ) != bool(results):
        raise Unfusable("pyops has no formula for it")
    outputs = [each.value for each in results or [symbols[k] for k in changed]]
    if len(changed) > 1:
        raise Unfusable("it changes several tensors")
    values = walk(outputs)
    step = Step(
        library,
        function,
        arguments,
        records,
        operands,
        inputs,
        [value for value in values if value.form != "input"],
        outputs,
        device,
        getattr(type(result), "_make", type(result)) if is_several else None,
        returned,
        changed[0] if changed else None,
        [each in values for each in inputs],
        [_base(value, inputs) for value in outputs],
    )
    step.results = [library.result(v.example, v.requires_grad, device) for v in outputs]
    return step


def _order(layout: Layout) -> list[int]:
    """Of its dimensions in memory."""
    long = [d for d, size in enumerate(layout.sizes) if size > 1]
    return sorted(long, key=lambda d: -abs(layout.strides[d]))


def tried(step: Step) -> Any:
    """What its library gives for miniatures, or None if the arguments do not suit those.

    Shapes are pyops's to find. Dtypes and mistakes are the library's, so where it disagrees with
    pyops, the call is left to it.
    """
    library, layouts = step.library, [each.miniature for each in step.operands]
    try:
        model = describe(library, step.function, step.arguments, layouts, False)
    except Unfusable:
        return None
    if sum(math.prod(each.sizes) for each in model.results) > _LARGEST_TRIAL:
        return None
    tensors = [*map(library.ones, layouts)]
    args, options = filled(step.arguments, tensors)
    try:
        result = step.function(*args, **options)
    except Exception:
        raise Unfusable("its library refuses it") from None
    if model.returned is not None and result is not tensors[model.returned]:
        raise Unfusable("its library makes a new tensor")
    if model.returned is not None or model.written is not None:
        return ()
    results = result if isinstance(result, tuple | list) else [result]
    found = [library.layout(library.key_of(each)) for each in results]
    if [(r.dtype, r.sizes) for r in found] != [(r.dtype, r.sizes) for r in model.results]:
        raise Unfusable("its library gives it another dtype or shape than pyops would")
    if model.bases != [None] and [*map(_order, found)] != [*map(_order, model.results)]:
        raise Unfusable("its library lays it out in another order than pyops would")
    return result


def adopt_trial(step: Step, trial: Any) -> None:
    """Gives the results the kinds, and the order in memory, that the library gave to miniatures."""
    library = step.library
    if trial is None:
        library.require_known_without_trial(step.results)
    elif step.pack and isinstance(trial, tuple | list):
        step.pack = getattr(type(trial), "_make", type(trial))
    elif step.written is None and step.outputs and type(trial) is not tuple:
        (value,) = step.outputs
        ours, theirs = _order(step.results[0]), _order(library.layout(library.key_of(trial)))
        if step.bases == [None] and [d for d in ours if d in theirs] != theirs:
            if {*ours} != {*theirs}:
                raise Unfusable("its library lays it out in another order than pyops would")
            order = [*(d for d in range(len(value.sizes)) if d not in theirs), *theirs]
            dense = value.example.permute(order).contiguous()
            value.example = dense.permute([*map(order.index, range(len(order)))])
        step.results = [library.result(value.example, value.requires_grad, step.device, trial)]
