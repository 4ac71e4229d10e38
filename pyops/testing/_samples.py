"""The arguments of one call."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from pyops._tensor import Tensor
from pyops.testing._arrays import Array, Layout, Shape
from pyops.testing._declarations import DType


def parameter_name(key: str) -> str:
    """The tensors of a list have the keys `name[0]`, `name[1]` and so on."""
    return key.partition("[")[0]


def assemble(options: Mapping[str, Any], tensors: Mapping[str, Any]) -> dict[str, Any]:
    """The arguments, by parameter."""
    arguments = dict(options)
    for key, tensor in tensors.items():
        name = parameter_name(key)
        arguments[name] = tensor if name == key else (*arguments.get(name, ()), tensor)
    return arguments


@dataclass(frozen=True)
class Sample:
    tensors: dict[str, Array]
    options: dict[str, Any]  # every other argument
    dtype: DType  # the one under test

    def with_tensors(self, tensors: Mapping[str, Array]) -> Sample:
        return replace(self, tensors={**self.tensors, **tensors})

    def mapped(self, change: Callable[[Array], Any]) -> Sample:
        """With other values in each tensor."""
        return self.with_tensors({k: a.holding(change(a)) for k, a in self.tensors.items()})

    def at(self, index: Any) -> Sample:
        """The same part of each tensor, which must all have one shape."""
        return self.mapped(lambda array: array.values[index])

    def to_tensors(self, layout: Layout = np.ndarray.copy) -> dict[str, Tensor]:
        return {key: array.to_tensor(layout) for key, array in self.tensors.items()}

    @property
    def shapes(self) -> dict[str, Shape]:
        return {key: array.shape for key, array in self.tensors.items()}

    @property
    def size(self) -> int:
        return max((array.values.size for array in self.tensors.values()), default=0)

    @property
    def is_degenerate(self) -> bool:
        """Whether a tensor is empty, or all are 0-dim."""
        shapes = [array.shape for array in self.tensors.values()]
        return not any(shapes) or not all(map(all, shapes))

    def __str__(self) -> str:
        tensors = (
            f"{key}={array}" + (f" ({array.dtype})" if array.dtype is not self.dtype else "")
            for key, array in self.tensors.items()
        )
        options = (f"{name}={value!r}" for name, value in self.options.items())
        return f"{', '.join([*tensors, *options])} in {self.dtype}"
