"""Operations that every rank takes part in. None has a gradient."""

from __future__ import annotations

import enum
import operator
from collections.abc import Iterator, Sequence
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

import pyops
from pyops._core import _dtype
from pyops._runtime import _errors, _extension
from pyops._serialization import bytes_of
from pyops._tensor import Tensor
from pyops.distributed._group import Group, current

_LONGEST_MESSAGE = 1 << 30  # bytes; before MPI 4, counts have 32 bits


class ReduceOp(enum.Enum):
    """How `all_reduce` combines the ranks' elements."""

    SUM = "SUM"
    AVG = "AVG"
    PRODUCT = "PROD"
    MIN = "MIN"
    MAX = "MAX"


def described(name: str, tensor: Tensor) -> str:
    if not isinstance(tensor, Tensor):
        raise TypeError(f"{name}(): expected a Tensor, not {_errors.type_name(tensor)}")
    if tensor.is_meta:
        raise RuntimeError(f"{name}(): a tensor on the meta device has no elements to send")
    if tensor._batch:
        raise RuntimeError(f"{name}(): a tensor under vmap cannot be sent")
    return f"{tensor.dtype._name} {list(tensor.shape)}"


def _staged(tensor: Tensor, dtype: _dtype.dtype | None = None) -> Tensor:
    """Its elements in a row on the CPU, in their own memory if they are there already."""
    return tensor.detach().to("cpu", dtype).contiguous().view(-1)


def _room_for(tensor: Tensor) -> Tensor:
    return pyops.empty(tensor.numel(), dtype=tensor.dtype)


class _Received(pyops.autograd.Function):
    """Ends the history of a tensor that other ranks have changed."""

    @staticmethod
    def forward(ctx: Any, tensor: Tensor) -> Tensor:
        ctx.mark_dirty(tensor)
        return tensor

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> NoReturn:
        raise RuntimeError(
            "a collective has changed this tensor, and has no gradient; call backward() before it, "
            "or give it a detached copy"
        )


def _store(tensor: Tensor, staged: Tensor) -> None:
    tensor.detach().copy_(staged.view(tensor.shape))
    if not _extension.base_or_self(tensor).is_leaf:
        _Received.apply(tensor)


def _parts(array: NDArray[Any]) -> Iterator[NDArray[Any]]:
    step = _LONGEST_MESSAGE // array.itemsize
    return (array[start : start + step] for start in range(0, len(array), step))


def reduce_in_place(group: Group, array: NDArray[Any], op: str) -> None:
    for part in _parts(array):
        group.communicator.Allreduce(group.mpi.IN_PLACE, part, getattr(group.mpi, op))


def _broadcast(group: Group, raw: NDArray[np.uint8], source: int) -> None:
    for part in _parts(raw):
        group.communicator.Bcast(part, source)


def all_reduce(tensor: Tensor, op: ReduceOp = ReduceOp.SUM) -> None:
    """Replaces the tensor, on every rank, by the sum or other combination of all of theirs."""
    group, own = current("all_reduce"), described("all_reduce", tensor)
    if not isinstance(op, ReduceOp):
        raise TypeError(f"all_reduce(): op must be a ReduceOp, not {op!r}")
    kind, compares = tensor.dtype._kind, op in (ReduceOp.MIN, ReduceOp.MAX)
    if (op is ReduceOp.AVG and kind < _dtype.FLOATING) or (compares and kind == _dtype.COMPLEX):
        raise RuntimeError(f"all_reduce(): {op.name} is not defined for {tensor.dtype._name}")
    staged = _staged(tensor, tensor.dtype._real if kind == _dtype.FLOATING else None).clone()
    array = staged.numpy()
    name = "SUM" if op is ReduceOp.AVG else op.value
    if kind == _dtype.BOOL:
        name = "LOR" if name in ("SUM", "MAX") else "LAND"
    # MPI leaves open what a NaN does to a comparison.
    is_nan = np.isnan(array) if compares and kind == _dtype.FLOATING else None
    group.agree(f"all_reduce({own}, {op.name})")
    reduce_in_place(group, array, name)
    if is_nan is not None:
        reduce_in_place(group, is_nan, "LOR")
        array[is_nan] = np.nan
    _store(tensor, staged.div_(group.size) if op is ReduceOp.AVG else staged)


def broadcast(tensor: Tensor, src: int) -> None:
    """Copies the tensor of rank `src` into that of every other."""
    group, own = current("broadcast"), described("broadcast", tensor)
    if not 0 <= (src := operator.index(src)) < group.size:
        raise ValueError(f"broadcast(): there is no rank {src} among {group.size}")
    staged = _staged(tensor) if group.rank == src else _room_for(tensor)
    raw = bytes_of(staged)
    group.agree(f"broadcast({own}, src={src})")
    _broadcast(group, raw, src)
    if group.rank != src:
        _store(tensor, staged)


def follow_first_rank(tensor: Tensor) -> None:
    """Like `broadcast`, but the same bits are not written again. That would spoil a graph that has
    saved a constant, and an expanded or read-only one cannot be written at all."""
    own = _staged(tensor)
    broadcast(first := own.clone(), 0)
    if not np.array_equal(bytes_of(first), bytes_of(own)):
        _store(tensor, first)


def all_gather(tensor_list: Sequence[Tensor], tensor: Tensor) -> None:
    """Fills item `i` of the list, on every rank, with the tensor of rank `i`."""
    group, own = current("all_gather"), described("all_gather", tensor)
    expected = [described("all_gather", each) for each in tensor_list]
    if len(expected) != group.size:
        raise ValueError(f"all_gather(): {group.size} ranks cannot fill {len(expected)} tensors")
    if expected[group.rank] != own:
        raise RuntimeError(f"all_gather(): item {group.rank} is {expected[group.rank]}, not {own}")
    gathered = [_room_for(each) for each in tensor_list]
    gathered[group.rank].copy_(_staged(tensor))
    group.agree(f"all_gather([{', '.join(expected)}])")
    for rank, staged in enumerate(gathered):
        _broadcast(group, bytes_of(staged), rank)
    for target, staged in zip(tensor_list, gathered, strict=True):
        _store(target, staged)


def barrier() -> None:
    """Returns once every rank has called it."""
    current("barrier").agree("barrier()")
