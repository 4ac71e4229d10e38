"""NVIDIA's cuBLAS, through ctypes. The constants are those of cublas_api.h and library_types.h."""

from __future__ import annotations

import ctypes
import struct
from ctypes import c_char_p, c_int, c_int64, c_void_p
from functools import cache
from typing import Any, NamedTuple

from pyops._core import _dtype
from pyops._runtime import _errors
from pyops._runtime._locks import Lock
from pyops.cuda import _driver

_ALLOC_FAILED = 3
_GEMM_DEFAULT = -1
# Without the flag for TF32, which float32 therefore never uses.
_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION = 16
_COMPUTE_32F, _COMPUTE_64F = 68, 70


class _Type(NamedTuple):
    code: int
    computed_in: int
    factor: struct.Struct  # of alpha and beta; a real type reads only the first half


_SINGLE, _DOUBLE = struct.Struct("=2f"), struct.Struct("=2d")
_TYPES = {
    _dtype.float16: _Type(2, _COMPUTE_32F, _SINGLE),
    _dtype.bfloat16: _Type(14, _COMPUTE_32F, _SINGLE),
    _dtype.float32: _Type(0, _COMPUTE_32F, _SINGLE),
    _dtype.float64: _Type(1, _COMPUTE_64F, _DOUBLE),
    _dtype.complex64: _Type(4, _COMPUTE_32F, _SINGLE),
    _dtype.complex128: _Type(5, _COMPUTE_64F, _DOUBLE),
}

_handles: dict[int, c_void_p] = {}
_lock = Lock()  # a handle's workspace serves one call at a time


class Matrices(NamedTuple):
    """Evenly spaced column-major matrices. `leading` and `step` count elements."""

    pointer: int
    dtype: _dtype.dtype
    leading: int
    step: int
    is_transposed: bool


def supports(dtype: _dtype.dtype) -> bool:
    return dtype in _TYPES


def _gemm_parameters(size: Any, is_batched: bool) -> list[Any]:
    matrix = [c_void_p, c_int, size, *[c_int64] * is_batched]
    head = [c_void_p, c_int, c_int, size, size, size]
    tail = [*[size] * is_batched, c_int, c_int]
    return [*head, c_char_p, *matrix, *matrix, c_char_p, *matrix, *tail]


@cache
def _library() -> ctypes.CDLL:
    try:
        finder = __import__("cuda.pathfinder", fromlist=["pathfinder"])
        library = ctypes.CDLL(finder.load_nvidia_dynamic_lib("cublas").abs_path)
        library.cublasCreate_v2.argtypes = [ctypes.POINTER(c_void_p)]
        library.cublasSetMathMode.argtypes = [c_void_p, c_int]
        library.cublasGetStatusName.restype = c_char_p
        for suffix, size in (("", c_int), ("_64", c_int64)):
            for name, is_batched in (("cublasGemmEx", False), ("cublasGemmStridedBatchedEx", True)):
                getattr(library, name + suffix).argtypes = _gemm_parameters(size, is_batched)
    except (ImportError, RuntimeError, OSError, AttributeError) as error:
        raise _driver.Unavailable(
            f"cuBLAS cannot be loaded ({error}); install pyops with its `cuda` extra"
        ) from None
    return library


def _call(function: str, *arguments: Any) -> None:
    call = getattr(_library(), function)
    status = call(*arguments)
    # cuBLAS cannot use cached blocks. A handle that lacks memory may give any status.
    if status == _ALLOC_FAILED or (status and function == "cublasCreate_v2"):
        _driver.empty_cache()
        status = call(*arguments)
    if status:
        kind = _errors.OutOfMemoryError if status == _ALLOC_FAILED else RuntimeError
        raise kind(f"{function} reports {_library().cublasGetStatusName(status).decode()}")


def _new_handle() -> c_void_p:
    """For the current context. It works on the legacy default stream, as the kernels do."""
    handle = c_void_p()
    _call("cublasCreate_v2", ctypes.byref(handle))
    _call("cublasSetMathMode", handle, _MATH_DISALLOW_REDUCED_PRECISION_REDUCTION)
    return handle


def gemm(
    index: int,
    sizes: tuple[int, int, int],
    count: int,
    a: Matrices,
    b: Matrices,
    c: Matrices,
    adds: bool,
) -> None:
    """Queues c = a b, or c += a b, for `count` matrices on a GPU. `sizes` are m, n and k."""
    kind, is_batched = _TYPES[a.dtype], count > 1
    is_wide = max(*sizes, count, a.leading, b.leading, c.leading) >= 1 << 31

    def passed(x: Matrices) -> tuple[int, ...]:
        return x.pointer, _TYPES[x.dtype].code, x.leading, *[x.step] * is_batched

    name = f"cublasGemm{'StridedBatched' * is_batched}Ex{'_64' * is_wide}"
    alpha, beta = kind.factor.pack(1, 0), kind.factor.pack(adds, 0)
    operands = alpha, *passed(a), *passed(b), beta, *passed(c), *[count] * is_batched
    with _driver.entered(index), _lock:
        if index not in _handles:
            _handles[index] = _new_handle()
        head = _handles[index], a.is_transposed, b.is_transposed, *sizes
        _call(name, *head, *operands, kind.computed_in, _GEMM_DEFAULT)
