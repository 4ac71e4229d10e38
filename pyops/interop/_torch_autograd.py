"""A piece of pyops's graph as one node of PyTorch's.

With `create_graph`, the backward pass extends the pyops graph, and the extension becomes another
such node. So there are gradients of any order, and nothing is computed twice.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

import torch

from pyops import _geometry
from pyops._node import Node
from pyops._tensor import Tensor
from pyops.autograd import _engine
from pyops.autograd._modes import call_in_mode
from pyops.interop._torch_memory import borrow, lend

_keeps_graph = getattr(torch._C._autograd, "_get_current_graph_task_keep_graph", lambda: True)


class Pair(NamedTuple):
    """One tensor, as each library sees it."""

    theirs: torch.Tensor
    ours: Tensor


def paired(tensor: torch.Tensor, record: bool) -> Pair:
    ours = borrow(tensor)
    if record and tensor.requires_grad:
        ours._edge = Node(ours, (), ())  # a leaf, whose gradient only a piece asks for
    return Pair(tensor, ours)


# PyTorch's memory that a pyops node saved, with its version and address. pyops cannot see PyTorch
# write to it or move it.
_Watch = tuple[torch.Tensor, int, int]


def _watches(pairs: Iterable[tuple[torch.Tensor, Tensor]], saved: set[int]) -> list[_Watch]:
    return [
        (theirs.detach(), theirs._version, theirs.data_ptr())
        for theirs, ours in pairs
        if ours._storage_id in saved and not theirs.is_inference()  # PyTorch refuses to save those
    ]


@dataclass(slots=True)
class _Piece:
    name: str
    inputs: Sequence[Node | None]
    outputs: list[Node | None]
    saved: set[int]  # the storages that its nodes hold
    watches: list[_Watch]

    def require_intact(self) -> None:
        for alias, version, address in self.watches:
            if (alias._version, alias.data_ptr()) != (version, address):
                raise RuntimeError(
                    f"{self.name}() saved a tensor of shape {list(alias.shape)} for its gradient, "
                    "and an in-place operation has changed it since; change a clone() instead"
                )

    def pulled_back(self, grads: Sequence[Any], record: bool) -> tuple[list[Pair], dict[Node, Any]]:
        """The outputs' gradients as each library sees them, and those of the inputs."""
        pairs, seeds = [], []
        for node, grad in zip(self.outputs, grads, strict=True):
            if node is not None and grad is not None:
                pairs.append(pair := paired(grad.clone() if grad._is_zerotensor() else grad, record))
                seeds.append((node, pair.ours))
        targets = set(filter(None, self.inputs))
        # Later pieces share these nodes, so they are freed by dropping them, not by the engine.
        return pairs, _engine.run(_engine.seeded(seeds), targets, True, record)


class _Function(torch.autograd.Function):  # type: ignore[misc]
    @staticmethod
    def forward(ctx: Any, contents: tuple[_Piece, list[Tensor], set[int]], *inputs: Any) -> Any:
        piece, results, taken = contents
        outputs = [lend(result, taken) for result in results]
        ctx.piece = piece
        ctx.set_materialize_grads(False)
        if None in piece.outputs:
            pairs = zip(outputs, piece.outputs, strict=True)
            ctx.mark_non_differentiable(*[output for output, node in pairs if node is None])
        if piece.saved:  # otherwise the gradient does not depend on the inputs
            piece.watches += _watches(zip(outputs, results, strict=True), piece.saved)
            ctx.save_for_backward(*inputs)
        return tuple(outputs)

    @staticmethod
    def backward(ctx: Any, *grads: Any) -> Any:
        piece, record = ctx.piece, torch.is_grad_enabled()
        # Once the piece is freed, asking for the saved tensors raises PyTorch's usual error.
        inputs = ctx.saved_tensors if record or piece is None else ()
        piece.require_intact()
        pairs, found = call_in_mode(record, piece.pulled_back, grads, record)
        gradients = [found[node] for node in piece.inputs if node in found]
        if record:
            earlier = list(zip(inputs, piece.inputs, strict=False))
            lent = attach(piece.name, gradients, pairs, earlier, piece.watches)
        else:
            lent = _lend_gradients(gradients, pairs, piece.saved)
        if piece.saved and not _keeps_graph():
            ctx.piece = None
        remaining = iter(lent)
        return None, *[next(remaining) if node in found else None for node in piece.inputs]


@cache
def _function_named(operator: str) -> Any:
    """PyTorch shows the class's name in `grad_fn` and in its errors."""
    return type(operator.title().replace("_", ""), (_Function,), {})


def _lend_gradients(
    gradients: list[Tensor], grads: list[Pair], saved: set[int]
) -> list[torch.Tensor]:
    given = {ours._storage_id for _, ours in grads}
    taken, lent = saved | given, []
    for gradient in gradients:
        sharers = grads if gradient._storage_id in given else ()
        same = [theirs for theirs, ours in sharers if _geometry.same_elements(ours, gradient)]
        lent.append(same[0] if same else lend(gradient, taken))
    return lent


def attach(
    name: str,
    results: list[Tensor],
    pairs: Sequence[Pair],
    earlier: Sequence[tuple[torch.Tensor, Node | None]] = (),
    watches: Sequence[_Watch] = (),
) -> Sequence[torch.Tensor]:
    """Gives PyTorch results whose history ends at the pairs, or at an earlier piece's inputs."""
    outputs = [result._history for result in results]
    taken = {pair.ours._storage_id for pair in pairs}
    if not any(outputs):
        return [lend(result, taken) for result in results]
    nodes = _engine.consumers_first({node for node in outputs if node is not None})
    saved = {value._storage_id for node in nodes for value in node._saved_tensors()} - {0}
    if earlier:
        taken |= saved
    inputs, edges = zip(*earlier, *[(theirs, ours._edge) for theirs, ours in pairs], strict=True)
    piece = _Piece(name, edges, outputs, saved, [*watches, *_watches(pairs, saved)])
    lent: Sequence[torch.Tensor] = _function_named(name).apply((piece, results, taken), *inputs)
    return lent
