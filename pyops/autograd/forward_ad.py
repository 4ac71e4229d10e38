"""Forward mode on dual tensors. `pyops.func.jvp` is the same, for a function."""

from __future__ import annotations

from collections.abc import Iterator as _Iterator
from contextlib import contextmanager as _contextmanager
from typing import NamedTuple as _NamedTuple

import pyops as _pyops
from pyops import _observers
from pyops._tensor import Tensor as _Tensor
from pyops.autograd import _entries

__all__ = ["UnpackedDualTensor", "dual_level", "make_dual", "unpack_dual"]


class UnpackedDualTensor(_NamedTuple):
    primal: _Tensor
    tangent: _Tensor | None


@_contextmanager
def dual_level() -> _Iterator[int]:
    """Within it, operators pass tangents on. Levels nest, and it gives this one's number."""
    outer, level = _observers.thread.observers.duals, _observers.DualLevel()
    try:
        with _observers.observing(duals=(*outer, level)):
            yield len(outer)
    finally:
        level.tangents.clear()


def _chosen(name: str, level: int | None) -> _observers.DualLevel:
    duals = _observers.thread.observers.duals
    if not duals or (level is not None and not 0 <= level < len(duals)):
        raise RuntimeError(f"{name}(): this needs a dual_level that has not ended")
    return duals[-1 if level is None else level]


def make_dual(tensor: _Tensor, tangent: _Tensor, *, level: int | None = None) -> _Tensor:
    """A tensor that shares the memory of `tensor`, and has a tangent until its level ends."""
    return _entries.as_dual("make_dual", tensor, tangent, _chosen("make_dual", level))


def unpack_dual(tensor: _Tensor, *, level: int | None = None) -> UnpackedDualTensor:
    """The value without its tangent at this level, and a copy of the tangent, or None."""
    duals = _observers.thread.observers.duals
    if not duals:
        return UnpackedDualTensor(tensor, None)
    chosen = _chosen("unpack_dual", level)
    if (tangent := chosen.tangent_at(tensor._node)) is None:
        return UnpackedDualTensor(tensor, None)
    with _observers.observing(duals=tuple(each for each in duals if each is not chosen)):
        return UnpackedDualTensor(_pyops._whole(tensor), tangent.clone())
