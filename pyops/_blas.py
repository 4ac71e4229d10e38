"""Hands SciPy's BLAS to the runtime, when a kernel first needs it."""

from __future__ import annotations

import os
from functools import cache

from pyops import _dtype
from pyops._runtime import ffi, lib

_GEMM = {
    _dtype.float32: "sgemm",
    _dtype.float64: "dgemm",
    _dtype.complex64: "cgemm",
    _dtype.complex128: "zgemm",
}
_THREAD_SETTERS = (b"scipy_openblas_set_num_threads", b"openblas_set_num_threads")
_thread_limit: int | None = None


def _capsule_address(capsule: object) -> int:
    import ctypes

    name_of = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)
    pointer_of = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
    name = name_of(("PyCapsule_GetName", ctypes.pythonapi))(capsule)
    return int(pointer_of(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, name))


def _apply_thread_limit(module_path: str) -> None:
    """A BLAS other than OpenBLAS has neither setter, and keeps its own count."""
    library = lib.pyops_open_library(os.fsencode(module_path))
    for name in _THREAD_SETTERS if library and _thread_limit else ():
        if setter := lib.pyops_find_symbol(library, name):
            ffi.cast("void (*)(int)", setter)(_thread_limit)


@cache
def load() -> str:
    """Returns the path of SciPy's BLAS module."""
    from scipy.linalg import cython_blas

    for dtype, name in _GEMM.items():
        address = _capsule_address(cython_blas.__pyx_capi__[name])
        lib.pyops_set_gemm(dtype._code, ffi.cast("void *", address))
    _apply_thread_limit(cython_blas.__file__)
    return str(cython_blas.__file__)


def limit_threads(count: int) -> None:
    global _thread_limit
    _thread_limit = count
    if load.cache_info().currsize:
        _apply_thread_limit(load())
