"""Settings of the whole process: threads, the allocator's cache and the default dtype."""

from __future__ import annotations

import operator

from pyops import _installation
from pyops._core import _dtype
from pyops._runtime import _blas, _library, _resources
from pyops._runtime._library import lib
from pyops.codegen._process import usable_cores

_MAX_THREADS = 256  # as in pool.c


def get_num_threads() -> int:
    """The number of threads that a kernel may use."""
    return int(lib.pyops_thread_count())


def set_num_threads(count: int) -> None:
    """Sets the number of threads for kernels, and for the OpenBLAS that pyops shares with SciPy."""
    if operator.index(count) < 1:
        raise RuntimeError(f"set_num_threads(): the count must be positive, not {count}")
    lib.pyops_set_thread_count(min(operator.index(count), _MAX_THREADS))
    _blas.limit_threads(get_num_threads())


def get_cpu_level() -> str:
    """The instruction set of the kernels in use: `avx512`, `avx2`, `sse2` or `neon`."""
    return _library.choose_instruction_set(_installation.GENERATED)


def empty_cache() -> None:
    """Returns the memory of freed tensors to the system."""
    lib.pyops_empty_cache()


def memory_allocated() -> int:
    """The bytes that live tensors hold. Tensors of at most 512 bytes are not counted."""
    return int(lib.pyops_allocated_bytes())


def memory_cached() -> int:
    """The bytes of freed tensors that are kept for reuse."""
    return int(lib.pyops_cached_bytes())


def get_cache_limit() -> int:
    """The most bytes that the cache of freed tensors holds."""
    return int(lib.pyops_cache_limit())


def set_cache_limit(bytes: int) -> None:
    """Bounds the cache of freed tensors. It starts at 1 GiB, or an eighth of memory if less."""
    if not 0 <= operator.index(bytes) < 1 << 63:
        raise ValueError(f"set_cache_limit(): {bytes} is not a number of bytes")
    lib.pyops_set_cache_limit(operator.index(bytes))


def get_default_dtype() -> _dtype.dtype:
    """The dtype that Python floats get."""
    code: int = lib.pyops_default_dtype()
    return _dtype.BY_CODE[code]


def set_default_dtype(dtype: _dtype.dtype) -> None:
    """Sets the dtype that Python floats get, and that integers are divided in."""
    if not isinstance(dtype, _dtype.dtype) or not dtype.is_floating_point:
        raise TypeError(f"set_default_dtype(): expected a floating dtype, not {dtype!r}")
    lib.pyops_set_default_dtype(dtype._code)


def default_dtype_of_kind(kind: int) -> _dtype.dtype:
    """The dtype that a Python number of this kind gets."""
    if kind < _dtype.FLOATING:
        return _dtype.int64 if kind else _dtype.bool
    return get_default_dtype() if kind == _dtype.FLOATING else get_default_dtype()._complex


def _fit_the_machine() -> None:
    threads = _resources.default_threads()
    lib.pyops_set_thread_count(min(threads, _MAX_THREADS))
    # OpenBLAS reads the affinity and the environment by itself, but no quota.
    if not _resources.asked_threads() and threads < usable_cores():
        _blas.limit_threads(threads)
    if (memory := _resources.memory_limit()) is not None:
        set_cache_limit(min(get_cache_limit(), memory // 8))


_fit_the_machine()
