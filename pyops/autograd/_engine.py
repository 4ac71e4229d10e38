"""A backward pass. csrc/python/engine.c walks the graph, and comes here for what is rare."""

from __future__ import annotations

import heapq
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import Any

from pyops._core._tensor_base import Tensor
from pyops._profiler import recording
from pyops._runtime import _extension
from pyops.autograd import _anomalies
from pyops.autograd._fitting import Sums, fitted
from pyops.autograd._hooks import Hooks, through
from pyops.autograd._node import Edges, Node
from pyops.autograd._observers import duals_for, open_levels, thread


def consumers_first(roots: Collection[Node], since: int = 0) -> list[Node]:
    """Nodes that were made before `since` are left out. They can lead to none made after."""
    return list(_extension.plan_walk(roots, None, since))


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


class _Pass(Sums):
    __slots__ = ("creates_graph", "deliver", "found", "targets")
    creates_graph: bool
    deliver: Callable[[dict[Node, Tensor]], None] | None
    found: dict[Node, Tensor]
    targets: Collection[Node] | None

    def prepare(self, node: Node) -> None:
        """Completes a node's gradient, and shows it to the node's hooks."""
        if node in self.waiting:
            self.settle(node)
        if not (hooks := node._hooks) or node not in self.grads:
            return
        arrived = {node: hooks.on_gradient(self.grads.pop(node))}
        if (
            self.deliver
            and hooks.wants_early_gradient
            and (self.targets is None or node in self.targets)
        ):
            # Nothing else holds the gradient, so the leaf can take it without a copy.
            self.deliver(arrived)
            return
        self.grads.update(arrived)
        if hooks.retainer:
            self.found.update(arrived)

    def watched_step(self, node: Node, grad: Any, wanted: Edges) -> Sequence[Any]:
        """One step, with the node's hooks, the search for anomalies and the profiler."""
        hooks, observers, create_graph = (
            node._hooks or Hooks(),
            thread.observers,
            self.creates_graph,
        )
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
    steps = _extension.plan_walk(grads, targets, 0)
    if deliver and any(node._hooks and node._hooks.wants_early_gradient for node in steps):
        steps = {node: steps[node] for node in _leaves_early(list(steps))}
    if open_levels and duals_for([*steps, *(seed._node for seed in grads.values())]):
        create_graph = True  # saved tensors need their tangents
    is_watched = thread.observers.traces or recording.active is not None
    state = _Pass(grads)
    state.targets, state.creates_graph, state.deliver, state.found = (
        targets,
        create_graph,
        deliver,
        {},
    )
    _extension.walk(
        state,
        steps,
        grads,
        state.waiting,
        state.found,
        targets,
        bool(retain_graph),
        create_graph,
        bool(is_watched),
    )
    return state.found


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
