"""Modules as pure functions of their tensors."""

from __future__ import annotations

from collections.abc import Mapping, MutableMapping, Sequence
from typing import TYPE_CHECKING, Any

import pyops
from pyops._core import _overrides
from pyops._runtime import _errors
from pyops._tensor import Tensor

if TYPE_CHECKING:
    from pyops.nn import Module

Tensors = Mapping[str, Tensor]


def _merged(parts: Sequence[Any]) -> dict[str, Tensor]:
    merged: dict[str, Tensor] = {}
    for part in parts:
        if not isinstance(part, Mapping):
            found = _errors.type_name(part)
            raise ValueError(f"functional_call(): expected a dict or a list of dicts, not {found}")
        if repeated := sorted(merged.keys() & part.keys()):
            raise ValueError(f"functional_call(): {repeated} are in more than one dict")
        merged |= part
    for key, value in merged.items():
        if value is not None and not isinstance(value, Tensor):
            found = _errors.type_name(value)
            raise TypeError(f"functional_call(): {key!r} must be a tensor, not {found}")
    return merged


def _slots(root: Module) -> dict[str, tuple[Module, str]]:
    """Where each parameter and buffer is kept: its module, and its name there."""
    return {
        f"{path}.{name}" if path else name: (module, name)
        for path, module in root.named_modules(remove_duplicate=False)
        for name in (*module._parameter_names, *module._buffer_names)
    }


def _with_ties(values: dict[str, Tensor], originals: Mapping[str, Any]) -> dict[str, Tensor]:
    chosen: dict[int, str] = {}
    for key, value in values.items():
        if originals.get(key) is not None:
            first = chosen.setdefault(id(originals[key]), key)
            if values[first] is not value:
                raise ValueError(
                    f"functional_call(): {first!r} and {key!r} are tied, but were given different "
                    "tensors; give one, or pass tie_weights=False"
                )
    tied = {key: values[chosen[id(old)]] for key, old in originals.items() if id(old) in chosen}
    return values | tied


def _overridden(
    slots: Mapping[str, tuple[Module, str]], values: Mapping[str, Tensor]
) -> _overrides.Overrides:
    """Those of an enclosing call, and these over them."""
    outer, own = _overrides.current(), dict[int, _overrides.Override]()
    for key, value in values.items():
        if key in slots:
            owner, name = slots[key]
            if id(owner) not in own:
                inherited = outer[id(owner)].values if id(owner) in outer else {}
                own[id(owner)] = _overrides.Override(owner, dict(inherited))
            own[id(owner)].values[name] = value
    return {**outer, **own}


def functional_call(
    module: Module,
    parameter_and_buffer_dicts: Tensors | Sequence[Tensors],
    args: Any = None,
    kwargs: Mapping[str, Any] | None = None,
    *,
    tie_weights: bool = True,
    strict: bool = False,
) -> Any:
    """Calls the module with these tensors in place of its own, which other threads still see.

    With `tie_weights`, one name stands for all that share its tensor. With `strict`, the names
    must be exactly the module's. If the module assigns to a buffer that was given, the dict gets
    the new tensor.
    """
    given = parameter_and_buffer_dicts
    parts: Sequence[Any] = given if isinstance(given, list | tuple) else [given]
    values, slots = _merged(parts), _slots(module)
    originals = {key: _overrides.place_of(*slot)[slot[1]] for key, slot in slots.items()}
    if tie_weights:
        values = _with_ties(values, originals)
    if strict:
        missing = [key for key, old in originals.items() if old is not None and key not in values]
        if (unexpected := [key for key in values if key not in slots]) or missing:
            raise RuntimeError(
                f"functional_call(): missing key(s) {missing}, unexpected key(s) {unexpected}"
            )
    args = () if args is None else args if isinstance(args, tuple) else (args,)
    with _overrides.overriding(_overridden(slots, values)):
        before = {key: getattr(*slots[key]) for part in parts for key in part if key in slots}
        result = module(*args, **kwargs or {})
        for part in (part for part in parts if isinstance(part, MutableMapping)):
            for key in part.keys() & before.keys():
                if (now := getattr(*slots[key], None)) is not before[key]:
                    part[key] = now
    return result


def _stacked(groups: Sequence[dict[str, Any]]) -> dict[str, Tensor]:
    stacked = {}
    if any(group.keys() != groups[0].keys() for group in groups):
        raise RuntimeError("stack_module_state(): the models' tensors have different names")
    for name, first in groups[0].items():
        if any(group[name].requires_grad != first.requires_grad for group in groups):
            raise RuntimeError(f"stack_module_state(): {name!r} requires grad in only some models")
        tensor = pyops.stack([group[name].detach() for group in groups])
        stacked[name] = tensor.requires_grad_(first.requires_grad)
    return stacked


def stack_module_state(models: Sequence[Module]) -> tuple[dict[str, Tensor], dict[str, Tensor]]:
    """The parameters and the buffers of like models, as new leaves with a first dimension for
    `vmap` to run `functional_call` over."""
    if len({(type(model), model.training) for model in models}) != 1:
        raise RuntimeError(
            "stack_module_state(): expected one or more models of one class, all training or none"
        )
    parameters = _stacked([dict(model.named_parameters()) for model in models])
    return parameters, _stacked([dict(model.named_buffers()) for model in models])
