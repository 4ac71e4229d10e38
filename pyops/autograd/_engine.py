"""Walks a graph backwards. It knows no operator, and never recurses."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from typing import Any

import pyops
from pyops import _geometry
from pyops._node import Node
from pyops._tensor import Tensor


def consumers_first(roots: Collection[Node]) -> list[Node]:
    consumers = dict.fromkeys(roots, 0)
    stack = list(roots)
    while stack:
        for node in stack.pop()._inputs:
            if node in consumers:
                consumers[node] += 1
            elif node is not None:
                consumers[node] = 1
                stack.append(node)
    order = []
    stack = [root for root in roots if not consumers[root]]
    while stack:
        order.append(ready := stack.pop())
        for node in ready._inputs:
            if node is not None:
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


def conform(gradient: Tensor | complex, model: Tensor) -> Tensor:
    """Undoes the broadcasting and the promotion that an input went through."""
    if not isinstance(gradient, Tensor):
        gradient = pyops.full((), gradient, dtype=model.dtype)
    if gradient.dtype.is_complex and not model.dtype.is_complex:
        gradient = gradient.real
    sizes = model._sizes
    if gradient._sizes != sizes:
        shape = _geometry.broadcast(gradient._sizes, sizes)
        if gradient._sizes != shape:
            gradient = gradient.expand(shape)
        added = len(shape) - len(sizes)
        dims = tuple([d for d, size in enumerate(shape) if d < added or size != sizes[d - added]])
        if dims:
            gradient = gradient.sum(dims, keepdim=len(dims) > added)
        if gradient._sizes != sizes:
            gradient = gradient.view(sizes)
    return gradient if gradient.dtype is model.dtype else gradient.to(model.dtype)


def _add_patch(patch: _geometry.Patch, total: Tensor | None, model: Tensor) -> Tensor:
    """Changes `total`, so that the gradients of n slices cost no more than one whole tensor."""
    values = patch.values
    if total is not None:
        patch.view(total, *patch.arguments).add_(values)
        return total
    total = pyops.zeros(model._sizes, dtype=model.dtype, device=values.device)
    patch.view(total, *patch.arguments).copy_(values)
    return total


def seeded(gradients: Iterable[tuple[Node, Tensor]]) -> dict[Node, Tensor]:
    """Where a pass starts. An output that is listed twice gets the sum."""
    seeds: dict[Node, Tensor] = {}
    for node, gradient in gradients:
        seeds[node] = seeds[node] + gradient if node in seeds else gradient
    return seeds


def run(
    grads: dict[Node, Any], targets: Collection[Node] | None, retain_graph: bool, create_graph: bool
) -> dict[Node, Tensor]:
    """From the gradients of some nodes to those of the targets or, given none, of every leaf."""
    order = consumers_first(grads)
    useful = None if targets is None else _leading_to(targets, order)
    found = {}
    patched = set()  # the nodes whose sum so far is shared with nothing
    for node in order:
        grad, wanted = grads.pop(node, None), node._inputs
        if grad is None:
            continue
        if not wanted if targets is None else node in targets:
            found[node] = grad
        if useful is not None:
            wanted = tuple([edge if edge in useful else None for edge in wanted])
        if not any(wanted):
            continue
        for edge, gradient in zip(wanted, node._backward(grad, wanted, create_graph)):  # noqa: B905
            if edge is None or gradient is None:
                continue
            if not edge._fits(gradient):
                if type(gradient) is _geometry.Patch:
                    if edge in grads and edge not in patched:
                        grads[edge] = grads[edge].clone()
                    grads[edge] = _add_patch(gradient, grads.get(edge), edge._output)
                    patched.add(edge)
                    continue
                gradient = conform(gradient, edge._output)
            grads[edge] = grads[edge] + gradient if edge in grads else gradient
        if not retain_graph:
            node._release()
    return found
