"""CuPy's arrays in a fused function. They follow NumPy's rules, so calls are tried in NumPy."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from typing import Any

from pyops._calls.foreign import Call
from pyops._calls.overload import Overload
from pyops._core import _device
from pyops._core._trees import flattened
from pyops._fusion.library import Layout
from pyops._fusion.numpy_library import ArrayLibrary
from pyops.interop import _cupy_calls


class _CuPy(ArrayLibrary):
    @property
    def array_class(self) -> Any:
        return sys.modules["cupy"].ndarray

    def place_of(self, tensor: Any) -> _device.device:
        is_trial = type(tensor) is not self.array_class
        return _device.CPU if is_trial else _device.device("cuda", tensor.device.id)

    def ones(self, layout: Layout) -> Any:
        array, cupy = super().ones(layout), sys.modules["cupy"]
        if layout.device is _device.CPU:
            return array
        with cupy.cuda.Device(layout.device.index):
            return cupy.asarray(array)

    def state(self, tensor: Any, whole: bool) -> object:
        return None

    def captured(self, tensor: Any, earlier: Any) -> Any:
        return self.copy(tensor)

    def run(self, overload: Overload, tensors: Sequence[Any], results: Sequence[Layout]) -> Any:
        return flattened([_cupy_calls.take(Call(overload, [*tensors]))])


CUPY = _CuPy()
