"""The bases of generated nodes. A node's saved values are its arguments, then its results."""

from __future__ import annotations

import weakref
from collections.abc import Callable, Sequence
from typing import Any, ClassVar

from pyops._core import _dtype, _geometry, ops
from pyops._core._tensor_base import Tensor
from pyops._runtime import _errors, _extension
from pyops.autograd._node import Edges, Node

# For a node whose saved tensors a checkpoint has dropped: what computes them again.
REFILLS: weakref.WeakKeyDictionary[Node, Callable[[], tuple[Any, ...]]] = (
    weakref.WeakKeyDictionary()
)


def with_history(value: Any, node: Node | None) -> Any:
    if not isinstance(value, Tensor):
        return value
    tensor = value._alias()
    tensor._edge = node
    return tensor


class _SharedPass(list[Tensor]):
    """The results' gradients, and what the formulas of one pass have computed for each other."""

    def __init__(self, grads: Sequence[Tensor]) -> None:
        super().__init__(grads)
        self._known: dict[int, Any] = {}

    def once(self, key: int, compute: Callable[[], Any]) -> Any:
        if key not in self._known:
            self._known[key] = compute()
        return self._known[key]


class FormulaNode(Node):
    """Runs its formulas as tensor operations."""

    __slots__ = ()
    _formulas: ClassVar[tuple[Callable[..., Any], ...]]
    _input_positions: ClassVar[tuple[int, ...]]
    _shares_values: ClassVar[bool] = False

    def _intact_values(self) -> tuple[Any, ...]:
        saved = self._saved
        if saved is None and (refill := REFILLS.pop(self, None)):
            saved = self._saved = refill()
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

    def _fill(self, values: Sequence[Any]) -> None:
        saved = list(self._intact_values())
        for position, (old, value) in enumerate(zip(saved, values, strict=False)):
            if isinstance(old, Tensor):  # a `per_row` argument has gained dimensions
                saved[position] = value if old.ndim == value.ndim else value.view(old._sizes)
        self._saved = _extension.save(*saved)

    def _recordable_values(self, results: Edges) -> list[Any]:
        """The saved values, with the histories that they had when they were saved."""
        values = list(self._intact_values())
        positions = (*self._input_positions, *range(-len(results), 0))
        for position, node in zip(positions, self._inputs + results, strict=True):
            values[position] = with_history(values[position], node)
        return values

    def _backward(self, grad: Any, wanted: Edges, create_graph: bool) -> Sequence[Any]:
        values: Sequence[Any] | None = self._saved
        if create_graph:
            values = self._recordable_values((self,))
        elif values is None or self._find_changed() >= 0:
            values = self._intact_values()
        return self._gradients((grad,), values, wanted, create_graph)

    def _adjoint(self, grads: Sequence[Tensor], wanted: Edges, results: Edges) -> Sequence[Any]:
        used = [node is not None for node in results] if len(results) > 1 else ()
        return self._gradients(grads, self._recordable_values(results), wanted, True, used)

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
        if self._shares_values:
            grads = _SharedPass(grads)
        try:
            for index, edge in enumerate(wanted):
                gradient = edge and self._formulas[index](dtype, grads, *values)
                if edge and isinstance(gradient, Tensor) and not edge._fits(gradient):
                    _geometry.broadcast(gradient._sizes, edge._output._sizes)
                gradients.append(gradient)
        except _errors.NAMED_ERRORS as error:
            error.add_note(f"This happened in the derivative of {self._operator}().")
            raise
        return gradients


class ListNode(FormulaNode):
    """Its inputs are the items of one list. Its formula sees their shapes, and gives a list."""

    __slots__ = ()

    def _recordable_values(self, results: Edges) -> list[Any]:
        values = list(self._intact_values())
        for position, node in enumerate(results, -len(results)):
            values[position] = with_history(values[position], node)
        return values

    def _gradients(
        self,
        grads: Sequence[Tensor],
        values: Sequence[Any],
        wanted: Edges,
        create_graph: bool,
        used: Sequence[bool] = (),
    ) -> Sequence[Any]:
        gradients = tuple(self._formulas[0](_dtype.BY_CODE[self._common_code], grads, *values))
        if len(gradients) != len(wanted):
            raise RuntimeError(
                f"the derivative of {self._operator}() gives {len(gradients)} gradients for a "
                f"list of {len(wanted)} tensors"
            )
        return gradients


class FusedNode(FormulaNode):
    """Runs one C kernel for the gradients that are wanted, unless the pass is being recorded."""

    __slots__ = ()
    _kernels: ClassVar[dict[tuple[int, ...], Callable[..., Any]]]  # by the inputs that they serve
    _computed: ClassVar[tuple[int, ...]]  # the other inputs get the result's own gradient
    _is_pointwise: ClassVar[bool] = True

    def _forward(self, tangents: Sequence[Any], results: Edges) -> Sequence[Any] | None:
        """A real pointwise Jacobian is diagonal, and so its own transpose."""
        given = [(index, t) for index, t in enumerate(tangents) if t is not None]
        is_complex = self._output.is_complex() or _dtype.BY_CODE[self._common_code].is_complex
        if len(results) > 1 or not self._is_pointwise or is_complex:
            return None
        if any(tangent.is_complex() for _, tangent in given):
            return None
        values = self._recordable_values(results)
        records = _extension.edges(*values, *tangents) is not None
        total: Any = None
        for index, tangent in given:
            wanted = tuple([edge if i == index else None for i, edge in enumerate(self._inputs)])
            if tangent.dtype is not self._output.dtype:
                tangent = tangent.to(self._output.dtype)
            term = self._gradients((tangent,), values, wanted, records)[index]
            total = term if total is None else total + term
        return (total,)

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
        computed, kernels = self._computed, self._kernels
        if len(computed) == len(wanted) == 1:
            return (kernels[computed](self._common_code, *grads, *values),)
        gradients = [grads[0]] * len(wanted)
        if len(computed) > 1 and (len(kernels) == 1 or all(map(wanted.__getitem__, computed))):
            results = kernels[computed](self._common_code, *grads, *values)
            for place, index in enumerate(computed):
                gradients[index] = results[place]
            return gradients
        for index in computed:
            if wanted[index] is not None:
                gradients[index] = kernels[index,](self._common_code, *grads, *values)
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
                    values[position] = ops.full((), value, dtype=dtype).item()
        return super()._gradients(grads, values, wanted, create_graph, used)
