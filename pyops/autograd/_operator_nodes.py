"""The bases of generated nodes. A node's saved values are its arguments, then its results."""

from __future__ import annotations

import math
import weakref
from collections.abc import Callable, Sequence
from typing import Any, ClassVar, Self

import pyops
from pyops import _dtype, _errors, _gate, _geometry
from pyops._node import Edges, Node
from pyops._tensor import Tensor


def _with_history(value: Any, node: Node | None) -> Any:
    if not isinstance(value, Tensor):
        return value
    tensor = value._alias()
    tensor._edge = node
    return tensor


class FormulaNode(Node):
    """Runs its formulas as tensor operations."""

    __slots__ = ()
    _formulas: ClassVar[tuple[Callable[..., Any], ...]]
    _input_positions: ClassVar[tuple[int, ...]]

    def _intact_values(self) -> tuple[Any, ...]:
        saved = self._saved
        if saved is None:
            raise RuntimeError(
                f"the tensors that {self._operator}() saved were freed by an earlier "
                "backward pass; give that pass retain_graph=True"
            )
        if (changed := self._find_changed()) >= 0:
            raise RuntimeError(
                f"{self._operator}() saved {saved[changed]._summary} for its gradient, and an "
                "in-place operation has changed it since; change a clone() instead"
            )
        return saved

    def _recordable_values(self, results: Edges) -> list[Any]:
        """The saved values, with the histories that they had when they were saved."""
        values = list(self._intact_values())
        positions = (*self._input_positions, *range(-len(results), 0))
        for position, node in zip(positions, self._inputs + results, strict=True):
            values[position] = _with_history(values[position], node)
        return values

    def _backward(self, grad: Any, wanted: Edges, create_graph: bool) -> Sequence[Any]:
        values = self._recordable_values((self,)) if create_graph else self._intact_values()
        return self._gradients((grad,), values, wanted, create_graph)

    def _gradients(
        self,
        grads: Sequence[Tensor],
        values: Sequence[Any],
        wanted: Edges,
        create_graph: bool,
        used: Sequence[bool] = (),
    ) -> Sequence[Any]:
        """Where there are several outputs, `used` says which of them got a gradient."""
        dtype = _dtype.BY_CODE[self._common_code]
        gradients = []
        try:
            for formula, edge in zip(self._formulas, wanted, strict=True):
                gradient = edge and formula(dtype, grads, *values)
                if edge and isinstance(gradient, Tensor) and not edge._fits(gradient):
                    _geometry.broadcast(gradient._sizes, edge._output._sizes)
                gradients.append(gradient)
        except _errors.NAMED_ERRORS as error:
            error.add_note(f"This happened in the derivative of {self._operator}().")
            raise
        return gradients


class FusedNode(FormulaNode):
    """Runs one C kernel for the gradients that are wanted, unless the pass is being recorded."""

    __slots__ = ()
    _kernels: ClassVar[dict[tuple[int, ...], Callable[..., Any]]]  # by the inputs that they serve
    _computed: ClassVar[tuple[int, ...]]  # the other inputs get the result's own gradient

    def _gradients(
        self,
        grads: Sequence[Tensor],
        values: Sequence[Any],
        wanted: Edges,
        create_graph: bool,
        used: Sequence[bool] = (),
    ) -> Sequence[Any]:
        if used:
            values = (*values, *used)
        if create_graph:
            return super()._gradients(grads, values, wanted, True)
        gradients = [grads[0]] * len(wanted)
        computed = self._computed
        if len(computed) > 1 and all([wanted[index] for index in computed]):
            results = self._kernels[computed](self._common_code, *grads, *values)
            for index, gradient in zip(computed, results, strict=True):
                gradients[index] = gradient
            return gradients
        for index in computed:
            if wanted[index] is not None:
                gradients[index] = self._kernels[index,](self._common_code, *grads, *values)
        return gradients


class SelectingNode(FusedNode):
    """For an operator such as clamp. Half types compute in float32, but a half that was clamped to
    0.1 must count as equal to 0.1, so the other inputs are rounded as the result was."""

    __slots__ = ()
    _promoted_positions: ClassVar[tuple[int, ...]]

    def _gradients(
        self,
        grads: Sequence[Tensor],
        values: Sequence[Any],
        wanted: Edges,
        create_graph: bool,
        used: Sequence[bool] = (),
    ) -> Sequence[Any]:
        dtype = _dtype.BY_CODE[self._common_code]
        if dtype in (_dtype.float16, _dtype.bfloat16):
            values = list(values)
            for position in self._promoted_positions:
                if isinstance(value := values[position], Tensor):
                    values[position] = value.to(dtype)
                elif value is not None:
                    values[position] = pyops.full((), value, dtype=dtype).item()
        return super()._gradients(grads, values, wanted, create_graph, used)


class ReductionNode(FormulaNode):
    """Gives the gradients and results their reduced dimensions back, so that they broadcast."""

    __slots__ = ()
    _operand_positions: ClassVar[tuple[int, ...]]
    _dim_position: ClassVar[int | None]
    _implied_dim: ClassVar[int | None] = None  # where the schema has none
    _uses_index: ClassVar[bool]
    _empty_dim_is_all: ClassVar[bool]
    _state: ClassVar[Callable[..., Any] | None] = None  # recomputes `acc`
    _dtype_position: ClassVar[int | None] = None

    @staticmethod
    def _spread(grad: Tensor, shape: tuple[int, ...]) -> Tensor:
        return grad

    def _summed(self, kept: tuple[int, ...]) -> Sequence[bool]:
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
        dims: Sequence[int] = range(len(shape))
        if dim is not None and not (dim == () and self._empty_dim_is_all):
            dims = _geometry.wrap_dims((dim,) if isinstance(dim, int) else dim, len(shape))
        kept = tuple([1 if d in dims else size for d, size in enumerate(shape)])
        reduced = tuple([size if d in dims else 1 for d, size in enumerate(shape)])

        def restored(tensors: Sequence[Tensor | None]) -> list[Any]:
            return [
                t if t is None or t.ndim in (0, len(shape)) else t.reshape(kept) for t in tensors
            ]

        count, index = math.prod(reduced), None
        if self._uses_index:
            index = pyops.arange(count, device=grads[0].device).view(reduced)
        acc = self._accumulators(arguments)
        values = [*arguments, *restored(results), count, index, *restored(acc), *self._summed(kept)]
        grads = [self._spread(grad, shape) for grad in restored(grads)]
        if 0 in grads[0]._sizes and grads[0]._sizes == shape:  # no element has a gradient
            return [grads[0]] * len(wanted)
        gradients = super()._gradients(grads, values, wanted, create_graph, used)
        return [
            g.expand(_geometry.broadcast(g._sizes, shape))
            if edge and isinstance(g, Tensor) and g.ndim <= len(shape)
            else g
            for g, edge in zip(gradients, wanted, strict=True)
        ]


class RowNode(ReductionNode):
    """Its formulas reduce along the row themselves, so the gradients must have the row's length."""

    __slots__ = ()
    _implied_dim = -1

    def _summed(self, kept: tuple[int, ...]) -> Sequence[bool]:
        """For a kernel: which inputs are the same in every row, as a weight vector is. It adds up
        their gradients as it goes, instead of storing one for each row."""
        if not isinstance(self, FusedNode):
            return ()
        shapes = (edge._output._sizes if edge else kept for edge in self._inputs)
        many_rows = math.prod(kept) > 1
        return [
            many_rows
            and all(1 in pair for pair in zip(reversed(shape), reversed(kept), strict=False))
            for shape in shapes
        ]

    @staticmethod
    def _spread(grad: Tensor, shape: tuple[int, ...]) -> Tensor:
        return grad if grad._sizes == shape else grad.expand(shape)


class _SomeGradients(dict[int, Tensor]):
    """The gradients of the outputs that were used, by position."""

    def __add__(self, other: _SomeGradients) -> Self:
        for index, gradient in other.items():
            self[index] = self[index] + gradient if index in self else gradient
        return self


class _Output(Node):
    """One result of an operator that has several."""

    __slots__ = ("__weakref__", "_index")
    _index: int

    def name(self) -> str:
        assert self._inputs[0] is not None
        return self._inputs[0].name()

    def _backward(self, grad: Any, wanted: Edges, create_graph: bool) -> Sequence[Any]:
        return (_SomeGradients({self._index: grad}),)


class _AllOutputs(Node):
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

    def _fits(self, value: object, /) -> bool:
        return True

    def _release(self) -> None:
        self._rule._release()

    def _backward(self, grad: Any, wanted: Edges, create_graph: bool) -> Sequence[Any]:
        device = next(iter(grad.values())).device
        grads = [
            grad[index]
            if index in grad
            else pyops.zeros((), dtype=result.dtype, device=device).expand(result._sizes)
            for index, result in enumerate(self._results)
        ]
        rule = self._rule
        values = (
            rule._recordable_values(tuple(map(self.output, range(len(grads)))))
            if create_graph
            else rule._intact_values()
        )
        return rule._gradients(
            grads, values, wanted, create_graph, [index in grad for index in range(len(grads))]
        )


def record_outputs(
    rule: type[FormulaNode], results: Sequence[Tensor], inputs: Edges, *values: object
) -> None:
    node = _AllOutputs(results[0], inputs, ())
    node._rule = rule(results[0], inputs, _gate.save(*values))
    node._results = [result._meta() for result in results]
    node._outputs = weakref.WeakValueDictionary()
    for index, result in enumerate(results):
        result._edge = node.output(index)
