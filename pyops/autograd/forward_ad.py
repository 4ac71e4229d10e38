"""Forward mode on dual tensors. `pyops.func.jvp` is the same, for a function."""

from __future__ import annotations

import threading as _threading
from collections.abc import Iterator as _Iterator
from contextlib import contextmanager as _contextmanager
from typing import NamedTuple as _NamedTuple

from pyops._core import ops as _ops
from pyops._core._tensor_base import Tensor as _Tensor
from pyops.autograd import _entries, _observers

__all__ = ["UnpackedDualTensor", "dual_level", "make_dual", "unpack_dual"]


class UnpackedDualTensor(_NamedTuple):
    primal: _Tensor
    tangent: _Tensor | None


@_contextmanager
def dual_level() -> _Iterator[int]:
    """Within it, operators pass tangents on, in any thread. Levels nest, and it gives this one's
    number."""
    with _observers.new_dual_level() as level:
        yield level.number


def _chosen(name: str, number: int | None) -> _observers.DualLevel:
    """A thread that follows no level means those of the one thread that has opened any."""
    hidden = _observers.thread.observers.hidden
    duals = _observers.duals_for()
    if not duals:
        duals = tuple([level for level in tuple(_observers.open_levels) if level not in hidden])
        if len({level.opener for level in duals}) > 1:
            raise RuntimeError(f"{name}(): several other threads have a dual_level; open one here")
    fitting = [level for level in duals if number in (None, level.number)]
    if not fitting:
        raise RuntimeError(f"{name}(): this needs a dual_level that has not ended")
    own = [level for level in fitting if level.opener == _threading.get_ident()]
    return (own or fitting)[-1]


def make_dual(tensor: _Tensor, tangent: _Tensor, *, level: int | None = None) -> _Tensor:
    """A tensor that shares the memory of `tensor`, and has a tangent until its level ends."""
    return _entries.as_dual("make_dual", tensor, tangent, _chosen("make_dual", level))


def unpack_dual(tensor: _Tensor, *, level: int | None = None) -> UnpackedDualTensor:
    """The value without its tangent at this level, and a copy of the tangent, or None."""
    duals = _observers.duals_for((tensor._node,))
    if not duals:
        return UnpackedDualTensor(tensor, None)
    chosen = _chosen("unpack_dual", level)
    if (tangent := chosen.tangent_at(tensor._node)) is None:
        return UnpackedDualTensor(tensor, None)
    with _observers.observing(duals=tuple(each for each in duals if each is not chosen)):
        return UnpackedDualTensor(_ops._whole(tensor), tangent.clone())
