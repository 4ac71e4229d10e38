"""A module's tensors as a flat dict, and back."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import pyops
from pyops._core import _dtype, _geometry
from pyops._core._overrides import attributes_of, place_of
from pyops._runtime import _errors
from pyops._tensor import Tensor
from pyops.nn._parameter import Parameter

if TYPE_CHECKING:
    from pyops.nn._module import Module

_EXTRA = "_extra_state"


class IncompatibleKeys(NamedTuple):
    missing_keys: list[str]
    unexpected_keys: list[str]

    def __repr__(self) -> str:
        if not (self.missing_keys or self.unexpected_keys):
            return "<All keys matched successfully>"
        return (
            f"_IncompatibleKeys(missing_keys={self.missing_keys}, "
            f"unexpected_keys={self.unexpected_keys})"
        )


class _Transfer(NamedTuple):
    module: Module
    name: str
    target: Tensor
    source: Tensor


def _own_tensors(module: Module) -> Iterator[tuple[str, Tensor]]:
    own = attributes_of(module)
    for name, persistent in (module._parameter_names | module._buffer_names).items():
        if persistent and own[name] is not None:
            yield name, own[name]


def save_own(module: Module, state: dict[str, Any], prefix: str, keep_vars: bool) -> None:
    for name, tensor in _own_tensors(module):
        state[prefix + name] = tensor if keep_vars else tensor.detach()
    if hasattr(type(module), "get_extra_state"):
        state[prefix + _EXTRA] = module.get_extra_state()


def _obstacle(target: Tensor, source: object, assign: bool) -> str | None:
    if not isinstance(source, Tensor):
        return f"expected a tensor, not {_errors.type_name(source)}"
    if source._sizes != target._sizes:
        return (
            f"size mismatch: the state has shape {list(source._sizes)}, "
            f"and the module {list(target._sizes)}"
        )
    if assign:
        is_exact = source.dtype._kind < _dtype.FLOATING
        return f"{source.dtype} cannot require grad" if is_exact and target.requires_grad else None
    if source.is_meta != target.is_meta:
        if source.is_meta:
            return "the state's tensor is on the meta device, and has no values"
        return "the module's tensor is on the meta device; use assign=True, or to_empty() first"
    if source.is_complex() and not target.is_complex():
        return f"{target.dtype} cannot hold complex values"
    if target._read_only or target._overlaps_itself():
        return "the module's tensor is read-only or overlaps itself; use assign=True"
    return None


def _copy(transfers: Sequence[_Transfer]) -> None:
    # A source that is part of the module could be overwritten before it is read.
    written = {each.target._storage_id for each in transfers}
    with pyops.no_grad():
        sources = [
            each.source.clone() if each.source._storage_id in written else each.source
            for each in transfers
        ]
        for each, source in zip(transfers, sources, strict=True):
            each.target.copy_(source)


def _are_equal(first: Tensor, second: Tensor) -> bool:
    if first._summary != second._summary:
        return False
    return first.is_meta or _geometry.same_elements(first, second) or pyops.equal(first, second)


def _assign(transfers: Sequence[_Transfer]) -> None:
    successors: dict[int, Tensor] = {}
    for module, name, target, source in transfers:
        tied = successors.get(id(target))
        if tied is not None and _are_equal(tied, source):
            source = tied
        elif isinstance(target, Parameter):
            source = Parameter(source, target.requires_grad)
        place_of(module, name)[name] = successors[id(target)] = source


def _ties(targets: Mapping[str, Tensor], missing: list[str], state: Mapping[str, Any]) -> list[str]:
    """A safetensors file has only one key of a tied tensor."""
    present = {tensor: key for key, tensor in reversed(list(targets.items())) if key in state}
    return [
        f"{key!r} is tied to {twin!r}, which is present: set state[{key!r}] = state[{twin!r}]"
        for key in missing
        if key in targets and (twin := present.get(targets[key]))
    ]


def load(root: Module, state: Mapping[str, Any], strict: bool, assign: bool) -> IncompatibleKeys:
    """Checks everything before it changes anything."""
    if not isinstance(state, Mapping):
        raise TypeError(f"load_state_dict(): expected a mapping, not {_errors.type_name(state)}")
    transfers, extras, missing, problems, known = [], [], [], [], set()
    targets: dict[str, Tensor] = {}
    for path, module in root.named_modules(remove_duplicate=False):
        if hasattr(type(module), "_load_from_state_dict"):
            raise NotImplementedError(
                f"load_state_dict(): {type(module).__name__} defines _load_from_state_dict, which "
                "pyops cannot call, since it checks all modules before it loads any. Edit the "
                "state before loading it, or define set_extra_state"
            )
        prefix = path and f"{path}."
        for name, target in _own_tensors(module):
            known.add(key := prefix + name)
            targets[key] = target
            if key not in state:
                missing += [] if name in module._optional_state else [key]
                continue
            source = state[key]
            if not isinstance(source, Tensor) and hasattr(source, "__dlpack__"):
                source = pyops.as_tensor(source)
            if obstacle := _obstacle(target, source, assign):
                problems.append(f"{key}: {obstacle}")
            transfers.append(_Transfer(module, name, target, source))
        if hasattr(type(module), "set_extra_state"):
            known.add(key := prefix + _EXTRA)
            if key in state:
                extras.append((module, state[key]))
            else:
                missing.append(key)
    unexpected = [key for key in state if key not in known]
    if strict and missing:
        problems[:0] = _ties(targets, missing, state)
    for label, keys in (("Unexpected", unexpected), ("Missing", missing)):
        if strict and keys:
            problems.insert(0, f"{label} key(s) in state_dict: {', '.join(map(repr, keys))}")
    if problems:
        heading = f"load_state_dict(): nothing was loaded into {type(root).__name__}"
        raise RuntimeError("\n  ".join([heading, *problems]))
    for module, extra in extras:  # first, since a user's code may raise
        module.set_extra_state(extra)
    (_assign if assign else _copy)(transfers)
    return IncompatibleKeys(missing, unexpected)
