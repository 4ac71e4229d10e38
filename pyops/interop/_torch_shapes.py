"""An operator's results as fake tensors, whose sizes may be symbolic."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import torch
from torch.fx.experimental import symbolic_shapes

from pyops._calls.overload import Overload
from pyops._core import _geometry
from pyops._tensor import Tensor
from pyops.autograd._modes import call_in_mode
from pyops.interop._torch_memory import TO_TORCH, meta_tensor

_UNKNOWN_SIZE = 2  # stands for one that depends on data
# The second name is that of PyTorch 2.11.
_size_hint = getattr(symbolic_shapes, "optimization_hint", None) or symbolic_shapes.size_hint
_Shape = tuple[Any, ...]
_SYMBOLIC = (torch.SymInt, torch.SymFloat, torch.SymBool)
_FUNCTIONS = {"__builtins__": {"abs": abs, "len": len, "max": torch.sym_max, "min": torch.sym_min}}


def example_of(value: Any) -> Any:
    """What a value is in the call being traced. Reading it does not tie the trace to it."""
    if isinstance(value, torch.Tensor):
        return meta_tensor(example_of(tuple(value.shape)), example_of(value.stride()), value.dtype)
    if isinstance(value, tuple):
        return tuple(map(example_of, value))
    if not isinstance(value, _SYMBOLIC):
        return value
    if isinstance(value, torch.SymInt):
        return _size_hint(value, _UNKNOWN_SIZE)
    if value.node.hint is None:
        raise RuntimeError("an operator's number cannot depend on data here; pass it as a tensor")
    return value.node.hint


def _core_shapes(core: Sequence[tuple[str | int, ...]], tensors: Sequence[Any]) -> list[_Shape]:
    inputs, outputs = core[: len(tensors)], core[len(tensors) :]
    sizes: dict[str | int, Any] = {}
    batches = []
    for tensor, names in zip(tensors, inputs, strict=True):
        if isinstance(tensor, torch.Tensor):
            batches.append(tensor.shape[: tensor.ndim - len(names)])
            sizes |= dict(zip(names, tensor.shape[tensor.ndim - len(names) :], strict=True))
    batch = torch.broadcast_shapes(*batches)
    return [(*batch, *(n if isinstance(n, int) else sizes[n] for n in names)) for names in outputs]


def _row_shapes(overload: Overload, values: Sequence[Any]) -> list[_Shape]:
    """The shape of the elements, and that of one value a row, with and without `dim`."""
    tensors = {i: value for i, value in enumerate(values) if isinstance(value, torch.Tensor)}
    full = torch.broadcast_shapes(
        *(t.shape for i, t in tensors.items() if i not in overload.per_row)
    )
    named = {p.name: value for p, value in zip(overload.parameters, values, strict=True)}
    dims = _geometry.row_dims(
        named.get("dim", None if overload.kind == "reduction" else -1), len(full)
    )
    rows = torch.broadcast_shapes(
        [size for d, size in enumerate(full) if d not in dims],
        *(t.shape for i, t in tensors.items() if i in overload.per_row),
    )
    elements, kept = list(rows), list(rows)
    for d in dims:
        elements.insert(d, full[d])
        kept.insert(d, 1)
    return [tuple(elements), tuple(kept), tuple(rows)]


def _indexed_shapes(overload: Overload, values: Sequence[Any]) -> list[list[_Shape]]:
    """No shape for any result, if a size needs more than the arithmetic of symbolic integers."""
    assert overload.shapes is not None
    ranks, sizes, outputs = overload.shapes
    names = {p.name: value for p, value in zip(overload.parameters, values, strict=True)}
    shapes = {name: names[name].shape for name in ranks if torch.is_tensor(names[name])}
    batch = torch.broadcast_shapes(*(s[: len(s) - ranks[name]] for name, s in shapes.items()))
    try:
        for name, tensor, axis, solution in sizes:
            length = shapes[tensor][axis - ranks[tensor]] if tensor in shapes else 0
            names[name] = eval(solution, _FUNCTIONS, names | {"_length": length})
        return [[(*batch, *(eval(size, _FUNCTIONS, names) for size in own))] for own in outputs]
    except (NameError, SyntaxError, TypeError, ArithmeticError):
        return [[]] * overload.outputs


def _candidates(overload: Overload, values: Sequence[Any]) -> list[list[_Shape]]:
    """For each result, the shapes that its kind allows."""
    tensors = [v for p, v in zip(overload.parameters, values, strict=True) if p.takes_tensors]
    if overload.core:
        return [[shape] for shape in _core_shapes(overload.core, tensors)]
    if overload.shapes:
        return _indexed_shapes(overload, values)
    shapes = []
    if overload.kind == "pointwise":
        shapes = [torch.broadcast_shapes(*(t.shape for t in tensors if torch.is_tensor(t)))]
    elif overload.kind in ("reduction", "scan", "rowwise"):
        shapes = _row_shapes(overload, values)
    return [shapes] * overload.outputs


def _specialise(values: Sequence[Any]) -> None:
    """A shape that Python code computes is known only for these very sizes and numbers."""
    for value in values:
        for number in value.shape if isinstance(value, torch.Tensor) else (value,):
            bool(isinstance(number, _SYMBOLIC) and number == example_of(number))


def fake_results(overload: Overload, values: Sequence[Any]) -> list[torch.Tensor]:
    """A pointwise result has its inputs' order in memory, and any other is contiguous."""
    device = next(value.device for value in values if isinstance(value, torch.Tensor))
    examples = call_in_mode(False, overload.run, *map(example_of, values))
    results = []
    for example, shapes in zip(
        [examples] if isinstance(examples, Tensor) else examples or (),
        _candidates(overload, values),
        strict=True,
    ):
        shape = next((s for s in shapes if example_of(tuple(s)) == example._sizes), None)
        if shape is None:
            _specialise(values)
            shape = example._sizes
        order = list(range(example.ndim))
        if overload.kind == "pointwise":
            order.sort(key=lambda d: -example._strides[d])
        dtype = TO_TORCH[example.dtype]
        results.append(torch.empty_permuted(shape, order, dtype=dtype, device=device))
    return results
