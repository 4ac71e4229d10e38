"""The tensors that pyops's operators run on, to show which values one call of a library makes."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from operator import attrgetter
from typing import Any, NoReturn

from pyops._calls.overload import Overload
from pyops._core import _device
from pyops._fusion.formulas import HALVES, copied
from pyops._fusion.values import Unfusable, Value
from pyops._runtime._extension import Binding
from pyops._tensor import Tensor

METADATA = ("shape", "size", "ndim", "dim", "ndimension", "numel", "nelement", "dtype", "stride",
            "itemsize", "element_size", "nbytes", "is_floating_point", "is_complex",
            "is_contiguous", "layout", "_sizes", "_strides", "_numel", "_contiguous")  # fmt: skip


@dataclass
class Context:
    """What the library of the call would do."""

    device: _device.device
    promotes_as_numpy: bool
    # Whether it casts an operand, a value or a number, outright to the operator's dtype. pyops
    # reads one for a half type as float32, and refuses an integer that would wrap.
    rounds_operand: Callable[[Overload, Any, _device.device], bool]
    in_composite: bool = False  # whose body is pyops's code, whoever called it


def _needs_elements(*args: object, **kwargs: object) -> NoReturn:
    raise Unfusable("it reads a tensor's elements")


class Symbol:
    """It has the operators of Tensor, which `recording.py` takes."""

    __slots__ = ("context", "is_shared", "value")
    is_meta, _batch = False, None

    def __init__(self, value: Value, context: Context) -> None:
        self.value, self.context = value, context
        self.is_shared = False  # with a view, which a write would have to reach

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """For `isinstance`. Bindings and C test the real type."""
        return Tensor

    @property
    def device(self) -> _device.device:
        return self.context.device

    @property
    def _device_code(self) -> int:
        return self.context.device._code

    @property
    def is_cpu(self) -> bool:
        return self.context.device is _device.CPU

    @property
    def requires_grad(self) -> bool:
        return self.value.requires_grad

    def assign(self, new: Value) -> Symbol:
        """As an in-place operator does."""
        old = self.value
        if self.is_shared:
            raise Unfusable("it changes a tensor that has views")
        if new.sizes != old.sizes or new.dtype._kind > old.dtype._kind:
            raise Unfusable("its result does not fit in its destination")
        is_fresh = new.dtype is old.dtype and new.form != "input" and not new.is_alias
        self.value = replace(new, example=old.example) if is_fresh else copied(new, old.example)
        return self

    def __len__(self) -> int:
        return len(self.value.example)

    item = tolist = __bool__ = __int__ = __float__ = __index__ = __array__ = _needs_elements
    __hash__ = object.__hash__


def refuse_halves(*values: Any) -> None:
    for each in values:
        if type(each) is Symbol and each.value.dtype in HALVES:
            raise Unfusable("its library rounds a half type within it")


def _method(binding: Binding) -> Any:
    def call(self: Symbol, *args: Any, **kwargs: Any) -> Any:
        return binding(self, *args, **kwargs)

    return property(call) if binding._dispatcher.form == "property" else call


def bindings_of_tensor() -> dict[str, Binding]:
    members = {name: getattr(member, "fget", member) for name, member in vars(Tensor).items()}
    return {name: member for name, member in members.items() if isinstance(member, Binding)}


for _name in METADATA:
    setattr(Symbol, _name, property(attrgetter(f"value.example.{_name}")))
for _name, _binding in bindings_of_tensor().items():
    setattr(Symbol, _name, _method(_binding))
