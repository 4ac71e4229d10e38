"""NumPy's arrays in a fused function."""

from __future__ import annotations

import math
import opcode
import operator
import sys
from collections.abc import Sequence
from contextlib import AbstractContextManager
from functools import partial
from typing import Any

import numpy as np

from pyops._calls.overload import Overload
from pyops._core import _device, _layout
from pyops._core._trees import flattened
from pyops._exchange import _numpy
from pyops._fusion import numpy_functions, own_library, watching
from pyops._fusion.library import Function, Layout, Library
from pyops._fusion.numpy_functions import BINARY, IN_PLACE, UNARY, member
from pyops._fusion.symbols import Context, bindings_of_tensor
from pyops._fusion.tracers import Proxy, add_conversions
from pyops._fusion.values import Unfusable
from pyops._runtime._extension import Binding
from pyops._tensor import Tensor

_METADATA = ("shape", "ndim", "size", "dtype", "itemsize", "nbytes")
_READERS = {operator.getitem, *UNARY, *BINARY}
_ASSIGNMENT = opcode.opmap["STORE_SUBSCR"]
_VIEWS = ("T", "mT", "real", "imag")
# A function that is written for tensors takes arrays too. By the two names that are left out,
# programs tell a tensor from an array.
_OPERATORS = {
    name: binding
    for name, binding in bindings_of_tensor().items()
    if name not in ("detach", "cpu") and name[0] != "_" and binding._dispatcher.form != "property"
}


class ArrayTracer(Proxy):
    __array_priority__ = 0.0

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """For `isinstance`. Bindings and C test the real type."""
        if self._node is None:
            return type(self._tensor)
        layout: Any = self._node.layout
        dtype, *_, is_scalar = layout.key
        found: type = dtype.type if is_scalar else layout.library.array_class
        return found

    def _model(self) -> Any:
        """An array with its shape and dtype."""
        if self._node is None:
            return self._tensor
        dtype, shape, *_ = self._node.layout.key
        return np.ndarray(shape, dtype, bytes(dtype.itemsize), 0, (0,) * len(shape))

    def __getattr__(self, name: str) -> Any:
        if name in _METADATA:
            return getattr(self._model(), name)
        if name == "device" and self._node and self._node.layout.device is _device.CPU:
            return "cpu"
        if name in _VIEWS:
            return self._call(member(name), self)
        if name.startswith("__array_"):  # so that NumPy asks `__array__`, which keeps the array
            raise AttributeError(name)
        if callable(getattr(self.__class__, name, None)):
            return partial(self._method, name)
        if name in _OPERATORS and not hasattr(self.__class__, name):
            return partial(self._call, _OPERATORS[name], self)
        if self._node is not None and not hasattr(self.__class__, name):
            raise AttributeError(f"{self.__class__.__name__!r} object has no attribute {name!r}")
        return self._ask(getattr, name, writes=True)

    def _method(self, name: str, /, *args: Any, **options: Any) -> Any:
        is_ours = name in _OPERATORS and not options.keys().isdisjoint(("dim", "keepdim"))
        return self._call(_OPERATORS[name] if is_ours else member(name), self, *args, **options)

    def __len__(self) -> int:
        return len(self._model())

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        return self._ask(lambda array: np.array(array, dtype, copy=copy), writes=not copy)

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **options: Any) -> Any:
        return self._call(
            ufunc if method == "__call__" else getattr(ufunc, method), *inputs, **options
        )

    def __array_function__(self, function: Any, types: Any, args: Any, options: Any) -> Any:
        if function in (np.shape, np.ndim, np.size, np.result_type, np.iscomplexobj):
            return function(*[a._model() if type(a) is ArrayTracer else a for a in args], **options)
        return self._call(function, *args, **options)

    def __getitem__(self, index: Any) -> Any:
        return self._call(operator.getitem, self, index)

    def __setitem__(self, index: Any, value: Any) -> None:
        caller = sys._getframe(1)
        is_from_c = type(index) is int and caller.f_code.co_code[caller.f_lasti] != _ASSIGNMENT
        # C takes this for a list, whose items can be swapped, and so would lose a row.
        if is_from_c and isinstance(value, np.ndarray | np.void) and np.shares_memory(self, value):
            raise TypeError(
                "fuse: compiled code, such as `shuffle`, moves an array's rows as if it were a "
                "list; pass it `np.asarray(array)`"
            )
        self._call(operator.setitem, self, index, value)

    def __divmod__(self, other: Any) -> Any:
        return self._call(divmod, self, other)

    def __rdivmod__(self, other: Any) -> Any:
        return self._call(divmod, other, self)

    def __trunc__(self) -> Any:
        return self._ask(math.trunc)

    def __hash__(self) -> int:
        found: int = self._ask(hash)
        return found


def _add_operator(function: Function) -> None:
    def forward(self: ArrayTracer, *others: Any) -> Any:
        return self._call(function, self, *others)

    def in_place(self: ArrayTracer, other: Any) -> Any:
        """A scalar never changes, so Python makes a new one."""
        is_array = not issubclass(self.__class__, np.generic)
        return self._call(changing if changing and is_array else function, self, other)

    name = function.__name__.rstrip("_")
    setattr(ArrayTracer, f"__{name}__", forward)
    if (changing := getattr(operator, f"i{name}", None)) in IN_PLACE:
        setattr(ArrayTracer, f"__i{name}__", in_place)
        setattr(ArrayTracer, f"__r{name}__", lambda self, other: self._call(function, other, self))


add_conversions(ArrayTracer)
for _function in (*UNARY, *BINARY):
    _add_operator(_function)


class ArrayLibrary(Library):
    promotes_as_numpy = True
    getitem, setitem = staticmethod(operator.getitem), staticmethod(operator.setitem)

    @property
    def array_class(self) -> Any:
        return np.ndarray

    def place_of(self, tensor: Any) -> _device.device:
        return _device.CPU

    def key_of(self, tensor: Any) -> tuple[Any, ...]:
        is_scalar = isinstance(tensor, np.generic)
        return tensor.dtype, tensor.shape, tensor.strides, self.place_of(tensor), is_scalar

    def _new_layout(self, key: tuple[Any, ...]) -> Layout:
        dtype, shape, steps, device, _ = key
        if (ours := _numpy.dtype_of(dtype if dtype.isnative else dtype.newbyteorder("="))) is None:
            raise Unfusable(f"pyops has no dtype like {dtype}")
        is_packed = any(step % dtype.itemsize for step in steps)  # and so is read from a copy
        strides = (
            _layout.dense_strides(shape) if is_packed else [s // dtype.itemsize for s in steps]
        )
        return Layout(self, ours, shape, tuple(strides), False, device, key)

    def result(
        self, example: Tensor, requires_grad: bool, device: _device.device, model: Any = None
    ) -> Layout:
        dtype = _numpy.numpy_dtype(example.dtype)
        if model is not None and model.dtype != dtype:
            raise Unfusable("its result keeps another byte order")
        steps = tuple(stride * dtype.itemsize for stride in example._strides)
        is_scalar = isinstance(model, np.generic) and device is _device.CPU
        return self.layout((dtype, example._sizes, steps, device, is_scalar))

    def like(self, layout: Layout, example: Tensor) -> Layout:
        dtype, *_, is_scalar = layout.key
        steps = tuple(stride * dtype.itemsize for stride in example._strides)
        return self.layout((dtype, example._sizes, steps, _device.CPU, is_scalar))

    def ones(self, layout: Layout) -> Any:
        dtype, shape, *_, is_scalar = layout.key
        if is_scalar:
            return dtype.type(1)
        order = np.argsort([-abs(stride) for stride in layout.strides], kind="stable")
        return np.ones([shape[d] for d in order], dtype).transpose(np.argsort(order))

    def copy(self, tensor: Any) -> Any:
        return tensor.copy(order="K")

    def may_overlap(self, first: Any, second: Any) -> bool:
        return np.may_share_memory(first, second)

    def state(self, tensor: Any, whole: bool) -> object:
        return watching.elements(tensor, whole)

    def captured(self, tensor: Any, earlier: Any) -> Any:
        """Writes to it go unseen, and are likely: it may be a scratch buffer."""
        is_alike = earlier is not None and self.key_of(earlier)[:2] == self.key_of(tensor)[:2]
        return earlier if is_alike and earlier.tobytes() == tensor.tobytes() else self.copy(tensor)

    def modes(self, outer: Any = None) -> tuple[Any, ...]:
        if not {"raise", "call", "log"}.isdisjoint(np.geterr().values()):
            raise Unfusable("`np.errstate` asks for NumPy's errors")
        return (False,)

    def translated(self, function: Function, context: Context) -> Function:
        return function if isinstance(function, Binding) else numpy_functions.translated(function)

    def rounds_operand(self, overload: Overload, operand: Any, device: _device.device) -> bool:
        return True

    def is_tried(self, function: Function) -> bool:
        return not isinstance(function, Binding)

    def trying(self) -> AbstractContextManager[Any]:
        return np.errstate(all="ignore")

    def require_known_without_trial(self, results: Sequence[Layout]) -> None:
        if any(not each.sizes for each in results):
            raise Unfusable("it may give a scalar or an array")

    def may_write(self, function: Function, options: dict[str, Any]) -> bool:
        if isinstance(function, Binding):
            return own_library.may_write(function, options)
        # Other functions may be given their `out` by position.
        is_plain = isinstance(function, np.ufunc) or function in _READERS
        return not is_plain or options.get("out") is not None

    def recording(self, records: bool, outer: Any) -> AbstractContextManager[Any]:
        return np.errstate(all="ignore")

    def run(self, overload: Overload, tensors: Sequence[Any], results: Sequence[Layout]) -> Any:
        arrays = map(_numpy.to_array, flattened([overload.run(*map(_numpy.read_array, tensors))]))
        return [a[()] if each.key[-1] else a for a, each in zip(arrays, results, strict=True)]

    def tracer(self, layout: Layout) -> ArrayTracer:
        return object.__new__(ArrayTracer)

    def wrapper(self, tensor: Any) -> ArrayTracer:
        return object.__new__(ArrayTracer)


NUMPY = ArrayLibrary()
