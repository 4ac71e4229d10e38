"""What `fuse` needs to know of a library of tensors."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from pyops._calls.overload import Overload
from pyops._core import _device, _dtype
from pyops._fusion.symbols import Context
from pyops._fusion.values import example_of
from pyops._tensor import Tensor

_KEPT_LAYOUTS = 50_000
Function = Callable[..., Any]


@dataclass(eq=False)
class Layout:
    """All of a tensor but its elements. Equal layouts are one object."""

    library: Library
    dtype: _dtype.dtype
    sizes: tuple[int, ...]
    strides: tuple[int, ...]
    requires_grad: bool
    device: _device.device
    key: tuple[Any, ...]  # the same in its library's terms

    @cached_property
    def example(self) -> Tensor:
        return example_of(self.sizes, self.strides, self.dtype)

    @cached_property
    def miniature(self) -> Layout:
        """A call on such tensors is cheap, and still shows the library's dtypes and errors."""
        example = example_of([min(n, 2) for n in self.sizes], self.strides, self.dtype)
        return self.library.like(self, example.clone())


class Library:
    promotes_as_numpy = False
    sees_every_call = False  # and not only those on tracers
    getitem: Function
    setitem: Function

    def __init__(self) -> None:
        self._layouts: dict[Hashable, Layout] = {}

    # Tensors

    def key_of(self, tensor: Any) -> tuple[Any, ...]:
        raise NotImplementedError

    def _new_layout(self, key: tuple[Any, ...]) -> Layout:
        """Raises `Unfusable` for one that no kernel can read."""
        raise NotImplementedError

    def layout(self, key: tuple[Any, ...]) -> Layout:
        if (found := self._layouts.get(key)) is None:
            if len(self._layouts) > _KEPT_LAYOUTS:
                self._layouts.clear()
            found = self._layouts[key] = self._new_layout(key)
        return found

    def result(
        self, example: Tensor, requires_grad: bool, device: _device.device, model: Any = None
    ) -> Layout:
        """`model` is what the call gave for miniatures, if it was tried."""
        raise NotImplementedError

    def like(self, layout: Layout, example: Tensor) -> Layout:
        return self.result(example, False, layout.device)

    def ones(self, layout: Layout) -> Any:
        raise NotImplementedError

    def copy(self, tensor: Any) -> Any:
        return tensor.clone()

    def may_overlap(self, first: Any, second: Any) -> bool:
        raise NotImplementedError

    def state(self, tensor: Any, whole: bool) -> object:
        """It changes with a write that the trace has not seen; see `watching.py`."""
        raise NotImplementedError

    def captured(self, tensor: Any, earlier: Any) -> Any:
        """What a kernel reads of a tensor that has no tracer. `earlier` is the last such answer."""
        return tensor

    # Calls

    def modes(self, outer: Any = None) -> tuple[Any, ...]:
        """Whether it records gradients, and then what else a call's result depends on. It raises
        `Unfusable` in a mode that a kernel would ignore. `outer` is what held at the start."""
        raise NotImplementedError

    def modes_of_shortcut(self) -> tuple[Any, ...]:
        """The same for a whole call that is not traced."""
        return self.modes()

    def translated(self, function: Function, context: Context) -> Function:
        """The same function of symbols."""
        return function

    def device_of(self, options: dict[str, Any]) -> _device.device:
        """Of a call that has no tensors."""
        return _device.CPU

    def rounds_operand(self, overload: Overload, operand: Any, device: _device.device) -> bool:
        """See `Context`."""
        return False

    def is_tried(self, function: Function) -> bool:
        """Whether a call is first tried on miniatures, to see that it agrees with pyops."""
        return False

    def trying(self) -> AbstractContextManager[Any]:
        return nullcontext()

    def is_factory(self, function: Function) -> bool:
        """Whether a call of it that has no tensors can be fused."""
        return False

    def require_known_without_trial(self, results: Sequence[Layout]) -> None:
        """For a call whose arguments do not suit miniatures."""

    def may_write(self, function: Function, options: dict[str, Any]) -> bool:
        """Or hand out its arguments' memory."""
        return True

    def recording(self, records: bool, outer: Any) -> AbstractContextManager[Any]:
        """Restores the modes in which a call was made."""
        return nullcontext()

    def run(self, overload: Overload, tensors: Sequence[Any], results: Sequence[Layout]) -> Any:
        """Runs a plan, whose results come in a sequence."""
        raise NotImplementedError

    # Tracers

    def tracer(self, layout: Layout) -> Any:
        raise NotImplementedError

    def wrapper(self, tensor: Any) -> Any:
        """A tracer for a real tensor, where calls on the tensor itself would go unseen."""
        return None

    def become(self, tracer: Any, tensor: Any) -> Any:
        """Gives the real tensor, which is the tracer itself if that can turn into it."""
        return tensor
