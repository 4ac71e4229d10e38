"""The Tensor class, apart from its operators, which are generated and then attached."""

from __future__ import annotations

import builtins
import importlib
import math
import operator
import weakref
from collections.abc import Callable, Iterator, Sequence
from types import ModuleType
from typing import TYPE_CHECKING, Any, Self, SupportsIndex, overload

import numpy as np

from pyops import _serialization, autograd
from pyops._core import _copying, _device, _dtype, _geometry, _layout, _settings, _trees, ops
from pyops._core._size import Count, Size, along
from pyops._exchange import _dlpack, _numpy, _repr, _ufuncs
from pyops._exchange._foreign import untraced
from pyops._runtime import _backends, _errors, _extension
from pyops.autograd._hooks import Hook, Hooks, RemovableHandle, hooks_of
from pyops.autograd._node import AccumulateGrad, Carrier, Node
from pyops.autograd._observers import with_tangents_of

if TYPE_CHECKING:
    from numpy.typing import DTypeLike, NDArray

    from pyops._generated.methods import Methods
else:
    Methods = _extension.TensorBase

ARRAY_API_VERSIONS = ("2021.12", "2022.12", "2023.12", "2024.12")
_CPU, _META = _device.CPU._code, _device.META._code
_new_size, _new_count = tuple.__new__, int.__new__


class Tensor(Methods):
    """A strided array of one dtype, which can record its history for autograd.

    `Tensor(data)` and `Tensor(*sizes)` make one of the default dtype; `pyops.tensor` is the usual
    way.
    """

    __module__ = "pyops"
    _grad: Tensor | None = None
    _leaf: AccumulateGrad | None = None  # outlives a pause in `requires_grad`, for older graphs
    _protection = ""  # what it is, if autograd could not follow a change to it
    _after_write: Callable[[], None] | None = None  # passes its new history on
    _former_base: weakref.ref[Tensor] | None = None  # whose place as a base it took; see `resize`
    _export: Tensor | None = None  # see `__cuda_array_interface__`

    @untraced
    def __new__(cls, *data: Any) -> Self:
        if len(data) == 1 and isinstance(data[0], Tensor):
            source = data[0][...]
        elif len(data) == 1 and not isinstance(data[0], int | Size):
            source = ops.tensor(data[0], dtype=_settings.get_default_dtype())
        else:
            source = ops.empty(*data or (0,))
        tensor = super().__new__(cls, source)
        tensor._edge, tensor._view = source._edge, source._view
        return tensor

    # Geometry

    @property
    def shape(self) -> Size:
        return _new_size(Size, self._sizes)

    @property
    def size(self) -> Count:
        """`size()` is the shape and `size(dim)` one size. Not called, it is the element count."""
        count = _new_count(Count, self._numel)
        count._sizes = self._sizes
        return count

    @overload
    def stride(self) -> tuple[builtins.int, ...]: ...
    @overload
    def stride(self, dim: builtins.int) -> builtins.int: ...
    def stride(self, dim: builtins.int | None = None) -> tuple[builtins.int, ...] | builtins.int:
        return self._strides if dim is None else along("stride", self._strides, dim)

    def dim(self) -> builtins.int:
        return self.ndim

    def numel(self) -> builtins.int:
        return self._numel

    ndimension = dim
    nelement = numel

    def storage_offset(self) -> builtins.int:
        return self._offset

    def data_ptr(self) -> builtins.int:
        return self._address

    def is_contiguous(
        self, memory_format: _layout.memory_format = _layout.contiguous_format
    ) -> builtins.bool:
        if memory_format is _layout.contiguous_format or memory_format is _layout.preserve_format:
            return self._contiguous
        if not isinstance(memory_format, _layout.memory_format):
            raise TypeError(f"is_contiguous(): {memory_format!r} is not a memory format")
        if self.ndim != _layout.CHANNELS_LAST_NDIM[memory_format]:
            return False
        return _geometry.has_strides(self, _layout.dense_strides(self._sizes, memory_format))

    @property
    def layout(self) -> _layout.layout:
        return _layout.strided

    # Elements

    @property
    def device(self) -> _device.device:
        return _device.BY_CODE[self._device_code]

    @property
    def is_cpu(self) -> builtins.bool:
        return self._device_code == _CPU

    @property
    def is_meta(self) -> builtins.bool:
        return self._device_code == _META

    @property
    def is_cuda(self) -> builtins.bool:
        return self.device.type == "cuda"

    def get_device(self) -> builtins.int:
        """The index of its device, or -1 for one that has none."""
        return -1 if self.device.index is None else self.device.index

    def is_floating_point(self) -> builtins.bool:
        return self.dtype.is_floating_point

    def is_complex(self) -> builtins.bool:
        return self.dtype.is_complex

    def element_size(self) -> builtins.int:
        return self.dtype.itemsize

    @property
    def itemsize(self) -> builtins.int:
        return self.dtype.itemsize

    @property
    def nbytes(self) -> builtins.int:
        return self._numel * self.dtype.itemsize

    # Autograd

    @property
    def _node(self) -> Node | None:
        return self._edge if self._view is None else self._view.edge_of(self)

    @property
    def _history(self) -> Node | None:
        node = self._edge if self._view is None else self._view.edge_of(self)
        return None if type(node) is Carrier else node

    @property
    def requires_grad(self) -> builtins.bool:
        return self._history is not None

    @requires_grad.setter
    def requires_grad(self, wanted: builtins.bool) -> None:
        self.requires_grad_(wanted)

    def requires_grad_(self, requires_grad: builtins.bool = True) -> Self:
        """Makes a leaf need a gradient, or stop needing one."""
        if requires_grad is False and self._edge is None and self._view is None:
            return self
        if not isinstance(requires_grad, bool):
            raise TypeError(f"requires_grad must be a bool, not {type(requires_grad).__name__}")
        if requires_grad == self.requires_grad:
            return self
        if not self.is_leaf:
            raise RuntimeError("only a leaf can stop requiring grad; use detach() instead")
        if requires_grad and self.dtype._kind < _dtype.FLOATING:
            raise RuntimeError(
                f"only floating and complex tensors can require grad, not {self.dtype}"
            )
        self._leaf = AccumulateGrad(self) if self._leaf is None else self._leaf._following(self)
        node = self._leaf if requires_grad else None
        self._edge, self._view = with_tangents_of(self._edge, node, self), None
        return self

    @property
    def is_leaf(self) -> builtins.bool:
        node = self._history
        return node is None or isinstance(node, AccumulateGrad)

    @property
    def grad_fn(self) -> Any:
        """The last step of its history. That of a `Function` is the call's `ctx`."""
        node = self._history
        return None if node is None or isinstance(node, AccumulateGrad) else node._as_grad_fn

    @property
    def grad(self) -> Tensor | None:
        """The sum of the gradients that `backward` has computed for this tensor."""
        return self._grad

    @grad.setter
    def grad(self, grad: Tensor | None) -> None:
        if grad is not None and not isinstance(grad, Tensor):
            raise TypeError(f"grad must be a Tensor or None, not {type(grad).__name__}")
        if grad is not None and (grad is self or grad._summary != self._summary):
            problem = "the tensor itself" if grad is self else grad._summary
            raise RuntimeError(f"the grad of {self._summary} cannot be {problem}")
        self._grad = grad

    @grad.deleter
    def grad(self) -> None:
        self._grad = None

    def _require_history(self, name: str) -> Node:
        if (node := self._history) is None:
            raise RuntimeError(f"{name}(): the tensor does not require grad")
        return node

    def retain_grad(self) -> None:
        """Makes `backward` fill `grad`, although this is not a leaf."""
        node = self._require_history("retain_grad")
        if not self.is_leaf:
            hooks_of(node).retainer = weakref.ref(self)

    @property
    def retains_grad(self) -> builtins.bool:
        node = self._history
        return bool(node and node._hooks and node._hooks.retainer)

    def register_hook(self, hook: Hook) -> RemovableHandle:
        """`hook(grad)` sees each gradient of the tensor's present value, and may return another."""
        return RemovableHandle(hooks_of(self._require_history("register_hook")).of_tensor, hook)

    def register_post_accumulate_grad_hook(self, hook: Hook) -> RemovableHandle:
        """`hook(tensor)` runs as soon as `backward` has this leaf's gradient, and has added it."""
        node = self._require_history("register_post_accumulate_grad_hook")
        if not self.is_leaf:
            raise RuntimeError("register_post_accumulate_grad_hook(): the tensor is not a leaf")
        Hooks.may_follow_accumulating = True
        return RemovableHandle(hooks_of(node).after_accumulating, hook)

    def backward(
        self,
        gradient: Tensor | None = None,
        retain_graph: builtins.bool | None = None,
        create_graph: builtins.bool = False,
        inputs: Tensor | Sequence[Tensor] | None = None,
    ) -> None:
        """Adds this tensor's gradient to the `grad` of each leaf; see `autograd.backward`."""
        autograd.backward((self,), (gradient,), retain_graph, create_graph, inputs=inputs)

    @property
    def data(self) -> Tensor:
        """The same elements, outside autograd. Before a write to them, a node that has saved them
        takes a copy."""
        return self._unversioned()

    @data.setter
    def data(self, source: Tensor) -> None:
        if not isinstance(source, Tensor):
            raise TypeError(f"data must be a Tensor, not {type(source).__name__}")
        # `x.data -= step` ends here too, and must leave x with its views and its version.
        if not _geometry.same_elements(self, source):
            self._replace_elements(source._unversioned())

    def _replace_elements(self, source: Tensor) -> None:
        node = self._history
        moves = source._device_code != self._device_code
        refit = node is not None and (moves or not node._fits(source))
        if refit and (not self.is_leaf or source.dtype._kind < _dtype.FLOATING):
            raise RuntimeError(
                f"{self._summary}, which requires grad, cannot become {source._summary}"
            )
        self._become(source)
        self._view = None
        if refit and isinstance(node, AccumulateGrad):
            self._edge = self._leaf = node._following(self)

    # Conversions

    def numpy(self, *, force: builtins.bool = False) -> NDArray[Any]:
        """An array that shares this tensor's memory.

        `force` allows a tensor that requires grad, and copies one from another device.
        """
        if force and not (self.is_cpu or self.is_meta):
            return _numpy.to_array(self.detach().cpu())
        if not force and _extension.edges(self) is not None:
            raise RuntimeError(
                "numpy(): the tensor requires grad, or has a tangent; use detach().numpy() instead"
            )
        self._protect_saved()
        return _numpy.to_array(self)

    def __array__(
        self, dtype: DTypeLike | None = None, copy: builtins.bool | None = None
    ) -> NDArray[Any]:
        return np.array(self.numpy(), dtype, copy=copy)

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **options: Any) -> Any:
        return _ufuncs.apply_ufunc(self, ufunc, method, inputs, options)

    def __array_function__(self, function: Any, types: Any, args: Any, options: Any) -> Any:
        result = _ufuncs.apply_function(function, args, options)
        for value in _trees.leaves((args, options)):
            if isinstance(value, Tensor) and value._is_shared:  # the result may be a view
                value._protect_saved()
        return result

    def __array_namespace__(self, /, *, api_version: str | None = None) -> ModuleType:
        if api_version not in (None, *ARRAY_API_VERSIONS):
            known = ", ".join(ARRAY_API_VERSIONS)
            raise ValueError(f"pyops has versions {known}, not {api_version!r}")
        return importlib.import_module("pyops.array_api")

    def to_device(self, device: _device.device | str, /, *, stream: None = None) -> Tensor:
        """The array API standard's name for `to(device)`."""
        if stream is not None:
            raise ValueError("to_device(): pyops has no streams to choose from")
        return self.to(_device.device(device))

    def __dlpack__(
        self,
        *,
        stream: object = None,
        max_version: tuple[builtins.int, builtins.int] | None = None,
        dl_device: tuple[builtins.int, builtins.int] | None = None,
        copy: builtins.bool | None = None,
    ) -> Any:
        return _dlpack.export(self, stream, max_version, dl_device, copy)

    def __dlpack_device__(self) -> tuple[builtins.int, builtins.int]:
        return _dlpack.place_of(self.device)

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        if not self.is_cuda:
            raise AttributeError(f"a {self.device} tensor has no __cuda_array_interface__")
        self._protect_saved()
        described = _backends.get("cuda")._array_interface(self)
        # The consumer holds only this tensor, so its memory counts as shared for as long.
        self._export = self._exported()
        return described

    def cuda(
        self,
        device: _device.device | str | builtins.int | None = None,
        non_blocking: builtins.bool = False,
        memory_format: _layout.memory_format | None = None,
    ) -> Tensor:
        """The tensor itself if it is on that GPU, and otherwise a copy that is."""
        wanted = _device.device("cuda" if device is None else device)
        if wanted.type != "cuda":
            raise RuntimeError(f"cuda(): expected a CUDA device, not {wanted}")
        return self.to(wanted, memory_format=memory_format)

    def tolist(self) -> Any:
        """Nested lists of Python numbers, or one number for a 0-dim tensor."""
        return _numpy.readable(self).tolist()

    def __bool__(self) -> builtins.bool:
        if self._numel != 1:
            raise RuntimeError(f"a tensor with {self._numel} elements is neither true nor false")
        return bool(self.item())

    def __int__(self) -> builtins.int:
        return int(self.item())

    def _as_number(self) -> Any:
        """NumPy and `math` convert this way unasked, as in `array[0] = tensor`."""
        if _extension.edges(self) is not None:
            _errors.warn_caller(
                "the number loses the tensor's gradient; use item() if that is meant"
            )
        return self.item()

    def __float__(self) -> builtins.float:
        return float(self._as_number())

    def __complex__(self) -> builtins.complex:
        return complex(self._as_number())

    def __index__(self) -> builtins.int:
        # NumPy asks this before it looks for an array, and would take a mask for a position.
        if self._numel != 1 or self.dtype._kind != _dtype.INTEGRAL:
            raise TypeError(f"only a tensor of one integer is an index, not {self._summary}")
        return operator.index(self.item())

    # Python's protocols

    def __len__(self) -> builtins.int:
        if not self.ndim:
            raise TypeError("a 0-dim tensor has no length, and cannot be iterated over")
        return self._sizes[0]

    def __iter__(self) -> Iterator[Tensor]:
        return (self.select(0, index) for index in range(len(self)))

    def __reversed__(self) -> Iterator[Tensor]:
        return (self.select(0, index) for index in reversed(range(len(self))))

    def __contains__(self, value: Tensor | builtins.complex) -> builtins.bool:
        return bool(self.eq(value).any())

    def __hash__(self) -> builtins.int:
        return id(self)

    def __sizeof__(self) -> builtins.int:
        """Dask decides by this what to spill to disk. Repeated elements count once."""
        sizes = zip(self._sizes, self._strides, strict=True)
        count = math.prod(size if stride else min(size, 1) for size, stride in sizes)
        return super().__sizeof__() + (count * self.itemsize if self.is_cpu else 0)

    @property
    def _summary(self) -> str:
        return f"a {self.device} {self.dtype._name} tensor of shape {list(self._sizes)}"

    def __repr__(self) -> str:
        return _repr.tensor_repr(self)

    def __format__(self, specification: str) -> str:
        if self.ndim == 0 and not (self.is_meta or self._batch):
            return format(self.item(), specification)
        return object.__format__(self, specification)

    def __reduce__(self) -> tuple[Any, ...]:
        return _serialization.reduce(self)

    def __reduce_ex__(self, protocol: SupportsIndex) -> tuple[Any, ...]:
        if operator.index(protocol) < 5 or type(self).__reduce__ is not Tensor.__reduce__:
            return self.__reduce__()
        return _serialization.reduce(self, as_buffer=True)

    def __copy__(self) -> Self:
        return _copying.duplicate(self, self._alias())

    def __deepcopy__(self, memo: dict[builtins.int, Any]) -> Self:
        return _copying.deep_copy(self, memo)


def is_tensor(obj: object) -> bool:
    """Whether `obj` is a pyops tensor."""
    return isinstance(obj, Tensor)


def is_floating_point(input: Tensor) -> bool:
    """Whether the tensor's dtype is a real floating one."""
    return input.is_floating_point()


def is_complex(input: Tensor) -> bool:
    """Whether the tensor's dtype is complex."""
    return input.is_complex()


def numel(input: Tensor) -> int:
    """The number of elements."""
    return input.numel()


_extension.register(tensor_type=Tensor, dtypes=_dtype.BY_CODE)
