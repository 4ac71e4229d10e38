"""pyops's own tensors in a fused function."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from contextlib import AbstractContextManager
from functools import partial
from typing import Any

from pyops._calls.overload import Overload
from pyops._core import _device
from pyops._core._settings import get_default_dtype
from pyops._core._trees import flattened
from pyops._fusion import watching
from pyops._fusion.library import Function, Layout, Library
from pyops._fusion.symbols import METADATA, Context, bindings_of_tensor
from pyops._fusion.tracers import Proxy, add_conversions
from pyops._fusion.values import Unfusable
from pyops._runtime import _extension
from pyops._runtime._extension import Binding
from pyops._tensor import Tensor
from pyops.autograd import _observers
from pyops.autograd._modes import enable_grad, no_grad

_OF_DEVICE = ("device", "is_cpu", "is_cuda", "is_meta")


class TensorTracer(Proxy):
    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """For `isinstance`. Bindings and C test the real type."""
        return Tensor if self._node else type(self._tensor)

    def __getattr__(self, name: str) -> Any:
        if self._node is not None:
            layout = self._node.layout
            if name in METADATA:
                return getattr(layout.example, name)
            if name in _OF_DEVICE:
                return getattr(_extension.empty((0,), layout.dtype, layout.device), name)
            if name == "requires_grad":
                return layout.requires_grad
            if not hasattr(Tensor, name):
                raise AttributeError(f"'Tensor' object has no attribute {name!r}")
        elif name in (*METADATA, *_OF_DEVICE, "requires_grad") or not hasattr(Tensor, name):
            return getattr(self._tensor, name)
        if callable(method := getattr(Tensor, name)):
            return partial(self._call, method, self)
        return self._ask(getattr, name, writes=True)

    def __len__(self) -> int:
        return len(self._node.layout.example if self._node else self._tensor)

    def __array__(self, *args: Any, **options: Any) -> Any:
        return self._ask(lambda tensor: tensor.__array__(*args, **options), writes=True)

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **options: Any) -> Any:
        return self._call(
            ufunc if method == "__call__" else getattr(ufunc, method), *inputs, **options
        )

    def __array_function__(self, function: Any, types: Any, args: Any, options: Any) -> Any:
        return self._call(function, *args, **options)

    __hash__ = object.__hash__


def _method(binding: Binding) -> Any:
    def call(self: TensorTracer, *args: Any, **options: Any) -> Any:
        return self._call(binding, self, *args, **options)

    def operate(self: TensorTracer, other: Any) -> Any:
        """Python asks a subclass on the right first."""
        is_subclass = issubclass(type(other), Tensor) and type(other) is not Tensor
        overrides = is_subclass and getattr(type(other), reflected) is not getattr(
            Tensor, reflected
        )
        return self._call(getattr(operator, name) if overrides else binding, self, other)

    name, form = binding._dispatcher.name, binding._dispatcher.form
    if (
        form == "operator"
        and hasattr(Tensor, reflected := f"__r{name[2:]}")
        and hasattr(operator, name)
    ):
        return operate
    return property(call) if form == "property" else call


add_conversions(TensorTracer)
for _name, _binding in bindings_of_tensor().items():
    setattr(TensorTracer, _name, _method(_binding))


def may_write(function: Function, options: dict[str, Any]) -> bool:
    """For pyops's operators, whatever tensors they get."""
    if not isinstance(function, Binding):
        return function not in (Tensor.item, Tensor.tolist, operator.getitem)
    dispatcher = function._dispatcher
    is_in_place = dispatcher.form in ("inplace", "augmented") or "out" in options
    is_hidden = dispatcher.name in ("batch_norm", "embedding", "embedding_bag")
    overloads = dispatcher.overloads
    return is_in_place or is_hidden or any(o.mutated or o.has_inplace_flag for o in overloads)


class _Own(Library):
    getitem, setitem = staticmethod(Tensor.__getitem__), staticmethod(Tensor.__setitem__)

    def key_of(self, tensor: Tensor) -> tuple[Any, ...]:
        return tensor.dtype, tensor._sizes, tensor._strides, tensor.requires_grad, tensor.device

    def _new_layout(self, key: tuple[Any, ...]) -> Layout:
        return Layout(self, *key, key)  # type: ignore[call-arg]

    def result(
        self, example: Tensor, requires_grad: bool, device: _device.device, model: Any = None
    ) -> Layout:
        return self.layout((example.dtype, example._sizes, example._strides, requires_grad, device))

    def ones(self, layout: Layout) -> Tensor:
        return layout.example.new_ones((), device=layout.device).expand(layout.sizes)

    def may_overlap(self, first: Tensor, second: Tensor) -> bool:
        is_batch = bool(first._batch or second._batch)
        return is_batch or first._storage_id == second._storage_id or first._may_overlap(second)

    def state(self, tensor: Tensor, whole: bool) -> object:
        return tensor._version, watching.elements(watching.memory_of(tensor), whole)

    def modes(self, outer: Any = None) -> tuple[Any, ...]:
        if _observers.thread.observers.duals:
            raise Unfusable("forward mode is on")
        modes = _extension.grad_enabled(), _observers.thread.observers, get_default_dtype()
        if outer and modes[1] is not outer[1]:
            raise Unfusable("a transform or a hook has begun inside the function")
        return modes

    def translated(self, function: Function, context: Context) -> Function:
        if not isinstance(function, Binding):
            raise Unfusable("it is none of pyops's operators")
        return function

    def may_write(self, function: Function, options: dict[str, Any]) -> bool:
        return may_write(function, options)

    def recording(self, records: bool, outer: Any) -> AbstractContextManager[Any]:
        return enable_grad() if records else no_grad()

    def run(self, overload: Overload, tensors: Sequence[Any], results: Sequence[Layout]) -> Any:
        return flattened([overload.run(*tensors)])

    def tracer(self, layout: Layout) -> TensorTracer:
        return object.__new__(TensorTracer)

    def wrapper(self, tensor: Any) -> TensorTracer:
        return object.__new__(TensorTracer)


OWN = _Own()
