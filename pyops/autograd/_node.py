"""The nodes of the graph that autograd records."""

from __future__ import annotations

import weakref
from collections.abc import Sequence
from typing import Any, ClassVar, Self

from pyops._core import _device
from pyops._core._tensor_base import Tensor
from pyops._runtime._extension import NodeBase, TensorBase
from pyops.autograd._hooks import Hook, RemovableHandle, hooks_of

Edges = tuple["Node | None", ...]


class Node(NodeBase):
    """One step of a tensor's history. `_inputs` has the node of each input that needs a gradient.

    A node refers to no tensor that refers to it, so a graph never needs the cycle collector.
    """

    __slots__ = ()
    _operator: ClassVar[str]

    def __init_subclass__(cls, operator: str = "") -> None:
        if operator:
            cls._operator = operator
            cls.__name__ = cls.__qualname__ = operator.title().replace("_", "") + "Backward0"

    def name(self) -> str:
        return type(self).__name__

    def _backward(self, grad: Any, wanted: Edges, create_graph: bool) -> Sequence[Any]:
        """A gradient for each input that is not None in `wanted`; the other items are ignored."""
        raise NotImplementedError

    def _adjoint(self, grads: Sequence[Tensor], wanted: Edges, results: Edges) -> Sequence[Any]:
        """As `_backward` when it is recorded, for results that have these nodes."""
        return self._backward(grads[0], wanted, True)

    def _forward(self, tangents: Sequence[Any], results: Edges) -> Sequence[Any] | None:
        """The results' tangents, or None to have them found by transposing `_adjoint`."""
        return None

    @property
    def _may_be_nonlinear(self) -> bool:
        """Whether nothing has checked that `_backward` is linear in its gradient."""
        return False

    @property
    def _step(self) -> Node:
        """The node that computes the inputs' gradients."""
        return self

    @property
    def _as_grad_fn(self) -> Any:
        """What a program sees of it."""
        return self

    def _listed(self, grad: Any) -> Sequence[Tensor | None]:
        """What `_backward` is given, as a gradient for each result."""
        return (grad,)

    def _unlisted(self, grads: Sequence[Tensor | None]) -> Any:
        return grads[0]

    @property
    def next_functions(self) -> tuple[tuple[Any, int], ...]:
        """For each input, its node and which of that node's results it is."""
        edges = (None if type(edge) is Carrier else edge for edge in self._step._inputs)
        return tuple((edge and edge._as_grad_fn, getattr(edge, "_index", 0)) for edge in edges)

    def register_prehook(self, hook: Hook) -> RemovableHandle:
        """`hook(grad_outputs)` runs before this step, and may return other gradients."""
        return RemovableHandle(hooks_of(self._step).before, hook)

    def register_hook(self, hook: Hook) -> RemovableHandle:
        """`hook(grad_inputs, grad_outputs)` runs after it, and may return other `grad_inputs`."""
        return RemovableHandle(hooks_of(self._step).after, hook)

    def _saved_tensors(self) -> list[Any]:
        return [value for value in self._saved or () if isinstance(value, TensorBase)]

    def _fill(self, values: Sequence[Any]) -> None:
        """Gives a node that was recorded on the meta device its arguments, then its results."""
        raise NotImplementedError

    def __repr__(self) -> str:
        return f"<{self.name()} object at {id(self):#x}>"


class AccumulateGrad(Node):
    """Where the gradient of a leaf arrives."""

    __slots__ = ("_tensor",)
    _tensor: weakref.ref[Tensor]

    def __new__(cls, tensor: Tensor) -> Self:
        node = super().__new__(cls, tensor, (), ())
        node._tensor = weakref.ref(tensor)
        return node

    def _following(self, tensor: Tensor) -> AccumulateGrad:
        """The node of the leaf as it is now. If only its dtype or device has changed, that is still
        this one, so the graphs that were recorded earlier give it their gradients."""
        old, levels = self._output, tensor._batch.levels if tensor._batch else None
        was_meta = old._home_code == _device.META._code
        if (old._sizes, self._levels, was_meta) == (tensor._sizes, levels, tensor.is_meta):
            self._refit(tensor)
            return self
        node = AccumulateGrad(tensor)
        node._hooks = self._hooks  # they are the tensor's, whatever its shape
        return node

    @property
    def variable(self) -> Tensor | None:
        """The leaf, unless it has been freed."""
        return self._tensor()


class Carrier(Node):
    """The node of a tensor that has a tangent but no history. Only forward mode sees it."""

    __slots__ = ()
