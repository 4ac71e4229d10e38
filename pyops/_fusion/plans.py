"""A plan computes what some calls give, on pyops's tensors, and is recorded as one operator."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

from pyops._calls.overload import Overload
from pyops._fusion.kernels import Kernel
from pyops._fusion.partition import Partition
from pyops._fusion.saving import free_to_change
from pyops._fusion.steps import Step
from pyops._fusion.values import Value, new_input
from pyops._tensor import Tensor

# Results are numbered on from the inputs, call by call. Each call is its step and then the number
# of each operand, which is None for one whose elements it does not read.
Calls = tuple[tuple[Step, tuple[int | None, ...]], ...]


def _graph(count: int, calls: Calls) -> list[Value]:
    """The value that each number stands for."""
    numbered: list[Any] = [None] * count
    for position, (step, operands) in enumerate(calls):
        copies: dict[Value, Value] = {}
        for own, number in zip(step.inputs, operands, strict=True):
            if number is not None:
                numbered[number] = numbered[number] or new_input(own.example, own.requires_grad)
                copies[own] = numbered[number]
        for value in step.values:
            parts = tuple([copies[each] for each in value.operands])
            copies[value] = replace(value, operands=parts, call=position)
        numbered += [copies[value] for value in step.outputs]
    return numbered


def _laid_out(tensor: Tensor, example: Tensor) -> Tensor:
    """With the strides that its library would give it, on which views and random numbers depend."""
    pairs = zip(tensor._strides, example._strides, tensor._sizes, strict=True)
    if all(own == wanted or size == 1 for own, wanted, size in pairs):
        return tensor
    order = sorted(range(tensor.ndim), key=lambda d: -example._strides[d])
    back = sorted(range(tensor.ndim), key=order.__getitem__)
    return tensor.permute(order).contiguous().permute(back)


class Plan:
    def __init__(
        self, name: str, count: int, calls: Calls, wanted: Sequence[int], given: Collection[Any]
    ) -> None:
        """`count` is that of the inputs, and `given` has the function's number arguments."""
        numbered = _graph(count, calls)
        inputs, outputs = numbered[:count], [numbered[k] for k in wanted]
        self.actions = Partition(inputs, outputs, given).actions
        made = [*inputs, *(value for action in self.actions for value in action.results)]
        slots = {value: k for k, value in enumerate(made)}
        needed, self._steps = set(outputs), []
        for run, operands, *_ in reversed(self.actions):
            finished = [slots[value] for value in operands if value not in needed]
            needed.update(operands)
            self._steps.append((run, [slots[v] for v in operands], type(run) is Kernel, finished))
        self._steps.reverse()
        self._outputs = [(slots[value], value.example) for value in outputs]
        records = any(value.requires_grad for value in outputs)
        self._copied = free_to_change([*inputs, *outputs], outputs) if records else []
        self.overload = Overload(name, name, "", "traced", False, (), None, len(wanted), self._run)

    def _run(self, *inputs: Tensor) -> Any:
        tensors: list[Any] = [*inputs]
        for run, operands, gives_list, finished in self._steps:
            results = run(*[tensors[k] for k in operands])
            tensors += results if gives_list else (results,)
            for k in finished:
                tensors[k] = None
        results = [
            tensors[k]
            if tensors[k]._strides == example._strides
            else _laid_out(tensors[k], example)
            for k, example in self._outputs
        ]
        for k in self._copied:
            (inputs[k] if k < len(inputs) else results[k - len(inputs)])._protect_saved()
        return results[0] if len(results) == 1 else results
