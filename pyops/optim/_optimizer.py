"""What every optimiser has: groups of parameters, and a state for each parameter."""

from __future__ import annotations

import copy
import numbers
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from typing import Any, ClassVar, TypeAlias, TypeVar

import numpy as np

import pyops
from pyops import Tensor
from pyops._runtime._errors import type_name

T = TypeVar("T")
Parameters: TypeAlias = Iterable[Tensor] | Iterable[tuple[str, Tensor]] | Iterable[dict[str, Any]]


class Optimizer:
    """The base of all optimisers. A subclass passes its options as `defaults`, and defines `step`.

    `params` holds tensors, pairs of a name and a tensor, or groups: dicts with such a list under
    `"params"`, and the options that differ from the defaults.
    """

    __module__ = "pyops.optim"
    _DEFINING: ClassVar[tuple[str, ...]] = ()  # options that another optimiser's state would lack

    def __init__(self, params: Parameters, defaults: dict[str, Any]) -> None:
        if isinstance(params, Tensor):
            raise TypeError("params must be an iterable of tensors or of dicts, not one tensor")
        self.defaults = defaults
        self.state: defaultdict[Tensor, dict[str, Any]] = defaultdict(dict)
        self.param_groups: list[dict[str, Any]] = []
        items: list[Any] = _in_order(params)
        if not items:
            raise ValueError("the optimiser got an empty parameter list")
        for group in items if isinstance(items[0], dict) else [{"params": items}]:
            self.add_param_group(group)

    def add_param_group(self, param_group: dict[str, Any]) -> None:
        """Adds more parameters, whose missing options are taken from the defaults."""
        if not isinstance(param_group, dict):
            raise TypeError(f"a parameter group is a dict, not {type_name(param_group)}")
        if "params" not in param_group:
            raise ValueError('a parameter group needs the key "params"')
        given = param_group["params"]
        items = [given] if isinstance(given, Tensor) else _in_order(given)
        names = [item[0] for item in items if isinstance(item, tuple)]
        params = [item[1] if isinstance(item, tuple) else item for item in items]
        self._check_new(params)
        others_named = {"param_names" in group for group in self.param_groups}
        if 0 < len(names) < len(params) or others_named - {bool(names)}:
            raise ValueError("either all parameters have names, or none has")
        self._check_options(self.defaults | param_group)
        param_group["params"] = params
        if names:
            param_group["param_names"] = names
        for name, default in self.defaults.items():
            param_group.setdefault(name, default)
        self.param_groups.append(param_group)

    def _check_new(self, params: list[Any]) -> None:
        for param in params:
            if not isinstance(param, Tensor):
                raise TypeError(f"only tensors can be optimised, not {type_name(param)}")
            if not (param.is_leaf or param.retains_grad):
                raise ValueError("a tensor that is not a leaf cannot be optimised")
        if not set(params).isdisjoint(_all_params(self.param_groups)):
            raise ValueError("a parameter appears in more than one parameter group")
        if len(set(params)) < len(params):
            raise ValueError("a parameter appears twice in its group, and would take two steps")

    def _check_options(self, group: dict[str, Any]) -> None:
        """Raises `ValueError` for a group that `step` could not use."""

    def zero_grad(self, set_to_none: bool = True) -> None:
        """Drops every gradient or, without `set_to_none`, fills it with zeros."""
        for group in self.param_groups:
            for param in group["params"]:
                if set_to_none:
                    param.grad = None
                elif param.grad is not None:
                    if param.grad.requires_grad:
                        param.grad = param.grad.detach()
                    param.grad.zero_()

    def step(self, closure: Callable[[], T] | None = None) -> T | None:
        """Updates each parameter that has a gradient.

        `closure` runs first, to compute the gradients, and its result is returned.
        """
        raise NotImplementedError(f"{type(self).__name__} does not define step()")

    def state_dict(self) -> dict[str, Any]:
        """The state and the groups, with numbers in place of parameters. No tensor is copied."""
        places = {param: at for at, param in enumerate(_all_params(self.param_groups))}
        return {
            "state": {
                places[key] if isinstance(key, Tensor) else key: copy.copy(state)
                for key, state in self.state.items()
            },
            "param_groups": [
                group | {"params": [places[param] for param in group["params"]]}
                for group in self.param_groups
            ],
        }

    def load_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        """Takes a copy of a `state_dict`, whose parameters correspond to these by position."""
        if missing := [key for key in ("state", "param_groups") if key not in state_dict]:
            raise ValueError(f"this is not an optimiser's state_dict: it has no {missing[0]!r}")
        saved = state_dict["param_groups"]
        theirs, ours = ([len(g["params"]) for g in each] for each in (saved, self.param_groups))
        if theirs != ours:
            raise ValueError(
                f"the state_dict has groups of {theirs} parameters, but the optimiser has {ours}"
            )
        for group in saved:
            if missing := [key for key in self._DEFINING if key not in group]:
                raise ValueError(
                    f"this is not a state_dict of {type(self).__name__}: it has no {missing[0]!r}"
                )
        params = dict(zip(_all_params(saved), _all_params(self.param_groups), strict=True))
        state: defaultdict[Tensor, dict[str, Any]] = defaultdict(dict)
        for key, values in state_dict["state"].items():
            if key in params:
                state[params[key]] = _copy_for(params[key], self._usable(key, params[key], values))
            else:
                state[key] = copy.deepcopy(values)
        groups = [
            old
            | {name: copy.deepcopy(_native(value)) for name, value in new.items()}
            | {"params": old["params"]}
            for old, new in zip(self.param_groups, saved, strict=True)
        ]
        for group in groups:
            self._check_options(group)
        self.__setstate__({"state": state, "param_groups": groups})

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Ends unpickling and `load_state_dict`. Subclasses override it to upgrade an old state."""
        vars(self).update(state)

    def _usable(self, number: int, param: Tensor, state: dict[str, Any]) -> dict[str, Any]:
        """A saved state as `step` needs it. Raises `ValueError` if it does not suit `param`."""
        return state

    def __repr__(self) -> str:
        lines = [f"{type(self).__name__} ("]
        for number, group in enumerate(self.param_groups):
            lines += [""] * bool(number) + [f"Parameter Group {number}"]
            lines += [f"    {name}: {group[name]}" for name in sorted(group) if name != "params"]
        return "\n".join([*lines, ")"])


class FusedOptimizer(Optimizer):
    """One that updates each parameter with one kernel."""

    _NOT_NEGATIVE: ClassVar[tuple[str, ...]]
    _BUFFERS: ClassVar[tuple[str, ...]]  # the state that has its parameter's shape

    def step(self, closure: Callable[[], T] | None = None) -> T | None:
        loss = None
        if closure is not None:
            with pyops.enable_grad():
                loss = closure()
        with pyops.no_grad():
            for group in self.param_groups:
                self._step_group(group)
        return loss

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        for param, values in self.state.items():
            for name in self._BUFFERS if isinstance(param, Tensor) else ():
                if isinstance(value := values.get(name), Tensor):
                    values[name] = value.to(_state_dtype(param))

    def _step_group(self, group: dict[str, Any]) -> None:
        raise NotImplementedError

    def _check_options(self, group: dict[str, Any]) -> None:
        for name in self._NOT_NEGATIVE:
            if not group[name] >= 0:
                raise ValueError(f"{name} cannot be negative or NaN, but is {group[name]}")
        if group["differentiable"]:
            raise ValueError("differentiable=True is not supported: autograd cannot follow a step")

    def _usable(self, number: int, param: Tensor, state: dict[str, Any]) -> dict[str, Any]:
        state = dict(state)  # other keys are a wrapper's, and stay
        if isinstance(state.get("step"), numbers.Real):
            state["step"] = new_count().fill_(float(state["step"]))
        for name, shape in (dict.fromkeys(self._BUFFERS, param.shape) | {"step": ()}).items():
            if (value := state.get(name)) is None:
                continue
            if not hasattr(value, "__dlpack__"):
                raise ValueError(f"the saved {name} must be a Tensor, not {type_name(value)}")
            value = state[name] = pyops.as_tensor(value)
            if value.shape != shape:
                raise ValueError(
                    f"parameter {number} has shape {list(param.shape)}, but its saved {name} "
                    f"has {list(value.shape)}"
                )
        return state


def new_count() -> Tensor:
    """A zero to count steps in."""
    return pyops.zeros((), dtype=pyops.promote_types(pyops.get_default_dtype(), pyops.float32))


def _state_dtype(param: Tensor) -> pyops.dtype:
    """In a half type a mean square would underflow, and a running mean would stop moving."""
    return pyops.promote_types(param.dtype, pyops.float32)


def new_buffer(param: Tensor) -> Tensor:
    """Zeros for a state that has its parameter's shape."""
    return pyops.zeros_like(param, dtype=_state_dtype(param))


def as_real(*tensors: Tensor) -> Iterable[Tensor]:
    """The two parts of a complex number are optimised as two real ones."""
    return map(pyops.view_as_real, tensors) if tensors[0].dtype.is_complex else tensors


def _in_order(params: Iterable[Any]) -> list[Any]:
    if isinstance(params, set | frozenset):
        raise TypeError("parameters cannot be in a set, whose order changes from run to run")
    return list(params)


def _all_params(groups: Iterable[dict[str, Any]]) -> list[Any]:
    return [param for group in groups for param in group["params"]]


def _native(value: Any) -> Any:
    """Another library's tensor becomes one of pyops. A subclass may keep arrays, so those stay."""
    is_foreign = hasattr(value, "__dlpack__") and not isinstance(value, Tensor | np.ndarray)
    return pyops.as_tensor(value) if is_foreign else value


def _copy_for(param: Tensor, value: Any, key: object = None) -> Any:
    """Tensors go to the parameter's device, and gain its precision but never lose their own."""
    if isinstance(value := _native(value), Tensor):
        if key == "step":
            return value.detach().to("cpu", copy=True)  # where each step reads it
        follows = value.is_floating_point() and param.is_floating_point()
        follows |= value.is_complex() and param.is_complex()
        dtype = pyops.promote_types(param.dtype, value.dtype) if follows else value.dtype
        return value.detach().to(param.device, dtype, copy=True)
    if isinstance(value, dict):
        return {name: _copy_for(param, item, name) for name, item in value.items()}
    if type(value) in (list, tuple):
        return type(value)(_copy_for(param, item) for item in value)
    return copy.deepcopy(value)
