"""PyTorch's tensors in a fused function. A mode sees every call, so only results have tracers, and
each turns into a plain tensor once it is computed."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

import torch
from torch.autograd import forward_ad
from torch.nn import functional
from torch.overrides import TorchFunctionMode

from pyops._calls.foreign import Call
from pyops._calls.overload import Overload
from pyops._core import _device
from pyops._core._trees import flattened, leaves
from pyops._exchange._foreign import tracing
from pyops._fusion import own_library, torch_functions, watching
from pyops._fusion.library import Function, Layout, Library
from pyops._fusion.symbols import Context
from pyops._fusion.tracers import Tracer
from pyops._fusion.values import Unfusable, Value
from pyops._runtime._extension import Binding
from pyops._tensor import Tensor
from pyops.interop import _torch_calls
from pyops.interop._torch_memory import FROM_TORCH, TO_TORCH, borrow, lend

_C: Any = torch._C
_T: Any = torch.Tensor
_PROPERTIES = """shape ndim dtype device layout requires_grad is_cpu is_cuda is_meta is_nested
    is_sparse is_quantized is_mkldnn is_xla is_mps is_xpu itemsize nbytes"""
_METHODS = """size dim ndimension numel nelement stride element_size is_floating_point is_complex
    is_contiguous is_signed get_device __len__ __hash__"""
# These need no elements, and a tracer has what they do need.
_METADATA = {
    *(getattr(_T, name).__get__ for name in _PROPERTIES.split()),
    *(getattr(_T, name) for name in _METHODS.split()),
    *(torch.numel, torch.is_floating_point, torch.is_complex, torch.result_type),
    _C._set_grad_enabled,
}
_READERS = {_T.item, _T.tolist, _T.__bool__, _T.__int__, _T.__float__, _T.__index__, _T.__repr__}
_HIDDEN_WRITERS = {functional.batch_norm, functional.embedding, functional.embedding_bag}
_DROPOUTS = {functional.dropout, functional.dropout1d, functional.dropout2d, functional.dropout3d}
_OF_LAYOUT = {torch.rand_like, torch.randn_like, torch.randint_like, torch.empty_like, _T.new_empty,
              _T.new_tensor}  # fmt: skip
_top_hooks = _C._autograd._top_saved_tensors_default_hooks


class TensorTracer(Tracer, torch.Tensor):  # type: ignore[misc]
    """A real subclass, because PyTorch's C++ believes whatever `__class__` says."""

    @property
    def requires_grad(self) -> bool:
        return self._node.layout.requires_grad if self._node else bool(self._tensor.requires_grad)

    @requires_grad.setter
    def requires_grad(self, flag: bool) -> None:
        self.requires_grad_(flag)

    @classmethod
    def __torch_function__(
        cls, function: Any, types: Any, args: tuple[Any, ...] = (), options: Any = None
    ) -> Any:
        """For a call that the mode does not see, as one in another thread."""
        if function in _METADATA:
            with _C.DisableTorchFunctionSubclass():
                return function(*args, **options or {})
        trace = next(v._trace for v in leaves((args, options)) if type(v) is TensorTracer)
        return trace.run_in_library(function, args, options or {}, "it was not traced", True)

    @classmethod
    def __torch_dispatch__(
        cls, operator: Any, types: Any, args: tuple[Any, ...] = (), options: Any = None
    ) -> Any:
        """For one from PyTorch's C++, where autograd has already had its turn."""
        for each in leaves((args, options)):
            if type(each) is TensorTracer and each.requires_grad and torch.is_grad_enabled():
                raise RuntimeError(
                    f"fuse: PyTorch's `{operator}` got a tensor by a way that autograd cannot "
                    "follow here, as through torch.func; call that outside the fused function"
                )
        return cls.__torch_function__(operator, types, args, options)


def _blank(tensor: Any) -> Any:
    """For a call that reads only its layout."""
    if type(tensor) is not TensorTracer or tensor._node is None:
        return tensor
    dtype, shape, strides, _, device = tensor._node.layout.key
    return torch.empty_strided(shape, strides, dtype=dtype, device=device)


class Mode(TorchFunctionMode):  # type: ignore[misc]
    def __init__(self, trace: Any) -> None:
        self._trace = trace

    def __torch_function__(
        self, function: Any, types: Any, args: tuple[Any, ...] = (), options: Any = None
    ) -> Any:
        options = options or {}
        if self._trace.is_busy or function in _METADATA:
            return function(*args, **options)
        if function in _OF_LAYOUT and (args or "input" in options):
            first = args[0] if args else options.pop("input")
            self._trace.note_work(None)
            self._trace.realize([v for v in leaves((args[1:], options)) if type(v) is TensorTracer])
            return function(_blank(first), *args[1:], **options)
        if function in _DROPOUTS and args[0].is_floating_point():
            return self._dropout(function, *args, **options)
        return self._trace.call(TORCH, function, args, options)

    def _dropout(self, function: Any, input: Any, p: float, training: bool, inplace: bool) -> Any:
        """PyTorch itself draws the numbers, at once, and they become an input of a kernel."""
        if 0 <= p <= 1 and not (training and p):
            return input
        self._trace.note_work(None)
        scales = function(torch.ones_like(_blank(input)), p, training, True)
        return self._trace.call(TORCH, _T.mul_ if inplace else _T.mul, (input, scales), {})


def _apply_to_real_tensors(cls: Any, *args: Any, **options: Any) -> Any:
    """No mode sees `Function.apply`, which links its arguments' histories in C++."""
    apply = super(_Function, cls).apply
    if (trace := tracing.trace) is None or trace.is_busy:
        return apply(*args, **options)
    return trace.run_in_library(apply, args, options, "it is a custom `autograd.Function`", True)


_Function: Any = torch.autograd.function._SingleLevelFunction
_Function.apply = classmethod(_apply_to_real_tensors)


def _use_count(tensor: Any) -> int:
    with _C.DisableTorchFunction():
        return int(tensor._use_count())


def _span(tensor: Any) -> tuple[int, int]:
    storage = tensor.untyped_storage()
    return storage.data_ptr(), storage.data_ptr() + storage.nbytes()


class _Torch(Library):
    sees_every_call = True
    getitem, setitem = staticmethod(_T.__getitem__), staticmethod(_T.__setitem__)

    def key_of(self, tensor: Any) -> tuple[Any, ...]:
        if (
            tensor.layout is not torch.strided
            or tensor.is_nested
            or _C._functorch.is_functorch_wrapped_tensor(tensor)
        ):
            raise Unfusable("it gets a tensor that has no strided memory")
        return tensor.dtype, tensor.shape, tensor.stride(), tensor.requires_grad, tensor.device

    def _new_layout(self, key: tuple[Any, ...]) -> Layout:
        dtype, shape, strides, requires_grad, device = key
        if dtype not in FROM_TORCH or device.type not in ("cpu", "cuda"):
            raise Unfusable(f"pyops has no kernels for {dtype} on {device}")
        ours = _device.device(str(device))._resolved()
        return Layout(self, FROM_TORCH[dtype], tuple(shape), strides, requires_grad, ours, key)

    def result(
        self, example: Tensor, requires_grad: bool, device: _device.device, model: Any = None
    ) -> Layout:
        shape, place = torch.Size(example._sizes), torch.device(str(device))
        return self.layout((TO_TORCH[example.dtype], shape, example._strides, requires_grad, place))

    def ones(self, layout: Layout) -> Any:
        dtype, shape, strides, _, device = layout.key
        return torch.empty_strided(shape, strides, dtype=dtype, device=device).fill_(1)

    def may_overlap(self, first: Any, second: Any) -> bool:
        (low, high), (other_low, other_high) = _span(first), _span(second)
        return low < other_high and other_low < high

    def state(self, tensor: Any, whole: bool) -> object:
        """Only memory that another library shares can change unseen, and that is not resizable."""
        version = None if tensor.is_inference() else tensor._version
        storage = tensor.untyped_storage()
        if storage.resizable() or not tensor.is_cpu or tensor.grad_fn is not None:
            return version
        memory = watching.memory_at(tensor.data_ptr(), tensor, tensor.is_contiguous())
        return version, watching.elements(memory, whole)

    def modes(self, outer: Any = None) -> tuple[Any, ...]:
        if (
            forward_ad._current_level >= 0
            or _C._are_functorch_transforms_active()
            or _C._len_torch_dispatch_stack()
            or _C._is_tracing()
        ):
            raise Unfusable("forward mode, torch.func or a tracer of PyTorch's is on")
        hooks = _top_hooks(True)
        modes = (
            torch.is_grad_enabled(),
            torch.is_inference_mode_enabled(),
            hooks and id(hooks[0]),
            torch.get_default_dtype(),
            _C._is_any_autocast_enabled()
            and (torch.is_autocast_enabled("cpu"), torch.is_autocast_enabled("cuda")),
        )
        if outer and modes[1:3] != outer[1:3]:
            raise Unfusable("inference mode or a saved-tensor hook has begun inside the function")
        return (*modes[:2], *modes[3:]) if outer else modes

    def modes_of_shortcut(self) -> tuple[Any, ...]:
        return (*self.modes(), _C._len_torch_function_stack())

    def translated(self, function: Function, context: Context) -> Function:
        is_ours = isinstance(function, Binding)
        return function if is_ours else torch_functions.translated(function, context)

    def device_of(self, options: dict[str, Any]) -> _device.device:
        key = self.key_of(torch.empty(0, device=options.get("device")))
        return self.layout(key).device

    def rounds_operand(self, overload: Overload, operand: Any, device: _device.device) -> bool:
        if isinstance(operand, Value):
            if operand.sizes or not operand.dtype.is_floating_point:
                return True
            return overload.name not in ("mul", "div", "floor_divide")
        return device is _device.CPU and overload.name in (
            "add",
            "sub",
            "rsub",
            "remainder",
            "fmod",
        )

    def is_tried(self, function: Function) -> bool:
        return not isinstance(function, Binding)

    def is_factory(self, function: Function) -> bool:
        return function in torch_functions.FACTORIES

    def require_known_without_trial(self, results: Sequence[Layout]) -> None:
        if _C._is_any_autocast_enabled() and any(each.dtype.is_floating_point for each in results):
            raise Unfusable("autocast may change its dtype")

    def may_write(self, function: Function, options: dict[str, Any]) -> bool:
        if isinstance(function, Binding):
            return own_library.may_write(function, options)
        name = getattr(function, "__name__", "")
        if function in _READERS or name == "__get__":
            return False
        is_in_place = name.endswith("_") and not name.endswith("__")
        return bool(
            is_in_place
            or name.startswith(("__i", "__set"))
            or function not in torch_functions.counterparts()
            or function in _HIDDEN_WRITERS
            or options.get("out") is not None
            or options.get("inplace")
        )

    @contextmanager
    def recording(self, records: bool, outer: Any) -> Iterator[None]:
        with ExitStack() as stack:
            stack.enter_context(_C.DisableTorchFunction())
            if torch.is_inference_mode_enabled() != outer[1]:
                stack.enter_context(torch.inference_mode(outer[1]))
            if _C._is_any_autocast_enabled():
                stack.enter_context(_C._DisableAutocast())
            if (hooks := _top_hooks(True)) and id(hooks[0]) != outer[2]:
                stack.enter_context(torch.autograd.graph.saved_tensors_hooks(_T.detach, _T.detach))
            if _C._are_functorch_transforms_active():
                stack.enter_context(
                    torch._functorch.pyfunctorch.temporarily_clear_interpreter_stack()
                )
            if records != torch.is_grad_enabled():
                stack.enter_context(torch.set_grad_enabled(records))
            yield

    def run(self, overload: Overload, tensors: Sequence[Any], results: Sequence[Layout]) -> Any:
        if not any([each.requires_grad for each in results]):  # which needs little of the bridge
            outputs, taken = flattened([overload.run(*map(borrow, tensors))]), set[int]()
            return [lend(each, taken) for each in outputs]
        return flattened([_torch_calls.answer(Call(overload, [*tensors]))])

    def tracer(self, layout: Layout) -> Any:
        dtype, shape, strides, _, device = layout.key
        tracer = _T._make_wrapper_subclass(TensorTracer, shape, strides, dtype=dtype, device=device)
        _C._set_throw_on_mutable_data_ptr(tracer)  # which C would take for an address, and is null
        return tracer

    def become(self, tracer: Any, tensor: Any) -> Any:
        if _use_count(tracer) > 1:  # PyTorch's C++ holds it, and would keep the empty shell
            return tensor
        _C._swap_tensor_impl(tracer, tensor)
        for name in ("_trace", "_node", "_tensor", "_viewed", "_views"):
            vars(tracer).pop(name, None)
        tracer.__class__ = torch.Tensor
        return tracer


TORCH = _Torch()
