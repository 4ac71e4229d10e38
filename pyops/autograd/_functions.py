"""`backward` and `grad`: what they accept, and where the gradients go."""

from __future__ import annotations

import functools
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import Any

from pyops._core import _geometry, ops
from pyops._core._tensor_base import Tensor
from pyops._exchange._foreign import untraced
from pyops._runtime import _extension
from pyops._runtime._locks import lock_of
from pyops.autograd import _engine
from pyops.autograd._hooks import Hooks
from pyops.autograd._modes import call_in_mode
from pyops.autograd._node import AccumulateGrad, Node
from pyops.autograd._observers import duals_for, open_levels
from pyops.autograd._vmap import vmap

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
        one = _extension.empty_like(output, output.dtype._code, output._device_code)
        _extension.copy(name, one, 1, False)
        return one
    if not isinstance(given, Tensor):
        raise TypeError(
            f"{name}(): a gradient must be a Tensor or None, not {type(given).__name__}"
        )
    is_same_dtype = given.dtype is output.dtype
    is_same_kind = is_same_dtype or given.dtype.is_complex == output.dtype.is_complex
    if not is_same_kind or given._sizes != output._sizes:
        raise RuntimeError(
            f"{name}(): the gradient of {output._summary} cannot be {given._summary}"
        )
    return given if is_same_dtype else given.to(output.dtype)


def _differentiate(
    name: str,
    outputs: _Tensors,
    gradients: _Gradients,
    targets: Collection[Node] | None,
    retain_graph: bool | None,
    create_graph: bool,
    deliver: Callable[[dict[Node, Tensor]], None] | None = None,
) -> dict[Node, Tensor]:
    roots = _with_nodes(name, "output", outputs)
    if gradients is None or isinstance(gradients, Tensor):
        gradients = [None] * len(roots) if gradients is None else [gradients]
    if len(gradients) != len(roots):
        raise RuntimeError(f"{name}(): got {len(gradients)} gradients for {len(roots)} outputs")
    seeds = _engine.seeded(
        [(node, _seed(name, output, gradients[k])) for k, (output, node) in enumerate(roots)]
    )
    retains = create_graph if retain_graph is None else retain_graph
    return _engine.run(seeds, targets, retains, create_graph, deliver)


def _accumulate(tensor: Tensor, found: dict[Node, Tensor], node: Node) -> None:
    """Takes the gradient out of `found`, so that it can tell whether anything else holds it."""
    total = tensor._grad
    if total is not None and (total._sizes != tensor._sizes or total.dtype is not tensor.dtype):
        raise RuntimeError(
            f"backward(): the grad of {tensor._summary} is {total._summary}; reset it"
        )
    if _extension.grad_enabled() or (open_levels and duals_for()):
        tensor._grad = found.pop(node).clone() if total is None else total + found.pop(node)
    elif total is not None:
        in_place = not (total.requires_grad or total._overlaps_itself())
        tensor._grad = total.add_(found.pop(node)) if in_place else total + found.pop(node)
    else:
        total = found.pop(node)._alias()
        if not (total._owns_alone() and _geometry.has_strides(total, tensor._strides)):
            total = ops.empty_like(tensor).copy_(total)
        tensor._grad = total


def _owner(node: Node, chosen: dict[Node, Tensor]) -> Tensor | None:
    """The tensor whose `grad` takes what this node received."""
    if isinstance(node, AccumulateGrad):
        leaf = node._tensor()
        if leaf is None or leaf._edge is node:
            return leaf
        if isinstance(leaf._edge, AccumulateGrad):
            raise RuntimeError(
                f"backward(): a leaf of shape {list(node._output._sizes)} has become "
                f"{leaf._summary} since the forward pass, so it cannot take its gradient"
            )
        return None
    if node in chosen:
        return chosen[node]
    return node._hooks.retainer() if node._hooks and node._hooks.retainer else None


def _deliver(chosen: dict[Node, Tensor], found: dict[Node, Tensor]) -> None:
    """Adds each gradient to its `grad`, and then runs the hooks of those tensors."""
    owners = []
    for node in found:
        if (tensor := _owner(node, chosen)) is None:
            continue
        if found[node]._batch and not node._fits(found[node]):
            raise RuntimeError(
                "backward(): under vmap each example has its own gradient, and they cannot all be "
                "added to one grad; use pyops.func.grad"
            )
        owners.append((node, tensor))
    hooked = []
    for node, tensor in owners:
        with lock_of(tensor):
            _accumulate(tensor, found, node)
        if node._hooks:
            hooked.append((node._hooks, tensor))
    for hooks, _ in hooked:
        for hook in list(hooks.after_pass.values()):
            hook()
    for hooks, tensor in hooked:
        for hook in list(hooks.after_accumulating.values()):
            if hook(tensor) is not None:
                raise RuntimeError("a hook that runs after accumulating must return None")


def _backward(
    tensors: _Tensors,
    gradients: _Gradients,
    retain_graph: bool | None,
    create_graph: bool,
    inputs: _Tensors | None,
) -> None:
    chosen = {} if inputs is None else {n: t for t, n in _with_nodes("backward", "input", inputs)}
    early = functools.partial(_deliver, chosen) if Hooks.may_follow_accumulating else None
    found = _differentiate(
        "backward", tensors, gradients, chosen or None, retain_graph, create_graph, early
    )
    # A grad without such a hook changes only now, so a pass that fails leaves it as it was.
    _deliver(chosen, found)


@untraced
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

    found = call_in_mode(bool(options[1]), vmap(those_used), *given)
    take = functools.partial(call_in_mode, bool(options[1]), _engine.take, found)
    return tuple([take(index) if index in found else None for index in range(len(inputs))])


def _gradients_of(
    outputs: _Tensors,
    inputs: list[tuple[Tensor, Node]],
    gradients: _Gradients,
    retain_graph: bool | None,
    create_graph: bool,
) -> tuple[list[Tensor | None], list[int]]:
    """And the positions of the inputs that got none."""
    targets = {node for _, node in inputs}
    found = _differentiate("grad", outputs, gradients, targets, retain_graph, create_graph)
    results: list[Tensor | None] = []
    unused = []
    for _, node in inputs:
        if node in found:
            found[node] = _engine.take(found, node)  # an input that is listed again gets a copy
        else:
            unused.append(len(results))
        results.append(found.get(node))
    return results, unused


@untraced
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
    """Returns the gradient of `outputs` for each of `inputs`, and changes no `grad`. Each is in
    memory of its own.

    An input that the outputs do not depend on is an error. With `allow_unused` it gets None, and
    with `materialize_grads` zeros. With `is_grads_batched`, each of `grad_outputs` has a leading
    dimension, which the results get too. The other arguments are those of `backward`.
    """
    pairs = _with_nodes("grad", "input", inputs)
    if is_grads_batched:
        options = (retain_graph, create_graph, only_inputs, allow_unused, False, materialize_grads)
        return _batched(outputs, [tensor for tensor, _ in pairs], grad_outputs, options)
    arguments = (outputs, pairs, grad_outputs, retain_graph, bool(create_graph))
    gradients, unused = call_in_mode(bool(create_graph), _gradients_of, *arguments)
    for index in unused:
        if materialize_grads:
            gradients[index] = ops.zeros_like(pairs[index][0], requires_grad=bool(create_graph))
        elif not allow_unused:
            raise RuntimeError(
                f"grad(): the outputs do not depend on input {index}; pass allow_unused=True to "
                "get None for it"
            )
    return tuple(gradients)
