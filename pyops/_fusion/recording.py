"""Takes the calls that have a stand-in among their arguments."""

from __future__ import annotations

from typing import Any

from pyops import _device, _dtype
from pyops._calls.guests import Call
from pyops._calls.overload import Overload
from pyops._fusion import steps
from pyops._fusion.trace import Trace
from pyops._fusion.traced import Traced, kind_of
from pyops._fusion.values import Unfusable, Value
from pyops._guests import is_guest
from pyops._tensor import Tensor
from pyops._trees import flattened, mapped


def _stand_ins(call: Call, trace: Trace) -> list[Any]:
    """The call's values, in which every tensor is a stand-in of this trace."""

    def stand_in(given: Any, converted: Any) -> Any:
        if isinstance(given, Traced):
            if given._trace is not trace or not trace.is_open:
                raise Unfusable("it got a tensor that was kept from another call")
            return given
        if not (isinstance(converted, Tensor) or is_guest(converted)):
            return converted
        if trace.in_composite and isinstance(given, Tensor):  # which the body has made
            given = trace.kind._from_ours(given)
        kind = kind_of(given)
        return kind(trace.capture(given, kind), trace, shared=True)

    values = list(call.values)
    for position, given in call.passed.items():
        if isinstance(values[position], tuple):
            values[position] = tuple(map(stand_in, given, values[position]))
        else:
            values[position] = stand_in(given, values[position])
    return values


def _through_body(overload: Overload, values: list[Any], trace: Trace) -> Any:
    outer, trace.in_composite = trace.in_composite, True
    try:
        return overload.run(*values)
    except (Unfusable, AttributeError, TypeError):
        raise Unfusable("it does more than pointwise operators and reductions") from None
    finally:
        trace.in_composite = outer


def _on_meta(value: Any) -> Any:
    if isinstance(value, _device.device):
        return _device.META
    return value.example if isinstance(value, Value) else value


def _require_same_precision(kind: type[Traced], values: list[Any], result: Tensor) -> None:
    """Where integers become floats, pyops's promotion can be narrower than the caller's."""
    operands = [value.example.dtype for value in values if isinstance(value, Value)]
    if not result.is_floating_point() or any(isinstance(value, _dtype.dtype) for value in values):
        return
    has_wide_integer = any(d._kind == _dtype.INTEGRAL and d.itemsize > 2 for d in operands)
    is_default = all(dtype._kind < _dtype.FLOATING for dtype in operands)
    decides = is_default or (has_wide_integer and kind._widens_for_integers)
    if decides and result.dtype is not (wanted := kind._default_float()):
        raise Unfusable(
            f"it would give {result.dtype._name}, not {wanted._name}; cast an operand to the "
            "dtype that you want"
        )


def _require_no_transfer(tensor: Traced, device: _device.device) -> None:
    """A kernel runs on one device, though it can read a 0-dim CPU tensor from any."""
    is_scalar = tensor.is_cpu and not tensor._trace.source_of(tensor._value).ndim
    if device._code != tensor._device_code and not is_scalar:
        raise Unfusable(f"it leaves {tensor._home} for {device}")


def _step(overload: Overload, values: list[Any], kind: type[Traced], records: bool) -> Any:
    """The values of the results, in the operator's own tuple if there are several."""
    if overload.mutated:
        raise Unfusable("it changes its arguments")
    expected = overload.run(*mapped(_on_meta, values))
    examples = list(flattened([expected]))
    _require_same_precision(kind, values, examples[0])
    results = steps.results_of(overload, values, examples)
    each = (steps.detached(v) if v.requires_grad and not records else v for v in results)
    return mapped(lambda _: next(each), expected)


def _record(call: Call, trace: Trace) -> Any:
    overload, stand_ins = call.overload, _stand_ins(call, trace)
    if call.out is not None:
        raise Unfusable("it writes to `out`")
    if overload.kind == "composite" and not (overload.has_entry or overload.name in steps.FILLS):
        return _through_body(overload, stand_ins, trace)
    for value in stand_ins:
        if isinstance(value, _device.device):
            _require_no_transfer(stand_ins[0], value)
    values = [v._value if isinstance(v, Traced) else v for v in stand_ins]
    records = trace.kind._grad_enabled()
    # repr tells 1 from 1.0 and -0.0 from 0.0, and makes NaN equal to itself.
    key = (overload, records, *[v if isinstance(v, Value) else repr(v) for v in values])
    if (results := trace.memo.get(key)) is None:
        results = trace.memo[key] = _step(overload, values, trace.kind, records)
    if overload.is_view:
        stand_ins[0]._shared = True
    return mapped(lambda value: trace.kind(value, trace, overload.is_view), results)


def _store(call: Call, result: Any, trace: Trace) -> Any:
    target = call.values[call.overload.receiver or 0]
    if not isinstance(target, Traced) or target._shared or call.overload.is_view:
        raise Unfusable("it changes a tensor that the function did not make, or one that is shared")
    old, new = target._value.example, result._value.example
    if new._sizes != old._sizes or new.dtype._kind > old.dtype._kind:
        raise Unfusable(f"its result does not fit in {target}")
    if target.requires_grad and not trace.kind._grad_enabled():
        raise Unfusable("it changes a tensor that requires grad, under no_grad")
    key = (result._value, old.dtype)
    if key not in trace.memo:
        trace.memo[key] = steps.cast(*key)
    target._value = trace.memo[key]
    return target


def take(call: Call) -> Any:
    trace = next(v._trace for v in flattened([*call.values, call.out]) if isinstance(v, Traced))
    try:
        result = _record(call, trace)
        return _store(call, result, trace) if call.in_place else result
    except Unfusable as reason:
        name = call.overload.name + "_" * call.in_place
        raise Unfusable(f"`{name}` cannot be fused: {reason}") from None
