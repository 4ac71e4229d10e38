"""Walks a graph backwards. It knows no operator, and never recurses."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from typing import Any

from pyops._hooks import Hooks, through
from pyops._node import Edges, Node
from pyops._observers import thread
from pyops._profiler import recording
from pyops._tensor import Tensor
from pyops.autograd import _anomalies
from pyops.autograd._fitting import Sums, fitted


def consumers_first(roots: Collection[Node], since: int = 0) -> list[Node]:
    """Nodes that were made before `since` are left out. They can lead to none made after."""
    roots = [root for root in roots if root._sequence >= since]
    consumers, stack = dict.fromkeys(roots, 0), roots.copy()
    while stack:
        for node in stack.pop()._inputs:
            if node in consumers:
                consumers[node] += 1
            elif node is not None and (not since or node._sequence >= since):
                consumers[node] = 1
                stack.append(node)
    order = []
    stack = [root for root in roots if not consumers[root]]
    while stack:
        order.append(ready := stack.pop())
        for node in ready._inputs:
            if node in consumers:
                consumers[node] = left = consumers[node] - 1
                if not left:
                    stack.append(node)
    return order


def _leading_to(targets: Iterable[Node], order: list[Node]) -> set[Node]:
    useful = set(targets)
    for node in reversed(order):
        if not useful.isdisjoint(node._inputs):
            useful.add(node)
    return useful


def _watched_step(node: Node, grad: Any, wanted: Edges, create_graph: bool) -> Sequence[Any]:
    """One step, with the node's hooks, the search for anomalies and the profiler."""
    hooks, observers = node._hooks or Hooks(), thread.observers
    grads = through(hooks.before, node._listed(grad))
    if (grad := node._unlisted(grads)) is None:
        return ()
    gradients: Sequence[Any]
    try:
        if recorder := recording.active:
            gradients = recorder.timed(
                node.name(), "backward", node._backward, grad, wanted, create_graph
            )
        else:
            gradients = node._backward(grad, wanted, create_graph)
    except Exception as error:
        if observers.traces:
            error.add_note(f"This happened in {node.name()}. {_anomalies.origin_of(node)}")
        raise
    if node._step is not node or not (hooks.after or observers.checks_nan):
        return gradients
    gradients = [
        None if edge is None or gradient is None else fitted(gradient, edge, grad)
        for edge, gradient in zip(wanted, gradients, strict=False)
    ]
    for position, gradient in enumerate(gradients if observers.checks_nan else ()):
        if gradient is not None and _anomalies.has_nan(gradient):
            raise _anomalies.nan_error(node, position, reversed(consumers_first((node,))))
    return through(hooks.after, gradients, grads)


def seeded(gradients: Iterable[tuple[Node, Tensor]]) -> dict[Node, Tensor]:
    """Where a pass starts. An output that is listed twice gets the sum."""
    seeds: dict[Node, Tensor] = {}
    for node, gradient in gradients:
        seeds[node] = seeds[node] + gradient if node in seeds else gradient
    return seeds


def run(
    grads: dict[Node, Any],
    targets: Collection[Node] | None,
    retain_graph: bool,
    create_graph: bool,
) -> dict[Node, Tensor]:
    """From the gradients of some nodes to those of the targets or, given none, of every leaf. Those
    that a tensor retains are returned too."""
    order = consumers_first(grads, min([t._sequence for t in targets]) if targets else 0)
    useful = None if targets is None else _leading_to(targets, order)
    is_watched = thread.observers.traces or recording.active
    create_graph = create_graph or bool(thread.observers.duals)  # saved tensors need their tangents
    found, sums = {}, Sums(grads)
    waiting = sums.waiting
    for node in order:
        if waiting and node in waiting:
            sums.settle(node)
        grad, wanted, hooks = grads.pop(node, None), node._inputs, node._hooks
        if grad is None:
            continue
        if hooks:
            grad = hooks.on_gradient(grad)
        if (not wanted if targets is None else node in targets) or (hooks and hooks.retainer):
            found[node] = grad
        if useful is not None:
            wanted = tuple([edge if edge in useful else None for edge in wanted])
        if not any(wanted):
            continue
        if hooks or is_watched:
            gradients = _watched_step(node, grad, wanted, create_graph)
        else:
            gradients = node._backward(grad, wanted, create_graph)
        for edge, gradient in zip(wanted, gradients):  # noqa: B905
            if edge is None or gradient is None:
                continue
            if edge._fits(gradient):
                grads[edge] = grads[edge] + gradient if edge in grads else gradient
            else:
                sums.add(edge, gradient, grad)
        gradients = ()  # so that each is freed as soon as it has been used
        if not retain_graph:
            node._release()
    return found
