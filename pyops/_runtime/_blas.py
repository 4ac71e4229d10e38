"""Hands SciPy's BLAS and LAPACK to the runtime, when a kernel first needs them."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache

from pyops._runtime._errors import OutOfMemoryError
from pyops._runtime._library import ffi, lib

_thread_limit: int | None = None
_names: list[object] = []  # the runtime points into these


def _routine_table(capsules: dict[str, object]) -> tuple[list[int], list[int]]:
    """The address and the arity of each. A capsule's name is the routine's C type."""
    import ctypes

    name_of = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)
    pointer_of = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
    types = list(map(name_of(("PyCapsule_GetName", ctypes.pythonapi)), capsules.values()))
    if not types[list(capsules).index("dscal")].startswith(b"void (int *"):
        raise RuntimeError(
            "this SciPy's BLAS takes 64-bit integers (ILP64), and pyops passes 32-bit ones; "
            "install SciPy from PyPI, or build it with -Dcython-blas-abi=lp64"
        )
    addresses = map(
        pointer_of(("PyCapsule_GetPointer", ctypes.pythonapi)), capsules.values(), types
    )
    return list(addresses), [t.count(b",") + 1 if t.startswith(b"void (") else -1 for t in types]


def _thread_setter(module_path: str) -> Callable[[int], None]:
    """For the BLAS that this module calls. The process may have others, such as NumPy's own."""
    import ctypes

    from threadpoolctl import ThreadpoolController

    def address(library: ctypes.CDLL, name: str) -> int:
        return ctypes.cast(getattr(library, name, 0), ctypes.c_void_p).value or 0

    module = ctypes.CDLL(module_path)
    for blas in ThreadpoolController().select(user_api="blas").lib_controllers:
        for name in getattr(blas, "check_symbols", ()):
            if (found := address(module, name)) and found == address(blas.dynlib, name):
                # With these two, the runtime pauses BLAS's threads while its own share out a batch.
                setter = address(blas.dynlib, name.replace("get_num_threads", "set_num_threads"))
                if setter and setter != found:
                    lib.pyops_set_blas_threading(found, setter)
                set_threads: Callable[[int], None] = blas.set_num_threads
                return set_threads
    return lambda count: None


@cache
def load() -> Callable[[int], None]:
    """Returns what sets the number of BLAS's threads."""
    from scipy.linalg import cython_blas, cython_lapack

    capsules = cython_blas.__pyx_capi__ | cython_lapack.__pyx_capi__
    _names.append(names := ffi.new("char[]", "\0".join(capsules).encode()))
    if not lib.pyops_set_routines(len(capsules), names, *_routine_table(capsules)):
        raise OutOfMemoryError("cannot allocate the table of BLAS routines")
    set_threads = _thread_setter(cython_blas.__file__)
    if _thread_limit:
        set_threads(_thread_limit)
    return set_threads


def limit_threads(count: int) -> None:
    global _thread_limit
    _thread_limit = count
    if load.cache_info().currsize:
        load()(count)
