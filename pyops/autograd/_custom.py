"""`Function`: a step whose forward and backward are written in Python."""

from __future__ import annotations

import functools
import inspect
import weakref
from collections.abc import Callable, Sequence
from typing import Any, ClassVar, NamedTuple

from pyops._batching.levels import active_levels, only_active
from pyops._batching.tensors import among_examples, expose, hide, holds_anywhere, levels_of
from pyops._core import _dtype, _trees
from pyops._core._storage import same_view
from pyops._core._tensor_base import Tensor
from pyops._exchange._foreign import untraced
from pyops._runtime import _extension
from pyops.autograd import _writes
from pyops.autograd._fitting import home_of
from pyops.autograd._hooks import Hook, RemovableHandle
from pyops.autograd._modes import call_unobserved
from pyops.autograd._multiple_outputs import AllOutputs, attach
from pyops.autograd._node import Edges, Node
from pyops.autograd._operator_nodes import FormulaNode, with_history


def _require_tensors(name: str, values: Sequence[Any], optional: bool) -> None:
    for value in values:
        if not (isinstance(value, Tensor) or (optional and value is None)):
            raise TypeError(f"{name}(): expected tensors, not a {type(value).__name__}")


class FunctionCtx:
    """What `forward` leaves for `backward` and `jvp`. It takes any attribute.

    It is the `grad_fn` of the call's results. Their nodes hold it, and it holds the node that runs
    `backward`, which refers back to it weakly, so there is no cycle.
    """

    needs_input_grad: tuple[bool, ...] = ()
    _for_backward: Sequence[Tensor | None] = ()
    _for_forward: Sequence[Tensor | None] | None = None
    _dirty: Sequence[Tensor] = ()
    _constant: Sequence[Tensor] = ()
    _materializes = True
    _unpacked: Sequence[Any] | None = None
    _recorded_call: AllOutputs | None = None

    def save_for_backward(self, *tensors: Tensor | None) -> None:
        """Unlike attributes, these are checked for changes, and freed after the backward pass."""
        _require_tensors("save_for_backward", tensors, optional=True)
        self._for_backward = tensors

    def save_for_forward(self, *tensors: Tensor | None) -> None:
        _require_tensors("save_for_forward", tensors, optional=True)
        self._for_forward = tensors

    def mark_dirty(self, *tensors: Tensor) -> None:
        """Names the inputs that were changed in place. They must be returned."""
        _require_tensors("mark_dirty", tensors, optional=False)
        self._dirty = tensors

    def mark_non_differentiable(self, *tensors: Tensor) -> None:
        _require_tensors("mark_non_differentiable", tensors, optional=False)
        self._constant = tensors

    def set_materialize_grads(self, value: bool) -> None:
        """With False, an unused output's gradient is None instead of zeros."""
        self._materializes = value

    @property
    def saved_tensors(self) -> tuple[Any, ...]:
        """The tensors that were saved, with their history."""
        if (unpacked := self._unpacked) is not None:
            return tuple(unpacked)
        call = self._recorded_call
        return tuple(self._for_backward if call is None else call._values(True))

    def _require_call(self) -> AllOutputs:
        if self._recorded_call is None:
            raise RuntimeError("this call of a Function is not part of a graph")
        return self._recorded_call

    def name(self) -> str:
        return type(self).__name__

    @property
    def next_functions(self) -> tuple[tuple[Any, int], ...]:
        """For each input, its node and which of that node's results it is."""
        return self._require_call().next_functions

    def register_prehook(self, hook: Hook) -> RemovableHandle:
        """`hook(grad_outputs)` runs before `backward`, and may return other gradients."""
        return self._require_call().register_prehook(hook)

    def register_hook(self, hook: Hook) -> RemovableHandle:
        """`hook(grad_inputs, grad_outputs)` runs after it, and may return other `grad_inputs`."""
        return self._require_call().register_hook(hook)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} object at {id(self):#x}>"


class _Layout(NamedTuple):
    """What a call's node knows besides its saved tensors."""

    function: type[Function]
    ctx: weakref.ref[FunctionCtx]
    inputs: list[Tensor | None]  # without their elements
    outputs: list[Tensor | None]
    tracked: list[int]  # the outputs that are the node's results
    histories: list[Node | int | None]  # of each saved tensor; a result's is its index


def _metas(values: Sequence[Any]) -> list[Tensor | None]:
    return [value._meta() if isinstance(value, Tensor) else None for value in values]


class _FunctionNode(FormulaNode):
    """Its saved values are aliases, and then a list of the tensors themselves. That leaves out the
    results, which would make a cycle."""

    __slots__ = ("_for_forward", "_layout")
    _layout: _Layout
    _for_forward: tuple[Sequence[Any], list[Node | int | None]] | None

    @property
    def _may_be_nonlinear(self) -> bool:
        return True

    @property
    def _context(self) -> FunctionCtx:
        ctx = self._layout.ctx()
        assert ctx is not None  # a pass comes here through a result's node, which holds it
        return ctx

    def _with_histories(
        self, values: Sequence[Any], histories: Sequence[Node | int | None], results: Edges
    ) -> list[Any]:
        nodes = (results[each] if isinstance(each, int) else each for each in histories)
        return [with_history(value, node) for value, node in zip(values, nodes, strict=True)]

    def _recordable_values(self, results: Edges) -> list[Any]:
        *values, originals = self._intact_values()
        for position, history in enumerate(self._layout.histories):
            saved, original = values[position], originals[position]
            node = results[history] if isinstance(history, int) else history
            is_still = (
                original is not None and original._node is node and same_view(original, saved)
            )
            values[position] = original if is_still else with_history(saved, node)
        return values

    def _call(
        self, method: Callable[..., Any], saved: Sequence[Any], given: Sequence[Any]
    ) -> list[Any]:
        ctx = self._context
        ctx._unpacked = saved
        try:
            with among_examples((*saved, *given)):
                returned = method(ctx, *given)
        finally:
            ctx._unpacked = None
        return list(returned) if isinstance(returned, tuple | list) else [returned]

    def _filled(
        self, values: Sequence[Any], models: Sequence[Tensor | None], like: Tensor
    ) -> list[Any]:
        """With zeros for the tensors that have none, unless the context has declined those."""
        return [
            like.new_zeros(model._sizes, dtype=model.dtype, device=home_of(model, like))
            if value is None and model is not None and self._context._materializes
            else value
            for value, model in zip(values, models, strict=True)
        ]

    def _gradients(
        self,
        grads: Sequence[Tensor],
        values: Sequence[Any],
        wanted: Edges,
        create_graph: bool,
        used: Sequence[bool] = (),
    ) -> Sequence[Any]:
        function, _, inputs, outputs, tracked, _ = self._layout
        given: list[Any] = [None] * len(outputs)
        for position, grad, is_used in zip(tracked, grads, used or [True], strict=True):
            given[position] = grad if is_used else None
        method = function.vjp if function.backward is Function.backward else function.backward
        gradients = self._call(method, values, self._filled(given, outputs, grads[0]))
        name = f"{function.__name__}.backward()"
        if len(gradients) < len(inputs) or any(g is not None for g in gradients[len(inputs) :]):
            raise RuntimeError(f"{name} gives {len(gradients)} gradients for {len(inputs)} inputs")
        for position, (gradient, model) in enumerate(zip(gradients, inputs, strict=False)):
            if gradient is not None and not _can_be_gradient(gradient, model):
                found = getattr(gradient, "_summary", f"a {type(gradient).__name__}")
                kind = "no tensor" if model is None else f"of shape {list(model._sizes)}"
                raise RuntimeError(f"{name} gives {found} for input {position}, which is {kind}")
        gradients = gradients[: len(inputs)]
        if create_graph and _extension.grad_enabled() and any(grad.requires_grad for grad in grads):
            return [_with_refusal(gradient, (*grads, *values)) for gradient in gradients]
        return gradients

    def _forward(self, tangents: Sequence[Any], results: Edges) -> Sequence[Any] | None:
        function, _, inputs, outputs, tracked, _ = self._layout
        if function.jvp is Function.jvp:
            return None
        saved = self._with_histories(*self._for_forward, results) if self._for_forward else ()
        copies = [t if t is None else t.clone() for t in tangents]  # which `jvp` may change
        like = next(tangent for tangent in tangents if tangent is not None)
        found = self._call(function.jvp, saved, self._filled(copies, inputs, like))
        if len(found) != len(outputs):
            raise RuntimeError(
                f"{function.__name__}.jvp() gives {len(found)} tangents for {len(outputs)} outputs"
            )
        return [found[position] for position in tracked]


class _Call(AllOutputs):
    __slots__ = ()
    _rule: _FunctionNode

    def output(self, index: int) -> Any:
        if (node := super().output(index)) is not None:
            node._context = self._rule._context
        return node

    def _values(self, with_histories: bool) -> Sequence[Any]:
        return super()._values(True)


def _can_be_gradient(gradient: Any, model: Tensor | None) -> bool:
    """Whether summing it gives the input's shape."""
    if model is None or not isinstance(gradient, Tensor) or gradient.ndim < model.ndim:
        return False
    pairs = zip(reversed(model._sizes), reversed(gradient._sizes), strict=False)
    return all(own in (1, size) for own, size in pairs)


class _VmapInfo(NamedTuple):
    batch_size: int
    randomness: str


def _by_vmap_rule(function: type[Function], args: Sequence[Any]) -> Any:
    level = levels_of(args)[-1]
    dims = tuple(0 if level in levels_of((arg,)) else None for arg in args)
    batches = [
        arg if dim is None else expose(arg, level, 0) for arg, dim in zip(args, dims, strict=True)
    ]
    with only_active(tuple(each for each in active_levels() if each != level)):
        returned, out_dims = function.vmap(_VmapInfo(level.size, level.randomness), dims, *batches)
    places = _trees.aligned(
        f"{function.__name__}.vmap(): out_dims", out_dims, returned, spreads=True
    )
    pairs = zip(_trees.leaves(returned), places, strict=True)
    return _trees.rebuilt(
        returned, (v if d is None else hide(v, level, d % v.ndim) for v, d in pairs)
    )


def _run_forward(function: type[Function], ctx: FunctionCtx, args: tuple[Any, ...]) -> Any:
    if function.setup_context is Function.setup_context:
        return function.forward(ctx, *args)
    has_rule = function.vmap is not Function.vmap and levels_of(args)
    returned = _by_vmap_rule(function, args) if has_rule else function.forward(*args)
    function.setup_context(ctx, args, returned)
    return returned


def _is_among(value: Any, others: Sequence[Any]) -> bool:
    return any(value is other for other in others)


def _record(
    function: type[Function],
    ctx: FunctionCtx,
    args: Sequence[Any],
    edges: Edges,
    outputs: list[Any],
) -> None:
    """Replaces the outputs by tensors that have the call as their history."""
    name, dirty = function.__name__, ctx._dirty
    if not all(_is_among(each, args) and _is_among(each, outputs) for each in dirty):
        raise RuntimeError(f"{name}: a tensor that is marked dirty must be an input and an output")
    for each in dirty:
        _writes.check_recorded_write(name, each)
    tracked = [
        position
        for position, output in enumerate(outputs)
        if isinstance(output, Tensor)
        and output.dtype._kind >= _dtype.FLOATING
        and not _is_among(output, ctx._constant)
    ]
    known: dict[int, Node | int | None] = {id(outputs[p]): index for index, p in enumerate(tracked)}
    known |= {
        id(arg): edge for arg, edge in zip(args, edges, strict=True) if not _is_among(arg, dirty)
    }

    def histories(values: Sequence[Any]) -> list[Node | int | None]:
        return [known[id(v)] if id(v) in known else _writes.edge_of(v) for v in values]

    # History cannot follow writes through shared memory, so each result gets its own.
    taken = {arg._storage_id for arg in args if isinstance(arg, Tensor)}
    given = list(outputs)
    for position, output in enumerate(given):
        if isinstance(output, Tensor):
            is_shared = output._storage_id in taken and not _is_among(output, dirty)
            outputs[position] = output._alias().clone() if is_shared else output._alias()
            for attribute, kept in vars(ctx).items():  # so that it has the history too
                if kept is output and not _is_among(output, args):
                    vars(ctx)[attribute] = outputs[position]
            taken.add(output._storage_id)
    if tracked:
        results = [outputs[position] for position in tracked]
        saved, of_saved = ctx._for_backward, histories(ctx._for_backward)
        pairs = zip(saved, of_saved, strict=True)
        originals = [None if isinstance(history, int) else tensor for tensor, history in pairs]
        rule = function._node_class(results[0], edges, (*_extension.save(*saved), originals))
        rule._layout = _Layout(
            function, weakref.ref(ctx), _metas(args), _metas(given), tracked, of_saved
        )
        for_forward = ctx._for_backward if ctx._for_forward is None else ctx._for_forward
        rule._for_forward = for_forward, histories(for_forward)
        ctx._for_backward, ctx._for_forward, ctx._dirty, ctx._constant = (), None, (), ()
        ctx._recorded_call = attach(rule, results, _Call)
        rule._for_forward = None
    for position, output in enumerate(given):
        if _is_among(output, dirty):
            written = outputs[position]._edge
            _writes.rewrite_history(output, written, fits=written is not None)
            outputs[position] = output


class Function:
    """Subclass it with static methods `forward(ctx, *inputs)` and `backward(ctx, *grads)`, and call
    `apply`. With `setup_context(ctx, inputs, output)`, `forward` takes no `ctx`.

    If both are written with pyops's operators, and `backward` is linear in `grads`, forward mode
    and `vmap` need nothing more. Otherwise add
    `jvp(ctx, *tangents)` and, with `setup_context`, `vmap(info, in_dims, *inputs)`.
    """

    _node_class: ClassVar[type[_FunctionNode]]
    _context_class: ClassVar[type[FunctionCtx]] = FunctionCtx

    def __init_subclass__(cls) -> None:
        members = {"__slots__": (), "_operator": cls.__name__}
        cls._node_class = type(f"{cls.__name__}Backward", (_FunctionNode,), members)
        cls._context_class = type(f"{cls.__name__}Backward", (FunctionCtx,), {})

    @staticmethod
    def forward(*args: Any, **kwargs: Any) -> Any:
        raise NotImplementedError("a Function needs a static method forward()")

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Any) -> Any:
        raise NotImplementedError

    @staticmethod
    def backward(ctx: Any, *grads: Any) -> Any:
        raise NotImplementedError(
            "to be differentiated, a Function needs a static method backward()"
        )

    vjp = backward

    @staticmethod
    def jvp(ctx: Any, *tangents: Any) -> Any:
        raise NotImplementedError

    @staticmethod
    def vmap(info: Any, in_dims: tuple[int | None, ...], *args: Any) -> Any:
        raise NotImplementedError

    @classmethod
    @untraced
    def apply(cls, *args: Any, **kwargs: Any) -> Any:
        takes_ctx = cls.setup_context is Function.setup_context
        if kwargs or not takes_ctx:
            bound = inspect.signature(cls.forward).bind(*[None] * takes_ctx, *args, **kwargs)
            bound.apply_defaults()
            if bound.kwargs:
                raise TypeError(f"{cls.__name__}.forward() cannot have keyword-only arguments")
            args = bound.args[takes_ctx:]
        edges, ctx = _extension.edges(*args), cls._context_class()
        ctx.needs_input_grad = tuple([edge is not None for edge in edges or [None] * len(args)])
        returned = call_unobserved(_run_forward, cls, ctx, args)
        if edges is None:
            return returned
        outputs = list(returned) if isinstance(returned, tuple) else [returned]
        _record(cls, ctx, args, edges, outputs)
        return (
            getattr(type(returned), "_make", tuple)(outputs)
            if isinstance(returned, tuple)
            else outputs[0]
        )


class _OnlyOnce(Function):
    @staticmethod
    def forward(ctx: Any, gradient: Tensor, *causes: Any) -> Any:
        return gradient

    @staticmethod
    def backward(ctx: Any, *grads: Any) -> Any:
        raise RuntimeError(
            "a backward() that is marked once_differentiable was differentiated, or one that "
            "computes outside autograd"
        )


def _with_refusal(gradient: Any, causes: Sequence[Any]) -> Any:
    """For a gradient that came from one with a history. If it has none itself, and is not zero,
    autograd did not see how it was computed, and would take its derivative for zero."""
    if gradient is None or gradient.requires_grad or not holds_anywhere(gradient != 0):
        return gradient
    return _OnlyOnce.apply(gradient, *causes)


def once_differentiable(backward: Callable[..., Any]) -> Callable[..., Any]:
    """Runs a `backward` without recording. Differentiating its results then raises."""

    @functools.wraps(backward)
    def guarded(ctx: FunctionCtx, *grads: Any) -> Any:
        causes = (*grads, *ctx.saved_tensors)
        return _trees.mapped(
            lambda g: _OnlyOnce.apply(g, *causes) if isinstance(g, Tensor) else g,
            call_unobserved(backward, ctx, *grads),
        )

    return guarded
