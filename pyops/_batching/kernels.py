"""Runs a kernel on all examples at once. The rule follows from the kernel's kind."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Sequence
from typing import Any

from pyops._batching.levels import Levels
from pyops._batching.tensors import expose, gathered, levels_of, spread, widen
from pyops._core import _device, _dtype, ops
from pyops._core._kernels import DTYPE, SAVED, SUMMED, Kernel, described, on_meta
from pyops._core._tensor_base import Tensor
from pyops._runtime import _errors, _extension

_META = _device.META._code

_rules: dict[int, Callable[..., Any]] = {}  # those of the YAML, by the address of their kernel


def with_rule(kernel: Any, rule: Callable[..., Any]) -> None:
    _rules[kernel.__self__] = rule


def _each(function: Callable[[Tensor], Tensor], results: Any) -> Any:
    return function(results) if isinstance(results, Tensor) else tuple(map(function, results))


def _survey(kernel: Kernel, arguments: Sequence[Any]) -> tuple[int, bool, bool, int]:
    """The most dimensions that a tensor has outside its core, whether the examples share a tensor,
    whether one example's call settles the matter, as it lacks elements or dimensions, and the code
    of a device other than the CPU, if a tensor is on one."""
    rank, is_shared, is_settled, device = 0, False, False, 0
    for position, core in kernel.operands.items():
        if isinstance(operand := arguments[position], Tensor):
            if (own := operand.ndim - core) > rank:
                rank = own
            is_shared |= operand._batch is None
            if operand._device_code != _META or kernel.roles[position] != SAVED:
                is_settled |= own < 0 or operand._device_code == _META
                device = device or operand._device_code
    return rank, is_shared, is_settled, device


def _with_scalars_on(device: int, kernel: Kernel, arguments: Sequence[Any]) -> tuple[Any, ...]:
    """A 0-dim CPU tensor mixes with any device, but not once it has the levels' dimensions."""
    given, targets = [*arguments], arguments[len(kernel.roles) :]
    # An output on the CPU is to be refused, and not replaced by a copy.
    if not any(isinstance(target, Tensor) and target.is_cpu for target in targets):
        for position in kernel.operands:
            value = given[position]
            is_scalar = isinstance(value, Tensor) and value.is_cpu and not value.ndim
            if is_scalar and (value._batch or targets or kernel.is_native):
                given[position] = _uploaded(value, device)
    return tuple(given)


def _uploaded(scalar: Tensor, device: int) -> Tensor:
    levels = levels_of((scalar,))
    examples = spread(scalar, levels, 0) if levels else scalar
    moved = _extension.empty(examples._sizes, scalar.dtype._code, device)
    _extension.copy("vmap", moved, examples, False)
    return gathered(moved, levels) if levels else moved


def _broadcasting(kernel: Kernel, arguments: Sequence[Any], levels: Levels, rank: int) -> Any:
    """The levels are just more dimensions to broadcast over."""
    given, count = [*arguments], len(kernel.roles)
    if targets := arguments[count:]:
        for target in targets:
            widen(kernel.name, target, levels)
        given[count:] = [spread(target, levels, target.ndim) for target in targets]
    for position in kernel.others:
        if kernel.roles[position] == SUMMED:  # which would add up the rows of all examples
            given[position] = False
        elif isinstance(given[position], Tensor):
            given[position] = given[position]._meta()
    has_batch = False
    for position, core in kernel.operands.items():
        # A gradient has the shape of a saved operand, and each example needs its own.
        is_model = kernel.roles[position] == SAVED
        if isinstance(value := given[position], Tensor) and (targets or is_model or value._batch):
            given[position], has_batch = spread(value, levels, rank + core), True
    results = kernel.run(*given)
    if targets or not has_batch:
        return results
    if kernel.outputs == 1:
        return None if results is None else gathered(results, levels)
    return tuple([None if result is None else gathered(result, levels) for result in results])


def _looped(kernel: Kernel, arguments: Sequence[Any], batches: Sequence[Any], size: int) -> Any:
    warnings.warn(
        f"{kernel.name}() has no `vmap` rule, so it runs once for each example",
        _errors.VmapLoopWarning,
        stacklevel=2,
    )
    results = [kernel.run(*_example(batches, index)) for index in range(size)]
    if not results:
        device = next(each.device for each in arguments if isinstance(each, Tensor) and each._batch)
        models = on_meta(kernel.run, arguments)
        return _each(lambda r: ops.empty(0, *r.shape, dtype=r.dtype, device=device), models)
    if kernel.outputs == 1:
        return ops.stack(results)
    return tuple(map(ops.stack, zip(*results, strict=True)))


def _example(batches: Sequence[Any], index: int) -> list[Any]:
    rows = {id(each): each[index] for each in batches if isinstance(each, Tensor)}
    return [rows.get(id(each), each) for each in batches]


def _by_rule(kernel: Kernel, arguments: Sequence[Any], levels: Levels, rank: int) -> Any:
    """One level becomes the first dimension of every tensor. The rule's own calls see the rest."""
    count, level = len(kernel.roles), levels[-1]
    updates = len(arguments) > count and isinstance(arguments[count], Tensor)
    if updates:
        widen(kernel.name, arguments[count], levels)
    batches = [*arguments]
    for position, core in kernel.operands.items():
        if isinstance(value := arguments[position], Tensor):
            value = expose(value, level, 0)
            while not kernel.takes_whole_tensors and value.ndim <= rank + core:
                value = value.unsqueeze(1)
            batches[position] = value
    if updates:
        batches[count] = batches[0]
    if rule := _rules.get(kernel.address):
        results = rule(
            *[
                _dtype.BY_CODE[value] if role == DTYPE and value is not None else value
                for value, role in zip(batches, kernel.roles, strict=False)
            ]
        )
    else:
        results = _looped(kernel, arguments, batches, level.size)
    if updates:
        return arguments[count]._alias()

    def hidden(result: Tensor) -> Tensor:
        if result._sizes[:1] != (level.size,):
            raise RuntimeError(
                f"the `vmap` rule of {kernel.name}() gives shape {list(result._sizes)} for a "
                f"batch of {level.size}"
            )
        return gathered(result if result._contiguous else result.contiguous(), (level,))

    return _each(hidden, results)


def call(address: int, arguments: tuple[Any, ...]) -> Any:
    kernel = described(address)
    rank, is_shared, is_settled, device = _survey(kernel, arguments)
    if is_settled:
        return on_meta(kernel.run, arguments)
    if device:
        arguments = _with_scalars_on(device, kernel, arguments)
    # Unless the examples share a tensor, a rule can do no better than the core signature.
    by_rule = kernel.takes_whole_tensors or (is_shared and address in _rules)
    try:
        return (_by_rule if by_rule else _broadcasting)(
            kernel, arguments, levels_of(arguments), rank
        )
    except RuntimeError as error:
        batched = error
    on_meta(kernel.run, arguments)  # whose message has the shapes that the caller knows
    raise batched


def copy(name: str, arguments: tuple[Any, ...]) -> None:
    target, source, may_overlap_itself = arguments
    is_tensor = isinstance(source, Tensor)
    _extension.copy(
        name, target._meta(), source._meta() if is_tensor else source, may_overlap_itself
    )
    if target.is_meta:
        return
    levels = levels_of(arguments)
    widen(name, target, levels, overwrites=True)
    if is_tensor and source._batch:
        source = spread(source, levels, max(target.ndim, source.ndim))
    _extension.copy(name, spread(target, levels, target.ndim), source, may_overlap_itself)


_extension.register(call_batched=call, copy_batched=copy)
