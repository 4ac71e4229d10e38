"""`backward` and `grad`: what they accept, and where the gradients go."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from contextlib import nullcontext
from typing import Any

import pyops
from pyops import _gate, _geometry
from pyops._node import AccumulateGrad, Node
from pyops._observers import thread
from pyops._tensor import Tensor
from pyops.autograd import _engine
from pyops.autograd._modes import call_in_mode

_Tensors = Tensor | Iterable[Tensor]
_Gradients = Tensor | Sequence[Tensor | None] | None


def _with_nodes(name: str, role: str, tensors: _Tensors) -> list[tuple[Tensor, Node]]:
    pairs = []
    for index, tensor in enumerate((tensors,) if isinstance(tensors, Tensor) else tensors):
        if not isinstance(tensor, Tensor):
            raise TypeError(f"{name}(): {role} {index} is a {type(tensor).__name__}, not a Tensor")
        if (node := tensor._history) is None:
            raise RuntimeError(f"{name}(): {role} {index} does not require grad")
        pairs.append((tensor, node))
    if not pairs:
        raise RuntimeError(f"{name}(): there must be at least one {role}")
    return pairs


def _seed(name: str, output: Tensor, given: Tensor | None) -> Tensor:
    if given is None:
        if output._numel != 1 or output.dtype.is_complex:
            raise RuntimeError(
                f"{name}(): only a real scalar has an implicit gradient; pass one for "
                f"{output._summary}"
            )
        one = _gate.empty_like(output, output.dtype._code, output._device_code)
        _gate.copy(name, one, 1, False)
        return one
    if not isinstance(given, Tensor):
        raise TypeError(
            f"{name}(): a gradient must be a Tensor or None, not {type(given).__name__}"
        )
    if given._sizes != output._sizes or given.dtype.is_complex != output.dtype.is_complex:
        raise RuntimeError(
            f"{name}(): the gradient of {output._summary} cannot be {given._summary}"
        )
    return given if given.dtype is output.dtype else given.to(output.dtype)


def _differentiate(
    name: str,
    outputs: _Tensors,
    gradients: _Gradients,
    targets: Collection[Node] | None,
    retain_graph: bool | None,
    create_graph: bool,
) -> dict[Node, Tensor]:
    roots = _with_nodes(name, "output", outputs)
    if gradients is None or isinstance(gradients, Tensor):
        gradients = [None] * len(roots) if gradients is None else [gradients]
    if len(gradients) != len(roots):
        raise RuntimeError(f"{name}(): got {len(gradients)} gradients for {len(roots)} outputs")
    seeds = _engine.seeded(
        (node, _seed(name, output, given))
        for (output, node), given in zip(roots, gradients, strict=True)
    )
    return _engine.run(
        seeds, targets, create_graph if retain_graph is None else retain_graph, create_graph
    )


def _accumulate(tensor: Tensor, found: dict[Node, Tensor], node: Node) -> None:
    """Takes the gradient out of `found`, so that it can tell whether anything else holds it."""
    total = tensor._grad
    if total is not None and (total._sizes != tensor._sizes or total.dtype is not tensor.dtype):
        raise RuntimeError(
            f"backward(): the grad of {tensor._summary} is {total._summary}; reset it"
        )
    if _gate.grad_enabled() or thread.observers.duals:
        tensor._grad = found.pop(node).clone() if total is None else total + found.pop(node)
    elif total is not None:
        in_place = not (total.requires_grad or total._overlaps_itself())
        tensor._grad = total.add_(found.pop(node)) if in_place else total + found.pop(node)
    else:
        total = found.pop(node)._alias()
        if not (total._owns_alone() and _geometry.has_strides(total, tensor._strides)):
            total = pyops.empty_like(tensor).copy_(total)
        tensor._grad = total


def _owner(node: Node, chosen: dict[Node, Tensor]) -> Tensor | None:
    """The tensor whose `grad` takes what this node received."""
    if isinstance(node, AccumulateGrad):
        leaf = node._tensor()
        return leaf if leaf is not None and leaf._edge is node else None
    if node in chosen:
        return chosen[node]
    return node._hooks.retainer() if node._hooks and node._hooks.retainer else None


def _backward(
    tensors: _Tensors,
    gradients: _Gradients,
    retain_graph: bool | None,
    create_graph: bool,
    inputs: _Tensors | None,
) -> None:
    chosen = (
        None
        if inputs is None
        else {node: t for t, node in _with_nodes("backward", "input", inputs)}
    )
    found = _differentiate("backward", tensors, gradients, chosen, retain_graph, create_graph)
    # Only now does any grad change, so a pass that fails leaves them all as they were.
    owners = {node: _owner(node, chosen or {}) for node in found}
    for node, tensor in owners.items():
        if tensor is not None and found[node]._batch and not node._fits(found[node]):
            raise RuntimeError(
                "backward(): under vmap each example has its own gradient, and they cannot all be "
                "added to one grad; use pyops.func.grad"
            )
    for node, tensor in owners.items():
        if tensor is None:
            continue
        with node._lock if isinstance(node, AccumulateGrad) else nullcontext():
            _accumulate(tensor, found, node)
    for node, tensor in owners.items():
        for hook in list(node._hooks.after_accumulating.values()) if node._hooks else ():
            if tensor is not None and hook(tensor) is not None:
                raise RuntimeError("a hook that runs after accumulating must return None")


def backward(
    tensors: _Tensors,
    grad_tensors: _Gradients = None,
    retain_graph: bool | None = None,
    create_graph: bool = False,
    *,
    inputs: _Tensors | None = None,
) -> None:
    """Adds the gradient of `tensors` to the `grad` of every leaf, or of each of `inputs`.

    `grad_tensors` weights the outputs, and may be left out for real scalars. Saved tensors are
    freed unless `retain_graph` is set. `create_graph` records the pass, and retains the graph.
    """
    arguments = (tensors, grad_tensors, retain_graph, bool(create_graph), inputs)
    call_in_mode(bool(create_graph), _backward, *arguments)


def _batched(
    outputs: _Tensors, inputs: list[Tensor], batches: _Gradients, options: tuple[Any, ...]
) -> tuple[Any, ...]:
    given = [batches] if batches is None or isinstance(batches, Tensor) else list(batches)
    if any(batch is None for batch in given):
        raise RuntimeError("grad(): is_grads_batched needs a batch of gradients for every output")

    def those_used(*gradients: Tensor) -> dict[int, Tensor]:
        found = grad(outputs, inputs, gradients, *options)
        return {index: each for index, each in enumerate(found) if each is not None}

    found = call_in_mode(bool(options[1]), pyops.vmap(those_used), *given)
    return tuple(map(found.get, range(len(inputs))))


def grad(
    outputs: _Tensors,
    inputs: _Tensors,
    grad_outputs: _Gradients = None,
    retain_graph: bool | None = None,
    create_graph: bool = False,
    only_inputs: bool = True,
    allow_unused: bool | None = None,
    is_grads_batched: bool = False,
    materialize_grads: bool = False,
) -> tuple[Tensor, ...]:
    """Returns the gradient of `outputs` for each of `inputs`, and changes no `grad`.

    An input that the outputs do not depend on is an error. With `allow_unused` it gets None, and
    with `materialize_grads` zeros. With `is_grads_batched`, each of `grad_outputs` has a leading
    dimension, which the results get too. The other arguments are those of `backward`.
    """
    pairs = _with_nodes("grad", "input", inputs)
    if is_grads_batched:
        options = (retain_graph, create_graph, only_inputs, allow_unused, False, materialize_grads)
        return _batched(outputs, [tensor for tensor, _ in pairs], grad_outputs, options)
    arguments = (
        outputs,
        grad_outputs,
        {node for _, node in pairs},
        retain_graph,
        bool(create_graph),
    )
    found = call_in_mode(bool(create_graph), _differentiate, "grad", *arguments)
    for index, (tensor, node) in enumerate(pairs):
        if node in found and found[node]._overlaps_itself():  # as that of a sum does
            found[node] = call_in_mode(bool(create_graph), found[node].clone)
        elif node not in found and materialize_grads:
            found[node] = pyops.zeros_like(tensor, requires_grad=bool(create_graph))
        elif node not in found and not allow_unused:
            raise RuntimeError(
                f"grad(): the outputs do not depend on input {index}; pass allow_unused=True to "
                "get None for it"
            )
    return tuple(found.get(node) for _, node in pairs)
