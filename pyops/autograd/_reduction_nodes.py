"""The bases of the generated nodes of reductions, scans and row-wise operators."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any, ClassVar

from pyops._core import _dtype, _geometry, ops
from pyops._core._tensor_base import Tensor
from pyops.autograd._node import Edges
from pyops.autograd._operator_nodes import FormulaNode, FusedNode


def _restored(tensors: Sequence[Tensor | None], kept: tuple[int, ...]) -> list[Any]:
    restored = []
    for each in tensors:
        restored.append(each if each is None or each.ndim in (0, len(kept)) else each.reshape(kept))
    return restored


def _is_alike_in_rows(sizes: tuple[int, ...], kept: tuple[int, ...]) -> bool:
    return all([1 in pair for pair in zip(sizes[::-1], kept[::-1], strict=False)])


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
        state, arguments = type(self)._state, list(arguments)
        assert state is not None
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
        shape: tuple[int, ...] = ()
        for position in self._operand_positions:
            if isinstance(operand := arguments[position], Tensor):
                shape = _geometry.broadcast(shape, operand._sizes) if shape else operand._sizes
        dim = self._implied_dim if self._dim_position is None else arguments[self._dim_position]
        dims = (dim,) if isinstance(dim, int) else dim
        if dims is None or (not dims and self._empty_dim_is_all):
            dims = range(len(shape))
        kept = _geometry.kept_shape(shape, dims)
        count, index = 1, None
        for d in dims if shape else ():
            count *= shape[d]
        if self._uses_index:
            others = {*range(len(shape))}.difference(_geometry.wrap_dims(dims, len(shape)))
            index = ops.arange(count, device=grads[0].device).view(
                _geometry.kept_shape(shape, others)
            )
        acc = _restored(self._accumulators(arguments), kept) if type(self)._state else ()
        grads = _restored(grads, kept)
        if 0 in shape and not any(wanted[i] for i in self._per_row):  # no element has a gradient
            return [grads[0].expand(shape)] * len(wanted)
        values = [*arguments, *_restored(results, kept), count, index, *acc]
        values += self._row_values(grads[0], shape, kept)
        gradients = [*super()._gradients(grads, values, wanted, create_graph, used)]
        for i, g in enumerate(gradients):
            if wanted[i] and isinstance(g, Tensor) and g.ndim <= len(shape):
                g, extent = (_restored([g], kept)[0], kept) if i in self._per_row else (g, shape)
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
        values: list[Any] = [grad if grad._sizes == shape else grad.expand(shape)]
        for i, edge in enumerate(self._inputs):
            may_be_summed = edge is not None and i not in self._per_row and math.prod(kept) > 1
            values.append(may_be_summed and edge and _is_alike_in_rows(edge._output._sizes, kept))
        return values
