"""Operators that are called with PyTorch tensors."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import torch

from pyops._calls.foreign import Call
from pyops._core._generator import as_default
from pyops._core._trees import flattened, mapped
from pyops._exchange import _dlpack
from pyops._runtime import _errors
from pyops._tensor import Tensor
from pyops.autograd._modes import call_in_mode
from pyops.interop._torch_autograd import Pair, attach, paired
from pyops.interop._torch_memory import hand_back
from pyops.interop._torch_random import CallGenerator


def _with_our_tensors(call: Call, record: bool) -> tuple[Call, list[Pair]]:
    pairs: dict[int, Pair] = {}

    def ours(value: Any) -> Any:
        if not isinstance(value, torch.Tensor):
            return value
        if id(value) not in pairs:
            pairs[id(value)] = paired(value, record)
        return pairs[id(value)][1]

    try:
        values, out = (
            mapped(ours, call.values),
            None if call.out is None else mapped(ours, call.out),
        )
    except _errors.NAMED_ERRORS as error:
        _errors.name_error(call.overload.name, error)
        raise
    return Call(call.overload, values, out, call.in_place, resizable=False), [*pairs.values()]


def _as_view(result: Tensor, pairs: list[Pair]) -> torch.Tensor | None:
    """PyTorch's own view of the same elements, whose writes and gradient it can follow."""
    for theirs, ours in pairs:
        is_plain = result.dtype is ours.dtype and not (theirs.is_conj() or theirs.is_neg())
        if not is_plain or result._storage_id != ours._storage_id or ours.is_meta:
            continue
        if result is ours:
            return theirs
        # as_strided would share a gradient out among elements that have one address.
        is_ambiguous = result.requires_grad and ours._overlaps_itself()
        if not (_dlpack.runs_backwards(result) or is_ambiguous):
            base = theirs if result.requires_grad or not ours.requires_grad else theirs.detach()
            offset = theirs.storage_offset() + result._offset
            return base.as_strided(result._sizes, result._strides, offset)
    return None


def _compute(call: Call, record: bool) -> Any:
    inner, pairs = _with_our_tensors(call, record)
    result = call_in_mode(record, inner.run)
    if isinstance(result, Tensor) and not call.overload.is_view:
        return attach(call.overload.name, [result], pairs)[0]
    tensors: list[Tensor] = []
    views: dict[int, torch.Tensor] = {}

    def gather(value: Any) -> None:
        if isinstance(value, Tensor):
            view = _as_view(value, pairs) if call.overload.is_view else None
            if view is None:
                tensors.append(value)
            else:
                views[id(value)] = view

    mapped(gather, result)
    lent = iter(attach(call.overload.name, tensors, pairs))

    def theirs(value: Any) -> Any:
        if not isinstance(value, Tensor):
            return value
        return views[id(value)] if id(value) in views else next(lent)

    return mapped(theirs, result)


def is_recorded(values: Iterable[Any]) -> bool:
    for value in flattened(values):
        if isinstance(value, torch.Tensor) and value.requires_grad:
            return bool(torch.is_grad_enabled())
    return False


def unrecordable_write(name: str) -> RuntimeError:
    return RuntimeError(
        f"{name}(): autograd cannot follow a write to an output argument, and an argument "
        "requires grad; call it under torch.no_grad()"
    )


def _write(call: Call, targets: list[Any], record: bool) -> Any:
    name = call.overload.name + "_" * call.in_place
    if record:
        raise unrecordable_write(name)
    targets = [target for target in targets if isinstance(target, torch.Tensor)]
    for target in targets:
        if target.is_conj() or target.is_neg():
            raise RuntimeError(f"{name}(): cannot write to a lazily conjugated or negated tensor")
        if target.is_inference() and not torch.is_inference_mode_enabled():
            raise RuntimeError(f"{name}(): an inference tensor can change only in inference mode")
    inner, pairs = _with_our_tensors(call, record=False)
    result = call_in_mode(False, inner.run)
    for _, ours in pairs:
        hand_back(ours)
    torch.autograd.graph.increment_version(targets)
    if call.out is not None:
        return call.out if call.overload.outputs == 1 else call.overload.pack(call.out)
    passed = {id(ours): theirs for theirs, ours in pairs}

    def theirs(value: Any) -> Any:
        if not isinstance(value, Tensor) or id(value) in passed:
            return passed.get(id(value), value)
        return attach(name, [value], pairs)[0]

    return mapped(theirs, result)


def take(call: Call) -> Any:
    if not call.overload.may_draw:
        return answer(call)
    with as_default(CallGenerator(flattened((*call.values, call.out)))):
        return answer(call)


def answer(call: Call) -> Any:
    """Random numbers come from the thread's default generator."""
    overload, values = call.overload, call.values
    if call.has_own_tensors:
        raise TypeError(
            f"{overload.name}(): got both a pyops and a PyTorch tensor; pyops.from_dlpack and "
            "torch.from_dlpack convert one to the other"
        )
    record = is_recorded((*values, call.out))
    if call.in_place:
        target = values[overload.receiver or 0]
        if overload.is_view:
            raise RuntimeError(f"{overload.name}_(): cannot change a PyTorch tensor's layout")
        if not (record and isinstance(target, torch.Tensor)):
            return _write(call, [target], record)
        before = target.clone()
        operands = [before if value is target else value for value in values]
        result = _compute(replace(call, values=operands, in_place=False), record)
        if result.shape != target.shape or not torch.can_cast(result.dtype, target.dtype):
            raise RuntimeError(
                f"{overload.name}_(): a {result.dtype} result of shape {list(result.shape)} cannot "
                f"be stored in a {target.dtype} tensor of shape {list(target.shape)}"
            )
        return target.copy_(result)
    if call.out is not None or overload.mutated:
        targets = [call.out, *(values[position] for position in overload.mutated)]
        return _write(call, list(flattened(targets)), record)
    return _compute(call, record)
