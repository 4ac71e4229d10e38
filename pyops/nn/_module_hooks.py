"""Calling a module that has hooks.

A module keeps them in plain dicts and tuples, which are part of its pickle.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from pyops._runtime import _extension
from pyops._serialization import ModuleHookHandle
from pyops._tensor import Tensor
from pyops.autograd._custom import Function
from pyops.autograd._hooks import Hook, RemovableHandle

if TYPE_CHECKING:
    from pyops.nn._module import Module

Gradients = tuple[Tensor | None, ...]
# For each moment, such as "before_forward", a table of the fields of `_Entry`.
Tables = dict[str, dict[object, Any]]


class _Entry(NamedTuple):
    hook: Hook
    with_kwargs: bool
    always_call: bool

    def __call__(self, *args: Any) -> Any:
        return self.hook(*args)


def add(
    module: Module,
    moment: str,
    hook: Hook,
    prepend: bool,
    with_kwargs: bool = False,
    always_call: bool = False,
) -> RemovableHandle:
    if module._module_hooks is None:
        module._module_hooks = {}
    table = module._module_hooks.setdefault(moment, {})
    earlier = list(table)
    handle = ModuleHookHandle(table, hook)
    table[handle._key] = hook, with_kwargs, always_call
    for key in earlier if prepend else ():
        table[key] = table.pop(key)
    return handle


def _entries(tables: Tables, moment: str) -> list[Any]:
    """A copy, since a hook may remove itself."""
    return [*map(_Entry._make, tables[moment].values())] if moment in tables else []


class _Tap(Function):
    """Passes tensors on, and their gradients back through a callback, all at once."""

    @staticmethod
    def forward(ctx: Any, callback: Callable[[Gradients], Sequence[Any]], *tensors: Tensor) -> Any:
        ctx.callback = callback
        ctx.set_materialize_grads(False)
        return tensors

    @staticmethod
    def backward(ctx: Any, *grads: Any) -> Any:
        return None, *ctx.callback(grads)

    @staticmethod
    def jvp(ctx: Any, *tangents: Any) -> Any:
        return tangents[1:]


def _tapped(values: tuple[Any, ...], callback: Callable[[Gradients], Gradients]) -> tuple[Any, ...]:
    """The callback gets a gradient or None for each value. If none can have one, gives `values`."""
    places = [i for i, value in enumerate(values) if isinstance(value, Tensor) and value._history]
    if not places:
        return values
    count = len(values)

    def on_gradients(grads: Gradients) -> list[Tensor | None]:
        given = dict(zip(places, grads, strict=True))
        changed = callback(tuple(map(given.get, range(count))))
        return [changed[place] for place in places]

    taps = dict(zip(places, _Tap.apply(on_gradients, *[values[i] for i in places]), strict=True))
    return tuple(taps.get(place, value) for place, value in enumerate(values))


class _BackwardCall:
    """The backward hooks of one call."""

    def __init__(self, module: Module, before: list[Hook], after: list[Hook]) -> None:
        self._module, self._before, self._after = module, before, after
        self._grad_output: Gradients | None = None

    def on_inputs(self, args: tuple[Any, ...]) -> tuple[Any, ...]:
        tapped = _tapped(args, self._leave) if self._after else args
        self._input_count, self._has_input_tap = len(args), tapped is not args
        return tapped

    def on_output(self, output: Any) -> Any:
        if not isinstance(output, tuple):
            return _tapped((output,), self._enter)[0]
        return getattr(type(output), "_make", tuple)(_tapped(output, self._enter))

    def _through(self, hooks: list[Hook], gradients: Gradients, *others: Gradients) -> Gradients:
        for hook in hooks:
            if (changed := hook(self._module, gradients, *others)) is None:
                continue
            if not isinstance(changed, tuple | list) or len(changed) != len(gradients):
                raise RuntimeError(
                    f"a backward hook of {type(self._module).__name__} must give None, or a tuple "
                    f"of {len(gradients)} gradients"
                )
            gradients = tuple(changed)
        return gradients

    def _enter(self, grad_output: Gradients) -> Gradients:
        self._grad_output = grad_output = self._through(self._before, grad_output)
        if not self._has_input_tap:
            self._leave((None,) * self._input_count)
        return grad_output

    def _leave(self, grad_input: Gradients) -> Gradients:
        grad_output, self._grad_output = self._grad_output, None
        if grad_output is None:  # this pass, of a higher order perhaps, went round the outputs
            return grad_input
        return self._through(self._after, grad_input, grad_output)


def call(module: Module, tables: Tables, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    if not any(tables.values()):  # all have been removed, so later calls can be direct again
        module._module_hooks = None
    backward, output, waiting = None, None, None

    def notify(entry: _Entry) -> Any:
        return entry(module, args, *[kwargs] * entry.with_kwargs, output)

    try:
        for entry in _entries(tables, "before_forward"):
            args, kwargs = _prepared(entry, module, args, kwargs)
        before, after = _entries(tables, "before_backward"), _entries(tables, "after_backward")
        if (before or after) and _extension.grad_enabled():
            backward = _BackwardCall(module, before, after)
            args = backward.on_inputs(args)
        output = module.forward(*args, **kwargs)
        waiting = _entries(tables, "after_forward")
        while waiting:
            if (changed := notify(waiting.pop(0))) is not None:
                output = changed
    except Exception as error:
        for entry in _entries(tables, "after_forward") if waiting is None else waiting:
            if entry.always_call:
                try:
                    notify(entry)
                except Exception as second:
                    error.add_note(f"A hook with always_call then raised {second!r}.")
        raise
    return backward.on_output(output) if backward else output


def _prepared(
    entry: _Entry, module: Module, args: tuple[Any, ...], kwargs: dict[str, Any]
) -> tuple[tuple[Any, ...], dict[str, Any]]:
    if (changed := entry(module, args, *[kwargs] * entry.with_kwargs)) is None:
        return args, kwargs
    if not entry.with_kwargs:
        return changed if isinstance(changed, tuple) else (changed,), kwargs
    if not isinstance(changed, tuple) or len(changed) != 2:
        raise RuntimeError("a forward pre-hook with_kwargs must give None, or (args, kwargs)")
    return changed
