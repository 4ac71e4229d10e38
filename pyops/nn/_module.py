"""The base class of every layer and model.

Parameters, buffers and children are ordinary instance attributes, and three tables hold only their
names. So `self.weight` costs what any attribute does, and there is no second copy to go stale.
"""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Callable, Iterator, Mapping, MutableMapping
from typing import TYPE_CHECKING, Any, Self

import pyops
from pyops._core import _dtype
from pyops._core._overrides import attributes_of, place_of
from pyops._runtime import _errors
from pyops._tensor import Tensor
from pyops.autograd._hooks import Hook, RemovableHandle
from pyops.autograd._journal import before_setting
from pyops.nn import _conversion, _module_hooks, _state
from pyops.nn._arguments import Device
from pyops.nn._parameter import Buffer, Parameter

_PARAMETERS, _BUFFERS, _MODULES = _TABLES = "_parameter_names", "_buffer_names", "_module_names"
# A pickle holds a module's attributes. Changing those of a released class needs a new format.
_FORMAT_KEY, _FORMAT = "_pickle_format", 1


def _joined(prefix: str, name: str) -> str:
    return f"{prefix}.{name}" if prefix else name


class _Members(MutableMapping[str, Any]):
    """One table with its values, for code that uses PyTorch's `_modules` and the like."""

    def __init__(self, module: Module, table: str) -> None:
        self._module, self._table = module, table
        self._names: dict[str, bool] = vars(module)[table]

    def __getitem__(self, name: str) -> Any:
        if name not in self._names:
            raise KeyError(name)
        return attributes_of(self._module)[name]

    def __setitem__(self, name: str, value: Any) -> None:
        self._module._store(self._table, name, value, self._names.get(name, True))

    def __delitem__(self, name: str) -> None:
        del self._names[name], vars(self._module)[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)

    def __repr__(self) -> str:
        return repr(dict(self))


class Module:
    """A function with state. Subclasses assign their parts in `__init__`, and define `forward`."""

    training: bool
    # Each table maps a name to whether `state_dict` has it.
    _parameter_names: dict[str, bool]
    _buffer_names: dict[str, bool]
    _module_names: dict[str, bool]
    _module_hooks: _module_hooks.Tables | None
    _optional_state: tuple[str, ...] = ()  # what a state_dict may lack

    def __init__(self) -> None:
        vars(self).update({table: {} for table in _TABLES}, training=True, _module_hooks=None)

    # Calling

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        if self._module_hooks is None:
            return self.forward(*args, **kwargs)
        return _module_hooks.call(self, self._module_hooks, args, kwargs)

    # There is no `__getattr__` at run time, since having one slows down every attribute read.
    if TYPE_CHECKING:
        forward: Callable[..., Any]

        def __getattr__(self, name: str) -> Any: ...

    else:

        def forward(self, *args, **kwargs):
            """The computation. Call the module itself instead, so that its hooks run."""
            raise NotImplementedError(f"{type(self).__name__} has no forward() method")

    def register_forward_pre_hook(
        self, hook: Hook, *, prepend: bool = False, with_kwargs: bool = False
    ) -> RemovableHandle:
        """`hook(module, args)` runs before `forward`, and may return other arguments."""
        return _module_hooks.add(self, "before_forward", hook, prepend, with_kwargs)

    def register_forward_hook(
        self,
        hook: Hook,
        *,
        prepend: bool = False,
        with_kwargs: bool = False,
        always_call: bool = False,
    ) -> RemovableHandle:
        """`hook(module, args, output)` runs after `forward`, and may return another output."""
        return _module_hooks.add(self, "after_forward", hook, prepend, with_kwargs, always_call)

    def register_full_backward_pre_hook(self, hook: Hook, prepend: bool = False) -> RemovableHandle:
        """`hook(module, grad_output)` may return other gradients for the outputs."""
        return _module_hooks.add(self, "before_backward", hook, prepend)

    def register_full_backward_hook(self, hook: Hook, prepend: bool = False) -> RemovableHandle:
        """`hook(module, grad_input, grad_output)` may return other gradients for the inputs."""
        return _module_hooks.add(self, "after_backward", hook, prepend)

    # Members

    def _table_of(self, name: str) -> str | None:
        own = vars(self)
        for table in _TABLES:
            if name in own.get(table, ()):
                return table
        return None

    def _store(self, table: str, name: str, value: object, persistent: bool = True) -> None:
        own, owner = vars(self), type(self).__name__
        if table not in own:
            raise AttributeError(f"{owner} must call super().__init__() before it sets {name!r}")
        if not isinstance(name, str):
            raise TypeError(f"{owner}: a member's name must be a string, not {name!r}")
        if not name or "." in name:
            raise KeyError(f"{owner}: a member's name cannot be empty or have a dot: {name!r}")
        if name in vars(Module):
            raise KeyError(f"{owner} already has an attribute {name!r}, which a member would hide")
        kind = {_PARAMETERS: Parameter, _BUFFERS: Tensor, _MODULES: Module}[table]
        if value is not None and not isinstance(value, kind):
            found = _errors.type_name(value)
            raise TypeError(f"{owner}.{name} must be a {kind.__name__} or None, not {found}")
        if isinstance(value, Parameter) and table == _PARAMETERS and not value.is_leaf:
            raise ValueError(f"{owner}.{name} must be a leaf; compute it in forward() instead")
        place = place_of(self, name)
        if (former := self._table_of(name)) == table:
            before_setting(place, name)
        elif former is not None:
            del own[former][name]
        own[table][name], place[name] = persistent, value

    def _register(self, table: str, name: str, value: object, persistent: bool = True) -> None:
        if isinstance(name, str) and self._table_of(name) != table and hasattr(self, name):
            raise KeyError(f"{type(self).__name__} already has an attribute {name!r}")
        self._store(table, name, value, persistent)

    def register_parameter(self, name: str, param: Parameter | None) -> None:
        self._register(_PARAMETERS, name, param)

    def register_buffer(self, name: str, tensor: Tensor | None, persistent: bool = True) -> None:
        """Adds state that is not trained. `state_dict` has it if it is `persistent`."""
        self._register(_BUFFERS, name, tensor, persistent)

    def add_module(self, name: str, module: Module | None) -> None:
        self._register(_MODULES, name, module)

    register_module = add_module

    def __setattr__(self, name: str, value: Any) -> None:
        table = self._table_of(name)
        if table is None and (
            not isinstance(value, (Parameter, Buffer, Module))
            or isinstance(getattr(type(self), name, None), property)
        ):
            before_setting(vars(self), name)
            object.__setattr__(self, name, value)
        elif table == _PARAMETERS or isinstance(value, Parameter):
            self._store(_PARAMETERS, name, value)
        elif table == _MODULES or isinstance(value, Module):
            self._store(_MODULES, name, value)
        else:
            persistent = value.persistent if isinstance(value, Buffer) else self._buffer_names[name]
            self._store(_BUFFERS, name, value, persistent)

    def __delattr__(self, name: str) -> None:
        if table := self._table_of(name):
            del vars(self)[table][name]
        object.__delattr__(self, name)

    def __getstate__(self) -> dict[str, Any]:
        return {**attributes_of(self), _FORMAT_KEY: _FORMAT}

    def __setstate__(self, state: dict[str, Any]) -> None:
        if (found := state.get(_FORMAT_KEY, _FORMAT)) != _FORMAT:
            raise RuntimeError(
                f"this {type(self).__name__} was pickled in format {found}, but this pyops reads "
                f"only format {_FORMAT}; upgrade pyops"
            )
        # A shallow copy has attributes of its own, so it needs tables of its own.
        vars(self).update(state, **{table: dict(state[table]) for table in _TABLES})
        vars(self).pop(_FORMAT_KEY, None)

    @property
    def _parameters(self) -> _Members:
        return _Members(self, _PARAMETERS)

    @property
    def _buffers(self) -> _Members:
        return _Members(self, _BUFFERS)

    @property
    def _modules(self) -> _Members:
        return _Members(self, _MODULES)

    # The tree

    def named_modules(
        self, memo: set[Module] | None = None, prefix: str = "", remove_duplicate: bool = True
    ) -> Iterator[tuple[str, Module]]:
        """This module and all below it, each before its children."""
        seen = set() if memo is None else memo
        waiting: list[tuple[str, Module]] = [(prefix, self)]
        while waiting:
            path, module = waiting.pop()
            if module in seen:
                continue
            if remove_duplicate:
                seen.add(module)
            yield path, module
            own = vars(module)
            for name in reversed(module._module_names):
                if (child := own[name]) is not None:
                    waiting.append((_joined(path, name), child))

    def modules(self, remove_duplicate: bool = True) -> Iterator[Module]:
        return (module for _, module in self.named_modules(remove_duplicate=remove_duplicate))

    def _named(
        self, table: str, prefix: str, recurse: bool, remove_duplicate: bool
    ) -> Iterator[tuple[str, Any]]:
        seen = set()
        owners = self.named_modules(None, prefix, remove_duplicate) if recurse else [(prefix, self)]
        for path, module in owners:
            own = attributes_of(module)
            for name in own[table]:
                if (member := own[name]) is not None and id(member) not in seen:
                    if remove_duplicate:
                        seen.add(id(member))
                    yield _joined(path, name), member

    def named_children(self) -> Iterator[tuple[str, Module]]:
        return self._named(_MODULES, "", False, True)

    def children(self) -> Iterator[Module]:
        return (child for _, child in self.named_children())

    def named_parameters(
        self, prefix: str = "", recurse: bool = True, remove_duplicate: bool = True
    ) -> Iterator[tuple[str, Parameter]]:
        return self._named(_PARAMETERS, prefix, recurse, remove_duplicate)

    def parameters(self, recurse: bool = True) -> Iterator[Parameter]:
        """A parameter that is tied to another comes once."""
        return (parameter for _, parameter in self.named_parameters(recurse=recurse))

    def named_buffers(
        self, prefix: str = "", recurse: bool = True, remove_duplicate: bool = True
    ) -> Iterator[tuple[str, Tensor]]:
        return self._named(_BUFFERS, prefix, recurse, remove_duplicate)

    def buffers(self, recurse: bool = True) -> Iterator[Tensor]:
        return (buffer for _, buffer in self.named_buffers(recurse=recurse))

    def _member_at(self, target: str, table: str, kind: str) -> Any:
        path, _, name = target.rpartition(".")
        own = attributes_of(self.get_submodule(path))
        if name not in own[table] or own[name] is None:
            raise AttributeError(f"{type(self).__name__} has no {kind} {target!r}")
        return own[name]

    def get_submodule(self, target: str) -> Module:
        """The module at a dotted path, such as `"layers.0.attention"`."""
        module: Module = self._member_at(target, _MODULES, "submodule") if target else self
        return module

    def set_submodule(self, target: str, module: Module, strict: bool = False) -> None:
        """Puts a module at a dotted path. With `strict`, one must be there already."""
        if strict:
            self.get_submodule(target)
        path, _, name = target.rpartition(".")
        self.get_submodule(path).add_module(name, module)

    def get_parameter(self, target: str) -> Parameter:
        parameter: Parameter = self._member_at(target, _PARAMETERS, "parameter")
        return parameter

    def get_buffer(self, target: str) -> Tensor:
        buffer: Tensor = self._member_at(target, _BUFFERS, "buffer")
        return buffer

    def apply(self, fn: Callable[[Module], object]) -> Self:
        """Calls `fn` on every module, each after its children."""
        for child in self.children():
            child.apply(fn)
        fn(self)
        return self

    # Training

    def train(self, mode: bool = True) -> Self:
        """Sets `training` here and below, which dropout and batch normalisation follow."""
        if not isinstance(mode, bool):
            raise ValueError(f"train(): mode must be a bool, not {mode!r}")
        self.training = mode
        for child in self.children():
            child.train(mode)
        return self

    def eval(self) -> Self:
        return self.train(False)

    def requires_grad_(self, requires_grad: bool = True) -> Self:
        for parameter in self.parameters():
            parameter.requires_grad_(requires_grad)
        return self

    def zero_grad(self, set_to_none: bool = True) -> None:
        for parameter in self.parameters():
            if (grad := parameter._grad) is not None:
                parameter._grad = None if set_to_none else grad.detach().zero_()

    # State

    def state_dict(
        self,
        destination: dict[str, Any] | None = None,
        prefix: str = "",
        keep_vars: bool = False,
    ) -> dict[str, Any]:
        """Parameters and persistent buffers by dotted name. They share the module's memory."""
        state = OrderedDict() if destination is None else destination
        self._save_to_state_dict(state, prefix, keep_vars)
        for name, child in self._modules.items():
            if child is not None:
                child.state_dict(destination=state, prefix=f"{prefix}{name}.", keep_vars=keep_vars)
        return state

    def _save_to_state_dict(
        self, destination: dict[str, Any], prefix: str, keep_vars: bool
    ) -> None:
        """Adds what is this module's own, and not its children's. Subclasses may override it."""
        _state.save_own(self, destination, prefix, keep_vars)

    def load_state_dict(
        self, state_dict: Mapping[str, Any], strict: bool = True, assign: bool = False
    ) -> _state.IncompatibleKeys:
        """Copies the tensors in or, with `assign`, adopts them. If it raises, none has changed.

        Without `strict`, missing and unexpected keys are returned instead of being errors.
        """
        return _state.load(self, state_dict, strict, assign)

    def __repr__(self) -> str:
        extra = self.extra_repr().splitlines()
        if not (children := self._children_repr()) and len(extra) <= 1:
            return f"{self._get_name()}({''.join(extra)})"
        body = "\n".join(["", *extra, *children]).replace("\n", "\n  ")
        return f"{self._get_name()}({body}\n)"

    def _get_name(self) -> str:
        return type(self).__name__

    def _children_repr(self) -> list[str]:
        return [f"({name}): {child!r}" for name, child in self._modules.items()]

    def extra_repr(self) -> str:
        """What `repr` shows besides the children."""
        return ""

    # Conversions. They come last, since their names hide built-in ones.

    def _apply(self, fn: Callable[[Tensor], Tensor], recurse: bool = True) -> Self:
        """Every conversion comes here. Subclasses may override it, to convert other tensors."""
        conversion = fn if isinstance(fn, _conversion.Conversion) else _conversion.Conversion(fn)
        for child in self.children() if recurse else ():
            child._apply(conversion)
        conversion.convert_own(self)
        return self

    def to(self, *args: Any, **kwargs: Any) -> Self:
        """Converts in place, with the arguments of `Tensor.to`. Integers keep their dtype."""
        return self._apply(_conversion.converter(*args, **kwargs))

    def to_empty(self, *, device: Device, recurse: bool = True) -> Self:
        """Moves to a device without the values, as a module that was made on `meta` must."""
        return self._apply(lambda tensor: pyops.empty_like(tensor, device=device), recurse)

    def cpu(self) -> Self:
        return self.to("cpu")

    def cuda(self, device: Device | int = None) -> Self:
        return self._apply(lambda tensor: tensor.cuda(device))

    def _cast(self, dtype: _dtype.dtype) -> Self:
        return self._apply(lambda t: t.to(dtype) if t.is_floating_point() else t)

    def float(self) -> Self:
        return self._cast(_dtype.float32)

    def double(self) -> Self:
        return self._cast(_dtype.float64)

    def half(self) -> Self:
        return self._cast(_dtype.float16)

    def bfloat16(self) -> Self:
        return self._cast(_dtype.bfloat16)
