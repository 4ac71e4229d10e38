"""The inputs of a transform: aliases that it can tell from every other use of the same tensors."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from pyops._core import ops
from pyops._core._tensor_base import Tensor
from pyops.autograd._modes import call_in_mode, is_grad_enabled
from pyops.autograd._node import Carrier, Edges, Node
from pyops.autograd._observers import DualLevel, duals_for, with_tangents_of
from pyops.autograd._writes import edge_of


class Entry(Node, operator="alias"):
    __slots__ = ()

    def _backward(self, grad: Any, wanted: Edges, create_graph: bool) -> Sequence[Any]:
        return (grad,)


def _alias(tensor: Tensor, requires_grad: bool) -> Tensor:
    alias, edge = tensor._alias(), edge_of(tensor)
    is_recorded = edge is not None and is_grad_enabled() and tensor.requires_grad
    node = (
        Entry(alias, (edge if is_recorded else None,), ())
        if requires_grad or is_recorded
        else Carrier(alias, (), ())
    )
    alias._edge = with_tangents_of(edge, node, alias) if edge else node
    if edge or requires_grad:  # a change would not reach the tensor's own history
        alias._protection = "an input that is being differentiated"
    return alias


def as_variable(tensor: Tensor) -> Tensor:
    return _alias(tensor, True)


def as_dual(name: str, primal: Any, tangent: Any, level: DualLevel) -> Tensor:
    for value in (primal, tangent):
        if not isinstance(value, Tensor):
            raise TypeError(f"{name}(): expected tensors, not a {type(value).__name__}")
        if not (value.is_floating_point() or value.is_complex()):
            raise ValueError(f"{name}(): expected floating or complex tensors, not {value.dtype}")
    if (primal._sizes, primal.device) != (tangent._sizes, tangent.device) or (
        tangent.dtype._kind > primal.dtype._kind
    ):
        raise RuntimeError(
            f"{name}(): the tangent of {primal._summary} cannot be {tangent._summary}"
        )
    if level.tangent_at(primal._node) is not None:
        raise RuntimeError(f"{name}(): the tensor already has a tangent at this level")
    dual = _alias(primal, False)
    assert dual._edge is not None
    # A copy, so that no later write can change the tangent behind its node's back.
    level.assign(dual._edge, tangent.to(primal.dtype, copy=True))
    return dual


def without_history(value: Any) -> Any:
    """Like `detach`, but it keeps the tangents."""
    if not isinstance(value, Tensor) or not value.requires_grad:
        return value
    if not duals_for((value._node,)):
        return value._alias()
    alias = call_in_mode(False, ops._whole, value)
    alias._view = None
    return alias
