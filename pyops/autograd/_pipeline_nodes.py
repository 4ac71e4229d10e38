"""The nodes of indexed operators. Each order of derivative is a kernel, and is recorded as one."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cache
from itertools import compress
from typing import Any, ClassVar

from pyops._core import _dtype
from pyops._core._tensor_base import Tensor
from pyops._runtime import _extension
from pyops.autograd._multiple_outputs import record_outputs
from pyops.autograd._node import Edges
from pyops.autograd._operator_nodes import FormulaNode, with_history

_POWERS = tuple(1 << k for k in range(64))


def _bits(flags: Sequence[object]) -> int:
    return sum(compress(_POWERS, flags))


class PipelineNode(FormulaNode):
    """It saves the operator's arguments, and then what the forward kernel kept for the gradient."""

    __slots__ = ()
    _order: ClassVar[int] = 1
    _argument_count: ClassVar[int]
    _output_count: ClassVar[int]
    _kernel: ClassVar[Callable[..., Any]]
    _saving: ClassVar[Callable[..., Any] | None] = None  # the forward kernel that keeps something
    _kernel_of: ClassVar[Callable[[int, _dtype.dtype], Callable[..., Any]]]  # for a higher order

    @classmethod
    @cache
    def _next_order(cls) -> type[_GradientNode]:
        count = cls._argument_count

        class Gradient(_GradientNode, operator=f"{cls._operator}_backward"):
            __slots__ = ()
            _order = cls._order + 1
            _argument_count = count + cls._output_count + 1
            _output_count = len(cls._input_positions)
            _input_positions = (*cls._input_positions, *range(count, count + cls._output_count))
            _kernel_of = cls._kernel_of

        return Gradient

    def _fill(self, values: Sequence[Any]) -> None:
        count, saving = self._argument_count, type(self)._saving
        super()._fill(values[:count])
        if saving and self._saved:
            kept = saving(*self._saved[:count])[self._output_count :]
            self._saved = _extension.save(*self._saved[:count], *kept)

    def _recordable_values(self, results: Edges) -> list[Any]:
        values = list(self._intact_values())
        for position, node in zip(self._input_positions, self._inputs, strict=True):
            values[position] = with_history(values[position], node)
        return values

    def _seeds(
        self, grads: Sequence[Tensor], values: Sequence[Any], used: Sequence[bool]
    ) -> tuple[Any, ...]:
        """The gradient of each output or None, and then a bit for each that has one."""
        if not used:
            return (*grads, 1)
        return (
            *[grad if flag else None for grad, flag in zip(grads, used, strict=True)],
            _bits(used),
        )

    def _run(self, wanted: int, operands: Sequence[Any], values: Sequence[Any]) -> Any:
        kept = values[self._argument_count :]
        return type(self)._kernel(self._common_code, wanted, *operands, *kept)

    def _gradients(
        self,
        grads: Sequence[Tensor],
        values: Sequence[Any],
        wanted: Edges,
        create_graph: bool,
        used: Sequence[bool] = (),
    ) -> Sequence[Any]:
        operands = (*values[: self._argument_count], *self._seeds(grads, values, used))
        gradients = self._run(bits := _bits(wanted), operands, values)
        gradients = gradients if len(wanted) > 1 else (gradients,)
        if create_graph:
            _record(self._next_order(), gradients, operands, bits)
        return gradients


class _GradientNode(PipelineNode):
    """It saves the operands of the kernel before, and a bit for each output that that one gave."""

    __slots__ = ()

    def _seeds(
        self, grads: Sequence[Tensor], values: Sequence[Any], used: Sequence[bool]
    ) -> tuple[Any, ...]:
        given = iter(super()._seeds(grads, values, used))
        seeds = [next(given) if values[-1] >> k & 1 else None for k in range(self._output_count)]
        return (*seeds, _bits([seed is not None for seed in seeds]))

    def _run(self, wanted: int, operands: Sequence[Any], values: Sequence[Any]) -> Any:
        kernel = type(self)._kernel_of(self._order, _dtype.BY_CODE[self._common_code])
        return kernel(self._common_code, wanted, *operands)


def _record(
    node: type[_GradientNode], gradients: Sequence[Any], operands: Sequence[Any], wanted: int
) -> None:
    inputs = _extension.edges(*[operands[position] for position in node._input_positions])
    results = [each for each in gradients if each is not None]
    if inputs is not None and len(results) == 1:
        _extension.record(node, results[0], inputs, *operands, wanted)
    elif inputs is not None and results:
        record_outputs(node, results, inputs, *operands, wanted)
