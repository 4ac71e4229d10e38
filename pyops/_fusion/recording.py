"""Takes the calls that have a tracer among their arguments."""

from __future__ import annotations

from functools import partial
from typing import Any

from pyops._calls import array_promotion
from pyops._calls.foreign import Call
from pyops._calls.overload import Overload
from pyops._calls.parameters import NUMBERS
from pyops._core import _device, _dtype, _promotion
from pyops._core._trees import flattened, mapped
from pyops._exchange._foreign import is_foreign
from pyops._fusion import steps
from pyops._fusion.trace import Trace
from pyops._fusion.traced import LOWEST_KIND, Traced, kind_of
from pyops._fusion.values import Unfusable, Value
from pyops._tensor import Tensor


def _tracers(call: Call, trace: Trace) -> list[Any]:
    """The call's values, in which every tensor is a tracer of this trace."""

    def tracer(given: Any, converted: Any) -> Any:
        if isinstance(given, Traced):
            if given._trace is not trace or not trace.is_open:
                raise Unfusable("it got a tensor that was kept from another call")
            return given
        if not (isinstance(converted, Tensor) or is_foreign(converted)):
            return converted
        if trace.in_composite and isinstance(given, Tensor):  # which the body has made
            given = trace.kind._from_ours(given)
        kind = kind_of(given)
        return kind(trace.capture(given, kind), trace, shared=True)

    values = list(call.values)
    for position, given in call.passed.items():
        if isinstance(values[position], tuple):
            values[position] = tuple(map(tracer, given, values[position]))
        else:
            values[position] = tracer(given, values[position])
    return values


def _through_body(overload: Overload, values: list[Any], leader: Traced) -> Any:
    trace = leader._trace
    if trace.in_composite:
        return overload.run(*values)
    trace.in_composite = True
    try:
        with leader._drawing():
            return overload.run(*values)
    except (Unfusable, AttributeError, TypeError):
        raise Unfusable("it does more than pointwise operators and reductions") from None
    finally:
        trace.in_composite = False


def _on_meta(value: Any) -> Any:
    if isinstance(value, _device.device):
        return _device.META
    if isinstance(value, Traced):
        return value._value.example
    return value.example if isinstance(value, Value) else value


def _as_numpy_promotes(call: Call, tracers: list[Any], trace: Trace) -> list[Any]:
    """The values of a call with arrays alone, after the casts that it would get unfused."""
    values = list(tracers)
    casts = array_promotion.casts_for(call.overload, mapped(_on_meta, values), call.passed)
    for position, dtype in casts.items():
        value = values[position]
        if isinstance(value, Traced) and value._value.example.dtype is not dtype:
            values[position] = LOWEST_KIND(_cast(value._value, dtype, trace), trace)
        elif isinstance(value, NUMBERS):
            key = (repr(value), dtype)
            if key not in trace.memo:
                trace.memo[key] = steps.constant(value, dtype)
            values[position] = LOWEST_KIND(trace.memo[key], trace)
    examples = mapped(_on_meta, values)
    kinds = map(_promotion.kind_of, examples)
    if call.overload.name == "pow" and max(kinds) < _dtype.FLOATING:
        values[1] = _not_negative(values[1], trace)
    return array_promotion.comparable(call.overload, values, examples)


def _not_negative(exponent: Any, trace: Trace) -> Any:
    if not isinstance(exponent, Traced):
        if exponent < 0:
            raise ValueError(steps.NEGATIVE_POWER)
        return exponent
    if (key := (exponent._value, steps.integer_exponent)) not in trace.memo:
        trace.memo[key] = steps.integer_exponent(exponent._value)
    return LOWEST_KIND(trace.memo[key], trace)


def _cast(value: Value, dtype: _dtype.dtype, trace: Trace) -> Value:
    if (found := trace.memo.get((value, dtype))) is None:
        found = trace.memo[value, dtype] = steps.cast(value, dtype)
    return found


def _require_same_precision(kind: type[Traced], values: list[Any], result: Tensor) -> None:
    """Where integers become floats, PyTorch's default dtype may not be pyops's."""
    operands = [value.example.dtype for value in values if isinstance(value, Value)]
    if not result.is_floating_point() or any(isinstance(value, _dtype.dtype) for value in values):
        return
    is_default = all(dtype._kind < _dtype.FLOATING for dtype in operands)
    if is_default and result.dtype is not (wanted := kind._default_float()):
        raise Unfusable(
            f"it would give {result.dtype._name}, not {wanted._name}; cast an operand to the "
            "dtype that you want"
        )


def _require_no_transfer(tensor: Traced, device: _device.device) -> None:
    """A kernel runs on one device, though it can read a 0-dim CPU tensor from any."""
    is_scalar = tensor.is_cpu and not tensor._trace.source_of(tensor._value).ndim
    if device._code != tensor._device_code and not is_scalar:
        raise Unfusable(f"it leaves {tensor._home} for {device}")


def _step(overload: Overload, values: list[Any], leader: Traced, records: bool) -> Any:
    """The values of the results, in the operator's own tuple if there are several."""
    if overload.mutated:
        raise Unfusable("it changes its arguments")
    expected = overload.run(*mapped(_on_meta, values))
    examples = list(flattened([expected]))
    _require_same_precision(type(leader), values, examples[0])
    # A composite's body is pyops's code, whoever called it.
    rounds = partial(
        (Traced if leader._trace.in_composite else type(leader))._rounds_operand, leader
    )
    results = steps.results_of(overload, values, examples, rounds)
    each = (steps.detached(v) if v.requires_grad and not records else v for v in results)
    return mapped(lambda _: next(each), expected)


def _record(call: Call, trace: Trace) -> Any:
    overload, tracers = call.overload, _tracers(call, trace)
    if call.out is not None:
        raise Unfusable("it writes to `out`")
    tensors = [value for value in flattened(tracers) if isinstance(value, Traced)]
    leader = max(tensors, key=lambda tensor: tensor._rank)  # whose library's rules apply
    kind = type(leader)
    if not trace.in_composite:
        for tensor in tensors:
            tensor._require_fusable(overload)
        if kind is LOWEST_KIND:
            tracers = _as_numpy_promotes(call, tracers, trace)
    if overload.kind == "composite" and not (overload.has_entry or overload.name in steps.FILLS):
        return _through_body(overload, tracers, leader)
    for value in tracers:
        if isinstance(value, _device.device):
            _require_no_transfer(tracers[0], value)
    values = [v._value if isinstance(v, Traced) else v for v in tracers]
    records = trace.kind._grad_enabled()
    # repr tells 1 from 1.0 and -0.0 from 0.0, and makes NaN equal to itself.
    key = (
        overload,
        records,
        trace.in_composite,
        *[v if isinstance(v, Value) else repr(v) for v in values],
    )
    if (results := trace.memo.get(key)) is None:
        results = trace.memo[key] = _step(overload, values, leader, records)
    if overload.is_view:
        tracers[0]._shared = True
    return mapped(lambda value: kind(value, trace, overload.is_view), results)


def _store(call: Call, result: Any, trace: Trace) -> Any:
    target = call.values[call.overload.receiver or 0]
    if not isinstance(target, Traced) or target._shared or call.overload.is_view:
        raise Unfusable("it changes a tensor that the function did not make, or one that is shared")
    old, new = target._value.example, result._value.example
    if new._sizes != old._sizes or new.dtype._kind > old.dtype._kind:
        raise Unfusable(f"its result does not fit in {target}")
    if target.requires_grad and not trace.kind._grad_enabled():
        raise Unfusable("it changes a tensor that requires grad, under no_grad")
    target._value = _cast(result._value, old.dtype, trace)
    return target


def _repeatable_key(call: Call, trace: Trace) -> tuple[Any, ...] | None:
    """Identifies a kernel's call on nothing but this trace's tracers and Python's own values."""
    if call.overload.kind not in steps.KERNELS or call.out is not None or not trace.is_open:
        return None
    key = [trace.in_composite, call.overload, trace.kind._grad_enabled(), trace.kind._settings()]
    for position, value in enumerate(call.values):
        if isinstance(value, Traced) and value._trace is trace:
            key.append(value._value)
        elif call.passed.get(position) is None or type(call.passed[position]) in NUMBERS:
            key.append(repr(value))
        else:
            return None
    return tuple(key)


def _recalled(call: Call, trace: Trace) -> Any:
    """Most calls repeat those of the last trace, whose results they take without any checks."""
    if (key := _repeatable_key(call, trace)) is None:
        return _record(call, trace)
    if (step := trace.memo.get(key)) is not None:
        return step[0](step[1], trace)
    result = _record(call, trace)
    if isinstance(result, Traced):
        trace.memo[key] = type(result), result._value
    return result


def take(call: Call) -> Any:
    trace = next(v._trace for v in flattened([*call.values, call.out]) if isinstance(v, Traced))
    try:
        result = _recalled(call, trace)
        return _store(call, result, trace) if call.in_place else result
    except Unfusable as reason:
        name = call.overload.name + "_" * call.in_place
        raise Unfusable(f"`{name}` cannot be fused: {reason}") from None
