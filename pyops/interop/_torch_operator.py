"""What PyTorch calls for one registered schema: its kernel, its fake, and its gradient."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

import torch
from torch.autograd import forward_ad

from pyops._calls.foreign import Call
from pyops._core import _geometry, _layout
from pyops._core._generator import as_default, undrawn
from pyops._tensor import Tensor
from pyops.autograd import _engine
from pyops.autograd._modes import call_in_mode
from pyops.interop import _torch_calls
from pyops.interop._torch_memory import borrow, hand_back, lend
from pyops.interop._torch_random import CallGenerator, device_of, seed_tensor
from pyops.interop._torch_schemas import Schema
from pyops.interop._torch_shapes import example_of, fake_results


def _as_tuple(results: Any) -> tuple[Any, ...]:
    return tuple(results) if isinstance(results, tuple | list) else (results,)


def _borrowed(values: Sequence[Any]) -> list[Any]:
    return [borrow(value) if isinstance(value, torch.Tensor) else value for value in values]


def _storages(values: Sequence[Any]) -> set[int]:
    return {value._storage_id for value in values if isinstance(value, Tensor)}


def _same_values(a: Tensor, b: Tensor) -> bool:
    return a._sizes == b._sizes and bool(((a == b) | ((a != a) & (b != b))).all())


def call_seeded(schema: Schema, seeded: Any, /, *args: Any, **kwargs: Any) -> Any:
    """A seed is drawn only if a run on the meta device shows that the call needs one."""
    values, before = schema.values(args, kwargs), undrawn.count
    on_cpu = CallGenerator(values, 0)  # for a body that draws there whatever its arguments are
    # After an exception, the operator itself will raise, or draw without a seed.
    with suppress(Exception), as_default(on_cpu):
        call_in_mode(False, schema.overload.run, *map(example_of, values))
    seed = seed_tensor(device_of(values)) if undrawn.count > before or on_cpu.has_drawn else None
    return seeded(seed, *args, **kwargs)


class TorchOperator:
    def __init__(self, schema: Schema) -> None:
        self._schema, self._overload = schema, schema.overload
        # The others have one node, which can be given its saved tensors without running again.
        overload = schema.overload
        self._runs_again = overload.may_draw or overload.moves_rows or overload.kind == "view"
        self._first = int(schema.is_seeded)  # the position of the overload's first argument
        self.backward_name = f"_{schema.full_name.replace('.', '_').lstrip('_')}_backward"
        self.backward_operator: Any = None

    @property
    def backward_schema(self) -> str:
        arguments = (a.declaration(i) for i, a in enumerate(self._schema.arguments))
        return (
            f"{self.backward_name}(Tensor?[] _grads, Tensor[] _results, int[] _wanted, "
            f"{', '.join(arguments)}) -> Tensor[]"
        )

    def _returned(self, results: Sequence[torch.Tensor]) -> Any:
        if not results:
            return None
        return results[0] if len(results) == 1 else tuple(results)

    @contextmanager
    def _drawing(self, values: Sequence[Any], is_again: bool = False) -> Iterator[None]:
        """Makes the operator's random numbers follow from its seed."""
        seed = values[0] if self._first else None
        generator = CallGenerator(values, None if seed is None else int(seed))
        with as_default(generator):
            yield
        if is_again and seed is None and generator.has_drawn:
            raise self._unrepeatable()

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        values = self._schema.values(args, kwargs)
        if not self._first:
            return self._forward(values)
        with self._drawing(values):
            return self._forward(values[self._first :])

    def _forward(self, values: list[Any]) -> Any:
        if forward_ad._current_level >= 0:  # where PyTorch would give the result a zero tangent
            raise NotImplementedError(f"{self._overload.name}(): torch.ops has no forward mode")
        if self._overload.mutated:
            _torch_calls.answer(Call(self._overload, values))
            return None
        ours = _borrowed(values)
        results = call_in_mode(False, self._overload.run, *ours)
        results, taken = _as_tuple(results)[: self._overload.outputs], _storages(ours)
        if self._overload.kind != "pointwise":
            results = tuple(
                result.clone(memory_format=_layout.contiguous_format)
                if result._offset or not result._contiguous
                else result
                for result in results
            )
        return self._returned([lend(result, taken) for result in results])

    def fake(self, *args: Any, **kwargs: Any) -> Any:
        values = self._schema.values(args, kwargs)[self._first :]
        if not self._overload.mutated:
            return self._returned(fake_results(self._overload, values))
        if _torch_calls.is_recorded(values):  # which a compiled graph would silently get wrong
            raise _torch_calls.unrecordable_write(self._overload.name)
        return None

    def setup_context(
        self, ctx: Any, inputs: Any, output: Any, keyword_only_inputs: Any = None
    ) -> None:
        named = keyword_only_inputs or {}
        values = [*inputs, *(named[a.name] for a in self._schema.arguments[len(inputs) :])]
        ctx.positions = [i for i, value in enumerate(values) if isinstance(value, torch.Tensor)]
        ctx.wanted = [i for i in ctx.positions if values[i].requires_grad]
        ctx.others = [None if i in ctx.positions else value for i, value in enumerate(values)]
        needs_results = self._overload.saves_results or self._overload.kind == "composite"
        results = _as_tuple(output) if needs_results else ()
        ctx.save_for_backward(*(values[i] for i in ctx.positions), *results)
        ctx.set_materialize_grads(False)

    def _reached(self, grads: Any, wanted: Sequence[int], args: Sequence[Any]) -> Sequence[int]:
        """Those of the inputs that get a gradient. The backward operator could only give the others
        zeros, and an optimiser would then decay them."""
        if all(grad is None for grad in grads):
            return ()
        values = list(map(example_of, self._schema.values(tuple(args), {})))
        edges = {position: values[position].requires_grad_()._edge for position in wanted}
        try:
            with as_default(CallGenerator((), 0)):
                outputs = _as_tuple(call_in_mode(True, self._overload.run, *values[self._first :]))
        except Exception:  # a composite that needs its elements
            return wanted
        used = {out._history for out, grad in zip(outputs, grads, strict=True) if grad is not None}
        nodes = set(_engine.consumers_first([node for node in used if node is not None]))
        return [position for position, edge in edges.items() if edge in nodes]

    def backward(self, ctx: Any, *grads: Any) -> tuple[Any, ...]:
        saved, values = ctx.saved_tensors, list(ctx.others)
        for position, tensor in zip(ctx.positions, saved, strict=False):
            values[position] = tensor
        results = saved[len(ctx.positions) :]
        gradients: Sequence[Any] = ()
        if wanted := self._reached(grads, ctx.wanted, values):
            compute = self._recorded if torch.is_grad_enabled() else self.backward_operator
            gradients = compute(grads, results, wanted, *values)
        found = dict(zip(wanted, gradients, strict=False))
        return tuple(found.get(position) for position in range(len(ctx.needs_input_grad)))

    def _unrepeatable(self) -> RuntimeError:
        return RuntimeError(
            f"{self._overload.name}(): under torch.ops a composite runs again for its gradient, "
            "and this one gave another result; call it directly instead"
        )

    def _require_repeatable(self, again: Sequence[Tensor], before: Sequence[Any]) -> None:
        if self._runs_again and not all(map(_same_values, again, _borrowed(before))):
            raise self._unrepeatable()

    def _recorded(self, grads: Any, results: Any, wanted: Sequence[int], *args: Any) -> Any:
        """For `create_graph`, the operator runs again as it does when it is called directly."""
        values = self._schema.values(args, {})
        for position in wanted:  # an alias each, as one input may depend on another
            values[position] = values[position].view_as(values[position])
        with self._drawing(values, is_again=True):
            outputs = _as_tuple(_torch_calls.answer(Call(self._overload, values[self._first :])))
        self._require_repeatable(_borrowed(outputs), results)
        used = [i for i, grad in enumerate(grads) if grad is not None and outputs[i].requires_grad]
        return used and torch.autograd.grad(
            [outputs[i] for i in used],
            [values[position] for position in wanted],
            [grads[i] for i in used],
            create_graph=True,
            allow_unused=True,
        )

    def gradients(self, grads: Any, results: Any, wanted: Sequence[int], *args: Any) -> Any:
        values = _borrowed(self._schema.values(args, {}))
        leaves = [
            v._meta() if isinstance(v, Tensor) and not self._runs_again else v for v in values
        ]
        edges = [leaves[position].requires_grad_()._edge for position in wanted]
        with self._drawing(args, is_again=True):
            outputs = _as_tuple(call_in_mode(True, self._overload.run, *leaves[self._first :]))
        self._require_repeatable(outputs, results)
        ours = _borrowed(grads)
        pairs = zip((output._history for output in outputs), ours, strict=True)
        seeds = _engine.seeded((node, grad) for node, grad in pairs if node and grad is not None)
        if seeds and not self._runs_again:
            next(iter(seeds))._fill([*values, *_borrowed(results)])
        found = call_in_mode(False, _engine.run, seeds, set(edges), False, False)
        taken, lent = _storages([*values, *ours]), []
        for position, edge in zip(wanted, edges, strict=True):
            gradient = found.get(edge)
            strides = torch.empty_like(args[position], device="meta").stride()
            if gradient is None or gradient._offset or not _geometry.has_strides(gradient, strides):
                lent.append(torch.zeros_like(args[position]))
                if gradient is not None:
                    hand_back(borrow(lent[-1]).copy_(gradient))
            else:
                lent.append(lend(gradient, taken))
        return lent

    @staticmethod
    def fake_gradients(grads: Any, results: Any, wanted: Sequence[int], *args: Any) -> Any:
        return [torch.empty_like(args[position]) for position in wanted]
