"""A piece of pyops's graph as one node of PyTorch's.

With `create_graph`, the backward pass extends the pyops graph, and the extension becomes another
such node. So there are gradients of any order, and nothing is computed twice.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import cache
from itertools import repeat
from operator import attrgetter
from typing import Any

import torch

from pyops._core import _geometry
from pyops._tensor import Tensor
from pyops.autograd import _engine
from pyops.autograd._modes import call_in_mode
from pyops.autograd._node import Node
from pyops.interop._torch_memory import borrow, lend

_keeps_graph = getattr(torch._C._autograd, "_get_current_graph_task_keep_graph", lambda: True)
_history, _storage_id = attrgetter("_history"), attrgetter("_storage_id")


Pair = tuple[torch.Tensor, Tensor]  # one tensor, as each library sees it


def paired(tensor: torch.Tensor, record: bool) -> Pair:
    ours = borrow(tensor)
    if record and tensor.requires_grad:
        ours._edge = Node(ours, (), ())  # a leaf, whose gradient only a piece asks for
    return tensor, ours


class _Piece:
    """The nodes from some results back to PyTorch's tensors."""

    __slots__ = ("inputs", "name", "outputs", "saved", "watches")

    def __init__(self, name: str, inputs: list[Node | None], outputs: list[Node | None]) -> None:
        self.name, self.inputs, self.outputs = name, inputs, outputs
        first = outputs[0]
        # Most calls record one node, which then needs no walk.
        is_one_step = len(outputs) == 1 and _is_direct(first, inputs)
        nodes = [*filter(None, outputs)]
        self.saved: set[int] = set()  # the storages that the nodes hold
        for node in nodes if is_one_step else _engine.consumers_first(set(nodes)):
            self.saved.update(map(_storage_id, node._saved_tensors()))
        self.saved.discard(0)
        # PyTorch's memory among those, with its version and address. pyops cannot see PyTorch
        # write to it or move it.
        self.watches: list[tuple[torch.Tensor, int, int]] = []

    def watch(self, pairs: Iterable[Pair]) -> None:
        for theirs, ours in pairs:
            # PyTorch refuses to save an inference tensor.
            if ours._storage_id in self.saved and not theirs.is_inference():
                self.watches.append((theirs.detach(), theirs._version, theirs.data_ptr()))

    def require_intact(self) -> None:
        for alias, version, address in self.watches:
            if alias._version != version or alias.data_ptr() != address:
                raise RuntimeError(
                    f"{self.name}() saved a tensor of shape {list(alias.shape)} for its gradient, "
                    "and an in-place operation has changed it since; change a clone() instead"
                )

    def pulled_back(self, grads: Sequence[Any], record: bool) -> tuple[list[Pair], dict[Node, Any]]:
        """The outputs' gradients as each library sees them, and those of the inputs."""
        pairs, seeds = [], []
        for node, grad in zip(self.outputs, grads, strict=True):
            if node is not None and grad is not None:
                pairs.append(paired(grad.clone() if grad._is_zerotensor() else grad, record))
                seeds.append((node, pairs[-1][1]))
        # Later pieces share these nodes, so they are freed by dropping them, not by the engine.
        return pairs, _engine.run(_engine.seeded(seeds), {*filter(None, self.inputs)}, True, record)


def _is_direct(node: Node | None, inputs: list[Node | None]) -> bool:
    """Whether it reads nothing but leaves that are among the inputs."""
    if node is None or node in inputs:
        return False
    for edge in node._inputs:
        if edge is not None and (edge._inputs or edge not in inputs):
            return False
    return True


class _Function(torch.autograd.Function):  # type: ignore[misc]
    @staticmethod
    def forward(ctx: Any, contents: tuple[_Piece, list[Tensor], set[int]], *inputs: Any) -> Any:
        piece, results, taken = contents
        outputs = tuple(map(lend, results, repeat(taken)))
        ctx.piece = piece
        ctx.set_materialize_grads(False)
        if None in piece.outputs:
            pairs = zip(outputs, piece.outputs, strict=True)
            ctx.mark_non_differentiable(*[output for output, node in pairs if node is None])
        if piece.saved:  # otherwise the gradient does not depend on the inputs
            piece.watch(zip(outputs, results, strict=True))
            ctx.save_for_backward(*inputs)
        return outputs

    @staticmethod
    def backward(ctx: Any, *grads: Any) -> Any:
        piece, record = ctx.piece, torch.is_grad_enabled()
        # Once the piece is freed, asking for the saved tensors raises PyTorch's usual error.
        inputs = ctx.saved_tensors if record or piece is None else ()
        piece.require_intact()
        pairs, found = call_in_mode(record, piece.pulled_back, grads, record)
        if record:
            earlier = list(zip(inputs, piece.inputs, strict=False))
            lent = attach(piece.name, [*found.values()], pairs, earlier, piece)
        else:
            lent = _lend_gradients(found.values(), pairs, piece.saved)
        if piece.saved and not _keeps_graph():
            ctx.piece = None
        return None, *map(dict(zip(found, lent, strict=True)).get, piece.inputs)


@cache
def _function_named(operator: str) -> Any:
    """PyTorch shows the class's name in `grad_fn` and in its errors."""
    return type(operator.title().replace("_", ""), (_Function,), {})


def _lend_gradients(
    gradients: Iterable[Tensor], grads: list[Pair], saved: set[int]
) -> list[torch.Tensor]:
    taken, lent = saved.copy(), []
    for _, ours in grads:
        taken.add(ours._storage_id)
    for gradient in gradients:
        for theirs, ours in grads if gradient._storage_id in taken else ():
            if _geometry.same_elements(ours, gradient):
                lent.append(theirs)
                break
        else:
            lent.append(lend(gradient, taken))
    return lent


def attach(
    name: str,
    results: list[Tensor],
    pairs: Sequence[Pair],
    earlier: Sequence[tuple[torch.Tensor, Node | None]] = (),
    extended: _Piece | None = None,
) -> Sequence[torch.Tensor]:
    """Gives PyTorch results whose history ends at the pairs, or at the `earlier` inputs of the
    piece that this one extends."""
    outputs = [*map(_history, results)]
    taken, tensors, edges = set(), [], []
    for theirs, edge in earlier:
        tensors.append(theirs)
        edges.append(edge)
    for theirs, ours in pairs:
        taken.add(ours._storage_id)
        tensors.append(theirs)
        edges.append(ours._edge)
    if not any(outputs):
        return [*map(lend, results, repeat(taken))]
    piece = _Piece(name, edges, outputs)
    if extended:
        piece.watches += extended.watches
        taken |= piece.saved
    piece.watch(pairs)
    lent: Sequence[torch.Tensor] = _function_named(name).apply((piece, results, taken), *tensors)
    return lent
