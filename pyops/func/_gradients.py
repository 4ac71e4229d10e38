"""Products of a function's Jacobian with one vector, from either side."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from typing import Any

import pyops
from pyops._batching.tensors import require_no_escaped
from pyops._core import _trees
from pyops._exchange._foreign import untraced
from pyops._runtime import _errors, _extension
from pyops._tensor import Tensor
from pyops.autograd import _engine, _entries
from pyops.autograd._modes import call_in_mode
from pyops.autograd._node import Carrier, Node
from pyops.autograd._observers import duals_for, new_dual_level, observing, thread

Positions = int | tuple[int, ...]


def tensors_in(name: str, what: str, tree: Any, is_inexact: bool = False) -> list[Tensor]:
    found = _trees.leaves(tree)
    for value in found:
        if not isinstance(value, Tensor):
            kind = _errors.type_name(value)
            raise RuntimeError(f"{name}(): {what} must be tensors, and one is a {kind}")
        if is_inexact and not (value.is_floating_point() or value.is_complex()):
            raise RuntimeError(f"{name}(): {what} must be floating or complex, not {value.dtype}")
    if not found:
        raise RuntimeError(f"{name}(): {what} must hold at least one tensor")
    return found


def of_chosen(
    name: str, func: Callable[..., Any], argnums: Positions, args: Sequence[Any], kwargs: Any
) -> tuple[Callable[[Any], Any], Any]:
    """The function of just the chosen arguments, taken as one, and their value."""
    numbers = argnums if isinstance(argnums, tuple) else (argnums,)
    if not numbers or any(type(n) is not int or not -len(args) <= n < len(args) for n in numbers):
        raise RuntimeError(
            f"{name}(): argnums {argnums!r} must choose among {len(args)} positional arguments"
        )
    positions = [number % len(args) for number in numbers]
    if len(set(positions)) < len(positions):
        raise RuntimeError(f"{name}(): argnums {argnums} names an argument twice")

    def partial(chosen: Any) -> Any:
        given = dict(
            zip(positions, chosen if isinstance(argnums, tuple) else (chosen,), strict=True)
        )
        return func(*[given.get(position, arg) for position, arg in enumerate(args)], **kwargs)

    chosen = tuple(args[position] for position in positions)
    return partial, chosen if isinstance(argnums, tuple) else chosen[0]


def _split_aux(name: str, returned: Any, has_aux: bool) -> tuple[Any, Any]:
    if has_aux and not (isinstance(returned, tuple) and len(returned) == 2):
        raise RuntimeError(f"{name}(): with has_aux, the function must return (output, aux)")
    return returned if has_aux else (returned, None)


def _call_on_aliases(
    name: str, func: Callable[[Any], Any], primal: Any, aliases: Sequence[Tensor]
) -> Any:
    """An alias and its input do not see changes to each other's history. So none may happen
    during the call, and no result may share their memory after it."""
    inputs = _trees.leaves(primal)
    nodes = [tensor._node for tensor in inputs]
    returned = func(_trees.rebuilt(primal, aliases))
    if any(tensor._node is not node for tensor, node in zip(inputs, nodes, strict=True)):
        raise RuntimeError(
            f"{name}(): an input was changed in place through another tensor, which autograd "
            "cannot follow; pass a clone() of it"
        )
    shared = {alias._storage_id for alias in aliases}

    def apart(value: Any) -> Any:
        require_no_escaped(name, value)
        is_shared = isinstance(value, Tensor) and value._storage_id in shared
        return value.clone() if is_shared and value._node else value

    return _trees.mapped(apart, returned)


class Pullback:
    """A function's output at one point, and the way back from there."""

    def __init__(self, name: str, func: Callable[[Any], Any], primal: Any, has_aux: bool) -> None:
        self.inputs = tensors_in(name, "the inputs to differentiate", primal, is_inexact=True)
        variables = list(map(_entries.as_variable, self.inputs))
        self._entries: list[Any] = [variable._edge for variable in variables]
        with observing(is_inference=False) if thread.observers.is_inference else nullcontext():
            returned = call_in_mode(True, _call_on_aliases, name, func, primal, variables)
        self.output, self.aux = _split_aux(name, returned, has_aux)
        self.outputs = tensors_in(name, "the function's outputs", self.output)
        self._roots = [output._history for output in self.outputs]
        self._has_outer_history = _extension.grad_enabled() and self._reaches_others()
        if not self._has_outer_history:
            self.output, self.aux = _trees.mapped(self._detached, (self.output, self.aux))

    def _reaches_others(self, roots: Sequence[Node | None] = ()) -> bool:
        """Whether anything but these inputs may be differentiated through the results."""
        own, since = {*self._entries}, self._entries[0]._sequence
        starts = {*filter(None, roots or self._roots), *own}
        nodes = _engine.consumers_first(starts, since)
        edges = {*starts, *(edge for node in nodes for edge in node._inputs if edge)}
        ends = [edge for edge in edges if edge._sequence < since or not any(edge._inputs)]
        tangents = (level.tangent_at(end) for level in duals_for(ends) for end in ends)
        return any(type(end) is not Carrier and end not in own for end in ends) or any(
            tangent is not None and tangent.requires_grad for tangent in tangents
        )

    def _detached(self, value: Any) -> Any:
        is_recorded = (
            isinstance(value, Tensor) and _extension.grad_enabled() and value.requires_grad
        )
        if (
            is_recorded
            and value._history not in self._roots
            and self._reaches_others([value._history])
        ):
            return value
        return _entries.without_history(value)

    def pull(
        self,
        cotangents: Sequence[Tensor | None],
        retain_graph: bool,
        create_graph: bool | None = None,
    ) -> list[Tensor]:
        if create_graph is None:
            needs_history = any(each is not None and each.requires_grad for each in cotangents)
            create_graph = _extension.grad_enabled() and (self._has_outer_history or needs_history)
        return call_in_mode(create_graph, self._pull, cotangents, retain_graph or create_graph)  # type: ignore[no-any-return]

    def _pull(self, cotangents: Sequence[Tensor | None], retain_graph: bool) -> list[Tensor]:
        pairs = zip(self._roots, cotangents, strict=True)
        seeds = _engine.seeded((root, each) for root, each in pairs if root and each is not None)
        found = _engine.run(seeds, {*self._entries}, retain_graph, _extension.grad_enabled())
        return [
            _engine.take(found, entry) if entry in found else pyops.zeros_like(primal)
            for entry, primal in zip(self._entries, self.inputs, strict=True)
        ]


@untraced
def vjp(func: Callable[..., Any], *primals: Any, has_aux: bool = False) -> tuple[Any, ...]:
    """Returns `func(*primals)`, and a function from its cotangents to those of the primals.

    With `has_aux`, `func` returns a pair, whose second item comes back third, undifferentiated.
    """
    pullback = Pullback("vjp", lambda given: func(*given), primals, has_aux)

    def pull(cotangents: Any, retain_graph: bool = True, create_graph: bool | None = None) -> Any:
        given = _trees.aligned("vjp(): the cotangents", cotangents, pullback.output)
        seeds = []
        for output, each in zip(
            pullback.outputs, tensors_in("vjp", "cotangents", given), strict=True
        ):
            if each._sizes != output._sizes or each.is_complex() != output.is_complex():
                raise RuntimeError(
                    f"vjp(): the cotangent of {output._summary} cannot be {each._summary}"
                )
            seeds.append(each.to(output.dtype))
        return _trees.rebuilt(primals, pullback.pull(seeds, retain_graph, create_graph))

    return (pullback.output, pull, pullback.aux)[: 2 + has_aux]


def _gradient_and_value(
    name: str, func: Callable[[Any], Any], primal: Any, has_aux: bool
) -> tuple[Any, Any, Any]:
    pullback = Pullback(name, func, primal, has_aux)
    value = pullback.output
    if not isinstance(value, Tensor) or value.ndim or value.is_complex():
        found = value._summary if isinstance(value, Tensor) else f"a {type(value).__name__}"
        raise RuntimeError(
            f"{name}(): the function must return a real 0-dim tensor, not {found}; see has_aux, "
            "vjp and jacrev"
        )
    gradients = pullback.pull([pyops.ones((), dtype=value.dtype, device=value.device)], False)
    return _trees.rebuilt(primal, gradients), value, pullback.aux


def grad_and_value(
    func: Callable[..., Any], argnums: Positions = 0, has_aux: bool = False
) -> Callable[..., Any]:
    """Like `grad`, but the result is `(gradient, value)`, or `(gradient, (value, aux))`."""

    @functools.wraps(func, updated=())
    @untraced
    def differentiated(*args: Any, **kwargs: Any) -> Any:
        chosen = of_chosen("grad_and_value", func, argnums, args, kwargs)
        gradient, value, aux = _gradient_and_value("grad_and_value", *chosen, has_aux)
        return gradient, (value, aux) if has_aux else value

    return differentiated


def grad(
    func: Callable[..., Any], argnums: Positions = 0, has_aux: bool = False
) -> Callable[..., Any]:
    """The gradient of a scalar function, for the arguments at `argnums`.

    With `has_aux`, `func` returns `(value, aux)`, and the result is `(gradient, aux)`.

    >>> pyops.func.grad(pyops.func.grad(lambda x: x**3))(pyops.tensor(2.0))
    tensor(12.)
    """

    @functools.wraps(func, updated=())
    @untraced
    def differentiated(*args: Any, **kwargs: Any) -> Any:
        chosen = of_chosen("grad", func, argnums, args, kwargs)
        gradient, _, aux = _gradient_and_value("grad", *chosen, has_aux)
        return (gradient, aux) if has_aux else gradient

    return differentiated


def push(
    name: str, func: Callable[[Any], Any], primal: Any, tangents: Sequence[Any], has_aux: bool
) -> tuple[Any, list[Tensor | None], Any]:
    """The output, the tangent of each of its tensors, and the aux."""
    with observing(is_inference=False), new_dual_level() as level:
        pairs = zip(_trees.leaves(primal), tangents, strict=True)
        duals = [_entries.as_dual(name, value, tangent, level) for value, tangent in pairs]
        output, aux = _split_aux(name, _call_on_aliases(name, func, primal, duals), has_aux)
        found = [
            level.tangent_at(t._node) for t in tensors_in(name, "the function's outputs", output)
        ]
    return output, found, aux


@untraced
def jvp(
    func: Callable[..., Any],
    primals: tuple[Any, ...],
    tangents: tuple[Any, ...],
    *,
    strict: bool = False,
    has_aux: bool = False,
) -> tuple[Any, ...]:
    """Returns `func(*primals)`, and how fast that changes as they move along `tangents`.

    An output that does not depend on them gets zeros or, with `strict`, raises.

    >>> pyops.func.jvp(pyops.square, (pyops.tensor(3.0),), (pyops.tensor(1.0),))
    (tensor(9.), tensor(6.))
    """
    if not isinstance(primals, tuple):
        raise RuntimeError(f"jvp(): primals must be a tuple, not a {type(primals).__name__}")
    tensors_in("jvp", "primals", primals, is_inexact=True)
    given = _trees.aligned("jvp(): the tangents", tangents, primals)
    output, found, aux = push("jvp", lambda duals: func(*duals), primals, given, has_aux)
    if strict and any(tangent is None for tangent in found):
        raise RuntimeError("jvp(): an output does not depend on the primals, and strict is set")
    # One tangent may serve several outputs, or repeat its elements.
    own = (
        pyops.zeros_like(value) if tangent is None else tangent.clone()
        for value, tangent in zip(_trees.leaves(output), found, strict=True)
    )
    return (output, _trees.rebuilt(output, own), aux)[: 2 + has_aux]
