"""The generated parts of the runtime: its dtype tables and its cffi module."""

from __future__ import annotations

import io

from .. import _dtypes
from .rendering import render


def dtype_tables() -> str:
    return render("dtype_tables.h", dtypes=_dtypes.ALL, promote=_dtypes.promote)


def cffi_declarations(control_header: str) -> str:
    """The header is the one owner of these prototypes."""
    lines = control_header.splitlines()
    return render("control.cdef", prototypes=[line for line in lines if line.endswith(");")])


def cffi_module(declarations: str) -> str:
    import cffi  # slow to import, and needed only when the declarations change
    from cffi import recompiler

    ffi, source = cffi.FFI(), io.StringIO()
    ffi.cdef(declarations)
    recompiler.make_c_source(ffi, "_control", '#include "control.h"', source, verbose=False)
    return source.getvalue()
