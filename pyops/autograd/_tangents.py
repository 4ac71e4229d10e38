"""Forward mode. A node that was just recorded gives its results their tangents.

Unless it has a quicker way, it transposes its backward formula: that is linear in the gradient, so
its own gradient with respect to a dummy is the Jacobian's product with the tangent.
"""

from __future__ import annotations

from collections.abc import Sequence

from pyops._batching.tensors import among_examples, holds_anywhere
from pyops._core import _dtype, _geometry, _limits, ops
from pyops._core._tensor_base import Tensor
from pyops._runtime import _extension
from pyops.autograd import _engine
from pyops.autograd._fitting import fitted
from pyops.autograd._modes import call_in_mode
from pyops.autograd._node import Carrier, Edges, Node
from pyops.autograd._observers import observing, thread


def _dummy(result: Tensor, has_node: bool) -> Tensor:
    """Ones, as a formula may treat a gradient of zero specially."""
    one = _extension.empty((), result.dtype._code, result._device_code)
    _extension.copy("jvp", one, has_node, False)
    dummy = _extension.view("jvp", one, result._sizes, [0] * result.ndim, 0, result.dtype._code)
    return dummy.requires_grad_(has_node)


def _seeds(
    node: Node, tangents: Sequence[Tensor | None], dummies: Sequence[Tensor], outputs: Edges
) -> list[tuple[Tensor, Tensor]]:
    """Each input's gradient, with that input's tangent."""
    wanted = tuple([None if t is None else e for e, t in zip(node._inputs, tangents, strict=True)])
    seeds = []
    gradients = node._adjoint(dummies, wanted, outputs)
    for edge, gradient, tangent in zip(wanted, gradients, tangents, strict=False):
        if edge is None or gradient is None or tangent is None:
            continue
        if type(gradient) is _geometry.Patch:
            view, arguments = gradient.view, gradient.arguments
            gradient, tangent = gradient.values, view(tangent, *arguments)
        elif not edge._fits(gradient):
            gradient = fitted(gradient, edge, dummies[0])
        if gradient.requires_grad:
            seeds.append((gradient, tangent))
        elif holds_anywhere(gradient.abs() > 0):
            raise RuntimeError(
                f"forward mode transposes the gradient of {node.name()}, which is not itself "
                "differentiable"
            )
    return seeds


def _transposed(
    node: Node, tangents: Sequence[Tensor | None], results: Sequence[Tensor], outputs: Edges
) -> list[Tensor | None]:
    dummies = [_dummy(r, output is not None) for r, output in zip(results, outputs, strict=True)]
    with among_examples((*results, *tangents)):
        pairs = call_in_mode(True, _seeds, node, tangents, dummies, outputs)
        seeds = _engine.seeded((g._require_history("jvp"), tangent) for g, tangent in pairs)
        targets = {dummy._edge for dummy in dummies if dummy._edge}
        is_recorded = any(result.requires_grad for result in results)
        found = _engine.run(
            seeds, targets, False, is_recorded or _extension.edges(*tangents) is not None
        )
    moved = [found.get(dummy._edge) if dummy._edge else None for dummy in dummies]
    if node._may_be_nonlinear:
        _require_linear(node, pairs, [tangent for tangent in moved if tangent is not None])
    return moved


def _require_linear(
    node: Node, pairs: Sequence[tuple[Tensor, Tensor]], moved: list[Tensor]
) -> None:
    """For a linear formula, <gradient, tangent> equals <dummy, the result's tangent>."""
    terms = [(gradient._alias().conj() * tangent._alias()).real for gradient, tangent in pairs]
    terms += [-tangent._alias().real for tangent in moved]
    if not terms:
        return
    terms = [term.to(terms[0].device) for term in terms]
    gap = sum(term.sum(dtype=_dtype.float64) for term in terms)
    size = sum(term.abs().sum(dtype=_dtype.float64) for term in terms)
    precision = max(_limits.finfo(term.dtype).eps for term in terms) ** 0.5
    if holds_anywhere(ops.as_tensor(abs(gap) > precision * (size + 1))):
        raise RuntimeError(
            f"forward mode transposes the gradient of {node.name()}, which is not linear; "
            "define jvp()"
        )


def _shaped_like(result: Tensor, tangent: Tensor | complex | None) -> Tensor | None:
    if not isinstance(tangent, Tensor):
        return ops.full_like(result, tangent) if tangent else None
    if tangent.dtype is not result.dtype:
        tangent = tangent.to(result.dtype)
    if tangent._device_code != result._device_code:
        tangent = tangent.to(result.device)
    return tangent if tangent._sizes == result._sizes else tangent.expand(result._sizes)


def _outputs_at_one_level(
    node: Node, tangents: Sequence[Tensor | None], results: Sequence[Tensor], outputs: Edges
) -> list[Tensor | None]:
    try:
        found = node._forward(tangents, outputs)
        if found is None:
            return _transposed(node, tangents, results, outputs)
    except Exception as error:
        error.add_note(f"This happened in forward mode, at {node.name()}.")
        raise
    return [_shaped_like(result, tangent) for result, tangent in zip(results, found, strict=True)]


def propagate(node: Node, results: Sequence[Tensor]) -> None:
    """Each level's tangent is computed with only the outer levels on, so that they follow it."""
    duals, is_enabled = thread.observers.duals, _extension.grad_enabled()
    is_recorded = is_enabled and any(edge and type(edge) is not Carrier for edge in node._inputs)
    for result in () if is_recorded else results:
        result._edge = result._edge and Carrier(result, (), ())
    outputs = tuple([result._edge for result in results])
    for depth, level in enumerate(duals):
        tangents = list(map(level.tangent_at, node._inputs))
        if all(tangent is None for tangent in tangents):
            continue
        with observing(duals=duals[:depth], collected=None, checks_nan=False):
            found = _outputs_at_one_level(node, tangents, results, outputs)
        for output, tangent in zip(outputs, found, strict=True):
            if output is not None:
                level.assign(output, tangent)
