"""Runs a kernel on all examples at once. The rule follows from the kernel's kind."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, NamedTuple

import pyops
from pyops import _dtype, _gate
from pyops._batching.levels import Levels
from pyops._batching.tensors import expose, gathered, hide, levels_of, spread, widen
from pyops._tensor import Tensor

# As in abi.h.
_NATIVE = 2
_OPERAND, _DTYPE, _SUMMED = 0, 3, 6

_rules: dict[int, Callable[..., Any]] = {}  # those of the YAML, by the address of their kernel


class _Kernel(NamedTuple):
    run: Callable[..., Any]
    address: int
    name: str
    roles: tuple[int, ...]
    outputs: int
    operands: dict[int, int]  # the number of core dimensions of each, by its position
    takes_whole_tensors: bool


@cache
def _described(address: int) -> _Kernel:
    name, kind, roles, outputs, core = _gate.describe(address)
    positions = [position for position, role in enumerate(roles) if role == _OPERAND]
    operands = dict(zip(positions, core or [0] * len(positions), strict=True))
    is_whole = kind == _NATIVE and core is None
    return _Kernel(_gate.bind(address), address, name, roles, outputs, operands, is_whole)


def with_rule(kernel: Any, rule: Callable[..., Any]) -> None:
    _rules[kernel.__self__] = rule


def _on_meta(function: Callable[..., Any], arguments: Sequence[Any]) -> Any:
    """Gives the shapes of one example's results, or raises as it would."""
    metas = {id(each): each._meta() for each in arguments if isinstance(each, Tensor)}
    return function(*[metas.get(id(each), each) for each in arguments])


def _each(function: Callable[[Tensor], Tensor], results: Any) -> Any:
    return function(results) if isinstance(results, Tensor) else tuple(map(function, results))


def _loop_rank(kernel: _Kernel, arguments: Sequence[Any]) -> int:
    ranks = [
        arguments[position].ndim - core
        for position, core in kernel.operands.items()
        if isinstance(arguments[position], Tensor)
    ]
    if min(ranks, default=0) < 0:  # padding would hide that
        _on_meta(kernel.run, arguments)
    return max(ranks, default=0)


def _broadcasting(kernel: _Kernel, arguments: Sequence[Any], levels: Levels) -> Any:
    """The levels are just more dimensions to broadcast over."""
    count = len(kernel.roles)
    rank, given, targets = _loop_rank(kernel, arguments), [*arguments[:count]], arguments[count:]
    for target in targets:
        widen(kernel.name, target, levels)
    has_batch = bool(targets)
    for position, role in enumerate(kernel.roles):
        value = given[position]
        if role == _SUMMED:  # which would add up the rows of all examples
            given[position] = False
        elif isinstance(value, Tensor) and role != _OPERAND:
            given[position] = value._meta()
        elif isinstance(value, Tensor) and (targets or value._batch):
            given[position] = spread(value, levels, rank + kernel.operands[position])
            has_batch = True
    results = kernel.run(*given, *[spread(target, levels, target.ndim) for target in targets])
    if targets or not has_batch:
        return results
    return _each(lambda result: gathered(result, levels), results)


def _looped(kernel: _Kernel, arguments: Sequence[Any], batches: Sequence[Any], size: int) -> Any:
    warnings.warn(
        f"{kernel.name}() has no `vmap` rule, so it runs once for each example", stacklevel=2
    )
    results = [kernel.run(*_example(batches, index)) for index in range(size)]
    if not results:
        return _each(
            lambda r: pyops.empty(0, *r.shape, dtype=r.dtype), _on_meta(kernel.run, arguments)
        )
    if kernel.outputs == 1:
        return pyops.stack(results)
    return tuple(map(pyops.stack, zip(*results, strict=True)))


def _example(batches: Sequence[Any], index: int) -> list[Any]:
    rows = {id(each): each[index] for each in batches if isinstance(each, Tensor)}
    return [rows.get(id(each), each) for each in batches]


def _by_rule(kernel: _Kernel, arguments: Sequence[Any], levels: Levels) -> Any:
    """One level becomes the first dimension of every tensor. The rule's own calls see the rest."""
    count, level = len(kernel.roles), levels[-1]
    updates = len(arguments) > count and isinstance(arguments[count], Tensor)
    if updates:
        widen(kernel.name, arguments[count], levels)
    rank = None if kernel.takes_whole_tensors else _loop_rank(kernel, arguments)
    batches = [*arguments]
    for position, core in kernel.operands.items():
        if isinstance(value := arguments[position], Tensor):
            value = expose(value, level, 0)
            while rank is not None and value.ndim <= rank + core:
                value = value.unsqueeze(1)
            batches[position] = value
    if updates:
        batches[count] = batches[0]
    if rule := _rules.get(kernel.address):
        results = rule(
            *[
                _dtype.BY_CODE[value] if role == _DTYPE and value is not None else value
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
        return hide(result.contiguous(), level, 0, is_own=True)

    return _each(hidden, results)


def _shares_one(kernel: _Kernel, arguments: Sequence[Any]) -> bool:
    """Unless the examples share a tensor, a rule can do no better than the core signature."""
    operands = (arguments[position] for position in kernel.operands)
    return any(isinstance(operand, Tensor) and not operand._batch for operand in operands)


def call(address: int, arguments: tuple[Any, ...]) -> Any:
    kernel = _described(address)
    for position in kernel.operands:
        if isinstance(operand := arguments[position], Tensor) and operand.is_meta:
            return _on_meta(kernel.run, arguments)
    by_rule = kernel.takes_whole_tensors or (address in _rules and _shares_one(kernel, arguments))
    try:
        return (_by_rule if by_rule else _broadcasting)(kernel, arguments, levels_of(arguments))
    except RuntimeError as error:
        batched = error
    _on_meta(kernel.run, arguments)  # whose message has the shapes that the caller knows
    raise batched


def copy(name: str, arguments: tuple[Any, ...]) -> None:
    target, source, may_overlap_itself = arguments
    is_tensor = isinstance(source, Tensor)
    _gate.copy(name, target._meta(), source._meta() if is_tensor else source, may_overlap_itself)
    if target.is_meta:
        return
    levels = levels_of(arguments)
    widen(name, target, levels, overwrites=True)
    if is_tensor and source._batch:
        source = spread(source, levels, max(target.ndim, source.ndim))
    _gate.copy(name, spread(target, levels, target.ndim), source, may_overlap_itself)


_gate.register_batching(call, copy)
