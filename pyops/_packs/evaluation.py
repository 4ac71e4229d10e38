"""Evaluates a lowered program with tensor operations, where it can have no kernel.

A value is a tensor with one dimension for each of its axes, in the order of `graph.in_order`. An
axis whose extent varies is as long as its greatest, and a mask hides the rest.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

from pyops._batching.tensors import every_example
from pyops._core import _size, ops
from pyops._core._device import device as Device
from pyops._packs.scalar_operations import applied, dtype_of
from pyops._tensor import Tensor

if TYPE_CHECKING:
    from codegen._ir import arrays, folds, graph
    from codegen._ir.graph import Axis, Node
else:
    from pyops.codegen._ir import arrays, folds, graph

_REDUCTIONS = {"add": "sum", "mul": "prod", "maximum": "amax", "minimum": "amin"}
_Values = Mapping["Node", Tensor]


def _aligned(value: Tensor, own: frozenset[Axis], axes: Sequence[Axis]) -> Tensor:
    """With a dimension for each of `axes`, unless it has none and broadcasts as it is."""
    if not value.ndim or len(own) == len(axes):
        return value
    sizes = iter(value.shape)
    return value.view([next(sizes) if axis in own else 1 for axis in axes])


def _operands(node: Node) -> Sequence[Node]:
    if node.op != "array":
        return node.args
    return [*arrays.sizes_of(node), *(n for store in arrays.stores_of(node) for n in store.nodes)]


def greatest(value: Tensor) -> int:
    """Among the examples of a `vmap` too, and at least 0."""
    entries = every_example(value)
    return max(int(entries.max()), 0) if entries.numel() else 0


class Evaluator:
    """`tensors` have the batch's `leading` dimensions or fewer. One that is absent reads as zero.

    Values that follow from the scalars alone stay on the CPU, as 0-dim tensors.
    """

    def __init__(
        self,
        scalars: Mapping[str, complex],
        tensors: Mapping[str, Tensor],
        leading: Sequence[int],
        device: Device,
    ) -> None:
        self._tensors, self._leading, self._device = tensors, leading, device
        self.scalars = {**scalars, graph.BATCH.extent.detail: math.prod(leading)}
        self._extents: dict[Axis, tuple[Tensor, int]] = {}
        self._states: dict[object, Sequence[Tensor]] = {}
        self._solved: dict[Node, Tensor] = {}  # the states of loops

    def evaluate(self, roots: Sequence[Node], given: _Values | None = None) -> list[Tensor]:
        """With `given` inputs, which have one shape, the roots are computed element by element."""
        order = [node for node in graph.walk(roots) if node.op != "store"]
        last_reader = {arg: node for node in order for arg in _operands(node)}
        values = dict(given or {})
        for node in (each for each in order if each not in values):
            if given is not None and node.op != "input":
                values[node] = applied(node, [values[arg] for arg in node.args])
            else:
                values[node] = self._value(node, values)
            for arg in _operands(node):  # each is dropped after its last use
                if last_reader[arg] is node and arg not in roots:
                    values.pop(arg, None)
        return [values[root] for root in roots]

    def _value(self, node: Node, values: _Values) -> Tensor:
        if node.op == "input":
            if axis := graph.axis_of(node):
                return _aligned(self._indices(axis), frozenset({axis}), graph.in_order(axis.axes))
            return ops.full((), self.scalars[node.detail], dtype=dtype_of(node.dtype))
        if node.op == "tensor":
            return self._solved[node] if node in self._solved else self._argument(node)
        if node.op == "array":
            return self._array(node, values)
        if node.op == "fold":
            return self._fold(node, values)
        axes = graph.in_order(node.axes)
        if node.op == "load":
            source, *places = node.args
            return self._load(source, values[source], self._along(axes, places, values))
        return applied(node, self._along(axes, node.args, values))

    @staticmethod
    def _along(axes: Sequence[Axis], nodes: Iterable[Node], values: _Values) -> list[Tensor]:
        return [_aligned(values[node], node.axes, axes) for node in nodes]

    def _extent(self, axis: Axis) -> tuple[Tensor, int]:
        if axis not in self._extents:
            (extent,) = self.evaluate([axis.extent])
            self._extents[axis] = extent, self._length(extent, axis)
        return self._extents[axis]

    def _length(self, extent: Tensor, axis: Axis) -> int:
        return greatest(extent)

    def _size(self, size: Tensor, places: Sequence[Node]) -> int:
        """Of an array's dimension, along which its stores have these places."""
        return greatest(size)

    def _indices(self, axis: Axis) -> Tensor:
        return ops.arange(self._extent(axis)[1], device=self._device)

    def _in_range(self, tested: Iterable[Axis], axes: Sequence[Axis]) -> list[Tensor]:
        """A mask for each tested axis whose extent varies."""
        extents = ((axis, self._extent(axis)[0]) for axis in tested)
        return [
            _aligned(self._indices(axis), frozenset({axis}), axes)
            < _aligned(extent, axis.extent.axes, axes)
            for axis, extent in extents
            if extent.ndim or extent._batch
        ]

    def _expanded(self, value: Tensor, axes: Sequence[Axis]) -> Tensor:
        return value.to(self._device).expand([self._extent(axis)[1] for axis in axes])

    def _argument(self, node: Node) -> Tensor:
        """Its leading dimensions become one. It is not repeated for the items that share it."""
        rank, dtype = len(node.args) - 1, dtype_of(node.dtype)
        if (tensor := self._tensors.get(node.detail)) is None:
            return ops.zeros([0] * (rank + 1), dtype=dtype, device=self._device)
        split = tensor.ndim - rank
        merged = tensor.reshape(math.prod(tensor.shape[:split]), *tensor.shape[split:])
        return merged.to(self._device, dtype)

    def _own_items(self, argument: Node, items: Tensor) -> Tensor:
        """Which item of the argument each item of the batch reads."""
        tensor = self._tensors[argument.detail]
        own = tensor.shape[: tensor.ndim - len(argument.args) + 1]
        numbers = ops.arange(math.prod(own), device=self._device).view(own)
        return self._picked(numbers.expand(self._leading), items)

    def _picked(self, source: Tensor, offsets: Tensor) -> Tensor:
        picked = source.reshape(-1).index_select(0, offsets.to(self._device).reshape(-1))
        return picked.view(offsets.shape)

    @staticmethod
    def _offsets(places: Sequence[Tensor], sizes: Sequence[int]) -> tuple[Tensor, Tensor]:
        """Where the entries are in row-major order, and which of them exist."""
        offsets, exist = ops.tensor(0), ops.tensor(True)
        for place, size in zip(places, sizes, strict=True):
            inside = place.long().clamp(0, max(size - 1, 0))
            offsets, exist = offsets * size + inside, exist & (inside == place) & (size > 0)
        return offsets, exist

    def _load(self, node: Node, source: Tensor, places: list[Tensor]) -> Tensor:
        if not source.numel() or not math.prod(self._leading):
            shape = _size.broadcast_shapes(*(place.shape for place in places))
            return ops.zeros(shape, dtype=source.dtype, device=self._device)
        if node.op == "tensor" and node not in self._solved:
            places[0] = self._own_items(node, places[0])
        offsets, exist = self._offsets(places, source.shape)
        return ops.where(exist, self._picked(source, offsets), source.new_zeros(()))

    def _array(self, node: Node, values: _Values) -> Tensor:
        sizes = [
            self._size(values[size], [store.places[dim] for store in arrays.stores_of(node)])
            for dim, size in enumerate(arrays.sizes_of(node))
        ]
        count, combiner = math.prod(sizes), node.detail.combiner
        (identity,) = self.evaluate([folds.identity_of(combiner, node.dtype)])
        # One entry more takes the terms that are masked.
        result = identity.to(self._device).repeat(count + 1)
        for store in arrays.stores_of(node):
            axes = graph.in_order(graph.axes_of(store.nodes))
            guard, value, *places = self._along(axes, store.nodes, values)
            offsets, exist = self._offsets(places, sizes)
            for mask in (guard, *self._in_range(axes, axes)):
                exist = exist & mask
            offsets, value = (
                self._expanded(each, axes).reshape(-1)
                for each in (ops.where(exist, offsets, count), value)
            )
            if combiner == "_overlay":  # negated, as in scalar_operations.py
                result = -(-result).scatter_add(0, offsets, -value)
            else:
                result = result.scatter_reduce(0, offsets, value, _REDUCTIONS[combiner])
        return result[:count].view(sizes)

    def _fold(self, node: Node, values: _Values) -> Tensor:
        key = (node.args, node.detail._replace(component=0))
        if key not in self._states:
            self._states[key] = self._folded(node, values)
        # Only the other parts of a state are worth remembering.
        state = self._states[key] if len(node.detail.combine) > 1 else self._states.pop(key)
        part: Tensor = state[node.detail.component]
        return part.to(dtype_of(node.dtype))

    def _folded(self, node: Node, values: _Values) -> Sequence[Tensor]:
        """Combines neighbours in rounds. Unlike `sum`, that rounds alike in any layout, which
        matters to the gradient of a maximum: it tests recomputed terms for equality."""
        fold, axes = node.detail, graph.in_order(node.axes.union(node.bound))
        starts, masks = self.evaluate(fold.identity), self._in_range(node.bound, axes)
        dims = [axes.index(axis) for axis in node.bound]
        terms = []
        for term, start in zip(self._along(axes, node.args, values), starts, strict=False):
            for mask in masks:
                term = ops.where(mask, term, start)
            first = self._expanded(term, axes).movedim(dims, [*range(len(dims))])
            terms.append(first.flatten(0, len(dims) - 1))
        inputs = [n for side in "ab" for n in folds.state_inputs(side, fold.combine)]
        while (length := len(terms[0])) != 1:
            if length % 2 or not length:
                pads = (start.to(self._device).expand(1, *terms[0].shape[1:]) for start in starts)
                terms = [ops.cat(pair) for pair in zip(terms, pads, strict=True)]
            if length:
                sides = [term[side::2] for side in (0, 1) for term in terms]
                merged = self.evaluate(fold.combine, dict(zip(inputs, sides, strict=True)))
                terms = [each.to(self._device).expand(sides[0].shape) for each in merged]
        return [term[0] for term in terms]
