"""Hands SciPy's BLAS and LAPACK to the runtime, when a kernel first needs them."""

from __future__ import annotations

import os
from functools import cache

from pyops._errors import OutOfMemoryError
from pyops._runtime import ffi, lib

_THREAD_SETTERS = (b"scipy_openblas_set_num_threads", b"openblas_set_num_threads")
_thread_limit: int | None = None
_names: list[object] = []  # the runtime points into these


def _routine_table(capsules: dict[str, object]) -> tuple[list[int], list[int]]:
    """The address and the arity of each. A capsule's name is the routine's C type."""
    import ctypes

    name_of = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)
    pointer_of = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
    types = list(map(name_of(("PyCapsule_GetName", ctypes.pythonapi)), capsules.values()))
    addresses = map(
        pointer_of(("PyCapsule_GetPointer", ctypes.pythonapi)), capsules.values(), types
    )
    return list(addresses), [t.count(b",") + 1 if t.startswith(b"void (") else -1 for t in types]


def _apply_thread_limit(module_path: str) -> None:
    """A BLAS other than OpenBLAS has neither setter, and keeps its own count."""
    library = lib.pyops_open_library(os.fsencode(module_path))
    for name in _THREAD_SETTERS if library and _thread_limit else ():
        if setter := lib.pyops_find_symbol(library, name):
            ffi.cast("void (*)(int)", setter)(_thread_limit)


@cache
def load() -> str:
    """Returns the path of SciPy's BLAS module."""
    from scipy.linalg import cython_blas, cython_lapack

    capsules = cython_blas.__pyx_capi__ | cython_lapack.__pyx_capi__
    _names.append(names := ffi.new("char[]", "\0".join(capsules).encode()))
    if not lib.pyops_set_routines(len(capsules), names, *_routine_table(capsules)):
        raise OutOfMemoryError("cannot allocate the table of BLAS routines")
    _apply_thread_limit(cython_blas.__file__)
    return str(cython_blas.__file__)


def limit_threads(count: int) -> None:
    global _thread_limit
    _thread_limit = count
    if load.cache_info().currsize:
        _apply_thread_limit(load())
