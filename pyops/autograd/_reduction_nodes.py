"""The bases of the generated nodes of reductions, scans and row-wise operators."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any, ClassVar

from pyops._core import _dtype, _geometry, ops
from pyops._core._tensor_base import Tensor
from pyops.autograd._node import Edges
from pyops.autograd._operator_nodes import FormulaNode, FusedNode


class ReductionNode(FormulaNode):
    """Gives the gradients and results their reduced dimensions back, so that they broadcast."""

    __slots__ = ()
    _is_pointwise = False
    _operand_positions: ClassVar[tuple[int, ...]]
    _dim_position: ClassVar[int | None]
    _implied_dim: ClassVar[int | None] = None  # where the schema has none
    _uses_index: ClassVar[bool]
    _empty_dim_is_all: ClassVar[bool]
    _state: ClassVar[Callable[..., Any] | None] = None  # recomputes `acc`
    _dtype_position: ClassVar[int | None] = None
    _per_row: ClassVar[tuple[int, ...]] = ()  # the inputs that have one value a row

    def _row_values(
        self, grad: Tensor, shape: tuple[int, ...], kept: tuple[int, ...]
    ) -> Sequence[Any]:
        return ()

    def _accumulators(self, arguments: Sequence[Any]) -> Sequence[Tensor]:
        if (state := type(self)._state) is None:
            return ()
        arguments = list(arguments)
        if self._dtype_position is not None:
            arguments[self._dtype_position] = _dtype.BY_CODE[self._common_code]
        acc = state(*arguments)
        return (acc,) if isinstance(acc, Tensor) else acc

    def _gradients(
        self,
        grads: Sequence[Tensor],
        values: Sequence[Any],
        wanted: Edges,
        create_graph: bool,
        used: Sequence[bool] = (),
    ) -> Sequence[Any]:
        arguments, results = values[: -len(grads)], values[-len(grads) :]
        operands = (arguments[position] for position in self._operand_positions)
        shape = _geometry.broadcast(*(t._sizes for t in operands if isinstance(t, Tensor)))
        dim = self._implied_dim if self._dim_position is None else arguments[self._dim_position]
        dims = (
            () if dim == () and not self._empty_dim_is_all else _geometry.row_dims(dim, len(shape))
        )
        kept = tuple([1 if d in dims else size for d, size in enumerate(shape)])
        reduced = tuple([size if d in dims else 1 for d, size in enumerate(shape)])

        def restored(tensors: Sequence[Tensor | None]) -> list[Any]:
            return [
                t if t is None or t.ndim in (0, len(shape)) else t.reshape(kept) for t in tensors
            ]

        count, index = math.prod(reduced), None
        if self._uses_index:
            index = ops.arange(count, device=grads[0].device).view(reduced)
        acc = self._accumulators(arguments)
        grads = restored(grads)
        if 0 in shape and not any(wanted[i] for i in self._per_row):  # no element has a gradient
            return [grads[0].expand(shape)] * len(wanted)
        values = [*arguments, *restored(results), count, index, *restored(acc)]
        values += self._row_values(grads[0], shape, kept)
        gradients = list(super()._gradients(grads, values, wanted, create_graph, used))
        for i, g in enumerate(gradients):
            if wanted[i] and isinstance(g, Tensor) and g.ndim <= len(shape):
                g, extent = (restored([g])[0], kept) if i in self._per_row else (g, shape)
                if g._sizes != extent:
                    g = g.expand(_geometry.broadcast(g._sizes, extent))
                gradients[i] = g
        return gradients


class RowNode(ReductionNode):
    """Its formulas reduce along the row themselves."""

    __slots__ = ()
    _implied_dim = -1

    def _row_values(
        self, grad: Tensor, shape: tuple[int, ...], kept: tuple[int, ...]
    ) -> Sequence[Any]:
        """For a kernel: a tensor that gives the rows their shape, and which inputs are the same in
        every row, as a weight vector is. It adds up their gradients as it goes, instead of storing
        one for each row."""
        if not isinstance(self, FusedNode):
            return ()
        shapes = (edge._output._sizes if edge else kept for edge in self._inputs)
        many_rows = math.prod(kept) > 1
        summed = [
            many_rows
            and i not in self._per_row
            and all(1 in pair for pair in zip(reversed(sizes), reversed(kept), strict=False))
            for i, sizes in enumerate(shapes)
        ]
        return [grad if grad._sizes == shape else grad.expand(shape), *summed]
