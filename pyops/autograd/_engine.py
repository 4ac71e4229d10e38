"""Walks a graph backwards. It knows no operator, and never recurses."""

from __future__ import annotations

import heapq
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import Any

from pyops._core._tensor_base import Tensor
from pyops._profiler import recording
from pyops.autograd import _anomalies
from pyops.autograd._fitting import Sums, fitted
from pyops.autograd._hooks import Hooks, through
from pyops.autograd._node import Edges, Node
from pyops.autograd._observers import duals_for, open_levels, thread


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


def _leaves_early(order: list[Node]) -> list[Node]:
    """The same nodes, with short branches first, so that no leaf waits for a deeper layer."""
    heights: dict[Node | None, int] = {}
    for node in reversed(order):
        heights[node] = 1 + max((heights.get(edge, 0) for edge in node._inputs), default=0)
    consumers = Counter(edge for node in order for edge in node._inputs)
    ready = [(heights[node], -node._sequence, node) for node in order if not consumers[node]]
    heapq.heapify(ready)
    order = []
    while ready:
        order.append(node := heapq.heappop(ready)[-1])
        for edge in node._inputs:
            consumers[edge] -= 1
            if edge is not None and edge in heights and not consumers[edge]:
                heapq.heappush(ready, (heights[edge], -edge._sequence, edge))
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
    deliver: Callable[[dict[Node, Tensor]], None] | None = None,
) -> dict[Node, Tensor]:
    """From the gradients of some nodes to those of the targets or, given none, of every leaf. Those
    that a tensor retains are returned too. That of a leaf with a post-accumulate hook goes to
    `deliver` instead, as soon as it is complete."""
    order = consumers_first(grads, min([t._sequence for t in targets]) if targets else 0)
    if deliver and any(node._hooks and node._hooks.wants_early_gradient for node in order):
        order = _leaves_early(order)
    useful = None if targets is None else _leading_to(targets, order)
    is_watched = thread.observers.traces or recording.active
    if open_levels and duals_for([*order, *(seed._node for seed in grads.values())]):
        create_graph = True  # saved tensors need their tangents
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
            if deliver and hooks.wants_early_gradient and (targets is None or node in targets):
                arrived = {node: grad}
                grad = gradient = None  # so that the leaf can take it without a copy
                deliver(arrived)
                continue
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


def run_one(node: Node, grad: Tensor) -> dict[Node, Tensor]:
    """As an unrecorded `run` that retains the graph, for a node whose inputs are all targets. No
    program has seen these nodes, so they have no hooks and no tangents."""
    if thread.observers.traces or recording.active:
        return run({node: grad}, {*filter(None, node._inputs)}, True, False)
    found: dict[Node, Tensor] = {}
    for edge, gradient in zip(node._inputs, node._backward(grad, node._inputs, False)):  # noqa: B905
        if edge is not None and gradient is not None:
            gradient = gradient if edge._fits(gradient) else fitted(gradient, edge, grad)
            found[edge] = found[edge] + gradient if edge in found else gradient
    return found


def take(found: dict[Any, Tensor], key: object) -> Tensor:
    """Takes a gradient out of `found`, in memory that nothing else uses. A node may have passed on
    the very tensor that it was given, or one that it saved."""
    given = found.pop(key)
    gradient = given._alias()
    if given._edge or given._view:
        gradient._edge = given._node
    del given
    if gradient._overlaps_itself():
        return gradient.clone()
    if gradient._is_alone():
        return gradient
    lazy = None if gradient._edge else gradient._lazy_copy()
    return gradient.clone() if lazy is None else lazy
