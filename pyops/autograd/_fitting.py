"""Makes what a formula returns into a gradient like the input that it is for."""

from __future__ import annotations

from typing import Any

from pyops._core import _device, _geometry, ops
from pyops._core._tensor_base import Tensor
from pyops.autograd import _vmap_boundary
from pyops.autograd._node import Node
from pyops.autograd._products import Product, Waiting
from pyops.autograd._vmap_sums import Summable


def home_of(model: Tensor, gradient: Tensor) -> _device.device:
    """The device of the tensor that `model` describes, unless this pass only works out shapes."""
    home = _device.BY_CODE[model._home_code]
    return gradient.device if gradient.is_meta or home is _device.META else home


def _conformed(gradient: Tensor, model: Tensor) -> Tensor:
    """Undoes the broadcasting and the promotion that an input went through."""
    if gradient.dtype.is_complex and not model.dtype.is_complex:
        gradient = gradient.real
    sizes = model._sizes
    if gradient._sizes != sizes:
        shape = _geometry.broadcast(gradient._sizes, sizes)
        if gradient._sizes != shape:
            gradient = gradient.expand(shape)
        added = len(shape) - len(sizes)
        dims = tuple([d for d, size in enumerate(shape) if d < added or size != sizes[d - added]])
        if dims:
            gradient = gradient.sum(dims, keepdim=len(dims) > added)
        if gradient._sizes != sizes:
            gradient = gradient.view(sizes)
    if gradient._device_code != model._home_code:  # it was moved, or was a 0-dim CPU tensor
        gradient = gradient.to(home_of(model, gradient))
    return gradient if gradient.dtype is model.dtype else gradient.to(model.dtype)


def _add_patch(patch: _geometry.Patch, total: Tensor | None, edge: Node) -> Tensor:
    """Changes `total`, so that the gradients of n slices cost no more than one whole tensor."""
    values, model = patch.values, edge._output
    if values._batch or edge._levels:
        values = _vmap_boundary.settled(values, edge._levels)
    if values._device_code != model._home_code:
        values = values.to(home_of(model, values))  # the leaf has moved since
    if total is not None:
        patch.view(total, *patch.arguments).add_(values)
        return total
    total = ops.zeros(model._sizes, dtype=model.dtype, device=values.device)
    patch.view(total, *patch.arguments).copy_(values)
    return total


def fitted(gradient: Any, edge: Node, grad: Any) -> Tensor:
    """What a node returned for `grad`, as a tensor like the input that it is the gradient of."""
    if type(gradient) is _geometry.Patch:
        return _add_patch(gradient, None, edge)
    if type(gradient) is Product:
        gradient = gradient.computed()
    elif type(gradient) is Summable:
        gradient = gradient.summed(_vmap_boundary.surplus(gradient.levels, edge._levels))
    model = edge._output
    if not isinstance(gradient, Tensor):
        like = grad if isinstance(grad, Tensor) else next(iter(grad.values()))
        gradient = ops.full((), gradient, dtype=model.dtype, device=like.device)
    gradient = _conformed(gradient, model)
    return (
        _vmap_boundary.settled(gradient, edge._levels)
        if gradient._batch or edge._levels
        else gradient
    )


class Sums:
    """Adds to one pass's `grads` the gradients that are not yet like their inputs."""

    __slots__ = ("_grads", "_patched", "waiting")

    def __init__(self, grads: dict[Node, Any]) -> None:
        self._grads = grads
        self._patched: set[Node] = set()  # the nodes whose sum so far is shared with nothing
        self.waiting: dict[Node, Waiting] = {}  # each must be settled before its sum is read

    def add(self, edge: Node, gradient: Any, grad: Any) -> None:
        grads = self._grads
        if type(gradient) is _geometry.Patch:
            if edge in grads and edge not in self._patched:
                grads[edge] = grads[edge].clone()
            grads[edge] = _add_patch(gradient, grads.get(edge), edge)
            self._patched.add(edge)
        elif edge not in grads:
            grads[edge] = fitted(gradient, edge, grad)
        elif type(gradient) is not Product or gradient.left.dtype is not edge._output.dtype:
            grads[edge] = grads[edge] + fitted(gradient, edge, grad)
        elif self.waiting.setdefault(edge, Waiting()).add(gradient):
            self.settle(edge)

    def settle(self, edge: Node) -> None:
        total = self.waiting.pop(edge).total()
        self._grads[edge] = self._grads[edge] + fitted(total, edge, total)
