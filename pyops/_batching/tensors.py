"""Between a batch and the tensor that stands for its examples. None of this is recorded."""

from __future__ import annotations

import operator
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager
from typing import NamedTuple

from pyops._batching.levels import Level, Levels, active_levels, finished, merged, only_active
from pyops._core import _device, _dtype, _layout
from pyops._core._tensor_base import Tensor
from pyops._runtime import _extension

_META = _device.META._code  # which comes after the CPU, and before any other device
_SIZE = operator.attrgetter("size")
_new = tuple.__new__  # faster than calling a named tuple's class


class Batch(NamedTuple):
    """Where the examples of a storage are. The extension reads the first two fields."""

    levels: Levels
    memory: Tensor  # any view of the storage that holds them
    strides: tuple[int, ...]  # in bytes, from one example to the next, for each level

    def strides_at(self, levels: Levels) -> Sequence[int]:
        if levels == self.levels:
            return self.strides
        own = dict(zip(self.levels, self.strides, strict=True))
        return [own.get(level, 0) for level in levels]

    def describe(self, tensor: Tensor) -> str:
        sizes, shape = [level.size for level in self.levels], list(tensor._sizes)
        return f"batched({sizes} examples of shape {shape}:\n{every_example(tensor)!r})"


def levels_of(values: Iterable[object]) -> Levels:
    levels: Levels = ()
    for value in values:
        if isinstance(value, Tensor) and (batch := value._batch):
            levels = merged(batch.levels, levels) if levels else batch.levels
    return levels


def among_examples(values: Iterable[object]) -> AbstractContextManager[None]:
    """A backward pass may work on examples whose `vmap` has ended. For a pass that is run within
    it, this keeps them apart."""
    return only_active(merged(active_levels(), levels_of(values)))


def require_no_escaped(name: str, value: object) -> None:
    if isinstance(value, Tensor) and value._batch and finished(value._batch.levels):
        raise RuntimeError(
            f"{name}(): the result depends on a tensor that was kept from a vmap that has ended; "
            "return it from that vmap instead"
        )


def spread(tensor: Tensor, levels: Levels, rank: int) -> Tensor:
    """For a kernel: a dimension for each level, and then an example that is padded to `rank`."""
    batch = tensor._batch
    strides = batch.strides_at(levels) if batch else [0] * len(levels)
    return _extension.spread(tensor, [*map(_SIZE, levels)], strides, rank)


def gathered(examples: Tensor, levels: Levels) -> Tensor:
    """The opposite, for new memory. If `examples` is itself a batch, its levels are kept."""
    if examples._batch or examples.is_meta:
        for level in levels:
            examples = hide(examples, level, 0, is_own=True)
        return examples
    count, strides, size = len(levels), examples._strides, examples.dtype.itemsize
    batch = _new(Batch, (levels, examples, tuple(map(size.__mul__, strides[:count]))))
    return _extension.example_view(
        batch, examples, examples._sizes[count:], strides[count:], 0, True
    )


def hide(tensor: Tensor, level: Level, dim: int, is_own: bool = False) -> Tensor:
    """Makes a dimension a level. `is_own` says that nothing else refers to the tensor's memory."""
    sizes, strides = [*tensor._sizes], [*tensor._strides]
    del sizes[dim]
    step = strides.pop(dim) * tensor.dtype.itemsize
    if tensor.is_meta:  # all examples are alike
        return _extension.view("vmap", tensor, sizes, strides, tensor._offset, tensor.dtype._code)
    old = tensor._batch or Batch((), tensor._alias(), ())
    levels, steps = zip(*sorted([*zip(old.levels, old.strides), (level, step)]))  # noqa: B905
    reach = 0 if is_own else tensor._storage_bytes
    return _extension.example_view(
        Batch(levels, old.memory, steps), tensor, sizes, strides, reach, is_own
    )


def expose(tensor: Tensor, level: Level, dim: int) -> Tensor:
    """Makes a level a dimension. A tensor that lacks the level is repeated, with a zero stride."""
    batch, source = tensor._batch, tensor
    sizes, strides = [*tensor._sizes], [*tensor._strides]
    sizes.insert(dim, level.size)
    if batch is None:
        strides.insert(dim, 0)
        return _extension.view("vmap", tensor, sizes, strides, tensor._offset, tensor.dtype._code)
    steps = dict(zip(batch.levels, batch.strides, strict=True))
    has_level = level in steps
    step, rest = divmod(steps.pop(level, 0), tensor.dtype.itemsize)
    if rest and level.size > 1 and tensor._numel:
        raise RuntimeError(f"the examples of vmap are not aligned for {tensor.dtype._name}")
    strides.insert(dim, step)
    if has_level:
        source = batch.memory
        if steps:
            others = Batch(tuple(steps), source, tuple(steps.values()))
            is_own = tensor._epoch > 0
            return _extension.example_view(
                others, tensor, sizes, strides, tensor._storage_bytes, is_own
            )
    return _extension.view("vmap", source, sizes, strides, tensor._offset, tensor.dtype._code)


def widen(name: str, target: Tensor, levels: Levels, overwrites: bool = False) -> None:
    """Before a write: gives each example at these levels its own copy of the target's storage."""
    own = levels_of((target,))
    if own == levels:
        return
    if target._epoch < max(set(levels) - set(own)).epoch:
        raise RuntimeError(
            f"{name}(): under vmap each example has its own result, and they cannot all be "
            "written to a tensor from outside; change a clone() of it, or map over it too"
        )
    size, byte = target._storage_bytes, _dtype.uint8._code
    shape = [*(level.size for level in levels), size]
    memory = _extension.empty(shape, byte, target._device_code)
    if not (overwrites and target.nbytes == size and not target._overlaps_itself()):
        old = _extension.view(name, target, (size,), (1,), 0, byte)
        _extension.copy(name, memory, spread(old, levels, 1), False)
    _extension.set_batch(target, Batch(levels, memory, tuple(_layout.dense_strides(shape)[:-1])))


def without_elements(tensor: Tensor) -> Tensor:
    """Its shape, dtype and levels, and none of its memory."""
    if not (batch := tensor._batch):
        return tensor._meta()
    nothing = _extension.empty((0,), tensor.dtype._code, tensor._device_code)
    hollow = batch._replace(memory=nothing)
    return _extension.example_view(hollow, nothing, tensor._sizes, tensor._strides, 0, False)


def every_example(tensor: Tensor) -> Tensor:
    """The elements of all examples at once, for a check that any of them can fail."""
    for level in reversed(tensor._batch.levels) if tensor._batch else ():
        tensor = expose(tensor, level, 0)
    return tensor


def is_remote(tensor: Tensor) -> bool:
    """Whether reading an element means waiting for a device."""
    return tensor._device_code > _META


def holds_anywhere(condition: Tensor) -> bool:
    """In any element of any example. On the meta device nothing is known to hold."""
    if condition._device_code == _META:
        return False
    every = every_example(condition)
    return bool((every if every._numel == 1 else every.any()).item())


def may_be_non_finite(*tensors: Tensor) -> bool:
    """False only if every element is finite. It sums them, which is cheaper than testing each."""
    first, *others = (each.detach().sum(dtype=each.dtype._real) for each in tensors)
    return holds_anywhere(~sum(others, first).isfinite())
