"""The history of an operator that has several results."""

from __future__ import annotations

import weakref
from collections.abc import Sequence
from typing import Any, Self

from pyops._batching.tensors import without_elements
from pyops._core import _dtype, ops
from pyops._core._tensor_base import Tensor
from pyops._runtime import _extension
from pyops.autograd._node import Edges, Node
from pyops.autograd._observers import IDLE, thread
from pyops.autograd._operator_nodes import FormulaNode
from pyops.autograd._recording import after_recording


class _SomeGradients(dict[int, Tensor]):
    """The gradients of the outputs that were used, by position."""

    def __add__(self, other: _SomeGradients) -> Self:
        for index, gradient in other.items():
            self[index] = self[index] + gradient if index in self else gradient
        return self

    def add_to(self, sums: Any, edge: Node) -> None:
        sums.add_as_it_is(edge, self)


class _Output(Node):
    """One result of an operator that has several."""

    __slots__ = ("_context", "_index")
    _index: int
    _context: object  # of a Function, if it is one's result

    @property
    def _as_grad_fn(self) -> Any:
        return getattr(self, "_context", self)

    def name(self) -> str:
        assert self._inputs[0] is not None
        return self._inputs[0].name()

    @property
    def _step(self) -> Node:
        assert self._inputs[0] is not None
        return self._inputs[0]

    def _fill(self, values: Sequence[Any]) -> None:
        assert isinstance(self._inputs[0], AllOutputs)
        self._inputs[0]._rule._fill(values)

    def _backward(self, grad: Any, wanted: Edges, create_graph: bool) -> Sequence[Any]:
        return (_SomeGradients({self._index: grad}),)


class AllOutputs(Node):
    """Waits for the gradients of all results, and then runs the operator's own node once."""

    __slots__ = ("_outputs", "_results", "_rule")
    _rule: FormulaNode
    _results: list[Tensor]  # without their elements
    _outputs: weakref.WeakValueDictionary[int, _Output]

    def name(self) -> str:
        return self._rule.name()

    def output(self, index: int) -> _Output | None:
        node = self._outputs.get(index)
        if node is None and self._results[index].dtype._kind >= _dtype.FLOATING:
            node = self._outputs[index] = _Output(self._results[index], (self,), ())
            node._index = index
        return node

    def _saved_tensors(self) -> list[Any]:
        return self._rule._saved_tensors()

    @property
    def _may_be_nonlinear(self) -> bool:
        return self._rule._may_be_nonlinear

    def _listed(self, grad: Any) -> Sequence[Tensor | None]:
        return [grad.get(index) for index in range(len(self._results))]

    def _unlisted(self, grads: Sequence[Tensor | None]) -> Any:
        return _SomeGradients({i: grad for i, grad in enumerate(grads) if grad is not None}) or None

    def _adjoint(self, grads: Sequence[Tensor], wanted: Edges, results: Edges) -> Sequence[Any]:
        return self._rule._adjoint(grads, wanted, results)

    def _forward(self, tangents: Sequence[Any], results: Edges) -> Sequence[Any] | None:
        return self._rule._forward(tangents, results)

    def _release(self) -> None:
        self._rule._release()

    def _values(self, with_histories: bool) -> Sequence[Any]:
        if not with_histories:
            return self._rule._intact_values()
        return self._rule._recordable_values(tuple(map(self.output, range(len(self._results)))))

    def _backward(self, grad: Any, wanted: Edges, create_graph: bool) -> Sequence[Any]:
        grads, used = [], []
        for index, result in enumerate(self._results):
            used.append(index in grad)
            if not used[-1]:
                zero = ops.full((), 0, dtype=result.dtype, device=next(iter(grad.values())).device)
            grads.append(grad[index] if used[-1] else zero.expand(result._sizes))
        return self._rule._gradients(grads, self._values(create_graph), wanted, create_graph, used)


def attach(
    rule: FormulaNode, results: Sequence[Tensor], kind: type[AllOutputs] = AllOutputs
) -> AllOutputs:
    node = kind(results[0], rule._inputs, ())
    node._rule, node._outputs = rule, weakref.WeakValueDictionary()
    node._results = [without_elements(result) for result in results]
    for index, result in enumerate(results):
        result._edge = node.output(index)
    if thread.observers is not IDLE:
        after_recording(node, results)
    return node


def record_outputs(
    rule: type[FormulaNode], results: Sequence[Tensor], inputs: Edges, *values: object
) -> None:
    attach(rule(results[0], inputs, _extension.save(*values)), results)


_extension.register(record_outputs=record_outputs)


def rule_of(node: Node) -> Node:
    """The node that holds what an operator saved."""
    return node._rule if isinstance(node, AllOutputs) else node
