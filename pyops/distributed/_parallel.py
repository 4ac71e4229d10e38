"""Data-parallel training: each rank has a copy of the model, and their gradients are averaged."""

from __future__ import annotations

import operator
import weakref
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import pyops
from pyops._core import _dtype, _trees
from pyops._tensor import Tensor
from pyops.autograd._hooks import RemovableHandle, hooks_of
from pyops.distributed._collectives import described, follow_first_rank, reduce_in_place
from pyops.distributed._group import Group, current
from pyops.nn import Module


def _summed_in(tensor: Tensor) -> _dtype.dtype:
    return tensor.dtype._real if tensor.is_floating_point() else tensor.dtype


def _buckets(parameters: Sequence[Tensor], capacity: float) -> Iterator[list[Tensor]]:
    """Of one dtype, and of at most `capacity` bytes unless one parameter is larger."""
    for dtype in dict.fromkeys(map(_summed_in, parameters)):
        bucket: list[Tensor] = []
        filled = 0
        for parameter in (each for each in parameters if _summed_in(each) is dtype):
            size = parameter.numel() * dtype.itemsize
            if bucket and filled + size > capacity:
                yield bucket
                bucket, filled = [], 0
            bucket.append(parameter)
            filled += size
        yield bucket


def _average(group: Group, call: str, bucket: list[Tensor]) -> None:
    """One message, which ends with whether each parameter has a gradient on this rank."""
    sizes = [parameter.numel() for parameter in bucket]
    message = pyops.empty(sum(sizes) + len(bucket), dtype=_summed_in(bucket[0]))
    *slots, flags = message.split([*sizes, len(bucket)])
    flags.copy_(pyops.tensor([parameter.grad is not None for parameter in bucket]))
    for parameter, slot in zip(bucket, slots, strict=True):
        if parameter.grad is None:
            slot.zero_()
        else:
            slot.view(parameter.shape).copy_(parameter.grad)
    array = message.div_(group.size).numpy()
    group.agree(call, [f"a bucket of {len(array)} elements"])
    reduce_in_place(group, array, "SUM")
    for parameter, slot, is_used in zip(bucket, slots, flags.tolist(), strict=True):
        if is_used:
            grad = pyops.empty_like(parameter) if parameter.grad is None else parameter.grad
            parameter.grad = grad.copy_(slot.view(parameter.shape))


def _remove(handles: list[RemovableHandle]) -> None:
    while handles:
        handles.pop().remove()


def _listed(tensors: Iterable[tuple[str, Tensor]]) -> list[str]:
    """By name too, since tensors of one shape in another order would be mixed up unnoticed."""
    return [f"{name}: {described('DistributedDataParallel', each)}" for name, each in tensors]


def _depends_on(tensor: Tensor, leaves: Iterable[Tensor]) -> bool:
    targets, seen = {leaf._history for leaf in leaves} - {None}, {tensor._history}
    latest = seen
    while latest and targets.isdisjoint(latest):
        latest = {each for node in latest if node is not None for each in node._inputs} - seen
        seen |= latest
    return bool(latest)


class _Averager:
    """Averages once at the end of each backward pass. The parameters' hooks hold it weakly."""

    def __init__(self, number: int, capacity: float) -> None:
        self.is_on, self._is_due, self._number, self._capacity = True, False, number, capacity
        self._parameters: Mapping[str, Tensor] = {}
        self._dummy_leaf = pyops.zeros((), requires_grad=True)
        self._handles: list[RemovableHandle] = []
        weakref.finalize(self, _remove, self._handles)

    def __reduce__(self) -> tuple[Any, ...]:
        return _Averager, (self._number, self._capacity)

    def watch(self, module: Module) -> None:
        parameters = {name: each for name, each in module.named_parameters() if each.requires_grad}
        if list(map(id, parameters.values())) == list(map(id, self._parameters.values())):
            return
        if not all(each.is_leaf for each in parameters.values()):  # as under `functional_call`
            return
        _remove(self._handles)
        self._parameters, this = parameters, weakref.proxy(self)
        for leaf in (*parameters.values(), self._dummy_leaf):
            self._handles += [
                leaf.register_hook(lambda grad: setattr(this, "_is_due", True)),
                RemovableHandle(
                    hooks_of(leaf._require_history("watch")).after_pass, lambda: this._finish()
                ),
            ]

    def noticed(self, output: Any) -> Any:
        """A pass that reaches no parameter would run no hook, and leave this rank a step behind."""
        is_recorded = isinstance(output, Tensor) and output.requires_grad and self._parameters
        if not is_recorded or _depends_on(output, self._parameters.values()):
            return output
        return output - self._dummy_leaf.to(output.device, output.dtype)

    def _finish(self) -> None:
        is_due, self._is_due = self._is_due, False
        if not (is_due and self.is_on):
            return
        parameters = list(self._parameters.values())
        if any(each.grad is not None and each.grad.requires_grad for each in parameters):
            raise RuntimeError("DistributedDataParallel cannot average with create_graph=True")
        group, call = current("backward"), f"backward() of DistributedDataParallel {self._number}"
        group.agree(call, _listed(self._parameters.items()))
        with pyops.no_grad():
            for bucket in _buckets(parameters, self._capacity):
                _average(group, call, bucket)


class DistributedDataParallel(Module):
    """Gives every rank the state of rank 0, and then the mean of all ranks' gradients.

    Gradients travel in buckets of `bucket_cap_mb` MiB. With `broadcast_buffers`, each training step
    starts from the buffers of rank 0. Parameters may go unused, whatever `find_unused_parameters`.
    """

    def __init__(
        self,
        module: Module,
        *,
        broadcast_buffers: bool = True,
        bucket_cap_mb: float = 25,
        find_unused_parameters: bool = False,
    ) -> None:
        super().__init__()
        if not isinstance(module, Module):
            raise TypeError(f"DistributedDataParallel(): a {type(module).__name__} is no Module")
        if not bucket_cap_mb > 0:
            raise ValueError(f"bucket_cap_mb must be positive, not {bucket_cap_mb}")
        self.module, self.broadcast_buffers = module, broadcast_buffers
        group = current("DistributedDataParallel")
        state = [*module.named_parameters(), *module.named_buffers()]
        group.agree("DistributedDataParallel()", _listed(state))
        for _, tensor in state:
            follow_first_rank(tensor)
        self._averager = _Averager(next(group.models), bucket_cap_mb * (1 << 20))
        self._averager.watch(module)

    def forward(self, *inputs: Any, **options: Any) -> Any:
        if not pyops.is_grad_enabled():
            return self.module(*inputs, **options)
        self._averager.watch(self.module)
        if self.broadcast_buffers and self.training and self._averager.is_on:
            for buffer in self.module.buffers():
                follow_first_rank(buffer)
        output = self.module(*inputs, **options)
        leaves = _trees.leaves(output)
        noticed = [self._averager.noticed(leaf) for leaf in leaves]
        return (
            output if all(map(operator.is_, noticed, leaves)) else _trees.rebuilt(output, noticed)
        )

    @contextmanager
    def no_sync(self) -> Iterator[None]:
        """Backward passes within it accumulate on their own rank. The next one averages all."""
        previous, self._averager.is_on = self._averager.is_on, False
        try:
            yield
        finally:
            self._averager.is_on = previous
