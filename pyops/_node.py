"""The nodes of the graph that autograd records."""

from __future__ import annotations

import threading
import weakref
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Self

from pyops._gate import NodeBase, TensorBase

if TYPE_CHECKING:
    from pyops._tensor import Tensor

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

    def _saved_tensors(self) -> list[Any]:
        return [value for value in self._saved or () if isinstance(value, TensorBase)]

    def _fill(self, values: Sequence[Any]) -> None:
        """Gives a node that was recorded on the meta device its arguments, then its results."""
        raise NotImplementedError

    def __repr__(self) -> str:
        return f"<{self.name()} object at {id(self):#x}>"


class AccumulateGrad(Node):
    """Where the gradient of a leaf arrives."""

    __slots__ = ("_lock", "_tensor")
    _lock: threading.Lock
    _tensor: weakref.ref[Tensor]

    def __new__(cls, tensor: Tensor) -> Self:
        node = super().__new__(cls, tensor, (), ())
        node._lock, node._tensor = threading.Lock(), weakref.ref(tensor)
        return node
