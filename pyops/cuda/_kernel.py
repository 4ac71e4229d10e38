"""Hand-written CUDA kernels. Each is compiled for the dtypes and ranks that it is called with."""

from __future__ import annotations

import itertools
import os
import re
from array import array
from functools import cache
from pathlib import Path
from typing import Any

from pyops._runtime import _extension
from pyops._tensor import Tensor
from pyops.cuda import _compiler
from pyops.cuda._sources import SourceLayout, text

_numbers = itertools.count()
_sources: dict[int, tuple[Kernel, tuple[str, ...]]] = {}  # with the names of its arguments
_kept: list[array[int]] = []  # C reads these for ever: a failure is reported long after its call


def kept_address(memory: array[int]) -> int:
    _kept.append(memory)
    return memory.buffer_info()[0]


@cache
def number_of(kernel: Kernel, names: tuple[str, ...]) -> int:
    """How a launch names the kernel to the C side."""
    _sources[number := next(_numbers)] = kernel, names
    return number


def load(index: int, layout: SourceLayout) -> int:
    """The address of a `pyops_cuda_source`."""
    kernel, names = _sources[layout.source]
    entry = "kernel_" + re.sub(r"\W", "_", kernel._name, flags=re.ASCII).strip("_")
    types = dict(zip(names, layout.types, strict=True))
    source = text.native_kernel(entry, kernel._source, types, layout.dtype.name, kernel._block)
    function = _compiler.load(index, entry, source)
    name = kept_address(array("B", kernel._name.encode() + b"\0"))
    return kept_address(array("Q", [function, name, kernel._block, "PYOPS_FAIL" in kernel._source]))


class Kernel:
    """CUDA C++ with one `PYOPS_KERNEL`, whose body runs once for each `thread`.

    `kernel(threads, x=x, out=out)` launches it, and the body sees the arguments by their names.
    Autograd knows nothing of it. This interface is provisional.
    """

    __module__ = "pyops.cuda"

    def __init__(self, source: str, name: str = "kernel", *, block: int = 256) -> None:
        if not 1 <= block <= 1024:
            raise ValueError(f"a block has from 1 to 1024 threads, not {block}")
        self._source, self._name, self._block = source, name, block

    @classmethod
    def from_file(
        cls, path: str | os.PathLike[str], name: str | None = None, *, block: int = 256
    ) -> Kernel:
        """The file can include others from beside it."""
        path = Path(path)
        return cls(text.with_includes(path, path.parent), name or path.stem, block=block)

    def __call__(self, threads: int, /, **arguments: Any) -> None:
        """Its `scalar_t` follows the first tensor."""
        tensors = [each for each in arguments.values() if isinstance(each, Tensor)]
        if len({tensor._device_code for tensor in tensors}) != 1 or not tensors[0].is_cuda:
            found = " and ".join(sorted({str(tensor.device) for tensor in tensors})) or "none"
            raise RuntimeError(f"{self._name}(): it needs tensors on one GPU, and got {found}")
        for tensor in tensors:  # any of which it may write to
            tensor._own_memory()
        first, number = tensors[0], number_of(self, tuple(arguments))
        _extension.launch(
            self._name, first._device_code, number, first.dtype, threads, *arguments.values()
        )
