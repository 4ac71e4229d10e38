"""What the extension calls while a thread is observed."""

from __future__ import annotations

from collections.abc import Sequence

from pyops._core._tensor_base import Tensor
from pyops._runtime import _extension
from pyops.autograd import _anomalies, _journal, _kept_values, _tangents  # noqa: F401
from pyops.autograd._node import Carrier, Edges, Node
from pyops.autograd._observers import duals_for, thread


def _choose_edges(edges: Edges) -> Edges | None:
    """Those that a backward pass may follow, and those that have a tangent."""
    if thread.observers.is_inference:
        return None
    duals, records = duals_for(edges), _extension.grad_enabled()
    if records and not duals and Carrier not in map(type, edges):
        return edges

    def is_wanted(edge: Node) -> bool:
        return (records and type(edge) is not Carrier) or any(edge in d.tangents for d in duals)

    chosen = tuple([edge if edge and is_wanted(edge) else None for edge in edges])
    return chosen if any(chosen) else None


def after_recording(node: Node, results: Sequence[Tensor]) -> None:
    observers = thread.observers
    if observers.traces:
        _anomalies.remember(node, results)
    if observers.collected is not None:
        observers.collected.append(node)
    if observers.duals:
        _tangents.propagate(node, results)


def _after_one(result: Tensor) -> None:
    assert result._edge is not None
    after_recording(result._edge, (result,))


_extension.register(
    choose_edges=_choose_edges,
    after_recording=_after_one,
    before_write=_journal.before_write,
    carrier_type=Carrier,
)
