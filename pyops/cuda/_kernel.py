"""Hand-written CUDA kernels. Each is compiled for the dtypes and ranks that it is called with."""

from __future__ import annotations

import os
import re
import struct
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

from pyops._core import _device, _dtype
from pyops._runtime import _errors, _library
from pyops._tensor import Tensor
from pyops.cuda import _compiler
from pyops.cuda._sources import text

_BITS = struct.Struct("=d")


@cache
def _kept_name(name: str) -> tuple[int, Any]:
    """The address of a C string that lives on, since a failure is reported long after its call."""
    string = _library.ffi.new("char[]", name.encode())
    return int(_library.ffi.cast("uintptr_t", string)), string


def _bits(number: float) -> int:
    return int.from_bytes(_BITS.pack(number), "little", signed=True)


def _passed(name: str, value: Any, words: list[int]) -> Any:
    """Adds the value's words, as in pyops/cuda/native.cuh, and returns what decides its type."""
    if isinstance(value, Tensor):
        words += (value._pointer, value._numel, *(value._sizes or (1,)), *(value._strides or (0,)))
        return value.dtype._name, value.ndim
    if isinstance(value, int):
        if not -(1 << 63) <= value < 1 << 64:
            raise _errors.NumberOverflowError(f"{name} does not fit in 64 bits")
        words.append(value - (value >> 63 << 64) if value > 0 else value)
        return "bool" if isinstance(value, bool) else "uint64_t" if value >> 63 > 0 else "int64_t"
    if isinstance(value, float):
        words.append(_bits(value))
        return "double"
    if isinstance(value, complex):
        words += (_bits(value.real), _bits(value.imag))
        return "pyops_c128"
    if isinstance(value, tuple | list):
        words += value or (0,)
        return f"pyops_ints<{len(value)}>"
    if value is None or isinstance(value, str):
        return "pyops_none" if value is None else text.quoted(value)
    raise TypeError(f"a CUDA kernel cannot take {name}, which is a {_errors.type_name(value)}")


def _type_of(described: Any) -> str:
    if isinstance(described, str):
        return described
    return f"pyops_view<PYOPS_{described[0].upper()}, {described[1]}>"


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
        self._entry = "kernel_" + re.sub(r"\W", "_", name, flags=re.ASCII).strip("_")
        self._may_fail = "PYOPS_FAIL" in source
        self._loaded: dict[tuple[Any, ...], int] = {}

    @classmethod
    def from_file(
        cls, path: str | os.PathLike[str], name: str | None = None, *, block: int = 256
    ) -> Kernel:
        """The file can include others from beside it."""
        path = Path(path)
        return cls(text.with_includes(path, path.parent), name or path.stem, block=block)

    def _launch(
        self,
        device: _device.device,
        dtype: _dtype.dtype,
        threads: int,
        arguments: Mapping[str, Any],
    ) -> None:
        if threads < 0:
            raise ValueError(f"a kernel cannot have {threads} threads")
        words = [0, 0, _kept_name(self._name)[0], threads]
        types = [_passed(name, value, words) for name, value in arguments.items()]
        if not threads:
            return
        key = (device._code, dtype, *arguments, *types)
        if (function := self._loaded.get(key)) is None:
            named = dict(zip(arguments, map(_type_of, types), strict=True))
            source = text.native_kernel(self._entry, self._source, named, dtype._name, self._block)
            function = self._loaded[key] = _compiler.load(device._index or 0, self._entry, source)
        packed = _library.ffi.new("int64_t[]", words)
        blocks = -(-threads // self._block)
        _library.check(
            _library.lib.pyops_cuda_run(
                device._code, function, blocks, self._block, packed, len(words)
            )
        )
        if self._may_fail:
            _library.lib.pyops_cuda_may_have_failed(device._code)

    def __call__(self, threads: int, /, **arguments: Any) -> None:
        """Its `scalar_t` follows the first tensor."""
        tensors = [each for each in arguments.values() if isinstance(each, Tensor)]
        devices = {tensor.device for tensor in tensors}
        if len(devices) != 1 or not tensors[0].is_cuda:
            found = " and ".join(sorted(map(str, devices))) or "none"
            raise RuntimeError(f"{self._name}(): it needs tensors on one GPU, and got {found}")
        for tensor in tensors:  # any of which it may write to
            tensor._own_memory()
        self._launch(tensors[0].device, tensors[0].dtype, threads, arguments)
