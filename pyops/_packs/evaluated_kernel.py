"""A higher derivative that is called as its kernel would be, and runs as tensor operations."""

from __future__ import annotations

import math
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pyops import _installation
from pyops._batching.levels import Levels
from pyops._batching.tensors import gathered, levels_of, spread
from pyops._core import _device, _dtype, _size, ops
from pyops._packs.evaluated_loops import LoopEvaluator
from pyops._packs.scalar_operations import dtype_of
from pyops._tensor import Tensor

if TYPE_CHECKING:
    from codegen._build import derivatives, sources
    from codegen._ir import draws, programs, tables
    from codegen._ir.graph import Node
    from codegen._plan.plans import Role
else:
    from pyops.codegen._build import derivatives, sources
    from pyops.codegen._ir import draws, programs, tables
    from pyops.codegen._plan.plans import Role


def _derivative(
    declarations: Mapping[str, bytes], request: dict[str, Any]
) -> derivatives.Derivative:
    _installation.require_current_build()
    if not declarations:
        return derivatives.derivative(sources.BUILTIN, sources.BUILTIN, request)
    with tempfile.TemporaryDirectory() as folder:  # as the cache may not be writable
        for name, data in declarations.items():
            Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
            Path(folder, name).write_bytes(data)
        return derivatives.derivative(Path(folder), sources.BUILTIN, request)


def _as_tensor(value: Any, node: Node) -> Tensor:
    if isinstance(value, Tensor):
        return value.detach()  # the caller records the derivative as one node
    return ops.tensor(value, dtype=dtype_of(node.dtype))


def _leading(tensor: Tensor, node: Node) -> Sequence[int]:
    return tensor.shape[: tensor.ndim - len(node.args) + 1]


def _for_each_example(value: Tensor, levels: Levels) -> Tensor:
    """As from a kernel, each example of a `vmap` gets a gradient of its own."""
    if levels == levels_of([value]):
        return value
    return gathered(spread(value, levels, value.ndim).clone(), levels)


class EvaluatedKernel:
    def __init__(self, declarations: Mapping[str, bytes], request: dict[str, Any]) -> None:
        found = _derivative(declarations, request)
        self._program, self._computes_in = found.program, dtype_of(found.dtype)
        self._names = [slot.name for slot in found.slots[2:]]  # after the dtype and `wanted`
        self._seeds = [slot.name for slot in found.slots if slot.role is Role.OPERAND]

    def _scalars(self, given: Mapping[str, Any], tensors: Mapping[Node, Tensor]) -> dict[str, Any]:
        """The numbers among the arguments, and what the named sizes are computed from."""
        scalars = {name: 0 if value is None else value for name, value in given.items()}
        for name, value in given.items():
            is_mode = isinstance(value, str) and value in tables.MODES
            scalars[programs.mode_of(name).detail] = is_mode and tables.MODES.index(value) + 1
        for node in self._program.tensors:
            for axis in range(rank := len(node.args) - 1):
                length = tensors[node].shape[axis - rank] if node in tensors else 0
                scalars[programs.length_of(node.detail, axis).detail] = length
        return scalars

    def _gradients(
        self, given: Mapping[str, Any], tensors: Mapping[Node, Tensor], models: Mapping[int, Node]
    ) -> list[Tensor]:
        """Of the outputs with these numbers, each summed to its model's shape."""
        shapes = [tensors[model].shape for model in models.values()]
        if any(given[name] is not None and given[name].is_meta for name in self._seeds):
            return [ops.empty(shape, device="meta") for shape in shapes]
        # A saved tensor that no wanted output reads may be a mere layout.
        readable = {node.detail: each for node, each in tensors.items() if not each.is_meta}
        device = next((t.device for t in readable.values() if not t.is_cpu), _device.device("cpu"))
        if draws.ITEMS in tensors:  # a layout, whose elements are their own offsets
            shape = tensors[draws.ITEMS].shape
            readable[draws.ITEMS.detail] = ops.arange(math.prod(shape), device=device).view(shape)
        leading = _size.broadcast_shapes(*map(_leading, tensors.values(), tensors))
        evaluator = LoopEvaluator(self._scalars(given, tensors), readable, leading, device)
        for size, value in self._program.sizes:
            evaluator.scalars[size.detail] = int(evaluator.evaluate([value])[0])
        outputs = [self._program.outputs[k] for k in models]
        evaluator.solve(replace(self._program, outputs=tuple(outputs)).pruned())
        values = evaluator.evaluate(outputs)
        return [
            value.view((*leading, *value.shape[1:])).sum_to_size(shape)
            for value, shape in zip(values, shapes, strict=True)
        ]

    def __call__(self, common_code: int, wanted: int, *arguments: Any) -> Any:
        program, given = self._program, dict(zip(self._names, arguments, strict=True))
        present = (node for node in program.tensors if given[node.detail] is not None)
        tensors = {node: _as_tensor(given[node.detail], node) for node in present}
        models = {
            k: model
            for k, model in enumerate(program.models)
            if wanted >> k & 1 and model and model in tensors
        }
        results: list[Tensor | None] = [None] * len(program.outputs)
        for k, value in zip(models, self._gradients(given, tensors, models), strict=True):
            dtype = dtype_of(program.outputs[k].dtype)
            dtype = _dtype.BY_CODE[common_code] if dtype is self._computes_in else dtype
            results[k] = _for_each_example(value.to(dtype, copy=True), levels_of(arguments))
        return results[0] if len(results) == 1 else tuple(results)
