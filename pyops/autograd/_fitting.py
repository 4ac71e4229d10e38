"""Makes what a formula returns into a gradient like the input that it is for."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from pyops._core import _device, _geometry, ops
from pyops._core._tensor_base import Tensor
from pyops.autograd import _vmap_boundary
from pyops.autograd._node import Node
from pyops.autograd._products import Waiting


def home_of(model: Tensor, gradient: Tensor) -> _device.device:
    """The device of the tensor that `model` describes, unless this pass only works out shapes."""
    home = _device.BY_CODE[model._home_code]
    return gradient.device if gradient.is_meta or home is _device.META else home


def _conformed(gradient: Tensor, model: Tensor) -> Tensor:
    """Undoes the broadcasting and the promotion that an input went through."""
    if gradient.dtype.is_complex and not model.dtype.is_complex:
        gradient = gradient.real
    if (given := gradient._sizes) != (sizes := model._sizes):
        if (shape := _geometry.broadcast(given, sizes)) != given:
            gradient = gradient.expand(shape)
        if shape != sizes:
            added = len(shape) - len(sizes)
            dims = [*range(added)]
            for d, size in enumerate(sizes, added):
                if size != shape[d]:
                    dims.append(d)
            gradient = gradient.sum(dims, len(dims) > added)
        if gradient.ndim != len(sizes):
            gradient = gradient.view(sizes)
    if gradient._device_code != model._home_code:  # it was moved, or was a 0-dim CPU tensor
        gradient = gradient.to(home_of(model, gradient))
    return gradient if gradient.dtype is model.dtype else gradient.to(model.dtype)


def fitted(gradient: Any, edge: Node, grad: Any) -> Tensor:
    """What a node returned for `grad`, as a tensor like the input that it is the gradient of."""
    sums = Sums({})
    sums.add(edge, gradient, grad)
    return sums.grads[edge]  # type: ignore[no-any-return]


class Sums:
    """Adds to one pass's `grads` the gradients that are not yet like their inputs.

    A lazy gradient has a method `add_to(sums, edge)`, which calls the cheapest of those here.
    """

    __slots__ = ("_patched", "grads", "waiting")

    def __init__(self, grads: dict[Node, Any]) -> None:
        self.grads = grads
        self._patched: set[Node] = set()  # the nodes whose sum so far is shared with nothing
        self.waiting: dict[Node, Waiting] = {}  # each must be settled before its sum is read

    def add(self, edge: Node, gradient: Any, grad: Any) -> None:
        if isinstance(gradient, Tensor):
            self.add_tensor(edge, gradient)
        elif add_to := getattr(gradient, "add_to", None):
            add_to(self, edge)
        else:
            like = grad if isinstance(grad, Tensor) else next(iter(grad.values()))
            self.add_tensor(
                edge, ops.full((), gradient, dtype=edge._output.dtype, device=like.device)
            )

    def add_as_it_is(self, edge: Node, gradient: Any) -> None:
        grads = self.grads
        grads[edge] = grads[edge] + gradient if edge in grads else gradient

    def add_tensor(self, edge: Node, gradient: Tensor) -> None:
        gradient = _conformed(gradient, edge._output)
        if gradient._batch or edge._levels:
            gradient = _vmap_boundary.settled(gradient, edge._levels)
        self.add_as_it_is(edge, gradient)

    def add_within(
        self, edge: Node, values: Tensor, view: Callable[..., Tensor], arguments: tuple[Any, ...]
    ) -> None:
        """Changes the sum, so that the gradients of n slices cost no more than one whole tensor."""
        grads, model = self.grads, edge._output
        if values._batch or edge._levels:
            values = _vmap_boundary.settled(values, edge._levels)
        if values._device_code != model._home_code:
            values = values.to(home_of(model, values))  # the leaf has moved since
        if edge not in grads:
            grads[edge] = ops.zeros(model._sizes, dtype=model.dtype, device=values.device)
            view(grads[edge], *arguments).copy_(values)
        else:
            grads[edge] = grads[edge] if edge in self._patched else grads[edge].clone()
            view(grads[edge], *arguments).add_(values)
        self._patched.add(edge)

    def add_product(self, edge: Node, left: Tensor, right: Tensor) -> None:
        if edge not in self.grads or left.dtype is not edge._output.dtype:
            self.add_tensor(edge, ops._matmul(left, right))
        elif self.waiting.setdefault(edge, Waiting()).add(left, right):
            self.settle(edge)

    def settle(self, edge: Node) -> None:
        self.add_tensor(edge, self.waiting.pop(edge).total())
