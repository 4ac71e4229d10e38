"""The tracers for tensors in a fused function. Each answers as its library's tensor would, or
raises, so that the function takes the branch that it would take unfused."""

from __future__ import annotations

import sys
import weakref
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext, suppress
from functools import cache, partial
from operator import attrgetter
from typing import Any, ClassVar, NoReturn

import numpy as np

from pyops._calls.array_promotion import loop_dtypes
from pyops._calls.overload import Overload
from pyops._calls.parameters import MISSING
from pyops._core import _device, _dtype, _settings
from pyops._core._generator import as_default
from pyops._exchange import _numpy
from pyops._exchange._foreign import is_foreign
from pyops._exchange._ufuncs import REFLECTED
from pyops._fusion import counterparts
from pyops._fusion.trace import Trace
from pyops._fusion.values import Unfusable, Value
from pyops._runtime import _extension
from pyops._runtime._extension import Binding
from pyops._tensor import Tensor

_METADATA = ("shape", "size", "ndim", "dim", "ndimension", "numel", "nelement", "itemsize",
             "element_size", "is_floating_point", "is_complex")  # fmt: skip
_OWN_ATTRIBUTES = ("_value", "_trace", "_shared")


def _needs_elements(what: str) -> NoReturn:
    raise Unfusable(f"{what} needs a tensor's elements, which are not computed yet")


def _in_loop_dtypes(ufunc: np.ufunc, inputs: tuple[Any, ...]) -> list[Any]:
    """The inputs, with each tracer cast to the dtype that NumPy would compute in."""

    def type_of(value: Any) -> Any:
        if isinstance(value, Traced):
            return _numpy.numpy_dtype(value._value.example.dtype)
        return value if type(value) in (bool, int, float, complex) else np.asarray(value).dtype

    types = list(map(type_of, inputs))
    return [
        counterparts.operator("to")(value, wanted)
        if isinstance(value, Traced) and wanted != given
        else value
        for value, given, wanted in zip(inputs, types, loop_dtypes(ufunc, types), strict=False)
    ]


class Traced:
    """It has the operator methods of Tensor."""

    _rank: ClassVar[int] = 1  # where kinds meet, the results have that of the highest
    _library_class: ClassVar[type] = Tensor
    _library_dtypes: ClassVar[dict[Any, Any]] = {}
    _draws: ClassVar[dict[str, Callable[..., Any]]] = {}  # see torch_draws.py
    _grad_enabled = staticmethod(_extension.grad_enabled)
    _default_float: ClassVar[Callable[[], Any]] = staticmethod(_settings.get_default_dtype)
    _settings: ClassVar[Callable[[], Any]] = staticmethod(lambda: None)  # that steps depend on

    def __init__(self, value: Value, trace: Trace, shared: bool = False) -> None:
        self._value, self._trace = value, trace
        self._shared = shared  # with an input or another tensor, which a write would change
        trace.tracers.append(weakref.ref(self))

    def _has_custom_gradient(self) -> bool:
        return False

    @classmethod
    def _must_run_unfused(cls, arguments: list[Any]) -> bool:
        """Whether the library is in a mode that a kernel would ignore, for these arguments."""
        return False

    def _require_fusable(self, overload: Overload) -> None:
        """Refuses an operand that the library would not treat as pyops's operator does."""

    def _rounds_operand(self, overload: Overload, operand: Any) -> bool:
        """See `steps.RoundsOperand`."""
        return False

    def _drawing(self) -> AbstractContextManager[None]:
        """Within it, random numbers come from the library's source."""
        return nullcontext()

    @property
    def _real_tensor(self) -> Any:
        """That of an input. Any other tracer has none yet."""
        position = self._value.position
        return None if position is None else self._trace.tensors[position]

    def _pass_attributes_to(self, tensor: Any) -> None:
        """Those that the function has set."""
        if len(attributes := vars(self)) > len(_OWN_ATTRIBUTES):
            for name in attributes.keys() - _OWN_ATTRIBUTES:
                setattr(tensor, name, attributes[name])

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """For `isinstance`. Bindings and C test the real type."""
        position = self._value.position
        return self._library_class if position is None else type(self._trace.tensors[position])

    @staticmethod
    def _from_ours(tensor: Tensor) -> Any:
        return tensor

    @property
    def dtype(self) -> Any:
        ours = self._value.example.dtype
        return ours if self._trace.in_composite else self._library_dtypes.get(ours, ours)

    @property
    def device(self) -> Any:
        return self._home if self._trace.in_composite else self._trace.source_of(self._value).device

    @property
    def _home(self) -> _device.device:
        """Its device as pyops names it, whichever library the tensor is from."""
        place = getattr(self._trace.source_of(self._value), "device", _device.CPU)
        if isinstance(place, _device.device):
            return place
        if hasattr(place, "id"):  # CuPy's
            return _device.device("cuda", place.id)
        return _device.device(str(place))

    @property
    def _device_code(self) -> int:
        return self._home._code

    @property
    def requires_grad(self) -> bool:
        return self._value.requires_grad

    @property
    def _sizes(self) -> tuple[int, ...]:
        """What composites check shapes by."""
        return self._value.example._sizes

    @property
    def is_cpu(self) -> bool:
        return self._home.type == "cpu"

    @property
    def is_cuda(self) -> bool:
        return self._home.type == "cuda"

    def is_contiguous(self, *args: Any, **kwargs: Any) -> bool:
        if not self._trace.in_composite:
            raise Unfusable("`is_contiguous` has no answer, as the tensor is never in memory")
        return True

    def __getattr__(self, name: str) -> Any:
        if name not in _OWN_ATTRIBUTES and not hasattr(self._library_class, name):
            with suppress(KeyError):  # one that the program has given its tensor
                return getattr(self._real_tensor, "__dict__", {})[name]
        if name.startswith("_") or not hasattr(self._library_class, name):
            raise AttributeError(f"{self._library_class.__name__!r} has no attribute {name!r}")
        if hasattr(Tensor, name):
            raise Unfusable(f"`{name}` needs a real tensor")
        raise counterparts.missing(name)

    def __repr__(self) -> str:
        example = self._value.example
        return f"<traced {example.dtype._name} tensor of shape {list(example._sizes)}>"

    def __format__(self, specification: str) -> str:
        return repr(self)

    def __len__(self) -> int:
        return len(self._value.example)

    def __bool__(self) -> NoReturn:
        _needs_elements("a Python condition, unlike `where`,")

    def __float__(self) -> NoReturn:
        _needs_elements("converting to a Python number")

    __int__ = __complex__ = __float__

    def __array__(self, *args: Any, **kwargs: Any) -> NoReturn:
        _needs_elements("converting to an array")

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **options: Any) -> Any:
        function = counterparts.of_ufunc(ufunc, method)
        tensors = [v for v in inputs if isinstance(v, Traced | Tensor) or is_foreign(v)]
        if any(not isinstance(each, _TracedArray) for each in tensors):
            # A tensor has the same rules here as unfused; see _ufuncs.py.
            is_reflected = ufunc in REFLECTED and isinstance(inputs[0], np.ndarray | np.generic)
            is_ours = any(isinstance(t, Tensor) and t.is_floating_point() for t in tensors)
            if is_reflected or is_ours or not all(isinstance(t, Traced) for t in tensors):
                return function(*inputs, **options)
        return function(*_in_loop_dtypes(ufunc, inputs), **options)

    def __array_function__(self, function: Any, types: Any, args: Any, kwargs: Any) -> Any:
        return counterparts.of_array_function(function)(*args, **kwargs)

    @classmethod
    def __torch_function__(
        cls, function: Any, types: Any, args: tuple[Any, ...] = (), kwargs: Any = None
    ) -> Any:
        name = (function.__self__ if function.__name__ == "__get__" else function).__name__
        is_no_operator = hasattr(Tensor, name) and not hasattr(getattr(Tensor, name), "_dispatcher")
        if is_no_operator and name not in _METADATA:
            raise Unfusable(f"`{name}` needs a real tensor")
        namespace = counterparts.torch_namespace(function, name)
        if name in _METADATA:
            return getattr(args[0], name)(*args[1:])
        # torch.nn.functional passes on every option, its private ones too.
        given = {key: value for key, value in (kwargs or {}).items() if not key.startswith("_")}
        if name in cls._draws:
            return cls._draws[name](function, *args, **given)
        suffix = "_" if given.pop("inplace", False) else ""
        return counterparts.of_torch(name + suffix, namespace)(*args, **given)

    __hash__ = object.__hash__


class _TracedArray(Traced):
    _rank, _library_class = 0, np.ndarray
    _grad_enabled = staticmethod(lambda: True)
    _default_float = staticmethod(lambda: _dtype.float64)
    _library_dtypes = _numpy.TO_NUMPY

    @classmethod
    def _must_run_unfused(cls, arguments: list[Any]) -> bool:
        return "raise" in np.geterr().values()

    def _rounds_operand(self, overload: Overload, operand: Any) -> bool:
        return True

    @property
    def size(self) -> int:
        return self._value.example._numel

    def __pos__(self) -> Any:
        return counterparts.operator("clone")(self)

    def astype(self, dtype: Any) -> Any:
        return counterparts.operator("to")(self, np.dtype(dtype), copy=True)

    @staticmethod
    def _from_ours(tensor: Tensor) -> Any:
        return sys.modules["cupy"].asarray(tensor) if tensor.is_cuda else tensor.numpy()


def _library_method(name: str, counterpart: Callable[[str], Any]) -> Any:
    """One with the library's meaning, except in a composite's body, which is pyops's code."""

    def method(self: Any, *args: Any, **kwargs: Any) -> Any:
        if self._trace.in_composite:
            return getattr(Traced, name)(self, *args, **kwargs)
        return counterpart(name)(self, *args, **kwargs)

    return method


@cache
def _autocast_operators(device: str) -> set[str]:
    """The names of PyTorch's operators whose operands it casts on that type of device."""
    registered = sys.modules["torch"]._C._dispatch_get_registrations_for_dispatch_key
    return {name.split("::")[1].split(".")[0] for name in registered(f"Autocast{device.upper()}")}


@cache
def _traced_torch_tensor() -> type[Traced]:
    """A real subclass, because PyTorch's C++ believes whatever `__class__` says."""
    from pyops._fusion.torch_draws import DRAWS
    from pyops.interop._torch_memory import FROM_TORCH, TO_TORCH
    from pyops.interop._torch_random import CallGenerator

    torch: Any = sys.modules["torch"]

    halves, is_autocast_on = (torch.float16, torch.bfloat16), torch._C._is_any_autocast_enabled

    class TracedTensor(Traced, torch.Tensor):  # type: ignore[misc]
        _rank, _library_class = 2, torch.Tensor
        _grad_enabled = staticmethod(torch.is_grad_enabled)
        _library_dtypes, _draws = TO_TORCH, DRAWS
        _from_ours = staticmethod(torch.from_dlpack)

        _default_float = staticmethod(lambda: FROM_TORCH[torch.get_default_dtype()])
        _settings = staticmethod(lambda: (torch.get_default_dtype(), is_autocast_on()))

        def __new__(cls, value: Value, *args: Any, **kwargs: Any) -> Any:
            return torch.Tensor._make_wrapper_subclass(cls, (), requires_grad=value.requires_grad)

        def __init__(self, value: Value, trace: Trace, shared: bool = False) -> None:
            super().__init__(value, trace, shared)
            if not torch.is_grad_enabled():  # as it is in the `forward` of an autograd.Function
                trace.unrecorded.append(self)

        def _has_custom_gradient(self) -> bool:
            with torch._C.DisableTorchFunctionSubclass():
                return torch.Tensor.grad_fn.__get__(self) is not None

        @classmethod
        def _must_run_unfused(cls, arguments: list[Any]) -> bool:
            return is_autocast_on() and any(tensor.dtype in halves for tensor in arguments)

        def _require_fusable(self, overload: Overload) -> None:
            if not is_autocast_on() or not torch.is_autocast_enabled(device := self._home.type):
                return
            # Of the operators that can be fused, only prelu has a float32 cast down.
            is_cast = TO_TORCH[self._value.example.dtype] in halves or overload.name == "prelu"
            if is_cast and overload.name in _autocast_operators(device):
                raise Unfusable("autocast would change its dtype; cast its operand yourself")

        def _rounds_operand(self, overload: Overload, operand: Any) -> bool:
            if isinstance(operand, Value):
                if operand.example.ndim or not operand.example.is_floating_point():
                    return True
                return overload.name not in ("mul", "div", "floor_divide")
            return self.is_cpu and overload.name in ("add", "sub", "rsub", "remainder", "fmod")

        def _drawing(self) -> AbstractContextManager[None]:
            return as_default(CallGenerator([self._trace.source_of(self._value)]))

        @classmethod
        def __torch_dispatch__(cls, operator: Any, *args: Any, **kwargs: Any) -> NoReturn:
            _needs_elements(f"PyTorch's `{operator}`")

    of_torch = partial(counterparts.of_torch, namespace=Tensor)
    for name in [stem + suffix for stem in counterparts.NAN_IN_TORCH for suffix in ("", "_")]:
        setattr(TracedTensor, name, _library_method(name, of_torch))
    return TracedTensor


def kind_of(tensor: object) -> type[Traced]:
    if isinstance(tensor, Tensor):
        return Traced
    is_array = isinstance(getattr(tensor, "dtype", None), np.dtype)  # NumPy's, or CuPy's
    return _TracedArray if is_array else _traced_torch_tensor()


LOWEST_KIND = _TracedArray


def _method(binding: Binding) -> Any:
    dispatcher = binding._dispatcher

    def call(self: Any, *args: Any, **kwargs: Any) -> Any:
        return binding(self, *args, **kwargs)

    def operate(self: Any, other: Any) -> Any:
        is_traced = isinstance(other, Traced) and other._trace is getattr(self, "_trace", None)
        is_plain = is_traced or (type(other) in (int, float) and other)  # unlike -0.0 and 0.0
        is_known = is_plain and isinstance(self, Traced) and self._trace.is_open
        if dispatcher.form == "augmented" and isinstance(self, _TracedArray) and not self.ndim:
            return NotImplemented  # a NumPy scalar never changes, so Python makes a new one
        if dispatcher.form == "augmented" or not is_known:
            return binding(self, other)
        # Most steps are such as this, and the dispatcher costs more than all the rest.
        trace, known = self._trace, other._value if is_traced else other
        key = (dispatcher, self._value, type(known), known, trace.kind._grad_enabled())
        if (step := trace.memo.get(key)) is not None:
            return step[0](step[1], trace)
        result = binding(self, other)
        if isinstance(result, Traced):
            trace.memo[key] = type(result), result._value
        return result

    if dispatcher.form == "property":
        return property(call)
    operands = sum(p.default is MISSING for p in dispatcher.overloads[0].parameters)
    return operate if dispatcher.form not in ("call", "inplace") and operands == 2 else call


def _unavailable(name: str) -> property:
    def refuse(self: Traced, *value: Any) -> NoReturn:
        raise Unfusable(f"`{name}` needs a real tensor")

    return property(refuse, refuse)


def _add_attributes() -> None:
    for name in ("data", "grad", "flat", "strides"):  # or assigning one would do nothing
        setattr(Traced, name, _unavailable(name))
    for name in _METADATA:
        setattr(Traced, name, property(attrgetter(f"_value.example.{name}")))
    for name, member in vars(Tensor).items():
        if isinstance(binding := getattr(member, "fget", member), Binding):
            setattr(Traced, name, _method(binding))
            if callable(getattr(np.ndarray, name, None)) and not name.startswith("_"):
                setattr(_TracedArray, name, _library_method(name, counterparts.of_array_method))


_add_attributes()
