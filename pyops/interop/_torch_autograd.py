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
    return Pair(tensor, ours.requires_grad_() if record and tensor.requires_grad else ours)


class _Watch(NamedTuple):
    """PyTorch's memory that a pyops node saved. pyops cannot see PyTorch write to it or move it."""

    alias: torch.Tensor
    version: int
    address: int


def _watches(pairs: Iterable[Pair], saved: set[int]) -> list[_Watch]:
    return [
        _Watch(theirs.detach(), theirs._version, theirs.data_ptr())
        for theirs, ours in pairs
        if ours._storage_id in saved and not theirs.is_inference()  # PyTorch refuses to save those
    ]


@dataclass(slots=True)
class _Piece:
    name: str
    inputs: list[Node | None]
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


class _Function(torch.autograd.Function):  # type: ignore[misc]
    @staticmethod
    def forward(ctx: Any, contents: tuple[_Piece, list[Tensor], set[int]], *inputs: Any) -> Any:
        piece, results, taken = contents
        outputs = [lend(result, taken) for result in results]
        piece.watches += _watches(map(Pair, outputs, results), piece.saved)
        ctx.piece = piece
        ctx.set_materialize_grads(False)
        ctx.mark_non_differentiable(
            *(output for output, node in zip(outputs, piece.outputs, strict=True) if node is None)
        )
        if piece.saved:  # otherwise the gradient does not depend on the inputs
            ctx.save_for_backward(*inputs)
        return tuple(outputs)

    @staticmethod
    def backward(ctx: Any, *grads: Any) -> Any:
        piece, record = ctx.piece, torch.is_grad_enabled()
        # Once the piece is freed, asking for the saved tensors raises PyTorch's usual error.
        inputs = ctx.saved_tensors if record or piece is None else ()
        piece.require_intact()
        used = [(n, g) for n, g in zip(piece.outputs, grads, strict=True) if n and g is not None]
        pairs = [paired(g.clone() if g._is_zerotensor() else g, record) for _, g in used]
        ours = [(node, pair.ours) for (node, _), pair in zip(used, pairs, strict=True)]
        seeds = call_in_mode(record, _engine.seeded, ours)
        targets = {node for node in piece.inputs if node is not None}
        # Later pieces share these nodes, so they are freed by dropping them, not by the engine.
        found = call_in_mode(record, _engine.run, seeds, targets, True, record)
        gradients = [found[node] for node in piece.inputs if node in found]
        if record:
            earlier = list(zip(inputs, piece.inputs, strict=False))
            lent = attach(piece.name, gradients, pairs, earlier, piece.watches)
        else:
            lent = _lend_gradients(gradients, pairs, piece.saved)
        if piece.saved and not _keeps_graph():
            ctx.piece = None
        remaining = iter(lent)
        return None, *(next(remaining) if node in found else None for node in piece.inputs)


@cache
def _function_named(operator: str) -> Any:
    """PyTorch shows the class's name in `grad_fn` and in its errors."""
    return type(operator.title().replace("_", ""), (_Function,), {})


def _lend_gradients(
    gradients: list[Tensor], grads: list[Pair], saved: set[int]
) -> list[torch.Tensor]:
    taken = saved | {pair.ours._storage_id for pair in grads}
    lent = []
    for gradient in gradients:
        same = (theirs for theirs, ours in grads if _geometry.same_elements(ours, gradient))
        passed = next(same, None)
        lent.append(lend(gradient, taken) if passed is None else passed)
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
    inputs = [*earlier, *((theirs, ours._edge) for theirs, ours in pairs)]
    piece = _Piece(
        name, [node for _, node in inputs], outputs, saved, [*watches, *_watches(pairs, saved)]
    )
    lent: Sequence[torch.Tensor] = _function_named(name).apply(
        (piece, results, taken), *(tensor for tensor, _ in inputs)
    )
    return lent
